//! Runs the `git` program, within limits of time and output.
//!
//! Its streams are files rather than pipes, so it outlives a crash of ours, and a daemon that it
//! starts cannot hold us up.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::error::{Context, Error, Result};
use crate::model::Environment;
use crate::model::text::visible;
use crate::os::files::read_bounded;

/// Long enough for a large checkout, or for a person to find their signing key.
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const MAX_COMPLAINT_BYTES: u64 = 4096;
const NO_STREAM: &str = "cannot write a temporary file for git";

/// Set when agentmux is run from a hook or an alias. They would aim git at another repository.
const LOCATING_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// Turns hook files off: a hook may be, or may run, a file that an agent wrote.
const NO_HOOK_FILES: &str = "core.hooksPath=/dev/null";
/// Holds "false", since only `--config-env` takes a key with `=` in it.
const OFF_VARIABLE: &str = "AGENTMUX_HOOK_ENABLED";

/// One run of git, or of a short shell script that runs it.
pub(super) struct Git {
    command: Command,
    input: Vec<u8>,
    stdin: Option<File>,
    time_limit: Duration,
    /// Whether what it started may live on, as the user's signing agent must.
    may_leave_daemons: bool,
}

impl Git {
    pub fn new(command: Command) -> Self {
        Self {
            command,
            input: Vec::new(),
            stdin: None,
            time_limit: TIME_LIMIT,
            may_leave_daemons: false,
        }
    }

    /// Runs `program` in `folder` with nothing in its environment but `env`.
    pub fn program(program: &str, folder: &Path, env: &Environment) -> Self {
        let mut command = crate::os::process::command_in(program, env);
        LOCATING_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        command.current_dir(folder).process_group(0);
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_NO_REPLACE_OBJECTS", "1");
        Self { may_leave_daemons: true, ..Self::new(command) }
    }

    /// Git outside any sandbox, for a repository that we configured, or for a command that changes
    /// neither a ref nor an index and so runs no hook.
    pub fn host(folder: &Path, env: &Environment) -> Self {
        // In a partial clone even a read can start a fetch, which would run hooks.
        Self::program("git", folder, env).args(["-c", NO_HOOK_FILES]).env("GIT_NO_LAZY_FETCH", "1")
    }

    /// Adds git's options that turn off every hook of the repository in `folder`. Since git 2.54,
    /// its configuration can define some, and it takes a process to learn their names.
    pub fn without_hooks(self, folder: &Path, env: &Environment) -> Result<Self> {
        let query = ["config", "-z", "--name-only", "--get-regexp", r"^hook\..+\.event$"];
        let keys = Self::host(folder, env).args(query).answer()?.unwrap_or_default();
        let hooks = records(&keys).filter_map(|key| key.strip_suffix(b"event"));
        let off =
            |hook: &[u8]| [b"--config-env=", hook, b"enabled=", OFF_VARIABLE.as_bytes()].concat();
        let options = hooks.map(|hook| OsString::from_vec(off(hook)));
        Ok(self.args(["-c", NO_HOOK_FILES]).args(options).env(OFF_VARIABLE, "false"))
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn stdin(mut self, file: File) -> Self {
        self.stdin = Some(file);
        self
    }

    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    pub fn run(self) -> Result<()> {
        self.file().map(drop)
    }

    /// What it printed, of any size.
    pub fn file(self) -> Result<File> {
        self.finish()?.printed()
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        read_output(self.file()?)
    }

    /// What it printed, without the last line break.
    pub fn text(self) -> Result<String> {
        self.bytes().map(|bytes| to_text(&bytes))
    }

    /// What it printed, or nothing if it said "no" with exit status 1.
    pub fn answer(self) -> Result<Option<Vec<u8>>> {
        self.answer_unless(&[1])
    }

    /// What it printed, or nothing if it ended with one of these statuses.
    pub fn answer_unless(self, statuses: &[i32]) -> Result<Option<Vec<u8>>> {
        let finished = self.finish()?;
        if finished.status.code().is_some_and(|status| statuses.contains(&status)) {
            return Ok(None);
        }
        read_output(finished.printed()?).map(Some)
    }

    pub fn text_answer(self) -> Result<Option<String>> {
        Ok(self.answer()?.as_deref().map(to_text))
    }

    fn finish(mut self) -> Result<Finished> {
        let stream = || tempfile::tempfile().context(NO_STREAM);
        let (mut stdout, mut stderr) = (stream()?, stream()?);
        let mut stdin = self.stdin.map_or_else(stream, Ok)?;
        stdin.write_all(&self.input).context(NO_STREAM)?;
        stdin.rewind()?;
        self.command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let child = self.command.spawn().with_context(|| {
            let folder = self.command.get_current_dir().unwrap_or(Path::new("."));
            format!("cannot run git in {}", folder.display())
        })?;
        let group = Pid::from_raw(child.id().cast_signed());
        let status = wait_within(child, group, self.time_limit)?;
        if !self.may_leave_daemons {
            killpg(group, Signal::SIGKILL).ok();
        }
        stdout.rewind()?;
        stderr.rewind()?;
        Ok(Finished { status, stdout, stderr })
    }
}

struct Finished {
    status: ExitStatus,
    stdout: File,
    stderr: File,
}

impl Finished {
    fn printed(mut self) -> Result<File> {
        if self.status.success() {
            return Ok(self.stdout);
        }
        let mut complaint = Vec::new();
        (&self.stderr).take(MAX_COMPLAINT_BYTES).read_to_end(&mut complaint)?;
        if complaint.is_empty() {
            // On a full disk, git could not even say so.
            self.stderr.write_all(b"\n").context(NO_STREAM)?;
        }
        let complaint = String::from_utf8_lossy(&complaint);
        Err(Error::new(match complaint.trim().trim_start_matches("fatal: ") {
            "" => format!("git failed ({})", self.status),
            complaint => visible(complaint).into_owned(),
        }))
    }
}

/// Waits for a child that leads its own process group, and ends the group at `limit`.
fn wait_within(mut child: Child, group: Pid, limit: Duration) -> Result<ExitStatus> {
    let (running, stopped) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        stopped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)
            && killpg(group, Signal::SIGKILL).is_ok()
    });
    let status = child.wait();
    drop(running);
    if watchdog.join().unwrap_or(false) {
        let message = format!("git did not finish within {} seconds", limit.as_secs());
        return Err(Error::new(message));
    }
    Ok(status?)
}

fn read_output(file: File) -> Result<Vec<u8>> {
    read_bounded(file, MAX_OUTPUT_BYTES).context("cannot read git's output")
}

fn to_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(bytes)).into_owned()
}

/// The records of output that was asked for with `-z`.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// Input for a command that is given `-z`.
pub(super) fn terminated(records: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
    let mut input = Vec::new();
    for record in records {
        input.extend(record.as_ref());
        input.push(0);
    }
    input
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_hangs_is_ended() {
        let git = Git::program("/bin/sh", Path::new("/"), &Environment::new());
        let git = git.args(["-c", "/bin/sleep 600"]).time_limit(Duration::from_millis(20));
        assert!(git.run().unwrap_err().message.contains("did not finish"));
    }
}
