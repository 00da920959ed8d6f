//! Follows one agent's pane and types into it: a pure state machine, with time as an argument.
//!
//! It guarantees that a prompt never answers a dialog or joins a draft, and that an answer goes
//! only to the dialog that it was given for. With nothing pending it has no deadline.

mod answers;
mod asks;
mod dialog;
mod explain;
mod hooks;
mod readings;
mod sending;
mod view;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use self::answers::Answer;
use self::dialog::Dialogs;
pub use self::dialog::{Dialog, DialogId};
pub use self::explain::Explanation;
use self::readings::{Activity, Readings, Source};
use self::sending::Outbox;
pub use self::view::Screen;
use self::view::View;
use super::Profile;
use super::profile::signals::{Meaning, Signals};
use crate::model::State;
use crate::terminal::{Input, Key, KeyCode, KeyKind, Modifiers, ProgramStatus};

/// The screen is read at most this often.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

/// The pause between keys, without which two Escapes read as Alt-Escape.
const KEY_INTERVAL: Duration = Duration::from_millis(120);

/// How long a harness may take to give its first signal, or to begin its first turn.
const START_PATIENCE: Duration = Duration::from_secs(60);

/// After its hook says that it is ready, a harness must rest this long.
const WARM_UP: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub enum Event {
    /// An OSC 7501 report.
    Status(ProgramStatus),
    /// OSC 9;4: true while the program is busy.
    Progress(bool),
    Title(String),
    Hook {
        event: String,
        payload: String,
    },
    /// The screen may have changed.
    Output,
    /// A person's input, which the caller writes to the pane.
    Typed(Input),
    /// The head of the queue, given when [`Driver::wants_prompt`].
    Prompt {
        id: u64,
        text: String,
    },
    Interrupt,
    /// The deadline has come.
    Timer,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// To be written to the pane.
    Input(Input),
    State(State),
    TurnStarted,
    TurnEnded(TurnEnd),
    DialogOpened(Dialog),
    DialogClosed(DialogId),
    /// The prompt's turn has started.
    Delivered(u64),
    /// The prompt was typed and no turn began, as with a slash command. It is not typed again.
    Undelivered {
        id: u64,
        reason: String,
    },
    /// A prompt that belongs at the front of the queue.
    Queue(String),
    /// The harness's id for the conversation, by which it can be resumed.
    Conversation(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    pub failed: bool,
    pub interrupted: bool,
    /// The agent's last message, or the error.
    pub message: Option<String>,
}

/// What a driver cannot learn again from the screen after a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    /// None while it is starting.
    state: Option<State>,
    /// A prompt was given before any signal, and its turn has not begun.
    awaits_first_turn: bool,
    /// How the turn under way would end, as far as is known.
    turn: Option<TurnEnd>,
    conversation: Option<String>,
    readings: Readings,
    dialogs: Dialogs,
    outbox: Outbox,
}

/// When things last happened. After a restart they all count as having just happened.
#[derive(Clone, Copy)]
struct Times {
    started: Instant,
    state: Instant,
    hook: Instant,
    screen_changed: Instant,
    /// Since when the screen has been changing without a pause.
    screen_restless: Instant,
    /// The last step of sending a prompt.
    sent: Instant,
    typed: Option<Instant>,
    interrupted: Option<Instant>,
    answered: Option<Instant>,
    blocked: Option<Instant>,
    pressed: Option<Instant>,
}

pub struct Driver {
    signals: Signals,
    plain: bool,
    saved: Saved,
    times: Times,
    view: View,
    source: Source,
    /// It was restored, and has not yet compared what it knows with the terminal.
    behind: bool,
    /// It was restored, and the earlier server may have typed one step more than it stored.
    may_have_typed: bool,
    /// Keys that wait for their turn.
    keys: VecDeque<Key>,
    /// The time of the event being handled.
    now: Instant,
    /// That event is [`Event::Timer`].
    on_timer: bool,
    deadline: Option<Instant>,
    actions: Vec<Action>,
}

impl Driver {
    /// `prompted` says that the command line carries a first prompt.
    pub fn new(profile: &Profile, prompted: bool, now: Instant) -> Self {
        let awaits_first_turn = prompted && !profile.is_plain();
        let saved = Saved { awaits_first_turn, ..Saved::default() };
        Self { behind: false, may_have_typed: false, ..Self::restore(profile, saved, now) }
    }

    pub fn restore(profile: &Profile, saved: Saved, now: Instant) -> Self {
        let times = Times {
            started: now,
            state: now,
            hook: now,
            screen_changed: now,
            screen_restless: now,
            sent: now,
            typed: saved.outbox.has_typed().then_some(now),
            interrupted: None,
            answered: None,
            blocked: None,
            pressed: None,
        };
        Self {
            signals: profile.signals.clone(),
            plain: profile.is_plain(),
            saved,
            times,
            view: View::default(),
            source: Source::Nothing,
            behind: true,
            may_have_typed: true,
            keys: VecDeque::new(),
            now,
            on_timer: false,
            deadline: Some(now),
            actions: Vec::new(),
        }
    }

    pub fn save(&self) -> Saved {
        self.saved.clone()
    }

    /// Never `Done`, which depends on who has looked.
    pub fn state(&self) -> State {
        self.saved.state.unwrap_or(State::Starting)
    }

