//! Opens the database, migrates it, and recovers from one that is damaged.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode};
use rusqlite_migration::{M, Migrations};

use super::{OpenRequest, SessionRecord, Store, select_readable, session};
use crate::error::{Context, Error, Result};
use crate::os::Paths;

/// Each step is applied once, in order. A released step never changes.
const MIGRATIONS: &[M<'static>] = &[
    M::up(
        "CREATE TABLE sessions (
         id INTEGER PRIMARY KEY AUTOINCREMENT,
         archived INTEGER NOT NULL,
         record TEXT NOT NULL
     );
     CREATE INDEX sessions_by_archived ON sessions (archived);
     CREATE TABLE requests (
         id INTEGER PRIMARY KEY AUTOINCREMENT,
         record TEXT NOT NULL,
         resolution TEXT
     );
     CREATE INDEX open_requests ON requests (id) WHERE resolution IS NULL;",
    ),
    M::up(super::run::TABLES),
    M::up(super::memory::TABLES),
    M::up(super::chat::TABLES),
    M::up(super::past_run::TABLES),
];

/// The store, and what a starting server needs from it.
pub struct Opened {
    pub store: Store,
    pub sessions: Vec<SessionRecord>,
    pub requests: Vec<OpenRequest>,
    pub last_session_id: u32,
    pub last_request_id: u32,
    /// What the person should hear about a database that was damaged.
    pub notice: Option<String>,
}

impl Store {
    pub fn open(paths: &Paths) -> Result<Opened> {
        let path = paths.database();
        let attempt = || format!("cannot open {}", path.display());
        let kept =
            is_damaged(&path).then(|| keep_aside(&path)).transpose().with_context(attempt)?;
        let connection = connect(&path).with_context(attempt)?;
        super::note_copies::restore(&connection, &paths.notes()).with_context(attempt)?;
        let (recovered, last_folder) =
            recover_sessions(&connection, paths).with_context(attempt)?;
        let notice = kept.map(|kept| {
            format!(
                "the state database was damaged, and is kept at {}; every workspace is still in {}, \
                 and {} came back from there",
                kept.display(),
                paths.sessions().display(),
                crate::model::text::counted(recovered, "session"),
            )
        });
        let (sessions, unreadable) =
            session::select(&connection, "archived = 0 ORDER BY id", paths)
                .with_context(attempt)?;
        let open = "SELECT record FROM requests WHERE resolution IS NULL";
        let mut requests: Vec<OpenRequest> =
            select_readable(&connection, open, []).with_context(attempt)?;
        let live: HashSet<_> = sessions.iter().map(|session| session.id).collect();
        requests.retain(|open| live.contains(&open.request.session_id));
        let notices = notice.into_iter().chain(unreadable.into_iter().map(|error| error.message));
        Ok(Opened {
            sessions,
            requests,
            last_session_id: last_id(&connection, "sessions")?.max(last_folder),
            last_request_id: last_id(&connection, "requests")?,
            notice: notices.reduce(|first, next| format!("{first}; {next}")),
            store: Self::start(connection)?,
        })
    }
}

fn connect(path: &Path) -> Result<Connection> {
    // It holds the keys that sessions were given, and SQLite's other files take its mode.
    fs::File::options().create(true).append(true).mode(0o600).open(path)?;
    let mut connection = Connection::open(path)?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() {
        return Err(Error::new("a newer agentmux wrote it").hint("install that version again"));
    }
    // Migrating first puts the tables in the file itself, so an empty file is always a damaged one.
    Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;",
    )?;
    Ok(connection)
}

fn is_damaged(path: &Path) -> bool {
    let Ok(metadata) = fs::metadata(path) else { return false };
    // SQLite would take an empty file for a new database, and delete the log beside it.
    if metadata.len() == 0 {
        return true;
    }
    let verdict = Connection::open(path).and_then(|connection| {
        connection.pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))
    });
    match verdict {
        Ok(verdict) => verdict != "ok",
        Err(cause) => matches!(
            cause.sqlite_error_code(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        ),
    }
}

fn keep_aside(path: &Path) -> Result<PathBuf> {
    let kept = format!("db.damaged-{}", jiff::Timestamp::now().as_millisecond());
    for suffix in ["-wal", "-shm", ""] {
        let file = path.with_extension(format!("db{suffix}"));
        if file.exists() {
            fs::rename(file, path.with_extension(format!("{kept}{suffix}")))?;
        }
    }
    Ok(path.with_extension(kept))
}

/// Takes in sessions that only their folders know of. Gives their number, and the highest id seen.
fn recover_sessions(connection: &Connection, paths: &Paths) -> Result<(usize, u32)> {
    let ids: Vec<u32> = paths.session_ids().collect();
    let mut known = connection.prepare("SELECT 1 FROM sessions WHERE id = ?")?;
    let mut recovered = 0;
    for &id in &ids {
        if !known.exists([id])?
            && let Some(record) = session::read_copy(&paths.session(id))
        {
            session::write(connection, &record)?;
            super::memory::reserve_ids(connection, &record.memory)?;
            recovered += 1;
        }
    }
    Ok((recovered, ids.into_iter().max().unwrap_or(0)))
}

fn last_id(connection: &Connection, table: &str) -> Result<u32> {
    let query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?";
    Ok(connection.query_row(query, [table], |row| row.get(0))?)
}
