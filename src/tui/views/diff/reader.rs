//! Reading a diff: the place in it, jumps and searches, and what must be fetched to show it.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::body::{Body, Kind, Line};
use super::marks::BLOCK_LINES;
use super::paint::{Painter, file_list};
use super::sheet::{Anchor, Content, Shape, Sheet};
use super::source::{Document, News, Source};
use crate::model::Note;
use crate::tui::canvas::{Canvas, Target, row, split_left};
use crate::tui::chrome::draw_columns;
use crate::tui::command::Command;
use crate::tui::context::Context;
use crate::tui::views::scroller::Scroller;
use crate::tui::views::search::{Search, Step};

/// From this width on, the list of files is shown unless the person hides it.
const ROOMY: u16 = 100;
/// Files this many rows from the screen are fetched ahead.
const LOOK_AHEAD: usize = 150;

pub struct Reader {
    pub source: Source,
    pub search: Search,
    sheet: Sheet,
    scroller: Scroller,
    side_by_side: bool,
    files_toggled: bool,
    awaited_search: Option<AwaitedSearch>,
}

/// A search that has come to a file whose lines are not here yet. Any move gives it up.
#[derive(Clone, Copy)]
struct AwaitedSearch {
    backwards: bool,
    file: usize,
}

impl Reader {
    pub fn new(source: Source) -> Self {
        Self {
            source,
            search: Search::default(),
            sheet: Sheet::default(),
            scroller: Scroller::with_cursor(),
            side_by_side: false,
            files_toggled: false,
            awaited_search: None,
        }
    }

    pub fn is_searching(&self) -> bool {
        self.awaited_search.is_some() && self.source.failure.is_none()
    }

    pub fn anchor(&self) -> Option<Anchor> {
        self.sheet.anchor(self.scroller.place(), self.source.document.as_ref()?)
    }

    pub fn line(&self) -> Option<(&Body, &Line)> {
        self.sheet.line(self.scroller.place(), self.source.document.as_ref()?)
    }

    pub fn code_line(&self) -> Option<(&Body, &Line)> {
        self.line().filter(|(_, line)| line.kind != Kind::Heading)
    }

    fn file(&self) -> usize {
        self.sheet.rows.get(self.scroller.place()).map_or(0, |row| row.file)
    }

    /// Lays the document out again, keeping the cursor's place in it and on the screen.
    fn lay_out(&mut self, anchor: Option<Anchor>, change: impl FnOnce(&mut Sheet, &Document)) {
        let Some(document) = &self.source.document else { return };
        let on_screen = self.scroller.place().saturating_sub(self.scroller.top);
        change(&mut self.sheet, document);
        let cursor = anchor.map_or(0, |anchor| self.sheet.find(&anchor, document));
        (self.scroller.cursor, self.scroller.top) =
            (Some(cursor), cursor.saturating_sub(on_screen));
    }

    pub fn update(&mut self, cx: &Context) {
        let (anchor, was_at_end) =
            (self.anchor(), self.scroller.place() + 1 == self.sheet.rows.len());
        match self.source.update() {
            News::Nothing => {}
            News::MoreLines(files) => {
                self.lay_out(anchor, |sheet, document| sheet.renew(&files, document));
                if was_at_end {
                    self.scroller.jump(self.sheet.rows.len().saturating_sub(1));
                }
            }
            News::Replaced(edit) => {
                self.lay_out(anchor, |sheet, document| {
                    *sheet = Sheet::new(document, sheet.shape.clone());
                });
                if let Some(((path, line), document)) = edit.zip(self.source.document.as_ref())
                    && let Some(file) = document.file(&path)
                {
                    self.scroller.jump(self.sheet.row_of(file, line));
                }
                if let Some(awaited) = self.awaited_search.take() {
                    self.find(self.scroller.place(), awaited.backwards, cx);
                }
            }
        }
        if let Some(AwaitedSearch { backwards, file }) = self.awaited_search.take() {
            let before = self.sheet.start_of(file) + self.sheet.rows.len().saturating_sub(1);
            self.find(
                if backwards { self.sheet.start_of(file + 1) } else { before },
                backwards,
                cx,
            );
        }
    }

    /// Goes to the next match past a row, fetching only the files on the way to it.
    fn find(&mut self, from: usize, backwards: bool, cx: &Context) {
        let Some(document) = &self.source.document else { return };
        let (rows, search) = (&self.sheet.rows, &self.search);
        let stops = |row: usize| match (&rows[row].content, &document.bodies[rows[row].file]) {
            (_, None) => true,
            (Content::File, Some(body)) => search.matches(&body.path).next().is_some(),
            (Content::Code(pieces), Some(body)) => (pieces.iter().flatten())
                .any(|piece| search.starts_on(&body.lines[piece.line].text, &piece.bytes)),
            _ => false,
        };
        let Some(row) = Search::find(from, rows.len(), backwards, stops, cx) else { return };
        let file = rows[row].file;
        if document.bodies[file].is_some() {
            return self.scroller.jump(row);
        }
        self.awaited_search = Some(AwaitedSearch { backwards, file });
        self.source.fill(file, if backwards { 0..file + 1 } else { file..document.bodies.len() });
    }

