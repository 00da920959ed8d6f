//! The live sessions, and the names, ids and ports that no two of them may share.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::{Ipv4Addr, TcpListener};
use std::rc::Rc;

use crate::config::nearest;
use crate::error::{Error, Result};
use crate::model::{PaneId, SessionId, SessionName};
use crate::protocol::Target;
use crate::protocol::session::SessionInfo;
use crate::server::review;
use crate::session::Session;

/// Below the ranges from which Linux and macOS pick ports for outgoing connections.
const FIRST_PORT: u16 = 20_000;
const PORT_LEASES: u16 = 1_200;
pub const PORTS_PER_LEASE: u16 = 10;
const DEPARTURES_REMEMBERED: usize = 1_000;

pub struct Registry {
    live: RefCell<BTreeMap<SessionId, Rc<Session>>>,
    /// Each run's steps and branches, as pairs of the run and the member.
    members: RefCell<BTreeSet<(SessionId, SessionId)>>,
    /// Runs that were archived without being asked, newest first. A script may still name them.
    departed: RefCell<VecDeque<SessionInfo>>,
    /// Names of sessions that are being made.
    reserved: RefCell<BTreeSet<SessionName>>,
    last_id: Cell<u32>,
    last_pane_id: Cell<u32>,
    last_lease: Cell<u16>,
    /// The server is stopping everything, so nothing more may start.
    pub closed: Cell<bool>,
    /// Held while an archive is opened, so that none is restored twice.
    pub restoring: tokio::sync::Mutex<()>,
}

/// Keeps a name from other sessions until it is dropped.
pub struct Reservation<'a> {
    registry: &'a Registry,
    name: SessionName,
}

impl Reservation<'_> {
    pub fn get(&self) -> &SessionName {
        &self.name
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.registry.reserved.borrow_mut().remove(&self.name);
    }
}

impl Registry {
    pub fn new(last_id: u32) -> Self {
        Self {
            live: RefCell::default(),
            members: RefCell::default(),
            departed: RefCell::default(),
            reserved: RefCell::default(),
            last_id: Cell::new(last_id),
            last_pane_id: Cell::new(0),
            // Servers on one machine begin in different places, so they seldom lease the same ports.
            last_lease: Cell::new(
                (std::process::id().wrapping_mul(397) % u32::from(PORT_LEASES)) as u16,
            ),
            closed: Cell::new(false),
            restoring: tokio::sync::Mutex::default(),
        }
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Rc<Session>> {
        self.live.borrow().values().cloned().collect()
    }

    pub fn members_of(&self, run: SessionId) -> Vec<Rc<Session>> {
        let (members, live) = (self.members.borrow(), self.live.borrow());
        let own = members.range((run, SessionId(0))..).take_while(|(other, _)| *other == run);
        own.filter_map(|(_, id)| live.get(id).cloned()).collect()
    }

    pub fn find_map<T>(&self, pick: impl FnMut(&Rc<Session>) -> Option<T>) -> Option<T> {
        self.live.borrow().values().find_map(pick)
    }

    pub fn insert(&self, session: &Rc<Session>) {
        session
            .panes
            .borrow()
            .iter()
            .for_each(|pane| self.last_pane_id.update(|id| id.max(pane.id.0)));
        self.members.borrow_mut().extend(session.role().member_of().map(|run| (run, session.id)));
        let name = session.name();
        self.departed.borrow_mut().retain(|gone| gone.id != session.id && gone.name != name);
        self.live.borrow_mut().insert(session.id, Rc::clone(session));
    }

    pub fn remove(&self, id: SessionId) {
        let run = self.live.borrow_mut().remove(&id).and_then(|session| session.role().member_of());
        run.map(|run| self.members.borrow_mut().remove(&(run, id)));
    }

    /// Remembers how a run ended, without the parts that grow with its workflow.
    pub fn note_departure(&self, mut info: SessionInfo) {
        if let Some(run) = &mut info.run {
            (run.progress.pipeline, run.sessions) = Default::default();
        }
        let mut departed = self.departed.borrow_mut();
        departed.truncate(DEPARTURES_REMEMBERED - 1);
        departed.push_front(info);
    }

    /// The run with exactly this id or name, if it was lately archived without being asked.
    pub fn departed(&self, target: &Target) -> Option<SessionInfo> {
        let is_meant = |info: &&SessionInfo| match target {
            Target::Id(id) => info.id == *id,
            Target::Name(name) => info.name.as_str() == name,
        };
        let departed = self.departed.borrow();
        let found = departed.iter().find(is_meant)?;
        (!self.live.borrow().contains_key(&found.id)).then(|| found.clone())
    }

    pub fn find(&self, target: &Target) -> Result<Rc<Session>> {
        let sessions = self.live.borrow();
        if let Target::Id(id) = target
            && let Some(session) = sessions.get(id)
        {
            return Ok(Rc::clone(session));
        }
        // Its name must not be taken for the start of another's.
        if let Some(SessionInfo { name, .. }) = self.departed(target) {
            return Err(made_way(&name));
        }
        // The name of a run's step begins with the run's, and must not make that ambiguous.
        let is_whole = matches!(target, Target::Name(name) if !name.contains('.'));
        let meant =
            sessions.values().filter(|session| !is_whole || session.role().member_of().is_none());
        let named = meant.map(|session| (session.id, session.name(), session));
        choose(target, named.collect(), "session", "agentmux ls").cloned()
    }

    /// Fails if processes may no longer be started in a session.
    pub fn check_usable(&self, session: &Session) -> Result<()> {
        if self.closed.get() {
            Err(Error::new("the server is stopping"))
        } else if session.is_removed() {
            Err(Error::new(format!("{} was removed", session.name())))
        } else if !session.launch.cwd.is_dir() {
            if let Ok(workspace) = session.workspace() {
                workspace.check_present().map_err(review::named(session))?;
            }
            Err(Error::new(format!(
                "the folder of {} is gone: {}",
                session.name(),
                session.launch.cwd.display()
            )))
        } else {
            Ok(())
        }
    }

    fn is_taken(&self, name: &SessionName) -> bool {
        self.reserved.borrow().contains(name)
            || self.live.borrow().values().any(|session| session.record.borrow().name == *name)
    }

    pub fn reserve(&self, name: SessionName) -> Result<Reservation<'_>> {
        if self.is_taken(&name) {
            return Err(Error::new(format!("a session named {name} already exists"))
                .hint(format!("choose another name, or remove that one: agentmux rm {name}")));
        }
        self.reserved.borrow_mut().insert(name.clone());
        Ok(Reservation { registry: self, name })
    }

