//! A table whose rows a function makes, on a thread of its own and only as fast as the query takes them.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::streaming::PartitionStream;
use deltaglass_core::{ErrorKind, Result, catch_panic, error};

use crate::rows::Visit;

type Produce = dyn Fn(Visit<'_>) -> Result<()> + Send + Sync;

struct Produced {
    schema: SchemaRef,
    produce: Arc<Produce>,
}

pub fn table(
    schema: SchemaRef,
    produce: impl Fn(Visit<'_>) -> Result<()> + Send + Sync + 'static,
) -> Result<Arc<dyn TableProvider>> {
    let rows = Produced { schema: schema.clone(), produce: Arc::new(produce) };
    Ok(Arc::new(StreamingTable::try_new(schema, vec![Arc::new(rows)])?))
}

impl fmt::Debug for Produced {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.fmt(out)
    }
}

impl PartitionStream for Produced {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema.clone(), 2);
        let produce = self.produce.clone();
        let sender = stream.tx();
        stream.spawn_blocking(move || {
            let gone = |_| error!(ClosedPipe, "the query has all the rows it needs.");
            let outcome = catch_panic(|| produce(&mut |batch| sender.blocking_send(Ok(batch)).map_err(gone)));
            // An error waits behind the rows, since a query with a limit may never come to it.
            if let Some(error) = outcome.err().filter(|error| error.kind != ErrorKind::ClosedPipe) {
                let _ = sender.blocking_send(Err(error.into()));
            }
            Ok(())
        });
        stream.build()
    }
}
