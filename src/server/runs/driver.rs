//! Makes the world match a run's state: its jobs, its requests and what clients see of it.
//!
//! The state is stored first. Jobs that are no longer wanted have ended before new ones start, so
//! two agents never share a workspace.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::{JoinHandle, spawn_local};

use super::jobs::Work;
use super::{Live, past, pauses, schedules};
use crate::error::Result;
use crate::model::State;
use crate::model::text::headline;
use crate::protocol::workflow::{RunInfo, TimedMoment};
use crate::server::{Server, alert, memory, processes, review};
use crate::store::run::Role;
use crate::workflow::{Event, Job, Outcome, Run, RunState, Ticket};

/// How long to wait before trying again to store a run, when the disk is full for example.
const STORE_RETRY: Duration = Duration::from_secs(5);
/// The status of a run that was stopped, as of a program that was interrupted.
const STOPPED: i32 = 128 + libc::SIGINT;

struct Task {
    cancel: watch::Sender<bool>,
    done: JoinHandle<()>,
}

pub struct Driver {
    server: Rc<Server>,
    live: Rc<Live>,
    tasks: BTreeMap<Ticket, Task>,
    state: Option<RunState>,
}

impl Driver {
    pub fn new(server: &Rc<Server>, live: &Rc<Live>) -> Self {
        Self {
            server: Rc::clone(server),
            live: Rc::clone(live),
            tasks: BTreeMap::new(),
            state: None,
        }
    }

    /// Goes on until the run is removed.
    pub async fn drive(mut self) {
        let live = Rc::clone(&self.live);
        while self
            .server
            .runs
            .live
            .borrow()
            .get(&live.session.id)
            .is_some_and(|current| Rc::ptr_eq(current, &live))
        {
            let changes = live.changes.get();
            let patience = match self.catch_up().await {
                Ok(()) => live.run.borrow().time_left(),
                Err(_) => Some(STORE_RETRY),
            };
            live.matched.set(changes);
            self.server.touch();
            let woken = live.wake.notified();
            if tokio::time::timeout(patience.unwrap_or(Duration::MAX), woken).await.is_err() {
                live.handle(Event::Tick).ok();
            }
        }
    }

    async fn catch_up(&mut self) -> Result<()> {
        let (server, live) = (Rc::clone(&self.server), Rc::clone(&self.live));
        let (run, moments) = (live.run.borrow().clone(), live.untold.borrow().clone());
        server
            .store
            .save_run(live.session.id, run.clone(), live.told.get(), moments.clone())
            .done()
            .await?;
        live.untold.borrow_mut().drain(..moments.len());
        live.told.update(|told| told + moments.len() as u64);
        for timed in moments.into_iter().map(|(time, moment)| TimedMoment { time, moment }) {
            live.session.agent_pane().print(&format!("{} {}", timed.clock(), timed.moment), false);
        }

        let unwanted =
            self.tasks.extract_if(.., |ticket, _| run.jobs().all(|(out, ..)| out != *ticket));
        let unwanted: Vec<Task> = unwanted.map(|(_, task)| task).collect();
        unwanted.iter().for_each(|task| _ = task.cancel.send_replace(true));
        for task in unwanted {
            task.done.await.ok();
        }
        // A keeper is what starts a new server if this one dies.
        let kept = match run.state() {
            RunState::Running => processes::keep_alive(&server, &live.session).await,
            RunState::Paused => Ok(()),
            _ => processes::let_go(&server, &live.session).await,
        };
        if let Err(error) = kept {
            tracing::warn!("cannot see to the keeper of {}: {error}", live.session.name());
        }
        for (ticket, lane, job) in run.jobs() {
            self.tasks
                .entry(ticket)
                .or_insert_with(|| spawn(&server, &live, (ticket, lane, job.clone())));
        }
        pauses::match_requests(&server, &live, &run);
        self.show(&run);
        Ok(())
    }

    /// Brings the run's session up to date, and follows a change of its state.
    pub fn show(&mut self, run: &Run) {
        let (server, live, session) = (&self.server, &self.live, &self.live.session);
        let state = run.state();
        let steps = server.sessions.members_of(session.id).into_iter().filter_map(|member| {
            match member.role() {
                Role::Step { step, .. } => Some((live.plan.step(step).id.clone(), member.id)),
                _ => None,
            }
        });
        let info = RunInfo {
            name: session.name(),
            workflow: live.plan.workflow.name.clone(),
            task: headline(&live.terms.task, 200),
            progress: run.progress(&live.plan, &|step| live.queued.borrow().contains(&step)),
            pauses: pauses::describe(server, live, run),
            sessions: steps.collect(),
            moments: live.told.get(),
        };
        schedules::note(server, session.id, info.progress.state, info.progress.cause);
        session.run.info.replace(Some(info));
        session.run.shown.set(Some(match state {
            RunState::Running => (State::Working, None),
            RunState::Paused => (State::Blocked, None),
            RunState::Done => (State::Done, Some(0)),
            RunState::Failed => (State::Exited, Some(1)),
            RunState::Stopped => (State::Exited, Some(STOPPED)),
        }));
        let before = self.state.replace(state);
        if before == Some(state) {
            return;
        }
        let needs_review =
            live.plan.final_approval().is_none() && live.plan.workflow.finalize.is_none();
        let is_in_turn = session.record.borrow().review.in_turn;
        match state {
            RunState::Running => review::turn_started(server, session),
            // An earlier server has seen to it, and a snapshot of every old run would slow a restart.
            RunState::Done if needs_review && before.is_none() && !is_in_turn => {}
            RunState::Done if needs_review => review::turn_ended(server, session),
            RunState::Done => memory::offer(server, session),
            _ => {}
        }
        if state == RunState::Done && before.is_some() {
            past::run_ended(server, session);
            if live.plan.final_approval().is_none() {
                alert::raise(server, session, "is done", &live.terms.task);
            }
        }
        server.save(session);
    }
}

fn spawn(server: &Rc<Server>, live: &Rc<Live>, (ticket, lane, job): (Ticket, usize, Job)) -> Task {
    let (cancel, cancelled) = watch::channel(false);
    let work = Work {
        server: Rc::clone(server),
        live: Rc::clone(live),
        ticket,
        lane,
        cancelled,
        inherited: None.into(),
    };
    let (live, claim) = (Rc::clone(live), work.claim(&job));
    let done = spawn_local(async move {
        // In a task of its own, so that a panic costs only this run, which then says so.
        let outcome = match spawn_local(async move { work.perform(job).await }).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(error)) => Outcome::Broke(error.with_hints("\n")),
            Err(_) => Outcome::Broke("the server hit a bug; see it with: agentmux logs".to_owned()),
        };
        drop(claim);
        live.handle(Event::Finished(ticket, outcome)).ok();
    });
    Task { cancel, done }
}
