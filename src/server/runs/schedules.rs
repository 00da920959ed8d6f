//! Starts runs at their times.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Mutex, Notify};

use super::{notice, past, start, terms};
use crate::error::{Error, Result};
use crate::model::text::headline;
use crate::model::{SessionId, SessionName};
use crate::protocol::session::{New, Outcome};
use crate::protocol::workflow::{
    AddSchedule, ListSchedules, RemoveSchedule, RunSchedule, ScheduleInfo, StartRun,
};
use crate::schedule::{Due, Firing, Timetable};
use crate::server::{Caller, Server, sessions};
use crate::session::Session;
use crate::store::run::{Role, ScheduleRecord};
use crate::workflow::{Cause, RunState};

/// Timers stand still while the machine sleeps, so the clock is read this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const MAX_SCHEDULES: usize = 200;
/// Each holds a workspace, so a schedule that nobody looks after must not add to them for ever.
const MAX_WAITING_RUNS: usize = 10;

#[derive(Default)]
pub struct Schedules {
    all: RefCell<BTreeMap<SessionName, ScheduleRecord>>,
    /// Held from deciding that a run may start until it has.
    starting: Mutex<()>,
    changed: Notify,
}

impl Schedules {
    /// Whether this is a schedule's run, and not its latest.
    pub(super) fn has_moved_on_from(&self, run: SessionId) -> bool {
        self.all.borrow().values().any(|schedule| schedule.earlier.contains(&run))
    }

    fn find(&self, name: &str) -> Result<ScheduleRecord> {
        let found =
            self.all.borrow().values().find(|schedule| schedule.name.as_str() == name).cloned();
        found.ok_or_else(|| {
            Error::new(format!("there is no schedule named {name:?}"))
                .hint("list them: agentmux schedule list")
        })
    }
}

/// A run that has been archived is no longer its schedule's, so it stays if it is restored.
pub(super) fn forget_run(server: &Server, run: SessionId) {
    let mut all = server.runs.schedules.all.borrow_mut();
    if let Some(schedule) = all.values_mut().find(|schedule| schedule.earlier.contains(&run)) {
        schedule.earlier.retain(|earlier| *earlier != run);
        server.store.save_schedule(schedule.clone());
    }
}

async fn save(server: &Server, schedule: ScheduleRecord) -> Result<()> {
    server.runs.schedules.all.borrow_mut().insert(schedule.name.clone(), schedule.clone());
    server.store.save_schedule(schedule).done().await.map(drop)
}

pub(super) async fn adopt(server: &Server) -> Result<()> {
    let stored = server.store.schedules().await?;
    server
        .runs
        .schedules
        .all
        .replace(stored.into_iter().map(|schedule| (schedule.name.clone(), schedule)).collect());
    Ok(())
}

/// Must begin after the runs have been taken over, or it would not see those that are under way.
pub(super) async fn keep_time(server: Rc<Server>) {
    let schedules = &server.runs.schedules;
    loop {
        let next = schedules
            .all
            .borrow()
            .values()
            .filter_map(|schedule| schedule.timetable.next().ok())
            .min();
        let wait = |next: Timestamp| {
            Duration::try_from(next.duration_since(Timestamp::now())).unwrap_or_default()
        };
        let wait = next.map_or(Duration::MAX, |next| wait(next).min(LONGEST_SLEEP));
        tokio::time::timeout(wait, schedules.changed.notified()).await.ok();
        let names: Vec<SessionName> = schedules.all.borrow().keys().cloned().collect();
        for name in names {
            if let Err(error) = poll(&server, &name).await {
                tracing::warn!("schedule {name}: {error}");
            }
        }
    }
}

async fn poll(server: &Rc<Server>, name: &SessionName) -> Result<()> {
    let _starting = server.runs.schedules.starting.lock().await;
    let mut schedule = server.runs.schedules.find(name.as_str())?;
    let obstacle = obstacle(server, &schedule);
    let due = schedule.timetable.poll(Timestamp::now(), obstacle.as_deref())?;
    if due != Due::No {
        // Stored first, so that a crash cannot start the same time twice.
        save(server, schedule.clone()).await?;
    }
    if due == Due::Start
        && let Err(error) = fire(server, name).await
    {
        report_failure(server, name, &error).await?;
    }
    Ok(())
}

fn order(schedule: &ScheduleRecord) -> Result<StartRun> {
    Ok(serde_json::from_value(schedule.start.clone())?)
}

/// Those of its runs that are still sessions, or the notice in place of the last.
fn sessions_of(server: &Server, schedule: &ScheduleRecord) -> Vec<Rc<Session>> {
    let own = schedule.earlier.iter().chain(&schedule.last);
    own.filter_map(|id| server.sessions.find(&(*id).into()).ok()).collect()
}

/// It need not be the last, since an earlier one can be resumed or sent back.
fn run_under_way(server: &Server, schedule: &ScheduleRecord) -> Option<SessionName> {
    let runs = sessions_of(server, schedule).into_iter();
    let mut runs = runs.filter_map(|session| server.runs.of(&session).ok());
    runs.find(|live| matches!(live.run.borrow().state(), RunState::Running | RunState::Paused))
        .map(|live| live.session.name())
}

/// Why a time that is due is skipped.
fn obstacle(server: &Server, schedule: &ScheduleRecord) -> Option<String> {
    if let Some(run) = run_under_way(server, schedule) {
        return Some(format!("{run} is not over"));
    }
    let sessions = sessions_of(server, schedule);
    let waiting = sessions.iter().filter(|session| past::awaits_person(server, session)).count();
    (waiting >= MAX_WAITING_RUNS).then(|| format!("{waiting} of its runs wait for you"))
}

