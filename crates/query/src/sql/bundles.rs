//! Keeps the time to plan `SELECT *` in proportion to a table's columns. DataFusion's grows with their square.
//!
//! Columns that a query never names only pass through it. So each run of them goes through as one struct, which is
//! opened again in the result.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StructArray};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result as Planned;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::{
    ColumnarValue, Expr, LogicalPlan, TableProviderFilterPushDown, TableType, Volatility, create_udf,
};
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_plan::expressions::Column as Position;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use deltaglass_core::model::{Column, ColumnType};
use deltaglass_sql::expr::spark::Type;
use futures::StreamExt;
use itertools::Itertools;

use super::execution::driver::sendable;
use super::provider::Provider;
use crate::rows::batch_of;

const PREFIX: &str = "\0columns ";
/// A table with fewer columns is planned quickly as it is.
const WIDE: usize = 100;

#[derive(Debug)]
pub struct Bundled {
    pub inner: Provider,
    /// The range of the inner provider's columns that each column holds.
    runs: Vec<Range<usize>>,
    schema: SchemaRef,
}

impl Bundled {
    /// Returns `None` for a narrow table.
    pub fn of(inner: &Provider, is_named: impl Fn(&Column) -> bool) -> Option<Self> {
        let columns = &inner.schema.columns;
        if columns.len() < WIDE {
            return None;
        }
        // The planner pads a `char` and formats an interval. The first column stays, so that `*` is never one column.
        let column_stays = |column: &Column| {
            is_named(column) || matches!(column.kind, ColumnType::Named(..)) || Type::char_length(column).is_some()
        };
        let stays = |at: usize| at == 0 || columns.get(at).is_none_or(column_stays);
        let fields = inner.schema().fields().clone();
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut is_open = false;
        for at in 0..fields.len() {
            let goes_in = !stays(at);
            match runs.last_mut() {
                Some(run) if is_open && goes_in => run.end = at + 1,
                _ => runs.push(at..at + 1),
            }
            is_open = goes_in;
        }
        let field = |run: &Range<usize>| match &fields[run.clone()] {
            [only] => only.clone(),
            several => Arc::new(Field::new_struct(format!("{PREFIX}{run:?}"), several.to_vec(), true)),
        };
        let schema = Arc::new(Schema::new(runs.iter().map(field).collect_vec()));
        Some(Self { inner: inner.clone(), runs, schema })
    }

    fn chosen(&self, columns: Option<&Vec<usize>>) -> Vec<usize> {
        columns.cloned().unwrap_or_else(|| (0..self.runs.len()).collect())
    }

    pub fn inner_columns(&self, columns: Option<&Vec<usize>>) -> Vec<usize> {
        self.chosen(columns).into_iter().flat_map(|column| self.runs[column].clone()).collect()
    }
}

#[async_trait]
impl TableProvider for Bundled {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        self.inner.table_type()
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Planned<Vec<TableProviderFilterPushDown>> {
        self.inner.supports_filters_pushdown(filters)
    }

    async fn scan(
        &self,
        session: &dyn Session,
        columns: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Planned<Arc<dyn ExecutionPlan>> {
        let scan = self.inner.scan(session, Some(&self.inner_columns(columns)), filters, limit).await?;
        let chosen = self.chosen(columns);
        if chosen.iter().all(|&column| self.runs[column].len() == 1) {
            return Ok(scan);
        }
        let read = scan.schema();
        let mut positions =
            read.fields().iter().enumerate().map(|(at, field)| Arc::new(Position::new(field.name(), at)) as _);
        let mut outputs = Vec::new();
        for column in chosen {
            let field = &self.schema.fields()[column];
            let mut parts = positions.by_ref().take(self.runs[column].len()).collect_vec();
            let value = match contents(field) {
                Some(fields) => packed(field, fields.clone(), parts),
                None => parts.remove(0),
            };
            outputs.push((value, field.name().clone()));
        }
        Ok(Arc::new(ProjectionExec::try_new(outputs, scan)?))
    }
}

fn packed(bundle: &FieldRef, fields: Fields, parts: Vec<Arc<dyn PhysicalExpr>>) -> Arc<dyn PhysicalExpr> {
    let types = fields.iter().map(|field| field.data_type().clone()).collect();
    let pack = move |parts: &[ColumnarValue]| {
        let bundle = StructArray::try_new(fields.clone(), ColumnarValue::values_to_arrays(parts)?, None)?;
        Ok(ColumnarValue::Array(Arc::new(bundle)))
    };
    let function = create_udf("bundle", types, bundle.data_type().clone(), Volatility::Immutable, Arc::new(pack));
    Arc::new(ScalarFunctionExpr::new("bundle", Arc::new(function), parts, bundle.clone(), Arc::default()))
}

fn contents(field: &Field) -> Option<&Fields> {
    match field.data_type() {
        DataType::Struct(fields) if field.name().starts_with(PREFIX) => Some(fields),
        _ => None,
    }
}

fn opened_fields(fields: &Fields) -> Vec<FieldRef> {
    let opened = fields.iter().flat_map(|field| contents(field).map_or(std::slice::from_ref(field), |inside| inside));
    opened.cloned().collect()
}

/// Whether a plan only hands its bundles on, so that it gives what it would without them.
pub fn only_pass_through(plan: &LogicalPlan) -> bool {
    use LogicalPlan::*;
    let is_harmless = |expression: &Expr, node: &LogicalPlan| match (expression, node) {
        (Expr::Column(_), Projection(_)) => true,
        (Expr::Alias(alias), Projection(_))
            if alias.expr.try_as_col().is_some_and(|column| column.name == alias.name) =>
        {
            true
        }
        _ => expression.column_refs().iter().all(|column| !column.name.starts_with(PREFIX)),
    };
    let walked = plan.apply_with_subqueries(|node| {
        let compares_rows = matches!(node, Union(_) | Distinct(_) | Explain(_) | Analyze(_));
        let is_sound = !compares_rows && node.expressions().iter().all(|expression| is_harmless(expression, node));
        Ok(if is_sound { TreeNodeRecursion::Continue } else { TreeNodeRecursion::Stop })
    });
    matches!(walked, Ok(TreeNodeRecursion::Continue))
        && opened_fields(plan.schema().fields()).iter().map(|field| field.name()).all_unique()
}

/// Replaces each bundle in the rows with its columns.
pub fn opened(rows: SendableRecordBatchStream) -> SendableRecordBatchStream {
    let bundled = rows.schema();
    if bundled.fields().iter().all(|field| contents(field).is_none()) {
        return rows;
    }
    let schema = Arc::new(Schema::new(opened_fields(bundled.fields())));
    let output = schema.clone();
    let batches = rows.map(move |batch| {
        let batch = batch?;
        let mut columns: Vec<ArrayRef> = Vec::new();
        for (field, column) in bundled.fields().iter().zip(batch.columns()) {
            match contents(field) {
                Some(_) => columns.extend_from_slice(column.as_struct().columns()),
                None => columns.push(column.clone()),
            }
        }
        Ok(batch_of(output.clone(), columns, batch.num_rows())?)
    });
    sendable(schema, batches)
}
