//! Structs and maps: making them, and taking them apart.

use std::collections::BTreeSet;

use arrow::array::{Array, AsArray};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::DataType;
use datafusion::logical_expr::{ColumnarValue, Expr};
use deltaglass_core::model::schema::find_name;
use deltaglass_core::{Error, Result, bail};
use itertools::Itertools;

use super::Library;
use super::arrays::{to_element, to_first_type};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::{Term, unified};
use crate::expr::spark::values::coercion::{common, require_computable, require_ordered};
use crate::expr::spark::values::{Member, Type, Value};

pub fn add(library: &mut Library) {
    library.build("struct(any...)", |call| {
        let name = |(at, field): (usize, &Term)| field.name.clone().unwrap_or(format!("col{}", at + 1));
        Ok(struct_of(call.args.iter().enumerate().map(name).collect(), call.args))
    });
    library.build("named_struct(any, any, any...)", |call| {
        let (names, fields) = split_alternating(call)?;
        let name = |name: &Term| match name.required_constant("a field's name")? {
            Value::Text(name) => Ok(name),
            _ => bail!(Invalid, "a field's name must be a string."),
        };
        Ok(struct_of(names.iter().map(name).try_collect()?, fields))
    });
    library.build("[](map, any)", lookup);
    library.build("[](any, string)", |mut call| {
        let name = call.constant(1)?;
        field(call.args.remove(0), name.text())
    });
    library.build("element_at|try_element_at(map, any)", lookup);
    library.build("map_contains_key(map, any)", |call| {
        Ok(with_key(call)?.rows(Type::Boolean, |row| row[0].map_get(&row[1]).is_some()))
    });
    library.define("size|cardinality(map) int", |row| row[0].entries().len());
    library.build("map_keys(map)", |call| {
        let kind = Type::array(call.kind(0).key());
        Ok(call.rows(kind, |row| row[0].entries().iter().map(|(key, _)| key.clone()).collect::<Value>()))
    });
    library.build("map_values(map)", |call| {
        let kind = Type::array(call.kind(0).element());
        Ok(call.rows(kind, |row| row[0].entries().iter().map(|(_, value)| value.clone()).collect::<Value>()))
    });
    library.build("map_entries(map)", |call| {
        let members = vec![Member::new("key", call.kind(0).key()), Member::new("value", call.kind(0).element())];
        Ok(call.rows(Type::array(Type::Struct(members)), |row| {
            row[0].entries().iter().map(|(key, value)| vec![key.clone(), value.clone()]).collect::<Value>()
        }))
    });
    add_constructors(library);
}

fn add_constructors(library: &mut Library) {
    library.build("map(any...)", |call| {
        let (keys, values) = split_alternating(call)?;
        super::call("map_from_arrays", vec![super::call("array", keys)?, super::call("array", values)?])
    });
    library.build("map_from_arrays(array, array)", |call| {
        let kind = map_type(call.kind(0).element(), call.kind(1).element())?;
        Ok(call.rows(kind, |row| {
            if row[0].items().len() != row[1].items().len() {
                bail!(Invalid, "a map needs as many values as keys.");
            }
            map_of(row[0].items().iter().cloned().zip(row[1].items().iter().cloned()).collect())
        }))
    });
    library.build("map_from_entries(array)", |call| {
        let entry = call.kind(0).element();
        let [key, value] = entry.members() else { bail!(Invalid, "map_from_entries takes structs of two fields.") };
        Ok(call.rows(map_type(key.kind.clone(), value.kind.clone())?, |row| {
            let entries = row[0].items().iter().map(|entry| entry.items().iter().cloned().collect_tuple());
            entries.collect::<Option<_>>().map(map_of).transpose()
        }))
    });
    library.build("map_concat(map, map...)", |mut call| {
        call.args = unified(call.args)?;
        Ok(to_first_type(call, |row| map_of(row.iter().flat_map(Value::entries).cloned().collect())))
    });
}

fn split_alternating(call: Call) -> Result<(Vec<Term>, Vec<Term>)> {
    if !call.args.len().is_multiple_of(2) {
        bail!(Invalid, "{} takes an even number of arguments.", call.name);
    }
    Ok(call.args.into_iter().tuples::<(Term, Term)>().unzip())
}

