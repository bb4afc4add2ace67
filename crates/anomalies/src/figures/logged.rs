//! Takes the null shares, the bounds and the partitions of a commit's new files from the log.

use arrow::compute::kernels::cast_utils::string_to_timestamp_nanos;
use deltaglass_core::{Progress, Result};
use deltaglass_query::usual::range;
use deltaglass_table::log::stats::{ColumnStats, Reader};
use deltaglass_table::{DataFile, FileId, Table};
use hashbrown::HashMap;
use itertools::Itertools;

use super::column::MAX_CATEGORIES;
use super::{Batch, ColumnFigures, Family, Field, Figure, Figures, Layout};
use crate::load::{Load, added_files};

/// Writers keep statistics for this many fields unless they are told otherwise.
const LOGGED_FIELDS: usize = 32;
/// The statistics of this many files are in memory at a time.
const FILES_AT_ONCE: u64 = 4096;
/// A commit with more files is known only by its row count.
const MAX_FILES: u64 = 50_000;

/// Fills in the loads' `logged` figures.
pub fn fill(table: &Table, loads: &mut [&mut Load], progress: &Progress) -> Result<()> {
    progress.begin("Reading the log's statistics", loads.len() as u64);
    for alike in loads.chunk_by_mut(|a, b| std::sync::Arc::ptr_eq(&a.layout, &b.layout)) {
        let mut files = 0;
        let fits = |_: &&mut Load, next: &&mut Load| {
            files = if files + next.added.files > FILES_AT_ONCE { 0 } else { files + next.added.files };
            files > 0
        };
        for some in alike.chunk_by_mut(fits) {
            fill_some(table, some, progress)?;
            progress.advance(some.len() as u64)?;
        }
    }
    Ok(())
}

fn fill_some(table: &Table, loads: &mut [&mut Load], progress: &Progress) -> Result<()> {
    let layout = loads[0].layout.clone();
    let is_usable = |load: &Load| load.added.files <= MAX_FILES && table.store.trusts_statistics();
    let files_of = |load: &&mut Load| if is_usable(load) { added_files(table, load.commit_index) } else { Vec::new() };
    let files = loads.iter().map(files_of).collect_vec();
    let stored = layout.fields.iter().filter(|field| !field.path.leaf().is_partition).take(LOGGED_FIELDS);
    let paths = stored.map(|field| &field.path.path[..]).collect_vec();
    let statistics = Reader::new(&table.store, &table.index, &paths, &progress.silent()).read(&files.concat())?;
    let statistics: HashMap<FileId, Vec<ColumnStats>> = statistics.into_iter().collect();
    for (load, ids) in loads.iter_mut().zip(files) {
        let counted = ids.iter().map(|id| CountedFile::of(&table.index.files[*id], statistics.get(id)?));
        let added = counted.collect::<Option<Vec<_>>>().map(|files| batch(&layout, &files)).unwrap_or_default();
        load.logged = Some(Figures { added, removed: None });
    }
    Ok(())
}

struct CountedFile<'a> {
    file: &'a DataFile,
    rows: f64,
    columns: &'a [ColumnStats],
}

impl<'a> CountedFile<'a> {
    fn of(file: &'a DataFile, columns: &'a [ColumnStats]) -> Option<Self> {
        Some(Self { file, rows: file.records? as f64, columns })
    }
}

fn batch(layout: &Layout, files: &[CountedFile<'_>]) -> Batch {
    let rows: f64 = files.iter().map(|file| file.rows).sum();
    if rows == 0.0 {
        return Batch::default();
    }
    let mut stored = 0..LOGGED_FIELDS;
    let column = |field: &Field| match field.path.leaf().is_partition {
        true => of_partition(field, files, rows),
        false => stored.next().map(|at| of_stored(field, at, files, rows)).unwrap_or_default(),
    };
    Batch { rows, columns: layout.fields.iter().map(column).collect(), whole_rows: ColumnFigures::default() }
}

fn number(field: &Field, text: &str) -> Option<f64> {
    match field.family {
        Family::Whole | Family::Fraction => text.parse().ok(),
        Family::Time => Some((string_to_timestamp_nanos(text).ok()? / 1_000_000) as f64),
        _ => None,
    }
}

fn of_stored(field: &Field, at: usize, files: &[CountedFile<'_>], rows: f64) -> ColumnFigures {
    let mut figures = ColumnFigures { values: rows, ..ColumnFigures::default() };
    let nulls = |file: &CountedFile<'_>| Some(file.columns.get(at)?.nulls? as f64);
    // For a list, some writers count the null elements.
    if let Some(nulls) = files.iter().map(nulls).sum::<Option<f64>>().filter(|_| field.family != Family::Other) {
        figures.set(Figure::Nulls, (nulls / rows).min(1.0));
        figures.values = (rows - nulls).max(0.0);
    }
    let bounds = |file: &CountedFile<'_>| {
        let ColumnStats { min, max, .. } = file.columns.get(at)?;
        Some([number(field, min.as_ref()?)?, number(field, max.as_ref()?)?])
    };
    let with_values = files.iter().filter(|file| file.rows > 0.0 && nulls(file) != Some(file.rows));
    if let Some(bounds) = with_values.map(bounds).collect::<Option<Vec<_>>>() {
        set_bounds(&mut figures, bounds.into_iter().flatten());
    }
    figures
}

fn of_partition(field: &Field, files: &[CountedFile<'_>], rows: f64) -> ColumnFigures {
    let mut counts: HashMap<&str, f64> = HashMap::new();
    for CountedFile { file, rows, .. } in files {
        if let Some(value) = file.partition.get(field.path.leaf().physical_name()).filter(|value| !value.is_empty()) {
            *counts.entry(value).or_default() += rows;
        }
    }
    let values: f64 = counts.values().sum();
    let mut figures = ColumnFigures { values, ..ColumnFigures::default() };
    figures.set(Figure::Nulls, 1.0 - values / rows);
    set_bounds(&mut figures, counts.keys().filter_map(|value| number(field, value)));
    if field.family == Family::Text && values > 0.0 && counts.len() <= MAX_CATEGORIES {
        figures.categories = Some(counts.into_iter().map(|(value, rows)| (value.into(), rows / values)).collect());
    }
    figures
}

fn set_bounds(figures: &mut ColumnFigures, values: impl Iterator<Item = f64>) {
    let [min, max] = range(values);
    figures.set(Figure::Min, min);
    figures.set(Figure::Max, max);
}
