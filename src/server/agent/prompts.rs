//! What a person says to an agent: prompts, which are queued durably, and answers to its dialogs.

use std::rc::Rc;
use std::time::Instant;

use super::{perform, questions};
use crate::agent::{Action, Answer, DialogId, Driver};
use crate::error::{Context, Error, Result};
use crate::protocol::agent::{SendPrompt, Sent};
use crate::protocol::inbox::Settled;
use crate::server::review::named;
use crate::server::{Caller, Server, inbox};
use crate::session::Session;
use crate::store::Subject;

const MAX_PROMPT_BYTES: usize = 1 << 20;
const MAX_QUEUED_PROMPTS: usize = 100;

pub async fn send(Caller { server, .. }: Caller, send: SendPrompt) -> Result<Sent> {
    let session = server.sessions.find(&send.session)?;
    if session.run.shown.get().is_some() {
        check(&send.text)?;
        return crate::server::runs::answer(&server, &session, send.text)
            .await
            .map(|()| Sent { queued: false });
    }
    let name = session.name();
    if session.exit_code().is_some() {
        return Err(Error::new(format!("{name} has exited"))
            .hint(format!("start it again: agentmux resume {name}")));
    }
    check(&send.text)?;
    if session.record.borrow().agent.asking {
        inbox::approve_about(&server, &session, |subject| *subject == Subject::Question);
        questions::answer(&server, &session, Some(send.text), "").await?;
        return Ok(Sent { queued: false });
    }
    let question = session.agent.driver.borrow().as_ref().and_then(|driver| {
        driver.dialog().filter(|_| driver.takes_reply()).map(|dialog| dialog.id)
    });
    if let Some(dialog) = question {
        let actions = ask_driver(&session, dialog, Answer::Text(send.text))?;
        inbox::approve_about(&server, &session, |subject| *subject == Subject::Dialog(dialog));
        perform(&server, &session, actions);
        return Ok(Sent { queued: false });
    }
    let busy = !matches!(session.state(), crate::model::State::Idle | crate::model::State::Done);
    queue(&server, &session, send.text).await?;
    Ok(Sent { queued: busy && !session.record.borrow().agent.queue.is_empty() })
}

fn check(text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::usage("the text is empty"));
    }
    if text.len() > MAX_PROMPT_BYTES {
        return Err(Error::new(format!(
            "the text is longer than the limit of {MAX_PROMPT_BYTES} bytes"
        )));
    }
    Ok(())
}

/// Stores a prompt, which the agent gets as soon as it is safe to type it.
pub async fn queue(server: &Rc<Server>, session: &Rc<Session>, text: String) -> Result<()> {
    check(&text)?;
    if session.role() == crate::store::run::Role::Run {
        return crate::server::runs::send_back(server, session, text).await;
    }
    {
        let agent = &mut session.record.borrow_mut().agent;
        if agent.queue.len() >= MAX_QUEUED_PROMPTS {
            return Err(Error::new(format!("{MAX_QUEUED_PROMPTS} prompts are already waiting")));
        }
        let prompt = agent.number(text);
        agent.queue.push_back(prompt);
    }
    // Stored first, so that no crash leaves text in the composer that nothing knows of.
    let saved = server.save(session).done().await;
    perform(server, session, Vec::new());
    saved
}

/// A note answers a question. After a permission it becomes the next prompt.
pub fn approve(
    server: &Rc<Server>,
    session: &Rc<Session>,
    dialog: DialogId,
    note: Option<String>,
) -> Result<Settled> {
    let takes_reply = session.agent.driver.borrow().as_ref().is_some_and(Driver::takes_reply);
    let mut note = note.filter(|note| !note.trim().is_empty());
    let answer = note.take_if(|_| takes_reply).map_or(Answer::Approve, Answer::Text);
    let mut actions = ask_driver(session, dialog, answer)?;
    actions.extend(note.map(Action::Queue));
    perform(server, session, actions);
    let summary = format!("approved; {} goes on", session.name());
    Ok(Settled { session: session.id, summary, landed: false })
}

pub fn reject(
    server: &Rc<Server>,
    session: &Rc<Session>,
    dialog: DialogId,
    note: String,
) -> Result<Settled> {
    let note = Some(note).filter(|note| !note.trim().is_empty());
    perform(server, session, ask_driver(session, dialog, Answer::Reject { note })?);
    Ok(Settled {
        session: session.id,
        summary: format!("refused {}", session.name()),
        landed: false,
    })
}

fn ask_driver(session: &Session, dialog: DialogId, answer: Answer) -> Result<Vec<Action>> {
    let pane = session.agent_pane();
    let mut driver = session.agent.driver.borrow_mut();
    let driver = driver.as_mut().context("the agent has exited")?;
    driver.answer(dialog, answer, &*pane.terminal(), Instant::now()).map_err(named(session))
}
