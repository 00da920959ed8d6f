//! Approved notes, their words and their vectors.
//!
//! A note that waits for approval is in its session's record and never in these tables, so no
//! query here can give one to another session.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Pending, Store, note_copies, select_json};
use crate::error::Result;
use crate::memory::{Scores, Vector, indexed};
use crate::model::memory::{MemoryNote, NoteKind, Repository};
use crate::model::{NoteId, SessionId};
use crate::os::Paths;

const SUMMARIES_KEPT: u32 = 1_000;

pub(super) const TABLES: &str = "
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        repository TEXT NOT NULL,
        kind TEXT NOT NULL,
        text TEXT NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX notes_by_repository ON notes (repository, kind);
    CREATE INDEX notes_by_identity ON notes (record ->> '$.repository_identity', repository);
    CREATE VIRTUAL TABLE note_words USING fts5(words, tokenize = 'porter unicode61 remove_diacritics 2');
    CREATE TABLE note_vectors (note INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);
    CREATE TRIGGER forget_note AFTER DELETE ON notes BEGIN
        DELETE FROM note_words WHERE rowid = old.id;
        DELETE FROM note_vectors WHERE note = old.id;
    END;";

/// A session's part in its repository's memory. A run holds that of its steps.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryRecord {
    /// The start of the task, which is the summary where the agent wrote no commit message.
    pub task: Option<String>,
    pub waiting: Vec<Waiting>,
    /// What the landing that is under way admits, if it goes through.
    pub admitting: Vec<MemoryNote>,
}

/// A note never changes while it waits: a correction is another note.
#[derive(Clone, Serialize, Deserialize)]
pub struct Waiting {
    pub note: MemoryNote,
    pub writer: SessionId,
    /// Its writer has taken it back, but a review that is open had shown it.
    pub retracted: bool,
}

