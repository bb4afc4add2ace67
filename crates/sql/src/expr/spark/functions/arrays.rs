//! Functions of arrays. `[]` and `get` count from 0, and the others from 1.

use std::collections::BTreeSet;

use deltaglass_core::{Error, Result, bail, error};
use itertools::Itertools;

use super::Library;
use super::conditions::extreme;
use super::sequences::sequence;
use crate::expr::spark::kernel::{Call, RowResult, check_bytes};
use crate::expr::spark::term::{Term, unified};
use crate::expr::spark::values::coercion::{common, require_ordered};
use crate::expr::spark::values::{Member, Type, Value};

pub fn add(library: &mut Library) {
    library.build("array(any...)", |mut call| {
        call.args = unified(call.args)?;
        let kind = Type::array(call.kind(0));
        Ok(call.rows_with_nulls(kind, <[Value]>::to_vec))
    });
    library.build("array_repeat(any, int)", |call| {
        let kind = Type::array(call.kind(0));
        Ok(call.rows_with_nulls(kind, |row| -> Result<Value> {
            let count = row[1].int().max(0) as usize;
            check_bytes(count.saturating_mul(row[0].byte_size()))?;
            Ok((!row[1].is_null()).then(|| vec![row[0].clone(); count]).into())
        }))
    });
    library.build("sequence(any, any, any?)", sequence);
    library.build("arrays_zip(array, array...)", zip);
    library.define("size|cardinality|array_size(array) int", |row| row[0].items().len());
    library.define_with_nulls("array_join(array<string>, string, string?) string", |row| {
        let texts = row[0].items().iter().filter_map(|item| if item.is_null() { row.get(2) } else { Some(item) });
        (!row.iter().any(Value::is_null)).then(|| texts.map(Value::text).join(row[1].text()))
    });
    add_elements(library);
    add_searches(library);
    add_edits(library);
    add_sets(library);
}

fn add_elements(library: &mut Library) {
    library.build("[](array, integral)", |call| {
        Ok(to_element(call, |row| nth(row).ok_or_else(|| out_of_bounds(row[1].int(), row[0].items().len()))))
    });
    library.build("get(array, int)", |call| Ok(to_element(call, nth)));
    library.build("element_at|try_element_at(array, int)", |call| {
        Ok(to_element(call, |row| {
            let items = row[0].items();
            let at = index_at(items.len(), row[1].int())?;
            at.map(|at| items[at].clone()).ok_or_else(|| out_of_bounds(row[1].int(), items.len()))
        }))
    });
    library.build("array_min(array)", |call| Ok(to_element(ordered(call)?, |row| extreme(row[0].items(), true))));
    library.build("array_max(array)", |call| Ok(to_element(ordered(call)?, |row| extreme(row[0].items(), false))));
    library.build("flatten(array)", |call| {
        if !matches!(call.kind(0).element(), Type::Array(_)) {
            bail!(Invalid, "flatten takes an array of arrays, not {}.", call.kind(0));
        }
        Ok(to_element(call, |row| (!row[0].items().contains(&Value::Null)).then(|| joined(row[0].items()))))
    });
}

fn add_searches(library: &mut Library) {
    library.build("array_contains(array, any)", |call| {
        Ok(ordered(with_element(call, 1)?)?.rows(Type::Boolean, |row| {
            let is_found = row[0].items().contains(&row[1]);
            (is_found || !row[0].items().contains(&Value::Null)).then_some(is_found)
        }))
    });
    library.build("array_position(array, any)", |call| {
        let position = |row: &[Value]| row[0].items().iter().position(|item| *item == row[1]).map_or(0, |at| at + 1);
        Ok(ordered(with_element(call, 1)?)?.rows(Type::Long, position))
    });
    library.build("arrays_overlap(array, array)", |call| {
        Ok(ordered(of_one_type(call)?)?.rows(Type::Boolean, |row| {
            let others = set_of(&row[1]);
            let is_found = row[0].items().iter().any(|item| !item.is_null() && others.contains(item));
            let has_null = row.iter().any(|side| side.items().contains(&Value::Null));
            (is_found || !has_null || row.iter().any(|side| side.items().is_empty())).then_some(is_found)
        }))
    });
}

fn add_edits(library: &mut Library) {
    library.build("reverse(array)", |call| {
        Ok(to_first_type(call, |row| row[0].items().iter().rev().cloned().collect::<Value>()))
    });
    library.build("slice(array, int, int)", |call| Ok(to_first_type(call, slice)));
    library.build("array_compact(array)", |call| Ok(to_first_type(call, |row| without(&row[0], &Value::Null))));
    library.build("array_remove(array, any)", |call| {
        Ok(to_first_type(ordered(with_element(call, 1)?)?, |row| without(&row[0], &row[1])))
    });
    library.build("array_append|array_prepend(array, any)", |mut call| {
        let position = if call.name == "array_append" { -1_i64 } else { 1 };
        call.args.insert(1, Term::literal(position, Type::Int)?);
        super::call("array_insert", call.args)
    });
    library.build("array_insert(array, int, any)", |call| {
        let call = with_element(call, 2)?;
        let kind = call.kind(0);
        Ok(call.rows_with_nulls(kind, insert))
    });
    library.build("sort_array(array, boolean = true)", |call| {
        Ok(to_first_type(ordered(call)?, |row| {
            let items = row[0].items().iter().cloned();
            items
                .sorted_by(|left, right| if row[1].is_true() { left.cmp(right) } else { right.cmp(left) })
                .collect::<Value>()
        }))
    });
    library.build("array_sort(array)", |call| {
        Ok(to_first_type(ordered(call)?, |row| {
            let items = row[0].items().iter().cloned();
            items.sorted_by(|left, right| (left.is_null(), left).cmp(&(right.is_null(), right))).collect::<Value>()
        }))
    });
}

