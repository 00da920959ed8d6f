//! Makes text from an agent safe to show, and numbers short.

use std::borrow::Cow;

/// Whether a character could move the cursor, reorder a line or hide in it.
fn misleads(letter: char) -> bool {
    letter.is_control()
        || matches!(letter,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

fn reveal<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let hidden = |letter: char| misleads(letter) && !kept.contains(&letter);
    if !text.contains(hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for letter in text.chars() {
        match letter {
            _ if !hidden(letter) => shown.push(letter),
            '\0'..='\x1f' | '\x7f' => shown.extend(['^', char::from(letter as u8 ^ 0x40)]),
            _ => shown.push_str(&format!("<U+{:04X}>", u32::from(letter))),
        }
    }
    Cow::Owned(shown)
}

/// Spells out control and direction characters, keeping line breaks and tabs.
pub fn visible(text: &str) -> Cow<'_, str> {
    reveal(text, &['\n', '\t'])
}

/// Like [`visible`], for text that must stay on one line.
pub fn visible_line(text: &str) -> Cow<'_, str> {
    reveal(text, &[])
}

/// Text as it will be typed or published: trimmed, with plain line breaks, and all of it visible.
pub fn tidied(text: &str) -> String {
    visible(text.replace("\r\n", "\n").trim()).into_owned()
}

/// The first line that is not blank, cut to `max_chars` with an ellipsis.
pub fn headline(text: &str, max_chars: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    if line.chars().count() <= max_chars {
        return line.to_owned();
    }
    line.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

/// Whether a name is `pattern`, or starts like a pattern that ends in `*`.
pub fn is_named(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// A count in a few characters: `950`, `1.2k`, `38k`, `4.5M`.
pub fn compact(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..9_950 => format!("{:.1}k", count as f64 / 1e3),
        9_950..999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// A count with its noun: `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_overrides_become_text() {
        assert_eq!(visible("a\x1b[2J\u{202e}b\n\u{9b}"), "a^[[2J<U+202E>b\n<U+009B>");
        assert_eq!(visible_line("a\r\nb\x7f"), "a^M^Jb^?");
    }

    #[test]
    fn counts_stay_short() {
        assert_eq!([999, 1_240, 38_200, 999_900].map(compact), ["999", "1.2k", "38k", "1.0M"]);
    }
}
