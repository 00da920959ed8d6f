//! Owns the PTYs and all state.
//!
//! Everything runs on one thread, so state is shared through `Rc` and `RefCell`, and no borrow is
//! held across an `await`. Whatever can block goes through [`blocking`]. Each file handles the
//! calls about one noun, and [`routes`] lists them.

mod agent;
mod alert;
mod concierge;
mod connection;
mod denials;
mod exec;
mod inbox;
mod index;
mod log;
mod memory;
mod pace;
mod panes;
mod peer;
mod processes;
mod publish;
mod remote;
mod review;
mod router;
mod routes;
mod runs;
mod sessions;
mod settings;
mod start;
mod tools;
mod uploads;
mod view;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use tokio::sync::{Notify, watch};

pub use start::run;

use self::peer::Peer;
use self::router::Router;
use crate::error::Result;
use crate::model::PaneId;
use crate::os::{Paths, blocking};
use crate::protocol::message::{Event, EventDetail, Push};
use crate::protocol::session::Overview;
use crate::session::{Pane, Session, Sweeper, Traffic};
use crate::store::{Pending, Store};
use crate::terminal::Palette;

struct Server {
    paths: Paths,
    executable: PathBuf,
    token: String,
    store: Store,
    settings: settings::Settings,
    sessions: sessions::Registry,
    inbox: inbox::Inbox,
    review: review::Reviews,
    memory: memory::Memory,
    runs: runs::Runs,
    publish: publish::Publishing,
    chat: remote::Chat,
    concierges: concierge::Concierges,
    traffic: Rc<Traffic>,
    sweeper: Rc<Sweeper>,
    peers: RefCell<Vec<Rc<Peer>>>,
    /// The colours of the terminal that attached last.
    palette: RefCell<Palette>,
    /// For the first client to connect.
    notice: Cell<Option<String>>,
    /// Signals that the overview may have changed.
    changed: watch::Sender<()>,
    shutdown: Notify,
    control: Router<Caller>,
    narrow: Router<SessionCaller>,
}

/// Who made a call on the control socket: a person, or a script of theirs.
#[derive(Clone)]
struct Caller {
    server: Rc<Server>,
    peer: Rc<Peer>,
}

/// Who made a call on a session's socket: anything that runs in that session.
struct SessionCaller {
    server: Rc<Server>,
    session: Rc<Session>,
}

impl Server {
    fn overview(&self) -> Overview {
        let all = self.sessions.all().into_iter().map(|session| session.info());
        let (members, sessions) = all.partition(|session| session.member_of.is_some());
        Overview { sessions, members, requests: self.inbox.requests() }
    }

    fn pane(&self, id: PaneId) -> Option<(Rc<Session>, Rc<Pane>)> {
        self.sessions.find_map(|session| session.pane(id).map(|pane| (Rc::clone(session), pane)))
    }

    /// Wakes attached clients and waiters.
    fn touch(&self) {
        self.changed.send_replace(());
    }

    /// Stores a session's record, and tells everyone of a change in its state.
    fn save(&self, session: &Session) -> Pending<()> {
        self.touch();
        if session.is_removed() {
            // A task that outlived it must not overwrite what `restore` or `gc` has done since.
            return self.store.flush();
        }
        let state = session.state();
        if session.agent.announced.replace(Some(state)) != Some(state) {
            self.emit(session, EventDetail::State { state, exit_code: session.exit_code() });
        }
        self.store.save_session(session.record.borrow().clone())
    }

    /// Stores a change that must outlast even the loss of the database.
    async fn save_for_good(&self, session: &Session) -> Result<()> {
        self.touch();
        if session.is_removed() {
            return Ok(());
        }
        let record = session.record.borrow().clone();
        self.store.save_session_with_copy(record, &session.paths).done().await
    }

    fn emit(&self, session: &Session, detail: EventDetail) {
        let event =
            Event { time: jiff::Timestamp::now(), session: session.name().to_string(), detail };
        tracing::info!(
            "{}",
            serde_json::to_string(&event.detail).map_or_else(
                |cause| cause.to_string(),
                |json| format!("{}: {json}", event.session)
            )
        );
        for peer in self.peers.borrow().iter().filter(|peer| peer.follows_events.get()) {
            // A stream with a hole in it would mislead, so a follower that falls behind is cut off.
            if !peer.push(Push::Event(event.clone())) {
                peer.hang_up();
            }
        }
    }

    fn push_to_attached(&self, push: &Push, wanted: impl Fn(&Peer) -> bool) {
        for peer in self.peers.borrow().iter().filter(|peer| peer.attached.get() && wanted(peer)) {
            peer.push(push.clone());
        }
    }

    /// Waits until `check` gives something, asking it again after each change.
    async fn until<T>(&self, mut check: impl FnMut() -> Option<T>) -> T {
        let mut changes = self.changed.subscribe();
        loop {
            if let Some(found) = check() {
                return found;
            }
            changes.changed().await.expect("the server holds the sender");
        }
    }
}

/// Runs work that nobody waits for, and logs its failure.
fn background(attempt: &'static str, work: impl Future<Output = Result<()>> + 'static) {
    tokio::task::spawn_local(async move {
        if let Err(error) = work.await {
            tracing::warn!("{attempt}: {error}");
        }
    });
}
