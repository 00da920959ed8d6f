//! What a person's decisions about a run do.

use std::rc::Rc;

use super::Live;
use super::pauses::lands;
use crate::error::{Context, Error, Result};
use crate::model::{Environment, Request, RequestKind, SessionId, SnapshotId};
use crate::protocol::inbox::{Approve, Settled};
use crate::protocol::review::LandOptions;
use crate::protocol::workflow::Decide;
use crate::server::inbox::{self, Claim};
use crate::server::{Caller, Server, memory, review};
use crate::session::Session;
use crate::store::run::Role;
use crate::store::{Resolution, Subject};
use crate::workflow::{Choice, Decision, Event, MAIN_LANE, Pause, RunState, Ticket};

pub fn settled(session: SessionId, summary: String) -> Settled {
    Settled { session, summary, landed: false }
}

fn find(server: &Server, session: &Session, ticket: Ticket) -> Result<(Rc<Live>, Pause)> {
    let live = server.runs.of(session)?;
    let pause = live.run.borrow().pause(ticket).map(|(_, pause)| pause.clone());
    Ok((live, pause.context("the run has moved on")?))
}

/// Takes the pause's first choice.
pub async fn approve(
    caller: &Caller,
    session: &Rc<Session>,
    (ticket, request): (Ticket, &Request),
    approve: Approve,
    options: LandOptions,
) -> Result<Settled> {
    let (live, pause) = find(&caller.server, session, ticket)?;
    let decision = Decision::new(pause.choices[0], approve.note.clone());
    let message = match pause.snapshot.clone().filter(|_| lands(&live, &pause)) {
        Some(snapshot) => live.message(snapshot).await?,
        None => None,
    };
    let Some(message) = message else {
        let shown = options.memory.filter(|_| lands(&live, &pause)).unwrap_or_default();
        memory::admit(&caller.server, session, memory::admitted_by(session, &shown)).await?;
        return conclude(&caller.server, &live, ticket, decision, Some(approve.env)).await;
    };
    let note = approve.note.clone().or(Some(message));
    // The landing itself passes the gate, in [`landed`].
    let landed =
        review::approve(caller, session, request, Approve { note, ..approve }, options).await?;
    live.settle(&caller.server, Event::Tick).await?;
    Ok(landed)
}

pub async fn reject(
    server: &Rc<Server>,
    session: &Rc<Session>,
    ticket: Ticket,
    note: String,
) -> Result<Settled> {
    let (live, pause) = find(server, session, ticket)?;
    if lands(&live, &pause) && pause.on_rejection() == Choice::Reject {
        // This adds whatever stopped a landing, and comes back through [`send_back`].
        return review::reject(server, session, note).await;
    }
    conclude(server, &live, ticket, Decision::new(pause.on_rejection(), Some(note)), None).await
}

pub async fn decide(caller: Caller, Decide { request, decision, env }: Decide) -> Result<Settled> {
    let server = &caller.server;
    let claim = Claim::take(server, request).await?;
    let Subject::Pause(ticket) = claim.open.subject else {
        return Err(Error::new(format!("request {request} is not a run's pause"))
            .hint("use agentmux approve or agentmux reject"));
    };
    let (live, pause) = find(server, &claim.session, ticket)?;
    let is_refusal = matches!(decision.choice, Choice::Reject | Choice::Stop);
    let outcome = if decision.choice == Choice::Reject && pause.on_rejection() == Choice::Reject {
        reject(server, &claim.session, ticket, decision.note.unwrap_or_default()).await?
    } else if decision.choice == Choice::Approve && lands(&live, &pause) {
        let call = Approve { request, note: decision.note, strategy: Default::default(), env };
        approve(
            &caller,
            &claim.session,
            (ticket, &claim.open.request),
            call,
            LandOptions::default(),
        )
        .await?
    } else {
        conclude(server, &live, ticket, decision, Some(env)).await?
    };
    inbox::close(
        server,
        &claim.session,
        request,
        if is_refusal { Resolution::Rejected } else { Resolution::Approved },
    );
    Ok(outcome)
}

