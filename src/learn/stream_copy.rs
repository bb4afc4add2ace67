//! A stream from one sandbox table to another that copies each row exactly once.

use std::path::Path;

use super::sandbox_writer::SandboxWriter;
use crate::delta::analysis::stream::Verdict;
use crate::delta::diff::row_diff::NetChange;
use crate::delta::{Progress, Result, Table, Version};

pub const STREAM: &str = "bronze-to-silver";

#[derive(Debug, Clone, Copy, Default)]
pub struct StreamOptions {
    pub ignore_deletes: bool,
    pub skip_change_commits: bool,
}

/// Copies the commits that the target has not seen, and gives the version that stopped it, if one did.
///
/// `between_stages` runs wherever the process could be killed, and stops the stream by failing.
pub fn run(
    source: &Path,
    target: &Path,
    options: StreamOptions,
    between_stages: &mut dyn FnMut() -> Result<()>,
) -> Result<Option<Version>> {
    let progress = Progress::default();
    let source = Table::at(source, &progress)?;
    // The position is in the target's own log, so it moves if and only if the rows arrive.
    let done = Table::at(target, &progress)?.latest()?.writers().get(STREAM).map_or(-1, |position| position.batch);
    let mut writer = SandboxWriter::open(target)?;
    for step in source.steps().filter(|&step| source.version(step) as i64 > done) {
        let batches = match Verdict::of(&source, step) {
            Verdict::Reads => {
                let snapshot = source.snapshot(step)?;
                let change = NetChange::between(snapshot.parent()?.as_ref(), &snapshot, &progress)?;
                change.inserted.batches().collect::<Result<_>>()?
            }
            Verdict::NothingToRead | Verdict::SkipsRearrangement => continue,
            Verdict::NeedsIgnoreDeletes if options.ignore_deletes || options.skip_change_commits => Vec::new(),
            Verdict::NeedsSkipChangeCommits if options.skip_change_commits => Vec::new(),
            _ => return Ok(Some(source.version(step))),
        };
        between_stages()?;
        let staged = writer.stage(batches)?;
        between_stages()?;
        writer.commit_batch(staged, STREAM, source.version(step) as i64)?;
        between_stages()?;
    }
    Ok(None)
}
