//! Computes where each commit lies on the timeline.

use std::ops::RangeInclusive;

use deltaglass_table::table::availability::{Availability, VersionState};
use deltaglass_table::{CommitIndex, Table};
use egui::Rangef;

use crate::jobs::Same;
use crate::session::Session;
use crate::session::overview::{Bar, Overview};

/// Commits closer than this share a bar.
pub const PITCH: f32 = 4.0;

pub struct Axis<'a> {
    pub table: &'a Table,
    pub pixels: Rangef,
    pub by_time: bool,
    /// The ends are commit positions, or milliseconds if `by_time` is set.
    pub span: [f64; 2],
}

impl<'a> Axis<'a> {
    pub fn whole(table: &'a Table, pixels: Rangef, by_time: bool) -> Self {
        let mut axis = Self { table, pixels, by_time, span: [0.0; 2] };
        let first = axis.place_of(CommitIndex::FIRST);
        let last = axis.place_of(table.last_index());
        axis.span = if by_time {
            let margin = ((last - first) * 0.01).max(first.abs() * 1e-12).max(1.0);
            [first - margin, last + margin]
        } else {
            // A short history does not spread over the whole width.
            [-0.5, last.max(15.0) + 0.5]
        };
        axis
    }

    pub fn place_of(&self, commit_index: CommitIndex) -> f64 {
        if self.by_time { self.table.commit(commit_index).time as f64 } else { commit_index.position() as f64 }
    }

    pub fn x_at(&self, place: f64) -> f32 {
        self.pixels.min
            + ((place - self.span[0]) / (self.span[1] - self.span[0])).clamp(-1.0, 2.0) as f32 * self.pixels.span()
    }

    pub fn x_of(&self, commit_index: CommitIndex) -> f32 {
        self.x_at(self.place_of(commit_index))
    }

    pub fn place_at(&self, x: f32) -> f64 {
        self.span[0] + f64::from((x - self.pixels.min) / self.pixels.span()) * (self.span[1] - self.span[0])
    }

    /// Returns the first commit that does not lie before a place.
    fn first_commit_from(&self, place: f64) -> CommitIndex {
        if self.by_time {
            self.table.index.commits.partition_point(|commit| (commit.time as f64) < place)
        } else {
            CommitIndex::at((place.ceil() as usize).min(self.table.commit_count()))
        }
    }

    pub fn nearest_commit(&self, x: f32) -> CommitIndex {
        let place = self.place_at(x);
        let after = self.first_commit_from(place).min(self.table.last_index());
        let before = after.previous().unwrap_or(after);
        if place - self.place_of(before) < self.place_of(after) - place { before } else { after }
    }

    /// Returns the width that one bar has.
    pub fn slot(&self) -> f32 {
        if self.by_time { 6.0 } else { (self.pixels.span() / (self.span[1] - self.span[0]) as f32).max(PITCH) }
    }
}

pub struct Bucket {
    pub commit_indexes: RangeInclusive<CommitIndex>,
    pub x: f32,
    /// The bar has the size of the largest commit, the marks of all, and the totals of the last.
    pub bar: Bar,
    pub state: VersionState,
}

type Key = (Same<Overview>, Same<Availability>, [f64; 2], Rangef);

/// The buckets are kept between frames, so that a frame costs the same on any log.
#[derive(Default)]
pub struct Buckets {
    key: Option<Key>,
    pub list: Vec<Bucket>,
}

impl Buckets {
    pub fn update(&mut self, session: &Session, axis: &Axis<'_>) {
        let key =
            Some((Same(session.overview.clone()), Same(session.cursor.availability.clone()), axis.span, axis.pixels));
        if key == self.key {
            return;
        }
        self.key = key;
        self.list.clear();
        let bars = &session.overview.bars;
        let mut first = axis.first_commit_from(axis.span[0]);
        let end = axis.first_commit_from(axis.span[1]).min(CommitIndex::at(bars.len()));
        while first < end {
            let x = axis.x_of(first);
            let next = axis.first_commit_from(axis.place_at(x + PITCH - 0.01)).clamp(first.next(), end);
            let last = next.previous().unwrap_or(first);
            // The first and last commits stand for the bucket's state, since unreadable versions come in runs.
            let states = [first, last].map(|commit_index| session.cursor.state(commit_index));
            let state = states.into_iter().find(|state| *state != VersionState::Readable && !session.is_preview());
            let bar = bars[first.position()..next.position()].iter().copied().reduce(merge).unwrap_or_default();
            self.list.push(Bucket {
                commit_indexes: first..=last,
                x,
                bar,
                state: state.unwrap_or(VersionState::Readable),
            });
            first = next;
        }
    }
}

fn merge(earlier: Bar, later: Bar) -> Bar {
    Bar {
        added: earlier.added.max(later.added),
        removed: earlier.removed.max(later.removed),
        rearranges: earlier.rearranges || later.rearranges,
        is_empty_load: earlier.is_empty_load || later.is_empty_load,
        has_checkpoint: earlier.has_checkpoint || later.has_checkpoint,
        changes_schema: earlier.changes_schema || later.changes_schema,
        changes_protocol: earlier.changes_protocol || later.changes_protocol,
        breaks_streams: earlier.breaks_streams || later.breaks_streams,
        ..later
    }
}
