//! Follows the open pull requests of all sessions, with one request for each login.
//!
//! It asks less often while nothing changes, and not at all while none is open.

use std::rc::Rc;
use std::time::Duration;

use super::credentials;
use super::pulls::{followed, note};
use crate::agent::redact;
use crate::github::{Gh, Mergeable, Outcome, PullRequest, PullState, Review};
use crate::model::text::counted;
use crate::server::{Server, alert};
use crate::session::Session;
use crate::store::publish::Followed;

const SHORTEST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE_WHILE_CHECKS_RUN: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

type Open = (Rc<Session>, Followed);

pub fn follow(server: &Rc<Server>) {
    tokio::task::spawn_local(run(Rc::clone(server)));
}

async fn run(server: Rc<Server>) {
    let mut pause = Duration::ZERO;
    loop {
        if open(&server).is_empty() {
            server.until(|| open(&server).pop()).await;
            pause = SHORTEST_PAUSE;
        }
        let deadline = tokio::time::Instant::now() + pause;
        if tokio::time::timeout_at(deadline, server.publish.expecting.notified()).await.is_ok() {
            tokio::time::sleep_until(deadline.min(tokio::time::Instant::now() + SHORTEST_PAUSE))
                .await;
            pause = Duration::ZERO;
        }
        let changed = poll(&server).await;
        let are_running = open(&server).iter().any(|(_, it)| it.pull.checks == Outcome::Pending);
        pause = next_pause(pause, changed, are_running);
    }
}

fn next_pause(pause: Duration, changed: bool, checks_are_running: bool) -> Duration {
    let longest = if checks_are_running { LONGEST_PAUSE_WHILE_CHECKS_RUN } else { LONGEST_PAUSE };
    if changed { SHORTEST_PAUSE } else { (pause * 2).clamp(SHORTEST_PAUSE, longest) }
}

fn open(server: &Server) -> Vec<Open> {
    let with_pull = server.sessions.all().into_iter().filter_map(|session| {
        let followed = session.record.borrow().publish.followed.clone()?;
        followed.pull.is_open().then_some((session, followed))
    });
    with_pull.collect()
}

/// Says whether GitHub had anything new.
async fn poll(server: &Server) -> bool {
    let mut batches: Vec<(Gh, Vec<Open>)> = Vec::new();
    for (session, followed) in open(server) {
        let gh = server.publish.gh(&followed.repo, &credentials(server, &session, None));
        match batches.iter_mut().find(|(other, _)| other.shares_login(&gh)) {
            Some((_, batch)) => batch.push((session, followed)),
            None => batches.push((gh, vec![(session, followed)])),
        }
    }
    let mut changed = false;
    for (gh, batch) in batches {
        let ids: Vec<_> = batch.iter().map(|(_, followed)| followed.pull.id.clone()).collect();
        let found = gh.refresh(&ids).await.unwrap_or_else(|error| {
            tracing::warn!("cannot follow pull requests: {}", redact(&error.message));
            Vec::new()
        });
        for (session, before) in batch {
            // Meanwhile it may have been removed, or a person's call may have learnt something newer.
            if session.is_removed() || followed(&session).is_ok_and(|now| now.pull != before.pull) {
                continue;
            }
            match found.iter().find(|pull| pull.id == before.pull.id) {
                Some(pull) => {
                    let pull = note(server, &session, &before.repo, pull.clone());
                    changed |= pull != before.pull;
                    tell(server, &session, &pull);
                }
                None => drop(note(
                    server,
                    &session,
                    &before.repo,
                    PullRequest { checks: Outcome::Unknown, ..before.pull },
                )),
            }
        }
    }
    changed
}

/// Raises an alert, once for each piece of news about each commit.
fn tell(server: &Server, session: &Session, pull: &PullRequest) {
    let Some(news) = news(pull) else { return };
    let told = Some((pull.head.clone(), news.clone()));
    let before = (session.record.borrow_mut().publish.followed.as_mut())
        .and_then(|followed| std::mem::replace(&mut followed.told, told.clone()));
    if before != told {
        server.save(session);
        alert::raise(server, session, &format!("#{} {news}", pull.number), &pull.title);
    }
}

fn news(pull: &PullRequest) -> Option<String> {
    let news = match pull {
        PullRequest { state: PullState::Merged, .. } => "was merged",
        PullRequest { state: PullState::Closed, .. } => "was closed",
        PullRequest { checks: Outcome::Failing, .. } => "fails its checks",
        PullRequest { mergeable: Mergeable::Conflicts, .. } => "has conflicts",
        PullRequest { unresolved: count @ 1.., .. } => {
            return Some(format!("has {}", counted(*count, "open thread")));
        }
        PullRequest { review: Some(Review::ChangesRequested), .. } => "needs changes",
        PullRequest { checks: Outcome::Passing, review: Some(Review::Approved), .. } => {
            "is approved"
        }
        PullRequest { checks: Outcome::Passing, .. } => "passes its checks",
        _ => return None,
    };
    Some(news.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_while_nothing_changes() {
        let pauses = |running| {
            let next = |pause: &Duration| Some(next_pause(*pause, false, running));
            let pauses = std::iter::successors(Some(Duration::ZERO), next).skip(1).take(7);
            pauses.map(|pause| pause.as_secs()).collect::<Vec<_>>()
        };
        assert_eq!(pauses(false), [10, 20, 40, 80, 160, 300, 300]);
        assert_eq!(pauses(true), [10, 20, 40, 60, 60, 60, 60]);
        assert_eq!(next_pause(LONGEST_PAUSE, true, false), SHORTEST_PAUSE);
    }
}
