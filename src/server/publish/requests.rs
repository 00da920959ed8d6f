//! Publishing under the autonomy level. A session has at most one open request to publish, which
//! holds all that its agent has asked for.

use std::rc::Rc;

use super::describe::{Description, describe};
use super::perform::perform;
use super::plan;
use crate::error::Result;
use crate::model::{RequestId, RequestKind};
use crate::protocol::inbox::{Approve, Settled};
use crate::protocol::publish::Requested;
use crate::server::inbox::{self, Draft};
use crate::server::{Caller, Server, alert, review};
use crate::session::Session;
use crate::store::Subject;
use crate::store::publish::Job;

/// Performs a job if the session may, and otherwise asks a person.
pub async fn request(server: &Rc<Server>, session: &Rc<Session>, asked: Job) -> Result<Requested> {
    // An approval that is under way ends first, and so does another call's change to the request.
    let turn = session.publish.turn.lock().await;
    let waiting = waiting(server, session);
    let job = waiting.clone().map_or(Job::default(), |(_, job)| job).followed_by(asked);
    if let Some((id, _)) = waiting.filter(|(_, waiting)| *waiting == job) {
        return Ok(Requested::Asked(id));
    }
    let description = describe(session, &job).await?;
    withdraw(server, session, "the agent asked for something else");
    if !description.needs_person {
        drop(turn);
        return perform(server, session, &job, None).await.map(Requested::Done);
    }
    alert::raise(server, session, "asks to publish", &description.summary);
    let id = open(server, session, job, description);
    server.store.flush().done().await?;
    Ok(Requested::Asked(id))
}

pub async fn approve(
    caller: &Caller,
    session: &Rc<Session>,
    job: &Job,
    approve: Approve,
) -> Result<Settled> {
    let mut job = job.clone();
    if let Some((push, note)) = job.push.as_mut().zip(approve.note) {
        push.message = plan::text("the message", &note)?;
    }
    caller.peer.progress(format!("publishing {}", session.name()));
    let published = perform(&caller.server, session, &job, Some(approve.env)).await?;
    let url = published.url.map(|url| format!(": {url}")).unwrap_or_default();
    Ok(Settled { session: session.id, summary: published.summary + &url, landed: false })
}

pub async fn reject(server: &Rc<Server>, session: &Rc<Session>, note: String) -> Result<Settled> {
    let summary = match note.trim() {
        "" => "nothing was published".to_owned(),
        note => {
            review::tell(server, session, format!("Your request to publish was rejected: {note}"))
                .await?
        }
    };
    Ok(Settled { session: session.id, summary, landed: false })
}

/// After a push, approving the snapshot of an earlier request would take the branch back.
pub async fn forget_overtaken(server: &Server, session: &Session) -> Result<()> {
    let Some((_, job)) = waiting(server, session) else { return Ok(()) };
    let has_pull =
        session.record.borrow().publish.followed.as_ref().is_some_and(|it| it.pull.is_open());
    let rest = Job {
        push: None,
        pull: job.pull.clone().filter(|_| !has_pull),
        replies: job.replies.clone(),
    };
    if rest == job {
        return Ok(());
    }
    let description = describe(session, &rest).await?;
    if withdraw(server, session, "the session has been pushed since") && rest != Job::default() {
        open(server, session, rest, description);
    }
    Ok(())
}

/// Closes a request whose approval is being carried out, since removal cannot call a push back.
pub fn close_under_way(server: &Server, session: &Session) {
    if session.publish.turn.try_lock().is_err() && waiting(server, session).is_none() {
        inbox::approve_about(server, session, |subject| matches!(subject, Subject::Publish(_)));
    }
}

pub fn waiting(server: &Server, session: &Session) -> Option<(RequestId, Job)> {
    server.inbox.unclaimed(session).into_iter().find_map(|open| match open.subject {
        Subject::Publish(job) => Some((open.request.id, *job)),
        _ => None,
    })
}

fn withdraw(server: &Server, session: &Session, reason: &str) -> bool {
    inbox::withdraw(server, session, reason, |subject| matches!(subject, Subject::Publish(_)))
}

fn open(server: &Server, session: &Session, job: Job, description: Description) -> RequestId {
    let draft = Draft {
        kind: RequestKind::Publish,
        summary: description.summary,
        detail: description.detail,
        snapshot: job.push.as_ref().map(|push| push.snapshot.clone()),
        subject: Subject::Publish(Box::new(job)),
    };
    inbox::open(server, session, draft)
}
