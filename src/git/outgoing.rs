//! Everything that a push would make public, worked out without the network.

use std::collections::HashMap;
use std::fs;

use git2::Repository;
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::changes::{Entry, as_path, as_text};
use super::diff::changed_files;
use super::push::{Push, PushRequest, Pushes};
use super::remote::Remotes;
use crate::error::Result;
use crate::model::diff::FileChange;
use crate::model::{Environment, SnapshotId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outgoing {
    pub remote: String,
    pub address: String,
    pub branch: String,
    /// What the new commit changes.
    pub files: Vec<FileChange>,
    /// How many of the user's own commits go along, because the session builds on them.
    pub unpushed_commits: usize,
    /// Whether the uncommitted changes that `--carry` took go out for the first time.
    pub carried: bool,
    /// Files that equal one of `.worktreeinclude`, each with that one's path.
    pub copies: Vec<(String, String)>,
}

impl Workspace {
    pub fn outgoing(
        &self,
        request: &PushRequest,
        pushes: &Pushes,
        env: &Environment,
    ) -> Result<Outgoing> {
        let Remotes { push, base } = self.source.required_remotes(self.target.as_deref(), env)?;
        let last = pushes.done.as_ref().filter(|last| last.remote == push.name);
        let from =
            last.filter(|_| request.replace.is_none()).map_or(&request.upstream, Push::basis);
        let count =
            self.source.query(env).args(["rev-list", "--count", &request.upstream.0, "--not"]);
        let count = count.args([&push, &base].map(|remote| format!("--remotes={}/*", remote.name)));
        let [address, _] = push.addresses;
        Ok(Outgoing {
            remote: push.name,
            address,
            branch: last.map_or(&self.branch, |last| &last.branch).clone(),
            files: self.snapshots.files(from, &request.snapshot)?,
            unpushed_commits: count.text()?.parse()?,
            carried: self.carried.is_some() && last.is_none(),
            copies: self.copies_of_included(&self.snapshots.open()?, from, &request.snapshot)?,
        })
    }

    /// Whether a snapshot holds anything that has not been pushed.
    pub fn has_unpushed(&self, snapshot: &SnapshotId, pushes: &Pushes) -> Result<bool> {
        let last = pushes.done.as_ref().map_or(&self.base, Push::basis);
        Ok(self.snapshots.tree(snapshot)? != self.snapshots.tree(last)?)
    }

    /// Included files are kept out by path, which does not stop `cp .env .env.backup`.
    fn copies_of_included(
        &self,
        repository: &Repository,
        from: &SnapshotId,
        to: &SnapshotId,
    ) -> Result<Vec<(String, String)>> {
        let included = self.included()?;
        let mut by_size = HashMap::<_, Vec<_>>::new();
        for path in included.paths() {
            let size =
                fs::metadata(self.source.root.join(as_path(path))).map_or(0, |file| file.len());
            by_size.entry(size).or_default().push(path);
        }
        by_size.remove(&0);
        let (objects, mut copies) = (repository.odb()?, Vec::new());
        for file in changed_files(repository, from, to)? {
            let Some(new) = file.new.filter(Entry::is_file) else { continue };
            let Some(candidates) = by_size.get(&(objects.read_header(new.id)?.0 as u64)) else {
                continue;
            };
            let blob = repository.find_blob(new.id)?;
            let original = candidates.iter().find(|path| {
                fs::read(self.source.root.join(as_path(path)))
                    .is_ok_and(|contents| contents == blob.content())
            });
            copies.extend(original.map(|original| (as_text(&file.path), as_text(original))));
        }
        Ok(copies)
    }
}
