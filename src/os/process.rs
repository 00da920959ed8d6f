//! This process: its runtime, its environment, and leaving the login that started it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::{ForkResult, fork, setsid};

use crate::error::{Context, Result};
use crate::model::Environment;

/// Enough for hundreds of sessions, and within what macOS allows.
const WANTED_DESCRIPTORS: libc::rlim_t = 10_240;

/// A single-threaded runtime, on which tasks need not be `Send`.
pub fn runtime() -> Result<tokio::runtime::LocalRuntime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build_local(tokio::runtime::LocalOptions::default())
        .context("cannot start the runtime")
}

/// Gives freed memory back to the system, which glibc does by itself only at the top of its heap.
pub fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call has no preconditions.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// The variables whose names and values are text.
pub fn environment() -> Environment {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// Looks in the absolute folders of a search path. A relative one could lead into landed code.
pub fn find_program(name: impl AsRef<OsStr>, search_path: Option<&String>) -> Option<PathBuf> {
    let folders = std::env::split_paths(search_path.map_or("", String::as_str));
    let absolute = std::env::join_paths(folders.filter(|folder| folder.is_absolute())).ok()?;
    which::which_in(name, Some(absolute), "/").ok()
}

/// A command for a program on the PATH of `env`, with no other variables.
///
/// Left to find the program itself, `Command` forks, and that costs more the more the server holds.
pub fn command_in(program: &str, env: &Environment) -> std::process::Command {
    let found = find_program(program, env.get("PATH"));
    let mut command = std::process::Command::new(found.unwrap_or_else(|| program.into()));
    command.env_clear().envs(env);
    command
}

/// Has a command start in a session of its own, where it cannot open the user's terminal.
pub fn without_terminal(command: &mut std::process::Command) {
    // SAFETY: `setsid` is safe to call between fork and exec.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
}

/// Goes on in a new process and session that keeps nothing of the caller's but stdout and stderr.
///
/// Call it before any thread is started or any file is opened.
pub fn detach() -> Result<()> {
    // SAFETY: there is only one thread, so the child inherits no lock that is held.
    if let ForkResult::Parent { .. } = unsafe { fork() }.context("cannot fork")? {
        std::process::exit(0);
    }
    setsid()?;
    std::env::set_current_dir("/")?;
    nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
    // SAFETY: nothing in this process has opened a file yet, so nothing owns the others.
    unsafe { close_others(&[]) }?;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(WANTED_DESCRIPTORS)), hard)?;
    Ok(())
}

/// Closes every descriptor but the standard streams and `kept`.
///
/// # Safety
///
/// Nothing may use or drop the owner of a closed descriptor afterwards. That holds at the start
/// of a program, and in a forked child that never returns.
pub unsafe fn close_others(kept: &[RawFd]) -> std::io::Result<()> {
    let open: Vec<RawFd> = fs::read_dir("/dev/fd")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for descriptor in
        open.into_iter().filter(|open| *open > libc::STDERR_FILENO && !kept.contains(open))
    {
        // SAFETY: the caller vouches that the descriptor has no user left.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}
