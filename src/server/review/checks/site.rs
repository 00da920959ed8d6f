//! Sets up and clears the place where a snapshot is checked. Everything here blocks.
//!
//! Each check gets a fresh checkout and a fresh HOME. Only the ignored folders at the top, such
//! as `target/`, pass from one to the next, so that builds start warm.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use crate::config::sandbox::SandboxConfig;
use crate::error::Result;
use crate::git::{Checkpoint, Hook, Hooks, Workspace};
use crate::model::Environment;
use crate::os::{Paths, SessionPaths, files};
use crate::sandbox::{self, Plan, Sandbox};
use crate::store::LaunchRecord;

/// Puts the user's hook files, from `$1`, in their place `$2`, and runs the command `$4` as git
/// would for the event `$3`.
const RUN_HOOK: &str = r#"
set -e
if [ -d "$1/hooks" ]; then
    rm -rf "./$2"
    cp -R "$1/hooks/." .
fi
cp "$1/message" .git/COMMIT_EDITMSG
case $3 in
commit-msg) exec sh -c "$4"' "$@"' "$3" .git/COMMIT_EDITMSG ;;
*) exec sh -c "$4" ;;
esac
"#;

pub struct Order {
    pub paths: Paths,
    pub own: SessionPaths,
    pub executable: PathBuf,
    pub config: SandboxConfig,
    pub launch: Arc<LaunchRecord>,
    /// The session's.
    pub workspace: Workspace,
    pub checkpoint: Checkpoint,
    /// For git on the host.
    pub env: Environment,
    /// For the steps.
    pub extra_env: Environment,
    pub steps: Vec<Step>,
    pub hooks: Option<Hooks>,
    /// The commit message that the hooks are shown.
    pub message: String,
}

pub struct Site {
    pub order: Order,
    pub workspace: Workspace,
    pub sandbox: Sandbox,
    ignored: Gitignore,
}

/// A shell script that must succeed.
pub struct Step {
    pub name: String,
    pub script: String,
    pub arguments: Vec<String>,
}

impl Step {
    pub fn after_setup(
        setup: Option<String>,
        command: Option<String>,
    ) -> impl Iterator<Item = Self> {
        // Hooks look at what is staged, and so do tests that list the tracked files.
        let stage = Some("git add --all".to_owned());
        let scripts = [stage, setup, command].into_iter().flatten();
        scripts.map(|script| Self { name: format!("`{script}`"), script, arguments: Vec::new() })
    }

    pub fn hook(hooks: &Hooks, hook: &Hook, own: &SessionPaths) -> Self {
        let Hook { event, name, command } = hook;
        let name = name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        let [given, place] = [&own.given(), &hooks.place].map(|path| path.display().to_string());
        Self {
            name: format!("the {event} hook{name}"),
            script: RUN_HOOK.to_owned(),
            arguments: vec![given, place, (*event).to_owned(), command.clone()],
        }
    }
}

impl Site {
    pub fn prepare(order: Order) -> Result<Self> {
        let Order { own, env, .. } = &order;
        discard_leftover(own, env)?;
        let workspace =
            order.workspace.fork(&order.checkpoint, "check".parse()?, &order.paths, own, env)?;
        let mut sandbox = sandbox::prepare(&Plan {
            kind: order.launch.sandbox_kind,
            paths: own.clone(),
            agentmux: order.paths.clone(),
            executable: order.executable.clone(),
            workspace: workspace.path.clone(),
            repository: workspace.source.root.clone(),
            read: workspace.borrowed.clone(),
            write: Vec::new(),
            host_env: order.launch.host_env.clone(),
            allow_env: Vec::new(),
            config: order.config.clone(),
        })?;
        sandbox.env.extend(order.extra_env.clone());
        if let Some(hooks) = &order.hooks {
            hooks.copy_to(&own.given().join("hooks"))?;
            fs::write(own.given().join("message"), format!("{}\n", order.message.trim_end()))?;
        }
        let ignored = workspace.ignore_rules();
        move_folders(&build_output(own), &workspace.path, &ignored)?;
        Ok(Self { order, workspace, sandbox, ignored })
    }

    /// Removes all but the build output. Nothing may still be running here.
    pub fn clear(self) -> Result<()> {
        let kept = build_output(&self.order.own);
        files::remove_tree(&kept)?;
        files::create_private_dir(&kept)?;
        // Losing it only makes the next build slower.
        move_folders(&self.workspace.path, &kept, &self.ignored).ok();
        discard_leftover(&self.order.own, &self.order.env)
    }
}

fn build_output(own: &SessionPaths) -> PathBuf {
    own.root.join("build")
}

/// Moves the ignored folders in `from` to `to`, where that has nothing of their name.
fn move_folders(from: &Path, to: &Path, ignored: &Gitignore) -> Result<()> {
    if !fs::symlink_metadata(from).is_ok_and(|folder| folder.is_dir()) {
        return Ok(());
    }
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, is_folder) = (entry.file_name(), entry.file_type()?.is_dir());
        let is_free = name != ".git" && fs::symlink_metadata(to.join(&name)).is_err();
        if is_folder && is_free && ignored.matched(&name, true).is_ignore() {
            fs::rename(entry.path(), to.join(name))?;
        }
    }
    Ok(())
}

/// Removes the last workspace that was checked here, and its sandbox's folders.
fn discard_leftover(own: &SessionPaths, env: &Environment) -> Result<()> {
    Workspace::discard_from(own, env)?;
    let folders = [own.work(), own.home(), own.tmp(), own.given(), own.keeper(), own.scratch()];
    folders.iter().try_for_each(|folder| files::remove_tree(folder))
}
