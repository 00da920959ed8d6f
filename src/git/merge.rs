//! Three-way merges of trees, done in memory.

use std::collections::HashSet;

use git2::{IndexConflict, IndexEntry, MergeFileInput, MergeFileOptions, Oid, Repository};

use super::changes::{self, Changed, Entry, as_path, as_text};
use crate::error::Result;

/// Labels the target branch's side of a conflict, by which ours can be told from quoted ones.
const TARGET_LABEL: &str = "the target branch (agentmux sync)";
const SESSION_LABEL: &str = "this session";

/// The trees that go into a merge.
#[derive(Clone, Copy)]
pub(super) struct Sides {
    pub base: Oid,
    pub target: Oid,
    pub session: Oid,
}

pub(super) struct Merge {
    /// Holds markers in conflicting text files, and otherwise the session's side if there is one.
    pub tree: Oid,
    pub conflicts: Vec<String>,
}

impl Sides {
    pub fn merge(self, repository: &Repository) -> Result<Merge> {
        self.merge_labelled(repository, [TARGET_LABEL, SESSION_LABEL])
    }

    /// Like [`Self::merge`], with other names for the target's side and the session's.
    pub fn merge_labelled(self, repository: &Repository, labels: [&str; 2]) -> Result<Merge> {
        self.merge_with(repository, |conflict| with_markers(repository, conflict, labels))
    }

    /// Merges what merges, and takes the session's version of every other file.
    pub fn merge_favouring_session(self, repository: &Repository) -> Result<Oid> {
        Ok(self.merge_with(repository, |conflict| Ok(conflict.their))?.tree)
    }

    fn merge_with(
        self,
        repository: &Repository,
        settle: impl Fn(IndexConflict) -> Result<Option<IndexEntry>>,
    ) -> Result<Merge> {
        if let Some(tree) = self.combine_if_apart(repository)? {
            return Ok(Merge { tree, conflicts: Vec::new() });
        }
        let [base, target, session] =
            [self.base, self.target, self.session].map(|tree| repository.find_tree(tree));
        let mut index = repository.merge_trees(&base?, &target?, &session?, None)?;
        let (mut conflicts, mut settled) = (Vec::new(), Vec::new());
        let found = index.conflicts()?.collect::<Result<Vec<_>, _>>()?;
        for conflict in found {
            let side =
                conflict.their.as_ref().or(conflict.our.as_ref()).or(conflict.ancestor.as_ref());
            let Some(path) = side.map(|entry| entry.path.clone()) else { continue };
            index.conflict_remove(as_path(&path))?;
            settled.extend(settle(conflict)?);
            conflicts.push(as_text(&path));
        }
        for entry in settled {
            index.add(&entry_of(&entry).indexed(&entry.path))?;
        }
        Ok(Merge { tree: index.write_tree_to(repository)?, conflicts })
    }

    /// The merge, if the sides change different paths. Git2 would load every file of each tree.
    fn combine_if_apart(self, repository: &Repository) -> Result<Option<Oid>> {
        if self.base == self.target {
            return Ok(Some(self.session));
        }
        let target = changes::between(repository, Some(self.base), self.target)?;
        let session = changes::between(repository, Some(self.base), self.session)?;
        if covers_any(&target, &session) || covers_any(&session, &target) {
            return Ok(None);
        }
        let edits: Vec<_> = session.iter().map(|file| (&file.path[..], file.new)).collect();
        changes::edit(repository, self.target, &edits).map(Some)
    }
}

/// Whether one of `others` lies at or below a path of `changed`.
fn covers_any(changed: &[Changed], others: &[Changed]) -> bool {
    let paths: HashSet<_> = changed.iter().map(|file| as_path(&file.path)).collect();
    others.iter().flat_map(|file| as_path(&file.path).ancestors()).any(|path| paths.contains(path))
}

fn entry_of(entry: &IndexEntry) -> Entry {
    Entry { id: entry.id, mode: entry.mode }
}

fn with_markers(
    repository: &Repository,
    conflict: IndexConflict,
    labels: [&str; 2],
) -> Result<Option<IndexEntry>> {
    let text = |side: &Option<IndexEntry>| {
        let entry = side.as_ref().map(entry_of).filter(Entry::is_file)?;
        repository.find_blob(entry.id).ok().filter(|blob| !blob.is_binary())
    };
    let (Some(target), Some(session)) = (text(&conflict.our), text(&conflict.their)) else {
        return Ok(conflict.their.or(conflict.our));
    };
    let base = text(&conflict.ancestor);
    let contents =
        [base.as_ref().map_or(&b""[..], git2::Blob::content), target.content(), session.content()];
    let [base, target, session] = contents.map(|content| {
        let mut input = MergeFileInput::new();
        input.content(content);
        input
    });
    let mut options = MergeFileOptions::new();
    options.our_label(labels[0])?.their_label(labels[1])?;
    let id = repository
        .blob(git2::merge_file(&base, &target, &session, Some(&mut options))?.content())?;
    Ok(conflict.their.map(|entry| IndexEntry { id, ..entry }))
}

/// Whether a file still holds the start of a conflict that a sync left in it.
pub(super) fn has_markers(contents: &[u8]) -> bool {
    let marker = format!("<<<<<<< {TARGET_LABEL}");
    memchr::memmem::find_iter(contents, &marker).any(|at| at == 0 || contents[at - 1] == b'\n')
}
