//! The user's `config.toml`. Every key has a default, so the file need not exist.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::hosts::{HostConfig, HostName};
use super::memory::{MemoryConfig, WebConfig};
use super::remote::RemoteConfig;
use super::sandbox::SandboxConfig;
use super::{parse_toml, read_text};
use crate::error::Result;
use crate::model::{Autonomy, words};
use crate::os::Paths;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The profile of a new session. Without one, the first harness that is installed.
    pub profile: Option<String>,
    pub autonomy: Autonomy,
    /// Standing preferences, given to every agent.
    pub instructions: Option<String>,
    /// Whether agents are given the code index.
    pub index: bool,
    pub theme: String,
    pub mouse: bool,
    /// Lines of history kept for each pane.
    pub history: usize,
    /// The most agents of workflows that work at once. The rest are queued.
    pub max_agents: std::num::NonZeroUsize,
    pub hosts: BTreeMap<HostName, HostConfig>,
    pub keys: Keys,
    pub notifications: Notifications,
    pub remote: RemoteConfig,
    pub runs: RunsConfig,
    pub sandbox: SandboxConfig,
    pub memory: MemoryConfig,
    pub web: WebConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            profile: None,
            autonomy: Autonomy::default(),
            instructions: None,
            index: true,
            theme: "terminal".to_owned(),
            mouse: true,
            history: 50_000,
            max_agents: const { std::num::NonZeroUsize::new(10).expect("it is not zero") },
            hosts: BTreeMap::new(),
            keys: Keys::default(),
            notifications: Notifications::default(),
            remote: RemoteConfig::default(),
            runs: RunsConfig::default(),
            sandbox: SandboxConfig::default(),
            memory: MemoryConfig::default(),
            web: WebConfig::default(),
        }
    }
}

impl Config {
    pub fn load(paths: &Paths) -> Result<Self> {
        read_text(&paths.config_file())?
            .map_or_else(|| Ok(Self::default()), |file| parse_toml(&file))
    }
}

words! {
    /// Whose keys copy mode uses.
    CopyKeys {
        Vi = "vi",
        Emacs = "emacs",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    pub prefix: Option<toml::Spanned<String>>,
    /// Without a choice, it follows `VISUAL` and `EDITOR`, as in tmux.
    pub copy_mode: Option<CopyKeys>,
    /// Commands by the key that follows the prefix.
    pub bind: BTreeMap<toml::Spanned<String>, toml::Spanned<String>>,
    /// Commands by a key inside the views that have them.
    pub view: BTreeMap<toml::Spanned<String>, toml::Spanned<String>>,
    /// Commands by a key that needs no prefix.
    pub direct: BTreeMap<toml::Spanned<String>, toml::Spanned<String>>,
}

/// How many finished runs are kept, among those that need nobody any more.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunsConfig {
    /// As sessions.
    pub listed: std::num::NonZeroUsize,
    /// As archives, of each workflow in each repository.
    pub archived: u32,
}

impl Default for RunsConfig {
    fn default() -> Self {
        let listed = const { std::num::NonZeroUsize::new(20).expect("it is not zero") };
        Self { listed, archived: 100 }
    }
}

/// What happens when an agent that nobody is looking at blocks or finishes.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notifications {
    pub bell: bool,
    /// Ask the terminal for a desktop notification, which works over SSH.
    pub terminal: bool,
    /// A shell command that the server runs, with the text in its environment.
    pub command: Option<String>,
}

impl Default for Notifications {
    fn default() -> Self {
        Self { bell: true, terminal: true, command: None }
    }
}
