//! The functions that exist only over a window.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::expr::{NullTreatment, Sort, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{Expr, WindowFrame, WindowFunctionDefinition, WindowUDF, lit};
use deltaglass_core::{Result, bail};

use super::Library;
use super::aggregates::Aggregation;
use super::conditions::choose;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::Type;

#[derive(Clone)]
pub struct Window {
    pub partition: Vec<Expr>,
    pub order: Vec<Sort>,
    pub frame: WindowFrame,
}

impl Window {
    pub fn apply(&self, fun: WindowFunctionDefinition, args: Vec<Expr>, call: &Aggregation) -> Expr {
        let params = WindowFunctionParams {
            args,
            partition_by: self.partition.clone(),
            order_by: self.order.clone(),
            window_frame: self.frame.clone(),
            filter: call.filter.clone().map(Box::new),
            null_treatment: call.ignores_nulls.then_some(NullTreatment::IgnoreNulls),
            distinct: call.is_distinct,
        };
        WindowFunction { fun, params }.into()
    }
}

pub fn add(library: &mut Library) {
    library.aggregate("row_number()", |call| ranked(&call, row_number::row_number_udwf(), Vec::new(), Type::Int));
    library.aggregate("rank(any...)", |call| ranked(&call, rank::rank_udwf(), Vec::new(), Type::Int));
    library.aggregate("dense_rank(any...)", |call| ranked(&call, rank::dense_rank_udwf(), Vec::new(), Type::Int));
    library
        .aggregate("percent_rank(any...)", |call| ranked(&call, rank::percent_rank_udwf(), Vec::new(), Type::Double));
    library.aggregate("cume_dist()", |call| ranked(&call, cume_dist::cume_dist_udwf(), Vec::new(), Type::Double));
    library
        .aggregate("ntile(int = 1)", |call| ranked(&call, ntile::ntile_udwf(), vec![positive(&call, 0)?], Type::Int));
    library.aggregate("lag|lead(any, int = 1, any = NULL)", shifted);
    library.aggregate("nth_value(any, int)", |call| {
        let arguments = vec![call.args[0].expr.clone(), positive(&call, 1)?];
        let value = sorted_window(&call)?.apply(nth_value::nth_value_udwf().into(), arguments, &call);
        Ok(Term::new(value, call.args[0].kind.clone()))
    });
}

fn positive(call: &Aggregation, at: usize) -> Result<Expr> {
    match call.args[at].required_constant("the number")?.int() {
        number @ 1.. => Ok(lit(number)),
        _ => bail!(Invalid, "{} takes a number from 1 up.", call.name),
    }
}

fn sorted_window(call: &Aggregation) -> Result<&Window> {
    if call.filter.is_some() {
        bail!(Unsupported, "FILTER is not supported for {}.", call.name);
    }
    match &call.window {
        Some(window) if !window.order.is_empty() => Ok(window),
        _ => bail!(Invalid, "{} needs a sorted window.", call.name, hint = "Add OVER (ORDER BY …)."),
    }
}

/// Applies a window function that ignores its frame.
fn unframed(call: &Aggregation, function: Arc<WindowUDF>, arguments: Vec<Expr>) -> Result<Expr> {
    let window = Window { frame: WindowFrame::new(Some(true)), ..sorted_window(call)?.clone() };
    Ok(window.apply(function.into(), arguments, call))
}

fn ranked(call: &Aggregation, function: Arc<WindowUDF>, arguments: Vec<Expr>, result: Type) -> Result<Term> {
    Ok(Term::with_layout_cast(unframed(call, function, arguments)?, result))
}

fn shifted(call: Aggregation) -> Result<Term> {
    let value = call.args[0].clone();
    let offset = call.args[1].required_constant("the offset")?.int();
    if offset == 0 {
        return Ok(value);
    }
    let function = if (call.name == "lag") == (offset > 0) { lead_lag::lag_udwf() } else { lead_lag::lead_udwf() };
    let shift = |value: Expr| unframed(&call, function.clone(), vec![value, lit(offset.abs())]);
    let found = Term::new(shift(value.expr)?, value.kind.clone());
    if call.args[2].kind == Type::Null {
        return Ok(found);
    }
    // DataFusion takes only a constant as the default. A row that exists shifts this marker along.
    let marker = if call.ignores_nulls { found.expr.clone() } else { shift(lit(ScalarValue::from(true)))? };
    choose(vec![Term::condition(marker.is_not_null()), found, call.args[2].clone().cast(&value.kind)?])
}

pub fn first_or_last(call: &Aggregation, is_last: bool) -> Result<Term> {
    let Some(window) = call.window.as_ref().filter(|_| call.filter.is_none()) else {
        bail!(Unsupported, "FILTER is not supported for {} over a window.", call.name);
    };
    let function = if is_last { nth_value::last_value_udwf() } else { nth_value::first_value_udwf() };
    Ok(Term::new(window.apply(function.into(), vec![call.args[0].expr.clone()], call), call.args[0].kind.clone()))
}
