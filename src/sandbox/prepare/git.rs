//! The git configuration of the private HOME: who commits, and no credentials or signing.

use std::path::Path;
use std::process::Stdio;

use super::Draft;
use super::environment::holds_credentials;
use crate::config::read_text;
use crate::error::Result;
use crate::os::process::command_in;

const IDENTITY: [&str; 2] = ["user.name", "user.email"];
const KEYS: &[&str] = &[
    "core.autocrlf",
    "core.eol",
    "init.defaultbranch",
    "pull.rebase",
    "merge.conflictstyle",
    "http.proxy",
    "http.sslcainfo",
    "filter.lfs.clean",
    "filter.lfs.smudge",
    "filter.lfs.process",
    "filter.lfs.required",
];

/// Asks git itself, so that includes and the repository's own identity count.
pub(super) fn carry_over(draft: &mut Draft) -> Result<()> {
    let plan = draft.plan;
    let mut command = command_in("git", &plan.host_env);
    command.args(["config", "--list", "--null"]);
    let listing = command.current_dir(&plan.repository).stdin(Stdio::null()).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);

    let mut config = String::new();
    let mut ignores = plan.host_folder("", ".config/git/ignore");
    let fallback = [("user.name", "agentmux"), ("user.email", "agentmux@localhost")];
    let configured = listing.split('\0').filter_map(|entry| entry.split_once('\n'));
    let by_variable = IDENTITY.into_iter().zip(["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"]);
    let by_variable =
        by_variable.filter_map(|(key, variable)| Some((key, plan.variable(variable)?)));
    // The last value of a key is the one that git takes.
    for (key, value) in fallback.into_iter().chain(configured).chain(by_variable) {
        let identity = IDENTITY.contains(&key) && !value.is_empty();
        if identity || (KEYS.contains(&key) && !holds_credentials(value)) {
            config.push_str(&entry(key, value));
        }
        match key {
            "http.sslcainfo" => drop(draft.grant_if_harmless(Path::new(value))),
            "core.excludesfile" => ignores = plan.expand(Path::new(value)),
            _ => {}
        }
    }
    if let Some(ignores) = ignores.and_then(|path| read_text(&path).ok()?) {
        draft.write(".config/git/ignore", &ignores.text)?;
    }
    // The system's file was part of the listing, and may name a credential helper.
    draft.set("GIT_CONFIG_NOSYSTEM", "1");
    draft.write(".gitconfig", &config)
}

fn entry(key: &str, value: &str) -> String {
    let (section, name) = key.rsplit_once('.').unwrap_or_default();
    let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("[{section}]\n\t{name} = \"{value}\"\n")
}
