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

#[derive(Debug, Clone, Copy, Default)]
pub struct Bar {
    pub added: u64,
    pub removed: u64,
    /// The table's totals after the commit, where they are known.
    pub rows: Option<u64>,
    pub size: Option<Amount>,
    pub rearranges: bool,
    pub has_checkpoint: bool,
    pub changes_schema: bool,
    pub changes_protocol: bool,
    pub breaks_streams: bool,
}

#[derive(Debug, Default)]
pub struct Overview {
    pub bars: Vec<Bar>,
    pub restores: Vec<RestoreArc>,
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
            Bar {
                added: effect.added_bytes.max(effect.adds),
                removed: effect.removed_bytes.max(effect.removes),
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
