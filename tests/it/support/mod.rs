pub mod bucket;
pub mod catalog;
pub mod driver;
mod editing;
mod fixture;
pub mod history;
mod peer;
mod program;
pub mod shop;
mod waiting;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use arrow::array::RecordBatch;
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionContext;
use deltaglass_core::{Progress, Result, block_on};
use deltaglass_query::rows::export::delimited;
use deltaglass_query::rows::{Pager, RowSource};
use deltaglass_table::{Config, Snapshot};
use futures::TryStreamExt;

pub use editing::*;
pub use fixture::*;
pub use peer::*;
pub use program::*;
pub use waiting::*;

/// All tests share one configuration, so each bucket needs a unique name.
pub fn config() -> &'static Config {
    static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);
    &CONFIG
}

/// Returns a progress handle that nothing displays.
pub fn quiet() -> Progress {
    Progress::default()
}

/// Runs `work` on a stack as large as the one on which the program plans SQL.
pub fn on_a_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(deltaglass_core::STACK_BYTES);
    std::thread::scope(|threads| thread.spawn_scoped(threads, work).unwrap().join().unwrap())
}

pub fn lines_of(batch: &RecordBatch) -> Vec<String> {
    delimited(batch, ',', false).unwrap().lines().map(String::from).collect()
}

/// Returns every row as a CSV line, sorted.
pub fn sorted_rows(source: &dyn RowSource) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    source.stream(0..source.count(), &quiet(), &mut |batch| {
        lines.extend(lines_of(&batch));
        Ok(())
    })?;
    lines.sort();
    Ok(lines)
}

pub fn rows_of(snapshot: &Snapshot) -> Result<Vec<String>> {
    sorted_rows(&Pager::new(snapshot, &quiet())?)
}

pub fn delta_rs(root: &Path, version: u64) -> deltalake::DeltaTable {
    block_on(deltalake::open_table_with_version(url::Url::from_directory_path(root).unwrap(), version)).unwrap()
}

/// Returns the named columns of some batches as sorted CSV lines.
pub fn sorted_lines(batches: &[RecordBatch], names: &[&str]) -> Vec<String> {
    let chosen = |batch: &RecordBatch| {
        batch.project(&Vec::from_iter(names.iter().map(|name| batch.schema().index_of(name).unwrap()))).unwrap()
    };
    let mut lines: Vec<String> = batches.iter().flat_map(|batch| lines_of(&chosen(batch))).collect();
    lines.sort();
    lines
}

/// A version's rows as the `deltalake` crate reads them.
pub fn delta_rs_rows(snapshot: &Snapshot) -> Vec<String> {
    let table = delta_rs(snapshot.table.root().as_path().unwrap(), snapshot.version());
    let batches: Vec<_> = block_on(async { table.scan_table().await.unwrap().1.try_collect().await.unwrap() });
    let schema = snapshot.definition.schema().unwrap();
    sorted_lines(&batches, &Vec::from_iter(schema.columns.iter().map(|column| column.name.as_str())))
}

/// The change data feed of some versions, as the `deltalake` crate reads it.
pub fn delta_rs_feed(root: &Path, first: u64, last: u64) -> Vec<RecordBatch> {
    let session = SessionContext::new();
    let feed = delta_rs(root, last).scan_cdf().with_starting_version(first);
    block_on(async { collect(feed.build(&session.state(), None).await.unwrap(), session.task_ctx()).await.unwrap() })
}

/// Every file under a folder, with its bytes.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| if path.is_dir() { contents(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() },
        )
        .collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

/// The program catches a panic, and reports it as an internal error.
#[track_caller]
pub fn assert_no_panic(said: &str) {
    assert!(!said.contains("panicked") && !said.to_lowercase().contains("internal error"), "{said}");
}
