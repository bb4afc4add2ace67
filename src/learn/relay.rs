//! A stream from one sandbox table to another that copies each row exactly once.

use std::path::Path;

use super::scribe::Scribe;
use crate::delta::diff::net::Net;
use crate::delta::stream::Verdict;
use crate::delta::{Progress, Result, Table, Version};

pub const STREAM: &str = "bronze-to-silver";

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub ignore_deletes: bool,
    pub skip_change_commits: bool,
}

/// Copies the commits that the target has not seen, and gives the version that stopped it, if one did.
///
/// `between_stages` runs wherever the process could be killed, and stops the stream by failing.
pub fn run(
    source: &Path,
    target: &Path,
    options: Options,
    between_stages: &mut dyn FnMut() -> Result<()>,
) -> Result<Option<Version>> {
    let progress = Progress::default();
    let source = Table::at(source, &progress)?;
    // The position is in the target's own log, so it moves if and only if the rows arrive.
    let done = Table::at(target, &progress)?.latest()?.writers().get(STREAM).map_or(-1, |(version, _)| *version);
    let mut scribe = Scribe::open(target)?;
    for step in (0..source.steps()).filter(|&step| source.version(step) as i64 > done) {
        let batches = match Verdict::of(&source, step) {
            Verdict::Reads => {
                let before = source.index.parent(step).map(|parent| source.snapshot(parent)).transpose()?;
                Net::between(before.as_ref(), &source.snapshot(step)?, &progress)?
                    .inserted
                    .batches()
                    .collect::<Result<_>>()?
            }
            Verdict::NothingToRead | Verdict::SkipsRearrangement => continue,
            Verdict::NeedsIgnoreDeletes if options.ignore_deletes || options.skip_change_commits => Vec::new(),
            Verdict::NeedsSkipChangeCommits if options.skip_change_commits => Vec::new(),
            _ => return Ok(Some(source.version(step))),
        };
        between_stages()?;
        let staged = scribe.stage(batches)?;
        between_stages()?;
        scribe.commit_batch(staged, STREAM, source.version(step) as i64)?;
        between_stages()?;
    }
    Ok(None)
}
