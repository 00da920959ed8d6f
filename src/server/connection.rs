//! Serves connections, on the control socket and on each session's narrow one.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::OwnedReadHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_local;

use super::peer::Peer;
use super::router::Router;
use super::{Caller, Server, SessionCaller, view};
use crate::error::{Error, Result};
use crate::os::is_same_secret;
use crate::protocol::REVISION;
use crate::protocol::frame::{self, Frame, FrameReader, MAX_FRAME_BYTES, SESSION_FRAME_BYTES};
use crate::protocol::message::{FromClient, FromServer, Hello, Welcome};
use crate::session::Session;
use crate::store::run::Role;
use crate::terminal::Input;

const MAX_HELLO_BYTES: usize = 4096;
const HELLO_PATIENCE: Duration = Duration::from_secs(30);
const CALLS_IN_FLIGHT: usize = 64;
/// An agent gets less of everything, since it may be trying to exhaust the server.
const SESSION_CONNECTIONS: usize = 16;
/// When descriptors have run out, accepting again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Frames = FrameReader<OwnedReadHalf>;

pub async fn serve_control(server: Rc<Server>, listener: UnixListener) {
    loop {
        let stream = accept(&listener).await;
        spawn_local(serve_client(Rc::clone(&server), stream));
    }
}

pub async fn serve_session(server: Rc<Server>, session: Rc<Session>, listener: UnixListener) {
    let places = Arc::new(Semaphore::new(SESSION_CONNECTIONS));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let stream = accept(&listener).await;
        spawn_local(serve_agent(Rc::clone(&server), Rc::clone(&session), stream, place));
    }
}

async fn accept(listener: &UnixListener) -> UnixStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(cause) => tracing::warn!("cannot accept a connection: {cause}"),
        }
        tokio::time::sleep(ACCEPT_PAUSE).await;
    }
}

pub async fn serve_client(server: Rc<Server>, stream: UnixStream) {
    let Some((peer, mut frames)) = greet(&server, stream, Some(&server.token)).await else {
        return;
    };
    frames.max_bytes = MAX_FRAME_BYTES;
    server.peers.borrow_mut().push(Rc::clone(&peer));
    let caller = Caller { server: Rc::clone(&server), peer: Rc::clone(&peer) };
    // In a task of its own, so that even a panic is followed by the clean-up.
    spawn_local(read_client(caller, frames)).await.ok();
    server.peers.borrow_mut().retain(|other| !Rc::ptr_eq(other, &peer));
    peer.hang_up();
    view::leave(&server, &peer);
    if peer.attached.get() {
        server.touch();
    }
}

async fn read_client(caller: Caller, mut frames: Frames) {
    let Caller { server, peer } = &caller;
    let places = Arc::new(Semaphore::new(CALLS_IN_FLIGHT));
    while let Ok(Ok(Some(frame))) = peer.while_connected(frames.next()).await {
        match frame {
            Frame::Stdin(bytes) => peer.feed_stdin(bytes).await,
            Frame::Message(json) => match serde_json::from_slice(&json) {
                Ok(FromClient::Input { pane, input }) => {
                    if !matches!(input, Input::Focus(_)) {
                        peer.last_key.set(Instant::now());
                    }
                    view::input(server, peer, pane, input);
                }
                Ok(FromClient::Drawn { pane }) => peer.views.drawn(pane),
                Ok(FromClient::Call { id, method, params }) => {
                    let place = Arc::clone(&places).acquire_owned().await;
                    let reply =
                        answer(&server.control, caller.clone(), server, peer, id, &method, &params);
                    spawn_local(async move { (reply.await, place) });
                    // A call takes effect before the input that was sent after it.
                    tokio::task::yield_now().await;
                }
                Err(cause) => tracing::warn!("a client sent something unknown: {cause}"),
            },
            Frame::Screen(..) | Frame::Stdout(_) | Frame::Stderr(_) => return,
        }
    }
}

/// Takes calls one at a time, and nothing else: an agent cannot type into a pane.
async fn serve_agent(
    server: Rc<Server>,
    session: Rc<Session>,
    stream: UnixStream,
    _place: OwnedSemaphorePermit,
) {
    let Some((peer, mut frames)) = greet(&server, stream, None).await else { return };
    frames.max_bytes = SESSION_FRAME_BYTES;
    let is_concierge = matches!(session.role(), Role::Concierge(_));
    let routes = if is_concierge { &server.concierges.routes } else { &server.narrow };
    while let Ok(Some(Frame::Message(json))) = frames.next().await
        && let Ok(FromClient::Call { id, method, params }) = serde_json::from_slice(&json)
    {
        let caller = SessionCaller { server: Rc::clone(&server), session: Rc::clone(&session) };
        answer(routes, caller, &server, &peer, id, &method, &params).await;
        tokio::task::yield_now().await;
    }
}

/// Starts a call, which runs to its end even if the peer goes. The future sends the reply.
fn answer<C>(
    router: &Router<C>,
    caller: C,
    server: &Server,
    peer: &Rc<Peer>,
    id: u64,
    method: &str,
    params: &RawValue,
) -> impl Future<Output = ()> + use<C> {
    let running = router.dispatch(caller, peer.read_only.get(), method, params).map(spawn_local);
    let (peer, store) = (Rc::clone(peer), router.writes(method).then(|| server.store.clone()));
    async move {
        let crashed =
            |_| Err(Error::new("the server hit a bug").hint("see it with: agentmux logs"));
        let outcome = match running {
            Ok(task) => task.await.unwrap_or_else(crashed),
            Err(error) => Err(error),
        };
        if let Some(store) = store {
            store.flush().done().await.ok();
        }
        peer.tell(&FromServer::Reply { id, outcome }).await.ok();
    }
}

async fn greet(
    server: &Server,
    stream: UnixStream,
    token: Option<&str>,
) -> Option<(Rc<Peer>, Frames)> {
    let (source, mut sink) = stream.into_split();
    let mut frames = FrameReader::new(source, MAX_HELLO_BYTES);
    let first = tokio::time::timeout(HELLO_PATIENCE, frames.next()).await;
    let Ok(Ok(Some(Frame::Message(json)))) = first else { return None };
    let refusal = admit(&serde_json::from_slice(&json).ok()?, token).err();
    let admitted = refusal.is_none();
    let welcome = Welcome {
        revision: REVISION,
        version: crate::VERSION.to_owned(),
        pid: std::process::id(),
        notice: if admitted && token.is_some() { server.notice.take() } else { None },
        refusal,
    };
    let mut bytes = Vec::new();
    Frame::message(&welcome).ok()?.encode(&mut bytes);
    sink.write_all(&bytes).await.ok()?;
    admitted.then(|| {
        let (peer, outbox) = Peer::new();
        spawn_local(frame::write_all(outbox, sink));
        (Rc::new(peer), frames)
    })
}

fn admit(hello: &Hello, token: Option<&str>) -> Result<()> {
    // Digests are compared so that the time taken says nothing about the token.
    if token.is_some_and(|token| !is_same_secret(&hello.token, token)) {
        return Err(Error::new("the server refused the connection: wrong token"));
    }
    if hello.revision != REVISION {
        let (version, theirs) = (crate::VERSION, hello.revision);
        return Err(Error::new(format!(
            "the running server ({version}) speaks protocol {REVISION}, and this client speaks {theirs}"
        ))
        .hint("restart it onto this version, which keeps every agent: agentmux server restart"));
    }
    Ok(())
}
