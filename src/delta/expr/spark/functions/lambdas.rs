//! Functions that take lambdas. A lambda's body runs once per batch, on a column for each parameter.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{Field, Schema, SchemaRef};
use deltalake::datafusion::common::DFSchema;
use deltalake::datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use deltalake::datafusion::logical_expr::{ColumnarValue, Expr, ident};
use deltalake::datafusion::physical_plan::PhysicalExpr;
use itertools::Itertools;

use super::structs::{map_of, map_type};
use crate::delta::expr::spark::kernel::{Call, check_bytes, each_row};
use crate::delta::expr::spark::term::Term;
use crate::delta::expr::spark::values::coercion::common;
use crate::delta::expr::spark::values::columns::{column_of, values_of};
use crate::delta::expr::spark::values::{Type, Value};
use crate::delta::expr::{self, semantics};
use crate::delta::{Result, bail};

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
    /// As many as it names, of those that it was offered.
    pub parameters: Vec<Term>,
    /// The columns and aggregates around it that the body reads.
    pub captured: Vec<Term>,
    pub body: Term,
}

/// Resolves a call's lambda, given its position among them and the types that its parameters may have.
pub type Bind<'a> = &'a mut dyn FnMut(usize, &[Type]) -> Result<Lambda>;

/// The arguments of each call of a lambda, for one row.
type Calls = Vec<Vec<Value>>;

