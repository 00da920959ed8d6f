//! The inbox: every open request, and the whole of the selected one.
//!
//! The selection is a request, not a row. If that request goes, it stays on screen as gone, so a
//! key that was meant for it cannot fall on its neighbour.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::diff::DiffView;
use super::scroller::Scroller;
use super::transcript::TranscriptView;
use super::verdict::{Decision, Ending, Matter, Verdict};
use super::{Flow, Hint, View, draw_empty, draw_place, draw_rows, keys_for, memory};
use crate::model::{Request, RequestKind, SessionId};
use crate::terminal::Input;
use crate::tui::canvas::{Canvas, Target, below, inset, row, split_left, text_width};
use crate::tui::chrome::{Badge, age, heading, stale, stat};
use crate::tui::command::{Command, Scope};
use crate::tui::context::Context;
use crate::tui::link::Effect;
use crate::tui::wrap::paragraphs;

pub struct Inbox {
    selected: Option<Request>,
    list: Scroller,
    detail: Scroller,
    detail_rows: usize,
    verdict: Option<Verdict>,
    /// It was opened for one decision, and closes after it.
    passing: bool,
}

impl Inbox {
    pub fn new(cx: &Context) -> Self {
        Self {
            selected: cx.roster.requests.first().cloned(),
            list: Scroller::with_cursor(),
            detail: Scroller::default(),
            detail_rows: 0,
            verdict: None,
            passing: false,
        }
    }

    pub fn deciding(request: &Request, decision: Decision, cx: &Context) -> Self {
        let verdict = Some(Verdict::new(decision, Matter::Request(request.clone()), cx));
        Self { selected: Some(request.clone()), verdict, passing: true, ..Self::new(cx) }
    }

    fn index(&self, cx: &Context) -> Option<usize> {
        let selected = self.selected.as_ref()?;
        cx.roster.requests.iter().position(|request| request.id == selected.id)
    }

    fn select(&mut self, index: usize, cx: &Context) {
        self.selected = cx.roster.requests.get(index).or(cx.roster.requests.last()).cloned();
        self.detail = Scroller::default();
    }

    fn decide(&mut self, request: Request, decision: Decision, cx: &Context) {
        if super::workflow::WorkflowView::deciding(&request, decision, cx).is_some() {
            return;
        }
        match DiffView::reviewing(&request, Some(decision), cx) {
            Some(review) => cx.link.open(review),
            None => self.verdict = Some(Verdict::new(decision, Matter::Request(request), cx)),
        }
    }

    fn end(&mut self, ending: Option<Ending>) -> Flow {
        if ending.is_some() {
            self.verdict = None;
        }
        if ending.is_some() && self.passing { Flow::Close } else { Flow::Stay }
    }

    fn draw_list(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context) {
        let (requests, theme, current) = (&cx.roster.requests, &cx.theme, self.index(cx));
        self.list.cursor = current.or(self.list.cursor);
        let name_of = |request: &Request| cx.roster.qualified(request.id.host(), &request.session);
        let names =
            requests.iter().map(|request| text_width(&name_of(request)) + 2).max().unwrap_or(0);
        let kinds = requests.iter().map(|request| text_width(request.kind.as_str()) + 4);
        let kinds = kinds.max().unwrap_or(0);
        for (line, index) in self.list.visible(area.height, requests.len()).enumerate() {
            let (request, whole) = (&requests[index], row(area, line));
            let badge = Badge::of_request(request.kind, theme);
            let when = stale(request.id.host(), cx)
                .unwrap_or_else(|| Span::styled(age(request.opened), theme.muted));
            let care = if warnings(request, cx).is_empty() { " " } else { " ! " };
            let rest =
                canvas.put_right(inset(whole, 1), &[Span::styled(care, theme.warning), when]);
            let (kind, rest) = split_left(rest, kinds);
            let (name, summary) = split_left(rest, names);
            canvas.put(
                kind,
                &[Span::styled(format!("{} {}", badge.glyph, request.kind), badge.style)],
            );
            canvas.put(name, &[Span::styled(name_of(request), theme.title)]);
            canvas.put(summary, &[request.summary.as_str().into()]);
            if current == Some(index) {
                canvas.select(whole, theme);
            }
            canvas.target(whole, Target::Item(index));
        }
    }

    fn draw_detail(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context) {
        let (theme, is_open) = (&cx.theme, self.index(cx).is_some());
        let Some(request) = &self.selected else { return };
        let session = cx.roster.session(request.session_id);
        let mut title = vec![Span::styled(
            format!(
                "{} #{} · {}",
                request.kind,
                request.id,
                cx.roster.qualified(request.id.host(), &request.session)
            ),
            theme.title,
        )];
        if !is_open {
            title.push(Span::styled(" no longer open", theme.warning));
        } else if let Some(session) = session
            .filter(|session| request.snapshot.is_some() && session.snapshot == request.snapshot)
        {
            title.push(" ".into());
            title.extend(stat(session.stat, theme));
        }
        canvas.rule(area, &title, theme);

        let inside = inset(below(area, 1), 1);
        let text =
            if request.detail.trim().is_empty() { &request.summary } else { &request.detail };
        let mut rows: Vec<Span> =
            paragraphs(text, inside.width).into_iter().map(Span::raw).collect();
        let warnings = warnings(request, cx).iter();
        let warnings = warnings.flat_map(|text| paragraphs(&format!("! {text}"), inside.width));
        rows.extend(warnings.map(|row| Span::styled(row, theme.warning)));
        let notes = cx.roster.request(request.id).filter(|_| self.verdict.is_none());
        if let Some(notes) = notes.map(|open| &open.memory).filter(|notes| !notes.is_empty()) {
            rows.extend([Span::default(), Span::styled(memory::HEADING, theme.warning)]);
            let lines = notes.iter().flat_map(|note| paragraphs(&note.to_string(), inside.width));
            rows.extend(lines.map(Span::raw));
        }
        self.detail_rows = rows.len();
        let visible = self.detail.visible(inside.height, rows.len());
        draw_place(canvas, row(area, 0), &visible, rows.len(), theme);
        draw_rows(canvas, inside, &rows[visible]);
    }
}

