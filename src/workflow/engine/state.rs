//! How far a run has come. Its size depends on the workflow, and not on how long it has run.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::budget::{Account, Amounts};
use super::{Cue, Failure, Job, Pause, Ticket, Tree};
use crate::model::{SnapshotId, words};
use crate::workflow::plan::Op;
use crate::workflow::{MAIN_LANE, Plan};

words! {
    RunState {
        Running = "running",
        /// Nothing can move without a person.
        Paused = "paused",
        Done = "done",
        /// Something outside the workflow went wrong. It can be resumed.
        Failed = "failed",
        Stopped = "stopped",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub(in crate::workflow) lanes: Vec<Lane>,
    pub(in crate::workflow) steps: Vec<Record>,
    pub(in crate::workflow) loops: Vec<Rounds>,
    pub(in crate::workflow) account: Account,
    pub(super) hold: Option<Hold>,
    pub(super) last_ticket: u32,
}

/// Why no lane may move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Hold {
    Stopped,
    Failed(Ticket, Pause),
    OutOfTime(Ticket, Pause),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    /// The op that it is at.
    pub at: usize,
    pub doing: Doing,
    /// The workspace when it was opened, and after the last job.
    pub origin: Tree,
    pub tree: Tree,
    /// The last agent step that changed the files.
    pub author: Option<usize>,
    pub visit: Visit,
    /// Budget that its siblings may not use.
    pub reserved: Amounts,
    /// Finished branches that are still to be merged, in file order.
    pub to_merge: VecDeque<usize>,
    /// What the workspace holds, while `tree` is ahead of it by some of those merges.
    pub behind_at: Option<SnapshotId>,
    pub conflicts: Vec<String>,
    /// The step that work is on its way back to, and what it is to be told.
    pub rework: Option<(usize, Cue)>,
    /// Ops that sent work back. The lane does not leave a loop without passing them.
    pub owed: BTreeSet<usize>,
    /// A person's note for whichever agent comes next.
    pub note: Option<String>,
    /// A step in it was skipped, so it cannot win a race.
    pub skipped: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Doing {
    Nothing,
    /// A branch that waits for room under `max_concurrent`.
    Queued,
    /// It can enter its op. No lane is left like this unless the run is held.
    Ready,
    /// Its step needs a turn.
    Wanting,
    /// It needs a turn, and the budget for that is reserved by others or is being asked for.
    Starved,
    Job(Ticket, Job),
    Paused(Ticket, Pause),
    /// It waits for its branches.
    Forked,
    Finished,
}

/// The step that a lane is on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub cue: Cue,
    pub crashes: u64,
    /// Turns of this attempt.
    pub turns: u64,
    /// The files that the last failed turn left, and why it failed.
    pub failed: Option<(String, Failure)>,
    pub by_hand: bool,
    /// What the turn under way has asked, and then the answer until the agent has it.
    pub question: Option<(Ticket, Pause)>,
    pub answer: Option<Cue>,
}

/// What a step has done over all its visits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub standing: Standing,
    /// Its verdict or its check, in a line.
    pub result: String,
    /// Orders steps by when they last ended.
    pub ended: u32,
    pub conversation: u32,
    /// The workspace as the step found it.
    pub before: Option<SnapshotId>,
    pub account: Account,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    #[default]
    Pending,
    Passed,
    /// It sent its loop round again.
    Revise,
    Skipped,
    /// Another branch won.
    Lost,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rounds {
    pub round: u64,
    pub max: u64,
    /// The loop is to be left.
    pub over: bool,
}

impl Lane {
    pub(super) fn new(tree: Tree, doing: Doing) -> Self {
        Self {
            at: 0,
            doing,
            origin: tree.clone(),
            tree,
            author: None,
            visit: Visit::default(),
            reserved: Amounts::default(),
            to_merge: VecDeque::new(),
            behind_at: None,
            conflicts: Vec::new(),
            rework: None,
            owed: BTreeSet::new(),
            note: None,
            skipped: false,
        }
    }
}

