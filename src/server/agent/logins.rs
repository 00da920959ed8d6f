//! Watches login files, so that a renewal in one place reaches every other at once.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::agent::Login;
use crate::error::Result;
use crate::server::{Server, background, blocking};

const SETTLE_TIME: Duration = Duration::from_millis(20);

/// How often a half-written file is given more time before it is replaced with the user's.
const TORN_RETRIES: u32 = 50;

/// The private HOME of each running session, by the login that it uses.
type Users = BTreeMap<Login, Vec<PathBuf>>;

pub fn follow(server: &Rc<Server>) {
    background("cannot follow logins", keep_in_step(Rc::clone(server)));
}

async fn keep_in_step(server: Rc<Server>) -> Result<()> {
    let changed = Arc::new(Notify::new());
    loop {
        let users = users(&server);
        let watcher = watch(&users, Arc::clone(&changed));
        share(&users).await;
        let _watcher = watcher.inspect_err(|error| tracing::error!("cannot watch logins: {error}"));
        tokio::select! {
            () = changed.notified() => tokio::time::sleep(SETTLE_TIME).await,
            () = server.until(|| (self::users(&server) != users).then_some(())) => {}
        }
        // A session that has just ended may have renewed the login as its last act.
        if self::users(&server) != users {
            share(&users).await;
        }
    }
}

fn users(server: &Server) -> Users {
    let mut users = Users::new();
    for session in server.sessions.all().iter().filter(|session| session.exit_code().is_none()) {
        if let Some(login) = Login::of(&session.launch.profile, &session.launch.host_env) {
            // Before its first launch a session has no copy, nor a folder to watch.
            let launched = session.agent.driver.borrow().is_some() || session.run.has_started();
            users.entry(login).or_default().extend(launched.then(|| session.paths.home()));
        }
    }
    users
}

/// Watches folders, since harnesses replace the files.
fn watch(users: &Users, changed: Arc<Notify>) -> Result<Option<RecommendedWatcher>> {
    let mut files = Vec::new();
    for (login, homes) in users {
        files.push(login.path().to_owned());
        files.extend(login.path().canonicalize());
        files.extend(login.keychain_file());
        files.extend(homes.iter().map(|home| login.copy_in(home)));
    }
    if files.is_empty() {
        return Ok(None);
    }
    let names: BTreeSet<OsString> =
        files.iter().filter_map(|file| Some(file.file_name()?.into())).collect();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let is_login = |path: &PathBuf| path.file_name().is_some_and(|name| names.contains(name));
        let matters = |event: notify::Event| {
            event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(is_login))
        };
        if event.is_ok_and(matters) {
            changed.notify_one();
        }
    })?;
    for folder in
        files.iter().map(PathBuf::as_path).filter_map(Path::parent).filter(|folder| folder.is_dir())
    {
        watcher.watch(folder, RecursiveMode::NonRecursive)?;
    }
    Ok(Some(watcher))
}

async fn share(users: &Users) {
    for (login, homes) in users.clone() {
        let shared = blocking(move || {
            for _ in (0..TORN_RETRIES).take_while(|_| homes.iter().any(|home| login.is_torn(home)))
            {
                std::thread::sleep(SETTLE_TIME);
            }
            login.share(&homes)
        });
        if let Err(error) = shared.await {
            tracing::warn!("cannot share a login: {error}");
        }
    }
}
