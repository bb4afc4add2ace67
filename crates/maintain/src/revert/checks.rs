//! Checks the rows that a revert writes against the table's rules that they have not passed yet.

use deltaglass_core::{Progress, Result};
use deltaglass_query::diff::Changes;
use deltaglass_query::rows::rules::{Rule, Rules};
use roaring::RoaringTreemap;

use super::commits::Commits;
use super::edits::RevertCounts;
use crate::rewrite::checks;

const ADVICE: &str = "Leave such rows out with a condition, or drop the rule first.";

/// Checks the new rows, and returns the names of the rules that were checked.
///
/// Values that stood together under the same rule have passed it already, in their writer's time zone, which may not
/// be ours. So a rule is checked only if it is newer than the row, or where old cells meet newer ones.
pub fn check_rules(
    commits: &Commits,
    changes: &Changes,
    counts: &RevertCounts,
    progress: &Progress,
) -> Result<Vec<String>> {
    let [updated, inserted, _] = changes.counts();
    if updated + inserted == 0 {
        return Ok(Vec::new());
    }
    let zone = commits.now.snapshot.time_zone();
    let today = Rules::readable(&commits.now.snapshot.definition, zone)?;
    let then = Rules::readable(&commits.old().snapshot.definition, zone)?;
    let old_columns = commits.old().own_columns()?;
    let is_as_then = |column: &usize| {
        let now = &commits.now.schema.columns[*column];
        old_columns[*column].as_ref().is_some_and(|old| old.name == now.name && old.kind.arrow() == now.kind.arrow())
    };

    // A rule that cannot be parsed may read any column.
    let are_whole = counts.changed_elsewhere == 0 && commits.compared.iter().all(is_as_then);
    for error in &today.unreadable {
        if !are_whole || !then.unreadable.iter().any(|old| old.message == error.message) {
            return Err(error.clone());
        }
    }

    let unchecked = |rule: &Rule| {
        let is_old = then.rules.iter().any(|old| rule.is_equivalent(old)) && rule.columns().iter().all(is_as_then);
        let [updates, inserts] = checks::new_to(rule, changes);
        if is_old {
            [updates & checks::touching(rule, &counts.newer_cells), RoaringTreemap::new()]
        } else {
            [updates, inserts]
        }
    };
    checks::check_rules(&today.rules, changes, unchecked, ADVICE, progress)
}
