//! Does what the engine asks for. Every job can be begun again after a crash at any point in it.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use tokio::sync::watch;

use super::headless::{End, Process};
use super::notes::{self, Notes};
use super::places::Place;
use super::{Live, members};
use crate::error::{Error, Result};
use crate::git::{Branch, Snapshot};
use crate::model::SnapshotId;
use crate::server::{Server, blocking, processes, review};
use crate::session::Session;
use crate::workflow::{self, Budget, Ending, Job, Merge, Outcome, Ticket, Tree};

/// One job under way.
pub struct Work {
    pub server: Rc<Server>,
    pub live: Rc<Live>,
    pub ticket: Ticket,
    pub lane: usize,
    pub cancelled: watch::Receiver<bool>,
    /// The place of a turn that an earlier server began.
    pub inherited: Cell<Option<Place>>,
}

impl Work {
    pub async fn perform(&self, job: Job) -> Result<Outcome> {
        self.boundary("before");
        let outcome = self.dispatch(job).await;
        self.boundary("after");
        outcome
    }

    async fn dispatch(&self, job: Job) -> Result<Outcome> {
        match job {
            Job::Open { from } => self.open(from).await,
            Job::Turn(turn) => self.worked(turn.step, self.turn(&turn).await).await,
            Job::Command { step } => self.worked(step, self.command(step).await).await,
            Job::Attend { step, shell } => self.worked(step, self.attend(step, shell).await).await,
            Job::Look { step } => self.worked(step, Ok(Ending::Finished(Err(String::new())))).await,
            Job::Check { step, before, after, conflicts } => Ok(Outcome::Checked(
                self.unless_cancelled(self.check(step, before, after, conflicts)).await??,
            )),
            Job::Merge(merge) => self.merge(merge).await,
            Job::Finalize { snapshot } => self.finalize(snapshot).await,
        }
    }

    /// For the test of recovery: in a debug build that asks for it, the server dies here once for each job.
    pub fn boundary(&self, name: &str) {
        if cfg!(debug_assertions)
            && let Some(folder) = std::env::var_os("AGENTMUX_TEST_CRASHES")
            && std::fs::File::create_new(
                std::path::Path::new(&folder).join(format!("{}-{name}", self.ticket.0)),
            )
            .is_ok()
        {
            nix::sys::signal::raise(nix::sys::signal::SIGKILL).ok();
        }
    }

    /// Jobs are cancelled only where they wait like this, so none is left half done.
    pub async fn unless_cancelled<T>(&self, waiting: impl Future<Output = T>) -> Result<T> {
        let mut cancelled = self.cancelled.clone();
        tokio::select! {
            biased;
            _ = cancelled.wait_for(|cancelled| *cancelled) => Err(Error::new("the job was cancelled")),
            outcome = waiting => Ok(outcome),
        }
    }

    /// The session that holds this job's workspace.
    pub fn holder(&self) -> Result<Rc<Session>> {
        members::lane(&self.server, &self.live, self.lane)
    }

    pub fn notes(&self, step: usize) -> Notes {
        Notes::new(&notes::folder(&self.live.session), &self.live.plan.step(step).id)
    }

    async fn tree(&self) -> Result<Tree> {
        Ok(tree_of(review::snapshot(&self.server, &*self.holder()?).await?))
    }

    /// Nothing of a step lives on to change the files after its snapshot, however it ended.
    async fn worked(&self, step: usize, ending: Result<Ending>) -> Result<Outcome> {
        if let Some(session) = members::existing_step(&self.server, &self.live, step) {
            processes::end_all(&self.server, &session).await?;
        }
        let ending = ending?;
        Ok(Outcome::Worked { tree: self.tree().await?, ending })
    }

    async fn open(&self, from: Option<SnapshotId>) -> Result<Outcome> {
        let (server, live) = (&self.server, &self.live);
        if let Some((parent, from)) = live.plan.lanes[self.lane].parent.zip(from) {
            let parent = members::lane(server, live, parent)?;
            match self.holder() {
                Err(_) => drop(members::fork(server, live, (self.lane, &parent), from).await?),
                // Its setup is under way already.
                Ok(holder) if self.has_begun(&holder) => {}
                Ok(holder) => {
                    let (mut fork, origin) = (holder.workspace()?, parent.workspace()?);
                    let reset = move || {
                        fork.borrow_snapshots(&origin)?;
                        fork.restore_checkpoint(&origin.checkpoint(from)).map(|_| fork)
                    };
                    let fork = blocking(reset).await?;
                    holder.record.borrow_mut().workspace = Some(fork);
                }
            }
        }
        self.set_up(&self.holder()?).await?;
        Ok(Outcome::Opened(self.tree().await?))
    }

