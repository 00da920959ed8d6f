//! Lists a workspace's source as git would: what is tracked, and what is not ignored.
//!
//! It starts from the last listing, and reads only the folders on the way to a change. The `ignore`
//! crate's own walk could not, and would wait for ever on a `.gitignore` that is a FIFO.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ignore::gitignore::gitconfig_excludes_path;

use super::language::Language;
use super::manifest::{Content, Entry, Mark};
use super::rules::Rules;
use crate::git::Naming;

pub const MAX_ENTRIES: usize = 300_000;
const MAX_DEPTH: usize = 100;
const STAGING_FILE: &str = ".git/index";
const IGNORE_FILE: &str = ".gitignore";

struct Walk<'a> {
    root: &'a Path,
    naming: Naming,
    mark: &'a dyn Fn(&Path) -> Mark,
    /// The source that git tracks, sorted. Only a path that is ignored raises the question.
    tracked: OnceCell<Vec<OsString>>,
    /// What git tracks may have changed since the last listing.
    is_restaged: bool,
    /// Those that apply to the current folder, the weakest first.
    rules: Vec<Rules>,
    entries: Vec<Entry>,
}

/// What a folder takes over from those above it.
#[derive(Clone, Copy)]
struct Standing {
    depth: usize,
    is_ignored: bool,
    /// Its ignore files are as they were, so the last listing's verdicts hold.
    has_same_rules: bool,
}

/// An entry for all that exists now. In `earlier`, what has changed is [`Mark::UNSETTLED`].
pub fn list(
    root: &Path,
    naming: Naming,
    earlier: &[Entry],
    mark: &dyn Fn(&Path) -> Mark,
) -> Vec<Entry> {
    let top = earlier.iter().position(|entry| entry.content == Content::Folder);
    let (outer, earlier) = earlier.split_at(top.unwrap_or_default());
    let mut walk = Walk {
        root,
        naming,
        mark,
        tracked: OnceCell::new(),
        is_restaged: false,
        rules: Vec::new(),
        entries: Vec::with_capacity(outer.len() + earlier.len() + 1),
    };
    walk.is_restaged = !walk.add_setting(STAGING_FILE.into(), outer);
    let personal = gitconfig_excludes_path().map(|file| file.canonicalize().unwrap_or(file));
    let mut has_same_rules = true;
    for file in personal.into_iter().chain([".git/info/exclude".into()]) {
        has_same_rules &= walk.add_rules(Path::new(""), file, outer);
    }
    walk.visit(Path::new(""), earlier, Standing { depth: 0, is_ignored: false, has_same_rules });
    walk.entries
}

/// Each thing that a folder held, by its name. A folder's entry is followed by all that is below it.
fn by_name(mut entries: &[Entry]) -> HashMap<&OsStr, &[Entry]> {
    let mut named = HashMap::new();
    while let [first, rest @ ..] = entries {
        let inside = [first.path.as_os_str().as_bytes(), b"/"].concat();
        let is_inside = |entry: &Entry| entry.path.as_os_str().as_bytes().starts_with(&inside);
        let count =
            if first.content == Content::Folder { rest.partition_point(is_inside) } else { 0 };
        let own;
        (own, entries) = entries.split_at(1 + count);
        named.extend(first.path.file_name().map(|name| (name, own)));
    }
    named
}

