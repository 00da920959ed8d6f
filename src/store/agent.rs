//! What is kept about a session's agent.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::agent::Saved;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentRecord {
    /// The prompt that the session was made with, until a launch has carried it.
    pub first_prompt: Option<String>,
    /// The harness's id for the conversation, once there is one to resume.
    pub conversation: Option<String>,
    /// Which of a workflow step's conversations that is.
    pub conversation_number: Option<u32>,
    /// Stored before the agent is started, so that the next server can take over from any point.
    pub launching: Option<Launching>,
    pub driver: Option<Saved>,
    /// Prompts in the order in which the agent is to get them.
    pub queue: VecDeque<QueuedPrompt>,
    pub last_prompt_id: u64,
    /// How many turns have ended.
    pub turns: u32,
    /// A turn has ended, and nobody has looked at the session since.
    pub unseen: bool,
    /// A line about how the last turn failed, until the next begins.
    pub failure: Option<String>,
    pub tokens: u64,
    pub max_tokens: Option<u64>,
    /// What a person has since allowed in its place.
    pub raised_limit: Option<u64>,
    /// The budget interrupted a turn.
    pub cut_short: bool,
    /// A question from `agent ask` is open.
    pub asking: bool,
}

/// What holds once the agent's program runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Launching {
    pub conversation: Option<String>,
    /// The first prompt, if the command line cannot carry it.
    pub unsent_prompt: Option<String>,
    pub driver: Saved,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct QueuedPrompt {
    pub id: u64,
    pub text: String,
}

impl AgentRecord {
    pub fn limit(&self) -> Option<u64> {
        self.raised_limit.or(self.max_tokens)
    }

    pub fn is_over_budget(&self) -> bool {
        self.limit().is_some_and(|limit| self.tokens > limit)
    }

    /// Whether it waits for a person, whatever its own signals say.
    pub fn is_held(&self) -> bool {
        self.asking || self.is_over_budget()
    }

    pub fn next_prompt(&self) -> Option<QueuedPrompt> {
        self.queue.front().filter(|_| !self.is_over_budget()).cloned()
    }

    /// Gives a prompt the next id. The caller chooses its place in the queue.
    pub fn number(&mut self, text: String) -> QueuedPrompt {
        self.last_prompt_id += 1;
        QueuedPrompt { id: self.last_prompt_id, text }
    }
}
