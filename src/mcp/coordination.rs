//! Tools that reach the person, or the workflow that the session is a step of.

use clap::Args;

use super::Context;
use crate::error::{ErrorKind, Result};
use crate::protocol::{agent, workflow as calls};
use crate::workflow::{self, Ruling};

const UNANSWERED: &str = "No answer yet. The question stays in the inbox. End your turn, and the \
    answer will come as your next prompt.";

/// Ask the person a question, and get their answer
#[derive(Args)]
#[command(after_help = "If this command is gone by then, the answer comes as a prompt.")]
pub struct Ask {
    #[arg(allow_hyphen_values = true)]
    question: String,
}

impl Ask {
    pub async fn run(self, context: &Context) -> Result<String> {
        let server = context.connect().await?;
        let answer = tokio::select! {
            // The question is put even if the caller has hung up already.
            biased;
            answer = server.call(agent::Ask { question: self.question }) => answer,
            () = context.given_up() => return Ok(UNANSWERED.to_owned()),
        };
        let answer = answer.map_err(|error| match error.kind {
            ErrorKind::Disconnected => {
                error.hint("the question stays open; its answer will come as a prompt")
            }
            _ => error,
        })?;
        context.on_delivery(async move { server.call(agent::Heard).await });
        Ok(answer)
    }
}

/// Add a line about your progress to the workflow's timeline
#[derive(Args)]
pub struct Report {
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl Report {
    pub async fn run(self, context: &Context) -> Result<String> {
        context.insist(calls::Report { text: self.text }).await?;
        Ok(String::new())
    }
}

/// Give this turn's verdict to the workflow
#[derive(Args)]
pub struct Verdict {
    result: Ruling,
    /// A line that says why
    #[arg(short = 'm', long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: Option<String>,
    /// More, for the steps that follow
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    detail: Option<String>,
}

impl Verdict {
    pub async fn run(self, context: &Context) -> Result<String> {
        let Self { result, summary, detail } = self;
        context.insist(calls::GiveVerdict(workflow::Verdict { result, summary, detail })).await?;
        Ok(String::new())
    }
}
