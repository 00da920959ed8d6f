//! Names as an agent writes them, and the order in which their matches are shown.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::error::{Error, Result};
use crate::index::facts::{Kind, Symbol, is_name};
use crate::index::language::Language;
use crate::index::refresh::Source;

const TEST_WORDS: &[&[u8]] =
    &[b"test", b"tests", b"testdata", b"spec", b"fixtures", b"examples", b"benches", b"vendor"];

/// `total`, `Cart.total` or `shop::Cart::total()`.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub last: &'a str,
    /// The word before the last, or nothing.
    pub qualifier: &'a str,
}

impl<'a> Name<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let bare = text.trim().trim_end_matches("()").trim_end_matches('!');
        let mut words = bare.rsplit(['.', ':']).filter(|word| !word.is_empty());
        let last = words.next().filter(|last| is_name(last.as_bytes())).ok_or_else(|| {
            Error::usage("expected a name of at most 200 bytes, such as total or Cart.total")
        })?;
        Ok(Self { last, qualifier: words.next().unwrap_or_default() })
    }
}

#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub source: Source<'a>,
    pub symbol: Symbol<&'a str>,
}

impl<'a> Found<'a> {
    /// Whether `qualifier` is its type, or could be its module or its package.
    pub fn belongs_to(&self, qualifier: &str) -> bool {
        let (path, name) = (self.source.path, Some(OsStr::new(qualifier)));
        !qualifier.is_empty()
            && (self.symbol.owner == qualifier
                || path.file_stem() == name
                || path.parent().and_then(Path::file_name) == name)
    }

    /// The least is the best: a definition before a mention of one, then the nearest.
    pub fn rank(&self, distance: Distance) -> impl Ord + Send + use<'a> {
        let Symbol { kind, owner, name, depth, line, .. } = self.symbol;
        // A constructor is called by the name of its class.
        let only_mentions = matches!(kind, Kind::Declaration | Kind::Module) || owner == name;
        let is_value = matches!(kind, Kind::Constant | Kind::Variable);
        let path = self.source.path.as_os_str();
        (only_mentions, distance, is_value, depth, path.len(), path, line)
    }
}

/// Its fields are in the order of their weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance {
    is_foreign: bool,
    shared_parts: Reverse<usize>,
    is_test: bool,
}

/// How far a file is from `near`, which is a file or a folder. It is worked out on first use, once.
pub fn distance(near: &Path, path: &Path) -> LazyCell<Distance, impl FnOnce() -> Distance> {
    LazyCell::new(|| measure(near, path))
}

fn measure(near: &Path, path: &Path) -> Distance {
    fn parts(path: &Path) -> impl Iterator<Item = &[u8]> {
        path.as_os_str().as_bytes().split(|byte| *byte == b'/')
    }
    let family = |path| Language::of(path).map(Language::family);
    let is_foreign = family(near).is_some_and(|wanted| Some(wanted) != family(path));
    let shared = parts(near).zip(parts(path)).take_while(|(ours, theirs)| ours == theirs).count();
    let mut words =
        parts(path).skip(shared).flat_map(|part| part.split(|byte| b"._-".contains(byte)));
    let is_test = words.any(|word| TEST_WORDS.contains(&word));
    Distance { is_foreign, shared_parts: Reverse(shared), is_test }
}
