//! The keeper, driven through the library as the server drives it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use agentmux::keeper::{Event, Fds, Io, Keeper, Launch, Link, ProcessId, Revive, Spec};
use agentmux::model::{Environment, SandboxKind, Size};
use agentmux::os::{Paths, SessionPaths, socket};
use agentmux::sandbox::{self, Plan, Sandbox};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::Signal;

const EXECUTABLE: &str = env!("CARGO_BIN_EXE_agentmux");
const KINDS: [SandboxKind; 2] = [SandboxKind::Native, SandboxKind::None];
const ONE: ProcessId = ProcessId(1);
const TWO: ProcessId = ProcessId(2);

struct Session {
    folder: tempfile::TempDir,
    paths: SessionPaths,
    workspace: PathBuf,
    sandbox: Sandbox,
}

impl Session {
    fn new(kind: SandboxKind) -> Self {
        let folder = tempfile::Builder::new().prefix("keeper é ").tempdir().unwrap();
        let agentmux = Paths::under(&folder.path().join("state"));
        let paths = agentmux.session(1);
        let workspace = paths.work().join("shop");
        fs::create_dir_all(&workspace).unwrap();
        let plan = Plan {
            kind,
            paths: paths.clone(),
            agentmux,
            executable: EXECUTABLE.into(),
            workspace: workspace.clone(),
            repository: folder.path().join("shop"),
            read: Vec::new(),
            write: Vec::new(),
            host_env: Environment::from([("PATH".into(), "/usr/bin:/bin".into())]),
            allow_env: Vec::new(),
            config: Default::default(),
        };
        Self { folder, paths, workspace, sandbox: sandbox::prepare(&plan).unwrap() }
    }

    fn spec(&self, revive: Revive) -> Spec {
        let policy = self.sandbox.policy.clone();
        Spec { executable: EXECUTABLE.into(), paths: self.paths.clone(), policy, revive }
    }

    async fn start(&self) -> Link {
        Keeper::start(self.spec(Revive::default())).await.unwrap()
    }

    fn shell(&self, script: &str, io: Io) -> Launch {
        let argv = ["sh", "-c", script].map(String::from).to_vec();
        Launch { argv, env: self.sandbox.env.clone(), cwd: self.workspace.clone(), io }
    }
}

async fn next(link: &mut Link) -> Option<Event> {
    tokio::time::timeout(Duration::from_secs(60), link.events.recv()).await.unwrap()
}

fn terminal(fds: Fds) -> File {
    let Fds::Pty(master) = fds else { panic!("no terminal") };
    fcntl(&master, FcntlArg::F_SETFL(OFlag::empty())).unwrap();
    master.into()
}

fn read_until(mut source: &File, wanted: &str) -> String {
    let mut seen = Vec::new();
    while !seen.ends_with(wanted.as_bytes()) {
        let mut byte = [0];
        let read = source.read_exact(&mut byte);
        assert!(read.is_ok(), "no {wanted:?} in {:?}", String::from_utf8_lossy(&seen));
        seen.extend(byte);
    }
    String::from_utf8(seen).unwrap()
}

/// Reads a named pipe to its end, while the keeper's handle keeps running.
async fn drain(pipe: impl AsRef<Path> + Send + 'static) -> String {
    tokio::task::spawn_blocking(|| fs::read_to_string(pipe)).await.unwrap().unwrap()
}

