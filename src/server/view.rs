//! What each client is shown: screen updates at its own pace, and the sizes of panes.
//!
//! A pane that nobody shows costs no rendering. A client that falls behind is sent one update
//! that covers all it missed, so it never slows a pane.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use tokio::sync::Notify;
use tokio::task::{AbortHandle, spawn_local};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::pace::Pace;
use super::peer::Peer;
use super::{Caller, Server, agent, panes};
use crate::error::Result;
use crate::model::{PaneId, Size};
use crate::protocol::frame::Frame;
use crate::protocol::pane::Watch;
use crate::session::{Pane, Session};
use crate::terminal::{History, Input, Mirror, MouseKind};

const UNDRAWN_UPDATES: u8 = 2;
/// A key's echo may come in two parts, or behind a spinner's frame.
const UNPACED_UPDATES_AFTER_KEY: u8 = 2;

/// The panes that one client shows.
#[derive(Default)]
pub struct Views {
    shown: RefCell<HashMap<PaneId, (Rc<View>, AbortHandle)>>,
    focus: Cell<Option<PaneId>>,
    /// The person has switched to another window.
    away: Cell<bool>,
    /// The history that its copy mode is paging through.
    pub history: RefCell<Option<(PaneId, std::sync::Arc<History>)>>,
}

#[derive(Default)]
struct View {
    size: Cell<Option<Size>>,
    /// This client decides the pane's size.
    leads: Cell<bool>,
    undrawn: Cell<u8>,
    unpaced: Cell<u8>,
    wake: Notify,
}

impl Views {
    fn get(&self, pane: PaneId) -> Option<Rc<View>> {
        self.shown.borrow().get(&pane).map(|(view, _)| Rc::clone(view))
    }

    pub fn shows(&self, pane: PaneId) -> bool {
        self.shown.borrow().contains_key(&pane)
    }

    pub fn focuses(&self, pane: PaneId) -> bool {
        self.focus.get() == Some(pane)
    }

    /// Whether the person has this session in front of them.
    pub fn looks_at(&self, session: &Session) -> bool {
        !self.away.get() && self.focus.get().is_some_and(|pane| session.pane(pane).is_some())
    }

    pub fn drawn(&self, pane: PaneId) {
        if let Some(view) = self.get(pane) {
            view.undrawn.update(|count| count.saturating_sub(1));
            view.wake.notify_waiters();
        }
    }
}

pub async fn watch(Caller { server, peer }: Caller, watch: Watch) -> Result<()> {
    show(&server, &peer, &watch);
    Ok(())
}

/// Forgets a client that has gone.
pub fn leave(server: &Server, peer: &Rc<Peer>) {
    show(server, peer, &Watch::default());
}

fn show(server: &Server, peer: &Rc<Peer>, watch: &Watch) {
    let views = &peer.views;
    let mut before = views.shown.take();
    for viewport in &watch.panes {
        let Some((_, pane)) = server.pane(viewport.pane) else { continue };
        let mut shown = views.shown.borrow_mut();
        let (view, _) = shown.entry(pane.id).or_insert_with(|| {
            before.remove(&pane.id).unwrap_or_else(|| {
                let view = Rc::new(View::default());
                let task = spawn_local(send_updates(Rc::clone(peer), pane, Rc::clone(&view)));
                (view, task.abort_handle())
            })
        });
        view.size.set(viewport.size.filter(|_| !peer.read_only.get()));
    }
    before.values().for_each(|(_, task)| task.abort());
    let affected = watch.panes.iter().map(|viewport| viewport.pane).chain(before.into_keys());
    affected.for_each(|pane| settle_size(server, pane, None));
    if views.focus.replace(watch.focus) != watch.focus {
        views.away.set(false);
    }
    mark_seen(server, views);
}

fn mark_seen(server: &Server, views: &Views) {
    if let Some((session, _)) = views.focus.get().and_then(|pane| server.pane(pane))
        && views.looks_at(&session)
    {
        agent::seen(server, &session);
    }
}

/// Gives a pane the size of the client that just typed, or that led before, or else of any.
fn settle_size(server: &Server, pane: PaneId, typist: Option<&Rc<View>>) {
    let views: Vec<Rc<View>> =
        server.peers.borrow().iter().filter_map(|peer| peer.views.get(pane)).collect();
    let sized = || views.iter().filter(|view| view.size.get().is_some());
    let leader =
        typist.or_else(|| sized().find(|view| view.leads.get())).or_else(|| sized().next());
    for view in &views {
        view.leads.set(leader.is_some_and(|leader| Rc::ptr_eq(view, leader)));
    }
    if let Some(size) = leader.and_then(|view| view.size.get())
        && let Some((_, pane)) = server.pane(pane)
    {
        pane.resize(size);
        server.touch();
    }
}

/// Takes what a person typed at a client.
pub fn input(server: &Rc<Server>, peer: &Peer, pane: PaneId, input: Input) {
    if let Input::Focus(focused) = input
        && peer.views.focuses(pane)
    {
        peer.views.away.set(!focused);
        mark_seen(server, &peer.views);
    }
    let (false, Some((session, pane))) = (peer.read_only.get(), server.pane(pane)) else { return };
    let deliberate = match &input {
        Input::Focus(_) => false,
        Input::Mouse(mouse) => mouse.kind != MouseKind::Move,
        Input::Key(_) | Input::Text(_) | Input::Paste(_) => true,
    };
    if deliberate && let Some(view) = peer.views.get(pane.id) {
        if !view.leads.get() && view.size.get().is_some() {
            settle_size(server, pane.id, Some(&view));
        }
        server.traffic.typed_into(pane.id);
        view.unpaced.set(UNPACED_UPDATES_AFTER_KEY);
        view.wake.notify_waiters();
    }
    panes::type_into(server, &session, &pane, input).ok();
}

async fn send_updates(peer: Rc<Peer>, pane: Rc<Pane>, view: Rc<View>) -> Result<()> {
    let mut mirror = Mirror::default();
    let mut changes = pane.changes();
    let mut pace = Pace::new(Instant::now(), pane.bytes_read());
    loop {
        let held = pane.terminal().hold_until().map(Instant::from_std);
        let now = Instant::now();
        if view.undrawn.get() >= UNDRAWN_UPDATES {
            view.wake.notified().await;
        } else if view.unpaced.get() == 0
            && let Some(time) = pace.wait_until(now, pane.bytes_read())
        {
            timeout_at(time, view.wake.notified()).await.ok();
        } else if let Some(time) = held.filter(|time| *time > now) {
            tokio::select! {
                () = sleep_until(time) => {}
                changed = changes.changed() => changed?,
            }
        } else {
            changes.mark_unchanged();
            let update = mirror.update(&pane.terminal());
            if let Some(update) = update {
                view.undrawn.update(|count| count + 1);
                view.unpaced.update(|count| count.saturating_sub(1));
                let is_thumbnail = view.size.get().is_none() && !peer.views.focuses(pane.id);
                pace.sent(now, pane.bytes_read(), is_thumbnail);
                peer.send(Frame::Screen(pane.id, update)).await?;
            }
            changes.changed().await?;
        }
    }
}
