//! The measure that a user wants at every version, as a query on one version.

use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::DataFrame;
use deltaglass_core::model::Schema;
use deltaglass_core::{Error, ErrorKind, Progress, Result, bail, error, words};
use deltaglass_sql::expr;
use deltaglass_sql::sql_text::{self, quoted_name};
use deltaglass_table::{CommitIndex, Snapshot, Table};

use super::limits::MemoryUsage;
use crate::sql::{self, Query, QueryScope};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct TraceQuery {
    /// An aggregate, such as `sum(amount)`.
    pub measure: String,
    /// A column, a field or an expression.
    pub by: Option<String>,
    pub filter: Option<String>,
}

/// A query that can be put to any version, in the column names of one.
#[derive(Clone)]
pub struct VersionQuery {
    pub text: String,
    pub names: Arc<Schema>,
}

impl TraceQuery {
    /// The query selects the group, if there is one, and then the value. `example` is an aggregate for the hints.
    pub(super) fn query(&self, last: &Snapshot, example: &str, progress: &Progress) -> Result<VersionQuery> {
        let names = last.readable_schema()?;
        let mut source = "FROM t".to_owned();
        if let Some(filter) = &self.filter {
            expr::condition(filter, &names, last.time_zone())?;
            source += &format!(" WHERE {}", sql_text::bare(filter));
        }
        let measure = self.measure.trim().trim_end_matches(';');
        let advice = format!("Write one aggregate, such as `{example}`.");
        // A new line ends a comment in the measure.
        let mut query = VersionQuery { text: format!("SELECT {measure}\n{source}"), names };
        let plan = query.plan(last, progress).map_err(|error| advised(error, &advice))?;
        if !has_aggregate(&plan) || plan.schema().fields().len() != 1 {
            return Err(error!(Invalid, "`{}` is not one aggregate.", words::clipped(measure, 80)).with_hint(advice));
        }
        if let Some(by) = &self.by {
            let key = match query.names.find(by.trim()) {
                Ok(column) => quoted_name(&query.names.columns[column].name),
                Err(_) if by.contains(['.', '(', '`']) => by.clone(),
                Err(error) => return Err(error),
            };
            query.text = format!("SELECT {key},\n{measure}\n{source} GROUP BY 1");
            let plan = query.plan(last, progress).map_err(|error| advised(error, "Split by one column."))?;
            if plan.schema().fields().len() != 2 {
                bail!(Invalid, "`{by}` is more than one column.", hint = "Split by one, or join them with concat.");
            }
        }
        Ok(query)
    }
}

/// The user did not type the whole query, so a position in it would mislead.
fn advised(error: Error, advice: &str) -> Error {
    let error = Error { position: None, ..error };
    if error.kind == ErrorKind::Invalid { error.append_hint(advice) } else { error }
}

fn has_aggregate(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Aggregate(_)) || matches!(plan.inputs()[..], [input] if has_aggregate(input))
}

impl VersionQuery {
    fn scope(&self, table: &Arc<Table>, commit_index: CommitIndex) -> QueryScope {
        QueryScope { names: Some(self.names.clone()), ..QueryScope::of_table(table, commit_index) }
    }

    pub fn frame(&self, snapshot: &Snapshot, progress: &Progress) -> Result<DataFrame> {
        sql::plan(&self.text, &self.scope(&snapshot.table, snapshot.commit_index), progress)
    }

    pub fn plan(&self, snapshot: &Snapshot, progress: &Progress) -> Result<LogicalPlan> {
        Ok(self.frame(snapshot, progress)?.into_unoptimized_plan())
    }

    pub fn answer(
        &self,
        table: &Arc<Table>,
        commit_index: CommitIndex,
        limit: usize,
        progress: &Progress,
    ) -> Result<RecordBatch> {
        let query = Query::start(&self.text, &self.scope(table, commit_index), &progress.silent())?;
        let schema = query.schema.clone();
        let mut batches = Vec::new();
        let mut held = MemoryUsage::default();
        query.stream(limit as u64, &mut |batch| {
            held.add_slice(&batch)?;
            batches.push(batch);
            Ok(())
        })?;
        Ok(arrow::compute::concat_batches(&schema, &batches)?)
    }
}

pub fn example_column(schema: &Schema) -> Option<String> {
    let numbers = schema.columns.iter().filter(|column| column.kind.arrow().is_numeric());
    let best = numbers.min_by_key(|column| column.kind.arrow().is_integer())?;
    Some(sql_text::name(&best.name))
}
