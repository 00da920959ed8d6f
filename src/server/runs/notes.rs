//! The notes that travel between steps. A step's folder is its agent's to write, so it is untrusted.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::os::{SessionPaths, files};
use crate::session::Session;
use crate::workflow::Verdict;

const VERDICT: &str = "verdict.json";
const HANDOFF: &str = "handoff.md";
/// A step's last words, which stand in for a hand-off that it did not write.
const ANSWER: &str = "answer.md";
const PATCH: &str = "changes.patch";
const MAX_NOTE_BYTES: u64 = 64 << 10;

/// The folder that steps know as `WF_BLACKBOARD`.
pub fn folder(run: &Session) -> PathBuf {
    folder_in(&run.paths)
}

pub fn folder_in(run: &SessionPaths) -> PathBuf {
    run.root.join("notes")
}

pub fn create(folder: &Path, task: &str) -> Result<()> {
    files::create_private_dir(folder)?;
    files::replace(&folder.join("task.md"), format!("{}\n", task.trim_end()).as_bytes())
}

/// One step's folder. Every method blocks.
pub struct Notes {
    root: PathBuf,
    step: PathBuf,
}

impl Notes {
    pub fn new(root: &Path, step: &str) -> Self {
        Self { root: root.to_owned(), step: step.into() }
    }

    fn read(&self, name: &str) -> io::Result<String> {
        let mut bytes = Vec::new();
        files::open_untrusted(&self.root, &self.step.join(name))?
            .take(MAX_NOTE_BYTES)
            .read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn write(&self, name: &str, contents: &[u8]) -> Result<()> {
        files::write_untrusted(&self.root, &self.step.join(name), contents)
    }

    /// Call it only while the step has no process, since it goes by path.
    fn remove(&self, name: &str) -> Result<()> {
        let path = self.root.join(&self.step).join(name);
        match std::fs::symlink_metadata(&path) {
            Ok(found) if found.is_dir() => files::remove_tree(&path),
            Ok(_) => std::fs::remove_file(&path)
                .with_context(|| format!("cannot remove {}", path.display())),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(cause) => Err(cause).with_context(|| format!("cannot look at {}", path.display())),
        }
    }

    /// Makes sure that no verdict from before counts, nor a hand-off if the step `starts_afresh`.
    pub fn clear(&self, starts_afresh: bool) -> Result<()> {
        let stale: &[&str] =
            if starts_afresh { &[VERDICT, ANSWER, HANDOFF] } else { &[VERDICT, ANSWER] };
        stale.iter().try_for_each(|name| self.remove(name))
    }

    /// The verdict, or why there is none.
    pub fn verdict(&self) -> Result<Verdict, String> {
        match self.read(VERDICT) {
            Ok(text) => Verdict::parse(&text).map_err(|error| error.message),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err("the turn gave no verdict".to_owned())
            }
            Err(cause) => Err(format!("cannot read {VERDICT}: {cause}")),
        }
    }

    pub fn set_verdict(&self, verdict: &Verdict) -> Result<()> {
        let json = serde_json::to_vec(verdict)?;
        files::read_bounded(&json[..], MAX_NOTE_BYTES).context("cannot take the verdict")?;
        self.write(VERDICT, &json)
    }

    pub fn set_answer(&self, text: &str) -> Result<()> {
        self.remove(ANSWER).and_then(|()| self.write(ANSWER, text.as_bytes()))
    }

    pub fn set_patch(&self, patch: &[u8]) -> Result<()> {
        self.remove(PATCH).and_then(|()| self.write(PATCH, patch))
    }

    /// What the step has to say to those after it.
    pub fn handoff(&self) -> String {
        let detail = self.verdict().ok().and_then(|verdict| verdict.detail);
        let handoff = self.read(HANDOFF).or_else(|_| self.read(ANSWER)).ok();
        detail.into_iter().chain(handoff).collect::<Vec<_>>().join("\n\n")
    }
}
