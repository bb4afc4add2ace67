//! An expression that DataFusion can run, with the type that Spark gives it.

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, cast, lit};
use deltaglass_core::{Result, bail};

use super::kernel::{self, Call};
use super::session;
use super::values::coercion::{common, require_computable, require_ordered};
use super::values::columns::{column_of, values_of};
use super::values::{Type, Value, casts, decimals};
use crate::expr;
use crate::expr::limits::{MAX_NESTING, MAX_TOKENS, too_nested};
use crate::expr::semantics::{self, is_arithmetic};

#[derive(Debug, Clone)]
pub struct Term {
    pub expr: Expr,
    pub kind: Type,
    /// The name is set for a column, a field or an alias.
    pub name: Option<String>,
    /// The length is set for a `char` column.
    pub char_length: Option<usize>,
    /// Whether the term is a literal in the SQL text, and not a constant that was computed.
    pub is_sql_literal: bool,
}

impl Term {
    pub fn new(expr: Expr, kind: Type) -> Self {
        Self { expr, kind, name: None, char_length: None, is_sql_literal: false }
    }

    pub fn condition(expr: Expr) -> Self {
        Self::new(expr, Type::Boolean)
    }

    pub fn literal(value: impl Into<Value>, kind: Type) -> Result<Self> {
        let column = column_of(&[&value.into().fitted(&kind)?], &kind.arrow())?;
        Ok(Self::new(lit(ScalarValue::try_from_array(&column, 0)?), kind))
    }

    pub fn null(kind: Type) -> Result<Self> {
        Self::literal(Value::Null, kind)
    }

    pub fn as_literal(&self) -> Option<Value> {
        values_of(&self.expr.as_literal()?.to_array().ok()?).ok()?.pop()
    }

    /// Evaluates the term, if its value is the same for every row.
    pub fn constant(&self) -> Result<Option<Value>> {
        if let Some(value) = self.as_literal() {
            return Ok(Some(value));
        }
        if self.contains(is_input) || self.expr.is_volatile() {
            return Ok(None);
        }
        let no_input = DFSchema::empty();
        let expression = semantics::expression(self.expr.clone(), &no_input)?;
        let options = RecordBatchOptions::new().with_row_count(Some(1));
        let one_row = RecordBatch::try_new_with_options(Schema::empty().into(), Vec::new(), &options)?;
        let outcome = expr::planner().create_physical_expr(expression, &no_input)?.evaluate(&one_row)?;
        Ok(values_of(&outcome.into_array(1)?)?.pop())
    }

    pub fn required_constant(&self, what: &str) -> Result<Value> {
        match self.constant()? {
            Some(value) => Ok(value),
            None => bail!(Invalid, "{what} must be a constant."),
        }
    }

    /// The term's precision and scale beside a decimal. An integer literal has only the digits that it shows.
    pub fn decimal_shape(&self) -> Option<(i32, i32)> {
        match (&self.kind, self.as_literal()) {
            (Type::Short | Type::Int | Type::Long, Some(Value::Int(number))) if self.is_sql_literal => {
                Some((number.unsigned_abs().to_string().len() as i32, 0))
            }
            (kind, _) => decimals::shape(kind),
        }
    }

    pub fn contains(&self, test: impl Fn(&Expr) -> bool) -> bool {
        self.expr.exists(|part| Ok(test(part))).unwrap_or(false)
    }

    pub fn may_fail(&self) -> bool {
        self.contains(|part| match part {
            Expr::BinaryExpr(binary) => is_arithmetic(binary.op),
            other => kernel::may_fail(other),
        })
    }

    /// Clones a term that will be evaluated twice, and refuses a random one.
    pub fn copy(&self) -> Result<Self> {
        if self.expr.is_volatile() {
            bail!(Unsupported, "a random value would be drawn twice here.", hint = "Select it in a subquery first.");
        }
        self.check_size()?;
        Ok(self.clone())
    }