    /// Reserves this name, or a numbered one if it is taken.
    pub fn reserve_like(&self, name: SessionName) -> Result<Reservation<'_>> {
        self.reserve(name.first_free(|name| self.is_taken(name)))
    }

    pub fn next_id(&self) -> SessionId {
        self.last_id.update(|id| id + 1);
        SessionId(self.last_id.get())
    }

    /// No session up to this one is still being made.
    pub fn last_settled_id(&self) -> SessionId {
        SessionId(if self.reserved.borrow().is_empty() { self.last_id.get() } else { 0 })
    }

    pub fn next_pane_id(&self) -> PaneId {
        self.last_pane_id.update(|id| id + 1);
        PaneId(self.last_pane_id.get())
    }

    /// The first of ten ports that no session has, and on which nothing is listening.
    pub fn lease_ports(&self) -> Option<u16> {
        let leased: BTreeSet<u16> = self
            .live
            .borrow()
            .values()
            .filter_map(|session| session.record.borrow().port)
            .collect();
        (0..PORT_LEASES)
            .map(|_| {
                self.last_lease.update(|lease| (lease + 1) % PORT_LEASES);
                FIRST_PORT + self.last_lease.get() * PORTS_PER_LEASE
            })
            .find(|&first| {
                let is_free = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
                !leased.contains(&first) && (first..first + PORTS_PER_LEASE).all(is_free)
            })
    }
}

pub fn made_way(name: &SessionName) -> Error {
    Error::new(format!("{name} is done, and has made way for later runs"))
        .hint("see what is kept of it: agentmux runs --past")
}

/// Picks by id, by full name, or by a prefix that only one name has. Of equal names, the first.
pub fn choose<T>(
    target: &Target,
    mut all: Vec<(SessionId, SessionName, T)>,
    noun: &str,
    listing: &str,
) -> Result<T> {
    let wanted = match target {
        Target::Name(name) => name.as_str(),
        Target::Id(id) => {
            let found = all.into_iter().find(|(other, ..)| other == id);
            return found
                .map(|(.., item)| item)
                .ok_or_else(|| Error::new(format!("that {noun} is gone")));
        }
    };
    let names: BTreeSet<&str> = all.iter().map(|(_, name, _)| name.as_str()).collect();
    let begun: Vec<&str> = names
        .iter()
        .copied()
        .filter(|name| !wanted.is_empty() && name.starts_with(wanted))
        .collect();
    let name = match begun[..] {
        [first, ..] if first == wanted => first,
        [only] => only,
        [] => {
            let hint = nearest(wanted, names).map_or_else(
                || format!("list them: {listing}"),
                |name| format!("did you mean {name}?"),
            );
            return Err(Error::new(format!("there is no {noun} named {wanted:?}")).hint(hint));
        }
        _ => {
            return Err(Error::new(format!(
                "{wanted:?} is ambiguous: it could be {}",
                begun.join(", ")
            )));
        }
    };
    let index = all
        .iter()
        .position(|(_, other, _)| other.as_str() == name)
        .expect("it came from this list");
    Ok(all.swap_remove(index).2)
}
