//! The server's durable state, in SQLite.
//!
//! The server works from memory and writes through. One thread owns the database and does the
//! writes in the order in which they were asked for, so none of them holds up a keystroke.
//! Sessions and requests that are saved in a row, with no await between, share a transaction.
//! What a full disk kept from being written is written once there is room.

pub mod agent;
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
mod writer;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc;

use rusqlite::{Connection, Params};
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

pub use open::Opened;
pub use request::{OpenRequest, Resolution, Subject};
pub use session::{LaunchRecord, PaneRecord, SessionRecord};

use self::writer::{Row, Write};
use crate::error::{Context, Error, Result};

enum Job {
    Keep(Row, Write, Reply<()>),
    Run(Box<dyn FnOnce(&mut Connection) + Send>),
}

#[derive(Clone)]
pub struct Store {
    batches: mpsc::Sender<Vec<Job>>,
    /// What has been asked for since the event loop last had its turn.
    batch: Rc<RefCell<Vec<Job>>>,
}

struct Reply<T>(oneshot::Sender<Result<T>>);

impl<T> Reply<T> {
    fn send(self, outcome: Result<T>) {
        let outcome = outcome.context("cannot use the state database");
        self.0.send(outcome.inspect_err(|error| tracing::error!("{error}"))).ok();
    }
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
        let (batches, queue) = mpsc::channel();
        std::thread::Builder::new()
            .name("store".to_owned())
            .spawn(move || writer::work(connection, &queue))?;
        Ok(Self { batches, batch: Rc::default() })
    }

    fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        self.submit(|reply| Job::Run(Box::new(move |connection| reply.send(job(connection)))))
    }

    /// Like [`Self::run`], for a write of a whole row. If it fails, it is tried again later.
    fn keep(
        &self,
        row: Row,
        write: impl Fn(&Connection) -> Result<()> + Send + 'static,
    ) -> Pending<()> {
        self.submit(|reply| Job::Keep(row, Box::new(write), reply))
    }

    fn submit<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Pending<T> {
        let (reply, pending) = oneshot::channel();
        if self.batch.borrow().is_empty() {
            let Self { batches, batch } = self.clone();
            tokio::task::spawn_local(async move { batches.send(batch.take()).ok() });
        }
        self.batch.borrow_mut().push(job(Reply(reply)));
        Pending(pending)
    }

    /// Is done once everything that was asked for before is.
    pub fn flush(&self) -> Pending<()> {
        self.run(|_| Ok(()))
    }
}

/// Runs a query whose one column is JSON, and gives what came of reading each row.
fn select_rows<T: DeserializeOwned>(
    connection: &Connection,
    query: &str,
    params: impl Params,
) -> Result<Vec<Result<T>>> {
    let mut statement = connection.prepare_cached(query)?;
    let read = |row: &rusqlite::Row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?);
    Ok(statement.query_map(params, |row| Ok(read(row)))?.collect::<rusqlite::Result<_>>()?)
}

/// For rows that are of use only together.
fn select_json<T: DeserializeOwned>(
    connection: &Connection,
    query: &str,
    params: impl Params,
) -> Result<Vec<T>> {
    select_rows(connection, query, params)?.into_iter().collect()
}

/// For rows that stand alone. A damaged one is logged, and costs only itself.
fn select_readable<T: DeserializeOwned>(
    connection: &Connection,
    query: &str,
    params: impl Params,
) -> Result<Vec<T>> {
    let log = |error: &Error| tracing::error!("skipped a row of {query}: {error}");
    let rows = select_rows(connection, query, params)?;
    Ok(rows.into_iter().filter_map(|row| row.inspect_err(log).ok()).collect())
}
