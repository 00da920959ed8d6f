//! What a run is started with: its workflow, its profiles, its task and its environment.

use crate::agent::{Profile, redact};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::git::Source;
use crate::model::{Autonomy, Environment, SandboxKind};
use crate::protocol::workflow::StartRun;
use crate::server::{Server, blocking};
use crate::session::workflows::Workflows;
use crate::store::run::Terms;

/// The task reaches commands in a variable, and the kernel limits the size of one.
const MAX_TASK_BYTES: usize = 100_000;

/// Reads the workflow, and refuses now whatever would stop it later.
pub async fn agree(
    server: &Server,
    StartRun { workflow, session: new }: StartRun,
) -> Result<Terms> {
    let task = new.prompt.clone().filter(|task| !task.trim().is_empty());
    let task = task.ok_or_else(|| Error::usage("the task is empty"))?;
    if task.len() > MAX_TASK_BYTES || task.contains('\0') {
        return Err(Error::usage(format!("a task must be text of at most {MAX_TASK_BYTES} bytes")));
    }
    let (config, paths) =
        (Config::clone(&server.settings.reload(&server.paths)?.0), server.paths.clone());
    blocking(move || {
        let source = Source::discover(&new.cwd, &new.env)?;
        let (workflow, profiles) =
            Workflows::within(&paths, &new.cwd, &new.env, Some(source.root.clone()))
                .load(&workflow)?;
        for profile in profiles.values().filter(|profile| !profile.is_plain()) {
            profile.check(&new.env, Autonomy::Cautious)?;
            if new.autonomy.unwrap_or(config.autonomy) == Autonomy::Supervised {
                return Err(Error::new(
                    "a workflow's steps are headless, so they cannot ask for permission",
                )
                .hint("use --autonomy cautious"));
            }
        }
        if workflow.finalize.is_some() {
            source
                .required_remotes(None, &new.env)
                .map_err(|error| error.during("the workflow ends with `finalize`"))?;
        }
        let env = match new.sandbox.unwrap_or(config.sandbox.kind) {
            SandboxKind::None => new.env,
            _ => granted_environment(&new.env, profiles.values(), &config),
        };
        Ok(Terms { workflow, task, profiles, env })
    })
    .await
}

/// An environment that is fit to be stored: it keeps no secret that none of these would be given.
pub fn granted_environment<'a>(
    env: &Environment,
    profiles: impl IntoIterator<Item = &'a Profile>,
    config: &Config,
) -> Environment {
    let configured = config.sandbox.repository.values().chain([&config.sandbox.grant]).cloned();
    let grants = profiles.into_iter().map(|profile| profile.grants(env)).chain(configured);
    let granted: Vec<String> = grants.flat_map(|grants| grants.env).collect();
    let mut env = env.clone();
    env.retain(|name, value| {
        let setting = format!("{name}={value}");
        let covers = |pattern: &String| {
            pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
        };
        granted.iter().any(covers) || redact(&setting) == setting
    });
    env
}
