//! `agentmux publish-repo`

use clap::Args;

use super::{arguments, connection, output, push};
use crate::error::{Error, Result};
use crate::protocol::publish;

/// Put this repository on GitHub, as its origin
#[derive(Args)]
#[command(after_help = "\
Examples:
  agentmux publish-repo
  agentmux publish-repo acme/shop --public")]
pub struct PublishRepo {
    /// Its name there [default: this folder's, under your account]
    #[arg(value_name = "[OWNER/]NAME")]
    name: Option<String>,
    /// Let anyone see it [default: private]
    #[arg(long)]
    public: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

impl PublishRepo {
    pub async fn run(self) -> Result<()> {
        let kind = if self.public { "PUBLIC" } else { "private" };
        let question =
            format!("Push the current branch, with all its history, to a new {kind} repository?");
        if !self.yes && output::is_interactive() && !output::confirm(&question)? {
            return Err(Error::new("nothing was published"));
        }
        let call =
            publish::PublishRepo { here: arguments::here()?, name: self.name, public: self.public };
        push::report(connection::call(call).await?)
    }
}
