//! The diff view: a session's changes, live, or held on the snapshot that is being decided.
//!
//! While a decision is open the view shows that snapshot against the base and nothing else,
//! so what is on screen is what lands.

mod body;
mod marks;
pub mod note;
mod paint;
mod reader;
mod sheet;
mod source;

use ratatui::layout::Rect;
use ratatui::text::Span;

use reader::Reader;
use source::{Document, Source};

use super::search::Search;
use super::verdict::{Decision, Ending, Matter, Verdict};
use super::{Flow, Hint, View, draw_empty, draw_failure, memory, timeline};
use crate::model::diff::Stat;
use crate::model::text::counted;
use crate::model::{Request, RequestKind, SessionId, SnapshotId};
use crate::protocol::pane::Program;
use crate::protocol::review::{Revert, Since};
use crate::protocol::session::SessionInfo;
use crate::terminal::Input;
use crate::tui::canvas::{Canvas, Target, below, row};
use crate::tui::chrome::{dotted, stat};
use crate::tui::command::{Command, Scope};
use crate::tui::context::Context;
use crate::tui::link::Effect;
use crate::tui::roster::REACTION_TIME;
use crate::tui::stage::NARROW;

pub struct DiffView {
    session: SessionId,
    reader: Reader,
    since: Since,
    /// The snapshot that it holds still on. Without one, it is live.
    held: Option<SnapshotId>,
    /// The review that it was opened on.
    request: Option<Request>,
    /// The session's snapshot when the diff was last fetched.
    fetched_at: Option<SnapshotId>,
    follows_edits: bool,
    verdict: Option<Verdict>,
}

impl DiffView {
    pub fn live(session: SessionId, cx: &Context) -> Self {
        Self::new(session, None, cx)
    }

    /// The view of a request, if that is about a snapshot.
    pub fn reviewing(request: &Request, decision: Option<Decision>, cx: &Context) -> Option<Self> {
        // A request to publish is decided in the inbox, where its message and its replies are.
        let is_only_to_look = request.snapshot.is_some() && decision.is_none();
        (request.kind == RequestKind::Review || is_only_to_look).then(|| {
            let mut view = Self::new(request.session_id, Some(request.clone()), cx);
            decision.into_iter().for_each(|decision| view.decide(decision, cx));
            view
        })
    }

    fn new(session: SessionId, request: Option<Request>, cx: &Context) -> Self {
        let mut view = Self {
            session,
            reader: Reader::new(Source::new(session, cx.link.clone())),
            since: Since::Base,
            held: request.as_ref().and_then(|request| request.snapshot.clone()),
            follows_edits: request.is_none(),
            request,
            fetched_at: None,
            verdict: None,
        };
        view.fetch(cx);
        view
    }

    fn fetch(&mut self, cx: &Context) {
        let is_first = self.reader.source.document.is_none();
        self.fetched_at =
            cx.roster.session(self.session).and_then(|session| session.snapshot.clone());
        // The overview's snapshot is current only once the session is being followed.
        let snapshot = self.held.clone().or(self.fetched_at.clone().filter(|_| !is_first));
        let near = self.reader.anchor().map(|anchor| anchor.path);
        self.reader.source.load(
            self.since,
            snapshot,
            near,
            self.follows_edits && self.held.is_none(),
        );
    }

    /// The document, if it is the one that was last asked for.
    fn document(&self) -> Option<&Document> {
        self.reader.source.document.as_ref().filter(|document| {
            document.since == self.since
                && self.held.as_ref().is_none_or(|held| *held == document.changes.to)
        })
    }

    fn decide(&mut self, decision: Decision, cx: &Context) {
        let offered = || {
            cx.roster.requests_of(self.session).find(|request| request.kind == RequestKind::Review)
        };
        let shown = self.document().map(|document| document.changes.to.clone());
        let (matter, snapshot) = match (self.request.as_ref().or_else(offered), shown) {
            (Some(request), _) => (Matter::Request(request.clone()), request.snapshot.clone()),
            (None, Some(shown)) => (Matter::Snapshot(self.session, shown.clone()), Some(shown)),
            (None, None) => return,
        };
        let mut verdict = Verdict::new(decision, matter, cx);
        let just_changed =
            self.reader.source.changed_at.is_some_and(|time| time.elapsed() < REACTION_TIME);
        verdict.surprising |= just_changed && decision == Decision::Approve && self.held.is_none();
        (self.verdict, self.held, self.since) = (Some(verdict), snapshot, Since::Base);
        match self.document() {
            Some(_) => self.reader.source.stop_loading(),
            None if self.request.is_some() && self.reader.source.document.is_none() => {}
            None => self.fetch(cx),
        }
    }

