//! A profile: all that agentmux knows about a harness, or about a specialist built on one.
//!
//! The same type reads one file and holds the result of following its `extends`.

mod library;
pub mod signals;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::library::{COMMAND_PROFILE, ProfileSummary, Profiles};
use self::signals::Signals;
use super::launch::Rule;
use super::login::LoginFile;
use super::seed::Seed;
use super::transcript::Transcripts;
use crate::config::sandbox::Grants;
use crate::error::{Error, Result};
use crate::model::text::is_named;
use crate::model::{Autonomy, Environment};
use crate::os::process::find_program;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub name: String,
    /// The name of the profile at the end of the `extends` chain.
    pub harness: String,
    pub description: String,
    pub extends: Option<String>,

    pub model: Option<String>,
    pub effort: Option<String>,
    pub instructions: Option<String>,
    /// Folders that each hold a `SKILL.md`.
    pub skills: Vec<PathBuf>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// Whether to add Playwright's server, which drives Chromium.
    pub browser: bool,
    /// Whether a repository named one of the servers, which may then run only in a sandbox.
    pub(super) repository_servers: bool,

    /// A plain command has none.
    pub program: Option<String>,
    /// A command that installs the program.
    pub install: Option<String>,
    /// The version that the profile was verified against.
    pub tested: Option<String>,
    /// Of the harnesses that are installed, the one with the lowest rank is the default.
    pub rank: Option<u32>,
    /// Whether the harness can be made to ask before it acts.
    pub supervised: bool,
    /// Variables to pass into the sandbox. A name may end in `*`.
    pub allow_env: Vec<String>,
    pub allow_read: Vec<String>,
    /// Settings under keys of these names are copied even if they hold a secret.
    pub keep_secrets: Vec<String>,
    /// Variables that stand in for a login file.
    pub login_env: Vec<String>,
    /// Where the harness looks for skills, below the private HOME.
    pub skills_folder: Option<PathBuf>,

    pub(super) copy: Vec<Seed>,
    pub(super) launch: Vec<Rule>,
    pub(super) login: Option<LoginFile>,
    pub(super) signals: Signals,
    pub(super) transcript: Option<Transcripts>,
}

/// A tool server that the harness starts, inside the sandbox.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpServer {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: Environment,
}

impl Profile {
    /// Whether it runs the user's own command, which has no conversation and no transcript.
    pub fn is_plain(&self) -> bool {
        self.program.is_none()
    }

    /// Whether the harness has a place for instructions other than its first prompt.
    pub fn takes_instructions(&self) -> bool {
        self.launch.iter().any(|rule| rule.needs("instructions"))
    }

    pub fn reports_usage(&self) -> bool {
        self.transcript.is_some()
    }

    /// Where the program is installed.
    pub fn find_program(&self, host_env: &Environment) -> Option<PathBuf> {
        find_program(host_path(self.program.as_ref()?, host_env)?, host_env.get("PATH"))
    }

    /// Says why a session could not start, before anything is made for it.
    pub fn check(&self, host_env: &Environment, autonomy: Autonomy) -> Result<()> {
        if let Some(program) = &self.program
            && self.find_program(host_env).is_none()
        {
            let mut error = Error::new(format!(
                "profile {} needs `{program}`, which is not on PATH",
                self.name
            ));
            error.hints.extend(self.install.iter().map(|how| format!("install it: {how}")));
            return Err(error.hint("see which harnesses you have: agentmux doctor"));
        }
        if autonomy == Autonomy::Supervised && !self.supervised {
            let message = format!("profile {} cannot be made to ask before it acts", self.name);
            return Err(Error::new(message).hint("use --autonomy cautious, or another profile"));
        }
        Ok(())
    }

    /// What the sandbox must allow for the harness to run.
    pub fn grants(&self, host_env: &Environment) -> Grants {
        let read = self.allow_read.iter().filter_map(|path| host_path(path, host_env));
        Grants {
            read: read
                .filter(|path| path.is_absolute())
                .chain(self.find_program(host_env))
                .collect(),
            env: host_env.keys().filter(|name| self.allows_env(name)).cloned().collect(),
            ..Grants::default()
        }
    }

    /// The variable or the file by which the user is logged in.
    pub fn logged_in_by(&self, host_env: &Environment) -> Option<String> {
        let is_set = |name: &&String| host_env.get(*name).is_some_and(|value| !value.is_empty());
        let file = || Some(super::Login::of(self, host_env)?.existing()?.display().to_string());
        self.login_env.iter().find(is_set).cloned().or_else(file)
    }

    pub(super) fn allows_env(&self, name: &str) -> bool {
        self.allow_env.iter().chain(&self.login_env).any(|allowed| is_named(allowed, name))
    }
}

/// Expands a leading `~` or `${NAME:-default}` with the user's environment.
pub(super) fn host_path(text: &str, host_env: &Environment) -> Option<PathBuf> {
    let variable = |name: &str| host_env.get(name).filter(|value| !value.is_empty());
    let below = |start: &Path, rest: &str| match rest.trim_start_matches('/') {
        "" => start.to_owned(),
        rest => start.join(rest),
    };
    if let Some((choice, rest)) = text.strip_prefix("${").and_then(|text| text.split_once('}')) {
        let (name, default) = choice.split_once(":-").unzip();
        let start = match variable(name.unwrap_or(choice)) {
            Some(value) => PathBuf::from(value),
            None => host_path(default?, host_env)?,
        };
        return Some(below(&start, rest));
    }
    match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => Some(below(Path::new(variable("HOME")?), rest)),
        None => Some(PathBuf::from(text)),
    }
}
