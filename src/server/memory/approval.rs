//! The one way by which an agent's note reaches other sessions.
//!
//! A request carries the notes that were waiting when it opened. A client sends back, whole, those
//! that it showed, and only they are admitted. The rest are then asked about on their own.

use std::rc::Rc;

use super::{draft, is_given, repository, search, summary_of};
use crate::error::{Error, Result};
use crate::git::Landing;
use crate::model::memory::{MemoryNote, NoteKind, Proposal};
use crate::model::text::{counted, headline};
use crate::model::{NoteId, Request, RequestKind, State};
use crate::protocol::inbox::Settled;
use crate::protocol::memory::Proposals;
use crate::server::inbox::{self, Draft};
use crate::server::{Caller, Server, review};
use crate::session::Session;
use crate::store::run::Role;
use crate::store::{Resolution, Subject};

const HEADLINE_CHARS: usize = 72;

/// The waiting notes, after the summary of a landing with this commit message.
fn proposed(server: &Server, session: &Session, message: Option<&str>) -> Vec<Proposal> {
    let record = session.record.borrow();
    // Without a commit of the agent's, the message is the session's name, and the task says more.
    let task = record.memory.task.as_deref().filter(|_| message == Some(record.name.as_str()));
    let summary = task.or(message).filter(|_| is_given(server, session));
    let summary = summary.and_then(summary_of);
    summary.into_iter().chain(record.memory.notes().map(Proposal::from)).collect()
}

pub async fn proposals(Caller { server, .. }: Caller, call: Proposals) -> Result<Vec<Proposal>> {
    let session = server.sessions.find(&call.session)?;
    let message = review::commit_message(&session, &call.snapshot).await?;
    Ok(proposed(&server, &session, Some(&message)))
}

/// What a request that is about to open carries. It takes over from one about notes alone.
pub fn show(server: &Server, session: &Session, message: Option<&str>) -> Vec<Proposal> {
    withdraw(server, session, "its notes are now part of a review");
    proposed(server, session, message)
}

/// Asks about the notes of a session at rest that has no work left to approve them with.
///
/// A run's work may have been approved for a pull request, and so never land here.
pub fn offer(server: &Server, session: &Session) {
    let is_asking = server.inbox.of(session).iter().any(|open| {
        matches!(open.subject, Subject::Review | Subject::Memory) || !open.request.memory.is_empty()
    });
    let has_work = session.role() == Role::Agent && session.record.borrow().review.stat.files > 0;
    if is_asking || has_work || !session.takes_reviews() || session.state() == State::Working {
        return;
    }
    let memory = proposed(server, session, None);
    let Some(first) = memory.first().map(|note| headline(&note.text, HEADLINE_CHARS)) else {
        return;
    };
    let draft = Draft {
        kind: RequestKind::Memory,
        subject: Subject::Memory,
        summary: format!("{}: {first}", counted(memory.len(), "note")),
        detail: "Approving gives these notes to later sessions. Rejecting drops them.".to_owned(),
        snapshot: None,
    };
    inbox::open_with(server, session, draft, memory);
}

/// Withdraws the request about notes alone. They go on waiting.
pub fn withdraw(server: &Server, session: &Session, reason: &str) {
    inbox::withdraw(server, session, reason, |subject| *subject == Subject::Memory);
}

/// Takes a note back for its writer. What a person has been shown stays theirs to approve.
pub(super) fn retract(server: &Server, session: &Session, id: NoteId) {
    let shown: Vec<_> =
        server.inbox.of(session).into_iter().flat_map(|open| open.request.memory).collect();
    session.record.borrow_mut().memory.waiting.retain_mut(|waiting| {
        waiting.retracted |= waiting.note.id == id;
        !waiting.retracted || shown.contains(&Proposal::from(&waiting.note))
    });
}

/// Takes notes that a person has settled off the waiting list, and out of open requests.
pub(super) fn strike(server: &Server, session: &Session, ids: &[NoteId]) {
    session.record.borrow_mut().memory.waiting.retain(|waiting| !ids.contains(&waiting.note.id));
    inbox::strike_notes(server, session, ids);
    for open in server.inbox.unclaimed(session) {
        if open.subject == Subject::Memory && open.request.memory.is_empty() {
            let reason = "its notes have been settled".to_owned();
            inbox::close(server, session, open.request.id, Resolution::Withdrawn(reason));
            offer(server, session);
        }
    }
    server.save(session);
}