    fn end(&mut self, ending: Option<Ending>, cx: &Context) -> Flow {
        match ending {
            Some(Ending::Settled) => return Flow::Close,
            Some(Ending::Cancelled) if self.request.is_some() => self.verdict = None,
            Some(Ending::Cancelled) => self.go_live(cx),
            None => {}
        }
        Flow::Stay
    }

    fn go_live(&mut self, cx: &Context) {
        (self.verdict, self.held, self.request) = (None, None, None);
        self.fetch(cx);
    }

    fn next_range(&mut self, cx: &Context) {
        self.since = match self.since {
            Since::Base => Since::LastTurn,
            Since::LastTurn => Since::LastLook,
            Since::LastLook => Since::Base,
        };
        self.fetch(cx);
    }

    fn edit(&self, cx: &Context) {
        if let Some(anchor) = self.reader.anchor() {
            let line = self.reader.line().map(|(_, line)| line.new.max(1));
            cx.link.emit(Effect::Split(self.session, Program::Editor { path: anchor.path, line }));
        }
    }

    fn revert(&mut self, only_hunk: bool, cx: &Context) {
        let (Some(document), Some(anchor)) = (self.document(), self.reader.anchor()) else {
            return;
        };
        let hunk = self.reader.line().filter(|_| only_hunk).map(|(body, line)| body.hunk_of(line));
        if only_hunk && hunk.is_none() {
            return cx.link.say("move into a hunk first");
        }
        let (from, to) = (document.changes.from.clone(), document.changes.to.clone());
        let call = Revert { session: self.session.into(), from, to, path: anchor.path, hunk };
        cx.link.open(timeline::revert(call, cx));
        // A snapshot that is held would not show the result.
        if self.held.is_some() {
            self.go_live(cx);
        }
    }

    fn draw_heading(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        session: &SessionInfo,
        notes: usize,
        cx: &Context,
    ) {
        let theme = &cx.theme;
        let range = match self.since {
            Since::Base => format!("against {}", session.base.as_deref().unwrap_or("the base")),
            Since::LastTurn => "the last turn".to_owned(),
            Since::LastLook => "since you last looked".to_owned(),
        };
        let name = if self.request.is_some() { "review" } else { "diff" };
        let mut parts = vec![
            Span::styled(name, theme.title.patch(theme.accent)),
            cx.roster.name_of(session).into(),
        ];
        // Without the list of files, the size of the change matters more than the usual facts.
        let is_roomy = area.width >= NARROW;
        parts.extend((is_roomy || self.since != Since::Base).then(|| range.into()));
        parts.extend(self.reader.is_searching().then(|| Span::styled("searching…", theme.working)));
        parts.extend((notes > 0).then(|| Span::styled(counted(notes, "note"), theme.note)));
        let motion = match &self.held {
            Some(snapshot) => format!("held at {}", snapshot.short()),
            None if self.follows_edits => "live, following".to_owned(),
            None => "live".to_owned(),
        };
        parts.extend(is_roomy.then(|| Span::styled(motion, theme.muted)));
        let size = self.document().map(|document| Stat::of(&document.changes.files));
        parts.extend(size.map(|size| format!("{} ", counted(size.files, "file")).into()));
        let mut title = dotted(parts, theme);
        title.extend(size.into_iter().flat_map(|size| stat(size, theme)));
        canvas.rule(row(area, 0), &title, theme);
    }

    fn warnings(&self, session: &SessionInfo, cx: &Context) -> Vec<String> {
        let mut warnings = session.warnings.clone();
        let is_open = self.request.as_ref().is_none_or(|request| cx.roster.is_open(request));
        if !is_open && self.verdict.is_none() {
            warnings.push("this review is no longer open".to_owned());
        } else if self.held.is_some() && session.snapshot.is_some() && session.snapshot != self.held
        {
            warnings.push(
                "the workspace has changed since; only what is shown here would land".to_owned(),
            );
        }
        warnings.extend(self.reader.source.failure.as_ref().map(|error| error.message.clone()));
        warnings
    }
}