    /// Says whether the command was one of reading.
    pub fn command(&mut self, command: Command, cx: &Context) -> bool {
        let starts_hunk = |content: &Content| matches!(content, Content::Hunk(_));
        let starts_file = |content: &Content| matches!(content, Content::File);
        self.awaited_search = None;
        match (self.search.command(command), command) {
            (Step::Find { backwards }, _) => self.find(self.scroller.place(), backwards, cx),
            (Step::Handled, _) => {}
            (_, Command::NextHunk) => self.jump(false, starts_hunk),
            (_, Command::PreviousHunk) => self.jump(true, starts_hunk),
            (_, Command::NextFile) => self.jump(false, starts_file),
            (_, Command::PreviousFile) => self.jump(true, starts_file),
            (_, Command::SideBySide) => self.side_by_side ^= true,
            (_, Command::Sidebar) => self.files_toggled ^= true,
            _ => return self.scroller.command(command, self.sheet.rows.len()),
        }
        true
    }

    /// It stops at a file that is still loading, and never skips one.
    fn jump(&mut self, backwards: bool, is_stop: impl Fn(&Content) -> bool) {
        let (rows, from) = (&self.sheet.rows, self.scroller.place());
        let Some(document) = &self.source.document else { return };
        let stops = |row: &usize| {
            let row = &rows[*row];
            is_stop(&row.content)
                || (matches!(row.content, Content::File) && document.bodies[row.file].is_none())
        };
        let found = if backwards {
            (0..from.min(rows.len())).rfind(stops)
        } else {
            (from + 1..rows.len()).find(stops)
        };
        found.into_iter().for_each(|row| self.scroller.jump(row));
    }

    pub fn click(&mut self, target: Target) {
        self.awaited_search = None;
        match target {
            Target::Item(file) => self.scroller.jump(self.sheet.start_of(file)),
            Target::Row(row) => self.scroller.cursor = Some(row),
            _ => {}
        }
    }

    pub fn scroll(&mut self, rows: isize) {
        self.awaited_search = None;
        self.scroller.page(rows, self.sheet.rows.len());
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, notes: Vec<Note>, cx: &Context) {
        let theme = &cx.theme;
        let area = self.search.draw(canvas, area, theme);
        let lists_files = (area.width >= ROOMY) != self.files_toggled;
        let (list, rest) =
            split_left(area, if lists_files { (area.width / 4).clamp(24, 44) } else { 0 });
        let (edge, rest) = split_left(rest, u16::from(lists_files));
        let (margin, text) = split_left(rest, 1);
        let shape = Shape { width: text.width, side_by_side: self.side_by_side, notes };
        if shape != self.sheet.shape {
            self.lay_out(self.anchor(), |sheet, document| *sheet = Sheet::new(document, shape));
        }
        let Some(document) = &self.source.document else { return };
        let visible = self.scroller.visible(text.height, self.sheet.rows.len());
        file_list(canvas, list, &document.changes.files, self.file(), theme);
        draw_columns(canvas, &[edge], &[], theme);
        canvas.offsets.push((rest, visible.start as i64));

        let painter = Painter { document, shape: &self.sheet.shape, search: &self.search, theme };
        let mut unmarked: Vec<(Arc<Body>, usize)> = Vec::new();
        for index in visible.clone() {
            let (shown, line) = (&self.sheet.rows[index], index - visible.start);
            // The top row always says which file this is.
            if line == 0 && index != self.scroller.place() {
                painter.file_heading(canvas, row(text, 0), shown.file);
            } else {
                painter.row(canvas, row(text, line), shown);
            }
            canvas.target(row(rest, line), Target::Row(index));
            if index == self.scroller.place() {
                canvas.put(row(margin, line), &[Span::styled("▌", theme.accent)]);
            }
            let (Content::Code(pieces), Some(body)) =
                (&shown.content, &document.bodies[shown.file])
            else {
                continue;
            };
            for block in pieces.iter().flatten().map(|piece| piece.line / BLOCK_LINES) {
                let is_listed = unmarked
                    .iter()
                    .any(|(other, listed)| Arc::ptr_eq(other, body) && *listed == block);
                if !is_listed && body.marks[block].get().is_none() {
                    unmarked.push((Arc::clone(body), block));
                }
            }
        }
        let file_at = |row: usize| {
            self.sheet.rows.get(row).or(self.sheet.rows.last()).map_or(0, |row| row.file)
        };
        let near = file_at(visible.start.saturating_sub(LOOK_AHEAD))
            ..(file_at(visible.end + LOOK_AHEAD) + 1).min(document.bodies.len());
        self.source.fill(self.file(), near);
        self.source.mark(unmarked);
    }
}