pub fn struct_of(names: Vec<String>, fields: Vec<Term>) -> Term {
    let members = names.into_iter().zip(&fields).map(|(name, field)| Member::new(name, field.kind.clone()));
    let kind = Type::Struct(members.collect());
    Call::new("struct", fields).rows_with_nulls(kind, <[Value]>::to_vec)
}

pub fn map_type(key: Type, value: Type) -> Result<Type> {
    require_ordered(&key)?;
    Ok(Type::map(key, value))
}

pub fn map_of(entries: Vec<(Value, Value)>) -> Result<Value> {
    let keys: BTreeSet<&Value> = entries.iter().map(|(key, _)| key).collect();
    if keys.contains(&Value::Null) {
        bail!(Invalid, "a map's key cannot be null.");
    }
    if keys.len() < entries.len() {
        bail!(Invalid, "a map cannot have one key twice.");
    }
    Ok(entries.into())
}

fn with_key(mut call: Call) -> Result<Call> {
    let own = call.kind(0).key();
    let key = if own == Type::String { own } else { common([&own, &call.kind(1)])? };
    call.cast(1, &key)?;
    call.cast(0, &Type::map(key, call.kind(0).element()))?;
    Ok(call)
}

fn lookup(call: Call) -> Result<Term> {
    Ok(to_element(with_key(call)?, |row| row[0].map_get(&row[1]).cloned()))
}

/// Resolves `whole.name` to a struct's field, that field of each element of an array, or a map's value.
pub fn field(whole: Term, name: &str) -> Result<Term> {
    let holder = if matches!(whole.kind, Type::Array(_)) { whole.kind.element() } else { whole.kind.clone() };
    let found = match (&whole.kind, holder.members()) {
        (Type::Map(key, _), _) => {
            // A name that is no number is an error even where there are no rows.
            if key.is_numeric() {
                Term::literal(name, Type::String)?.cast(key)?.constant()?;
            }
            super::call("[]", vec![whole, Term::literal(name, Type::String)?])?
        }
        (Type::Null, _) => whole,
        (Type::Variant, _) => {
            bail!(Invalid, "a variant has no field `{name}`.", hint = "Write a colon, as in `v:{name}`.")
        }
        (kind, []) => {
            require_computable(kind)?;
            bail!(Invalid, "a value of type {kind} has no field `{name}`.")
        }
        (kind, members) => {
            let at = find_name(name, members.iter().map(|member| &*member.name));
            let at = at.map_err(|error| Error { message: error.message.replace("column", "field"), ..error })?;
            if matches!(kind, Type::Struct(_)) {
                nth_field(whole, at)
            } else {
                let call = Call::new(&format!("fields<{at}>"), vec![whole]);
                call.rows(Type::array(members[at].kind.clone()), move |row| {
                    row[0].items().iter().map(|item| item.items().get(at).cloned()).collect::<Value>()
                })
            }
        }
    };
    Ok(Term { name: Some(name.into()), ..found })
}

/// Returns the struct and the position of its field, if the expression is a call that [`nth_field`] has made.
pub fn field_read_by(expression: &Expr) -> Option<(&Expr, usize)> {
    let Expr::ScalarFunction(call) = expression else { return None };
    let (at, _) = call.name().strip_prefix("spark_field<")?.split_once(':')?;
    Some((call.args.first()?, at.parse().ok()?))
}

pub fn nth_field(whole: Term, at: usize) -> Term {
    let Member { name, kind } = whole.kind.members()[at].clone();
    let run = move |arguments: &[ColumnarValue], rows: usize| {
        let structs = arguments[0].to_array(rows)?;
        let field = structs.as_struct().column(at);
        // A null struct may still hold values.
        if structs.null_count() == 0 || *field.data_type() == DataType::Null {
            return Ok(field.clone());
        }
        Ok(nullif(field, &is_null(&structs)?)?)
    };
    let term = Call::new(&format!("field<{at}:{name}>"), vec![whole]).kernel(kind, false, Vec::new(), Box::new(run));
    Term { name: Some(name), ..term }
}
