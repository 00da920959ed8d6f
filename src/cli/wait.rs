//! `agentmux wait`

use std::time::Duration;

use clap::Args;

use super::arguments::{self, SessionArgument};
use super::{connection, output};
use crate::error::{Error, ErrorKind, Result};
use crate::model::State;
use crate::protocol::session::{self, SessionInfo};

/// Wait until an agent has finished or needs you, and print its state
#[derive(Args)]
#[command(
    after_help = "Example:\n  agentmux wait fix-login --timeout 1h30m && agentmux diff fix-login"
)]
pub struct Wait {
    #[command(flatten)]
    session: SessionArgument,
    /// The states to wait for
    #[arg(
        long = "for",
        value_name = "STATE",
        value_delimiter = ',',
        default_value = "blocked,done,idle,exited"
    )]
    states: Vec<State>,
    /// Give up after this long, with status 124
    #[arg(long, value_name = "DURATION", value_parser = arguments::duration)]
    timeout: Option<Duration>,
}

impl Wait {
    pub async fn run(self) -> Result<()> {
        let found = connection::call(session::Find { session: self.session.target() }).await;
        // A finished run that has made way for later ones is not found, but waiting knows of it.
        let target = found.map_or_else(|_| self.session.target(), |session| session.id.into());
        let waiting = across_restarts(|| session::Wait {
            session: target.clone(),
            states: self.states.clone(),
        });
        match tokio::time::timeout(self.timeout.unwrap_or(Duration::MAX), waiting).await {
            Ok(reached) => output::line(reached?.state),
            Err(_) => {
                let session = connection::call(session::Find { session: target.clone() }).await?;
                Err(Error::of(
                    ErrorKind::Timeout,
                    format!("timed out: {} is {}", session.name, session.state),
                ))
            }
        }
    }
}

async fn across_restarts(wait: impl Fn() -> session::Wait) -> Result<SessionInfo> {
    loop {
        let mut server = connection::Connection::open().await?;
        match server.call(wait()).await {
            Err(error) if error.kind == ErrorKind::Disconnected => {}
            outcome => return outcome,
        }
    }
}
