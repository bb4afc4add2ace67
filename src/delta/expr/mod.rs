//! Parses and types SQL, for filters and queries alike.

mod aliases;
mod dialect;
pub mod errors;
pub mod nanos;
pub mod semantics;
pub mod spark;
mod syntax;
pub mod tokens;

use std::sync::{Arc, LazyLock};

use arrow::datatypes::DataType;
use deltalake::datafusion::common::DFSchema;
use deltalake::datafusion::execution::SessionState;
use deltalake::datafusion::logical_expr::simplify::SimplifyContext;
use deltalake::datafusion::logical_expr::{Expr, ExprSchemable};
use deltalake::datafusion::optimizer::simplify_expressions::ExprSimplifier;
use deltalake::datafusion::prelude::{SessionConfig, SessionContext};
use deltalake::datafusion::sql::sqlparser::ast::ExprWithAlias;

pub use dialect::{Condition, Dialect};

use crate::delta::model::schema::Schema;
use crate::delta::types::type_name;
use crate::delta::{Result, bail, guarded};

pub fn config() -> SessionConfig {
    // One partition keeps rows in the table's order. A plan is shared among the cores once it is made.
    let mut config = SessionConfig::new().with_target_partitions(1);
    let options = config.options_mut();
    // No scan takes these, and a join would wait for all its partitions to build one.
    options.optimizer.enable_join_dynamic_filter_pushdown = false;
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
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

/// Parses the text of a `WHERE` clause.
pub fn condition(text: &str, dialect: Dialect, schema: &Schema) -> Result<Expr> {
    guarded(|| {
        let input = Arc::new(DFSchema::try_from(schema.arrow.clone())?);
        let expression = match dialect {
            Dialect::Spark => spark::condition(text, schema)?,
            Dialect::DataFusion => datafusion_condition(text, schema, &input)?,
        };
        let context = SimplifyContext::builder().with_schema(input.clone()).with_current_time().build();
        Ok(ExprSimplifier::new(context).simplify(semantics::expression(expression, &input)?)?)
    })
}

fn datafusion_condition(text: &str, schema: &Schema, input: &DFSchema) -> Result<Expr> {
    let mut words = tokens::read(text)?;
    let mut names = tokens::Names::default();
    names.add_columns(&schema.columns);
    tokens::respell(&mut words, &names);
    let parsed = ExprWithAlias { expr: tokens::expression(words)?, alias: None };
    let expression = planner().create_logical_expr_from_sql_expr(parsed, input)?;
    let mut nanos = nanos::NanosColumns::default();
    nanos.add(schema);
    nanos.check(&expression)?;
    let found = expression.get_type(input)?;
    if !matches!(found, DataType::Boolean | DataType::Null) {
        bail!(
            Invalid,
            "`{text}` is a {}, not a condition.",
            type_name(&found),
            hint = "Compare it with something, as in `id = 7`."
        );
    }
    Ok(expression.cast_to(&DataType::Boolean, input)?)
}
