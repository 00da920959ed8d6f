//! `agentmux issue`

use clap::{Args, Subcommand};

use super::arguments::{self, here};
use super::pr::Listing;
use super::table::{self, cell, styled};
use super::{connection, output};
use crate::error::Result;
use crate::github::IssueSummary;
use crate::model::text::{headline, visible_line};
use crate::protocol::publish::{CreateIssue, ListIssues};

const TITLE_CHARS: usize = 80;

/// List and file this repository's issues on GitHub
#[derive(Args)]
#[command(after_help = "\
Examples:
  agentmux issue list
  agentmux issue create \"Login loops on Safari\" -b - <notes.md
  agentmux new --issue 12")]
pub struct Issue {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List the open issues
    List(Listing),
    /// File an issue, and print its address
    Create {
        /// One line
        title: String,
        /// The description; - reads stdin
        #[arg(short, long, allow_hyphen_values = true)]
        body: Option<String>,
    },
}

impl Issue {
    pub async fn run(self) -> Result<()> {
        match self.action {
            Action::List(Listing { limit, format }) => {
                let issues =
                    connection::call(ListIssues { here: here()?, limit: limit.into() }).await?;
                if format.json { output::json(&issues) } else { print(&issues) }
            }
            Action::Create { title, body } => {
                let body = arguments::optional_text(body)?.unwrap_or_default();
                let issue = connection::call(CreateIssue { here: here()?, title, body }).await?;
                output::say(format!(
                    "filed #{0}; start on it: agentmux new --issue {0}",
                    issue.number
                ));
                output::line(visible_line(&issue.url))
            }
        }
    }
}

fn print(issues: &[IssueSummary]) -> Result<()> {
    if issues.is_empty() {
        output::say("no issue is open; file one: agentmux issue create TITLE");
        return Ok(());
    }
    let rows = issues.iter().map(|issue| {
        let labels = styled(issue.labels.join(", "), output::dim());
        [cell(format!("#{}", issue.number)), cell(headline(&issue.title, TITLE_CHARS)), labels]
    });
    table::print(["ISSUE", "TITLE", "LABELS"], rows)
}
