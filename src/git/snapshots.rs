//! A workspace's snapshot repository: bare, ours alone to write, and never pruned.
//!
//! It borrows the source's objects and lends its own to the workspace. Everything from an agent
//! comes in as a pack that git checks strictly, which is what makes it safe for git2 to read.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::RepositoryOpenFlags as Open;
use git2::{Commit, ObjectFormat, Oid, Repository, RepositoryInitOptions, Signature};
use serde::{Deserialize, Serialize};

use super::command::Git;
use super::{Source, changes, history, lfs};
use crate::error::{Context, Error, Result};
use crate::model::{Environment, SnapshotId};
use crate::os::files;

/// Who commits when the user has told git no name.
pub(super) const FALLBACK_NAME: &str = "agentmux";
pub(super) const FALLBACK_EMAIL: &str = "agentmux@localhost";
const SNAPSHOT_EMAIL: &str = "snapshot@agentmux.invalid";

/// The most that one snapshot may add.
pub(super) const MAX_SNAPSHOT_BYTES: u64 = 2 << 30;
const MAX_REPOSITORY_BYTES: u64 = 32 << 30;
/// Each import adds a pack, and each pack slows reads, so small ones are joined now and then.
const MAX_SMALL_PACKS: usize = 32;
const SMALL_PACK_BYTES: u64 = 8 << 20;

/// A commit of a workspace's files, whose parent is the commit that the agent was on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub id: SnapshotId,
    pub tree: TreeId,
}

/// Equal exactly when two commits hold the same files.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TreeId(pub String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshots {
    pub(super) path: PathBuf,
    /// The PATH on which git was found when the workspace was made.
    pub(super) search_path: String,
}

impl Snapshots {
    pub(super) fn create(&self, format: ObjectFormat) -> Result<()> {
        files::create_private_dir(&self.path)?;
        let repository = init_repository(&self.path, format, true)?;
        repository.config()?.set_bool("core.fsyncObjectFiles", true)?;
        Ok(fs::create_dir_all(lfs::store(&self.path))?)
    }

    pub fn tree(&self, commit: &SnapshotId) -> Result<TreeId> {
        Ok(TreeId(find_commit(&self.open()?, commit)?.tree_id().to_string()))
    }

    pub fn disk_bytes(&self) -> u64 {
        files::sizes_below(&self.path).sum()
    }

    pub(super) fn open(&self) -> Result<Repository> {
        // Unlike `open_bare`, this reads where a shallow history ends.
        let exactly = Open::BARE | Open::NO_SEARCH | Open::NO_DOTGIT;
        Repository::open_ext(&self.path, exactly, [""; 0])
            .context("cannot open the session's snapshots")
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.path.join("objects")
    }

