//! Searches each Parquet file as it is stored, with the rows and the columns that no version shows any more.

use std::collections::BTreeSet;
use std::sync::Arc;

use deltaglass_core::model::Partition;
use deltaglass_core::{ErrorKind, Progress, Result, Version};
use deltaglass_table::discovery::markers;
use deltaglass_table::log::names::LOG;
use deltaglass_table::plain::listing::has_parquet_name;
use deltaglass_table::store::footer::{self, PageIndex};
use deltaglass_table::store::{self, EntryKind};
use deltaglass_table::{DataFile, Table};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use rayon::prelude::*;
use roaring::RoaringTreemap;

use super::{Matches, Needle, Place};
use crate::rows::lazy_dictionary::FileRowGroups;

const BATCH_ROWS: usize = 2048;

/// What the log says of a file.
#[derive(Clone, Copy)]
struct Logged<'a> {
    place: Place,
    file: &'a DataFile,
    version: Version,
}

struct Searcher<'a> {
    table: &'a Table,
    needle: &'a Needle,
    /// The newest logical name of each column that the table ever had, by its physical name.
    names: HashMap<String, String>,
    /// The physical names of the latest version's columns, in lower case.
    current: HashSet<String>,
    progress: &'a Progress,
}

pub fn search(table: &Table, needle: &Needle, progress: &Progress) -> Result<Matches> {
    let index = &table.index;
    let mut files: HashMap<String, Option<Logged<'_>>> = HashMap::new();
    if !table.store.is_plain_parquet() {
        table.store.fresh_listing(progress)?.walk(|folder, entries| {
            if markers::has_folder(entries, LOG) {
                entries.clear();
            }
            let found = entries.iter().filter(|entry| entry.kind != EntryKind::Folder && has_parquet_name(&entry.name));
            files.extend(found.map(|entry| (store::join(folder, &entry.name), None)));
            Ok(())
        })?;
    }
    for (file, life) in index.files.iter().zip(index.lives.iter()) {
        let place = if life.died().is_none() { Place::LiveRows } else { Place::OldRows };
        let logged = files.entry_ref(&*file.path).or_default();
        let version = logged.map_or(table.version(life.born()), |earlier| earlier.version);
        *logged = Some(Logged { place, file, version });
    }
    for (commit_index, file) in index.change_files.iter() {
        let logged = Logged { place: Place::ChangeData, file, version: table.version(*commit_index) };
        files.insert(file.path.to_string(), Some(logged));
    }
    let current = table.newest_definition().and_then(|definition| definition.schema().ok());
    let current = current.iter().flat_map(|schema| &schema.columns).map(|column| column.physical_name().to_lowercase());
    let searcher = Searcher { table, needle, names: logical_names(table), current: current.collect(), progress };
    let files = files.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).collect_vec();
    progress.begin("Searching the data files", files.len() as u64);
    let mut outcomes: Vec<_> = files.par_iter().map(|(path, logged)| searcher.search(path, *logged)).collect();
    progress.check()?;
    // A file that a vacuum has deleted holds nothing.
    outcomes.retain(|outcome| !outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Missing));
    Matches::of_files(outcomes)
}

pub fn logical_names(table: &Table) -> HashMap<String, String> {
    let definitions = table.index.commits.iter().filter_map(|commit| commit.definition.as_ref().ok());
    let mut names = HashMap::new();
    for schema in definitions.dedup_by(|a, b| Arc::ptr_eq(a, b)).filter_map(|definition| definition.schema().ok()) {
        names.extend(schema.columns.iter().map(|column| (column.physical_name().to_owned(), column.name.clone())));
    }
    names
}

impl Searcher<'_> {
    fn search(&self, path: &str, logged: Option<Logged<'_>>) -> Result<Matches> {
        self.progress.advance(1)?;
        let (mut found, rows) = self.rows_by_column(path)?;
        let no_partition = Partition::default();
        for (name, value) in &logged.map_or(&no_partition, |logged| &logged.file.partition).0 {
            if value.as_ref().is_some_and(|value| self.needle.is_in_log_text(value)) {
                found.push((name.clone(), RoaringTreemap::from_iter(0..rows)));
            }
        }
        let mut matches = Matches::default();
        let version = logged.map(|logged| logged.version);
        if self.needle.is_in_folders_of(path) {
            matches.add(Place::PartitionFolders, path, version);
        }
        let mut report = |place: Place, found: &[(String, RoaringTreemap)]| {
            let found = found.iter().filter(|(_, rows)| !rows.is_empty());
            let columns: BTreeSet<_> = found.clone().map(|(name, _)| self.names.get(name).unwrap_or(name)).collect();
            if !columns.is_empty() {
                let hit = matches.add(place, path, version);
                hit.rows = found.fold(RoaringTreemap::new(), |all, (_, rows)| all | rows).len();
                hit.columns = columns.into_iter().cloned().collect();
            }
        };
        match logged {
            Some(Logged { place: Place::LiveRows, file, .. }) if !found.is_empty() => {
                let vector = file.vector.as_ref().map(|vector| vector.read(&self.table.store, path, self.progress));
                // Whatever became of a vector, the file still holds the value.
                let hidden =
                    deltaglass_core::uninterrupted(vector.transpose())?.unwrap_or_default().unwrap_or_default();
                let mut old = Vec::new();
                for (name, rows) in &mut found {
                    let gone =
                        if self.current.contains(&name.to_lowercase()) { &*rows & &hidden } else { rows.clone() };
                    *rows -= &gone;
                    old.push((name.clone(), gone));
                }
                report(Place::LiveRows, &found);
                report(Place::OldRows, &old);
            }
            Some(Logged { place, .. }) => report(place, &found),
            None => report(Place::UncommittedFiles, &found),
        }
        Ok(matches)
    }

    /// Returns the rows in which each column holds the value, and the number of all rows.
    fn rows_by_column(&self, path: &str) -> Result<(Vec<(String, RoaringTreemap)>, u64)> {
        let stored = self.table.store.open(path, self.progress)?;
        let footer = footer::load(&stored, PageIndex::None)?;
        let fields = footer.schema().fields();
        let roots = fields.iter().positions(|field| self.needle.fits(field.data_type())).collect_vec();
        let mut found = roots.iter().map(|&root| (fields[root].name().clone(), RoaringTreemap::new())).collect_vec();
        let metadata = footer.metadata().clone();
        let rows = metadata.file_metadata().num_rows().unsigned_abs();
        stored.decode(|| {
            let chosen = (0..metadata.num_row_groups()).filter(|_| !roots.is_empty()).collect();
            let groups = FileRowGroups { file: Arc::new(stored.clone()), metadata, chosen };
            let levels = footer::as_byte_views(&footer, ProjectionMask::roots(footer.parquet_schema(), roots))?;
            let mut first = 0;
            for batch in ParquetRecordBatchReader::try_new_with_row_groups(&levels, &groups, BATCH_ROWS, None)? {
                let batch = batch?;
                for ((_, rows), values) in found.iter_mut().zip(batch.columns()) {
                    rows.extend(self.needle.rows_in(values)?.set_indices().map(|row| first + row as u64));
                }
                first += batch.num_rows() as u64;
                self.progress.check()?;
            }
            Ok(())
        })?;
        found.retain(|(_, rows)| !rows.is_empty());
        Ok((found, rows))
    }
}
