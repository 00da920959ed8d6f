//! Pushes, pull requests and issues.
//!
//! All of it runs on the host, with a person's credentials, and none of it opens a workspace.
//! What goes out is always a snapshot and text that were fixed before anyone was asked.

mod agent;
mod describe;
mod feedback;
mod issues;
mod perform;
mod plan;
mod poll;
mod pulls;
mod repo;
mod requests;
mod status;
mod take;

use std::path::Path;

use tokio::sync::Notify;

pub use describe::describe;
pub use issues::{created, fill_from_issue};
pub use perform::perform;
pub use poll::follow;
pub use requests::{approve, close_under_way, reject, request};

use super::router::Router;
use super::{Caller, Server, SessionCaller, blocking, settings};
use crate::error::{Error, Result};
use crate::git::{Remote, Remotes, Source};
use crate::github::{Gh, Pauses, Repo};
use crate::model::Environment;
use crate::protocol::Here;
use crate::session::Session;

pub fn routes(router: &mut Router<Caller>) {
    router.on(plan::plan).on(perform::publish).on(status::status).on(take::sync).on(repo::publish);
    router.on(pulls::list).on(pulls::view).on(pulls::ready).on(pulls::merge).on(feedback::send);
    router.on(issues::list).on(issues::create);
}

pub fn session_routes(router: &mut Router<SessionCaller>) {
    router.on(agent::push).on(agent::reply);
}

/// What the server holds for publishing across sessions.
#[derive(Default)]
pub struct Publishing {
    pauses: Pauses,
    /// Something was pushed, so news is likely soon.
    expecting: Notify,
}

/// The environment in which to act for a session: a person's if one is asking, or else the last one's.
fn credentials(server: &Server, session: &Session, given: Option<Environment>) -> Environment {
    if let Some(env) = given {
        if env.get("SSH_AUTH_SOCK").is_some_and(|agent| Path::new(agent).exists()) {
            settings::follow_ssh_agent(&server.paths, &env);
        }
        session.publish.login.replace(Some(env));
    }
    let remembered = session.publish.login.borrow().clone();
    let mut env = remembered.unwrap_or_else(|| session.launch.host_env.clone());
    // The link's own path can be too long for a socket's address, and its login may have ended.
    if let Ok(agent) = server.paths.ssh_agent().canonicalize() {
        env.insert("SSH_AUTH_SOCK".to_owned(), agent.display().to_string());
    }
    env
}

/// A checkout's repository on GitHub, and a person's way to it.
struct Site {
    gh: Gh,
    /// Where pull requests and issues are.
    repo: Repo,
    /// Where branches go: `repo`, or the user's fork of it.
    fork: Repo,
}

impl Site {
    /// None if the remotes are somewhere else.
    async fn find(server: &Server, remotes: &Remotes, env: &Environment) -> Result<Option<Self>> {
        let Some(fork) = repo_of(&remotes.push, env).await? else { return Ok(None) };
        let is_fork = remotes.base.name != remotes.push.name;
        let base = if is_fork { repo_of(&remotes.base, env).await? } else { None };
        let repo = base.filter(|base| base.host == fork.host).unwrap_or_else(|| fork.clone());
        Ok(Some(Self { gh: server.publish.gh(&repo, env), repo, fork }))
    }

    async fn of(
        server: &Server,
        source: Source,
        branch: Option<String>,
        env: &Environment,
    ) -> Result<Self> {
        let git_env = env.clone();
        let remotes =
            blocking(move || source.required_remotes(branch.as_deref(), &git_env)).await?;
        Self::find(server, &remotes, env).await?.ok_or_else(|| {
            let Remote { name, addresses: [address, _], .. } = &remotes.push;
            Error::new(format!("{name} ({address}) is not on GitHub"))
                .hint("for GitHub Enterprise, log in first: gh auth login --hostname HOST")
                .hint("any remote takes a plain push: agentmux push NAME")
        })
    }

    async fn of_session(server: &Server, session: &Session, env: &Environment) -> Result<Self> {
        let workspace = session.workspace()?;
        Self::of(server, workspace.source, workspace.target, env).await
    }

    async fn here(server: &Server, here: &Here) -> Result<Self> {
        let (source, branch) = checkout(here).await?;
        Self::of(server, source, branch, &here.env).await
    }
}

impl Publishing {
    fn gh(&self, repo: &Repo, env: &Environment) -> Gh {
        Gh::new(&repo.host, env, &self.pauses)
    }
}

/// The checkout that a command was typed in, and its current branch.
async fn checkout(here: &Here) -> Result<(Source, Option<String>)> {
    let Here { cwd, env } = here.clone();
    blocking(move || {
        let source = Source::discover(&cwd, &env)?;
        let branch = source.resolve(None, &env)?.target;
        Ok((source, branch))
    })
    .await
}

async fn repo_of(remote: &Remote, env: &Environment) -> Result<Option<Repo>> {
    let [written, rewritten] = &remote.addresses;
    match Repo::at(written, env).await? {
        None if rewritten != written => Repo::at(rewritten, env).await,
        found => Ok(found),
    }
}
