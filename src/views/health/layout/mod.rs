//! The layout of the files: a version's partitions, and how many files a lookup in each column reads.

pub mod draw;

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, Version, uninterrupted};
use deltaglass_maintain::write::indexed::StatsColumns;
use deltaglass_query::analysis::lookups::{Lookup, Lookups};
use deltaglass_query::analysis::partitions::{PartitionFiles, Partitions, median};
use deltaglass_query::rows::row_condition::{self, Pin};
use deltaglass_query::rows::{Direction, Sort};
use itertools::Itertools;

use crate::jobs::{Load, Same, Task, VersionTask};
use crate::session::Cursor;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PartitionColumn {
    #[default]
    Value,
    Files,
    Rows,
    Size,
    Median,
}

#[derive(Default)]
pub struct LayoutPages {
    pub sort: Sort<PartitionColumn>,
    partitions: VersionTask<(), Partitions>,
    sorted: Task<(Same<Partitions>, Sort<PartitionColumn>), SortedPartitions>,
    columns: VersionTask<(), SortedColumns>,
}

pub struct SortedPartitions {
    pub headline: String,
    pub partitions: Arc<Partitions>,
    /// Positions in `partitions.all`, in the order of the sort.
    pub order: Vec<usize>,
    pub most_bytes: u64,
}

pub struct SortedColumns {
    pub headline: String,
    pub lookups: Lookups,
    /// The lookups of the base version.
    pub before: Option<(Version, Lookups)>,
    /// No order of the rows can make a lookup read fewer files than there are partitions.
    partitions: u64,
    is_clustered: bool,
    /// This is `None` if the table's choice of columns with statistics cannot be read.
    indexed: Option<StatsColumns>,
}

/// The cost of a lookup in the base version.
pub struct BaseLookup {
    version: Version,
    most_files_read: u64,
    files: u64,
}

impl LayoutPages {
    pub fn after_reload(self) -> Self {
        Self { sort: self.sort, ..Self::default() }
    }

    pub fn partitions(&mut self, cursor: &Cursor) -> Load<SortedPartitions> {
        let at = cursor.clone();
        let count = move |(), progress: &Progress| Partitions::of(&at.snapshot()?)?.counted(progress);
        let load = self.partitions.get_or_previous(cursor, (), count);
        let Some(Ok(partitions)) = load.answer else {
            return Load { answer: load.answer.and_then(|answer| answer.err().map(Err)), busy: load.busy };
        };
        let sort = |(Same(partitions), sort), _: &Progress| Ok(SortedPartitions::new(partitions, sort));
        let sorted = self.sorted.get(&cursor.jobs, (Same(partitions), self.sort), sort);
        Load { answer: sorted.answer, busy: load.busy.or(sorted.busy) }
    }

    pub fn columns(&mut self, cursor: &Cursor) -> Load<SortedColumns> {
        let at = cursor.clone();
        self.columns.get(cursor, cursor.base(), (), move |(), progress| SortedColumns::new(&at, progress))
    }
}

impl SortedPartitions {
    fn new(partitions: Arc<Partitions>, sort: Sort<PartitionColumn>) -> Self {
        let all = &partitions.all;
        let figure = |&at: &usize| match sort.column {
            PartitionColumn::Value => Some(at as u64),
            PartitionColumn::Files => Some(all[at].files.len() as u64),
            PartitionColumn::Rows => all[at].rows,
            PartitionColumn::Size => Some(all[at].bytes),
            PartitionColumn::Median => Some(all[at].median_bytes),
        };
        let mut order = (0..all.len()).sorted_by_key(figure).collect_vec();
        if sort.direction == Direction::Descending {
            order.reverse();
        }
        let most_bytes = all.iter().map(|partition| partition.bytes).max().unwrap_or(0);
        let version = partitions.snapshot.version();
        let headline = match &partitions.snapshot.definition.metadata.partition_columns[..] {
            _ if all.is_empty() => format!("Version {version} has no files."),
            [] => format!("Version {version} is not partitioned."),
            columns => format!(
                "Version {version} has {} by {}, with a median of {} and at most {}.",
                count(all.len(), "partition"),
                words::list(columns),
                words::bytes(median(all.iter().map(|partition| partition.bytes))),
                words::bytes(most_bytes)
            ),
        };
        Self { headline, order, most_bytes, partitions }
    }

