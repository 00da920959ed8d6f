//! Calls about a repository's memory.

use serde::{Deserialize, Serialize};

use super::{Here, Target, calls};
use crate::model::memory::{MemoryNote, NoteKind, Proposal};
use crate::model::{NoteId, SnapshotId};

calls! {
    reads "memory.list": ListNotes => Vec<MemoryNote>;
    reads "memory.find": FindNote => MemoryNote;
    reads "memory.search": SearchNotes => Found;
    reads "memory.proposals": Proposals => Vec<Proposal>;
    writes "memory.add": AddNote => MemoryNote;
    writes "memory.edit": EditNote => MemoryNote;
    writes "memory.remove": RemoveNotes => Vec<MemoryNote>;
    writes "memory.adopt": AdoptNotes => usize;

    writes "memory.remember": Remember => Option<NoteId>;
    reads "memory.recall": Recall => Vec<MemoryNote>;
}

/// The latest 5,000, oldest first, with those that wait for approval. Without a place, of every repository.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListNotes {
    pub place: Option<Here>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FindNote {
    pub id: NoteId,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SearchNotes {
    pub place: Here,
    pub query: String,
    pub limit: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    /// Best first.
    pub notes: Vec<MemoryNote>,
    /// Why only words were matched, although embeddings are configured.
    pub fallback: Option<String>,
}

/// What to show before landing a snapshot that no request offers.
#[derive(Debug, Serialize, Deserialize)]
pub struct Proposals {
    pub session: Target,
    pub snapshot: SnapshotId,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AddNote {
    pub place: Here,
    pub kind: NoteKind,
    pub text: String,
}

/// Changes a note. One that was waiting is thereby approved.
#[derive(Debug, Serialize, Deserialize)]
pub struct EditNote {
    pub id: NoteId,
    pub kind: Option<NoteKind>,
    pub text: Option<String>,
}

/// Removes all of these, or none if one is unknown.
#[derive(Debug, Serialize, Deserialize)]
pub struct RemoveNotes {
    pub ids: Vec<NoteId>,
}

/// Moves all the approved notes of another repository to this place, and counts them.
#[derive(Debug, Serialize, Deserialize)]
pub struct AdoptNotes {
    pub place: Here,
    /// Any one of them. It names a repository even when that has gone.
    pub like: NoteId,
}

/// From a session: proposes a note, takes back one of its own that is waiting, or both.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remember {
    pub kind: NoteKind,
    pub text: String,
    pub replaces: Option<NoteId>,
}

/// From a session: its repository's approved notes, and its own that are waiting.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recall {
    pub query: String,
}
