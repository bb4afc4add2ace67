//! The file diff: the files that two versions differ by, as tiles and as a list.

pub mod draw;
mod tiles;

use std::sync::Arc;

use deltaglass_core::Result;
use deltaglass_core::model::Partition;
use deltaglass_query::diff::FileDiff;
use deltaglass_query::rows::{Direction, Sort};
use deltaglass_table::log::Index;
use deltaglass_table::{CommitIndex, FileId, Snapshot, Totals};
use hashbrown::{HashMap, HashSet};

use crate::jobs::{Load, VersionTask};
use crate::session::Cursor;

/// More tiles than this in one lane would be too thin to see.
const LANE_TILES: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileChange {
    Removed,
    Added,
    Vector,
    Kept,
}

impl FileChange {
    pub const ALL: [Self; 4] = [Self::Removed, Self::Added, Self::Vector, Self::Kept];

    pub fn name(self) -> &'static str {
        match self {
            Self::Removed => "Removed",
            Self::Added => "Added",
            Self::Vector => "New vector",
            Self::Kept => "Kept",
        }
    }

    pub fn sign(self) -> &'static str {
        match self {
            Self::Removed => "−",
            Self::Added => "+",
            Self::Vector => "~",
            Self::Kept => "",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FileColumn {
    #[default]
    Change,
    Path,
    Rows,
    Size,
    Lifetime,
}

/// One partition's files of one kind: the first few, and the totals of all.
#[derive(Default)]
pub struct Lane {
    pub tiles: Vec<FileId>,
    pub files: u64,
    pub bytes: u64,
}

pub struct PartitionLanes {
    pub partition: Arc<Partition>,
    pub lanes: [Lane; 4],
}

impl PartitionLanes {
    fn is_untouched(&self) -> bool {
        self.lanes[..FileChange::Kept as usize].iter().all(|lane| lane.files == 0)
    }
}

pub struct FileList {
    pub snapshot: Snapshot,
    pub base: Option<CommitIndex>,
    pub totals: [Totals; 4],
    /// Partitions that changed come first.
    pub groups: Vec<PartitionLanes>,
    /// The bytes of the fullest lane, which sets the scale of all.
    pub widest: u64,
    pub list: Vec<(FileChange, FileId)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileQuery {
    pub search: String,
    pub with_kept: bool,
    pub sort: Sort<FileColumn>,
}

#[derive(Default)]
pub struct FileDiffPage {
    pub search: String,
    pub with_kept: bool,
    pub sort: Sort<FileColumn>,
    task: VersionTask<FileQuery, FileList>,
}

impl FileDiffPage {
    pub fn after_reload(self) -> Self {
        Self { search: self.search, ..Self::default() }
    }

    pub fn load(&mut self, cursor: &Cursor) -> Load<FileList> {
        let query = FileQuery { search: self.search.trim().into(), with_kept: self.with_kept, sort: self.sort };
        let at = cursor.clone();
        self.task.get(cursor, cursor.base(), query, move |query, _| {
            FileList::of(at.base_snapshot()?.map(|base| base.commit_index), at.snapshot()?, &query)
        })
    }
}

impl FileList {
    pub fn of(base: Option<CommitIndex>, snapshot: Snapshot, query: &FileQuery) -> Result<Self> {
        let table = snapshot.table.clone();
        let index = &table.index;
        let diff = FileDiff::between(index, base, snapshot.commit_index);
        let mut files = Collector {
            index,
            search: &query.search,
            lists_kept: query.with_kept || diff.is_empty() || !query.search.is_empty(),
            totals: Default::default(),
            groups: Vec::new(),
            places: HashMap::new(),
            last_place: 0,
            list: Vec::new(),
        };
        for &id in &diff.removed {
            files.add(FileChange::Removed, id);
        }
        for &id in &diff.added {
            files.add(FileChange::Added, id);
        }
        for change in &diff.vectors {
            files.add(FileChange::Vector, change.after);
        }
        let new_ones: HashSet<FileId> = diff.new_files().collect();
        for id in snapshot.file_ids() {
            let was_in_base = base.is_some_and(|base| index.lives[id].covers(base));
            if was_in_base || !new_ones.contains(&id) {
                files.add(FileChange::Kept, id);
            }
        }

        let Collector { totals, mut groups, list, .. } = files;
        groups.sort_by(|a, b| (a.is_untouched(), &a.partition).cmp(&(b.is_untouched(), &b.partition)));
        let widest = groups.iter().flat_map(|group| &group.lanes).map(|lane| lane.bytes).max().unwrap_or(0);
        let mut shown = Self { snapshot, base, totals, groups, widest, list };
        shown.sort(query.sort);
        Ok(shown)
    }

    fn sort(&mut self, sort: Sort<FileColumn>) {
        let has_removals = self.totals(FileChange::Removed).files > 0;
        let files = &self.snapshot.table.index.files;
        let list = &mut self.list;
        match sort.column {
            // A partition's new files come right after the ones that they replace.
            FileColumn::Change if has_removals && self.groups.len() > 1 => {
                let ranks: HashMap<_, usize> =
                    self.groups.iter().map(|group| Arc::as_ptr(&group.partition)).zip(0..).collect();
                let changed = list.partition_point(|(change, _)| *change != FileChange::Kept);
                list[..changed].sort_by_cached_key(|&(_, id)| ranks[&Arc::as_ptr(&files[id].partition)]);
            }
            FileColumn::Change => {}
            FileColumn::Path => list.sort_by_key(|&(_, id)| &files[id].path),
            FileColumn::Rows => list.sort_by_key(|&(_, id)| files[id].live_rows()),
            FileColumn::Size => list.sort_by_key(|&(_, id)| files[id].size),
            FileColumn::Lifetime => list.sort_by_key(|&(_, id)| id),
        }
        if sort.direction == Direction::Descending {
            list.reverse();
        }
    }

    pub fn totals(&self, change: FileChange) -> Totals {
        self.totals[change as usize]
    }

    pub fn has_changes(&self) -> bool {
        self.changed_totals().iter().any(|totals| totals.files > 0)
    }

    fn changed_totals(&self) -> &[Totals] {
        &self.totals[..FileChange::Kept as usize]
    }

    /// Returns the bytes that a row diff of the two versions would have to read.
    pub fn changed_bytes(&self) -> u64 {
        self.changed_totals().iter().map(Totals::bytes).fold(0, u64::saturating_add)
    }
}

/// Sorts files into their partitions' lanes, the totals and the list.
struct Collector<'a> {
    index: &'a Index,
    search: &'a str,
    lists_kept: bool,
    totals: [Totals; 4],
    groups: Vec<PartitionLanes>,
    /// The position of each partition in `groups`. Pointers serve as keys, since the index holds each partition once.
    places: HashMap<*const Partition, usize>,
    /// Neighbouring files usually share a partition, which saves looking it up.
    last_place: usize,
    list: Vec<(FileChange, FileId)>,
}

impl Collector<'_> {
    fn add(&mut self, change: FileChange, id: FileId) {
        let file = &self.index.files[id];
        let lane = &mut self.group_of(&file.partition).lanes[change as usize];
        lane.files += 1;
        lane.bytes = lane.bytes.saturating_add(file.size);
        if lane.tiles.len() < LANE_TILES {
            lane.tiles.push(id);
        }
        self.totals[change as usize].add(file);
        let is_wanted = self.lists_kept || change != FileChange::Kept;
        if is_wanted && (self.search.is_empty() || file.path.contains(self.search)) {
            self.list.push((change, id));
        }
    }

    fn group_of(&mut self, partition: &Arc<Partition>) -> &mut PartitionLanes {
        let is_last = self.groups.get(self.last_place).is_some_and(|group| Arc::ptr_eq(&group.partition, partition));
        if !is_last {
            self.last_place = *self.places.entry(Arc::as_ptr(partition)).or_insert(self.groups.len());
            if self.last_place == self.groups.len() {
                self.groups.push(PartitionLanes { partition: partition.clone(), lanes: Default::default() });
            }
        }
        &mut self.groups[self.last_place]
    }
}