    /// As in any session, a setup that fails is left for the agent to see to.
    async fn set_up(&self, holder: &Rc<Session>) -> Result<()> {
        let Some(setup) = holder.launch.commands.setup.clone() else { return Ok(()) };
        let mut process = Process::script(self, holder, &setup).await?;
        let end = process.finish(self.live.plan.run_timeout(Budget::TestsTimeoutSecs)).await;
        if !matches!(end, Ok(End::Exited(_))) {
            processes::end_all(&self.server, holder).await?;
        }
        if let Some(reason) = end?.failure(&setup) {
            self.live.remark(None, format!("setup failed: {reason}"));
        }
        Ok(())
    }

    async fn command(&self, step: usize) -> Result<Ending> {
        let session = members::step(&self.server, &self.live, step).await?;
        let (name, mut process) = match &self.live.plan.step(step).work {
            workflow::Work::Run(script) => (script, Process::script(self, &session, script).await?),
            workflow::Work::Browse { url, expect } => {
                let serve = session.launch.commands.dev.iter().map(|dev| format!("--serve={dev}"));
                let shot = notes::folder(&self.live.session)
                    .join(&self.live.plan.step(step).id)
                    .join("page.png");
                let words =
                    ["agentmux", "agent", "browse", &format!("--screenshot={}", shot.display())]
                        .map(str::to_owned);
                let argv = words
                    .into_iter()
                    .chain(serve)
                    .chain(["--".to_owned(), url.clone()])
                    .chain(expect.clone());
                (url, Process::program(self, &session, argv.collect()).await?)
            }
            workflow::Work::Agent { .. } | workflow::Work::Nothing => {
                return Err(Error::new("the step has no command"));
            }
        };
        let end = process.finish(self.live.plan.timeout(step, Budget::TestsTimeoutSecs)).await?;
        processes::end_all(&self.server, &session).await?;
        let (notes, output) = (self.notes(step), process.tail());
        let kept = output.clone();
        blocking(move || notes.set_answer(&kept)).await?;
        Ok(match end.failure(name) {
            Some(reason) => Ending::Failed(workflow::Failure::new(reason, output)),
            None => Ending::Finished(Err(String::new())),
        })
    }

    async fn merge(&self, merge: Merge) -> Result<Outcome> {
        let Merge { branch, base, work, onto, seen, is_last, as_patch } = merge;
        let (plan, workspace) = (&self.live.plan, self.holder()?.workspace()?);
        let fork = members::lane(&self.server, &self.live, branch)?.workspace()?;
        let (name, notes) =
            (plan.lane_name(branch).to_owned(), self.notes(plan.lanes[branch].steps.start));
        let (snapshot, conflicts) = blocking(move || {
            if as_patch {
                notes.set_patch(&fork.snapshots().patch(&base, &work)?)?;
                let tree = workspace.snapshots().tree(&onto)?;
                return Ok((Snapshot { tree, id: onto }, Vec::new()));
            }
            let branch = Branch { name: &name, fork: &fork, base: &base, work: &work };
            let (merged, conflicts) = workspace.merge_branch(&onto, &branch)?;
            if !is_last && conflicts.is_empty() {
                return Ok((merged, conflicts));
            }
            let (written, more) = workspace.write_merge(&seen, &merged.id, &name)?;
            let conflicts: BTreeSet<String> = conflicts.into_iter().chain(more).collect();
            Ok((written, conflicts.into_iter().collect()))
        })
        .await?;
        review::activity(&self.server, &self.holder()?);
        Ok(Outcome::Merged { tree: tree_of(snapshot), conflicts })
    }
}

fn tree_of(snapshot: Snapshot) -> Tree {
    Tree { snapshot: snapshot.id, files: snapshot.tree.0 }
}
