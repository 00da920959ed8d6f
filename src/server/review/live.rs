//! Keeps snapshots current for those who are looking, and takes none when nobody is.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::task::{AbortHandle, JoinSet, spawn_local};
use tokio::time::sleep;

use super::{catch_up, outlook, snapshot};
use crate::error::Result;
use crate::protocol::review::Follow;
use crate::server::peer::Peer;
use crate::server::{Caller, Server, blocking};
use crate::session::Session;

/// How soon after some activity the sidebar's figures follow.
const REFRESH_DELAY: Duration = Duration::from_secs(2);
/// Each refresh runs git over the whole workspace, and a turn's end brings one anyway.
const BACKGROUND_REFRESH_DELAY: Duration = Duration::from_secs(10);
/// An agent that thinks or talks keeps printing, and changes nothing.
const MAX_DELAY_DOUBLINGS: u32 = 2;
/// Where a refresh takes longer than this, the delays are longer in proportion.
const USUAL_REFRESH_TIME: Duration = Duration::from_millis(200);
/// One that took longer has waited for something else.
const MAX_REFRESH_TIME: Duration = Duration::from_secs(2);
/// A new client has the processors to itself for this long.
const FIRST_FRAME_TIME: Duration = Duration::from_millis(100);
const SNAPSHOTS_AT_ONCE: usize = 8;
/// Editors save in several steps.
const SETTLE_TIME: Duration = Duration::from_millis(10);

/// The task that follows a workspace for each client with a diff open.
#[derive(Default)]
pub struct Followers(RefCell<Vec<(Weak<Peer>, AbortHandle)>>);

/// Something ran in the session, so its workspace may have changed.
pub fn activity(server: &Rc<Server>, session: &Rc<Session>) {
    let is_seen = || server.peers.borrow().iter().any(|peer| peer.attached.get());
    session.review.stale.set(true);
    if !is_seen() || session.review.refresh_is_due.replace(true) {
        return;
    }
    let is_in_view = server.peers.borrow().iter().any(|peer| peer.views.looks_at(session));
    let (server, session) = (Rc::clone(server), Rc::clone(session));
    spawn_local(async move {
        let review = &session.review;
        let usual = if is_in_view { REFRESH_DELAY } else { BACKGROUND_REFRESH_DELAY };
        sleep(stretch(usual, review.fruitless_refreshes.get(), review.refresh_time.get())).await;
        review.refresh_is_due.set(false);
        let latest = || session.record.borrow().review.latest.clone();
        let (before, began) = (latest(), Instant::now());
        refresh(&server, &session).await;
        review.refresh_time.set(began.elapsed());
        review.fruitless_refreshes.update(|count| if latest() == before { count + 1 } else { 0 });
    });
}

/// A client has attached, and nothing was kept current while there was none.
pub fn attached(server: &Rc<Server>) {
    let server = Rc::clone(server);
    spawn_local(async move {
        sleep(FIRST_FRAME_TIME).await;
        refresh_stale(&server).await;
    });
}

/// Lengthens a delay where refreshes find nothing, or cost much.
fn stretch(usual: Duration, fruitless_refreshes: u32, refresh_time: Duration) -> Duration {
    let cost = refresh_time.min(MAX_REFRESH_TIME).div_duration_f64(USUAL_REFRESH_TIME);
    usual.mul_f64(cost).max(usual * (1 << fruitless_refreshes.min(MAX_DELAY_DOUBLINGS)))
}

/// A person's command has ended, so the next listing must not show figures from before it.
pub fn command_ended(server: &Rc<Server>, session: &Rc<Session>) {
    session.review.taken_at.take();
    activity(server, session);
}

/// Brings every session's figures and warnings up to date. A busy agent's may lag a little.
pub async fn refresh_stale(server: &Rc<Server>) {
    let mut refreshes = JoinSet::new();
    for session in server.sessions.all() {
        catch_up(server, &session).await;
        if session.review.failure.borrow().is_some() {
            session.review.stale.set(true);
        }
        let is_recent =
            session.review.taken_at.get().is_some_and(|time| time.elapsed() < REFRESH_DELAY);
        if is_recent || !session.review.stale.get() {
            outlook::assess(server, &session).await;
            continue;
        } else if refreshes.len() >= SNAPSHOTS_AT_ONCE {
            refreshes.join_next().await;
        }
        let server = Rc::clone(server);
        refreshes.spawn_local(async move { refresh(&server, &session).await });
    }
    refreshes.join_all().await;
}

async fn refresh(server: &Server, session: &Session) {
    if session.is_removed() {
        return;
    } else if session.review.stale.get() && session.has_workspace() {
        // A failure becomes one of the session's warnings.
        snapshot(server, session).await.ok();
    }
    outlook::assess(server, session).await;
}

pub async fn follow(Caller { server, peer }: Caller, call: Follow) -> Result<()> {
    let session = call.session.map(|session| server.sessions.find(&session)).transpose()?;
    let mut followers = server.review.followers.0.borrow_mut();
    let own = Rc::downgrade(&peer);
    let ended = followers.extract_if(.., |(other, task)| other.ptr_eq(&own) || task.is_finished());
    ended.for_each(|(_, task)| task.abort());
    if let Some(session) = session {
        let server = Rc::clone(&server);
        let task = spawn_local(async move {
            if let Ok(Err(error)) = peer.while_connected(follow_edits(&server, &session)).await {
                tracing::warn!("cannot follow edits in {}: {error}", session.name());
            }
        });
        followers.push((own, task.abort_handle()));
    }
    Ok(())
}

async fn follow_edits(server: &Server, session: &Session) -> Result<()> {
    let edited = Arc::new(Notify::new());
    let (workspace, signal) = (session.workspace()?, Arc::clone(&edited));
    let _watch = blocking(move || workspace.watch(move || signal.notify_one())).await?;
    while !session.is_removed() {
        let began = Instant::now();
        snapshot(server, session).await.ok();
        // An agent that never stops writing must not keep a processor busy with snapshots.
        let rest = sleep(began.elapsed() / 2);
        edited.notified().await;
        tokio::join!(rest, sleep(SETTLE_TIME));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refreshes_that_find_nothing_or_cost_much_come_less_often() {
        let seconds = |fruitless, ms| {
            stretch(REFRESH_DELAY, fruitless, Duration::from_millis(ms)).as_secs_f64().round()
        };
        assert_eq!([0, 1, 2, 99].map(|fruitless| seconds(fruitless, 20)), [2.0, 4.0, 8.0, 8.0]);
        assert_eq!([600, 60_000].map(|ms| seconds(0, ms)), [6.0, 20.0]);
    }
}
