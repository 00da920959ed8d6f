//! What a running server knows about a session's changes beyond its record.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::Mutex;

use crate::model::SnapshotId;
use crate::protocol::review::ChangeSet;

const REMEMBERED_SNAPSHOTS: usize = 1024;

#[derive(Default)]
pub struct ReviewState {
    /// Held while work is landed or the workspace is rewritten. Take it before `snapshotting`.
    pub rewriting: Mutex<()>,
    /// Held while a snapshot is taken and recorded, so that an older one never replaces a newer.
    pub snapshotting: Mutex<()>,
    /// Something has run since the latest snapshot.
    pub stale: Cell<bool>,
    /// How many ends of turns are being dealt with.
    pub turn_ends: Cell<u32>,
    /// How often the latest end of a turn has found that no snapshot could be taken.
    pub misses: Cell<u32>,
    /// When the latest snapshot was begun, unless a person's command has run since.
    pub taken_at: Cell<Option<Instant>>,
    /// A refresh of the sidebar's figures is waiting for its time.
    pub refresh_is_due: Cell<bool>,
    /// How many such refreshes in a row have found no change.
    pub fruitless_refreshes: Cell<u32>,
    /// How long the last of them took.
    pub refresh_time: Cell<Duration>,
    /// Why the review would have been withdrawn, had it not been in the middle of being approved.
    pub overtaken: RefCell<Option<String>>,
    /// Why the latest attempt at a snapshot failed.
    pub failure: RefCell<Option<String>>,
    /// The last comparison, which a client goes on to ask about file by file.
    pub compared: RefCell<Option<Arc<ChangeSet>>>,
    /// The merged result and the commit message that last passed the checks.
    pub checked: RefCell<Option<(SnapshotId, String)>>,
    pub bases: RefCell<Bases>,
    pub outlook: RefCell<Outlook>,
    pub warnings: RefCell<Vec<String>>,
}

/// The base that each recent snapshot was taken against. Against another, it would mean something
/// else: one from before a sync would seem to revert all that the sync brought.
#[derive(Default)]
pub struct Bases(VecDeque<(SnapshotId, SnapshotId)>);

impl Bases {
    pub fn note(&mut self, snapshot: &SnapshotId, base: &SnapshotId) {
        self.0.retain(|(known, _)| known != snapshot);
        self.0.push_front((snapshot.clone(), base.clone()));
        self.0.truncate(REMEMBERED_SNAPSHOTS);
    }

    pub fn is_outdated(&self, snapshot: &SnapshotId, base: &SnapshotId) -> bool {
        self.0.iter().any(|(known, its_base)| known == snapshot && its_base != base)
    }
}

/// How a session's changes stand towards other sessions' and the target branch.
#[derive(Clone, Default)]
pub struct Outlook {
    /// What this was worked out from.
    pub basis: Option<Basis>,
    pub paths: BTreeSet<String>,
    pub conflicts: Vec<String>,
    /// Says where conflict markers remain.
    pub unresolved: Option<String>,
}

#[derive(Clone, PartialEq)]
pub struct Basis {
    pub base: SnapshotId,
    pub snapshot: SnapshotId,
    pub branch_stamp: Option<SystemTime>,
}
