//! The panel that confirms an approval or takes a rejection's note.
//!
//! It is bound to the one request or snapshot that it was opened on. Enter approves only once the
//! panel has been drawn, and never carries over to a request that took that one's place.

mod landing;
mod memory;

use ratatui::layout::Rect;
use ratatui::text::Span;

use landing::Landing;
use memory::Admission;

use super::diff::note;
use super::field::Field;
use super::{Flow, Hint, dialogs, draw_rows, explain};
use crate::error::Error;
use crate::model::diff::Strategy;
use crate::model::text::{counted, visible};
use crate::model::{Note, Request, RequestKind, SessionId, SnapshotId};
use crate::protocol::agent::SendPrompt;
use crate::protocol::inbox::{Approve, Reject, Settled};
use crate::protocol::review::{Land, LandOptions, SendBack, WithOptions};
use crate::terminal::Input;
use crate::tui::canvas::{Canvas, inset, split_bottom};
use crate::tui::chrome::dotted;
use crate::tui::command::Command;
use crate::tui::context::Context;
use crate::tui::link::{Link, Pending, arrived};

const MOST_ROWS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Approve,
    Reject,
}

pub enum Matter {
    Request(Request),
    /// Changes that no request offers. Rejecting them sends a prompt.
    Snapshot(SessionId, SnapshotId),
}

impl Matter {
    fn session(&self) -> SessionId {
        match self {
            Self::Request(request) => request.session_id,
            Self::Snapshot(session, _) => *session,
        }
    }

    fn request(&self) -> Option<&Request> {
        if let Self::Request(request) = self { Some(request) } else { None }
    }

    /// What an approval would land.
    fn changes(&self) -> Option<&SnapshotId> {
        match self {
            Self::Request(request) => {
                request.snapshot.as_ref().filter(|_| request.kind == RequestKind::Review)
            }
            Self::Snapshot(_, snapshot) => Some(snapshot),
        }
    }
}

/// How a panel ended.
#[derive(PartialEq)]
pub enum Ending {
    Cancelled,
    Settled,
}

pub struct Verdict {
    decision: Decision,
    matter: Matter,
    landing: Option<Landing>,
    memory: Admission,
    field: Option<Field>,
    /// The commit message before the person changed it.
    proposed: String,
    drawn: bool,
    /// It changed just before the key that opened this panel, so the first Enter only says so.
    pub surprising: bool,
    pending: Option<Pending<Settled>>,
    error: Option<Error>,
}

impl Verdict {
    pub fn new(decision: Decision, matter: Matter, cx: &Context) -> Self {
        let to_land = matter.changes().filter(|_| decision == Decision::Approve);
        let landing = to_land.map(|snapshot| Landing::new(matter.session(), snapshot.clone()));
        let field = match (decision, matter.request().map(|request| request.kind)) {
            (Decision::Reject, _) => Some(Field::lines("", "a note for the agent")),
            (_, Some(RequestKind::Question)) => Some(Field::lines("", "your answer")),
            _ => None,
        };
        let message = matter.request().map(|request| request.detail.clone()).unwrap_or_default();
        let mut verdict = Self {
            surprising: cx.roster.just_lost_request(matter.session()),
            memory: match decision {
                Decision::Approve => Admission::of(&matter, cx),
                Decision::Reject => Admission::default(),
            },
            decision,
            matter,
            landing,
            field,
            proposed: String::new(),
            drawn: false,
            pending: None,
            error: None,
        };
        if verdict.landing.is_some() {
            verdict.propose(&message);
        }
        verdict
    }

    /// Shows a commit message, unless the person has written their own.
    fn propose(&mut self, message: &str) {
        if self.field.as_ref().is_none_or(|field| field.text() == self.proposed) {
            self.proposed = visible(message).trim().to_owned();
            self.field =
                Some(Field::lines(&self.proposed, "a commit message, or none for the agent's own"));
        }
    }

    /// The field that has the keyboard. Rebased commits keep their own messages.
    fn active_field(&mut self) -> Option<&mut Field> {
        match &mut self.landing {
            Some(Landing { passphrase: Some(field), .. }) => Some(field),
            Some(Landing { strategy: Strategy::Rebase, .. }) => None,
            _ => self.field.as_mut(),
        }
    }

    /// The commit message, if the person has changed it.
    fn own_message(&self) -> Option<String> {
        let text = self.field.as_ref()?.text().trim();
        (text != self.proposed).then(|| text.to_owned())
    }

