//! The sessions and requests that each server last reported, in the order that they are shown.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::model::{HostId, Note, PaneId, Request, RequestId, SessionId};
use crate::protocol::bridge::Place;
use crate::protocol::pane::PaneInfo;
use crate::protocol::session::{Overview, SessionInfo};

/// A key that comes this soon after something changed was meant for what was there before.
pub const REACTION_TIME: Duration = Duration::from_millis(750);

#[derive(Clone, PartialEq)]
pub enum Reach {
    Connecting,
    Up,
    /// What it last reported may be out of date.
    Stale,
    Lost(Error),
}

pub struct HostInfo {
    pub id: HostId,
    /// This machine has none.
    pub name: Option<String>,
    pub reach: Reach,
    pub place: Place,
}

#[derive(Default)]
pub struct Roster {
    /// This machine, and then the others by name.
    pub hosts: Vec<HostInfo>,
    /// Grouped by host and repository, and oldest first in each.
    pub sessions: Vec<SessionInfo>,
    /// The steps and branches of runs. They can be shown, but are not listed.
    pub members: Vec<SessionInfo>,
    /// Most urgent first.
    pub requests: Vec<Request>,
    /// The request that this client last settled, whose going is no surprise.
    pub settled_here: Cell<Option<RequestId>>,
    /// Notes as this client last wrote them, until the server reports a change.
    newer_notes: RefCell<HashMap<SessionId, Vec<Note>>>,
    withdrawals: Vec<(SessionId, Instant)>,
    /// Where each session and member is in [`Self::all`].
    places: HashMap<SessionId, usize>,
    /// The place of each heading's sessions among those of their host.
    groups: HashMap<(HostId, Option<PathBuf>), usize>,
}

impl Roster {
    pub fn add_host(&mut self, id: HostId, name: Option<&str>) {
        let (name, place) = (name.map(str::to_owned), Place::default());
        self.hosts.push(HostInfo { id, name, reach: Reach::Connecting, place });
        self.hosts.sort_by(|left, right| left.name.cmp(&right.name));
    }

    pub fn remove_host(&mut self, id: HostId) {
        self.replace(id, Overview::default());
        self.hosts.retain(|host| host.id != id);
    }

    pub fn host(&self, id: HostId) -> Option<&HostInfo> {
        self.hosts.iter().find(|host| host.id == id)
    }

    pub fn host_mut(&mut self, id: HostId) -> Option<&mut HostInfo> {
        self.hosts.iter_mut().find(|host| host.id == id)
    }

    pub fn set_reach(&mut self, id: HostId, reach: Reach) {
        if let Some(host) = self.host_mut(id) {
            host.reach = reach;
        }
    }

    /// This machine, unless the client shows only another.
    pub fn first_host(&self) -> HostId {
        self.hosts.first().map_or(HostId::LOCAL, |host| host.id)
    }

    pub fn is_up(&self, id: HostId) -> bool {
        self.host(id).is_some_and(|host| host.reach == Reach::Up)
    }

    /// Nothing for this machine.
    pub fn host_name(&self, id: HostId) -> Option<&str> {
        self.host(id)?.name.as_deref()
    }

    /// A name with its host before it, unless that is this machine.
    pub fn qualified(&self, host: HostId, name: impl Display) -> String {
        self.host_name(host).map_or_else(|| name.to_string(), |host| format!("{host}:{name}"))
    }

    pub fn name_of(&self, session: &SessionInfo) -> String {
        self.qualified(session.id.host(), &session.name)
    }

    /// As much of the end of its repository's path as tells that from the others on its host.
    pub fn repository_name(&self, session: &SessionInfo) -> String {
        let Some(repo) = &session.repo else { return "shells".to_owned() };
        let on_host = self.groups.keys().filter(|(host, _)| *host == session.id.host());
        let others: Vec<_> =
            on_host.flat_map(|(_, other)| other).filter(|it| *it != repo).collect();
        let mut ends = repo.ancestors().skip(1).flat_map(|above| repo.strip_prefix(above));
        let end = ends.find(|end| !others.iter().any(|other| other.ends_with(end)));
        end.unwrap_or(repo).display().to_string()
    }

    /// Where the client was started, or a host's own folder.
    pub fn folder(&self, id: HostId) -> PathBuf {
        self.host(id).map(|host| host.place.folder.clone()).unwrap_or_default()
    }

    /// Takes what one host now has.
    pub fn replace(&mut self, host: HostId, Overview { sessions, members, requests }: Overview) {
        for new in sessions.iter().chain(&members) {
            if self.session(new.id).is_some_and(|old| old.notes != new.notes) {
                self.newer_notes.get_mut().remove(&new.id);
            }
        }
        self.members.retain(|member| member.id.host() != host);
        self.members.extend(members);
        self.withdrawals.retain(|(_, time)| time.elapsed() < REACTION_TIME);
        for old in self.requests.extract_if(.., |request| request.id.host() == host) {
            let is_open = requests.iter().any(|new| new.id == old.id);
            if !is_open && self.settled_here.get() != Some(old.id) {
                self.withdrawals.push((old.session_id, Instant::now()));
            }
        }
        self.requests.extend(requests);
        let rank = |id: HostId| self.hosts.iter().position(|host| host.id == id);
        self.requests.sort_by_key(|request| (request.kind, rank(request.id.host())));
        self.sessions.retain(|session| session.id.host() != host);
        self.sessions.extend(sessions);
        self.arrange();
    }

