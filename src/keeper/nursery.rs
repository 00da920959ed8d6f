//! The process that a server's keepers are forked from.
//!
//! A program that is started anew pays over half a megabyte for its own relocated data, and forks
//! share theirs. The nursery is given nothing but sockets, so no fork inherits a secret. It ends
//! with its server, and the keepers go on.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::sync::{Mutex, PoisonError};

use nix::sys::signal::{SigHandler, SigSet, Signal};

use super::process;
use super::wire::Wire;
use crate::error::Result;
use crate::os::process::close_others;
use crate::sandbox::{children, descriptors};

pub(super) const VERB: &str = "__keeper";

static NURSERY: Mutex<Option<UnixStream>> = Mutex::new(None);

/// Starts a keeper, and gives both ends of the socket on which it waits for its first order.
///
/// Hold the keeper's end until it has answered: macOS can break a socket that is only in transit.
pub(super) fn fork_keeper(executable: &Path) -> io::Result<(UnixStream, [OwnedFd; 1])> {
    let (ours, theirs) = UnixStream::pair()?;
    let theirs = [OwnedFd::from(theirs)];
    let hand_to = |nursery: &UnixStream| descriptors::send(nursery, &[0], &theirs);
    let mut nursery = NURSERY.lock().unwrap_or_else(PoisonError::into_inner);
    if nursery.as_ref().is_none_or(|running| hand_to(running).is_err()) {
        hand_to(nursery.insert(start(executable)?))?;
    }
    Ok((ours, theirs))
}

fn start(executable: &Path) -> io::Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    let mut command = tokio::process::Command::new(executable);
    command.arg(VERB).env_clear().current_dir("/");
    command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).spawn()?;
    Ok(ours)
}

/// Forks a keeper for each socket that arrives on standard input.
pub(super) fn run() -> Result<ExitCode> {
    // SAFETY: the program has only just started, and has opened nothing.
    unsafe { close_others(&[]) }?;
    let server = descriptors::standard_input_socket()?;
    descriptors::silence_standard_streams()?;
    // SAFETY: no handler is installed. Ignoring this signal has the kernel reap the keepers.
    unsafe { nix::sys::signal::signal(Signal::SIGCHLD, SigHandler::SigIgn) }?;
    while let Some(socket) = descriptors::receive(&server, &mut [0])?.1.pop() {
        children::fork(|| i32::from(become_keeper(socket).is_err()))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn become_keeper(server: OwnedFd) -> Result<()> {
    // SAFETY: this child never returns to the owners of the other descriptors.
    unsafe { close_others(&[server.as_raw_fd()]) }?;
    reset_signals()?;
    nix::unistd::setsid()?;
    process::keep(Wire::new(server.into())?)
}

/// Signals that the server's starter ignored, as `nohup` does, must not be ignored by agents.
fn reset_signals() -> Result<()> {
    for signal in Signal::iterator().filter(|signal| *signal != Signal::SIGPIPE) {
        // SAFETY: no handler is installed. The call fails for the two signals that are fixed.
        let _ = unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) };
    }
    Ok(SigSet::empty().thread_set_mask()?)
}
