//! An answer that is being written. Every line of it is cut to a bound.

use std::collections::HashMap;
use std::path::Path;

use super::rank::Found;
use crate::error::Result;
use crate::index::Index;
use crate::index::facts::Symbol;
use crate::index::manifest::Content;
use crate::index::refresh::Source;
use crate::model::text::{counted, visible_line};

const LINE_CHARS: usize = 160;
const SKIPPED_SHOWN: usize = 3;

pub struct Page<'a> {
    index: &'a Index,
    lines: Vec<String>,
    read: HashMap<&'a Path, Vec<u8>>,
}

/// A path that stays on its line, whatever it holds.
pub fn shown(path: &Path) -> String {
    visible_line(&path.to_string_lossy()).into_owned()
}

pub fn full_name(symbol: &Symbol<&str>) -> String {
    [symbol.owner, symbol.name].join(if symbol.owner.is_empty() { "" } else { "." })
}

pub fn span(symbol: &Symbol<&str>) -> String {
    let Symbol { first_line, last_line, .. } = symbol;
    if first_line < last_line {
        format!("{first_line}-{last_line}")
    } else {
        first_line.to_string()
    }
}

/// `src/cart.rs:10-14 method Cart.total`
pub fn heading(Found { source, symbol }: &Found) -> String {
    format!("{}:{} {} {}", shown(source.path), span(symbol), symbol.kind.word(), full_name(symbol))
}

impl<'a> Page<'a> {
    pub fn of(index: &'a Index) -> Self {
        Self { index, lines: Vec::new(), read: HashMap::new() }
    }

    pub fn add(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    /// So many lines of a file, from the one numbered `first`.
    pub fn quote(&mut self, path: &'a Path, first: u32, count: usize) -> Vec<String> {
        let bytes =
            self.read.entry(path).or_insert_with(|| self.index.read(path).unwrap_or_default());
        let mut starts =
            [0].into_iter().chain(memchr::memchr_iter(b'\n', bytes).map(|end| end + 1));
        let start = starts.nth(first.saturating_sub(1) as usize).unwrap_or(bytes.len());
        let cut = |line: &[u8]| {
            let line = String::from_utf8_lossy(&line[..line.len().min(4 * LINE_CHARS + 4)]);
            let mut letters = line.trim_start_matches('\u{feff}').trim_end().chars();
            let kept: String = letters.by_ref().take(LINE_CHARS).collect();
            if letters.next().is_some() { kept + "…" } else { kept }
        };
        bytes[start..].split(|byte| *byte == b'\n').take(count).map(cut).collect()
    }

    /// Says how many of `total` things were left out after the first `shown`.
    pub fn more(&mut self, total: usize, shown: usize, advice: &str) {
        if total > shown {
            self.add(format!("… and {} more; {advice}", total - shown));
        }
    }

    /// Says that nothing was found, and where that was not looked for.
    pub fn nothing(&mut self, text: String) -> Result<()> {
        self.add(text);
        let skipped = self.index.scan(SKIPPED_SHOWN, |Source { path, facts }, skipped| {
            skipped.extend(facts.skipped.map(|why| (path, (path, why))));
        })?;
        if skipped.total > 0 {
            let named =
                skipped.best.iter().map(|(path, why)| format!("{} ({})", shown(path), why.word()));
            let rest = (skipped.total > SKIPPED_SHOWN).then(|| "…".to_owned());
            let named: Vec<_> = named.chain(rest).collect();
            self.add(format!(
                "Not indexed, {}: {}",
                counted(skipped.total, "file"),
                named.join(", ")
            ));
        }
        Ok(())
    }

    pub fn finish(mut self) -> String {
        let pending = self.index.count(Content::Pending);
        if pending > 0 {
            self.add(format!(
                "Incomplete: {} still to be indexed. Ask again.",
                counted(pending, "file")
            ));
        }
        if self.index.count(Content::Overflow) > 0 {
            self.add(
                "Incomplete: the workspace has more files or deeper folders than are indexed.",
            );
        }
        self.lines.join("\n")
    }
}
