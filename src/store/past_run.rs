//! Finished runs that the server archived by itself, and those of them that it has since deleted.
//!
//! Each is counted among the runs of its own workflow in its own repository, so that a busy
//! schedule pushes out only its own.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Pending, SessionRecord, Store, select_json, select_readable};
use crate::error::Result;
use crate::model::{SessionId, words};
use crate::workflow::PastRun;

pub(super) const TABLES: &str = "
    CREATE TABLE past_runs (
        number INTEGER PRIMARY KEY,
        session INTEGER NOT NULL UNIQUE,
        series TEXT NOT NULL,
        stage TEXT NOT NULL,
        record TEXT NOT NULL
    );
    CREATE INDEX past_runs_by_series ON past_runs (series, stage);
    CREATE TRIGGER forget_past_run AFTER DELETE ON sessions BEGIN
        DELETE FROM past_runs WHERE session = old.id AND stage != 'deleted';
    END;
    CREATE INDEX archived_members
        ON sessions (coalesce(record ->> '$.role.step.run', record ->> '$.role.lane.run'))
        WHERE archived > 0;";

words! {
    /// How much is left of a past run.
    Stage {
        Archived = "archived",
        /// It is archived, and stays so until a person deletes it.
        Unlanded = "unlanded",
        /// Only its notes.
        Deleted = "deleted",
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PastRecord {
    pub session: SessionId,
    pub run: PastRun,
}

impl PastRecord {
    fn series(&self) -> String {
        format!("{}\n{}", self.run.repo.display(), self.run.workflow)
    }
}

impl Store {
    /// A run that is stored already keeps its place in the order.
    pub fn save_past_run(&self, past: PastRecord, stage: Stage) -> Pending<()> {
        self.run(move |connection| {
            let save = "INSERT INTO past_runs (session, series, stage, record) VALUES (?, ?, ?, ?)
                ON CONFLICT (session) DO UPDATE SET stage = excluded.stage, record = excluded.record";
            let record = serde_json::to_string(&past)?;
            connection.execute(save, params![past.session.0, past.series(), stage.as_str(), record])?;
            Ok(())
        })
    }

    pub fn forget_past_run(&self, session: SessionId) -> Pending<()> {
        self.run(move |connection| {
            Ok(connection
                .execute("DELETE FROM past_runs WHERE session = ?", [session.0])
                .map(drop)?)
        })
    }

    /// The runs at this stage that are counted with `like`, except for the latest `spared`.
    pub async fn past_runs_beyond(
        &self,
        like: &PastRecord,
        stage: Stage,
        spared: u32,
    ) -> Result<Vec<PastRecord>> {
        let query = "SELECT record FROM past_runs WHERE series = ? AND stage = ?
            ORDER BY number DESC LIMIT -1 OFFSET ?";
        let series = like.series();
        self.run(move |connection| {
            select_readable(connection, query, params![series, stage.as_str(), spared])
        })
        .done()
        .await
    }

    /// The runs whose deletion has begun and not ended.
    pub async fn half_deleted_runs(&self) -> Result<Vec<PastRecord>> {
        let query = "SELECT record FROM past_runs
            WHERE session IN (SELECT id FROM sessions WHERE archived > 0) AND stage = 'deleted'";
        self.run(|connection| select_readable(connection, query, [])).done().await
    }

    /// In the order in which they were archived.
    pub async fn past_runs(&self) -> Result<Vec<PastRun>> {
        let query = "SELECT record FROM past_runs ORDER BY number";
        let records = self.run(|connection| select_readable::<PastRecord>(connection, query, []));
        Ok(records.done().await?.into_iter().map(|record| record.run).collect())
    }

    /// An archived run's steps and branches, and then the run itself.
    pub async fn archived_run(&self, run: SessionId) -> Result<Vec<SessionRecord>> {
        let query = "SELECT record FROM sessions WHERE archived > 0
                AND coalesce(record ->> '$.role.step.run', record ->> '$.role.lane.run') = ?1
            UNION ALL SELECT record FROM sessions WHERE archived > 0 AND id = ?1";
        self.run(move |connection| select_json(connection, query, [run.0])).done().await
    }
}
