//! Calls about runs and schedules.
//!
//! A run is a session, so the calls that wait for, stop, resume, show and land a session take a run.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::inbox::Settled;
use super::session::{New, Outcome};
use super::{Target, calls};
use crate::error::Error;
use crate::model::{Environment, Request, RequestId, SessionId, SessionName};
use crate::schedule::Firing;
use crate::workflow::{Cause, Choice, Decision, Moment, PastRun, Progress, Verdict};

calls! {
    reads "workflow.list": ListWorkflows => Vec<WorkflowInfo>;
    writes "run.start": StartRun => Outcome;
    reads "run.follow": FollowRun => RunNews;
    reads "run.past": ListPastRuns => Vec<PastRun>;
    writes "run.decide": Decide => Settled;
    writes "run.take_over": TakeOver => Outcome;
    writes "agent.verdict": GiveVerdict => ();
    writes "agent.report": Report => ();
    writes "schedule.add": AddSchedule => ScheduleInfo;
    reads "schedule.list": ListSchedules => Vec<ScheduleInfo>;
    writes "schedule.remove": RemoveSchedule => ();
    writes "schedule.run": RunSchedule => Outcome;
}

/// A run as `runs --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunInfo {
    pub name: SessionName,
    pub workflow: String,
    /// Its first line.
    pub task: String,
    #[serde(flatten)]
    pub progress: Progress,
    pub pauses: Vec<PauseInfo>,
    /// The session of each step that has had one, by the step's id.
    pub sessions: BTreeMap<String, SessionId>,
    /// The number of its latest moment.
    pub moments: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PauseInfo {
    pub request: RequestId,
    pub cause: Cause,
    pub step: Option<String>,
    /// The first is what approving the request does.
    pub choices: Vec<Choice>,
    pub on_rejection: Choice,
    /// Whether approving it lands the run's work.
    pub lands: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkflowInfo {
    pub name: String,
    pub description: String,
    /// The file that defines it.
    pub origin: String,
    pub error: Option<Error>,
}

/// The workflows that can be run by name in this folder.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListWorkflows {
    pub cwd: std::path::PathBuf,
    pub env: Environment,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StartRun {
    /// A name, or a path from the session's `cwd`.
    pub workflow: String,
    /// Its `prompt` is the task.
    pub session: New,
}

/// The finished runs that are no longer sessions, oldest first.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListPastRuns;

/// Answers once the run has moments past number `after`, and at once if that is `None`.
#[derive(Debug, Serialize, Deserialize)]
pub struct FollowRun {
    pub session: Target,
    pub after: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunNews {
    pub run: RunInfo,
    pub moments: Vec<TimedMoment>,
    pub requests: Vec<Request>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimedMoment {
    pub time: Timestamp,
    #[serde(flatten)]
    pub moment: Moment,
}

impl TimedMoment {
    /// The time of day here.
    pub fn clock(&self) -> String {
        self.time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%H:%M:%S").to_string()
    }
}

/// Settles a pause with one of its choices.
#[derive(Debug, Serialize, Deserialize)]
pub struct Decide {
    pub request: RequestId,
    pub decision: Decision,
    /// For landing or publishing, if that is what the decision leads to.
    pub env: Environment,
}

/// Ends a step's headless turn, and opens its agent in its pane. Gives the step's session.
#[derive(Debug, Serialize, Deserialize)]
pub struct TakeOver {
    pub session: Target,
    /// Without one, the step that the run is on.
    pub step: Option<String>,
}

/// Only a step's own socket takes this call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GiveVerdict(pub Verdict);

/// A line of progress. Only a step's own socket takes this call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AddSchedule {
    pub cron: String,
    pub zone: Option<String>,
    /// The name of its session is the schedule's.
    pub run: StartRun,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListSchedules;

#[derive(Debug, Serialize, Deserialize)]
pub struct RemoveSchedule {
    pub name: String,
}

/// Starts a schedule's run now.
#[derive(Debug, Serialize, Deserialize)]
pub struct RunSchedule {
    pub name: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ScheduleInfo {
    pub name: SessionName,
    pub workflow: String,
    pub task: String,
    pub folder: std::path::PathBuf,
    pub cron: String,
    /// The same in words.
    pub when: String,
    pub zone: Option<String>,
    pub next: Option<Timestamp>,
    /// Newest first.
    pub results: Vec<Firing>,
}
