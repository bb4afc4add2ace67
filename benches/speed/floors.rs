//! Measures each job's lower bound: the time to read or decode its bytes on every core.

use std::fs::{self, File};
use std::hint::black_box;
use std::path::{Path, PathBuf};

use deltaglass_core::{Progress, Result};
use deltaglass_query::diff::files::FileDiff;
use deltaglass_table::log::CommitIndex;
use deltaglass_table::log::names::{LOG, commit_path};
use deltaglass_table::{Config, Table};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::PageIndexPolicy;
use rayon::prelude::*;

use crate::median;

pub fn all(tables: &Path) -> Result<()> {
    let open = |name| Table::at(tables.join(name), &Config::default(), &Progress::default());
    let folder = |table: &Table| tables.join(table.name());
    let long_log = open("long-log")?;
    let many_files = open("many-files")?;
    let big_rows = open("big-rows")?;
    let report =
        |job: &str, work: &dyn Fn() -> Result<()>| median(5, work).map(|time| println!("floor {job}: {time:.1?}"));
    let read_log = |table: &Table| {
        list(&folder(table).join(LOG))?;
        read(&Vec::from_iter((0..=table.latest_version()).map(|version| folder(table).join(commit_path(version)))))
    };
    report("history", &|| read_log(&long_log).and_then(|()| list(&folder(&long_log))))?;
    report("open, file-diff", &|| read_log(&many_files))?;
    report("vacuum-plan", &|| read_log(&many_files).and_then(|()| list(&folder(&many_files))))?;
    let rewritten = |commit_index: CommitIndex| {
        let diff = FileDiff::between(&big_rows.index, commit_index.previous(), commit_index);
        Vec::from_iter(
            diff.old().chain(diff.new_files()).map(|id| folder(&big_rows).join(&*big_rows.index.files[id].path)),
        )
    };
    let update = rewritten(big_rows.last_index().previous().unwrap_or_default());
    let merge = rewritten(big_rows.last_index());
    report("deep-page", &|| decode(&merge[merge.len() - 1], Some(100)))?;
    for (job, files) in [("row-diff-update", update), ("row-diff-merge", merge)] {
        report(&format!("{job}, read"), &|| read(&files))?;
        report(&format!("{job}, decode"), &|| files.par_iter().try_for_each(|file| decode(file, None)))?;
    }
    Ok(())
}

fn read(files: &[PathBuf]) -> Result<()> {
    Ok(files.par_iter().try_for_each(|file| fs::read(file).map(|content| drop(black_box(content))))?)
}

/// Lists a folder recursively, apart from the log.
fn list(folder: &Path) -> Result<()> {
    let mut folders = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() && entry.file_name() != LOG {
            folders.push(entry.path());
        }
    }
    folders.par_iter().try_for_each(|folder| list(folder))
}

/// Decodes the whole file, or only `rows` rows from its middle.
fn decode(file: &Path, rows: Option<usize>) -> Result<()> {
    let options = ArrowReaderOptions::new().with_offset_index_policy(PageIndexPolicy::Optional);
    let mut reader = ParquetRecordBatchReaderBuilder::try_new_with_options(File::open(file)?, options)?;
    if let Some(rows) = rows {
        let middle = reader.metadata().file_metadata().num_rows() as usize / 2;
        reader = reader.with_offset(middle).with_limit(rows);
    }
    Ok(reader.with_batch_size(8192).build()?.try_for_each(|batch| batch.map(|batch| drop(black_box(batch))))?)
}
