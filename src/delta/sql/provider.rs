//! A version of a table as DataFusion sees it: only the wanted columns, from the files that can match.

use std::fmt;
use std::sync::Arc;

use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use deltalake::datafusion::catalog::{Session, TableProvider};
use deltalake::datafusion::common::Result as Planned;
use deltalake::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use deltalake::datafusion::logical_expr::expr_rewriter::{unnormalize_col, unnormalize_cols};
use deltalake::datafusion::logical_expr::utils::conjunction;
use deltalake::datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use deltalake::datafusion::physical_plan::ExecutionPlan;
use deltalake::datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use deltalake::datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use itertools::Itertools;

use super::file_column;
pub use super::file_column::FILE_COLUMN;
use crate::delta::log::FileId;
use crate::delta::model::schema::Schema;
use crate::delta::rows::file::{Access, FileReader};
use crate::delta::rows::filter::Filter;
use crate::delta::rows::{Visit, batch_of, with_fields};
use crate::delta::table::availability::require_on_disk;
use crate::delta::{ErrorKind, Progress, Result, Snapshot, error, guarded};

#[derive(Clone)]
pub struct Provider {
    snapshot: Snapshot,
    schema: Arc<Schema>,
    /// The table's columns, and perhaps [`FILE_COLUMN`] after them.
    offered: SchemaRef,
    progress: Progress,
}

impl Provider {
    pub fn new(snapshot: &Snapshot, progress: &Progress) -> Result<Self> {
        let schema = snapshot.definition.readable_schema()?;
        Ok(Self { snapshot: snapshot.clone(), offered: schema.arrow.clone(), schema, progress: progress.clone() })
    }

    /// Adds [`FILE_COLUMN`] as the last column. It costs nothing unless it is selected.
    pub fn with_file_column(self) -> Self {
        Self { offered: with_fields(&self.schema.arrow, [file_column::field()]), ..self }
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
        // DataFusion's own filter gathers thousands of rows into a batch, however long they are.
        let support = |&condition: &&Expr| match Filter::new(unnormalize_col(condition.clone()), &self.schema) {
            Ok(_) if !condition.is_volatile() => TableProviderFilterPushDown::Exact,
            _ => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        _: &dyn Session,
        columns: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Planned<Arc<dyn ExecutionPlan>> {
        let columns = columns.cloned().unwrap_or_else(|| (0..self.offered.fields().len()).collect());
        let output = Arc::new(self.offered.project(&columns)?);
        let condition = conjunction(unnormalize_cols(filters.to_vec()));
        let scan = Scan { source: self.clone(), columns, condition, output: output.clone() };
        Ok(Arc::new(StreamingTableExec::try_new(output, vec![Arc::new(scan)], None, [], false, limit)?))
    }
}

#[derive(Debug, Clone)]
struct Scan {
    source: Provider,
    columns: Vec<usize>,
    condition: Option<Expr>,
    output: SchemaRef,
}

impl Scan {
    fn run(self, visit: Visit<'_>) -> Result<()> {
        let Provider { snapshot, schema, progress, .. } = &self.source;
        require_on_disk(snapshot, snapshot.files(), progress)?;
        let mut files: Vec<FileId> = snapshot.file_ids().collect();
        let filter = self.condition.map(|condition| Filter::new(condition, schema)).transpose()?;
        if let Some(filter) = &filter {
            files = filter.skip(&snapshot.table, schema, files, progress)?.kept;
        }
        let tested = filter.as_ref().map_or(&[][..], |filter| &filter.columns);
        let read: Vec<usize> = self.columns.iter().chain(tested).copied().sorted().dedup().collect();
        let stored = &read[..read.partition_point(|&column| column < schema.columns.len())];
        let read_schema = Arc::new(self.source.offered.project(&read)?);
        let places =
            |columns: &[usize]| columns.iter().map(|column| read.partition_point(|other| other < column)).collect_vec();
        let output_places = places(&self.columns);
        let tested_places = places(tested);
        progress.begin("Reading files", files.len() as u64);
        for id in files {
            let reader = FileReader::open(&snapshot.table.store, snapshot.file(id), schema, Access::Scan)?;
            let live = reader.live()?;
            let mut positions = live.positions();
            for batch in reader.read(stored, &live)? {
                let (_, mut columns, rows) = batch?.into_parts();
                if stored.len() < read.len() {
                    columns.push(file_column::values(&reader, positions.by_ref().take(rows))?);
                }
                let batch = batch_of(read_schema.clone(), columns, rows)?;
                let mut output = batch.project(&output_places)?;
                if let Some(filter) = &filter {
                    output = filter_record_batch(&output, &filter.passes(&batch.project(&tested_places)?)?)?;
                }
                progress.check()?;
                if output.num_rows() > 0 {
                    visit(output)?;
                }
            }
            progress.advance(1)?;
        }
        Ok(())
    }
}

impl PartitionStream for Scan {
    fn schema(&self) -> &SchemaRef {
        &self.output
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.output.clone(), 2);
        let scan = self.clone();
        let sender = stream.tx();
        stream.spawn_blocking(move || {
            let gone = |_| error!(ClosedPipe, "the query has all the rows it needs.");
            match guarded(|| scan.run(&mut |batch| sender.blocking_send(Ok(batch)).map_err(gone))) {
                Err(error) if error.kind != ErrorKind::ClosedPipe => Err(error.into()),
                _ => Ok(()),
            }
        });
        stream.build()
    }
}
