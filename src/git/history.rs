//! The commits that an agent made, and the message that sums them up.

use git2::{Commit, Oid, Repository, Sort};

use super::Workspace;
use super::changes::as_text;
use super::snapshots::{find_commit, head_of, id_of};
use crate::error::{Error, Result};
use crate::model::SnapshotId;
use crate::model::diff::CommitSummary;
use crate::model::text::{headline, tidied};

const MAX_COMMITS: usize = 10_000;
const MAX_MESSAGE_CHARS: usize = 16_000;
const MAX_SUBJECT_CHARS: usize = 200;

/// The commits that lead to `head` and to none of `known`, oldest first.
pub(super) fn commits<'a>(
    repository: &'a Repository,
    head: Oid,
    known: &[Oid],
) -> Result<Vec<Commit<'a>>> {
    let mut walk = repository.revwalk()?;
    walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
    walk.push(head)?;
    known.iter().try_for_each(|&commit| walk.hide(commit))?;
    let found = walk.take(MAX_COMMITS + 1).map(|commit| repository.find_commit(commit?));
    let found = found.collect::<Result<Vec<_>, _>>()?;
    if found.len() > MAX_COMMITS {
        return Err(Error::new(format!("the session has more than {MAX_COMMITS} commits")));
    }
    Ok(found)
}

pub(super) fn is_ancestor(repository: &Repository, ancestor: Oid, commit: Oid) -> Result<bool> {
    Ok(ancestor == commit || repository.graph_descendant_of(commit, ancestor)?)
}

pub(super) fn summary(commit: &Commit<'_>) -> CommitSummary {
    let subject = headline(&as_text(commit.message_bytes()), MAX_SUBJECT_CHARS);
    CommitSummary { id: id_of(commit.id()), subject }
}

/// A commit's message, with nothing in it that could play tricks in `git log`.
pub(super) fn message_of(commit: &Commit<'_>) -> String {
    tidied(&as_text(commit.message_bytes()))
}

impl Workspace {
    /// A message for one commit that stands for the agent's. None if it made no commit.
    pub fn commit_message(&self, snapshot: &SnapshotId) -> Result<Option<String>> {
        let repository = self.snapshots.open()?;
        let messages: Vec<_> =
            self.own_commits(&repository, snapshot)?.iter().map(message_of).collect();
        let Some((first, later)) = messages.split_first() else { return Ok(None) };
        let item = |message: &String| {
            format!("* {}", message.replace('\n', "\n  ").replace("\n  \n", "\n\n"))
        };
        let paragraphs: Vec<_> =
            std::iter::once(first.clone()).chain(later.iter().map(item)).collect();
        let message: String = paragraphs.join("\n\n").chars().take(MAX_MESSAGE_CHARS).collect();
        Ok(Some(message).filter(|message| !message.is_empty()))
    }

    /// The agent's commits since the base, oldest first and without merges.
    pub(super) fn own_commits<'a>(
        &self,
        repository: &'a Repository,
        snapshot: &SnapshotId,
    ) -> Result<Vec<Commit<'a>>> {
        let head = head_of(&find_commit(repository, snapshot)?)?;
        let known = [
            find_commit(repository, &self.base)?.id(),
            find_commit(repository, &self.upstream)?.id(),
        ];
        let mut found = commits(repository, head, &known)?;
        found.retain(|commit| commit.parent_count() < 2);
        Ok(found)
    }
}
