//! Open requests. Each is settled at most once, and an approval is bound to its id.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::router::Router;
use super::{Caller, Server, agent, memory, publish, review, runs};
use crate::agent::redact;
use crate::error::{Error, Result};
use crate::model::memory::Proposal;
use crate::model::{HostId, NoteId, Request, RequestId, RequestKind, SnapshotId};
use crate::protocol::Target;
use crate::protocol::inbox::{Approve, FindRequest, KeepNotes, Reject, Settled};
use crate::protocol::message::EventDetail;
use crate::protocol::review::WithOptions;
use crate::session::Session;
use crate::store::{OpenRequest, Resolution, Subject};

const MAX_NOTES_BYTES: usize = 1 << 20;

pub fn routes(router: &mut Router<Caller>) {
    router.on(find).on(approve).on(reject).on(keep_notes);
}

pub struct Inbox {
    open: RefCell<BTreeMap<RequestId, OpenRequest>>,
    /// Requests whose approval or rejection is under way.
    claimed: RefCell<BTreeSet<RequestId>>,
    last_id: Cell<u32>,
}

/// A request before it has an id.
pub struct Draft {
    pub kind: RequestKind,
    pub subject: Subject,
    pub summary: String,
    pub detail: String,
    pub snapshot: Option<SnapshotId>,
}

impl Inbox {
    pub fn new(requests: Vec<OpenRequest>, last_id: u32) -> Self {
        let open = requests.into_iter().map(|open| (open.request.id, open)).collect();
        Self { open: RefCell::new(open), claimed: RefCell::default(), last_id: Cell::new(last_id) }
    }

    /// Most urgent first.
    pub fn requests(&self) -> Vec<Request> {
        let mut requests: Vec<Request> =
            self.open.borrow().values().map(|open| open.request.clone()).collect();
        requests.sort_by_key(|request| request.kind);
        requests
    }

    /// A session's requests, oldest first.
    pub fn of(&self, session: &Session) -> Vec<OpenRequest> {
        self.open
            .borrow()
            .values()
            .filter(|open| open.request.session_id == session.id)
            .cloned()
            .collect()
    }

    pub fn has_request_of(&self, session: &Session) -> bool {
        self.open.borrow().values().any(|open| open.request.session_id == session.id)
    }

    /// Those of a session's requests that nobody is settling at this moment.
    pub fn unclaimed(&self, session: &Session) -> Vec<OpenRequest> {
        let mut requests = self.of(session);
        requests.retain(|open| !self.claimed.borrow().contains(&open.request.id));
        requests
    }

    /// Puts a session's present name on its requests.
    pub fn relabel(&self, session: &Session) {
        for open in
            self.open.borrow_mut().values_mut().filter(|open| open.request.session_id == session.id)
        {
            open.request.session = session.name().to_string();
        }
    }
}

pub fn open(server: &Server, session: &Session, draft: Draft) -> RequestId {
    open_with(server, session, draft, Vec::new())
}

/// Opens a request whose approval also admits these notes.
pub fn open_with(
    server: &Server,
    session: &Session,
    draft: Draft,
    memory: Vec<Proposal>,
) -> RequestId {
    let inbox = &server.inbox;
    inbox.last_id.update(|id| id + 1);
    let id = RequestId(inbox.last_id.get());
    let request = Request {
        id,
        kind: draft.kind,
        session_id: session.id,
        session: session.name().to_string(),
        summary: draft.summary,
        detail: draft.detail,
        snapshot: draft.snapshot,
        memory,
        opened: jiff::Timestamp::now(),
    };
    let (summary, detail) = (redact(&request.summary).into(), redact(&request.detail).into());
    server.emit(
        session,
        EventDetail::RequestOpened { request: Request { summary, detail, ..request.clone() } },
    );
    let open = OpenRequest { request, subject: draft.subject };
    server.store.open_request(open.clone());
    inbox.open.borrow_mut().insert(id, open);
    server.touch();
    id
}

/// Takes notes out of a session's open requests. None is ever put in, since a request may be on screen.
pub fn strike_notes(server: &Server, session: &Session, ids: &[NoteId]) {
    let is_struck = |note: &Proposal| note.id.is_some_and(|id| ids.contains(&id));
    for open in server.inbox.open.borrow_mut().values_mut() {
        if open.request.session_id == session.id && open.request.memory.iter().any(is_struck) {
            open.request.memory.retain(|note| !is_struck(note));
            server.store.open_request(open.clone());
        }
    }
}

/// Closes a request, unless it is closed already.
pub fn close(server: &Server, session: &Session, id: RequestId, resolution: Resolution) {
    if server.inbox.open.borrow_mut().remove(&id).is_some() {
        server.emit(
            session,
            EventDetail::RequestClosed { id, outcome: resolution.as_str().to_owned() },
        );
        server.store.close_request(id, resolution);
        server.touch();
    }
}

/// Closes the request about something that a person has agreed to in another way.
pub fn approve_about(server: &Server, session: &Session, which: impl Fn(&Subject) -> bool) {
    for open in server.inbox.of(session).iter().filter(|open| which(&open.subject)) {
        close(server, session, open.request.id, Resolution::Approved);
    }
}

