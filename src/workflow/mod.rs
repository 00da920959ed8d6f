//! Workflows: their file, and the engine that decides what a run does next.
//!
//! Nothing here starts a process or reads a clock. A [`Workflow`] is what a file says, a [`Plan`]
//! is the same laid out for running, and a [`Run`] is how far one execution of it has come.

mod definition;
mod engine;
mod file;
mod past;
mod plan;
mod progress;
mod prompt;
mod verdict;

pub use definition::{
    Agent, Block, Budget, Budgets, Comms, Finalize, Gate, Integrate, Join, Page, Step, Work,
    Workflow,
};
pub use engine::{
    Cause, Choice, Decision, Ending, Event, Failure, Job, Mark, Merge, Moment, Outcome, Pause, Run,
    RunState, Ticket, Tree, Turn,
};
pub use file::{Library, SCHEMA, STARTER, parse};
pub use past::PastRun;
pub use plan::{MAIN_LANE, Plan};
pub use progress::{Meter, Node, Progress, StepProgress, StepStatus};
pub use prompt::Briefing;
pub use verdict::{Ruling, Verdict};