    /// DataFusion takes cubic time to plan calls inside calls.
    pub fn check_size(&self) -> Result<()> {
        let mut parts = vec![(&self.expr, 0)];
        for _ in 0..=MAX_TOKENS {
            let Some((part, calls)) = parts.pop() else { return Ok(()) };
            if calls > MAX_NESTING {
                return Err(too_nested());
            }
            let calls = calls + usize::from(!matches!(part, Expr::BinaryExpr(_)));
            part.apply_children(|child| {
                parts.push((child, calls));
                Ok(TreeNodeRecursion::Continue)
            })?;
        }
        bail!(
            OverLimit,
            "an expression has more than {MAX_TOKENS} terms once each BETWEEN and coalesce is written out, which is \
             deltaglass's limit.",
            hint = "Write coalesce(a, b, c) in place of one call inside another."
        )
    }

    pub fn cast(self, to: &Type) -> Result<Self> {
        self.convert(to, false)
    }

    pub fn convert(self, to: &Type, is_try: bool) -> Result<Self> {
        let from = self.kind.clone();
        if from == *to {
            return Ok(self);
        }
        if !casts::is_allowed(&from, to) {
            require_computable(&from)?;
            bail!(Invalid, "a value of type {from} cannot be cast to {to}.");
        }
        let is_text = |kind: &Type| matches!(kind, Type::String | Type::Collated(_));
        if matches!(from, Type::Opaque(..)) || (is_text(&from) && is_text(to)) {
            return Ok(Self::new(self.expr, to.clone()));
        }
        if self.expr.as_literal().is_none() && arrow_agrees(&from, to) && !(is_try && from == Type::Date) {
            return Ok(Self::new(cast(self.expr, to.arrow()), to.clone()));
        }
        let call = Call::new(&format!("{}_to<{to}>", if is_try { "lenient_cast" } else { "cast" }), vec![self]);
        let wanted = to.clone();
        Ok(call.rows(to.clone(), move |row| casts::cast(&row[0], &from, &wanted, is_try)))
    }

    /// Wraps a result of DataFusion's whose type differs from ours only in its layout.
    pub fn with_layout_cast(expr: Expr, kind: Type) -> Self {
        Self::new(cast(expr, kind.arrow()), kind)
    }

    /// Returns a term whose plain order is this one's order. Only collated text has another.
    pub fn into_key(self) -> Result<Self> {
        let key = match self.kind {
            Type::Collated(collation) => Call::new(&format!("collation_key<{collation}>"), vec![self])
                .rows(Type::String, move |row| collation.key(row[0].text())),
            _ => self,
        };
        require_ordered(&key.kind)?;
        Ok(key)
    }

    pub fn into_condition(self) -> Result<Self> {
        if !matches!(self.kind, Type::Boolean | Type::Null) {
            bail!(
                Invalid,
                "this is a {}, not a condition.",
                self.kind,
                hint = "Compare it with something, as in `id = 7`."
            );
        }
        self.cast(&Type::Boolean)
    }
}

/// Whether a part's value comes from the rows around an expression, and not from its operands.
pub fn is_input(part: &Expr) -> bool {
    matches!(
        part,
        Expr::Column(_) | Expr::OuterReferenceColumn(..) | Expr::AggregateFunction(_) | Expr::WindowFunction(_)
    ) || is_subquery(part)
}

pub fn is_subquery(part: &Expr) -> bool {
    matches!(part, Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_))
}

/// Casts the terms to the one type that holds them all.
pub fn unified(terms: Vec<Term>) -> Result<Vec<Term>> {
    let kind = common(terms.iter().map(|term| &term.kind))?;
    terms.into_iter().map(|term| term.cast(&kind)).collect()
}

/// Whether Arrow's cast gives Spark's answer. Such casts run on whole columns, and files can be skipped through them.
fn arrow_agrees(from: &Type, to: &Type) -> bool {
    if let (Some((precision, scale)), Some((wanted_precision, wanted_scale))) =
        (decimals::shape(from), decimals::shape(to))
    {
        let widens = wanted_scale >= scale && wanted_precision - wanted_scale >= precision - scale;
        return widens && (from.is_integral() || !to.is_integral());
    }
    let needs_zone = !session::is_utc() && [from, to].contains(&&Type::Timestamp);
    (from.is_numeric() && *to == Type::Double) || (from.is_datetime() && to.is_datetime() && !needs_zone)
}
