//! What goes into the engine, and what it asks for.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{SnapshotId, words};
use crate::workflow::{Budget, Verdict};

/// Names one job or pause of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket(pub u32);

/// A workspace at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub snapshot: SnapshotId,
    /// Equal exactly when the files are.
    pub files: String,
}

#[derive(Clone, Debug)]
pub enum Event {
    Finished(Ticket, Outcome),
    Decided(Ticket, Decision),
    /// All the tokens that a step has used so far.
    Spent {
        step: usize,
        tokens: u64,
    },
    /// A step's agent has a question, and its turn waits for the answer.
    Asked {
        step: usize,
        question: String,
    },
    /// The answer has reached it.
    Heard(usize),
    /// A person wants to work with this step's agent themselves.
    TakeOver(usize),
    /// A person rejected the finished run's work, with this note.
    SentBack(String),
    Stop,
    Resume,
    /// Only time has passed.
    Tick,
}

/// Something for the server to do in a lane. Doing it again gives the same result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// Makes the lane's workspace ready. A branch's starts as this snapshot of its parent's.
    Open {
        from: Option<SnapshotId>,
    },
    Turn(Turn),
    /// Runs a `run` or `browse` step.
    Command {
        step: usize,
    },
    /// Only takes a snapshot.
    Look {
        step: usize,
    },
    /// Lets a person work in the step's pane, with its agent or in a shell, until they leave.
    Attend {
        step: usize,
        shell: bool,
    },
    /// Checks the gate on what the step turned `before` into.
    Check {
        step: usize,
        before: SnapshotId,
        after: SnapshotId,
        conflicts: Vec<String>,
    },
    Merge(Merge),
    Finalize {
        snapshot: SnapshotId,
    },
}

impl Job {
    pub fn step(&self) -> Option<usize> {
        match *self {
            Self::Turn(Turn { step, .. })
            | Self::Command { step }
            | Self::Look { step }
            | Self::Attend { step, .. }
            | Self::Check { step, .. } => Some(step),
            Self::Open { .. } | Self::Merge(_) | Self::Finalize { .. } => None,
        }
    }
}

/// Brings what `branch` made of `base` into `onto`.
///
/// A block's merges are made among snapshots. Only the last, or one with conflicts, writes files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merge {
    pub branch: usize,
    pub base: SnapshotId,
    pub work: SnapshotId,
    pub onto: SnapshotId,
    /// The workspace as it was last seen.
    pub seen: SnapshotId,
    pub is_last: bool,
    /// Only leaves the work as a patch in the notes.
    pub as_patch: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub step: usize,
    pub cue: Cue,
    /// Turns with the same number continue one conversation.
    pub conversation: u32,
    /// How long to wait first.
    pub back_off: Duration,
    /// The turn is cut short once the step has used this many tokens in all, or after this long.
    pub max_tokens: Option<u64>,
    pub max_time: Option<Duration>,
}

impl Turn {
    /// The budget that says how long it may stay silent.
    pub fn patience(&self) -> Budget {
        if self.cue == Cue::Nudge { Budget::NudgeTimeoutSecs } else { Budget::StallTimeoutSecs }
    }
}

/// Why an agent gets a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cue {
    #[default]
    Begin,
    GateFailed(Failure),
    Crashed(String),
    Nudge,
    Interrupted,
    Answer {
        question: String,
        answer: String,
    },
    /// A person sent the work back, or asked for another try.
    Note {
        note: Option<String>,
        failure: Option<Failure>,
    },
}

impl Cue {
    /// For a turn that was cut short. What it was to be told may not have reached it.
    pub(super) fn interrupted(self) -> Self {
        if matches!(self, Self::Begin | Self::Nudge) { Self::Interrupted } else { self }
    }
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Opened(Tree),
    Worked {
        tree: Tree,
        ending: Ending,
    },
    /// What a person should know about a pass, or why the gate failed.
    Checked(Result<String, Failure>),
    Merged {
        tree: Tree,
        conflicts: Vec<String>,
    },
    Published(String),
    /// The job itself could not be done.
    Broke(String),
}