    fn is_withdrawn(&self, cx: &Context) -> bool {
        let is_gone = |request: &Request| !cx.roster.is_open(request);
        self.pending.is_none() && self.matter.request().is_some_and(is_gone)
    }

    fn notes(&self, cx: &Context) -> Vec<Note> {
        self.matter.changes().map_or_else(Vec::new, |_| cx.roster.notes(self.matter.session()))
    }

    fn answers(&self) -> bool {
        self.decision == Decision::Approve && self.landing.is_none() && self.field.is_some()
    }

    fn verb(&self) -> &'static str {
        match self.decision {
            Decision::Reject if self.matter.request().is_none() => "send",
            Decision::Reject => "reject",
            Decision::Approve if self.landing.is_some() => "land",
            Decision::Approve if self.answers() => "answer",
            Decision::Approve => "approve",
        }
    }

    pub fn hints(&self, cx: &Context) -> Vec<Hint> {
        let mut hints = Vec::new();
        if self.pending.is_none() && !self.is_withdrawn(cx) {
            hints.push((Command::Confirm, self.verb()));
            hints.extend(self.landing.iter().flat_map(Landing::hints));
            hints.extend(self.memory.hint());
            hints.push((Command::PageDown, "read on"));
            hints.extend(self.field.as_ref().and_then(Field::hint));
        }
        hints.push((Command::Close, "back"));
        hints
    }

    pub fn command(&mut self, command: Command, cx: &Context) -> Option<Ending> {
        match (command, &mut self.landing) {
            (Command::Close, _) => return Some(Ending::Cancelled),
            _ if self.pending.is_some() => {}
            (Command::Confirm, _) => self.confirm(cx),
            (Command::Memory, _) => self.memory.toggle(),
            (Command::Cycle, Some(landing)) => {
                landing.next_strategy(cx);
                (self.drawn, self.error) = (false, None);
            }
            (Command::SkipChecks, Some(landing)) => {
                if landing.waive_checks() {
                    self.confirm(cx);
                }
            }
            (Command::SendBack, Some(landing)) if landing.can_send_back() => {
                let call = SendBack { session: self.matter.session().into() };
                self.await_reply(cx.link.perform(call, announce), cx);
            }
            _ => self.active_field().into_iter().for_each(|field| field.command(command)),
        }
        None
    }

    pub fn input(&mut self, input: &Input) -> Flow {
        if self.pending.is_none() {
            self.active_field().into_iter().for_each(|field| field.input(input));
        }
        Flow::Stay
    }

    fn confirm(&mut self, cx: &Context) {
        let approves = self.decision == Decision::Approve;
        if self.is_withdrawn(cx) || (approves && !self.drawn) {
            return;
        }
        let typed = self.field.as_ref().map_or("", |field| field.text().trim());
        let text = if approves { typed.to_owned() } else { note::letter(typed, &self.notes(cx)) };
        let needs_text = self.answers() || (!approves && self.matter.changes().is_some());
        if std::mem::take(&mut self.surprising) {
            self.error =
                Some(Error::new("this changed just before you chose it; look again, then confirm"));
        } else if needs_text && text.is_empty() {
            self.error = Some(Error::new("write something for the agent first"));
        } else {
            let reply = if approves { self.approve(text, cx) } else { self.reject(text, cx) };
            self.await_reply(reply, cx);
        }
    }

    fn await_reply(&mut self, reply: Pending<Settled>, cx: &Context) {
        cx.roster.settled_here.set(self.matter.request().map(|request| request.id));
        (self.pending, self.error) = (Some(reply), None);
    }

    fn approve(&mut self, text: String, cx: &Context) -> Pending<Settled> {
        let (env, message) = (cx.options.env.clone(), Some(text).filter(|text| !text.is_empty()));
        let landing =
            self.landing.as_mut().map(|landing| (landing.strategy, landing.take_options()));
        let (strategy, options) = landing.unwrap_or_default();
        let memory = self.memory.seen(self.own_message().as_deref());
        let options = LandOptions { memory, ..options };
        match &self.matter {
            Matter::Request(request) => {
                let call = Approve { request: request.id, note: message, strategy, env };
                cx.link.perform(WithOptions { call, options }, announce)
            }
            Matter::Snapshot(session, snapshot) => {
                let (session, snapshot) = ((*session).into(), snapshot.clone());
                let call = Land { session, snapshot, strategy, onto: None, message, env };
                cx.link.perform(WithOptions { call, options }, announce)
            }
        }
    }

    fn reject(&self, text: String, cx: &Context) -> Pending<Settled> {
        let session = self.matter.session();
        match self.matter.request() {
            Some(request) => cx.link.perform(Reject { request: request.id, note: text }, announce),
            None => {
                cx.link.perform(SendPrompt { session: session.into(), text }, move |sent, link| {
                    let summary = dialogs::delivery(&sent).to_owned();
                    announce(Settled { session, summary, landed: false }, link)
                })
            }
        }
    }

    pub fn update(&mut self, cx: &Context) -> Option<Ending> {
        self.memory.update();
        match self.landing.as_mut().map(|landing| Ok(landing.update()?.map(str::to_owned))) {
            Some(Ok(Some(message))) => self.propose(&message),
            Some(Err(error)) => self.error = Some(error),
            _ => {}
        }
        let settled = match arrived(&mut self.pending)? {
            Ok(settled) => settled,
            Err(error) => {
                self.error = Some(match &mut self.landing {
                    Some(landing) => landing.failed(error, cx),
                    None => error,
                });
                return None;
            }
        };
        if settled.landed || (self.decision == Decision::Reject && self.matter.changes().is_some())
        {
            cx.keep_notes(settled.session, Vec::new());
        }
        if let Some(session) = cx.roster.session(settled.session).filter(|_| settled.landed) {
            cx.link.open(dialogs::remove(session, cx));
        }
        Some(Ending::Settled)
    }

    /// Draws the panel at the bottom, and returns the room above it.
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, cx: &Context) -> Rect {
        let (theme, width) = (&cx.theme, inset(area, 2).width);
        let (title, footer) = (self.title(cx), self.footer(width, area.height, cx));
        self.drawn = self.landing.as_ref().is_none_or(Landing::is_ready);
        let most = MOST_ROWS.min(usize::from(area.height / 4).max(1));
        let text_rows = self.active_field().map_or(0, |field| field.height(width).min(most));
        let rows = 2 + text_rows + footer.len();
        // Changes keep some of the screen, however many notes there are.
        let above = if self.landing.is_some() { area.height / 3 } else { 0 };
        let room = usize::from(area.height - above).saturating_sub(rows);
        let notes = self.memory.lay_out(self.own_message().as_deref(), width, room);
        let (rest, panel) = split_bottom(area, rows + notes.height());
        let (inside, last) = split_bottom(canvas.frame(panel, &title, theme), footer.len());
        let (text, listed) = split_bottom(inside, notes.height());
        self.active_field().into_iter().for_each(|field| field.draw(canvas, text, theme));
        notes.draw(canvas, listed, "not added by this approval", theme);
        draw_rows(canvas, last, &footer);
        rest
    }

    fn title(&self, cx: &Context) -> Vec<Span<'static>> {
        let mut parts = vec![Span::styled(self.verb(), cx.theme.title)];
        let Some(session) = cx.roster.session(self.matter.session()) else { return parts };
        if let Some(landing) = &self.landing {
            let target = session.base.as_deref().unwrap_or("its base");
            parts.extend([
                format!("{} on {target}", cx.roster.name_of(session)).into(),
                landing.strategy.as_str().into(),
            ]);
        } else {
            let notes = self.notes(cx).len();
            let with = format!("with {}", counted(notes, "line note"));
            parts.push(cx.roster.name_of(session).into());
            parts.extend((notes > 0).then(|| Span::styled(with, cx.theme.note)));
        }
        dotted(parts, &cx.theme)
    }

    fn footer(&self, width: u16, height: u16, cx: &Context) -> Vec<Span<'static>> {
        let theme = &cx.theme;
        let mut rows = match (&self.error, &self.landing) {
            (Some(error), _) => explain(error, width, theme),
            (None, Some(landing)) => landing.commits(theme),
            (None, None) => Vec::new(),
        };
        // A failed check's first line names it, and its last lines say why.
        let most = usize::from(height / 2).max(3);
        if rows.len() > most {
            rows.splice(1..rows.len() + 2 - most, [Span::styled("…", theme.muted)]);
        }
        if self.is_withdrawn(cx) {
            rows.push(Span::styled("This request is no longer open.", theme.warning));
        } else if self.pending.is_some() {
            rows.push(Span::styled("working…", theme.working));
        } else if rows.is_empty() && self.field.is_none() {
            rows.push("Enter approves what is shown above.".into());
        }
        rows
    }
}

fn announce(settled: Settled, link: &Link) -> Settled {
    link.say(&settled.summary);
    settled
}
