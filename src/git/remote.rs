//! The source's remotes: which one work goes to, what it holds, and sending it a commit.
//!
//! Git runs in the user's checkout, with their credentials and without hooks. An address can hold
//! a token, so none is stored, and none is shown or put in an error with its login.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::command::Git;
use super::source::Settings;
use super::{Source, lfs};
use crate::error::{Context, Error, Result};
use crate::model::{Environment, SnapshotId};
use crate::os::process::find_program;

const LISTING_TIME_LIMIT: Duration = Duration::from_secs(120);

static LOGIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^/\s]*@").expect("the pattern is valid"));

#[derive(Clone)]
pub struct Remote {
    pub name: String,
    /// As the user wrote it, and as git reads it after `insteadOf`, both without a login.
    pub addresses: [String; 2],
    /// What to tell git in order to read from where a push goes.
    destination: String,
}

#[derive(Clone)]
pub struct Remotes {
    /// Where branches go.
    pub push: Remote,
    /// Where pull requests and issues are. It is another when the user works on a fork.
    pub base: Remote,
}

/// Some of a remote's branches.
pub(super) struct Listing {
    pub tips: BTreeMap<String, SnapshotId>,
    pub default_branch: Option<String>,
}

impl Source {
    /// The remotes for work on `branch`, chosen as git and `gh` choose them. None without any.
    pub fn remotes(&self, branch: Option<&str>, env: &Environment) -> Result<Option<Remotes>> {
        let settings = self.settings(env)?;
        let names: Vec<_> = settings
            .names()
            .filter_map(|name| name.strip_prefix("remote.")?.strip_suffix(".url"))
            .collect();
        let of_branch = |key: &str| settings.get(&format!("branch.{}.{key}", branch?));
        let only = if let [only] = names[..] { Some(only) } else { None };
        let first = |choices: &[Option<&str>]| {
            choices
                .iter()
                .flatten()
                .find(|name| names.contains(name))
                .map(|name| (*name).to_owned())
        };
        let tracked = of_branch("remote");
        let pushed_to = [
            of_branch("pushremote"),
            settings.get("remote.pushdefault"),
            tracked,
            Some("origin"),
            only,
        ];
        let Some(push) = first(&pushed_to) else {
            if names.is_empty() {
                return Ok(None);
            }
            return Err(Error::new(format!(
                "{} has several remotes, and none is the default",
                self.name()
            ))
            .hint(format!("choose one: git config remote.pushDefault {}", names[0])));
        };
        let is_chosen =
            |name: &&str| settings.get(&format!("remote.{name}.gh-resolved")) == Some("base");
        let base = first(&[names.iter().copied().find(is_chosen), Some("upstream"), tracked]);
        let push = self.remote(&push, &settings, true, env)?;
        let base = match base.filter(|base| *base != push.name) {
            Some(base) => self.remote(&base, &settings, false, env)?,
            None => push.clone(),
        };
        Ok(Some(Remotes { push, base }))
    }

    /// Like [`Self::remotes`], for work that needs one.
    pub fn required_remotes(&self, branch: Option<&str>, env: &Environment) -> Result<Remotes> {
        self.remotes(branch, env)?.ok_or_else(|| {
            Error::new(format!("{} has no remote", self.name()))
                .hint("add one: git remote add origin URL")
                .hint("or put the repository on GitHub: agentmux publish-repo")
        })
    }

    /// Adds `origin`, and pushes a branch of the user's there for the first time.
    pub fn push_to_new_origin(&self, address: &str, branch: &str, env: &Environment) -> Result<()> {
        let commit = self.tip(branch, env)?.context(format!("there is no branch {branch}"))?;
        self.git(env)?.args(["remote", "add", "--", "origin", address]).run()?;
        let origin = self.remote("origin", &self.settings(env)?, true, env)?;
        self.send(&origin, branch, &commit, None, None, env)?;
        let track =
            ["branch", &format!("--set-upstream-to=refs/remotes/origin/{branch}"), "--", branch];
        self.git(env)?.args(track).run()
    }

    fn remote(
        &self,
        name: &str,
        settings: &Settings,
        for_pushes: bool,
        env: &Environment,
    ) -> Result<Remote> {
        let url = |kind: Option<&str>| {
            self.query(env).args(["remote", "get-url"]).args(kind).args(["--", name]).text()
        };
        let fetched = url(None)?;
        let used = if for_pushes { url(Some("--push"))? } else { fetched.clone() };
        let setting = |key: &str| settings.get(&format!("remote.{name}.{key}"));
        let written = setting("pushurl").filter(|_| for_pushes).or(setting("url")).unwrap_or(&used);
        let addresses = [written, &used].map(without_login);
        let destination = if used == fetched { name.to_owned() } else { used };
        Ok(Remote { name: name.to_owned(), addresses, destination })
    }

