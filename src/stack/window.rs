//! A maintenance window.

use croner::Cron;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::api::upgrade;

#[derive(Clone, Debug)]
pub struct Window {
    schedule: Cron,
    length: SignedDuration,
    zone: TimeZone,
}

impl Window {
    pub fn new(given: &upgrade::Window) -> Result<Self, String> {
        let schedule = &given.schedule;
        if schedule.split_whitespace().count() > 5 {
            return Err(format!("schedule {schedule:?} has more than five fields"));
        }
        let zone = given.time_zone.as_deref().unwrap_or("UTC");
        let window = Self {
            schedule: schedule.parse().map_err(|error| format!("schedule {schedule:?}: {error}"))?,
            length: SignedDuration::from_mins(given.duration_minutes.into()),
            zone: TimeZone::get(zone).map_err(|_| format!("timeZone {zone:?} is not a known time zone"))?,
        };
        match window.first_after(Timestamp::UNIX_EPOCH) {
            Some(_) => Ok(window),
            None => Err(format!("schedule {schedule:?} never comes")),
        }
    }

    /// When it opened, if it is open now, and otherwise when it next does.
    pub fn opening(&self, now: Timestamp) -> Timestamp {
        self.first_after(now - self.length).unwrap_or(Timestamp::MAX)
    }

    fn first_after(&self, time: Timestamp) -> Option<Timestamp> {
        let time = Timestamp::from_second(time.as_second().max(0)).ok()?.to_zoned_datetime(self.zone.clone());
        Some(self.schedule.find_next_occurrence(&time, false).ok()?.timestamp())
    }
}
