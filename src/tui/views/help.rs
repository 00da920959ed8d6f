//! The keys as they are bound now, starting with those of the view that was open.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::scroller::Scroller;
use super::{Flow, Hint, View};
use crate::tui::canvas::{Canvas, inset, row, split_left};
use crate::tui::chrome::heading;
use crate::tui::command::{Command, Scope};
use crate::tui::context::Context;
use crate::tui::keymap::short;
use crate::tui::wrap::paragraphs;

const KEYS_WIDTH: u16 = 17;
const COLUMN_WIDTH: u16 = 66;

pub struct Help {
    first: Scope,
    scroller: Scroller,
    length: usize,
}

enum Line {
    Blank,
    Heading(String),
    Keys(String, String),
}

impl Help {
    pub fn new(first: Scope) -> Self {
        Self { first, scroller: Scroller::default(), length: 0 }
    }

    fn lines(&self, keys_width: u16, help_width: u16, cx: &Context) -> Vec<Line> {
        let keymap = &cx.settings.keymap;
        let is_unused = |scope: &Scope| {
            matches!(scope, Scope::CopyVi | Scope::CopyEmacs) && *scope != keymap.copy_scope
        };
        let mut scopes: Vec<Scope> =
            Scope::ALL.into_iter().filter(|scope| !is_unused(scope)).collect();
        scopes.sort_by_key(|scope| (*scope != self.first, Some(*scope) != self.first.parent()));
        let mut lines = Vec::new();
        for scope in scopes {
            let listing = keymap.listing(scope);
            if listing.is_empty() {
                continue;
            }
            lines.push(Line::Heading(match scope {
                Scope::Prefix => format!("{}, {}", scope.title(), short(keymap.prefix)),
                _ => scope.title().to_owned(),
            }));
            for (keys, command) in listing {
                let keys: Vec<String> = keys.into_iter().map(short).collect();
                let keys = match keys.as_slice() {
                    [] => format!(":{}", command.entry().name),
                    [first, .., last] if command == Command::Numbered => format!("{first}…{last}"),
                    _ => keys.join(" "),
                };
                let (keys, help) =
                    (paragraphs(&keys, keys_width), paragraphs(command.entry().help, help_width));
                let part =
                    |rows: &[String], index: usize| rows.get(index).cloned().unwrap_or_default();
                let rows = 0..keys.len().max(help.len());
                lines.extend(rows.map(|index| Line::Keys(part(&keys, index), part(&help, index))));
            }
            lines.push(Line::Blank);
        }
        lines
    }
}

impl View for Help {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context) {
        let theme = &cx.theme;
        let area = inset(heading(canvas, area, "keys", Vec::new(), theme), 1);
        let columns = (area.width / COLUMN_WIDTH).max(1);
        let width = area.width / columns;
        let keys_width = KEYS_WIDTH.min(width / 5 + 2);
        let lines = self.lines(keys_width - 2, width.saturating_sub(keys_width + 1), cx);
        self.length = lines.len();
        let visible = self.scroller.visible(area.height.saturating_mul(columns), self.length);
        for (index, line) in lines[visible].iter().enumerate() {
            let column = index as u16 / area.height;
            let cell = Rect { x: area.x + column * width, width: width.saturating_sub(1), ..area };
            let cell = row(cell, index % usize::from(area.height));
            match line {
                Line::Blank => {}
                Line::Heading(text) => _ = canvas.put(cell, &[Span::styled(text, theme.title)]),
                Line::Keys(keys, help) => {
                    let (left, right) = split_left(cell, keys_width);
                    canvas
                        .put_right(left, &[Span::styled(keys.trim_end(), theme.key), "  ".into()]);
                    canvas.put(right, &[Span::raw(help)]);
                }
            }
        }
    }

    fn scope(&self, _: &Context) -> Scope {
        Scope::Reading
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![(Command::Down, "down"), (Command::PageDown, "more"), (Command::Close, "close")]
    }

    fn command(&mut self, command: Command, _: &Context) -> Flow {
        if self.scroller.command(command, self.length) { Flow::Stay } else { Flow::Close }
    }

    fn scroll(&mut self, rows: isize, _: &Context) -> Flow {
        self.scroller.page(rows, self.length);
        Flow::Stay
    }
}
