//! Times a move between the versions of an open table, and the indexing of a new commit.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use deltaglass::views::changes::files::{FileList, FileQuery};
use deltaglass_core::{Error, Progress, Result};
use deltaglass_table::log::names::{LOG, commit_path};
use deltaglass_table::table::Update;
use deltaglass_table::{CommitIndex, Config, Table};
use serde_json::json;

use crate::{median, percentile};

/// Times the file diff's full listing at ten versions spread over the history.
pub fn scrub(tables: &Path) -> Result<()> {
    for name in ["long-log", "many-files"] {
        let table = Table::at(tables.join(name), &Config::default(), &Progress::default())?;
        let query = FileQuery { with_kept: true, ..FileQuery::default() };
        let time = median(9, || {
            for tenth in (1..=10).rev() {
                let commit_index = CommitIndex::at(table.last_index().position() * tenth / 11);
                black_box(FileList::of(table.index.parent(commit_index), table.snapshot(commit_index)?, &query)?);
            }
            Ok(())
        })?;
        println!("scrub-{name}: {time:.2?} for ten versions");
    }
    Ok(())
}

pub fn extend(_: &Path) -> Result<()> {
    for commits in [100, 10_000, 100_000] {
        let folder = tempfile::tempdir()?;
        fs::create_dir(folder.path().join(LOG))?;
        for version in 0..commits {
            append(folder.path(), version)?;
        }
        let mut table = Table::at(folder.path(), &Config::default(), &Progress::default())?;
        let mut times = Vec::new();
        for version in commits..commits + 512 {
            append(folder.path(), version)?;
            let start = Instant::now();
            let Update::Extended(longer) = table.extend(&Progress::default())? else {
                return Err(Error::internal("the new commit was not found"));
            };
            table = longer;
            times.push(start.elapsed());
        }
        println!("extend: {:.1?} on a log of {commits} commits", percentile(times, 50));
    }
    Ok(())
}

fn append(root: &Path, version: u64) -> Result<()> {
    let mut actions = vec![
        json!({ "commitInfo": { "timestamp": version, "operation": "WRITE" } }),
        json!({ "add": { "path": format!("{version}.parquet"), "size": 1, "partitionValues": {} } }),
    ];
    if version == 0 {
        actions.push(json!({ "protocol": { "minReaderVersion": 1, "minWriterVersion": 2 } }));
        actions.push(json!({ "metaData": { "id": "bench" } }));
    }
    Ok(fs::write(
        root.join(commit_path(version)),
        actions.iter().map(|action| format!("{action}\n")).collect::<String>(),
    )?)
}
