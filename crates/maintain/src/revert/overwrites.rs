//! An overwrite that should have been an append. Its old rows come back, and its new ones are good.

use deltaglass_core::words::count;
use deltaglass_core::{Result, bail};
use deltaglass_query::analysis::job::{Job, Method};
use deltaglass_query::diff::NetChange;
use deltaglass_query::rows::{RowSource, Spool};
use deltaglass_table::{CommitIndex, Table};

use super::Revert;

/// A job's habit is judged by this many commits on each side.
const NEIGHBOURS: usize = 50;

impl Revert {
    /// Returns the changes that are to be taken back.
    pub(super) fn as_append_if_asked(&mut self, net_change: NetChange) -> Result<NetChange> {
        let table = self.commits.table();
        let jobs = || self.commits.commit_indexes().filter_map(|at| Some((at, Job::of(table, at)?)));
        let only_loads = jobs().all(|(_, job)| matches!(job.method, Method::Overwrite | Method::Append));
        let overwrite = jobs().find(|(_, job)| job.method == Method::Overwrite).filter(|_| only_loads);
        if self.options.keeps_new_rows && overwrite.is_none() {
            let name = self.commits.name();
            bail!(Invalid, "{name} is not an overwrite.", hint = "To keep the rows that it inserted, use --no-delete.");
        }
        let replaces_rows = net_change.deleted.count() > 0 && net_change.inserted.count() > 0;
        self.is_overwrite = overwrite.is_some() && replaces_rows;
        self.looks_like_an_append =
            overwrite.is_some_and(|(at, job)| replaces_rows && usually_appends(table, at, &job));
        if !self.options.keeps_new_rows {
            return Ok(net_change);
        }
        let kept = count(net_change.inserted.count(), "new row");
        self.notes.push(format!("The overwrite counts as an append, so the table keeps its {kept}."));
        if net_change.copied > 0 {
            let rows = count(net_change.copied, "row");
            self.notes.push(format!("It also wrote {rows} that the table had already. Those are not doubled."));
        }
        Ok(NetChange { inserted: Spool::new(net_change.inserted.schema()).into(), ..net_change })
    }
}

fn usually_appends(table: &Table, overwrite: CommitIndex, job: &Job) -> bool {
    let earlier = CommitIndex::FIRST.until(overwrite).rev().take(NEIGHBOURS);
    let later = overwrite.next().through(table.last_index()).take(NEIGHBOURS);
    let runs = earlier.chain(later).filter_map(|at| Job::of(table, at)).filter(|run| run.writer == job.writer);
    let votes = runs.map(|run| i32::from(run.method == Method::Append) - i32::from(run.method == Method::Overwrite));
    votes.sum::<i32>() > 0
}
