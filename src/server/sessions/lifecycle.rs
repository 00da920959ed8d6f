//! Starts, stops, resumes and takes over the processes of sessions.

use std::rc::Rc;

use tokio::task::JoinSet;

use super::archive;
use crate::error::{Error, Result};
use crate::keeper::Keeper;
use crate::model::{Environment, SessionId};
use crate::protocol::session::{Outcome, Resume, Stop};
use crate::server::{Caller, Server, agent, background, inbox, panes, processes, review, runs};
use crate::session::Session;
use crate::store::SessionRecord;
use crate::store::run::Role;

/// The shell's status for a command that could not be run.
const NOT_STARTED: i32 = 127;

/// Runs the setup command if that is still due, and otherwise the agent. Gives notes for the person.
///
/// The caller holds the lifecycle lock.
pub async fn start(server: &Rc<Server>, session: &Rc<Session>) -> Result<Vec<String>> {
    let Some(setup) = session.record.borrow().setup.clone() else {
        return agent::launch(server, session).await;
    };
    let pane = session.agent_pane();
    pane.announce(&format!("setup: {setup}"));
    let argv = vec!["sh".to_owned(), "-c".to_owned(), setup];
    processes::spawn_in_pane(server, session, &pane, argv, Environment::new()).await?;
    server.save(session);
    Ok(Vec::new())
}

/// Goes on from the end of the program in a session's first pane.
pub fn agent_pane_ended(server: &Rc<Server>, session: &Rc<Session>, code: i32) {
    if session.exit_code().is_some() || session.is_removed() {
        return;
    }
    let by_itself = !session.stopping.get() && session.keeper.borrow().is_some();
    if by_itself && session.record.borrow_mut().setup.take().is_some() {
        session.record.borrow_mut().setup_failure = Some(code).filter(|code| *code != 0);
    }
    if !(by_itself && start_if_due(server, session)) {
        record_exit(server, session, code, by_itself);
    }
}

fn record_exit(server: &Rc<Server>, session: &Rc<Session>, code: i32, by_itself: bool) {
    session.record.borrow_mut().panes[0].exit_code = Some(code);
    agent::exited(server, session, by_itself);
    if by_itself
        && session.role() == Role::Agent
        && !session.has_workspace()
        && session.panes.borrow().len() == 1
    {
        let (server, session) = (Rc::clone(server), Rc::clone(session));
        background("cannot close a shell", async move {
            archive::put_away(&server, &session).await.map(drop)
        });
    }
}

/// Starts what comes next if the agent has yet to run, after setup or a crash. Says whether it will.
pub fn start_if_due(server: &Rc<Server>, session: &Rc<Session>) -> bool {
    let is_due = session.role() == Role::Agent && session.agent.driver.borrow().is_none();
    if is_due {
        background("cannot start an agent", start_next(Rc::clone(server), Rc::clone(session)));
    }
    is_due
}

async fn start_next(server: Rc<Server>, session: Rc<Session>) -> Result<()> {
    let _lifecycle = session.lifecycle.lock().await;
    // Starting makes the keeper forget how setup ended.
    server.save(&session).done().await.ok();
    if session.exit_code().is_some() {
        return Ok(());
    }
    let pane = session.agent_pane();
    pane.reset();
    start(&server, &session).await.map(drop).inspect_err(|error| {
        pane.announce(&error.message);
        record_exit(&server, &session, NOT_STARTED, true);
    })
}

pub async fn stop(Caller { server, .. }: Caller, stop: Stop) -> Result<()> {
    let session = server.sessions.find(&stop.session)?;
    if stop.interrupt {
        return agent::interrupt(&server, &session);
    }
    runs::stop(&server, &session).await?;
    let _lifecycle = session.lifecycle.lock().await;
    processes::stop(&server, &session).await
}

pub async fn stop_all(server: &Rc<Server>) {
    server.sessions.closed.set(true);
    let mut stops = JoinSet::new();
    for session in server.sessions.all() {
        let server = Rc::clone(server);
        stops.spawn_local(async move {
            let _lifecycle = session.lifecycle.lock().await;
            if let Err(error) = processes::stop(&server, &session).await {
                tracing::error!("cannot stop {}: {error}", session.name());
            }
        });
    }
    // A session whose record cannot be read may still have a keeper, which would start a server.
    let is_unknown = |id: &u32| server.sessions.find(&SessionId(*id).into()).is_err();
    for paths in server.paths.session_ids().filter(is_unknown).map(|id| server.paths.session(id)) {
        stops.spawn_local(async move {
            if let Ok(Some(link)) = Keeper::adopt(&paths).await {
                link.keeper.stop().await.ok();
            }
        });
    }
    stops.join_all().await;
}

pub async fn resume(Caller { server, .. }: Caller, resume: Resume) -> Result<Outcome> {
    let session = server.sessions.find(&resume.session)?;
    let notes = resume_agent(&server, &session).await?;
    Ok(Outcome { session: session.info(), notes })
}

pub async fn resume_agent(server: &Rc<Server>, session: &Rc<Session>) -> Result<Vec<String>> {
    if session.role() != Role::Agent {
        return runs::resume(server, session).await.map(|()| Vec::new());
    }
    let _lifecycle = session.lifecycle.lock().await;
    if session.exit_code().is_none() {
        let name = session.name();
        return Err(
            Error::new(format!("{name} is still running")).hint(format!("agentmux attach {name}"))
        );
    }
    server.sessions.check_usable(session)?;
    session.agent_pane().reset();
    start(server, session).await
}

/// Brings a stored session's screens back, without its processes.
pub fn load(server: &Server, record: SessionRecord) -> Result<Rc<Session>> {
    let paths = server.paths.session(record.id);
    let screens = record.panes.iter().enumerate().map(|(place, pane)| {
        let folder = if place == 0 { paths.agent_pane() } else { paths.pane(pane.id) };
        panes::load(server, &folder, pane.id, None)
    });
    let screens = screens.collect::<Result<_>>()?;
    let session = Session::new(record, paths, screens);
    server.sessions.insert(&session);
    Ok(session)
}

/// Takes over from an earlier server, or from before a reboot. One broken session costs only itself.
pub async fn adopt_all(server: &Rc<Server>, records: Vec<SessionRecord>) {
    for record in records {
        let name = record.name.clone();
        if let Err(error) = adopt(server, record).await {
            tracing::error!("cannot take over {name}: {error}");
            server.notice.set(Some(format!("cannot take over {name}: {error}")));
        }
    }
}

async fn adopt(server: &Rc<Server>, record: SessionRecord) -> Result<()> {
    let session = load(server, record)?;
    server.inbox.relabel(&session);
    agent::adopt(server, &session);
    review::adopt(server, &session);
    processes::adopt(server, &session).await.inspect_err(|_| {
        inbox::withdraw(server, &session, "its keeper does not answer", |_| true);
    })
}
