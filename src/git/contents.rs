//! Files by their content, as the code index needs them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{FileMode, ObjectFormat, ObjectType, Oid, Repository};

use super::Workspace;
use super::snapshots::tree_of;
use crate::error::Result;
use crate::model::SnapshotId;

/// The id that git gives to some content. Of a SHA-256, the start.
pub type BlobId = [u8; 20];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blob(Oid);

impl Blob {
    pub fn id(self) -> BlobId {
        std::array::from_fn(|place| self.0.as_bytes()[place])
    }
}

/// How a repository names its objects.
#[derive(Clone, Copy)]
pub struct Naming(ObjectFormat);

impl Naming {
    /// That of the repository which `commit` is from.
    pub fn of(commit: &SnapshotId) -> Self {
        Self(if commit.0.len() > 2 * size_of::<BlobId>() {
            ObjectFormat::Sha256
        } else {
            ObjectFormat::Sha1
        })
    }

    pub fn id(self, content: &[u8]) -> Result<BlobId> {
        Ok(Blob(Oid::hash_object_ext(ObjectType::Blob, content, self.0)?).id())
    }

    /// The paths in a staging file. Only a session's own sandbox may ask this about its workspace.
    pub fn tracked(self, staging_file: &Path) -> Result<Vec<PathBuf>> {
        let staged = git2::Index::open_ext(staging_file, self.0)?;
        Ok(staged.iter().map(|entry| OsStr::from_bytes(&entry.path).into()).collect())
    }
}

/// The newest commit that a workspace took from the user's repository. No agent made it.
pub struct Committed {
    repository: Repository,
    tree: Oid,
}

impl Workspace {
    pub fn upstream(&self) -> &SnapshotId {
        &self.upstream
    }

    /// The agentmux executable, unless the session has no sandbox.
    pub fn confiner(&self) -> Option<&Path> {
        self.confiner.as_deref()
    }

    pub fn committed(&self) -> Result<Committed> {
        let repository = self.snapshots.open()?;
        let tree = tree_of(&repository, &self.upstream)?;
        Ok(Committed { repository, tree })
    }
}

impl Committed {
    /// The regular files whose names `pick` takes, those of submodules included, up to about `limit`.
    pub fn files<T>(
        &self,
        pick: impl Fn(&Path) -> Option<T>,
        limit: usize,
    ) -> Result<Vec<(Blob, T)>> {
        let (mut pending, mut seen, mut found) = (vec![self.tree], HashSet::new(), Vec::new());
        while let Some(tree) = pending.pop().filter(|_| found.len() < limit) {
            let Ok(tree) = self.repository.find_tree(tree) else { continue };
            for entry in &tree {
                let below = match entry.kind() {
                    Some(ObjectType::Tree) => Some(entry.id()),
                    Some(ObjectType::Commit) => {
                        self.repository.find_commit(entry.id()).ok().map(|commit| commit.tree_id())
                    }
                    _ if entry.filemode() == i32::from(FileMode::Link) => None,
                    _ => {
                        let picked = pick(OsStr::from_bytes(entry.name_bytes()).as_ref());
                        found.extend(picked.map(|picked| (Blob(entry.id()), picked)));
                        None
                    }
                };
                pending.extend(below.filter(|tree| seen.insert(*tree)));
            }
        }
        Ok(found)
    }

    /// A file's content, unless there is more than `max_bytes` of it.
    pub fn read(&self, blob: Blob, max_bytes: u64) -> Result<Option<Vec<u8>>> {
        let objects = self.repository.odb()?;
        if objects.read_header(blob.0)?.0 as u64 > max_bytes {
            return Ok(None);
        }
        Ok(Some(objects.read(blob.0)?.data().to_vec()))
    }
}
