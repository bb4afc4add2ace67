//! A summary of every commit, for the timeline and the history list.

use std::collections::HashMap;
use std::sync::Arc;

use deltaglass_core::words;
use deltaglass_maintain::Runner;
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::analysis::inventory::Amount;
use deltaglass_query::analysis::stream::{StreamOutcome, changes_schema};
use deltaglass_table::{CommitIndex, Table};
use strum::VariantArray;

use crate::operations::Operation;

/// The operations that bring new rows, so that one without any is worth a mark.
const LOADS: [&str; 4] = ["WRITE", "STREAMING UPDATE", "MERGE", "COPY INTO"];

/// A table with its overview, which is made in the same job so that the table's first frame has its timeline.
pub struct Outline {
    pub table: Arc<Table>,
    pub overview: Arc<Overview>,
}

impl Outline {
    pub fn of(table: Arc<Table>) -> Self {
        Self { overview: Overview::of(&table).into(), table }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Bar {
    /// The bytes that came and went. They are zero for a commit that changes no row, however much it rewrites.
    pub added: u64,
    pub removed: u64,
    /// The table's totals after the commit, where they are known.
    pub rows: Option<u64>,
    pub size: Option<Amount>,
    pub rearranges: bool,
    pub is_empty_load: bool,
    pub has_checkpoint: bool,
    pub changes_schema: bool,
    pub changes_protocol: bool,
    pub breaks_streams: bool,
}

#[derive(Debug, Default)]
pub struct Overview {
    pub bars: Vec<Bar>,
    pub restores: Vec<RestoreArc>,
    /// Whether the log shows that a stream writes to the table. It cannot show one that only reads.
    pub has_stream: bool,
    /// The operations that the table allows neither here nor on Spark, each with the reason.
    pub refusals: HashMap<Operation, String>,
}

#[derive(Debug, Clone, Copy)]
pub struct RestoreArc {
    pub commit: CommitIndex,
    pub target: CommitIndex,
}

impl Overview {
    pub fn of(table: &Arc<Table>) -> Self {
        let bar = |commit_index: CommitIndex| {
            let commit = table.commit(commit_index);
            let effect = commit.effect.unwrap_or_default();
            let totals = commit.definition.is_ok().then_some(commit.totals);
            let is_empty_load = is_empty_load(table, commit_index);
            let changes_rows = !effect.only_rearranges() && !is_empty_load;
            Bar {
                added: if changes_rows { effect.added_bytes.max(effect.adds) } else { 0 },
                removed: if changes_rows { effect.removed_bytes.max(effect.removes) } else { 0 },
                is_empty_load,
                rows: totals.and_then(|totals| totals.rows()),
                size: totals.map(Amount::from),
                rearranges: effect.only_rearranges(),
                has_checkpoint: table.index.checkpoints.whole.contains_key(&commit.version),
                changes_schema: changes_schema(table, commit_index),
                changes_protocol: effect.sets_protocol && commit.version > 0,
                breaks_streams: StreamOutcome::of(table, commit_index).breaks(),
            }
        };
        let mut overview = Self { bars: table.commit_indexes().map(bar).collect(), ..Self::default() };
        for commit in table.commit_indexes() {
            overview.has_stream |= table.commit(commit).operation() == Some("STREAMING UPDATE");
            let restored = commit_summary::restore_target(table, commit);
            if let Some(target) = restored.or_else(|| commit_summary::revert_target(table, commit)) {
                overview.restores.push(RestoreArc { commit, target });
            }
        }
        for &operation in Operation::VARIANTS.iter().filter(|operation| !operation.spec().intent.effects.is_empty()) {
            if let Err(error) = Runner::Spark.check(table, operation.spec().intent) {
                overview.refusals.insert(operation, words::sentence(&error.to_string()));
            }
        }
        overview
    }

    /// Returns an empty bar for a commit that is newer than the overview.
    pub fn bar(&self, commit_index: CommitIndex) -> Bar {
        self.bars.get(commit_index.position()).copied().unwrap_or_default()
    }
}

/// Some writers commit no file for a load without rows, and others an empty one.
fn is_empty_load(table: &Table, commit_index: CommitIndex) -> bool {
    let commit = table.commit(commit_index);
    let (Some(effect), Some(parent)) = (commit.effect, table.index.parent(commit_index)) else { return false };
    let rows = commit.totals.rows().filter(|_| commit.definition.is_ok());
    let adds_no_row = effect.adds == 0 || rows.is_some() && rows == table.commit(parent).totals.rows();
    let is_load = commit.operation().is_some_and(|operation| LOADS.contains(&operation));
    is_load && adds_no_row && effect.removes == 0 && !effect.sets_metadata
}