fn add_sets(library: &mut Library) {
    library.build("array_distinct(array)", |call| Ok(to_first_type(ordered(call)?, |row| distinct(row[0].items()))));
    library.build("array_union(array, array)", |call| {
        Ok(to_first_type(ordered(of_one_type(call)?)?, |row| distinct(joined(row).items())))
    });
    library.build("array_intersect|array_except(array, array)", |call| {
        let keeps_shared = call.name == "array_intersect";
        Ok(to_first_type(ordered(of_one_type(call)?)?, move |row| {
            let others = set_of(&row[1]);
            distinct(row[0].items().iter().filter(|item| others.contains(item) == keeps_shared))
        }))
    });
}

pub fn to_first_type<R: RowResult>(call: Call, body: impl Fn(&[Value]) -> R + Send + Sync + 'static) -> Term {
    let kind = call.kind(0);
    call.rows(kind, body)
}

pub fn to_element<R: RowResult>(call: Call, body: impl Fn(&[Value]) -> R + Send + Sync + 'static) -> Term {
    let kind = call.kind(0).element();
    call.rows(kind, body)
}

fn ordered(call: Call) -> Result<Call> {
    require_ordered(&call.kind(0))?;
    Ok(call)
}

fn of_one_type(call: Call) -> Result<Call> {
    Ok(Call { args: unified(call.args)?, ..call })
}

/// Gives one type to the first argument's elements and to the value at `at`.
fn with_element(mut call: Call, at: usize) -> Result<Call> {
    let kinds = [call.kind(0).element(), call.kind(at)];
    if kinds[0] != kinds[1] && kinds.contains(&Type::String) && !kinds.contains(&Type::Null) {
        bail!(Invalid, "{} does not take {} and {}.", call.name, call.kind(0), kinds[1], hint = "Cast one of them.");
    }
    let element = common(&kinds)?;
    call.cast(at, &element)?;
    call.cast(0, &Type::array(element))?;
    Ok(call)
}

pub fn concat(call: Call) -> Result<Term> {
    Ok(to_first_type(of_one_type(call)?, joined))
}

fn joined(arrays: &[Value]) -> Value {
    arrays.iter().flat_map(Value::items).cloned().collect()
}

fn set_of(array: &Value) -> BTreeSet<&Value> {
    array.items().iter().collect()
}

pub fn distinct<'a>(items: impl IntoIterator<Item = &'a Value>) -> Value {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(*item)).cloned().collect()
}

fn without(array: &Value, unwanted: &Value) -> Value {
    array.items().iter().filter(|item| *item != unwanted).cloned().collect()
}

fn nth(row: &[Value]) -> Option<Value> {
    row[0].items().get(usize::try_from(row[1].int()).ok()?).cloned()
}

pub fn out_of_bounds(index: i64, length: usize) -> Error {
    error!(
        Invalid,
        "the index {index} is out of bounds for {}.",
        deltaglass_core::words::count(length, "element"),
        hint = "get and try_element_at give null for it."
    )
}

/// Converts a position that counts from 1, or from the end if it is negative, to an index.
pub fn index_at(length: usize, position: i64) -> Result<Option<usize>> {
    // The kind is not `Invalid`, which a `try_` function would turn into null.
    if position == 0 {
        bail!(Denied, "0 is not a position here.", hint = "The first is 1, and the last is -1.");
    }
    let at = if position > 0 { position - 1 } else { length as i64 + position };
    Ok(usize::try_from(at).ok().filter(|at| *at < length))
}

fn slice(row: &[Value]) -> Result<Value> {
    let items = row[0].items();
    let start = index_at(items.len(), row[1].int())?.unwrap_or(items.len());
    let Ok(length) = usize::try_from(row[2].int()) else { bail!(Invalid, "the length of a slice cannot be negative.") };
    Ok(items[start..].iter().take(length).cloned().collect())
}

/// The array is padded with nulls up to a position beyond either end.
fn insert(row: &[Value]) -> Result<Value> {
    if row[0].is_null() || row[1].is_null() {
        return Ok(Value::Null);
    }
    let position = row[1].int();
    index_at(0, position)?;
    let skipped = position.unsigned_abs() as usize - 1;
    check_bytes(skipped * size_of::<Value>())?;
    let mut items = row[0].items().to_vec();
    if position < 0 {
        items.reverse();
    }
    items.resize(items.len().max(skipped), Value::Null);
    items.insert(skipped, row[2].clone());
    if position < 0 {
        items.reverse();
    }
    Ok(items.into())
}

fn zip(call: Call) -> Result<Term> {
    let member =
        |(at, array): (usize, &Term)| Member::new(array.name.clone().unwrap_or(at.to_string()), array.kind.element());
    let kind = Type::array(Type::Struct(call.args.iter().enumerate().map(member).collect()));
    Ok(call.rows(kind, |row| {
        let longest = row.iter().map(|array| array.items().len()).max().unwrap_or(0);
        (0..longest)
            .map(|at| row.iter().map(|array| array.items().get(at).cloned()).collect::<Value>())
            .collect::<Value>()
    }))
}
