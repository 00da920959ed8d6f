//! The warden: the process just outside a sandbox, which starts its init and ends its whole tree.
//!
//! It is apart from the keeper because it adopts every orphan below it. A server that the keeper
//! starts must not be one of those.

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use nix::poll::{PollFd, PollFlags};
use nix::unistd::Pid;

use super::children::{self, Exits, FAILED};
use super::policy::{Engine, Policy};
use super::{container, descriptors, native};
use crate::error::{Error, Result};
use crate::os::files::read_bounded;
use crate::os::process::close_others;

const MAX_COMPLAINT_BYTES: u64 = 16 << 10;

/// A sandbox's first process, which takes its orders from a socket.
#[derive(Clone, Copy)]
pub struct Init {
    /// The hidden role that runs it, for engines that can only confine a new program.
    pub verb: &'static str,
    pub run: fn(UnixStream) -> Result<()>,
}

pub struct Warden {
    pid: Pid,
    /// The warden ends the tree when this closes, so also when its owner is killed.
    lifeline: PipeWriter,
    complaints: PipeReader,
}

impl Warden {
    /// Runs `init` under `policy`, and returns the socket to it. The caller must have one thread.
    ///
    /// The init may start as a copy of the caller, whose memory must hold no secret.
    pub fn start(policy: Option<&Policy>, init: Init) -> Result<(Self, UnixStream)> {
        let (outer, inner) = UnixStream::pair()?;
        let (watched, lifeline) = io::pipe()?;
        let (complaints, standard_error) = io::pipe()?;
        let pid = children::fork(|| {
            report(|| {
                nix::unistd::dup2_stderr(&standard_error)?;
                // SAFETY: this child never returns to the owners of the other descriptors.
                unsafe { close_others(&[inner.as_raw_fd(), watched.as_raw_fd()]) }?;
                guard(policy, init, inner, watched)
            })
        })?;
        Ok((Self { pid, lifeline, complaints }, outer))
    }

    /// Ends every process in the sandbox, and returns what went wrong in it, if anything did.
    pub fn end(self) -> Option<Error> {
        drop(self.lifeline);
        children::wait(self.pid);
        // What a process that got away might still write is not worth waiting for.
        let flags = nix::fcntl::FcntlArg::F_SETFL(nix::fcntl::OFlag::O_NONBLOCK);
        nix::fcntl::fcntl(&self.complaints, flags).ok()?;
        let text = read_bounded(self.complaints.take(MAX_COMPLAINT_BYTES), MAX_COMPLAINT_BYTES);
        let text = String::from_utf8_lossy(&text.ok()?).trim().to_owned();
        (!text.is_empty()).then(|| Error::new(text))
    }
}

/// Turns the outcome of a forked child's work into its exit code, with the cause on stderr.
pub(super) fn report(work: impl FnOnce() -> Result<()>) -> i32 {
    work().map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "{error}");
            FAILED
        },
        |()| 0,
    )
}

fn guard(
    policy: Option<&Policy>,
    init: Init,
    link: UnixStream,
    lifeline: PipeReader,
) -> Result<()> {
    let watch = Watch { exits: Exits::watch()?, lifeline };
    match policy.map(|policy| (policy, &policy.engine)) {
        None => watch.over_tree(|| Ok(children::fork(|| report(|| init.run_here(link)))?)),
        Some((policy, Engine::Native(kernel))) => native::host(policy, *kernel, init, link, &watch),
        Some((policy, Engine::Container(container))) => container.host(policy, init, link, &watch),
    }
}

impl Init {
    /// Leaves the warden's descriptors and process group behind, and becomes the init.
    pub(super) fn run_here(self, link: UnixStream) -> Result<()> {
        // SAFETY: this runs in a forked child that never returns to the owners of the others.
        unsafe { close_others(&[link.as_raw_fd()]) }?;
        nix::unistd::setsid()?;
        (self.run)(link)
    }

    /// Becomes the init in a program that an engine started with [`Self::verb`].
    pub fn run_as_role(self, arguments: &[OsString]) -> Result<ExitCode> {
        let link = match arguments.first() {
            Some(door) => container::fetch_link(door.as_ref())?,
            None => descriptors::standard_input_socket()?,
        };
        (self.run)(link).map(|()| ExitCode::SUCCESS)
    }
}

/// What tells a warden that its sandbox is over.
pub(super) struct Watch {
    exits: Exits,
    lifeline: PipeReader,
}

impl Watch {
    /// Starts a child, waits for the end, and then kills everything that came of that child.
    pub fn over_tree(&self, start: impl FnOnce() -> Result<Pid>) -> Result<()> {
        native::adopt_orphans()?;
        let child = start();
        let outcome = child.clone().and_then(|child| self.until_end_of(child));
        native::end_descendants(child.ok());
        outcome
    }

    /// Returns when `child` has exited or the lifeline has closed.
    pub fn until_end_of(&self, child: Pid) -> Result<()> {
        loop {
            let waits = [self.lifeline.as_fd(), self.exits.as_fd()];
            let mut waits = waits.map(|source| PollFd::new(source, PollFlags::POLLIN));
            children::sleep(&mut waits, None)?;
            if waits[0].any() == Some(true)
                || self.exits.reap().iter().any(|(pid, _)| *pid == child)
            {
                return Ok(());
            }
        }
    }
}
