//! The server's side of a session's keeper: starting processes, and hearing of their ends.

use std::rc::Rc;

use tokio::net::UnixListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_local;

use super::{Server, agent, connection, panes, sessions};
use crate::error::{Context, Result};
use crate::keeper::{Event, Fds, Io, Keeper, Launch, Link, Process, ProcessId, Revive, Spec};
use crate::model::{Environment, PaneId};
use crate::os;
use crate::session::{Pane, Session};

/// The status of a process that went down with its keeper or its machine.
pub const KILLED: i32 = 128 + libc::SIGKILL;

/// A pane's process has the pane's id, and other processes have ids above every pane's.
fn pane_of(process: ProcessId) -> Option<PaneId> {
    u32::try_from(process.0).ok().map(PaneId)
}

pub fn process_of(pane: PaneId) -> ProcessId {
    ProcessId(pane.0.into())
}

/// Marks the ids of processes that the next server takes over instead of ending.
const LASTING: u64 = 1 << 49;

pub fn lasting(number: u32) -> ProcessId {
    ProcessId(LASTING | u64::from(number))
}

/// Runs a program that has no pane, and outlives the server. Its exit is noted in the session.
pub async fn spawn_lasting(
    server: &Rc<Server>,
    session: &Rc<Session>,
    id: ProcessId,
    (argv, extra_env): (Vec<String>, Environment),
    io: Io,
) -> Result<()> {
    let _lifecycle = session.lifecycle.lock().await;
    let keeper = keeper(server, session).await?;
    let mut env = session.environment();
    env.extend(extra_env);
    session.run.lasting.borrow_mut().insert(id, None);
    let spawned = keeper.spawn(id, Launch { argv, env, cwd: session.launch.cwd.clone(), io }).await;
    spawned.map(drop).inspect_err(|_| _ = session.run.lasting.borrow_mut().remove(&id))
}

/// Gives a session a keeper even though it has no process.
pub async fn keep_alive(server: &Rc<Server>, session: &Rc<Session>) -> Result<()> {
    let _lifecycle = session.lifecycle.lock().await;
    keeper(server, session).await.map(drop)
}

/// Whether any process that the server started in a session is still running.
pub fn is_busy(session: &Session) -> bool {
    session.exits.borrow().values().any(|waiter| !waiter.is_closed())
        || session.run.lasting.borrow().values().any(Option::is_none)
        || !running_panes(session).is_empty()
}

/// Ends a keeper that has nothing left to keep.
pub async fn let_go(server: &Server, session: &Session) -> Result<()> {
    let _lifecycle = session.lifecycle.lock().await;
    if is_busy(session) { Ok(()) } else { stop(server, session).await }
}

/// Like [`stop`], for a caller that holds no lock.
pub async fn end_all(server: &Server, session: &Session) -> Result<()> {
    let _lifecycle = session.lifecycle.lock().await;
    stop(server, session).await
}

/// The session's keeper, which is started if there is none. The caller holds the lifecycle lock.
async fn keeper(server: &Rc<Server>, session: &Rc<Session>) -> Result<Keeper> {
    if session.is_making_way.get() {
        return Err(sessions::made_way(&session.name()));
    } else if let Some(keeper) = &*session.keeper.borrow() {
        return Ok(keeper.clone());
    }
    server.sessions.check_usable(session)?;
    let link = Keeper::start(Spec {
        executable: server.executable.clone(),
        paths: session.paths.clone(),
        policy: session.launch.sandbox.policy.clone(),
        revive: revive(server),
    })
    .await?;
    let keeper = link.keeper.clone();
    follow(server, session, link)?;
    Ok(keeper)
}

fn revive(server: &Server) -> Revive {
    let mut env = os::process::environment();
    // The keeper runs elsewhere, so a relative path would lead astray.
    env.entry("AGENTMUX_HOME".to_owned()).and_modify(|home| {
        if !home.is_empty() {
            *home = server.paths.state.display().to_string();
        }
    });
    Revive { argv: vec![server.executable.display().to_string(), os::SERVER_ROLE.to_owned()], env }
}

/// Takes back a session's processes from the keeper that an earlier server started, if it lives.
pub async fn adopt(server: &Rc<Server>, session: &Rc<Session>) -> Result<()> {
    let mut alive = Vec::new();
    let mut ended = Vec::new();
    if let Some(mut link) = Keeper::adopt(&session.paths).await? {
        let keeper = link.keeper.clone();
        // The server that started it may have died before saying so. One that has gone needs none.
        keeper.revive_with(revive(server)).await.ok();
        for Process { id, fds, exit } in std::mem::take(&mut link.processes) {
            match (pane_of(id).and_then(|pane| session.pane(pane)), fds) {
                (Some(pane), Fds::Pty(master)) => {
                    panes::connect(server, session, &pane, master)?;
                    if exit.is_none() && !running_panes(session).contains(&pane.id) {
                        session.note_running(pane.id);
                        agent::adopt(server, session);
                    }
                    if pane.id == session.agent_pane().id {
                        agent::finish_launch(server, session);
                    }
                    alive.push(pane.id);
                    ended.extend(exit.map(|code| (pane.id, code)));
                }
                _ if id.0 & LASTING != 0 => _ = session.run.lasting.borrow_mut().insert(id, exit),
                // Whoever was waiting for it went with the earlier server.
                _ => keeper.release(id).await?,
            }
        }
        follow(server, session, link)?;
        let first = session.agent_pane().id;
        let is_missing = running_panes(session).contains(&first) && !alive.contains(&first);
        alive.extend((is_missing && sessions::start_if_due(server, session)).then_some(first));
    }
    ended.extend(
        running_panes(session)
            .into_iter()
            .filter(|pane| !alive.contains(pane))
            .map(|pane| (pane, KILLED)),
    );
    ended.into_iter().for_each(|(pane, code)| panes::exited(server, session, pane, code));
    Ok(())
}

