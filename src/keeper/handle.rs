//! The server's side of a keeper.

use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::io::unix::AsyncFd;
use tokio::sync::{mpsc, oneshot};

use super::launch::{Fds, Launch, Process};
use super::messages::{Order, ProcessId, Report, Revive};
use super::nursery;
use super::process::socket_path;
use super::wire::{Frame, Received, Wire};
use crate::error::{Context, Error, Result};
use crate::os::{SessionPaths, socket};
use crate::sandbox::Policy;

const QUEUE_LENGTH: usize = 64;
/// How long a running keeper or init may take to answer. An agent can stop its own init.
const ANSWER_TIME: Duration = Duration::from_secs(30);
const HAND_OVER_TIME: Duration = Duration::from_secs(3);

pub struct Spec {
    pub executable: PathBuf,
    pub paths: SessionPaths,
    /// `None` runs the session unconfined.
    pub policy: Option<Policy>,
    pub revive: Revive,
}

/// Everything that a keeper hands to a server.
pub struct Link {
    pub keeper: Keeper,
    /// The session's socket. The keeper holds it too, so callers wait while there is no server.
    pub listener: UnixListener,
    pub processes: Vec<Process>,
    /// Closes when the keeper has gone.
    pub events: mpsc::Receiver<Event>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Exited { id: ProcessId, code: i32 },
}

/// Dropping the last clone looks to the keeper like a crash, and it starts a new server.
#[derive(Clone, Debug)]
pub struct Keeper {
    pid: u32,
    requests: mpsc::Sender<Request>,
}

/// Where the outcome of a spawn goes: the master, if there is one.
type Spawning = oneshot::Sender<Result<Option<OwnedFd>>>;
type Request = (Frame, Option<(ProcessId, Spawning)>);

impl Keeper {
    /// Starts a session's keeper and its sandbox.
    pub async fn start(spec: Spec) -> Result<Link> {
        let attempt = || format!("cannot start {} as a keeper", spec.executable.display());
        let (socket, theirs) = nursery::fork_keeper(&spec.executable).with_context(attempt)?;
        let mut connection = Connection::new(socket)?;
        let start = Order::Start { root: spec.paths.root, policy: spec.policy.map(Box::new) };
        connection.0.get_mut().send(&start, Vec::new()).with_context(attempt)?;
        drop(tokio::time::timeout(HAND_OVER_TIME, connection.0.readable()).await);
        drop(theirs);
        let link = connection.into_link().await?.with_context(attempt)?;
        link.keeper.revive_with(spec.revive).await?;
        Ok(link)
    }

    /// Takes over the session's keeper, if one is running.
    pub async fn adopt(paths: &SessionPaths) -> Result<Option<Link>> {
        let attempt = "cannot reach the session's keeper";
        match socket::connect(&socket_path(paths)) {
            Ok(socket) => {
                let link = Connection::new(socket)?.into_link();
                tokio::time::timeout(ANSWER_TIME, link).await.context(attempt)?
            }
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
            {
                Ok(None)
            }
            Err(cause) => Err(cause).context(attempt),
        }
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Says how to start a server when this one has gone.
    pub async fn revive_with(&self, command: Revive) -> Result<()> {
        self.order(&Order::Revive(command)).await
    }

    /// Returns once the program runs. Its exit may already be among the events by then.
    pub async fn spawn(&self, id: ProcessId, launch: Launch) -> Result<Process> {
        let (program, theirs, ours) = launch.open()?;
        let has_terminal = program.terminal.is_some();
        let frame = Frame::new(&Order::Spawn { id, program }, theirs)?;
        let (spawning, outcome) = oneshot::channel();
        self.requests.send((frame, Some((id, spawning)))).await.map_err(|_| stopped())?;
        let Ok(outcome) = tokio::time::timeout(ANSWER_TIME, outcome).await else {
            self.release(id).await?;
            return Err(
                Error::new("the sandbox does not answer").hint("stop the session and resume it")
            );
        };
        let master = outcome.map_err(|_| stopped())??;
        let fds = if has_terminal { Fds::Pty(master.context("it got no terminal")?) } else { ours };
        Ok(Process { id, fds, exit: None })
    }

    /// Signals the process's group.
    pub async fn signal(&self, id: ProcessId, signal: Signal) -> Result<()> {
        self.order(&Order::Signal { id, signal: signal as i32 }).await
    }

    /// Hangs up on the process, and forgets its master and its status.
    pub async fn release(&self, id: ProcessId) -> Result<()> {
        self.order(&Order::Release { id }).await
    }

    /// Ends every process of the session, and then the keeper. Returns when they have gone.
    pub async fn stop(&self) -> Result<()> {
        // A keeper that takes no orders has stopped already.
        let _ = self.order(&Order::Stop).await;
        tokio::time::timeout(ANSWER_TIME, self.requests.closed())
            .await
            .context("the session's processes have not ended")
    }

    async fn order(&self, order: &Order) -> Result<()> {
        self.requests.send((Frame::new(order, Vec::new())?, None)).await.map_err(|_| stopped())
    }
}

fn stopped() -> Error {
    Error::new("the session has stopped")
}

struct Connection(AsyncFd<Wire>);

impl Connection {
    fn new(socket: UnixStream) -> io::Result<Self> {
        // SAFETY: a wire owns its socket, and keeps that same one open until it is dropped.
        Ok(Self(unsafe { AsyncFd::register(Wire::new(socket)?) }?))
    }

