//! Breaks text into rows, so that nothing an agent wrote is hidden past an edge.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::canvas::text_width;
use crate::model::text::visible;

const TAB: &str = "    ";

/// Text with its control characters spelled out and its tabs as spaces.
pub fn printable(text: &str) -> String {
    visible(text).replace('\t', TAB)
}

/// The rows of any text, ready to draw.
pub fn paragraphs(text: &str, width: u16) -> Vec<String> {
    let text = printable(text.trim_end());
    rows(&text, width).into_iter().map(|row| text[row].to_owned()).collect()
}

/// The bytes of each row of [`printable`] text. There is always at least one.
pub fn rows(text: &str, width: u16) -> Vec<Range<usize>> {
    let width = usize::from(width.max(1));
    if text.len() <= width && !text.contains('\n') {
        return std::iter::once(0..text.len()).collect();
    }
    let mut rows = Vec::new();
    let (mut start, mut used) = (0, 0);
    // The offset after the row's last space, and the cells up to there.
    let mut gap = None;
    for (offset, grapheme, cells) in graphemes(text) {
        if grapheme == "\n" {
            rows.push(start..offset);
            (start, used, gap) = (offset + 1, 0, None);
            continue;
        }
        while used > 0 && used + cells > width {
            let (end, freed) = gap.take().unwrap_or((offset, used));
            rows.push(start..end);
            (start, used) = (end, used - freed);
        }
        used += cells;
        if grapheme == " " && !text[start..offset].trim_start().is_empty() {
            gap = Some((offset + 1, used));
        }
    }
    rows.push(start..text.len());
    rows
}

/// Each one's offset, text and cells. Plain ASCII skips Unicode's rules, which are slow.
fn graphemes(text: &str) -> impl Iterator<Item = (usize, &str, usize)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (offset, rest) = (next, &text[next..]);
        let (grapheme, cells) = match rest.as_bytes() {
            [b'\n', ..] | [0..128] | [0..128, 0..128, ..] => (&rest[..1], 1),
            _ => rest.graphemes(true).next().map(|first| (first, text_width(first).into()))?,
        };
        next += grapheme.len();
        Some((offset, grapheme, cells))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_whole_unless_one_is_longer_than_a_row() {
        assert_eq!(
            paragraphs("one two three\n\nabcdefghij", 8),
            ["one two ", "three", "", "abcdefgh", "ij"]
        );
        assert_eq!(paragraphs("漢漢漢", 5), ["漢漢", "漢"]);
        assert_eq!(paragraphs("a\n✓", 3), ["a", "✓"]);
        assert_eq!(paragraphs("abe\u{301}c", 3), ["abe\u{301}", "c"]);
        assert_eq!(paragraphs("a\x1b[2J\tb", 20), ["a^[[2J    b"]);
    }
}
