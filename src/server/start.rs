//! The server's life: one at a time under a lock, detached from the login that started it.

use std::cell::{Cell, RefCell};
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::rc::Rc;

use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, watch};

use super::{Server, connection, inbox, log, publish, review, routes, sessions, settings};
use crate::error::{Context, Result};
use crate::os::{self, Paths, files};

const TOKEN_BYTES: usize = 32;

/// Becomes the server, unless one is running.
///
/// The calling process exits at once. Its standard output gets the outcome of starting as JSON,
/// and is then closed.
pub fn run() -> Result<()> {
    let started = start();
    let outcome = started.as_ref().map(|_| ()).map_err(Clone::clone);
    // A keeper that starts a server does not listen.
    writeln!(io::stdout(), "{}", serde_json::to_string(&outcome)?).ok();
    nix::unistd::dup2_stdout(File::options().write(true).open("/dev/null")?)?;
    match started? {
        Some(running) => running.serve(),
        None => Ok(()),
    }
}

struct Running {
    lock: File,
    runtime: tokio::runtime::LocalRuntime,
    server: Rc<Server>,
    listener: UnixListener,
    terminate: tokio::signal::unix::Signal,
}

fn start() -> Result<Option<Running>> {
    let paths = Paths::from_environment()?;
    let executable = os::installed_executable()?;
    os::process::detach()?;
    let Some(mut lock) = take_lock(&paths)? else { return Ok(None) };
    log::start(&paths.log())?;
    // Sandboxes are granted real paths, and the folders exist by now.
    let paths = Paths { state: paths.state.canonicalize()?, ..paths };
    let runtime = os::process::runtime()?;
    let (server, listener, terminate) = runtime.block_on(async {
        let terminate = signal(SignalKind::terminate())?;
        // In place and at one width, so that it takes no more room than the last server's did.
        write!(lock, "{:10}", std::process::id())
            .with_context(|| format!("cannot write {}", paths.lock().display()))?;
        let (server, listener) = open(paths, executable).await?;
        Ok::<_, crate::error::Error>((server, listener, terminate))
    })?;
    Ok(Some(Running { lock, runtime, server, listener, terminate }))
}

fn take_lock(paths: &Paths) -> Result<Option<File>> {
    files::create_private_dir(&paths.control())?;
    files::create_private_dir(&paths.sessions())?;
    let path = paths.lock();
    let attempt = || format!("cannot lock {}", path.display());
    let mut options = File::options();
    let lock = options.create(true).write(true).mode(0o600).open(&path).with_context(attempt)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(None),
        outcome => outcome.with_context(attempt)?,
    }
    lock.write_all_at(b"         0", 0).with_context(attempt)?;
    Ok(Some(lock))
}

/// It outlives a restart, so that a client never reads one server's and meets the next.
fn token(paths: &Paths) -> Result<String> {
    match fs::read_to_string(paths.token()) {
        Ok(token) if token.len() == 2 * TOKEN_BYTES => Ok(token),
        _ => {
            let token = os::random_hex(TOKEN_BYTES)?;
            files::replace(&paths.token(), token.as_bytes()).map(|()| token)
        }
    }
}

async fn open(paths: Paths, executable: std::path::PathBuf) -> Result<(Rc<Server>, UnixListener)> {
    let opened = crate::store::Store::open(&paths)?;
    let token = token(&paths)?;
    let socket = paths.socket();
    let listener = os::socket::listen(&socket)
        .with_context(|| format!("cannot listen at {}", socket.display()))?;
    fs::set_permissions(&socket, fs::Permissions::from_mode(0o600))?;
    listener.set_nonblocking(true)?;

    tracing::info!("server {} started", crate::VERSION);
    opened.notice.iter().for_each(|notice| tracing::error!("{notice}"));
    let server = Rc::new(Server {
        executable,
        traffic: Rc::default(),
        sweeper: Rc::default(),
        token,
        store: opened.store,
        settings: settings::Settings::default(),
        sessions: sessions::Registry::new(opened.last_session_id),
        inbox: inbox::Inbox::new(opened.requests, opened.last_request_id),
        review: review::Reviews::default(),
        memory: Default::default(),
        runs: Default::default(),
        publish: publish::Publishing::default(),
        chat: Default::default(),
        concierges: Default::default(),
        peers: RefCell::default(),
        palette: RefCell::default(),
        notice: Cell::new(opened.notice),
        changed: watch::Sender::new(()),
        shutdown: Notify::new(),
        control: routes::control(),
        narrow: routes::narrow(),
        paths,
    });
    settings::follow(&server);
    review::checks::stop_all(&server).await;
    sessions::adopt_all(&server, opened.sessions).await;
    super::runs::adopt_all(&server).await;
    publish::follow(&server);
    super::agent::follow_logins(&server);
    Ok((server, UnixListener::from_std(listener)?))
}

impl Running {
    /// Serves until it is killed or asked to make way. Keepers then start the next server.
    fn serve(self) -> Result<()> {
        let Self { lock: _lock, runtime, server, listener, mut terminate } = self;
        runtime.block_on(async {
            tokio::select! {
                () = connection::serve_control(Rc::clone(&server), listener) => {}
                () = server.shutdown.notified() => {}
                _ = terminate.recv() => {}
            }
            fs::remove_file(server.paths.socket()).ok();
            // A disk that was full may have left some of a pane only in memory.
            for session in server.sessions.all() {
                session.panes.borrow().iter().for_each(|pane| pane.rest());
            }
            server.store.flush().done().await
        })?;
        tracing::info!("server stopped");
        // Nothing is unwound: the lock and the keepers' connections close together, with the process.
        std::process::exit(0)
    }
}
