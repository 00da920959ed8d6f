//! Turns a wish to publish into a job: a snapshot, and every word that goes out with it.

use super::describe::describe;
use super::{Site, credentials};
use crate::error::{Error, Result};
use crate::git::PushRequest;
use crate::github::NewPull;
use crate::model::text::{headline, tidied, visible_line};
use crate::protocol::publish::{Plan, PlanPush, PullWish, Wish};
use crate::server::{Caller, Server, blocking, review};
use crate::session::Session;
use crate::store::publish::Job;

/// GitHub takes 256 and 65,536, and a little is added to a body on its way.
const MAX_TITLE_CHARS: usize = 256;
const MAX_TEXT_CHARS: usize = 65_000;

pub async fn plan(Caller { server, peer }: Caller, call: PlanPush) -> Result<Plan> {
    let session = server.sessions.find(&call.session)?;
    let env = credentials(&server, &session, Some(call.env));
    if call.wish.pull.is_some() {
        Site::of_session(&server, &session, &env).await?;
    }
    let forced = call.wish.force;
    let (mut push, pull) = draft(&server, &session, call.wish).await?;
    let mut dropped = Vec::new();
    if forced {
        peer.progress("looking at the remote");
        let (workspace, pushes) =
            (session.workspace()?, session.record.borrow().publish.pushes.clone());
        if let Some((tip, commits)) =
            blocking(move || workspace.pushed_commits(&pushes, &env)).await?
        {
            (push.replace, dropped) = (Some(tip), commits);
        }
    }
    let job = Job { push: Some(push.clone()), pull: pull.clone(), replies: Vec::new() };
    let description = describe(&session, &job).await?;
    let dropped = dropped
        .iter()
        .map(|commit| format!("Careful: this drops {} {}\n", commit.id.short(), commit.subject));
    let detail = dropped.chain([description.detail]).collect();
    Ok(Plan { push, pull, detail })
}

/// Takes a snapshot, and fills in what the wish leaves out. It forces nothing.
pub async fn draft(
    server: &Server,
    session: &Session,
    wish: Wish,
) -> Result<(PushRequest, Option<NewPull>)> {
    // Taken before the snapshot, so that a sync in between cannot make it look like a revert.
    let workspace = session.workspace()?;
    let snapshot = review::snapshot(server, session).await?.id;
    let (name, record) = (session.name(), session.record.borrow().publish.clone());
    let last = record.pushes.done.filter(|_| !wish.force).map(|last| last.snapshot);
    let given = wish.message.as_deref().map(|message| text("the message", message)).transpose()?;
    blocking(move || {
        let whole = workspace.commit_message(&snapshot)?;
        let drawn = match &last {
            Some(last) => {
                workspace.message_since(last, &snapshot)?.unwrap_or(format!("Update {name}"))
            }
            None => whole.clone().unwrap_or_else(|| name.to_string()),
        };
        let overall =
            given.clone().filter(|_| last.is_none()).or(whole).unwrap_or_else(|| name.to_string());
        let pull = wish.pull.map(|wish| new_pull(wish, &overall, record.issue)).transpose()?;
        Ok((workspace.push_request(snapshot, given.unwrap_or(drawn)), pull))
    })
    .await
}

fn new_pull(wish: PullWish, message: &str, issue: Option<u32>) -> Result<NewPull> {
    let title = match wish.title {
        Some(given) => title(&given)?,
        None => headline(message, MAX_TITLE_CHARS),
    };
    let body = match wish.body {
        Some(given) if given.trim().is_empty() => String::new(),
        Some(given) => text("the body", &given)?,
        None => message.split_once('\n').map_or("", |(_, rest)| rest.trim()).to_owned(),
    };
    let closes = issue
        .map(|number| format!("Closes #{number}"))
        .filter(|line| !body.lines().any(|has| has == line));
    let body = format!("{body}\n\n{}", closes.unwrap_or_default()).trim().to_owned();
    Ok(NewPull { title, body, base: wish.base, draft: !wish.ready })
}

pub fn title(given: &str) -> Result<String> {
    within("the title", visible_line(given.trim()).into_owned(), MAX_TITLE_CHARS)
}

/// Text as it will be published, with nothing in it that a person could not see.
pub fn text(what: &str, given: &str) -> Result<String> {
    within(what, tidied(given), MAX_TEXT_CHARS)
}

fn within(what: &str, text: String, max_chars: usize) -> Result<String> {
    match text.chars().count() {
        0 => Err(Error::usage(format!("{what} is empty"))),
        count if count > max_chars => {
            Err(Error::usage(format!("{what} is longer than the limit of {max_chars} characters")))
        }
        _ => Ok(text),
    }
}
