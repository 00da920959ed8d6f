//! A connection to a server, on this machine or through a bridge on another.
//!
//! It runs on a tokio local runtime. Calls may overlap, and what the server sends unasked
//! arrives on the [`Inbound`] channel, which closes when the connection is lost.

pub mod bridge;
mod carrier;
mod far;
mod host;
mod launch;
mod pulse;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_local;

pub use carrier::Prompts;
pub use far::{Far, Joined, Line};
pub use host::{Host, aim_commands};
pub use launch::{Start, connect, connect_over, connect_to_session, server_pid, session_socket};

use crate::error::{Context, Error, ErrorKind, Result};
use crate::model::{Environment, HostId, PaneId};
use crate::protocol::bridge::with_environment;
use crate::protocol::frame::{Frame, FrameReader, MAX_FRAME_BYTES};
use crate::protocol::message::{FromClient, FromServer, Hello, Push, Welcome};
use crate::protocol::{Call, REVISION};
use crate::terminal::Input;

const QUEUED_FRAMES: usize = 256;

/// What the server sends besides replies.
#[derive(Debug)]
pub enum Incoming {
    Push(Push),
    /// Apply it to the pane's replica, draw, and then call [`Client::drawn`].
    Screen(PaneId, Vec<u8>),
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

/// Replies wait behind it when it is full, so keep reading it or drop it.
pub type Inbound = mpsc::Receiver<Incoming>;

type Waiting = RefCell<Option<HashMap<u64, oneshot::Sender<Result<Box<RawValue>>>>>>;

#[derive(Clone)]
pub struct Client {
    outbound: mpsc::Sender<Frame>,
    /// Calls that await a reply, or `None` once the connection is lost.
    waiting: Rc<Waiting>,
    last_id: Rc<Cell<u64>>,
    pub server: Rc<Welcome>,
    host: HostId,
    /// The host's name, unless it is this machine.
    far: Option<Rc<str>>,
    /// The server would hang up on a longer frame, and could not say why.
    max_frame_bytes: usize,
}

/// A stream on which a server has said welcome.
type Greeted<R, W> = (FrameReader<R>, W, Welcome);

impl Client {
    fn greeted(
        (frames, sink, welcome): Greeted<
            impl AsyncRead + Unpin + 'static,
            impl AsyncWrite + Unpin + 'static,
        >,
    ) -> (Self, Inbound) {
        let (outbound, to_write) = mpsc::channel(QUEUED_FRAMES);
        spawn_local(crate::protocol::frame::write_all(to_write, sink));
        Self::start(frames, outbound, welcome, None)
    }

    fn start(
        frames: FrameReader<impl AsyncRead + Unpin + 'static>,
        outbound: mpsc::Sender<Frame>,
        welcome: Welcome,
        far: Option<(HostId, Rc<str>)>,
    ) -> (Self, Inbound) {
        let (host, far) = far.unzip();
        let (host, server) = (host.unwrap_or(HostId::LOCAL), Rc::new(welcome));
        let (incoming, inbound) = mpsc::channel(QUEUED_FRAMES);
        let waiting = Rc::new(RefCell::new(Some(HashMap::new())));
        spawn_local(read_all(frames, host, Rc::clone(&waiting), incoming));
        let (last_id, max_frame_bytes) = (Rc::default(), MAX_FRAME_BYTES);
        (Self { outbound, waiting, last_id, server, host, far, max_frame_bytes }, inbound)
    }

    /// Makes a call. One that is cut off is never repeated, since it may have taken effect.
    pub async fn call<C: Call>(&self, call: C) -> Result<C::Reply> {
        self.exchange(call).await.map_err(|error| match &self.far {
            Some(name) if error == lost() => {
                Error::of(error.kind, format!("lost the connection to {name} before it answered"))
                    .hint("this may have been done there, and is not tried again")
            }
            Some(name) => host::aim_hints(error, name),
            None => error,
        })
    }

