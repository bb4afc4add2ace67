//! Rules out zones by their [`Bounds`]. A bound is carried only through expressions that keep order.

use arrow::array::{Array, ArrayRef, BooleanArray, Datum, Scalar, StringArray};
use arrow::compute::kernels::cmp;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};
use deltaglass_core::model::Zone;
use deltaglass_sql::expr::semantics::functions::{Function, as_written};
use deltaglass_sql::expr::semantics::{canonical, convert};
use hashbrown::HashMap;

use super::bloom::Blooms;
use super::bounds::Bounds;

/// A zone is some rows with statistics of their own: a file, a row group or a page.
pub struct Pruner<'a> {
    pub bounds: HashMap<&'a str, Bounds>,
    pub blooms: Option<Blooms<'a>>,
    zones: usize,
}

impl Pruner<'_> {
    pub fn new(zones: usize) -> Self {
        Self { bounds: HashMap::new(), blooms: None, zones }
    }

    /// Returns, for each zone, whether the condition may have this outcome for some row. Null is neither outcome.
    pub fn may_be(&self, condition: &Expr, outcome: bool) -> Vec<bool> {
        self.prove(as_written(condition), outcome).unwrap_or_else(|| vec![true; self.zones])
    }

    /// Returns `None` where nothing is known.
    fn prove(&self, condition: &Expr, outcome: bool) -> Option<Vec<bool>> {
        match condition {
            Expr::Literal(ScalarValue::Boolean(value), _) => Some(vec![*value == Some(outcome); self.zones]),
            Expr::Not(inner) => Some(self.may_be(inner, !outcome)),
            Expr::IsTrue(inner) if outcome => Some(self.may_be(inner, true)),
            Expr::IsFalse(inner) if outcome => Some(self.may_be(inner, false)),
            Expr::IsNull(value) => self.may_be_null(value, outcome),
            Expr::IsNotNull(value) => self.may_be_null(value, !outcome),
            Expr::Column(_) => compare(&self.bounds_of(condition)?, Operator::Eq, &outcome.into()),
            Expr::Like(like) if like.negated != outcome => self.may_start_like(like),
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
                let needs_both = (*op == Operator::And) == outcome;
                Some(combine(self.may_be(left, outcome), &self.may_be(right, outcome), needs_both))
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let op = if outcome { *op } else { op.negate()? };
                match (left.as_literal(), right.as_literal()) {
                    (_, Some(value)) => self.may_hold(left, &self.bounds_of(left)?, op, value),
                    (Some(value), _) => self.may_hold(right, &self.bounds_of(right)?, op.swap()?, value),
                    _ => None,
                }
            }
            Expr::InList(list) => {
                let bounds = self.bounds_of(&list.expr)?;
                let is_excluded = list.negated == outcome;
                let op = if is_excluded { Operator::NotEq } else { Operator::Eq };
                let mut possible = vec![is_excluded; self.zones];
                for item in &list.list {
                    let with_item = self.may_hold(&list.expr, &bounds, op, item.as_literal()?)?;
                    possible = combine(possible, &with_item, is_excluded);
                }
                Some(possible)
            }
            _ => None,
        }
    }

    /// `bounds` are those of `tested`.
    fn may_hold(&self, tested: &Expr, bounds: &Bounds, op: Operator, value: &ScalarValue) -> Option<Vec<bool>> {
        let mut possible = compare(bounds, op, value)?;
        if let (Some(blooms), Operator::Eq | Operator::IsNotDistinctFrom) = (&self.blooms, op) {
            blooms.rule_out(tested, value, &mut possible);
        }
        Some(possible)
    }

    fn may_be_null(&self, value: &Expr, is_null: bool) -> Option<Vec<bool>> {
        let bounds = self.bounds_of(value)?;
        Some(if is_null { bounds.may_have_nulls } else { bounds.may_have_values })
    }

    /// Uses only the text before the pattern's first special character.
    fn may_start_like(&self, like: &Like) -> Option<Vec<bool>> {
        if like.case_insensitive || like.escape_char.is_some() {
            return None;
        }
        let prefix = like.pattern.as_literal()?.try_as_str()??.split(['%', '_', '\\']).next()?;
        let bounds = self.bounds_of(&like.expr)?;
        let least = bounds.least.as_any().downcast_ref::<StringArray>()?;
        let starts_early =
            least.iter().map(|least| least.is_none_or(|least| least <= prefix || least.starts_with(prefix)));
        Some(combine(starts_early.collect(), &compare(&bounds, Operator::GtEq, &prefix.into())?, true))
    }

    fn bounds_of(&self, value: &Expr) -> Option<Bounds> {
        match (value, Function::of(value)) {
            (Expr::Column(column), _) => self.bounds.get(&*column.name).cloned(),
            (_, Some((Function::Barrier, inner))) => self.bounds_of(inner),
            (_, Some((Function::Canonical, inner))) => mapped(self.bounds_of(inner)?, |values| canonical(values).ok()),
            (Expr::Cast(cast), _) => converted(self.bounds_of(&cast.expr)?, cast.field.data_type()),
            (_, Some((Function::Cast(wanted), inner))) => converted(self.bounds_of(inner)?, wanted),
            _ => None,
        }
    }
}

