//! The values that a statement gives a table's columns, cast as Delta casts them.

use datafusion::logical_expr::Expr;
use deltaglass_core::model::field_keys::{DEFAULT, IDENTITY_ALLOWS_INSERTS};
use deltaglass_core::model::schema::find_name;
use deltaglass_core::model::{Column, ColumnType, Schema, same_name};
use deltaglass_core::{Result, bail, error};
use itertools::Itertools;

use super::rows::Rows;
use super::scope::NameScope;
use super::{Author, Planner};
use crate::expr::spark::functions::structs::{nth_field, struct_of};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::syntax::edit_tree::Assignment;
use crate::expr::spark::syntax::{self, ExprKind};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Member, Type, Value};

/// The fields inside a column that an assignment names, and their new value.
type FieldValue<'a> = (&'a [String], Term);

/// Whether the expression is the keyword `DEFAULT`. A column of that name wins, as in Spark.
pub fn is_default(value: &syntax::Expr, scope: Option<NameScope<'_>>) -> bool {
    matches!(&value.form, ExprKind::Name(parts) if parts.len() == 1 && parts[0].eq_ignore_ascii_case("default"))
        && scope.is_none_or(|scope| !scope.names().any(|name| same_name(name, "default")))
}

/// Casts as `INSERT` does, which matches the fields of structs by position.
pub fn by_position(value: Term, column: &Column) -> Result<Term> {
    if value.kind.arrow() == column.kind.arrow() && value.kind.find(|kind| matches!(kind, Type::Opaque(..))).is_some() {
        return Ok(value);
    }
    let wanted = match Type::of_column(column) {
        // Lengths inside a nested type are a rule on the row, and make no difference to the cast.
        Type::Opaque(_, stored) => Type::of_arrow(&stored),
        plain => plain,
    };
    value.cast(&wanted).map_err(|error| error.context(format_args!("cannot write to {}", column.name)))
}

/// Casts as `UPDATE` and `MERGE` do, which match the fields of structs by name.
pub fn by_name(value: Term, column: &Column) -> Result<Term> {
    let own = value.kind.clone();
    let ordered = ordered_type(&own, &Type::of_arrow(&column.kind.arrow())).ok_or_else(|| {
        error!(
            Invalid,
            "cannot write to {}: the fields of {own} are not those of {}.",
            column.name,
            Type::of_column(column),
            hint = "Name each field, with named_struct."
        )
    })?;
    if ordered == own {
        return by_position(value, column);
    }
    let call = Call::new(&format!("by_name<{ordered}>"), vec![value]);
    by_position(call.rows(ordered.clone(), move |row| ordered_value(&row[0], &own, &ordered)), column)
}

fn position_of(member: &Member, members: &[Member]) -> Option<usize> {
    members.iter().position(|other| same_name(&other.name, &member.name))
}

/// Puts the fields of each struct in the order that `like` has them in. Returns `None` if the names differ.
fn ordered_type(own: &Type, like: &Type) -> Option<Type> {
    Some(match (own, like) {
        (Type::Array(own), Type::Array(like)) => Type::array(ordered_type(own, like)?),
        (Type::Map(key, value), Type::Map(like_key, like_value)) => {
            Type::map(ordered_type(key, like_key)?, ordered_type(value, like_value)?)
        }
        (Type::Struct(own), Type::Struct(like)) if own.len() != like.len() => return None,
        (Type::Struct(own), Type::Struct(like)) => {
            let ordered = |wanted: &Member| {
                let found = &own[position_of(wanted, own)?];
                Some(Member::new(&found.name, ordered_type(&found.kind, &wanted.kind)?))
            };
            Type::Struct(like.iter().map(ordered).collect::<Option<_>>()?)
        }
        _ => own.clone(),
    })
}

fn ordered_value(value: &Value, own: &Type, ordered: &Type) -> Value {
    match ordered {
        _ if value.is_null() || own == ordered => value.clone(),
        Type::Struct(members) => {
            let field = |member: &Member| {
                let at = position_of(member, own.members())?;
                Some(ordered_value(&value.items()[at], &own.members()[at].kind, &member.kind))
            };
            members.iter().map(field).collect()
        }
        Type::Map(key_kind, item_kind) => {
            let entry = |(key, item): &(Value, Value)| {
                (ordered_value(key, &own.key(), key_kind), ordered_value(item, &own.element(), item_kind))
            };
            value.entries().iter().map(entry).collect_vec().into()
        }
        _ => value.items().iter().map(|item| ordered_value(item, &own.element(), &ordered.element())).collect(),
    }
}

