//! Runs a lambda: once per batch, on a column for each of its parameters.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Int32Array, ListArray, RecordBatch, RecordBatchOptions, UInt32Array, new_empty_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{cast, take};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{ColumnarValue, Expr, ident};
use datafusion::physical_plan::PhysicalExpr;
use deltaglass_core::types::list_element;
use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::lambdas::{Bind, Calls, Lambda};
use crate::expr::spark::kernel::{Call, check_bytes, each_row};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::columns::{column_of, values_of};
use crate::expr::spark::values::{Type, Value};
use crate::expr::{self, semantics};

/// A lambda that is ready to run. The columns that it captures are further arguments of its function's call.
struct Closure {
    body: Arc<dyn PhysicalExpr>,
    /// The input holds the parameters, and then the captured columns.
    input: SchemaRef,
    parameters: usize,
    first_captured: usize,
}

impl Closure {
    /// Also returns the body, rewritten to read the closure's input.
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
        let column =
            |at: usize| column_of(&calls.iter().map(|call| &call[at]).collect_vec(), self.input.field(at).data_type());
        values_of(&self.on_columns((0..self.parameters).map(column).try_collect()?, rows, arguments)?)
    }

    /// `columns` hold the parameters.
    fn on_columns(&self, mut columns: Vec<ArrayRef>, rows: Vec<u32>, arguments: &[ColumnarValue]) -> Result<ArrayRef> {
        let rows = UInt32Array::from(rows);
        for captured in &arguments[self.first_captured..][..self.input.fields().len() - self.parameters] {
            columns.push(match captured {
                ColumnarValue::Array(column) => take(column, &rows, None)?,
                constant => constant.to_array(rows.len())?,
            });
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        let batch = RecordBatch::try_new_with_options(self.input.clone(), columns, &options)?;
        Ok(self.body.evaluate(&batch)?.into_array(rows.len())?)
    }
}

/// Calls the lambda as `prepare` says, and has `finish` make each row's value from the results.
pub fn mapped(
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
            let own_results = results.by_ref().take(count).collect();
            values.push(if row.is_null() { Value::Null } else { finish(row.items(), own_results)? });
        }
        column_of(&Vec::from_iter(&values), &data_type)
    };
    Ok(call.kernel(result, may_fail, vec![body], Box::new(run)))
}

/// Runs `transform`, whose lambda takes the elements as the column that they already are.
pub fn transformed(mut call: Call, lambda: Lambda) -> Result<Term> {
    let element = lambda.body.kind.clone();
    let may_fail = lambda.body.may_fail();
    let (closure, body) = Closure::new(lambda, &mut call)?;
    let data_type = element.arrow();
    let run = move |arguments: &[ColumnarValue], rows: usize| -> Result<ArrayRef> {
        let lists = arguments[0].to_array(rows)?;
        let lists = lists.as_list::<i32>();
        // A null array may still hold elements, on which the lambda must not fail.
        let lengths =
            lists.offsets().lengths().enumerate().map(|(row, length)| if lists.is_valid(row) { length } else { 0 });
        let offsets = OffsetBuffer::<i32>::from_lengths(lengths);
        let (mut owners, mut places, mut indexes) = (Vec::new(), Vec::new(), Vec::new());
        for (row, length) in offsets.lengths().enumerate() {
            owners.extend(std::iter::repeat_n(row as u32, length));
            places.extend((0..length as i32).map(|index| lists.offsets()[row] + index));
            indexes.extend(0..length as i32);
        }
        let mut parameters =
            vec![take(lists.values(), &Int32Array::from(places), None)?, Arc::new(Int32Array::from(indexes))];
        parameters.truncate(closure.parameters);
        let results = if owners.is_empty() {
            new_empty_array(&data_type)
        } else {
            closure.on_columns(parameters, owners, arguments)?
        };
        let field = list_element(data_type.clone());
        Ok(Arc::new(ListArray::try_new(field, offsets, cast(&results, &data_type)?, lists.nulls().cloned())?))
    };
    Ok(call.kernel(Type::array(element), may_fail, vec![body], Box::new(run)))
}

/// Runs `aggregate` in rounds: one for the first element of every array, one for the second, and so on.
pub fn fold(mut call: Call, has_finish: bool, bind: Bind<'_>) -> Result<Term> {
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
