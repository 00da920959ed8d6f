//! A run's life as a session: starting, stopping, resuming, removing and taking over.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::driver::Driver;
use super::{Live, decisions, members, notes, past, pauses, schedules, terms};
use crate::error::{Error, Result};
use crate::model::{Autonomy, State};
use crate::protocol::session::Outcome;
use crate::protocol::workflow::StartRun;
use crate::server::{Caller, Server, blocking, inbox, processes, review, sessions};
use crate::session::Session;
use crate::store::run::{Role, Terms};
use crate::workflow::{Event, Gate, Plan, Run, RunState};

/// Past this, a run whose keeper does not answer no longer keeps a new server from serving.
const TAKE_OVER_PATIENCE: Duration = Duration::from_secs(5);

pub async fn start(Caller { server, peer }: Caller, call: StartRun) -> Result<Outcome> {
    peer.progress(format!("starting {}", call.workflow));
    begin(&server, call, async |_| Ok(())).await
}

/// `made` is given the run's session before any server can go on with it.
pub(super) async fn begin(
    server: &Rc<Server>,
    call: StartRun,
    made: impl AsyncFnOnce(&Session) -> Result<()>,
) -> Result<Outcome> {
    let terms = Arc::new(terms::agree(server, call.clone()).await?);
    let (session, mut remarks) = members::make_run(server, call.session, &terms).await?;
    let stored = async {
        made(&session).await?;
        store(server, &session, &terms).await
    };
    stored.await.inspect_err(|error| give_up(server, &session, error))?;
    session
        .agent_pane()
        .announce("This is the run's timeline. The workflow view (prefix f) shows its steps.");
    let live = revive(server, &session, terms, None, 0);
    remarks.extend(warnings(&live));
    Ok(Outcome { session: session.info(), notes: remarks })
}

/// Once this is done, the next server would go on with the run.
async fn store(server: &Server, session: &Session, terms: &Arc<Terms>) -> Result<()> {
    let (root, task) = (notes::folder(session), terms.task.clone());
    blocking(move || notes::create(&root, &task)).await?;
    server.store.save_terms(session.id, Arc::clone(terms)).done().await.map(drop)
}

fn give_up(server: &Server, session: &Session, error: &Error) {
    tracing::error!("cannot go on with {}: {error}", session.name());
    session.agent_pane().announce(&format!("this run cannot go on, but its work is here: {error}"));
    session.run.shown.set(Some((State::Exited, Some(1))));
    schedules::note(server, session.id, RunState::Failed, None);
    server.save(session);
}

/// What will not work as the file says.
fn warnings(live: &Live) -> Vec<String> {
    let mut gates = live.plan.steps.iter().filter_map(|placed| placed.step.gate.as_ref());
    let lacks_tests = live.session.launch.commands.test.is_none()
        && gates.any(|gate| matches!(gate, Gate::Tests | Gate::Approval { tests: true }));
    let untested = "no test command was found, so the tests gates will block; \
        set `test` in .agentmux/config.toml and run again";
    let mut profiles = live.terms.profiles.values();
    let uncounted = profiles
        .find(|profile| !profile.is_plain() && !profile.reports_usage())
        .map(|profile| format!("{} reports no tokens, so no budget counts them", profile.harness));
    lacks_tests.then(|| untested.to_owned()).into_iter().chain(uncounted).collect()
}

fn revive(
    server: &Rc<Server>,
    session: &Rc<Session>,
    terms: Arc<Terms>,
    run: Option<Run>,
    told: u64,
) -> Rc<Live> {
    let plan = Plan::new(terms.workflow.clone(), session.launch.autonomy == Autonomy::Autonomous);
    let run = run.unwrap_or_else(|| Run::new(&plan));
    let live = Rc::new(Live {
        session: Rc::clone(session),
        terms,
        plan: Arc::new(plan),
        run: run.clone().into(),
        clock: Cell::new(Instant::now()),
        untold: Default::default(),
        told: Cell::new(told),
        changes: Cell::new(1),
        matched: Cell::new(0),
        wake: Default::default(),
        queued: Default::default(),
        reports: Default::default(),
        decider: Default::default(),
    });
    server.runs.live.borrow_mut().insert(session.id, Rc::clone(&live));
    let mut driver = Driver::new(server, &live);
    pauses::match_requests(server, &live, &run);
    driver.show(&run);
    tokio::task::spawn_local(driver.drive());
    live
}

