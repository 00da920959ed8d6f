//! Puts a snapshot that a person has seen on the target branch: merge, check, commit, move.
//!
//! The intent is stored before the branch moves, so the next server finishes what a crash cut off.

use std::rc::Rc;

use super::{checks, named, offer, outlook, rewrite, update_warnings};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::git::{Landing, LandingRequest, with_passphrase};
use crate::model::{Environment, Request};
use crate::protocol::inbox::{Approve, Settled};
use crate::protocol::message::EventDetail;
use crate::protocol::review::{Land, LandOptions, LandingPreview, Preview, WithOptions};
use crate::server::{Caller, Server, blocking, inbox, memory, runs};
use crate::session::Session;
use crate::store::{Resolution, Subject};

/// How often a landing starts over because the branch moved while the checks ran.
const MAX_ATTEMPTS: usize = 3;

pub async fn approve(
    caller: &Caller,
    session: &Rc<Session>,
    request: &Request,
    approve: Approve,
    options: LandOptions,
) -> Result<Settled> {
    let snapshot = request.snapshot.clone().context("the request has no snapshot")?;
    let message = approve.note.unwrap_or_else(|| request.detail.clone());
    let landing = LandingRequest { snapshot, strategy: approve.strategy, message, onto: None };
    session.review.overtaken.take();
    let outcome = perform(caller, session, landing, options, approve.env).await;
    if let (Err(_), Some(reason)) = (&outcome, session.review.overtaken.take()) {
        inbox::close(&caller.server, session, request.id, Resolution::Withdrawn(reason));
    }
    outcome
}

pub async fn land(caller: Caller, land: WithOptions<Land>) -> Result<Settled> {
    let WithOptions { call: Land { session, snapshot, strategy, onto, message, env }, options } =
        land;
    let session = caller.server.sessions.find(&session)?;
    let message = match message {
        Some(message) => message,
        None => offer::commit_message(&session, &snapshot).await?,
    };
    perform(&caller, &session, LandingRequest { snapshot, strategy, message, onto }, options, env)
        .await
}

pub async fn preview(caller: Caller, preview: Preview) -> Result<LandingPreview> {
    let Preview { session, snapshot, strategy, onto, env } = preview;
    let session = caller.server.sessions.find(&session)?;
    let (workspace, message) =
        (session.workspace()?, offer::commit_message(&session, &snapshot).await?);
    let request = LandingRequest { snapshot, strategy, message, onto };
    let preview = blocking(move || {
        let merged = workspace.merged(&request.snapshot, request.onto.as_deref(), &env)?;
        let commits = workspace.kept_commits(&request, &merged)?;
        Ok(LandingPreview { branch: merged.branch, message: request.message, commits })
    });
    preview.await.map_err(named(&session))
}

async fn perform(
    caller: &Caller,
    session: &Rc<Session>,
    request: LandingRequest,
    options: LandOptions,
    env: Environment,
) -> Result<Settled> {
    let Caller { server, peer } = caller;
    let name = session.name();
    peer.progress(format!("{name} is waiting for its turn to land"));
    let _rewriting = session.review.rewriting.lock().await;
    let queue = server.review.queue(&checks::folder_name(&session.workspace()?));
    let was_called_off = || Err(Error::new(format!("the landing of {name} was called off")));
    let _turn = tokio::select! {
        biased;
        turn = queue.lock() => turn,
        () = called_off(caller, session) => return was_called_off(),
    };
    let shown = options.memory.clone();
    let landing = prepare(caller, session, request, options, &env).await;
    let landing = landing.map_err(|error| note_setback(server, session, error))?;

    peer.progress(format!("landing {name} on {}", landing.branch));
    memory::begin_landing(server, session, &landing, shown.as_deref()).await?;
    if session.is_removed() {
        memory::end_landing(server, session, false).await;
        return was_called_off();
    }
    session.record.borrow_mut().review.landing = Some(landing.clone());
    if let Err(error) = server.save_for_good(session).await {
        // Otherwise the next server would carry out a landing that was said to have failed.
        memory::end_landing(server, session, false).await;
        session.record.borrow_mut().review.landing = None;
        server.save(session);
        return Err(error);
    }
    finish(server, session, &landing, env).await?;
    let outcome = format!("landed {name} on {} as {}", landing.branch, landing.commit.short());
    let summary = [vec![outcome], landing.notes].concat().join("; ");
    Ok(Settled { session: session.id, summary, landed: true })
}

/// Ends when a landing that still waits or is being checked should go no further.
pub(super) async fn called_off(Caller { server, peer }: &Caller, session: &Session) {
    let removed = server.until(|| session.is_removed().then_some(()));
    // An approval outlasts a detach, but a command that was interrupted lands nothing.
    if peer.attached.get() { removed.await } else { drop(peer.while_connected(removed).await) }
}

