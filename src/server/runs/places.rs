//! The places of the agents that may work at once, and steps that have yet to begin.

use std::rc::Rc;

use super::jobs::Work;
use super::{Live, members};
use crate::error::Result;
use crate::server::Server;
use crate::workflow::Job;

/// A place among the agents that may work at once.
pub struct Place(Rc<Server>);

impl Place {
    fn take(server: &Rc<Server>) -> Self {
        server.runs.working.update(|count| count + 1);
        Self(Rc::clone(server))
    }

    fn is_free(server: &Server) -> bool {
        server.runs.working.get() < server.settings.current().max_agents.get()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.runs.working.update(|count| count - 1);
        self.0.touch();
    }
}

/// Held for as long as a job that runs a process in a step.
pub struct Claim {
    server: Rc<Server>,
    live: Rc<Live>,
    step: usize,
}

impl Drop for Claim {
    fn drop(&mut self) {
        // It was cancelled or failed before it had a process.
        if let Some(session) = members::existing_step(&self.server, &self.live, self.step)
            && session.run.shown.take().is_some()
        {
            self.server.save(&session);
        }
    }
}

impl Work {
    /// Shows the step as starting, and counts a turn that is under way, before the job's task runs.
    pub fn claim(&self, job: &Job) -> Option<Claim> {
        let has_process = matches!(job, Job::Turn(_) | Job::Command { .. } | Job::Attend { .. });
        let step = job.step().filter(|_| has_process)?;
        let session = members::existing_step(&self.server, &self.live, step);
        session.iter().for_each(|session| session.run.show_as_starting());
        if matches!(job, Job::Turn(_)) && session.is_some_and(|session| self.has_begun(&session)) {
            self.inherited.set(Some(Place::take(&self.server)));
        }
        Some(Claim { server: Rc::clone(&self.server), live: Rc::clone(&self.live), step })
    }

    pub async fn wait_for_place(&self, step: usize) -> Result<Place> {
        let (server, live) = (&self.server, &self.live);
        // Until then, turns that an earlier server began may not have been counted.
        self.unless_cancelled(server.until(|| server.runs.is_ready().then_some(()))).await?;
        if !Place::is_free(server) {
            live.queued.borrow_mut().insert(step);
            live.remark(
                Some(step),
                format!("queued: max_agents is {}", server.settings.current().max_agents),
            );
        }
        let place = self.unless_cancelled(async {
            let _first_in_line = server.runs.queue.lock().await;
            server.until(|| Place::is_free(server).then(|| Place::take(server))).await
        });
        let place = place.await;
        if live.queued.borrow_mut().remove(&step) {
            live.changed();
        }
        place
    }
}
