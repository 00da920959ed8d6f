//! What opens over the panes. A view never resizes them, and never waits for the server.

pub mod copy;
pub mod dialogs;
pub mod diff;
mod field;
pub mod git;
pub mod grid;
pub mod help;
pub mod inbox;
mod memory;
pub mod picker;
mod places;
mod prompt;
mod question;
mod scroller;
mod search;
pub mod timeline;
pub mod transcript;
pub mod verdict;
pub mod welcome;
pub mod workflow;

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::canvas::{Canvas, Target, below, inset, row};
use super::command::{Command, Scope};
use super::context::Context;
use super::theme::Theme;
use super::wrap::paragraphs;
use crate::error::Error;
use crate::model::{PaneId, SessionId, SnapshotId};
use crate::terminal::Input;

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    /// It hides everything but the status line.
    Full,
    Dialog,
    /// It takes the place of one pane, title included.
    Pane(PaneId),
}

#[derive(Clone, Copy, PartialEq)]
#[must_use]
pub enum Flow {
    Stay,
    Close,
}

/// A command, and what to call it in the status line.
pub type Hint = (Command, &'static str);

pub trait View {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context);

    /// Whose keys apply now.
    fn scope(&self, cx: &Context) -> Scope;

    fn hints(&self, cx: &Context) -> Vec<Hint>;

    fn command(&mut self, command: Command, cx: &Context) -> Flow;

    fn placement(&self) -> Placement {
        Placement::Full
    }

    /// The session that it is about. It closes when that session goes.
    fn subject(&self) -> Option<SessionId> {
        None
    }

    /// Input that is no command: text, a paste or a drag.
    fn input(&mut self, _input: &Input, _cx: &Context) -> Flow {
        Flow::Stay
    }

    fn click(&mut self, _target: Target, _cx: &Context) -> Flow {
        Flow::Stay
    }

    /// The wheel has turned, upwards if `rows` is negative.
    fn scroll(&mut self, _rows: isize, _cx: &Context) -> Flow {
        Flow::Stay
    }

    /// The roster may have changed, or an answer may have come.
    fn update(&mut self, _cx: &Context) -> Flow {
        Flow::Stay
    }

    /// There is a new server, which knows nothing of what this view asked of the old one.
    fn reconnected(&mut self, _cx: &Context) {}

    /// Whether the server should keep its subject's snapshot current.
    fn shows_changes(&self) -> bool {
        false
    }

    /// The snapshot that the person has in front of them.
    fn shown_snapshot(&self) -> Option<SnapshotId> {
        None
    }

    /// While this holds, input waits instead of acting on what has not loaded yet.
    fn is_busy(&self) -> bool {
        false
    }
}

/// An error and its hints, as rows.
pub fn explain(error: &Error, width: u16, theme: &Theme) -> Vec<Span<'static>> {
    let message = paragraphs(&error.message, width).into_iter();
    let hints = error.hints.iter().flat_map(|hint| paragraphs(&format!("hint: {hint}"), width));
    message.map(|row| Span::styled(row, theme.error)).chain(hints.map(Span::raw)).collect()
}

/// Draws one span on each row, and returns the room under them.
pub fn draw_rows(canvas: &mut Canvas, area: Rect, rows: &[Span<'_>]) -> Rect {
    for (index, span) in rows.iter().take(usize::from(area.height)).enumerate() {
        canvas.put(row(area, index), std::slice::from_ref(span));
    }
    below(area, rows.len())
}

/// Says which rows are in sight, unless all are, and returns the room to the left of that.
fn draw_place(
    canvas: &mut Canvas,
    line: Rect,
    shown: &Range<usize>,
    all: usize,
    theme: &Theme,
) -> Rect {
    if shown.len() == all {
        return line;
    }
    let place = format!(" rows {}–{} of {all} ", shown.start + 1, shown.end);
    canvas.put_right(line, &[Span::styled(place, theme.warning)])
}

/// What a view says when it has nothing to show.
fn draw_empty(canvas: &mut Canvas, area: Rect, text: &str, theme: &Theme) {
    let area = inset(below(area, 1), 2);
    let rows = paragraphs(text, area.width).into_iter().map(|row| Span::styled(row, theme.muted));
    draw_rows(canvas, area, &rows.collect::<Vec<_>>());
}

fn draw_failure(canvas: &mut Canvas, area: Rect, error: &Error, theme: &Theme) {
    let area = inset(below(area, 1), 2);
    draw_rows(canvas, area, &explain(error, area.width, theme));
}

/// The keys of a command, or else how to find it.
fn keys_for(command: Command, cx: &Context) -> String {
    let chord = cx.settings.keymap.chord(command);
    chord.unwrap_or_else(|| format!("The command `{}`", command.entry().name))
}