async fn conclude(
    server: &Server,
    live: &Live,
    ticket: Ticket,
    decision: Decision,
    env: Option<Environment>,
) -> Result<Settled> {
    let (choice, name) = (decision.choice, live.session.name());
    if env.is_some() {
        live.decider.replace(env);
    }
    let step = live.run.borrow().pause(ticket).and_then(|(_, pause)| pause.step);
    live.settle(server, Event::Decided(ticket, decision)).await?;
    let summary = match (choice, step) {
        (Choice::Stop, _) => format!("stopped {name}; go on with: agentmux resume {name}"),
        (Choice::Reject, _) => format!("sent back; {name} goes on"),
        (Choice::Shell, Some(step)) => {
            let shell = super::calls::attended(server, live, step).await?;
            let summary = format!(
                "resolve the conflict in the shell, then leave it: agentmux attach {}",
                shell.name()
            );
            return Ok(settled(shell.id, summary));
        }
        _ => format!("{name} goes on"),
    };
    Ok(settled(live.session.id, summary))
}

/// What `send` does to a run: it answers the run's question.
pub async fn answer(server: &Rc<Server>, session: &Rc<Session>, text: String) -> Result<()> {
    let name = session.name();
    if session.role() == Role::Run {
        server.runs.of(session)?;
    }
    let question = server
        .inbox
        .of(session)
        .into_iter()
        .find(|open| open.request.kind == RequestKind::Question);
    let Some((id, Subject::Pause(ticket))) = question.map(|open| (open.request.id, open.subject))
    else {
        return Err(Error::new(format!("{name} is headless, and has no question open"))
            .hint("to talk to the agent that is working: agentmux take-over RUN"));
    };
    let _claim = Claim::take(server, id).await?;
    reject(server, session, ticket, text).await?;
    inbox::close(server, session, id, Resolution::Approved);
    Ok(())
}

/// The pause at which a rejection would reach an agent.
fn rejectable(live: &Live) -> Option<Ticket> {
    let run = live.run.borrow();
    let mut own = run.pauses().filter(|(_, lane, _)| *lane == MAIN_LANE);
    own.find(|(.., pause)| pause.choices.contains(&Choice::Reject)).map(|(ticket, ..)| ticket)
}

/// Whether it is a run that [`send_back`] can reach an agent of.
pub fn takes_notes(server: &Server, session: &Session) -> bool {
    server.runs.of(session).is_ok_and(|live| {
        let is_done = live.run.borrow().state() == RunState::Done;
        rejectable(&live).is_some() || is_done && !live.terms.profiles.is_empty()
    })
}

/// A person has synced, undone or reverted, so an approval that is open must show the result.
pub async fn files_changed(server: &Server, session: &Session, now: &SnapshotId) -> Result<()> {
    let Ok(live) = server.runs.of(session) else { return Ok(()) };
    let is_stale = |(_, lane, pause): &(Ticket, usize, &Pause)| {
        *lane == MAIN_LANE && pause.snapshot.as_ref().is_some_and(|shown| shown != now)
    };
    let Some(ticket) = live.run.borrow().pauses().find(is_stale).map(|(ticket, ..)| ticket) else {
        return Ok(());
    };
    live.settle(server, Event::Decided(ticket, Decision::new(Choice::Retry, None))).await
}

/// Takes a note about a run's work to the last agent that changed the files.
pub async fn send_back(server: &Server, session: &Session, note: String) -> Result<()> {
    let live = server.runs.of(session)?;
    let event = match rejectable(&live) {
        Some(ticket) => Event::Decided(ticket, Decision::new(Choice::Reject, Some(note))),
        None => Event::SentBack(note),
    };
    live.settle(server, event).await
}

/// Passes a run's last gate if the snapshot that it offers has landed, however that came about.
pub fn landed(server: &Server, session: &Session) {
    let (Ok(live), Ok(workspace)) = (server.runs.of(session), session.workspace()) else { return };
    let has_landed =
        |pause: &Pause| lands(&live, pause) && pause.snapshot.as_ref() == Some(&workspace.base);
    let ticket =
        live.run.borrow().pauses().find(|(.., pause)| has_landed(pause)).map(|(ticket, ..)| ticket);
    if let Some(ticket) = ticket {
        inbox::approve_about(server, session, |subject| *subject == Subject::Pause(ticket));
        live.remark(None, format!("landed on {}", workspace.target.as_deref().unwrap_or_default()));
        live.handle(Event::Decided(ticket, Decision::new(Choice::Approve, None))).ok();
    }
}