/// Waits for a landing that has come to its last step, and so is past calling off.
pub async fn last_step_taken(server: &Server, session: &Session) {
    server.until(|| session.record.borrow().review.landing.is_none().then_some(())).await;
}

/// Does all that comes before the last step, none of which touches anything of the user's.
async fn prepare(
    caller: &Caller,
    session: &Rc<Session>,
    request: LandingRequest,
    options: LandOptions,
    env: &Environment,
) -> Result<Landing> {
    check_landable(session, &request).await?;
    let merge = || {
        let (workspace, request, env) = (session.workspace(), request.clone(), env.clone());
        blocking(move || workspace?.merged(&request.snapshot, request.onto.as_deref(), &env))
    };
    let mut merged = merge().await?;
    for _ in 0..MAX_ATTEMPTS {
        let checked = merged.clone();
        if !options.skip_checks
            && checks::before_landing(caller, session, &merged, &request.message, env).await?
        {
            merged = merge().await?;
        }
        if merged == checked {
            caller.peer.progress(format!("committing {}", session.name()));
            let (workspace, env) =
                (session.workspace()?, with_passphrase(env.clone(), options.passphrase));
            return blocking(move || workspace.commit_landing(&request, &merged, &env)).await;
        }
    }
    Err(Error::new(format!("{} kept moving while the checks ran", merged.branch))
        .hint("land again"))
}

async fn check_landable(session: &Session, request: &LandingRequest) -> Result<()> {
    let (name, base) = (session.name(), session.workspace()?.base);
    if session.review.bases.borrow().is_outdated(&request.snapshot, &base) {
        return Err(Error::new(format!(
            "{name} has landed or been synced since those changes were shown"
        ))
        .hint(format!("see what there is now: agentmux diff {name}")));
    }
    if super::compare(session, &base, &request.snapshot).await?.files.is_empty() {
        return Err(Error::new(format!("{name} has no changes to land")));
    }
    Ok(())
}

/// Remembers a failure that the agent could put right, so that it can be sent back.
fn note_setback(server: &Server, session: &Session, error: Error) -> Error {
    let mut error = named(session)(error);
    if matches!(error.kind, ErrorKind::Conflict | ErrorKind::CheckFailed) {
        session.record.borrow_mut().review.setback = Some(error.clone());
        server.save(session);
        update_warnings(server);
        if server.inbox.of(session).iter().any(|open| open.subject == Subject::Review) {
            let name = session.name();
            error = error.hint(format!(
                "a rejection takes this to the agent: agentmux reject {name} -m NOTE"
            ));
        }
    }
    error
}

/// Takes up a landing that was under way when an earlier server ended.
pub(super) async fn resume(
    server: Rc<Server>,
    session: Rc<Session>,
    landing: Landing,
) -> Result<()> {
    let _rewriting = session.review.rewriting.lock().await;
    let queue = server.review.queue(&checks::folder_name(&session.workspace()?));
    let _turn = queue.lock().await;
    runs::driven(&server, &session).await;
    let finished = finish(&server, &session, &landing, session.launch.host_env.clone()).await;
    offer::turn_ended(&server, &session);
    finished
}

/// Takes the last step of a stored landing, and records how it went.
async fn finish(
    server: &Rc<Server>,
    session: &Session,
    landing: &Landing,
    env: Environment,
) -> Result<()> {
    let last_step = landing.clone();
    let moved = blocking(move || last_step.finish(&env)).await;
    memory::end_landing(server, session, moved.is_ok()).await;
    let snapshotting = session.review.snapshotting.lock().await;
    session.record.borrow_mut().review.landing = None;
    if moved.is_ok() {
        record_landed(server, session, landing);
    }
    drop(snapshotting);
    // Once the work has landed, nothing that goes wrong may say otherwise.
    server.save_for_good(session).await.ok();
    moved?;
    rewrite::offer_again(server, session).await.ok();
    tokio::task::spawn_local(outlook::assess_all(Rc::clone(server)));
    Ok(())
}

fn record_landed(server: &Server, session: &Session, landing: &Landing) {
    session
        .record
        .borrow_mut()
        .workspace
        .iter_mut()
        .for_each(|workspace| workspace.landed(landing));
    for open in server.inbox.of(session) {
        if open.subject == Subject::Review
            && open.request.snapshot.as_ref() == Some(&landing.snapshot)
        {
            inbox::close(server, session, open.request.id, Resolution::Approved);
        }
    }
    offer::withdraw(server, session, "the session's work has landed");
    let (branch, commit) = (landing.branch.clone(), landing.commit.to_string());
    server.emit(session, EventDetail::Landed { branch, commit });
    runs::landed(server, session);
}
