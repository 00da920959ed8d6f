//! The terminal of one pane: journals its output, parses it in batches, and survives a crash.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::time::{Duration, Instant};

use memchr::memmem;

use super::emulator::{Effect, Emulator, ProgramStatus};
use super::history::History;
use super::input::Input;
use super::journal::Journal;
use super::line::{self, Line, PackedRow};
use super::palette::Palette;
use super::update::Header;
use crate::error::{Context, Result};
use crate::model::Size;
use crate::os::files::create_private_dir;

/// How long clients are kept from a synchronised frame that does not end.
const FRAME_TIMEOUT: Duration = Duration::from_millis(500);
const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";

pub struct Terminal {
    pub(super) emulator: Emulator,
    journal: Journal,
    /// Since when there has been nothing whole to show.
    held_since: Option<Instant>,
    /// The last whole frame, when the batch that ended it also began the next.
    pub(super) finished_frame: Option<(Header, Vec<PackedRow>)>,
    /// A fault has been reported, and no epoch has started cleanly since.
    failing: bool,
}

impl Terminal {
    /// How much to read before parsing. A PTY holds little more than this, so while a larger
    /// batch was parsed, the program would have to wait.
    pub const READ_BUDGET: usize = 8_000;

    /// Starts a blank terminal that keeps its files in `dir`, in place of any that was there.
    pub fn create(dir: &Path, size: Size, history_lines: usize) -> Result<Self> {
        create_private_dir(dir)?;
        let create = || -> Result<Self> {
            let mut journal = Journal::create(dir)?;
            let mut emulator = Emulator::new(dir, size.clamped(), history_lines)?;
            journal.checkpoint(&emulator.save())?;
            Ok(Self::new(emulator, journal))
        };
        create().with_context(|| format!("cannot create a pane's files in {}", dir.display()))
    }

    /// Rebuilds the terminal in `dir`. Output that never had its effects has them in `advance`.
    pub fn recover(dir: &Path, history_lines: usize) -> Result<Self> {
        let recover = || -> Result<Self> {
            let (mut journal, recovered) = Journal::recover(dir)?;
            let mut emulator = Emulator::load(dir, history_lines, &recovered.checkpoint)?;
            emulator.process(&journal.unparsed()[..recovered.acted]);
            emulator.effects.clear();
            journal.consume(recovered.acted);
            let mut terminal = Self::new(emulator, journal);
            terminal.parse();
            Ok(terminal)
        };
        recover().with_context(|| format!("cannot recover the pane in {}", dir.display()))
    }

    fn new(emulator: Emulator, journal: Journal) -> Self {
        Self { emulator, journal, held_since: None, finished_frame: None, failing: false }
    }

    /// Reads once from a PTY into the journal. Returns 0 when its programs have all gone.
    pub fn read_from(&mut self, fd: BorrowedFd) -> io::Result<usize> {
        self.make_room(1);
        self.journal.read_from(fd)
    }

    pub fn unparsed(&self) -> usize {
        self.journal.unparsed().len()
    }

    /// Parses what has been read, and returns what the server must do about it.
    pub fn advance(&mut self) -> Vec<Effect> {
        self.parse();
        if !self.emulator.effects.is_empty() {
            let marked = self.journal.mark_acted();
            self.report(marked);
        }
        self.make_room(Self::READ_BUDGET);
        if let Some(fault) = self.emulator.scrollback.fault.take()
            && !std::mem::replace(&mut self.failing, true)
        {
            self.emulator.effects.push(Effect::Fault(fault));
        }
        std::mem::take(&mut self.emulator.effects)
    }

