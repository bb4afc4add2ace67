//! What `*`, `table.*` and `struct.*` stand for.

use deltaglass_core::model::same_name;
use deltaglass_core::model::schema::{find_name, unknown_name};
use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::rows::{Attribute, Visibility};
use super::scope::{NameScope, is_qualified_by, lookup};
use crate::expr::semantics::steps::to_outer_refs;
use crate::expr::spark::functions::conditions::choose;
use crate::expr::spark::functions::structs::{nth_field, struct_of};
use crate::expr::spark::term::Term;

impl NameScope<'_> {
    pub fn star(&self, qualifier: &[String], except: &[Vec<String>]) -> Result<Vec<Attribute>> {
        let mut found = self.starred(qualifier)?;
        for path in except {
            leave_out(&mut found, path)?;
        }
        if found.is_empty() {
            bail!(
                Invalid,
                "`*` stands for no columns here.",
                hint = "It follows a table or a struct, and needs a FROM."
            );
        }
        for attribute in &mut found {
            attribute.term.name = Some(attribute.name.clone());
            attribute.visibility = Visibility::Everywhere;
        }
        Ok(found)
    }

    fn starred(&self, qualifier: &[String]) -> Result<Vec<Attribute>> {
        let is_meant = |attribute: &&Attribute| match qualifier {
            [] => attribute.is_listed(),
            _ => attribute.visibility != Visibility::ByName && is_qualified_by(attribute, qualifier),
        };
        let mut found = self.rows.attributes.iter().filter(is_meant).cloned().collect_vec();
        if !found.is_empty() || qualifier.is_empty() {
            return Ok(found);
        }
        if let Some(whole) = self.find(qualifier)? {
            let is_metadata =
                |own: &Attribute| own.name == "_metadata" && !own.is_listed() && own.term.expr == whole.expr;
            if self.rows.attributes.iter().any(is_metadata) {
                bail!(
                    Unsupported,
                    "`_metadata.*` is not supported, since its fields in Spark depend on the release and the table.",
                    hint = "Name them, as in _metadata.file_path."
                );
            }
            for (at, member) in whole.kind.members().iter().enumerate() {
                found.push(Attribute::new(&member.name, nth_field(whole.copy()?, at)));
            }
            return Ok(found);
        }
        if let Some(outer) = self.outer {
            for mut attribute in outer.attributes.iter().filter(is_meant).cloned() {
                attribute.term.expr = to_outer_refs(attribute.term.expr, outer.plan.schema())?;
                found.push(attribute);
            }
        }
        if found.is_empty() { Err(self.unknown(qualifier)) } else { Ok(found) }
    }
}

/// `path` names a column, perhaps after its table and before a field of it.
fn leave_out(columns: &mut Vec<Attribute>, path: &[String]) -> Result<()> {
    for at in (0..path.len()).rev() {
        let is_named = |own: &Attribute| same_name(&own.name, &path[at]) && is_qualified_by(own, &path[..at]);
        if !columns.iter().any(is_named) {
            continue;
        }
        let Some(unwanted) = lookup(columns, &path[..=at])? else { continue };
        let is_meant = |own: &Attribute| is_named(own) && own.term.expr == unwanted.expr;
        match &path[at + 1..] {
            [] => columns.retain(|own| !is_meant(own)),
            fields => {
                for column in columns.iter_mut().filter(|own| is_meant(own)) {
                    column.term = without_field(&column.term, fields)?;
                }
            }
        }
        return Ok(());
    }
    Err(unknown_name("column", &path.join("."), columns.iter().map(|attribute| &*attribute.name)))
}

fn without_field(whole: &Term, path: &[String]) -> Result<Term> {
    let mut names = whole.kind.members().iter().map(|member| member.name.clone()).collect_vec();
    let at = find_name(&path[0], names.iter().map(String::as_str))?;
    let mut fields: Vec<Term> = (0..names.len()).map(|at| whole.copy().map(|own| nth_field(own, at))).try_collect()?;
    if path.len() > 1 {
        fields[at] = without_field(&fields[at], &path[1..])?;
    } else {
        names.remove(at);
        fields.remove(at);
    }
    choose(vec![Term::condition(whole.expr.clone().is_not_null()), struct_of(names, fields)])
}
