//! Keeps finished runs from piling up.
//!
//! A run that needs nobody any more is archived once enough others have followed it. Later still
//! it is deleted, unless it holds unlanded work, and only its notes and a line about it stay.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use tokio::sync::Notify;

use super::{Live, notes, schedules};
use crate::error::{Context, Result};
use crate::model::SessionId;
use crate::os::files;
use crate::protocol::workflow::ListPastRuns;
use crate::server::{Caller, Server, blocking, processes, review, sessions};
use crate::session::Session;
use crate::store::SessionRecord;
use crate::store::past_run::{PastRecord, Stage};
use crate::workflow::{PastRun, RunState};

/// Of each workflow in each repository.
const NOTES_KEPT: u32 = 10_000;

#[derive(Default)]
pub struct Past {
    wake: Notify,
}

pub async fn list(Caller { server, .. }: Caller, _: ListPastRuns) -> Result<Vec<PastRun>> {
    server.store.past_runs().await
}

/// Looks for runs to archive, once it is known whether this one asks for a review.
pub fn run_ended(server: &Rc<Server>, session: &Rc<Session>) {
    let (server, session) = (Rc::clone(server), Rc::clone(session));
    tokio::task::spawn_local(async move {
        review::settled(&server, &session).await;
        server.runs.past.wake.notify_one();
    });
}

pub async fn keep_tidy(server: Rc<Server>) {
    if let Err(error) = finish_deletions(&server).await {
        tracing::warn!("cannot finish deleting a run: {error}");
    }
    // In the order in which they were found so, which makes one that was just approved the newest.
    let mut spent: VecDeque<SessionId> = VecDeque::new();
    loop {
        // The defaults could delete what the person has asked to keep.
        if let Some(config) = server.settings.known() {
            for run in take_surplus(&server, &mut spent, config.runs.listed.get()) {
                if let Err(error) = retire(&server, run, config.runs.archived).await {
                    tracing::warn!("cannot put away a finished run: {error}");
                }
            }
        }
        server.runs.past.wake.notified().await;
    }
}

/// Ends what a crash cut short, before any of those runs can be restored without its notes.
async fn finish_deletions(server: &Server) -> Result<()> {
    let _no_restoring = server.sessions.restoring.lock().await;
    for past in server.store.half_deleted_runs().await? {
        let records = server.store.archived_run(past.session).await?;
        keep_only_notes(server, past, records).await?;
    }
    Ok(())
}

/// Brings `spent` up to date, and takes from it the runs that are to make way.
fn take_surplus(server: &Server, spent: &mut VecDeque<SessionId>, listed: usize) -> Vec<SessionId> {
    let mut found = spent_runs(server);
    spent.retain(|run| found.remove(run));
    spent.extend(found);
    let has_moved_on = |run: &SessionId| server.runs.schedules.has_moved_on_from(*run);
    let mut going: Vec<_> = spent.iter().copied().filter(has_moved_on).collect();
    spent.retain(|run| !going.contains(run));
    going.extend(spent.drain(..spent.len().saturating_sub(listed)));
    going
}

fn spent_runs(server: &Server) -> BTreeSet<SessionId> {
    let runs = server.runs.live.borrow();
    runs.values().filter(|live| is_spent(server, live)).map(|live| live.session.id).collect()
}

/// Whether a person has yet to decide about a session's work, here or on GitHub.
pub fn awaits_person(server: &Server, session: &Session) -> bool {
    let record = session.record.borrow();
    record.publish.followed.as_ref().is_some_and(|followed| followed.pull.is_open())
        || server.inbox.has_request_of(session)
}

fn is_spent(server: &Server, live: &Live) -> bool {
    let session = &live.session;
    let is_in_use = |session: &Rc<Session>| {
        processes::is_busy(session)
            || server.peers.borrow().iter().any(|peer| peer.views.looks_at(session))
    };
    let is_being_reviewed = {
        let record = session.record.borrow();
        record.review.due
            || !record.notes.is_empty()
            || session.review.misses.get() > 0
            || session.review.rewriting.try_lock().is_err()
            || session.publish.turn.try_lock().is_err()
    };
    // What is shown lags behind the engine, both when a run ends and when it is sent back.
    live.run.borrow().state() == RunState::Done
        && session.exit_code() == Some(0)
        && !is_being_reviewed
        && !awaits_person(server, session)
        && !is_in_use(session)
        && !server.sessions.members_of(session.id).iter().any(is_in_use)
}

