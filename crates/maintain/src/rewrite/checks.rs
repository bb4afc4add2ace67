//! Checks the rows that are written against the table's rules.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::filter_record_batch;
use deltaglass_core::model::Definition;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::diff::Changes;
use deltaglass_query::rows::conform::used_items;
use deltaglass_query::rows::places::row_name;
use deltaglass_query::rows::rules::Rule;
use deltaglass_query::rows::{RowSource, Spool, Text};
use deltaglass_table::Snapshot;
use itertools::Itertools;
use roaring::RoaringTreemap;
use serde_json::Value;

use crate::Intent;
use crate::definition::fields;
use crate::write::gate;

/// The numbers of the updates and of the inserts that a rule must be checked on.
pub type Unchecked = [RoaringTreemap; 2];

/// Refuses to write files of a type that deltaglass cannot write, or if a column was found to hold invalid text.
pub fn check_writable(latest: &Snapshot, intent: Intent) -> Result<()> {
    intent.effects.iter().try_for_each(|&effect| gate::check_definition(&latest.definition, effect))?;
    let warnings = latest.table.store.warnings.all();
    let schema = latest.definition.readable_schema()?;
    if let Some(column) = schema.columns.iter().find(|column| warnings.contains(&Text::warning(&column.name))) {
        bail!(
            Unsupported,
            "column `{}` holds text that is not UTF-8, which deltaglass never rewrites.",
            column.name,
            hint = "Use the engine that wrote it."
        );
    }
    Ok(())
}

/// Returns the updates in which `cells` lists one of the rule's columns.
pub fn touching(rule: &Rule, cells: &[RoaringTreemap]) -> RoaringTreemap {
    rule.columns().iter().fold(RoaringTreemap::new(), |updates, &column| updates | &cells[column])
}

/// Every insert, and the updates that change what the rule reads. The others have passed it already.
pub fn new_to(rule: &Rule, changes: &Changes) -> Unchecked {
    let mut inserts = RoaringTreemap::new();
    inserts.insert_range(0..changes.inserted.count());
    [touching(rule, &changes.changed), inserts]
}

/// Checks each rule on the rows that `unchecked` names for it, and returns the names of those that had any.
pub fn check_rules(
    rules: &[Rule],
    changes: &Changes,
    unchecked: impl Fn(&Rule) -> Unchecked,
    advice: &str,
    progress: &Progress,
) -> Result<Vec<String>> {
    let mut checked = Vec::new();
    progress.begin("Checking the rows", rules.len() as u64);
    for rule in rules {
        for (rows, chosen) in [&changes.after, &*changes.inserted].into_iter().zip(unchecked(rule)) {
            if !chosen.is_empty() {
                check_rule(rule, rows, &chosen, &changes.key, advice, progress)?;
                checked.push(rule.short_name().to_owned());
            }
        }
        progress.advance(1)?;
    }
    Ok(checked.into_iter().unique().collect())
}

fn check_rule(
    rule: &Rule,
    rows: &Spool,
    chosen: &RoaringTreemap,
    key: &[usize],
    advice: &str,
    progress: &Progress,
) -> Result<()> {
    let mut first = 0;
    for batch in rows.batches() {
        let batch = batch?;
        let end = first + batch.num_rows() as u64;
        let is_chosen: BooleanArray = (first..end).map(|row| chosen.contains(row)).collect();
        let batch = filter_record_batch(&batch, &is_chosen)?;
        if batch.num_rows() > 0
            && let Some(breach) = rule.breach(&batch)?
        {
            // A row without a key is known by its first columns, and by the values that break the rule.
            let first_columns = (0..batch.num_columns()).take(2);
            let columns = first_columns.chain(rule.columns().iter().copied().take(3)).unique().collect_vec();
            let row = row_name(&batch.slice(breach.row, 1), if key.is_empty() { &columns } else { key })?;
            bail!(Denied, "the row with {row} would break {}.", breach.rule, hint = "{advice}");
        }
        first = end;
        progress.check()?;
    }
    Ok(())
}

/// Refuses a null inside an array or a map whose type allows none. Spark would read it as a zero.
pub fn check_inner_nulls(definition: &Definition, changes: &Changes) -> Result<()> {
    let fields = fields::of(definition)?.into_iter().enumerate();
    let nested = fields.filter(|(_, field)| field["type"].is_object() && field["type"].to_string().contains(":false"));
    for (at, field) in nested {
        let updated = Some(&changes.after).filter(|_| !changes.changed[at].is_empty());
        for batch in updated.into_iter().chain([&*changes.inserted]).flat_map(Spool::batches) {
            let batch = batch?;
            let is_bad = |row: &usize| has_forbidden_null(&batch.column(at).slice(*row, 1), &field["type"]);
            if let Some(row) = (0..batch.num_rows()).find(is_bad) {
                let row = row_name(&batch.slice(row, 1), &[])?;
                bail!(
                    Denied,
                    "the row with {row} has a null inside {}, whose type allows none.",
                    changes.column_name(at)
                );
            }
        }
    }
    Ok(())
}

/// `value` is a single value of the `logged` type.
fn has_forbidden_null(value: &ArrayRef, logged: &Value) -> bool {
    let breaks = |values: &ArrayRef, allows_nulls: &Value, logged: &Value| {
        let has_null = *allows_nulls == false && values.logical_null_count() > 0;
        has_null || (logged.is_object() && (0..values.len()).any(|at| has_forbidden_null(&values.slice(at, 1), logged)))
    };
    if value.is_null(0) {
        return false;
    }
    if let Some(list) = value.as_list_opt::<i32>() {
        return breaks(
            &used_items(list.values(), list.value_offsets()),
            &logged["containsNull"],
            &logged["elementType"],
        );
    }
    if let Some(map) = value.as_map_opt() {
        return breaks(
            &used_items(map.values(), map.value_offsets()),
            &logged["valueContainsNull"],
            &logged["valueType"],
        );
    }
    let fields = logged["fields"].as_array().into_iter().flatten();
    let columns = value.as_struct_opt().into_iter().flat_map(|fields| fields.columns());
    columns.zip(fields).any(|(values, field)| breaks(values, &field["nullable"], &field["type"]))
}
