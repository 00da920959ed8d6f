//! The user's checkout. Git runs here with their environment and their configuration.
//!
//! Until a landing, all that is added to their repository is refs under `refs/agentmux/`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use git2::Oid;
use serde::{Deserialize, Serialize};

use super::command::{Git, records};
use super::snapshots::{FALLBACK_EMAIL, FALLBACK_NAME, id_of, parse_oid};
use crate::error::{Context, Error, Result};
use crate::model::{Environment, SnapshotId};
use crate::os::process::find_program;

/// The most objects that are downloaded into a partial clone unasked.
const MAX_DOWNLOADED_OBJECTS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The top of the checkout.
    pub root: PathBuf,
    /// Where the objects and refs are, which linked worktrees share.
    pub(super) git_dir: PathBuf,
}

/// Where a workspace starts, and where its work is to land.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub commit: SnapshotId,
    /// A branch's short name. A detached HEAD has none.
    pub target: Option<String>,
}

/// Git's settings in a source, by lower-case name.
pub(super) struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| git2::Config::parse_bool(value).unwrap_or(false))
    }

    /// A setting that names a file or a folder.
    pub fn path(&self, name: &str, source: &Source, env: &Environment) -> Option<PathBuf> {
        let path = self.get(name)?;
        Some(match path.strip_prefix("~/") {
            Some(below_home) => Path::new(env.get("HOME")?).join(below_home),
            None => source.root.join(path),
        })
    }

    /// The remote from which a partial clone gets what it lacks.
    fn promisor(&self) -> Option<&str> {
        let mut promising = self.0.keys().filter(|name| self.is_on(name));
        promising
            .find_map(|name| name.strip_prefix("remote.")?.strip_suffix(".promisor"))
            .or(self.get("extensions.partialclone"))
    }
}

impl Source {
    /// Finds the checkout that `cwd` lies in.
    pub fn discover(cwd: &Path, env: &Environment) -> Result<Self> {
        require_git(env)?;
        let places = ["--path-format=absolute", "--show-toplevel", "--git-common-dir"];
        let query = Git::host(cwd, env).env("LC_ALL", "C").arg("rev-parse").args(places);
        let found = query.args(["--verify", "--quiet", "HEAD"]).text_answer().map_err(|cause| {
            if cause.message.starts_with("not a git repository") {
                Error::new(format!("{} is not in a git repository", cwd.display()))
                    .hint("run this inside one, or start one: agentmux new --init DIR")
            } else {
                cause.during(format!("cannot use {} as a git checkout", cwd.display()))
            }
        })?;
        let Some(found) = found else {
            return Err(Error::new(format!("the repository at {} has no commits", cwd.display()))
                .hint("make the first one: git add -A && git commit --allow-empty -m Start"));
        };
        match found.lines().collect::<Vec<_>>()[..] {
            [root, git_dir, _head] => Ok(Self { root: root.into(), git_dir: git_dir.into() }),
            _ => Err(Error::new(format!("cannot tell where the repository of {cwd:?} is"))
                .hint("agentmux needs git 2.34 or later, and a path without line breaks")),
        }
    }

