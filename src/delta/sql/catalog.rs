//! The tables of a query in the Spark dialect.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use deltalake::datafusion::catalog::streaming::StreamingTable;
use deltalake::datafusion::execution::{SendableRecordBatchStream, TaskContext};
use deltalake::datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use deltalake::datafusion::physical_plan::streaming::PartitionStream;

use super::finder::{Finder, take_version};
use super::provider::FILE_COLUMN;
use super::{describe, show};
use crate::delta::diff::feed::Feed;
use crate::delta::expr::spark::{Catalog, Listing, Source, Topic};
use crate::delta::model::time::{self, At};
use crate::delta::{ErrorKind, Progress, Result, bail, error, guarded};

impl Catalog for Finder<'_> {
    fn rows(&mut self, table: &[String], at: Option<At>) -> Result<Source> {
        let mut name = table.to_vec();
        let version = take_version(&mut name).map(At::Version);
        if version.is_some() && at.is_some() {
            bail!(Invalid, "give a table only one version or time.");
        }
        let (table, step) = self.find(&name, at.or(version).is_some())?;
        let provider = self.provider(&table, step, at.or(version))?;
        Ok(Source {
            schema: Some(provider.schema.clone()),
            provider: self.offer(provider.with_file_column()),
            file_column: Some(FILE_COLUMN),
        })
    }

    fn changes(&mut self, table: &[String], mut from: At, to: At) -> Result<Source> {
        let (table, step) = self.find(table, true)?;
        // A feed starts with the first commit at or after a time.
        if let At::Time(start) = from {
            let Some(first) = table.index.commits.iter().find(|commit| commit.time >= start) else {
                bail!(Invalid, "{} is after the table's last commit.", time::readable(start));
            };
            from = At::Version(first.version);
        }
        let first = self.snapshot(&table, step, Some(from))?;
        let last = self.snapshot(&table, step, Some(to).filter(|to| *to != At::Latest))?;
        let changes = Changes { feed: Arc::new(Feed::through(&first, &last)?), progress: self.progress.clone() };
        Ok(Source {
            provider: Arc::new(StreamingTable::try_new(changes.feed.schema.clone(), vec![Arc::new(changes)])?),
            schema: Some(last.definition.readable_schema()?),
            file_column: None,
        })
    }

    fn listing(&mut self, listing: &Listing) -> Result<Source> {
        let (name, topic) = match listing {
            Listing::Tables { pattern } => return Source::of_batch(show::tables(self.names()?, pattern.as_deref())?),
            Listing::Of { table, topic } => (table, topic),
        };
        let (table, step) = self.find(name, matches!(topic, Topic::History))?;
        Source::of_batch(match topic {
            Topic::History => describe::history_batch(&table)?,
            Topic::Detail => describe::detail_batch(&table.snapshot(step)?)?,
            Topic::Columns { is_extended } => show::description(&table.snapshot(step)?, *is_extended)?,
            Topic::ColumnNames => show::columns(&table.snapshot(step)?)?,
            Topic::Partitions => show::partitions(&table.snapshot(step)?)?,
            Topic::Properties { key } => show::properties(&table.snapshot(step)?, key.as_deref())?,
        })
    }
}

struct Changes {
    feed: Arc<Feed>,
    progress: Progress,
}

impl std::fmt::Debug for Changes {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("table_changes")
    }
}

impl PartitionStream for Changes {
    fn schema(&self) -> &SchemaRef {
        &self.feed.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.feed.schema.clone(), 2);
        let feed = self.feed.clone();
        let progress = self.progress.clone();
        let sender = stream.tx();
        stream.spawn_blocking(move || {
            let gone = |_| error!(ClosedPipe, "the query has all the rows it needs.");
            match guarded(|| feed.stream(&progress, &mut |batch| sender.blocking_send(Ok(batch)).map_err(gone))) {
                Err(error) if error.kind != ErrorKind::ClosedPipe => Err(error.into()),
                _ => Ok(()),
            }
        });
        stream.build()
    }
}
