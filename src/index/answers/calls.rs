//! Who calls a name, and what a definition calls.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::NARROW;
use super::page::{Page, full_name, heading, shown};
use super::rank::{Found, Name, distance};
use crate::error::Result;
use crate::index::Index;
use crate::index::facts::{Call, Kind, Wanted};
use crate::index::language::Language;
use crate::index::refresh::Source;
use crate::model::text::{counted, headline, visible_line};

const CALLERS: usize = 25;
const CALLEES: usize = 40;
const QUOTED_CHARS: usize = 120;
const UNDEFINED_CHARS: usize = 400;

/// What a call says that its callee belongs to, with `self` and its like spelled out.
fn qualifier<'a>(source: Source<'a>, call: &Call<&'a str>) -> &'a str {
    let implicit = call.qualifier.is_empty() && Language::of(source.path) == Some(Language::Java);
    if !implicit && !matches!(call.qualifier, "self" | "Self" | "this" | "cls") {
        return call.qualifier;
    }
    let caller = call.within.and_then(|number| source.facts.symbol(number));
    caller.map_or("", |caller| caller.owner)
}

/// Whether a call is written as `Type.name`. In Go, a capital only means that a name is exported.
fn names_a_type(source: Source, call: &Call<&str>) -> bool {
    call.qualifier.starts_with(char::is_uppercase)
        && call.qualifier.contains(char::is_lowercase)
        && call.qualifier != "Self"
        && Language::of(source.path) != Some(Language::Go)
}

impl Index {
    pub fn callers(&self, name: &str, near: &Path) -> Result<String> {
        let (name, mut page) = (Name::parse(name)?, Page::of(self));
        let (wanted, elsewhere) = (Wanted::new(name.last), AtomicUsize::new(0));
        let is_qualified = !name.qualifier.is_empty();
        let calls = self.scan(CALLERS, |source, matches| {
            let mut calls = Vec::new();
            for call in source.facts.calls_of(&wanted) {
                // The type of a variable is unknown, so only a call that spells out another is surely not meant.
                if is_qualified && call.qualifier != name.qualifier && names_a_type(source, &call) {
                    elsewhere.fetch_add(1, Ordering::Relaxed);
                } else {
                    calls.push((is_qualified && qualifier(source, &call) != name.qualifier, call));
                }
            }
            calls.sort_by_key(|(is_doubtful, call)| (call.line, *is_doubtful));
            calls.dedup_by_key(|(_, call)| call.line);
            let (distance, path) = (distance(near, source.path), source.path.as_os_str());
            for (is_doubtful, call) in calls {
                matches.push(((is_doubtful, *distance, path, call.line), (source, call)));
            }
        })?;
        for (source, call) in &calls.best {
            let caller = call.within.and_then(|number| source.facts.symbol(number));
            let caller =
                caller.map_or(String::new(), |caller| format!(" in {}", full_name(&caller)));
            let text = headline(&page.quote(source.path, call.line, 1).concat(), QUOTED_CHARS);
            page.add(format!("{}:{}{caller}: {text}", shown(source.path), call.line));
        }
        page.more(calls.total, CALLERS, NARROW);
        let elsewhere = elsewhere.into_inner();
        if calls.total + elsewhere == 0 {
            page.nothing(format!("No call of {}.", visible_line(name.last)))?;
        } else if elsewhere > 0 {
            page.add(format!(
                "Left out: {} on other types, which the bare name shows.",
                counted(elsewhere, "call")
            ));
        }
        Ok(page.finish())
    }

    pub fn callees(&self, name: &str, near: &Path) -> Result<String> {
        let mut page = Page::of(self);
        let found = self.definitions(Name::parse(name)?, near, &mut page)?;
        let Some(caller) = found.first() else { return Ok(page.finish()) };
        let mut seen = HashSet::new();
        let calls = calls_inside(caller).filter(|call| seen.insert((call.name, call.qualifier)));
        let calls: Vec<_> = calls.collect();
        page.add(format!(
            "{} calls{}",
            heading(caller),
            if calls.is_empty() { " nothing." } else { ":" }
        ));

        let candidates = self.callable(caller.source, &calls)?;
        let (mut defined, mut undefined) = (Vec::new(), Vec::new());
        for call in &calls {
            let written =
                [call.qualifier, call.name].join(if call.qualifier.is_empty() { "" } else { "." });
            let named = candidates.get(call.name).map_or(&[][..], Vec::as_slice);
            match meant(caller.source, call, named)[..] {
                [] => undefined.push(written),
                [only] => defined.push(format!("{written}: {}", heading(only))),
                [best, ref others @ ..] => {
                    defined.push(format!("{written}: {}, or {} more", heading(best), others.len()))
                }
            }
        }
        let total = defined.len();
        defined.into_iter().take(CALLEES).for_each(|line| page.add(line));
        page.more(total, CALLEES, "read its source");
        if !undefined.is_empty() {
            page.add(format!(
                "Not defined here: {}",
                headline(&undefined.join(", "), UNDEFINED_CHARS)
            ));
        }
        if found.len() > 1 {
            page.add(format!("The name has {}; {NARROW}.", counted(found.len(), "definition")));
        }
        Ok(page.finish())
    }

    /// For each name that is called in `from`, the definitions that could be meant, the best first.
    fn callable<'a>(
        &'a self,
        from: Source,
        calls: &[Call<&str>],
    ) -> Result<HashMap<&'a str, Vec<Found<'a>>>> {
        let names: HashSet<&[u8]> = calls.iter().map(|call| call.name.as_bytes()).collect();
        let family = |source: Source| Language::of(source.path).map(Language::family);
        let wanted = family(from);
        let found = self.scan(usize::MAX, |source, matches| {
            if family(source) != wanted {
                return;
            }
            let distance = distance(from.path, source.path);
            let named = source.facts.symbols_where(|name| names.contains(name));
            for symbol in named.filter(|symbol| !matches!(symbol.kind, Kind::Impl | Kind::Module)) {
                let found = Found { source, symbol };
                matches.push((found.rank(*distance), found));
            }
        })?;
        let mut candidates: HashMap<_, Vec<_>> = HashMap::new();
        for found in found.best {
            candidates.entry(found.symbol.name).or_default().push(found);
        }
        Ok(candidates)
    }
}

/// Those of the definitions of a call's name that it could mean.
fn meant<'a, 'b>(source: Source, call: &Call<&str>, named: &'b [Found<'a>]) -> Vec<&'b Found<'a>> {
    let owner = qualifier(source, call);
    let sure: Vec<_> = named.iter().filter(|found| found.belongs_to(owner)).collect();
    if sure.is_empty() && !names_a_type(source, call) { named.iter().collect() } else { sure }
}

/// The calls in a definition and in those inside it, in the order of their lines.
fn calls_inside<'a>(
    Found { source, symbol }: &Found<'a>,
) -> impl Iterator<Item = Call<&'a str>> + use<'a> {
    let symbols: Vec<_> = source.facts.symbols().collect();
    let first = symbols.iter().position(|other| other == symbol).unwrap_or(symbols.len());
    let inner =
        symbols.iter().skip(first + 1).take_while(|other| other.depth > symbol.depth).count();
    let is_inside = |call: &Call<_>| {
        call.within.is_some_and(|number| (first..=first + inner).contains(&(number as usize)))
    };
    let mut calls: Vec<_> = source.facts.calls().filter(is_inside).collect();
    calls.sort_by_key(|call| call.line);
    calls.into_iter()
}
