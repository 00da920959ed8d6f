//! Runs commands on a snapshot: the test command and the user's commit hooks before a landing.
//!
//! They run the agent's code, so they get a workspace and a sandbox of their own, which the agent
//! cannot reach and which hold no login of a harness.

mod run;
mod site;

use std::fs;

use std::time::Duration;

use sha2::{Digest, Sha256};

pub use self::run::Checked;
use self::site::{Order, Site, Step};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Checkpoint, Merged, Workspace};
use crate::keeper::Keeper;
use crate::model::Environment;
use crate::os::{SessionPaths, files};
use crate::server::{Caller, Server, blocking};
use crate::session::{Session, project};

const LANDING_TIME_LIMIT: Duration = Duration::from_secs(60 * 60);

/// The name of a repository's folder, among the checks and among the indexes.
pub fn folder_name(workspace: &Workspace) -> String {
    let digest = Sha256::digest(workspace.source.repository().as_os_str().as_encoded_bytes());
    crate::model::text::hex(&digest[..8])
}

pub(super) fn folder_names(server: &Server) -> Vec<String> {
    let folders = fs::read_dir(server.paths.checks()).into_iter().flatten().flatten();
    folders.filter_map(|folder| folder.file_name().into_string().ok()).collect()
}

fn folder(server: &Server, name: &str) -> SessionPaths {
    SessionPaths { root: server.paths.checks().join(name) }
}

/// Fails unless a merged result passes, and says whether anything ran. The caller holds the queue.
pub(super) async fn before_landing(
    caller: &Caller,
    session: &Session,
    merged: &Merged,
    message: &str,
    env: &Environment,
) -> Result<bool> {
    let Caller { server, peer } = caller;
    let subject = Some((merged.result.clone(), message.to_owned()));
    if *session.review.checked.borrow() == subject {
        return Ok(false);
    }
    let name = folder_name(&session.workspace()?);
    let mut order = order(server, session, &name, merged.checkpoint())?;
    (order.message, order.env) = (message.to_owned(), env.clone());
    let order = blocking(move || add_landing_steps(order)).await?;
    if order.steps.is_empty() {
        return Ok(false);
    }
    let called_off = super::land::called_off(caller, session);
    let Checked { failure, output } =
        carry_out(server, order, LANDING_TIME_LIMIT, |text| peer.progress(text), called_off)
            .await?;
    if let Some(failure) = failure {
        let message = format!("{failure} on the merged result\n{output}");
        return Err(Error::of(ErrorKind::CheckFailed, message.trim_end())
            .hint("to land it all the same, add --no-verify"));
    }
    session.review.checked.replace(subject);
    Ok(true)
}

fn add_landing_steps(mut order: Order) -> Result<Order> {
    let (source, snapshots) = (&order.workspace.source, order.workspace.snapshots());
    let commands = project::commands(&source.root)?;
    let hooks = source.commit_hooks(&order.env)?;
    let changes =
        snapshots.tree(&order.checkpoint.snapshot)? != snapshots.tree(&order.checkpoint.base)?;
    if changes && (commands.test.is_some() || !hooks.list.is_empty()) {
        let hook = |hook| Step::hook(&hooks, hook, &order.own);
        let plain = Step::after_setup(commands.setup, commands.test);
        order.steps = plain.chain(hooks.list.iter().map(hook)).collect();
        order.hooks = Some(hooks).filter(|hooks| !hooks.list.is_empty());
    }
    Ok(order)
}

/// Runs the setup command and then `command` on a snapshot as it is, not merged with anything.
///
/// Dropping the future ends the processes. Different sessions' calls run at the same time.
pub async fn on_snapshot(
    server: &Server,
    session: &Session,
    snapshot: crate::model::SnapshotId,
    command: &str,
    extra_env: Environment,
    time_limit: Duration,
) -> Result<Checked> {
    let name = format!("session-{}", session.id);
    let queue = server.review.queue(&name);
    let _turn = queue.lock().await;
    let mut order = order(server, session, &name, session.workspace()?.checkpoint(snapshot))?;
    let setup = session.launch.commands.setup.clone();
    order.steps = Step::after_setup(setup, Some(command.to_owned())).collect();
    order.extra_env.extend(extra_env);
    carry_out(server, order, time_limit, drop, std::future::pending()).await
}

fn order(server: &Server, session: &Session, name: &str, checkpoint: Checkpoint) -> Result<Order> {
    // With these, test runners neither wait for changes nor colour what they print.
    let unattended =
        [("CI", "true"), ("NO_COLOR", "1")].map(|(name, value)| (name.into(), value.into()));
    let port = server.sessions.lease_ports().map(|port| ("PORT".to_owned(), port.to_string()));
    Ok(Order {
        paths: server.paths.clone(),
        own: folder(server, name),
        executable: server.executable.clone(),
        config: server.settings.current().sandbox.clone(),
        launch: session.launch.clone(),
        workspace: session.workspace()?,
        checkpoint,
        env: session.launch.host_env.clone(),
        extra_env: unattended
            .into_iter()
            .chain(port)
            .chain(session.launch.extra_env.clone())
            .collect(),
        steps: Vec::new(),
        hooks: None,
        message: String::new(),
    })
}

async fn carry_out(
    server: &Server,
    order: Order,
    time_limit: Duration,
    progress: impl Fn(String),
    called_off: impl Future<Output = ()>,
) -> Result<Checked> {
    stop_leftover(&order.own).await?;
    progress("making a workspace for the checks".to_owned());
    let site = blocking(move || Site::prepare(order)).await?;
    let closing = server.until(|| server.sessions.closed.get().then_some(()));
    let called_off = async {
        tokio::select! {
            () = called_off => {}
            () = closing => {}
        }
    };
    let checked = run::steps(&site, time_limit, progress, called_off).await;
    blocking(move || site.clear()).await?;
    checked
}

/// Ends the checks of a server that is closing, or those that a crashed one left running.
pub async fn stop_all(server: &Server) {
    server.touch();
    for name in folder_names(server) {
        let queue = server.review.queue(&name);
        let _turn = queue.lock().await;
        if let Err(error) = stop_leftover(&folder(server, &name)).await {
            tracing::warn!("cannot stop some checks: {error}");
        }
    }
}

async fn stop_leftover(own: &SessionPaths) -> Result<()> {
    match Keeper::adopt(own).await? {
        Some(link) => link.keeper.stop().await,
        None => Ok(()),
    }
}

/// Deletes a folder of checks, with its build output. The caller holds the queue.
pub(super) async fn remove(server: &Server, name: &str, env: Environment) -> Result<()> {
    let own = folder(server, name);
    stop_leftover(&own).await?;
    blocking(move || Workspace::discard_from(&own, &env).and(files::remove_tree(&own.root))).await
}