    /// The remote's branches whose names start with `prefix`.
    pub(super) fn list(&self, remote: &Remote, prefix: &str, env: &Environment) -> Result<Listing> {
        let pattern = format!("refs/heads/{prefix}*");
        let list = self.query(env).args([
            "ls-remote",
            "--symref",
            "--",
            &remote.destination,
            "HEAD",
            &pattern,
        ]);
        let listed = list
            .time_limit(LISTING_TIME_LIMIT)
            .text()
            .map_err(|error| remote.unreachable(error))?;
        let mut listing = Listing { tips: BTreeMap::new(), default_branch: None };
        for (value, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
            match (value.strip_prefix("ref: refs/heads/"), name.strip_prefix("refs/heads/")) {
                (Some(branch), _) if name == "HEAD" => {
                    listing.default_branch = Some(branch.to_owned())
                }
                (None, Some(branch)) => {
                    drop(listing.tips.insert(branch.to_owned(), SnapshotId(value.to_owned())))
                }
                _ => {}
            }
        }
        Ok(listing)
    }

    /// Downloads the commits of a remote's branch, and moves no ref.
    pub(super) fn download(&self, remote: &Remote, branch: &str, env: &Environment) -> Result<()> {
        let fetch = self.git(env)?.args([
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--refmap=",
        ]);
        let fetch =
            fetch.args(["--no-recurse-submodules", "--no-auto-gc", "--", &remote.destination]);
        fetch.arg(format!("refs/heads/{branch}")).run().map_err(|error| remote.unreachable(error))
    }

    /// Moves a remote's branch from `previous` to `commit`, and then looks whether it did move.
    ///
    /// `lock` stays held for as long as the push runs, even if we do not.
    pub(super) fn send(
        &self,
        remote: &Remote,
        branch: &str,
        commit: &SnapshotId,
        previous: Option<&SnapshotId>,
        lock: Option<File>,
        env: &Environment,
    ) -> Result<()> {
        let name = &remote.name;
        self.send_lfs(remote, commit, env)?;
        let lease = previous.map_or("", |commit| &commit.0);
        let push = self
            .git(env)?
            .args([
                "-c",
                &format!("remote.{name}.mirror=false"),
                "-c",
                "advice.pushUpdateRejected=false",
            ])
            .args(["push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"])
            .arg(format!("--force-with-lease=refs/heads/{branch}:{lease}"))
            .args(["--", name, &format!("{commit}:refs/heads/{branch}")]);
        let outcome = lock.into_iter().fold(push, Git::stdin).run().map_err(scrubbed);
        // Git's word is not the last either way: a connection can break after the remote has acted.
        match (self.list(remote, branch, env), outcome) {
            (Ok(listing), _) if listing.tips.get(branch) == Some(commit) => Ok(()),
            (_, Err(error)) => Err(error.during(format!("{name} did not take the push"))),
            (Err(error), Ok(())) => Err(error.during("cannot check the push")),
            (Ok(_), Ok(())) => Err(Error::new(format!(
                "{name} did not take the push: its {branch} is not at {}",
                commit.short()
            ))),
        }
    }

    /// Does the job of LFS's `pre-push` hook.
    fn send_lfs(&self, remote: &Remote, commit: &SnapshotId, env: &Environment) -> Result<()> {
        let has_objects = std::fs::read_dir(lfs::store(&self.git_dir))
            .is_ok_and(|mut found| found.next().is_some());
        if !has_objects || find_program("git-lfs", env.get("PATH")).is_none() {
            return Ok(());
        }
        let upload = self.git(env)?.args(["lfs", "push", "--", &remote.name, &commit.0]);
        upload.run().map_err(scrubbed).context("cannot upload the LFS objects")
    }
}

impl Remote {
    fn unreachable(&self, error: Error) -> Error {
        let name = &self.name;
        scrubbed(error)
            .during(format!("cannot read from {name}"))
            .hint(format!("check that this works without a prompt: git ls-remote {name}"))
    }
}

fn without_login(text: &str) -> String {
    LOGIN.replace_all(text, "://").into_owned()
}

fn scrubbed(error: Error) -> Error {
    Error { message: without_login(&error.message), ..error }
}
