//! Windows that need a whole partition, such as `sum(x) OVER (PARTITION BY k)`.
//!
//! DataFusion holds its whole input for these. Here the rows wait in a spool, and only the columns that the
//! functions read stay in memory, until their partition ends.

use std::mem;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, RecordBatch};
use arrow::compute::{SortColumn, concat, concat_batches};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::tree_node::{TreeNode, TreeNodeContainer, TreeNodeRecursion};
use datafusion::common::utils::evaluate_partition_ranges;
use datafusion::common::{Result, ScalarValue};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_plan::WindowExpr;
use datafusion::physical_plan::windows::WindowAggExec;
use deltaglass_core::Progress;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use itertools::Itertools;

use super::driver::{BatchStream, Driver, PhysicalPlan, sendable};
use super::window_kernels::Kernel;
use crate::rows::{RowSource, Spool, batch_of};

type Rows = BoxStream<'static, Result<RecordBatch>>;

#[derive(Debug, Clone)]
pub struct ByPartition {
    pub clauses: Clauses,
}

/// The clauses that some window function of the query has. A planned function no longer shows them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clauses {
    /// A `FILTER` may read any column, so then all stay in memory.
    has_filter: bool,
    ignores_nulls: bool,
}

impl Clauses {
    pub fn of(plan: &LogicalPlan) -> Result<Self> {
        let mut found = Self::default();
        plan.apply_with_subqueries(|node| {
            let LogicalPlan::Window(window) = node else { return Ok(TreeNodeRecursion::Continue) };
            window.window_expr.apply_elements(|call| {
                call.apply(|part| {
                    if let Expr::WindowFunction(call) = part {
                        found.has_filter |= call.params.filter.is_some();
                        found.ignores_nulls |= call.params.null_treatment.is_some();
                    }
                    Ok(TreeNodeRecursion::Continue)
                })
            })
        })?;
        Ok(found)
    }

    pub fn allow_kernels(self) -> bool {
        !self.has_filter && !self.ignores_nulls
    }
}

impl Driver for ByPartition {
    const NAME: &str = "ByPartitionExec";

    fn run(&self, input: &PhysicalPlan, partition: usize, context: Arc<TaskContext>) -> Result<BatchStream> {
        let Some(window) = input.downcast_ref::<WindowAggExec>() else { return input.execute(partition, context) };
        let mut pending = Pending {
            functions: window.window_expr().to_vec(),
            allows_kernels: self.clauses.allow_kernels(),
            keys: window.partition_by_sort_keys()?,
            last_key: Vec::new(),
            rows: Spool::new(window.input().schema()),
            arguments: Vec::new(),
            argument_schema: self.argument_schema(window),
            output: input.schema(),
            batch_rows: context.session_config().batch_size(),
        };
        let batches = window.input().execute(partition, context)?.map(Some).chain(stream::iter([None]));
        let finished = batches.map(move |batch| match batch {
            Some(batch) => pending.add_batch(batch?),
            None => pending.finish(),
        });
        Ok(sendable(input.schema(), finished.try_flatten()))
    }
}

impl ByPartition {
    /// Returns the input's schema, with the null type for each column that no function reads.
    fn argument_schema(&self, window: &WindowAggExec) -> SchemaRef {
        let input = window.input().schema();
        if self.clauses.has_filter {
            return input;
        }
        let void = Arc::new(Field::new("", DataType::Null, true));
        let mut fields = vec![void; input.fields().len()];
        for function in window.window_expr() {
            let all = function.all_expressions();
            let expressions = all.args.iter().chain(&all.partition_by_exprs).chain(&all.order_by_exprs);
            for column in expressions.flat_map(collect_columns) {
                fields[column.index()] = input.fields()[column.index()].clone();
            }
        }
        Arc::new(Schema::new(fields))
    }
}

/// The rows of the partitions that have not been emitted yet. The input is sorted by `keys`.
struct Pending {
    functions: Vec<Arc<dyn WindowExpr>>,
    allows_kernels: bool,
    keys: Vec<PhysicalSortExpr>,
    last_key: Vec<ScalarValue>,
    rows: Spool,
    arguments: Vec<RecordBatch>,
    argument_schema: SchemaRef,
    output: SchemaRef,
    batch_rows: usize,
}

impl Pending {
    /// Adds a batch, and returns the partitions that are then known to have ended.
    fn add_batch(&mut self, batch: RecordBatch) -> Result<Rows> {
        let keys = self.keys_of(&batch)?;
        let mut finished = stream::empty().boxed();
        let Some(last_row) = batch.num_rows().checked_sub(1) else { return Ok(finished) };
        let last_start = evaluate_partition_ranges(batch.num_rows(), &keys)?.last().map_or(0, |rows| rows.start);
        let last_key: Vec<_> =
            keys.iter().map(|key| ScalarValue::try_from_array(&key.values, last_row)).try_collect()?;
        if last_key != self.last_key {
            self.last_key = last_key;
            self.hold(batch.slice(0, last_start))?;
            finished = self.finish()?;
            self.hold(batch.slice(last_start, batch.num_rows() - last_start))?;
        } else {
            self.hold(batch)?;
        }
        Ok(finished)
    }

    fn keys_of(&self, batch: &RecordBatch) -> Result<Vec<SortColumn>> {
        self.keys.iter().map(|key| key.evaluate_to_sort_column(batch)).collect()
    }

    fn hold(&mut self, batch: RecordBatch) -> Result<()> {
        let mut columns = batch.columns().to_vec();
        for (column, field) in columns.iter_mut().zip(self.argument_schema.fields()) {
            if field.data_type().is_null() {
                *column = Arc::new(NullArray::new(batch.num_rows()));
            }
        }
        self.arguments.push(batch_of(self.argument_schema.clone(), columns, batch.num_rows())?);
        Ok(self.rows.push(batch)?)
    }

    /// Returns the rows that are held, with the functions' values.
    fn finish(&mut self) -> Result<Rows> {
        let arguments = concat_batches(&self.argument_schema, &mem::take(&mut self.arguments))?;
        if arguments.num_rows() == 0 {
            return Ok(stream::empty().boxed());
        }
        let partitions = evaluate_partition_ranges(arguments.num_rows(), &self.keys_of(&arguments)?)?;
        let mut values = Vec::new();
        for function in &self.functions {
            if let Some(kernel) = Kernel::of(function).filter(|_| self.allows_kernels) {
                values.push(kernel.run(function.as_ref(), &arguments, &partitions)?);
                continue;
            }
            let slices = partitions.iter().map(|rows| arguments.slice(rows.start, rows.len()));
            let parts: Vec<ArrayRef> = slices.map(|slice| function.evaluate(&slice)).try_collect()?;
            values.push(concat(&parts.iter().map(AsRef::as_ref).collect_vec())?);
        }

        let empty = Spool::new(self.rows.schema());
        let rows = mem::replace(&mut self.rows, empty);
        let every_column = Vec::from_iter(0..arguments.num_columns());
        let output = self.output.clone();
        let batch_rows = self.batch_rows;
        let with_values = move |start: usize| {
            let page = rows.page(start as u64..(start + batch_rows) as u64, &every_column, &Progress::default())?;
            let (_, mut columns, count) = page.batch.into_parts();
            columns.extend(values.iter().map(|values| values.slice(start, count)));
            Ok(batch_of(output.clone(), columns, count)?)
        };
        Ok(stream::iter((0..arguments.num_rows()).step_by(batch_rows)).map(with_values).boxed())
    }
}
