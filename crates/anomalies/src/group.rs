//! Finds the group, such as one region, that holds a commit's odd rows.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::compute::filter_record_batch;
use deltaglass_core::model::Schema;
use deltaglass_core::{Progress, Result};
use deltaglass_query::rows::Filter;
use deltaglass_query::usual::median;
use deltaglass_table::Table;

use crate::figures::{Field, categories, reading};
use crate::load::Load;

/// Fewer odd rows can share a group by chance.
const LEAST_ROWS: usize = 8;
/// The group must hold this share of the odd rows, and at most the other share of the rest.
const OF_ODD_ROWS: f64 = 0.98;
const OF_OTHER_ROWS: f64 = 0.6;

/// Returns a condition for the group. `odd_rows` is a condition too, and `struck` are the columns that it is about.
pub fn find(
    table: &Arc<Table>,
    load: &Load,
    earlier: &[Load],
    odd_rows: &str,
    struck: &[String],
    progress: &Progress,
) -> Result<Option<String>> {
    let Some(sample) = reading::sample(table, load, progress)? else { return Ok(None) };
    let layout = &load.layout;
    let columns = layout.columns.iter().map(|&at| layout.schema.columns[at].clone()).collect();
    let schema = Schema::new(columns, layout.schema.mapping);
    let is_odd = Filter::parse(odd_rows, &schema, table.store.config.time_zone())?.passes_rows(&sample)?;
    let odd = filter_record_batch(&sample, &is_odd)?;
    if odd.num_rows() < LEAST_ROWS {
        return Ok(None);
    }
    let others = filter_record_batch(&sample, &arrow::compute::not(&is_odd)?)?;
    let mut best: Option<(f64, String)> = None;
    for field in layout.fields.iter().filter(|field| !struck.contains(&field.name)) {
        let Some((value, _)) = shares(&odd, field)?.into_iter().find(|(_, share)| *share >= OF_ODD_ROWS) else {
            continue;
        };
        let elsewhere = match others.num_rows() {
            0 => share_in(earlier, field, &value),
            _ => share_of(&shares(&others, field)?, &value),
        };
        if elsewhere <= OF_OTHER_ROWS && best.as_ref().is_none_or(|(least, _)| elsewhere < *least) {
            best = Some((elsewhere, field.is_among(&[&value])));
        }
    }
    Ok(best.map(|(_, condition)| condition))
}

/// Returns each category's share of the rows, nulls included.
fn shares(rows: &RecordBatch, field: &Field) -> Result<Vec<(String, f64)>> {
    let values = field.path.values(rows.column(field.place))?;
    let filled = 1.0 - values.logical_null_count() as f64 / values.len() as f64;
    let categories = categories(&values, field.family)?.unwrap_or_default();
    Ok(categories.into_iter().map(|(value, share)| (value, share * filled)).collect())
}

fn share_of(categories: &[(String, f64)], value: &str) -> f64 {
    categories.iter().find(|(own, _)| own == value).map_or(0.0, |(_, share)| *share)
}

/// Where every row of a commit is odd, the earlier loads show how large a group is. Without any, this is NaN.
fn share_in(loads: &[Load], field: &Field, value: &str) -> f64 {
    let columns = loads.iter().flat_map(Load::columns).filter(|(own, _)| own.id == field.id);
    median(columns.filter_map(|(_, figures)| Some(share_of(figures.categories.as_ref()?, value))))
}