    pub fn at(&self, row: usize) -> &PartitionFiles {
        &self.partitions.all[self.order[row]]
    }

    /// Returns a filter for the partition in this row, or `None` if SQL cannot name its values.
    pub fn condition(&self, row: usize) -> Option<String> {
        let values = &self.partitions.values;
        let can_name = values.columns().iter().all(|column| row_condition::can_pin(column.data_type()));
        let pins = Pin::all_of(values, self.order[row]).ok().filter(|_| can_name)?;
        Some(row_condition::of_row(&pins))
    }
}

impl SortedColumns {
    fn new(cursor: &Cursor, progress: &Progress) -> Result<Self> {
        let snapshot = cursor.snapshot()?;
        let mut before = None;
        if let Ok(Some(base)) = cursor.base_snapshot() {
            before = uninterrupted(Lookups::of(&base, progress))?.ok().map(|lookups| (base.version(), lookups));
        }
        let mut shown = Self {
            headline: String::new(),
            lookups: Lookups::of(&snapshot, progress)?,
            before,
            partitions: snapshot.files().map(|file| &file.partition).unique().count() as u64,
            is_clustered: !snapshot.clustering_paths().is_empty(),
            indexed: StatsColumns::of(&snapshot.definition).ok(),
        };
        shown.headline = shown.headline(snapshot.version());
        Ok(shown)
    }

    fn headline(&self, version: Version) -> String {
        let files = count(self.lookups.files, "file");
        let stored = self.lookups.columns.iter().filter(|lookup| !lookup.field.leaf().is_partition);
        let gain = |lookup: &Lookup| {
            self.base_lookup(lookup).map_or(0, |base| base.most_files_read.saturating_sub(lookup.most_files_read))
        };
        let best = stored.clone().rev().max_by_key(|lookup| (gain(lookup), std::cmp::Reverse(lookup.most_files_read)));
        let Some(best) = best.filter(|_| self.lookups.files > 1) else {
            return format!("Version {version} has {files}, so there is nothing to skip.");
        };
        let start = format!("A lookup by {} reads {}", best.field.name(), self.most_read(best));
        match self.base_lookup(best) {
            Some(base) if base.most_files_read > best.most_files_read => {
                format!("{start}. In version {} it read up to {}.", base.version, words::number(base.most_files_read))
            }
            _ => match stored.filter(|lookup| self.zorder_helps(lookup)).count() {
                0 => format!("{start}."),
                others => format!("{start}. For {}, a Z-order would help.", count(others, "column")),
            },
        }
    }

    /// Formats the most files that a lookup reads, such as `up to 2 of 9 files`.
    pub fn most_read(&self, lookup: &Lookup) -> String {
        let lead = match lookup.most_files_read {
            _ if self.lookups.is_sampled() => "up to about ",
            0 | 1 => "",
            _ => "up to ",
        };
        format!("{lead}{} of {}", words::number(lookup.most_files_read), count(self.lookups.files, "file"))
    }

    pub fn base_lookup(&self, lookup: &Lookup) -> Option<BaseLookup> {
        let (version, before) = self.before.as_ref()?;
        let same = before.columns.iter().find(|other| other.field.name() == lookup.field.name())?;
        Some(BaseLookup { version: *version, most_files_read: same.most_files_read, files: before.files })
    }

    /// Whether a lookup of a mid-range value reads most files, and a Z-order could at least halve that.
    pub fn zorder_helps(&self, lookup: &Lookup) -> bool {
        let gets_bounds = self.indexed.as_ref().is_some_and(|indexed| indexed.forbidding(&lookup.field).is_none());
        let can_be_ordered = gets_bounds && !self.is_clustered && !lookup.field.leaf().is_partition;
        can_be_ordered && 2 * lookup.files_read > self.lookups.files && lookup.files_read >= 2 * self.partitions.max(1)
    }
}
