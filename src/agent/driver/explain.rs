//! Says which signal decided an agent's state, and what the others read.

use std::fmt::{self, Display};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Driver;
use super::readings::{Activity, Source};
use crate::model::State;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub state: State,
    /// How long it has been in that state.
    pub seconds: u64,
    pub decided_by: Source,
    /// In order of rank.
    pub signals: Vec<Reading>,
    /// Why a queued prompt has not been typed.
    pub prompt_waits: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub signal: Source,
    pub says: Option<Activity>,
}

impl Driver {
    pub fn explain(&self, now: Instant) -> Explanation {
        let readings = &self.saved.readings;
        let signals = [
            (Source::Status, readings.status),
            (Source::Hook, readings.hook),
            (Source::Title, readings.title),
            (Source::Progress, readings.progress),
            (Source::Screen, self.screen_reading()),
            (Source::Menu, self.view.menu.then_some(Activity::Blocked)),
        ];
        Explanation {
            state: self.state(),
            seconds: now.saturating_duration_since(self.times.state).as_secs(),
            decided_by: self.source,
            signals: signals.map(|(signal, says)| Reading { signal, says }).into(),
            prompt_waits: self.obstacle().map(str::to_owned),
        }
    }
}

impl Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let because = match self.decided_by {
            Source::Process => "its process runs and reports nothing",
            Source::Status => "the program reported it (OSC 7501)",
            Source::Hook => "the harness's hooks say so",
            Source::Title => "the title matches a rule of the profile",
            Source::Progress => "the program reported progress (OSC 9;4)",
            Source::Screen => "the screen matches a rule of the profile",
            Source::Menu => "the screen shows a menu that no rule knows",
            Source::Nothing => "no signal says what it is doing",
        };
        writeln!(formatter, "{} for {}s: {because}\n", self.state, self.seconds)?;
        for Reading { signal, says } in &self.signals {
            let mark = if *signal == self.decided_by { '>' } else { ' ' };
            writeln!(formatter, "{mark} {signal:<9} {}", says.map_or("-", Activity::as_str))?;
        }
        match &self.prompt_waits {
            Some(reason) => writeln!(formatter, "\nA prompt waits, because {reason}."),
            None => Ok(()),
        }
    }
}
