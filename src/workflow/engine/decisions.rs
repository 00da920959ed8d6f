//! What a person's decisions do. None of them discards work.

use super::state::{Hold, Visit};
use super::{
    Cause, Choice, Cue, Decision, Doing, Engine, Job, Mark, Pause, RunState, Standing, Ticket,
};
use crate::error::{Context, Error, Result};
use crate::model::text::headline;
use crate::workflow::MAIN_LANE;
use crate::workflow::plan::Op;

impl Engine<'_> {
    pub(super) fn decide(
        &mut self,
        ticket: Ticket,
        Decision { choice, note, amount }: Decision,
    ) -> Result<()> {
        let (lane, pause) = self.run.pause(ticket).context("the run has moved on")?;
        let pause = pause.clone();
        let note = note.filter(|note| !note.trim().is_empty());
        if !pause.choices.contains(&choice) {
            let choices: Vec<&str> = pause.choices.iter().map(|choice| choice.as_str()).collect();
            return Err(Error::new(format!(
                "a pause for {} does not offer `{choice}`",
                pause.cause
            ))
            .hint(format!("choose one of: {}", choices.join(", "))));
        } else if note.is_none() && matches!(choice, Choice::Reject | Choice::Answer) {
            return Err(Error::usage(format!("`{choice}` needs some text for the agent"))
                .hint("give it with -m TEXT"));
        }
        if let Some(note) = note.as_deref().filter(|_| choice != Choice::Approve) {
            self.tell(Mark::Note, pause.step, format!("you said: {}", headline(note, 200)));
        }
        match (choice, pause.step, pause.budget) {
            (Choice::Stop, ..) => self.stop(),
            (Choice::Answer, ..) if self.run.is_asking(lane) => {
                let answer =
                    Cue::Answer { question: pause.detail, answer: note.unwrap_or_default() };
                let visit = &mut self.lane(lane).visit;
                (visit.question, visit.answer) = (None, Some(answer));
            }
            (_, step, Some(budget)) => {
                self.add_budget(budget, step, amount);
                match self.run.hold {
                    Some(_) => self.release(),
                    None => self.lane(lane).doing = Doing::Wanting,
                }
            }
            (_, Some(step), None) => self.decide_step(step, &pause, choice, note),
            (_, None, None) if matches!(self.run.hold, Some(Hold::Failed(..))) => self.release(),
            (_, None, None) => self.decide_loop(lane, choice, note),
        }
        Ok(())
    }

    fn decide_step(&mut self, step: usize, pause: &Pause, choice: Choice, note: Option<String>) {
        let (lane, has_agent) = (self.lane_of(step), self.plan.step(step).agent().is_some());
        let is_approval = pause.cause == Cause::Approval;
        // Whatever happens next starts its count of turns and attempts afresh.
        let Visit { failed, cue: unheard, .. } = std::mem::take(&mut self.lane(lane).visit);
        let failure = failed.map(|(_, failure)| failure).filter(|_| !is_approval);
        let cue = match unheard {
            Cue::Note { .. } | Cue::Answer { .. }
                if note.is_none() && pause.cause == Cause::Stalled =>
            {
                unheard
            }
            _ => Cue::Note { note: note.clone(), failure },
        };
        match choice {
            Choice::Approve => self.end_step(step, Standing::Passed, "approved".to_owned()),
            Choice::Skip => {
                self.end_step(step, Standing::Skipped, format!("skipped: {}", pause.summary))
            }
            Choice::Answer => {
                self.want_turn(
                    step,
                    Cue::Answer {
                        question: pause.detail.clone(),
                        answer: note.unwrap_or_default(),
                    },
                );
            }
            Choice::Shell => self.attend(step, true),
            Choice::Retry if is_approval => self.start(lane, Job::Look { step }),
            Choice::Reject if !(has_agent && is_approval) => {
                let at = self.lane(lane).at;
                self.lane(lane).owed.insert(at);
                self.recipient(lane)
                    .into_iter()
                    .for_each(|author| self.send_back(lane, author, cue.clone()));
            }
            _ if has_agent => self.want_turn(step, cue),
            _ => self.run_command(step),
        }
    }

    fn decide_loop(&mut self, lane: usize, choice: Choice, note: Option<String>) {
        let Some(Op::Repeat(number)) = self.run.op(self.plan, lane) else { return };
        if choice == Choice::Skip {
            self.tell(
                Mark::Failed,
                None,
                format!("going on although {} has not said done", self.plan.loops[number].until),
            );
            self.run.loops[number].over = true;
            self.lane(lane).skipped = true;
        } else {
            self.run.loops[number].max += 1;
        }
        let lane = self.lane(lane);
        (lane.note, lane.doing) = (note, Doing::Ready);
    }

    pub(super) fn ask(&mut self, step: usize, question: String) -> Result<()> {
        if !self.run.jobs().any(|(.., job)| matches!(job, Job::Turn(turn) if turn.step == step)) {
            return Err(Error::new("only a step's own turn can put a question to the person"));
        }
        let pause =
            Pause::new(Cause::Question, Some(step), headline(&question, 200), [Choice::Answer]);
        self.tell(Mark::Paused, Some(step), &pause.summary);
        let open = Some((self.ticket(), pause.detail(question)));
        let visit = &mut self.lane(self.lane_of(step)).visit;
        (visit.question, visit.answer) = (open, None);
        Ok(())
    }

    /// If a turn has ended without the answer to its question, another is to bring it.
    pub(super) fn hold_for_answer(&mut self, step: usize) -> bool {
        let lane = self.lane(self.lane_of(step));
        match (lane.visit.question.take(), lane.visit.answer.take()) {
            (Some((ticket, pause)), _) => lane.doing = Doing::Paused(ticket, pause),
            (None, Some(answer)) => self.want_turn(step, answer),
            (None, None) => return false,
        }
        true
    }

    pub(super) fn take_over(&mut self, step: usize) -> Result<()> {
        let (lane, id) = (self.lane_of(step), &self.plan.step(step).id);
        if self.run.hold.is_some() || self.run.current_step(self.plan, lane) != Some(step) {
            return Err(Error::new(format!("{id} is not under way, so it cannot be taken over")));
        } else if self.plan.step(step).agent().is_none() {
            return Err(Error::new(format!("{id} has no agent to take over from")));
        }
        if !matches!(self.lane(lane).doing, Doing::Job(_, Job::Attend { .. })) {
            self.attend(step, false);
        }
        Ok(())
    }

    fn attend(&mut self, step: usize, shell: bool) {
        self.tell(Mark::Note, Some(step), "you took over; the gate is checked when you leave");
        let lane = self.lane_of(step);
        self.lane(lane).visit = Visit { by_hand: true, ..Visit::default() };
        self.start(lane, Job::Attend { step, shell });
    }

    /// Sends a finished run's work back.
    pub(super) fn reopen(&mut self, note: String) -> Result<()> {
        if self.run.state() != RunState::Done {
            return Err(Error::new(format!(
                "the run is {}, and takes no note now",
                self.run.state()
            )));
        }
        let author =
            self.recipient(MAIN_LANE).context("the workflow has no agent to send the note to")?;
        self.tell(Mark::Note, None, format!("you said: {}", headline(&note, 200)));
        self.send_back(MAIN_LANE, author, Cue::Note { note: Some(note), failure: None });
        Ok(())
    }
}
