//! Resolves names at one place in a query.

use deltaglass_core::model::same_name;
use deltaglass_core::model::schema::unknown_name;
use deltaglass_core::{Error, Result, bail};
use itertools::Itertools;

use super::rows::{Attribute, Rows, Visibility};
use crate::expr::semantics::steps::to_outer_refs;
use crate::expr::spark::functions::structs::field;
use crate::expr::spark::syntax::Window;
use crate::expr::spark::term::Term;

#[derive(Clone, Copy)]
pub struct NameScope<'a> {
    pub rows: &'a Rows,
    /// The outputs of the select list.
    pub aliases: &'a [Attribute],
    /// Whether an alias wins over a column of the same name, as it does in `ORDER BY`.
    pub prefers_aliases: bool,
    /// Whether the place is in the condition of a `WHERE`, an `ON` or the like.
    pub is_filter: bool,
    /// The parameters of the enclosing lambdas, the innermost last.
    pub parameters: &'a [Attribute],
    pub windows: &'a [(String, Window)],
    /// The rows of the query around a subquery.
    pub outer: Option<&'a Rows>,
}

impl<'a> NameScope<'a> {
    pub fn of(rows: &'a Rows, outer: Option<&'a Rows>) -> Self {
        Self { rows, aliases: &[], prefers_aliases: false, is_filter: false, parameters: &[], windows: &[], outer }
    }

    pub fn find(&self, parts: &[String]) -> Result<Option<Term>> {
        if let Some(parameter) = self.parameters.iter().rfind(|parameter| same_name(&parameter.name, &parts[0])) {
            return with_fields(parameter, parts, 0).map(Some);
        }
        if self.prefers_aliases {
            match lookup(self.aliases, parts) {
                Ok(None) => {}
                // Where the select list is ambiguous or lacks the field, Spark goes on to the columns.
                Err(error) => return lookup(&self.rows.attributes, parts).ok().flatten().map(Some).ok_or(error),
                found => return found,
            }
        }
        if let Some(column) = lookup(&self.rows.attributes, parts)? {
            return Ok(Some(column));
        }
        if let Some(alias) = lookup(self.aliases, parts)? {
            return alias.copy().map(Some);
        }
        let Some(outer) = self.outer else { return Ok(None) };
        let Some(term) = lookup(&outer.attributes, parts)? else { return Ok(None) };
        Ok(Some(Term { expr: to_outer_refs(term.expr, outer.plan.schema())?, ..term }))
    }

    pub fn unknown(&self, parts: &[String]) -> Error {
        let name = if self.is_table(&parts[0]) { parts.get(1).unwrap_or(&parts[0]) } else { &parts[0] };
        let known = self.rows.attributes.iter().chain(self.aliases).filter(|attribute| attribute.is_listed());
        let error = unknown_name("column", name, known.map(|attribute| &*attribute.name));
        Error { message: format!("there is no column `{}`.", parts.join(".")), ..error }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let outer = self.outer.into_iter().flat_map(|outer| &outer.attributes);
        self.rows.attributes.iter().chain(self.aliases).chain(outer).map(|attribute| attribute.name.as_str())
    }

    pub fn is_table(&self, name: &str) -> bool {
        let attributes = self.rows.attributes.iter().chain(self.outer.into_iter().flat_map(|outer| &outer.attributes));
        attributes.flat_map(|attribute| &attribute.qualifier).any(|part| same_name(part, name))
    }
}

pub fn is_qualified_by(attribute: &Attribute, typed: &[String]) -> bool {
    let own = &attribute.qualifier;
    typed.len() <= own.len() && own.iter().rev().zip(typed.iter().rev()).all(|(own, typed)| same_name(own, typed))
}

/// The longest prefix of `parts` that names a table is tried first. The parts after the column are its fields.
pub fn lookup(attributes: &[Attribute], parts: &[String]) -> Result<Option<Term>> {
    for at in (0..parts.len()).rev() {
        let is_meant = |attribute: &&Attribute| {
            same_name(&attribute.name, &parts[at])
                && is_qualified_by(attribute, &parts[..at])
                && (at > 0 || attribute.visibility != Visibility::QualifiedOnly)
        };
        let mut found = attributes.iter().filter(is_meant).collect_vec();
        if found.iter().any(|attribute| attribute.is_listed()) {
            found.retain(|attribute| attribute.visibility != Visibility::ByName);
        }
        // Columns of one table that differ only in case are matched exactly.
        let is_one_table = found.iter().map(|attribute| &attribute.qualifier).all_equal();
        if is_one_table && found.iter().any(|attribute| attribute.name == parts[at]) {
            found.retain(|attribute| attribute.name == parts[at]);
        }
        if !found.iter().map(|attribute| &attribute.term.expr).all_equal() {
            let mut meanings = found.iter().map(|own| own.qualifier.iter().chain([&own.name]).join("."));
            if meanings.clone().all_equal() {
                bail!(Invalid, "several columns are called `{}`.", parts[at], hint = "Give one of them another name.");
            }
            bail!(
                Invalid,
                "`{}` could mean `{}`.",
                parts[at],
                meanings.join("` or `"),
                hint = "Put its table's name before it."
            );
        }
        if let Some(attribute) = found.first() {
            return with_fields(attribute, parts, at).map(Some);
        }
    }
    Ok(None)
}

/// `parts[at]` is the attribute's name.
fn with_fields(attribute: &Attribute, parts: &[String], at: usize) -> Result<Term> {
    let whole = Term { name: Some(parts[at].clone()), is_sql_literal: false, ..attribute.term.clone() };
    parts[at + 1..].iter().try_fold(whole, |whole, name| field(whole, name))
}
