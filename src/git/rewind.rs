//! Puts a snapshot back into a workspace, this one or a new one.
//!
//! A confined git does the writing. It refuses to replace a file that has changed since the
//! snapshot taken just before, so whatever is overwritten can be brought back.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::{Oid, Repository};
use serde::{Deserialize, Serialize};

use super::changes::{self, Entry, as_path, as_text, entry_at, name_some};
use super::obstacles::{has_file, obstacles};
use super::scratch::{Scratch, Writes};
use super::snapshots::{find_commit, head_of, id_of};
use super::{NewWorkspace, Start, Workspace};
use crate::error::{Context, Error, Result};
use crate::model::{Environment, SandboxKind, SessionName, SnapshotId};
use crate::os::{Paths, SessionPaths, files};

/// Takes the files from the tree `$1` to the tree `$2`.
const SWITCH_FILES: &str = r#"
git update-index -q --ignore-submodules --refresh
git read-tree -m -u "$1" "$2"
"#;

/// Puts the agent's git at the commit `$1`, on the branch `$2` or detached, with nothing staged.
const SWITCH_HEAD: &str = r#"
if [ -n "$2" ]; then
    agents_git update-ref -m agentmux "refs/heads/$2" "$1"
    agents_git symbolic-ref HEAD "refs/heads/$2"
else
    agents_git update-ref -m agentmux --no-deref HEAD "$1"
fi
agents_git reset --quiet --no-recurse-submodules
"#;

/// A snapshot, with what it was measured against at the time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub snapshot: SnapshotId,
    pub base: SnapshotId,
    pub(super) upstream: SnapshotId,
}

impl Workspace {
    /// Pairs a snapshot that was just taken with the current base.
    pub fn checkpoint(&self, snapshot: SnapshotId) -> Checkpoint {
        Checkpoint { snapshot, base: self.base.clone(), upstream: self.upstream.clone() }
    }

    /// The workspace as the agent first saw it.
    pub fn first_checkpoint(&self) -> Checkpoint {
        self.first.clone()
    }

    /// Returns the files and the branch to a checkpoint, and gives one that undoes this.
    pub fn restore_checkpoint(&mut self, checkpoint: &Checkpoint) -> Result<Checkpoint> {
        let _lock = self.lock()?;
        let repository = self.snapshots.open()?;
        let current = self.capture(&repository)?;
        let before = self.checkpoint(id_of(current));
        self.put(&repository, current, find_commit(&repository, &checkpoint.snapshot)?.id())?;
        // Going back past a sync undoes the sync, or its changes would look reverted by the agent.
        // A landing is not undone: against it, they really are reverted.
        if checkpoint.upstream != self.upstream {
            (self.base, self.upstream) = (checkpoint.base.clone(), checkpoint.upstream.clone());
        }
        Ok(before)
    }

    /// Makes another workspace, which starts at one of this one's checkpoints.
    pub fn fork(
        &self,
        checkpoint: &Checkpoint,
        name: SessionName,
        paths: &Paths,
        session: &SessionPaths,
        env: &Environment,
    ) -> Result<Self> {
        let start = Start { commit: checkpoint.upstream.clone(), target: self.target.clone() };
        let sandbox = if self.confiner.is_some() { SandboxKind::Native } else { SandboxKind::None };
        let (source, executable) = (self.source.clone(), self.confiner.clone().unwrap_or_default());
        let new = NewWorkspace { source, start, name, carry: false, sandbox, executable };
        Self::create_then(new, paths, session, env, |fork| {
            self.lend_snapshots(fork)?;
            fork.inherit_included(self)?;
            let repository = fork.snapshots.open()?;
            let snapshot = find_commit(&repository, &checkpoint.snapshot)?.id();
            fork.put(&repository, find_commit(&repository, &fork.upstream)?.id(), snapshot)?;
            fork.base = checkpoint.base.clone();
            fork.carried = self.carried.clone();
            fork.first = checkpoint.clone();
            Ok(())
        })
    }

