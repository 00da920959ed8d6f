//! Calls that show a session's changes, land them and take them back.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::inbox::Settled;
use super::session::{New, Outcome};
use super::{Call, Target, calls};
use crate::model::diff::{CommitSummary, FileChange, Hunk, Stat, Strategy};
use crate::model::memory::Proposal;
use crate::model::{Environment, SessionId, SessionName, SnapshotId};

calls! {
    reads "review.changes": Changes => ChangeSet;
    reads "review.hunks": Hunks => Vec<Vec<Hunk>>;
    reads "review.patch": Patch => ();
    reads "review.follow": Follow => ();
    writes "review.looked": Looked => ();
    writes "review.revert": Revert => Settled;
    reads "review.preview": Preview => LandingPreview;
    writes "review.land": Land => Settled;
    writes "review.send_back": SendBack => Settled;
    writes "review.sync": SyncBase => Settled;
    reads "review.checkpoints": Checkpoints => Vec<CheckpointInfo>;
    writes "review.undo": Undo => Settled;
    writes "review.fork": Fork => Outcome;
    reads "review.garbage": ListGarbage => Vec<Garbage>;
    writes "review.free": Free => ();
}

/// What a snapshot is compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Since {
    #[default]
    Base,
    /// The start of the agent's latest turn.
    LastTurn,
    /// The snapshot that a person last looked at.
    LastLook,
}

/// The files that a session has changed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Changes {
    pub session: Target,
    pub since: Since,
    /// A request's snapshot. Without one, the workspace as it is now.
    pub snapshot: Option<SnapshotId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangeSet {
    pub from: SnapshotId,
    pub to: SnapshotId,
    pub files: Vec<FileChange>,
}

/// The lines of some files of a [`ChangeSet`], in the order asked for.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hunks {
    pub session: Target,
    pub from: SnapshotId,
    pub to: SnapshotId,
    pub paths: Vec<String>,
}

/// Writes a patch that `git apply` takes to the connection's stdout frames.
#[derive(Debug, Serialize, Deserialize)]
pub struct Patch {
    pub session: Target,
    pub since: Since,
}

/// Keeps one session's snapshot in the overview current, until this client follows another or none.
#[derive(Debug, Serialize, Deserialize)]
pub struct Follow {
    pub session: Option<Target>,
}

/// Says where [`Since::LastLook`] starts from now on.
#[derive(Debug, Serialize, Deserialize)]
pub struct Looked {
    pub session: Target,
    pub snapshot: SnapshotId,
}

/// Takes a file's change in a [`ChangeSet`] out of the workspace, or only one hunk of it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Revert {
    pub session: Target,
    pub from: SnapshotId,
    pub to: SnapshotId,
    pub path: String,
    /// Counted from 0.
    pub hunk: Option<usize>,
}

/// What a landing would do. It fails as the landing would on a conflict.
#[derive(Debug, Serialize, Deserialize)]
pub struct Preview {
    pub session: Target,
    pub snapshot: SnapshotId,
    pub strategy: Strategy,
    pub onto: Option<String>,
    pub env: Environment,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LandingPreview {
    pub branch: String,
    /// The commit message, unless the person gives another.
    pub message: String,
    /// The agent's commits that would join the branch, oldest first. They can hold what the diff
    /// does not show.
    pub commits: Vec<CommitSummary>,
}

/// Lands a snapshot that a person has seen, whether or not a request offers it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Land {
    pub session: Target,
    pub snapshot: SnapshotId,
    pub strategy: Strategy,
    pub onto: Option<String>,
    pub message: Option<String>,
    pub env: Environment,
}

/// A call that may land something, with more fields. The call alone has the default ones.
#[derive(Debug, Serialize, Deserialize)]
pub struct WithOptions<C> {
    #[serde(flatten)]
    pub call: C,
    #[serde(default)]
    pub options: LandOptions,
}

impl<C: Call> Call for WithOptions<C> {
    const METHOD: &'static str = C::METHOD;
    const ACCESS: super::Access = C::ACCESS;
    type Reply = C::Reply;
}

/// What a person can add to an approval.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LandOptions {
    /// Run neither the test command nor the commit hooks.
    pub skip_checks: bool,
    /// For the signing key. It is used once and never stored.
    pub passphrase: Option<String>,
    /// The notes that the person was shown, which are the only ones that the approval admits.
    pub memory: Option<Vec<Proposal>>,
}

impl std::fmt::Debug for LandOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut shown = formatter.debug_struct("LandOptions");
        shown.field("skip_checks", &self.skip_checks).finish_non_exhaustive()
    }
}

/// Hands the conflict or the failed check that stopped the last landing to the agent.
#[derive(Debug, Serialize, Deserialize)]
pub struct SendBack {
    pub session: Target,
}

/// Brings the target branch's new commits into the workspace. The agent is told of any conflict.
#[derive(Debug, Serialize, Deserialize)]
pub struct SyncBase {
    pub session: Target,
    pub env: Environment,
}

/// The states that a workspace can return to, oldest first.
#[derive(Debug, Serialize, Deserialize)]
pub struct Checkpoints {
    pub session: Target,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CheckpointInfo {
    /// 0 is the start.
    pub number: u32,
    pub time: Timestamp,
    /// What led to it, such as "turn 2".
    pub label: String,
    pub snapshot: SnapshotId,
    /// Against the base of that time.
    pub stat: Stat,
    /// The workspace is at this one, or has changed from it.
    pub current: bool,
}

/// Returns the workspace to a checkpoint, after making one of what is there.
#[derive(Debug, Serialize, Deserialize)]
pub struct Undo {
    pub session: Target,
    pub to: UndoTo,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoTo {
    /// Before the latest change.
    Previous,
    /// Where the workspace was before the last undo.
    Redo,
    Checkpoint(u32),
}

/// Starts another session from a session's files. What `new` leaves out is as in the original.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fork {
    pub session: Target,
    /// Without one, the workspace as it is now.
    pub checkpoint: Option<u32>,
    pub new: New,
}

/// What could be deleted to free space.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListGarbage;

/// A removed session, or with no id the leftovers: checks' build output, and half-made sessions.
#[derive(Debug, Serialize, Deserialize)]
pub struct Garbage {
    pub id: Option<SessionId>,
    pub name: Option<SessionName>,
    pub bytes: u64,
    /// It may hold work that exists nowhere else.
    pub unlanded: bool,
}

/// Deletes removed sessions for good, and the leftovers.
#[derive(Debug, Serialize, Deserialize)]
pub struct Free {
    pub sessions: Vec<SessionId>,
    /// Without this, a session that holds unlanded work is refused.
    pub unlanded: bool,
    pub leftovers: bool,
    pub env: Environment,
}
