//! The overview: every agent's live screen at once. It crops them, and resizes none.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{Flow, Hint, View, draw_empty, keys_for};
use crate::model::SessionId;
use crate::tui::canvas::{Canvas, Content, Target, below, row, split_left};
use crate::tui::chrome::{Badge, digit, dotted, draw_columns, unconfined};
use crate::tui::command::{Command, Scope};
use crate::tui::context::Context;
use crate::tui::link::Effect;

/// A screen that is cropped to less tells nothing.
const SMALLEST: (u16, u16) = (39, 7);

pub struct Grid {
    selected: Option<SessionId>,
    columns: usize,
    per_page: usize,
}

impl Grid {
    pub fn new(selected: Option<SessionId>) -> Self {
        Self { selected, columns: 1, per_page: 1 }
    }

    fn index(&self, cx: &Context) -> usize {
        self.selected.and_then(|id| cx.roster.index_of(id)).unwrap_or(0)
    }

    fn step(&mut self, by: isize, cx: &Context) {
        let sessions = &cx.roster.sessions;
        let index = self.index(cx).saturating_add_signed(by).min(sessions.len().saturating_sub(1));
        self.selected = sessions.get(index).map(|session| session.id);
    }
}

/// The nth of `count` equal parts of a stretch, as its start and length.
fn part(start: u16, length: u16, index: usize, count: usize) -> (u16, u16) {
    let edge = |index: usize| (usize::from(length) * index / count) as u16;
    (start + edge(index), edge(index + 1) - edge(index))
}

impl View for Grid {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context) {
        let (sessions, theme) = (&cx.roster.sessions, &cx.theme);
        if sessions.is_empty() {
            let text = format!("No sessions yet. {} starts one.", keys_for(Command::New, cx));
            return draw_empty(canvas, area, &text, theme);
        }
        let most = |room: u16, smallest: u16| usize::from(room / smallest).max(1);
        let square = (1..).find(|side| side * side >= sessions.len()).unwrap_or(1);
        self.columns = square.min(most(area.width, SMALLEST.0));
        let rows = sessions.len().div_ceil(self.columns).min(most(area.height, SMALLEST.1));
        self.per_page = rows * self.columns;
        let selected = self.index(cx);
        let first = selected - selected % self.per_page;

        let (mut verticals, mut horizontals) = (Vec::new(), Vec::new());
        for place in 0..self.per_page {
            let (x, width) = part(area.x, area.width, place % self.columns, self.columns);
            let (y, height) = part(area.y, area.height, place / self.columns, rows);
            let (line, tile) = split_left(Rect { x, y, width, height }, u16::from(x > area.x));
            verticals.push(line);
            horizontals.push(row(tile, 0));
            let Some(session) = sessions.get(first + place) else {
                canvas.rule(tile, &[], theme);
                continue;
            };
            let name = format!("{} {}", digit(first + place), cx.roster.name_of(session));
            let style = if first + place == selected {
                theme.title.patch(theme.accent)
            } else {
                theme.title
            };
            let parts = [Span::styled(name.trim_start(), style), Badge::of(session, cx).whole()];
            let title = dotted(
                parts
                    .into_iter()
                    .chain(unconfined(session, theme).filter(|_| session.repo.is_some())),
                theme,
            );
            canvas.rule(tile, &title, theme);
            if first + place == selected {
                canvas.select(row(tile, 0), theme);
            }
            if let Some(pane) = session.panes.first() {
                canvas.window(below(tile, 1), Content::Live(pane.id));
            }
            canvas.target(tile, Target::Item(first + place));
        }
        draw_columns(canvas, &verticals, &horizontals, theme);
        if sessions.len() > self.per_page {
            let page = format!(
                " page {}/{} ",
                first / self.per_page + 1,
                sessions.len().div_ceil(self.per_page)
            );
            canvas.put_right(row(area, 0), &[Span::styled(page, theme.accent)]);
        }
    }

    fn scope(&self, _: &Context) -> Scope {
        Scope::Overview
    }

    fn hints(&self, _: &Context) -> Vec<Hint> {
        vec![
            (Command::Confirm, "go there"),
            (Command::Right, "right"),
            (Command::Down, "down"),
            (Command::Close, "close"),
        ]
    }

    fn subject(&self) -> Option<SessionId> {
        self.selected
    }

    fn command(&mut self, command: Command, cx: &Context) -> Flow {
        let (columns, page) = (self.columns as isize, self.per_page as isize);
        let by = match command {
            Command::Close => return Flow::Close,
            Command::Confirm => return self.click(Target::Item(self.index(cx)), cx),
            Command::Left => -1,
            Command::Right => 1,
            Command::Up => -columns,
            Command::Down => columns,
            Command::PageUp | Command::HalfPageUp => -page,
            Command::PageDown | Command::HalfPageDown => page,
            Command::Top => isize::MIN,
            Command::Bottom => isize::MAX,
            _ => 0,
        };
        self.step(by, cx);
        Flow::Stay
    }

    fn click(&mut self, target: Target, cx: &Context) -> Flow {
        if let Target::Item(index) = target
            && let Some(session) = cx.roster.sessions.get(index)
        {
            cx.link.emit(Effect::Show(session.id));
        }
        Flow::Close
    }

    fn scroll(&mut self, rows: isize, cx: &Context) -> Flow {
        self.step(rows.signum() * self.columns as isize, cx);
        Flow::Stay
    }
}
