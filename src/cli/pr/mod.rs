//! `agentmux pr`

mod show;

use clap::{Args, Subcommand};

use super::arguments::{Format, SessionArgument, here};
use super::completions::session_names;
use super::connection::{self, Connection};
use super::land::StrategyFlags;
use super::output;
use super::push;
use crate::error::{Error, Result};
use crate::github::{Check, Thread};
use crate::mcp::{CommitFlags, PullFlags};
use crate::os::process::environment;
use crate::protocol::Target;
use crate::protocol::publish::{
    ListPulls, MergePull, PullView, ReadyPull, SendFeedback, Status, ViewPull, WhichPull,
};

/// Open, follow and merge pull requests on GitHub
#[derive(Args)]
#[command(after_help = "\
Examples:
  agentmux pr create fix-login
  agentmux pr status fix-login
  agentmux pr comments fix-login --send")]
pub struct Pr {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Push a session's changes, and open a draft pull request
    #[command(after_help = "A message or a description of - is read from stdin.")]
    Create {
        #[command(flatten)]
        session: SessionArgument,
        #[command(flatten)]
        pull: PullFlags,
        /// The branch to merge into [default: the session's base]
        #[arg(long, value_name = "BRANCH")]
        base: Option<String>,
        #[command(flatten)]
        commit: CommitFlags,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
    /// Say where a session's work stands, and what to do next
    Status {
        #[command(flatten)]
        session: SessionArgument,
        #[command(flatten)]
        format: Format,
    },
    /// List this repository's open pull requests
    List(Listing),
    /// Show a pull request and its description
    View {
        #[command(flatten)]
        pull: PullArgument,
        #[command(flatten)]
        format: Format,
    },
    /// List a pull request's checks
    Checks {
        #[command(flatten)]
        pull: PullArgument,
        /// Give the agent the logs of those that fail
        #[arg(long)]
        send: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Show a pull request's unresolved review threads
    Comments {
        #[command(flatten)]
        pull: PullArgument,
        /// Give the agent those that it has not answered
        #[arg(long)]
        send: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Mark a draft as ready for review
    Ready(PullArgument),
    /// Merge a pull request whose checks pass
    #[command(mut_arg("merge", |flag| flag.help("Make a merge commit, instead of squashing")))]
    #[command(mut_arg("rebase", |flag| flag.help("Replay its commits, instead of squashing")))]
    Merge {
        #[command(flatten)]
        pull: PullArgument,
        #[command(flatten)]
        strategy: StrategyFlags,
        /// Merge even if its checks fail, are running or never ran
        #[arg(long)]
        ignore_checks: bool,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Listing {
    /// The most to list
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=2000))]
    pub limit: u16,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
struct PullArgument {
    /// A session, or the number of a pull request in this repository
    #[arg(value_name = "NAME|NUMBER", add = session_names())]
    pull: String,
}

impl PullArgument {
    fn which(&self) -> Result<WhichPull> {
        Ok(match number(&self.pull) {
            Ok(number) => WhichPull::Number { number, here: here()? },
            Err(_) => WhichPull::Session { session: self.pull.clone().into(), env: environment() },
        })
    }

    async fn view(&self) -> Result<PullView> {
        connection::call(ViewPull { pull: self.which()? }).await
    }

    /// The session to send something to, if that is `wanted`.
    fn recipient(&self, wanted: bool) -> Result<Option<Target>> {
        if wanted && number(&self.pull).is_ok() {
            return Err(Error::usage("--send needs a session's name, and not a number"));
        }
        Ok(wanted.then(|| self.pull.clone().into()))
    }
}

/// Reads `12` or `#12`.
pub fn number(text: &str) -> Result<u32, String> {
    let number =
        text.trim().trim_start_matches('#').parse::<i32>().ok().filter(|number| *number > 0);
    number.map(i32::unsigned_abs).ok_or_else(|| "expected a number such as 12".to_owned())
}

impl Pr {
    pub async fn run(self) -> Result<()> {
        match self.action {
            Action::Create { session, pull, base, commit, yes } => {
                push::publish(session.target(), commit.wish(Some(pull.wish(base))), yes).await
            }
            Action::Status { session, format } => {
                let status =
                    connection::call(Status { session: session.target(), env: environment() })
                        .await?;
                if format.json { output::json(&status) } else { show::status(&status) }?;
                status.problem.map_or(Ok(()), Err)
            }
            Action::List(Listing { limit, format }) => {
                let pulls =
                    connection::call(ListPulls { here: here()?, limit: limit.into() }).await?;
                if format.json { output::json(&pulls) } else { show::list(&pulls) }
            }
            Action::View { pull, format } => {
                let view = pull.view().await?;
                if format.json { output::json(&view) } else { show::view(&view) }
            }
            Action::Checks { pull, send: wanted, format } => {
                let (to, checks) = (pull.recipient(wanted)?, pull.view().await?.check_runs);
                if format.json { output::json(&checks) } else { show::checks(&checks) }?;
                send(to, Vec::new(), checks).await
            }
            Action::Comments { pull, send: wanted, format } => {
                let (to, threads) = (pull.recipient(wanted)?, pull.view().await?.threads);
                if format.json { output::json(&threads) } else { show::threads(&threads) }?;
                send(to, threads, Vec::new()).await
            }
            Action::Ready(pull) => {
                push::report(connection::call(ReadyPull { pull: pull.which()? }).await?)
            }
            Action::Merge { pull, strategy, ignore_checks, yes } => {
                merge(pull, strategy, ignore_checks, yes).await
            }
        }
    }
}

async fn send(to: Option<Target>, threads: Vec<Thread>, checks: Vec<Check>) -> Result<()> {
    let Some(session) = to else { return Ok(()) };
    push::report(
        connection::call(SendFeedback { session, threads, checks, env: environment() }).await?,
    )
}

async fn merge(
    pull: PullArgument,
    strategy: StrategyFlags,
    ignore_checks: bool,
    yes: bool,
) -> Result<()> {
    let mut server = Connection::open().await?;
    let view = server.call(ViewPull { pull: pull.which()? }).await?;
    let strategy = strategy.chosen();
    if !yes && output::is_interactive() {
        show::summary(&view)?;
        if !output::confirm(&format!("Merge it into {} ({strategy})?", view.pull.base))? {
            return Err(Error::new("nothing was merged"));
        }
    }
    let merge = MergePull { pull: pull.which()?, head: view.pull.head, strategy, ignore_checks };
    push::report(server.call(merge).await?)
}
