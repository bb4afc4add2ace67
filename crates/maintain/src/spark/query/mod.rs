//! A read-only query on a cluster, whose tables mean what they do here.

mod read_only;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use deltaglass_core::{Progress, Result, error};
use deltaglass_query::rows::variants::variants_as_json;
use deltaglass_query::rows::{Visit, batch_of};
use deltaglass_query::sql::QueryScope;
use deltaglass_sql::expr::spark::take_zone;

use super::connect::{Cluster, Execution, Session};
use super::{binding, preparing};
use crate::spark_name;

/// A query that has its first rows ready. Dropping it stops it.
pub struct SparkQuery {
    pub schema: SchemaRef,
    first: RecordBatch,
    rest: Execution,
    progress: Progress,
}

impl SparkQuery {
    /// Starts the query, and asks for only the first `limit` rows.
    pub fn start(text: &str, scope: &QueryScope, limit: u64, cluster: &Cluster, progress: &Progress) -> Result<Self> {
        let (zone, text) = take_zone(text, scope.config.time_zone())?;
        read_only::read_only_sql(&text)?;
        let bound = binding::bind(&text, scope, progress)?;
        let session = Session::connect(cluster, progress)?;
        let refused = preparing::apply(&session, &preparing::common_settings(zone), progress)?;
        let mut texts = Vec::from_iter(bound.tables.iter().map(|table| spark_name(table)));
        texts.extend(bound.set_up.iter().chain([&bound.text]).cloned());
        preparing::require_verbatim(&refused, &texts)?;
        for table in &bound.tables {
            preparing::locate(&session, table, progress)?;
        }
        for statement in &bound.set_up {
            session.set_up(statement, progress)?;
        }
        progress.begin("Running on Spark", 0);
        let mut statement = read_only::read_only_sql(&bound.text)?;
        // Spark holds a whole partition in memory before it sends a row of it, so hanging up early would be too late.
        if statement.starts_with('(') && i32::try_from(limit).is_ok() {
            statement += &format!(" LIMIT {limit}");
        }
        let mut rest = Execution::new(&session, &statement);
        let first = rest.next(progress)?.ok_or_else(|| error!(Unsupported, "Spark's answer has no columns."))?;
        let first = readable(first)?;
        Ok(Self { schema: first.schema(), first, rest, progress: progress.clone() })
    }

    /// Visits the rows as they come. A `DESCRIBE` or a `SHOW` may give more than the limit.
    pub fn stream(mut self, visit: Visit<'_>) -> Result<()> {
        visit(self.first)?;
        while let Some(batch) = self.rest.next(&self.progress)? {
            visit(readable(batch)?)?;
        }
        Ok(())
    }
}

/// Converts each variant column to JSON text, as a table's is shown.
fn readable(batch: RecordBatch) -> Result<RecordBatch> {
    let (schema, columns, rows) = batch.into_parts();
    let mut fields: Vec<Field> = Vec::new();
    let mut converted: Vec<ArrayRef> = Vec::new();
    for (field, column) in schema.fields().iter().zip(columns) {
        let is_variant = matches!(field.data_type(), DataType::Struct(parts)
            if parts.iter().any(|part| part.metadata().contains_key("variant")));
        let column = if is_variant { variants_as_json(&column)? } else { column };
        fields.push(Field::new(field.name(), column.data_type().clone(), true));
        converted.push(column);
    }
    batch_of(Arc::new(Schema::new(fields)), converted, rows)
}
