//! Says whose notes are meant, and has them follow a repository that was moved.
//!
//! A move is told by the git folder itself and not by its history, which a clone has too.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::error::Result;
use crate::git::Source;
use crate::model::memory::Repository;
use crate::protocol::Here;
use crate::server::{Server, blocking};
use crate::session::Session;
use crate::store::memory::Moving;

/// An inode's number is used again, but not with the same time of birth.
fn identity(folder: &Path) -> Option<String> {
    let folder = fs::metadata(folder).ok()?;
    let born = folder.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{}-{}", folder.ino(), born.as_nanos()))
}

/// A file system's snapshot of a repository has the same identity, but the original is still there.
fn has_left(former: &Path, repository: &Repository) -> bool {
    identity(former) != repository.identity
        || former.canonicalize().is_ok_and(|path| path == repository.path)
}

pub async fn with_git_folder(server: &Server, path: PathBuf) -> Result<Repository> {
    let look = move || {
        // A session that began before a move may be reaching it through a link.
        let path = path.canonicalize().unwrap_or(path);
        Ok(Repository { identity: identity(&path), path })
    };
    let found = blocking(look).await?;
    for former in server.store.former_paths(&found).await? {
        let (path, here) = (former.clone(), found.clone());
        if blocking(move || Ok(has_left(&path, &here))).await? {
            server.store.move_notes(&former, &found, Moving::ItsOwn, &server.paths).done().await?;
        }
    }
    Ok(found)
}

pub async fn of(server: &Server, session: &Session) -> Result<Repository> {
    with_git_folder(server, session.workspace()?.source.repository().to_owned()).await
}

pub async fn at(server: &Server, Here { cwd, env }: Here) -> Result<Repository> {
    let source = blocking(move || Source::discover(&cwd, &env)).await?;
    with_git_folder(server, source.repository().to_owned()).await
}
