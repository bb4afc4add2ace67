//! Rows from arrays, and between rows and columns: generators, `PIVOT` and `UNPIVOT`.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, NullHandling, UnnestOptions};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident, lit};
use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::calls::refuse_clauses;
use super::expressions::{is_aggregate, refuse_windows};
use super::grouping::Groups;
use super::rows::{Attribute, Rows, with_columns};
use super::scope::NameScope;
use super::{Planner, headers};
use crate::expr::semantics::steps::filtered;
use crate::expr::spark::functions::aggregates::Aggregation;
use crate::expr::spark::functions::conditions::choose;
use crate::expr::spark::functions::generators::{Generated, generate};
use crate::expr::spark::functions::structs::{nth_field, struct_of};
use crate::expr::spark::functions::{call, library};
use crate::expr::spark::syntax::{Alias, CallExpr, ExprKind, Item, Pivot, Unpivot};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::Type;

/// A plan node that gives a row for each element of an array, with the element in a new column.
pub struct Generator {
    pub array: Expr,
    name: String,
    is_outer: bool,
}

impl Generator {
    pub fn column(&self) -> Expr {
        ident(&self.name)
    }

    pub fn apply(self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let null_handling = if self.is_outer { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        let options = UnnestOptions { null_handling, recursions: Vec::new() };
        let with_array = LogicalPlanBuilder::from(with_columns(plan, vec![self.array.alias(&self.name)])?);
        Ok(with_array.unnest_columns_with_options(vec![Column::new_unqualified(self.name)], options)?.build()?)
    }
}

impl Planner<'_> {
    pub fn generator(
        &mut self,
        call: &CallExpr,
        names: &[String],
        scope: NameScope<'_>,
    ) -> Result<(Generator, Vec<Attribute>)> {
        library().require(&call.name)?;
        if !library().is_generator(&call.name) {
            bail!(Invalid, "{} does not give rows, as explode does.", call.name);
        }
        refuse_clauses(call)?;
        let generated = generate(&call.name, self.arguments(call, scope)?)?;
        refuse_windows(&generated.array, &call.name)?;
        self.unnesting(generated, names)
    }

    pub fn unnesting(&mut self, generated: Generated, names: &[String]) -> Result<(Generator, Vec<Attribute>)> {
        let kind = generated.array.kind.element();
        let generator =
            Generator { array: generated.array.expr, name: self.fresh_name("element"), is_outer: generated.is_outer };
        let element = Term::new(generator.column(), kind.clone());
        let mut outputs = Vec::new();
        if generated.has_fields {
            for (at, member) in kind.members().iter().enumerate() {
                outputs.push(Attribute::new(&member.name, nth_field(element.clone(), at)));
            }
        } else {
            outputs.push(Attribute::new("col", element));
        }
        if !names.is_empty() && names.len() != outputs.len() {
            let given = outputs.iter().map(|output| &output.name).join(", ");
            bail!(Invalid, "this generator gives the columns ({given}).", hint = "Give a name to each, or to none.");
        }
        for (output, name) in outputs.iter_mut().zip(names) {
            output.name = name.clone();
        }
        Ok((generator, outputs))
    }

    pub fn lateral_view(
        &mut self,
        mut rows: Rows,
        call: &CallExpr,
        alias: &Alias,
        is_outer: bool,
        outer: Option<&Rows>,
    ) -> Result<Rows> {
        let (mut generator, outputs) = self.generator(call, &alias.columns, NameScope::of(&rows, outer))?;
        generator.is_outer |= is_outer;
        let qualifier = Vec::from_iter(alias.name.clone());
        rows.attributes.extend(outputs.into_iter().map(|output| Attribute { qualifier: qualifier.clone(), ..output }));
        let rows = rows.sorted()?;
        Ok(Rows::new(generator.apply(rows.plan)?, rows.attributes))
    }

