//! The least and greatest values, and the rows that hold them.

use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::functions_aggregate::{first_last, min_max};
use datafusion::logical_expr::ColumnarValue;
use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::aggregates::Aggregation;
use super::conditions::extreme;
use super::structs::struct_of;
use super::{Library, extreme_rows};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

/// This is Spark's limit.
const MAX_COUNT: i64 = 100_000;

pub fn add(library: &mut Library) {
    library.aggregate("min|max(any)", least_or_greatest);
    library.aggregate("min_by|max_by(any, any)", |call| at_extreme(&call, &call.args[0], &call.args[1]));
    library.aggregate("min_by|max_by(any, any, int)", at_extremes);
}

fn least_or_greatest(call: Aggregation) -> Result<Term> {
    let value = &call.args[0];
    if value.kind.is_nested() || matches!(value.kind, Type::Variant | Type::Collated(_) | Type::CalendarInterval) {
        return at_extreme(&call, value, value);
    }
    let call = Aggregation { is_distinct: false, ..call };
    Ok(call.of_first(if call.name == "min" { min_max::min_udaf() } else { min_max::max_udaf() }))
}

/// Leaves out the rows whose key is null.
fn keyed(call: &Aggregation, key: &Term) -> Aggregation {
    Aggregation { is_distinct: false, ..call.clone() }.filter_by(key.expr.clone().is_not_null())
}

/// Collects the rows as pairs of a key and a value.
fn pairs(call: &Aggregation, value: &Term, key: &Term) -> Result<Term> {
    keyed(call, key).collected(&struct_of(vec!["key".into(), "value".into()], vec![key.clone(), value.clone()]))
}

/// Gives `value` in the row where `key` is least or greatest.
fn at_extreme(call: &Aggregation, value: &Term, key: &Term) -> Result<Term> {
    let key = key.clone().into_key()?;
    let is_least = call.name.starts_with("min");
    if call.window.is_some() {
        return Ok(Call::new(&call.name, vec![pairs(call, value, &key)?]).rows(value.kind.clone(), move |row| {
            let keys = row[0].items().iter().map(|pair| pair.items()[0].clone()).collect_vec();
            let wanted = extreme(&keys, is_least);
            row[0].items().iter().rfind(|pair| pair.items()[0] == wanted).map(|pair| pair.items()[1].clone())
        }));
    }
    let has_fixed_width = (value.kind.is_numeric() || value.kind.is_datetime()) && value.kind.arrow().is_primitive();
    if has_fixed_width && let Some(number) = as_number(&key)? {
        let call = Aggregation { is_distinct: false, ..call.clone() };
        let winner = call.apply(extreme_rows::function(is_least), vec![value.expr.clone(), number.expr]);
        return Ok(Term::new(winner, value.kind.clone()));
    }
    let sorted = keyed(call, &key).ordered_by(vec![key.expr.sort(is_least, is_least)]);
    Ok(Term::new(sorted.apply(first_last::first_value_udaf(), vec![value.expr.clone()]), value.kind.clone()))
}

/// Returns a `bigint` that has the key's order, if the key is a whole number, a date or a time.
fn as_number(key: &Term) -> Result<Option<Term>> {
    if key.kind.is_integral() {
        return key.clone().cast(&Type::Long).map(Some);
    }
    let count = |arguments: &[ColumnarValue], rows: usize| Ok(cast(&arguments[0].to_array(rows)?, &DataType::Int64)?);
    Ok(key
        .kind
        .is_datetime()
        .then(|| Call::new("as_count", vec![key.clone()]).kernel(Type::Long, false, Vec::new(), Box::new(count))))
}

/// Gives the values of several such rows, the most extreme first.
fn at_extremes(call: Aggregation) -> Result<Term> {
    let count @ 1..=MAX_COUNT = call.args[2].required_constant("the number of values")?.int() else {
        bail!(Invalid, "{} gives 1 to 100,000 values.", call.name);
    };
    let is_least = call.name.starts_with("min");
    let pairs = pairs(&call, &call.args[0], &call.args[1].clone().into_key()?)?;
    let name = format!("{}<{count}>", call.name);
    Ok(Call::new(&name, vec![pairs]).rows(Type::array(call.args[0].kind.clone()), move |row| {
        let sorted = row[0].items().iter().map(Value::items).sorted_by(|left, right| match is_least {
            true => left[0].cmp(&right[0]),
            false => right[0].cmp(&left[0]),
        });
        let values = sorted.take(count as usize).map(|pair| pair[1].clone()).collect_vec();
        (!values.is_empty()).then_some(values)
    }))
}
