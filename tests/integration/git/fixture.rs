//! A user with a home folder and a repository, and workspaces made from it.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use agentmux::error::Result;
use agentmux::git::{Landing, LandingRequest, NewWorkspace, Source, Workspace};
use agentmux::model::diff::Strategy;
use agentmux::model::{Environment, SandboxKind, SnapshotId};
use agentmux::os::{Paths, SessionPaths};

pub struct User {
    _folder: tempfile::TempDir,
    pub home: PathBuf,
    pub repo: PathBuf,
    pub env: Environment,
    pub paths: Paths,
    sessions: Cell<u32>,
}

impl User {
    /// The repository `shop` has one commit on `main`: `a.txt`, `lines.txt` and a `.gitignore`.
    pub fn new() -> Self {
        let user = Self::without_repository();
        user.sh(&user.home, &format!("git init -qb main shop; cd shop; {FIRST_COMMIT}"));
        user
    }

    pub fn without_repository() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap().join("my home");
        fs::create_dir(&home).unwrap();
        let config = "[user]\nname = Ada\nemail = ada@example.com\nuseConfigOnly = true\n\
            [protocol \"file\"]\nallow = always\n";
        fs::write(home.join(".gitconfig"), config).unwrap();
        let env = [
            ("HOME", home.display().to_string()),
            ("PATH", std::env::var("PATH").unwrap()),
            ("GIT_CONFIG_NOSYSTEM", "1".to_owned()),
        ];
        Self {
            repo: home.join("shop"),
            env: env.map(|(name, value)| (name.to_owned(), value)).into(),
            paths: Paths::under(&home.join("state")),
            sessions: Cell::new(0),
            home,
            _folder: folder,
        }
    }

    /// Runs a script, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, folder: &Path, script: &str) -> String {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", script]).current_dir(folder).env_clear().envs(&self.env);
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    /// Runs a script in the user's checkout.
    #[track_caller]
    pub fn does(&self, script: &str) -> String {
        self.sh(&self.repo, script)
    }

    /// Runs a script in a workspace, standing in for its agent.
    #[track_caller]
    pub fn agent(&self, workspace: &Workspace, script: &str) -> String {
        self.sh(&workspace.path, script)
    }

    pub fn next_session(&self) -> SessionPaths {
        self.sessions.set(self.sessions.get() + 1);
        self.paths.session(self.sessions.get())
    }

    pub fn create(&self, base: Option<&str>, carry: bool) -> Result<Workspace> {
        let source = Source::discover(&self.repo, &self.env)?;
        let new = NewWorkspace {
            start: source.resolve(base, &self.env)?,
            source,
            name: "task".parse()?,
            carry,
            sandbox: SandboxKind::Native,
            executable: env!("CARGO_BIN_EXE_agentmux").into(),
        };
        Workspace::create(new, &self.paths, &self.next_session(), &self.env)
    }

    #[track_caller]
    pub fn workspace(&self) -> Workspace {
        self.create(None, false).unwrap()
    }

    pub fn prepare(&self, workspace: &Workspace, strategy: Strategy) -> Result<Landing> {
        let snapshot = workspace.snapshot()?.id;
        let request = LandingRequest { snapshot, strategy, message: "Do it".into(), onto: None };
        self.prepare_for(workspace, &request)
    }

    pub fn prepare_for(&self, workspace: &Workspace, request: &LandingRequest) -> Result<Landing> {
        let merged = workspace.merged(&request.snapshot, request.onto.as_deref(), &self.env)?;
        workspace.commit_landing(request, &merged, &self.env)
    }

    pub fn land(&self, workspace: &mut Workspace, strategy: Strategy) -> Result<Landing> {
        let landing = self.prepare(workspace, strategy)?;
        landing.finish(&self.env)?;
        workspace.landed(&landing);
        Ok(landing)
    }

    /// Everything about the user's checkout that a refused landing must leave alone.
    pub fn state(&self) -> String {
        self.does("git show-ref --heads; git status -s --ignored; git diff HEAD; git diff --cached")
    }
}

pub const FIRST_COMMIT: &str =
    "echo one >a.txt; seq 30 >lines.txt; printf '.env\\nbuild/\\n' >.gitignore
    git add -A; git commit -qm Start";

#[track_caller]
pub fn snapshot(workspace: &Workspace) -> SnapshotId {
    workspace.snapshot().unwrap().id
}

/// What differs from the base, as in `added b.txt`.
#[track_caller]
pub fn changes(workspace: &Workspace) -> Vec<String> {
    let files = workspace.snapshots().files(&workspace.base, &snapshot(workspace)).unwrap();
    files.iter().map(|file| format!("{} {}", file.change, file.path)).collect()
}

/// A command that edits a file in place, since `sed -i` is not portable.
pub fn sed(expression: &str, file: &str) -> String {
    format!("sed '{expression}' {file} >{file}.new; mv {file}.new {file}")
}
