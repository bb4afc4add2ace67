//! Keeps the time to plan an expression in proportion to its length.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::utils::split_binary_owned;
use datafusion::logical_expr::{Expr, Operator, binary_expr};

/// A chain up to this long keeps the shape in which it was written.
const SHORT_CHAIN: usize = 16;

/// Regroups long chains of `AND` or `OR` as shallow trees, since each level infers the types below it again.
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
