//! Keeps the time to plan an expression in proportion to its length.

use deltalake::datafusion::common::Result;
use deltalake::datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use deltalake::datafusion::logical_expr::utils::split_binary_owned;
use deltalake::datafusion::logical_expr::{Expr, Operator, binary_expr};

use crate::delta::expr::limits::MAX_TOKENS;
use crate::delta::{Error, error};

/// A chain up to this long keeps the shape in which it was written.
const SHORT_CHAIN: usize = 16;

/// Refuses an expression that would grow too long when DataFusion writes it out.
pub fn check(expression: &Expr) -> Result<()> {
    if written_out(expression)? <= MAX_TOKENS {
        return Ok(());
    }
    Err(too_long().into())
}

pub fn too_long() -> Error {
    error!(
        OverLimit,
        "an expression has more than {MAX_TOKENS} terms once each BETWEEN and coalesce is written out, which is \
         deltaglass's limit.",
        hint = "Write coalesce(a, b, c) in place of one call inside another."
    )
}

/// The number of terms. An operand that is both tested and used counts twice, so nesting doubles it each time.
fn written_out(expression: &Expr) -> Result<usize> {
    let doubled = match expression {
        Expr::Between(_) => 1,
        Expr::ScalarFunction(call) if matches!(call.name(), "coalesce" | "nvl") => call.args.len().saturating_sub(1),
        _ => 0,
    };
    let mut terms: usize = 1;
    let mut position = 0;
    expression.apply_children(|operand| {
        let copies = if position < doubled { 2 } else { 1 };
        terms = terms.saturating_add(written_out(operand)?.saturating_mul(copies));
        position += 1;
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(terms)
}

/// Regroups long chains of `AND` or `OR` as shallow trees, since each level works out the types below it again.
pub fn balanced(expression: Expr) -> Result<Expr> {
    let regroup = |part: Expr| match &part {
        Expr::BinaryExpr(binary) if binary.op.is_logic_operator() && chain_length(&part, binary.op) > SHORT_CHAIN => {
            let operator = binary.op;
            Ok(Transformed::yes(halved(split_binary_owned(part, operator), operator)))
        }
        _ => Ok(Transformed::no(part)),
    };
    Ok(expression.transform_down(regroup)?.data)
}

fn chain_length(mut expression: &Expr, operator: Operator) -> usize {
    let mut length = 1;
    while let Expr::BinaryExpr(binary) = expression
        && binary.op == operator
    {
        length += 1;
        expression = &binary.left;
    }
    length
}

fn halved(mut terms: Vec<Expr>, operator: Operator) -> Expr {
    if terms.len() == 1 {
        return terms.remove(0);
    }
    let later = terms.split_off(terms.len() / 2);
    binary_expr(halved(terms, operator), operator, halved(later, operator))
}
