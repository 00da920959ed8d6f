//! Aligned columns for listings.

use crossterm::style::ContentStyle;
use unicode_width::UnicodeWidthStr;

use super::output;
use crate::error::Result;
use crate::model::text::visible_line;
use crate::tui::paragraphs;

const GAP: usize = 2;
/// The last column has to have this much room before a spare one gets any.
const LAST_COLUMN: usize = 40;

pub struct Cell {
    text: String,
    style: ContentStyle,
    is_spare: bool,
}

pub fn cell(text: impl ToString) -> Cell {
    styled(text, ContentStyle::new())
}

/// Its column is left out of a terminal that is too narrow.
pub fn spare(text: impl ToString) -> Cell {
    Cell { is_spare: true, ..cell(text) }
}

pub fn styled(text: impl ToString, style: ContentStyle) -> Cell {
    Cell { text: visible_line(&text.to_string()).into_owned(), style, is_spare: false }
}

/// Prints rows under their headings. A column that is empty throughout is left out.
///
/// A last cell that would pass a terminal's edge goes on lines of its own.
pub fn print<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [Cell; COLUMNS]>,
) -> Result<()> {
    let mut rows: Vec<[Cell; COLUMNS]> = rows.into_iter().collect();
    let mut columns: Vec<Column> = (0..COLUMNS)
        .filter_map(|index| {
            let widest =
                rows.iter().map(|row| row[index].text.width()).max().filter(|it| *it > 0)?;
            let width = widest.max(headings[index].width());
            Some(Column { index, width, is_spare: rows[0][index].is_spare })
        })
        .collect();
    let room = output::width().unwrap_or(usize::MAX);
    drop_spare(&mut columns, room);
    rows.insert(0, headings.map(|heading| styled(heading, output::dim())));
    output::write(rows.iter().map(|row| line(row, &columns, room)).collect::<String>())
}

struct Column {
    index: usize,
    width: usize,
    is_spare: bool,
}

/// The widest go first.
fn drop_spare(columns: &mut Vec<Column>, room: usize) {
    while let [leading @ .., last] = &columns[..] {
        let taken: usize = leading.iter().map(|column| column.width + GAP).sum();
        let widest = columns.iter().filter(|it| it.is_spare).max_by_key(|it| it.width);
        match widest.map(|column| column.index) {
            Some(index) if taken + last.width.min(LAST_COLUMN) > room => {
                columns.retain(|column| column.index != index);
            }
            _ => return,
        }
    }
}

fn line(row: &[Cell], columns: &[Column], room: usize) -> String {
    let (mut line, mut taken) = (String::new(), 0);
    for (place, column) in columns.iter().enumerate() {
        let Cell { text, style, .. } = &row[column.index];
        if place > 0 && place + 1 == columns.len() && taken + text.width() > room {
            return format!("{}\n{}", line.trim_end(), indented(text, *style, room));
        }
        if !text.is_empty() {
            line.push_str(&output::paint(text, *style));
        }
        line.push_str(&" ".repeat(column.width - text.width() + GAP));
        taken += column.width + GAP;
    }
    format!("{}\n", line.trim_end())
}

/// A single word, such as an address, is left for the terminal to wrap, so that it can be copied.
fn indented(text: &str, style: ContentStyle, room: usize) -> String {
    let width = u16::try_from(room.saturating_sub(GAP)).ok().filter(|_| text.contains(' '));
    let rows = paragraphs(text, width.unwrap_or(u16::MAX));
    rows.iter()
        .map(|row| format!("{:GAP$}{}\n", "", output::paint(row.trim_end(), style)))
        .collect()
}
