//! The condition that every row passes which a statement could change or match. Files that fail it are not read.

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::utils::conjunction;
use deltaglass_core::Result;
use deltaglass_core::model::Schema;
use deltaglass_sql::expr::semantics;
use deltaglass_sql::expr::spark::edits::Search;

use super::clauses::Compiled;
use crate::diff::key_set::KeyValues;
use crate::rows::{Filter, RowSource, Spool};

/// Returns `None` if any row could matter.
pub fn of(search: &Search, source: Option<&Spool>, schema: &Schema) -> Result<Option<Expr>> {
    let mut tests: Vec<Expr> = search.conditions.iter().filter(|test| is_plain(test, schema)).cloned().collect();
    let (Some(join), Some(source)) = (&search.join, source) else { return Ok(conjunction(tests)) };
    for (own, other) in join.keys.iter().filter(|(own, _)| is_plain(own, schema)) {
        // A key that fails for some row is left to the join, which may never need it.
        tests.extend(bounds(own, other, source).ok().flatten());
    }
    let unmatched = join.unmatched.clone().filter(|test| is_plain(test, schema));
    Ok(conjunction(tests).zip(unmatched).map(|(matched, unmatched)| matched.or(unmatched)))
}

/// Whether an expression has one value for a row of the table, which follows from the row's own columns.
fn is_plain(expression: &Expr, schema: &Schema) -> bool {
    let is_foreign = |part: &Expr| match part {
        Expr::Column(column) => schema.arrow.fields().find(&column.name).is_none(),
        other => matches!(other, Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_)),
    };
    !expression.is_volatile() && !expression.exists(|part| Ok(is_foreign(part))).unwrap_or(true)
}

/// Bounds the target's side of a key by the values that the source's side takes.
fn bounds(own: &Expr, other: &Expr, source: &Spool) -> Result<Option<Expr>> {
    let key = Compiled::new(other, &source.schema())?;
    let Some(mut values) = KeyValues::new(&key.data_type(&source.schema())?) else { return Ok(None) };
    for batch in source.batches() {
        values.add(&key.values(&batch?)?)?;
    }
    values.condition(own.clone()).map(Some)
}

pub fn filter(reach: Expr, schema: &Schema) -> Result<Filter> {
    Filter::new(semantics::simplified(unnormalize_col(reach), &schema.arrow)?, schema)
}
