//! Carries out the commands that follow the prefix.

use super::App;
use crate::error::Error;
use crate::model::{SessionId, Split};
use crate::protocol::pane::{OpenPane, Program};
use crate::protocol::review::{Undo, UndoTo};
use crate::protocol::session::{Resume, SessionInfo, Shell, Stop};
use crate::terminal::{Input, Key, KeyCode};
use crate::tui::chrome::{Notice, dev_url, is_dev_server};
use crate::tui::command::{Command, Scope};
use crate::tui::layout::{Direction, Layout};
use crate::tui::views::diff::DiffView;
use crate::tui::views::git::GitView;
use crate::tui::views::grid::Grid;
use crate::tui::views::help::Help;
use crate::tui::views::inbox::Inbox;
use crate::tui::views::picker::Picker;
use crate::tui::views::transcript::TranscriptView;
use crate::tui::views::verdict::Decision;
use crate::tui::views::workflow::{WorkflowView, new_run};
use crate::tui::views::{View, dialogs, timeline};

const RESIZE_COLUMNS: u16 = 4;
const RESIZE_ROWS: u16 = 2;

impl App {
    /// Says whether this client may run a command, and tells the person if not.
    pub(super) fn may(&mut self, command: Command) -> bool {
        let refused = self.cx.options.read_only && command.writes();
        if refused {
            self.notify(Notice::Failure(Error::new("this client is read-only")));
        }
        !refused
    }

    /// Without a session, it acts on the one that the top view shows, or else on the current one.
    pub(super) fn run(&mut self, command: Command, session: Option<SessionId>) {
        if !self.may(command) {
            return;
        }
        let (cx, current) = (&self.cx, self.stage.current);
        match command {
            Command::Detach => self.exit = Some(self.detached()),
            Command::Redraw => self.presenter.start_over(),
            Command::Help => {
                let scope = self.views.last().map_or(Scope::Prefix, |view| view.scope(cx));
                cx.link.open(Help::new(scope));
            }
            Command::Palette => cx.link.open(Picker::commands(cx)),
            Command::Sessions => cx.link.open(Picker::sessions(cx)),
            Command::Sidebar if self.stage.is_narrow() => cx.link.open(Picker::sessions(cx)),
            Command::Sidebar => self.stage.sidebar_hidden ^= true,
            Command::Restore => cx.link.open(Picker::archives(cx)),
            Command::Hosts if self.fleet.hosts().next().is_none() => cx
                .link
                .say("no other machine is listed; add [hosts.NAME] with: agentmux config edit"),
            Command::Hosts => cx.link.open(Picker::hosts(cx)),
            Command::Inbox => self.cover_with(Inbox::new(cx)),
            Command::Overview => self.cover_with(Grid::new(current)),
            Command::New => {
                cx.link.open(dialogs::new_session(current, self.stage.room_for_agent(), cx))
            }
            Command::Workflow | Command::NewRun => {
                let shown = current.and_then(|id| cx.roster.session(cx.roster.listed(id)));
                match shown.filter(|shown| command == Command::Workflow && shown.run.is_some()) {
                    Some(run) => self.cover_with(WorkflowView::new(run.id)),
                    None if cx.options.read_only => cx.link.say("this session is not a run"),
                    None => cx.link.open(new_run(current, self.stage.room_for_agent(), cx)),
                }
            }
            Command::Shell => self.start_shell(),
            Command::Next => self.step(1),
            Command::Previous => self.step(-1),
            Command::Last => self.stage.last.into_iter().for_each(|last| self.show(last)),
            Command::Urgent => match cx.roster.requests.first() {
                Some(request) => self.show(request.session_id),
                None => cx.link.say("nobody needs you"),
            },
            Command::Paste if self.copied.is_empty() => cx.link.say("nothing has been copied yet"),
            Command::Paste => self.deliver(Input::Paste(self.copied.clone())),
            _ => {
                let subject = session.or(self.views.iter().rev().find_map(|view| view.subject()));
                // A step's requests and changes are its run's.
                let is_runs = matches!(
                    command,
                    Command::Approve
                        | Command::Reject
                        | Command::Diff
                        | Command::Stop
                        | Command::Resume
                        | Command::Remove
                );
                let id =
                    subject.or(current).map(|id| if is_runs { cx.roster.listed(id) } else { id });
                match id.and_then(|id| cx.roster.session(id)) {
                    Some(session) => self.run_on(command, &session.clone()),
                    None => cx.link.say("there is no session yet"),
                }
            }
        }
    }

    fn run_on(&mut self, command: Command, session: &SessionInfo) {
        let (cx, id) = (&self.cx, session.id);
        match command {
            Command::Approve => self.decide(id, Decision::Approve),
            Command::Reject => self.decide(id, Decision::Reject),
            Command::Diff if session.repo.is_none() => cx.link.say("a plain shell has no diff"),
            Command::Diff => self.cover_with(DiffView::live(id, cx)),
            Command::Git if session.repo.is_none() => cx.link.say("a plain shell has no branch"),
            Command::Git => self.cover_with(GitView::new(id)),
            Command::Transcript => self.cover_with(TranscriptView::new(id)),
            Command::Send => cx.link.open(dialogs::send(session, cx)),
            Command::Rename => cx.link.open(dialogs::rename(session)),
            Command::Remove => cx.link.open(dialogs::remove(session, cx)),
            Command::Stop => cx.link.open(dialogs::stop(session, cx)),
            Command::Run => cx.link.open(dialogs::run(session, cx)),
            Command::Undo => cx.link.open(timeline::undo(session, cx)),
            Command::Redo => {
                _ = cx.link.perform(Undo { session: id.into(), to: UndoTo::Redo }, timeline::report)
            }
            Command::Checkpoints => cx.link.open(Picker::checkpoints(id, cx)),
            Command::Sync => timeline::sync(session, cx),
            Command::Fork => cx.link.open(timeline::fork(session, self.stage.room_for_agent())),
            Command::Interrupt => {
                let call = Stop { session: id.into(), interrupt: true };
                cx.link.perform(call, |(), link| link.say("interrupted"));
            }
            Command::Resume => {
                cx.link.perform(Resume { session: id.into() }, dialogs::started);
                self.notify(Notice::Progress(format!("resuming {}", session.name)));
            }
            Command::Edit => self.split_for(id, Program::Editor { path: ".".into(), line: None }),
            Command::Dev => self.start_dev(session),
            _ => {
                self.show(id);
                self.run_on_panes(command, session);
            }
        }
    }

