//! `agentmux usage`

use std::collections::BTreeMap;

use clap::Args;
use jiff::civil::Date;
use serde::Serialize;

use super::arguments::Format;
use super::completions::session_names;
use super::table::{self, Cell, cell, spare};
use super::{connection, output};
use crate::error::Result;
use crate::model::text::compact;
use crate::model::transcript::{self, ContextFill};
use crate::protocol::agent::{self, SessionUsage};

/// Show tokens, context fill and cost
#[derive(Args)]
pub struct Usage {
    /// Only this session
    #[arg(value_name = "NAME", add = session_names())]
    name: Option<String>,
    /// One row for each day, in place of each session
    #[arg(long)]
    by_day: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Day {
    day: Date,
    tokens: u64,
    #[serde(flatten)]
    usage: transcript::Usage,
}

impl Usage {
    pub async fn run(self) -> Result<()> {
        let sessions =
            connection::call(agent::Usage { session: self.name.map(Into::into) }).await?;
        let days = days(&sessions);
        let headings = |first| {
            [first, "TOKENS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST", "CONTEXT"]
        };
        match (self.by_day, self.format.json) {
            (false, true) => output::json(&sessions),
            (true, true) => output::json(&days),
            _ if sessions.is_empty() => {
                output::say("Nothing to count: only sessions of a harness report their tokens.");
                Ok(())
            }
            (false, false) => table::print(
                headings("NAME"),
                sessions.iter().map(|session| row(&session.name, session.total, session.context)),
            ),
            (true, false) => {
                table::print(headings("DAY"), days.iter().map(|day| row(day.day, day.usage, None)))
            }
        }
    }
}

fn days(sessions: &[SessionUsage]) -> Vec<Day> {
    let mut days: BTreeMap<Date, transcript::Usage> = BTreeMap::new();
    for (day, usage) in sessions.iter().flat_map(|session| &session.days) {
        *days.entry(*day).or_default() += *usage;
    }
    days.into_iter().map(|(day, usage)| Day { day, tokens: usage.total(), usage }).collect()
}

fn row(label: impl ToString, usage: transcript::Usage, context: Option<ContextFill>) -> [Cell; 8] {
    let context =
        context.map(|ContextFill { used, window }| match window.filter(|size| *size > 0) {
            Some(window) => format!("{} ({}%)", compact(used), used.saturating_mul(100) / window),
            None => compact(used),
        });
    [
        cell(label),
        cell(compact(usage.total())),
        spare(compact(usage.input)),
        spare(compact(usage.output)),
        spare(compact(usage.cache_read)),
        spare(compact(usage.cache_write)),
        cell(usage.cost.map(|cost| format!("${cost:.2}")).unwrap_or_default()),
        cell(context.unwrap_or_default()),
    ]
}
