//! A version of a table as DataFusion sees it.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result as Planned;
use datafusion::logical_expr::expr_rewriter::{unnormalize_col, unnormalize_cols};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use deltaglass_core::model::Schema;
use deltaglass_core::{Progress, Result};
use deltaglass_sql::expr::spark::METADATA_PREFIX;
use deltaglass_sql::expr::spark::edits::PLACE_COLUMN;
use deltaglass_table::Snapshot;

use super::file_column;
use super::scan::ScanExec;
use crate::rows::scan::Scan;
use crate::rows::{Filter, with_fields};

pub use super::file_column::FILE_COLUMN;

#[derive(Clone)]
pub struct Provider {
    pub(super) snapshot: Snapshot,
    pub(super) schema: Arc<Schema>,
    /// The table's columns, and perhaps [`FILE_COLUMN`] and [`PLACE_COLUMN`] after them.
    offered: SchemaRef,
    pub(super) progress: Progress,
}

impl Provider {
    pub fn new(snapshot: &Snapshot, progress: &Progress) -> Result<Self> {
        let schema = snapshot.readable_schema()?;
        Ok(Self { snapshot: snapshot.clone(), offered: schema.arrow.clone(), schema, progress: progress.clone() })
    }

    pub fn reading(self, schema: Arc<Schema>) -> Self {
        Self { offered: schema.arrow.clone(), schema, ..self }
    }

    /// Adds [`FILE_COLUMN`] as the last column. It costs nothing unless it is selected.
    pub fn with_file_column(self) -> Self {
        let tracks_rows = self.schema.columns.iter().any(|column| column.name.starts_with(METADATA_PREFIX));
        Self { offered: with_fields(&self.offered, [file_column::field(tracks_rows)]), ..self }
    }

    /// Adds the columns that give each row's id and commit version, if the table tracks rows.
    pub fn with_row_tracking(self) -> Self {
        let Some(more) = file_column::row_tracking_columns(&self.snapshot.definition) else { return self };
        let schema = Schema::new([&self.schema.columns[..], &more].concat(), self.schema.mapping);
        self.reading(schema.into())
    }

    /// Adds [`PLACE_COLUMN`] as the last column.
    pub fn with_place_column(self) -> Self {
        Self { offered: with_fields(&self.offered, [Field::new(PLACE_COLUMN, DataType::Int64, true)]), ..self }
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} at version {}", self.snapshot.table.name(), self.snapshot.version())
    }
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.offered.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Planned<Vec<TableProviderFilterPushDown>> {
        let support = |&condition: &&Expr| match Filter::new(unnormalize_col(condition.clone()), &self.schema) {
            Ok(_) if !condition.is_volatile() => TableProviderFilterPushDown::Exact,
            _ => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        columns: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Planned<Arc<dyn ExecutionPlan>> {
        let mut columns = columns.cloned().unwrap_or_else(|| (0..self.offered.fields().len()).collect());
        let output = Arc::new(self.offered.project(&columns)?);
        columns.retain(|&column| column < self.schema.columns.len());
        let condition = conjunction(unnormalize_cols(filters.to_vec()));
        let scan = Scan {
            snapshot: self.snapshot.clone(),
            schema: self.schema.clone(),
            gives_positions: columns.len() < output.fields().len(),
            gives_views: false,
            columns,
            filter: condition.map(|condition| Filter::new(condition, &self.schema)).transpose()?.map(Arc::new),
            batch_rows: session.config().batch_size(),
            progress: self.progress.clone(),
        };
        Ok(Arc::new(ScanExec::new(scan, output, limit)))
    }
}
