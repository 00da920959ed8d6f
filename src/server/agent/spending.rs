//! Counts a session's tokens while it works, and stops it at its budget.

use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::{drive, prompts};
use crate::agent::{Event, Ledger};
use crate::error::{Context, Error, Result};
use crate::model::text::compact;
use crate::model::transcript::Spending;
use crate::model::{RequestKind, State};
use crate::protocol::agent::{SessionUsage, Usage};
use crate::protocol::inbox::Settled;
use crate::server::inbox::{self, Draft};
use crate::server::{Caller, Server, alert, background, blocking, processes};
use crate::session::Session;
use crate::store::Subject;

/// How often the transcript of a turn under way is read. An idle session's never is.
const COUNT_INTERVAL: Duration = Duration::from_secs(1);
/// After a turn: one at its end, and one a moment later.
const FINAL_COUNTS: u8 = 2;

const CONTINUE: &str = "You were interrupted at a token budget, which has been raised. Continue.";

pub async fn usage(Caller { server, .. }: Caller, call: Usage) -> Result<Vec<SessionUsage>> {
    let sessions = match call.session {
        Some(target) => vec![server.sessions.find(&target)?],
        None => server.sessions.all(),
    };
    let mut listing = Vec::new();
    for session in sessions.iter().filter(|session| session.launch.profile.reports_usage()) {
        let Spending { total, days, context } = count(&server, session).await?;
        let (name, profile) = (session.name(), session.launch.profile.name.clone());
        let max_tokens = session.record.borrow().agent.limit();
        listing.push(SessionUsage {
            name,
            profile,
            tokens: total.total(),
            total,
            max_tokens,
            context,
            days,
        });
    }
    Ok(listing)
}

/// Keeps counting until a moment after the turn, since a harness may write its last lines late.
pub fn follow_turn(server: &Rc<Server>, session: &Rc<Session>) {
    if !session.launch.profile.reports_usage() || session.agent.counts_due.replace(FINAL_COUNTS) > 0
    {
        return;
    }
    let (server, session) = (Rc::clone(server), Rc::clone(session));
    background("cannot count tokens", async move {
        let works = || {
            session
                .agent
                .driver
                .borrow()
                .as_ref()
                .is_some_and(|driver| driver.state() == State::Working)
        };
        let due = &session.agent.counts_due;
        loop {
            count(&server, &session).await.inspect_err(|_| due.set(0))?;
            due.update(|left| if works() { FINAL_COUNTS } else { left - 1 });
            if due.get() == 0 {
                return Ok(());
            }
            tokio::time::sleep(COUNT_INTERVAL).await;
        }
    });
}

/// Brings the counts of sessions that are being counted up to this moment.
pub async fn catch_up(server: &Rc<Server>) {
    for session in server.sessions.all().iter().filter(|session| session.agent.counts_due.get() > 0)
    {
        count(server, session).await.ok();
    }
}

pub async fn count(server: &Rc<Server>, session: &Rc<Session>) -> Result<Spending> {
    let open = || Arc::new(Mutex::new(Ledger::new(&session.launch.profile, &session.paths)));
    let ledger = Arc::clone(session.agent.ledger.get_or_init(open));
    let spending =
        blocking(move || Ok(ledger.lock().unwrap_or_else(PoisonError::into_inner).refresh()))
            .await?;
    let grown = {
        let mut record = session.record.borrow_mut();
        let grown = record.archived.is_none() && spending.total.total() > record.agent.tokens;
        record.agent.tokens = record.agent.tokens.max(spending.total.total());
        grown
    };
    if grown {
        enforce(server, session);
        server.save(session);
    }
    Ok(spending)
}

/// Interrupts an agent that is past its budget, and asks what to do about it.
pub fn enforce(server: &Rc<Server>, session: &Rc<Session>) {
    let Some(state) = session.agent.driver.borrow().as_ref().map(|driver| driver.state()) else {
        return;
    };
    let (tokens, limit, step) = {
        let agent = &mut session.record.borrow_mut().agent;
        let Some(limit) = agent.limit().filter(|_| agent.is_over_budget()) else { return };
        agent.cut_short |= state != State::Idle;
        (agent.tokens, limit, agent.max_tokens.unwrap_or_default())
    };
    session.agent.driver.borrow_mut().iter_mut().for_each(|driver| driver.release_prompt());
    drive(server, session, Event::Interrupt);
    if server.inbox.of(session).iter().all(|open| open.subject != Subject::Budget) {
        let summary = format!("used {} of its {} tokens", compact(tokens), compact(limit));
        let detail =
            format!("Approve to allow {} more. Reject to stop the session.", compact(step));
        alert::raise(server, session, "is over budget", &summary);
        let (kind, subject) = (RequestKind::Budget, Subject::Budget);
        inbox::open(server, session, Draft { kind, subject, summary, detail, snapshot: None });
    }
}

/// Allows as many tokens again as the session began with.
pub async fn approve(
    server: &Rc<Server>,
    session: &Rc<Session>,
    note: Option<String>,
) -> Result<Settled> {
    let (limit, cut_short) = {
        let agent = &mut session.record.borrow_mut().agent;
        let limit = agent.tokens.saturating_add(agent.max_tokens.context("it has no budget")?);
        agent.raised_limit = Some(limit);
        (limit, std::mem::take(&mut agent.cut_short))
    };
    let note = note.filter(|note| !note.trim().is_empty());
    match note.or(cut_short.then(|| CONTINUE.to_owned())) {
        Some(text) => prompts::queue(server, session, text).await?,
        None => drive(server, session, Event::Timer),
    }
    server.save(session).done().await?;
    let summary = format!("{} may go on, up to {} tokens", session.name(), compact(limit));
    Ok(Settled { session: session.id, summary, landed: false })
}

pub async fn reject(server: &Rc<Server>, session: &Rc<Session>) -> Result<Settled> {
    let _lifecycle = session.lifecycle.lock().await;
    processes::stop(server, session).await?;
    let summary = format!("stopped {}; its work stays in its workspace", session.name());
    Ok(Settled { session: session.id, summary, landed: false })
}

/// A budget that could not be kept is refused, not ignored.
pub fn check_budget(session: &Session) -> Result<()> {
    let profile = &session.launch.profile;
    if session.record.borrow().agent.max_tokens.is_some() && !profile.reports_usage() {
        let message = format!("profile {} does not report its tokens", profile.name);
        return Err(Error::new(message).hint("leave out --max-tokens"));
    }
    Ok(())
}
