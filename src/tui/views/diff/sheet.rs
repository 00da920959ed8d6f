//! A diff as one list of rows for one width. Long lines wrap, so nothing hides past the edge.

use std::ops::Range;

use super::body::{Body, Kind, Line};
use super::note::is_on;
use super::source::Document;
use crate::model::Note;
use crate::model::diff::{Change, FileChange};
use crate::tui::wrap::{paragraphs, rows};

/// Orders the rows of a file, and survives a new width or a new snapshot:
/// the old line number, the new one, and whether it is code.
type Key = (u32, u32, bool);

const FILE_START: Key = (0, 0, false);

/// What decides the rows besides the document.
#[derive(Clone, Default, PartialEq)]
pub struct Shape {
    pub width: u16,
    pub side_by_side: bool,
    pub notes: Vec<Note>,
}

impl Shape {
    /// The columns before a line's text: its numbers and its sign.
    pub fn gutter(&self, body: &Body) -> u16 {
        (body.digits() + 1) * if self.side_by_side { 1 } else { 2 } + 2
    }

    pub fn column_width(&self) -> u16 {
        if self.side_by_side { self.width.saturating_sub(1) / 2 } else { self.width }
    }
}

/// The part of a line that is on one row.
#[derive(Clone)]
pub struct Piece {
    pub line: usize,
    pub bytes: Range<usize>,
}

pub enum Content {
    Gap,
    File,
    Remark(String),
    Hunk(usize),
    /// Unified rows use only the first.
    Code([Option<Piece>; 2]),
    Note(String),
}

pub struct Row {
    pub file: usize,
    key: Key,
    pub content: Content,
}

/// A place in a diff, apart from how it is laid out.
pub struct Anchor {
    pub path: String,
    file: usize,
    key: Key,
    /// Rows past the first with that key.
    further: usize,
}

#[derive(Default)]
pub struct Sheet {
    pub shape: Shape,
    pub rows: Vec<Row>,
}

impl Sheet {
    pub fn new(document: &Document, shape: Shape) -> Self {
        let mut sheet = Self { shape, rows: Vec::new() };
        (0..document.bodies.len()).for_each(|file| sheet.add_file(file, document));
        sheet
    }

    /// Lays out only these files again, which must be in order.
    pub fn renew(&mut self, files: &[usize], document: &Document) {
        for run in files.chunk_by(|one, next| one + 1 == *next) {
            let mut part = Self { shape: self.shape.clone(), rows: Vec::new() };
            run.iter().for_each(|file| part.add_file(*file, document));
            self.rows.splice(self.start_of(run[0])..self.start_of(run[0] + run.len()), part.rows);
        }
    }

    fn add_file(&mut self, file: usize, document: &Document) {
        // Until it is first drawn there is no width, and each character would get a row.
        if self.shape.width == 0 {
            return;
        }
        let body = document.bodies[file].as_deref();
        self.push(file, FILE_START, Content::File);
        for remark in remarks(&document.changes.files[file], body) {
            for text in paragraphs(&remark, self.shape.width.saturating_sub(2)) {
                self.push(file, FILE_START, Content::Remark(text));
            }
        }
        body.into_iter().for_each(|body| self.add_lines(file, body));
        if file + 1 < document.bodies.len() {
            self.push(file, self.rows.last().map_or(FILE_START, |row| row.key), Content::Gap);
        }
    }

    fn push(&mut self, file: usize, key: Key, content: Content) {
        self.rows.push(Row { file, key, content });
    }

    fn add_lines(&mut self, file: usize, body: &Body) {
        let width = self.shape.column_width().saturating_sub(self.shape.gutter(body));
        for (index, line) in body.lines.iter().enumerate() {
            let key = (line.old, line.new, line.kind != Kind::Heading);
            let sides = match (line.kind, line.partner) {
                (Kind::Heading, _) => {
                    self.push(file, key, Content::Hunk(index));
                    continue;
                }
                _ if !self.shape.side_by_side => [Some(index), None],
                (Kind::Context, _) => [Some(index), Some(index)],
                (Kind::Removed, partner) => [Some(index), partner],
                (Kind::Added, None) => [None, Some(index)],
                (Kind::Added, Some(_)) => continue,
            };
            let pieces = sides
                .map(|side| side.map_or_else(Vec::new, |line| rows(&body.lines[line].text, width)));
            for part in 0..pieces[0].len().max(pieces[1].len()) {
                let piece = |side: usize| {
                    Some(Piece { line: sides[side]?, bytes: pieces[side].get(part)?.clone() })
                };
                self.push(file, key, Content::Code([piece(0), piece(1)]));
            }
            for line in [sides[0], sides[1].filter(|_| sides[0] != sides[1])].into_iter().flatten()
            {
                self.add_footnotes(file, key, body, &body.lines[line]);
            }
        }
    }