impl Run {
    /// A run whose first job is to open its workspace.
    pub fn new(plan: &Plan) -> Self {
        let unopened = Tree { snapshot: SnapshotId(String::new()), files: String::new() };
        let mut lanes = vec![Lane::new(unopened, Doing::Nothing); plan.lanes.len()];
        lanes[MAIN_LANE].doing = Doing::Job(Ticket(1), Job::Open { from: None });
        let record = |step| Record {
            account: Account::of_step(&plan.step(step).budgets),
            ..Record::default()
        };
        Self {
            lanes,
            steps: (0..plan.steps.len()).map(record).collect(),
            loops: plan
                .loops
                .iter()
                .map(|repetition| Rounds { max: repetition.max, ..Rounds::default() })
                .collect(),
            account: Account::of_run(&plan.workflow.budgets),
            hold: None,
            last_ticket: 1,
        }
    }

    pub fn state(&self) -> RunState {
        match self.hold {
            Some(Hold::Stopped) => RunState::Stopped,
            Some(Hold::Failed(..)) => RunState::Failed,
            _ if self.lanes[MAIN_LANE].doing == Doing::Finished => RunState::Done,
            _ if self.jobs().any(|(_, lane, _)| !self.is_asking(lane)) => RunState::Running,
            _ => RunState::Paused,
        }
    }

    /// What should be under way, each with its lane. Whatever else is under way should be ended.
    pub fn jobs(&self) -> impl Iterator<Item = (Ticket, usize, &Job)> {
        self.moving_lanes().filter_map(|(number, lane)| match &lane.doing {
            Doing::Job(ticket, job) => Some((*ticket, number, job)),
            _ => None,
        })
    }

    /// What a person should be asked, each with its lane.
    pub fn pauses(&self) -> impl Iterator<Item = (Ticket, usize, &Pause)> {
        let of_run = match &self.hold {
            Some(Hold::Failed(ticket, pause) | Hold::OutOfTime(ticket, pause)) => {
                Some((*ticket, MAIN_LANE, pause))
            }
            _ => None,
        };
        of_run.into_iter().chain(self.moving_lanes().filter_map(
            |(number, lane)| match &lane.doing {
                Doing::Paused(ticket, pause) => Some((*ticket, number, pause)),
                _ => lane.visit.question.as_ref().map(|(ticket, pause)| (*ticket, number, pause)),
            },
        ))
    }

    /// The pause with this ticket and its lane, while it lasts.
    pub fn pause(&self, ticket: Ticket) -> Option<(usize, &Pause)> {
        self.pauses().find(|(out, ..)| *out == ticket).map(|(_, lane, pause)| (lane, pause))
    }

    /// Whether a lane's turn is waiting for a person's answer.
    pub fn is_asking(&self, lane: usize) -> bool {
        self.lanes[lane].visit.question.is_some()
    }

    /// The answer that a lane's turn has not confirmed yet.
    pub fn answer(&self, lane: usize) -> Option<&str> {
        match &self.lanes[lane].visit.answer {
            Some(Cue::Answer { answer, .. }) => Some(answer),
            _ => None,
        }
    }

    pub(in crate::workflow) fn is_held(&self) -> bool {
        self.hold.is_some()
    }

    fn moving_lanes(&self) -> impl Iterator<Item = (usize, &Lane)> {
        self.lanes.iter().enumerate().filter(|_| self.hold.is_none())
    }

    pub(in crate::workflow) fn op(&self, plan: &Plan, lane: usize) -> Option<Op> {
        plan.lanes[lane].ops.get(self.lanes[lane].at).copied()
    }

    /// The step that a lane is in the middle of.
    pub(in crate::workflow) fn current_step(&self, plan: &Plan, lane: usize) -> Option<usize> {
        match (self.op(plan, lane)?, &self.lanes[lane].doing) {
            (_, Doing::Job(_, Job::Open { .. })) => None,
            (
                Op::Step(step),
                Doing::Wanting | Doing::Starved | Doing::Job(..) | Doing::Paused(..),
            ) => Some(step),
            _ => None,
        }
    }
}