    /// An environment in which git reads no configuration but a repository's own.
    pub(super) fn sealed_env(&self) -> Environment {
        let variables = [
            ("PATH", self.search_path.as_str()),
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_ATTR_NOSYSTEM", "1"),
            ("GIT_ALLOW_PROTOCOL", ""),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    pub(super) fn git(&self) -> Git {
        Git::host(&self.path, &self.sealed_env()).arg("--git-dir=.")
    }

    /// Takes in a pack if every object in it is well formed and refers only to known ones.
    pub(super) fn import(&self, pack: File) -> Result<()> {
        self.join_small_packs()?;
        let limit = format!("--max-input-size={MAX_SNAPSHOT_BYTES}");
        self.git().args(["index-pack", "--strict", "--stdin", &limit]).stdin(pack).run()
    }

    /// Gives a repository of the user's, which has `known`, the objects of `commit`.
    pub(super) fn deliver(
        &self,
        source: &Source,
        commit: Oid,
        known: Oid,
        env: &Environment,
    ) -> Result<()> {
        if fs::read_dir(lfs::store(&self.path))?.next().is_some() {
            let repository = self.open()?;
            for commit in history::commits(&repository, commit, &[known])? {
                let changed = changes::made_by(&repository, &commit)?;
                lfs::copy(&repository, &changed, (&self.path, Path::new("")), &source.git_dir)?;
            }
        }
        let pack = self.git().args(["pack-objects", "--revs", "--stdout"]);
        let pack = pack.input(format!("{commit}\n^{known}\n")).file()?;
        source.query(env).args(["index-pack", "--stdin"]).stdin(pack).run()
    }

    fn join_small_packs(&self) -> Result<()> {
        let folder = self.objects().join("pack");
        let (mut small, mut total_bytes) = (Vec::new(), 0);
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            let (name, bytes) = (entry.file_name().display().to_string(), entry.metadata()?.len());
            total_bytes += bytes;
            let is_indexed = entry.path().with_extension("idx").exists();
            if name.ends_with(".pack") && bytes < SMALL_PACK_BYTES && is_indexed {
                small.push(name);
            }
        }
        if total_bytes > MAX_REPOSITORY_BYTES {
            let limit = MAX_REPOSITORY_BYTES >> 30;
            return Err(Error::new(format!("this session's snapshots have passed {limit} GiB"))
                .hint("land what is there, and go on in a new session"));
        } else if small.len() < MAX_SMALL_PACKS {
            return Ok(());
        }
        let join = self.git().args(["pack-objects", "--stdin-packs"]).arg(folder.join("pack"));
        let joined = format!("pack-{}.pack", join.input(small.join("\n") + "\n").text()?);
        for pack in small.iter().filter(|name| **name != joined) {
            for extension in ["idx", "rev", "pack"] {
                allow_missing(fs::remove_file(folder.join(pack).with_extension(extension)))?;
            }
        }
        Ok(())
    }
}

/// Makes an empty repository. `path` must be a folder that no agent has had.
pub(super) fn init_repository(path: &Path, format: ObjectFormat, bare: bool) -> Result<Repository> {
    let mut options = RepositoryInitOptions::new();
    options.bare(bare).external_template(false).object_format(format);
    Repository::init_opts(path, options.ref_format(git2::RefFormat::Files))
        .map_err(|cause| Error::new(cause.message()))
        .with_context(|| format!("cannot make a repository at {}", path.display()))
}

/// Lets the repository at `git_dir` read the objects in other folders.
pub(super) fn borrow_objects(git_dir: &Path, lenders: &[PathBuf]) -> Result<()> {
    let lines: Vec<_> = lenders.iter().map(|folder| folder.as_os_str().as_bytes()).collect();
    let list = [&lines.join(&b'\n')[..], b"\n"].concat();
    files::replace(&git_dir.join("objects/info/alternates"), &list)
}

/// Makes the snapshot of `tree` on top of `head`. The same two always give the same id.
pub(super) fn commit_snapshot(repository: &Repository, tree: Oid, head: Oid) -> Result<Oid> {
    let (tree, head) = (repository.find_tree(tree)?, repository.find_commit(head)?);
    let author = Signature::new(FALLBACK_NAME, SNAPSHOT_EMAIL, &head.time())?;
    Ok(repository.commit(None, &author, &author, "Snapshot\n", &tree, &[&head])?)
}

pub(super) fn is_snapshot(commit: &Commit<'_>) -> bool {
    commit.committer().email_bytes() == SNAPSHOT_EMAIL.as_bytes() && commit.parent_count() == 1
}

/// The commit that the agent was on: a snapshot's parent, or any other commit itself.
pub(super) fn head_of(commit: &Commit<'_>) -> Result<Oid> {
    Ok(if is_snapshot(commit) { commit.parent_id(0)? } else { commit.id() })
}

pub(super) fn find_commit<'a>(repository: &'a Repository, id: &SnapshotId) -> Result<Commit<'a>> {
    let found = repository.find_commit(parse_oid(&id.0)?).ok();
    found.with_context(|| format!("this session has no snapshot {}", id.short()))
}

pub(super) fn tree_of(repository: &Repository, commit: &SnapshotId) -> Result<Oid> {
    Ok(find_commit(repository, commit)?.tree_id())
}

/// Reads a full object id, in either of git's hash functions.
pub(super) fn parse_oid(hex: &str) -> Result<Oid> {
    let format = match hex.len() {
        40 => Some(ObjectFormat::Sha1),
        64 => Some(ObjectFormat::Sha256),
        _ => None,
    };
    let oid = format.and_then(|format| Oid::from_str_ext(hex, format).ok());
    oid.with_context(|| format!("{hex:?} is not an object id"))
}

pub(super) fn id_of(commit: Oid) -> SnapshotId {
    SnapshotId(commit.to_string())
}

/// Treats a file that is not there as an empty one, or as one already removed.
pub(super) fn allow_missing<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        outcome => outcome,
    }
}
