//! Puts a workspace away so that it can be brought back.
//!
//! The folder itself is moved aside, with its `.git`, its changes and its small ignored files.
//! Only two things are dropped: files still as they were checked out, which git can write again,
//! and large ignored folders. If the workspace cannot be read, nothing is dropped.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Workspace;
use super::changes::{self, as_path, as_text};
use super::command::{records, terminated};
use super::scratch::{Scratch, Writes};
use super::snapshots::{allow_missing, id_of, tree_of};
use crate::error::{Context, Error, Result};
use crate::model::SnapshotId;
use crate::os::files;

/// An ignored folder that holds more than this is taken for build output.
const MAX_IGNORED_FOLDER_BYTES: u64 = 32 << 20;

const WRITE_AGAIN: &str = "git -c checkout.workers=0 checkout-index --force -u -z --stdin";
const SIDE_WORK: &str = r#"agents_git rev-list --max-count=1 --all --not HEAD "$1""#;
const IGNORED: &str = "git status --porcelain -z --ignored=matching --ignore-submodules=all";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    /// The last state of the files, if they could be read.
    pub snapshot: Option<SnapshotId>,
    /// The ignored folders that were too large to keep.
    pub dropped: Vec<String>,
    /// Whether a stash or another branch holds commits that the snapshot does not.
    has_side_work: bool,
}

/// What an archive can do without, from the top of the workspace.
#[derive(Default)]
struct Surplus {
    snapshot: Option<SnapshotId>,
    unchanged: HashSet<Vec<u8>>,
    folders: HashSet<Vec<u8>>,
    has_side_work: bool,
}

