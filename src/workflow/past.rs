//! What is remembered of a finished run once it is no longer a session.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Meter;
use crate::model::SessionName;

/// A run as `runs --past --json` prints it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastRun {
    pub name: SessionName,
    pub workflow: String,
    /// Its first line.
    pub task: String,
    pub repo: PathBuf,
    pub started: Timestamp,
    pub budgets: Vec<Meter>,
    /// Where its notes went when the rest was deleted. Until then, it can be restored.
    pub notes: Option<PathBuf>,
}
