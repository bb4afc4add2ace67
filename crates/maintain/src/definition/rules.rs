//! Checks the rows that a table has against the rules that a new definition adds.

use arrow::array::new_null_array;
use deltaglass_core::model::Definition;
use deltaglass_core::model::Zone;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::rows::places::value_text;
use deltaglass_query::rows::rules::{Rule, Rules};
use deltaglass_query::rows::{Access, FileReader, Place, batch_of};
use deltaglass_table::{FileId, Snapshot};
use itertools::Itertools;
use rayon::prelude::*;

/// Returns the names of the rules that were checked. If there are any, the plan depends on every row.
pub fn check_new_rules(
    latest: &Snapshot,
    definition: &Definition,
    zone: Zone,
    progress: &Progress,
) -> Result<Vec<String>> {
    let (old, new) = (Rules::readable(&latest.definition, zone)?, Rules::readable(definition, zone)?);
    if let Some(error) =
        new.unreadable.iter().find(|error| old.unreadable.iter().all(|old| old.message != error.message))
    {
        return Err(error.clone());
    }
    let rules = new.rules.iter().filter(|rule| !old.rules.iter().any(|old| old.is_equivalent(rule))).collect_vec();
    if rules.is_empty() {
        return Ok(Vec::new());
    }
    let files = latest.file_ids().collect_vec();
    progress.begin("Checking the rows", files.len() as u64);
    latest.table.expect(files.iter().copied(), progress);
    files.par_iter().try_for_each(|&id| check_file(latest, id, definition, &rules, progress))?;
    Ok(rules.iter().map(|rule| rule.short_name().to_owned()).unique().collect())
}

fn check_file(
    latest: &Snapshot,
    file: FileId,
    definition: &Definition,
    rules: &[&Rule],
    progress: &Progress,
) -> Result<()> {
    let schema = definition.readable_schema()?;
    let read = rules.iter().flat_map(|rule| rule.columns()).copied().sorted().dedup().collect_vec();
    let reader = FileReader::open(&latest.table.store, latest.file(file), &schema, Access::Scan, progress)?;
    let live = reader.live()?;
    let mut first = 0;
    for batch in reader.read(&read, &live)? {
        let batch = batch?;
        let rows = batch.num_rows();
        // A rule takes whole rows, and looks only at its own columns.
        let column = |at: usize| match read.binary_search(&at) {
            Ok(own) => batch.column(own).clone(),
            Err(_) => new_null_array(schema.arrow.field(at).data_type(), rows),
        };
        let whole = batch_of(schema.arrow.clone(), schema.all().into_iter().map(column).collect(), rows)?;
        for rule in rules {
            let Some(breach) = rule.breach(&whole)? else { continue };
            let position = live.positions().nth(first + breach.row).unwrap_or_default();
            let value = |&at: &usize| {
                Ok(format!("{} is {}", schema.columns[at].name, value_text(&whole.slice(breach.row, 1), at)?))
            };
            let values: Vec<String> = rule.columns().iter().take(3).map(value).collect::<Result<_>>()?;
            bail!(
                Denied,
                "the row with {} would break {}{}.",
                Place { file, position }.row_name(latest, progress)?,
                breach.rule,
                values.iter().map(|value| format!(", as {value}")).join(""),
                hint = "Nothing was changed. Update or delete such rows first."
            );
        }
        first += rows;
        progress.check()?;
    }
    progress.advance(1)
}
