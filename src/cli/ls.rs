//! `agentmux ls`

use clap::Args;
use crossterm::style::{Color, ContentStyle};

use super::arguments::Format;
use super::hosts::listing::{self, Part, Reach};
use super::output;
use super::table::{Cell, cell, spare, styled};
use crate::client::Client;
use crate::error::Result;
use crate::model::text::{compact, counted, headline};
use crate::model::{SandboxKind, State};
use crate::protocol::session::{List, ListArchived, Overview, SessionInfo};

/// List sessions, and what each waits for
#[derive(Args)]
#[command(aliases = ["list", "status"])]
pub struct Ls {
    /// List removed sessions, which `restore` brings back
    #[arg(long)]
    archived: bool,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    format: Format,
}

impl Ls {
    pub async fn run(self) -> Result<()> {
        let (archived, json, mut is_empty) = (self.archived, self.format.json, true);
        let ask = async move |server: &Client| match archived {
            true => {
                Ok(Overview { sessions: server.call(ListArchived).await?, ..Overview::default() })
            }
            false => server.call(List { refresh: true }).await,
        };
        let show = |parts: Vec<Part>| {
            let sessions: Vec<(&Part, &SessionInfo)> = (parts.iter())
                .flat_map(|part| part.overview.sessions.iter().map(move |session| (part, session)))
                .collect();
            is_empty &= sessions.is_empty();
            if json {
                return listing::print_json(&sessions);
            }
            let headings = ["NAME", "STATE", "PROFILE", "BRANCH", "CHANGES", "TOKENS", "WAITS FOR"];
            listing::print_table(headings, &sessions, row)
        };
        self.reach.list(ask, json, show).await?;
        if is_empty && !json {
            output::say(if archived {
                "No removed sessions."
            } else {
                "No sessions. Start one: agentmux new \"a task\""
            });
        }
        Ok(())
    }
}

fn row(part: &Part, session: &SessionInfo) -> [Cell; 7] {
    let stat = session.stat;
    let unconfined = if session.sandbox == SandboxKind::None { " (unconfined)" } else { "" };
    let request = part.overview.requests.iter().find(|request| request.session_id == session.id);
    let waits_for = request
        .map(|request| {
            let id = part.qualified(request.id);
            format!("{} {id}: {}", request.kind, headline(&request.summary, 60))
        })
        .or_else(|| {
            (session.queued > 0).then(|| format!("{} queued", counted(session.queued, "prompt")))
        });
    let warning = session.warnings.first().map(|warning| format!("! {warning}"));
    [
        cell(part.qualified(&session.name)),
        state(session),
        cell(format!("{}{unconfined}", session.profile)),
        spare(session.branch.as_deref().unwrap_or_default()),
        cell(if stat.files > 0 {
            format!("+{} -{}", stat.added, stat.removed)
        } else {
            String::new()
        }),
        spare(if session.tokens > 0 { compact(session.tokens) } else { String::new() }),
        cell(waits_for.into_iter().chain(warning).collect::<Vec<_>>().join("  ")),
    ]
}

fn state(session: &SessionInfo) -> Cell {
    match (session.state, session.exit_code) {
        (State::Exited, _) if session.was_stopped() => cell("stopped"),
        (State::Exited, Some(code @ 1..)) => {
            styled(format!("exited {code}"), output::color(Color::DarkRed))
        }
        (state @ State::Blocked, _) => styled(state, output::color(Color::DarkYellow)),
        (state @ State::Done, _) => styled(state, output::color(Color::DarkGreen)),
        (state @ State::Working, _) => styled(state, output::color(Color::DarkCyan)),
        (state, _) => styled(state, ContentStyle::new()),
    }
}