    /// Adds a session, unless it is known. A reply can name one before the overview does.
    pub fn admit(&mut self, session: SessionInfo) {
        if self.session(session.id).is_none() {
            let is_member = session.member_of.is_some();
            if is_member { &mut self.members } else { &mut self.sessions }.push(session);
            self.arrange();
        }
    }

    fn arrange(&mut self) {
        let group = |session: &SessionInfo| (session.id.host(), session.repo.clone());
        self.groups.clear();
        for (place, session) in self.sessions.iter().enumerate() {
            self.groups.entry(group(session)).or_insert(place);
        }
        self.sessions.sort_by_cached_key(|session| {
            let host = self.hosts.iter().position(|host| host.id == session.id.host());
            (host, self.groups[&group(session)])
        });
        self.places = self.all().enumerate().map(|(place, session)| (session.id, place)).collect();
    }

    pub fn notes(&self, id: SessionId) -> Vec<Note> {
        let newer = self.newer_notes.borrow().get(&id).cloned();
        newer.or_else(|| Some(self.session(id)?.notes.clone())).unwrap_or_default()
    }

    pub fn set_notes(&self, id: SessionId, notes: Vec<Note>) {
        self.newer_notes.borrow_mut().insert(id, notes);
    }

    pub fn admit_pane(&mut self, session: SessionId, pane: PaneInfo) {
        if self.pane(pane.id).is_none()
            && let Some(session) = self.sessions.iter_mut().find(|other| other.id == session)
        {
            session.panes.push(pane);
        }
    }

    pub fn session(&self, id: SessionId) -> Option<&SessionInfo> {
        let place = *self.places.get(&id)?;
        self.sessions.get(place).or_else(|| self.members.get(place - self.sessions.len()))
    }

    pub fn all(&self) -> impl Iterator<Item = &SessionInfo> {
        self.sessions.iter().chain(&self.members)
    }

    /// The session under which this one is listed: its run, or else itself.
    pub fn listed(&self, id: SessionId) -> SessionId {
        self.session(id).and_then(|session| session.member_of).unwrap_or(id)
    }

    pub fn index_of(&self, id: SessionId) -> Option<usize> {
        self.places.get(&self.listed(id)).copied().filter(|place| *place < self.sessions.len())
    }

    pub fn pane(&self, id: PaneId) -> Option<&PaneInfo> {
        self.all().flat_map(|session| &session.panes).find(|pane| pane.id == id)
    }

    pub fn request(&self, id: RequestId) -> Option<&Request> {
        self.requests.iter().find(|request| request.id == id)
    }

    /// Its number is not enough: a host that was set up anew counts from one again.
    pub fn is_open(&self, request: &Request) -> bool {
        self.request(request.id).is_some_and(|open| open.opened == request.opened)
    }

    /// A session's requests, most urgent first.
    pub fn requests_of(&self, session: SessionId) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(move |request| request.session_id == session)
    }

    /// Whether a key pressed now may have been meant for a request that has just gone.
    pub fn just_lost_request(&self, session: SessionId) -> bool {
        self.withdrawals.iter().any(|(id, time)| *id == session && time.elapsed() < REACTION_TIME)
    }

    /// A host's newest session of the repository that holds its folder, or else its newest of all.
    pub fn nearest_on(&self, host: HostId) -> Option<SessionId> {
        let folder = self.folder(host);
        let is_here = |repo: &Path| folder.starts_with(repo);
        let rank =
            |session: &&SessionInfo| (session.repo.as_deref().is_some_and(is_here), session.id);
        let sessions = self.sessions.iter().filter(|session| session.id.host() == host);
        sessions.max_by_key(rank).map(|session| session.id)
    }
}

/// Whether two sessions are listed under one heading.
pub fn is_alike(one: &SessionInfo, other: &SessionInfo) -> bool {
    (one.id.host(), &one.repo) == (other.id.host(), &other.repo)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::RequestKind;

    fn asking(id: u32) -> Overview {
        let request = Request {
            id: RequestId(id),
            kind: RequestKind::Permission,
            session_id: SessionId(1),
            session: "one".into(),
            summary: String::new(),
            detail: String::new(),
            snapshot: None,
            memory: Vec::new(),
            opened: jiff::Timestamp::now(),
        };
        Overview { requests: vec![request], ..Overview::default() }
    }

    #[test]
    fn a_replaced_request_is_a_surprise_unless_this_client_settled_it() {
        let mut roster = Roster::default();
        roster.replace(HostId::LOCAL, asking(1));
        roster.settled_here.set(Some(RequestId(1)));
        roster.replace(HostId::LOCAL, asking(2));
        assert!(roster.withdrawals.is_empty());
        roster.replace(HostId::LOCAL, asking(3));
        assert!(matches!(roster.withdrawals[..], [(SessionId(1), _)]));
    }
}
