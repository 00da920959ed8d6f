//! What a workflow needs of git: forks that come back, and facts about what a step did.

use std::path::Path;

use git2::{Commit, Oid, Repository, Signature};

use super::changes::{Entry, entry_at};
use super::history::is_ancestor;
use super::merge::Sides;
use super::snapshots::{
    FALLBACK_EMAIL, FALLBACK_NAME, commit_snapshot, find_commit, head_of, id_of, tree_of,
};
use super::{Snapshot, Snapshots, TreeId, Workspace};
use crate::error::Result;
use crate::model::SnapshotId;

const MERGED_LABEL: &str = "merged so far (agentmux run)";

/// A fork's work on its way back.
pub struct Branch<'a> {
    pub name: &'a str,
    pub fork: &'a Workspace,
    /// What the fork began with, and what it made of that.
    pub base: &'a SnapshotId,
    pub work: &'a SnapshotId,
}

impl Workspace {
    /// Makes the snapshots of a fork, or of the workspace that this is a fork of, readable here.
    pub fn borrow_snapshots(&self, other: &Self) -> Result<()> {
        other.lend_snapshots(self)
    }

    /// Merges a branch into the snapshot `onto`, and names the files that conflict. No file changes.
    pub fn merge_branch(
        &self,
        onto: &SnapshotId,
        branch: &Branch<'_>,
    ) -> Result<(Snapshot, Vec<String>)> {
        self.borrow_snapshots(branch.fork)?;
        let _lock = self.lock()?;
        let repository = self.snapshots.open()?;
        let [base, onto, work] =
            [branch.base, onto, branch.work].map(|id| find_commit(&repository, id));
        merge_snapshots(&repository, [base?, onto?, work?], branch.name)
    }

    /// Brings this workspace, last `seen` so, to a merge, and names the files that conflict.
    ///
    /// It has moved on since if this is a repeat, or a person has edited it. Both are safe.
    pub fn write_merge(
        &self,
        seen: &SnapshotId,
        merged: &SnapshotId,
        name: &str,
    ) -> Result<(Snapshot, Vec<String>)> {
        let _lock = self.lock()?;
        let repository = self.snapshots.open()?;
        let current = self.capture(&repository)?;
        let [seen, merged] = [seen, merged].map(|id| find_commit(&repository, id));
        let sides = [seen?, repository.find_commit(current)?, merged?];
        let (written, conflicts) = merge_snapshots(&repository, sides, name)?;
        self.put(&repository, current, find_commit(&repository, &written.id)?.id())?;
        Ok((written, conflicts))
    }
}

/// Takes a base and two sides, and gives their merge as a snapshot, with the files that conflict.
fn merge_snapshots(
    repository: &Repository,
    snapshots: [Commit<'_>; 3],
    name: &str,
) -> Result<(Snapshot, Vec<String>)> {
    let merge = sides(&snapshots).merge_labelled(repository, [MERGED_LABEL, name])?;
    let [base, onto, work] = snapshots.map(|snapshot| head(repository, &snapshot));
    let head = merge_heads(repository, &[base?, onto?, work?], name)?;
    let id = id_of(commit_snapshot(repository, merge.tree, head)?);
    Ok((Snapshot { id, tree: TreeId(merge.tree.to_string()) }, merge.conflicts))
}

fn head<'a>(repository: &'a Repository, snapshot: &Commit<'_>) -> Result<Commit<'a>> {
    Ok(repository.find_commit(head_of(snapshot)?)?)
}

fn sides([base, target, session]: &[Commit<'_>; 3]) -> Sides {
    Sides { base: base.tree_id(), target: target.tree_id(), session: session.tree_id() }
}

/// The commit that has both sides' commits. What either left uncommitted stays so.
fn merge_heads(repository: &Repository, heads: &[Commit<'_>; 3], name: &str) -> Result<Oid> {
    let [_, onto, work] = heads;
    if is_ancestor(repository, work.id(), onto.id())? {
        return Ok(onto.id());
    } else if is_ancestor(repository, onto.id(), work.id())? {
        return Ok(work.id());
    }
    let tree = repository.find_tree(sides(heads).merge_favouring_session(repository)?)?;
    let author = Signature::new(FALLBACK_NAME, FALLBACK_EMAIL, &onto.time().max(work.time()))?;
    Ok(repository.commit(
        None,
        &author,
        &author,
        &format!("Merge {name}\n"),
        &tree,
        &[onto, work],
    )?)
}

impl Snapshots {
    /// Whether the agent has committed something new between two snapshots.
    pub fn has_new_commit(&self, before: &SnapshotId, after: &SnapshotId) -> Result<bool> {
        let repository = self.open()?;
        let [before, after] =
            [before, after].map(|id| head(&repository, &find_commit(&repository, id)?));
        let (before, after) = (before?, after?);
        Ok(before.tree_id() != after.tree_id()
            && !is_ancestor(&repository, after.id(), before.id())?)
    }

    /// The contents of a regular file in a snapshot.
    pub fn file(&self, snapshot: &SnapshotId, path: &str) -> Result<Option<Vec<u8>>> {
        let repository = self.open()?;
        let entry = entry_at(&repository, tree_of(&repository, snapshot)?, Path::new(path))?;
        let blob =
            entry.filter(Entry::is_file).map(|entry| repository.find_blob(entry.id)).transpose()?;
        Ok(blob.map(|blob| blob.content().to_vec()))
    }
}
