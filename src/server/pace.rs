//! How often a client is sent a pane's screen.

use std::time::Duration;

use tokio::time::Instant;

const FRAME_INTERVAL: Duration = Duration::from_millis(16);
const THUMBNAIL_INTERVAL: Duration = Duration::from_millis(100);
/// Nobody can read a pane that prints this much between two frames, so it gets fewer of them.
const UNREADABLE_BYTES: u64 = 64 << 10;
const FLOOD_INTERVAL: Duration = Duration::from_millis(50);
/// How soon the end of a flood is noticed, and then shown at once.
const FLOOD_CHECK: Duration = Duration::from_millis(1);

/// Each method is given the time, and how many bytes the pane has printed in all.
pub struct Pace {
    earliest: Instant,
    printed_at_update: u64,
    /// During a flood, how much had been printed at the last look, and when to look again.
    flood: Option<(u64, Instant)>,
}

impl Pace {
    pub fn new(now: Instant, printed: u64) -> Self {
        Self { earliest: now, printed_at_update: printed, flood: None }
    }

    /// When to ask again, or nothing if an update may go now.
    pub fn wait_until(&mut self, now: Instant, printed: u64) -> Option<Instant> {
        if now >= self.earliest {
            return None;
        }
        let Some((before, check)) = &mut self.flood else { return Some(self.earliest) };
        if now >= *check {
            if printed == *before {
                return None;
            }
            (*before, *check) = (printed, now + FLOOD_CHECK);
        }
        Some(self.earliest.min(*check))
    }

    pub fn sent(&mut self, now: Instant, printed: u64, is_thumbnail: bool) {
        let news = printed - std::mem::replace(&mut self.printed_at_update, printed);
        let is_flood = news >= UNREADABLE_BYTES && !is_thumbnail;
        self.flood = is_flood.then_some((printed, now + FLOOD_CHECK));
        let usual = if is_thumbnail { THUMBNAIL_INTERVAL } else { FRAME_INTERVAL };
        self.earliest = now + if is_flood { FLOOD_INTERVAL } else { usual };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_fewer_frames_and_its_end_is_shown_at_once() {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let mut pace = Pace::new(start, 0);
        assert_eq!(pace.wait_until(start, 10), None);
        pace.sent(start, 10, false);
        assert_eq!(pace.wait_until(at(1), 20), Some(start + FRAME_INTERVAL));

        pace.sent(at(16), 100_000, false);
        assert_eq!(pace.wait_until(at(17), 110_000), Some(at(18)));
        assert_eq!(pace.wait_until(at(40), 900_000), Some(at(41)));
        assert_eq!(pace.wait_until(at(41), 900_000), None);
    }
}
