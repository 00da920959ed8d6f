//! The thread that writes. What fails, as on a full disk, is tried until it succeeds.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use rusqlite::Connection;

use super::{Job, Reply};
use crate::error::{Error, Result};

const RETRY_PAUSE: Duration = Duration::from_secs(2);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Row {
    Session(u32),
    Request(u32),
}

pub type Write = Box<dyn Fn(&Connection) -> Result<()> + Send>;

/// The latest write of each row whose write has failed.
#[derive(Default)]
struct Backlog(BTreeMap<Row, Write>);

impl Backlog {
    /// Writes rows in one transaction, so that no crash parts a request from its session.
    fn write(&mut self, connection: &Connection, rows: Vec<(Row, Write, Reply<()>)>) {
        if rows.is_empty() {
            return;
        }
        let transaction = connection.unchecked_transaction();
        let written: Vec<_> = rows.iter().map(|(_, write, _)| write(connection)).collect();
        let committed = transaction.and_then(|open| open.commit()).map_err(Error::from);
        for ((row, write, reply), written) in rows.into_iter().zip(written) {
            let outcome = written.and(committed.clone());
            match outcome {
                Ok(()) => self.0.remove(&row),
                Err(_) => self.0.insert(row, write),
            };
            reply.send(outcome);
        }
    }
}

/// Does jobs until the store is dropped. It wakes by itself only while there is a backlog.
pub fn work(mut connection: Connection, batches: &Receiver<Vec<Job>>) {
    let mut backlog = Backlog::default();
    loop {
        let pause = if backlog.0.is_empty() { Duration::MAX } else { RETRY_PAUSE };
        let batch = batches.recv_timeout(pause);
        backlog.0.retain(|_, write| write(&connection).is_err());
        if matches!(batch, Err(RecvTimeoutError::Disconnected)) {
            return;
        }
        let mut rows = Vec::new();
        for job in batch.into_iter().flatten() {
            match job {
                Job::Keep(row, write, reply) => rows.push((row, write, reply)),
                Job::Run(job) => {
                    backlog.write(&connection, std::mem::take(&mut rows));
                    job(&mut connection);
                }
            }
        }
        backlog.write(&connection, rows);
    }
}
