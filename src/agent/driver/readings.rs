//! Ranks the signals: OSC 7501, then hooks, then the title and progress, then the screen.
//!
//! Hooks go stale, since none marks a person's approval or an interrupt, so a lower signal may
//! correct them. The title and the screen are believed to be idle only once the screen is at rest.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Driver;
use super::view::{Composer, Screen};
use crate::agent::profile::signals::fits;
use crate::model::{State, words};
use crate::terminal::ProgramStatus;

/// After an interrupt that no signal confirms, this much rest ends the turn.
const INTERRUPT_REST: Duration = Duration::from_secs(1);

/// A harness that is still drawing this long after an interrupt has ignored it.
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(5);

/// An idle screen may change for this long, as when it is resized, and still count as idle.
const RESTLESS: Duration = Duration::from_millis(1500);

/// How long a hook's word that the agent is blocked outranks signs that it is not.
const DIALOG_LAG: Duration = Duration::from_secs(2);

words! {
    Activity {
        Working = "working",
        Blocked = "blocked",
        Idle = "idle",
    }
}

words! {
    /// The signal that decided.
    Source {
        Process = "process",
        Status = "status",
        Hook = "hook",
        Title = "title",
        Progress = "progress",
        Screen = "screen",
        Menu = "menu",
        Nothing = "nothing",
    }
}

/// The last word of each signal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Readings {
    pub status: Option<Activity>,
    pub status_kind: Option<String>,
    pub status_message: Option<String>,
    pub hook: Option<Activity>,
    /// A lower signal has agreed with the hook, so its changing since means something.
    pub hook_confirmed: bool,
    pub title: Option<Activity>,
    pub progress: Option<Activity>,
}

impl Driver {
    /// A server may have died between reading a signal and saving what it meant.
    pub(super) fn catch_up(&mut self, screen: &dyn Screen) {
        if let Some(status) = screen.status() {
            self.take_status(status);
        }
        if let Some(title) = screen.title() {
            self.take_title(title);
        }
    }

    pub(super) fn take_status(&mut self, status: ProgramStatus) -> bool {
        let readings = &mut self.saved.readings;
        readings.status = match status.state.as_str() {
            "working" => Some(Activity::Working),
            "blocked" => Some(Activity::Blocked),
            "idle" | "done" | "error" => Some(Activity::Idle),
            _ => None,
        };
        let ended = matches!(status.state.as_str(), "done" | "error");
        self.saved.awaits_first_turn &= !ended;
        if let (Some(turn), true) = (&mut self.saved.turn, ended) {
            turn.interrupted = false;
            turn.failed = status.state == "error";
            turn.message = turn.message.take().or_else(|| status.message.clone());
        }
        (readings.status_kind, readings.status_message) = (status.kind, status.message);
        // A harness clears its status as it exits, and its hooks fell behind long before.
        if readings.status.is_none() {
            readings.hook = None;
        }
        true
    }

    pub(super) fn take_title(&mut self, title: &str) -> bool {
        let rules = &self.signals.title;
        let ranked = [
            (&rules.blocked, Activity::Blocked),
            (&rules.working, Activity::Working),
            (&rules.idle, Activity::Idle),
        ];
        let reading = ranked.into_iter().find(|(rule, _)| fits(rule, title)).map(|(_, says)| says);
        let before = std::mem::replace(&mut self.saved.readings.title, reading);
        self.lower_changed(before, reading)
    }

    pub(super) fn take_progress(&mut self, busy: bool) -> bool {
        let says = if busy { Activity::Working } else { Activity::Idle };
        let reading = self.signals.progress.then_some(says);
        let before = std::mem::replace(&mut self.saved.readings.progress, reading);
        // No hook will end such a turn, and the program's own word need not wait for rest.
        let is_cut_short =
            self.saved.turn.as_ref().is_some_and(|turn| turn.interrupted || turn.failed);
        let has_stopped = (before, reading) == (Some(Activity::Working), Some(Activity::Idle));
        if is_cut_short && has_stopped && self.saved.readings.hook == Some(Activity::Working) {
            self.set_hook(Activity::Idle, false);
        }
        self.lower_changed(before, reading)
    }

    fn lower_changed(&mut self, before: Option<Activity>, now: Option<Activity>) -> bool {
        let began = before != now && now == Some(Activity::Working);
        if began && self.saved.readings.hook == Some(Activity::Idle) {
            self.saved.readings.hook = None;
        }
        before != now
    }

