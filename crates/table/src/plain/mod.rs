//! Parquet files outside any table, read as a table with one version. Its commit is the one that `convert` writes.

pub mod columns;
pub mod listing;
pub mod partitions;
pub mod statistics;

use std::sync::Arc;

use deltaglass_core::{Error, ErrorKind, Progress, Remedy, Result, absent_as_none, bail, words};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::discovery::{lakehouse, location};
use crate::log::actions::encode_path;
use crate::log::names::{LOG, commit_path};
use crate::store::Purpose;
use crate::store::footer::{self, PageIndex};
use crate::{Address, Config, LogRange, Store, Table};
use columns::Columns;
use listing::{Found, ParquetFile};
use partitions::Partitioning;

/// Footers are read in parallel, this many at a time, since a wide one takes megabytes.
const FOOTERS_AT_ONCE: usize = 512;

/// As in Spark, this many of the first columns get statistics.
const INDEXED_COLUMNS: usize = 32;

pub const MAY_REPEAT: &str = "These files look like those of a Delta table that lost its log. They may repeat rows, \
    and hold rows that were deleted or replaced.";

impl Table {
    /// Works like [`Self::open`], but also opens a Parquet file, or a folder that holds such files and no table.
    pub fn open_or_parquet(text: &str, range: LogRange, config: &Config, progress: &Progress) -> Result<Arc<Self>> {
        let error = match Self::open(text, range, config, progress) {
            Err(error) if error.kind == ErrorKind::Missing => error,
            opened => return opened,
        };
        let Ok(address) = location::typed_address(text) else { return Err(error) };
        if location::enclosing_table(&address, config, progress)?.is_some()
            || !lakehouse::find_tables(&address, config, progress)?.tables.is_empty()
        {
            return Err(error);
        }
        open(&address, config, progress)?.ok_or(error)
    }
}

/// Returns `None` if there is no Parquet file at the address.
pub fn open(address: &Address, config: &Config, progress: &Progress) -> Result<Option<Arc<Table>>> {
    if address.as_catalog_name().is_some() {
        return Ok(None);
    }
    let folder = Store::new(address.clone(), config);
    if folder.has_folder(LOG, progress).unwrap_or(false) {
        bail!(
            Invalid,
            "{address} is a Delta table, and not all of its files hold its rows.",
            hint = "Read it as delta.`{address}`."
        );
    }
    if let (Some(parent), Some(name)) = (address.parent(), address.name())
        && address.as_path().map_or_else(|| listing::has_parquet_name(&name), |path| path.is_file())
    {
        let store = Store::new(parent, config);
        // Spark gives a folder of files such a name too.
        if let Some(stat) = store.stat(&name, progress)? {
            let Some(file) = listing::probe(&store, name, stat, progress)? else { return Ok(None) };
            return table_of(&store, address, Found { files: vec![file], ..Found::default() }, progress).map(Some);
        }
    }
    of_folder(&folder, progress)
}

pub fn of_folder(store: &Store, progress: &Progress) -> Result<Option<Arc<Table>>> {
    let Some(found) = absent_as_none(listing::find(store, progress))?.filter(|found| !found.files.is_empty()) else {
        return Ok(None);
    };
    table_of(store, store.root(), found, progress).map(Some)
}

/// Returns the `metaData` of a table of the folder's files, leaving out those that are damaged.
pub fn metadata_of(store: &Store, progress: &Progress) -> Result<Option<Value>> {
    let files = listing::find(store, progress)?.files;
    let partitioning = Partitioning::of(&files)?;
    let mut columns = Columns::new(partitioning.has_other_folders);
    let mut has_file = false;
    for file in &files {
        match describe(store, file, &partitioning, progress) {
            Err(error) if error.kind == ErrorKind::Corrupt => continue,
            described => columns.include(&file.path, &described?.0)?,
        }
        has_file = true;
    }
    let ([_, mut action], obstacle) = columns.definition(&partitioning, store.now());
    obstacle.map_or(Ok(has_file.then(|| action["metaData"].take())), Err)
}

fn table_of(store: &Store, address: &Address, found: Found, progress: &Progress) -> Result<Arc<Table>> {
    let files = &found.files;
    let partitioning = Partitioning::of(files)?;
    let mut columns = Columns::new(partitioning.has_other_folders);
    let mut adds = String::new();
    progress.begin("Reading footers", files.len() as u64);
    store.expect(files.iter().map(|file| (file.path.as_str().into(), Some(file.stat.size))), progress);
    for files in files.chunks(FOOTERS_AT_ONCE) {
        let described = files.par_iter().map(|file| describe(store, file, &partitioning, progress));
        for (file, (fields, add)) in files.iter().zip(described.collect::<Result<Vec<_>>>()?) {
            columns.include(&file.path, &fields)?;
            adds += &add;
        }
    }
    let looks_like_delta = found.looks_like_delta || columns.have_mapped_names();
    let modified = files.iter().map(|file| file.stat.modified).max().unwrap_or(0);
    let (definition, obstacle) = columns.definition(&partitioning, store.now());
    let info = json!({ "commitInfo": { "timestamp": modified, "operation": "PARQUET FILES" } });
    let commit = [info].iter().chain(&definition).map(|action| format!("{action}\n")).join("") + &adds;
    let (store, overlay) = store.overlaid(Purpose::Parquet { address: address.clone(), obstacle });
    overlay.put(&commit_path(0), commit, modified);
    if looks_like_delta {
        store.warnings.add(MAY_REPEAT.into());
    }
    if !found.passed_over.is_empty() {
        let (count, names) = (words::count(found.passed_over.len(), "file"), words::list(&found.passed_over));
        store.warnings.add(format!("The rows leave out {count} that cannot be Parquet: {names}."));
    }
    Table::load(store, progress)
}

/// Returns the file's columns, and its `add` as a line of the commit.
fn describe(
    store: &Store,
    file: &ParquetFile,
    partitioning: &Partitioning,
    progress: &Progress,
) -> Result<(arrow::datatypes::Fields, String)> {
    let stored = store.open_sized(&file.path, Some(file.stat.size), progress)?;
    // There is no table yet, so a repair is no way out.
    let advised = |error: Error| match error.remedy.as_deref() {
        Some(Remedy::Repair) => Error { remedy: None, ..error }.with_hint("Move it out of the folder."),
        _ => error,
    };
    let footer = footer::load(&stored, PageIndex::None).map_err(advised)?;
    let mut seen = 0;
    let is_indexed = |path: &[&str], _: &_| {
        let is_stored = !partitioning.has(path[0]);
        seen += usize::from(is_stored);
        is_stored && seen <= INDEXED_COLUMNS
    };
    let add = json!({ "add": {
        "path": encode_path(&file.path),
        "partitionValues": partitioning.values_of(&file.path),
        "size": file.stat.size,
        "modificationTime": file.stat.modified,
        "dataChange": true,
        "stats": statistics::of_footer(&footer, statistics::PREFIX_LENGTH, is_indexed),
    } });
    progress.advance(1)?;
    Ok((footer.schema().fields().clone(), format!("{add}\n")))
}