fn combine(mut possible: Vec<bool>, other: &[bool], needs_both: bool) -> Vec<bool> {
    for (zone, &other) in possible.iter_mut().zip(other) {
        *zone = if needs_both { *zone && other } else { *zone || other };
    }
    possible
}

fn mapped(bounds: Bounds, map: impl Fn(&ArrayRef) -> Option<ArrayRef>) -> Option<Bounds> {
    Some(Bounds { least: map(&bounds.least)?, greatest: map(&bounds.greatest)?, ..bounds })
}

/// A bound that the new type cannot hold becomes unknown.
fn converted(bounds: Bounds, wanted: &DataType) -> Option<Bounds> {
    let found = bounds.least.data_type();
    let is_on_one_clock = |data_type: &DataType| match data_type {
        DataType::Timestamp(_, Some(zone)) => matches!(Zone::parse(zone), Ok(Zone::Fixed(_))),
        other => matches!(other, DataType::Timestamp(..) | DataType::Date32),
    };
    let keeps_order =
        (found.is_numeric() && wanted.is_numeric()) || (is_on_one_clock(found) && is_on_one_clock(wanted));
    if keeps_order { mapped(bounds, |values| convert(values, wanted, true).ok()) } else { None }
}

/// Returns, for each zone, whether `op` may hold between one of its values and `value`.
fn compare(bounds: &Bounds, op: Operator, value: &ScalarValue) -> Option<Vec<bool>> {
    type Kernel = fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>;
    if value.is_null() {
        return None;
    }
    let value = Scalar::new(value.to_array().ok()?);
    let may_hold = |kernel: Kernel, bound: &ArrayRef| -> Option<Vec<bool>> {
        Some(kernel(bound, &value).ok()?.iter().map(|holds| holds != Some(false)).collect())
    };
    let possible = match op {
        Operator::Lt => may_hold(cmp::lt, &bounds.least)?,
        Operator::LtEq => may_hold(cmp::lt_eq, &bounds.least)?,
        Operator::Gt => may_hold(cmp::gt, &bounds.greatest)?,
        Operator::GtEq => may_hold(cmp::gt_eq, &bounds.greatest)?,
        Operator::NotEq => combine(may_hold(cmp::neq, &bounds.least)?, &may_hold(cmp::neq, &bounds.greatest)?, false),
        Operator::Eq | Operator::IsNotDistinctFrom => {
            combine(may_hold(cmp::lt_eq, &bounds.least)?, &may_hold(cmp::gt_eq, &bounds.greatest)?, true)
        }
        _ => return None,
    };
    Some(combine(possible, &bounds.may_have_values, true))
}
