//! What chat and the concierge can read, in lines that are short enough for a phone.

use std::fmt::Write;

use super::card;
use super::desk::{self, Desk};
use super::message::{self, Message, PAGE_BYTES};
use crate::error::{Error, Result};
use crate::model::diff::{FileChange, Hunk, Line, Stat};
use crate::model::text::{compact, counted, headline, visible_line};
use crate::model::{Request, SnapshotId};
use crate::protocol::Target;
use crate::protocol::agent::{SessionUsage, Usage};
use crate::protocol::review::{Changes, Hunks, Since};
use crate::protocol::session::{Find, SessionInfo};
use crate::protocol::workflow::{ListSchedules, ListWorkflows, ScheduleInfo};
use crate::store::run::CONCIERGE_LABEL;

const SUMMARY_CHARS: usize = 70;
const DIFF_BYTES: usize = 2 * PAGE_BYTES;
const FILES_IN_DIFF: usize = 20;
/// A file with more changed lines than this is only listed.
const MAX_FILE_LINES: usize = 5000;

fn lines<T>(items: impl IntoIterator<Item = T>, line: impl FnMut(T) -> String) -> String {
    items.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

/// What calls for a closer look comes first.
pub fn files(files: &[FileChange], most: usize) -> String {
    let mut sorted: Vec<&FileChange> = files.iter().collect();
    sorted.sort_by_key(|file| file.caution.is_none());
    let listed = lines(sorted.iter().take(most), |file| {
        let size = format!("+{} -{}", file.added, file.removed);
        let size = if file.binary { "binary" } else { &size };
        let caution = file.caution.as_ref().map(|why| format!(" ! {why}")).unwrap_or_default();
        visible_line(&format!("{} {} {size}{caution}", file.change, file.path)).into_owned()
    });
    match files.len().saturating_sub(most) {
        0 => listed,
        more => format!("{listed}\n… {}", counted(more, "more file")),
    }
}

pub fn request(Request { id, kind, session, summary, .. }: &Request) -> String {
    format!("{kind} {id} of {session}: {}", headline(&crate::agent::redact(summary), SUMMARY_CHARS))
}

fn session(session: &SessionInfo, requests: &[Request]) -> String {
    let mut line = match (&session.run, session.exit_code) {
        (Some(run), _) => {
            let (ended, all) = run.progress.fraction();
            format!("{}: {}, {} {ended}/{all}", session.name, run.progress.state, run.workflow)
        }
        (None, Some(code @ 1..)) => format!("{}: exited {code}", session.name),
        (None, _) => format!("{}: {}", session.name, session.state),
    };
    if session.stat.files > 0 {
        write!(line, ", {}", session.stat).ok();
    }
    for request in requests.iter().filter(|request| request.session_id == session.id) {
        write!(line, "\n  waits for {} {}", request.kind, request.id).ok();
    }
    line
}

fn is_concierge(session: &SessionInfo) -> bool {
    session.repo.is_none() && session.profile == CONCIERGE_LABEL
}

pub fn schedule(schedule: &ScheduleInfo) -> String {
    let zone = schedule.zone.as_ref().map(|zone| format!(" ({zone})")).unwrap_or_default();
    let when = schedule.when.trim_end_matches('.');
    format!("{}, which runs {}: {when}{zone}", schedule.name, schedule.workflow)
}

fn patch(file: &FileChange, hunks: &[Hunk]) -> String {
    let mut text = format!("\n── {}", visible_line(&file.path));
    for hunk in hunks {
        write!(text, "\n@@ {} {}", hunk.new_start, hunk.heading).ok();
        for line in &hunk.lines {
            match line {
                Line::Context(line) => write!(text, "\n {line}").ok(),
                Line::Added(line) => write!(text, "\n+{line}").ok(),
                Line::Removed(line) => write!(text, "\n-{line}").ok(),
                Line::NoNewline => None,
            };
        }
    }
    text
}

impl Desk {
    /// All sessions and schedules, or one session with its last words.
    pub async fn status(&self, name: Option<String>) -> Result<String> {
        let overview = self.overview(true).await?;
        if let Some(name) = name {
            let found = self.call(Find { session: name.into() }).await?;
            if is_concierge(&found) {
                return Err(Error::new(format!("{} is one person's conversation", found.name)));
            }
            let parts = [
                session(&found, &overview.requests),
                found.warnings.join("\n"),
                card::account(self, &found).await,
            ];
            return Ok(lines(parts.into_iter().filter(|part| !part.is_empty()), |part| part));
        }
        let listed = overview.sessions.iter().filter(|it| !is_concierge(it));
        let sessions = lines(listed, |it| session(it, &overview.requests));
        let schedules = self.call(ListSchedules).await?;
        let schedules = schedules.iter().map(|it| format!("\nschedule {}", schedule(it)));
        let sessions = if sessions.is_empty() { "No sessions." } else { &sessions };
        Ok(format!("{sessions}{}", schedules.collect::<String>()))
    }

    /// What there is to start, and where.
    pub async fn offer(&self) -> Result<String> {
        let repositories = self.repositories().await?;
        let Some(default) = repositories.first() else { return Ok("No repositories.".to_owned()) };
        let workflows = self.call(ListWorkflows { cwd: default.clone(), env: self.env() }).await?;
        let workflows = lines(workflows, |it| format!("  {}: {}", it.name, it.description));
        let names = desk::names(&repositories);
        Ok(format!("Repositories, the default first: {names}\nWorkflows:\n{workflows}"))
    }

    pub async fn usage(&self) -> Result<String> {
        let sessions = self.call(Usage { session: None }).await?;
        if sessions.is_empty() {
            return Ok("Nothing to count: only sessions of a harness report their tokens.".into());
        }
        Ok(lines(sessions, |SessionUsage { name, tokens, total, .. }| {
            let cost = total.cost.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
            format!("{name}: {} tokens{cost}", compact(tokens))
        }))
    }

    /// Without a snapshot, of the workspace as it is now.
    pub async fn diff(
        &self,
        (session, name): (Target, &str),
        snapshot: Option<SnapshotId>,
        path: Option<String>,
    ) -> Result<Message> {
        let changes = Changes { session: session.clone(), since: Since::Base, snapshot };
        let mut changes = self.call(changes).await?;
        if let Some(path) = &path {
            changes.files.retain(|file| file.path.contains(path));
            if changes.files.is_empty() {
                return Err(Error::new(format!(
                    "{name} has changed no file with {path:?} in its path"
                )));
            }
        }
        let (mut text, mut is_whole) = (String::new(), true);
        for (number, file) in changes.files.iter().enumerate() {
            let is_full = number >= FILES_IN_DIFF || text.len() > DIFF_BYTES;
            if is_full || file.added + file.removed > MAX_FILE_LINES {
                is_whole = false;
                continue;
            }
            let (from, to, paths) =
                (changes.from.clone(), changes.to.clone(), vec![file.path.clone()]);
            let hunks = self.call(Hunks { session: session.clone(), from, to, paths }).await?;
            text += &patch(file, &hunks.concat());
        }
        // Megabytes of it would take the redactor too long for the server's loop.
        let text = &text[..text.floor_char_boundary(8 * DIFF_BYTES)];
        let title = format!("{name}: {} in {}", Stat::of(&changes.files), changes.to.short());
        let diff = Message::titled(&title)
            .quote(&files(&changes.files, FILES_IN_DIFF), PAGE_BYTES / 2)
            .quote(text, DIFF_BYTES);
        Ok(match is_whole && message::fits(text, DIFF_BYTES) {
            true => diff,
            false => diff.text("That is not all. /diff takes a file's path too."),
        })
    }
}
