//! The Files tab: what two versions differ by, as tiles and as a list.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::session::Cursor;
use super::task::Load;
use super::trailing::Trailing;
use crate::delta::diff::files::FileDiff;
use crate::delta::log::{FileId, Partition, Step, Totals};
use crate::delta::{Result, Snapshot};

/// More tiles than this in one lane would be too thin to see.
const LANE_TILES: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Removed,
    Added,
    Vector,
    Kept,
}

impl Change {
    pub const ALL: [Self; 4] = [Self::Removed, Self::Added, Self::Vector, Self::Kept];

    pub fn name(self) -> &'static str {
        ["Removed", "Added", "New vector", "Kept"][self as usize]
    }

    pub fn sign(self) -> &'static str {
        ["−", "+", "~", ""][self as usize]
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Change,
    Path,
    Rows,
    Size,
    Born,
}

/// One partition's files of one kind: the first few, and the totals of all.
#[derive(Default)]
pub struct Lane {
    pub tiles: Vec<FileId>,
    pub files: u64,
    pub bytes: u64,
}

pub struct Group {
    pub partition: Arc<Partition>,
    pub lanes: [Lane; 4],
}

pub struct FileView {
    pub snapshot: Snapshot,
    pub base: Option<Step>,
    pub totals: [Totals; 4],
    /// Partitions that changed come first.
    pub groups: Vec<Group>,
    /// The bytes of the fullest lane, which sets the scale of all.
    pub widest: u64,
    pub list: Vec<(Change, FileId)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    pub search: String,
    pub with_kept: bool,
    /// With whether it descends.
    pub order: (Order, bool),
}

#[derive(Default)]
pub struct FilesTab {
    pub search: String,
    pub with_kept: bool,
    pub order: (Order, bool),
    task: Trailing<Listing, FileView>,
}

impl FilesTab {
    pub fn load(&mut self, cursor: &Cursor) -> Load<FileView> {
        let listing = Listing { search: self.search.trim().into(), with_kept: self.with_kept, order: self.order };
        let at = cursor.clone();
        self.task.get(cursor, cursor.base(), listing, move |listing, _| {
            FileView::of(at.base_snapshot()?.map(|base| base.step), at.snapshot()?, &listing)
        })
    }
}

impl FileView {
    pub fn of(base: Option<Step>, snapshot: Snapshot, listing: &Listing) -> Result<Self> {
        let index = &snapshot.table.index;
        let diff = FileDiff::between(index, base, snapshot.step);
        let new_ones: HashSet<FileId> = diff.new_ones().collect();
        let with_kept = listing.with_kept || diff.is_empty() || !listing.search.is_empty();
        let (mut groups, mut list, mut totals) = (Vec::<Group>::new(), Vec::new(), [Totals::default(); 4]);
        let (mut places, mut last) = (HashMap::new(), (std::ptr::null(), 0));
        let mut take = |change: Change, id: FileId| {
            let file = &index.files[id];
            if last.0 != Arc::as_ptr(&file.partition) {
                let place = *places.entry(Arc::as_ptr(&file.partition)).or_insert(groups.len());
                groups.extend(
                    (place == groups.len())
                        .then(|| Group { partition: file.partition.clone(), lanes: Default::default() }),
                );
                last = (Arc::as_ptr(&file.partition), place);
            }
            let lane = &mut groups[last.1].lanes[change as usize];
            (lane.files, lane.bytes) = (lane.files + 1, lane.bytes.saturating_add(file.size));
            if lane.tiles.len() < LANE_TILES {
                lane.tiles.push(id);
            }
            totals[change as usize].add(file);
            if (with_kept || change != Change::Kept)
                && (listing.search.is_empty() || file.path.contains(&listing.search))
            {
                list.push((change, id));
            }
        };
        diff.removed.iter().for_each(|&id| take(Change::Removed, id));
        diff.added.iter().for_each(|&id| take(Change::Added, id));
        diff.vectors.iter().for_each(|&(_, id)| take(Change::Vector, id));
        let is_kept = |&id: &FileId| base.is_some_and(|base| index.lives[id].covers(base)) || !new_ones.contains(&id);
        snapshot.file_ids().filter(is_kept).for_each(|id| take(Change::Kept, id));

        let is_untouched = |group: &Group| group.lanes[..3].iter().all(|lane| lane.files == 0);
        groups.sort_by(|a, b| (is_untouched(a), &a.partition).cmp(&(is_untouched(b), &b.partition)));
        match listing.order.0 {
            // A partition's new files come right after the ones that they replace.
            Order::Change if !diff.removed.is_empty() && groups.len() > 1 => {
                let ranks: HashMap<_, usize> =
                    groups.iter().map(|group| Arc::as_ptr(&group.partition)).zip(0..).collect();
                let changed = list.partition_point(|(change, _)| *change != Change::Kept);
                list[..changed].sort_by_cached_key(|&(_, id)| ranks[&Arc::as_ptr(&index.files[id].partition)]);
            }
            Order::Change => {}
            Order::Path => list.sort_by_key(|&(_, id)| &index.files[id].path),
            Order::Rows => list.sort_by_key(|&(_, id)| index.files[id].live_rows()),
            Order::Size => list.sort_by_key(|&(_, id)| index.files[id].size),
            Order::Born => list.sort_by_key(|&(_, id)| id),
        }
        if listing.order.1 {
            list.reverse();
        }
        let widest = groups.iter().flat_map(|group| &group.lanes).map(|lane| lane.bytes).max().unwrap_or(0);
        Ok(Self { snapshot, base, totals, groups, widest, list })
    }

    pub fn totals(&self, change: Change) -> Totals {
        self.totals[change as usize]
    }

    /// What a row diff of the two versions would have to read.
    pub fn changed_bytes(&self) -> u64 {
        self.totals[..3].iter().map(Totals::bytes).fold(0, u64::saturating_add)
    }
}
