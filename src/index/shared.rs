//! The part of the index that a repository's sessions share.
//!
//! It is made only from commits of the user's repository. The parsers that read them are confined
//! to their pipes, and their replies are filed under keys that they have no say in. A session gets a
//! copy of the entries for its own commit, and never sees the store itself.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::facts::{self, Skip};
use super::language::Language;
use super::listing::MAX_ENTRIES;
use super::pack::{self, Pack};
use super::parallel;
use super::parsers::{MAX_SOURCE_BYTES, Parser};
use crate::error::{Context, Result};
use crate::git::{Committed, Workspace};
use crate::os::files::{create_private_dir, lock};
use crate::sandbox::{self, Policy};

/// The argument with which this program does a [`Job`] that it reads from its input. In a process
/// of its own, the memory that this takes goes back to the system.
pub const VERB: &str = "__index";

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub workspace: Workspace,
    /// The repository's folder among the indexes.
    pub store: PathBuf,
    /// Where the session's copy goes. Whatever else is in its folder is removed.
    pub copy: PathBuf,
}

pub(super) fn run() -> Result<()> {
    let Job { workspace, store, copy } = serde_json::from_reader(io::stdin().lock())?;
    create_private_dir(&store)?;
    let _only_builder = lock(&store.join("lock"))?;
    let known = Pack::open(&store.join("pack"));
    let mut files = workspace.committed()?.files(Language::of, MAX_ENTRIES)?;
    files.sort_unstable_by_key(|(blob, language)| pack::key(blob.id(), *language));
    files.dedup();

    let (mut needed, mut missing) = (BTreeMap::new(), Vec::new());
    for (blob, language) in files {
        let key = pack::key(blob.id(), language);
        match known.get(&key) {
            Some(facts) => _ = needed.insert(key, facts),
            None => missing.push((key, blob, language)),
        }
    }
    let parsed = parallel::map(&missing, 1, |state, (key, blob, language)| {
        let (parser, committed): &mut (Parser, Option<Committed>) = state;
        let committed = match committed {
            Some(committed) => committed,
            None => committed.insert(workspace.committed()?),
        };
        // What a partial clone lacks is left to the session.
        let Ok(source) = committed.read(*blob, MAX_SOURCE_BYTES) else { return Ok(None) };
        let facts = match source {
            Some(source) => parser.parse(|| confined(&workspace), *language, &source)?,
            None => facts::skipped(Skip::Large),
        };
        Ok(Some((*key, facts)))
    })?;
    needed.extend(parsed.iter().flatten().map(|(key, facts)| (*key, facts.as_slice())));
    if parsed.iter().any(Option::is_some) {
        Pack::write(&store.join("pack"), needed.clone(), Some(&known))?;
        // A power cut must not leave it with holes, which would read as files that define nothing.
        fs::File::open(store.join("pack"))?.sync_data()?;
    }

    let folder = copy.parent().context("the copy has no folder")?;
    create_private_dir(folder)?;
    fs::read_dir(folder)?.try_for_each(|earlier| fs::remove_file(earlier?.path()))?;
    Pack::write(&copy, needed, None)
}

/// This program with no files, sockets or network, unless the user turned the sandbox off.
fn confined(workspace: &Workspace) -> Result<Command> {
    let Some(program) = workspace.confiner() else {
        return crate::os::installed_executable().map(Command::new);
    };
    let policy = Policy::one_shot(program, vec![program.to_owned()], Vec::new(), &[])?;
    Ok(sandbox::command(&policy, program))
}
