//! The warden's tree of processes: who is in it, and ending all of them.

use std::fs;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::{Pid, getpgrp, getpid};

use crate::error::Result;
use crate::sandbox::children;

/// Bounds a walk up a tree that changes while it is read.
const MAX_DEPTH: usize = 4096;

/// A process or a thread, as `/proc` describes it.
pub(super) struct Process {
    pub pid: Pid,
    pub parent: Pid,
    pub group: Pid,
}

impl Process {
    pub fn find(pid: Pid) -> Option<Self> {
        // The name comes first, and may hold any byte.
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        let mut ids = after_name.split_whitespace().skip(1).map(|id| id.parse().map(Pid::from_raw));
        Some(Self { pid, parent: ids.next()?.ok()?, group: ids.next()?.ok()? })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| {
            Self::find(Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        })
    }

    /// Whether it is below this process, the warden, which no orphan gets past.
    pub fn is_inside(&self) -> bool {
        let warden = getpid();
        std::iter::successors(Some(self.parent), |pid| Some(Self::find(*pid)?.parent))
            .take(MAX_DEPTH)
            .any(|ancestor| ancestor == warden)
    }
}

pub(in crate::sandbox) fn adopt_orphans() -> Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// Kills children until none is left. Each death makes its orphans the next children.
///
/// Finding them takes a look at every process on the machine, and usually `init` is the only one.
pub(in crate::sandbox) fn end_descendants(init: Option<Pid>) {
    end_children(init.and_then(Process::find));
    let only_look = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    while waitid(Id::All, only_look) != Err(Errno::ECHILD) && end_children(Process::all()) {}
}

/// Ends those of these processes that are children, and says whether there were any.
fn end_children(candidates: impl IntoIterator<Item = Process>) -> bool {
    let (warden, own_group) = (getpid(), getpgrp());
    // A child's id cannot be reused before it is reaped here, so no stranger is hit.
    let living: Vec<_> =
        candidates.into_iter().filter(|process| process.parent == warden).collect();
    let mut killed = 0;
    for child in &living {
        if child.group != own_group {
            let _ = killpg(child.group, Signal::SIGKILL);
        }
        killed += usize::from(kill(child.pid, Signal::SIGKILL).is_ok());
    }
    // What `sudo` started in an unconfined session cannot be killed, so it is not awaited.
    killed > 0 && (0..killed).all(|_| children::wait_for_any())
}