    /// `PIVOT` groups by every column that it does not use.
    pub fn pivot(&mut self, pivot: &Pivot, outer: Option<&Rows>) -> Result<Rows> {
        let rows = self.relation(&pivot.input, outer)?;
        let scope = NameScope::of(&rows, outer);
        let column = self.row_term(&pivot.column, scope)?;
        let aggregates = self.named_terms(&pivot.aggregates, scope)?;
        if !aggregates.iter().all(|aggregate| aggregate.term.contains(is_aggregate)) {
            bail!(Invalid, "PIVOT takes aggregates, such as sum(amount).");
        }
        let mut outputs = unused(&rows, aggregates.iter().map(|aggregate| &aggregate.term).chain([&column]));
        let groups = Groups { keys: outputs.iter().map(|output| output.term.clone()).collect(), sets: None };
        // Spark gives null for a missing pair, and not a count of 0, but only where all results are this simple.
        let marks_missing = aggregates.iter().all(|own| own.term.kind.is_numeric() || own.term.kind == Type::Boolean);
        for value in self.named_terms(&pivot.values, NameScope::of(&Rows::unit()?, None))? {
            let is_value = call("<=>", vec![column.copy()?, value.term.cast(&column.kind)?])?.expr;
            let is_present = Aggregation::default().filter_by(is_value.clone()).count(lit(1_i64)).expr.gt(lit(0_i64));
            for aggregate in &aggregates {
                let mut term = restricted(aggregate.term.clone(), &is_value)?;
                if marks_missing {
                    term = choose(vec![Term::condition(is_present.clone()), term])?;
                }
                let suffix = if aggregates.len() > 1 { format!("_{}", aggregate.name) } else { String::new() };
                outputs.push(Attribute::new(format!("{}{suffix}", value.name), term));
            }
        }
        let plan =
            self.aggregate(rows, groups, outputs.iter_mut().map(|output| &mut output.term.expr).collect(), &[])?;
        self.project(plan, outputs, Vec::new())
    }

    pub fn unpivot(&mut self, unpivot: &Unpivot, outer: Option<&Rows>) -> Result<Rows> {
        let rows = self.relation(&unpivot.input, outer)?;
        let scope = NameScope::of(&rows, outer);
        let names = [std::slice::from_ref(&unpivot.label_name), &unpivot.value_names].concat();
        let mut used = Vec::new();
        let mut entries = Vec::new();
        for item in &unpivot.columns {
            let values = match &item.value.form {
                ExprKind::Call(row) if row.name == "struct" && names.len() > 2 => &row.arguments[..],
                _ => std::slice::from_ref(&item.value),
            };
            if values.len() != unpivot.value_names.len() {
                bail!(Invalid, "each entry of UNPIVOT needs {} columns.", unpivot.value_names.len());
            }
            let own_label = || values.iter().map(|value| headers::of(value, scope)).join("_");
            let mut fields = vec![Term::literal(item.names.first().cloned().unwrap_or_else(own_label), Type::String)?];
            for value in values {
                fields.push(self.term(value, scope)?);
            }
            used.extend_from_slice(&fields);
            entries.push(struct_of(names.clone(), fields));
        }
        let mut outputs = unused(&rows, used.iter());
        let (generator, entry) = self.unnesting(generate("inline", vec![call("array", entries)?])?, &[])?;
        let has_value = entry[1..].iter().map(|value| value.term.expr.clone().is_not_null()).reduce(Expr::or);
        outputs.extend(entry);
        Ok(Rows::new(filtered(generator.apply(rows.plan)?, has_value.filter(|_| !unpivot.keeps_nulls))?, outputs))
    }

    fn named_terms(&mut self, items: &[Item], scope: NameScope<'_>) -> Result<Vec<Attribute>> {
        let mut named = Vec::new();
        for item in items {
            let term = self.term(&item.value, scope)?;
            let name = item.names.first().cloned().unwrap_or_else(|| headers::of(&item.value, scope));
            named.push(Attribute::new(name, term));
        }
        Ok(named)
    }
}

fn unused<'a>(rows: &Rows, terms: impl Iterator<Item = &'a Term> + Clone) -> Vec<Attribute> {
    let is_used = |own: &Attribute| terms.clone().any(|term| term.contains(|part| *part == own.term.expr));
    rows.attributes.iter().filter(|own| own.is_listed() && !is_used(own)).cloned().collect()
}

/// Restricts each aggregate in a term to the rows that pass a condition.
fn restricted(term: Term, condition: &Expr) -> Result<Term> {
    let restricted = term.expr.transform_up(|mut part| {
        if let Expr::AggregateFunction(call) = &mut part {
            let own = call.params.filter.take().map(|filter| *filter);
            call.params.filter = own.into_iter().chain([condition.clone()]).reduce(Expr::and).map(Box::new);
        }
        Ok(Transformed::yes(part))
    });
    Ok(Term::new(restricted?.data, term.kind))
}
