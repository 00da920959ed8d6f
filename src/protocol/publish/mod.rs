//! Calls that push a session's work, and that deal with pull requests and issues.
//!
//! A person's calls carry their environment, so that their credentials apply. Most text in the
//! replies comes from GitHub or an agent, so show it with [`crate::model::text`].

mod wording;

use serde::{Deserialize, Serialize};

use super::inbox::Settled;
use super::{Here, Target, calls};
use crate::error::Error;
use crate::git::PushRequest;
use crate::github::{Check, IssueSummary, NewPull, PullRequest, Thread};
use crate::model::diff::{Stat, Strategy};
use crate::model::{Environment, RequestId, SnapshotId, words};

calls! {
    writes "publish.plan": PlanPush => Plan;
    writes "publish.push": Publish => Published;
    reads "publish.status": Status => Publication;
    writes "publish.sync": SyncPushed => Settled;
    writes "publish.repo": PublishRepo => Published;
    reads "pull.list": ListPulls => Vec<ListedPull>;
    reads "pull.view": ViewPull => PullView;
    writes "pull.ready": ReadyPull => Published;
    writes "pull.merge": MergePull => Published;
    writes "pull.send": SendFeedback => Published;
    reads "issue.list": ListIssues => Vec<IssueSummary>;
    writes "issue.create": CreateIssue => IssueSummary;
    writes "agent.push": AgentPush => Requested;
    writes "agent.reply": AgentReply => Requested;
}

/// What to publish. Whatever is left out is drawn from the agent's commits.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Wish {
    pub message: Option<String>,
    /// Replace the remote's branch, instead of adding to it.
    pub force: bool,
    pub pull: Option<PullWish>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PullWish {
    pub title: Option<String>,
    pub body: Option<String>,
    pub base: Option<String>,
    /// Not a draft.
    pub ready: bool,
}

/// Takes a snapshot, and says what pushing it would do.
#[derive(Debug, Serialize, Deserialize)]
pub struct PlanPush {
    pub session: Target,
    pub wish: Wish,
    pub env: Environment,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub push: PushRequest,
    pub pull: Option<NewPull>,
    /// All that would become public.
    pub detail: String,
}

/// Carries out a [`Plan`] that a person has seen, whatever the workspace holds by now.
#[derive(Debug, Serialize, Deserialize)]
pub struct Publish {
    pub session: Target,
    pub push: PushRequest,
    pub pull: Option<NewPull>,
    pub env: Environment,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Published {
    /// What happened, in a line.
    pub summary: String,
    pub url: Option<String>,
    pub notes: Vec<String>,
}

/// Merges what others have pushed to the session's branch into its workspace.
#[derive(Debug, Serialize, Deserialize)]
pub struct SyncPushed {
    pub session: Target,
    pub env: Environment,
}

/// Asks where a session's work stands.
#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    pub session: Target,
    pub env: Environment,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Publication {
    pub session: String,
    pub branch: String,
    pub base: Option<String>,
    /// The workspace against its base.
    pub stat: Stat,
    pub remote: Option<String>,
    pub address: Option<String>,
    /// The commit that was last pushed.
    pub pushed: Option<SnapshotId>,
    /// Whether the workspace holds anything more.
    pub unpushed: bool,
    pub pull: Option<PullView>,
    /// Why GitHub's side is unknown.
    pub problem: Option<Error>,
    pub next: Next,
}

words! {
    /// The one thing to do next.
    Next {
        Work = "work",
        AwaitAgent = "await-agent",
        Approve = "approve",
        Land = "land",
        Push = "push",
        OpenPull = "open-pr",
        Retry = "retry",
        Sync = "sync",
        SendChecks = "send-checks",
        SendComments = "send-comments",
        AwaitChecks = "await-checks",
        Ready = "ready",
        AwaitReview = "await-review",
        MergeUnchecked = "merge-unchecked",
        Merge = "merge",
        Archive = "archive",
    }
}

/// Makes a repository on GitHub for one that has no remote, and pushes its current branch.
#[derive(Debug, Serialize, Deserialize)]
pub struct PublishRepo {
    pub here: Here,
    /// `NAME` or `OWNER/NAME`. Without one, the folder's name.
    pub name: Option<String>,
    pub public: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhichPull {
    Session { session: Target, env: Environment },
    Number { number: u32, here: Here },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListPulls {
    pub here: Here,
    pub limit: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListedPull {
    #[serde(flatten)]
    pub pull: PullRequest,
    /// The name of the session that it came from.
    pub session: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ViewPull {
    pub pull: WhichPull,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullView {
    #[serde(flatten)]
    pub pull: PullRequest,
    pub body: String,
    /// The worst first.
    pub check_runs: Vec<Check>,
    pub threads: Vec<Thread>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ReadyPull {
    pub pull: WhichPull,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MergePull {
    pub pull: WhichPull,
    /// The commit that the person saw it at. No other is merged.
    pub head: String,
    pub strategy: Strategy,
    /// Merge even if its checks are not known to pass.
    pub ignore_checks: bool,
}

/// Gives the agent the threads that a person has seen, and the logs of those checks that fail.
#[derive(Debug, Serialize, Deserialize)]
pub struct SendFeedback {
    pub session: Target,
    pub threads: Vec<Thread>,
    pub checks: Vec<Check>,
    pub env: Environment,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListIssues {
    pub here: Here,
    pub limit: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CreateIssue {
    pub here: Here,
    pub title: String,
    pub body: String,
}

/// An agent asks for its workspace to be pushed. Only a session's own socket takes this call.
#[derive(Debug, Serialize, Deserialize)]
pub struct AgentPush {
    pub wish: Wish,
}

/// An agent answers a thread that it was sent. Only a session's own socket takes this call.
#[derive(Debug, Serialize, Deserialize)]
pub struct AgentReply {
    /// The number that the thread had in the prompt.
    pub thread: usize,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Requested {
    Done(Published),
    /// It waits in the inbox.
    Asked(RequestId),
}
