//! What a running server knows about a session's agent beyond its record.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use tokio::sync::{Notify, oneshot};
use tokio::task::AbortHandle;

use crate::agent::{Driver, Ledger};
use crate::model::State;

#[derive(Default)]
pub struct AgentState {
    /// Present while the agent's process runs.
    pub driver: RefCell<Option<Driver>>,
    /// The task that wakes the driver at its deadline.
    pub timer: RefCell<Option<(Instant, AbortHandle)>>,
    /// The state that the last event told of.
    pub announced: Cell<Option<State>>,
    pub ledger: OnceCell<Arc<Mutex<Ledger>>>,
    /// How often a turn's tokens are still to be counted, at least. Above zero, a task is at it.
    pub counts_due: Cell<u8>,
    /// The `agent ask` that waits for an answer.
    pub asker: RefCell<Option<oneshot::Sender<String>>>,
    /// Signals that it got one.
    pub heard: Notify,
    /// Held while the shared part of its code index is being built.
    pub indexing: Arc<tokio::sync::Mutex<()>>,
}
