//! What a session can do with memory. The socket says which session, and so which repository.

use std::rc::Rc;

use super::search::{self, PATIENCE};
use super::{approval, draft, is_given, repository};
use crate::agent::redact;
use crate::error::{Error, Result};
use crate::memory::share_a_word;
use crate::model::memory::{MemoryNote, NoteKind, note_text};
use crate::model::{NoteId, State};
use crate::protocol::memory::{Recall, Remember};
use crate::server::{Server, SessionCaller};
use crate::session::Session;
use crate::store::memory::Waiting;

/// Few enough that a person reads them.
const MAX_WAITING: usize = 10;
const MOST_RECALLED: usize = 6;

/// The session whose review a note goes into: for a step, its run.
fn holder(server: &Server, session: &Rc<Session>) -> Result<Rc<Session>> {
    if !is_given(server, session) {
        return Err(Error::new("this session has no memory").hint(
            "it needs a repository, and `enabled` under [memory] in the user's config.toml",
        ));
    }
    let run = session.role().member_of();
    run.map_or_else(|| Ok(Rc::clone(session)), |run| server.sessions.find(&run.into()))
}

fn own_notes(holder: &Session, writer: &Session) -> Vec<MemoryNote> {
    let record = holder.record.borrow();
    let waiting = record.memory.waiting.iter();
    let own = waiting.filter(|waiting| waiting.writer == writer.id && !waiting.retracted);
    own.map(|waiting| waiting.note.clone()).collect()
}

pub async fn remember(caller: SessionCaller, call: Remember) -> Result<Option<NoteId>> {
    let SessionCaller { server, session } = &caller;
    let holder = holder(server, session)?;
    let _proposing = server.memory.proposing.lock().await;
    if let Some(id) = call.replaces
        && own_notes(&holder, session).iter().all(|note| note.id != id)
    {
        return Err(Error::new(format!("note {id} is not one of yours that waits for approval"))
            .hint("only a person can change an approved note"));
    }
    let only_retracts = call.replaces.is_some() && call.text.trim().is_empty();
    let id = if only_retracts { None } else { Some(propose(&caller, &holder, &call).await?) };
    if let Some(replaced) = call.replaces.filter(|replaced| Some(*replaced) != id) {
        approval::retract(server, &holder, replaced);
    }
    server.save_for_good(&holder).await?;
    // No turn is going to end and bring it up.
    let is_at_rest = matches!(holder.state(), State::Idle | State::Done | State::Exited);
    if is_at_rest && !holder.record.borrow().review.due {
        approval::offer(server, &holder);
    }
    Ok(id)
}

async fn propose(caller: &SessionCaller, holder: &Session, call: &Remember) -> Result<NoteId> {
    let SessionCaller { server, session } = caller;
    if call.kind == NoteKind::Summary {
        return Err(Error::usage("a summary is drawn from the commit message when work lands"));
    }
    let text = note_text(&redact(&note_text(&call.text)?))?;
    let is_same = |note: &MemoryNote| note.text == text && note.kind == call.kind;
    if let Some(same) = own_notes(holder, session).into_iter().find(is_same) {
        return Ok(same.id);
    }
    if holder.record.borrow().memory.notes().count() >= MAX_WAITING && call.replaces.is_none() {
        return Err(Error::new(format!("{MAX_WAITING} notes are waiting for approval already"))
            .hint("replace one of them"));
    }
    let note = draft(server, repository::of(server, holder).await?, call.kind, text).await?;
    let note = MemoryNote { session: Some(session.name().to_string()), pending: true, ..note };
    let (id, waiting) = (note.id, Waiting { note, writer: session.id, retracted: false });
    holder.record.borrow_mut().memory.waiting.push(waiting);
    Ok(id)
}

pub async fn recall(caller: SessionCaller, Recall { query }: Recall) -> Result<Vec<MemoryNote>> {
    let SessionCaller { server, session } = &caller;
    let holder = holder(server, session)?;
    // A query would otherwise be a way to send text out of a sandbox that has no network.
    let patience = session.launch.sandbox.has_network().then_some(PATIENCE);
    let repository = repository::of(server, &holder).await?;
    let found = search::rank(server, &repository.path, &query, MOST_RECALLED, patience).await?;
    let mut own = own_notes(&holder, session);
    own.retain(|note| query.trim().is_empty() || share_a_word(&query, &note.text));
    Ok([found.notes, own].concat())
}
