//! The review request that follows a turn, and sending work back.

use std::rc::Rc;
use std::time::Duration;

use super::{done, outlook, rewrite, snapshot, undo, update_warnings};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Snapshot;
use crate::model::diff::Stat;
use crate::model::text::{counted, headline};
use crate::model::{RequestKind, SnapshotId, State};
use crate::protocol::inbox::Settled;
use crate::protocol::review::SendBack;
use crate::server::inbox::{self, Draft};
use crate::server::{Caller, Server, agent, alert, background, blocking, memory, runs, sessions};
use crate::session::Session;
use crate::store::Subject;

const MAX_SUBJECT_CHARS: usize = 72;
/// The pauses between these double, so that they span about two hours.
const MAX_UNASKED_RETRIES: u32 = 12;

pub fn turn_started(server: &Rc<Server>, session: &Rc<Session>) {
    session.record.borrow_mut().review.in_turn = true;
    session.review.misses.take();
    withdraw(server, session, "the agent began a new turn");
}

/// Makes a checkpoint, and asks for a review if there is anything new. `wait` holds until then.
pub fn turn_ended(server: &Rc<Server>, session: &Rc<Session>) {
    if !session.has_workspace() {
        return;
    }
    session.record.borrow_mut().review.due = true;
    session.review.turn_ends.update(|count| count + 1);
    let (server, session) = (Rc::clone(server), Rc::clone(session));
    background("cannot offer a review", async move {
        let offered = conclude_turn(&server, &session).await;
        session.review.turn_ends.update(|count| count - 1);
        session.record.borrow_mut().review.due = session.review.turn_ends.get() > 0;
        server.save(&session);
        offered
    });
}

/// A plain command's start counts as a turn's, and withdraws its review. It may just report rest.
pub fn came_to_rest(server: &Rc<Server>, session: &Rc<Session>) {
    let is_unoffered = {
        let review = &session.record.borrow().review;
        review.in_turn && !review.due && review.stat.files > 0
    };
    if is_unoffered {
        turn_ended(server, session);
    }
}

/// Waits until no review request is being prepared.
pub async fn settled(server: &Server, session: &Session) {
    server.until(|| (!session.record.borrow().review.due).then_some(())).await;
}

/// Asks for the review that a full disk or a missing repository kept from being asked for.
pub async fn catch_up(server: &Rc<Server>, session: &Rc<Session>) {
    if session.review.misses.get() > 0 && !session.is_removed() {
        turn_ended(server, session);
        settled(server, session).await;
    }
}

fn miss(server: &Rc<Server>, session: &Rc<Session>, error: &Error) {
    let misses = session.review.misses.get().saturating_add(1);
    session.review.misses.set(misses);
    if misses == 1 {
        alert::raise(server, session, "cannot be reviewed", &error.message);
    }
    if misses <= MAX_UNASKED_RETRIES {
        let (server, session) = (Rc::clone(server), Rc::clone(session));
        tokio::task::spawn_local(async move {
            tokio::time::sleep(Duration::from_secs(1 << misses)).await;
            if session.review.misses.get() == misses {
                catch_up(&server, &session).await;
            }
        });
    }
}

async fn conclude_turn(server: &Rc<Server>, session: &Rc<Session>) -> Result<()> {
    runs::driven(server, session).await;
    let taken =
        snapshot(server, session).await.inspect_err(|error| miss(server, session, error))?;
    session.review.misses.take();
    let (before, is_working) =
        (undo::current(session)?.snapshot, session.state() == State::Working);
    let label = {
        let mut record = session.record.borrow_mut();
        if std::mem::replace(&mut record.review.in_turn, is_working) {
            record.review.before_turn = Some(before);
            format!("turn {}", record.agent.turns.max(1))
        } else {
            undo::EDITS.to_owned()
        }
    };
    undo::mark(session, session.workspace()?.checkpoint(taken.id.clone()), label)?;
    offer(server, session, taken).await
}

