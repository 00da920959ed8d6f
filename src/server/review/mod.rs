//! A session's changes: their snapshots, their review, their landing, and every way back.

pub mod checks;
mod diff;
mod fork;
mod gc;
mod land;
mod live;
mod offer;
mod outlook;
mod rewrite;
mod undo;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex;

pub use gc::delete_archive;
pub use land::{approve, last_step_taken};
pub use live::{activity, attached, command_ended, refresh_stale};
pub use offer::{
    came_to_rest, catch_up, commit_message, reject, settled, tell, turn_ended, turn_started,
};
pub use outlook::update_warnings;
pub use rewrite::sync_by;

use super::router::Router;
use super::{Caller, Server, background, blocking};
use crate::error::{Error, Result};
use crate::git::Snapshot;
use crate::model::SnapshotId;
use crate::model::diff::Stat;
use crate::protocol::inbox::Settled;
use crate::protocol::review::ChangeSet;
use crate::session::Session;

pub fn routes(router: &mut Router<Caller>) {
    router.on(diff::changes).on(diff::hunks).on(diff::patch).on(diff::looked).on(live::follow);
    router.on(land::preview).on(land::land).on(offer::send_back);
    router.on(rewrite::sync).on(rewrite::revert).on(undo::list).on(undo::undo).on(fork::fork);
    router.on(gc::list).on(gc::free);
}

/// What the server holds for reviews across sessions.
#[derive(Default)]
pub struct Reviews {
    /// Landings in one repository take turns. These go by the name of its folder of checks.
    queues: RefCell<HashMap<String, Rc<Mutex<()>>>>,
    followers: live::Followers,
}

impl Reviews {
    fn queue(&self, name: &str) -> Rc<Mutex<()>> {
        Rc::clone(self.queues.borrow_mut().entry(name.to_owned()).or_default())
    }
}

/// Finishes what an earlier server left half done.
pub fn adopt(server: &Rc<Server>, session: &Rc<Session>) {
    session.review.stale.set(session.exit_code().is_none());
    let review = session.record.borrow().review.clone();
    if let Some(landing) = review.landing {
        // With this set, nobody is told of a review that the landing is about to settle.
        session.record.borrow_mut().review.due = true;
        background(
            "cannot finish a landing",
            land::resume(Rc::clone(server), Rc::clone(session), landing),
        );
    } else if review.due {
        turn_ended(server, session);
    }
}

/// Takes a snapshot, and brings the session's figures up to date with it.
pub async fn snapshot(server: &Server, session: &Session) -> Result<Snapshot> {
    let _snapshotting = session.review.snapshotting.lock().await;
    session.review.stale.set(false);
    session.review.taken_at.set(Some(Instant::now()));
    let workspace = session.workspace()?;
    let base = workspace.base.clone();
    let taken = async {
        let snapshot = blocking(move || workspace.snapshot()).await?;
        let changes = compare(session, &base, &snapshot.id).await?;
        Ok((snapshot, Stat::of(&changes.files)))
    };
    let taken: Result<_> = taken.await;
    let failure = taken.as_ref().err().map(|error| error.message.clone());
    if session.review.failure.replace(failure.clone()) != failure {
        update_warnings(server);
    }
    let (snapshot, stat) = taken.map_err(named(session))?;
    session.review.bases.borrow_mut().note(&snapshot.id, &base);
    let is_new = {
        let review = &mut session.record.borrow_mut().review;
        let before =
            (review.latest.replace(snapshot.id.clone()), std::mem::replace(&mut review.stat, stat));
        before != (review.latest.clone(), stat)
    };
    if is_new {
        server.save(session);
    }
    Ok(snapshot)
}

async fn compare(session: &Session, from: &SnapshotId, to: &SnapshotId) -> Result<Arc<ChangeSet>> {
    let last = session.review.compared.borrow().clone();
    if let Some(last) = last.filter(|last| last.from == *from && last.to == *to) {
        return Ok(last);
    }
    let (workspace, from, to) = (session.workspace()?, from.clone(), to.clone());
    let changes = blocking(move || {
        let files = workspace.snapshots().files(&from, &to)?;
        Ok(Arc::new(ChangeSet { from, to, files }))
    });
    let changes = changes.await?;
    session.review.compared.replace(Some(Arc::clone(&changes)));
    Ok(changes)
}

/// Fills the session's name into hints from layers that do not know it.
pub fn named(session: &Session) -> impl Fn(Error) -> Error + use<> {
    let name = format!(" {}", session.name());
    move |mut error| {
        error.hints.iter_mut().for_each(|hint| *hint = hint.replace(" NAME", &name));
        error
    }
}

fn done(session: &Session, summary: String) -> Settled {
    Settled { session: session.id, summary, landed: false }
}
