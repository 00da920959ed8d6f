//! Questions that a session puts with `agentmux agent ask`.
//!
//! A person may take hours, and by then the command that asked may have been timed out or have
//! lost its server. An answer that it does not confirm is queued as a prompt, so none is lost.

use std::rc::Rc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::prompts;
use crate::error::{Error, Result};
use crate::model::RequestKind;
use crate::model::text::headline;
use crate::protocol::agent::{Ask, Heard};
use crate::protocol::inbox::Settled;
use crate::server::inbox::{self, Draft};
use crate::server::{Server, SessionCaller, alert};
use crate::session::Session;
use crate::store::Subject;
use crate::store::run::Role;

const MAX_QUESTION_BYTES: usize = 16 << 10;
const SUMMARY_CHARS: usize = 120;
const CONFIRMATION_PATIENCE: Duration = Duration::from_secs(3);

pub async fn ask(SessionCaller { server, session, .. }: SessionCaller, ask: Ask) -> Result<String> {
    if ask.question.trim().is_empty() || ask.question.len() > MAX_QUESTION_BYTES {
        return Err(Error::usage(format!(
            "a question must have from 1 to {MAX_QUESTION_BYTES} bytes"
        )));
    }
    if session.role() != Role::Agent {
        return crate::server::runs::verbs::ask(&server, &session, ask.question).await;
    }
    withdraw(&server, &session, "the agent asked another question");
    let (asker, answer) = oneshot::channel();
    session.agent.asker.replace(Some(asker));
    session.record.borrow_mut().agent.asking = true;
    let summary = headline(&ask.question, SUMMARY_CHARS);
    alert::raise(&server, &session, "needs you", &ask.question);
    let (kind, subject) = (RequestKind::Question, Subject::Question);
    inbox::open(
        &server,
        &session,
        Draft { kind, subject, summary, detail: ask.question, snapshot: None },
    );
    server.save(&session);
    answer.await.map_err(|_| Error::new("the question was withdrawn"))
}

pub async fn heard(caller: SessionCaller, _: Heard) -> Result<()> {
    if caller.session.role() != Role::Agent {
        return crate::server::runs::verbs::heard(&caller.server, &caller.session).await;
    }
    caller.session.agent.heard.notify_waiters();
    Ok(())
}

pub fn withdraw(server: &Server, session: &Session, reason: &str) {
    session.agent.asker.take();
    session.record.borrow_mut().agent.asking = false;
    inbox::withdraw(server, session, reason, |subject| *subject == Subject::Question);
}

/// `word` is the answer if the person wrote no note.
pub async fn answer(
    server: &Rc<Server>,
    session: &Rc<Session>,
    note: Option<String>,
    word: &str,
) -> Result<Settled> {
    let text = note.filter(|note| !note.trim().is_empty()).unwrap_or_else(|| word.to_owned());
    let confirmation = tokio::time::timeout(CONFIRMATION_PATIENCE, session.agent.heard.notified());
    session.record.borrow_mut().agent.asking = false;
    let sent = session.agent.asker.take().is_some_and(|asker| asker.send(text.clone()).is_ok());
    server.save(session);
    if !(sent && confirmation.await.is_ok()) {
        prompts::queue(server, session, text).await?;
    }
    Ok(Settled {
        session: session.id,
        summary: format!("answered {}", session.name()),
        landed: false,
    })
}