impl Walk<'_> {
    /// Says whether the file is among `earlier`, just as it is now.
    fn add_setting(&mut self, file: PathBuf, earlier: &[Entry]) -> bool {
        let entry = Entry { mark: (self.mark)(&file), ..Entry::new(file, Content::Setting) };
        let is_same = !entry.unsettles_the_listing() && earlier.contains(&entry);
        self.entries.push(entry);
        is_same
    }

    fn add_rules(&mut self, folder: &Path, file: PathBuf, earlier: &[Entry]) -> bool {
        self.rules.push(Rules::new(self.root.join(&file), self.root.join(folder)));
        self.add_setting(file, earlier)
    }

    fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let path = self.root.join(path);
        self.rules.iter().rev().find_map(|rules| rules.verdict(&path, is_folder)) == Some(true)
    }

    /// Whether it is tracked source, or a folder with some. No rule can hide those.
    fn is_tracked(&self, path: &Path) -> bool {
        let tracked = self.tracked.get_or_init(|| {
            let file = Some(self.root.join(STAGING_FILE)).filter(|file| file.is_file());
            let staged = file.and_then(|file| self.naming.tracked(&file).ok()).unwrap_or_default();
            let sources = staged.into_iter().filter(|path| Language::of(path).is_some());
            sources.map(PathBuf::into_os_string).collect()
        });
        let first_from = |start: &Path| {
            tracked.get(tracked.partition_point(|it| it.as_os_str() < start.as_os_str()))
        };
        let mut starts = [path, &path.join("")].map(first_from).into_iter().flatten();
        starts.any(|found| Path::new(found).starts_with(path))
    }

    /// Whether its folder, if nothing else there has changed, lists it as it did.
    fn still_stands(&self, entry: &Entry) -> bool {
        let is_left_out = matches!(entry.content, Content::LeftOutFile | Content::LeftOutFolder);
        let is_overruled =
            self.is_restaged && entry.is_ignored && is_left_out == self.is_tracked(&entry.path);
        !is_overruled && !entry.unsettles_the_listing() && entry.content != Content::Overflow
    }

    /// `earlier` is the folder's last listing, if it had one.
    fn visit(&mut self, folder: &Path, earlier: &[Entry], mut standing: Standing) {
        let fits = (1..=MAX_ENTRIES.saturating_sub(self.entries.len())).contains(&earlier.len());
        if fits && standing.has_same_rules && earlier.iter().all(|entry| self.still_stands(entry)) {
            return self.entries.extend_from_slice(earlier);
        }
        let (mark, is_ignored) = ((self.mark)(folder), standing.is_ignored);
        self.entries.push(Entry {
            path: folder.into(),
            mark,
            content: Content::Folder,
            is_ignored,
        });
        let earlier = by_name(earlier.get(1..).unwrap_or_default());
        let found = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        let found = found.filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?)));
        let found: Vec<_> = found.collect();

        let inherited = self.rules.len();
        let has_rules = found.iter().any(|(name, kind)| name == IGNORE_FILE && !kind.is_dir());
        let earlier_rules = earlier.get(OsStr::new(IGNORE_FILE)).copied().unwrap_or_default();
        standing.has_same_rules &= match has_rules {
            true => self.add_rules(folder, folder.join(IGNORE_FILE), earlier_rules),
            false => earlier_rules.is_empty(),
        };
        for (name, kind) in found {
            let is_source = kind.is_file() && Language::of(name.as_ref()).is_some();
            if !is_source && (!kind.is_dir() || name == ".git") {
                continue;
            } else if self.entries.len() >= MAX_ENTRIES || standing.depth >= MAX_DEPTH {
                self.entries.push(Entry::new(folder.join(name), Content::Overflow));
                break;
            }
            let same_kind = earlier.get(name.as_os_str()).filter(|own| match own[0].content {
                Content::Folder | Content::LeftOutFolder => kind.is_dir(),
                Content::Setting | Content::Overflow => false,
                _ => is_source,
            });
            self.add(folder.join(name), kind.is_dir(), same_kind.map_or(&[], |own| own), standing);
        }
        self.rules.truncate(inherited);
    }

    /// Lists a source file or a folder, whose own folder has this standing.
    fn add(&mut self, path: PathBuf, is_folder: bool, earlier: &[Entry], standing: Standing) {
        let known = earlier.first().filter(|_| standing.has_same_rules);
        let is_ignored = match known {
            Some(known) => known.is_ignored,
            None => standing.is_ignored || self.is_ignored(&path, is_folder),
        };
        let left_out = if is_folder { Content::LeftOutFolder } else { Content::LeftOutFile };
        let is_left_out = is_ignored
            && match known.filter(|_| !self.is_restaged) {
                Some(known) => known.content == left_out,
                None => !self.is_tracked(&path),
            };
        let entry = match earlier.first() {
            _ if is_left_out => Entry::new(path, left_out),
            _ if is_folder => {
                let standing = Standing { depth: standing.depth + 1, is_ignored, ..standing };
                return self.visit(&path, earlier, standing);
            }
            Some(earlier) if earlier.content != left_out => Entry { path, ..*earlier },
            _ => Entry::new(path, Content::Pending),
        };
        self.entries.push(Entry { is_ignored, ..entry });
    }
}
