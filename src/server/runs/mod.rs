//! Runs workflows.
//!
//! A run is a session, and so is each of its steps and parallel branches. The engine says what
//! should be under way, [`driver`] makes it so, and the other files each do one kind of job.

mod calls;
mod decisions;
mod driver;
mod finalize;
mod gates;
mod headless;
mod jobs;
mod members;
mod notes;
mod notice;
mod past;
mod pauses;
mod places;
mod schedules;
mod start;
mod terms;
mod turns;
pub mod verbs;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use tokio::sync::{Mutex, Notify};

pub use decisions::{answer, approve, files_changed, landed, reject, send_back, takes_notes};
pub use headless::show_entry;
pub use notice::dismiss_notice;
pub use start::{adopt, adopt_all, driven, put_away, resume, stop, stop_all};
pub use terms::granted_environment;

use super::router::Router;
use super::{Caller, Server, SessionCaller};
use crate::error::{Error, Result};
use crate::model::{Environment, SessionId};
use crate::session::Session;
use crate::store::run::{Role, Terms};
use crate::workflow::{Event, Mark, Moment, Plan, Run};

pub fn routes(router: &mut Router<Caller>) {
    router
        .on(start::start)
        .on(calls::list)
        .on(past::list)
        .on(calls::follow)
        .on(calls::take_over)
        .on(decisions::decide);
    router.on(schedules::add).on(schedules::list).on(schedules::remove).on(schedules::run_now);
}

pub fn session_routes(router: &mut Router<SessionCaller>) {
    router.on(verbs::verdict).on(verbs::report);
}

/// What the server holds across runs.
#[derive(Default)]
pub struct Runs {
    live: RefCell<BTreeMap<SessionId, Rc<Live>>>,
    /// An earlier server's runs and their jobs have been taken over. Steps can call before that.
    is_ready: Cell<bool>,
    /// How many agents are in a turn.
    working: Cell<usize>,
    /// Those who wait for a place among them take it in the order in which they came.
    queue: Mutex<()>,
    schedules: schedules::Schedules,
    past: past::Past,
}

/// A run that has not been removed.
struct Live {
    session: Rc<Session>,
    terms: Arc<Terms>,
    plan: Arc<Plan>,
    run: RefCell<Run>,
    /// When the last event came. It stands still while the machine sleeps.
    clock: Cell<Instant>,
    /// Moments that are not stored yet, and how many are.
    untold: RefCell<Vec<(Timestamp, Moment)>>,
    told: Cell<u64>,
    /// How many changes there have been, and how many of them the world has been made to match.
    changes: Cell<u64>,
    matched: Cell<u64>,
    wake: Notify,
    /// Steps whose turn waits for a place.
    queued: RefCell<BTreeSet<usize>>,
    /// How many reports each step has made in its current turn.
    reports: RefCell<BTreeMap<usize, u32>>,
    /// The environment of whoever decided last, whose credentials publish. It is never stored.
    decider: RefCell<Option<Environment>>,
}

impl Runs {
    pub fn is_ready(&self) -> bool {
        self.is_ready.get()
    }

    fn of(&self, session: &Session) -> Result<Rc<Live>> {
        self.live.borrow().get(&session.id).cloned().ok_or_else(|| {
            let name = session.name();
            if session.role() == Role::Run {
                Error::new(format!("the run {name} is not under way"))
                    .hint(format!("see why: agentmux capture {name}"))
            } else {
                Error::new(format!("{name} is not a run")).hint("list the runs: agentmux runs")
            }
        })
    }
}

impl Live {
    /// Gives the engine an event. The driver stores the result before it acts on it.
    fn handle(&self, event: Event) -> Result<()> {
        let now = Instant::now();
        let moments = self.run.borrow_mut().handle(&self.plan, event, now - self.clock.get())?;
        self.clock.set(now);
        self.untold
            .borrow_mut()
            .extend(moments.into_iter().map(|moment| (Timestamp::now(), moment)));
        self.changed();
        Ok(())
    }

    /// Like [`Self::handle`], but returns only once the event's effects can be seen.
    async fn settle(&self, server: &Server, event: Event) -> Result<()> {
        self.handle(event)?;
        let wanted = self.changes.get();
        // A removed run has no driver.
        let is_settled = || self.matched.get() >= wanted || self.session.is_removed();
        server.until(|| is_settled().then_some(())).await;
        Ok(())
    }

    /// Adds a line to the timeline.
    fn remark(&self, step: Option<usize>, text: String) {
        let step = step.map(|step| self.plan.step(step).id.clone());
        self.untold.borrow_mut().push((Timestamp::now(), Moment { mark: Mark::Note, step, text }));
        self.changed();
    }

    fn changed(&self) {
        self.changes.update(|count| count + 1);
        self.wake.notify_one();
    }
}