/// Withdraws those of a session's requests that `which` picks, and says whether there were any.
///
/// One that a person is settling at this moment is left to them.
pub fn withdraw(
    server: &Server,
    session: &Session,
    reason: &str,
    which: impl Fn(&Subject) -> bool,
) -> bool {
    let mut requests = server.inbox.unclaimed(session);
    requests.retain(|open| which(&open.subject));
    for open in &requests {
        close(server, session, open.request.id, Resolution::Withdrawn(reason.to_owned()));
    }
    !requests.is_empty()
}

async fn by_id(server: &Server, id: RequestId) -> Result<OpenRequest> {
    if let Some(open) = server.inbox.open.borrow().get(&id) {
        return Ok(open.clone());
    }
    let message = match server.store.resolution(id).await? {
        Some(Resolution::Withdrawn(reason)) => format!("request {id} was withdrawn: {reason}"),
        Some(resolution) => format!("request {id} has already been {}", resolution.as_str()),
        None => format!("there is no request {id}"),
    };
    Err(Error::new(message).hint("see what is open now: agentmux inbox"))
}

async fn find(
    Caller { server, .. }: Caller,
    FindRequest { id_or_name }: FindRequest,
) -> Result<Request> {
    if let Some(id) = id_or_name.parse().ok().and_then(|id| HostId::LOCAL.claim(id)) {
        return Ok(by_id(&server, RequestId(id)).await?.request);
    }
    let session = server.sessions.find(&Target::Name(id_or_name))?;
    review::settled(&server, &session).await;
    review::catch_up(&server, &session).await;
    let requests = server.inbox.of(&session).into_iter().map(|open| open.request);
    requests.min_by_key(|request| request.kind).ok_or_else(|| {
        let name = session.name();
        Error::new(format!("{name} has no open request; it is {}", session.state()))
            .hint(format!("wait for its turn to end: agentmux wait {name}"))
            .hint(format!("or land its workspace as it is now: agentmux land {name}"))
    })
}

/// Keeps a second approval or rejection out while the first is under way.
pub struct Claim<'a> {
    inbox: &'a Inbox,
    pub open: OpenRequest,
    pub session: Rc<Session>,
}

impl<'a> Claim<'a> {
    pub async fn take(server: &'a Server, id: RequestId) -> Result<Self> {
        let open = by_id(server, id).await?;
        let session = server.sessions.find(&open.request.session_id.into())?;
        if !server.inbox.claimed.borrow_mut().insert(id) {
            return Err(Error::new(format!("request {id} is already being settled")));
        }
        Ok(Self { inbox: &server.inbox, open, session })
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.inbox.claimed.borrow_mut().remove(&self.open.request.id);
    }
}

async fn approve(caller: Caller, approve: WithOptions<Approve>) -> Result<Settled> {
    let WithOptions { call: approve, options } = approve;
    let server = &caller.server;
    let claim = Claim::take(server, approve.request).await?;
    let Claim { open, session, .. } = &claim;
    let settled = match open.subject {
        Subject::Publish(ref job) => publish::approve(&caller, session, job, approve).await?,
        Subject::Review => {
            review::approve(&caller, session, &open.request, approve, options).await?
        }
        Subject::Memory => memory::approve(server, session, &open.request, options.memory).await?,
        Subject::Pause(ticket) => {
            runs::approve(&caller, session, (ticket, &open.request), approve, options).await?
        }
        Subject::Notice => runs::dismiss_notice(server, session),
        Subject::Dialog(dialog) => agent::approve(server, session, dialog, approve.note)?,
        Subject::Question => agent::questions::answer(server, session, approve.note, "yes").await?,
        Subject::Budget => agent::spending::approve(server, session, approve.note).await?,
    };
    close(server, session, open.request.id, Resolution::Approved);
    Ok(settled)
}

async fn reject(Caller { server, .. }: Caller, reject: Reject) -> Result<Settled> {
    let claim = Claim::take(&server, reject.request).await?;
    let Claim { open, session, .. } = &claim;
    let settled = match open.subject {
        Subject::Publish(_) => publish::reject(&server, session, reject.note).await?,
        Subject::Pause(ticket) => runs::reject(&server, session, ticket, reject.note).await?,
        Subject::Notice => runs::dismiss_notice(&server, session),
        Subject::Review => review::reject(&server, session, reject.note).await?,
        Subject::Memory => memory::reject(&server, session, &open.request, reject.note).await?,
        Subject::Dialog(dialog) => agent::reject(&server, session, dialog, reject.note)?,
        Subject::Question => {
            agent::questions::answer(&server, session, Some(reject.note), "no").await?
        }
        Subject::Budget => agent::spending::reject(&server, session).await?,
    };
    close(&server, session, open.request.id, Resolution::Rejected);
    Ok(settled)
}

async fn keep_notes(Caller { server, .. }: Caller, keep: KeepNotes) -> Result<()> {
    let session = server.sessions.find(&keep.session.into())?;
    if serde_json::to_vec(&keep.notes)?.len() > MAX_NOTES_BYTES {
        return Err(Error::new(format!("the notes are over the limit of {MAX_NOTES_BYTES} bytes"))
            .hint("send the ones that you have, with a rejection"));
    }
    session.record.borrow_mut().notes = keep.notes;
    server.save(&session).done().await
}
