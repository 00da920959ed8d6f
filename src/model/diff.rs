//! A difference between two snapshots, as clients show it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::counted;
use super::{SnapshotId, words};

/// The size of a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

impl fmt::Display for Stat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, +{} -{}", counted(self.files, "file"), self.added, self.removed)
    }
}

impl Stat {
    pub fn of(files: &[FileChange]) -> Self {
        Self {
            files: files.len(),
            added: files.iter().map(|file| file.added).sum(),
            removed: files.iter().map(|file| file.removed).sum(),
        }
    }
}

words! {
    /// What happened to a file.
    Change {
        Added = "added",
        Modified = "modified",
        Renamed = "renamed",
        Deleted = "deleted",
    }
}

/// One changed file, without its lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    /// Where a renamed file was.
    pub old_path: Option<String>,
    pub change: Change,
    /// Git's file modes, with 0 for a side on which the file does not exist.
    pub old_mode: u32,
    pub new_mode: u32,
    pub binary: bool,
    pub added: usize,
    pub removed: usize,
    /// Why this file deserves a closer look, such as "runs in CI".
    pub caution: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hunk {
    pub old_start: u32,
    pub new_start: u32,
    /// The enclosing function or section, where git found one.
    pub heading: String,
    pub lines: Vec<Line>,
}

/// A line of a hunk, without its line ending.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Line {
    #[serde(rename = " ")]
    Context(String),
    #[serde(rename = "+")]
    Added(String),
    #[serde(rename = "-")]
    Removed(String),
    /// The line before this one ends the file without a line break.
    #[serde(rename = "\\")]
    NoNewline,
}

/// One of an agent's commits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitSummary {
    pub id: SnapshotId,
    pub subject: String,
}

words! {
    /// How a snapshot's changes join the target branch.
    #[derive(Default)]
    Strategy {
        /// One commit
        #[default]
        Squash = "squash",
        /// A merge commit, which keeps the agent's commits
        Merge = "merge",
        /// The agent's commits, replayed
        Rebase = "rebase",
    }
}
