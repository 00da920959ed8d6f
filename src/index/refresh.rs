//! Brings a session's view of the index up to date with its workspace. It runs in the sandbox.
//!
//! If nothing has changed, that is one `stat` for each source file and folder. A changed file is
//! hashed, and parsed only if neither the shared pack nor the session's own has its content.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::facts::{Facts, Skip};
use super::language::Language;
use super::manifest::{self, Content, Entry, Mark, Moment};
use super::pack::{self, Key, Pack};
use super::parsers::{MAX_SOURCE_BYTES, Parser};
use super::{listing, parallel};
use crate::error::{Context, Result};
use crate::git::Naming;
use crate::os::files::{create_private_dir, lock, open_untrusted};

/// After this long, a query answers from what it has, and the next goes on from there.
const PARSING_TIME: Duration = Duration::from_secs(15);
const STATS_IN_A_BATCH: usize = 256;

pub struct Site {
    /// The top of the workspace.
    pub root: PathBuf,
    /// The session's copy of the shared pack. Without it, the session parses everything itself.
    pub shared: PathBuf,
    /// A folder of the session's, for its own pack and its manifest.
    pub own: PathBuf,
    pub naming: Naming,
}

/// What must be up to date.
pub enum Scope<'a> {
    Workspace,
    /// One file, and all that decides whether it is listed.
    File(&'a Path),
}

impl Scope<'_> {
    fn covers(&self, entry: &Entry) -> bool {
        let Self::File(file) = self else { return true };
        let leads_to_it =
            file.as_os_str().as_bytes().starts_with(entry.path.as_os_str().as_bytes());
        leads_to_it || entry.content == Content::Setting
    }
}

/// The facts of a workspace as it is now.
pub struct Index {
    pub(super) site: Site,
    root: File,
    shared: Pack,
    own: Pack,
    pub(super) entries: Vec<Entry>,
}

/// A source file, and what is known of it.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub path: &'a Path,
    pub facts: Facts<'a>,
}

impl Index {
    pub fn open(site: Site, scope: &Scope) -> Result<Self> {
        let root = File::open(&site.root).context("cannot open the workspace")?;
        let (shared, own) = (Pack::open(&site.shared), Pack::open(&site.own.join("pack")));
        let entries = manifest::read(&site.own.join("files")).unwrap_or_default();
        let mut index = Self { site, root, shared, own, entries };
        if index.note_changes(scope)? {
            index.refresh().context("cannot update the index")?;
        }
        Ok(index)
    }

    pub(super) fn source<'a>(&'a self, entry: &'a Entry) -> Option<Source<'a>> {
        let facts = match &entry.content {
            Content::Source(key) => Facts::read(self.facts(key)?),
            Content::Skipped(reason) => Facts::of_skipped(*reason),
            _ => return None,
        };
        Some(Source { path: &entry.path, facts })
    }

    /// A file's bytes, or why it is not read.
    pub(super) fn read(&self, path: &Path) -> Result<Vec<u8>, Skip> {
        let file = open_untrusted(&self.site.root, path).map_err(|_| Skip::Unreadable)?;
        let size = file.metadata().map_err(|_| Skip::Unreadable)?.len();
        if size > MAX_SOURCE_BYTES {
            return Err(Skip::Large);
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes).map_err(|_| Skip::Unreadable)?;
        Ok(bytes)
    }

    fn facts(&self, key: &Key) -> Option<&[u8]> {
        self.shared.get(key).or_else(|| self.own.get(key))
    }

    /// Unsettles the entries that no longer hold, and says whether there is anything to do.
    fn note_changes(&mut self, scope: &Scope) -> Result<bool> {
        let current = parallel::map(&self.entries, STATS_IN_A_BATCH, |(): &mut (), entry| {
            let is_marked = || entry.mark == Mark::of(&self.root, &entry.path);
            Ok(match &entry.content {
                _ if !scope.covers(entry) => true,
                Content::Source(key) => self.facts(key).is_some() && is_marked(),
                Content::Folder | Content::Setting | Content::Skipped(_) => is_marked(),
                Content::Pending => false,
                Content::LeftOutFile | Content::LeftOutFolder | Content::Overflow => true,
            })
        })?;
        for (entry, _) in self.entries.iter_mut().zip(&current).filter(|(_, current)| !**current) {
            entry.mark = Mark::UNSETTLED;
            if matches!(entry.content, Content::Source(_) | Content::Skipped(_)) {
                entry.content = Content::Pending;
            }
        }
        Ok(current.is_empty() || current.contains(&false))
    }

    fn refresh(&mut self) -> Result<()> {
        let deadline = Instant::now() + PARSING_TIME;
        let (folder, own_pack) = (&self.site.own, self.site.own.join("pack"));
        create_private_dir(folder)?;
        // Queries that come together then find each other's work in the pack.
        let _only_writer = lock(&folder.join("lock"))?;
        let earlier = Pack::open(&own_pack);
        let moment = Moment::now_in(folder)?;
        let mut entries = std::mem::take(&mut self.entries);
        if entries.is_empty() || entries.iter().any(Entry::unsettles_the_listing) {
            let mark = |path: &Path| moment.mark(&self.root, path);
            entries = listing::list(&self.site.root, self.site.naming, &entries, &mark);
        }

        let is_known = |key: &Key| self.shared.get(key).or_else(|| earlier.get(key)).is_some();
        let stale = entries.iter_mut().filter(|entry| match &entry.content {
            // Another query may have dropped it from the session's pack since it was looked up.
            Content::Source(key) => self.own.get(key).is_some() && !is_known(key),
            content => *content == Content::Pending,
        });
        let stale: Vec<&mut Entry> = stale.collect();
        let examined = parallel::map(&stale, 1, |parser: &mut Parser, entry| {
            let Some(language) = Language::of(&entry.path).filter(|_| Instant::now() < deadline)
            else {
                return Ok((Mark::UNSETTLED, Content::Pending, None));
            };
            let mark = moment.mark(&self.root, &entry.path);
            let source = match self.read(&entry.path) {
                Ok(source) => source,
                Err(reason) => return Ok((mark, Content::Skipped(reason), None)),
            };
            let key = pack::key(self.site.naming.id(&source)?, language);
            let agentmux = || crate::os::installed_executable().map(Command::new);
            let facts = (!is_known(&key)).then(|| parser.parse(agentmux, language, &source));
            Ok((mark, Content::Source(key), facts.transpose()?.map(|facts| (key, facts))))
        })?;
        let mut parsed = Vec::new();
        for (entry, (mark, content, facts)) in stale.into_iter().zip(examined) {
            (entry.mark, entry.content) = (mark, content);
            parsed.extend(facts);
        }

        if !parsed.is_empty() {
            let kept = entries.iter().filter_map(|entry| match &entry.content {
                Content::Source(key) => Some((*key, earlier.get(key)?)),
                _ => None,
            });
            let new = parsed.iter().map(|(key, facts)| (*key, facts.as_slice()));
            Pack::write(&own_pack, kept.chain(new).collect::<BTreeMap<_, _>>(), Some(&earlier))?;
        }
        manifest::write(&folder.join("files"), &entries)?;
        (self.own, self.entries) = (Pack::open(&own_pack), entries);
        Ok(())
    }
}
