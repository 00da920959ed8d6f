//! What is kept about runs and schedules. A run's rows go when its session's does.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Pending, Store, select_json, select_readable};
use crate::agent::Profile;
use crate::error::Result;
use crate::model::chat::Speaker;
use crate::model::{Environment, SessionId, SessionName};
use crate::schedule::Timetable;
use crate::workflow::{Moment, Run, Ticket, Workflow};

const MOMENTS_KEPT: u64 = 2_000;

pub(super) const TABLES: &str = "
    CREATE TABLE run_terms (session INTEGER PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE run_states (session INTEGER PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE run_moments (
        session INTEGER NOT NULL,
        number INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (session, number)
    );
    CREATE TRIGGER forget_run AFTER DELETE ON sessions BEGIN
        DELETE FROM run_terms WHERE session = old.id;
        DELETE FROM run_states WHERE session = old.id;
        DELETE FROM run_moments WHERE session = old.id;
    END;
    CREATE TABLE schedules (name TEXT PRIMARY KEY, record TEXT NOT NULL);";

/// What a session is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// An ordinary one.
    #[default]
    Agent,
    /// It holds a run's workspace, and its pane shows the timeline.
    Run,
    /// It holds the workspace of one branch of a parallel block.
    Lane { run: SessionId, lane: usize },
    /// It gives one step a sandbox, a conversation and a pane, in its lane's workspace.
    Step { run: SessionId, step: usize },
    /// It only says why a schedule could not start its run.
    Notice,
    /// It answers one person's plain words from chat, and has no workspace.
    Concierge(Speaker),
}

/// The profile that a concierge is listed under.
pub const CONCIERGE_LABEL: &str = "concierge";

impl Role {
    /// The run that it is a part of. Such a session is not listed, and goes when the run does.
    pub fn member_of(self) -> Option<SessionId> {
        match self {
            Self::Lane { run, .. } | Self::Step { run, .. } => Some(run),
            Self::Agent | Self::Run | Self::Notice | Self::Concierge(_) => None,
        }
    }
}

/// The latest process that a session ran for a run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Headless {
    pub ticket: Ticket,
    /// How much of its stdout and its stderr the pane has shown.
    pub shown: [u64; 2],
    pub exit_code: Option<i32>,
}

/// What a run was started with. Later changes to the file or the profiles do not reach it.
#[derive(Serialize, Deserialize)]
pub struct Terms {
    pub workflow: Workflow,
    pub task: String,
    /// By the names under `agents`.
    pub profiles: BTreeMap<String, Profile>,
    /// The starting command's environment, without secrets that no step is given.
    pub env: Environment,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ScheduleRecord {
    pub name: SessionName,
    pub timetable: Timetable,
    /// The call that starts its run, as the protocol writes it.
    pub start: serde_json::Value,
    /// Its latest run, or the notice that there is none.
    pub last: Option<SessionId>,
    /// Its runs before that one which were still sessions when it started.
    #[serde(default)]
    pub earlier: Vec<SessionId>,
}

impl Store {
    pub fn save_terms(&self, session: SessionId, terms: std::sync::Arc<Terms>) -> Pending<usize> {
        self.run(move |connection| {
            let insert = "INSERT OR REPLACE INTO run_terms (session, record) VALUES (?, ?)";
            Ok(connection.execute(insert, params![session.0, serde_json::to_string(&terms)?])?)
        })
    }

    /// Stores a run's state together with the moments that led to it, which follow number `after`.
    pub fn save_run(
        &self,
        session: SessionId,
        run: Run,
        after: u64,
        moments: Vec<(Timestamp, Moment)>,
    ) -> Pending<()> {
        self.run(move |connection| {
            let transaction = connection.transaction()?;
            transaction
                .prepare_cached("INSERT OR REPLACE INTO run_states (session, record) VALUES (?, ?)")?
                .execute(params![session.0, serde_json::to_string(&run)?])?;
            for (number, moment) in (after as i64 + 1..).zip(&moments) {
                transaction
                    .prepare_cached("INSERT OR REPLACE INTO run_moments (session, number, record) VALUES (?, ?, ?)")?
                    .execute(params![session.0, number, serde_json::to_string(moment)?])?;
            }
            transaction
                .prepare_cached("DELETE FROM run_moments WHERE session = ? AND number <= ?")?
                .execute(params![session.0, after.saturating_sub(MOMENTS_KEPT) as i64])?;
            Ok(transaction.commit()?)
        })
    }

    /// A run's terms, its state if it has taken a step, and the number of its latest moment.
    pub async fn load_run(&self, session: SessionId) -> Result<Option<(Terms, Option<Run>, u64)>> {
        let load = move |connection: &mut rusqlite::Connection| {
            let query = |table| format!("SELECT record FROM {table} WHERE session = ?");
            let terms = select_json(connection, &query("run_terms"), [session.0])?.pop();
            let run = select_json(connection, &query("run_states"), [session.0])?.pop();
            let latest = "SELECT coalesce(max(number), 0) FROM run_moments WHERE session = ?";
            let latest: i64 = connection.query_row(latest, [session.0], |row| row.get(0))?;
            Ok(terms.map(|terms| (terms, run, latest as u64)))
        };
        self.run(load).done().await
    }

    /// The moments with numbers above `after`, up to and including `until`.
    pub async fn moments(
        &self,
        session: SessionId,
        after: u64,
        until: u64,
    ) -> Result<Vec<(Timestamp, Moment)>> {
        let query = "SELECT record FROM run_moments WHERE session = ? AND number > ? AND number <= ? ORDER BY number";
        self.run(move |connection| {
            select_json(connection, query, params![session.0, after as i64, until as i64])
        })
        .done()
        .await
    }

    pub async fn schedules(&self) -> Result<Vec<ScheduleRecord>> {
        self.run(|connection| select_readable(connection, "SELECT record FROM schedules", []))
            .done()
            .await
    }

    pub fn save_schedule(&self, schedule: ScheduleRecord) -> Pending<usize> {
        self.run(move |connection| {
            let insert = "INSERT OR REPLACE INTO schedules (name, record) VALUES (?, ?)";
            Ok(connection.execute(
                insert,
                params![schedule.name.as_str(), serde_json::to_string(&schedule)?],
            )?)
        })
    }

    pub fn forget_schedule(&self, name: SessionName) -> Pending<usize> {
        self.run(move |connection| {
            Ok(connection.execute("DELETE FROM schedules WHERE name = ?", [name.as_str()])?)
        })
    }
}