    /// Makes a repository with one empty commit.
    pub fn init(folder: &Path, env: &Environment) -> Result<Self> {
        require_git(env)?;
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::new(format!("{} is not empty", folder.display()))
                .hint("name a new folder, or commit what is there and leave out --init"));
        }
        let make = || -> Result<()> {
            fs::create_dir_all(folder)?;
            let git = || Git::host(folder, env);
            let named = git().args(["config", "init.defaultBranch"]).answer()?.is_some();
            git().arg("init").args((!named).then_some("--initial-branch=main")).run()?;
            let mut commit = git();
            if git().args(["var", "GIT_COMMITTER_IDENT"]).run().is_err() {
                commit = commit.args(["-c", &format!("user.name={FALLBACK_NAME}")]);
                commit = commit.args(["-c", &format!("user.email={FALLBACK_EMAIL}")]);
            }
            commit.args(["commit", "--allow-empty", "--message", "Start"]).run()
        };
        if let Err(cause) = make() {
            crate::os::files::remove_tree(&folder.join(".git"))?;
            return Err(cause.during(format!("cannot make a repository in {}", folder.display())));
        }
        Self::discover(folder, env)
    }

    pub(super) fn check_present(&self) -> Result<()> {
        if self.git_dir.is_dir() {
            return Ok(());
        }
        let root = self.root.display();
        Err(Error::new(format!("the repository is no longer at {root}"))
            .hint("move it back or clone it there again, or leave a link there to its new place"))
    }

    /// The name of the checkout's folder.
    pub fn name(&self) -> &str {
        self.root.file_name().and_then(|name| name.to_str()).unwrap_or("repository")
    }

    /// Resolves `--base`. Work lands on the branch that it names, or else on the current one.
    pub fn resolve(&self, base: Option<&str>, env: &Environment) -> Result<Start> {
        let base = base.unwrap_or("HEAD");
        let commit = self.commit(base, env)?.ok_or_else(|| {
            Error::new(format!("{base:?} is not a branch, tag or commit in {}", self.name()))
                .hint("list the branches: git branch --all")
        })?;
        let full_name = |name: &str| {
            let query = ["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name];
            self.query(env).args(query).text()
        };
        let target = match branch_of(&full_name(base)?) {
            None if base != "HEAD" => branch_of(&full_name("HEAD")?),
            named => named,
        };
        Ok(Start { commit: id_of(commit), target })
    }

    /// Whether the checkout holds anything that a workspace would start without.
    pub fn has_uncommitted_changes(&self, env: &Environment) -> Result<bool> {
        Ok(!self.status(env).arg("--untracked-files=normal").bytes()?.is_empty())
    }

    /// The commit that a branch is at, if there is such a branch.
    pub fn tip(&self, branch: &str, env: &Environment) -> Result<Option<SnapshotId>> {
        let name = format!("refs/heads/{branch}");
        if !git2::Reference::is_valid_name(&name) {
            return Err(Error::usage(format!("{branch:?} is not a valid branch name")));
        }
        Ok(self.commit(&name, env)?.map(id_of))
    }

    /// The same for every worktree of one repository.
    pub fn repository(&self) -> &Path {
        &self.git_dir
    }

    /// Changes whenever the branch may have moved. Unlike [`Self::tip`], it starts no process.
    pub fn branch_stamp(&self, branch: &str) -> Option<SystemTime> {
        let files = [&format!("refs/heads/{branch}"), "packed-refs", "reftable/tables.list"];
        files
            .iter()
            .filter_map(|file| fs::metadata(self.git_dir.join(file)).ok()?.modified().ok())
            .max()
    }

    /// Git for any command, with every hook turned off.
    pub(super) fn git(&self, env: &Environment) -> Result<Git> {
        Git::program("git", &self.root, env).without_hooks(&self.root, env)
    }

    /// A quicker [`Self::git`], only for a command that changes neither a ref nor an index.
    pub(super) fn query(&self, env: &Environment) -> Git {
        Git::host(&self.root, env)
    }

    /// A `git status` that leaves the index alone, so that it cannot clash with the user's git.
    pub(super) fn status(&self, env: &Environment) -> Git {
        self.query(env).args(["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"])
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.git_dir.join("objects")
    }

    pub(super) fn commit(&self, name: &str, env: &Environment) -> Result<Option<Oid>> {
        let query = ["rev-parse", "--verify", "--quiet", "--end-of-options"];
        let found = self.query(env).args(query).arg(format!("{name}^{{commit}}")).text_answer()?;
        Ok(found.and_then(|hex| parse_oid(&hex).ok()))
    }

    pub(super) fn settings(&self, env: &Environment) -> Result<Settings> {
        // Not `self.query`, whose own settings would hide the user's.
        let listed =
            Git::program("git", &self.root, env).args(["config", "--list", "-z"]).bytes()?;
        let pairs = records(&listed).map(|record| {
            let record = String::from_utf8_lossy(record);
            let (name, value) = record.split_once('\n').unwrap_or((&record, "true"));
            (name.to_owned(), value.to_owned())
        });
        Ok(Settings(pairs.collect()))
    }

    /// Keeps a commit from being pruned while the workspace called `token` borrows it.
    pub(super) fn pin(&self, token: &str, commit: Oid, env: &Environment) -> Result<()> {
        let name = format!("refs/agentmux/{token}/{commit}");
        let pin = self.git(env)?.args(["update-ref", &name, &commit.to_string()]);
        pin.run().with_context(|| format!("cannot add a ref to {}", self.root.display()))
    }

    pub(super) fn unpin_all(&self, token: &str, env: &Environment) -> Result<()> {
        // The checkout may have been a linked worktree that is gone, and so may the repository.
        if !self.git_dir.is_dir() {
            return Ok(());
        }
        let inside = Self { root: self.git_dir.clone(), ..self.clone() };
        let here = ["--git-dir=.", "--work-tree=."];
        let list =
            inside.query(env).args(here).args(["for-each-ref", "--format=delete %(refname)"]);
        let deletions = list.arg(format!("refs/agentmux/{token}/")).bytes()?;
        inside.git(env)?.args(here).args(["update-ref", "--stdin"]).input(deletions).run()?;
        // Git keeps these when they are empty. While another workspace has a pin, they are not.
        for folder in ["refs/agentmux", "logs/refs/agentmux"] {
            std::fs::remove_dir(self.git_dir.join(folder)).ok();
        }
        Ok(())
    }

    /// Downloads the files of a commit that a partial clone lacks.
    pub(super) fn complete(
        &self,
        commit: Oid,
        settings: &Settings,
        env: &Environment,
    ) -> Result<()> {
        let Some(remote) = settings.promisor() else { return Ok(()) };
        // A clone without trees learns which files it lacks only from the first round.
        for _ in 0..2 {
            let list = ["rev-list", "--objects", "--missing=print", "--no-walk", "--quiet"];
            let listed = self.query(env).args(list).arg(commit.to_string()).text()?;
            let missing: Vec<_> =
                listed.lines().filter_map(|line| line.strip_prefix('?')).collect();
            let lacks = format!("{} is a partial clone that lacks some files", self.name());
            if missing.is_empty() {
                break;
            } else if missing.len() > MAX_DOWNLOADED_OBJECTS {
                return Err(Error::new(format!("{lacks}, {} in all", missing.len()))
                    .hint("download them by checking them out once: git sparse-checkout disable"));
            }
            self.git(env)?
                .args(["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--filter=blob:none"])
                .args(["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"])
                .args(["--no-auto-gc", "--stdin", "--", remote])
                .input(missing.join("\n") + "\n")
                .run()
                .context(format!("{lacks}, and {remote} did not send them"))
                .map_err(|error| {
                    error.hint(format!("check that this works: git fetch {remote}"))
                })?;
        }
        Ok(())
    }
}

/// The local branch that a ref stands for: itself, or the one named like a remote's.
fn branch_of(full_name: &str) -> Option<String> {
    let remote = || Some(full_name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
    full_name.strip_prefix("refs/heads/").or_else(remote).map(str::to_owned)
}

pub(super) fn require_git(env: &Environment) -> Result<PathBuf> {
    find_program("git", env.get("PATH"))
        .ok_or_else(|| Error::new("git is not on your PATH").hint("install git 2.34 or later"))
}
