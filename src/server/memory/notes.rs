//! What a person can do with memory.

use std::rc::Rc;

use super::search::{self, PATIENCE};
use super::{approval, draft, repository};
use crate::error::{Error, Result};
use crate::model::NoteId;
use crate::model::memory::{MemoryNote, note_text};
use crate::protocol::memory::{
    AddNote, AdoptNotes, EditNote, FindNote, Found, ListNotes, RemoveNotes, SearchNotes,
};
use crate::server::{Caller, Server};
use crate::session::Session;
use crate::store::memory::Moving;

/// What one reply can carry.
const MOST_LISTED: u32 = 5_000;

pub async fn list(Caller { server, .. }: Caller, call: ListNotes) -> Result<Vec<MemoryNote>> {
    let repository = match call.place {
        Some(place) => Some(repository::at(&server, place).await?.path),
        None => None,
    };
    let mut notes = server.store.notes(repository.as_deref(), None, MOST_LISTED).await?;
    let is_here =
        |note: &&MemoryNote| repository.as_ref().is_none_or(|here| *here == note.repository);
    for session in server.sessions.all() {
        notes.extend(session.record.borrow().memory.notes().filter(is_here).cloned());
    }
    notes.sort_by_key(|note| note.id);
    Ok(notes)
}

/// A note, with the session in which it waits if it does.
async fn locate(server: &Server, id: NoteId) -> Result<(MemoryNote, Option<Rc<Session>>)> {
    let waiting = server.sessions.find_map(|session| {
        let record = session.record.borrow();
        let found = record.memory.waiting.iter().find(|waiting| waiting.note.id == id)?;
        Some((found.note.clone(), Some(Rc::clone(session))))
    });
    let approved = server.store.notes_by_id(vec![id]).await?.pop().map(|note| (note, None));
    waiting.or(approved).ok_or_else(|| {
        Error::new(format!("there is no note {id}")).hint("list them: agentmux memory list")
    })
}

pub async fn find(Caller { server, .. }: Caller, call: FindNote) -> Result<MemoryNote> {
    Ok(locate(&server, call.id).await?.0)
}

pub async fn search(Caller { server, .. }: Caller, call: SearchNotes) -> Result<Found> {
    server.settings.reload(&server.paths)?;
    let repository = repository::at(&server, call.place).await?.path;
    search::rank(&server, &repository, &call.query, call.limit, Some(PATIENCE)).await
}

pub async fn add(Caller { server, .. }: Caller, call: AddNote) -> Result<MemoryNote> {
    let (text, repository) = (note_text(&call.text)?, repository::at(&server, call.place).await?);
    save(&server, draft(&server, repository, call.kind, text).await?).await
}

pub async fn edit(Caller { server, .. }: Caller, call: EditNote) -> Result<MemoryNote> {
    let (note, holder) = locate(&server, call.id).await?;
    let (kind, text) = (call.kind.unwrap_or(note.kind), call.text.as_ref().unwrap_or(&note.text));
    let note = MemoryNote { kind, text: note_text(text)?, pending: false, ..note };
    let saved = save(&server, note).await?;
    holder.inspect(|session| approval::strike(&server, session, &[call.id]));
    Ok(saved)
}

async fn save(server: &Rc<Server>, note: MemoryNote) -> Result<MemoryNote> {
    server.store.save_notes(vec![note.clone()], &server.paths).done().await?;
    search::embed_soon(server, note.repository.clone());
    Ok(note)
}

pub async fn remove(Caller { server, .. }: Caller, call: RemoveNotes) -> Result<Vec<MemoryNote>> {
    let mut found = Vec::new();
    for id in call.ids {
        found.push(locate(&server, id).await?);
    }
    for (note, holder) in &found {
        holder.iter().for_each(|session| approval::strike(&server, session, &[note.id]));
    }
    let notes: Vec<_> = found.into_iter().map(|(note, _)| note).collect();
    server.store.remove_notes(notes.clone(), &server.paths).done().await?;
    Ok(notes)
}

pub async fn adopt(Caller { server, .. }: Caller, call: AdoptNotes) -> Result<usize> {
    let repository = repository::at(&server, call.place).await?;
    let from = server.store.notes_by_id(vec![call.like]).await?.pop().ok_or_else(|| {
        Error::new(format!("there is no approved note {}", call.like))
            .hint("list those of every repository: agentmux memory list --all")
    })?;
    if from.repository == repository.path {
        return Err(Error::new(format!("note {} is this repository's already", call.like)));
    }
    server.store.move_notes(&from.repository, &repository, Moving::All, &server.paths).done().await
}
