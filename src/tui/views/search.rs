//! Searching in a view: the prompt, and the matches. Text is literal, and exact in case only
//! if it holds a capital.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use regex::{Regex, RegexBuilder};

use super::Hint;
use super::field::Field;
use crate::terminal::Input;
use crate::tui::canvas::{Canvas, split_bottom};
use crate::tui::command::Command;
use crate::tui::context::Context;
use crate::tui::theme::Theme;

#[derive(Default)]
pub struct Search {
    field: Option<Field>,
    pattern: Option<Regex>,
    backwards: bool,
}

/// What a command came to.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    /// It has nothing to do with searching.
    Ignored,
    Handled,
    Find {
        backwards: bool,
    },
}

impl Search {
    pub const HINTS: [Hint; 2] = [(Command::Confirm, "search"), (Command::Close, "cancel")];

    pub fn is_typing(&self) -> bool {
        self.field.is_some()
    }

    pub fn command(&mut self, command: Command) -> Step {
        let backwards = match command {
            Command::Confirm if self.field.take().is_some() => self.backwards,
            Command::Close if self.field.take().is_some() => {
                self.pattern = None;
                return Step::Handled;
            }
            _ if self.is_typing() => return Step::Handled,
            Command::Search | Command::SearchBack => {
                self.field = Some(Field::line("", ""));
                self.backwards = command == Command::SearchBack;
                return Step::Handled;
            }
            Command::NextMatch => self.backwards,
            Command::PreviousMatch => !self.backwards,
            _ => return Step::Ignored,
        };
        if self.pattern.is_some() { Step::Find { backwards } } else { Step::Handled }
    }

    pub fn input(&mut self, input: &Input) {
        let Some(field) = &mut self.field else { return };
        field.input(input);
        let text = field.text();
        let mut builder = RegexBuilder::new(&regex::escape(text));
        builder.case_insensitive(!text.contains(char::is_uppercase));
        self.pattern = builder.build().ok().filter(|_| !text.is_empty());
    }

    pub fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        self.pattern.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range())
    }

    /// The matches that touch one row of a text, without reading all of that text.
    pub fn matches_on<'a>(
        &'a self,
        text: &'a str,
        row: &Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> + 'a {
        // A letter can take more bytes in its other case.
        let reach = self.pattern.as_ref().map_or(0, |pattern| pattern.as_str().len() * 3);
        let Range { start, end } = *row;
        let from = text.floor_char_boundary(start.saturating_sub(reach));
        self.matches(&text[from..text.ceil_char_boundary(end + reach)])
            .map(move |found| from + found.start..from + found.end)
            .filter(move |found| found.start < end && found.end > start)
    }

    pub fn starts_on(&self, text: &str, row: &Range<usize>) -> bool {
        self.matches_on(text, row).any(|found| found.start >= row.start)
    }

    /// The next row after `from` that `is_hit`, going round at the ends. It says so if there is none.
    pub fn find(
        from: usize,
        length: usize,
        backwards: bool,
        is_hit: impl Fn(usize) -> bool,
        cx: &Context,
    ) -> Option<usize> {
        let row = |step: usize| (from + if backwards { length - step } else { step }) % length;
        let found = (1..=length).map(row).find(|row| is_hit(*row));
        if found.is_none() {
            cx.link.say("not found");
        }
        found
    }

    /// Draws the prompt, if it is open, and returns the room above it.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, theme: &Theme) -> Rect {
        let Some(field) = &self.field else { return area };
        let (rest, line) = split_bottom(area, 1);
        canvas.clear(line);
        let label = if self.backwards { " search up: " } else { " search: " };
        let line = canvas.put(line, &[Span::styled(label, theme.accent)]);
        field.draw(canvas, line, theme);
        rest
    }
}

/// The part of `text` in `shown`, with each layer's style over those before it.
pub fn layered<'a>(
    text: &'a str,
    shown: Range<usize>,
    layers: &[(Range<usize>, Style)],
) -> Vec<Span<'a>> {
    let edges = layers.iter().flat_map(|(range, _)| [range.start, range.end]);
    let mut edges: Vec<usize> = edges.filter(|edge| shown.contains(edge)).collect();
    edges.extend([shown.start, shown.end]);
    edges.sort_unstable();
    edges.dedup();
    let piece = |ends: &[usize]| {
        let over = layers.iter().filter(|(range, _)| range.contains(&ends[0]));
        let style = over.fold(Style::new(), |style, (_, layer)| style.patch(*layer));
        Span::styled(&text[ends[0]..ends[1]], style)
    };
    edges.windows(2).map(piece).collect()
}