    /// Objects never change and no agent can write these, so hard links are safe.
    pub(super) fn lend_snapshots(&self, fork: &Self) -> Result<()> {
        let _lock = self.lock()?;
        let stores = [self.snapshots.objects(), super::lfs::store(&self.snapshots.path)];
        for entry in stores.into_iter().flat_map(walkdir::WalkDir::new) {
            let entry = entry?;
            let link = fork.snapshots.path.join(entry.path().strip_prefix(&self.snapshots.path)?);
            if entry.file_type().is_dir() {
                fs::create_dir_all(link)?;
            } else if !link.exists() {
                fs::hard_link(entry.path(), link)?;
            }
        }
        Ok(())
    }

    /// Takes the workspace, which holds the snapshot `current`, to the snapshot `wanted`.
    pub(super) fn put(&self, repository: &Repository, current: Oid, wanted: Oid) -> Result<()> {
        let before = self.part_commits(repository, current)?;
        for (number, wanted) in self.part_commits(repository, wanted)? {
            let current = before.iter().find(|(part, _)| *part == number);
            if let Some(&(_, current)) = current.filter(|(_, current)| *current != wanted) {
                self.put_part(repository, number, current, wanted)
                    .context("cannot update the workspace")?;
            }
        }
        Ok(())
    }

    /// Git would overwrite an ignored file, and no snapshot could bring it back.
    fn spare_ignored_files(
        &self,
        repository: &Repository,
        folder: &Path,
        [from, to]: [Oid; 2],
    ) -> Result<()> {
        let (changed, top) =
            (changes::between(repository, Some(from), to)?, self.path.join(folder));
        let mut in_the_way = obstacles(&top, &changed);
        for file in changed.iter().filter(|file| file.old.is_none() && has_file(&top, file)) {
            let is_same = || -> Result<bool> {
                let blob = repository.find_blob(file.new.context("it is added")?.id)?;
                let own = files::open_untrusted(&self.path, &folder.join(as_path(&file.path)))?;
                Ok(files::read_bounded(own, blob.size() as u64)? == blob.content())
            };
            if !is_same().unwrap_or(false) {
                in_the_way.insert(as_text(&file.path));
            }
        }
        if in_the_way.is_empty() {
            return Ok(());
        }
        let names = name_some(&Vec::from_iter(in_the_way));
        Err(Error::new(format!(
            "that would overwrite the ignored {names}, which no checkpoint holds"
        ))
        .hint("move or delete what is named in the workspace, then try again"))
    }

    fn put_part(
        &self,
        repository: &Repository,
        number: usize,
        current: Oid,
        wanted: Oid,
    ) -> Result<()> {
        let (current, wanted) = (repository.find_commit(current)?, repository.find_commit(wanted)?);
        // Submodules are put in their own turn, so here they are made to look unchanged.
        let mut unchanged = Vec::new();
        for (_, path) in self.submodules(number) {
            let submodule = |tree| {
                entry_at(repository, tree, path).map(|entry| entry.filter(Entry::is_submodule))
            };
            if let (Some(entry), Some(_)) =
                (submodule(current.tree_id())?, submodule(wanted.tree_id())?)
            {
                unchanged.push((path.as_os_str().as_bytes(), Some(entry)));
            }
        }
        let trees = [current.tree_id(), changes::edit(repository, wanted.tree_id(), &unchanged)?];
        let scratch = Scratch::new(self, number);
        self.spare_ignored_files(repository, scratch.folder(), trees)?;
        scratch.outdate(repository)?;
        scratch
            .script(Writes::ScratchAndWorkspace, SWITCH_FILES)?
            .args(trees.map(|tree| tree.to_string()))
            .run()?;

        let head = head_of(&wanted)?;
        if head != head_of(&current)? {
            let branch = if number == 0 { self.branch.as_str() } else { "" };
            scratch
                .script(Writes::Workspace, SWITCH_HEAD)?
                .args([&head.to_string(), branch])
                .run()?;
        }
        Ok(())
    }
}
