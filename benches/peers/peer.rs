//! Starts the same panes under each multiplexer, with a throwaway HOME and 50,000 lines of history.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::terminal::{SIZE, Terminal};

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Bare,
    Tmux,
    Zellij,
    Agentmux,
}

impl Peer {
    pub const ALL: [Self; 4] = [Self::Bare, Self::Tmux, Self::Zellij, Self::Agentmux];

    pub fn program(self) -> &'static str {
        match self {
            Self::Bare => "sh",
            Self::Tmux => "tmux",
            Self::Zellij => "zellij",
            Self::Agentmux => "agentmux",
        }
    }
}

pub struct Bench {
    pub seed: u64,
    /// Programs and inputs. It is on PATH, so a sandbox can read it.
    pub shared: PathBuf,
    folder: TempDir,
}

impl Bench {
    pub fn new(seed: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let shared = folder.path().join("bin");
        fs::create_dir(&shared).unwrap();
        fs::copy(env!("CARGO_BIN_EXE_agentmux"), shared.join("agentmux")).unwrap();
        fs::copy(std::env::current_exe().unwrap(), shared.join("player")).unwrap();
        Self { seed, shared, folder }
    }

    /// Writes an input, and gives its path.
    pub fn input(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        fs::write(self.shared.join(name), bytes).unwrap();
        self.shared.join(name).display().to_string()
    }

    /// Runs each script in a pane of its own. The first is the one in view.
    pub fn start(&self, peer: Peer, scripts: &[String]) -> Running<'_> {
        let home = tempfile::tempdir_in(self.folder.path()).unwrap();
        fs::create_dir(home.path().join("repo")).unwrap();
        fs::write(
            home.path().join(".gitconfig"),
            "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n",
        )
        .unwrap();
        let running = Running {
            bench: self,
            peer,
            home,
            first: scripts.first().cloned().unwrap_or_default(),
        };
        match peer {
            Peer::Bare => {}
            Peer::Tmux => running.start_tmux(scripts),
            Peer::Zellij => running.start_zellij(scripts),
            Peer::Agentmux => running.start_agentmux(scripts),
        }
        running
    }
}

pub struct Running<'a> {
    bench: &'a Bench,
    peer: Peer,
    pub home: TempDir,
    first: String,
}

impl Running<'_> {
    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let home = self.home.path();
        let path = format!("{}:{}", self.bench.shared.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(which::which_in(program, Some(&path), home).expect(program));
        command.args(arguments).current_dir(home.join("repo")).env_clear().env("PATH", path);
        command.envs(
            ["HOME", "TMUX_TMPDIR", "XDG_RUNTIME_DIR", "ZELLIJ_CONFIG_DIR"]
                .map(|name| (name, home)),
        );
        command.envs([
            ("TERM", "xterm-256color"),
            ("COLORTERM", "truecolor"),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/sh"),
            ("EDITOR", "vi"),
        ]);
        command
    }

    pub fn run(&self, program: &str, arguments: &[&str]) {
        let output = self.command(program, arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{program} {arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    fn start_tmux(&self, scripts: &[String]) {
        fs::write(
            self.home.path().join(".tmux.conf"),
            "set -g history-limit 50000\nset -as terminal-features ',*:RGB'\n",
        )
        .unwrap();
        let (cols, rows) = (SIZE.cols.to_string(), SIZE.rows.to_string());
        for (number, script) in scripts.iter().enumerate() {
            self.run(
                "tmux",
                &[
                    "new-session",
                    "-d",
                    "-s",
                    &format!("p{number}"),
                    "-x",
                    &cols,
                    "-y",
                    &rows,
                    script,
                ],
            );
        }
    }

    /// Its session starts with the first client.
    fn start_zellij(&self, scripts: &[String]) {
        let tab = |script: &String| {
            format!(
                "tab {{ pane borderless=true command=\"sh\" {{ args \"-c\" {script:?}; }}; }}\n"
            )
        };
        let layout = self.home.path().join("panes.kdl");
        fs::write(
            &layout,
            format!("layout {{\n{}}}\n", scripts.iter().map(tab).collect::<String>()),
        )
        .unwrap();
        let config = format!(
            "default_layout {layout:?}\nscroll_buffer_size 50000\nshow_startup_tips false\nshow_release_notes false\n"
        );
        fs::write(self.home.path().join("config.kdl"), config).unwrap();
    }

    fn start_agentmux(&self, scripts: &[String]) {
        self.run("git", &["init", "--quiet"]);
        self.run("git", &["commit", "--quiet", "--allow-empty", "--message=Start"]);
        for (number, script) in scripts.iter().enumerate() {
            let (name, size) = (format!("p{number}"), agentmux::tui::pane_size(SIZE).to_string());
            self.run(
                "agentmux",
                &["new", "-d", "-n", &name, "--size", &size, "--", "sh", "-c", script],
            );
        }
    }

    pub fn attach(&self) -> Terminal {
        let arguments: &[&str] = match self.peer {
            Peer::Bare => &["-c", &self.first],
            Peer::Tmux => &["attach", "-t", "=p0"],
            Peer::Zellij => &["attach", "--create", "panes"],
            Peer::Agentmux => &["attach", "p0"],
        };
        Terminal::open(&self.command(self.peer.program(), arguments))
    }

    /// Attaches, waits for the pane to draw `signal`, and lets start-up finish.
    pub fn attach_settled(&self, signal: char) -> Terminal {
        let mut terminal = self.attach();
        terminal.until(signal);
        terminal.drain(Duration::from_millis(500));
        terminal
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let arguments: &[&str] = match self.peer {
            Peer::Bare => return,
            Peer::Zellij => &["kill-session", "panes"],
            Peer::Tmux | Peer::Agentmux => &["kill-server"],
        };
        self.command(self.peer.program(), arguments).output().ok();
    }
}
