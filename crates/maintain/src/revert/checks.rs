//! Checks the rows that a revert writes against the table's rules that they have not passed yet.

use arrow::array::BooleanArray;
use arrow::compute::filter_record_batch;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::rows::rules::{Rule, Rules};
use deltaglass_query::rows::{Spool, Text};
use itertools::Itertools;
use roaring::RoaringTreemap;

use super::commits::Commits;
use super::conflicts;
use super::edits::Edits;

/// Refuses to write files if a column was found to hold text that is not UTF-8.
pub fn check_text(commits: &Commits) -> Result<()> {
    let warnings = commits.table().store.warnings.all();
    let is_lossy = |name: &&String| warnings.contains(&Text::warning(name));
    if let Some(name) = commits.now.schema.columns.iter().map(|column| &column.name).find(is_lossy) {
        bail!(
            Unsupported,
            "column `{name}` holds text that is not UTF-8, which deltaglass never rewrites.",
            hint = "Use the engine that wrote it."
        );
    }
    Ok(())
}

/// Checks the new rows, and returns the names of the rules that were checked.
///
/// Values that stood together under the same rule have passed it already, in their writer's time zone, which may not
/// be ours. So a rule is checked only if it is newer than the row, or where old cells meet newer ones.
pub fn check_rules(commits: &Commits, edits: &Edits, progress: &Progress) -> Result<Vec<String>> {
    let changes = &edits.changes;
    let [updated, inserted, _] = changes.counts();
    if updated + inserted == 0 {
        return Ok(Vec::new());
    }
    let today = Rules::readable(&commits.now.snapshot.definition)?;
    let then = Rules::readable(&commits.old().snapshot.definition)?;
    let old_columns = commits.old().own_columns()?;
    let is_as_then = |column: &usize| {
        let now = &commits.now.schema.columns[*column];
        old_columns[*column].as_ref().is_some_and(|old| old.name == now.name && old.kind.arrow() == now.kind.arrow())
    };

    // A rule that cannot be parsed may read any column.
    let are_whole = edits.counts.changed_elsewhere == 0 && commits.compared.iter().all(is_as_then);
    for error in &today.unreadable {
        if !are_whole || !then.unreadable.iter().any(|old| old.message == error.message) {
            return Err(error.clone());
        }
    }

    let mut checked = Vec::new();
    progress.begin("Checking the rows", today.rules.len() as u64);
    for rule in &today.rules {
        let is_old = then.rules.iter().any(|old| rule.is_equivalent(old)) && rule.columns().iter().all(is_as_then);
        let in_any = |cells: &[RoaringTreemap]| {
            rule.columns().iter().fold(RoaringTreemap::new(), |rows, &column| rows | &cells[column])
        };
        let mut updates = in_any(&changes.changed);
        let mut inserts = RoaringTreemap::new();
        if is_old {
            updates &= in_any(&edits.counts.newer_cells);
        } else {
            inserts.insert_range(0..inserted);
        }
        for (rows, chosen) in [(&changes.after, updates), (&*changes.inserted, inserts)] {
            if !chosen.is_empty() {
                check_rule(rule, rows, &chosen, &changes.key, progress)?;
                checked.push(rule.short_name().to_owned());
            }
        }
        progress.advance(1)?;
    }
    Ok(checked.into_iter().unique().collect())
}

fn check_rule(rule: &Rule, rows: &Spool, chosen: &RoaringTreemap, key: &[usize], progress: &Progress) -> Result<()> {
    let mut first = 0;
    for batch in rows.batches() {
        let batch = batch?;
        let end = first + batch.num_rows() as u64;
        let is_chosen: BooleanArray = (first..end).map(|row| chosen.contains(row)).collect();
        let batch = filter_record_batch(&batch, &is_chosen)?;
        if batch.num_rows() > 0
            && let Some(breach) = rule.breach(&batch)?
        {
            bail!(
                Denied,
                "the row with {} would break {}.",
                conflicts::row_name(&batch.slice(breach.row, 1), key)?,
                breach.rule,
                hint = "Leave such rows out with a condition, or drop the rule first."
            );
        }
        first = end;
        progress.check()?;
    }
    Ok(())
}
