//! The configuration in force, which follows the file and falls back to the last good one.

use std::cell::RefCell;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::{Server, background};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::Environment;
use crate::os::{Paths, files};
use crate::protocol::message::Push;

/// Editors save in several steps, and the empty file between them is a valid configuration.
const SETTLE_TIME: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Settings {
    last_good: RefCell<Option<Rc<Config>>>,
}

impl Settings {
    pub fn current(&self) -> Rc<Config> {
        self.known().unwrap_or_default()
    }

    /// Nothing while the file has had a mistake ever since this server started.
    pub fn known(&self) -> Option<Rc<Config>> {
        self.last_good.borrow().clone()
    }

    /// Reads the file. If it has a mistake, gives that beside the last good configuration.
    ///
    /// With no good one to go on, it fails: the defaults might confine less than the user asked.
    pub fn reload(&self, paths: &Paths) -> Result<(Rc<Config>, Option<Error>)> {
        match (Config::load(paths), self.last_good.take()) {
            (Ok(config), _) => Ok((self.keep(Rc::new(config)), None)),
            (Err(mistake), Some(config)) => Ok((self.keep(config), Some(mistake))),
            (Err(mistake), None) => Err(mistake),
        }
    }

    fn keep(&self, config: Rc<Config>) -> Rc<Config> {
        self.last_good.replace(Some(Rc::clone(&config)));
        config
    }
}

/// Loads the configuration now, and again whenever it or a theme changes.
pub fn follow(server: &Rc<Server>) {
    reload(server);
    background("cannot watch the configuration", watch(Rc::clone(server)));
}

fn reload(server: &Rc<Server>) {
    if let Err(mistake) | Ok((_, Some(mistake))) = server.settings.reload(&server.paths) {
        tracing::warn!("{mistake}");
    }
    super::remote::follow(server);
}

async fn watch(server: Rc<Server>) -> Result<()> {
    let changed = Arc::new(Notify::new());
    let signal = Arc::clone(&changed);
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let matters = |path: &PathBuf| {
            path.ends_with("themes") || path.extension().is_some_and(|found| found == "toml")
        };
        if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(matters)) {
            signal.notify_one();
        }
    })?;
    let paths = &server.paths;
    files::create_private_dir(&paths.config)?;
    watcher.watch(&paths.config, RecursiveMode::NonRecursive)?;
    loop {
        // These may appear later, and the file is often a link into a folder of dotfiles.
        let linked = paths.config_file().canonicalize().ok();
        for folder in
            [Some(paths.config.join("themes").as_path()), linked.as_deref().and_then(Path::parent)]
                .into_iter()
                .flatten()
        {
            watcher.watch(folder, RecursiveMode::NonRecursive).ok();
        }
        changed.notified().await;
        while tokio::time::timeout(SETTLE_TIME, changed.notified()).await.is_ok() {}
        reload(&server);
        server.push_to_attached(&Push::ConfigChanged, |_| true);
    }
}

/// Points the link that unconfined shells know as `SSH_AUTH_SOCK` at the newest login's agent.
pub fn follow_ssh_agent(paths: &Paths, env: &Environment) {
    let link = paths.ssh_agent();
    if let Some(agent) = env.get("SSH_AUTH_SOCK").filter(|agent| Path::new(agent) != link) {
        let draft = link.with_extension("new");
        symlink(agent, &draft).and_then(|()| std::fs::rename(&draft, &link)).ok();
    }
}
