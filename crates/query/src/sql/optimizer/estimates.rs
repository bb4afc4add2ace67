//! Guesses how many rows a plan gives, from the log alone. A bad guess costs time, and never changes an answer.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::{cast, max, min};
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{Column, JoinType};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Aggregate, Expr, FetchType, GroupingSet, Join, LogicalPlan, TableScan};
use deltaglass_table::log::stats;
use hashbrown::HashMap;
use itertools::Itertools;

use super::selectivity::selectivity;
use crate::rows::skipping::bounds::Bounds;
use crate::sql::bundles::Bundled;
use crate::sql::provider::Provider;

/// A source that is no Delta table is taken to have this many rows.
const UNKNOWN_ROWS: f64 = 100.0;
/// A file without statistics is taken to need this many bytes for a row.
const ROW_BYTES: f64 = 50.0;
/// Reading the statistics of more files than this would take longer than it saves.
const MAX_FILES: usize = 64;

/// A column of a table, from which a column of the plan takes its values.
#[derive(Clone)]
struct Origin {
    table: Arc<Provider>,
    name: String,
}

/// Knows the columns of the plans that it has been asked about. Every column in a plan has a unique name.
#[derive(Default)]
pub struct Estimator {
    origins: HashMap<Column, Origin>,
    ranges: HashMap<Column, Option<(f64, f64)>>,
}

impl Estimator {
    pub fn rows(&mut self, plan: &LogicalPlan) -> f64 {
        let inputs = plan.inputs().into_iter().map(|input| self.rows(input)).collect_vec();
        let all: f64 = inputs.iter().sum();
        let rows = match plan {
            LogicalPlan::TableScan(scan) => self.of_scan(scan),
            LogicalPlan::Projection(projection) => {
                self.follow(&projection.expr, plan);
                all
            }
            LogicalPlan::Filter(filter) => all * selectivity([&filter.predicate], self),
            LogicalPlan::Aggregate(aggregate) => self.of_aggregate(aggregate, all),
            LogicalPlan::Join(join) => self.of_join(join, inputs[0], inputs[1]),
            LogicalPlan::Limit(limit) if let Ok(FetchType::Literal(Some(rows))) = limit.get_fetch_type() => {
                all.min(rows as f64)
            }
            LogicalPlan::Unnest(_) => 4.0 * all,
            _ => all,
        };
        rows.max(1.0)
    }

    fn of_scan(&mut self, scan: &TableScan) -> f64 {
        let Ok(source) = source_as_provider(&scan.source) else { return UNKNOWN_ROWS };
        let bundled = source.downcast_ref::<Bundled>().map(|bundled| &bundled.inner);
        let Some(table) = source.downcast_ref::<Provider>().or(bundled).cloned().map(Arc::new) else {
            return UNKNOWN_ROWS;
        };
        for column in &table.schema.columns {
            let name = column.name.clone();
            self.origins
                .entry(Column::new(Some(scan.table_name.clone()), &name))
                .or_insert(Origin { table: table.clone(), name });
        }
        table_rows(&table) * selectivity(&scan.filters, self)
    }

    /// A value that is computed from one column counts as that column.
    fn follow(&mut self, values: &[Expr], plan: &LogicalPlan) {
        for (at, value) in values.iter().enumerate().filter(|(_, value)| !matches!(value, Expr::Column(_))) {
            if let Some(origin) = self.origin(value).cloned() {
                self.origins.insert(plan.schema().qualified_field(at).into(), origin);
            }
        }
    }

    fn origin(&self, value: &Expr) -> Option<&Origin> {
        self.origins.get(value.column_refs().into_iter().exactly_one().ok()?)
    }

    fn of_aggregate(&mut self, aggregate: &Aggregate, input: f64) -> f64 {
        match &aggregate.group_expr[..] {
            [Expr::GroupingSet(GroupingSet::GroupingSets(_))] => input,
            keys => keys.iter().map(|key| self.distinct_values(key).unwrap_or(input)).product::<f64>().min(input / 2.0),
        }
    }

    fn of_join(&mut self, join: &Join, left: f64, right: f64) -> f64 {
        let divisor = join.on.iter().map(|(own, other)| self.key_values(own, other)).reduce(f64::max);
        let pairs = left * right / divisor.unwrap_or(if join.filter.is_some() { left.max(right) } else { 1.0 });
        match join.join_type {
            JoinType::Inner => pairs,
            JoinType::Left => pairs.max(left),
            JoinType::Right => pairs.max(right),
            JoinType::Full => pairs.max(left + right),
            JoinType::LeftSemi => pairs.min(left),
            JoinType::RightSemi => pairs.min(right),
            JoinType::RightAnti | JoinType::RightMark => right,
            JoinType::LeftAnti | JoinType::LeftMark => left,
        }
    }

    /// The rows of the table that a value comes from.
    pub fn table_rows(&self, value: &Expr) -> Option<f64> {
        Some(table_rows(&self.origin(value)?.table))
    }

    /// An upper bound for a value's distinct values.
    pub fn distinct_values(&mut self, value: &Expr) -> Option<f64> {
        let span = self.range(value).map_or(f64::MAX, |(least, greatest)| greatest - least + 1.0);
        Some(self.table_rows(value)?.min(span).max(1.0))
    }

    /// The values that two keys of a join range over. One of them is taken to identify the rows of the smaller table.
    pub fn key_values(&mut self, own: &Expr, other: &Expr) -> f64 {
        let most = [own, other].into_iter().filter_map(|key| self.distinct_values(key)).reduce(f64::max);
        let tables = [own, other].into_iter().filter_map(|key| self.table_rows(key));
        tables.fold(most.unwrap_or(UNKNOWN_ROWS), f64::min)
    }

    /// The least and the greatest value of a column of integers or dates.
    pub fn range(&mut self, value: &Expr) -> Option<(f64, f64)> {
        let column = value.column_refs().into_iter().exactly_one().ok()?;
        let origin = self.origins.get(column)?;
        *self.ranges.entry(column.clone()).or_insert_with(|| logged_range(origin))
    }
}

fn table_rows(table: &Provider) -> f64 {
    let totals = table.snapshot.totals();
    totals.rows().map_or(totals.bytes() as f64 / ROW_BYTES, |rows| rows as f64).max(1.0)
}

fn logged_range(Origin { table, name }: &Origin) -> Option<(f64, f64)> {
    let Provider { snapshot, schema, progress, .. } = &**table;
    let column = &schema.columns[schema.find(name).ok()?];
    let kind = column.kind.arrow();
    let ids = snapshot.file_ids().take(MAX_FILES + 1).collect_vec();
    let is_counted = kind.is_integer() || kind == DataType::Date32;
    if !is_counted || column.is_partition || ids.len() > MAX_FILES || snapshot.table.store.is_remote() {
        return None;
    }
    let stats =
        stats::of_files(&snapshot.table.store, &snapshot.table.index, &ids, &[std::slice::from_ref(column)], progress);
    let bounds = Bounds::logged(&kind, stats.ok()?.first()?, &snapshot.files().collect_vec()).ok()?;
    let [least, greatest] = [bounds.least, bounds.greatest].map(|ends| cast(&ends, &DataType::Int64).ok());
    Some((min(least?.as_primitive::<Int64Type>())? as f64, max(greatest?.as_primitive::<Int64Type>())? as f64))
}
