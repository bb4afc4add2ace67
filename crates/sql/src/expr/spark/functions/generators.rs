//! Functions that give rows, such as `explode`. Each makes an array, which the plan then unnests.

use deltaglass_core::{Error, Result, bail};
use itertools::Itertools;

use super::json::plain_text;
use super::structs::struct_of;
use super::{Implementation, Library, call, library};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::json::{Grammar, Json, Shape};
use crate::expr::spark::values::{Member, Type, Value, variants};

pub struct Generated {
    /// Each element of the array becomes a row.
    pub array: Term,
    /// Whether the columns are the fields of an element, and not the element itself, which is then called `col`.
    pub has_fields: bool,
    /// Whether an empty or null array still gives a row.
    pub is_outer: bool,
}

pub fn add(library: &mut Library) {
    library.generator("explode|explode_outer(array)", |mut call| {
        let array = call.args.remove(0);
        Ok(Generated { has_fields: false, ..rows(&call.name, array) })
    });
    library.generator("explode|explode_outer(map)", |whole| Ok(rows(&whole.name, call("map_entries", whole.args)?)));
    library.generator("posexplode|posexplode_outer(array)", numbered);
    library.generator("posexplode|posexplode_outer(map)", numbered);
    library.generator("inline|inline_outer(array)", |mut call| {
        if call.kind(0).element().members().is_empty() {
            bail!(Invalid, "{} takes an array of structs, not {}.", call.name, call.kind(0));
        }
        let array = call.args.remove(0);
        Ok(rows(&call.name, array))
    });
    library.generator("stack(int, any, any...)", stack);
    library.generator("json_tuple(string, string, string...)", json_tuple);
    library.generator("variant_explode|variant_explode_outer(variant)", variant_explode);
}

pub fn generate(name: &str, arguments: Vec<Term>) -> Result<Generated> {
    match library().choose(name, arguments)? {
        (call, Implementation::Generator(build)) => build(call),
        _ => Err(Error::internal(format_args!("{name} is not a generator"))),
    }
}

fn rows(name: &str, array: Term) -> Generated {
    Generated { array, has_fields: true, is_outer: name.ends_with("_outer") }
}

fn row_type(members: Vec<Member>) -> Type {
    Type::array(Type::Struct(members))
}

fn numbered(call: Call) -> Result<Generated> {
    let name = call.name.clone();
    let kind = call.kind(0);
    let position = Member::new("pos", Type::Int);
    let members = match kind {
        Type::Map(..) => vec![position, Member::new("key", kind.key()), Member::new("value", kind.element())],
        _ => vec![position, Member::new("col", kind.element())],
    };
    let array = call.rows(row_type(members), |row| {
        let items = row[0].items().iter().enumerate().map(|(at, item)| vec![at.into(), item.clone()]);
        let entries =
            row[0].entries().iter().enumerate().map(|(at, (key, value))| vec![at.into(), key.clone(), value.clone()]);
        items.chain(entries).collect::<Value>()
    });
    Ok(rows(&name, array))
}

/// Spreads the values over as many rows as the first argument says.
fn stack(mut whole: Call) -> Result<Generated> {
    let count = whole.constant(0)?.int();
    if !(1..=10_000).contains(&count) {
        bail!(Invalid, "stack takes 1 to 10,000 rows.");
    }
    let mut values = whole.args.split_off(1);
    let width = values.len().div_ceil(count as usize);
    values.resize(width * count as usize, Term::null(Type::Null)?);
    for column in 0..width {
        let kinds = values.iter().skip(column).step_by(width).map(|value| &value.kind);
        if !kinds.filter(|kind| **kind != Type::Null).all_equal() {
            bail!(Invalid, "the values in column {column} of stack have different types.", hint = "Cast them to one.");
        }
    }
    let names = (0..width).map(|at| format!("col{at}")).collect_vec();
    let structs = values.chunks(width).map(|row| struct_of(names.clone(), row.to_vec())).collect();
    Ok(rows(&whole.name, call("array", structs)?))
}

fn json_tuple(call: Call) -> Result<Generated> {
    let members = (0..call.args.len() - 1).map(|at| Member::new(format!("c{at}"), Type::String)).collect();
    let array = call.rows_with_nulls(row_type(members), |row| {
        let members = match Json::parse(row[0].text(), Grammar::Paths).map(|whole| whole.shape) {
            Some(Shape::Object(members)) => members,
            _ => Vec::new(),
        };
        let find = |wanted: &Value| {
            let named = members.iter().filter(|(key, _)| !wanted.is_null() && *key == wanted.text());
            named.rev().find_map(|(_, value)| plain_text(value))
        };
        vec![row[1..].iter().map(find).collect::<Value>()]
    });
    Ok(rows("json_tuple", array))
}

fn variant_explode(call: Call) -> Result<Generated> {
    let name = call.name.clone();
    let members =
        vec![Member::new("pos", Type::Int), Member::new("key", Type::String), Member::new("value", Type::Variant)];
    let array = call.rows(row_type(members), |row| -> Result<Value> {
        let parts = match variants::read(row[0].text())?.shape {
            Shape::Array(items) => items.into_iter().map(|item| (None, item)).collect(),
            Shape::Object(members) => members.into_iter().map(|(key, item)| (Some(key.into_owned()), item)).collect(),
            _ => Vec::new(),
        };
        let numbered = parts.into_iter().enumerate();
        Ok(numbered.map(|(at, (key, item))| vec![Value::from(at), key.into(), item.source.into()]).collect())
    });
    Ok(rows(&name, array))
}
