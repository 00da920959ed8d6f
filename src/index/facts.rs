//! What one file defines and calls, in a form that is searched where it lies.
//!
//! ```text
//! header   why it was skipped or 0, symbols, calls, bytes of the names that symbols use
//! symbols  name, owner, kind, line, first line, last line, depth
//! calls    name, qualifier, line, the symbol that it is in
//! names    a line break, then each name once with a line break after it
//! ```
//!
//! Each field is a little-endian `u32`, and a name is its offset. The bytes may be damaged or
//! hostile, so reading them can give nonsense but cannot fail.

use std::collections::HashMap;

use memchr::memmem::Finder;

const HEADER_FIELDS: usize = 4;
const SYMBOL_FIELDS: usize = 7;
const CALL_FIELDS: usize = 4;
const NONE: u32 = u32::MAX;
const MAX_NAME_BYTES: usize = 200;

/// Declares an enum that is stored as a number from 1 up, with a word for each variant.
macro_rules! numbered {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant,)+ }

        impl $name {
            fn number(self) -> u32 {
                self as u32 + 1
            }

            fn from_number(number: u32) -> Option<Self> {
                [$(Self::$variant),+].get(number.checked_sub(1)? as usize).copied()
            }

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }
    };
}

numbered! {
    Kind {
        Function = "function",
        Method = "method",
        Class = "class",
        Struct = "struct",
        Enum = "enum",
        Union = "union",
        Interface = "interface",
        Trait = "trait",
        Type = "type",
        Macro = "macro",
        Constant = "constant",
        Variable = "variable",
        Module = "module",
        Declaration = "declaration",
        Impl = "impl",
    }
}

