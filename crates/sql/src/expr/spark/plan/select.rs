//! One `SELECT`, with the `ORDER BY` that follows it.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::Sort;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use deltaglass_core::model::schema::find_name;
use deltaglass_core::{Result, bail, error};

use super::calls::sort_key;
use super::expressions::{is_aggregate, is_window};
use super::grouping::{Groups, by_position};
use super::reshaping::Generator;
use super::rows::{Attribute, Rows};
use super::scope::{NameScope, lookup};
use super::{Planner, headers};
use crate::expr::semantics::steps::filtered;
use crate::expr::spark::functions::library;
use crate::expr::spark::syntax::{self, ExprKind, Item, Pipe, Select, SortKey, TableExpr};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::Type;
use crate::expr::spark::values::coercion::require_ordered;

/// The clauses that are evaluated after `WHERE`, in terms of the rows before them.
#[derive(Default)]
struct Clauses {
    outputs: Vec<Attribute>,
    generators: Vec<Generator>,
    having: Option<Expr>,
    qualify: Option<Expr>,
    order: Vec<Sort>,
}

impl Clauses {
    fn uses(&mut self) -> Vec<&mut Expr> {
        let Self { outputs, generators, having, qualify, order } = self;
        let outputs = outputs.iter_mut().map(|output| &mut output.term.expr);
        let arrays = generators.iter_mut().map(|generator| &mut generator.array);
        outputs.chain(arrays).chain(having).chain(qualify).chain(order.iter_mut().map(|key| &mut key.expr)).collect()
    }

    fn contain(&mut self, test: fn(&Expr) -> bool) -> bool {
        self.uses().iter().any(|expression| expression.exists(|part| Ok(test(part))).unwrap_or(false))
    }
}

