//! `agentmux new`

use std::path::PathBuf;

use clap::Args;

use super::{arguments, attach, connection, output};
use crate::error::Result;
use crate::model::{Autonomy, SandboxKind, SessionName, Size};
use crate::os::process::environment;
use crate::protocol::session::{self, Outcome};

/// Start an agent in its own sandboxed copy of this repository
#[derive(Args)]
#[command(after_help = "\
Examples:
  agentmux new \"fix the login bug\"
  agentmux new -d -n docs -p codex \"document the API\"
  agentmux new -p claude -p codex \"speed up the search\"
  agentmux new -- npm run dev")]
pub struct New {
    /// The task, or - to read it from stdin
    prompt: Option<String>,
    /// The session's name [default: from the prompt]
    #[arg(short, long)]
    name: Option<String>,
    /// A harness or specialist; repeat it to compare several [default: the first installed]
    #[arg(short, long)]
    profile: Vec<String>,
    /// Print the name and return, without attaching
    #[arg(short, long)]
    detach: bool,
    /// Work on this GitHub issue; a prompt adds to it
    #[arg(long, value_name = "N", value_parser = super::pr::number, conflicts_with = "init")]
    issue: Option<u32>,
    /// Start from this branch or commit [default: HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Bring your uncommitted changes along
    #[arg(long)]
    carry: bool,
    /// The model, by the harness's name for it
    #[arg(long)]
    model: Option<String>,
    /// How much it may do without asking [default: cautious]
    #[arg(long, value_name = "LEVEL")]
    autonomy: Option<Autonomy>,
    /// Interrupt it and ask, once it has used this many tokens
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// Make a new repository in this folder first
    #[arg(long, value_name = "DIR", conflicts_with_all = ["base", "carry"])]
    init: Option<PathBuf>,
    /// What confines it [default: native]
    #[arg(long, value_name = "KIND")]
    sandbox: Option<SandboxKind>,
    /// Pass a variable in: yours, or with this value
    #[arg(short, long, value_name = "KEY[=VALUE]")]
    env: Vec<String>,
    /// The pane's size until a client shows it
    #[arg(long, value_name = "COLSxROWS")]
    size: Option<Size>,
    /// Run this program as the agent
    #[arg(last = true)]
    command: Vec<String>,
}

impl New {
    pub async fn run(self) -> Result<()> {
        let env = environment();
        let cwd = arguments::current_dir()?;
        let new = session::New {
            init: self.init.is_some(),
            cwd: self.init.map_or_else(|| cwd.clone(), |folder| cwd.join(folder)),
            extra_env: arguments::variables(&self.env, &env)?,
            env,
            prompt: arguments::optional_prompt(self.prompt)?,
            name: arguments::optional_name(self.name)?,
            issue: self.issue,
            name_hint: None,
            profile: self.profile.first().cloned(),
            base: self.base,
            carry: self.carry,
            model: self.model,
            autonomy: self.autonomy,
            max_tokens: self.max_tokens,
            sandbox: self.sandbox,
            size: self.size.or_else(arguments::pane_size),
            command: self.command,
        };
        let outcome = match self.profile.len() {
            0 | 1 => connection::call(new).await?,
            _ => start_rivals(new, self.profile).await?,
        };
        attach::show_or_name(outcome, self.detach).await
    }
}

/// Gives one task to a session for each profile. It prints all names but the last, and returns that.
async fn start_rivals(mut new: session::New, profiles: Vec<String>) -> Result<Outcome> {
    let mut server = connection::Connection::open().await?;
    let task = new.prompt.as_deref().unwrap_or("task");
    let stem = new.name.take().unwrap_or_else(|| SessionName::suggest(task));
    let taken = server.call(session::List { refresh: false }).await?.sessions;
    let mut taken: Vec<_> = taken.into_iter().map(|session| session.name).collect();
    let mut started: Vec<Outcome> = Vec::new();
    for profile in profiles {
        let name = format!("{stem}-{profile}").parse().unwrap_or_else(|_| stem.clone());
        let name = name.first_free(|name| taken.contains(name));
        taken.push(name.clone());
        let rival = session::New { name: Some(name), profile: Some(profile), ..new.clone() };
        let outcome = server.call(rival).await;
        let so_far: Vec<_> = started.iter().map(|outcome| outcome.session.name.as_str()).collect();
        started.push(outcome.map_err(|error| match so_far.join(" ").as_str() {
            "" => error,
            names => error.hint(format!("these did start: {names}")),
        })?);
        new.init = false;
    }
    let last = started.pop().expect("there are several profiles");
    started.iter().try_for_each(|outcome| output::line(&outcome.session.name))?;
    Ok(last)
}
