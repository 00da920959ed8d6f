//! Words a request, or the end of some work, for a phone.

use std::borrow::Cow;

use super::chat::Chat;
use super::desk::Desk;
use super::listing;
use super::message::{self, Message, PAGE_BYTES, Seal, Verb};
use crate::agent::redact;
use crate::github::Outcome;
use crate::model::diff::Stat;
use crate::model::memory::Proposal;
use crate::model::text::{counted, headline};
use crate::model::transcript::EntryKind;
use crate::model::{Request, RequestKind};
use crate::os::blocking;
use crate::protocol::agent::Transcript;
use crate::protocol::review::{Changes, Since};
use crate::protocol::session::{Overview, SessionInfo};
use crate::protocol::workflow::PauseInfo;
use crate::session::project;
use crate::workflow::{Choice, RunState};

/// Of a commit message, a run's evidence or an agent's last answer.
const EXCERPT_BYTES: usize = 700;
/// Of a command, or of what would be published. Anything longer is approved at a terminal.
const WHOLE_BYTES: usize = 2 * PAGE_BYTES;
const FILES_LISTED: usize = 8;

pub fn pause_of<'a>(overview: &'a Overview, request: &Request) -> Option<&'a PauseInfo> {
    let runs = overview.sessions.iter().filter_map(|session| session.run.as_ref());
    runs.flat_map(|run| &run.pauses).find(|pause| pause.request == request.id)
}

/// Whether its detail is the very thing that is approved.
fn must_be_whole(request: &Request) -> bool {
    use RequestKind::{Conflict, Gate, Memory, Review};
    !matches!(request.kind, Review | Gate | Conflict | Memory)
}

pub fn is_too_long(request: &Request) -> bool {
    must_be_whole(request) && !message::fits(&request.detail, WHOLE_BYTES)
}

fn label(choice: Choice) -> String {
    let word = choice.as_str();
    word[..1].to_uppercase() + &word[1..]
}

pub async fn of_request(chat: &Chat, overview: &Overview, request: &Request) -> Message {
    let session = overview.sessions.iter().find(|session| session.id == request.session_id);
    let (seal, pause) = (Seal::of(request), pause_of(overview, request));
    let run = session.and_then(|session| session.run.as_ref());
    let what = match run.map(|run| run.progress.state) {
        Some(RunState::Failed) => " failed",
        Some(RunState::Done) => " is done",
        _ => "",
    };
    let mut card =
        Message::titled(&format!("{}{what}: {} {}", request.session, request.kind, request.id));
    card = with_detail(card, request);
    if let Some(session) = session.filter(|_| request.snapshot.is_some()) {
        card = with_changes(card, &chat.desk, request).await;
        if request.kind == RequestKind::Review || pause.is_some_and(|pause| pause.lands) {
            card = card.text(&landing(session).await);
        }
        card = card.quote(&session.warnings.join("\n"), EXCERPT_BYTES);
    }
    card = with_notes(card, &chat.desk, request).about(seal.clone(), false);
    if chat.channel.owner().is_none() {
        return card;
    } else if request.kind == RequestKind::Question {
        card = card.text("Reply to this message to answer.");
    }
    with_buttons(card, request, pause, &seal)
}

fn with_detail(mut card: Message, request: &Request) -> Message {
    let Request { kind, summary, detail, .. } = request;
    // The notes themselves follow.
    if *kind == RequestKind::Memory {
        return card;
    } else if *kind != RequestKind::Review && !detail.starts_with(summary.trim_end_matches('…')) {
        card = card.quote(summary, EXCERPT_BYTES);
        if !must_be_whole(request) && summary.ends_with(detail) {
            return card;
        }
    }
    if !must_be_whole(request) {
        return card.quote(detail, EXCERPT_BYTES);
    }
    card = card.quote(detail, WHOLE_BYTES);
    match redact(detail) {
        Cow::Owned(_) => card.text("! What looks like a secret is hidden, and could be anything."),
        Cow::Borrowed(_) => card,
    }
}