#[tokio::test]
async fn a_new_server_takes_over_terminals_statuses_and_the_socket() {
    for kind in KINDS {
        let session = Session::new(kind);
        let mut first = session.start().await;
        let script = "stty size >/dev/stderr; read word; echo got $word; read _; exit 7";
        let size = Size { cols: 81, rows: 23 };
        let pane = first.keeper.spawn(ONE, session.shell(script, Io::Pty(size))).await.unwrap();
        read_until(&terminal(pane.fds), "23 81");
        first.keeper.spawn(TWO, session.shell("kill -9 $$", Io::Pipes)).await.unwrap();
        assert_eq!(next(&mut first).await, Some(Event::Exited { id: TWO, code: 137 }));
        let pid = first.keeper.pid();
        drop(first);

        let mut hook = socket::connect(&session.paths.socket()).unwrap();
        hook.write_all(b"waited").unwrap();
        drop(hook);
        let mut second = Keeper::adopt(&session.paths).await.unwrap().unwrap();
        assert_eq!(second.keeper.pid(), pid);
        let heard = std::io::read_to_string(second.listener.accept().unwrap().0).unwrap();
        assert_eq!(heard, "waited");
        let held: Vec<_> = second.processes.iter().map(|held| (held.id, held.exit)).collect();
        assert_eq!(held, [(ONE, None), (TWO, Some(137))]);

        let mut master = terminal(second.processes.remove(0).fds);
        master.write_all(b"on\n").unwrap();
        read_until(&master, "got on");
        master.write_all(b"\n").unwrap();
        assert_eq!(next(&mut second).await, Some(Event::Exited { id: ONE, code: 7 }));

        second.keeper.stop().await.unwrap();
        assert!(Keeper::adopt(&session.paths).await.unwrap().is_none());
        session.start().await.keeper.stop().await.unwrap();
    }
}

#[tokio::test]
async fn files_signals_and_release() {
    let session = Session::new(SandboxKind::Native);
    let mut link = session.start().await;
    let [stdin, stdout, stderr] = ["in", "out", "err"].map(|name| session.folder.path().join(name));
    fs::write(&stdin, "prompt").unwrap();
    let io = Io::Files { stdin, stdout: stdout.clone(), stderr: stderr.clone() };
    link.keeper.spawn(ONE, session.shell("cat; command -v agentmux >&2", io)).await.unwrap();
    assert_eq!(next(&mut link).await, Some(Event::Exited { id: ONE, code: 0 }));
    assert_eq!(fs::read_to_string(stdout).unwrap(), "prompt");
    assert!(fs::read_to_string(stderr).unwrap().ends_with("/given/bin/agentmux\n"));

    let waiting = || session.shell("exec sleep 600", Io::Pty(Size::default()));
    assert!(link.keeper.spawn(ONE, waiting()).await.is_err(), "the id is still taken");
    link.keeper.release(ONE).await.unwrap();
    link.keeper.spawn(ONE, waiting()).await.unwrap();
    link.keeper.signal(ONE, Signal::SIGTERM).await.unwrap();
    assert_eq!(next(&mut link).await, Some(Event::Exited { id: ONE, code: 143 }));
    link.keeper.stop().await.unwrap();
}

#[tokio::test]
async fn what_cannot_start_is_an_error_and_the_session_goes_on() {
    let session = Session::new(SandboxKind::Native);
    let link = session.start().await;
    for io in [Io::Pipes, Io::Pty(Size::default())] {
        let missing = Launch { argv: vec!["no-such-tool".into()], ..session.shell("", io.clone()) };
        let error = link.keeper.spawn(ONE, missing).await.unwrap_err();
        assert!(error.message.contains("cannot run no-such-tool"), "{error}");
        let error = link.keeper.spawn(ONE, session.shell(&"x".repeat(5 << 20), io)).await;
        assert!(error.unwrap_err().message.contains("limit"));
    }
    let second = Keeper::start(session.spec(Revive::default())).await;
    assert_eq!(second.err().unwrap().message, "the session is already running");
    link.keeper.spawn(ONE, session.shell("true", Io::Pipes)).await.unwrap();
    link.keeper.stop().await.unwrap();
}

#[tokio::test]
async fn a_new_server_hears_of_a_process_that_was_still_being_started() {
    const A_WHILE: Duration = Duration::from_millis(300);
    let session = Session::new(SandboxKind::None);
    let first = session.start().await;
    let asker = session.shell("echo $PPID; exec cat", Io::Pty(Size::default()));
    let asked = terminal(first.keeper.spawn(ONE, asker).await.unwrap().fds);
    let init = read_until(&asked, "\n").trim().parse().unwrap();
    crate::support::signal(init, Signal::SIGSTOP);
    let spawn = first.keeper.spawn(TWO, session.shell("cat", Io::Pty(Size::default())));
    tokio::time::timeout(A_WHILE, spawn).await.unwrap_err();
    drop(first);

    let (second, ()) = tokio::join!(Keeper::adopt(&session.paths), async {
        tokio::time::sleep(A_WHILE).await;
        crate::support::signal(init, Signal::SIGCONT);
    });
    let second = second.unwrap().unwrap();
    assert_eq!(second.processes.iter().map(|process| process.id).collect::<Vec<_>>(), [ONE, TWO]);
    second.keeper.stop().await.unwrap();
}

