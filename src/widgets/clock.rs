//! Formats commit times for the window, and parses them back.

use std::ops::Range;

use chrono::{Datelike, Local, NaiveDate, NaiveDateTime, TimeDelta};
use deltaglass_core::model::time;
use deltaglass_core::model::typed_time::{self, PartialDate};
use deltaglass_table::{CommitIndex, Table};

/// The zone that commit times are shown in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Clock {
    pub is_local: bool,
}

impl Clock {
    /// `pattern` is in chrono's `strftime` syntax.
    pub fn format(self, millis: i64, pattern: &str) -> String {
        let instant = time::utc(millis);
        if self.is_local { instant.with_timezone(&Local).format(pattern) } else { instant.format(pattern) }.to_string()
    }

    /// Formats as `2026-03-01 14:30:00.120 UTC`. Without the milliseconds, the time would name the commit before.
    pub fn full(self, millis: i64) -> String {
        self.format(millis, if self.is_local { "%F %T%.f %:z" } else { "%F %T%.f UTC" })
    }

    /// Formats as `Mar 1, 14:30:00`, or with the year for a time long past.
    pub fn short(self, millis: i64) -> String {
        self.format(millis, if is_recent(millis) { "%b %-d, %T" } else { "%b %-d %Y, %R" })
    }

    /// Formats as `Mar 1`, or with the year for a time long past.
    pub fn day(self, millis: i64) -> String {
        self.format(millis, if is_recent(millis) { "%b %-d" } else { "%b %-d %Y" })
    }

    pub fn name(self) -> &'static str {
        if self.is_local { "Local time" } else { "UTC" }
    }

    /// The day, minute or second that a text like [`Self::short`] names. Without a year there is one for each year
    /// of the table's life, newest first. Any other text names none.
    pub fn spans(self, text: &str, table: &Table) -> Vec<Range<i64>> {
        let Some(date) = PartialDate::parse(text) else { return Vec::new() };
        let [first, last] =
            [CommitIndex::FIRST, table.last_index()].map(|commit_index| table.commit(commit_index).time);
        let years = match date.year {
            Some(year) => year..=year,
            None => time::utc(first).year() - 1..=time::utc(last.max(time::now())).year() + 1,
        };
        let span = |year: i32| {
            let start = NaiveDate::from_ymd_opt(year, date.month, date.day)?.and_time(date.time);
            Some(self.instants(start)?[0]..self.instants(start + date.length - TimeDelta::milliseconds(1))?[1] + 1)
        };
        years.rev().filter_map(span).collect()
    }

    /// Writes `today`, `yesterday` or `2 days ago` as the day that it means here, such as `Mar 1 2026`.
    pub fn named_day(self, text: &str) -> Option<String> {
        let age = if text == "today" { 0 } else { typed_time::age(text)? };
        Some(self.format(time::now().saturating_sub(age), "%b %-d %Y"))
    }

    /// The last moment of the newest of [`Self::spans`] that has a commit, or else of the newest that has begun.
    pub fn end_of(self, text: &str, table: &Table) -> Option<i64> {
        let spans = self.spans(text, table);
        let commits_before = |moment: i64| table.index.commits.partition_point(|commit| commit.time < moment);
        let with_commit = spans.iter().find(|span| commits_before(span.start) != commits_before(span.end));
        let begun = spans.iter().find(|span| span.start <= time::now());
        Some(with_commit.or(begun).or(spans.first())?.end - 1)
    }

    /// The first and the last instant with this reading, which differ in the hour that clocks go back.
    fn instants(self, reading: NaiveDateTime) -> Option<[i64; 2]> {
        if !self.is_local {
            return Some([reading.and_utc().timestamp_millis(); 2]);
        }
        let local = reading.and_local_timezone(Local);
        let mut instants = [local.earliest()?, local.latest()?].map(|instant| instant.timestamp_millis());
        instants.sort_unstable();
        Some(instants)
    }
}

fn is_recent(millis: i64) -> bool {
    time::now().abs_diff(millis) < 300 * time::DAY as u64
}