    fn run_on_panes(&mut self, command: Command, session: &SessionInfo) {
        let area = self.stage.regions().panes;
        let Some(layout) = self.stage.layout_mut() else { return };
        let (focus, plan) = (layout.focus(), layout.plan(area));
        let go = |layout: &mut Layout, direction| {
            layout.set_focus(plan.neighbour(focus, direction).unwrap_or(focus));
        };
        match command {
            Command::SplitRight => self.split(Split::Right, Program::Shell),
            Command::SplitBelow => self.split(Split::Below, Program::Shell),
            Command::FocusLeft => go(layout, Direction::Left),
            Command::FocusRight => go(layout, Direction::Right),
            Command::FocusUp => go(layout, Direction::Up),
            Command::FocusDown => go(layout, Direction::Down),
            Command::NextPane => {
                let index = plan.tiles.iter().position(|tile| tile.pane == focus).unwrap_or(0);
                layout.set_focus(plan.tiles[(index + 1) % plan.tiles.len()].pane);
            }
            Command::ResizeLeft => layout.resize(area, Direction::Left, RESIZE_COLUMNS),
            Command::ResizeRight => layout.resize(area, Direction::Right, RESIZE_COLUMNS),
            Command::ResizeUp => layout.resize(area, Direction::Up, RESIZE_ROWS),
            Command::ResizeDown => layout.resize(area, Direction::Down, RESIZE_ROWS),
            Command::Zoom => layout.zoomed = !layout.zoomed && plan.tiles.len() > 1,
            Command::ClosePane => dialogs::close_pane(session, focus, &self.cx),
            Command::CopyMode => self.copy_mode(focus, |_| {}),
            _ => {}
        }
    }

    fn cover_with(&mut self, view: impl View + 'static) {
        self.views = vec![Box::new(view)];
    }

    /// Opens the session's request with a decision chosen.
    fn decide(&mut self, session: SessionId, decision: Decision) {
        let Some(request) = self.cx.roster.requests_of(session).next() else {
            let diff = self.cx.settings.keymap.chord(Command::Diff).unwrap_or_default();
            return self
                .cx
                .link
                .say(format!("this session has no request; {diff} shows its changes"));
        };
        if WorkflowView::deciding(request, decision, &self.cx).is_some() {
            return self.views.clear();
        }
        match DiffView::reviewing(request, Some(decision), &self.cx) {
            Some(review) => self.cover_with(review),
            None => self.cover_with(Inbox::deciding(request, decision, &self.cx)),
        }
    }

    pub(super) fn show_numbered(&mut self, key: Key) {
        let KeyCode::Char(digit) = key.code else { return };
        let index = digit.to_digit(10).map(|number| (number as usize + 9) % 10);
        if let Some(session) = index.and_then(|index| self.cx.roster.sessions.get(index)) {
            self.show(session.id);
        }
    }

    fn step(&mut self, by: isize) {
        let roster = &self.cx.roster;
        if let Some(index) = self.stage.current.and_then(|id| roster.index_of(id)) {
            let next = (index as isize + by).rem_euclid(roster.sessions.len() as isize);
            self.show(roster.sessions[next as usize].id);
        }
    }

    fn start_shell(&mut self) {
        let (host, size) = (self.current_host(), Some(self.stage.room_for_agent()));
        let (cwd, env) = (self.cx.roster.folder(host), self.cx.options.env.clone());
        let call = Shell { cwd, env, name: None, size };
        self.opening = Some(self.cx.link.to(host).perform(call, |outcome, link| {
            dialogs::started(outcome, link);
            None
        }));
    }

    fn start_dev(&mut self, session: &SessionInfo) {
        if !session.panes.iter().any(is_dev_server) {
            self.show(session.id);
            self.split(Split::Below, Program::Dev);
        }
        if let Some(url) = dev_url(session, &self.cx) {
            self.cx.link.say(format!("dev server: {url}"));
        }
    }

    /// Opens a program beside a session's focused pane, or below it if that is slim.
    pub(super) fn split_for(&mut self, session: SessionId, program: Program) {
        const COMFORTABLE_COLUMNS: u16 = 70;
        self.show(session);
        let beside = self.stage.room_for_split(Split::Right);
        let is_roomy = beside.is_some_and(|size| size.cols >= COMFORTABLE_COLUMNS);
        self.split(if is_roomy { Split::Right } else { Split::Below }, program);
    }

    fn split(&mut self, split: Split, program: Program) {
        let place = (self.stage.current, self.stage.focus(), self.stage.room_for_split(split));
        let (Some(session), Some(beside), Some(size)) = place else { return };
        if size.cols < 2 || size.rows < 2 {
            return self.notify(Notice::Failure(Error::new("there is no room for another pane")));
        }
        let call = OpenPane { beside, split, size, program };
        self.opening = Some(self.cx.link.perform(call, move |pane, _| Some((session, pane))));
    }
}