fn running_panes(session: &Session) -> Vec<PaneId> {
    session
        .record
        .borrow()
        .panes
        .iter()
        .filter(|pane| pane.exit_code.is_none())
        .map(|pane| pane.id)
        .collect()
}

fn follow(server: &Rc<Server>, session: &Rc<Session>, link: Link) -> Result<()> {
    link.listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(link.listener)?;
    session.keeper.replace(Some(link.keeper));
    let (server, session) = (Rc::clone(server), Rc::clone(session));
    spawn_local(async move {
        tokio::select! {
            () = connection::serve_session(Rc::clone(&server), Rc::clone(&session), listener) => {}
            () = hear_exits(&server, &session, link.events) => {}
        }
        session.keeper.take();
        session.exits.take();
        session.run.lasting.take();
        running_panes(&session)
            .into_iter()
            .for_each(|pane| panes::exited(&server, &session, pane, KILLED));
        server.touch();
    });
    Ok(())
}

async fn hear_exits(server: &Rc<Server>, session: &Rc<Session>, mut events: mpsc::Receiver<Event>) {
    while let Some(Event::Exited { id, code }) = events.recv().await {
        let Some(pane) = pane_of(id) else {
            session.run.lasting.borrow_mut().entry(id).and_modify(|exit| *exit = Some(code));
            server.touch();
            session.exits.borrow_mut().remove(&id).map(|waiter| waiter.send(code));
            continue;
        };
        // A short program can end before whoever started it has connected its pane.
        let _started = session.spawning.lock().await;
        panes::exited(server, session, pane, code);
    }
}

/// Runs a program in a pane. The caller holds the lifecycle lock.
pub async fn spawn_in_pane(
    server: &Rc<Server>,
    session: &Rc<Session>,
    pane: &Rc<Pane>,
    argv: Vec<String>,
    extra_env: Environment,
) -> Result<()> {
    let keeper = keeper(server, session).await?;
    let _spawning = session.spawning.lock().await;
    let id = process_of(pane.id);
    let mut env = session.environment();
    env.extend(extra_env);
    let io = Io::Pty(pane.terminal().size());
    // The pane's last program, if it had one.
    keeper.release(id).await?;
    // So that no crash leaves a program running that the next server knows nothing about.
    server.save(session).done().await?;
    let process =
        keeper.spawn(id, Launch { argv, env, cwd: session.launch.cwd.clone(), io }).await?;
    let master = match process.fds {
        Fds::Pty(master) => Some(master),
        Fds::Pipes { .. } | Fds::None => None,
    };
    pane.set_palette(&server.palette.borrow());
    panes::connect(server, session, pane, master.context("the keeper gave no terminal")?)?;
    session.note_running(pane.id);
    Ok(())
}

/// A process without a pane. Dropping this hangs up on it.
pub struct Job {
    id: ProcessId,
    keeper: Keeper,
    exit: oneshot::Receiver<i32>,
}

impl Job {
    /// Runs a program in the session's sandbox.
    pub async fn start(
        server: &Rc<Server>,
        session: &Rc<Session>,
        (argv, extra_env): (Vec<String>, Environment),
        io: Io,
    ) -> Result<(Self, Fds)> {
        let _lifecycle = session.lifecycle.lock().await;
        let keeper = keeper(server, session).await?;
        let id = ProcessId(u64::from_str_radix(&os::random_hex(6)?, 16)? | 1 << 48);
        let (waiter, exit) = oneshot::channel();
        session.exits.borrow_mut().retain(|_, waiter| !waiter.is_closed());
        session.exits.borrow_mut().insert(id, waiter);
        let env = session.environment().into_iter().chain(extra_env).collect();
        let launch = Launch { argv, env, cwd: session.launch.cwd.clone(), io };
        let process = keeper.spawn(id, launch).await?;
        Ok((Self { id, keeper, exit }, process.fds))
    }

    pub async fn wait(&mut self) -> i32 {
        (&mut self.exit).await.unwrap_or(KILLED)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let (id, keeper) = (self.id, self.keeper.clone());
        spawn_local(async move { keeper.release(id).await });
    }
}

/// Ends every process of a session, daemons too. The caller holds the lifecycle lock.
pub async fn stop(server: &Server, session: &Session) -> Result<()> {
    let Some(keeper) = session.keeper.borrow().clone() else { return Ok(()) };
    session.stopping.set(true);
    let stopped = keeper.stop().await;
    if stopped.is_ok() {
        server.until(|| session.keeper.borrow().is_none().then_some(())).await;
    }
    session.stopping.set(false);
    stopped
}
