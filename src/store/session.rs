//! What is kept about a session.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::agent::AgentRecord;
use super::memory::MemoryRecord;
use super::publish::PublishRecord;
use super::review::ReviewRecord;
use super::run::{Headless, Role};
use super::{Pending, Row, Store};
use crate::agent::Profile;
use crate::config::RepositoryConfig;
use crate::error::{Context, Error, Result};
use crate::git::Workspace;
use crate::model::{
    Autonomy, Environment, Note, PaneId, SandboxKind, SessionId, SessionName, Split,
};
use crate::os::{Paths, SessionPaths, files};
use crate::sandbox::Sandbox;

#[derive(Clone, Serialize, Deserialize)]
pub struct SessionRecord {
    pub id: SessionId,
    pub name: SessionName,
    pub created: Timestamp,
    /// When it was removed, until it is restored.
    pub archived: Option<Timestamp>,
    /// An ordinary terminal has none.
    pub workspace: Option<Workspace>,
    pub launch: Arc<LaunchRecord>,
    /// The first of its leased ports.
    pub port: Option<u16>,
    /// The setup command, until it has run.
    pub setup: Option<String>,
    /// Its exit status, if that was not 0.
    pub setup_failure: Option<i32>,
    /// The first is the agent's.
    pub panes: Vec<PaneRecord>,
    pub agent: AgentRecord,
    pub review: ReviewRecord,
    /// Notes on lines that a person has not sent yet.
    pub notes: Vec<Note>,
    pub role: Role,
    pub headless: Option<Headless>,
    pub publish: PublishRecord,
    pub memory: MemoryRecord,
}

/// How a session was started. It never changes, so a resumed agent gets exactly the same.
#[derive(Clone, Serialize, Deserialize)]
pub struct LaunchRecord {
    pub cwd: PathBuf,
    pub profile: Profile,
    pub command: Vec<String>,
    pub model: Option<String>,
    pub instructions: Option<String>,
    pub autonomy: Autonomy,
    pub sandbox_kind: SandboxKind,
    pub sandbox: Sandbox,
    /// The creating command's environment, without secrets that the session was not given.
    pub host_env: Environment,
    /// The variables that the person asked to pass in.
    pub extra_env: Environment,
    pub commands: RepositoryConfig,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PaneRecord {
    pub id: PaneId,
    pub label: String,
    pub split: Option<(PaneId, Split)>,
    /// Shells and editors close when they end; a command's output stays to be read.
    pub closes_on_exit: bool,
    pub exit_code: Option<i32>,
}

impl Store {
    pub fn save_session(&self, record: SessionRecord) -> Pending<()> {
        self.keep(Row::Session(record.id.0), move |connection| write(connection, &record))
    }

    /// Also leaves a copy in the session's folder, from which a lost database is rebuilt.
    pub fn save_session_with_copy(
        &self,
        record: SessionRecord,
        paths: &SessionPaths,
    ) -> Pending<()> {
        let copy = paths.record();
        self.keep(Row::Session(record.id.0), move |connection| {
            write(connection, &record)?;
            files::replace(&copy, &serde_json::to_vec(&record)?)
        })
    }

    /// Removed sessions, the one that was removed last first.
    pub async fn archived_sessions(&self, paths: &Paths) -> Result<Vec<SessionRecord>> {
        let (which, paths) = ("archived > 0 ORDER BY archived DESC", paths.clone());
        let (records, unreadable) =
            self.run(move |connection| select(connection, which, &paths)).done().await?;
        unreadable.iter().for_each(|error| tracing::error!("{error}"));
        Ok(records)
    }

    pub fn forget_session(&self, id: SessionId) -> Pending<()> {
        self.keep(Row::Session(id.0), move |connection| {
            Ok(connection.execute("DELETE FROM sessions WHERE id = ?", [id.0]).map(drop)?)
        })
    }
}

/// The records that a condition picks. A damaged one gives way to its copy, or else to an error.
pub(super) fn select(
    connection: &Connection,
    which: &str,
    paths: &Paths,
) -> Result<(Vec<SessionRecord>, Vec<Error>)> {
    let query = format!("SELECT id, CAST(record AS BLOB) FROM sessions WHERE {which}");
    let mut statement = connection.prepare_cached(&query)?;
    let (mut records, mut unreadable) = (Vec::new(), Vec::new());
    for row in statement.query_map([], |row| <(u32, Vec<u8>)>::try_from(row))? {
        let (id, json) = row?;
        let own = paths.session(id);
        let record = serde_json::from_slice(&json).or_else(|cause| read_copy(&own).ok_or(cause));
        let attempt =
            || format!("cannot read the session whose files are in {}", own.root.display());
        match record.with_context(attempt) {
            Ok(record) => records.push(record),
            Err(error) => unreadable.push(error),
        }
    }
    Ok((records, unreadable))
}

/// A copy can be old, so it says nothing of what is still to be started or typed.
pub(super) fn read_copy(paths: &SessionPaths) -> Option<SessionRecord> {
    let mut record: SessionRecord =
        serde_json::from_slice(&std::fs::read(paths.record()).ok()?).ok()?;
    record.agent.driver = record.setup.is_none().then(Default::default);
    record.agent.launching = None;
    record.agent.queue.clear();
    Some(record)
}

pub(super) fn write(connection: &Connection, record: &SessionRecord) -> Result<()> {
    let archived = record.archived.map_or(0, |time| time.as_microsecond());
    connection
        .prepare_cached("INSERT OR REPLACE INTO sessions (id, archived, record) VALUES (?, ?, ?)")?
        .execute(params![record.id.0, archived, serde_json::to_string(record)?])?;
    Ok(())
}
