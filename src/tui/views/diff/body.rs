//! One file's changed lines, numbered, paired and safe to show.

use std::sync::OnceLock;

use super::marks::{BLOCK_LINES, Marks};
use crate::model::diff::{Hunk, Line as RawLine};
use crate::tui::wrap::printable;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The start of a hunk.
    Heading,
    Context,
    Added,
    Removed,
}

#[derive(Debug, PartialEq)]
pub struct Line {
    pub kind: Kind,
    /// Its numbers before and after. On a side that lacks it, that of the next line there.
    pub old: u32,
    pub new: u32,
    pub text: String,
    /// The line that replaces it, or that it replaces.
    pub partner: Option<usize>,
    /// It ends the file without a line break.
    pub unterminated: bool,
}

impl Line {
    fn new(kind: Kind, old: u32, new: u32, text: String) -> Self {
        let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        let text = if is_plain { text } else { printable(&text).replace('\n', "^J") };
        Self { kind, old, new, text, partner: None, unterminated: false }
    }
}

pub struct Body {
    pub path: String,
    pub lines: Vec<Line>,
    /// Colours for each block of lines, worked out when the block is first seen.
    pub marks: Vec<OnceLock<Vec<Marks>>>,
}

impl Body {
    pub fn new(path: String, hunks: Vec<Hunk>) -> Self {
        let mut lines: Vec<Line> = Vec::new();
        for hunk in hunks {
            let (mut old, mut new) = (hunk.old_start, hunk.new_start);
            lines.reserve(hunk.lines.len() + 1);
            lines.push(Line::new(Kind::Heading, old, new, hunk.heading));
            for raw in hunk.lines {
                let (kind, text) = match raw {
                    RawLine::Context(text) => (Kind::Context, text),
                    RawLine::Added(text) => (Kind::Added, text),
                    RawLine::Removed(text) => (Kind::Removed, text),
                    RawLine::NoNewline => {
                        lines.last_mut().into_iter().for_each(|last| last.unterminated = true);
                        continue;
                    }
                };
                lines.push(Line::new(kind, old, new, text));
                old += u32::from(kind != Kind::Added);
                new += u32::from(kind != Kind::Removed);
            }
        }
        pair(&mut lines);
        let marks = (0..lines.len().div_ceil(BLOCK_LINES)).map(|_| OnceLock::new()).collect();
        Self { path, lines, marks }
    }

    pub fn marks_of(&self, line: usize) -> Option<&Marks> {
        self.marks[line / BLOCK_LINES].get()?.get(line % BLOCK_LINES)
    }

    /// Which hunk one of its lines is in, counted from 0.
    pub fn hunk_of(&self, line: &Line) -> usize {
        let before = self.lines.iter().take_while(|other| !std::ptr::eq(*other, line));
        before.chain([line]).filter(|line| line.kind == Kind::Heading).count() - 1
    }

    /// The columns that its line numbers need.
    pub fn digits(&self) -> u16 {
        let highest = self.lines.last().map_or(0, |line| line.old.max(line.new));
        (highest.max(100).ilog10() + 1) as u16
    }
}

/// Pairs each run of removed lines, in order, with the added ones that follow it.
fn pair(lines: &mut [Line]) {
    let mut start = 0;
    while start < lines.len() {
        let run =
            |from: usize, kind| lines[from..].iter().take_while(|line| line.kind == kind).count();
        let removed = run(start, Kind::Removed);
        let added = run(start + removed, Kind::Added);
        for old in start..start + removed.min(added) {
            lines[old].partner = Some(old + removed);
            lines[old + removed].partner = Some(old);
        }
        start += (removed + added).max(1);
    }
}
