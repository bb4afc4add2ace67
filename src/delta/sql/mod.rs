//! Read-only SQL on DataFusion, over the same reader as everything else.

mod aliases;
mod errors;
pub mod profile;
mod provider;
pub mod semantics;
mod spill;
mod syntax;
mod tables;
pub mod tokens;

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, SchemaRef};
use deltalake::datafusion::common::{Column, DFSchema};
use deltalake::datafusion::execution::disk_manager::DiskManagerBuilder;
use deltalake::datafusion::execution::memory_pool::FairSpillPool;
use deltalake::datafusion::execution::runtime_env::RuntimeEnvBuilder;
use deltalake::datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder};
use deltalake::datafusion::logical_expr::simplify::SimplifyContext;
use deltalake::datafusion::logical_expr::{Expr, ExprSchemable};
use deltalake::datafusion::optimizer::analyzer::resolve_grouping_function::ResolveGroupingFunction;
use deltalake::datafusion::optimizer::simplify_expressions::ExprSimplifier;
use deltalake::datafusion::prelude::{DataFrame, SQLOptions, SessionConfig, SessionContext};
use deltalake::datafusion::sql::parser::Statement;
use deltalake::datafusion::sql::sqlparser::ast::{self, ExprWithAlias};
use futures::StreamExt;

pub use tables::Scope;

use super::rows::filter::Filter;
use super::rows::spool::Spool;
use super::rows::{Visit, batch_of};
use super::schema::{Schema, type_name};
use super::{Progress, Result, Snapshot, Warnings, bail, block_on, guarded};
use provider::Provider;

/// What sorts, joins and groupings may hold before they spill.
const MEMORY: usize = 384 << 20;

fn config() -> SessionConfig {
    // One partition keeps rows in the table's order. Files are decoded on a thread of their own.
    let mut config = SessionConfig::new().with_target_partitions(1);
    let options = config.options_mut();
    options.sql_parser.enable_ident_normalization = false;
    options.sql_parser.parse_float_as_decimal = true;
    options.sql_parser.map_string_types_to_utf8view = false;
    options.sql_parser.collect_spans = true;
    options.sql_parser.default_null_ordering = "nulls_min".into();
    config
}

/// For planning expressions, which needs no tables.
pub fn planner() -> &'static SessionState {
    static STATE: LazyLock<SessionState> = LazyLock::new(|| SessionContext::new_with_config(config()).state());
    &STATE
}

fn session(prefer_hash_join: bool) -> Result<SessionContext> {
    let runtime = RuntimeEnvBuilder::new()
        .with_memory_pool(Arc::new(FairSpillPool::new(MEMORY)))
        .with_disk_manager_builder(DiskManagerBuilder::default().with_temp_file_factory(Arc::new(spill::Spills)))
        .build_arc()?;
    let mut config = config();
    if !prefer_hash_join {
        // A hash join cannot spill, and DataFusion plans a merge join only over several partitions.
        config = config.with_target_partitions(2).set_bool("datafusion.optimizer.prefer_hash_join", false);
    }
    let state = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(runtime)
        .with_default_features()
        .with_analyzer_rules(vec![Arc::new(ResolveGroupingFunction::new()), Arc::new(semantics::Semantics)]);
    Ok(SessionContext::new_with_state(state.build()))
}

/// Parses the text of a `WHERE` clause.
pub fn condition(text: &str, schema: &Schema) -> Result<Expr> {
    guarded(|| {
        let mut words = tokens::read(text)?;
        let mut names = tokens::Names::default();
        names.add_columns(&schema.columns);
        tokens::respell(&mut words, &names);
        let parsed = ExprWithAlias { expr: tokens::expression(words)?, alias: None };
        let input = Arc::new(DFSchema::try_from(schema.arrow.clone())?);
        let expression = planner().create_logical_expr_from_sql_expr(parsed, &input)?;
        let found = expression.get_type(&input)?;
        if !matches!(found, DataType::Boolean | DataType::Null) {
            bail!(
                Invalid,
                "`{text}` is a {}, not a condition.",
                type_name(&found),
                hint = "Compare it with something, as in `id = 7`."
            );
        }
        let context = SimplifyContext::builder().with_schema(input.clone()).with_current_time().build();
        let expression = semantics::expression(expression.cast_to(&DataType::Boolean, &input)?, &input)?;
        Ok(ExprSimplifier::new(context).simplify(expression)?)
    })
}

/// A query that has been planned and has its first rows ready.
pub struct Query {
    pub schema: SchemaRef,
    /// Of planning, and of each table. Those grow as rows are read.
    pub warnings: Vec<Warnings>,
    first: Option<arrow::array::RecordBatch>,
    rest: SendableRecordBatchStream,
    progress: Progress,
}

impl Query {
    pub fn start(text: &str, scope: &Scope, progress: &Progress) -> Result<Self> {
        let attempt = |prefer_hash_join| {
            let session = session(prefer_hash_join)?;
            let (statement, warnings) = tables::bind(text, scope, &session, progress)?;
            Ok(Self { warnings, ..Self::of(plan(&session, statement)?, progress)? })
        };
        guarded(|| match attempt(true) {
            Err(error) if errors::is_full_hash_join(&error) => attempt(false),
            outcome => outcome,
        })
    }

    fn of(frame: DataFrame, progress: &Progress) -> Result<Self> {
        let rest = block_on(frame.execute_stream())?;
        let mut query =
            Self { schema: rest.schema(), warnings: Vec::new(), first: None, rest, progress: progress.clone() };
        query.first = query.next()?;
        Ok(query)
    }

    fn next(&mut self) -> Result<Option<arrow::array::RecordBatch>> {
        const PATIENCE: std::time::Duration = std::time::Duration::from_millis(50);
        loop {
            self.progress.check()?;
            if let Ok(batch) = block_on(async { tokio::time::timeout(PATIENCE, self.rest.next()).await }) {
                return Ok(batch.transpose()?);
            }
        }
    }

    /// Visits the first `limit` rows.
    pub fn stream(mut self, mut limit: u64, visit: Visit<'_>) -> Result<()> {
        guarded(|| {
            while let Some(batch) = self.first.take().filter(|_| limit > 0) {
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

fn plan(session: &SessionContext, statement: ast::Statement) -> Result<DataFrame> {
    let plan = block_on(session.state().statement_to_plan(Statement::Statement(Box::new(statement))))?;
    let read_only = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false).with_allow_statements(false);
    read_only.verify_plan(&plan).map_err(|_| errors::read_only())?;
    Ok(DataFrame::new(session.state(), plan))
}

fn frame(snapshot: &Snapshot, filter: Option<&Filter>, progress: &Progress) -> Result<DataFrame> {
    let frame = session(true)?.read_table(Arc::new(Provider::new(snapshot, progress)?))?;
    Ok(match filter {
        Some(filter) => frame.filter(filter.expression.clone())?,
        None => frame,
    })
}

fn named(column: &str) -> Expr {
    Expr::Column(Column::new_unqualified(column))
}

/// A version's rows in the order of one column, nulls last.
pub fn sorted(
    snapshot: &Snapshot,
    filter: Option<&Filter>,
    column: &str,
    ascending: bool,
    progress: &Progress,
) -> Result<Spool> {
    let sorted = frame(snapshot, filter, progress)?.sort(vec![named(column).sort(ascending, false)])?;
    Query::of(sorted, progress)?.spool()
}