/// Finds the column that an assignment names, and the path of fields inside it.
pub fn column_of<'a>(path: &'a [String], target: &Rows, schema: &Schema) -> Result<(usize, &'a [String])> {
    let is_table = |name: &String| NameScope::of(target, None).is_table(name);
    let start = (1..path.len()).rfind(|&at| path[..at].iter().all(is_table) && schema.find(&path[at]).is_ok());
    let start = start.or((path.len() > 1 && is_table(&path[0]) && schema.find(&path[0]).is_err()).then_some(1));
    let start = start.unwrap_or(0);
    Ok((schema.find(&path[start])?, &path[start + 1..]))
}

/// Returns `old` with some of its fields replaced, or all of it.
fn with_fields(old: Term, column: &Column, mut values: Vec<FieldValue<'_>>) -> Result<Term> {
    if let Some(at) = values.iter().position(|(fields, _)| fields.is_empty()) {
        if values.len() > 1 {
            bail!(Invalid, "{} is given two values.", column.name);
        }
        return by_name(values.remove(at).1, column);
    }
    let (ColumnType::Struct(fields), Type::Struct(_)) = (&column.kind, &old.kind) else {
        bail!(Invalid, "the fields of {} cannot be set, since it is of type {}.", column.name, old.kind);
    };
    let mut by_field = vec![Vec::new(); fields.len()];
    for (path, value) in values {
        by_field[find_name(&path[0], fields.iter().map(|field| field.name.as_str()))?].push((&path[1..], value));
    }
    let mut terms = Vec::new();
    for (at, (field, values)) in fields.iter().zip(by_field).enumerate() {
        let own = nth_field(old.clone(), at);
        terms.push(if values.is_empty() { own } else { with_fields(own, field, values)? });
    }
    Ok(struct_of(fields.iter().map(|field| field.name.clone()).collect(), terms))
}

impl Planner<'_> {
    /// Returns the column's default value, which is null if it declares none.
    pub fn default_of(&mut self, column: &Column) -> Result<Term> {
        let Some(text) = column.text(DEFAULT) else { return by_position(Term::null(Type::Null)?, column) };
        let author = std::mem::replace(&mut self.author, Author::Log);
        let value = syntax::condition(text).and_then(|value| self.constant_term(&value));
        self.author = author;
        let mut value = value.map_err(|error| error.context(format_args!("in the default of {}", column.name)));
        if let Err(error) = &mut value {
            // The position is not in the user's statement.
            error.position = None;
        }
        by_position(value?, column)
    }

    /// `target` has the table's columns first, and `scope` is what the values can read.
    pub fn updated_values(
        &mut self,
        assignments: &[Assignment],
        target: &Rows,
        scope: NameScope<'_>,
        schema: &Schema,
    ) -> Result<Vec<Option<Expr>>> {
        let mut by_column: Vec<Vec<FieldValue<'_>>> = vec![Vec::new(); schema.columns.len()];
        for Assignment { path, value } in assignments {
            let (at, fields) = column_of(path, target, schema).map_err(|error| error.at(value.position))?;
            let column = &schema.columns[at];
            if column.identity_step().is_some() {
                bail!(Denied, "the identity column {} cannot be updated.", column.name, hint = "Leave it out of SET.");
            }
            match is_default(value, Some(scope)) && fields.is_empty() {
                true if column.is_computed() => {}
                true => by_column[at].push((fields, self.default_of(column)?)),
                false => by_column[at].push((fields, self.row_term(value, scope)?)),
            }
        }
        let mut values = Vec::new();
        for ((column, old), given) in schema.columns.iter().zip(&target.attributes).zip(by_column) {
            let value = (!given.is_empty()).then(|| with_fields(old.term.clone(), column, given));
            values.push(value.transpose()?.map(|value| value.expr));
        }
        Ok(values)
    }

    /// Completes the values of a new row with the defaults. `given` pairs a column's position with its cast value.
    pub fn inserted_values(&mut self, given: Vec<(usize, Term)>, schema: &Schema) -> Result<Vec<Option<Expr>>> {
        let mut values = vec![None; schema.columns.len()];
        for (at, value) in given {
            let column = &schema.columns[at];
            if column.metadata.get(IDENTITY_ALLOWS_INSERTS) == Some(&false.into()) {
                bail!(
                    Denied,
                    "the identity column {} is always generated, so it cannot be given a value.",
                    column.name,
                    hint = "List the other columns. Only a revert brings rows back with their old values in it."
                );
            }
            if values[at].replace(value.expr).is_some() {
                bail!(Invalid, "{} is given two values.", column.name);
            }
        }
        for (value, column) in values.iter_mut().zip(&schema.columns) {
            if value.is_none() && !column.is_computed() {
                *value = Some(self.default_of(column)?.expr);
            }
        }
        Ok(values)
    }
}
