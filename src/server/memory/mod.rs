//! A repository's memory: a person's calls, an agent's calls, and the approval between them.

mod agent;
mod approval;
mod notes;
mod repository;
mod search;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Instant;

use tokio::sync::Mutex;

pub use approval::{
    admit, admitted_by, approve, begin_landing, end_landing, offer, reject, show, withdraw,
};
pub use search::brief;

use super::router::Router;
use super::{Caller, Server, SessionCaller};
use crate::agent::redact;
use crate::error::{Error, Result};
use crate::model::memory::{MemoryNote, NoteKind, Proposal, Repository, opening};
use crate::session::Session;
use crate::store::memory::MemoryRecord;

const MAX_NOTES: u32 = 2_000;

pub fn routes(router: &mut Router<Caller>) {
    router.on(notes::list).on(notes::find).on(notes::search).on(approval::proposals);
    router.on(notes::add).on(notes::edit).on(notes::remove).on(notes::adopt);
}

pub fn session_routes(router: &mut Router<SessionCaller>) {
    router.on(agent::remember).on(agent::recall);
}

#[derive(Default)]
pub struct Memory {
    /// Held while notes are given vectors, so that none is paid for twice.
    embedding: Mutex<()>,
    /// Held while a session's note is checked and given its id.
    proposing: Mutex<()>,
    /// One for each query that is with the endpoint.
    asking: Rc<()>,
    /// When the embeddings endpoint last failed, or was too slow for a new session.
    let_down: Cell<Option<Instant>>,
}

pub fn is_given(server: &Server, session: &Session) -> bool {
    session.has_repository() && server.settings.current().memory.enabled
}

pub fn record_for(task: Option<&str>) -> MemoryRecord {
    MemoryRecord {
        task: task.and_then(summary_of).map(|summary| summary.text),
        ..Default::default()
    }
}

fn summary_of(text: &str) -> Option<Proposal> {
    Proposal::summary(&redact(opening(text)))
}

/// A note with an id of its own, which is stored nowhere yet.
async fn draft(
    server: &Server,
    Repository { path, identity }: Repository,
    kind: NoteKind,
    text: String,
) -> Result<MemoryNote> {
    if kind != NoteKind::Summary && server.store.count_notes(&path).await? >= MAX_NOTES {
        return Err(Error::new(format!("this repository has its limit of {MAX_NOTES} notes"))
            .hint("a person can remove some: agentmux memory rm ID"));
    }
    Ok(MemoryNote {
        id: server.store.new_note_id().await?,
        kind,
        text,
        session: None,
        commit: None,
        time: jiff::Timestamp::now(),
        pending: false,
        repository: path,
        repository_identity: identity,
    })
}
