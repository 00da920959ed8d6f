//! Calls that look at workflows and runs, and the one that takes a step over.

use std::rc::Rc;

use super::{Live, members};
use crate::error::{Context, Error, Result};
use crate::protocol::session::Outcome;
use crate::protocol::workflow::{
    FollowRun, ListWorkflows, RunNews, TakeOver, TimedMoment, WorkflowInfo,
};
use crate::server::{Caller, Server, blocking, review};
use crate::session::Session;
use crate::session::workflows::Workflows;
use crate::workflow::{Event, Job};

pub async fn list(
    Caller { server, .. }: Caller,
    ListWorkflows { cwd, env }: ListWorkflows,
) -> Result<Vec<WorkflowInfo>> {
    let paths = server.paths.clone();
    blocking(move || Ok(Workflows::new(&paths, &cwd, &env).list())).await
}

pub async fn follow(caller: Caller, call: FollowRun) -> Result<RunNews> {
    let server = &caller.server;
    let (info, requests) = match server.sessions.departed(&call.session) {
        Some(info) => (info, Vec::new()),
        None => {
            let session = with_news(&caller, &call).await?;
            let requests = server.inbox.of(&session).into_iter().map(|open| open.request);
            (session.info(), requests.collect())
        }
    };
    let run = info.run.context("the run is gone")?;
    let moments = server.store.moments(info.id, call.after.unwrap_or(0), run.moments).await?;
    Ok(RunNews {
        run,
        requests,
        moments: moments.into_iter().map(|(time, moment)| TimedMoment { time, moment }).collect(),
    })
}

/// Waits until a run has moments that the caller has not seen.
async fn with_news(Caller { server, peer }: &Caller, call: &FollowRun) -> Result<Rc<Session>> {
    let session = server.sessions.find(&call.session)?;
    let latest = || session.run.info.borrow().as_ref().map(|run| run.moments);
    let has_news = || match server.runs.of(&session) {
        _ if latest() > call.after => Some(Ok(())),
        Ok(_) => None,
        Err(_) if call.after.is_some() => {
            Some(Err(Error::new(format!("{} was removed", session.name()))))
        }
        Err(error) => Some(Err(error)),
    };
    peer.while_connected(server.until(has_news)).await??;
    review::settled(server, &session).await;
    Ok(session)
}

pub async fn take_over(Caller { server, .. }: Caller, call: TakeOver) -> Result<Outcome> {
    let live = server.runs.of(&*server.sessions.find(&call.session)?)?;
    let id = call.step.or_else(|| live.session.run.info.borrow().as_ref()?.progress.step.clone());
    let id = id.with_context(|| format!("{} has no step under way", live.session.name()))?;
    let step = live.plan.steps.iter().position(|placed| placed.step.id == id);
    let step = step.with_context(|| format!("{} has no step {id:?}", live.session.name()))?;
    live.settle(&server, Event::TakeOver(step)).await?;
    Ok(Outcome { session: attended(&server, &live, step).await?.info(), notes: Vec::new() })
}

/// Waits until a step that is being taken over has a program in its pane.
pub(super) async fn attended(server: &Server, live: &Live, step: usize) -> Result<Rc<Session>> {
    let opened = || {
        let run = live.run.borrow();
        let Some((ticket, ..)) = run
            .jobs()
            .find(|(.., job)| matches!(job, Job::Attend { step: own, .. } if *own == step))
        else {
            return Some(Err(
                Error::new("the step's pane could not be opened").hint("see why: agentmux inbox")
            ));
        };
        let session = members::existing_step(server, live, step)?;
        let is_open = session.record.borrow().headless.is_some_and(|last| last.ticket == ticket);
        is_open.then_some(Ok(session))
    };
    server.until(opened).await
}
