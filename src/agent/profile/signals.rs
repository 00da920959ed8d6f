//! The `[signals]` table of a profile: how to tell what a harness is doing, and its keys.

use std::collections::BTreeMap;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::terminal::Key;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Signals {
    pub keys: Keys,
    /// The first rule that fits a hook decides.
    pub hooks: Vec<HookRule>,
    pub payload: Payload,
    /// Whether OSC 9;4 progress spans the harness's turns.
    pub progress: bool,
    pub title: TitleRules,
    pub screen: ScreenRules,
}

impl Signals {
    pub fn has_hook(&self, meaning: Meaning) -> bool {
        self.hooks.iter().any(|rule| rule.means == meaning)
    }

    /// Whether nothing but OSC 7501 could ever say that the harness is idle.
    pub fn is_blind(&self) -> bool {
        self.hooks.is_empty()
            && !self.progress
            && self.title.idle.is_none()
            && self.screen.composer.is_none()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keys {
    pub approve: Vec<Key>,
    /// Refuses a permission or dismisses a question.
    pub reject: Vec<Key>,
    pub interrupt: Vec<Key>,
    /// Empties the composer, for a harness that puts an interrupted prompt back there.
    pub clear: Vec<Key>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookRule {
    pub event: String,
    /// Values that the payload must hold, by JSON pointer.
    #[serde(default, rename = "if")]
    pub conditions: BTreeMap<String, Value>,
    pub means: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// The harness has started and waits for a prompt.
    Ready,
    Working,
    /// A tool call that may or may not need permission.
    Tool,
    Permission,
    Question,
    Finished,
    Failed,
    Interrupted,
    /// An error after which the harness may try again.
    Error,
}

/// Where a hook's payload keeps things, as JSON pointers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Payload {
    pub conversation: Option<String>,
    pub tool: Option<String>,
    pub input: Option<String>,
    pub message: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TitleRules {
    pub blocked: Option<Pattern>,
    pub working: Option<Pattern>,
    pub idle: Option<Pattern>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScreenRules {
    /// A permission dialog, from its top down to the choice that `keys.approve` takes.
    pub permission: Option<Pattern>,
    pub working: Option<Pattern>,
    /// The box in which prompts are typed. The group `draft` is its text.
    pub composer: Option<Pattern>,
    /// A notice at start-up that the profile itself causes, and that Enter passes.
    pub notice: Option<Pattern>,
}

/// A regular expression in which `^` and `$` match at every line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        RegexBuilder::new(&text).multi_line(true).build().map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

/// Whether there is a rule and it matches.
pub fn fits(rule: &Option<Pattern>, text: &str) -> bool {
    rule.as_ref().is_some_and(|pattern| pattern.0.is_match(text))
}
