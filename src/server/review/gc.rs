//! Frees the space that removed sessions take. Unlanded work goes only when a person says so.

use std::collections::{HashMap, HashSet};

use super::checks;
use crate::error::{Error, Result};
use crate::git::Workspace;
use crate::model::{Environment, SessionId};
use crate::os::{Paths, SessionPaths, files};
use crate::protocol::review::{Free, Garbage, ListGarbage};
use crate::server::{Caller, Server, blocking};
use crate::store::SessionRecord;

/// The steps and branches of a run go with it.
fn owner(record: &SessionRecord) -> SessionId {
    record.role.member_of().unwrap_or(record.id)
}

pub async fn list(Caller { server, .. }: Caller, _: ListGarbage) -> Result<Vec<Garbage>> {
    let (archived, paths) =
        (server.store.archived_sessions(&server.paths).await?, server.paths.clone());
    let settled = server.sessions.last_settled_id();
    blocking(move || {
        let size = |record: &SessionRecord| {
            let snapshots =
                record.workspace.as_ref().map_or(0, |workspace| workspace.snapshots().disk_bytes());
            files::sizes_below(&paths.session(record.id).root).sum::<u64>() + snapshots
        };
        let mut sizes = HashMap::<_, u64>::new();
        archived.iter().for_each(|part| *sizes.entry(owner(part)).or_default() += size(part));
        let sessions = archived.iter().filter(|record| owner(record) == record.id).map(|record| {
            let workspace = record.workspace.as_ref();
            Garbage {
                bytes: sizes[&record.id],
                unlanded: workspace.is_some_and(|workspace| workspace.holds_unlanded_work()),
                id: Some(record.id),
                name: Some(record.name.clone()),
            }
        });
        let folders: Vec<_> =
            cut_short(&paths, settled, &archived).map(|session| session.root).collect();
        let caches = [paths.checks(), paths.indexes()];
        let bytes =
            folders.iter().chain(&caches).flat_map(|folder| files::sizes_below(folder)).sum();
        let leftovers = (bytes > 0 || !folders.is_empty()).then_some(Garbage {
            id: None,
            name: None,
            bytes,
            unlanded: false,
        });
        Ok(sessions.chain(leftovers).collect())
    })
    .await
}

pub async fn free(Caller { server, peer }: Caller, free: Free) -> Result<()> {
    let _no_restoring = server.sessions.restoring.lock().await;
    let mut archived = server.store.archived_sessions(&server.paths).await?;
    let chosen = HashSet::<_>::from_iter(free.sessions);
    archived.retain(|record| chosen.contains(&owner(record)));
    for record in archived.iter().filter(|record| !free.unlanded && owner(record) == record.id) {
        if let Some(workspace) = record.workspace.clone()
            && blocking(move || Ok(workspace.holds_unlanded_work())).await?
        {
            return Err(Error::new(format!("{} holds work that has not landed", record.name)));
        }
    }
    // A run goes last, since its steps and branches are found only through it.
    archived.sort_by_key(|record| owner(record) == record.id);
    for record in archived {
        peer.progress(format!("deleting {}", record.name));
        delete_archive(&server, record, free.env.clone()).await?;
    }
    if free.leftovers { free_leftovers(&server, free.env).await } else { Ok(()) }
}

/// Deletes a removed session for good. The caller keeps it from being restored meanwhile.
pub async fn delete_archive(
    server: &Server,
    record: SessionRecord,
    env: Environment,
) -> Result<()> {
    // The copy goes before the row, or the next server would bring back the session without the
    // rows that hang on it. Until the row goes a crash leaves it whole, and after that leftovers.
    let paths = server.paths.session(record.id);
    let marks = [paths.keeper(), paths.record()];
    blocking(move || marks.iter().try_for_each(|mark| files::remove_tree(mark))).await?;
    // A full disk refuses this at first, and takes it once there is room.
    server.store.forget_session(record.id).done().await.ok();
    blocking(move || {
        record.workspace.iter().try_for_each(|workspace| workspace.discard(&env))?;
        files::remove_tree(&paths.root)
    })
    .await?;
    server.store.flush().done().await
}

async fn free_leftovers(server: &Server, env: Environment) -> Result<()> {
    for name in checks::folder_names(server) {
        // What a check is using just now is not garbage.
        if let Ok(_turn) = server.review.queue(&name).try_lock() {
            checks::remove(server, &name, env.clone()).await?;
        }
    }
    let (paths, settled) = (server.paths.clone(), server.sessions.last_settled_id());
    let archived = server.store.archived_sessions(&paths).await?;
    let delete = move |session| {
        Workspace::discard_from(&session, &env).and(files::remove_tree(&session.root))
    };
    // Sessions have their own copies of an index, and the next one builds it again.
    blocking(move || {
        let deleted = cut_short(&paths, settled, &archived).try_for_each(delete);
        deleted.and(files::remove_tree(&paths.indexes()))
    })
    .await
}

/// The folders of sessions whose making or deletion a crash cut short. None holds any work.
fn cut_short(
    paths: &Paths,
    settled: SessionId,
    archived: &[SessionRecord],
) -> impl Iterator<Item = SessionPaths> {
    let archived: HashSet<_> = archived.iter().map(|record| record.id.0).collect();
    let ids = paths.session_ids().filter(move |id| *id <= settled.0 && !archived.contains(id));
    let sessions = ids.map(|id| paths.session(id));
    sessions.filter(|session| !session.record().exists() && !session.keeper().exists())
}
