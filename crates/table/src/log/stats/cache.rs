//! Keeps the statistics of the columns that were filtered on last.

use std::collections::VecDeque;

use deltaglass_core::model::Column;
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use parking_lot::Mutex;

use super::ColumnStats;
use crate::log::FileId;

/// An entry takes about 60 bytes. The newest column stays, however many files it has.
const MAX_ENTRIES: usize = 1 << 20;

/// The indexes of one lineage share a cache.
#[derive(Debug, Default)]
pub struct Cache(Mutex<VecDeque<CachedColumn>>);

#[derive(Debug)]
struct CachedColumn {
    physical_path: Vec<String>,
    by_file: HashMap<FileId, Packed>,
    /// Each minimum is followed by its maximum. A separate string for each would take twice the memory.
    bounds: String,
}

#[derive(Debug, Clone, Copy)]
struct Packed {
    start: usize,
    /// The lengths of the minimum and the maximum.
    lengths: [Option<u16>; 2],
    nulls: Option<u64>,
}

impl CachedColumn {
    fn get(&self, file: &FileId) -> Option<ColumnStats> {
        let Packed { mut start, lengths, nulls } = *self.by_file.get(file)?;
        let [min, max] = lengths.map(|length| {
            let range = start..start + usize::from(length?);
            start = range.end;
            Some(self.bounds[range].to_owned())
        });
        Some(ColumnStats { min, max, nulls })
    }

    /// Bounds too long to pack are read again when they are wanted.
    fn insert(&mut self, file: FileId, stats: &ColumnStats) {
        let bounds = [&stats.min, &stats.max];
        let lengths = bounds.map(|bound| bound.as_ref().map(|text| u16::try_from(text.len())).transpose());
        let [Ok(min), Ok(max)] = lengths else { return };
        if let Entry::Vacant(entry) = self.by_file.entry(file) {
            entry.insert(Packed { start: self.bounds.len(), lengths: [min, max], nulls: stats.nulls });
            self.bounds.extend(bounds.into_iter().flatten().map(String::as_str));
        }
    }

    fn is_of(&self, path: &[Column]) -> bool {
        self.physical_path.iter().eq(path.iter().map(Column::physical_name))
    }
}

impl Cache {
    pub fn get(&self, path: &[Column], files: &[FileId]) -> Vec<Option<ColumnStats>> {
        let columns = self.0.lock();
        let kept = columns.iter().find(|kept| kept.is_of(path));
        files.iter().map(|file| kept?.get(file)).collect()
    }

    pub fn keep<'a>(&self, path: &[Column], entries: impl Iterator<Item = (FileId, &'a ColumnStats)>) {
        let mut columns = self.0.lock();
        let known = columns.iter().position(|kept| kept.is_of(path)).and_then(|at| columns.remove(at));
        let physical_path = path.iter().map(|column| column.physical_name().to_owned()).collect();
        let mut kept = known.unwrap_or(CachedColumn { physical_path, by_file: HashMap::new(), bounds: String::new() });
        for (file, stats) in entries {
            kept.insert(file, stats);
        }
        columns.push_front(kept);
        while columns.len() > 1 && columns.iter().map(|kept| kept.by_file.len()).sum::<usize>() > MAX_ENTRIES {
            columns.pop_back();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absent_and_empty_bounds_stay_apart() {
        let texts = [None, Some(String::new()), Some("é".into())];
        let pairs = itertools::iproduct!(texts.clone(), texts);
        let all: Vec<ColumnStats> = pairs.map(|(min, max)| ColumnStats { min, max, nulls: Some(0) }).collect();
        let files: Vec<FileId> = (0..all.len()).map(FileId::at).collect();
        let cache = Cache::default();
        cache.keep(&[], files.iter().copied().zip(&all));
        assert_eq!(cache.get(&[], &files), Vec::from_iter(all.into_iter().map(Some)));
    }
}
