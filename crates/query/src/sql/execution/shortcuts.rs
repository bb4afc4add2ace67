//! Speeds up the plan nodes that need only a little of the scan beneath them.

use std::sync::Arc;

use datafusion::common::{Result, ScalarValue};
use datafusion::physical_expr::projection::{ProjectionExpr, update_expr};
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_expr::utils::{collect_columns, reassign_expr_columns};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::expressions::{Literal, lit};
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::udaf::AggregateFunctionExpr;
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use deltaglass_core::error;
use deltaglass_table::FileId;
use itertools::Itertools;
use rayon::prelude::*;

use super::driver::PhysicalPlan;
use super::in_order::{gathered, partitions_of};
use crate::rows::scan::Scan;
use crate::rows::top::TopK;
use crate::rows::{Access, FileReader};
use crate::sql::scan::{ScanExec, Work};

/// More rows than this lie on so many pages that reading the key first saves nothing.
const MAX_TOP_ROWS: usize = 10_000;

/// Answers `count(*)` over whole files from their row counts.
pub fn count(aggregate: &AggregateExec) -> Result<Option<PhysicalPlan>> {
    let input = partitions_of(aggregate.input()).unwrap_or(aggregate.input());
    let Some(ScanExec { scan, work: Some(work), .. }) = input.downcast_ref() else { return Ok(None) };
    let only_counts = *aggregate.mode() == AggregateMode::Single
        && aggregate.group_expr().is_true_no_grouping()
        && aggregate.aggr_expr().iter().all(|call| counts_rows(call))
        && aggregate.filter_expr().iter().all(Option::is_none);
    if !only_counts || scan.filter.is_some() {
        return Ok(None);
    }
    let files = work.pieces.iter().map(|piece| piece.file).dedup().collect_vec();
    let uncounted =
        files.iter().copied().filter(|&id| scan.snapshot.file(id).certain_rows(&scan.snapshot.table.store).is_none());
    scan.snapshot.table.expect(uncounted, &scan.progress);
    let counts: Vec<_> = files.par_iter().map(|&file| live_rows(scan, file)).collect();
    let mut rows = 0_i64;
    for (&file, count) in files.iter().zip(counts) {
        let overflow = || error!(Corrupt, "the log gives {} an impossible row count.", scan.snapshot.file(file).path);
        rows = rows.checked_add_unsigned(count?).ok_or_else(overflow)?;
    }
    let schema = aggregate.schema();
    let columns = schema.fields().iter().map(|field| ProjectionExpr::new(lit(ScalarValue::from(rows)), field.name()));
    Ok(Some(Arc::new(ProjectionExec::try_new(columns, Arc::new(PlaceholderRowExec::new(schema.clone())))?)))
}

fn counts_rows(call: &AggregateFunctionExpr) -> bool {
    let is_never_null = |argument: &Arc<dyn PhysicalExpr>| {
        argument.downcast_ref::<Literal>().is_some_and(|literal| !literal.value().is_null())
    };
    call.fun().name() == "count" && !call.is_distinct() && call.expressions().iter().all(is_never_null)
}

fn live_rows(scan: &Scan, id: FileId) -> deltaglass_core::Result<u64> {
    let file = scan.snapshot.file(id);
    if let Some(rows) = file.certain_rows(&scan.snapshot.table.store) {
        return Ok(rows);
    }
    scan.progress.advance(1)?;
    Ok(FileReader::open(&scan.snapshot.table.store, file, &scan.schema, Access::Scan, &scan.progress)?.live()?.count())
}

/// Rewrites a sort with a limit to read only the rows that its first key does not rule out.
pub fn top(sort: &SortExec) -> Result<PhysicalPlan> {
    let whole: PhysicalPlan = Arc::new(sort.clone());
    let Some(partitions) = partitions_of(sort.input()) else { return Ok(whole) };
    match narrowed(partitions, sort.expr().first().expr.clone(), sort)? {
        Some(few) => replace_children_if_necessary(whole, vec![gathered(few)]),
        None => Ok(whole),
    }
}

/// `key` is the sort's first key, in terms of the columns of `plan`.
fn narrowed(plan: &PhysicalPlan, key: Arc<dyn PhysicalExpr>, sort: &SortExec) -> Result<Option<PhysicalPlan>> {
    if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        let Some(key) = update_expr(&key, projection.expr(), true)? else { return Ok(None) };
        let input = narrowed(projection.input(), key, sort)?;
        return input.map(|input| replace_children_if_necessary(plan.clone(), vec![input])).transpose();
    }
    let Some(exec @ ScanExec { scan, work: Some(work), .. }) = plan.downcast_ref() else { return Ok(None) };
    let Some(count @ 1..=MAX_TOP_ROWS) = sort.fetch() else { return Ok(None) };
    let places = collect_columns(&key).iter().map(|column| column.index()).sorted().collect_vec();
    let key_type = key.data_type(&plan.schema())?;
    let is_simple = key_type.is_primitive() || key_type.is_string();
    if !is_simple || !is_settled(&key) || scan.gives_positions || places.len() == scan.columns.len() {
        return Ok(None);
    }
    let columns = places.iter().map(|&place| scan.columns[place]).collect();
    let top = TopK {
        scan: Scan { columns, gives_positions: true, ..scan.clone() },
        key: reassign_expr_columns(key, &plan.schema().project(&places)?)?,
        order: sort.expr().first().options,
        count,
    };
    let Some(pieces) = top.narrow(&work.pieces, &work.morsels)? else { return Ok(None) };
    let work = Work { pieces, morsels: work.morsels.clone() };
    Ok(Some(Arc::new(exec.with_work(Scan { filter: None, ..scan.clone() }, work))))
}

/// Whether an expression has its value before the plan runs, and the same one twice.
fn is_settled(expression: &Arc<dyn PhysicalExpr>) -> bool {
    let is_subquery = expression.is::<ScalarSubqueryExpr>();
    !is_subquery && !is_volatile(expression) && expression.children().into_iter().all(is_settled)
}
