//! `agentmux restore`

use clap::Args;

use super::{connection, output};
use crate::error::Result;
use crate::model::State;
use crate::protocol::session::{self, SessionInfo};

/// Bring back a removed session
#[derive(Args)]
pub struct Restore {
    /// Its name; `agentmux ls --archived` lists them
    name: String,
}

impl Restore {
    pub async fn run(self) -> Result<()> {
        let restored = connection::call(session::Restore { session: self.name.into() }).await?;
        output::notes(&restored.notes);
        let SessionInfo { name, state, run, .. } = restored.session;
        output::say(match run {
            Some(run) if state != State::Exited => {
                format!("restored {name}, which is {}", run.progress.state)
            }
            Some(_) => format!("restored {name}; `agentmux resume {name}` goes on with it"),
            None => format!("restored {name}; `agentmux resume {name}` starts its agent again"),
        });
        Ok(())
    }
}
