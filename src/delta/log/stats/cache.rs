//! Keeps the statistics of the columns that were filtered on last.

use std::collections::VecDeque;

use hashbrown::HashMap;
use parking_lot::Mutex;

use super::ColumnStats;
use crate::delta::log::FileId;
use crate::delta::model::schema::Column;

/// Each takes about 120 bytes. The newest column stays, however many files it has.
const MOST_ENTRIES: usize = 1 << 20;

/// Shared by the indexes of one lineage.
#[derive(Debug, Default)]
pub struct Cache(Mutex<VecDeque<Kept>>);

#[derive(Debug)]
struct Kept {
    physical_path: Vec<String>,
    by_file: HashMap<FileId, ColumnStats>,
}

impl Kept {
    fn is_of(&self, path: &[Column]) -> bool {
        self.physical_path.iter().eq(path.iter().map(Column::physical_name))
    }
}

impl Cache {
    pub fn get(&self, path: &[Column], files: &[FileId]) -> Vec<Option<ColumnStats>> {
        let columns = self.0.lock();
        let kept = columns.iter().find(|kept| kept.is_of(path));
        files.iter().map(|file| kept?.by_file.get(file).cloned()).collect()
    }

    pub fn keep(&self, path: &[Column], entries: impl Iterator<Item = (FileId, ColumnStats)>) {
        let mut columns = self.0.lock();
        let known = columns.iter().position(|kept| kept.is_of(path)).and_then(|at| columns.remove(at));
        let physical_path = path.iter().map(|column| column.physical_name().to_owned()).collect();
        let mut kept = known.unwrap_or(Kept { physical_path, by_file: HashMap::new() });
        kept.by_file.extend(entries);
        columns.push_front(kept);
        while columns.len() > 1 && columns.iter().map(|kept| kept.by_file.len()).sum::<usize>() > MOST_ENTRIES {
            columns.pop_back();
        }
    }
}
