//! The keeper process itself.
//!
//! The init runs among the agent's processes, so what it says is believed only about processes
//! that the server asked for, and only once.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags};
use nix::sys::signal::Signal;

use super::init;
use super::messages::{Order, ProcessId, Report};
use super::revival::Revival;
use super::wire::Wire;
use crate::error::{Context, Error, Result};
use crate::os::files::create_private_dir;
use crate::os::{SessionPaths, socket};
use crate::sandbox::{Policy, Warden, children};

/// How long a sandbox may take to start. A container on a busy machine takes the longest.
const START_TIME: Duration = Duration::from_secs(120);
/// How long processes get to save their state after a hang-up, before they are killed.
const GRACE: Duration = Duration::from_secs(1);
/// How often a keeper without a server looks whether its session still exists.
const ORPHAN_CHECK: Duration = Duration::from_secs(1);
/// How long the next server is kept waiting for a start to end. An agent can stop its own init.
const SPAWN_PATIENCE: Duration = Duration::from_secs(5);
/// The most messages taken from one side before the other gets its turn.
const BATCH: usize = 64;
const KILLED: i32 = 128 + Signal::SIGKILL as i32;

pub(super) fn socket_path(paths: &SessionPaths) -> PathBuf {
    paths.keeper().join("socket")
}

enum State {
    /// Since when.
    Starting(Instant),
    Running,
    Exited(i32),
}

struct Held {
    state: State,
    master: Option<OwnedFd>,
}

struct Keeping {
    paths: SessionPaths,
    policy: Option<Box<Policy>>,
    servers: UnixListener,
    session_socket: UnixListener,
    server: Option<Wire>,
    init: Wire,
    processes: BTreeMap<ProcessId, Held>,
    revival: Revival,
    /// When the grace period ends, once the session is stopping.
    stop_at: Option<Instant>,
}

pub(super) fn keep(mut server: Wire) -> Result<()> {
    let (mut keeping, warden, lock) = match start(&mut server) {
        Ok(started) => started,
        Err(error) => return Ok(server.send(&Report::Refused(error), Vec::new())?),
    };
    keeping.greet(server);
    // An error here means that the init has gone, and the session has ended with it.
    let _ = keeping.serve();
    warden.end();
    let _ = std::fs::remove_file(socket_path(&keeping.paths));
    // The server may start the next keeper as soon as this one's connection closes.
    drop(lock);
    let ids: Vec<ProcessId> = keeping.processes.keys().copied().collect();
    ids.into_iter().for_each(|id| keeping.exited(id, KILLED));
    Ok(())
}

fn start(server: &mut Wire) -> Result<(Keeping, Warden, File)> {
    let deadline = Instant::now() + START_TIME;
    let (Order::Start { root, policy }, _) = server.await_message(deadline)? else {
        return Err(Error::new("the keeper was not told what to keep"));
    };
    let paths = SessionPaths { root };
    create_private_dir(&paths.keeper())?;
    create_private_dir(&paths.given())?;
    let lock = File::create(paths.keeper().join("lock"))?;
    lock.try_lock().ok().context("the session is already running")?;
    let session_socket = socket::listen(&paths.socket())?;
    let servers = socket::listen(&socket_path(&paths))?;
    servers.set_nonblocking(true)?;

    let (warden, link) = Warden::start(policy.as_deref(), init::INIT)?;
    let mut init = Wire::new(link)?;
    if let Err(cause) = init.await_message::<Report>(deadline) {
        return Err(warden.end().unwrap_or(cause.into()).during("cannot start the sandbox"));
    }
    let (processes, revival) = (BTreeMap::new(), Revival::new());
    let keeping = Keeping {
        paths,
        policy,
        servers,
        session_socket,
        server: None,
        init,
        processes,
        revival,
        stop_at: None,
    };
    Ok((keeping, warden, lock))
}

impl Keeping {
    fn serve(&mut self) -> io::Result<()> {
        while !self.is_over() {
            let heard = if self.awaits_start() { PollFlags::empty() } else { PollFlags::POLLIN };
            let knock = PollFd::new(self.servers.as_fd(), heard);
            let mut waits = [self.init.wait(), self.server.as_ref().map_or(knock, Wire::wait)];
            let orphaned = self.revival.due().map(|due| due.min(Instant::now() + ORPHAN_CHECK));
            children::sleep(&mut waits, self.stop_at.or(orphaned))?;

            self.hear_server()?;
            self.hear_init()?;
            // The next server waits until the last has gone, so no stray connection displaces it.
            if self.server.is_none()
                && !self.awaits_start()
                && let Ok(server) = self.servers.accept().and_then(|(socket, _)| Wire::new(socket))
            {
                self.greet(server);
            }
            if self.stop_at.is_none() && !self.is_over() {
                self.revival.attempt_if_due();
            }
        }
        Ok(())
    }