#[derive(Clone, Debug)]
pub enum Ending {
    /// With the verdict that this turn gave, or why there is none.
    Finished(Result<Verdict, String>),
    /// An agent crashed, or a command did not exit with 0.
    Failed(Failure),
    Silent,
    /// The turn used up its tokens or its time.
    Cut,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// One line, which is the same when the failure is.
    pub reason: String,
    /// The end of the output.
    pub output: String,
    /// No agent could put it right.
    pub needs_person: bool,
}

impl Failure {
    pub fn new(reason: impl Into<String>, output: impl Into<String>) -> Self {
        Self { reason: reason.into(), output: output.into(), needs_person: false }
    }
}

words! {
    /// Why a run waits for a person.
    Cause {
        Approval = "approval",
        Question = "question",
        Conflict = "conflict",
        BlockedGate = "blocked_gate",
        Stalled = "stalled",
        LoopExhausted = "loop_exhausted",
        BudgetExceeded = "budget_exceeded",
    }
}

words! {
    /// What a person can do about a pause.
    Choice {
        /// Pass the approval gate
        Approve = "approve",
        /// Send the work back to the last agent that changed it, with a note
        Reject = "reject",
        /// Answer the question
        Answer = "answer",
        /// Try again, with a note if you like
        Retry = "retry",
        /// Go on without this step or loop having passed
        Skip = "skip",
        /// Raise the budget that ran out
        AddBudget = "add-budget",
        /// Have an agent resolve the conflict
        Agent = "agent",
        /// Resolve the conflict yourself, in a confined shell
        Shell = "shell",
        /// Stop the run; `resume` goes on with it
        Stop = "stop",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub choice: Choice,
    pub note: Option<String>,
    /// How much budget to add. Without it, as much as the file gave.
    pub amount: Option<u64>,
}

impl Decision {
    pub fn new(choice: Choice, note: Option<String>) -> Self {
        Self { choice, note, amount: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub cause: Cause,
    pub step: Option<usize>,
    pub summary: String,
    /// The evidence.
    pub detail: String,
    /// What an approval is of.
    pub snapshot: Option<SnapshotId>,
    /// The first is what a plain approval does.
    pub choices: Vec<Choice>,
    /// The budget that ran out: the step's if there is one, and otherwise the run's.
    pub budget: Option<Budget>,
}

impl Pause {
    pub(super) fn new(
        cause: Cause,
        step: Option<usize>,
        summary: String,
        choices: impl IntoIterator<Item = Choice>,
    ) -> Self {
        let choices = choices.into_iter().chain([Choice::Stop]).collect();
        Self { cause, step, summary, detail: String::new(), snapshot: None, choices, budget: None }
    }

    pub(super) fn detail(self, detail: String) -> Self {
        Self { detail, ..self }
    }

    /// What a plain rejection does: it gets the note to an agent, or else stops the run.
    pub fn on_rejection(&self) -> Choice {
        let retries = (self.step.is_some() || self.cause == Cause::LoopExhausted)
            && self.cause != Cause::Approval;
        let ways = [Choice::Reject, Choice::Answer, Choice::Agent]
            .into_iter()
            .chain(retries.then_some(Choice::Retry));
        ways.into_iter().find(|choice| self.choices.contains(choice)).unwrap_or(Choice::Stop)
    }
}

words! {
    /// How a moment of the timeline is drawn.
    Mark {
        Started = "started",
        Passed = "passed",
        Failed = "failed",
        Paused = "paused",
        Note = "note",
    }
}

impl Mark {
    pub fn glyph(self) -> char {
        match self {
            Self::Started => '●',
            Self::Passed => '✓',
            Self::Failed => '✗',
            Self::Paused => '▲',
            Self::Note => '·',
        }
    }
}

/// One line of a run's timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub mark: Mark,
    pub step: Option<String>,
    pub text: String,
}

impl std::fmt::Display for Moment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let step = self.step.as_ref().map(|step| format!("{step}: ")).unwrap_or_default();
        write!(formatter, "{} {step}{}", self.mark.glyph(), self.text)
    }
}
