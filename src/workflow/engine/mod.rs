//! The engine: a pure function from a run and an event to the next run.
//!
//! Its effects are part of its state. [`Run::jobs`] is what should be under way and
//! [`Run::pauses`] is what a person should be asked, each under a ticket that is never reused. The
//! server saves the state and then makes the world match it, so recovering from a crash is no
//! different from taking an ordinary step. An event whose ticket is no longer out changes nothing.

mod budget;
mod decisions;
mod events;
mod flow;
mod forks;
mod state;
mod steps;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use self::events::{
    Cause, Choice, Cue, Decision, Ending, Event, Failure, Job, Mark, Merge, Moment, Outcome, Pause,
    Ticket, Tree, Turn,
};
pub(super) use self::state::{Doing, Standing};
use self::state::{Hold, Lane};
pub use self::state::{Run, RunState};
use super::plan::Op;
use super::{MAIN_LANE, Plan};
use crate::error::{Error, Result};
use crate::model::text::headline;

impl Run {
    /// Takes in an event that came `elapsed` after the one before it, and says what followed.
    ///
    /// It fails, changing nothing, if a person asks for what cannot be done now.
    pub fn handle(&mut self, plan: &Plan, event: Event, elapsed: Duration) -> Result<Vec<Moment>> {
        let mut next = self.clone();
        let mut engine = Engine { plan, run: &mut next, moments: Vec::new() };
        engine.pass_time(elapsed);
        match event {
            Event::Finished(ticket, outcome) => engine.finished(ticket, outcome),
            Event::Decided(ticket, decision) => engine.decide(ticket, decision)?,
            Event::Spent { step, tokens } => engine.count_tokens(step, tokens),
            Event::Asked { step, question } => engine.ask(step, question)?,
            Event::Heard(step) => engine.lane(plan.steps[step].lane).visit.answer = None,
            Event::TakeOver(step) => engine.take_over(step)?,
            Event::SentBack(note) => engine.reopen(note)?,
            Event::Stop => engine.stop(),
            Event::Resume => engine.resume()?,
            Event::Tick => {}
        }
        engine.settle();
        let moments = engine.moments;
        *self = next;
        Ok(moments)
    }
}

/// A run while it takes in one event.
struct Engine<'a> {
    plan: &'a Plan,
    run: &'a mut Run,
    moments: Vec<Moment>,
}

impl Engine<'_> {
    fn lane(&mut self, lane: usize) -> &mut Lane {
        &mut self.run.lanes[lane]
    }

    fn tell(&mut self, mark: Mark, step: Option<usize>, text: impl Into<String>) {
        let step = step.map(|step| self.plan.step(step).id.clone());
        self.moments.push(Moment { mark, step, text: text.into() });
    }

    fn ticket(&mut self) -> Ticket {
        self.run.last_ticket += 1;
        Ticket(self.run.last_ticket)
    }

    fn start(&mut self, lane: usize, job: Job) {
        self.lane(lane).doing = Doing::Job(self.ticket(), job);
    }

    fn pause(&mut self, lane: usize, pause: Pause) {
        self.tell(Mark::Paused, pause.step, &pause.summary);
        self.lane(lane).doing = Doing::Paused(self.ticket(), pause);
    }

    fn finished(&mut self, ticket: Ticket, outcome: Outcome) {
        let Some((_, lane, job)) = self.run.jobs().find(|(out, ..)| *out == ticket) else { return };
        match (job.clone(), outcome) {
            (_, Outcome::Broke(reason)) => self.fail(reason),
            (Job::Open { .. }, Outcome::Opened(tree)) => {
                let lane = self.lane(lane);
                (lane.origin, lane.tree, lane.doing) = (tree.clone(), tree, Doing::Ready);
            }
            (Job::Check { step, .. }, Outcome::Checked(checked)) => self.checked(step, checked),
            (Job::Merge(Merge { branch, .. }), Outcome::Merged { tree, conflicts }) => {
                self.merged(lane, branch, tree, conflicts)
            }
            (Job::Finalize { .. }, Outcome::Published(what)) => {
                self.tell(Mark::Passed, None, what);
                self.finish(lane);
            }
            (job, Outcome::Worked { tree, ending }) => match job.step() {
                Some(step) => self.worked(step, tree, ending),
                None => self.fail("a job that is no step's reported work".to_owned()),
            },
            (job, _) => self.fail(format!("{job:?} gave the outcome of another job")),
        }
    }

    /// Moves every lane as far as it can go without a job or a person.
    fn settle(&mut self) {
        while self.run.hold.is_none()
            && (0..self.run.lanes.len()).fold(false, |moved, lane| self.nudge(lane) | moved)
        {
        }
        self.check_clock();
    }

    fn nudge(&mut self, lane: usize) -> bool {
        match (&self.run.lanes[lane].doing, self.run.op(self.plan, lane)) {
            (Doing::Ready, _) => {
                self.enter(lane);
                true
            }
            (Doing::Wanting | Doing::Starved, Some(Op::Step(step))) => self.try_turn(step),
            (Doing::Forked, Some(Op::Fork(fork))) => self.tend(lane, fork),
            _ => false,
        }
    }

    /// Something outside the workflow went wrong, such as git or the disk.
    fn fail(&mut self, reason: String) {
        let summary = format!("the run failed: {}", headline(&reason, 200));
        self.tell(Mark::Failed, None, &summary);
        let pause = Pause::new(Cause::Stalled, None, summary, [Choice::Retry]).detail(reason);
        self.run.hold = Some(Hold::Failed(self.ticket(), pause));
    }

    fn stop(&mut self) {
        if !matches!(self.run.state(), RunState::Done | RunState::Stopped) {
            self.tell(Mark::Failed, None, "stopped");
            self.run.hold = Some(Hold::Stopped);
        }
    }

    fn resume(&mut self) -> Result<()> {
        match self.run.state() {
            RunState::Stopped | RunState::Failed => {}
            RunState::Paused => {
                return Err(
                    Error::new("the run is waiting for you").hint("see why: agentmux inbox")
                );
            }
            state => return Err(Error::new(format!("the run is {state}"))),
        }
        self.tell(Mark::Started, None, "resumed");
        self.release();
        Ok(())
    }

    /// Ends a hold. The jobs that it cut short start again, and an agent is told to carry on.
    fn release(&mut self) {
        self.run.hold = None;
        for lane in MAIN_LANE..self.run.lanes.len() {
            match self.run.lanes[lane].doing.clone() {
                Doing::Job(_, Job::Turn(turn)) if self.hold_for_answer(turn.step) => {}
                Doing::Job(_, Job::Turn(turn)) => self.want_turn(turn.step, turn.cue.interrupted()),
                Doing::Job(_, job) => self.start(lane, job),
                _ => {}
            }
        }
    }
}
