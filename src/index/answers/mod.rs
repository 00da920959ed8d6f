//! The five questions that the index answers, each in a few lines of text.
//!
//! Matching is by name: nothing resolves types or imports. `near` is a file or a folder, from the
//! top of the workspace, and matches are ranked by their distance from it.

mod calls;
mod page;
mod rank;
mod scan;

use std::path::Path;

use memchr::memmem::Finder;

use self::page::{Page, heading, shown, span};
use self::rank::{Found, Name, distance};
use self::scan::Matches;
use super::Index;
use super::facts::{Kind, Wanted};
use super::language::Language;
use super::manifest::Content;
use crate::error::{Error, Result};
use crate::model::text::{counted, headline, visible_line};

const SOURCE_LINES: usize = 60;
const OTHER_DEFINITIONS: usize = 10;
const SUGGESTIONS: usize = 5;
const MATCHES: usize = 25;
const OUTLINE_LINES: usize = 120;
const MAX_SEARCH_BYTES: usize = 200;
const QUALIFIER_CHARS: usize = 60;
const NARROW: &str = "name the type, as in Type.name, or give `near`";

impl Index {
    /// The best definition with its source, and where the others are.
    pub fn definition(&self, name: &str, near: &Path) -> Result<String> {
        let mut page = Page::of(self);
        let found = self.definitions(Name::parse(name)?, near, &mut page)?;
        if let [best, others @ ..] = found.as_slice() {
            page.add(heading(best));
            let (first, last) = (best.symbol.first_line, best.symbol.last_line);
            let length = last.saturating_sub(first) as usize + 1;
            for line in page.quote(best.source.path, first, length.min(SOURCE_LINES)) {
                page.add(line);
            }
            page.more(
                length,
                SOURCE_LINES,
                &format!("read on from line {}", first as usize + SOURCE_LINES),
            );
            if !others.is_empty() {
                page.add("\nOthers of that name:");
            }
            others.iter().take(OTHER_DEFINITIONS).for_each(|other| page.add(heading(other)));
            page.more(others.len(), OTHER_DEFINITIONS, NARROW);
        }
        Ok(page.finish())
    }

    /// Definitions whose names hold each word of `text`, in any case.
    pub fn search(&self, text: &str, near: &Path) -> Result<String> {
        if text.len() > MAX_SEARCH_BYTES || words(text).is_empty() {
            return Err(Error::usage(format!(
                "expected part of a name, of at most {MAX_SEARCH_BYTES} bytes"
            )));
        }
        let (mut page, found) = (Page::of(self), self.resembling(text, near, MATCHES)?);
        found.best.iter().for_each(|found| page.add(heading(found)));
        page.more(found.total, MATCHES, "add a word, or give `near`");
        if found.total == 0 {
            page.nothing(format!("No name holds {}.", visible_line(text)))?;
        }
        Ok(page.finish())
    }

    /// What a file defines from the line numbered `from` on.
    pub fn outline(&self, path: &Path, from: u32) -> Result<String> {
        let entry = self.entries.iter().find(|entry| entry.path.as_os_str() == path.as_os_str());
        let source = entry.and_then(|entry| self.source(entry));
        let source = source.ok_or_else(|| self.lacks(path, entry.map(|entry| entry.content)))?;
        if let Some(why) = source.facts.skipped {
            return Err(Error::new(format!(
                "{} is not indexed: it is {}",
                shown(path),
                why.word()
            )));
        }
        let mut page = Page::of(self);
        let symbols: Vec<_> =
            source.facts.symbols().filter(|symbol| symbol.first_line >= from).collect();
        for symbol in symbols.iter().take(OUTLINE_LINES) {
            let indent = "  ".repeat(symbol.depth.min(8) as usize);
            let name =
                if symbol.depth == 0 { page::full_name(symbol) } else { symbol.name.to_owned() };
            page.add(format!("{indent}{} {} {name}", span(symbol), symbol.kind.word()));
        }
        if let Some(next) = symbols.get(OUTLINE_LINES) {
            page.more(
                symbols.len(),
                OUTLINE_LINES,
                &format!("go on with `from` {}", next.first_line),
            );
        } else if symbols.is_empty() {
            page.add("No definitions.");
        }
        Ok(page.finish())
    }

