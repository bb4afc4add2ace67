//! A stream from one sandbox table to another that copies each row exactly once, in the way that Spark's does.
//!
//! Its position is in its own folder, Spark's `checkpointLocation`. The target's `txn` only keeps a batch that is run
//! again from being written twice.

use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use clap::{Args, ValueEnum};
use deltaglass_core::model::At;
use deltaglass_core::{Error, Progress, Result, Version, absent_as_none, bail};
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_query::diff::NetChange;
use deltaglass_table::settings::files::{read_json, write_json};
use serde::{Deserialize, Serialize};

use super::{Console, NamedTable, Reply};
use crate::sandbox::progress::FORMAT;
use crate::sandbox_writer::SandboxWriter;

#[derive(Args)]
pub struct StreamArguments {
    source: String,
    target: String,
    #[arg(long)]
    ignore_deletes: bool,
    #[arg(long)]
    skip_change_commits: bool,
    #[arg(long)]
    crash: Option<Crash>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Crash {
    BeforeCommit,
    AfterCommit,
}

/// What `offsets/N` holds: the versions of the source that batch N reads.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Batch {
    number: i64,
    first: Version,
    last: Version,
}

struct Position(PathBuf);

impl Position {
    fn offsets(&self, batch: i64) -> PathBuf {
        self.0.join("offsets").join(batch.to_string())
    }

    fn commits(&self, batch: i64) -> PathBuf {
        self.0.join("commits").join(batch.to_string())
    }

    /// Returns the batch that did not finish, or else a new one if the source has new commits.
    fn next_batch(&self, latest: Version) -> Result<Option<Batch>> {
        let Some(number) = numbers_in(&self.0.join("offsets"))?.into_iter().max() else {
            return Ok(Some(Batch { number: 0, first: 0, last: latest }));
        };
        let last: Batch = read_json(&self.offsets(number), FORMAT)?;
        if !self.commits(number).exists() {
            return Ok(Some(last));
        }
        Ok((last.last < latest).then_some(Batch { number: number + 1, first: last.last + 1, last: latest }))
    }
}

fn numbers_in(folder: &Path) -> Result<Vec<i64>> {
    let entries = absent_as_none(std::fs::read_dir(folder).map_err(|cause| Error::io("list", folder, &cause)))?;
    let mut numbers = Vec::new();
    for entry in entries.into_iter().flatten() {
        numbers.extend(entry?.file_name().to_string_lossy().parse::<i64>().ok());
    }
    Ok(numbers)
}

/// Runs batches until the source has nothing new, as Spark's trigger `availableNow` does.
pub fn run(console: &mut Console, arguments: &StreamArguments, progress: &Progress) -> Result<Reply> {
    let source = console.open(&arguments.source, progress)?;
    let target = console.choose(&arguments.target, progress)?;
    let position = Position(console.inside(&format!("checkpoints/{}", target.name))?);
    let stream = format!("{}-to-{}", source.name, target.name);
    let mut sentences = Vec::new();
    while let Some(batch) = position.next_batch(source.table.latest_version())? {
        let rows = read(&source, batch, arguments, progress)?;
        write_json(&position.offsets(batch.number), &batch)?;
        let number = batch.number;
        let latest = console.open(&target.name, progress)?.table.latest()?;
        if latest.writers().get(&*stream).is_some_and(|writer| writer.batch >= number) {
            sentences.push(format!("Batch {number} ran again, and wrote nothing: the target's txn already has it."));
        } else {
            let writer = SandboxWriter::open(&console.folder.join(target.relative_path()))?;
            let staged = writer.stage(rows)?;
            if arguments.crash == Some(Crash::BeforeCommit) {
                console.names(&target, progress)?;
                sentences.push(format!("Batch {number} wrote its rows, and crashed before its commit."));
                break;
            }
            writer.commit_batch(staged, &stream, number)?;
            let commit = console.tell_latest(&target.name, progress)?.sentence;
            sentences.push(format!("Batch {number} read up to version {} of {}. {commit}", batch.last, source.name));
        }
        if arguments.crash == Some(Crash::AfterCommit) {
            sentences.push("Then it crashed.".into());
            break;
        }
        write_json(&position.commits(number), &number)?;
    }
    if sentences.is_empty() {
        sentences.push(format!("The stream found nothing new in {}.", source.name));
    }
    Ok(Reply::saying(sentences.join(" ")))
}

fn read(
    source: &NamedTable,
    batch: Batch,
    arguments: &StreamArguments,
    progress: &Progress,
) -> Result<Vec<RecordBatch>> {
    let table = &source.table;
    // A new stream starts from the table as it is, and not from its history.
    if batch.number == 0 {
        let snapshot = table.snapshot_at(At::Version(batch.last))?;
        return Ok(vec![NetChange::between(None, &snapshot, progress)?.inserted.whole()?]);
    }
    let mut rows = Vec::new();
    for commit_index in table.commit_indexes().filter(|&at| (batch.first..=batch.last).contains(&table.version(at))) {
        let (what, option) = match StreamOutcome::of(table, commit_index) {
            StreamOutcome::Reads => {
                let snapshot = table.snapshot(commit_index)?;
                rows.push(NetChange::between(snapshot.parent()?.as_ref(), &snapshot, progress)?.inserted.whole()?);
                continue;
            }
            StreamOutcome::NothingToRead | StreamOutcome::SkipsRearrangement => continue,
            StreamOutcome::NeedsIgnoreDeletes if arguments.ignore_deletes || arguments.skip_change_commits => continue,
            StreamOutcome::NeedsSkipChangeCommits if arguments.skip_change_commits => continue,
            StreamOutcome::NeedsIgnoreDeletes => ("deletes rows", " --ignore-deletes would pass over it."),
            StreamOutcome::NeedsSkipChangeCommits => ("changes rows", " --skip-change-commits would pass over it."),
            _ => ("it cannot follow", ""),
        };
        let version = table.version(commit_index);
        bail!(Conflict, "the stream stopped at version {version} of {}, which {what}.{option}", source.name);
    }
    Ok(rows)
}