numbered! {
    /// Why a file has no facts.
    Skip {
        Large = "larger than 4 MB",
        Binary = "binary",
        Minified = "minified",
        Unparsable = "too hard to parse",
        Unreadable = "unreadable",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Symbol<Name> {
    pub name: Name,
    /// The type, module or function that it belongs to, or nothing.
    pub owner: Name,
    pub kind: Kind,
    /// Where its name is. Lines count from 1.
    pub line: u32,
    pub first_line: u32,
    pub last_line: u32,
    /// How many symbols it lies inside.
    pub depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call<Name> {
    pub name: Name,
    /// The `a` of `a.b()` or `a::b()`, or nothing.
    pub qualifier: Name,
    pub line: u32,
    /// The number of the innermost symbol that it lies inside.
    pub within: Option<u32>,
}

/// Whether a name can be stored.
pub fn is_name(text: &[u8]) -> bool {
    (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.contains(&b'\n')
}

pub fn skipped(reason: Skip) -> Vec<u8> {
    [reason.number(), 0, 0, 0].into_iter().flat_map(u32::to_le_bytes).collect()
}

pub fn encode<'a>(symbols: &[Symbol<&'a [u8]>], calls: &[Call<&'a [u8]>]) -> Vec<u8> {
    let (mut names, mut offsets) = (vec![b'\n'], HashMap::from([(&b""[..], 0)]));
    let mut intern = |name: &'a [u8], names: &mut Vec<u8>| {
        *offsets.entry(name).or_insert_with(|| {
            let offset = names.len() as u32;
            names.extend(name.iter().chain(b"\n"));
            offset
        })
    };
    let mut fields = vec![0, symbols.len() as u32, calls.len() as u32, 0];
    for Symbol { name, owner, kind, line, first_line, last_line, depth } in symbols {
        let [name, owner] = [name, owner].map(|name| intern(name, &mut names));
        fields.extend([name, owner, kind.number(), *line, *first_line, *last_line, *depth]);
    }
    fields[3] = names.len() as u32;
    for Call { name, qualifier, line, within } in calls {
        let [name, qualifier] = [name, qualifier].map(|name| intern(name, &mut names));
        fields.extend([name, qualifier, *line, within.unwrap_or(NONE)]);
    }
    fields.into_iter().flat_map(u32::to_le_bytes).chain(names).collect()
}

/// A name that is being looked for.
pub struct Wanted(Finder<'static>);

impl Wanted {
    pub fn new(name: &str) -> Self {
        Self(Finder::new(&format!("\n{name}\n")).into_owned())
    }

    fn offset_in(&self, names: &[u8]) -> Option<u32> {
        self.0.find(names).map(|start| start as u32 + 1)
    }
}

type Field = [u8; 4];

#[derive(Clone, Copy, Default)]
pub struct Facts<'a> {
    pub skipped: Option<Skip>,
    symbols: &'a [[Field; SYMBOL_FIELDS]],
    calls: &'a [[Field; CALL_FIELDS]],
    names: &'a [u8],
    /// The start of `names`, which holds every symbol's.
    pub symbol_names: &'a [u8],
}

fn records<const FIELDS: usize>(bytes: &[u8], count: u32) -> Option<(&[[Field; FIELDS]], &[u8])> {
    let (records, rest) = bytes.split_at_checked((count as usize).checked_mul(FIELDS * 4)?)?;
    Some((records.as_chunks().0.as_chunks().0, rest))
}

impl<'a> Facts<'a> {
    pub fn read(bytes: &'a [u8]) -> Self {
        let read = || {
            let (header, rest) = records::<HEADER_FIELDS>(bytes, 1)?;
            let [skipped, symbols, calls, named] = header.first()?.map(u32::from_le_bytes);
            let (symbols, rest) = records(rest, symbols)?;
            let (calls, names) = records(rest, calls)?;
            let (skipped, symbol_names) =
                (Skip::from_number(skipped), names.get(..named as usize)?);
            Some(Self { skipped, symbols, calls, names, symbol_names })
        };
        read().unwrap_or(Self::of_skipped(Skip::Unparsable))
    }

    pub fn of_skipped(reason: Skip) -> Self {
        Self { skipped: Some(reason), ..Self::default() }
    }

    fn name_bytes(self, offset: u32) -> &'a [u8] {
        let rest = self.names.get(offset as usize..).unwrap_or_default();
        &rest[..rest.iter().take(MAX_NAME_BYTES).take_while(|byte| **byte != b'\n').count()]
    }

    fn name(self, offset: u32) -> &'a str {
        str::from_utf8(self.name_bytes(offset)).unwrap_or("?")
    }

    fn decode_symbol(self, fields: &[Field; SYMBOL_FIELDS]) -> Option<Symbol<&'a str>> {
        let [name, owner, kind, line, first_line, last_line, depth] =
            fields.map(u32::from_le_bytes);
        let (name, owner, kind) = (self.name(name), self.name(owner), Kind::from_number(kind)?);
        Some(Symbol { name, owner, kind, line, first_line, last_line, depth })
    }

    fn decode_call(self, fields: &[Field; CALL_FIELDS]) -> Call<&'a str> {
        let [name, qualifier, line, within] = fields.map(u32::from_le_bytes);
        let within = (within != NONE).then_some(within);
        Call { name: self.name(name), qualifier: self.name(qualifier), line, within }
    }

    pub fn symbol(self, number: u32) -> Option<Symbol<&'a str>> {
        self.decode_symbol(self.symbols.get(number as usize)?)
    }

    /// In the order in which they start.
    pub fn symbols(self) -> impl Iterator<Item = Symbol<&'a str>> {
        self.symbols.iter().filter_map(move |fields| self.decode_symbol(fields))
    }

    /// Those whose names pass a test, which is quicker than reading each symbol whole.
    pub fn symbols_where(
        self,
        test: impl Fn(&[u8]) -> bool,
    ) -> impl Iterator<Item = Symbol<&'a str>> {
        let passes = move |fields: &&[Field; SYMBOL_FIELDS]| {
            test(self.name_bytes(u32::from_le_bytes(fields[0])))
        };
        self.symbols.iter().filter(passes).filter_map(move |fields| self.decode_symbol(fields))
    }

    pub fn calls(self) -> impl Iterator<Item = Call<&'a str>> {
        self.calls.iter().map(move |fields| self.decode_call(fields))
    }

    pub fn symbols_named(self, name: &Wanted) -> impl Iterator<Item = Symbol<&'a str>> + use<'a> {
        let found = starting_with(self.symbols, name.offset_in(self.symbol_names));
        found.filter_map(move |fields| self.decode_symbol(fields))
    }

    pub fn calls_of(self, name: &Wanted) -> impl Iterator<Item = Call<&'a str>> + use<'a> {
        starting_with(self.calls, name.offset_in(self.names))
            .map(move |fields| self.decode_call(fields))
    }
}

fn starting_with<const FIELDS: usize>(
    records: &[[Field; FIELDS]],
    name: Option<u32>,
) -> impl Iterator<Item = &[Field; FIELDS]> {
    let among =
        move |name: u32| records.iter().filter(move |fields| fields[0] == name.to_le_bytes());
    name.into_iter().flat_map(among)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn example() -> Vec<u8> {
        let (name, owner) = (&b"open"[..], &b"Door"[..]);
        let kind = Kind::Method;
        encode(
            &[Symbol { name, owner, kind, line: 2, first_line: 1, last_line: 4, depth: 1 }],
            &[Call { name: b"reopen", qualifier: b"", line: 3, within: Some(0) }],
        )
    }

    #[test]
    fn a_name_matches_whole() {
        let bytes = example();
        let facts = Facts::read(&bytes);
        assert_eq!(facts.symbols_named(&Wanted::new("open")).next().unwrap().owner, "Door");
        assert_eq!(facts.calls_of(&Wanted::new("reopen")).next().unwrap().qualifier, "");
        assert_eq!(facts.calls_of(&Wanted::new("open")).count(), 0);
    }

    proptest! {
        #[test]
        fn damaged_facts_can_be_read(changes: Vec<(usize, u8)>, kept in 0..100usize) {
            let mut bytes = example();
            let length = bytes.len();
            changes.into_iter().take(4).for_each(|(place, byte)| bytes[place % length] = byte);
            bytes.truncate(kept);
            let facts = Facts::read(&bytes);
            prop_assert!(facts.symbols().count() + facts.calls().count() <= bytes.len());
        }
    }
}
