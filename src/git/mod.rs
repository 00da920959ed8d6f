//! Workspaces, their snapshots, and landing them in the user's repository.
//!
//! Three kinds of repository meet here, and each is touched in one way only:
//!
//! - the **source** is the user's. The `git` program works on it, with their environment;
//! - a **workspace** is an agent's. Once it has been handed over, only a confined git opens it;
//! - a workspace's **snapshots** are ours. They take in nothing unchecked, so git2 reads them.
//!
//! Every call blocks.

mod archive;
mod branches;
mod carry;
mod caution;
mod changes;
mod checkout;
mod command;
mod committer;
mod contents;
mod create;
mod diff;
mod filters;
mod history;
mod hooks;
mod include;
mod landing;
mod lfs;
mod merge;
mod obstacles;
mod outgoing;
mod push;
mod remote;
mod revert;
mod rewind;
mod scan;
mod scratch;
mod signing;
mod snapshot;
mod snapshots;
mod source;
mod sync;
mod take;
mod watch;
mod workspace;

pub use archive::Archive;
pub use branches::Branch;
pub use changes::name_some;
pub use contents::{BlobId, Committed, Naming};
pub use create::NewWorkspace;
pub use hooks::{Hook, Hooks};
pub use landing::{Landing, LandingRequest, Merged};
pub use outgoing::Outgoing;
pub use push::{Push, PushRequest, Pushes};
pub use remote::{Remote, Remotes};
pub use rewind::Checkpoint;
pub use signing::with_passphrase;
pub use snapshots::{Snapshot, Snapshots, TreeId};
pub use source::{Source, Start};
pub use sync::Synced;
pub use watch::Watch;
pub use workspace::Workspace;