/// The notes that a card shows letter for letter, which are the only ones that its approval admits.
pub fn notes(desk: &Desk, request: &Request) -> Vec<Proposal> {
    let is_unchanged = |note: &&Proposal| {
        let line = note.to_string();
        message::presentable(&desk.vault().scrub(&line)) == line
    };
    request.memory.iter().filter(is_unchanged).cloned().collect()
}

fn with_notes(mut card: Message, desk: &Desk, request: &Request) -> Message {
    let shown = notes(desk, request);
    if !shown.is_empty() {
        card = card.text("Approving adds to memory:");
        card = shown.iter().fold(card, |card, note| card.quote(&note.to_string(), usize::MAX));
    }
    match request.memory.len() - shown.len() {
        0 => card,
        hidden => card.text(&format!(
            "! Left out, for what looks like a secret: {}.",
            counted(hidden, "note")
        )),
    }
}

fn with_buttons(
    mut card: Message,
    request: &Request,
    pause: Option<&PauseInfo>,
    seal: &Seal,
) -> Message {
    let first = pause.and_then(|pause| pause.choices.first().copied());
    if first == Some(Choice::Answer) {
        return card;
    }
    card = if is_too_long(request) {
        card.text("! It is too long to show here, so it can only be approved at a terminal.")
    } else {
        card.button(&label(first.unwrap_or(Choice::Approve)), Verb::Approve, seal)
    };
    let stops = pause.is_some_and(|pause| pause.on_rejection == Choice::Stop);
    card = card.button(if stops { "Stop" } else { "Reject" }, Verb::Reject, seal);
    if request.snapshot.is_some() { card.button("Diff", Verb::Diff, seal) } else { card }
}

async fn with_changes(card: Message, desk: &Desk, request: &Request) -> Message {
    let (session, snapshot) = (request.session_id.into(), request.snapshot.clone());
    match desk.call(Changes { session, since: Since::Base, snapshot }).await {
        Ok(changes) => card
            .text(&format!("{} in {}", Stat::of(&changes.files), changes.to.short()))
            .quote(&listing::files(&changes.files, FILES_LISTED), EXCERPT_BYTES),
        Err(error) => card.text(&format!("! Its changes cannot be listed: {error}")),
    }
}

/// Where an approval lands, and what is checked first.
async fn landing(session: &SessionInfo) -> String {
    let repository = session.repo.clone().unwrap_or_default();
    let checks = match blocking(move || project::commands(&repository)).await.map(|it| it.test) {
        Ok(Some(test)) => format!("{} must pass first", headline(&test, 60)),
        Ok(None) => "there is no test command".to_owned(),
        Err(error) => headline(&error.message, 120),
    };
    let pull = session.pull_request.as_ref().filter(|pull| pull.checks != Outcome::Absent);
    let pull = pull.map(|pull| format!("; on #{} they are {}", pull.number, pull.checks));
    let branch = session.base.as_deref().unwrap_or_default();
    format!("Approving lands it on {branch}.\nChecks: {checks}{}.", pull.unwrap_or_default())
}

pub async fn of_ending(desk: &Desk, session: &SessionInfo) -> Message {
    let what = match (session.exit_code, &session.run) {
        (None | Some(0), _) => "is done".to_owned(),
        (Some(_), Some(_)) => "failed".to_owned(),
        (Some(code), None) => format!("exited with status {code}"),
    };
    Message::titled(&format!("{} {what}", session.name))
        .quote(&account(desk, session).await, 2 * EXCERPT_BYTES)
}

/// A run's task and steps, or an agent's last answer.
pub async fn account(desk: &Desk, session: &SessionInfo) -> String {
    if let Some(run) = &session.run {
        let steps = run.progress.steps().into_iter().map(|step| {
            format!("\n{} {} {}", step.status.glyph(), step.id, step.result).trim_end().to_owned()
        });
        return format!("{}{}", run.task, steps.collect::<String>());
    }
    // A plain command has no transcript.
    let entries = desk.call(Transcript { session: session.id.into(), last: Some(5) }).await;
    let mut said = entries.unwrap_or_default().into_iter();
    let last = said.rfind(|entry| matches!(entry.kind, EntryKind::Answer | EntryKind::Error));
    last.map(|entry| entry.text).unwrap_or_default()
}