impl Planner<'_> {
    pub fn select(&mut self, select: &Select, order: &[SortKey], outer: Option<&Rows>) -> Result<Rows> {
        let mut rows = select.from.as_ref().map_or_else(Rows::unit, |from| self.relation(from, outer))?;
        if let Some(filter) = &select.filter {
            let may_join = select.from.as_ref().is_some_and(|from| matches!(from.source, TableExpr::Join(_)));
            let condition = self.row_condition(filter, NameScope::of(&rows, outer), may_join)?;
            rows.plan = filtered(rows.plan, Some(condition.expr))?;
        }
        if select.pipe == Pipe::Filters && order.is_empty() {
            return Ok(rows);
        }
        let rows = self.with_time_window(rows, select)?;
        let scope = NameScope { windows: &select.windows, ..NameScope::of(&rows, outer) };
        let (mut clauses, groups) = self.clauses(select, order, scope)?;
        let is_grouped = groups.is_some() || clauses.having.is_some() || clauses.contain(is_aggregate);
        let keeps_order =
            !is_grouped && !select.is_distinct && clauses.generators.is_empty() && !clauses.contain(is_window);
        if order.is_empty() && keeps_order {
            clauses.order = rows.order.clone();
        }
        let row_order = if is_grouped { Vec::new() } else { rows.order.clone() };
        let mut plan = if is_grouped {
            let generated: Vec<Expr> = clauses.generators.iter().map(Generator::column).collect();
            self.aggregate(rows, groups.unwrap_or_default(), clauses.uses(), &generated)?
        } else if clauses.generators.is_empty() {
            rows.plan
        } else {
            rows.sorted()?.plan
        };
        plan = filtered(plan, clauses.having.take())?;
        // After a grouping, Spark runs the windows over the groups, and the generators last.
        if is_grouped {
            plan = self.add_windows(plan, clauses.uses(), &row_order)?;
        }
        for generator in std::mem::take(&mut clauses.generators) {
            plan = generator.apply(plan)?;
        }
        plan = self.add_windows(plan, clauses.uses(), &row_order)?;
        plan = filtered(plan, clauses.qualify)?;
        if select.is_distinct {
            return self.distinct(plan, clauses.outputs, clauses.order);
        }
        self.project(plan, clauses.outputs, clauses.order)
    }

    fn clauses(
        &mut self,
        select: &Select,
        order: &[SortKey],
        scope: NameScope<'_>,
    ) -> Result<(Clauses, Option<Groups>)> {
        let mut clauses = Clauses::default();
        let mut selected = Vec::new();
        for item in &select.items {
            self.add_item(item, scope, &mut clauses).map_err(|error| error.at(item.value.position))?;
            selected.extend(clauses.outputs.last().map(|output| (&item.value, output.term.clone())));
        }
        if select.pipe == Pipe::Replaces {
            replace_by_last(&mut clauses.outputs)?;
        }
        let scope = NameScope { aliases: &clauses.outputs, ..scope };
        let groups = select.grouping.as_ref().map(|grouping| self.groups(grouping, &selected, scope)).transpose()?;
        if let Some(having) = &select.having {
            let keys = groups.as_ref().map_or(&[][..], |groups| &groups.keys);
            clauses.having = Some(self.having(having, keys, scope)?);
        }
        if let Some(qualify) = &select.qualify {
            clauses.qualify = Some(self.condition(qualify, scope)?.expr);
        }
        clauses.order = self.order(order, scope)?;
        if select.pipe == Pipe::No {
            clauses.outputs.iter_mut().for_each(|output| output.qualifier.clear());
        }
        Ok((clauses, groups))
    }

    fn add_item(&mut self, item: &Item, scope: NameScope<'_>, clauses: &mut Clauses) -> Result<()> {
        let scope = NameScope { aliases: &clauses.outputs, ..scope };
        let outputs = match (&item.value.form, &item.names[..]) {
            (ExprKind::Star { qualifier, except }, []) => scope.star(qualifier, except)?,
            (ExprKind::Call(call), names) if library().is_generator(&call.name) => {
                let (generator, outputs) = self.generator(call, names, scope)?;
                clauses.generators.push(generator);
                outputs
            }
            (_, []) => {
                let term = self.term(&item.value, scope)?;
                vec![Attribute::new(headers::of(&item.value, scope), term)]
            }
            (_, [name]) => vec![Attribute::new(name, self.term(&item.value, scope)?)],
            _ => bail!(Invalid, "only a generator, such as explode, takes several names."),
        };
        clauses.outputs.extend(outputs);
        Ok(())
    }

    /// In `HAVING`, a name means a grouping key first, then an alias, and then any other column.
    fn having(&mut self, having: &syntax::Expr, keys: &[Term], scope: NameScope<'_>) -> Result<Expr> {
        let is_hidden = |output: &&Attribute| match lookup(&scope.rows.attributes, std::slice::from_ref(&output.name)) {
            Ok(Some(column)) => keys.iter().any(|key| key.expr == column.expr),
            _ => false,
        };
        let aliases: Vec<Attribute> = scope.aliases.iter().filter(|output| !is_hidden(output)).cloned().collect();
        let value =
            self.term(having, NameScope { aliases: &aliases, prefers_aliases: true, is_filter: true, ..scope })?;
        // Only here does Spark take a number for a condition.
        let condition = if value.kind.is_numeric() { value.cast(&Type::Boolean) } else { value.into_condition() };
        let condition = condition.map_err(|error| error.at(having.position))?;
        if condition.contains(is_window) {
            return Err(
                error!(Invalid, "HAVING cannot test a window function.", hint = "Use QUALIFY.").at(having.position)
            );
        }
        Ok(condition.expr)
    }

    /// The scope's aliases are the select list.
    pub fn order(&mut self, keys: &[SortKey], scope: NameScope<'_>) -> Result<Vec<Sort>> {
        let scope = NameScope { prefers_aliases: true, ..scope };
        if let [key] = keys
            && let ExprKind::Name(parts) = &key.value.form
            && parts.join(".").eq_ignore_ascii_case("all")
            && (NameScope { outer: None, ..scope }).find(parts)?.is_none()
        {
            return scope.aliases.iter().map(|output| sort_key(output.term.clone(), key)).collect();
        }
        let mut order = Vec::new();
        for key in keys {
            let value = by_position(&key.value, scope.aliases)?.map_or_else(|| self.term(&key.value, scope), Ok)?;
            order.push(sort_key(value, key)?);
        }
        Ok(order)
    }

    /// With `DISTINCT`, `ORDER BY` can use only what is selected.
    fn distinct(&mut self, plan: LogicalPlan, outputs: Vec<Attribute>, mut order: Vec<Sort>) -> Result<Rows> {
        let values: Vec<Term> = outputs.iter().map(|output| output.term.clone()).collect();
        let mut rows = self.project(plan, outputs, Vec::new())?;
        let as_selected = |part: Expr| match values.iter().position(|value| value.expr == part) {
            Some(at) => Ok(Transformed::new(rows.attributes[at].term.expr.clone(), true, TreeNodeRecursion::Jump)),
            None if matches!(part, Expr::Column(_)) => {
                Err(error!(Invalid, "with DISTINCT, ORDER BY can use only what is selected.").into())
            }
            None => Ok(Transformed::no(part)),
        };
        for key in &mut order {
            key.expr = std::mem::take(&mut key.expr).transform_down(as_selected)?.data;
        }
        if !values.iter().any(|value| matches!(value.kind, Type::Collated(_))) {
            values.iter().try_for_each(|value| require_ordered(&value.kind))?;
            return self.project(LogicalPlanBuilder::from(rows.plan).distinct()?.build()?, rows.attributes, order);
        }
        let mut outputs = std::mem::take(&mut rows.attributes);
        let groups = Groups { keys: outputs.iter().map(|output| output.term.clone()).collect(), sets: None };
        let uses =
            outputs.iter_mut().map(|output| &mut output.term.expr).chain(order.iter_mut().map(|key| &mut key.expr));
        let plan = self.aggregate(rows, groups, uses.collect(), &[])?;
        self.project(plan, outputs, order)
    }
}

/// Puts the last output in the place of the earlier one of its name.
fn replace_by_last(outputs: &mut Vec<Attribute>) -> Result<()> {
    let Some(new) = outputs.pop() else { return Ok(()) };
    lookup(outputs, std::slice::from_ref(&new.name))?;
    let at = find_name(&new.name, outputs.iter().map(|output| &*output.name))?;
    outputs[at] = new;
    Ok(())
}
