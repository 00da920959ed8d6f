//! Puts a snapshot on the session's own branch of a remote.
//!
//! A push adds one commit, made as the user. The agent's commits never leave the machine, because
//! they can hold what the snapshot does not show. No caller names the branch, and it moves only
//! from where it was last seen.

use git2::{Oid, Repository};
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::changes::name_some;
use super::committer::Committer;
use super::history::{self, is_ancestor};
use super::merge::Sides;
use super::remote::{Listing, Remote};
use super::snapshots::{find_commit, id_of, is_snapshot, parse_oid, tree_of};
use crate::error::{Error, ErrorKind, Result};
use crate::model::diff::CommitSummary;
use crate::model::{Environment, SnapshotId};

const FORCE_HINT: &str = "replace the branch with the session's work: agentmux push NAME --force";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PushRequest {
    pub snapshot: SnapshotId,
    pub message: String,
    /// Start the branch afresh, provided that it is still at this commit.
    pub replace: Option<SnapshotId>,
    /// The source's commit that the snapshot builds on, whatever a later sync brings.
    pub(super) upstream: SnapshotId,
}

/// One move of the remote's branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Push {
    pub remote: String,
    pub branch: String,
    /// Where the branch must still be. None if it must not exist.
    pub previous: Option<SnapshotId>,
    pub commit: SnapshotId,
    pub snapshot: SnapshotId,
    /// Whether the branch holds commits that someone else put there.
    pub shared: bool,
    pub(super) upstream: SnapshotId,
    /// A commit of the branch that has been merged into the workspace since.
    pub(super) taken: Option<SnapshotId>,
}

impl Push {
    /// The files that the workspace and the remote's branch last had in common.
    pub(super) fn basis(&self) -> &SnapshotId {
        self.taken.as_ref().unwrap_or(&self.snapshot)
    }
}

/// What a workspace knows of its pushes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pushes {
    pub done: Option<Push>,
    /// One that the remote may or may not have taken.
    intended: Option<Push>,
}

/// The session's branch as the remote has it now.
pub(super) struct Found {
    remote: Remote,
    branch: String,
    /// Its commit, and our last push to it.
    pub present: Option<(SnapshotId, Push)>,
}

impl Workspace {
    /// Call this when the snapshot is taken.
    pub fn push_request(&self, snapshot: SnapshotId, message: String) -> PushRequest {
        PushRequest { snapshot, message, replace: None, upstream: self.upstream.clone() }
    }

    /// Like [`Self::commit_message`], for the commits that came after the snapshot `last`.
    pub fn message_since(
        &self,
        last: &SnapshotId,
        snapshot: &SnapshotId,
    ) -> Result<Option<String>> {
        Self { base: last.clone(), ..self.clone() }.commit_message(snapshot)
    }

    /// Makes and signs the commit of a push. Store `pushes`, then call [`Self::finish_push`].
    ///
    /// Work that the remote has already gives no new commit, so a request can be repeated.
    pub fn prepare_push(
        &self,
        request: &PushRequest,
        pushes: &mut Pushes,
        env: &Environment,
    ) -> Result<()> {
        let _earlier_push_has_ended = self.lock_pushes()?;
        let repository = self.snapshots.open()?;
        self.check_resolved(&repository, &request.snapshot)?;
        self.check_unfiltered(&repository, &request.snapshot, env)?;
        self.check_submodules(&repository, request, env)?;
        let Found { remote, branch, present } = self.find_branch(pushes, env)?;
        let commit = |tree, parents: &[Oid]| {
            Committer::new(self, &repository, &request.message, env)?
                .commit(tree, parents, None)
                .map(id_of)
        };
        let upstream = find_commit(&repository, &request.upstream)?;
        let tree = tree_of(&repository, &request.snapshot)?;
        let (commit, shared) = match (&present, &request.replace) {
            (Some((tip, last)), None) => {
                let (tree, parents) = continued(&repository, request, tip, last)?;
                let is_there = parents.len() == 1 && tree == tree_of(&repository, tip)?;
                let commit = if is_there { tip.clone() } else { commit(tree, &parents)? };
                (commit, last.shared || *tip != last.commit)
            }
            (Some((tip, last)), Some(seen)) if tip != seen => {
                if last.previous.as_ref() != Some(seen) || last.snapshot != request.snapshot {
                    return Err(Error::new(format!(
                        "{branch} has moved on {}, so it was not replaced",
                        remote.name
                    ))
                    .hint("see what it holds now: agentmux push NAME --force"));
                }
                (tip.clone(), *tip != last.commit)
            }
            _ if tree == upstream.tree_id() => {
                return Err(Error::new("the session has no changes to push"));
            }
            _ => (commit(tree, &[upstream.id()])?, false),
        };
        pushes.intended = Some(Push {
            remote: remote.name,
            branch,
            previous: present.map(|(tip, _)| tip),
            commit,
            snapshot: request.snapshot.clone(),
            shared,
            taken: None,
            upstream: request.upstream.clone(),
        });
        Ok(())
    }

    /// Sends what was prepared, and says whether the branch had to move.
    pub fn finish_push(&self, pushes: &mut Pushes, env: &Environment) -> Result<bool> {
        let Some(mut push) = pushes.intended.clone() else { return Ok(false) };
        let moves = push.previous.as_ref() != Some(&push.commit);
        if moves {
            let (lock, remote) = (self.lock_pushes()?, self.push_remote(env)?);
            let (commit, known) = (parse_oid(&push.commit.0)?, parse_oid(&push.upstream.0)?);
            self.snapshots.deliver(&self.source, commit, known, env)?;
            self.source.send(
                &remote,
                &push.branch,
                &push.commit,
                push.previous.as_ref(),
                Some(lock),
                env,
            )?;
        } else {
            push.previous = pushes.done.as_ref().and_then(|last| last.previous.clone());
        }
        *pushes = Pushes { done: Some(push), intended: None };
        Ok(moves)
    }

