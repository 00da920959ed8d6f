//! Draws a diff's rows, its list of files and what calls for care.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::body::{Body, Kind};
use super::sheet::{Content, Piece, Row, Shape};
use super::source::Document;
use crate::model::diff::{Change, FileChange, Stat};
use crate::model::text::visible_line;
use crate::tui::canvas::{Canvas, Target, below, inset, row, split_left, text_width};
use crate::tui::chrome::{dotted, stat};
use crate::tui::theme::Theme;
use crate::tui::views::search::{Search, layered};

const MOST_CAUTIONS: usize = 5;

pub struct Painter<'a> {
    pub document: &'a Document,
    pub shape: &'a Shape,
    pub search: &'a Search,
    pub theme: &'a Theme,
}

impl Painter<'_> {
    pub fn row(&self, canvas: &mut Canvas, area: Rect, row: &Row) {
        let theme = self.theme;
        match (&row.content, self.document.bodies[row.file].as_deref()) {
            (Content::File, _) => self.file_heading(canvas, area, row.file),
            (Content::Remark(text), _) => {
                _ = canvas.put(inset(area, 1), &[Span::styled(text, theme.comment)])
            }
            (Content::Gap, _) | (_, None) => {}
            (Content::Hunk(line), Some(body)) => {
                let line = &body.lines[*line];
                let place = Span::styled(format!(" @@ -{} +{} ", line.old, line.new), theme.accent);
                canvas.put(area, &[place, Span::styled(&line.text, theme.muted)]);
            }
            (Content::Note(text), Some(body)) => {
                let (_, rest) = split_left(area, self.shape.gutter(body) - 2);
                canvas.put(rest, &[Span::styled(format!("┃ {text}"), theme.note)]);
            }
            (Content::Code([left, right]), Some(body)) => {
                let (first, rest) = split_left(area, self.shape.column_width());
                let second = canvas.put(rest, &[Span::styled("│", theme.border)]);
                for (area, piece, is_new) in [(first, left, false), (second, right, true)] {
                    piece.iter().for_each(|piece| self.code(canvas, area, body, piece, is_new));
                }
            }
        }
    }

    pub fn file_heading(&self, canvas: &mut Canvas, area: Rect, index: usize) {
        let (file, theme) = (&self.document.changes.files[index], self.theme);
        let path = tail(&file.path, area.width.saturating_sub(14));
        let mut layers = vec![(0..path.len(), theme.title)];
        layers.extend(self.search.matches(&path).map(|found| (found, theme.found)));
        let mut title = layered(&path, 0..path.len(), &layers);
        let mut details = vec![Span::default()];
        details.extend(
            (file.change != Change::Modified)
                .then(|| Span::styled(file.change.as_str(), letter(file, theme).style)),
        );
        details.extend(file.caution.as_ref().map(|caution| Span::styled(caution, theme.warning)));
        title.extend(dotted(details, theme));
        title.extend((file.added + file.removed > 0).then(|| Span::raw(" ")));
        title.extend(stat(Stat::of(std::slice::from_ref(file)), theme));
        canvas.rule(area, &title, theme);
    }

    fn code(&self, canvas: &mut Canvas, area: Rect, body: &Body, piece: &Piece, is_new_side: bool) {
        let (theme, line, digits) =
            (self.theme, &body.lines[piece.line], usize::from(body.digits()));
        let (sign, sign_style, line_style, word_style) = match line.kind {
            Kind::Added => ("+ ", theme.added, theme.added_line, theme.added_word),
            Kind::Removed => ("- ", theme.removed, theme.removed_line, theme.removed_word),
            Kind::Context | Kind::Heading => ("  ", Style::new(), Style::new(), Style::new()),
        };
        let number = |number: u32, absent: Kind| {
            let shown = piece.bytes.start == 0 && line.kind != absent;
            format!("{:>digits$} ", if shown { number.to_string() } else { String::new() })
        };
        let (old, new) = (number(line.old, Kind::Added), number(line.new, Kind::Removed));
        let numbers = match (self.shape.side_by_side, is_new_side) {
            (false, _) => old + &new,
            (true, false) => old,
            (true, true) => new,
        };
        let rest = canvas.put(area, &[Span::styled(numbers, theme.muted)]);
        canvas.paint(rest, Style { bg: line_style.bg, ..Style::new() });
        let rest = canvas.put(rest, &[Span::styled(sign, sign_style)]);

        let marks = body.marks_of(piece.line);
        let syntax = marks.iter().flat_map(|marks| &marks.syntax);
        let mut layers: Vec<_> = syntax.map(|(range, role)| (range.clone(), role(theme))).collect();
        layers.push((piece.bytes.clone(), line_style));
        layers.extend(
            marks.iter().flat_map(|marks| &marks.changed).map(|range| (range.clone(), word_style)),
        );
        let found = self.search.matches_on(&line.text, &piece.bytes);
        layers.extend(found.map(|found| (found, theme.found)));
        canvas.put(rest, &layered(&line.text, piece.bytes.clone(), &layers));
    }
}

pub fn file_list(
    canvas: &mut Canvas,
    area: Rect,
    files: &[FileChange],
    current: usize,
    theme: &Theme,
) {
    let height = usize::from(area.height);
    let first = current.saturating_sub(height / 2).min(files.len().saturating_sub(height));
    for (index, file) in files.iter().enumerate().skip(first).take(height) {
        let whole = row(area, index - first);
        let care = Span::styled(if file.caution.is_some() { "! " } else { "  " }, theme.warning);
        let rest = canvas.put(inset(whole, 1), &[letter(file, theme), care]);
        let rest = canvas.put_right(rest, &stat(Stat::of(std::slice::from_ref(file)), theme));
        let path = tail(&file.path, rest.width.saturating_sub(1));
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        canvas.put(rest, &[Span::styled(folder, theme.muted), name.into()]);
        if index == current {
            canvas.select(whole, theme);
        }
        canvas.target(whole, Target::Item(index));
    }
}

/// Draws the session's warnings and the files that call for care, and returns the room under them.
pub fn cautions(
    canvas: &mut Canvas,
    area: Rect,
    warnings: &[String],
    files: &[FileChange],
    theme: &Theme,
) -> Rect {
    let flagged =
        files.iter().filter_map(|file| Some(format!("{}: {}", file.path, file.caution.as_ref()?)));
    let mut lines: Vec<String> = warnings.iter().cloned().chain(flagged).collect();
    let most = MOST_CAUTIONS.min(usize::from(area.height / 4).max(2));
    if lines.len() > most {
        let hidden = lines.split_off(most - 1).len();
        lines.push(format!("and {hidden} more, marked ! among the files"));
    }
    for (index, line) in lines.iter().enumerate() {
        canvas.put(row(area, index), &[Span::styled(format!(" ! {line}"), theme.warning)]);
    }
    below(area, lines.len())
}

fn letter(file: &FileChange, theme: &Theme) -> Span<'static> {
    match file.change {
        Change::Added => Span::styled("A", theme.added),
        Change::Modified => Span::styled("M", theme.muted),
        Change::Renamed => Span::styled("R", theme.accent),
        Change::Deleted => Span::styled("D", theme.removed),
    }
}

/// As much of a path's end as fits, since the name is there.
fn tail(path: &str, width: u16) -> String {
    let path = visible_line(path);
    if text_width(&path) <= width {
        return path.into_owned();
    }
    let mut ends = path.char_indices().rev().map(|(offset, _)| &path[offset..]);
    let fitting = ends.by_ref().take_while(|end| text_width(end) < width).last();
    format!("…{}", fitting.unwrap_or_default())
}
