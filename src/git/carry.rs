//! `--carry`: brings the user's uncommitted changes into a new workspace, and leaves them theirs.

use git2::Oid;

use super::Workspace;
use super::changes::{self, Entry};
use super::command::Git;
use super::scratch::copy_index;
use super::snapshots::{commit_snapshot, find_commit, id_of, parse_oid};
use crate::error::{Context, Error, Result};
use crate::model::Environment;

impl Workspace {
    pub(super) fn carry(&mut self, env: &Environment) -> Result<()> {
        let repository = self.snapshots.open()?;
        let base = find_commit(&repository, &self.base)?;
        if self.source.commit("HEAD", env)? != Some(base.id()) {
            return Err(Error::usage("uncommitted changes cannot be carried to another commit")
                .hint("leave out either --carry or --base"));
        }
        let tree = self.record_checkout(env).context("cannot read your uncommitted changes")?;
        // Submodules stay as committed, and a repository that merely lies there stays behind.
        let changed = changes::between(&repository, Some(base.tree_id()), tree)?;
        let submodules =
            changed.iter().filter(|file| file.new.as_ref().is_some_and(Entry::is_submodule));
        let undone: Vec<_> = submodules.map(|file| (&file.path[..], file.old)).collect();
        let tree = changes::edit(&repository, tree, &undone)?;
        let carried = commit_snapshot(&repository, tree, base.id())?;
        self.put(&repository, base.id(), carried)?;
        self.carried = Some(id_of(carried));
        self.first = self.checkpoint(id_of(carried));
        Ok(())
    }

    /// Stages everything in a copy of the user's index, with the new objects among our snapshots.
    fn record_checkout(&self, env: &Environment) -> Result<Oid> {
        let place = ["rev-parse", "--path-format=absolute", "--git-path", "index"];
        let index = self.scratch.join("carry-index");
        copy_index(self.source.query(env).args(place).text()?.as_ref(), &index)?;
        let git = || -> Result<Git> {
            let git = self.source.git(env)?.args(["-c", "core.splitIndex=false"]);
            Ok(git
                .env("GIT_INDEX_FILE", &index)
                .env("GIT_OBJECT_DIRECTORY", self.snapshots.objects()))
        };
        git()?.args(["add", "--all"]).run()?;
        let tree = git()?.arg("write-tree").text()?;
        std::fs::remove_file(&index)?;
        parse_oid(&tree)
    }
}
