//! Reads a harness's hooks by its profile's rules. A payload is untrusted, and may be anything.

use std::time::Duration;

use serde_json::Value;

use super::asks::Ask;
use super::readings::Activity;
use super::{Action, Driver};
use crate::agent::profile::signals::Meaning;
use crate::agent::transcript::is_conversation_id;
use crate::model::RequestKind;

const MAX_MESSAGE_BYTES: usize = 16 << 10;
const NOTICE_LAG: Duration = Duration::from_secs(4);

impl Driver {
    pub(super) fn take_hook(&mut self, event: &str, payload: &str) -> bool {
        let payload: Value = serde_json::from_str(payload).unwrap_or_default();
        let rule = self.signals.hooks.iter().find(|rule| {
            let holds =
                |(pointer, value): (&String, &Value)| payload.pointer(pointer) == Some(value);
            rule.event == event && rule.conditions.iter().all(holds)
        });
        let Some(meaning) = rule.map(|rule| rule.means) else { return false };
        let pointers = self.signals.payload.clone();
        let field = |pointer: &Option<String>| payload.pointer(pointer.as_ref()?);
        let text = |pointer: &Option<String>| field(pointer)?.as_str();

        if let Some(id) = text(&pointers.conversation).filter(|id| is_conversation_id(id))
            && self.saved.conversation.as_deref() != Some(id)
        {
            self.saved.conversation = Some(id.to_owned());
            self.actions.push(Action::Conversation(id.to_owned()));
        }
        let ask = |kind| Some(Ask::new(kind, text(&pointers.tool)?, field(&pointers.input)?));
        match meaning {
            Meaning::Ready if self.saved.readings.hook.is_some() => return false,
            Meaning::Ready => self.set_hook(Activity::Idle, false),
            Meaning::Working => {
                self.times.interrupted = None;
                self.set_hook(Activity::Working, false);
            }
            Meaning::Tool => self.saved.dialogs.asks.announce(ask(None)),
            Meaning::Permission => self.block(ask(Some(RequestKind::Permission))),
            Meaning::Question => self.block(ask(Some(RequestKind::Question))),
            Meaning::Finished | Meaning::Failed | Meaning::Interrupted | Meaning::Error => {
                self.end_turn(meaning, text(&pointers.message));
            }
        }
        true
    }

    fn block(&mut self, ask: Option<Ask>) {
        // A bare notice of a dialog can arrive after the key that dismissed it.
        let dismissed = self.times.interrupted.is_some_and(|time| self.now < time + NOTICE_LAG);
        if ask.is_none() && dismissed {
            return;
        }
        self.saved.dialogs.asks.announce(ask);
        self.set_hook(Activity::Blocked, false);
    }

    fn end_turn(&mut self, meaning: Meaning, message: Option<&str>) {
        if let Some(turn) = &mut self.saved.turn {
            turn.failed = matches!(meaning, Meaning::Failed | Meaning::Error);
            turn.interrupted = meaning == Meaning::Interrupted;
            turn.message =
                message.map(|text| text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned());
        }
        match meaning {
            // Only the screen can tell whether the harness gives up.
            Meaning::Error => self.saved.readings.hook_confirmed = true,
            _ => self.set_hook(Activity::Idle, false),
        }
    }
}
