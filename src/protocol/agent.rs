//! Calls to and about a session's agent.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Target, calls};
use crate::agent::Explanation;
use crate::model::transcript::{self, ContextFill, Entry};
use crate::model::{Environment, SessionName, State};

calls! {
    writes "agent.send": SendPrompt => Sent;
    reads "agent.transcript": Transcript => Vec<Entry>;
    reads "agent.usage": Usage => Vec<SessionUsage>;
    reads "agent.explain": Explain => Explained;
    reads "profile.list": ListProfiles => Vec<String>;
    steers "agent.hook": Hook => ();
    steers "agent.ask": Ask => String;
    steers "agent.heard": Heard => ();
}

/// Gives the agent a prompt, or the answer to its question.
#[derive(Debug, Serialize, Deserialize)]
pub struct SendPrompt {
    pub session: Target,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sent {
    /// The agent is busy, and gets the prompt when it is ready.
    pub queued: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Transcript {
    pub session: Target,
    /// Only so many entries from the end.
    pub last: Option<usize>,
}

/// What one session, or each, has used. Those that report no tokens are left out.
#[derive(Debug, Serialize, Deserialize)]
pub struct Usage {
    pub session: Option<Target>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SessionUsage {
    pub name: SessionName,
    pub profile: String,
    /// The sum of the counts, which is what a budget goes by.
    pub tokens: u64,
    #[serde(flatten)]
    pub total: transcript::Usage,
    pub max_tokens: Option<u64>,
    pub context: Option<ContextFill>,
    pub days: BTreeMap<Date, transcript::Usage>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Explain {
    pub session: Target,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Explained {
    pub state: State,
    /// Why, where the agent's own signals are not the whole story.
    pub reason: Option<String>,
    /// What those signals say, while the agent runs.
    pub agent: Option<Explanation>,
}

/// The names of the profiles that could start an agent in a folder, the default first.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListProfiles {
    pub cwd: PathBuf,
    pub env: Environment,
}

/// Puts a question in the inbox, and waits for the answer. Only a session's own socket takes it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Ask {
    pub question: String,
}

/// Confirms that an answer reached whoever asked.
#[derive(Debug, Serialize, Deserialize)]
pub struct Heard;

/// A harness's hook has fired. Only a session's own socket takes this call.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hook {
    pub event: String,
    /// What the harness passed to the hook, which is usually JSON.
    pub payload: String,
}
