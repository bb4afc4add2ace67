//! Parses and types SQL, for filters and queries alike.

pub mod errors;
mod limits;
pub mod semantics;
pub mod spark;

use std::sync::LazyLock;

use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::Expr;
use datafusion::prelude::SessionConfig;
use deltaglass_core::model::{Schema, Zone};
use deltaglass_core::{Result, catch_panic};

pub fn config() -> SessionConfig {
    // One partition keeps rows in the table's order. A plan is shared among the cores once it is made.
    let mut config = SessionConfig::new().with_target_partitions(1);
    let options = config.options_mut();
    // No scan accepts dynamic filters, and a join would wait for all its partitions to build one.
    options.optimizer.enable_join_dynamic_filter_pushdown = false;
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    // The list of rules says itself which of them run twice.
    options.optimizer.max_passes = 1;
    config
}

/// A session without tables, which plans single expressions.
pub fn planner() -> &'static SessionState {
    static STATE: LazyLock<SessionState> = LazyLock::new(|| SessionStateBuilder::new().with_config(config()).build());
    &STATE
}

/// Parses the text of a `WHERE` clause.
pub fn condition(text: &str, schema: &Schema, zone: Zone) -> Result<Expr> {
    catch_panic(|| Ok(semantics::simplified(spark::condition(text, schema, zone)?, &schema.arrow)?))
}
