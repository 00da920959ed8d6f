//! `.worktreeinclude`: ignored files, such as `.env`, that a workspace needs and must never land.
//!
//! The list of what was copied is kept out of the agent's reach, because an agent can rewrite
//! `.gitignore` and `.worktreeinclude` alike.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use git2::{Oid, Repository};

use super::Workspace;
use super::changes::{self, as_path, entry_at};
use super::command::{records, terminated};
use super::snapshots::{allow_missing, tree_of};
use crate::error::{Context, Result};
use crate::model::Environment;
use crate::os::files;

/// The paths that were copied into a workspace.
pub(super) struct Included(HashSet<Vec<u8>>);

impl Included {
    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice)
    }

    /// `tree` without the included files that it adds to `base`.
    pub fn strip(&self, repository: &Repository, base: Oid, tree: Oid) -> Result<Oid> {
        if self.0.is_empty() {
            return Ok(tree);
        }
        let changed = changes::between(repository, Some(base), tree)?;
        let added = changed.iter().filter(|file| file.old.is_none() && self.0.contains(&file.path));
        changes::edit(
            repository,
            tree,
            &added.map(|file| (&file.path[..], None)).collect::<Vec<_>>(),
        )
    }
}

impl Workspace {
    pub(super) fn included(&self) -> Result<Included> {
        let list = allow_missing(fs::read(self.included_list()))?;
        Ok(Included(records(&list).map(<[u8]>::to_vec).collect()))
    }

    /// Also keeps out what `other` does, whose commits this workspace has taken over.
    pub(super) fn inherit_included(&self, other: &Self) -> Result<()> {
        let (own, other) = (self.included()?.0, other.included()?.0);
        files::replace(&self.included_list(), &terminated(own.union(&other)))
    }

    /// Copies the source's files that are both ignored and listed.
    pub(super) fn copy_included(&self, env: &Environment) -> Result<()> {
        if !self.source.root.join(".worktreeinclude").is_file() {
            return Ok(());
        }
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-from=.worktreeinclude"];
        let listed = self.source.query(env).args(list).bytes()?;
        // The `./` keeps a name that starts with a colon from being read as a pattern.
        let listed = terminated(records(&listed).map(|path| [b"./", path].concat()));
        let check = self.source.query(env).args(["check-ignore", "-z", "--stdin"]).input(listed);
        let ignored = check.answer()?.unwrap_or_default();

        let repository = self.snapshots.open()?;
        let base = tree_of(&repository, &self.base)?;
        let mut copied = Vec::new();
        for path in records(&ignored).filter_map(|path| path.strip_prefix(b"./")) {
            let file = as_path(path);
            // A tracked file or link on the way could lead the copy out of the workspace.
            let mut is_free = entry_at(&repository, base, file)?.is_none();
            for folder in file.ancestors().skip(1).filter(|folder| folder.file_name().is_some()) {
                is_free &= entry_at(&repository, base, folder)?.is_none_or(|entry| entry.is_tree());
            }
            let attempt = || format!("cannot copy {} for .worktreeinclude", file.display());
            if is_free && self.copy_in(file).with_context(attempt)? {
                copied.push(path);
            }
        }
        files::replace(&self.included_list(), &terminated(copied))
    }

    /// Says whether there was something to copy.
    fn copy_in(&self, file: &Path) -> std::io::Result<bool> {
        let (original, copy) = (self.source.root.join(file), self.path.join(file));
        let stays_inside =
            fs::canonicalize(&original).is_ok_and(|real| real.starts_with(&self.source.root));
        let link = fs::read_link(&original).ok().filter(|link| link.is_relative() && stays_inside);
        if link.is_none() && !original.is_file() {
            return Ok(false);
        }
        fs::create_dir_all(copy.parent().unwrap_or(&self.path))?;
        match link {
            Some(link) => symlink(link, copy)?,
            None => drop(fs::copy(original, copy)?),
        }
        Ok(true)
    }

    fn included_list(&self) -> PathBuf {
        self.scratch.join("included")
    }
}