    /// A server that did not hear of a process would start it again.
    fn awaits_start(&self) -> bool {
        self.processes.values().any(
            |held| matches!(held.state, State::Starting(since) if since.elapsed() < SPAWN_PATIENCE),
        )
    }

    fn is_over(&self) -> bool {
        let all_exited =
            || self.processes.values().all(|held| matches!(held.state, State::Exited(_)));
        let stopped = self.stop_at.is_some_and(|end| end <= Instant::now() || all_exited());
        stopped || (self.server.is_none() && !socket_path(&self.paths).exists())
    }

    /// Hands everything to a server.
    fn greet(&mut self, mut server: Wire) {
        let mut greet = || -> io::Result<()> {
            for (&id, held) in &self.processes {
                let exit = match held.state {
                    State::Starting(_) => continue,
                    State::Running => None,
                    State::Exited(code) => Some(code),
                };
                let master =
                    held.master.iter().map(OwnedFd::try_clone).collect::<Result<_, _>>()?;
                server.send(&Report::Held { id, exit }, master)?;
            }
            let listener = self.session_socket.try_clone()?.into();
            server.send(&Report::Ready { pid: std::process::id() }, vec![listener])
        };
        let greeted = greet().is_ok();
        self.revival.connected();
        self.server = Some(server);
        if !greeted {
            self.lose_server();
        }
    }

    fn lose_server(&mut self) {
        self.server = None;
        self.revival.disconnected();
    }

    fn tell(&mut self, report: &Report, descriptors: Vec<OwnedFd>) {
        if self.server.as_mut().is_some_and(|server| server.send(report, descriptors).is_err()) {
            self.lose_server();
        }
    }

    fn hear_server(&mut self) -> io::Result<()> {
        for _ in 0..BATCH {
            let Some(server) = &mut self.server else { break };
            match server.flush().and_then(|()| server.receive()) {
                Ok(Some((order, descriptors))) => self.obey(order, descriptors)?,
                Ok(None) => break,
                Err(_) => self.lose_server(),
            }
        }
        Ok(())
    }

    fn obey(&mut self, mut order: Order, descriptors: Vec<OwnedFd>) -> io::Result<()> {
        match order {
            Order::Start { .. } => return Ok(()),
            Order::Revive(command) => {
                self.revival.command = command;
                return Ok(());
            }
            Order::Stop => return self.hang_up(),
            Order::Spawn { id, .. } if self.processes.contains_key(&id) => {
                let error = Error::new(format!("the session already has a process {}", id.0));
                self.tell(&Report::NotSpawned { id, error }, Vec::new());
                return Ok(());
            }
            Order::Spawn { id, ref mut program } => {
                if let (Some(policy), Some(name)) = (&self.policy, program.argv.first_mut())
                    && let Some(inside) = policy.name_inside(name.as_ref()).map(str::to_owned)
                {
                    *name = inside;
                }
                let state = State::Starting(Instant::now());
                self.processes.insert(id, Held { state, master: None });
            }
            Order::Release { id } => drop(self.processes.remove(&id)),
            Order::Signal { .. } => {}
        }
        self.init.send(&order, descriptors)
    }

    fn hang_up(&mut self) -> io::Result<()> {
        self.stop_at.get_or_insert(Instant::now() + GRACE);
        let signal = Signal::SIGHUP as i32;
        self.processes
            .keys()
            .try_for_each(|&id| self.init.send(&Order::Signal { id, signal }, Vec::new()))
    }

    fn hear_init(&mut self) -> io::Result<()> {
        self.init.flush()?;
        for _ in 0..BATCH {
            let Some((report, mut descriptors)) = self.init.receive()? else { break };
            match report {
                Report::Spawned { id } if self.is_starting(id) => {
                    let master = descriptors.pop().filter(IsTerminal::is_terminal);
                    let copy = master.iter().flat_map(OwnedFd::try_clone).collect();
                    self.processes.insert(id, Held { state: State::Running, master });
                    self.tell(&report, copy);
                }
                Report::NotSpawned { id, .. } if self.is_starting(id) => {
                    self.processes.remove(&id);
                    self.tell(&report, Vec::new());
                }
                Report::Exited { id, code } => self.exited(id, code),
                _ => {}
            }
        }
        Ok(())
    }

    fn is_starting(&self, id: ProcessId) -> bool {
        matches!(self.processes.get(&id), Some(Held { state: State::Starting(_), .. }))
    }

    fn exited(&mut self, id: ProcessId, code: i32) {
        if let Some(Held { state: state @ State::Running, .. }) = self.processes.get_mut(&id) {
            *state = State::Exited(code);
            self.tell(&Report::Exited { id, code }, Vec::new());
        }
    }
}
