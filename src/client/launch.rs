//! Finds the local server, or starts one.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use super::{Client, Greeted, Inbound};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::os::{Paths, SERVER_ROLE, installed_executable, socket};
use crate::protocol::frame::SESSION_FRAME_BYTES;

/// A server that is going down or coming up gets this long.
const PATIENCE: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_millis(10);

type Socket = Greeted<OwnedReadHalf, OwnedWriteHalf>;

/// Whether to start a server when none runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    IfNeeded,
    Never,
}

pub async fn connect(paths: &Paths, start: Start) -> Result<(Client, Inbound)> {
    reach(paths, start).await.map(Client::greeted)
}

pub(super) async fn reach(paths: &Paths, start: Start) -> Result<Socket> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match greet(paths).await {
            Err(error) if error.kind == ErrorKind::Disconnected && Instant::now() < deadline => {}
            outcome => return outcome,
        }
        if server_pid(paths).is_some() {
            tokio::time::sleep(RETRY_PAUSE).await;
        } else if start == Start::IfNeeded {
            start_server().await?;
        } else {
            return Err(Error::of(ErrorKind::Disconnected, "no server is running"));
        }
    }
}

/// The narrow socket of the session that this process runs in.
pub fn session_socket() -> Result<PathBuf> {
    let path = std::env::var_os("AGENTMUX_SOCKET").map(PathBuf::from);
    path.ok_or_else(|| Error::usage("this command works only inside an agentmux session"))
}

pub async fn connect_to_session() -> Result<(Client, Inbound)> {
    let stream =
        socket::connect(&session_socket()?).context("cannot reach the session's socket")?;
    let (client, inbound) = connect_over(stream, String::new()).await?;
    Ok((Client { max_frame_bytes: SESSION_FRAME_BYTES, ..client }, inbound))
}

/// The process that holds the server's lock. It is 0 in the moment before it has said so.
pub fn server_pid(paths: &Paths) -> Option<u32> {
    let lock = File::open(paths.lock()).ok()?;
    let held = matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
    held.then(|| io::read_to_string(lock).ok().and_then(|pid| pid.trim().parse().ok()).unwrap_or(0))
}

async fn greet(paths: &Paths) -> Result<Socket> {
    let stream = socket::connect(&paths.socket()).map_err(|cause| {
        let absent = [io::ErrorKind::NotFound, io::ErrorKind::ConnectionRefused];
        let kind = if absent.contains(&cause.kind()) {
            ErrorKind::Disconnected
        } else {
            ErrorKind::Failure
        };
        Error::of(kind, format!("cannot reach the server at {}: {cause}", paths.socket().display()))
    })?;
    let token = fs::read_to_string(paths.token())
        .with_context(|| format!("cannot read {}", paths.token().display()))?;
    over_socket(stream, token).await
}

/// Greets the server that holds the other end of a stream.
pub async fn connect_over(stream: UnixStream, token: String) -> Result<(Client, Inbound)> {
    over_socket(stream, token).await.map(Client::greeted)
}

async fn over_socket(stream: UnixStream, token: String) -> Result<Socket> {
    stream.set_nonblocking(true)?;
    let (source, sink) = tokio::net::UnixStream::from_std(stream)?.into_split();
    super::greet(source, sink, token).await
}

/// Returns once a server is listening, or with what kept it from starting.
async fn start_server() -> Result<()> {
    let mut command = tokio::process::Command::new(installed_executable()?);
    let output = command.arg(SERVER_ROLE).stdin(Stdio::null()).output().await;
    let outcome =
        serde_json::from_slice::<Result<()>>(&output.context("cannot run agentmux")?.stdout);
    outcome
        .unwrap_or_else(|_| Err(Error::new("it ended as it began")))
        .context("cannot start the server")
}