#[tokio::test]
async fn a_lost_server_is_started_again_outside_the_session() {
    let session = Session::new(SandboxKind::None);
    let [started, go] = ["started", "go"].map(|name| session.folder.path().join(name));
    for fifo in [&started, &go] {
        nix::unistd::mkfifo(fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
    }
    // The first attempt fails. The second stands in for a server, and outlives the session.
    let script = r#"cd "$1"; mkdir tried && exit 1; mkdir up || exit
        echo $WORD >started; cat go; echo alive >started"#;
    let folder = session.folder.path().display().to_string();
    let revive = Revive {
        argv: ["/bin/sh", "-c", script, "sh", &folder].map(String::from).to_vec(),
        env: Environment::from([("WORD".into(), "up".into())]),
    };
    drop(Keeper::start(session.spec(revive)).await.unwrap());
    assert_eq!(drain(started.clone()).await, "up\n");

    Keeper::adopt(&session.paths).await.unwrap().unwrap().keeper.stop().await.unwrap();
    fs::write(go, "").unwrap();
    assert_eq!(drain(started).await, "alive\n");
}

/// Only Linux can promise to find every daemon.
#[cfg(target_os = "linux")]
mod daemons {
    use std::os::fd::OwnedFd;

    use super::*;

    impl Session {
        /// Starts a daemon, and returns a pipe that stays open for as long as the daemon lives.
        async fn daemon(&self, link: &mut Link) -> OwnedFd {
            let script = "set -m; (trap '' HUP TERM; sleep 600 &) & wait";
            let process = link.keeper.spawn(ONE, self.shell(script, Io::Pipes)).await.unwrap();
            assert_eq!(next(link).await, Some(Event::Exited { id: ONE, code: 0 }));
            let Fds::Pipes { stdout, .. } = process.fds else { panic!("no pipes") };
            stdout
        }
    }

    fn is_closed(pipe: &OwnedFd) -> bool {
        fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).unwrap();
        nix::unistd::read(pipe, &mut [0]) == Ok(0)
    }

    #[tokio::test]
    async fn stop_ends_daemons() {
        for kind in KINDS {
            let session = Session::new(kind);
            let mut link = session.start().await;
            let daemon = session.daemon(&mut link).await;
            let stubborn =
                session.shell("trap '' HUP; echo ready; sleep 600", Io::Pty(Size::default()));
            read_until(&terminal(link.keeper.spawn(TWO, stubborn).await.unwrap().fds), "ready");
            assert!(!is_closed(&daemon));

            link.keeper.stop().await.unwrap();
            assert!(is_closed(&daemon));
            assert_eq!(next(&mut link).await, Some(Event::Exited { id: TWO, code: 137 }));
            assert_eq!(next(&mut link).await, None);
        }
    }

    #[tokio::test]
    async fn no_process_outlives_a_killed_keeper_or_a_deleted_session() {
        for kind in KINDS {
            let session = Session::new(kind);
            let mut link = session.start().await;
            let daemon = session.daemon(&mut link).await;
            crate::support::signal(link.keeper.pid(), Signal::SIGKILL);
            assert_eq!(next(&mut link).await, None);
            assert_eq!(std::io::read_to_string(File::from(daemon)).unwrap(), "");

            let mut link = session.start().await;
            let daemon = File::from(session.daemon(&mut link).await);
            drop((link, session));
            let end = tokio::task::spawn_blocking(|| std::io::read_to_string(daemon));
            assert_eq!(end.await.unwrap().unwrap(), "");
        }
    }
}