impl Workspace {
    /// Moves the workspace out of the way. Nothing may still be running in it.
    pub fn archive(&self) -> Result<Archive> {
        let _lock = self.lock()?;
        if !self.path.exists() {
            return Ok(self.last_archive());
        }
        // A restore that was cut short must not pass for files that the agent deleted.
        self.write_unchanged()?;
        let surplus = self.surplus().unwrap_or_else(|error| {
            tracing::warn!(%error, "archiving a workspace whole");
            Surplus::default()
        });
        let archive = self.archive_path();
        fs::rename(&self.path, &archive).context("cannot archive the workspace")?;
        if let Err(error) = files::replace(&self.unchanged_list(), &terminated(&surplus.unchanged))
        {
            fs::rename(&archive, &self.path)?;
            return Err(error);
        }

        // Walking finds only what really lies here, wherever the agent's links may point.
        let mut dropped = Vec::new();
        let mut walk = WalkDir::new(&archive).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            let path = entry.path().strip_prefix(&archive)?.as_os_str().as_bytes();
            if entry.file_type().is_dir() && surplus.folders.contains(path) {
                walk.skip_current_dir();
                files::remove_tree(entry.path())?;
                dropped.push(as_text(path) + "/");
            } else if entry.file_type().is_file() && surplus.unchanged.contains(path) {
                // One in a read-only folder stays, which only costs space.
                fs::remove_file(entry.path()).ok();
            }
        }
        dropped.sort();
        let archive =
            Archive { snapshot: surplus.snapshot, dropped, has_side_work: surplus.has_side_work };
        // Without the note, the archive is taken to hold unlanded work.
        files::replace(&self.archive_note(), &serde_json::to_vec(&archive)?).ok();
        Ok(archive)
    }

    /// Whether discarding an archived workspace could lose work. When in doubt, it could.
    pub fn holds_unlanded_work(&self) -> bool {
        let Archive { snapshot, has_side_work, .. } = self.last_archive();
        let tree = |commit| self.snapshots.tree(commit).ok();
        let last = snapshot.as_ref().and_then(tree);
        has_side_work || last.is_none() || last != tree(&self.base)
    }

    fn last_archive(&self) -> Archive {
        let note = fs::read(self.archive_note()).unwrap_or_default();
        serde_json::from_slice(&note).unwrap_or_default()
    }

    /// Brings an archived workspace back to where it was. Safe to repeat.
    pub fn unarchive(&self) -> Result<()> {
        let _lock = self.lock()?;
        let restore = || -> Result<()> {
            if fs::metadata(self.unchanged_list()).is_ok_and(|list| list.len() > 0) {
                let archive = self.archive_path();
                self.source.check_present().map_err(|error| {
                    error.hint(format!(
                        "the files that the agent changed are in {}",
                        archive.display()
                    ))
                })?;
            }
            allow_missing(fs::remove_file(self.archive_note()))?;
            // One that was deleted by hand comes back without files, but with its snapshots.
            if self.archive_path().exists() {
                fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
                fs::rename(self.archive_path(), &self.path)?;
            }
            self.write_unchanged()
        };
        restore().context("cannot restore the workspace")
    }

    /// Writes the files that the archive left out, if that has not been done.
    fn write_unchanged(&self) -> Result<()> {
        let list = allow_missing(fs::read(self.unchanged_list()))?;
        if !list.is_empty() {
            let scratch = Scratch::new(self, 0);
            scratch.script(Writes::ScratchAndWorkspace, WRITE_AGAIN)?.input(list).run()?;
        }
        Ok(allow_missing(fs::remove_file(self.unchanged_list()))?)
    }

    fn surplus(&self) -> Result<Surplus> {
        let repository = self.snapshots.open()?;
        let snapshot = repository.find_commit(self.capture(&repository)?)?;
        let upstream = tree_of(&repository, &self.upstream)?;
        let files = changes::between(&repository, None, snapshot.tree_id())?.into_iter();
        let plain = files.filter(|file| file.new.is_some_and(|entry| entry.is_file()));
        let mut unchanged: HashSet<_> = plain.map(|file| file.path).collect();
        for file in changes::between(&repository, Some(upstream), snapshot.tree_id())? {
            unchanged.remove(&file.path);
        }

        let mut folders = HashSet::new();
        for (number, _) in self.part_commits(&repository, snapshot.id())? {
            let scratch = Scratch::new(self, number);
            let status = scratch.script(Writes::Scratch, IGNORED)?.bytes()?;
            let ignored =
                records(&status).filter_map(|line| line.strip_prefix(b"!! ")?.strip_suffix(b"/"));
            let paths = ignored
                .map(|folder| changes::join(scratch.folder().as_os_str().as_bytes(), folder));
            folders.extend(paths.filter(|folder| is_large(&self.path.join(as_path(folder)))));
        }
        let side_work =
            Scratch::new(self, 0).script(Writes::Nothing, SIDE_WORK)?.arg(&self.upstream.0);
        let has_side_work = !side_work.bytes().is_ok_and(|commits| commits.is_empty());
        Ok(Surplus { snapshot: Some(id_of(snapshot.id())), unchanged, folders, has_side_work })
    }

    /// Fails if the workspace, or the repository whose objects it borrows, is not in its place.
    pub fn check_present(&self) -> Result<()> {
        if self.path.is_dir() {
            return self.source.check_present();
        }
        let hint = if self.archive_path().exists() {
            "its removal was cut short; finish that, and it can be restored: agentmux rm NAME"
        } else {
            "go on from its last snapshot: agentmux fork NAME"
        };
        Err(Error::new(format!("the workspace {} is gone", self.path.display())).hint(hint))
    }

    fn archive_path(&self) -> PathBuf {
        self.scratch.join("archive")
    }

    fn archive_note(&self) -> PathBuf {
        self.scratch.join("archive.json")
    }

    fn unchanged_list(&self) -> PathBuf {
        self.scratch.join("unchanged")
    }
}

fn is_large(folder: &Path) -> bool {
    let mut total = 0;
    files::sizes_below(folder).any(|bytes| {
        total += bytes;
        total > MAX_IGNORED_FOLDER_BYTES
    })
}
