//! Kills the server just before a chosen one of its effects on files, keepers and programs.

use std::collections::HashSet;
use std::fs;
use std::sync::mpsc;

use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

/// Does `work`, and also gives the effect that the server died before. If it had no more than `allowed`
/// effects, there is none, and it dies once `work` is done.
pub fn kill_after<T>(allowed: usize, server: u32, work: impl FnOnce() -> T) -> (T, Option<String>) {
    let server = Pid::from_raw(server.cast_signed());
    let (attached, ready) = mpsc::channel();
    let tracer = std::thread::spawn(move || {
        attach(server);
        attached.send(()).unwrap();
        follow(server, allowed)
    });
    ready.recv().expect("the server cannot be traced");
    let outcome = work();
    if !tracer.is_finished() {
        nix::sys::signal::kill(server, Signal::SIGKILL).ok();
    }
    (outcome, tracer.join().unwrap())
}

fn attach(server: Pid) {
    let options = Options::PTRACE_O_TRACECLONE | Options::PTRACE_O_TRACESYSGOOD;
    let mut seen = HashSet::new();
    // A thread can start another while the list is read.
    loop {
        let threads = fs::read_dir(format!("/proc/{server}/task")).unwrap().flatten();
        let threads = threads.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let new: Vec<_> = threads.map(Pid::from_raw).filter(|id| seen.insert(*id)).collect();
        if new.is_empty() {
            return;
        }
        for thread in new {
            let seized = ptrace::seize(thread, options).and_then(|()| ptrace::interrupt(thread));
            // The others may have ended, or be traced already.
            assert!(seized.is_ok() || thread != server, "{seized:?}");
        }
    }
}

fn follow(server: Pid, allowed: usize) -> Option<String> {
    let mut effects: Vec<String> = Vec::new();
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::__WALL | WaitPidFlag::__WNOTHREAD)) {
        match status {
            WaitStatus::PtraceSyscall(thread) if effects.len() <= allowed => {
                effects.extend(effect(thread).filter(|next| effects.last() != Some(next)));
                if effects.len() > allowed {
                    nix::sys::signal::kill(server, Signal::SIGKILL).unwrap();
                } else {
                    ptrace::syscall(thread, None).ok();
                }
            }
            WaitStatus::Stopped(thread, signal) => drop(ptrace::syscall(thread, signal)),
            WaitStatus::PtraceEvent(thread, ..) => drop(ptrace::syscall(thread, None)),
            _ => {}
        }
    }
    effects.get(allowed).cloned()
}

/// Describes the call that a thread is about to make, if it would outlast the server. Calls in a
/// row that are described alike, such as the writes of one transaction, count as one.
fn effect(thread: Pid) -> Option<String> {
    let is_entry = |info: &libc::ptrace_syscall_info| info.op == libc::PTRACE_SYSCALL_INFO_ENTRY;
    let info = ptrace::syscall_info(thread).ok().filter(is_entry)?;
    // SAFETY: the kernel fills this member on entry to a call.
    let call = unsafe { info.u.entry };
    let file = || fs::read_link(format!("/proc/{thread}/fd/{}", call.args[0])).ok();
    Some(match call.nr.cast_signed() {
        libc::SYS_rename | libc::SYS_renameat | libc::SYS_renameat2 => {
            format!("a rename from the name at {:x}", call.args[0])
        }
        libc::SYS_unlink | libc::SYS_unlinkat | libc::SYS_rmdir => "a deletion".to_owned(),
        libc::SYS_link | libc::SYS_linkat => "a link".to_owned(),
        libc::SYS_pwrite64 | libc::SYS_ftruncate => format!("a write to {}", file()?.display()),
        libc::SYS_write if file()?.ends_with("ptmx") => "typing".to_owned(),
        libc::SYS_sendmsg => format!("a message to {}", file()?.display()),
        libc::SYS_wait4 | libc::SYS_waitid => format!("the end of process {}", call.args[0]),
        _ => return None,
    })
}
