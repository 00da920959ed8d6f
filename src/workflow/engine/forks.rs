//! Parallel blocks: branches fork from one snapshot, and are merged in file order.

use super::state::Lane;
use super::{Cause, Choice, Doing, Engine, Job, Mark, Merge, Pause, Standing, Tree};
use crate::model::text::headline;
use crate::workflow::plan::Op;
use crate::workflow::{Integrate, Join};

impl Engine<'_> {
    pub(super) fn fork(&mut self, lane: usize, fork: usize) {
        // Work that is sent back goes to one branch, which starts again from the merged files.
        let rework = self.lane(lane).rework.take();
        let is_wanted = |branch: &usize| {
            rework.as_ref().is_none_or(|(step, _)| self.plan.lanes[*branch].steps.contains(step))
        };
        let branches: Vec<usize> =
            self.plan.forks[fork].lanes.iter().copied().filter(is_wanted).collect();
        let share = self.divide_budget(lane, branches.len() as u64);
        let (tree, note) = (self.lane(lane).tree.clone(), self.lane(lane).note.take());
        for branch in branches {
            *self.lane(branch) = Lane {
                reserved: share,
                note: note.clone(),
                ..Lane::new(tree.clone(), Doing::Queued)
            };
            if let Some((step, cue)) = rework.clone() {
                self.send_back(branch, step, cue);
                self.lane(branch).doing = Doing::Queued;
            }
        }
        self.lane(lane).doing = Doing::Forked;
    }

    /// Starts queued branches or ends the block, and says whether it did either.
    pub(super) fn tend(&mut self, lane: usize, fork: usize) -> bool {
        let fork = &self.plan.forks[fork];
        let those = |wanted: fn(&Lane) -> bool| -> Vec<usize> {
            fork.lanes.iter().copied().filter(|branch| wanted(&self.run.lanes[*branch])).collect()
        };
        let mut passed = match fork.join {
            Join::All => those(|branch| branch.doing == Doing::Finished),
            Join::Any => those(|branch| branch.doing == Doing::Finished && !branch.skipped),
        };
        let is_won = fork.join == Join::Any && !passed.is_empty();
        if is_won
            || those(|branch| !matches!(branch.doing, Doing::Finished | Doing::Nothing)).is_empty()
        {
            passed.truncate(if is_won { 1 } else { passed.len() });
            fork.lanes.iter().for_each(|&branch| self.close(branch));
            self.lane(lane).to_merge = passed.into();
            self.advance(lane);
            return true;
        }
        let busy = fork.lanes.iter().filter(|branch| self.is_busy(**branch)).count() as u64;
        let next = those(|branch| branch.doing == Doing::Queued).first().copied();
        let Some(branch) = next.filter(|_| busy < fork.max_concurrent) else { return false };
        let from = Some(self.lane(lane).tree.snapshot.clone());
        self.start(branch, Job::Open { from });
        true
    }

    /// Whether a branch takes up one of the block's places. A starved one makes way, since the
    /// budget that it waits for may be reserved by a branch in the queue.
    fn is_busy(&self, lane: usize) -> bool {
        let is_idle =
            matches!(self.run.lanes[lane].doing, Doing::Nothing | Doing::Queued | Doing::Finished);
        !is_idle && !self.is_starved(lane)
    }

    /// Whether budget is all that a lane waits for, itself or in its branches at any depth.
    fn is_starved(&self, lane: usize) -> bool {
        let can_move =
            |branch: usize| self.run.lanes[branch].doing == Doing::Queued || self.is_busy(branch);
        match self.run.lanes[lane].doing {
            Doing::Starved => true,
            Doing::Forked => {
                let is_live = |branch: usize| {
                    !matches!(self.run.lanes[branch].doing, Doing::Nothing | Doing::Finished)
                };
                self.branches(lane).any(is_live) && !self.branches(lane).any(can_move)
            }
            _ => false,
        }
    }

    fn branches(&self, lane: usize) -> impl Iterator<Item = usize> {
        (0..self.plan.lanes.len())
            .filter(move |branch| self.plan.lanes[*branch].parent == Some(lane))
    }

    /// Ends whatever a branch is doing. Its workspace stays as it is.
    fn close(&mut self, lane: usize) {
        if let Some(step) = self.run.current_step(self.plan, lane) {
            self.run.steps[step].standing = Standing::Lost;
            self.tell(Mark::Note, Some(step), "stopped, since another branch passed first");
        }
        self.branches(lane).collect::<Vec<_>>().into_iter().for_each(|branch| self.close(branch));
        let lane = self.lane(lane);
        (lane.doing, lane.reserved, lane.visit) =
            (Doing::Nothing, Default::default(), Default::default());
    }

    pub(super) fn merge_next(&mut self, lane: usize, fork: usize) {
        let Some(branch) = self.lane(lane).to_merge.pop_front() else {
            // The next op is the step that resolves conflicts.
            return self.go_to(lane, self.run.lanes[lane].at + 2);
        };
        let (onto, done) = (self.run.lanes[lane].tree.snapshot.clone(), &self.run.lanes[branch]);
        let (base, work) = (done.origin.snapshot.clone(), done.tree.snapshot.clone());
        let as_patch = self.plan.forks[fork].integrate == Integrate::None;
        let parent = self.lane(lane);
        let seen = parent.behind_at.get_or_insert_with(|| onto.clone()).clone();
        let is_last = parent.to_merge.is_empty();
        self.start(lane, Job::Merge(Merge { branch, base, work, onto, seen, is_last, as_patch }));
    }

    pub(super) fn merged(
        &mut self,
        lane: usize,
        branch: usize,
        tree: Tree,
        conflicts: Vec<String>,
    ) {
        let (name, author) = (self.plan.lane_name(branch), self.run.lanes[branch].author);
        let parent = self.lane(lane);
        let has_changed = tree.files != parent.tree.files;
        parent.author = author.filter(|_| has_changed).or(parent.author);
        (parent.tree, parent.doing) = (tree, Doing::Ready);
        if parent.to_merge.is_empty() || !conflicts.is_empty() {
            parent.behind_at = None;
        }
        if conflicts.is_empty() {
            if has_changed {
                self.tell(Mark::Note, None, format!("merged {name}"));
            }
            return;
        }
        self.advance(lane);
        let Some(Op::Step(resolver)) = self.run.op(self.plan, lane) else { return };
        let summary = format!("{name} conflicts in {}", headline(&conflicts.join(", "), 160));
        let pause = self.conflict(resolver, summary).detail(conflicts.join("\n"));
        self.lane(lane).conflicts = conflicts;
        self.lane(lane).visit = Default::default();
        self.run.steps[resolver].conversation += 1;
        self.pause(lane, pause);
    }

    pub(super) fn conflict(&self, resolver: usize, summary: String) -> Pause {
        let agent = self.plan.step(resolver).agent().map(|_| Choice::Agent);
        Pause::new(
            Cause::Conflict,
            Some(resolver),
            summary,
            agent.into_iter().chain([Choice::Shell]),
        )
    }
}