async fn fire(server: &Rc<Server>, name: &SessionName) -> Result<Outcome> {
    let schedule = server.runs.schedules.find(name.as_str())?;
    if let Some(notice) = sessions_of(server, &schedule).pop_if(|last| last.role() == Role::Notice)
    {
        sessions::put_away(server, &notice).await?;
    }
    let now = Timestamp::now();
    let day =
        now.to_zoned_datetime(schedule.timetable.time_zone()?).strftime("%m%d-%H%M").to_string();
    let run_name = SessionName::part_of(name, &day).as_str().replace('.', "-").parse()?;
    let mut call = order(&schedule)?;
    call.session.name = Some(server.sessions.reserve_like(run_name)?.get().clone());
    // Recorded first, or a crash would leave a run under way that the next one may overlap.
    start::begin(server, call, async |session| {
        let (run, result) = (Some(session.name().to_string()), RunState::Running.to_string());
        record(server, name, Firing { time: now, run, result }, session.id).await
    })
    .await
}

async fn record(
    server: &Server,
    name: &SessionName,
    firing: Firing,
    session: SessionId,
) -> Result<()> {
    let mut schedule = server.runs.schedules.find(name.as_str())?;
    schedule.timetable.record(firing);
    schedule.earlier.extend(schedule.last.replace(session));
    schedule.earlier.retain(|run| server.sessions.find(&(*run).into()).is_ok());
    save(server, schedule).await
}

async fn report_failure(server: &Rc<Server>, name: &SessionName, error: &Error) -> Result<()> {
    let env = order(&server.runs.schedules.find(name.as_str())?)?.session.env;
    let notice = notice::post(server, name, env, error).await?;
    let result = format!("failed: {}", headline(&error.message, 160));
    record(server, name, Firing { time: Timestamp::now(), run: None, result }, notice).await
}

/// Keeps a schedule's latest result in step with its run.
pub(super) fn note(server: &Server, session: SessionId, state: RunState, cause: Option<Cause>) {
    let mut all = server.runs.schedules.all.borrow_mut();
    let Some(schedule) = all.values_mut().find(|schedule| schedule.last == Some(session)) else {
        return;
    };
    let result = cause.map_or_else(|| state.to_string(), |cause| format!("paused: {cause}"));
    let latest = schedule.timetable.results.iter_mut().find(|firing| firing.run.is_some());
    if let Some(firing) = latest.filter(|firing| firing.result != result) {
        firing.result = result;
        server.store.save_schedule(schedule.clone());
    }
}

pub async fn add(
    Caller { server, .. }: Caller,
    AddSchedule { cron, zone, mut run }: AddSchedule,
) -> Result<ScheduleInfo> {
    let timetable = Timetable::new(&cron, zone, Timestamp::now())?;
    let terms = terms::agree(&server, run.clone()).await?;
    let name = run.session.name.take();
    let schedules = &server.runs.schedules;
    let is_taken = |name: &SessionName| schedules.all.borrow().contains_key(name);
    let name =
        name.unwrap_or_else(|| SessionName::suggest(&terms.workflow.name).first_free(is_taken));
    if is_taken(&name) {
        return Err(Error::new(format!("a schedule named {name} already exists"))
            .hint(format!("remove it first: agentmux schedule rm {name}")));
    } else if schedules.all.borrow().len() >= MAX_SCHEDULES {
        return Err(Error::new(format!("there are {MAX_SCHEDULES} schedules already")));
    }
    run.session.env = terms.env;
    let start = serde_json::to_value(run)?;
    let schedule = ScheduleRecord { name, timetable, start, last: None, earlier: Vec::new() };
    save(&server, schedule.clone()).await?;
    schedules.changed.notify_one();
    describe(&schedule)
}

pub async fn list(Caller { server, .. }: Caller, _: ListSchedules) -> Result<Vec<ScheduleInfo>> {
    server.runs.schedules.all.borrow().values().map(describe).collect()
}

fn describe(schedule: &ScheduleRecord) -> Result<ScheduleInfo> {
    let ScheduleRecord { name, timetable, .. } = schedule.clone();
    let StartRun { workflow, session: New { prompt, cwd, .. } } = order(schedule)?;
    let (when, next) = (timetable.describe()?, timetable.next().ok());
    Ok(ScheduleInfo {
        name,
        workflow,
        task: prompt.unwrap_or_default(),
        folder: cwd,
        when,
        next,
        cron: timetable.cron,
        zone: timetable.zone,
        results: timetable.results.into(),
    })
}

pub async fn remove(
    Caller { server, .. }: Caller,
    RemoveSchedule { name }: RemoveSchedule,
) -> Result<()> {
    let schedules = &server.runs.schedules;
    let _starting = schedules.starting.lock().await;
    let name = schedules.find(&name)?.name;
    schedules.all.borrow_mut().remove(&name);
    schedules.changed.notify_one();
    server.store.forget_schedule(name).done().await.map(drop)
}

pub async fn run_now(
    Caller { server, .. }: Caller,
    RunSchedule { name }: RunSchedule,
) -> Result<Outcome> {
    let _starting = server.runs.schedules.starting.lock().await;
    let schedule = server.runs.schedules.find(&name)?;
    if let Some(run) = run_under_way(&server, &schedule) {
        return Err(Error::new(format!("{run}, a run of {name}, is not over"))
            .hint(format!("agentmux stop {run}")));
    }
    fire(&server, &schedule.name).await
}
