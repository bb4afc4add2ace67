//! Aggregates, over groups or windows. Each is built from DataFusion's, sometimes with a function of their results.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::functions_aggregate::{array_agg, bit_and_or_xor, bool_and_or, count, first_last, grouping};
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment, Sort};
use datafusion::logical_expr::{AggregateUDF, Expr, cast, lit};
use deltaglass_core::{Error, Result, bail};
use itertools::{Itertools, izip};

use super::structs::struct_of;
use super::windows::{self, Window};
use super::{Implementation, Library, arrays, library};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::coercion::require_ordered;
use crate::expr::spark::values::{Type, Value};

/// These aggregates take `WITHIN GROUP (ORDER BY …)`.
const ORDERED: [&str; 5] = ["listagg", "string_agg", "mode", "percentile_cont", "percentile_disc"];

#[derive(Clone, Default)]
pub struct Aggregation {
    pub name: String,
    pub args: Vec<Term>,
    pub is_distinct: bool,
    pub ignores_nulls: bool,
    pub filter: Option<Expr>,
    pub within_group: Vec<SortedBy>,
    /// The order of a sorted subquery's rows, which `first` and `collect_list` follow.
    pub row_order: Vec<Sort>,
    /// The order in which DataFusion is to take the rows.
    pub order: Vec<Sort>,
    pub window: Option<Window>,
}

#[derive(Clone)]
pub struct SortedBy {
    pub value: Term,
    pub is_ascending: bool,
    pub nulls_first: bool,
}

pub fn add(library: &mut Library) {
    library.aggregate("count(any, any...)", count_rows);
    library
        .aggregate("count_if(boolean)", |call| Ok(call.clone().filter_by(call.args[0].expr.clone()).count(lit(1_i64))));
    library.aggregate("bool_and|every(boolean)", |call| Ok(call.of_first(bool_and_or::bool_and_udaf())));
    library.aggregate("bool_or|any|some(boolean)", |call| Ok(call.of_first(bool_and_or::bool_or_udaf())));
    library.aggregate("bit_and(integral)", |call| Ok(call.of_first(bit_and_or_xor::bit_and_udaf())));
    library.aggregate("bit_or(integral)", |call| Ok(call.of_first(bit_and_or_xor::bit_or_udaf())));
    library.aggregate("bit_xor(integral)", |call| Ok(call.of_first(bit_and_or_xor::bit_xor_udaf())));
    library.aggregate("first|first_value|any_value|last|last_value(any, boolean?)", first_or_last);
    library.aggregate("collect_list|array_agg(any)", |call| call.in_row_order().collected(&call.args[0]));
    library.aggregate("collect_set(any)", |call| call.in_row_order().set_of(&call.args[0]));
    library.aggregate("listagg|string_agg(string, string = NULL)", join_texts);
    library.aggregate("listagg|string_agg(binary, binary = NULL)", join_texts);
    library.aggregate("grouping(any)", |call| Ok(Term::new(call.grouping(), Type::Byte)));
    library.aggregate("grouping_id(any...)", |call| Ok(Term::new(call.grouping(), Type::Long)));
}

impl Aggregation {
    pub fn build(mut self) -> Result<Term> {
        if matches!(self.name.as_str(), "count" | "approx_count_distinct") {
            let key = |own: Term| if matches!(own.kind, Type::Collated(_)) { own.into_key() } else { Ok(own) };
            self.args = self.args.into_iter().map(key).try_collect()?;
        }
        if let Some(kind @ Type::Collated(_)) = self.args.first().map(|first| first.kind.clone())
            && matches!(self.name.as_str(), "listagg" | "string_agg")
        {
            if self.is_distinct {
                bail!(Unsupported, "{} with DISTINCT is not supported on {kind}.", self.name);
            }
            self.args[0] = self.args[0].clone().cast(&Type::String)?;
            return self.build()?.cast(&kind);
        }
        let (Call { args, .. }, Implementation::Aggregate(build)) = library().choose(&self.name, self.args)? else {
            return Err(Error::internal(format_args!("{} is not an aggregate", self.name)));
        };
        if !self.within_group.is_empty() && !ORDERED.contains(&self.name.as_str()) {
            bail!(Unsupported, "WITHIN GROUP is not supported for {}.", self.name);
        }
        let can_ignore_nulls = ["first", "last", "any_value", "lag", "lead", "nth_value"];
        if self.ignores_nulls && !can_ignore_nulls.iter().any(|name| self.name.starts_with(name)) {
            bail!(Unsupported, "IGNORE NULLS is not supported for {}.", self.name);
        }
        if self.is_distinct {
            args.iter().try_for_each(|argument| require_ordered(&argument.kind))?;
        }
        build(Self { args, ..self })
    }

    pub fn apply(&self, function: Arc<AggregateUDF>, arguments: Vec<Expr>) -> Expr {
        if let Some(window) = &self.window {
            return window.apply(function.into(), arguments, self);
        }
        let order = self.order.clone();
        let filter = self.filter.clone().map(Box::new);
        let nulls = self.ignores_nulls.then_some(NullTreatment::IgnoreNulls);
        Expr::AggregateFunction(AggregateFunction::new_udf(function, arguments, self.is_distinct, filter, order, nulls))
    }

