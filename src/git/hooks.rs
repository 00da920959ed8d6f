//! The user's commit hooks, copied so that they can run in a sandbox.
//!
//! They come from the checkout as it is before a landing, so a change cannot excuse itself.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Source;
use super::changes::as_text;
use super::command::records;
use super::source::Settings;
use crate::error::{Context, Result};
use crate::model::Environment;
use crate::os::files::is_program;

/// The hooks that can refuse a commit, in the order that git runs them.
const CHECKING: [&str; 2] = ["pre-commit", "commit-msg"];
/// Git's statuses for having no hooks, and for being too old to list them, or so to run them.
const NOTHING_TO_LIST: [i32; 2] = [1, 129];

#[derive(Clone, Debug)]
pub struct Hook {
    pub event: &'static str,
    /// The name under which git's configuration defines it, unless it is a file.
    pub name: Option<String>,
    /// For a shell at the top of a checkout.
    pub command: String,
}

#[derive(Clone, Debug)]
pub struct Hooks {
    /// In the order that git runs them.
    pub list: Vec<Hook>,
    /// The folder that holds the hook files and what they call, if there are any.
    folder: Option<PathBuf>,
    /// Where that folder belongs, from the top of a checkout.
    pub place: PathBuf,
}

impl Source {
    pub fn commit_hooks(&self, env: &Environment) -> Result<Hooks> {
        let settings = self.settings(env)?;
        let configured = settings.path("core.hookspath", self, env);
        let mut folder = configured.unwrap_or_else(|| self.git_dir.join("hooks"));
        let inside = folder.strip_prefix(&self.root).ok().filter(|inside| {
            inside.file_name().is_some() && inside.iter().all(|name| name != "..")
        });
        let mut place = inside.unwrap_or(Path::new(".git/hooks")).to_owned();
        let mut list = Vec::new();
        for event in CHECKING {
            list.extend(self.configured_hooks(event, &settings, env)?);
            if is_program(&folder.join(event)) {
                let file = format!("./{}/{event}", place.display());
                list.push(Hook { event, name: None, command: shlex::try_quote(&file)?.into() });
            }
        }
        // Husky's hooks, in `.husky/_`, only call the real ones in the folder above.
        if place.ends_with("_") && place.iter().count() > 1 {
            folder.pop();
            place.pop();
        }
        let folder = list.iter().any(|hook| hook.name.is_none()).then_some(folder);
        Ok(Hooks { list, folder, place })
    }

    fn configured_hooks(
        &self,
        event: &'static str,
        settings: &Settings,
        env: &Environment,
    ) -> Result<Vec<Hook>> {
        if !settings.names().any(|name| name.starts_with("hook.")) {
            return Ok(Vec::new());
        }
        let list = self.query(env).args(["hook", "list", "-z", event]);
        let listed = list.answer_unless(&NOTHING_TO_LIST)?.unwrap_or_default();
        // Disabled hooks and the hook file are listed too, under words that name no setting.
        let hook = |name: String| {
            let command = settings.get(&format!("hook.{name}.command"))?.to_owned();
            Some(Hook { event, name: Some(name), command })
        };
        Ok(records(&listed).map(as_text).filter_map(hook).collect())
    }
}

impl Hooks {
    /// Lays the files out below `top` as they lie in a checkout.
    pub fn copy_to(&self, top: &Path) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let copy = || -> Result<()> {
            for entry in WalkDir::new(folder) {
                let entry = entry?;
                let copy = top.join(&self.place).join(entry.path().strip_prefix(folder)?);
                // A link that has landed could lead to a secret, so only those to programs count.
                let is_plain = entry.file_type().is_file() || is_program(entry.path());
                if entry.path().is_dir() {
                    fs::create_dir_all(copy)?;
                } else if is_plain {
                    fs::copy(entry.path(), copy)?;
                }
            }
            Ok(())
        };
        copy().context("cannot copy your commit hooks")
    }
}