    /// When to send [`Event::Timer`].
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub fn handle(&mut self, event: Event, screen: &dyn Screen, now: Instant) -> Vec<Action> {
        (self.now, self.on_timer) = (now, matches!(event, Event::Timer));
        self.behind &= !matches!(event, Event::Status(_));
        if std::mem::take(&mut self.behind) {
            self.catch_up(screen);
        }
        let is_news = match event {
            Event::Output => self.look_soon(),
            Event::Typed(input) => self.typed(&input),
            Event::Status(status) => self.take_status(status),
            Event::Progress(busy) => self.take_progress(busy),
            Event::Title(title) => self.take_title(&title),
            Event::Hook { event, payload } => self.take_hook(&event, &payload),
            Event::Prompt { id, text } => self.hold_prompt(id, &text),
            Event::Interrupt => self.interrupt(),
            Event::Timer => true,
        };
        if is_news {
            self.settle(screen);
        }
        std::mem::take(&mut self.actions)
    }

    /// Works out the state from all that is known, and does whatever has become due.
    fn settle(&mut self, screen: &dyn Screen) {
        self.deadline = None;
        self.look(screen);
        let (activity, source) = self.decide();
        self.source = source;
        let state = match self.follow_dialogs(activity) {
            Some(Activity::Working) => State::Working,
            Some(Activity::Blocked) if self.dialog().is_some() => State::Blocked,
            // The dialog is about to be described, and is reported together with the state.
            Some(Activity::Blocked) => self.state(),
            Some(Activity::Idle) if self.is_warming_up() || self.still_awaits_first_turn() => {
                State::Starting
            }
            Some(Activity::Idle) => State::Idle,
            None if self.is_starting() => State::Starting,
            None => State::Unknown,
        };
        self.enter(state);
        self.press_due_key();
        self.send();
    }

    fn is_starting(&mut self) -> bool {
        let blind = self.signals.is_blind() && self.view.is_drawn() && self.is_still();
        self.state() == State::Starting
            && !blind
            && !self.waited(self.times.started, START_PATIENCE)
    }

    /// A harness may look idle while it still loads its history, and lose that if prompted.
    fn is_warming_up(&mut self) -> bool {
        let expects_hook = self.source != Source::Status && self.signals.has_hook(Meaning::Ready);
        if !expects_hook || !self.is_starting() {
            return false;
        }
        let last_sign = self.times.hook.max(self.times.screen_changed);
        self.saved.readings.hook.is_none() || !self.waited(last_sign, WARM_UP)
    }

    fn still_awaits_first_turn(&mut self) -> bool {
        let since = if self.plain { self.times.sent } else { self.times.state };
        self.saved.awaits_first_turn =
            self.saved.awaits_first_turn && !self.waited(since, START_PATIENCE);
        self.saved.awaits_first_turn
    }

    fn enter(&mut self, state: State) {
        if state == State::Working && self.saved.turn.is_none() && !self.is_bare() {
            self.saved.turn = Some(TurnEnd::default());
            self.saved.awaits_first_turn = false;
            self.confirm_delivery();
            self.actions.push(Action::TurnStarted);
        }
        if state == State::Idle
            && let Some(end) = self.saved.turn.take()
        {
            self.times.interrupted = None;
            self.keys.clear();
            self.saved.dialogs.asks = asks::Asks::default();
            self.actions.push(Action::TurnEnded(end));
        }
        if state != self.state() {
            self.saved.state = Some(state);
            self.times.state = self.now;
            self.actions.push(Action::State(state));
        }
    }

    /// Whether it is a plain command that reports nothing about itself.
    fn is_bare(&self) -> bool {
        self.plain && self.saved.readings.status.is_none()
    }

    fn typed(&mut self, input: &Input) -> bool {
        let key = match input {
            Input::Key(event) if event.kind != KeyKind::Release => Some(event.key),
            Input::Text(_) | Input::Paste(_) => None,
            _ => return false,
        };
        if self.is_bare() {
            return false;
        }
        self.times.typed = Some(self.now);
        let cancel = Key::new(KeyCode::Char('c'), Modifiers::CTRL);
        if key.is_some_and(|key| key == cancel || key.code == KeyCode::Escape) {
            self.note_interrupt();
        }
        if self.state() == State::Blocked {
            self.typed_into_dialog(key);
        } else {
            self.typed_into_composer(input);
        }
        self.wake_at(self.now + LOOK_INTERVAL);
        false
    }

    fn interrupt(&mut self) -> bool {
        let keys = match self.state() {
            State::Blocked if self.saved.turn.is_some() => &self.signals.keys.reject,
            State::Working | State::Unknown => &self.signals.keys.interrupt,
            // The same keys mean something else to a harness that is not in a turn.
            _ => return false,
        };
        self.keys = keys.iter().copied().collect();
        self.note_interrupt();
        self.saved.outbox.expect_leftover();
        true
    }

    fn note_interrupt(&mut self) {
        if let Some(turn) = &mut self.saved.turn {
            turn.interrupted = true;
            self.times.interrupted = Some(self.now);
        }
    }

    fn press_due_key(&mut self) {
        while !self.keys.is_empty()
            && self.times.pressed.is_none_or(|pressed| self.waited(pressed, KEY_INTERVAL))
        {
            self.times.pressed = Some(self.now);
            self.actions.extend(self.keys.pop_front().map(|key| Action::Input(key.into())));
        }
    }

    /// Whether `period` has passed since `start`. If not, the driver wakes when it has.
    fn waited(&mut self, start: Instant, period: Duration) -> bool {
        let passed = self.now >= start + period;
        if !passed {
            self.wake_at(start + period);
        }
        passed
    }

    fn wake_at(&mut self, time: Instant) {
        self.deadline = Some(self.deadline.map_or(time, |deadline| deadline.min(time)));
    }
}