    fn add_footnotes(&mut self, file: usize, key: Key, body: &Body, line: &Line) {
        if line.unterminated {
            let side = if line.kind == Kind::Removed { "had" } else { "has" };
            self.push(file, key, Content::Remark(format!("the file {side} no final line break")));
        }
        if let Some(note) = self.shape.notes.iter().find(|note| is_on(note, &body.path, line)) {
            let width = self.shape.width.saturating_sub(self.shape.gutter(body) + 1);
            paragraphs(&note.text, width)
                .into_iter()
                .for_each(|text| self.push(file, key, Content::Note(text)));
        }
    }

    pub fn start_of(&self, file: usize) -> usize {
        self.first_at(file, FILE_START)
    }

    fn first_at(&self, file: usize, key: Key) -> usize {
        self.rows.partition_point(|row| (row.file, row.key) < (file, key))
    }

    pub fn anchor(&self, row: usize, document: &Document) -> Option<Anchor> {
        let &Row { file, key, .. } = self.rows.get(row)?;
        let path = document.changes.files.get(file)?.path.clone();
        Some(Anchor { path, file, key, further: row.saturating_sub(self.first_at(file, key)) })
    }

    pub fn find(&self, anchor: &Anchor, document: &Document) -> usize {
        let Some(file) = document.file(&anchor.path) else { return self.start_of(anchor.file) };
        let first = self.first_at(file, anchor.key);
        let alike =
            self.rows[first..].iter().take_while(|row| (row.file, row.key) == (file, anchor.key));
        let row = first + anchor.further.min(alike.count().saturating_sub(1));
        row.min(self.start_of(file + 1).saturating_sub(1))
    }

    /// The first row of a file that is at or past this line of its new text.
    pub fn row_of(&self, file: usize, new_line: u32) -> usize {
        let mut rows = self.start_of(file)..self.start_of(file + 1);
        let start = rows.start;
        rows.find(|row| self.rows[*row].key.1 >= new_line).unwrap_or(start)
    }

    /// The line on a row, or that a note is under. Side by side, the new one comes first.
    pub fn line<'a>(&self, row: usize, document: &'a Document) -> Option<(&'a Body, &'a Line)> {
        let owner =
            self.rows.get(..=row)?.iter().rfind(|row| !matches!(row.content, Content::Note(_)))?;
        let body = document.bodies.get(owner.file)?.as_deref()?;
        let index = match &owner.content {
            Content::Code([left, right]) => right.as_ref().or(left.as_ref())?.line,
            Content::Hunk(line) => *line,
            _ => return None,
        };
        Some((body, &body.lines[index]))
    }
}

/// What a file's lines do not tell.
fn remarks(file: &FileChange, body: Option<&Body>) -> Vec<String> {
    let kind = |mode: u32| match mode {
        0o100_755 => "executable",
        0o120_000 => "symbolic link",
        0o160_000 => "submodule",
        _ => "plain file",
    };
    let mut remarks = Vec::new();
    remarks.extend(file.old_path.as_ref().map(|old| format!("renamed from {old}")));
    match (file.old_mode, file.new_mode) {
        (0, 0o100_644) | (_, 0) => {}
        (0, new) => remarks.push(format!("new {}", kind(new))),
        (old, new) if old != new => remarks.push(format!("{} → {}", kind(old), kind(new))),
        _ => {}
    }
    match body {
        _ if file.binary => remarks.push("binary, so its content is not shown".to_owned()),
        None => remarks.push("loading…".to_owned()),
        Some(body) if body.lines.is_empty() && file.added + file.removed > 0 => {
            remarks.push("too large to show".to_owned());
        }
        Some(body)
            if body.lines.is_empty() && matches!(file.change, Change::Added | Change::Deleted) =>
        {
            remarks.push("empty".to_owned());
        }
        Some(_) => {}
    }
    remarks
}
