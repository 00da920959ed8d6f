//! Calls that make, list and end sessions.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::pane::PaneInfo;
use super::{Target, calls};
use crate::github::PullRequest;
use crate::model::diff::Stat;
use crate::model::memory::Proposal;
use crate::model::{
    Autonomy, Environment, Note, Request, SandboxKind, SessionId, SessionName, Size, SnapshotId,
    State,
};

calls! {
    reads "session.list": List => Overview;
    reads "session.find": Find => SessionInfo;
    reads "session.archived": ListArchived => Vec<SessionInfo>;
    reads "session.wait": Wait => SessionInfo;
    writes "session.new": New => Outcome;
    steers "session.shell": Shell => Outcome;
    writes "session.rename": Rename => ();
    writes "session.stop": Stop => ();
    writes "session.resume": Resume => Outcome;
    writes "session.remove": Remove => Outcome;
    writes "session.restore": Restore => Outcome;
    writes "session.upload": Upload => PathBuf;
    writes "session.exec": Exec => i32;
}

/// Everything that a sidebar and an inbox show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// Oldest first.
    pub sessions: Vec<SessionInfo>,
    /// The steps and branches of runs, which are not listed.
    #[serde(default)]
    pub members: Vec<SessionInfo>,
    /// Most urgent first.
    pub requests: Vec<Request>,
}

/// A session as `ls --json` prints it. The fields about git are null for `agentmux shell`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub id: SessionId,
    pub name: SessionName,
    pub state: State,
    pub profile: String,
    pub repo: Option<PathBuf>,
    /// The folder that its panes start in.
    pub workspace: PathBuf,
    pub branch: Option<String>,
    /// The branch that its work lands on.
    pub base: Option<String>,
    pub exit_code: Option<i32>,
    pub sandbox: SandboxKind,
    pub autonomy: Autonomy,
    /// The latest snapshot. It changes when the workspace does, while a client follows it.
    pub snapshot: Option<SnapshotId>,
    /// The size of that snapshot's change against the base.
    pub stat: Stat,
    pub tokens: u64,
    /// Prompts that the agent has not taken yet.
    pub queued: usize,
    /// How many of its agent's turns have ended.
    #[serde(default)]
    pub turns: u32,
    /// One line each, such as an overlap with another session.
    pub warnings: Vec<String>,
    /// Notes on lines that a person has not sent yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    /// Its notes for the repository's memory, which wait for approval.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub memory: Vec<Proposal>,
    /// The first of the ports leased to it, which its processes see as `PORT`.
    pub port: Option<u16>,
    /// As GitHub last reported it.
    pub pull_request: Option<PullRequest>,
    /// Present if the session is a run of a workflow.
    pub run: Option<super::workflow::RunInfo>,
    /// The run that it is a step or a branch of.
    pub member_of: Option<SessionId>,
    pub created: Timestamp,
    /// The first is the agent's.
    pub panes: Vec<PaneInfo>,
}

impl SessionInfo {
    /// `stop` and `kill-server` hang up on an agent, which is no failure of its own.
    pub fn was_stopped(&self) -> bool {
        let run = self.run.as_ref().map(|run| run.progress.state);
        self.exit_code == Some(128 + libc::SIGHUP)
            || run == Some(crate::workflow::RunState::Stopped)
    }
}

/// A session after something was done to it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub session: SessionInfo,
    /// What the person should know, such as changes that stayed behind.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct List {
    /// Look at the workspaces first, so that the sizes of their changes are current.
    pub refresh: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Find {
    pub session: Target,
}

/// The sessions that `restore` can bring back.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListArchived;

/// Answers once queued prompts have run, any review request exists, and the state is one of these.
#[derive(Debug, Serialize, Deserialize)]
pub struct Wait {
    pub session: Target,
    pub states: Vec<State>,
}

/// Starts a session. What is left out comes from the configuration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct New {
    /// A folder in the repository.
    pub cwd: PathBuf,
    /// The caller's whole environment. The sandbox gets only an allow-list of it.
    pub env: Environment,
    /// Variables that the person asked to pass in.
    pub extra_env: Environment,
    pub prompt: Option<String>,
    /// An issue on GitHub, which becomes the task.
    pub issue: Option<u32>,
    pub name: Option<SessionName>,
    /// What to name the session after, in place of the prompt. A number is added if it is taken.
    pub name_hint: Option<String>,
    pub profile: Option<String>,
    pub base: Option<String>,
    pub carry: bool,
    /// Make a repository in `cwd` first.
    pub init: bool,
    pub model: Option<String>,
    pub autonomy: Option<Autonomy>,
    pub max_tokens: Option<u64>,
    pub sandbox: Option<SandboxKind>,
    pub size: Option<Size>,
    /// A program to run as the agent.
    pub command: Vec<String>,
}

/// Starts an ordinary, unconfined terminal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shell {
    pub cwd: PathBuf,
    pub env: Environment,
    pub name: Option<SessionName>,
    pub size: Option<Size>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rename {
    pub session: Target,
    pub name: SessionName,
}

/// Ends a session's processes, or only the agent's turn.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stop {
    pub session: Target,
    pub interrupt: bool,
}

/// Starts an agent that has exited again, in the same conversation and sandbox.
#[derive(Debug, Serialize, Deserialize)]
pub struct Resume {
    pub session: Target,
}

/// Stops a session and archives it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Remove {
    pub session: Target,
}

/// Brings back the session that was last archived under a name.
#[derive(Debug, Serialize, Deserialize)]
pub struct Restore {
    pub session: Target,
}

/// Adds to a file that the session can read and that is no part of its work. Gives its path.
#[derive(Debug, Serialize, Deserialize)]
pub struct Upload {
    pub session: Target,
    /// Letters, digits, `-`, `_` and `.`.
    pub name: String,
    /// How much of the file has been sent before.
    pub offset: u64,
    pub base64: String,
}

impl Upload {
    pub const MAX_FILE_BYTES: u64 = 20 << 20;
}

/// Runs a command in the session's sandbox, on the connection's stdio frames.
#[derive(Debug, Serialize, Deserialize)]
pub struct Exec {
    pub session: Target,
    pub command: Vec<String>,
}
