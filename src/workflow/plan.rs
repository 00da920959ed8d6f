//! A workflow laid out for running.
//!
//! A lane is a workspace and the flat list of what happens in it. The run has one, and each
//! branch of a parallel block has another. Steps, lanes, loops and forks go by their index here,
//! which depends only on the workflow.

use std::ops::Range;
use std::time::Duration;

use super::{Block, Budget, Gate, Integrate, Join, Step, Work, Workflow};

pub const MAIN_LANE: usize = 0;

const RESOLVER_GOAL: &str = "Work done in parallel has been merged into this workspace, and some of it \
    conflicts. Resolve each conflict so that the intent of both sides is kept, remove the markers, and commit.";

pub struct Plan {
    pub workflow: Workflow,
    pub steps: Vec<Placed>,
    pub lanes: Vec<Track>,
    pub(super) loops: Vec<Repetition>,
    pub(super) forks: Vec<Fork>,
}

pub struct Placed {
    pub step: Step,
    pub lane: usize,
    pub(super) at: usize,
}

#[derive(Default)]
pub struct Track {
    pub(super) ops: Vec<Op>,
    /// The lane that this one forks from.
    pub parent: Option<usize>,
    /// Where in the parent that happens.
    pub(super) forks_at: usize,
    /// The steps in it and in its own branches.
    pub steps: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Op {
    Step(usize),
    Begin(usize),
    /// The end of a loop's body.
    Repeat(usize),
    Fork(usize),
    /// Always follows a fork, and is followed by the step that resolves its conflicts.
    Merge(usize),
}

pub(super) struct Repetition {
    pub lane: usize,
    /// The body and the op that repeats it.
    pub ops: Range<usize>,
    pub max: u64,
    pub until: String,
}

pub(super) struct Fork {
    pub join: Join,
    pub integrate: Integrate,
    pub max_concurrent: u64,
    pub lanes: Vec<usize>,
}

impl Plan {
    /// Unless it `may_publish` unasked, a workflow that publishes ends with an approval.
    pub fn new(workflow: Workflow, may_publish: bool) -> Self {
        let blocks = workflow.blocks.clone();
        let mut plan = Self {
            workflow,
            steps: Vec::new(),
            lanes: vec![Track::default()],
            loops: Vec::new(),
            forks: Vec::new(),
        };
        plan.lay_out(&blocks, MAIN_LANE);
        if plan.workflow.finalize.is_some() && !may_publish && plan.final_approval().is_none() {
            let gate = Some(Gate::Approval { tests: false });
            plan.add_step(Step::new("(publish)".to_owned(), Work::Nothing, gate), MAIN_LANE);
        }
        plan.lanes[MAIN_LANE].steps = 0..plan.steps.len();
        plan
    }

    fn lay_out(&mut self, blocks: &[Block], lane: usize) {
        for block in blocks {
            match block {
                Block::Step(step) => self.add_step(step.clone(), lane),
                Block::Loop { max, until, body } => {
                    let number = self.loops.len();
                    self.loops.push(Repetition {
                        lane,
                        ops: 0..0,
                        max: *max,
                        until: until.clone(),
                    });
                    let begin = self.add(Op::Begin(number), lane);
                    self.lay_out(body, lane);
                    self.loops[number].ops = begin + 1..self.add(Op::Repeat(number), lane) + 1;
                }
                &Block::Parallel { join, integrate, max_concurrent, ref branches } => {
                    self.add_fork(
                        Fork { join, integrate, max_concurrent, lanes: Vec::new() },
                        branches,
                        lane,
                    );
                }
            }
        }
    }

    fn add_fork(&mut self, fork: Fork, branches: &[Vec<Block>], lane: usize) {
        let (number, first_step) = (self.forks.len(), self.steps.len());
        self.forks.push(fork);
        let forks_at = self.add(Op::Fork(number), lane);
        for branch in branches {
            let (child, first) = (self.lanes.len(), self.steps.len());
            self.lanes.push(Track { parent: Some(lane), forks_at, ..Track::default() });
            self.forks[number].lanes.push(child);
            self.lay_out(branch, child);
            self.lanes[child].steps = first..self.steps.len();
        }
        self.add(Op::Merge(number), lane);
        let agent = self.steps[first_step..].iter().find_map(|placed| placed.step.agent());
        let work = agent.map_or(Work::Nothing, |agent| Work::Agent {
            agent: agent.to_owned(),
            goal: RESOLVER_GOAL.to_owned(),
        });
        // No id in a file has brackets.
        self.add_step(
            Step::new(format!("(merge-{})", number + 1), work, Some(Gate::Resolved)),
            lane,
        );
    }

    fn add_step(&mut self, step: Step, lane: usize) {
        let at = self.add(Op::Step(self.steps.len()), lane);
        self.steps.push(Placed { step, lane, at });
    }

    fn add(&mut self, op: Op, lane: usize) -> usize {
        self.lanes[lane].ops.push(op);
        self.lanes[lane].ops.len() - 1
    }

    pub fn step(&self, step: usize) -> &Step {
        &self.steps[step].step
    }

    /// A branch goes by the id of its first step.
    pub fn lane_name(&self, lane: usize) -> &str {
        &self.step(self.lanes[lane].steps.start).id
    }

    /// The step whose approval is the run's review, if it ends with one.
    pub fn final_approval(&self) -> Option<usize> {
        match self.lanes[MAIN_LANE].ops.last()? {
            Op::Step(step) => Some(*step).filter(|step| self.step(*step).needs_approval()),
            _ => None,
        }
    }

    /// A limit that applies afresh to each step: its own, the run's, or the default.
    pub fn limit(&self, step: usize, budget: Budget) -> u64 {
        self.step(step).budgets.get(&budget).copied().unwrap_or(self.run_limit(budget))
    }

    fn run_limit(&self, budget: Budget) -> u64 {
        self.workflow.budgets.get(&budget).copied().or(budget.by_default()).unwrap_or(u64::MAX)
    }

    /// A timeout for what is no step's doing.
    pub fn run_timeout(&self, budget: Budget) -> Duration {
        Duration::from_secs(self.run_limit(budget))
    }

    pub fn timeout(&self, step: usize, budget: Budget) -> Duration {
        Duration::from_secs(self.limit(step, budget))
    }

    /// The op of `lane` that is the step, or the fork that leads to it.
    pub(super) fn way_to(&self, step: usize, lane: usize) -> usize {
        let (mut inner, mut at) = (self.steps[step].lane, self.steps[step].at);
        while let Some(parent) = self.lanes[inner].parent.filter(|_| inner != lane) {
            (inner, at) = (parent, self.lanes[inner].forks_at);
        }
        at
    }

    /// The loops of a lane around one of its ops, outermost first.
    pub(super) fn loops_around(
        &self,
        lane: usize,
        at: usize,
    ) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.loops.len()).filter(move |&number| {
            self.loops[number].lane == lane && self.loops[number].ops.contains(&at)
        })
    }

    /// The loops that end when this step says `done`.
    pub(super) fn loops_ended_by(&self, step: usize) -> impl Iterator<Item = usize> {
        (0..self.loops.len()).filter(move |&number| self.loops[number].until == self.step(step).id)
    }
}
