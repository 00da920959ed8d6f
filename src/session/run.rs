//! What a running server knows about a session that is a run, or a part of one.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use crate::keeper::ProcessId;
use crate::model::State;
use crate::protocol::workflow::RunInfo;

#[derive(Default)]
pub struct RunState {
    /// The state and the exit status to show while no program of its own is in the first pane.
    pub shown: Cell<Option<(State, Option<i32>)>>,
    pub info: RefCell<Option<RunInfo>>,
    /// The keeper's processes that outlive a server, each with its exit status once it has one.
    pub lasting: RefCell<HashMap<ProcessId, Option<i32>>>,
}

impl RunState {
    /// The pane of a run or a step holds no program, which would look like an ending.
    pub fn show_as_starting(&self) {
        self.shown.set(Some((State::Starting, None)));
    }

    /// Whether it has a state to show, other than that it is starting.
    pub fn has_started(&self) -> bool {
        self.shown.get().is_some_and(|(state, _)| state != State::Starting)
    }
}
