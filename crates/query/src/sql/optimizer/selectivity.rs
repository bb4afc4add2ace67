//! Guesses the share of rows that pass a condition.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use deltaglass_sql::expr::semantics::functions::as_written;
use hashbrown::HashMap;

use super::estimates::Estimator;

/// The shares that pass a test of which nothing more is known.
const EQUAL: f64 = 0.05;
const ORDERED: f64 = 0.3;
const OTHER: f64 = 0.5;

pub fn selectivity<'a>(conditions: impl IntoIterator<Item = &'a Expr>, estimator: &mut Estimator) -> f64 {
    let mut share = 1.0;
    // The two ends of a range are not independent: each cuts off a part of its own.
    let mut kept: HashMap<&Expr, f64> = HashMap::new();
    for test in conditions.into_iter().flat_map(split_conjunction) {
        match cut_off(test, estimator) {
            Some((value, part)) => *kept.entry(value).or_insert(1.0) -= part,
            None => share *= of_test(test, estimator),
        }
    }
    kept.values().map(|part| part.max(1e-4)).min_by(f64::total_cmp).unwrap_or(1.0) * share
}

/// Returns the column that a test bounds, and the part of its range that then fails.
fn cut_off<'a>(test: &'a Expr, estimator: &mut Estimator) -> Option<(&'a Expr, f64)> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = test else { return None };
    let bound = match right.as_literal()? {
        ScalarValue::Int32(Some(number)) | ScalarValue::Date32(Some(number)) => f64::from(*number),
        ScalarValue::Int64(Some(number)) => *number as f64,
        _ => return None,
    };
    let (least, greatest) = estimator.range(left)?;
    let failing = match op {
        Operator::Gt => bound + 1.0 - least,
        Operator::GtEq => bound - least,
        Operator::Lt => greatest + 1.0 - bound,
        Operator::LtEq => greatest - bound,
        _ => return None,
    };
    Some((left, (failing / (greatest - least + 1.0)).clamp(0.0, 1.0)))
}

fn of_test(test: &Expr, estimator: &mut Estimator) -> f64 {
    let mut of_equal = |value: &Expr| match estimator.range(value) {
        Some(_) => 1.0 / estimator.distinct_values(value).unwrap_or(1.0),
        None => EQUAL,
    };
    let share = match as_written(test) {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::Eq if !right.any_column_refs() => of_equal(left),
            Operator::NotEq => 1.0 - EQUAL,
            Operator::Or => selectivity([&**left], estimator) + selectivity([&**right], estimator),
            Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq => ORDERED,
            _ => OTHER,
        },
        Expr::InList(list) if !list.negated => list.list.len() as f64 * of_equal(&list.expr),
        Expr::Like(like) if !like.negated => EQUAL,
        Expr::IsNull(_) => EQUAL,
        Expr::IsNotNull(_) | Expr::Not(_) | Expr::Like(_) | Expr::InList(_) => 1.0 - EQUAL,
        _ => OTHER,
    };
    share.min(1.0)
}