/// Asks for a review of a snapshot that was just taken, unless a person has been asked about it.
pub(super) async fn offer(server: &Server, session: &Session, taken: Snapshot) -> Result<()> {
    let Stat { files, added, removed } = session.record.borrow().review.stat;
    let detail = commit_message(session, &taken.id).await?;
    let is_outdated =
        session.review.bases.borrow().is_outdated(&taken.id, &session.workspace()?.base);
    let was_offered = session.record.borrow().review.offered.as_ref() == Some(&taken.tree);
    if session.takes_reviews() && session.state() != State::Working && !was_offered && !is_outdated
    {
        withdraw(server, session, "the workspace has changed");
        if files > 0 {
            let (subject, files) = (headline(&detail, MAX_SUBJECT_CHARS), counted(files, "file"));
            let notes = memory::show(server, session, Some(&detail));
            let count = notes.iter().filter(|note| note.id.is_some()).count();
            let beside =
                if count > 0 { format!(", {}", counted(count, "note")) } else { String::new() };
            let summary = format!("{subject} ({files}, +{added} -{removed}{beside})");
            let (kind, subject) = (RequestKind::Review, Subject::Review);
            inbox::open_with(
                server,
                session,
                Draft { kind, subject, summary, detail, snapshot: Some(taken.id) },
                notes,
            );
            session.record.borrow_mut().review.offered = Some(taken.tree);
        }
        server.save(session);
    }
    memory::offer(server, session);
    outlook::assess(server, session).await;
    Ok(())
}

/// Withdraws the review, so that the same work can be offered again, and forgets why it failed.
pub(super) fn withdraw(server: &Server, session: &Session, reason: &str) {
    let has_review = || server.inbox.of(session).iter().any(|open| open.subject == Subject::Review);
    if has_review() {
        session.record.borrow_mut().review.offered = None;
        inbox::withdraw(server, session, reason, |subject| *subject == Subject::Review);
        session.review.overtaken.replace(has_review().then(|| reason.to_owned()));
    }
    memory::withdraw(server, session, reason);
    take_setback(server, session);
}

fn take_setback(server: &Server, session: &Session) -> Option<Error> {
    let setback = session.record.borrow_mut().review.setback.take();
    setback.inspect(|_| update_warnings(server))
}

/// Drawn from the agent's commits, or else the session's name.
pub async fn commit_message(session: &Session, snapshot: &SnapshotId) -> Result<String> {
    let (workspace, snapshot) = (session.workspace()?, snapshot.clone());
    let drawn = blocking(move || workspace.commit_message(&snapshot)).await;
    // A history that cannot be read is no reason to keep the files from a review.
    Ok(drawn.ok().flatten().unwrap_or_else(|| session.name().to_string()))
}

/// Sends the work back with a note, and with whatever stopped it from landing.
pub async fn reject(server: &Rc<Server>, session: &Rc<Session>, note: String) -> Result<Settled> {
    let setback = session.record.borrow().review.setback.clone();
    let report = match setback {
        Some(setback) => Some(report(server, session, &setback).await?),
        None => None,
    };
    let parts: Vec<_> =
        [Some(note), report].into_iter().flatten().filter(|part| !part.trim().is_empty()).collect();
    let summary = tell(server, session, parts.join("\n\n")).await?;
    take_setback(server, session);
    Ok(done(session, summary))
}

pub async fn send_back(Caller { server, .. }: Caller, call: SendBack) -> Result<Settled> {
    let session = server.sessions.find(&call.session)?;
    if session.record.borrow().review.setback.is_none() {
        return Err(Error::new(format!("no landing of {} has failed", session.name())));
    }
    let settled = reject(&server, &session, String::new()).await?;
    withdraw(&server, &session, "it was sent back");
    Ok(settled)
}

/// Words a setback for the agent. A conflict is first brought into the workspace, to be resolved.
async fn report(server: &Server, session: &Session, setback: &Error) -> Result<String> {
    if setback.kind != ErrorKind::Conflict {
        return Ok(format!("Your work did not land. Please fix this: {setback}"));
    }
    let env = session.launch.host_env.clone();
    let synced = rewrite::bring_in(server, session, move |workspace| workspace.sync(&env)).await?;
    Ok(rewrite::conflict_prompt(&synced)
        .unwrap_or_else(|| format!("Your work did not land: {setback}")))
}

/// Gives the agent a prompt, and says how that went. A harness that has exited is resumed for it.
pub async fn tell(server: &Rc<Server>, session: &Rc<Session>, text: String) -> Result<String> {
    agent::queue(server, session, text).await?;
    let name = session.name();
    Ok(if session.exit_code().is_none() {
        format!("sent back to {name}")
    } else if session.launch.profile.is_plain() {
        format!("rejected; {name} has exited, and gets the note if you run: agentmux resume {name}")
    } else {
        sessions::resume_agent(server, session).await?;
        format!("resumed {name} and sent it back")
    })
}
