//! Runs `WITH RECURSIVE` as Spark does: each level is a query of its own, on the rows of the level before.

use datafusion::prelude::DataFrame;
use deltaglass_core::{Progress, Result, bail, words};
use deltaglass_sql::expr::spark::Recursion;
use deltaglass_table::Config;

use super::{Query, memory, session};
use crate::rows::{Visit, batch_of};

/// This is Spark's default limit.
const MAX_ROWS: usize = 1_000_000;

pub fn stream(recursion: &Recursion, config: &Config, progress: &Progress, visit: Visit<'_>) -> Result<()> {
    let Recursion { name, max_levels, .. } = recursion;
    let state = session(config)?.state();
    let mut plan = recursion.first.clone();
    let mut rows = 0;
    for depth in 1.. {
        let mut level = Vec::new();
        let mut bytes = 0;
        Query::of(DataFrame::new(state.clone(), plan), progress)?.stream(u64::MAX, &mut |batch| {
            if batch.num_rows() == 0 {
                return Ok(());
            }
            rows += batch.num_rows();
            for column in batch.columns() {
                bytes += column.to_data().get_slice_memory_size()?;
            }
            if depth > *max_levels {
                bail!(
                    OverLimit,
                    "the recursion `{name}` goes deeper than {}.",
                    words::count(*max_levels, "level"),
                    hint = "Give it a condition that ends it, or write MAX RECURSION LEVEL 1000 before its AS."
                );
            }
            if rows > MAX_ROWS {
                bail!(OverLimit, "the recursion `{name}` gives over a million rows, which is also Spark's limit.");
            }
            if bytes > memory::budget(config) / 2 {
                bail!(
                    OverLimit,
                    "one level of the recursion `{name}` needs more memory than the query's budget.",
                    hint = "Select less, or raise the budget with --memory or in the settings."
                );
            }
            let batch = batch_of(recursion.level.schema(), batch.columns().to_vec(), batch.num_rows())?;
            level.push(batch.clone());
            visit(batch)
        })?;
        if level.is_empty() {
            break;
        }
        plan = recursion.after(level)?;
    }
    Ok(())
}