impl View for DiffView {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context) {
        let Some(session) = cx.roster.session(self.session) else { return };
        let notes = cx.roster.notes(self.session);
        self.draw_heading(canvas, area, session, notes.len(), cx);
        let (mut area, theme) = (below(area, 1), &cx.theme);
        let Some(document) = self.document() else {
            return match &self.reader.source.failure {
                Some(error) => draw_failure(canvas, area, error, theme),
                None => draw_empty(canvas, area, "loading…", theme),
            };
        };
        let files = &document.changes.files;
        let is_empty = files.is_empty();
        area = paint::cautions(canvas, area, &self.warnings(session, cx), files, theme);
        if let Some(verdict) = &mut self.verdict {
            area = verdict.draw(canvas, area, cx);
        } else {
            let review = cx.roster.requests_of(self.session).find(|open| !open.memory.is_empty());
            let proposed = review.map_or(&session.memory, |request| &request.memory);
            if proposed.iter().any(|note| note.id.is_some()) {
                area = memory::draw_above(canvas, area, proposed, theme);
            }
        }
        if is_empty {
            let range = cx.settings.keymap.hint(Scope::Diff, Command::Range).unwrap_or_default();
            let text = format!(
                "No changes. They appear here as the agent makes them; {range} compares with something else."
            );
            return draw_empty(canvas, area, &text, theme);
        }
        self.reader.draw(canvas, area, notes, cx);
    }

    fn scope(&self, _: &Context) -> Scope {
        if self.verdict.is_some() || self.reader.search.is_typing() {
            Scope::Typing
        } else {
            Scope::Diff
        }
    }

    fn hints(&self, cx: &Context) -> Vec<Hint> {
        match &self.verdict {
            Some(_) if self.document().is_none() => vec![(Command::Close, "back")],
            Some(verdict) => verdict.hints(cx),
            None if self.reader.search.is_typing() => Search::HINTS.to_vec(),
            None => vec![
                (Command::Approve, "approve"),
                (Command::Reject, "reject"),
                (Command::Note, "note"),
                (Command::Help, "keys"),
                (Command::NextHunk, "hunk"),
                (Command::NextFile, "file"),
                (Command::SideBySide, "side by side"),
                (Command::Range, "range"),
                (Command::Search, "search"),
                (Command::Edit, "edit"),
                (Command::Follow, "follow"),
                (Command::RevertHunk, "revert"),
                (Command::Close, "close"),
            ],
        }
    }

    fn subject(&self) -> Option<SessionId> {
        Some(self.session)
    }

    fn command(&mut self, command: Command, cx: &Context) -> Flow {
        let turns_page = matches!(command, Command::PageDown | Command::PageUp);
        if let Some(verdict) = self.verdict.as_mut().filter(|_| !turns_page) {
            let ending = verdict.command(command, cx);
            return self.end(ending, cx);
        }
        match command {
            // Someone who moves about is reading, and must not be carried off.
            _ if self.reader.command(command, cx) => self.follows_edits = false,
            Command::Close => return Flow::Close,
            Command::Approve => self.decide(Decision::Approve, cx),
            Command::Reject => self.decide(Decision::Reject, cx),
            Command::Range => self.next_range(cx),
            Command::RevertHunk => self.revert(true, cx),
            Command::RevertFile => self.revert(false, cx),
            Command::Edit => self.edit(cx),
            Command::Follow => {
                self.follows_edits ^= true;
                self.go_live(cx);
            }
            Command::Note => match self.reader.code_line() {
                Some((body, line)) => {
                    cx.link.open(note::editor(self.session, &body.path, line, cx))
                }
                None => cx.link.say("move to a line of code first"),
            },
            _ => {}
        }
        Flow::Stay
    }

    fn input(&mut self, input: &Input, _: &Context) -> Flow {
        self.reader.search.input(input);
        self.verdict.as_mut().map_or(Flow::Stay, |verdict| verdict.input(input))
    }

    fn click(&mut self, target: Target, _: &Context) -> Flow {
        self.follows_edits = false;
        self.reader.click(target);
        Flow::Stay
    }

    fn scroll(&mut self, rows: isize, _: &Context) -> Flow {
        self.follows_edits = false;
        self.reader.scroll(rows);
        Flow::Stay
    }

    fn update(&mut self, cx: &Context) -> Flow {
        self.reader.update(cx);
        let latest = cx.roster.session(self.session).and_then(|session| session.snapshot.as_ref());
        if self.held.is_none()
            && !self.reader.source.is_loading()
            && latest != self.fetched_at.as_ref()
        {
            if latest == self.document().map(|document| &document.changes.to) {
                self.fetched_at = latest.cloned();
            } else {
                self.fetch(cx);
            }
        }
        let ending = self.verdict.as_mut().and_then(|verdict| verdict.update(cx));
        self.end(ending, cx)
    }

    fn reconnected(&mut self, cx: &Context) {
        self.fetch(cx);
    }

    fn shows_changes(&self) -> bool {
        true
    }

    fn shown_snapshot(&self) -> Option<SnapshotId> {
        self.document().map(|document| document.changes.to.clone())
    }
}