/// The waiting notes that are exactly as a person was shown them.
pub fn admitted_by(session: &Session, shown: &[Proposal]) -> Vec<MemoryNote> {
    let record = session.record.borrow();
    let waiting = record.memory.waiting.iter().map(|waiting| &waiting.note);
    waiting.filter(|note| shown.contains(&Proposal::from(*note))).cloned().collect()
}

pub async fn admit(server: &Rc<Server>, session: &Session, notes: Vec<MemoryNote>) -> Result<()> {
    let Some(repository) = notes.first().map(|note| note.repository.clone()) else { return Ok(()) };
    let ids: Vec<NoteId> = notes.iter().map(|note| note.id).collect();
    server.store.save_notes(notes, &server.paths).done().await?;
    strike(server, session, &ids);
    search::embed_soon(server, repository);
    Ok(())
}

/// Puts in the record what a landing will admit, so that the two are stored as one intent.
///
/// Where nothing was shown, the summary is the session's name, which the person chose it by.
pub async fn begin_landing(
    server: &Server,
    session: &Session,
    landing: &Landing,
    shown: Option<&[Proposal]>,
) -> Result<()> {
    let name = session.name().to_string();
    let summary = match shown {
        Some(shown) => shown.iter().find(|proposal| proposal.id.is_none()).map(|seen| &seen.text),
        None => Some(&name),
    };
    let summary = summary.filter(|_| is_given(server, session));
    let mut admitting = Vec::new();
    if let Some(Proposal { text, .. }) = summary.and_then(|text| summary_of(text)) {
        let repository = repository::of(server, session).await?;
        let note = draft(server, repository, NoteKind::Summary, text).await?;
        let commit = Some(landing.commit.short().to_owned());
        admitting.push(MemoryNote { session: Some(name), commit, ..note });
    }
    admitting.extend(admitted_by(session, shown.unwrap_or_default()));
    session.record.borrow_mut().memory.admitting = admitting;
    Ok(())
}

/// If the store fails, the notes go on waiting and are asked about again.
pub async fn end_landing(server: &Rc<Server>, session: &Session, has_landed: bool) {
    let notes = session.record.borrow().memory.admitting.clone();
    if has_landed {
        admit(server, session, notes).await.ok();
    }
    session.record.borrow_mut().memory.admitting.clear();
}

/// Approves a request about notes alone.
pub async fn approve(
    server: &Rc<Server>,
    session: &Session,
    request: &Request,
    shown: Option<Vec<Proposal>>,
) -> Result<Settled> {
    let notes = admitted_by(session, &shown.unwrap_or_default());
    if notes.is_empty() {
        return Err(Error::new("notes are approved only where they are shown in full")
            .hint(format!("on a terminal: agentmux approve {}", request.id)));
    }
    let summary = format!("added {} to memory", counted(notes.len(), "note"));
    admit(server, session, notes).await?;
    conclude(server, session, request, Resolution::Approved, summary).await
}

pub async fn reject(
    server: &Rc<Server>,
    session: &Rc<Session>,
    request: &Request,
    note: String,
) -> Result<Settled> {
    let ids: Vec<NoteId> = request.memory.iter().filter_map(|proposal| proposal.id).collect();
    strike(server, session, &ids);
    let summary = format!("dropped {}", counted(ids.len(), "note"));
    // An agent that has gone is not brought back only to hear this.
    if !note.trim().is_empty() && session.exit_code().is_none() {
        review::tell(server, session, format!("Your notes for memory were not kept: {note}"))
            .await?;
    }
    conclude(server, session, request, Resolution::Rejected, summary).await
}

async fn conclude(
    server: &Server,
    session: &Session,
    request: &Request,
    resolution: Resolution,
    summary: String,
) -> Result<Settled> {
    inbox::close(server, session, request.id, resolution);
    offer(server, session);
    server.save_for_good(session).await?;
    Ok(Settled { session: session.id, summary, landed: false })
}