    async fn exchange<C: Call>(&self, call: C) -> Result<C::Reply> {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        let mut params = self.host.speak(|| serde_json::value::to_raw_value(&call))?;
        if self.far.is_some() {
            params = with_environment(&params, &Environment::new())?;
        }
        let frame = Frame::message(&FromClient::Call { id, method: C::METHOD.to_owned(), params })?;
        if frame.length() > self.max_frame_bytes {
            let limit = self.max_frame_bytes >> 20;
            return Err(Error::usage(format!("the request is over the limit of {limit} MiB")));
        }
        let (reply, replied) = oneshot::channel();
        self.waiting.borrow_mut().as_mut().ok_or_else(lost)?.insert(id, reply);
        self.outbound.send(frame).await.map_err(|_| lost())?;
        let json = replied.await.map_err(|_| lost())??;
        self.host.speak(|| serde_json::from_str(json.get())).map_err(|cause| {
            Error::new(format!("cannot understand server {}: {cause}", self.server.version))
                .hint("bring it to this version, keeping every agent: agentmux server restart")
        })
    }

    /// Passes on what a person typed.
    pub async fn input(&self, pane: PaneId, input: Input) -> Result<()> {
        self.tell(&FromClient::Input { pane, input }).await
    }

    /// Acknowledges one screen update. The server sends few ahead of these.
    pub async fn drawn(&self, pane: PaneId) -> Result<()> {
        self.tell(&FromClient::Drawn { pane }).await
    }

    /// Feeds the running call's input. Nothing at all ends it.
    pub async fn stdin(&self, bytes: Vec<u8>) -> Result<()> {
        self.outbound.send(Frame::Stdin(bytes)).await.map_err(|_| lost())
    }

    async fn tell(&self, message: &impl Serialize) -> Result<()> {
        let frame = self.host.speak(|| Frame::message(message))?;
        self.outbound.send(frame).await.map_err(|_| lost())
    }
}

/// Greets the server at the other end of a byte stream.
async fn greet<R: AsyncRead + Unpin, W: AsyncWrite + Unpin>(
    source: R,
    mut sink: W,
    token: String,
) -> Result<Greeted<R, W>> {
    let mut hello = Vec::new();
    Frame::message(&Hello { revision: REVISION, token })?.encode(&mut hello);
    sink.write_all(&hello).await.map_err(|_| lost())?;
    let mut frames = FrameReader::new(source, MAX_FRAME_BYTES);
    let Ok(Some(Frame::Message(json))) = frames.next().await else { return Err(lost()) };
    let mut welcome: Welcome = serde_json::from_slice(&json).context("cannot greet the server")?;
    welcome.refusal.take().map_or(Ok((frames, sink, welcome)), Err)
}

fn lost() -> Error {
    Error::of(ErrorKind::Disconnected, "lost the connection to the server")
        .hint("your agents are still running; see what it was doing with: agentmux logs")
}

async fn read_all(
    mut frames: FrameReader<impl AsyncRead + Unpin>,
    host: HostId,
    waiting: Rc<Waiting>,
    inbound: mpsc::Sender<Incoming>,
) {
    while let Ok(Some(frame)) = frames.next().await {
        let incoming = match frame {
            Frame::Screen(pane, update) => match host.claim(pane.0) {
                Some(pane) => Incoming::Screen(PaneId(pane), update),
                None => continue,
            },
            Frame::Stdout(bytes) => Incoming::Stdout(bytes),
            Frame::Stderr(bytes) => Incoming::Stderr(bytes),
            Frame::Stdin(_) => continue,
            Frame::Message(json) => match host.speak(|| serde_json::from_slice(&json)) {
                Ok(FromServer::Push(push)) => Incoming::Push(push),
                Ok(FromServer::Reply { id, outcome }) => {
                    if let Some(caller) =
                        waiting.borrow_mut().as_mut().and_then(|all| all.remove(&id))
                    {
                        caller.send(outcome).ok();
                    }
                    continue;
                }
                // A bridge's beat, or a push that only a newer version knows.
                Err(_) => continue,
            },
        };
        inbound.send(incoming).await.ok();
    }
    waiting.take();
}
