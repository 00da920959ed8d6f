//! A throwaway user: a HOME, a repository and a server of their own, and nothing of this machine's.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Console, containing, eventually};

/// An id that no account has, for tests that root runs as an ordinary user.
const ORDINARY_USER: u32 = 4242;

pub struct World {
    pub root: PathBuf,
    pub home: PathBuf,
    /// `AGENTMUX_HOME`.
    pub state: PathBuf,
    /// A checkout on `main`, with one commit that holds `README.md`.
    pub repo: PathBuf,
    /// A folder on PATH, which holds `agentmux`.
    pub bin: PathBuf,
    /// The whole environment of every command.
    pub env: BTreeMap<String, String>,
    /// Who commands run as, if not whoever runs the tests.
    pub user: Option<u32>,
    _folder: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, b"")
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            piped.spawn().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// The output of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}

impl World {
    pub fn new() -> Self {
        Self::named("world", None)
    }

    /// Like [`World::new`], but never root.
    pub fn of_ordinary_user() -> Self {
        Self::named("world", nix::unistd::geteuid().is_root().then_some(ORDINARY_USER))
    }

    /// A world whose every path has `name` in it.
    pub fn named(name: &str, user: Option<u32>) -> Self {
        let folder = tempfile::Builder::new().prefix("agentmux-test-").tempdir().unwrap();
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        let root = folder.path().canonicalize().unwrap().join(name);
        let [home, state, repo, bin] =
            ["home", "state", "home/shop", "bin"].map(|path| root.join(path));
        for folder in [&root, &home, &repo, &bin] {
            fs::create_dir(folder).unwrap();
            std::os::unix::fs::chown(folder, user, user).unwrap();
        }
        let git = which::which("git").unwrap();
        let path = format!("{}:{}:/usr/bin:/bin", bin.display(), git.parent().unwrap().display());
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("AGENTMUX_HOME", state.to_str().unwrap()),
            ("PATH", &path),
            ("SHELL", "/bin/sh"),
            ("TERM", "xterm-256color"),
            ("COLORTERM", "truecolor"),
            ("LANG", "C.UTF-8"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let world = Self { root, home, state, repo, bin, env, user, _folder: folder };
        world.install();
        world.write(
            world.home.join(".gitconfig"),
            "[user]\n\tname = Test\n\temail = test@example.invalid\n",
        );
        world.git(&["init", "--quiet", "--initial-branch=main"]);
        world.commit("README.md", "# shop\n");
        world
    }

    /// Puts the binary where any user can run it.
    fn install(&self) {
        let (built, installed) = (env!("CARGO_BIN_EXE_agentmux"), self.bin.join("agentmux"));
        if fs::hard_link(built, &installed).is_err() {
            // A copy that this process wrote could not be run while a fork of it holds the file.
            Ran::of(Command::new("cp").arg(built).arg(installed)).ok();
        }
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.to_owned(), value.as_ref().to_str().unwrap().to_owned());
    }