    /// Applies a function to the first argument, whose type the result keeps.
    pub fn of_first(&self, function: Arc<AggregateUDF>) -> Term {
        Term::new(self.apply(function, vec![self.args[0].expr.clone()]), self.args[0].kind.clone())
    }

    pub fn filter_by(mut self, condition: Expr) -> Self {
        self.filter = self.filter.into_iter().chain([condition]).reduce(Expr::and);
        self
    }

    pub fn ordered_by(&self, order: Vec<Sort>) -> Self {
        Self { order, ..self.clone() }
    }

    fn in_row_order(&self) -> Self {
        self.ordered_by(self.row_order.clone())
    }

    pub fn count(&self, value: Expr) -> Term {
        Term::new(self.apply(count::count_udaf(), vec![value]), Type::Long)
    }

    /// Collects each value that is not null once.
    pub fn set_of(&self, value: &Term) -> Result<Term> {
        let is_plain = value.kind.is_integral() || matches!(value.kind, Type::String | Type::Date);
        if !is_plain || self.window.is_some() || !self.order.is_empty() {
            return Self { is_distinct: true, ..self.clone() }.collected(value);
        }
        let all = Self { is_distinct: false, ..self.clone() };
        Ok(Term::new(all.apply(super::sets::function(), vec![value.expr.clone()]), Type::array(value.kind.clone())))
    }

    /// Collects the values that are not null into an array.
    pub fn collected(&self, value: &Term) -> Result<Term> {
        let is_distinct = self.is_distinct;
        if is_distinct {
            require_ordered(&value.kind)?;
        }
        let all = Self { is_distinct: false, ignores_nulls: false, ..self.clone() };
        let kind = Type::array(value.kind.clone());
        let gathered = Term::new(all.apply(array_agg::array_agg_udaf(), vec![value.expr.clone()]), kind.clone());
        let name = if is_distinct { "distinct_values" } else { "present_values" };
        Ok(Call::new(name, vec![gathered]).rows_with_nulls(kind, move |row| {
            let present = row[0].items().iter().filter(|item| !item.is_null());
            if is_distinct { arrays::distinct(present) } else { present.cloned().collect() }
        }))
    }

    /// DataFusion subtracts the rows that leave a sliding frame from its total, which is inexact for floats.
    pub fn is_sliding(&self) -> bool {
        self.window.as_ref().is_some_and(|window| !window.frame.start_bound.is_unbounded())
    }

    /// Builds a placeholder, which the planner of `GROUP BY` replaces.
    fn grouping(&self) -> Expr {
        let bits = self.apply(grouping::grouping_udaf(), self.args.iter().map(|key| key.expr.clone()).collect());
        cast(bits, if self.name == "grouping" { Type::Byte } else { Type::Long }.arrow())
    }
}

/// With several arguments, `count` counts the rows where none is null.
fn count_rows(mut call: Aggregation) -> Result<Term> {
    if let [only] = &call.args[..] {
        return Ok(call.count(only.expr.clone()));
    }
    let values = call.args.clone();
    for value in &values {
        call = call.filter_by(value.copy()?.expr.is_not_null());
    }
    let row = struct_of((0..values.len()).map(|at| at.to_string()).collect(), values);
    Ok(call.count(if call.is_distinct { row.expr } else { lit(1_i64) }))
}

fn first_or_last(mut call: Aggregation) -> Result<Term> {
    if let Some(flag) = call.args.get(1) {
        call.ignores_nulls |= flag.required_constant("whether to ignore nulls")?.is_true();
    }
    call.is_distinct = false;
    let is_last = call.name.starts_with("last");
    if call.window.is_some() {
        return windows::first_or_last(&call, is_last);
    }
    let function = if is_last { first_last::last_value_udaf() } else { first_last::first_value_udaf() };
    Ok(call.in_row_order().of_first(function))
}

/// `listagg` sorts its own values, since DataFusion would also sort the rows of the other aggregates.
fn join_texts(call: Aggregation) -> Result<Term> {
    let text = call.args[0].clone();
    let separator = call.args[1].required_constant("the separator")?.bytes().to_vec();
    let mut parts = vec![text.clone()];
    for key in &call.within_group {
        parts.push(key.value.clone().into_key()?);
    }
    let row = struct_of((0..parts.len()).map(|at| at.to_string()).collect(), parts);
    let rows = call.in_row_order().filter_by(text.copy()?.expr.is_not_null()).collected(&row)?;
    let keys = call.within_group.iter().map(|key| (key.is_ascending, key.nulls_first)).collect_vec();
    let name = format!("listagg<{separator:?} {keys:?}>");
    let compare = move |left: &&Value, right: &&Value| {
        let cells = izip!(&left.items()[1..], &right.items()[1..], &keys);
        let mut orders = cells.map(|(left, right, (is_ascending, nulls_first))| {
            let rises = if left.is_null() || right.is_null() { nulls_first } else { is_ascending };
            if *rises { left.cmp(right) } else { right.cmp(left) }
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let joined = Call::new(&name, vec![rows]).rows(Type::Binary, move |row| {
        let texts = row[0].items().iter().sorted_by(&compare).map(|parts| parts.items()[0].bytes()).collect_vec();
        (!texts.is_empty()).then(|| texts.join(&separator[..]))
    });
    joined.cast(&text.kind)
}
