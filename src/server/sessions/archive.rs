//! Removes sessions in a way that can be taken back.

use std::rc::Rc;

use super::lifecycle;
use super::registry::choose;
use crate::error::{Error, Result};
use crate::model::SessionName;
use crate::os::files;
use crate::protocol::message::EventDetail;
use crate::protocol::session::{ListArchived, Outcome, Remove, Restore, SessionInfo};
use crate::server::{Caller, Server, blocking, inbox, processes, publish, review, runs};
use crate::session::{Session, describe};
use crate::store::run::Role;
use crate::store::{Resolution, SessionRecord};

pub async fn list(Caller { server, .. }: Caller, _: ListArchived) -> Result<Vec<SessionInfo>> {
    let archived = server.store.archived_sessions(&server.paths).await?;
    Ok(archived.iter().filter(|record| record.role.member_of().is_none()).map(describe).collect())
}

pub async fn remove(Caller { server, peer }: Caller, remove: Remove) -> Result<Outcome> {
    let session = server.sessions.find(&remove.session)?;
    if session.role().member_of().is_some() {
        return Err(Error::new(format!(
            "{} is a part of a run, and goes only with it",
            session.name()
        )));
    }
    peer.progress(format!("archiving {}", session.name()));
    let notes = put_away(&server, &session).await?;
    Ok(Outcome { session: session.info(), notes })
}

/// Stops a session and archives its workspace. An ordinary terminal has nothing to keep.
pub async fn put_away(server: &Rc<Server>, session: &Rc<Session>) -> Result<Vec<String>> {
    runs::put_away(server, session).await?;
    let _lifecycle = session.lifecycle.lock().await;
    server.sessions.find(&session.id.into())?;
    if session.has_workspace() {
        // A disk that is too full for the record must refuse before anything has been moved.
        server.save_for_good(session).await?;
    }
    processes::stop(server, session).await?;
    review::settled(server, session).await;
    let workspace = session.workspace().ok();
    let archive =
        blocking(move || workspace.map(|workspace| workspace.archive()).transpose()).await?;
    review::last_step_taken(server, session).await;

    session.record.borrow_mut().archived = Some(jiff::Timestamp::now());
    publish::close_under_way(server, session);
    // Even a review that is being approved, since its landing is called off.
    for open in server.inbox.of(session) {
        let removed = Resolution::Withdrawn("its session was removed".to_owned());
        inbox::close(server, session, open.request.id, removed);
        session.record.borrow_mut().review.offered = None;
    }
    server.sessions.remove(session.id);
    // A restored session opens the same files, perhaps while these panes are still held.
    session.panes.borrow().iter().for_each(|pane| pane.rest());
    review::update_warnings(server);
    server.emit(session, EventDetail::Removed);
    server.touch();
    let record = session.record.borrow().clone();
    server.store.save_session_with_copy(record, &session.paths).done().await?;
    if session.role().member_of().is_some() {
        return Ok(Vec::new());
    }
    let Some(archive) = archive else {
        server.store.forget_session(session.id);
        let folder = session.paths.root.clone();
        return blocking(move || files::remove_tree(&folder)).await.map(|()| Vec::new());
    };
    let dropped = (!archive.dropped.is_empty())
        .then(|| format!("ignored folders too large to keep: {}", archive.dropped.join(", ")));
    Ok(dropped.into_iter().collect())
}

pub async fn restore(Caller { server, peer }: Caller, restore: Restore) -> Result<Outcome> {
    let _one_at_a_time = server.sessions.restoring.lock().await;
    let archived = server.store.archived_sessions(&server.paths).await?.into_iter();
    let (members, archived): (Vec<_>, Vec<_>) =
        archived.partition(|record| record.role.member_of().is_some());
    let named = archived.into_iter().map(|record| (record.id, record.name.clone(), record));
    let mut record =
        choose(&restore.session, named.collect(), "removed session", "agentmux ls --archived")?;
    let name = server.sessions.reserve_like(record.name.clone())?;
    let renamed = (*name.get() != record.name)
        .then(|| format!("{} is taken, so this is now {}", record.name, name.get()));
    peer.progress(format!("restoring {}", record.name));
    for member in members.into_iter().filter(|member| member.role.member_of() == Some(record.id)) {
        let name = server.sessions.reserve_like(member.name.clone())?;
        let member = bring_back(&server, member, name.get()).await?;
        server.save_for_good(&member).await?;
    }
    // Stored with it, so that the review is offered even after a crash.
    record.review.due = record.workspace.is_some();
    let session = bring_back(&server, record, name.get()).await?;
    // It is back whatever fails now, and others may be waiting for its driver or its review.
    let saved = server.save_for_good(&session).await;
    let adopted = runs::adopt(&server, &session).await;
    review::turn_ended(&server, &session);
    saved.and(adopted)?;
    server.emit(&session, EventDetail::Restored);
    review::settled(&server, &session).await;
    Ok(Outcome { session: session.info(), notes: renamed.into_iter().collect() })
}

async fn bring_back(
    server: &Server,
    mut record: SessionRecord,
    name: &SessionName,
) -> Result<Rc<Session>> {
    let workspace = record.workspace.clone();
    blocking(move || workspace.map_or(Ok(()), |workspace| workspace.unarchive())).await?;

    record.name = name.clone();
    record.archived = None;
    record.port = server.sessions.lease_ports();
    // Its ids may have gone to other panes meanwhile, and only the agent's screen is worth keeping.
    let paths = server.paths.session(record.id);
    record.panes.drain(1..).for_each(|pane| drop(files::remove_tree(&paths.pane(pane.id))));
    record.panes[0].id = server.sessions.next_pane_id();

    let session = lifecycle::load(server, record)?;
    if session.role() == Role::Run {
        session.run.show_as_starting();
    }
    Ok(session)
}
