//! `agentmux fork`

use clap::Args;

use super::arguments::{self, SessionArgument};
use super::{attach, connection};
use crate::error::Result;
use crate::os::process::environment;
use crate::protocol::review;
use crate::protocol::session::New;

/// Start another session from a session's work, with a digest of its conversation
#[derive(Args)]
#[command(after_help = "\
Examples:
  agentmux fork fix-login \"try it without the cache\"
  agentmux fork fix-login --at 2 -p codex")]
pub struct Fork {
    #[command(flatten)]
    session: SessionArgument,
    /// What to do next, or - to read it from stdin
    prompt: Option<String>,
    /// Start from this checkpoint [default: the workspace as it is]
    #[arg(long, value_name = "N")]
    at: Option<u32>,
    /// The new session's name [default: the original's, numbered]
    #[arg(short = 'n', long = "name", value_name = "NAME")]
    new_name: Option<String>,
    /// A harness or specialist [default: the original's]
    #[arg(short, long)]
    profile: Option<String>,
    /// The model, by the harness's name for it
    #[arg(long)]
    model: Option<String>,
    /// Print the name and return, without attaching
    #[arg(short, long)]
    detach: bool,
    /// Run this program as the agent
    #[arg(last = true)]
    command: Vec<String>,
}

impl Fork {
    pub async fn run(self) -> Result<()> {
        let new = New {
            env: environment(),
            prompt: arguments::optional_prompt(self.prompt)?,
            name: arguments::optional_name(self.new_name)?,
            profile: self.profile,
            model: self.model,
            size: arguments::pane_size(),
            command: self.command,
            ..New::default()
        };
        let fork = review::Fork { session: self.session.target(), checkpoint: self.at, new };
        attach::show_or_name(connection::call(fork).await?, self.detach).await
    }
}