/// Goes on with every run and schedule that an earlier server had.
pub async fn adopt_all(server: &Rc<Server>) {
    if let Err(error) = schedules::adopt(server).await {
        tracing::error!("cannot take over the schedules: {error}");
    }
    for session in server.sessions.all() {
        // Its own pane tells of a failure.
        adopt(server, &session).await.ok();
    }
    let have_caught_up = || server.runs.live.borrow().values().all(|live| live.matched.get() > 0);
    let caught_up = server.until(|| have_caught_up().then_some(()));
    tokio::time::timeout(TAKE_OVER_PATIENCE, caught_up).await.ok();
    server.runs.is_ready.set(true);
    tokio::task::spawn_local(schedules::keep_time(Rc::clone(server)));
    tokio::task::spawn_local(past::keep_tidy(Rc::clone(server)));
    server.touch();
}

/// Goes on with a session that was loaded from the store, if it is a run.
pub async fn adopt(server: &Rc<Server>, session: &Rc<Session>) -> Result<()> {
    if session.role() != Role::Run {
        return Ok(());
    }
    take_over(server, session).await.inspect_err(|error| give_up(server, session, error))
}

async fn take_over(server: &Rc<Server>, session: &Rc<Session>) -> Result<()> {
    // It was restored, or its archiving was cut short.
    server.store.forget_past_run(session.id);
    let stored = server.store.load_run(session.id).await?;
    let (terms, run, told) = stored.ok_or_else(|| Error::new("its state was lost"))?;
    // The last server may have died between deciding to end a step and ending it.
    let wanted: Vec<usize> =
        run.iter().flat_map(Run::jobs).filter_map(|(.., job)| job.step()).collect();
    for member in server.sessions.members_of(session.id) {
        if matches!(member.role(), Role::Step { step, .. } if !wanted.contains(&step)) {
            processes::end_all(server, &member).await?;
        }
    }
    revive(server, session, Arc::new(terms), run, told);
    decisions::landed(server, session);
    Ok(())
}

/// Waits until a run has its driver. Before that it cannot be stopped, and its state is unknown.
pub async fn driven(server: &Server, session: &Session) {
    if session.role() == Role::Run {
        server.until(|| session.run.has_started().then_some(())).await;
    }
}

/// Stops a run. It does nothing to a session of another kind.
pub async fn stop(server: &Server, session: &Session) -> Result<()> {
    driven(server, session).await;
    let Ok(live) = server.runs.of(session) else { return Ok(()) };
    live.settle(server, Event::Stop).await?;
    for member in server.sessions.members_of(session.id) {
        processes::end_all(server, &member).await?;
    }
    Ok(())
}

/// Stops the runs that have something under way. A paused one keeps its requests.
pub async fn stop_all(server: &Server) {
    let runs: Vec<Rc<Live>> = server.runs.live.borrow().values().cloned().collect();
    let busy: Vec<_> =
        runs.into_iter().filter(|live| live.run.borrow().jobs().next().is_some()).collect();
    busy.iter().for_each(|live| drop(live.handle(Event::Stop)));
    for live in busy {
        live.settle(server, Event::Tick).await.ok();
    }
    // A finished run that is being put away is not left half way.
    drop(server.sessions.restoring.lock().await);
}

pub async fn resume(server: &Server, session: &Session) -> Result<()> {
    server.runs.of(session)?.settle(server, Event::Resume).await
}

/// Stops a run that is being removed, and archives its members.
pub async fn put_away(server: &Rc<Server>, session: &Session) -> Result<()> {
    if session.role() != Role::Run {
        return Ok(());
    }
    driven(server, session).await;
    review::last_step_taken(server, session).await;
    // A run that only waits for a person comes back still waiting.
    if server.runs.of(session).is_ok_and(|live| {
        let run = live.run.borrow();
        run.state() != RunState::Paused || run.jobs().next().is_some()
    }) {
        stop(server, session).await?;
    }
    for member in server.sessions.members_of(session.id) {
        Box::pin(sessions::put_away(server, &member)).await?;
    }
    let live = server.runs.live.borrow_mut().remove(&session.id);
    live.inspect(|live| live.changed());
    inbox::withdraw(server, session, "its run was removed", pauses::is_pause);
    Ok(())
}
