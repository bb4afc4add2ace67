//! Writes a lesson's tables through the `deltalake` crate, where the console needs a stream or a schema that grows. It
//! never touches a user's table.

use std::path::Path;

use arrow::array::RecordBatch;
use deltaglass_core::{Error, ErrorKind, Result, block_on, plain};
use deltalake::kernel::transaction::{CommitBuilder, CommitProperties};
use deltalake::kernel::{Action, Transaction};
use deltalake::operations::write::SchemaMode;
use deltalake::protocol::{DeltaOperation, OutputMode};
use deltalake::writer::{DeltaWriter, RecordBatchWriter};
use deltalake::{DeltaTable, DeltaTableError};

/// A writer that stays at the version it last saw, as another process would.
pub struct SandboxWriter {
    table: DeltaTable,
}

/// Only the sandbox writes through deltalake, so its errors are refusals of what the learner asked for.
fn refusal(cause: DeltaTableError) -> Error {
    Error::new(ErrorKind::Invalid, plain(&cause.to_string()))
}

fn run<T>(operation: impl IntoFuture<Output = Result<T, DeltaTableError>>) -> Result<T> {
    block_on(operation.into_future()).map_err(refusal)
}

/// A lesson shows every file of the log, so none may come or go unasked.
fn properties() -> CommitProperties {
    CommitProperties::default().with_cleanup_expired_logs(Some(false)).with_create_checkpoint(false)
}

impl SandboxWriter {
    pub fn open(root: &Path) -> Result<Self> {
        let absolute = dunce::canonicalize(root).map_err(|cause| Error::io("open", root, &cause))?;
        let url = url::Url::from_directory_path(absolute)
            .map_err(|()| Error::internal(format!("{} has no URL.", root.display())))?;
        Ok(Self { table: run(deltalake::open_table(url))? })
    }

    pub fn append_with_new_columns(self, rows: RecordBatch) -> Result<()> {
        run(self.table.write([rows]).with_schema_mode(SchemaMode::Merge).with_commit_properties(properties()))?;
        Ok(())
    }

    /// Writes data files that no commit names yet.
    pub fn stage(&self, batches: Vec<RecordBatch>) -> Result<Vec<Action>> {
        let mut writer = RecordBatchWriter::for_table(&self.table).map_err(refusal)?;
        for batch in batches {
            run(writer.write(batch))?;
        }
        Ok(run(writer.flush())?.into_iter().map(Action::Add).collect())
    }

    /// Commits staged files together with the stream's position, as Spark's streaming sink does.
    pub fn commit_batch(self, staged: Vec<Action>, stream: &str, batch: i64) -> Result<()> {
        let operation = DeltaOperation::StreamingUpdate {
            output_mode: OutputMode::Append,
            query_id: stream.into(),
            epoch_id: batch,
        };
        let builder = CommitBuilder::from(properties().with_application_transaction(Transaction::new(stream, batch)));
        let snapshot = self.table.snapshot().map_err(refusal)?;
        run(builder.with_actions(staged).build(Some(snapshot), self.table.log_store(), operation))?;
        Ok(())
    }
}
