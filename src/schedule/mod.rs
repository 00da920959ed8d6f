//! When a workflow is due. The time is always an argument.
//!
//! A time that the clocks skip fires as they jump, and one that they repeat fires once. However
//! many times were missed, they make one run.

use std::collections::VecDeque;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};

const RESULTS_KEPT: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timetable {
    pub cron: String,
    /// An IANA name. Without one, the machine's zone, whatever that is at the time.
    pub zone: Option<String>,
    /// Every time up to this one has been dealt with.
    handled: Timestamp,
    /// Newest first.
    pub results: VecDeque<Firing>,
}

/// What came of one time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Firing {
    pub time: Timestamp,
    /// The name of the run, if one started.
    pub run: Option<String>,
    /// The run's state, or why there is no run.
    pub result: String,
}

/// What to do now.
#[derive(Debug, PartialEq)]
pub enum Due {
    No,
    Start,
    /// It was due, but something stood in its way.
    Skipped,
}

impl Timetable {
    pub fn new(cron: &str, zone: Option<String>, now: Timestamp) -> Result<Self> {
        let cron = cron.split_whitespace().collect::<Vec<_>>().join(" ");
        let timetable = Self { cron, zone, handled: now, results: VecDeque::new() };
        timetable.next().map(|_| timetable)
    }

    fn pattern(&self) -> Result<Cron> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
        let parsed = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(&self.cron);
        parsed.map_err(|cause| {
            Error::usage(format!("{:?} is not a cron expression: {cause}", self.cron))
                .hint("give minute, hour, day, month and weekday, in quotes, as in \"0 2 * * 1-5\"")
        })
    }

    pub fn time_zone(&self) -> Result<TimeZone> {
        let Some(name) = &self.zone else { return Ok(TimeZone::system()) };
        TimeZone::get(name).map_err(|_| {
            Error::usage(format!("there is no time zone {name:?}"))
                .hint("use a name such as Europe/Berlin")
        })
    }

    /// The expression in words.
    pub fn describe(&self) -> Result<String> {
        Ok(self.pattern()?.describe())
    }

    /// The first time that has not been dealt with, which may have passed.
    pub fn next(&self) -> Result<Timestamp> {
        let after = self.handled.to_zoned_datetime(self.time_zone()?);
        let next = self.pattern()?.find_next_occurrence(&after, false).ok();
        Ok(next
            .with_context(|| format!("{:?} names no time that will come", self.cron))?
            .timestamp())
    }

    /// Deals with every time up to `now`. An `obstacle` says why no run may start.
    pub fn poll(&mut self, now: Timestamp, obstacle: Option<&str>) -> Result<Due> {
        if self.next()? > now {
            return Ok(Due::No);
        }
        self.handled = now;
        if let Some(obstacle) = obstacle {
            self.record(Firing { time: now, run: None, result: format!("skipped: {obstacle}") });
            return Ok(Due::Skipped);
        }
        Ok(Due::Start)
    }

    pub fn record(&mut self, firing: Firing) {
        // A long run must not push itself out of the results with all the times that it skips.
        self.results.pop_front_if(|last| last.run.is_none() && last.result == firing.result);
        self.results.push_front(firing);
        self.results.truncate(RESULTS_KEPT);
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    fn at(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    fn timetable(cron: &str, now: &str) -> Timetable {
        Timetable::new(cron, Some("Europe/Berlin".to_owned()), at(now)).unwrap()
    }

    /// The times at which runs start, on a clock that is read every five minutes.
    fn starts(cron: &str, from: &str, hours: i64) -> Vec<String> {
        let mut timetable = timetable(cron, from);
        let ticks = (1..=hours * 12).map(|tick| at(from) + SignedDuration::from_mins(5 * tick));
        ticks
            .filter(|now| timetable.poll(*now, None).unwrap() == Due::Start)
            .map(|now| now.to_string())
            .collect()
    }

    #[test]
    fn a_time_that_spring_skips_fires_as_the_clocks_jump() {
        let fired = starts("30 2 * * *", "2027-03-27T00:00Z", 60);
        assert_eq!(fired, ["2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]);
    }

    #[test]
    fn a_time_that_autumn_repeats_fires_once() {
        assert_eq!(
            starts("30 2 * * *", "2027-10-30T12:00Z", 40),
            ["2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]
        );
        assert_eq!(starts("0,30 2 * * *", "2027-10-30T12:00Z", 20).len(), 2);
        assert_eq!(starts("0 * * * *", "2027-10-30T22:00Z", 6).len(), 6);
    }

    #[test]
    fn a_day_and_a_weekday_mean_either() {
        let fired = starts("0 12 5 * 0", "2027-01-01T00:00Z", 24 * 7);
        assert_eq!(fired, ["2027-01-03T11:00:00Z", "2027-01-05T11:00:00Z"]);
    }

    #[test]
    fn times_missed_in_a_suspend_make_one_run() {
        let mut hourly = timetable("0 * * * *", "2027-01-01T00:10Z");
        assert_eq!(hourly.poll(at("2027-01-09T07:20:00.5Z"), None).unwrap(), Due::Start);
        assert_eq!(hourly.poll(at("2027-01-09T07:21Z"), None).unwrap(), Due::No);
        assert_eq!(hourly.next().unwrap(), at("2027-01-09T08:00Z"));
    }

    #[test]
    fn a_clock_that_is_set_back_repeats_nothing() {
        let mut hourly = timetable("0 * * * *", "2027-01-01T00:10Z");
        assert_eq!(hourly.poll(at("2027-01-01T01:00:00.2Z"), None).unwrap(), Due::Start);
        for now in ["2027-01-01T00:59Z", "2027-01-01T01:00:00.4Z", "2027-01-01T01:01Z"] {
            assert_eq!(hourly.poll(at(now), None).unwrap(), Due::No);
        }
    }

    #[test]
    fn a_schedule_never_overlaps_itself() {
        let mut hourly = timetable("0 * * * *", "2027-01-01T00:10Z");
        assert_eq!(hourly.poll(at("2027-01-01T01:00Z"), Some("busy")).unwrap(), Due::Skipped);
        assert_eq!(hourly.poll(at("2027-01-01T02:00Z"), Some("busy")).unwrap(), Due::Skipped);
        assert_eq!(hourly.results.len(), 1);
        assert_eq!(hourly.poll(at("2027-01-01T02:30Z"), None).unwrap(), Due::No);
        assert_eq!(hourly.poll(at("2027-01-01T03:00Z"), None).unwrap(), Due::Start);
    }

    #[test]
    fn what_can_never_fire_is_refused() {
        let now = at("2027-01-01T00:00Z");
        for cron in ["", "* * * *", "* * * * * *", "61 * * * *", "0 0 30 2 *"] {
            assert!(Timetable::new(cron, None, now).is_err(), "{cron}");
        }
        assert!(Timetable::new("0 2 * * *", Some("Mars/Olympus".to_owned()), now).is_err());
    }
}
