//! Writes commits as the user: their name and their signature, but none of their hooks.
//!
//! The commits go among the snapshots, so the source gains nothing until the landing's last step.

use std::collections::HashMap;

use git2::{Commit, Oid, Repository};

use super::changes::{as_text, name_some};
use super::history::{message_of, summary};
use super::include::Included;
use super::merge::Sides;
use super::snapshots::{find_commit, head_of, parse_oid, tree_of};
use super::source::Settings;
use super::{Workspace, signing};
use crate::error::{Error, Result};
use crate::model::text::visible_line;
use crate::model::{Environment, SnapshotId};

pub(super) struct Committer<'a> {
    workspace: &'a Workspace,
    repository: &'a Repository,
    env: &'a Environment,
    message: String,
    settings: Settings,
    included: Included,
}

impl<'a> Committer<'a> {
    pub fn new(
        workspace: &'a Workspace,
        repository: &'a Repository,
        message: &str,
        env: &'a Environment,
    ) -> Result<Self> {
        let source = &workspace.source;
        let message = git2::message_prettify(message.replace("\r\n", "\n"), None)?;
        if message.is_empty() {
            return Err(Error::usage("the commit message is empty"));
        } else if source.query(env).args(["var", "GIT_COMMITTER_IDENT"]).run().is_err() {
            return Err(Error::new("git does not know who you are, so it cannot commit")
                .hint("git config --global user.name \"Your Name\"")
                .hint("git config --global user.email you@example.com"));
        }
        let settings = source.settings(env)?;
        Ok(Self { workspace, repository, env, message, settings, included: workspace.included()? })
    }

    /// Commits with the landing's message, or with the message and author of `original`.
    pub fn commit(&self, tree: Oid, parents: &[Oid], original: Option<&Commit<'_>>) -> Result<Oid> {
        let signs = self.settings.is_on("commit.gpgsign");
        let mut git = self.workspace.source.query(self.env);
        if signs {
            git = signing::prepare(git, &self.settings, self.env, &self.workspace.snapshots.path)?;
        }
        git = git
            .env("GIT_OBJECT_DIRECTORY", self.workspace.snapshots.objects())
            .args(["commit-tree", &tree.to_string()])
            .args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]))
            .args(signs.then_some("--gpg-sign"))
            .input(original.map_or(self.message.clone(), |commit| message_of(commit) + "\n"));
        if let Some(author) = original.map(Commit::author) {
            let (when, offset) = (author.when(), author.when().offset_minutes().abs());
            let date =
                format!("@{} {}{:02}{:02}", when.seconds(), when.sign(), offset / 60, offset % 60);
            git = git
                .env("GIT_AUTHOR_NAME", as_text(author.name_bytes()))
                .env("GIT_AUTHOR_EMAIL", as_text(author.email_bytes()))
                .env("GIT_AUTHOR_DATE", date);
        }
        let explain = |failure: Error| {
            if signs { signing::explain(failure) } else { failure.during("cannot commit") }
        };
        parse_oid(&git.text().map_err(explain)?)
    }

    /// A merge commit of `tree`, whose second parent holds the agent's commits and what it left
    /// uncommitted. A commit keeps its id unless it holds an included file.
    pub fn merge(
        &self,
        kept: &[Commit<'_>],
        snapshot: &SnapshotId,
        tip: Oid,
        tree: Oid,
    ) -> Result<Oid> {
        let mut rewritten = HashMap::new();
        let current = |rewritten: &HashMap<Oid, Oid>, id| rewritten.get(&id).copied().unwrap_or(id);
        for commit in kept {
            let parents: Vec<_> = commit.parent_ids().map(|id| current(&rewritten, id)).collect();
            let tree = self.stripped(commit)?;
            if tree != commit.tree_id() || !commit.parent_ids().eq(parents.iter().copied()) {
                rewritten.insert(commit.id(), self.commit(tree, &parents, Some(commit))?);
            }
        }
        if kept.is_empty() {
            return self.commit(tree, &[tip], None);
        }
        let snapshot = find_commit(self.repository, snapshot)?;
        let head = self.top_up(current(&rewritten, head_of(&snapshot)?), snapshot.tree_id())?;
        self.commit(tree, &[tip, head], None)
    }

    /// Replays the agent's commits on `tip`, then commits whatever else it takes to reach `tree`.
    pub fn rebase(&self, kept: &[Commit<'_>], mut tip: Oid, tree: Oid) -> Result<Oid> {
        let base = find_commit(self.repository, &self.workspace.base)?;
        for commit in kept {
            let before = match commit.parent(0) {
                // What was uncommitted at the last landing has landed, whoever commits it later.
                Ok(parent) if parent.id() != head_of(&base)? => self.stripped(&parent)?,
                _ => base.tree_id(),
            };
            let target = self.repository.find_commit(tip)?.tree_id();
            let merge = Sides { base: before, target, session: self.stripped(commit)? }
                .merge(self.repository)?;
            if !merge.conflicts.is_empty() {
                let (subject, files) = (summary(commit).subject, name_some(&merge.conflicts));
                return Err(Error::new(format!(
                    "the commit \"{}\" cannot be replayed: it conflicts in {files}",
                    visible_line(&subject)
                ))
                .hint("the finished work has no conflict, so land it without --rebase"));
            } else if merge.tree != target {
                tip = self.commit(merge.tree, &[tip], Some(commit))?;
            }
        }
        self.top_up(tip, tree)
    }

    /// `parent` if it holds `tree`, or else a commit on top of it that does.
    fn top_up(&self, parent: Oid, tree: Oid) -> Result<Oid> {
        if self.repository.find_commit(parent)?.tree_id() == tree {
            return Ok(parent);
        }
        self.commit(tree, &[parent], None)
    }

    fn stripped(&self, commit: &Commit<'_>) -> Result<Oid> {
        let upstream = tree_of(self.repository, &self.workspace.upstream)?;
        self.included.strip(self.repository, upstream, commit.tree_id())
    }
}