    /// The next report. Meanwhile it sends whatever is queued.
    async fn next(&mut self) -> io::Result<Received<Report>> {
        loop {
            let wire = self.0.get_mut();
            // If the keeper has gone, reading says so after its last reports.
            let flushed = wire.flush().is_err() || wire.is_flushed();
            if let Some(received) = wire.receive()? {
                return Ok(received);
            }
            tokio::select! {
                ready = self.0.readable() => ready?.clear_ready(),
                ready = self.0.writable(), if !flushed => ready?.clear_ready(),
            }
        }
    }

    /// Takes the keeper's greeting. `None` means that the keeper ended first.
    async fn into_link(mut self) -> Result<Option<Link>> {
        let mut processes = Vec::new();
        while let Ok((report, mut descriptors)) = self.next().await {
            match (report, descriptors.pop()) {
                (Report::Held { id, exit }, master) => {
                    processes.push(Process { id, fds: master.map_or(Fds::None, Fds::Pty), exit });
                }
                (Report::Ready { pid }, listener) => {
                    let listener = listener.context("the session's socket did not arrive")?.into();
                    let (requests, inbox) = mpsc::channel(QUEUE_LENGTH);
                    let (outbox, events) = mpsc::channel(QUEUE_LENGTH);
                    tokio::spawn(self.relay(inbox, outbox));
                    let keeper = Keeper { pid, requests };
                    return Ok(Some(Link { keeper, listener, processes, events }));
                }
                (Report::Refused(error), _) => return Err(error),
                _ => {}
            }
        }
        Ok(None)
    }

    async fn relay(mut self, mut requests: mpsc::Receiver<Request>, events: mpsc::Sender<Event>) {
        let mut spawning: HashMap<ProcessId, Spawning> = HashMap::new();
        // Unread exits must not hold up a spawn or a stop. There is at most one for each process.
        let mut unread = VecDeque::new();
        loop {
            tokio::select! {
                request = requests.recv() => {
                    let Some((frame, spawn)) = request else { break };
                    spawning.extend(spawn);
                    let _ = self.0.get_mut().send_frame(frame);
                }
                Ok(room) = events.reserve(), if !unread.is_empty() => {
                    if let Some(event) = unread.pop_front() {
                        room.send(event);
                    }
                }
                report = self.next() => {
                    let (id, outcome) = match report {
                        Ok((Report::Spawned { id }, mut descriptors)) => (id, Ok(descriptors.pop())),
                        Ok((Report::NotSpawned { id, error }, _)) => (id, Err(error)),
                        Ok((Report::Exited { id, code }, _)) => {
                            unread.push_back(Event::Exited { id, code });
                            continue;
                        }
                        Ok(_) => continue,
                        Err(_) => break,
                    };
                    let started = outcome.is_ok();
                    let heard = spawning.remove(&id).is_some_and(|to| to.send(outcome).is_ok());
                    if started && !heard {
                        // Nobody would ever look after this process.
                        let _ = self.0.get_mut().send(&Order::Release { id }, Vec::new());
                    }
                }
            }
        }
        drop((self, requests, spawning));
        for event in unread {
            let _ = events.send(event).await;
        }
    }
}