    /// Any program, run in the repository as this world's user.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.repo);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(self.bin.join("agentmux"));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// The stdout of an agentmux command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).ok()
    }

    /// The stderr of an agentmux command that must fail.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_ne!(ran.code, 0, "{arguments:?} succeeded: {ran:?}");
        ran.stderr
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Starts a session whose agent is a shell script.
    #[track_caller]
    pub fn start(&self, name: &str, script: &str) {
        self.ok(&["new", "-d", "-n", name, "--", "sh", "-c", script]);
    }

    /// Waits for a turn's end, a dialog or an exit, and gives the state.
    #[track_caller]
    pub fn wait(&self, name: &str) -> String {
        let ran = self.run(&["wait", name, "--timeout", "120s"]);
        assert_eq!(ran.code, 0, "{}\n{}", ran.stderr, self.run(&["capture", name]).stdout);
        ran.stdout.trim().to_owned()
    }

    /// Waits until the agent's screen shows `text`, and gives the screen.
    #[track_caller]
    pub fn wait_for_screen(&self, name: &str, text: &str) -> String {
        eventually(|| containing(self.run(&["capture", name]).stdout, text))
    }

    /// Runs a shell script in a session's sandbox.
    pub fn exec(&self, name: &str, script: &str) -> Ran {
        self.run(&["exec", name, "--", "sh", "-c", script])
    }

    /// A session's entry in `ls --json`.
    #[track_caller]
    pub fn session(&self, name: &str) -> Value {
        let all = self.json(&["ls"]);
        let found = all.as_array().unwrap().iter().find(|session| session["name"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {all}")).clone()
    }

    pub fn workspace(&self, name: &str) -> PathBuf {
        self.session(name)["workspace"].as_str().unwrap().into()
    }

    /// The first of a session's ports.
    pub fn port(&self, name: &str) -> u16 {
        self.session(name)["port"].as_u64().unwrap().try_into().unwrap()
    }

    pub fn inbox(&self) -> Vec<Value> {
        self.json(&["inbox"]).as_array().unwrap().clone()
    }

    pub fn server_pid(&self) -> Option<u32> {
        let status: Value =
            serde_json::from_str(&self.run(&["server", "status", "--json"]).stdout).ok()?;
        status["pid"].as_u64()?.try_into().ok()
    }

    /// Kills the server as a crash would, and waits for a keeper to start the next.
    #[track_caller]
    pub fn crash_server(&self) {
        let pid = self.server_pid().unwrap();
        super::signal(pid, nix::sys::signal::SIGKILL);
        eventually(|| {
            self.server_pid().filter(|next| *next != pid).ok_or("no new server".to_owned())
        });
    }

    /// Runs agentmux at a terminal of this size.
    pub fn console(&self, arguments: &[&str], cols: u16, rows: u16) -> Console {
        Console::spawn(self.command(arguments), cols, rows)
    }

    /// The trimmed stdout of a git command in the user's checkout, which must succeed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        Ran::of(self.program("git").args(arguments)).ok().trim_end().to_owned()
    }

    /// Writes a file and its folders as this world's user. A relative path is in the checkout.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let script = r#"mkdir -p "$(dirname "$0")" && cat >"$0""#;
        Ran::with_input(
            self.program("/bin/sh").args(["-c", script]).arg(path.as_ref()),
            text.as_bytes(),
        )
        .ok();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    pub fn commit(&self, path: &str, text: &str) {
        self.write(path, text);
        self.git(&["add", "--", path]);
        self.git(&["commit", "--quiet", "--message", &format!("Write {path}")]);
    }

    /// Has the database run a statement before each new row of a table.
    pub fn before_storing(&self, table: &str, statement: &str) {
        self.ok(&["server", "restart"]);
        let trigger =
            format!("CREATE TRIGGER hinder BEFORE INSERT ON {table} BEGIN {statement}; END");
        let database = rusqlite::Connection::open(self.state.join("state.db")).unwrap();
        database.execute_batch(&trigger).unwrap();
    }

    /// Makes each new row of a table take a noticeable time, as a busy disk would.
    pub fn slow_down(&self, table: &str) {
        let numbers =
            "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000000)";
        self.before_storing(table, &format!("SELECT ({numbers} SELECT count(*) FROM n)"));
    }

    /// Replaces the user's `config.toml` in one step, so that nobody reads it while it is empty.
    pub fn configure(&self, text: &str) {
        let draft = self.state.join("config.draft");
        self.write(&draft, text);
        fs::rename(draft, self.state.join("config.toml")).unwrap();
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = fs::read_to_string(self.state.join("control/server.log")).unwrap_or_default();
            eprintln!("the server's log:\n{log}");
        }
        self.command(&["kill-server"]).current_dir("/").output().ok();
        agentmux::os::files::remove_tree(&self.root).ok();
    }
}