impl MemoryRecord {
    pub fn notes(&self) -> impl Iterator<Item = &MemoryNote> {
        self.waiting.iter().filter(|waiting| !waiting.retracted).map(|waiting| &waiting.note)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Moving {
    All,
    /// Another repository may have had the same path, before or since.
    ItsOwn,
}

fn key(repository: &Path) -> String {
    repository.to_string_lossy().into_owned()
}

impl Store {
    /// An id that no note has had.
    pub async fn new_note_id(&self) -> Result<NoteId> {
        let reserve = |connection: &mut Connection| {
            let insert = "INSERT INTO notes VALUES (NULL, '', '', '', '{}') RETURNING id";
            let transaction = connection.transaction()?;
            let id = transaction.query_row(insert, [], |row| row.get(0))?;
            transaction.execute("DELETE FROM notes WHERE id = ?", [id])?;
            transaction.commit()?;
            Ok(NoteId(id))
        };
        self.run(reserve).done().await
    }

    /// Stores notes as approved. Each replaces any with its id or its text, so this can be repeated.
    pub fn save_notes(&self, notes: Vec<MemoryNote>, paths: &Paths) -> Pending<()> {
        self.change_notes(notes, paths, |connection, note| {
            write(connection, &MemoryNote { pending: false, ..note })
        })
    }

    pub fn remove_notes(&self, notes: Vec<MemoryNote>, paths: &Paths) -> Pending<()> {
        self.change_notes(notes, paths, |connection, note| remove(connection, note.id))
    }

    fn change_notes(
        &self,
        notes: Vec<MemoryNote>,
        paths: &Paths,
        change: fn(&Connection, MemoryNote) -> Result<()>,
    ) -> Pending<()> {
        let copies = paths.notes();
        self.run(move |connection| {
            let repositories: BTreeSet<_> =
                notes.iter().map(|note| key(&note.repository)).collect();
            let transaction = connection.transaction()?;
            notes.into_iter().try_for_each(|note| change(&transaction, note))?;
            note_copies::commit(transaction, repositories, &copies)
        })
    }

    /// Gives a repository the notes that are kept under another path, and says how many there were.
    pub fn move_notes(
        &self,
        from: &Path,
        to: &Repository,
        moving: Moving,
        paths: &Paths,
    ) -> Pending<usize> {
        let update = "UPDATE notes SET repository = ?2,
            record = json_set(record, '$.repository', ?2, '$.repository_identity', ?3)
            WHERE repository = ?1 AND (?4 OR record ->> '$.repository_identity' = ?3)";
        let (from, to, identity) = (key(from), key(&to.path), to.identity.clone());
        let copies = paths.notes();
        self.run(move |connection| {
            let transaction = connection.transaction()?;
            let moved =
                transaction.execute(update, params![from, to, identity, moving == Moving::All])?;
            note_copies::commit(transaction, [to, from], &copies).map(|()| moved)
        })
    }

    /// The other paths at which notes were written for this very repository.
    pub async fn former_paths(&self, repository: &Repository) -> Result<Vec<PathBuf>> {
        let query = "SELECT json_quote(repository) FROM notes
            WHERE record ->> '$.repository_identity' = ? AND repository != ? GROUP BY repository";
        let terms = (repository.identity.clone(), key(&repository.path));
        self.run(move |connection| select_json(connection, query, terms)).done().await
    }

    /// Those of these notes that exist, in the same order.
    pub async fn notes_by_id(&self, ids: Vec<NoteId>) -> Result<Vec<MemoryNote>> {
        let query =
            "SELECT record FROM json_each(?) AS wanted JOIN notes ON notes.id = wanted.value
            ORDER BY wanted.key";
        let ids = serde_json::to_string(&ids)?;
        self.run(move |connection| select_json(connection, query, [ids])).done().await
    }

    /// Newest first.
    pub async fn notes(
        &self,
        repository: Option<&Path>,
        kind: Option<NoteKind>,
        limit: u32,
    ) -> Result<Vec<MemoryNote>> {
        let query = "SELECT record FROM notes
            WHERE (?1 IS NULL OR repository = ?1) AND (?2 IS NULL OR kind = ?2) ORDER BY id DESC LIMIT ?3";
        let terms = (repository.map(key), kind.map(NoteKind::as_str), limit);
        self.run(move |connection| select_json(connection, query, terms)).done().await
    }

    /// Summaries are left out, since the oldest make way by themselves.
    pub async fn count_notes(&self, repository: &Path) -> Result<u32> {
        let query = "SELECT count(*) FROM notes WHERE repository = ? AND kind != 'summary'";
        let terms = [key(repository)];
        self.run(move |connection| Ok(connection.query_row(query, terms, |row| row.get(0))?))
            .done()
            .await
    }

    /// BM25 scores of the notes that match an FTS5 expression.
    pub async fn match_words(&self, repository: &Path, expression: String) -> Result<Scores> {
        let query =
            "SELECT id, -bm25(note_words) FROM note_words CROSS JOIN notes ON id = note_words.rowid
            WHERE note_words MATCH ? AND repository = ?";
        let terms = [expression, key(repository)];
        let score = move |connection: &mut Connection| {
            let mut statement = connection.prepare(query)?;
            let rows = statement.query_map(terms, |row| Ok((NoteId(row.get(0)?), row.get(1)?)))?;
            Ok(rows.collect::<Result<_, _>>()?)
        };
        self.run(score).done().await
    }

    /// The likeness to `wanted` of each note that has a vector of the same model and size.
    pub async fn match_meaning(
        &self,
        repository: &Path,
        model: String,
        wanted: Vector,
    ) -> Result<Scores> {
        let query = "SELECT id, vector FROM notes JOIN note_vectors ON note = id
            WHERE repository = ? AND model = ? AND length(vector) = ?";
        let terms = (key(repository), model, wanted.byte_count() as i64);
        let score = move |connection: &mut Connection| {
            let mut statement = connection.prepare(query)?;
            let rows = statement.query_map(terms, |row| {
                Ok((NoteId(row.get(0)?), wanted.likeness(row.get_ref(1)?.as_blob()?)))
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        };
        self.run(score).done().await
    }

    /// Some notes that have no vector of this model, or none of this size. Newest first.
    pub async fn notes_without_vector(
        &self,
        repository: PathBuf,
        (model, byte_count): (String, Option<usize>),
        limit: u32,
    ) -> Result<Vec<MemoryNote>> {
        let query = "SELECT record FROM notes WHERE repository = ?1 AND NOT EXISTS (
            SELECT 1 FROM note_vectors WHERE note = id AND model = ?2 AND (?3 IS NULL OR length(vector) = ?3)
        ) ORDER BY id DESC LIMIT ?4";
        let terms = (key(&repository), model, byte_count.map(|count| count as i64), limit);
        self.run(move |connection| select_json(connection, query, terms)).done().await
    }

    /// A note that has changed since it was read is passed over.
    pub fn save_vectors(&self, model: String, vectors: Vec<(MemoryNote, Vector)>) -> Pending<()> {
        let insert = "INSERT OR REPLACE INTO note_vectors SELECT id, ?, ? FROM notes WHERE id = ? AND text = ?";
        self.run(move |connection| {
            let transaction = connection.transaction()?;
            for (note, vector) in vectors {
                transaction
                    .execute(insert, params![model, vector.to_bytes(), note.id.0, note.text])?;
            }
            Ok(transaction.commit()?)
        })
    }
}

fn remove(connection: &Connection, id: NoteId) -> Result<()> {
    connection.prepare_cached("DELETE FROM notes WHERE id = ?")?.execute([id.0])?;
    Ok(())
}

/// Replaces any note with its id.
pub(super) fn insert(connection: &Connection, note: &MemoryNote) -> Result<()> {
    remove(connection, note.id)?;
    let (id, record) = (note.id.0, serde_json::to_string(note)?);
    let row = params![id, key(&note.repository), note.kind.as_str(), note.text, record];
    connection.prepare_cached("INSERT INTO notes VALUES (?, ?, ?, ?, ?)")?.execute(row)?;
    let mut words =
        connection.prepare_cached("INSERT INTO note_words (rowid, words) VALUES (?, ?)")?;
    words.execute(params![id, indexed(&note.text)])?;
    Ok(())
}

fn write(connection: &Connection, note: &MemoryNote) -> Result<()> {
    let repository = key(&note.repository);
    // Two landings may have the same summary, and both happened.
    if note.kind != NoteKind::Summary {
        let replace = "DELETE FROM notes WHERE repository = ? AND text = ? AND kind != 'summary'";
        connection.execute(replace, params![repository, note.text])?;
    }
    insert(connection, note)?;
    let prune = "DELETE FROM notes WHERE id IN (
        SELECT id FROM notes WHERE repository = ? AND kind = 'summary' ORDER BY id DESC LIMIT -1 OFFSET ?)";
    connection.execute(prune, params![repository, SUMMARIES_KEPT])?;
    Ok(())
}

/// After the loss of a database, keeps new ids clear of those in the records that came back.
pub(super) fn reserve_ids(connection: &Connection, record: &MemoryRecord) -> Result<()> {
    for waiting in &record.waiting {
        let insert = "INSERT OR IGNORE INTO notes VALUES (?, '', '', '', '{}')";
        connection.execute(insert, [waiting.note.id.0])?;
    }
    connection.execute("DELETE FROM notes WHERE repository = ''", [])?;
    Ok(())
}
