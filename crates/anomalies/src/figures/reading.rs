//! Reads the rows that a commit changed, and keeps their figures in the cache, since files never change.

use std::sync::Arc;

use arrow::array::RecordBatch;
use deltaglass_core::{Progress, Result};
use deltaglass_query::diff::NetChange;
use deltaglass_query::rows::ranges::RowRanges;
use deltaglass_query::rows::{Access, FileReader, RowSource, Spool};
use deltaglass_table::{FileId, Table};
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use super::sample::Sampler;
use super::{Figures, Layout};
use crate::load::{Load, added_files};

/// Raise this whenever the figures change their form or meaning, so that older ones in a cache are not used.
const METHOD: u32 = 1;
/// Of a commit's new files, about this many rows, this many bytes and this many files are read.
const MAX_ROWS: u64 = 2_000_000;
const MAX_BYTES: u64 = 128 << 20;
const MAX_FILES: usize = 256;
/// A read stops here even so, since values that repeat take next to nothing in a file.
const MAX_DECODED_BYTES: usize = 1 << 30;

/// Returns about how many bytes reading the load's rows takes.
pub fn cost(table: &Table, load: &Load) -> u64 {
    if load.writes_whole_files() {
        return (load.added.bytes() as f64 * share_to_read(load)) as u64;
    }
    let removed = table.commit(load.commit_index).effect.map_or(0, |effect| effect.removed_bytes);
    load.added.bytes().saturating_add(removed)
}

fn share_to_read(load: &Load) -> f64 {
    let by_rows = load.added.rows().map_or(1.0, |rows| MAX_ROWS as f64 / rows as f64);
    let by_files = MAX_FILES as f64 / load.added.files as f64;
    by_rows.min(by_files).min(MAX_BYTES as f64 / load.added.bytes() as f64).min(1.0)
}

pub fn figures(table: &Arc<Table>, load: &Load, progress: &Progress) -> Result<Figures> {
    if load.writes_whole_files() {
        let (sampler, rows) = new_rows(table, load, progress)?;
        return Ok(Figures { added: sampler.finish(rows)?, removed: None });
    }
    let change = net_change(table, load, progress)?;
    let batch = |rows: &Spool| spooled(rows, &load.layout, progress)?.finish(rows.count());
    Ok(Figures { added: batch(&change.inserted)?, removed: Some(batch(&change.deleted)?) })
}

/// Returns a sample of the inserted and updated rows, in the layout's columns.
pub fn sample(table: &Arc<Table>, load: &Load, progress: &Progress) -> Result<Option<RecordBatch>> {
    match load.writes_whole_files() {
        true => new_rows(table, load, progress)?.0.sample(),
        false => spooled(&net_change(table, load, progress)?.inserted, &load.layout, progress)?.sample(),
    }
}

fn net_change(table: &Arc<Table>, load: &Load, progress: &Progress) -> Result<NetChange> {
    let snapshot = table.snapshot(load.commit_index)?;
    NetChange::between(snapshot.parent()?.as_ref(), &snapshot, progress)
}

fn spooled<'a>(rows: &Spool, layout: &'a Layout, progress: &Progress) -> Result<Sampler<'a>> {
    let mut sampler = Sampler::new(layout, rows.count());
    for batch in rows.batches() {
        progress.check()?;
        sampler.add(batch?.project(&layout.columns)?)?;
    }
    Ok(sampler)
}

/// Reads the start of each file, or of evenly chosen ones. Also returns the number of rows in all of them.
fn new_rows<'a>(table: &Arc<Table>, load: &'a Load, progress: &Progress) -> Result<(Sampler<'a>, u64)> {
    let Layout { schema, columns, .. } = &*load.layout;
    // This refuses rows that may be stale.
    table.snapshot(load.commit_index)?.readable_schema()?;
    let all = added_files(table, load.commit_index);
    let chosen: Vec<FileId> = all.iter().copied().step_by(all.len().div_ceil(MAX_FILES).max(1)).collect();
    let share_of_files = chosen.len() as f64 / all.len() as f64;
    let share_of_rows = (share_to_read(load) / share_of_files).min(1.0);
    table.expect(chosen.iter().copied(), progress);
    let open = |id: &FileId| {
        let reader = FileReader::open(&table.store, &table.index.files[*id], schema, Access::Scan, progress)?;
        let live = reader.live()?;
        Ok((reader, live))
    };
    let files: Vec<(FileReader, RowRanges)> = chosen.iter().map(open).collect::<Result<_>>()?;
    let counted = files.iter().map(|(_, live)| live.count() as f64).sum::<f64>();
    let mut sampler = Sampler::new(&load.layout, (counted * share_of_rows) as u64);
    let mut decoded = 0;
    for (reader, live) in &files {
        let start = RowRanges::range(0..(live.count() as f64 * share_of_rows).ceil() as u64);
        let mut batches = reader.read(columns, &live.narrowed(&start))?;
        while decoded < MAX_DECODED_BYTES
            && let Some(batch) = batches.next().transpose()?
        {
            progress.check()?;
            decoded += batch.get_array_memory_size();
            sampler.add(batch)?;
        }
    }
    Ok((sampler, load.added.rows().unwrap_or((counted / share_of_files) as u64)))
}

/// One thing that is known about a load's rows, as the cache keeps it.
pub struct Entry<'a> {
    table: &'a Table,
    name: String,
}

impl<'a> Entry<'a> {
    pub fn of(table: &'a Table, load: &Load, what: &str) -> Self {
        // A table that is made again in the same place can reuse its versions and even its files' names.
        let mut files = Xxh3::new();
        for file in added_files(table, load.commit_index).into_iter().map(|id| &table.index.files[id]) {
            files.update(file.path.as_bytes());
            files.update(&file.size.to_le_bytes());
        }
        let fields = load.layout.fields.iter().map(|field| &field.id).join(",");
        let (root, version, commit) = (table.root(), load.version, table.commit(load.commit_index).file);
        let name =
            format!("{METHOD} {what} {root} {version} {} {} {} {fields}", commit.size, commit.modified, files.digest());
        Self { table, name }
    }

    pub fn get<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.table.store.config.buckets.cache()?.get(&self.name)?).ok()
    }

    pub fn put(&self, value: &impl Serialize) -> Result<()> {
        if let Some(cache) = self.table.store.config.buckets.cache() {
            cache.put(&self.name, &serde_json::to_vec(value)?);
        }
        Ok(())
    }
}
