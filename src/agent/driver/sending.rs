//! Types a prompt when, and only when, it will be read as one.
//!
//! The paste and its Enter are separate steps. Before each the screen is read again, and the
//! prompt waits while there is a dialog, a draft, a turn or a person typing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::view::Composer;
use super::{Action, Driver};
use crate::model::State;
use crate::model::text::tidied;
use crate::terminal::{Input, Key, KeyCode, Modifiers};

/// A person who pressed a key this recently is still typing.
const TYPING: Duration = Duration::from_secs(1);

/// Some harnesses take an Enter that follows a paste more closely for part of it.
const AFTER_PASTE: Duration = Duration::from_millis(200);

/// How long a harness may take to draw its composer, or a paste in it.
const DRAWING_PATIENCE: Duration = Duration::from_secs(5);

/// An Enter that has had no effect for this long is pressed again.
const ENTER_PATIENCE: Duration = Duration::from_millis(1500);
const MAX_ENTERS: u8 = 3;

/// How long a prompt that has left the composer may take to start its turn.
const TURN_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outbox {
    prompt: Option<Prompt>,
    /// How many characters a person's keys suggest that the composer holds.
    typed: usize,
    /// The profile's rule for the composer has matched, so its absence means something.
    composer_known: bool,
    /// Text in the composer is a prompt that the harness put back after our interrupt.
    leftover: bool,
    /// The prompt that has been given its one second paste.
    repasted: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Prompt {
    id: u64,
    text: String,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
enum Stage {
    Waiting,
    Pasted,
    Entered(u8),
}

impl Outbox {
    pub fn expect_leftover(&mut self) {
        self.leftover = self.typed == 0;
    }

    pub fn has_typed(&self) -> bool {
        self.typed > 0
    }

    /// Whether the prompt is for the harness itself, and may start no turn.
    fn is_command(&self) -> bool {
        self.prompt.as_ref().is_some_and(|prompt| prompt.text.starts_with(['/', '!']))
    }

    fn stage(&self) -> Option<Stage> {
        self.prompt.as_ref().map(|prompt| prompt.stage)
    }
}

impl Driver {
    /// Whether the driver can take the head of the queue.
    pub fn wants_prompt(&self) -> bool {
        self.saved.outbox.prompt.is_none()
    }

    /// Whether the next timer may press Enter. The state must be stored before it, or the next
    /// server would type the prompt again.
    pub fn awaits_enter(&self) -> bool {
        self.saved.outbox.stage() == Some(Stage::Pasted)
    }

    /// Gives back a prompt of which nothing has been typed, so that another can go first.
    pub fn release_prompt(&mut self) {
        self.saved.outbox.prompt.take_if(|prompt| prompt.stage == Stage::Waiting);
    }

    pub(super) fn hold_prompt(&mut self, id: u64, text: &str) -> bool {
        // An escape in a paste could end it early, and the rest would be read as keys.
        let text = tidied(text);
        self.saved.outbox.prompt.get_or_insert(Prompt { id, text, stage: Stage::Waiting });
        true
    }

    pub(super) fn typed_into_composer(&mut self, input: &Input) {
        let outbox = &mut self.saved.outbox;
        let before = outbox.typed;
        outbox.typed = match input {
            Input::Key(event) => typed_after(event.key, before),
            Input::Text(text) if text.ends_with(['\n', '\r']) => 0,
            Input::Text(text) | Input::Paste(text) => before + text.chars().count(),
            Input::Mouse(_) | Input::Focus(_) => before,
        };
        if outbox.typed > before {
            outbox.leftover = false;
            if outbox.stage() == Some(Stage::Pasted)
                || (outbox.stage() > Some(Stage::Pasted) && self.view.composer != Composer::Empty)
            {
                self.give_up("a person began to type, so it was left in the composer");
            }
        }
    }

    pub(super) fn type_at_once(&mut self, text: String) {
        self.actions
            .extend([Input::Paste(text), Key::from(KeyCode::Enter).into()].map(Action::Input));
    }

    pub(super) fn confirm_delivery(&mut self) {
        let outbox = &mut self.saved.outbox;
        outbox.leftover = false;
        let least = if self.may_have_typed { Stage::Pasted } else { Stage::Entered(1) };
        let entered = outbox.prompt.take_if(|prompt| prompt.stage >= least);
        self.actions.extend(entered.map(|prompt| Action::Delivered(prompt.id)));
    }

    fn give_up(&mut self, reason: &str) {
        let prompt = self.saved.outbox.prompt.take();
        self.actions.extend(
            prompt.map(|Prompt { id, .. }| Action::Undelivered { id, reason: reason.into() }),
        );
    }

    pub(super) fn send(&mut self) {
        let outbox = &mut self.saved.outbox;
        outbox.composer_known |= self.view.composer != Composer::Absent;
        let echoed =
            self.times.typed.is_none_or(|typed| self.times.screen_changed > typed + TYPING / 20);
        if self.view.composer == Composer::Empty && echoed {
            outbox.typed = 0;
        }
        if self.is_bare() {
            if let Some(Prompt { id, text, .. }) = self.saved.outbox.prompt.take() {
                self.type_at_once(text);
                // It may yet begin to report, and say that it is idle before it reads this.
                (self.saved.awaits_first_turn, self.times.sent) = (true, self.now);
                self.actions.push(Action::Delivered(id));
            }
            return;
        }
        self.recognise_paste();
        let Some(stage) = self.saved.outbox.stage() else { return };
        if self.obstacle().is_some()
            || self.times.typed.is_some_and(|typed| !self.waited(typed, TYPING))
        {
            return;
        }
        match stage {
            Stage::Waiting => self.paste(),
            Stage::Pasted => self.submit(),
            Stage::Entered(count) => self.await_turn(count),
        }
    }

    fn recognise_paste(&mut self) {
        if let Some(prompt) = &mut self.saved.outbox.prompt
            && self.may_have_typed
            && self.times.typed.is_none()
            && prompt.stage == Stage::Waiting
            && self.view.shows_unsent(&prompt.text)
        {
            prompt.stage = Stage::Pasted;
        }
    }

    /// Why nothing may be typed now, for as long as that lasts.
    pub(super) fn obstacle(&self) -> Option<&'static str> {
        let waiting = self.saved.outbox.stage()? == Stage::Waiting;
        let outbox = &self.saved.outbox;
        let draft = match self.view.composer {
            Composer::Filled => !outbox.leftover || self.signals.keys.clear.is_empty(),
            _ => outbox.typed > 0,
        };
        Some(match self.state() {
            State::Unknown if !self.signals.is_blind() => "the agent's state is unknown",
            State::Starting => "the agent is starting",
            State::Working => "the agent is working",
            State::Blocked => "a dialog is open",
            _ if self.view.shows_dialog() || self.times.blocked.is_some() => "a dialog is open",
            _ if waiting && draft => "the composer holds a draft",
            _ if waiting && outbox.composer_known && self.view.composer == Composer::Absent => {
                "the composer is not on the screen"
            }
            _ => return None,
        })
    }

    fn paste(&mut self) {
        // A harness redraws as its turn ends, and may yet put an interrupted prompt back.
        if !self.keys.is_empty() || !self.waited(self.times.state.max(self.times.sent), AFTER_PASTE)
        {
            return;
        }
        let undrawn = self.signals.screen.composer.is_some() && !self.saved.outbox.composer_known;
        // Progress stops before the harness has redrawn.
        let unsure = self.state() == State::Unknown
            || self.saved.outbox.leftover
            || self.saved.readings.progress.is_some();
        if (undrawn && !self.waited(self.times.state, DRAWING_PATIENCE))
            || (unsure && !self.is_still())
        {
            return;
        }
        let outbox = &mut self.saved.outbox;
        if std::mem::take(&mut outbox.leftover) && self.view.composer == Composer::Filled {
            self.keys.extend(&self.signals.keys.clear);
            return self.press_due_key();
        }
        let text = outbox.prompt.as_ref().map(|prompt| prompt.text.clone()).unwrap_or_default();
        self.step(Stage::Pasted, Input::Paste(text), AFTER_PASTE);
    }

    fn submit(&mut self) {
        let id = self.saved.outbox.prompt.as_ref().map(|prompt| prompt.id);
        let undrawn = self.view.composer == Composer::Empty && self.saved.outbox.repasted != id;
        if undrawn {
            if !self.waited(self.times.sent, TURN_PATIENCE) {
                return;
            } else if self.may_have_typed && self.saved.outbox.is_command() {
                return self.give_up("it may have run while the server restarted");
            }
            // A harness drops its input as it starts, and a restarting server can lose some.
            self.saved.outbox.repasted = id;
            return self.paste();
        }
        let drawn = self.view.composer == Composer::Filled || !self.saved.outbox.composer_known;
        let pause = if drawn { AFTER_PASTE } else { DRAWING_PATIENCE };
        if self.waited(self.times.sent, pause) {
            if !self.on_timer {
                // Only a timer comes after the paste is stored.
                return self.wake_at(self.times.sent + pause);
            }
            self.step(Stage::Entered(1), Key::from(KeyCode::Enter).into(), ENTER_PATIENCE);
            if self.signals.is_blind() && self.saved.readings.status.is_none() {
                self.confirm_delivery();
            }
        }
    }

    fn await_turn(&mut self, enters: u8) {
        let outbox = &self.saved.outbox;
        let is_command = outbox.is_command();
        let unmoved = self.times.screen_changed <= self.times.sent;
        let lingers = self.view.composer == Composer::Filled || (!outbox.composer_known && unmoved);
        if lingers && enters < MAX_ENTERS {
            if self.waited(self.times.sent, ENTER_PATIENCE) {
                self.step(
                    Stage::Entered(enters + 1),
                    Key::from(KeyCode::Enter).into(),
                    ENTER_PATIENCE,
                );
            }
        } else if self
            .waited(self.times.sent, if is_command { ENTER_PATIENCE } else { TURN_PATIENCE })
        {
            self.give_up("it was typed, and no turn began");
        }
    }

    fn step(&mut self, stage: Stage, input: Input, pause: Duration) {
        if let Some(prompt) = &mut self.saved.outbox.prompt {
            prompt.stage = stage;
        }
        (self.times.sent, self.may_have_typed) = (self.now, false);
        self.actions.push(Action::Input(input));
        self.wake_at(self.now + pause);
    }
}

/// How many characters a composer that held `count` probably holds after a key.
fn typed_after(key: Key, count: usize) -> usize {
    match (key.code, key.modifiers) {
        (KeyCode::Enter, Modifiers::NONE) | (KeyCode::Char('c' | 'u'), Modifiers::CTRL) => 0,
        (KeyCode::Backspace, _) => count.saturating_sub(1),
        (KeyCode::Enter, _) => count + 1,
        _ => count + usize::from(key.text().is_some()),
    }
}
