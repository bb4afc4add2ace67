//! Whether two expressions differ only in the order of operands that commute.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{Expr, Operator};
use itertools::Itertools;

/// These kernels of ours are commutative.
const COMMUTING_CALLS: [&str; 7] =
    ["spark_+", "spark_*", "spark_&", "spark_|", "spark_^", "spark_greatest", "spark_least"];

pub fn are_equivalent(left: &Expr, right: &Expr) -> bool {
    !matches!(left, Expr::Column(_))
        && left.variant_name() == right.variant_name()
        && !left.is_volatile()
        && canonical_text(left) == canonical_text(right)
}

/// Formats an expression with its commutative operands sorted.
fn canonical_text(expression: &Expr) -> String {
    use Operator::{And, Eq, Gt, GtEq, IsNotDistinctFrom, Multiply, Or, Plus};
    let mut operands = Vec::new();
    let _ = expression.apply_children(|operand| {
        operands.push(operand);
        Ok(TreeNodeRecursion::Continue)
    });
    let (name, fixed) = match expression {
        Expr::BinaryExpr(binary) if matches!(binary.op, Plus | Multiply | And | Or) => {
            operands = split_binary(expression, binary.op);
            (binary.op.to_string(), 0)
        }
        Expr::BinaryExpr(binary) if matches!(binary.op, Gt | GtEq) => {
            operands.reverse();
            (binary.op.swap().unwrap_or(binary.op).to_string(), 2)
        }
        Expr::BinaryExpr(binary) if matches!(binary.op, Eq | IsNotDistinctFrom) => (binary.op.to_string(), 0),
        Expr::BinaryExpr(binary) => (binary.op.to_string(), 2),
        Expr::ScalarFunction(call) if COMMUTING_CALLS.contains(&call.name()) => (call.name().into(), 0),
        Expr::ScalarFunction(call) => (call.name().into(), operands.len()),
        Expr::InList(list) => (format!("in {}", list.negated), 1),
        Expr::Cast(cast) => (cast.field.data_type().to_string(), 1),
        Expr::Case(case) => (format!("case {}", case.expr.is_some()), operands.len()),
        Expr::ScalarSubquery(subquery) => return subquery.subquery.to_string(),
        Expr::Not(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => (expression.variant_name().into(), 1),
        other => return format!("{other:?}"),
    };
    let mut operands = operands.into_iter().map(canonical_text).collect_vec();
    operands[fixed..].sort();
    format!("{name}({})", operands.join(", "))
}