/// What bears on landing a review's changes.
fn warnings<'a>(request: &Request, cx: &'a Context) -> &'a [String] {
    let session = cx.roster.session(request.session_id);
    session.filter(|_| request.kind == RequestKind::Review).map_or(&[], |it| &it.warnings)
}

impl View for Inbox {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context) {
        let count = cx.roster.requests.len();
        let details = Vec::from_iter((count > 0).then(|| format!("{count} open").into()));
        let area = heading(canvas, area, "inbox", details, &cx.theme);
        if self.selected.is_none() {
            let text = format!(
                "Nobody needs you. Reviews, permissions and questions arrive here.\n{} shows what the agents are doing.",
                keys_for(Command::Overview, cx)
            );
            return draw_empty(canvas, area, &text, &cx.theme);
        }
        if let Some(verdict) = &mut self.verdict {
            let above = verdict.draw(canvas, area, cx);
            return self.draw_detail(canvas, below(above, 1), cx);
        }
        let height = (count as u16).min(area.height / 2);
        self.draw_list(canvas, Rect { height, ..area }, cx);
        self.draw_detail(canvas, below(area, usize::from(height) + 1), cx);
    }

    fn scope(&self, _: &Context) -> Scope {
        if self.verdict.is_some() { Scope::Typing } else { Scope::Inbox }
    }

    fn hints(&self, cx: &Context) -> Vec<Hint> {
        let is_question =
            self.selected.as_ref().is_some_and(|request| request.kind == RequestKind::Question);
        match &self.verdict {
            Some(verdict) => verdict.hints(cx),
            None if self.selected.is_none() => vec![(Command::Close, "close")],
            None => vec![
                (Command::Approve, if is_question { "answer" } else { "approve" }),
                (Command::Reject, "reject"),
                (Command::Confirm, "go there"),
                (Command::Diff, "diff"),
                (Command::Transcript, "transcript"),
                (Command::Close, "close"),
            ],
        }
    }

    fn subject(&self) -> Option<SessionId> {
        self.selected.as_ref().map(|request| request.session_id)
    }

    fn command(&mut self, command: Command, cx: &Context) -> Flow {
        if matches!(
            command,
            Command::PageDown | Command::PageUp | Command::HalfPageDown | Command::HalfPageUp
        ) {
            self.detail.command(command, self.detail_rows);
            return Flow::Stay;
        }
        if let Some(verdict) = &mut self.verdict {
            let ending = verdict.command(command, cx);
            return self.end(ending);
        }
        match (command, self.selected.clone()) {
            (Command::Close, _) => return Flow::Close,
            (_, None) => {}
            (Command::Approve, Some(request)) => self.decide(request, Decision::Approve, cx),
            (Command::Reject, Some(request)) => self.decide(request, Decision::Reject, cx),
            (Command::Confirm, Some(request)) => cx.link.emit(Effect::Show(request.session_id)),
            (Command::Transcript, Some(request)) => {
                cx.link.open(TranscriptView::new(request.session_id))
            }
            (Command::Diff, Some(request)) => {
                let review = DiffView::reviewing(&request, None, cx);
                cx.link.open(review.unwrap_or_else(|| DiffView::live(request.session_id, cx)));
            }
            _ => {
                // From a request that has gone, the first step is onto the one in its place.
                if let Some(index) = self.index(cx) {
                    self.list.cursor = Some(index);
                    self.list.command(command, cx.roster.requests.len());
                }
                self.select(self.list.place(), cx);
            }
        }
        Flow::Stay
    }

    fn input(&mut self, input: &Input, _: &Context) -> Flow {
        self.verdict.as_mut().map_or(Flow::Stay, |verdict| verdict.input(input))
    }

    fn click(&mut self, target: Target, cx: &Context) -> Flow {
        if let Target::Item(index) = target {
            self.select(index, cx);
        }
        Flow::Stay
    }

    fn scroll(&mut self, rows: isize, _: &Context) -> Flow {
        self.detail.page(rows, self.detail_rows);
        Flow::Stay
    }

    fn update(&mut self, cx: &Context) -> Flow {
        let ending = self.verdict.as_mut().and_then(|verdict| verdict.update(cx));
        let flow = self.end(ending);
        let is_done_with = self.selected.as_ref().is_none_or(|request| {
            cx.roster.settled_here.get() == Some(request.id) && self.index(cx).is_none()
        });
        if is_done_with && self.verdict.is_none() {
            self.select(self.list.place(), cx);
        }
        flow
    }
}
