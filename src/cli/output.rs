//! Data goes to stdout and messages to stderr. Whatever an agent wrote reaches a terminal as text.

use std::io::{self, BufRead, IsTerminal, Write};

use crossterm::event::{self, KeyCode, KeyModifiers};
use crossterm::style::{Color, ContentStyle, Stylize};
use serde::Serialize;

use super::hosts::bridged::aimed;
use crate::error::{Error, ErrorKind, Result};
use crate::model::text::visible;

pub fn write(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()).map_err(failed_write)
}

pub fn failed_write(cause: io::Error) -> Error {
    let closed = cause.kind() == io::ErrorKind::BrokenPipe;
    let kind = if closed { ErrorKind::BrokenPipe } else { ErrorKind::Failure };
    Error::of(kind, format!("cannot write the output: {cause}"))
}

pub fn line(text: impl std::fmt::Display) -> Result<()> {
    write(format!("{text}\n"))
}

pub fn json(value: &impl Serialize) -> Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// Tells the person something.
pub fn say(text: impl AsRef<str>) {
    writeln!(io::stderr(), "{}", visible(&aimed(text.as_ref()))).ok();
}

pub fn notes(notes: &[String]) {
    notes.iter().for_each(|note| labelled("note", Color::DarkYellow, note));
}

pub fn report(error: &Error) {
    explain("error", Color::DarkRed, error);
}

/// Reports a failure that the command goes on in spite of.
pub fn warn(error: &Error) {
    explain("note", Color::DarkYellow, error);
}

fn explain(label: &str, color: Color, error: &Error) {
    labelled(label, color, &error.message);
    error.hints.iter().for_each(|hint| labelled("hint", Color::DarkCyan, hint));
}

fn labelled(label: &str, color: Color, text: &str) {
    let label =
        paint_for(&io::stderr(), &format!("{label}:"), ContentStyle::new().with(color).bold());
    writeln!(io::stderr(), "{label} {}", visible(&aimed(text))).ok();
}

/// Styles text for stdout, if that is a terminal whose user wants colour.
pub fn paint(text: &str, style: ContentStyle) -> String {
    paint_for(&io::stdout(), text, style)
}

fn paint_for(stream: &impl IsTerminal, text: &str, style: ContentStyle) -> String {
    let unwanted = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if stream.is_terminal() && !unwanted { style.apply(text).to_string() } else { text.to_owned() }
}

pub fn color(color: Color) -> ContentStyle {
    ContentStyle::new().with(color)
}

pub fn dim() -> ContentStyle {
    ContentStyle::new().dim()
}

/// The columns of stdout, if that is a terminal which knows its size.
pub fn width() -> Option<usize> {
    let size = io::stdout().is_terminal().then(crossterm::terminal::window_size)?.ok()?;
    Some(usize::from(size.columns)).filter(|columns| *columns > 0)
}

/// Whether there is a person to ask, and to show a full screen to.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Asks a question whose answer is no unless the person says yes.
pub fn confirm(question: &str) -> Result<bool> {
    write!(io::stderr(), "{} [y/N] ", visible(question))?;
    let mut answer = String::new();
    io::stdin().lock().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Asks for a secret without showing it. `None` if the person backs out.
pub fn ask_unseen(question: &str) -> Result<Option<String>> {
    crossterm::terminal::enable_raw_mode()?;
    let typed =
        write!(io::stderr(), "{question}: ").map_err(Error::from).and_then(|()| read_unseen());
    crossterm::terminal::disable_raw_mode()?;
    say("");
    typed
}

fn read_unseen() -> Result<Option<String>> {
    let mut typed = String::new();
    loop {
        let Some(key) = event::read()?.as_key_press_event() else { continue };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(Some(typed)),
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => return Ok(None),
            (KeyCode::Char('u'), true) => typed.clear(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(typed.pop()),
            (KeyCode::Char(letter), false) => typed.push(letter),
            _ => {}
        }
    }
}

/// A line on a terminal that says what is taking time, and is gone when this is dropped.
#[derive(Default)]
pub struct Progress {
    shown: bool,
}

impl Progress {
    pub fn show(&mut self, text: &str) {
        if io::stderr().is_terminal() {
            let width = crossterm::terminal::size().map_or(80, |(cols, _)| usize::from(cols));
            let text = crate::model::text::headline(text, width.saturating_sub(2).max(20));
            write!(io::stderr(), "\r\x1b[K{}…", crate::model::text::visible_line(&text)).ok();
            self.shown = true;
        }
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.shown) {
            write!(io::stderr(), "\r\x1b[K").ok();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
