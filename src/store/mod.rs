//! The server's durable state, in SQLite.
//!
//! The server works from memory and writes through. One thread owns the database and does the
//! writes in the order in which they were asked for, so none of them holds up a keystroke.
//! What a full disk kept from being written is written once there is room.

pub mod agent;
mod backlog;
mod chat;
pub mod memory;
mod note_copies;
mod open;
pub mod past_run;
pub mod publish;
mod request;
pub mod review;
pub mod run;
mod session;

use std::sync::mpsc;

use rusqlite::Connection;
use tokio::sync::oneshot;

pub use open::Opened;
pub use request::{OpenRequest, Resolution, Subject};
pub use session::{LaunchRecord, PaneRecord, SessionRecord};

use self::backlog::{Backlog, Row};
use crate::error::{Context, Error, Result};

type Job = Box<dyn FnOnce(&mut Connection, &mut Backlog) + Send>;

#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
}

/// Work that the store has been given. It is done, and a failure logged, even if this is dropped.
pub struct Pending<T>(oneshot::Receiver<Result<T>>);

impl<T> Pending<T> {
    pub async fn done(self) -> Result<T> {
        self.0.await.unwrap_or_else(|_| Err(Error::new("the state database has stopped")))
    }
}

impl Store {
    fn start(connection: Connection) -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        std::thread::Builder::new()
            .name("store".to_owned())
            .spawn(move || backlog::work(connection, &queue))?;
        Ok(Self { jobs })
    }

    fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        self.submit(move |connection, _| job(connection))
    }

    /// Like [`Self::run`], for a write of a whole row. If it fails, it is tried again later.
    fn keep(
        &self,
        row: Row,
        write: impl Fn(&Connection) -> Result<()> + Send + 'static,
    ) -> Pending<()> {
        self.submit(move |connection, backlog| backlog.write(connection, row, Box::new(write)))
    }

    fn submit<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Connection, &mut Backlog) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        let (outcome, pending) = oneshot::channel();
        let job = Box::new(move |connection: &mut Connection, backlog: &mut Backlog| {
            let result = job(connection, backlog).context("cannot use the state database");
            outcome.send(result.inspect_err(|error| tracing::error!("{error}"))).ok();
        });
        self.jobs.send(job).ok();
        Pending(pending)
    }

    /// Waits for everything that was asked for before.
    pub async fn flush(&self) -> Result<()> {
        self.run(|_| Ok(())).done().await
    }
}

/// Runs a query whose one column is JSON.
fn select_json<T: serde::de::DeserializeOwned>(
    connection: &Connection,
    query: &str,
    params: impl rusqlite::Params,
) -> Result<Vec<T>> {
    let mut statement = connection.prepare_cached(query)?;
    let rows = statement.query_map(params, |row| row.get::<_, String>(0))?;
    rows.map(|json| Ok(serde_json::from_str(&json?)?)).collect()
}