pub fn apply(mut call: Call, lambdas: usize, bind: Bind<'_>) -> Result<Term> {
    let first = call.kind(0);
    let element = first.element();
    let kinds: Vec<Type> = call.args.iter().map(|argument| argument.kind.clone()).collect();
    match (call.name.as_str(), &kinds[..], lambdas) {
        ("aggregate" | "reduce", [Type::Array(_), _], 1 | 2) => fold(call, lambdas == 2, bind),
        ("transform", [Type::Array(_)], 1) => {
            let lambda = bind(0, &[element, Type::Int])?;
            mapped(call, Type::array(lambda.body.kind.clone()), lambda, elements, |_, results| Ok(results.into()))
        }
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
    let find =
        |map: &Value, key: &Value| map.entries().iter().find(|(own, _)| own == key).map(|(_, value)| value.clone());
    Ok(all_keys(row).map(|key| vec![key.clone(), find(&row[0], &key).into(), find(&row[1], &key).into()]).collect())
}

fn with_all_keys(row: &[Value], values: Vec<Value>) -> Result<Value> {
    Ok(Value::Map(all_keys(row).zip(values).collect()))
}

fn all_pairs(row: &[Value]) -> Result<Calls> {
    let items = row[0].items();
    check_bytes(items.len().saturating_mul(2 * row[0].weight()))?;
    Ok((0..items.len())
        .flat_map(|later| items[..later].iter().map(move |item| vec![items[later].clone(), item.clone()]))
        .collect())
}

/// By insertion, with the answers to [`all_pairs`].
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

/// An `OR` if true decides, and else an `AND`.
fn decided(results: &[Value], decisive: bool) -> Value {
    if results.contains(&decisive.into()) {
        decisive.into()
    } else {
        (!results.contains(&Value::Null)).then_some(!decisive).into()
    }
}

/// A lambda that is ready to run. The columns that it captures are further arguments of its function's call.
struct Closure {
    body: Arc<dyn PhysicalExpr>,
    /// Its parameters, and then what it captures.
    input: SchemaRef,
    parameters: usize,
    first_captured: usize,
}

impl Closure {
    /// Also gives the body, in terms of its own input.
    fn new(lambda: Lambda, call: &mut Call) -> Result<(Self, Expr)> {
        if lambda.body.expr.is_volatile() {
            bail!(Unsupported, "a random value inside a lambda is not supported.");
        }
        let inputs: Vec<&Term> = lambda.parameters.iter().chain(&lambda.captured).collect();
        let fields = inputs.iter().enumerate().map(|(at, input)| Field::new(at.to_string(), input.kind.arrow(), true));
        let input = Arc::new(Schema::new(fields.collect_vec()));
        let numbered = lambda.body.expr.clone().transform_down(|part| {
            Ok(match inputs.iter().position(|input| input.expr == part) {
                Some(at) => Transformed::new(ident(at.to_string()), true, TreeNodeRecursion::Jump),
                None => Transformed::no(part),
            })
        });
        let schema = DFSchema::try_from(input.clone())?;
        let numbered = semantics::expression(numbered?.data, &schema)?;
        let body = expr::planner().create_physical_expr(numbered.clone(), &schema)?;
        let closure = Self { body, input, parameters: lambda.parameters.len(), first_captured: call.args.len() };
        call.args.extend(lambda.captured);
        Ok((closure, numbered))
    }

    /// `rows` says which row of `arguments` each call belongs to.
    fn run(&self, calls: &Calls, rows: Vec<u32>, arguments: &[ColumnarValue]) -> Result<Vec<Value>> {
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        let rows = UInt32Array::from(rows);
        let mut columns: Vec<ArrayRef> = Vec::new();
        for (at, field) in self.input.fields().iter().enumerate() {
            columns.push(
                match at.checked_sub(self.parameters).map(|captured| &arguments[self.first_captured + captured]) {
                    None => column_of(&calls.iter().map(|call| &call[at]).collect_vec(), field.data_type())?,
                    Some(ColumnarValue::Array(column)) => take(column, &rows, None)?,
                    Some(constant) => constant.to_array(calls.len())?,
                },
            );
        }
        let options = RecordBatchOptions::new().with_row_count(Some(calls.len()));
        let batch = RecordBatch::try_new_with_options(self.input.clone(), columns, &options)?;
        values_of(&self.body.evaluate(&batch)?.into_array(calls.len())?)
    }
}

/// Calls the lambda as `prepare` says, and has `finish` make each row's value from the results.
fn mapped(
    mut call: Call,
    result: Type,
    lambda: Lambda,
    prepare: fn(&[Value]) -> Result<Calls>,
    finish: fn(&[Value], Vec<Value>) -> Result<Value>,
) -> Result<Term> {
    let may_fail = lambda.body.may_fail();
    let own = call.args.len();
    let (closure, body) = Closure::new(lambda, &mut call)?;
    let data_type = result.arrow();
    let run = move |arguments: &[ColumnarValue], rows: usize| {
        let mut calls = Calls::new();
        let mut owners = Vec::new();
        let mut counts = Vec::new();
        let inputs = each_row(&arguments[..own], rows, |row| {
            let is_null = row.iter().any(Value::is_null);
            let own_calls = if is_null { Calls::new() } else { prepare(row)? };
            owners.extend(std::iter::repeat_n(counts.len() as u32, own_calls.len()));
            counts.push(own_calls.len());
            calls.extend(own_calls);
            check_bytes(calls.len() * size_of::<Value>())?;
            Ok((!is_null).then(|| row.to_vec()).into())
        })?;
        let mut results = closure.run(&calls, owners, arguments)?.into_iter();
        let mut values = Vec::new();
        for (row, count) in inputs.iter().zip(counts) {
            values.push(if row.is_null() {
                Value::Null
            } else {
                finish(row.items(), results.by_ref().take(count).collect())?
            });
        }
        column_of(&Vec::from_iter(&values), &data_type)
    };
    Ok(call.kernel(result, may_fail, vec![body], Box::new(run)))
}

/// `aggregate`: one round for the first element of every array, one for the second, and so on.
fn fold(mut call: Call, has_finish: bool, bind: Bind<'_>) -> Result<Term> {
    let state = call.kind(1);
    let merge = bind(0, &[state.clone(), call.kind(0).element()])?;
    if merge.body.kind != state {
        bail!(
            Invalid,
            "{} starts with {state}, and its lambda gives {}.",
            call.name,
            merge.body.kind,
            hint = "Cast the start."
        );
    }
    let finish = has_finish.then(|| bind(1, std::slice::from_ref(&state))).transpose()?;
    let result = finish.as_ref().map_or(state, |finish| finish.body.kind.clone());
    let (merge, merge_body) = Closure::new(merge, &mut call)?;
    let (finish, finish_body) = finish.map(|finish| Closure::new(finish, &mut call)).transpose()?.unzip();
    let data_type = result.arrow();
    let run = move |arguments: &[ColumnarValue], rows: usize| {
        let arrays = values_of(&arguments[0].to_array(rows)?)?;
        let mut states = each_row(&arguments[..2], rows, |row| Ok((!row[0].is_null()).then(|| row[1].clone()).into()))?;
        let longest = arrays.iter().map(|array| array.items().len()).max().unwrap_or(0);
        let rounds = (0..longest).map(|at| (&merge, Some(at))).chain(finish.as_ref().map(|finish| (finish, None)));
        for (closure, at) in rounds {
            let takes_part = |row: &usize| at.map_or(!arrays[*row].is_null(), |at| at < arrays[*row].items().len());
            let owners: Vec<usize> = (0..rows).filter(takes_part).collect();
            let call = |&row: &usize| vec![states[row].clone(), at.map(|at| arrays[row].items()[at].clone()).into()];
            let calls = owners.iter().map(call).collect();
            let results = closure.run(&calls, owners.iter().map(|&row| row as u32).collect(), arguments)?;
            for (row, state) in owners.into_iter().zip(results) {
                states[row] = state;
            }
        }
        column_of(&Vec::from_iter(&states), &data_type)
    };
    Ok(call.kernel(result, true, [merge_body].into_iter().chain(finish_body).collect(), Box::new(run)))
}