    /// Takes bytes as if the program had written them.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Effect> {
        for chunk in bytes.chunks(Self::READ_BUDGET) {
            self.make_room(chunk.len());
            let appended = self.journal.append(chunk);
            self.report(appended);
        }
        self.advance()
    }

    fn parse(&mut self) {
        let bytes = self.journal.unparsed();
        if bytes.is_empty() {
            return;
        }
        // If every batch ends inside a frame, the screen is never whole when the server looks.
        let last_start = self.held_since.and_then(|_| memmem::rfind(bytes, FRAME_START));
        let unfinished = last_start.filter(|&at| memmem::find(&bytes[at..], FRAME_END).is_none());
        let (whole, rest) = bytes.split_at(unfinished.unwrap_or(bytes.len()));
        self.emulator.process(whole);
        self.finished_frame = None;
        if !self.emulator.state.modes.synchronized {
            self.held_since = None;
            if !rest.is_empty() {
                self.finished_frame = Some((self.emulator.header(), self.emulator.grid.rows()));
            }
        }
        self.emulator.process(rest);
        if self.emulator.state.modes.synchronized {
            self.held_since.get_or_insert_with(Instant::now);
        } else {
            (self.held_since, self.finished_frame) = (None, None);
        }
        self.journal.consume(bytes.len());
    }

    fn make_room(&mut self, bytes: usize) {
        if self.journal.room() < bytes {
            self.parse();
            let started = self.journal.start_epoch(&self.emulator.save());
            self.report(started);
            self.failing &= self.emulator.scrollback.fault.is_some();
        }
    }

    /// Gives back all that only a terminal in use needs, until the next output or change.
    pub fn rest(&mut self) {
        self.parse();
        self.emulator.grid.rest();
        self.emulator.scrollback.fault = None;
        let closed = self.journal.close(&self.emulator.save());
        self.report(closed);
    }

    /// Whether the last `rest` left some of it only in memory, as on a full disk.
    pub fn is_unsaved(&self) -> bool {
        self.emulator.scrollback.fault.is_some()
    }

    pub fn is_resting(&self) -> bool {
        self.journal.is_closed()
    }

    /// Changes the terminal by other means than output, which takes a checkpoint to remember.
    fn change<T>(&mut self, change: impl FnOnce(&mut Emulator) -> T) -> T {
        self.parse();
        let outcome = change(&mut self.emulator);
        self.finished_frame = None;
        let saved = self.journal.checkpoint(&self.emulator.save());
        self.report(saved);
        outcome
    }

    fn report(&mut self, outcome: io::Result<()>) {
        if let Err(fault) = outcome.context("cannot save the pane's screen") {
            self.emulator.scrollback.fault = Some(fault);
        }
    }

    pub fn size(&self) -> Size {
        self.emulator.grid.size()
    }

    /// Rewraps the screen. The PTY is resized apart from this.
    pub fn resize(&mut self, size: Size) {
        if size.clamped() != self.size() {
            self.emulator.grid.wake();
            self.change(|emulator| emulator.resize(size.clamped()));
        }
    }

    /// Turns every mode off and moves what is on the screen into history.
    pub fn reset_for_new_program(&mut self) {
        self.emulator.grid.wake();
        self.change(Emulator::reset_for_new_program);
        self.held_since = None;
    }

    /// Takes on a client's colours, and returns what the program must be told of that.
    pub fn set_palette(&mut self, palette: &Palette) -> Vec<u8> {
        if self.emulator.state.palette == *palette {
            return Vec::new();
        }
        self.change(|emulator| emulator.set_palette(palette))
    }

    /// The bytes for `input` in the dialect that the program asked for.
    pub fn encode(&self, input: &Input) -> Vec<u8> {
        input.encode(&self.emulator.state.modes.dialect, self.emulator.is_alternate())
    }

    pub fn bracketed_paste(&self) -> bool {
        self.emulator.state.modes.dialect.bracketed_paste
    }

    pub fn title(&self) -> &str {
        &self.emulator.state.title
    }

    pub fn is_mid_line(&self) -> bool {
        let (_, column) = self.emulator.grid.cursor();
        column > 0
    }

    /// The program's last OSC 7501 report.
    pub fn status(&self) -> Option<&ProgramStatus> {
        self.emulator.state.status.as_ref()
    }

    /// The rows of the screen up to the last that is not empty, with no line break after it.
    pub fn text(&self) -> String {
        let mut text = self.capture(false);
        text.pop();
        text
    }

    /// Like `text`, with dim characters as spaces. Harnesses draw their placeholders dim.
    pub fn text_without_dim(&self) -> String {
        let mut text = String::new();
        for row in self.emulator.grid.rows() {
            for cell in line::read_cells(&row.styled) {
                text.push_str(if cell.style.dim {
                    &"  "[..cell.width().into()]
                } else {
                    cell.text()
                });
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text.trim_end_matches('\n').to_owned()
    }

    /// The rows of `text`, each with a line break, and with SGR and OSC 8 sequences if `ansi`.
    pub fn capture(&self, ansi: bool) -> String {
        let mut text = String::new();
        for row in self.emulator.grid.rows() {
            Line::new(&row.styled).export(ansi, &mut text);
        }
        line::trim_empty_lines(&mut text);
        text
    }

    pub fn history(&mut self) -> History {
        let emulator = &self.emulator;
        emulator.scrollback.freeze(&emulator.grid.rows(), !emulator.is_alternate())
    }

    /// While a frame is half drawn, the time at which clients get it all the same.
    pub fn hold_until(&self) -> Option<Instant> {
        let deadline = self.held_since? + FRAME_TIMEOUT;
        (self.finished_frame.is_none() && Instant::now() < deadline).then_some(deadline)
    }
}