/// Archives a run, and makes room for it among those before it.
async fn retire(server: &Rc<Server>, run: SessionId, archived: u32) -> Result<()> {
    let _no_restoring = server.sessions.restoring.lock().await;
    let live = server.runs.live.borrow().get(&run).cloned();
    let Some(live) = live.filter(|live| is_spent(server, live)) else { return Ok(()) };
    let mut parts = server.sessions.members_of(run);
    parts.push(Rc::clone(&live.session));
    for part in &parts {
        part.is_making_way.set(true);
        // A program that was being started counts once this is free.
        drop(part.lifecycle.lock().await);
    }
    let can_go = is_spent(server, &live) && !server.sessions.closed.get();
    let past = if can_go { Some(archive(server, &live.session).await) } else { None };
    parts.iter().for_each(|part| part.is_making_way.set(false));
    let Some(past) = past.transpose()? else { return Ok(()) };
    schedules::forget_run(server, run);
    let store = &server.store;
    for old in store.past_runs_beyond(&past, Stage::Archived, archived).await? {
        delete(server, old).await?;
    }
    for PastRecord { session, run } in
        store.past_runs_beyond(&past, Stage::Deleted, NOTES_KEPT).await?
    {
        blocking(move || run.notes.iter().try_for_each(|notes| files::remove_tree(notes))).await?;
        store.forget_past_run(session).done().await?;
    }
    Ok(())
}

async fn archive(server: &Rc<Server>, session: &Rc<Session>) -> Result<PastRecord> {
    let info = session.info();
    let shown = info.run.clone().context("it is not a run")?;
    let run = PastRun {
        name: shown.name,
        workflow: shown.workflow,
        task: shown.task,
        repo: session.workspace()?.source.root,
        started: info.created,
        budgets: shown.progress.budgets,
        notes: None,
    };
    let past = PastRecord { session: session.id, run };
    server.store.save_past_run(past.clone(), Stage::Archived).done().await?;
    server.sessions.note_departure(info);
    let archived = sessions::put_away(server, session).await;
    archived.map(|_| past).inspect_err(|_| _ = server.store.forget_past_run(session.id))
}

async fn delete(server: &Server, mut past: PastRecord) -> Result<()> {
    let records = server.store.archived_run(past.session).await?;
    let own = records.iter().find(|record| record.id == past.session);
    let workspace = own.and_then(|record| record.workspace.clone());
    let can_redo = own.is_some_and(|record| record.review.timeline.undone.is_some());
    let is_wanted = move || Ok(workspace.is_none_or(|workspace| workspace.holds_unlanded_work()));
    if can_redo || blocking(is_wanted).await? {
        return server.store.save_past_run(past, Stage::Unlanded).done().await;
    }
    let PastRun { started, name, .. } = &past.run;
    let label = format!("{}-{name}-{}", started.strftime("%F"), past.session);
    past.run.notes = Some(server.paths.past_runs().join(label));
    server.store.save_past_run(past.clone(), Stage::Deleted).done().await?;
    keep_only_notes(server, past, records).await
}

/// Safe to repeat.
async fn keep_only_notes(
    server: &Server,
    past: PastRecord,
    records: Vec<SessionRecord>,
) -> Result<()> {
    let (from, all) =
        (notes::folder_in(&server.paths.session(past.session)), server.paths.past_runs());
    if let Some(kept) = past.run.notes.filter(|_| from.exists()) {
        blocking(move || {
            files::create_private_dir(&all)?;
            std::fs::rename(from, kept).context("cannot keep a run's notes")
        })
        .await?;
    }
    for record in records {
        let env = record.launch.host_env.clone();
        review::delete_archive(server, record, env).await?;
    }
    Ok(())
}
