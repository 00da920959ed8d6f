//! Every call that the server takes, and the few handlers that concern the server itself.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::router::Router;
use super::{
    Caller, SessionCaller, agent, exec, inbox, log, panes, publish, review, runs, sessions, view,
};
use crate::error::Result;
use crate::protocol::message::{FromServer, Push};
use crate::protocol::server::{Attach, FollowEvents, Kill};
use crate::protocol::session::Overview;

/// Bursts of changes reach a client as one overview.
const OVERVIEW_INTERVAL: Duration = Duration::from_millis(15);

/// What the holder of the token can do.
pub fn control() -> Router<Caller> {
    let mut router = Router::new(
        "restart it onto this version, which keeps every agent: agentmux server restart",
    );
    router.on(attach).on(follow_events).on(kill).on(log::tail).on(view::watch).on(exec::exec);
    sessions::routes(&mut router);
    panes::routes(&mut router);
    inbox::routes(&mut router);
    agent::routes(&mut router);
    review::routes(&mut router);
    super::memory::routes(&mut router);
    runs::routes(&mut router);
    router.on(super::denials::denied).on(super::uploads::upload);
    publish::routes(&mut router);
    super::remote::routes(&mut router);
    router
}

/// What a session can do. Nothing here approves, types, or names another session.
pub fn narrow() -> Router<SessionCaller> {
    let mut router = Router::new("only a person, outside the session, can do that");
    agent::session_routes(&mut router);
    super::memory::session_routes(&mut router);
    runs::session_routes(&mut router);
    publish::session_routes(&mut router);
    super::tools::session_routes(&mut router);
    router
}

async fn attach(caller: Caller, attach: Attach) -> Result<Overview> {
    let Caller { server, peer } = &caller;
    peer.read_only.set(peer.read_only.get() || attach.read_only);
    if !peer.read_only.get() {
        super::settings::follow_ssh_agent(&server.paths, &attach.env);
    }
    peer.last_key.set(Instant::now());
    let overview = server.overview();
    if !peer.attached.replace(true) {
        review::attached(server);
        let (peer, updates) = (Rc::clone(peer), push_overviews(caller.clone(), overview.clone()));
        tokio::task::spawn_local(async move { peer.while_connected(updates).await });
    }
    Ok(overview)
}

async fn push_overviews(Caller { server, peer }: Caller, mut sent: Overview) -> Result<()> {
    loop {
        tokio::time::sleep(OVERVIEW_INTERVAL).await;
        sent = server.until(|| Some(server.overview()).filter(|now| *now != sent)).await;
        peer.tell(&FromServer::Push(Push::Overview(sent.clone()))).await?;
    }
}

async fn follow_events(caller: Caller, _: FollowEvents) -> Result<()> {
    caller.peer.follows_events.set(true);
    Ok(())
}

async fn kill(Caller { server, .. }: Caller, _: Kill) -> Result<()> {
    for peer in server.peers.borrow().iter() {
        peer.push(Push::Farewell);
    }
    runs::stop_all(&server).await;
    sessions::stop_all(&server).await;
    review::checks::stop_all(&server).await;
    server.shutdown.notify_one();
    Ok(())
}
