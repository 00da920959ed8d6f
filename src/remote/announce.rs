//! Tells the owner of requests and endings, unless they are at a terminal.
//!
//! It compares what is so with what has been told, so a restart or an outage can lose nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::card;
use super::chat::{Chat, HOUR};
use super::ledger::MAX_LETTERS;
use super::message::{Message, Seal};
use crate::error::Result;
use crate::model::{SessionId, State};
use crate::protocol::inbox::FindRequest;
use crate::protocol::session::{Overview, SessionInfo};

/// A burst of changes gets one look.
const SETTLE_TIME: Duration = Duration::from_millis(200);
/// For when the outbox is crowded, or a look has failed.
const RETRY_PAUSE: Duration = Duration::from_secs(30);
/// A status from here up comes from a signal, which is how a person stops a session.
const FIRST_SIGNAL_STATUS: i32 = 128;

/// When each ending that has not been told was first seen.
type Untold = BTreeMap<SessionId, Instant>;
/// How many turns each session had ended at the last look.
type Turns = BTreeMap<SessionId, u32>;

fn has_ended(session: &SessionInfo) -> bool {
    session.repo.is_some()
        && (session.state == State::Done
            || session.exit_code.is_some_and(|code| code < FIRST_SIGNAL_STATUS))
}

impl Chat {
    pub async fn announce(self: Rc<Self>) {
        let (mut changes, mut untold) = (self.desk.host.changes.clone(), Untold::new());
        let mut turns = Turns::new();
        loop {
            changes.mark_unchanged();
            let pause = self.look(&mut untold, &mut turns).await.unwrap_or_else(|error| {
                tracing::warn!("{}: cannot look for news: {error}", self.kind);
                Some(RETRY_PAUSE)
            });
            tokio::time::timeout(pause.unwrap_or(Duration::MAX), changes.changed()).await.ok();
            tokio::time::sleep(SETTLE_TIME).await;
        }
    }

    /// Says when to look again even if nothing changes.
    async fn look(&self, untold: &mut Untold, turns: &mut Turns) -> Result<Option<Duration>> {
        let overview = self.desk.overview(false).await?;
        let seals: Vec<Seal> = overview.requests.iter().map(Seal::of).collect();
        let has_closed = self.ledger.borrow_mut().keep_only(&seals.iter().cloned().collect());
        self.note_turns(&overview, turns);
        if self.note_endings(&overview, untold) || has_closed {
            self.save();
        }
        let is_new = |seal: &Seal| !self.ledger.borrow().announced.contains(seal);
        for (request, seal) in overview.requests.iter().zip(seals).filter(|(_, seal)| is_new(seal))
        {
            if let Err(pause) = self.take_turn() {
                return Ok(Some(pause));
            }
            let card = card::of_request(self, &overview, request).await;
            if self.ledger.borrow_mut().announced.insert(seal) {
                self.tell(card);
            }
        }
        for session in overview.sessions.iter().filter(|it| untold.contains_key(&it.id)) {
            // This waits for the review of a turn that has just ended.
            let find = FindRequest { id_or_name: session.name.to_string() };
            let request = self.desk.call(find).await;
            let is_covered = request.is_ok_and(|request| request.session_id == session.id);
            if !is_covered && let Err(pause) = self.take_turn() {
                return Ok(Some(pause));
            }
            let news =
                if is_covered { None } else { Some(card::of_ending(&self.desk, session).await) };
            self.ledger.borrow_mut().ended.get_or_insert_default().insert(session.id);
            match news {
                Some(news) => self.tell(news),
                None => drop(self.save()),
            }
        }
        Ok(None)
    }

    /// A short turn can begin and end between two looks, and its ending is news all the same.
    fn note_turns(&self, overview: &Overview, turns: &mut Turns) {
        let now = overview.sessions.iter().map(|session| (session.id, session.turns)).collect();
        let before = std::mem::replace(turns, now);
        if let Some(told) = &mut self.ledger.borrow_mut().ended {
            told.retain(|id| before.get(id).is_none_or(|count| turns.get(id) == Some(count)));
        }
    }

    /// Brings `untold` up to date, and says whether the ledger changed.
    fn note_endings(&self, overview: &Overview, untold: &mut Untold) -> bool {
        let now: BTreeSet<SessionId> =
            overview.sessions.iter().filter(|it| has_ended(it)).map(|it| it.id).collect();
        let mut ledger = self.ledger.borrow_mut();
        // What ended before the channel was set up is no news.
        let mut told: BTreeSet<_> = ledger.ended.as_ref().unwrap_or(&now) & &now;
        // Whoever has typed since an ending has had it on their screen.
        let last_key = (self.desk.host.last_key)();
        let seen = untold.iter().filter(|(id, since)| now.contains(id) && last_key > Some(**since));
        told.extend(seen.map(|(id, _)| *id));
        let since = |id: &SessionId| (*id, untold.get(id).copied().unwrap_or_else(Instant::now));
        // An agent rests for a moment between queued prompts.
        let goes_on = |it: &&SessionInfo| it.queued > 0 && it.exit_code.is_none();
        let going_on = overview.sessions.iter().filter(goes_on).map(|it| it.id).collect();
        *untold = (&now - &told).difference(&going_on).map(since).collect();
        ledger.ended.replace(told.clone()) != Some(told)
    }

    /// Counts a notification, or says how long it must be held back.
    fn take_turn(&self) -> Result<(), Duration> {
        let config = self.desk.config();
        let away_after = Duration::try_from(config.remote.away_after).unwrap_or_default();
        let quiet =
            (self.desk.host.last_key)().and_then(|key| away_after.checked_sub(key.elapsed()));
        let mut ledger = self.ledger.borrow_mut();
        let is_crowded = ledger.outbox.len() >= MAX_LETTERS / 2;
        if let Some(pause) = quiet.or(is_crowded.then_some(RETRY_PAUSE)) {
            return Err(pause);
        }
        let limit = config.remote.notifications_per_hour.get();
        ledger
            .notifications
            .admit(limit, HOUR, Timestamp::now())
            .map_err(|wait| wait.unsigned_abs())
    }

    fn tell(&self, message: Message) {
        self.post(self.recipient(), message);
        self.save();
    }
}
