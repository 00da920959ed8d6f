//! Adds up what a session has used, reading each line of its transcripts once.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::lines::{Lines, MAX_FILE_BYTES};
use super::record::Record;
use super::{MAX_SEARCHED, Transcripts, is_subagents};
use crate::agent::Profile;
use crate::model::transcript::{ContextFill, Spending, Usage};
use crate::os::SessionPaths;

/// Replies past this many share one slot for each day.
const MAX_REPLIES: usize = 500_000;

/// Covers every conversation and sub-agent of a session. What it has counted stays counted, even
/// if the agent removes the file.
pub struct Ledger {
    transcripts: Option<Transcripts>,
    home: PathBuf,
    files: HashMap<PathBuf, Lines>,
    hasher: RandomState,
    /// By the hash of their id, since records repeat and a fork copies them.
    replies: HashMap<u64, (Date, Usage)>,
    /// The harness's own last total for each conversation.
    totals: HashMap<PathBuf, (Date, Usage)>,
    context: Option<u64>,
    window: Option<u64>,
}

impl Ledger {
    pub fn new(profile: &Profile, paths: &SessionPaths) -> Self {
        Self {
            transcripts: profile.transcript.clone(),
            home: paths.home(),
            files: HashMap::new(),
            hasher: RandomState::new(),
            replies: HashMap::new(),
            totals: HashMap::new(),
            context: None,
            window: None,
        }
    }

    /// Reads what is new, or as much of it as one file may hold. The rest waits for the next time.
    pub fn refresh(&mut self) -> Spending {
        let Some(transcripts) = self.transcripts.clone() else { return Spending::default() };
        let (zone, mut known) = (TimeZone::system(), std::mem::take(&mut self.files));
        let (home, mut bytes) = (self.home.clone(), 0);
        for file in transcripts.files(&home) {
            let mut lines = known.remove(&file).unwrap_or_default();
            let mut day = zone.to_datetime(Timestamp::now()).date();
            let count = |line: &[u8]| {
                let record = transcripts.format.stored(line);
                day = record.time.map_or(day, |time| zone.to_datetime(time).date());
                self.count(&file, day, record);
                ControlFlow::Continue(())
            };
            if bytes < MAX_FILE_BYTES {
                // A link or a pipe that an agent left among its transcripts must not hide the rest.
                let read = lines.read(&home, &file, count);
                bytes += read.inspect_err(|error| tracing::debug!("{error}")).unwrap_or_default();
            }
            self.files.insert(file, lines);
        }
        self.spending()
    }

    fn count(&mut self, file: &Path, day: Date, record: Record) {
        self.window = record.window.or(self.window);
        if let Some(total) = record.running_total.filter(|_| self.totals.len() < MAX_SEARCHED) {
            self.totals.insert(file.to_owned(), (day, total));
        }
        let Some((id, usage)) = record.reply else { return };
        if id.is_empty() || self.replies.len() >= MAX_REPLIES {
            let slot = self.replies.entry(self.hasher.hash_one(day));
            slot.or_insert((day, Usage::default())).1 += usage;
        } else {
            self.replies.insert(self.hasher.hash_one(id), (day, usage));
        }
        if !is_subagents(file) {
            self.context = Some(usage.total());
        }
    }

    fn spending(&self) -> Spending {
        let mut days: BTreeMap<Date, Usage> = BTreeMap::new();
        for (day, usage) in self.replies.values() {
            *days.entry(*day).or_default() += *usage;
        }
        for (day, total) in self.totals.values() {
            *days.entry(*day).or_default() += Usage { cost: total.cost, ..Usage::default() };
        }
        let mut total = Usage::default();
        days.values().for_each(|usage| total += *usage);
        let context = self.context.map(|used| ContextFill { used, window: self.window });
        Spending { total, days, context }
    }
}
