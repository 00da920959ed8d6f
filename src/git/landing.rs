//! Builds the commits of a landing, away from the user's checkout.
//!
//! Whatever the strategy, the branch ends up with the same files: the approved snapshot, merged
//! with what the branch has gained since the base.

use git2::{Commit, Repository};
use serde::{Deserialize, Serialize};

use super::changes::{as_text, name_some};
use super::committer::Committer;
use super::diff::changed_files;
use super::history::{self, is_ancestor};
use super::merge::{Sides, has_markers};
use super::snapshots::{
    commit_snapshot, find_commit, head_of, id_of, is_snapshot, parse_oid, tree_of,
};
use super::{Checkpoint, Snapshots, Source, Workspace};
use crate::error::{Error, ErrorKind, Result};
use crate::model::diff::{CommitSummary, Strategy};
use crate::model::{Environment, SnapshotId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LandingRequest {
    pub snapshot: SnapshotId,
    pub strategy: Strategy,
    pub message: String,
    /// A branch to land on instead of the workspace's target.
    pub onto: Option<String>,
}

/// A snapshot merged with a branch, for checking before it lands.
#[derive(Clone, Debug, PartialEq)]
pub struct Merged {
    pub branch: String,
    /// Where the branch is now.
    pub tip: SnapshotId,
    /// The files that the branch would have, as a snapshot on top of `tip`.
    pub result: SnapshotId,
}

/// The intent to move a branch to a finished commit. Store it, then call [`Landing::finish`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub branch: String,
    /// Where the branch must still be.
    pub previous: SnapshotId,
    /// Where it will be.
    pub commit: SnapshotId,
    pub snapshot: SnapshotId,
    /// What the user should know afterwards.
    pub notes: Vec<String>,
    pub(super) source: Source,
    pub(super) snapshots: Snapshots,
    pub(super) carried: Option<SnapshotId>,
    pub(super) submodules: Vec<MovedSubmodule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct MovedSubmodule {
    pub source: Source,
    pub start: SnapshotId,
    pub commit: SnapshotId,
    /// A new branch there, which keeps the commit until the user has pushed it.
    pub branch: String,
}

impl Merged {
    /// For forking a workspace that holds the result, uncommitted.
    pub fn checkpoint(&self) -> Checkpoint {
        let (snapshot, tip) = (self.result.clone(), &self.tip);
        Checkpoint { snapshot, base: tip.clone(), upstream: tip.clone() }
    }
}

impl Workspace {
    /// Merges a snapshot with the branch that it would land on. Nothing of the user's changes.
    pub fn merged(
        &self,
        snapshot: &SnapshotId,
        onto: Option<&str>,
        env: &Environment,
    ) -> Result<Merged> {
        let (branch, tip) = self.target_tip(onto, env)?;
        let repository = self.snapshots.open()?;
        let merge = self.sides(&repository, &tip, snapshot)?.merge(&repository)?;
        if !merge.conflicts.is_empty() {
            let message =
                format!("the changes conflict with {branch} in {}", name_some(&merge.conflicts));
            return Err(Error::of(ErrorKind::Conflict, message)
                .hint("bring the conflicts into the workspace, for the agent to resolve: agentmux sync NAME"));
        }
        self.check_resolved(&repository, snapshot)?;
        self.check_unfiltered(&repository, snapshot, env)?;
        let result = id_of(commit_snapshot(&repository, merge.tree, parse_oid(&tip.0)?)?);
        Ok(Merged { branch, tip, result })
    }

    /// The agent's commits that would join the branch's history, oldest first.
    pub fn kept_commits(
        &self,
        request: &LandingRequest,
        merged: &Merged,
    ) -> Result<Vec<CommitSummary>> {
        let repository = self.snapshots.open()?;
        Ok(self
            .commits_to_keep(&repository, request, merged)?
            .iter()
            .map(history::summary)
            .collect())
    }

    /// Makes and signs the commits of a landing, from a merge that has been checked. Nothing of the
    /// user's changes.
    pub fn commit_landing(
        &self,
        request: &LandingRequest,
        merged: &Merged,
        env: &Environment,
    ) -> Result<Landing> {
        let repository = self.snapshots.open()?;
        let tip = find_commit(&repository, &merged.tip)?;
        let tree = tree_of(&repository, &merged.result)?;
        let submodules = self.moved_submodules(&repository, merged, env)?;
        let mut notes: Vec<_> = submodules.iter().map(MovedSubmodule::note).collect();
        let commit = if tree == tip.tree_id() {
            notes.push(format!("{} already has these changes", merged.branch));
            tip.id()
        } else {
            let committer = Committer::new(self, &repository, &request.message, env)?;
            let kept = self.commits_to_keep(&repository, request, merged)?;
            match request.strategy {
                Strategy::Squash => committer.commit(tree, &[tip.id()], None)?,
                Strategy::Merge => committer.merge(&kept, &request.snapshot, tip.id(), tree)?,
                Strategy::Rebase => committer.rebase(&kept, tip.id(), tree)?,
            }
        };
        Ok(Landing {
            branch: merged.branch.clone(),
            previous: merged.tip.clone(),
            commit: id_of(commit),
            snapshot: request.snapshot.clone(),
            notes,
            source: self.source.clone(),
            snapshots: self.snapshots.clone(),
            carried: self.carried.clone(),
            submodules,
        })
    }

    /// Makes what has landed the base, so that the session can go on and land again.
    pub fn landed(&mut self, landing: &Landing) {
        self.base = landing.snapshot.clone();
        self.target = Some(landing.branch.clone());
    }

    pub(super) fn sides(
        &self,
        repository: &Repository,
        target: &SnapshotId,
        session: &SnapshotId,
    ) -> Result<Sides> {
        let tree = |commit| tree_of(repository, commit);
        Ok(Sides { base: tree(&self.base)?, target: tree(target)?, session: tree(session)? })
    }

    pub(super) fn check_resolved(
        &self,
        repository: &Repository,
        snapshot: &SnapshotId,
    ) -> Result<()> {
        let mut unresolved = Vec::new();
        for file in changed_files(repository, &self.base, snapshot)? {
            let Some(new) = file.new else { continue };
            if new.is_file() && has_markers(repository.find_blob(new.id)?.content()) {
                unresolved.push(as_text(&file.path));
            }
        }
        if unresolved.is_empty() {
            return Ok(());
        }
        let message = format!("conflict markers remain in {}", name_some(&unresolved));
        Err(Error::of(ErrorKind::Conflict, message).hint("have the agent resolve them"))
    }

    /// The refusal that a snapshot would meet because of conflict markers.
    pub fn unresolved(&self, snapshot: &SnapshotId) -> Option<Error> {
        let refusal = self.check_resolved(&self.snapshots.open().ok()?, snapshot).err();
        refusal.filter(|refusal| refusal.kind == ErrorKind::Conflict)
    }

    fn commits_to_keep<'a>(
        &self,
        repository: &'a Repository,
        request: &LandingRequest,
        merged: &Merged,
    ) -> Result<Vec<Commit<'a>>> {
        match request.strategy {
            Strategy::Squash => Ok(Vec::new()),
            Strategy::Rebase => self.own_commits(repository, &request.snapshot),
            Strategy::Merge => {
                let tip = parse_oid(&merged.tip.0)?;
                // Git would take the missing commits for merged, though their changes are not.
                if !is_ancestor(repository, parse_oid(&self.upstream.0)?, tip)? {
                    return Err(Error::new(format!(
                        "{} lacks commits that this session builds on",
                        merged.branch
                    ))
                    .hint("land without --merge, which brings only the session's own changes"));
                }
                history::commits(
                    repository,
                    head_of(&find_commit(repository, &request.snapshot)?)?,
                    &[tip],
                )
            }
        }
    }

    /// The submodules that a landing moves to a commit that only this session has.
    fn moved_submodules(
        &self,
        repository: &Repository,
        merged: &Merged,
        env: &Environment,
    ) -> Result<Vec<MovedSubmodule>> {
        let before = self.part_commits(repository, parse_oid(&merged.tip.0)?)?;
        let mut moved = Vec::new();
        for (number, commit) in self.part_commits(repository, parse_oid(&merged.result.0)?)? {
            let part = &self.parts[number];
            if number == 0 || before.contains(&(number, commit)) {
                continue;
            } else if is_snapshot(&repository.find_commit(commit)?) {
                return Err(Error::new(format!(
                    "the submodule {} has uncommitted changes",
                    part.path.display()
                ))
                .hint("have the agent commit them inside the submodule"));
            } else if part.source.commit(&commit.to_string(), env)?.is_none() {
                let commit = id_of(commit);
                let branch = format!("{}-{}", self.branch, commit.short());
                moved.push(MovedSubmodule {
                    source: part.source.clone(),
                    start: part.start.clone(),
                    commit,
                    branch,
                });
            }
        }
        Ok(moved)
    }
}

impl MovedSubmodule {
    fn note(&self) -> String {
        let (name, branch) = (self.source.name(), &self.branch);
        format!(
            "the submodule {name} has new commits on {branch}: push them, and run git submodule update"
        )
    }
}
