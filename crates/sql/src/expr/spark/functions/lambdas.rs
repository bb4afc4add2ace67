//! Functions that take lambdas.

use std::collections::BTreeSet;

use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::closures::{fold, mapped, transformed};
use super::structs::{map_of, map_type};
use crate::expr::spark::kernel::{Call, check_bytes};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::coercion::common;
use crate::expr::spark::values::{Type, Value};

pub const NAMES: [&str; 11] = [
    "aggregate",
    "exists",
    "filter",
    "forall",
    "map_filter",
    "map_zip_with",
    "reduce",
    "transform",
    "transform_keys",
    "transform_values",
    "zip_with",
];

pub struct Lambda {
    /// The parameters that the lambda names, which may be fewer than it was offered.
    pub parameters: Vec<Term>,
    /// The columns and aggregates around it that the body reads.
    pub captured: Vec<Term>,
    pub body: Term,
}

/// Resolves a call's lambda, given its position among them and the types that its parameters may have.
pub type Bind<'a> = &'a mut dyn FnMut(usize, &[Type]) -> Result<Lambda>;

/// The arguments of each call of a lambda, for one row.
pub type Calls = Vec<Vec<Value>>;

pub fn apply(mut call: Call, lambdas: usize, bind: Bind<'_>) -> Result<Term> {
    let first = call.kind(0);
    let element = first.element();
    let kinds = call.kinds();
    match (call.name.as_str(), &kinds[..], lambdas) {
        ("aggregate" | "reduce", [Type::Array(_), _], 1 | 2) => fold(call, lambdas == 2, bind),
        ("transform", [Type::Array(_)], 1) => transformed(call, bind(0, &[element, Type::Int])?),
        ("filter", [Type::Array(_)], 1) => {
            let lambda = condition(bind(0, &[element, Type::Int])?)?;
            mapped(call, first, lambda, elements, |row, results| Ok(passing(row[0].items(), &results).into()))
        }
        ("exists", [Type::Array(_)], 1) => {
            mapped(call, Type::Boolean, condition(bind(0, &[element])?)?, elements, |_, results| {
                Ok(decided(&results, true))
            })
        }
        ("forall", [Type::Array(_)], 1) => {
            mapped(call, Type::Boolean, condition(bind(0, &[element])?)?, elements, |_, results| {
                Ok(decided(&results, false))
            })
        }
        ("array_sort", [Type::Array(_)], 1) => {
            let lambda = bind(0, &[element.clone(), element])?;
            if lambda.body.kind != Type::Int {
                bail!(Invalid, "the lambda of array_sort must give an int, not {}.", lambda.body.kind);
            }
            mapped(call, first, lambda, all_pairs, sorted)
        }
        ("zip_with", [Type::Array(_), Type::Array(other)], 1) => {
            let lambda = bind(0, &[element, Type::clone(other)])?;
            mapped(call, Type::array(lambda.body.kind.clone()), lambda, zipped, |_, results| Ok(results.into()))
        }
        ("map_filter", [Type::Map(..)], 1) => {
            let lambda = condition(bind(0, &[first.key(), element])?)?;
            mapped(call, first, lambda, entries, |row, results| Ok(passing(row[0].entries(), &results).into()))
        }
        ("transform_keys", [Type::Map(..)], 1) => {
            let lambda = bind(0, &[first.key(), element.clone()])?;
            mapped(call, map_type(lambda.body.kind.clone(), element)?, lambda, entries, |row, keys| {
                map_of(keys.into_iter().zip(row[0].entries().iter().map(|(_, value)| value.clone())).collect())
            })
        }
        ("transform_values", [Type::Map(..)], 1) => {
            let lambda = bind(0, &[first.key(), element])?;
            mapped(call, Type::map(first.key(), lambda.body.kind.clone()), lambda, entries, with_all_keys)
        }
        ("map_zip_with", [Type::Map(..), other @ Type::Map(..)], 1) => {
            let key = common([&first.key(), &other.key()])?;
            call.cast(0, &Type::map(key.clone(), element.clone()))?;
            call.cast(1, &Type::map(key.clone(), other.element()))?;
            let lambda = bind(0, &[key.clone(), element, other.element()])?;
            mapped(call, Type::map(key, lambda.body.kind.clone()), lambda, zipped_by_key, with_all_keys)
        }
        (name, ..) => bail!(Invalid, "{name} does not take ({}) with {lambdas} lambda(s).", kinds.iter().join(", ")),
    }
}

fn condition(lambda: Lambda) -> Result<Lambda> {
    Ok(Lambda { body: lambda.body.into_condition()?, ..lambda })
}

fn elements(row: &[Value]) -> Result<Calls> {
    Ok(row[0].items().iter().enumerate().map(|(at, item)| vec![item.clone(), at.into()]).collect())
}

fn entries(row: &[Value]) -> Result<Calls> {
    Ok(row[0].entries().iter().map(|(key, value)| vec![key.clone(), value.clone()]).collect())
}

fn zipped(row: &[Value]) -> Result<Calls> {
    let longest = row[0].items().len().max(row[1].items().len());
    Ok((0..longest).map(|at| row.iter().map(|side| side.items().get(at).cloned().into()).collect()).collect())
}

fn all_keys(maps: &[Value]) -> impl Iterator<Item = Value> {
    let mut seen = BTreeSet::new();
    maps.iter().flat_map(Value::entries).map(|(key, _)| key).filter(move |key| seen.insert(*key)).cloned()
}

fn zipped_by_key(row: &[Value]) -> Result<Calls> {
    let find = |map: &Value, key: &Value| map.map_get(key).cloned();
    Ok(all_keys(row).map(|key| vec![key.clone(), find(&row[0], &key).into(), find(&row[1], &key).into()]).collect())
}

fn with_all_keys(row: &[Value], values: Vec<Value>) -> Result<Value> {
    Ok(Value::Map(all_keys(row).zip(values).collect()))
}

fn all_pairs(row: &[Value]) -> Result<Calls> {
    let items = row[0].items();
    check_bytes(items.len().saturating_mul(2 * row[0].byte_size()))?;
    Ok((0..items.len())
        .flat_map(|later| items[..later].iter().map(move |item| vec![items[later].clone(), item.clone()]))
        .collect())
}

/// Sorts by insertion. `orders` holds the lambda's results for [`all_pairs`].
fn sorted(row: &[Value], orders: Vec<Value>) -> Result<Value> {
    if orders.contains(&Value::Null) {
        bail!(Invalid, "the lambda of array_sort gave null.");
    }
    let mut places: Vec<usize> = Vec::new();
    for later in 0..row[0].items().len() {
        let answers = &orders[later * later.saturating_sub(1) / 2..];
        places.insert(places.partition_point(|&earlier| answers[earlier].int() >= 0), later);
    }
    Ok(places.into_iter().map(|at| row[0].items()[at].clone()).collect())
}

fn passing<T: Clone>(items: &[T], results: &[Value]) -> Vec<T> {
    items.iter().zip(results).filter(|(_, passes)| passes.is_true()).map(|(item, _)| item.clone()).collect()
}

/// Combines the results with `OR` if `decisive` is true, and with `AND` otherwise.
fn decided(results: &[Value], decisive: bool) -> Value {
    if results.contains(&decisive.into()) {
        decisive.into()
    } else {
        (!results.contains(&Value::Null)).then_some(!decisive).into()
    }
}
