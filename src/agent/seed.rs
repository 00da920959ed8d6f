//! Fills a session's private HOME from the user's own settings, so the harness feels like theirs.
//!
//! A confined session gets no secret from those settings unless its profile grants it. What a
//! session has changed since is left as it is.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use walkdir::WalkDir;

use super::document::{self, Syntax};
use super::launch::resolved;
use super::profile::host_path;
use super::redact::{is_opaque, is_secret};
use super::{LaunchOptions, Login, Profile};
use crate::error::{Context, Error, Result};
use crate::os::files::{open_untrusted, read_bounded, read_regular, write_untrusted};

/// The most that is copied of one folder, such as the user's skills.
const MAX_FOLDER_BYTES: u64 = 64 << 20;
const MAX_FOLDER_FILES: usize = 5_000;

/// Tables whose keys are named by the user, so that a name need not betray a secret.
const VARIABLE_TABLES: &[&str] = &["env", "environment", "headers", "http_headers"];

/// The keys under which the harnesses list MCP servers.
const SERVER_TABLES: &[&str] = &["mcpServers", "mcp_servers", "mcp"];

/// One `[[copy]]` entry of a profile.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seed {
    /// A folder of the user's.
    from: String,
    /// A folder below the private HOME.
    to: PathBuf,
    /// Files and folders in `from`.
    names: Vec<String>,
    /// A table of settings by folder. Only the checkout's are copied, and become the workspace's.
    projects: Option<String>,
}

/// Copies settings, skills and the login. Returns what the user should be told.
pub fn seed(profile: &Profile, options: &LaunchOptions) -> Result<Vec<String>> {
    let home = options.paths.home();
    let mut notes = Vec::new();
    for seed in &profile.copy {
        let Some(folder) = host_path(&seed.from, &options.host_env) else { continue };
        for name in &seed.names {
            let (source, target) = (folder.join(name), seed.to.join(name));
            if !source.exists() || fs::symlink_metadata(home.join(&target)).is_ok() {
                continue;
            }
            let copied = match Syntax::of(&source) {
                Some(syntax) => seed
                    .settings(profile, options, &source, syntax, &mut notes)
                    .and_then(|text| write_untrusted(&home, &target, text.as_bytes())),
                None => copy_tree(&source, &home, &target, true),
            };
            notes.extend(
                copied.err().map(|error| format!("left out {}: {error}", source.display())),
            );
        }
    }
    match &profile.skills_folder {
        Some(folder) => profile.skills.iter().try_for_each(|skill| {
            let target = folder.join(skill.file_name().unwrap_or_default());
            // A repository's skill could link to any file of the user's.
            copy_tree(skill, &home, &target, false)
                .with_context(|| format!("cannot copy the skill {}", skill.display()))
        })?,
        None if profile.skills.is_empty() => {}
        None => notes.push(format!("{} cannot be given skills", profile.harness)),
    }
    if let Some(login) = Login::of(profile, &options.host_env) {
        login.share(&[home])?;
    }
    Ok(notes)
}

impl Seed {
    /// The session's version of one settings file.
    fn settings(
        &self,
        profile: &Profile,
        options: &LaunchOptions,
        source: &Path,
        syntax: Syntax,
        notes: &mut Vec<String>,
    ) -> Result<String> {
        let mut settings = syntax.parse(&read_regular(source, document::MAX_BYTES)?)?;
        let fields = settings.as_object_mut().context("it is not a table")?;
        if let Some(Value::Object(projects)) =
            self.projects.as_ref().and_then(|key| fields.get_mut(key))
        {
            let own = options.checkout.as_ref().and_then(|path| projects.remove(&resolved(path)));
            *projects = Map::from_iter(own.map(|own| (resolved(&options.workspace), own)));
        }
        let mut withheld = Vec::new();
        if options.confined {
            withhold_secrets(profile, "", &mut settings, &mut withheld);
        }
        if !withheld.is_empty() {
            notes.push(format!(
                "left out of {} for holding a secret: {}; to grant one, name it in `keep_secrets` \
                 of your {} profile",
                source.display(),
                withheld.join(", "),
                profile.harness,
            ));
        }
        syntax.print(&settings)
    }
}

/// Removes secrets from the value of the key `name`, and lists the keys that held them.
fn withhold_secrets(profile: &Profile, name: &str, value: &mut Value, withheld: &mut Vec<String>) {
    let granted = |key: &str| profile.keep_secrets.iter().any(|kept| kept == key);
    match value {
        Value::Object(fields) => fields.retain(|key, field| {
            if granted(key) || (name == "env" && profile.allows_env(key)) {
                return true;
            }
            let before = withheld.len();
            withhold_secrets(profile, key, field, withheld);
            let secret = field.as_str().is_some_and(|text| {
                is_secret(key, text) || (VARIABLE_TABLES.contains(&name) && is_opaque(text))
            });
            // A server that has lost part of its command line or its token would only fail.
            let broken = SERVER_TABLES.contains(&name) && withheld.len() > before;
            if secret || broken {
                withheld.truncate(before);
                withheld.push(key.clone());
            }
            !(secret || broken)
        }),
        Value::Array(items) => {
            let mut flag = String::new();
            items.retain_mut(|item| {
                withhold_secrets(profile, name, item, withheld);
                let Some(text) = item.as_str() else { return true };
                let secret = is_secret(&flag, text);
                flag = if text.starts_with('-') { text.to_owned() } else { String::new() };
                withheld.extend(secret.then(|| name.to_owned()));
                !secret
            });
        }
        _ => {}
    }
}

/// Copies a file or a folder, without hidden files, which is where secrets and histories live.
fn copy_tree(source: &Path, home: &Path, target: &Path, follow_links: bool) -> Result<()> {
    let wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules")
    };
    let walk = WalkDir::new(source).follow_links(follow_links).into_iter().filter_entry(wanted);
    let files = walk.flatten().filter(|entry| entry.path().is_file());
    let files = files.filter(|entry| follow_links || !entry.path_is_symlink());
    let files: Vec<_> = files.take(MAX_FOLDER_FILES + 1).collect();
    let bytes: u64 =
        files.iter().flat_map(|file| file.path().metadata()).map(|file| file.len()).sum();
    if files.len() > MAX_FOLDER_FILES || bytes > MAX_FOLDER_BYTES {
        let megabytes = MAX_FOLDER_BYTES >> 20;
        return Err(Error::new(format!(
            "it holds over {MAX_FOLDER_FILES} files or {megabytes} MB"
        )));
    }
    for entry in files {
        let target: PathBuf = target.iter().chain(entry.path().strip_prefix(source)?).collect();
        let file = File::open(entry.path())?;
        let executable = file.metadata()?.permissions().mode() & 0o100 != 0;
        write_untrusted(home, &target, &read_bounded(file, MAX_FOLDER_BYTES)?)?;
        if executable {
            open_untrusted(home, &target)?.set_permissions(Permissions::from_mode(0o700))?;
        }
    }
    Ok(())
}
