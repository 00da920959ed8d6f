//! What an agent concludes at the end of a turn.

use serde::{Deserialize, Serialize};

use crate::error::{Context, Result};
use crate::model::text::headline;
use crate::model::words;

words! {
    Ruling {
        /// The goal is met
        Done = "done",
        /// The work needs changes
        Revise = "revise",
        /// It cannot go on without a person
        Blocked = "blocked",
    }
}

/// The contents of a `verdict.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub result: Ruling,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Verdict {
    pub fn parse(text: &str) -> Result<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .context("verdict.json is not valid")
    }

    /// The ruling, and its summary if it has one.
    pub fn line(&self) -> String {
        match self.summary.as_deref().map(|summary| headline(summary, 200)) {
            Some(summary) if !summary.is_empty() => format!("{}: {summary}", self.result),
            _ => self.result.to_string(),
        }
    }
}
