//! SQL on DataFusion, over the same reader as everything else. Even an edit only reads here.

mod bundles;
mod catalog;
pub mod describe;
pub mod edit;
mod execution;
mod file_column;
mod finder;
mod json_files;
pub mod memory;
mod optimizer;
mod planning;
mod produced;
pub mod provider;
mod recursion;
mod scan;
mod show;

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::execution::{SendableRecordBatchStream, SessionStateBuilder};
use datafusion::logical_expr::ident;
use datafusion::prelude::{DataFrame, SessionContext};
use deltaglass_core::{ErrorKind, Progress, Result, Warnings, block_on, catch_panic};
use deltaglass_sql::expr::{self, semantics};
use deltaglass_table::{Config, Snapshot};
use futures::StreamExt;

use crate::rows::places::PlacedRows;
use crate::rows::{Direction, Filter, Spool, Visit, batch_of};
use bundles::Bundled;
use execution::Attempt;
use provider::Provider;

pub use finder::{QueryScope, TableResolver, take_version};

fn session(config: &Config) -> Result<SessionContext> {
    let budget = memory::budget(config);
    let state = SessionStateBuilder::new()
        .with_config(expr::config().with_extension(Arc::new(memory::Budget(budget))))
        .with_runtime_env(execution::runtime(budget)?)
        .with_optimizer_rules(optimizer::logical_rules())
        .with_physical_optimizer_rules(optimizer::physical_rules())
        .with_analyzer_rules(vec![Arc::new(semantics::Semantics)]);
    Ok(SessionContext::new_with_state(state.build()))
}

/// A query that has been planned and has its first rows ready.
pub struct Query {
    pub schema: SchemaRef,
    /// The warnings from planning and from each table. A table's warnings grow as rows are read.
    pub warnings: Vec<Warnings>,
    first: Option<arrow::array::RecordBatch>,
    rest: SendableRecordBatchStream,
    progress: Progress,
}

impl Query {
    pub fn start(text: &str, scope: &QueryScope, progress: &Progress) -> Result<Self> {
        catch_panic(|| {
            let planned = planning::plan(text, scope, &session(&scope.config)?, progress)?;
            Ok(Self { warnings: planned.warnings, ..Self::of(planned.frame, progress)? })
        })
    }

    fn of(frame: DataFrame, progress: &Progress) -> Result<Self> {
        let (state, plan) = frame.into_parts();
        let attempt =
            |attempt| Self::running(bundles::opened(execution::start(state.clone(), &plan, attempt)?), progress);
        match attempt(Attempt::First) {
            Err(error) if error.kind == ErrorKind::OutOfMemory && execution::has_distinct_calls(&plan) => {
                attempt(Attempt::LowMemory)
            }
            outcome => outcome,
        }
    }

    fn running(rest: SendableRecordBatchStream, progress: &Progress) -> Result<Self> {
        let mut query =
            Self { schema: rest.schema(), warnings: Vec::new(), first: None, rest, progress: progress.clone() };
        query.first = query.next()?;
        Ok(query)
    }

    fn next(&mut self) -> Result<Option<arrow::array::RecordBatch>> {
        block_on(self.progress.until_cancelled(async { Ok(self.rest.next().await.transpose()?) }))
    }

    pub fn stream(mut self, mut limit: u64, visit: Visit<'_>) -> Result<()> {
        catch_panic(|| {
            while limit > 0
                && let Some(batch) = self.first.take()
            {
                let rows = limit.min(batch.num_rows() as u64);
                limit -= rows;
                visit(batch_of(self.schema.clone(), batch.slice(0, rows as usize).columns().to_vec(), rows as usize)?)?;
                self.first = if limit > 0 { self.next()? } else { None };
            }
            Ok(())
        })
    }

    pub fn spool(self) -> Result<Spool> {
        let mut spool = Spool::new(self.schema.clone());
        self.stream(u64::MAX, &mut |batch| spool.push(batch))?;
        Ok(spool)
    }
}

/// Plans a query without optimizing it.
pub fn plan(text: &str, scope: &QueryScope, progress: &Progress) -> Result<DataFrame> {
    catch_panic(|| Ok(planning::plan(text, scope, &session(&scope.config)?, progress)?.frame))
}

/// Returns a frame in which only `column` and the filter's columns can be named.
fn frame(snapshot: &Snapshot, filter: Option<&Filter>, column: &str, progress: &Progress) -> Result<DataFrame> {
    let provider = Provider::new(snapshot, progress)?.with_place_column();
    let tested = filter.map(|filter| filter.expression.column_refs()).unwrap_or_default();
    let bundled =
        Bundled::of(&provider, |own| own.name == column || tested.iter().any(|tested| tested.name == own.name));
    let session = session(&snapshot.table.store.config)?;
    let frame = match bundled {
        Some(bundled) => session.read_table(Arc::new(bundled))?,
        None => session.read_table(Arc::new(provider))?,
    };
    Ok(match filter {
        Some(filter) => frame.filter(filter.expression.clone())?,
        None => frame,
    })
}

/// Sorts a version's rows by one column, with nulls last.
pub fn sorted(
    snapshot: &Snapshot,
    filter: Option<&Filter>,
    column: &str,
    direction: Direction,
    progress: &Progress,
) -> Result<PlacedRows> {
    let sorted = frame(snapshot, filter, column, progress)?
        .sort(vec![ident(column).sort(direction == Direction::Ascending, false)])?;
    PlacedRows::new(Query::of(sorted, progress)?.spool()?)
}
