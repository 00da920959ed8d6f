//! The state of a session's work in words, which every front end shows alike.

use super::{Next, Publication, PullView};
use crate::github::{Mergeable, Outcome};
use crate::model::SnapshotId;
use crate::model::text::counted;

/// A label, and a line that may hold text from GitHub.
type Fact = (&'static str, String);

impl Publication {
    pub fn facts(&self) -> Vec<Fact> {
        let base = self.base.as_deref().unwrap_or("a detached HEAD");
        let changes = match self.stat.files {
            0 => "none".to_owned(),
            _ => self.stat.to_string(),
        };
        let remote = match self.remote.as_ref().zip(self.address.as_ref()) {
            Some((name, address)) => format!("{name} {address}"),
            None => "none; `agentmux publish-repo` makes one".to_owned(),
        };
        let pushed = match self.pushed.as_ref().map(SnapshotId::short) {
            Some(commit) if self.unpushed => format!("{commit}, and the workspace has more"),
            Some(commit) => format!("{commit}, up to date"),
            None => "nothing yet".to_owned(),
        };
        let mut facts = vec![
            ("branch", format!("{}, from {base}", self.branch)),
            ("changes", changes),
            ("remote", remote),
        ];
        facts.extend(self.remote.is_some().then_some(("pushed", pushed)));
        facts.extend(self.pull.iter().flat_map(PullView::facts));
        facts
    }
}

impl PullView {
    pub fn facts(&self) -> Vec<Fact> {
        let pull = &self.pull;
        let conflicts = if pull.is_open() && pull.mergeable == Mergeable::Conflicts {
            ", with conflicts"
        } else {
            ""
        };
        let tally = self.check_runs.chunk_by(|one, next| one.outcome == next.outcome);
        let tally: Vec<_> =
            tally.map(|alike| format!("{} {}", alike.len(), alike[0].outcome)).collect();
        let checks = match pull.checks {
            Outcome::Absent => "none has run".to_owned(),
            outcome if outcome == Outcome::Unknown || tally.is_empty() => outcome.to_string(),
            _ => tally.join(", "),
        };
        let threads =
            (!self.threads.is_empty()).then(|| counted(self.threads.len(), "open thread"));
        let review: Vec<_> =
            pull.review.map(|review| review.to_string()).into_iter().chain(threads).collect();
        let mut facts = vec![
            ("pr", format!("#{} {}", pull.number, pull.title)),
            ("", pull.url.clone()),
            ("state", format!("{}, by {}, into {}{conflicts}", pull.state, pull.author, pull.base)),
            ("checks", checks),
        ];
        facts.extend((!review.is_empty()).then(|| ("review", review.join(", "))));
        facts
    }
}

impl Next {
    /// In words, and as the command that does it, to which the session's name is added.
    pub fn advice(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Work => ("nothing to publish yet", None),
            Self::AwaitAgent => ("wait for the agent's turn to end", None),
            Self::Approve => ("decide on the agent's request to publish", Some("approve")),
            Self::Land => ("land the work on its branch", Some("land")),
            Self::Push => ("push the work", Some("push")),
            Self::OpenPull => ("push, and open a draft pull request", Some("pr create")),
            Self::Retry => ("ask GitHub again", Some("pr status")),
            Self::Sync => ("update the base in your checkout (git pull), then sync", Some("sync")),
            Self::SendChecks => ("send the failing checks to the agent", Some("pr checks --send")),
            Self::SendComments => ("send the review to the agent", Some("pr comments --send")),
            Self::AwaitChecks => ("wait for the checks", None),
            Self::Ready => ("mark it ready for review", Some("pr ready")),
            Self::AwaitReview => ("wait for a review", None),
            Self::MergeUnchecked => {
                ("merge it, though no check has run", Some("pr merge --ignore-checks"))
            }
            Self::Merge => ("merge it", Some("pr merge")),
            Self::Archive => ("archive the session", Some("rm")),
        }
    }
}
