//! Confines a single command that only reads and writes files, such as the git that snapshots.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::native;
use super::policy::{Engine, Policy, Purpose, Rights};
use super::prepare::toolchains;
use crate::error::{Context, Error, Result};
use crate::os::process::close_others;

pub(super) const VERB: &str = "__confine";

impl Policy {
    /// Allows the given paths, the system's folders and `programs`, with no network or sockets.
    ///
    /// Calls that change a file's mode, owner or times report success and do nothing.
    pub fn one_shot(
        executable: &Path,
        read: Vec<PathBuf>,
        write: Vec<PathBuf>,
        programs: &[PathBuf],
    ) -> Result<Self> {
        // Something inside a granted folder needs no grant, and may be a link that an agent made.
        let outermost = |path: &&PathBuf| {
            !path.ancestors().skip(1).any(|folder| read.iter().any(|other| other == folder))
        };
        let programs = programs.iter().flat_map(|program| toolchains::needs_of(program));
        let readable = read.iter().filter(outermost).cloned().chain(programs);
        let mut grants: Vec<_> = readable.map(|path| Rights::READ.on(path)).collect();
        grants.extend(write.into_iter().map(|path| Rights::WRITE.on(path)));
        let engine = Engine::Native(native::kernel_for(Purpose::OneShot, executable)?);
        let policy = Self { grants, ..Self::empty(executable, Purpose::OneShot, engine) };
        serde_json::to_string(&policy).context("cannot confine a command")?;
        Ok(policy)
    }
}

/// A command that runs `program` under `policy`, as the leader of a group that nothing can leave.
///
/// If it cannot be confined, it exits with 125 and says why on stderr.
pub fn command(policy: &Policy, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(&policy.executable);
    // An empty policy does not parse, so the command then fails without running anything.
    command.arg(VERB).arg(serde_json::to_string(policy).unwrap_or_default()).arg(program);
    command
}

pub(super) fn run(arguments: &[OsString]) -> Result<ExitCode> {
    // SAFETY: the program has only just started, and has opened nothing.
    unsafe { close_others(&[]) }?;
    let [policy, program, arguments @ ..] = arguments else {
        return Err(Error::usage("expected a policy and a program"));
    };
    let policy: Policy = serde_json::from_slice(policy.as_encoded_bytes())?;
    let Engine::Native(kernel) = policy.engine else {
        return Err(Error::usage("a single command is not run in a container"));
    };
    // This fails only for a caller that has already made the command a group's leader.
    let _ = nix::unistd::setsid();
    let mut command = Command::new(program);
    command.args(arguments);
    native::run_once(&policy, kernel, command)
}

/// Becomes `command`, and returns only if that fails.
pub(super) fn exec<T>(mut command: Command) -> Result<T> {
    Err(command.exec()).with_context(|| format!("cannot run {}", command.get_program().display()))
}
