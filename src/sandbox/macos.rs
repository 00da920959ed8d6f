//! The macOS engine: `sandbox-exec` with a profile that denies by default.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpid, getsid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::layout::Layout;
use super::policy::{Kernel, Policy, Purpose};
use super::seatbelt::Profile;
use super::warden::{Init, Watch};
use super::{children, one_shot};
use crate::config::sandbox::Limits;
use crate::error::{Context, Error, Result};

/// Never looked up on PATH.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub(super) fn kernel_for(purpose: Purpose, _executable: &Path) -> Result<Kernel> {
    if purpose == Purpose::Session {
        let trial = ["-p", "(version 1) (allow default)", "/usr/bin/true"];
        let output = Command::new(SANDBOX_EXEC).args(trial).output().context(SANDBOX_EXEC)?;
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr);
            return Err(Error::new(format!("cannot sandbox an agent here: {}", cause.trim()))
                .hint("sandboxes do not nest on macOS, so start agentmux outside any other"));
        }
    }
    Ok(Kernel::default())
}

pub(super) fn describe(_: Kernel) -> String {
    "Seatbelt".to_owned()
}

pub(super) fn check_limits(limits: Limits) -> Result<()> {
    if limits == Limits::default() {
        return Ok(());
    }
    Err(Error::new("macOS cannot limit what a session uses").hint("remove [sandbox.limits]"))
}

fn sandbox_exec(policy: &Policy) -> Command {
    let profile = Profile::new(policy, &Layout::of(policy));
    let mut command = Command::new(SANDBOX_EXEC);
    command.arg("-p").arg(profile.text);
    for (name, path) in profile.parameters {
        let mut definition = OsString::from(format!("{name}="));
        definition.push(path);
        command.arg("-D").arg(definition);
    }
    command.arg("--");
    command
}

/// Runs a session's sandbox until it ends.
pub(super) fn host(
    policy: &Policy,
    _: Kernel,
    init: Init,
    link: UnixStream,
    watch: &Watch,
) -> Result<()> {
    watch.over_tree(|| {
        let mut command = sandbox_exec(policy);
        command.arg(&policy.executable).arg(init.verb).stdin(OwnedFd::from(link)).process_group(0);
        Ok(Pid::from_raw(command.spawn().context(SANDBOX_EXEC)?.id().cast_signed()))
    })
}

pub(super) fn run_once(policy: &Policy, _: Kernel, command: Command) -> Result<ExitCode> {
    let mut confined = sandbox_exec(policy);
    confined.arg(command.get_program()).args(command.get_args());
    one_shot::exec(confined)
}

/// macOS gives every orphan to launchd. A session of the warden's own marks most of them instead.
pub(super) fn adopt_orphans() -> Result<()> {
    Ok(nix::unistd::setsid().map(drop)?)
}

/// Kills the warden's descendants, and the orphans that share a session with one of them.
///
/// A daemon that has both lost its parent and started its own session is out of reach.
pub(super) fn end_descendants(_init: Option<Pid>) {
    let Ok(mut system) = System::new() else { return };
    let mut tree = BTreeSet::from([getpid()]);
    loop {
        let details = ProcessRefreshKind::nothing();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let id = |pid: sysinfo::Pid| Pid::from_raw(pid.as_u32().cast_signed());
        let found: Vec<Pid> = (system.processes().values())
            .map(|process| (id(process.pid()), process.parent().map(id)))
            .filter(|(pid, parent)| {
                let mut ties = parent.iter().copied().chain(getsid(Some(*pid)));
                !tree.contains(pid) && ties.any(|tie| tree.contains(&tie))
            })
            .map(|(pid, _)| pid)
            .collect();
        if found.is_empty() {
            break;
        }
        // A stopped process forks no more, and keeps its children where they can be found.
        for pid in found {
            let _ = kill(pid, Signal::SIGSTOP);
            tree.insert(pid);
        }
    }
    for pid in tree.into_iter().filter(|pid| *pid != getpid()) {
        let _ = kill(pid, Signal::SIGKILL);
    }
    while children::wait_for_any() {}
}
