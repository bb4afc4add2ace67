//! The picture's second column: which data files get a card, and what has become of each.

use std::sync::Arc;

use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, DataFile, FileId, Table};
use hashbrown::{HashMap, HashSet};

use super::names::FileNames;
use super::rows::FileRow;
use super::strays::Stray;
use super::touched::Touched;

/// A table that has had more files than this is folded.
const MAX_WHOLE: usize = 24;
/// A folded table shows this many of the files that the commit added, and as many of those that it removed.
const MAX_TOUCHED: usize = 4;
const MAX_OF_A_KIND: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileState {
    /// The version's own commit added it.
    New,
    /// The version's own commit added a file that an earlier version had, perhaps with another deletion vector.
    AddedAgain,
    Live,
    /// The version needs the file, and it is not there.
    Missing,
    Removed,
    Vacuumed,
    /// The file has been removed and is not there, though the log records no vacuum of it.
    Gone,
    ChangeData,
    /// No commit names the file.
    Unnamed,
    /// The log cannot say whether the file counts.
    Unknown,
}

impl FileState {
    pub fn is_live(self) -> bool {
        matches!(self, Self::New | Self::AddedAgain | Self::Live)
    }

    pub fn is_absent(self) -> bool {
        matches!(self, Self::Missing | Self::Vacuumed | Self::Gone)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::AddedAgain => "added again",
            Self::Live => "live",
            Self::Missing => "missing",
            Self::Removed => "kept for time travel",
            Self::Vacuumed => "vacuumed",
            Self::Gone => "deleted",
            Self::ChangeData => "change data",
            Self::Unnamed => "no commit names it",
            Self::Unknown => "may or may not count",
        }
    }
}

pub struct FileCard {
    pub file: DataFile,
    pub id: Option<FileId>,
    pub name: String,
    pub state: FileState,
    /// Whether the version's own commit names the file.
    pub is_touched: bool,
    /// A line above the rows: the file's own column names, or the range of its values.
    pub caption: Option<String>,
    /// A few of the rows, in the file's order.
    pub rows: Vec<FileRow>,
    /// The number of rows in the file, hidden ones too.
    pub row_count: Option<u64>,
    /// Why the rows cannot be read.
    pub damage: Option<String>,
}

pub struct Chosen {
    pub cards: Vec<FileCard>,
    pub other_live: u64,
    pub other_removed: u64,
}

impl FileCard {
    fn new(file: DataFile, id: Option<FileId>, letter: &str, state: FileState, is_touched: bool) -> Self {
        let name = format!("{letter}.parquet");
        let row_count = file.records;
        Self { file, id, name, state, is_touched, caption: None, rows: Vec::new(), row_count, damage: None }
    }
}

pub fn choose(
    table: &Table,
    commit_index: CommitIndex,
    touched: &Touched,
    strays: &[Stray],
    names: &FileNames,
    availability: &Availability,
) -> Chosen {
    let index = &table.index;
    let end = index.lives.partition_point(|life| life.born() <= commit_index);
    // A path has several ids if it was added several times, and the newest says what it is now.
    let mut newest: HashMap<&str, FileId> = HashMap::new();
    let mut added_again = HashSet::new();
    for id in FileId::FIRST.until(end) {
        if newest.insert(&index.files[id].path, id).is_some() {
            added_again.insert(id);
        }
    }
    let most = if newest.len() <= MAX_WHOLE { MAX_WHOLE } else { MAX_TOUCHED };
    let added = touched.added.iter().take(most).map(|file| &*file.path);
    let named: HashSet<&str> = added.chain(touched.removed.iter().take(most).map(|path| &**path)).collect();
    let mut ids: Vec<FileId> = named.iter().filter_map(|path| newest.get(path).copied()).collect();
    if newest.len() <= MAX_WHOLE {
        ids = newest.values().copied().collect();
    } else if ids.is_empty() {
        let live = FileId::FIRST.until(end).rev().filter(|&id| index.lives[id].covers(commit_index));
        ids.extend(live.take(MAX_OF_A_KIND));
    }

    let commit = table.commit(commit_index);
    let mut cards = Vec::new();
    for id in ids {
        let (file, life) = (&index.files[id], index.lives[id]);
        let is_touched = named.contains(&*file.path);
        let is_missing = availability.missing.get(&id).is_some_and(|path| **path == *file.path);
        let state = match (life.covers(commit_index), is_missing) {
            (true, true) => FileState::Missing,
            (true, false) if is_touched && added_again.contains(&id) => FileState::AddedAgain,
            (true, false) if is_touched => FileState::New,
            (true, false) => FileState::Live,
            (false, true) if availability.is_vacuumed(life.born()) => FileState::Vacuumed,
            (false, true) => FileState::Gone,
            (false, false) if commit.definition.is_err() => FileState::Unknown,
            (false, false) => FileState::Removed,
        };
        cards.push(FileCard::new(file.clone(), Some(id), &names.letter(&file.path), state, is_touched));
    }
    let shown_live = cards.iter().filter(|card| card.state.is_live() || card.state == FileState::Missing).count();
    let other_live = commit.totals.files.saturating_sub(shown_live as u64);
    let other_files = (newest.len() - cards.len()) as u64;
    let other_removed = if commit.definition.is_ok() { other_files.saturating_sub(other_live) } else { 0 };

    for stray in strays.iter().rev().take(MAX_WHOLE / 2) {
        let state = if stray.is_named { FileState::Unknown } else { FileState::Unnamed };
        cards.push(FileCard::new(bare_file(&stray.path), None, &names.letter(&stray.path), state, true));
    }
    cards.sort_by_key(|card| names.position(&card.file.path));
    for file in index.change_files_of(commit_index).take(MAX_OF_A_KIND) {
        cards.push(FileCard::new(file.clone(), None, "cdc", FileState::ChangeData, true));
    }
    Chosen { cards, other_live, other_removed }
}

/// Stands in for the `add` that the file does not have.
fn bare_file(path: &Arc<str>) -> DataFile {
    DataFile {
        path: path.clone(),
        size: 0,
        records: None,
        partition: Arc::default(),
        vector: None,
        offset: None,
        data_change: true,
        fresh_ids: None,
    }
}