    /// The commit that the remote's branch is at, and the commits that replacing it would drop.
    pub fn pushed_commits(
        &self,
        pushes: &Pushes,
        env: &Environment,
    ) -> Result<Option<(SnapshotId, Vec<CommitSummary>)>> {
        let Some((tip, _)) = self.find_branch(&mut pushes.clone(), env)?.present else {
            return Ok(None);
        };
        let repository = self.snapshots.open()?;
        let commits =
            history::commits(&repository, parse_oid(&tip.0)?, &[parse_oid(&self.upstream.0)?])?;
        Ok(Some((tip, commits.iter().map(history::summary).collect())))
    }

    fn lock_pushes(&self) -> Result<std::fs::File> {
        crate::os::files::lock(&self.snapshots.path.join("push.lock"))
    }

    fn push_remote(&self, env: &Environment) -> Result<Remote> {
        Ok(self.source.required_remotes(self.target.as_deref(), env)?.push)
    }

    /// Asks the remote, and so also learns what became of a push that was cut short.
    pub(super) fn find_branch(&self, pushes: &mut Pushes, env: &Environment) -> Result<Found> {
        let remote = self.push_remote(env)?;
        let listing = self.source.list(&remote, &self.branch, env)?;
        let tip_of = |push: &Push| -> Result<Option<SnapshotId>> {
            let Some(tip) = listing.tips.get(&push.branch).filter(|_| push.remote == remote.name)
            else {
                return Ok(None);
            };
            if *tip != push.commit {
                self.source.download(&remote, &push.branch, env)?;
                self.source.pin(&self.token, parse_oid(&tip.0)?, env)?;
            }
            Ok(Some(tip.clone()))
        };
        if let Some(push) = pushes.intended.take()
            && let Some(tip) = tip_of(&push)?
            && is_ancestor(&self.snapshots.open()?, parse_oid(&push.commit.0)?, parse_oid(&tip.0)?)?
        {
            pushes.done = Some(push);
        }
        let present = match &pushes.done {
            Some(last) => tip_of(last)?.map(|tip| (tip, last.clone())),
            None => None,
        };
        let branch = match &present {
            Some((_, last)) if self.is_protected(&last.branch, &listing) => {
                let (branch, name) = (&last.branch, &remote.name);
                return Err(Error::new(format!(
                    "{branch} has become the base or the default branch of {name}"
                ))
                .hint("a session never pushes to either: land its work, and push that yourself"));
            }
            Some((_, last)) => last.branch.clone(),
            None => self.free_branch(&listing),
        };
        Ok(Found { remote, branch, present })
    }

    fn is_protected(&self, branch: &str, listing: &Listing) -> bool {
        [self.target.as_deref(), listing.default_branch.as_deref()].contains(&Some(branch))
    }

    /// The session's branch, with a number if an earlier session or a colleague has that name.
    fn free_branch(&self, listing: &Listing) -> String {
        let numbered = (2..).map(|number| format!("{}-{number}", self.branch));
        (std::iter::once(self.branch.clone()).chain(numbered))
            .find(|branch| {
                !listing.tips.contains_key(branch) && !self.is_protected(branch, listing)
            })
            .expect("the numbers do not run out")
    }

    /// Refuses a submodule commit that nobody who clones the branch could get.
    fn check_submodules(
        &self,
        repository: &Repository,
        request: &PushRequest,
        env: &Environment,
    ) -> Result<()> {
        for (number, commit) in self.part_commits(repository, parse_oid(&request.snapshot.0)?)? {
            let part = &self.parts[number];
            let is_uncommitted =
                repository.find_commit(commit).is_ok_and(|commit| is_snapshot(&commit));
            if number > 0
                && (is_uncommitted || part.source.commit(&commit.to_string(), env)?.is_none())
            {
                return Err(Error::new(format!(
                    "the submodule {} has changes that only this session has",
                    part.path.display()
                ))
                .hint("land the session, which gives you its commits, and push those yourself"));
            }
        }
        Ok(())
    }
}

/// The tree and parents of a commit that adds to the branch and keeps what others put there.
fn continued(
    repository: &Repository,
    request: &PushRequest,
    tip: &SnapshotId,
    last: &Push,
) -> Result<(Oid, Vec<Oid>)> {
    let upstream = parse_oid(&request.upstream.0)?;
    if !is_ancestor(repository, parse_oid(&last.upstream.0)?, upstream)? {
        return Err(Error::new(format!(
            "{} builds on commits that the session no longer has",
            last.branch
        ))
        .hint(FORCE_HINT));
    }
    let tree = |commit| tree_of(repository, commit);
    let sides =
        Sides { base: tree(last.basis())?, target: tree(tip)?, session: tree(&request.snapshot)? };
    let merge = sides.merge(repository)?;
    if !merge.conflicts.is_empty() {
        let (branch, files) = (&last.branch, name_some(&merge.conflicts));
        let message =
            format!("someone else has changed {files} on {branch}, and the changes conflict");
        return Err(Error::of(ErrorKind::Conflict, message)
            .hint("bring their changes into the workspace: agentmux sync NAME --pushed")
            .hint(FORCE_HINT));
    }
    let tip = parse_oid(&tip.0)?;
    // After a sync, the pull request would otherwise show the base's new commits as its own.
    let synced = (!is_ancestor(repository, upstream, tip)?).then_some(upstream);
    Ok((merge.tree, std::iter::once(tip).chain(synced).collect()))
}
