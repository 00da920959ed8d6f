//! Makes the folders of a new session: its workspace and its sandbox. Everything here blocks.

use std::path::{Path, PathBuf};

use crate::agent::{COMMAND_PROFILE, Profile, Profiles, redact};
use crate::config::{Config, RepositoryConfig};
use crate::error::Result;
use crate::git::{Checkpoint, NewWorkspace, Source, Workspace};
use crate::model::{Autonomy, Environment, SandboxKind, SessionName};
use crate::os::{Paths, SessionPaths, files};
use crate::protocol::session::{New, Shell};
use crate::sandbox::{self, Plan, Sandbox};
use crate::session::{SHELL_LABEL, project};
use crate::store::LaunchRecord;
use crate::store::run::Role;

/// Variables that describe the terminal in which a command was typed, and not a pane.
const OUTER_TERMINAL: &[&str] =
    &["TMUX", "TMUX_PANE", "STY", "ZELLIJ", "COLUMNS", "LINES", "TERM_PROGRAM_VERSION"];

/// What the blocking half of making a session needs to know.
pub struct Site {
    pub paths: Paths,
    pub own: SessionPaths,
    pub executable: PathBuf,
    pub config: Config,
    pub name: SessionName,
}

/// Folders of other sessions that a sandbox is given.
#[derive(Default)]
pub struct Shared {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

/// A session's folders, before anything has run in them.
pub struct Made {
    pub workspace: Option<Workspace>,
    pub launch: LaunchRecord,
    pub label: String,
    pub notes: Vec<String>,
    pub role: Role,
}

/// What a forked session starts from.
pub struct Origin {
    pub workspace: Workspace,
    pub checkpoint: Checkpoint,
    /// Of the conversation so far.
    pub digest: Option<String>,
}

pub fn make_workspace(site: &Site, new: New, origin: Option<Origin>) -> Result<Made> {
    let Site { paths, config, .. } = site;
    let env = &new.env;
    let kind = new.sandbox.unwrap_or(config.sandbox.kind);
    let autonomy = new.autonomy.unwrap_or(config.autonomy);
    let existing = (!new.init).then(|| Source::discover(&new.cwd, env)).transpose()?;
    let profile = choose_profile(site, existing.as_ref(), &new)?;
    profile.check(env, autonomy)?;
    sandbox::check(kind, &site.executable, &config.sandbox)?;
    let source = existing.map_or_else(|| Source::init(&new.cwd, env), Ok)?;
    let commands = project::commands(&source.root)?;
    let (workspace, left_behind) = match &origin {
        Some(Origin { workspace, checkpoint, .. }) => {
            (workspace.fork(checkpoint, site.name.clone(), paths, &site.own, env)?, false)
        }
        None => clone_source(site, &source, kind, &new)?,
    };
    let instructions =
        joined([config.instructions.clone(), origin.and_then(|origin| origin.digest)]);
    let mut sandbox =
        confine(site, kind, &profile, &workspace.path, Some(&workspace), env, Shared::default())
            .inspect_err(|_| drop(workspace.discard(env)))?;
    sandbox.env.extend(new.extra_env.clone());

    let note = "uncommitted changes stay behind in your checkout; --carry brings them along";
    Ok(Made {
        role: Role::Agent,
        label: profile.name.clone(),
        notes: left_behind.then(|| note.to_owned()).into_iter().collect(),
        launch: LaunchRecord {
            cwd: workspace.path.clone(),
            command: new.command,
            model: new.model,
            instructions,
            autonomy,
            sandbox_kind: kind,
            host_env: without_ungranted_secrets(new.env, &sandbox),
            sandbox,
            profile,
            extra_env: new.extra_env,
            commands,
        },
        workspace: Some(workspace),
    })
}

/// Makes a workspace, and says whether uncommitted changes stay behind.
fn clone_source(
    site: &Site,
    source: &Source,
    kind: SandboxKind,
    new: &New,
) -> Result<(Workspace, bool)> {
    let (paths, env) = (&site.paths, &new.env);
    let start = source.resolve(new.base.as_deref(), env)?;

    files::create_private_dir(&site.own.root)?;
    let plan = NewWorkspace {
        source: source.clone(),
        start,
        name: site.name.clone(),
        carry: new.carry,
        executable: site.executable.clone(),
        sandbox: kind,
    };
    let (workspace, left_behind) = std::thread::scope(|scope| {
        let status =
            scope.spawn(|| !new.carry && source.has_uncommitted_changes(env).unwrap_or(false));
        (Workspace::create(plan, paths, &site.own, env), status.join().unwrap_or(false))
    });
    Ok((workspace?, left_behind))
}

pub fn make_shell(site: &Site, shell: Shell) -> Result<Made> {
    let profile = Profiles::new(&site.paths, None).load(COMMAND_PROFILE, &shell.env)?;
    let mut sandbox = confine(
        site,
        SandboxKind::None,
        &profile,
        &shell.cwd,
        None,
        &shell.env,
        Shared::default(),
    )?;
    sandbox.env.insert("SSH_AUTH_SOCK".to_owned(), site.paths.ssh_agent().display().to_string());
    let launch = LaunchRecord {
        cwd: shell.cwd,
        profile,
        command: vec![shell_of(&shell.env)],
        model: None,
        instructions: None,
        autonomy: Autonomy::default(),
        sandbox_kind: SandboxKind::None,
        sandbox,
        host_env: shell.env,
        extra_env: Environment::new(),
        commands: RepositoryConfig::default(),
    };
    Ok(Made {
        workspace: None,
        launch,
        role: Role::Agent,
        label: SHELL_LABEL.to_owned(),
        notes: Vec::new(),
    })
}

fn choose_profile(site: &Site, source: Option<&Source>, new: &New) -> Result<Profile> {
    let profiles = Profiles::new(&site.paths, source.map(|source| source.root.as_path()));
    let plain = (!new.command.is_empty()).then_some(COMMAND_PROFILE);
    match new.profile.as_deref().or(plain).or(site.config.profile.as_deref()) {
        Some(name) => profiles.load(name, &new.env),
        None => profiles.default_for(&new.env),
    }
}

pub fn confine(
    site: &Site,
    kind: SandboxKind,
    profile: &Profile,
    cwd: &Path,
    workspace: Option<&Workspace>,
    env: &Environment,
    shared: Shared,
) -> Result<Sandbox> {
    let grants = profile.grants(env);
    let mut config = site.config.sandbox.clone();
    config.grant.write.extend(grants.write);
    config.grant.sockets.extend(grants.sockets);
    config.grant.network = config.grant.network.or(grants.network);
    let borrowed = workspace.map(|workspace| workspace.borrowed.clone()).unwrap_or_default();
    let mut sandbox = sandbox::prepare(&Plan {
        kind,
        paths: site.own.clone(),
        agentmux: site.paths.clone(),
        executable: site.executable.clone(),
        workspace: cwd.to_owned(),
        repository: workspace.map_or(cwd, |workspace| &workspace.source.root).to_owned(),
        read: [grants.read, borrowed, shared.read].concat(),
        write: shared.write,
        host_env: env.clone(),
        allow_env: grants.env,
        config,
    })?;
    sandbox.env.retain(|name, _| !OUTER_TERMINAL.contains(&name.as_str()));
    Ok(sandbox)
}

/// The environment is stored for resuming, which needs no secret that the session was not given.
pub fn without_ungranted_secrets(mut env: Environment, sandbox: &Sandbox) -> Environment {
    env.retain(|name, value| {
        let setting = format!("{name}={value}");
        sandbox.env.contains_key(name) || redact(&setting) == setting
    });
    env
}

pub fn shell_of(env: &Environment) -> String {
    env.get("SHELL").filter(|shell| !shell.is_empty()).map_or("/bin/sh", String::as_str).to_owned()
}

pub(super) fn joined(parts: [Option<String>; 2]) -> Option<String> {
    parts.into_iter().flatten().reduce(|first, next| first + "\n\n" + &next)
}
