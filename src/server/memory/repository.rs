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

/// An inode's number is used again, but not with the same time of birth.
fn identity(folder: &Path) -> Option<String> {
    let folder = fs::metadata(folder).ok()?;
    let born = folder.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{}-{}", folder.ino(), born.as_nanos()))
}

pub async fn with_git_folder(server: &Server, path: PathBuf) -> Result<Repository> {
    let look = move || {
        // A session that began before a move may be reaching it through a link.
        let path = path.canonicalize().unwrap_or(path);
        Ok(Repository { identity: identity(&path), path })
    };
    let found = blocking(look).await?;
    for latest in server.store.latest_notes().await? {
        let is_same = found.identity.is_some() && latest.repository_identity == found.identity;
        if is_same && latest.repository != found.path {
            server.store.move_notes(&latest.repository, &found, &server.paths).done().await?;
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
