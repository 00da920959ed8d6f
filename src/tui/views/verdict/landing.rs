//! How approved changes are to land, and the ways on from a landing that did not go through.

use clap::ValueEnum;
use ratatui::text::Span;

use crate::error::{Error, ErrorKind, Result};
use crate::model::diff::Strategy;
use crate::model::text::counted;
use crate::model::{SessionId, SnapshotId};
use crate::protocol::review::{LandOptions, LandingPreview, Preview};
use crate::tui::command::{Command, Scope};
use crate::tui::context::Context;
use crate::tui::link::{Pending, arrived};
use crate::tui::theme::Theme;
use crate::tui::views::Hint;
use crate::tui::views::field::Field;

const MOST_COMMITS: usize = 6;

pub struct Landing {
    session: SessionId,
    snapshot: SnapshotId,
    pub strategy: Strategy,
    preview: Option<LandingPreview>,
    previewing: Option<Pending<LandingPreview>>,
    /// What stopped the last attempt.
    setback: Option<ErrorKind>,
    skip_checks: bool,
    /// Open while the signing key's passphrase is being asked for.
    pub passphrase: Option<Field>,
}

impl Landing {
    pub fn new(session: SessionId, snapshot: SnapshotId) -> Self {
        Self {
            session,
            snapshot,
            strategy: Strategy::default(),
            preview: None,
            previewing: None,
            setback: None,
            skip_checks: false,
            passphrase: None,
        }
    }

    pub fn next_strategy(&mut self, cx: &Context) {
        let all = Strategy::value_variants();
        let next = all.iter().copied().skip_while(|other| *other != self.strategy).nth(1);
        let previewing = Some(cx.link.fetch(Preview {
            session: self.session.into(),
            snapshot: self.snapshot.clone(),
            strategy: next.unwrap_or_default(),
            onto: None,
            env: cx.options.env.clone(),
        }));
        let fresh = Self::new(self.session, self.snapshot.clone());
        *self = Self { strategy: next.unwrap_or_default(), previewing, ..fresh };
    }

    /// Commits can hold what the diff does not show, so they land only once they are listed.
    pub fn is_ready(&self) -> bool {
        self.strategy == Strategy::Squash || self.preview.is_some()
    }

    /// The message that the server proposes, when it has just come.
    pub fn update(&mut self) -> Result<Option<&str>> {
        let Some(preview) = arrived(&mut self.previewing).transpose()? else { return Ok(None) };
        Ok(Some(&self.preview.insert(preview).message))
    }

    /// Gives the error back, with keys for the ways on in place of the commands that it names.
    pub fn failed(&mut self, mut error: Error, cx: &Context) -> Error {
        self.setback = Some(error.kind);
        self.passphrase = (error.kind == ErrorKind::NeedsPassphrase).then(Field::secret);
        self.skip_checks &= self.passphrase.is_some();
        if self.can_send_back() {
            let keys = self.ways_on().filter_map(|(command, label)| {
                Some(format!("{} to {label}", cx.settings.keymap.hint(Scope::Typing, command)?))
            });
            error.hints = vec![keys.collect::<Vec<_>>().join(", or ")];
        }
        error
    }

    pub fn can_send_back(&self) -> bool {
        matches!(self.setback, Some(ErrorKind::Conflict | ErrorKind::CheckFailed))
    }

    /// Only a person who has seen a check fail is offered this. Says whether it applied.
    pub fn waive_checks(&mut self) -> bool {
        let has_failed = self.setback == Some(ErrorKind::CheckFailed);
        self.skip_checks |= has_failed;
        has_failed
    }

    pub fn take_options(&mut self) -> LandOptions {
        let passphrase = self.passphrase.take().map(|field| field.text().to_owned());
        LandOptions { skip_checks: self.skip_checks, passphrase, memory: None }
    }

    fn ways_on(&self) -> impl Iterator<Item = Hint> {
        let back = self.can_send_back().then_some((Command::SendBack, "send to the agent"));
        let has_failed = self.setback == Some(ErrorKind::CheckFailed);
        back.into_iter().chain(has_failed.then_some((Command::SkipChecks, "land anyway")))
    }

    pub fn hints(&self) -> Vec<Hint> {
        self.ways_on().chain([(Command::Cycle, "strategy")]).collect()
    }

    pub fn commits(&self, theme: &Theme) -> Vec<Span<'static>> {
        let commits = self.preview.as_ref().map_or(&[][..], |preview| &preview.commits);
        if commits.is_empty() {
            return Vec::new();
        }
        let heading = format!(
            "It keeps {}, which may hold more than the diff shows:",
            counted(commits.len(), "commit")
        );
        let mut rows = vec![Span::styled(heading, theme.warning)];
        let listed = commits.iter().take(MOST_COMMITS);
        rows.extend(
            listed.map(|commit| format!("{} {}", commit.id.short(), commit.subject).into()),
        );
        let hidden = commits.len().saturating_sub(MOST_COMMITS);
        rows.extend((hidden > 0).then(|| Span::styled(format!("and {hidden} more"), theme.muted)));
        rows
    }
}