    fn count(&self, content: Content) -> usize {
        self.entries.iter().filter(|entry| entry.content == content).count()
    }

    fn lacks(&self, path: &Path, listed: Option<Content>) -> Error {
        let why = match self.site.root.join(path).symlink_metadata() {
            _ if listed == Some(Content::Pending) => {
                "there has been no time yet, so ask again".to_owned()
            }
            Err(_) => "there is no such file".to_owned(),
            Ok(file) if !file.is_file() => "it is not a regular file".to_owned(),
            Ok(_) if Language::of(path).is_none() => format!("only {} are", Language::NAMES),
            Ok(_) if listed != Some(Content::LeftOutFile) && self.count(Content::Overflow) > 0 => {
                "git ignores it, or it is past the index's limits".to_owned()
            }
            Ok(_) => "git ignores it".to_owned(),
        };
        Error::new(format!("{} is not indexed: {why}", shown(path)))
    }

    /// The definitions of a name, the best first. If none is just what was asked for, the page says so.
    fn definitions<'a>(
        &'a self,
        name: Name,
        near: &Path,
        page: &mut Page,
    ) -> Result<Vec<Found<'a>>> {
        let wanted = Wanted::new(name.last);
        let named = self.scan(usize::MAX, |source, matches| {
            let distance = distance(near, source.path);
            for symbol in source.facts.symbols_named(&wanted).filter(|it| it.kind != Kind::Impl) {
                let has_other_owner = symbol.owner != name.qualifier && !name.qualifier.is_empty();
                let found = Found { source, symbol };
                matches.push(((has_other_owner, found.rank(*distance)), found));
            }
        });
        let (mut found, last) = (named?.best, visible_line(name.last));
        if found.is_empty() {
            page.nothing(format!("No definition of {last}."))?;
            let similar = self.resembling(name.last, near, SUGGESTIONS)?.best;
            if !similar.is_empty() {
                page.add(format!("{} like it:", counted(similar.len(), "name")));
            }
            similar.iter().for_each(|similar| page.add(heading(similar)));
        } else if found.iter().any(|found| found.belongs_to(name.qualifier)) {
            found.retain(|found| found.belongs_to(name.qualifier));
        } else if !name.qualifier.is_empty() {
            let qualifier = headline(name.qualifier, QUALIFIER_CHARS);
            page.add(format!("No {last} belongs to {qualifier}. By name alone:"));
        }
        Ok(found)
    }

    /// The last word must be in a definition's name, and the others may be in its owner's.
    fn resembling(&self, text: &str, near: &Path, most: usize) -> Result<Matches<Found<'_>>> {
        let words = words(text);
        let finders: Vec<_> = words.iter().map(Finder::new).collect();
        let letters: usize = words.iter().map(String::len).sum();
        self.scan(most, |source, matches| {
            let lowered = source.facts.symbol_names.to_ascii_lowercase();
            let Some((last, others)) = words.split_last() else { return };
            if !finders.iter().all(|word| word.find(&lowered).is_some()) {
                return;
            }
            let distance = distance(near, source.path);
            for symbol in source.facts.symbols_where(|name| holds(name, last)) {
                let mut lacking = others.iter().filter(|word| !holds(symbol.name, word));
                let needs_owner = lacking.clone().next().is_some();
                if symbol.kind != Kind::Impl && lacking.all(|word| holds(symbol.owner, word)) {
                    let own_letters = symbol.name.bytes().filter(|byte| *byte != b'_').count();
                    let (spare, found) =
                        (own_letters.saturating_sub(letters), Found { source, symbol });
                    let rank = (needs_owner, spare > 0, *distance, spare, found.rank(*distance));
                    matches.push((rank, found));
                }
            }
        })
    }
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|letter: char| letter.is_whitespace() || ".:_*".contains(letter));
    words.filter(|word| !word.is_empty()).map(str::to_ascii_lowercase).collect()
}

/// In any case.
fn holds(name: impl AsRef<[u8]>, word: &str) -> bool {
    name.as_ref().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}
