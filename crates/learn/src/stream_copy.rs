//! A stream from one sandbox table to another that copies each row exactly once, in the way that Spark's does.
//!
//! Its position is in its own folder, Spark's `checkpointLocation`. The target's `txn` only keeps a batch that is run
//! again from being written twice.

use std::path::{Path, PathBuf};

use deltaglass_core::{Error, Progress, Result, Version, absent_as_none};
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_query::diff::NetChange;
use deltaglass_table::settings::files::{read_json, write_json};
use deltaglass_table::{Config, Table};
use serde::{Deserialize, Serialize};

use crate::sandbox::FORMAT;
use crate::sandbox_writer::SandboxWriter;

pub const STREAM: &str = "bronze-to-silver";

#[derive(Debug, Clone, Copy, Default)]
pub struct StreamOptions {
    pub ignore_deletes: bool,
    pub skip_change_commits: bool,
}

pub struct Stream {
    pub source: PathBuf,
    pub target: PathBuf,
    pub checkpoint: PathBuf,
}

/// What `offsets/N` holds: the versions of the source that batch N reads.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Batch {
    pub number: i64,
    first: Version,
    pub last: Version,
}

fn numbers_in(folder: &Path) -> Result<Vec<i64>> {
    let entries = absent_as_none(std::fs::read_dir(folder).map_err(|cause| Error::io("list", folder, &cause)))?;
    let mut numbers = Vec::new();
    for entry in entries.into_iter().flatten() {
        numbers.extend(entry?.file_name().to_string_lossy().parse::<i64>().ok());
    }
    Ok(numbers)
}

impl Stream {
    fn offsets(&self, batch: i64) -> PathBuf {
        self.checkpoint.join("offsets").join(batch.to_string())
    }

    pub fn commits(&self, batch: i64) -> PathBuf {
        self.checkpoint.join("commits").join(batch.to_string())
    }

    /// Returns the last batch that was planned, whether or not it finished.
    pub fn last_batch(&self) -> Result<Option<Batch>> {
        let last = numbers_in(&self.checkpoint.join("offsets"))?.into_iter().max();
        last.map(|number| read_json(&self.offsets(number), FORMAT)).transpose()
    }

    fn last_written_batch(&self) -> Result<Option<i64>> {
        let latest = Table::at(&self.target, &Config::default(), &Progress::default())?.latest()?;
        Ok(latest.writers().get(STREAM).map(|writer| writer.batch))
    }

    /// Rebuilds the checkpoint folder, which a sandbox of format 1 may lack. There, batch N read version N.
    pub fn rebuild_checkpoint(&self) -> Result<()> {
        let (None, Some(number)) = (self.last_batch()?, self.last_written_batch()?) else { return Ok(()) };
        write_json(&self.commits(number), &number)?;
        write_json(&self.offsets(number), &Batch { number, first: 0, last: number.unsigned_abs() })
    }

    /// Copies the unread commits, and returns the version that stopped the stream, if one did.
    ///
    /// `between_stages` runs wherever the process could be killed, and stops the stream by failing.
    pub fn run(
        &self,
        options: StreamOptions,
        between_stages: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Version>> {
        let progress = Progress::default();
        let source = Table::at(&self.source, &Config::default(), &progress)?;
        loop {
            let batch = match self.last_batch()? {
                Some(unfinished) if !self.commits(unfinished.number).exists() => unfinished,
                Some(done) if done.last >= source.latest_version() => return Ok(None),
                Some(done) => Batch { number: done.number + 1, first: done.last + 1, last: source.latest_version() },
                None => Batch { number: 0, first: 0, last: source.latest_version() },
            };
            let mut rows = Vec::new();
            let versions = batch.first..=batch.last;
            for commit_index in
                source.commit_indexes().filter(|&commit_index| versions.contains(&source.version(commit_index)))
            {
                match StreamOutcome::of(&source, commit_index) {
                    StreamOutcome::Reads => {
                        let snapshot = source.snapshot(commit_index)?;
                        let change = NetChange::between(snapshot.parent()?.as_ref(), &snapshot, &progress)?;
                        rows.push(change.inserted.whole()?);
                    }
                    StreamOutcome::NothingToRead | StreamOutcome::SkipsRearrangement => {}
                    StreamOutcome::NeedsIgnoreDeletes if options.ignore_deletes || options.skip_change_commits => {}
                    StreamOutcome::NeedsSkipChangeCommits if options.skip_change_commits => {}
                    _ => return Ok(Some(source.version(commit_index))),
                }
            }
            write_json(&self.offsets(batch.number), &batch)?;
            between_stages()?;
            if self.last_written_batch()? < Some(batch.number) {
                let mut writer = SandboxWriter::open(&self.target)?;
                let staged = writer.stage(rows)?;
                between_stages()?;
                writer.commit_batch(staged, STREAM, batch.number)?;
            }
            between_stages()?;
            write_json(&self.commits(batch.number), &batch.number)?;
        }
    }
}
