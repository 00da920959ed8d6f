//! `agentmux gc --all`: what comes before uninstalling.

use super::connection::{self, Connection};
use super::output;
use super::server::KillServer;
use crate::error::{Error, Result};
use crate::git::Workspace;
use crate::model::text::counted;
use crate::os::process::environment;
use crate::os::{Paths, SessionPaths, files};
use crate::protocol::review::{Free, Garbage};
use crate::protocol::session::List;

const WHAT_GOES: &str = "every removed session, note, schedule, chat token and log";

pub struct Consent {
    pub unlanded: bool,
    pub yes: bool,
    pub dry_run: bool,
}

pub async fn run(mut server: Connection, garbage: Vec<Garbage>, consent: Consent) -> Result<()> {
    let sessions = server.call(List { refresh: false }).await?.sessions;
    if !sessions.is_empty() {
        let names: Vec<&str> = sessions.iter().map(|session| session.name.as_str()).collect();
        return Err(Error::new(format!(
            "cannot delete everything, with {} in use",
            counted(names.len(), "session")
        ))
        .hint(format!("agentmux rm {}", names.join(" "))));
    } else if !consent.unlanded && garbage.iter().any(|garbage| garbage.unlanded) {
        return Err(Error::new("cannot delete everything, since some work has not landed")
            .hint("`agentmux restore NAME` brings it back, and --unlanded deletes it too"));
    } else if consent.dry_run {
        output::say(format!("would stop the server, and delete {WHAT_GOES}"));
        return Ok(());
    } else if !consent.yes && !output::is_interactive() {
        return Err(Error::usage(format!("this deletes {WHAT_GOES}, for good")).hint("add --yes"));
    } else if !consent.yes && !output::confirm(&format!("Delete {WHAT_GOES}, for good?"))? {
        return Ok(());
    }

    let sessions = garbage.iter().filter_map(|garbage| garbage.id).collect();
    server
        .call(Free { sessions, unlanded: consent.unlanded, leftovers: true, env: environment() })
        .await?;
    KillServer {}.run().await?;
    let paths = connection::paths()?;
    remove_state(&paths)?;
    output::say(match paths.config.exists() {
        true => format!("all that is left is your configuration, in {}", paths.config.display()),
        false => "nothing is left".to_owned(),
    });
    Ok(())
}

fn remove_state(paths: &Paths) -> Result<()> {
    let folders = [paths.sessions(), paths.checks()].into_iter().flat_map(std::fs::read_dir);
    for entry in folders.flatten() {
        let session = SessionPaths { root: entry?.path() };
        if session.record().exists() {
            return Err(Error::new("a session was started meanwhile, so the rest is kept")
                .hint("see it with: agentmux ls"));
        }
        Workspace::discard_from(&session, &environment())?;
    }
    paths.all_state().iter().try_for_each(|path| files::remove_tree(path))?;
    // Each stays if it holds any configuration.
    for folder in [&paths.state, &paths.config] {
        std::fs::remove_dir(folder).ok();
    }
    Ok(())
}
