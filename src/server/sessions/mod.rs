//! Sessions: the list of them, and calls that only look one up.

mod archive;
pub mod create;
mod lifecycle;
pub mod make;
mod registry;

pub use archive::put_away;
pub use create::new_from;
pub use lifecycle::{adopt_all, agent_pane_ended, resume_agent, start_if_due, stop_all};
pub use make::{Origin, shell_of};
pub use registry::{PORTS_PER_LEASE, Registry, made_way};

use super::router::Router;
use super::{Caller, review};
use crate::error::{Error, Result};
use crate::model::State;
use crate::protocol::message::EventDetail;
use crate::protocol::session::{Find, List, Overview, Rename, SessionInfo, Wait};
use crate::session::Session;

pub fn routes(router: &mut Router<Caller>) {
    router.on(list).on(find).on(wait).on(rename);
    router.on(create::new).on(create::shell);
    router.on(lifecycle::stop).on(lifecycle::resume);
    router.on(archive::list).on(archive::remove).on(archive::restore);
}

async fn list(Caller { server, .. }: Caller, list: List) -> Result<Overview> {
    if list.refresh {
        review::refresh_stale(&server).await;
        super::agent::spending::catch_up(&server).await;
    }
    Ok(server.overview())
}

async fn find(caller: Caller, find: Find) -> Result<SessionInfo> {
    Ok(caller.server.sessions.find(&find.session)?.info())
}

async fn wait(Caller { server, peer }: Caller, wait: Wait) -> Result<SessionInfo> {
    let is_end = |state: &State| matches!(state, State::Done | State::Idle | State::Exited);
    if let Some(run) = server.sessions.departed(&wait.session)
        && wait.states.iter().any(is_end)
    {
        return Ok(run);
    }
    let session = server.sessions.find(&wait.session)?;
    peer.while_connected(server.until(|| reached(&session, &wait.states))).await??;
    let info = session.info();
    // The caller acts on this, so it must still be so after a crash.
    server.store.flush().done().await.ok();
    Ok(info)
}

/// The outcome of waiting for `wanted`, or `None` while it may still come.
fn reached(session: &Session, wanted: &[State]) -> Option<Result<()>> {
    let (state, record) = (session.state(), session.record.borrow());
    if record.archived.is_some() {
        return Some(Err(Error::new(format!("{} was removed", record.name))));
    }
    let at_rest = matches!(state, State::Done | State::Idle);
    if record.review.due || at_rest && !record.agent.queue.is_empty() {
        return None;
    }
    // Whether a finished turn is done or idle depends only on who happened to be looking.
    let finished = at_rest
        && (wanted.contains(&State::Idle)
            || wanted.contains(&State::Done) && record.agent.turns > 0);
    if finished
        || wanted.contains(&state)
        || wanted.contains(&State::Exited) && session.exit_code().is_some()
    {
        return Some(Ok(()));
    }
    let code = session.exit_code()?;
    Some(Err(Error::new(format!("{} has exited with status {code}", record.name))
        .hint(format!("see its last screen: agentmux capture {}", record.name))))
}

async fn rename(Caller { server, .. }: Caller, rename: Rename) -> Result<()> {
    let session = server.sessions.find(&rename.session)?;
    if session.name() == rename.name {
        return Ok(());
    }
    let name = server.sessions.reserve(rename.name)?;
    server.save_for_good(&session).await?;
    let from = std::mem::replace(&mut session.record.borrow_mut().name, name.get().clone());
    server.inbox.relabel(&session);
    server.emit(&session, EventDetail::Renamed { from: from.to_string() });
    server.save_for_good(&session).await
}