    pub(super) fn set_hook(&mut self, activity: Activity, confirmed: bool) {
        self.saved.readings.hook = Some(activity);
        self.saved.readings.hook_confirmed = confirmed;
        self.times.hook = self.now;
    }

    pub(super) fn decide(&mut self) -> (Option<Activity>, Source) {
        if self.is_bare() {
            return (Some(Activity::Working), Source::Process);
        }
        let ranked = match self.saved.readings.status {
            Some(status) => (Some(status), Source::Status),
            None => self.decide_without_status(),
        };
        let waits = matches!(ranked.0, None | Some(Activity::Idle));
        if waits && self.view.menu && (self.state() == State::Blocked || self.is_still()) {
            return (Some(Activity::Blocked), Source::Menu);
        }
        ranked
    }

    fn decide_without_status(&mut self) -> (Option<Activity>, Source) {
        let readings = &self.saved.readings;
        let lower = [
            (self.view.permission.as_ref().map(|_| Activity::Blocked), Source::Screen),
            (readings.title, Source::Title),
            (readings.progress, Source::Progress),
            (self.screen_reading(), Source::Screen),
        ];
        let lower = match lower.into_iter().find(|(reading, _)| reading.is_some()) {
            Some((Some(Activity::Idle), _)) if self.view.working => {
                (Some(Activity::Working), Source::Screen)
            }
            Some((Some(Activity::Idle), _)) if !self.is_calm() => (None, Source::Nothing),
            found => found.unwrap_or((None, Source::Nothing)),
        };
        self.correct_hook(lower.0);
        let hook = self.saved.readings.hook;
        match hook {
            _ if lower.0 == Some(Activity::Blocked) => lower,
            Some(Activity::Working)
                if lower.0 != Some(Activity::Working) && self.view.menu && self.is_still() =>
            {
                (Some(Activity::Blocked), Source::Menu)
            }
            Some(hook) => (Some(hook), Source::Hook),
            // A turn lasts while the screen comes to rest.
            None if lower.0.is_none() && self.state() == State::Working && !self.is_still() => {
                (Some(Activity::Working), self.source)
            }
            None => lower,
        }
    }

    pub(super) fn screen_reading(&self) -> Option<Activity> {
        match self.view.composer {
            _ if self.view.permission.is_some() => Some(Activity::Blocked),
            _ if self.view.working => Some(Activity::Working),
            Composer::Absent => None,
            _ => Some(Activity::Idle),
        }
    }

    /// Whether the screen looks like that of a program that waits.
    fn is_calm(&mut self) -> bool {
        let typing = self.times.typed.is_some_and(|typed| self.now < typed + RESTLESS);
        let brief = self.now < self.times.screen_restless + RESTLESS;
        self.is_still() || (self.state() == State::Idle && (typing || brief))
    }

    fn correct_hook(&mut self, lower: Option<Activity>) {
        let Readings { hook, hook_confirmed, .. } = self.saved.readings;
        match (hook, lower) {
            (Some(Activity::Blocked), Some(Activity::Blocked))
            | (Some(Activity::Working), Some(Activity::Working | Activity::Blocked)) => {
                self.saved.readings.hook_confirmed = true;
            }
            (Some(Activity::Blocked), _) if hook_confirmed => {
                self.set_hook(Activity::Working, true);
                self.correct_hook(lower);
            }
            (Some(Activity::Blocked), Some(says))
                if (says == Activity::Working || self.view.composer != Composer::Absent)
                    && self.waited(self.times.hook, DIALOG_LAG) =>
            {
                self.set_hook(Activity::Working, true);
                self.correct_hook(lower);
            }
            (Some(Activity::Working), _) => {
                let seen_to_end = hook_confirmed && lower == Some(Activity::Idle);
                if seen_to_end || self.rests_after_interrupt() {
                    self.set_hook(Activity::Idle, false);
                }
            }
            _ => {}
        }
    }

    fn rests_after_interrupt(&mut self) -> bool {
        self.times.interrupted.is_some_and(|interrupted| {
            let last_sign = interrupted.max(self.times.screen_changed);
            last_sign < interrupted + INTERRUPT_PATIENCE
                && !self.view.menu
                && self.waited(last_sign, INTERRUPT_REST)
        })
    }
}
