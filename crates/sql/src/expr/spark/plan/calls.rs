//! Calls, whose arguments may be stars and lambdas, and whose functions may aggregate.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::Sort;
use datafusion::logical_expr::{ExprSchemable, ident};
use deltaglass_core::{Result, bail};

use super::expressions::{is_aggregate, refuse_windows};
use super::rows::Attribute;
use super::scope::NameScope;
use super::session_functions::SESSION_FUNCTIONS;
use super::{Planner, time_windows};
use crate::expr::spark::functions::aggregates::{Aggregation, SortedBy};
use crate::expr::spark::functions::conditions::choose;
use crate::expr::spark::functions::lambdas::{self, Lambda};
use crate::expr::spark::functions::{self, library, random};
use crate::expr::spark::kernel;
use crate::expr::spark::syntax::{self, CallExpr, ExprKind, SortKey};
use crate::expr::spark::term::{Term, is_input};
use crate::expr::spark::values::Type;
use crate::expr::spark::values::coercion::require_computable;

impl Planner<'_> {
    pub fn call(&mut self, call: &CallExpr, scope: NameScope<'_>) -> Result<Term> {
        if let Some(text) = variant_source(call) {
            return self.call(&text, scope);
        }
        let name = call.name.as_str();
        if library().is_aggregate(name) {
            let term = self.aggregation(call, scope)?.build()?;
            return match scope.outer {
                Some(outer) if call.window.is_none() && reads_only_outer(&term) => self.hoisted_outward(term, outer),
                _ => Ok(term),
            };
        }
        if name == "window" {
            return time_windows::column_for(call, scope);
        }
        if !SESSION_FUNCTIONS.contains(&name) {
            library().require(name)?;
        }
        if library().is_generator(name) {
            bail!(
                Invalid,
                "{name} gives rows, so it cannot stand here.",
                hint = "Select it alone, or use LATERAL VIEW."
            );
        }
        refuse_clauses(call)?;
        if let ("not", [syntax::Expr { form: ExprKind::InSubquery(value, query), .. }]) = (name, &call.arguments[..]) {
            return self.in_subquery(value, query, true, scope);
        }
        if call.arguments.iter().any(|argument| matches!(argument.form, ExprKind::Lambda { .. })) {
            return self.with_lambdas(call, scope);
        }
        if SESSION_FUNCTIONS.contains(&name) || (name == "unix_timestamp" && call.arguments.is_empty()) {
            return self.of_session(call, scope);
        }
        let result = functions::call(name, self.arguments(call, scope)?)?;
        match random::is_seeded(name, call.arguments.len()) {
            Some(true) => self.seeded_calls += 1,
            Some(false) => self.random_calls += 1,
            None => {}
        }
        Ok(Term::new(result.expr, result.kind))
    }

    pub fn arguments(&mut self, call: &CallExpr, scope: NameScope<'_>) -> Result<Vec<Term>> {
        let mut arguments = Vec::new();
        for argument in &call.arguments {
            match &argument.form {
                ExprKind::Star { qualifier, except } if call.name.starts_with(char::is_alphabetic) => {
                    arguments.extend(scope.star(qualifier, except)?.into_iter().map(|attribute| attribute.term));
                }
                ExprKind::Named(value, name) if call.name == "struct" => {
                    arguments.push(Term { name: Some(name.clone()), ..self.term(value, scope)? });
                }
                // In `status = "Paid"`, nobody means a column that is spelled `paid`.
                ExprKind::DoubleQuoted(text) if tests_column(call) && !scope.names().any(|name| name == text) => {
                    arguments.push(Term::literal(text.as_str(), Type::String)?);
                }
                _ => arguments.push(self.term(argument, scope)?),
            }
        }
        let has_cut_time =
            call.arguments.iter().any(|argument| matches!(argument.form, ExprKind::TruncatedTimestamp(..)));
        if has_cut_time && arguments.iter().any(|argument| argument.kind.is_in_nanos()) {
            bail!(
                Unsupported,
                "a TIMESTAMP ends at microseconds, so this one would lose its nanoseconds.",
                hint = "Write the time in quotes alone, without the word TIMESTAMP."
            );
        }
        Ok(arguments)
    }

    fn aggregation(&mut self, call: &CallExpr, scope: NameScope<'_>) -> Result<Aggregation> {
        // Inside an aggregate, a name means a column, even in `ORDER BY`.
        let inside = NameScope { prefers_aliases: scope.prefers_aliases && call.window.is_some(), ..scope };
        let mut args = if is_count_of_rows(call) {
            vec![Term::literal(1_i64, Type::Long)?]
        } else {
            self.arguments(call, inside)?
        };
        for argument in &args {
            refuse_windows(argument, &call.name)?;
            if call.window.is_none() && argument.contains(is_aggregate) {
                bail!(
                    Invalid,
                    "an aggregate cannot stand inside {}.",
                    call.name,
                    hint = "Select it in a subquery first."
                );
            }
        }
        if call.window.is_some() && call.is_distinct {
            bail!(Unsupported, "DISTINCT over a window is not supported.", hint = "Use size(collect_set(…) OVER (…)).");
        }
        let mut within_group = Vec::new();
        for key in &call.within_group {
            let value = self.row_term(&key.value, inside)?;
            value.clone().into_key()?;
            within_group.push(SortedBy { value, is_ascending: key.is_ascending, nulls_first: key.nulls_first });
        }
        let filter = call.filter.as_ref().map(|filter| self.row_condition(filter, inside, false)).transpose()?;
        // DataFusion evaluates the arguments first, even for the rows that the filter drops.
        for argument in args.iter_mut().filter(|argument| argument.may_fail() && argument.contains(is_input)) {
            if let Some(filter) = &filter {
                *argument = choose(vec![filter.copy()?, argument.clone()])?;
            }
        }
        Ok(Aggregation {
            name: call.name.clone(),
            args,
            is_distinct: call.is_distinct,
            ignores_nulls: call.ignores_nulls,
            filter: filter.map(|filter| filter.expr),
            within_group,
            row_order: scope.rows.order.clone(),
            order: Vec::new(),
            window: call.window.as_ref().map(|window| self.window(window, scope)).transpose()?,
        })
    }

    fn with_lambdas(&mut self, call: &CallExpr, scope: NameScope<'_>) -> Result<Term> {
        let plain =
            call.arguments.iter().take_while(|argument| !matches!(argument.form, ExprKind::Lambda { .. })).count();
        let (plain, lambdas) = call.arguments.split_at(plain);
        let mut arguments = Vec::new();
        for argument in plain {
            let argument = self.term(argument, scope)?;
            require_computable(&argument.kind)?;
            arguments.push(argument);
        }
        let mut bind = |at: usize, kinds: &[Type]| self.lambda(&lambdas[at], kinds, scope);
        lambdas::apply(kernel::Call::new(&call.name, arguments), lambdas.len(), &mut bind)
    }

    fn lambda(&mut self, lambda: &syntax::Expr, kinds: &[Type], scope: NameScope<'_>) -> Result<Lambda> {
        let ExprKind::Lambda { parameters: names, body } = &lambda.form else {
            bail!(Invalid, "a lambda is missing here.")
        };
        if names.len() > kinds.len() {
            bail!(Invalid, "this lambda takes at most {}.", deltaglass_core::words::count(kinds.len(), "parameter"));
        }
        let mut visible = scope.parameters.to_vec();
        for (name, kind) in names.iter().zip(kinds) {
            let column = ident(format!("\0parameter {}", visible.len()));
            visible.push(Attribute::new(name, Term::new(column, kind.clone())));
        }
        let body = self.term(body, NameScope { parameters: &visible, ..scope })?;
        let parameters: Vec<Term> = visible.drain(scope.parameters.len()..).map(|parameter| parameter.term).collect();
        let mut captured: Vec<Term> = Vec::new();
        body.expr.apply(|part| {
            if !is_input(part) {
                return Ok(TreeNodeRecursion::Continue);
            }
            if !parameters.iter().chain(&captured).any(|known| known.expr == *part) {
                captured.push(match visible.iter().find(|outer| outer.term.expr == *part) {
                    Some(outer) => outer.term.clone(),
                    None => {
                        let data_type = part.get_type(scope.rows.plan.schema())?;
                        Term::new(part.clone(), Type::Opaque("captured".into(), data_type))
                    }
                });
            }
            Ok(TreeNodeRecursion::Jump)
        })?;
        Ok(Lambda { parameters, captured, body })
    }
}

fn reads_only_outer(aggregate: &Term) -> bool {
    aggregate.expr.contains_outer() && !aggregate.expr.any_column_refs()
}

/// A variant is held as JSON, which forgets its types. They are known only where it is parsed from a text.
fn variant_source(call: &CallExpr) -> Option<CallExpr> {
    let [syntax::Expr { form: ExprKind::Call(inner), .. }] = &call.arguments[..] else { return None };
    let name = match (call.name.as_str(), inner.name.as_str()) {
        ("schema_of_variant", "parse_json") => "schema_of_variant<json>",
        ("schema_of_variant_agg", "parse_json") => "schema_of_variant_agg<json>",
        _ => return None,
    };
    Some(CallExpr { name: name.into(), arguments: inner.arguments.clone(), ..call.clone() })
}

fn tests_column(call: &CallExpr) -> bool {
    matches!(call.name.as_str(), "=" | "<=>" | "in" | "like" | "ilike")
        && matches!(call.arguments.first().map(|first| &first.form), Some(ExprKind::Name(_) | ExprKind::Call(_)))
}

pub fn refuse_clauses(call: &CallExpr) -> Result<()> {
    let has_clause = call.filter.is_some() || call.window.is_some() || !call.within_group.is_empty();
    if has_clause || call.is_distinct || call.ignores_nulls {
        bail!(Invalid, "{} is not an aggregate, so it takes no DISTINCT, FILTER, OVER or the like.", call.name);
    }
    Ok(())
}

pub fn is_count_of_rows(call: &CallExpr) -> bool {
    let [only] = &call.arguments[..] else { return false };
    call.name == "count"
        && !call.is_distinct
        && matches!(&only.form, ExprKind::Star { qualifier, .. } if qualifier.is_empty())
}

pub fn sort_key(value: Term, key: &SortKey) -> Result<Sort> {
    let value = value.into_key().map_err(|error| error.at(key.value.position))?;
    // Arrow would move the nulls inside a value along with those around it.
    if value.kind.is_nested() && key.nulls_first != key.is_ascending {
        bail!(
            Unsupported,
            "NULLS FIRST or LAST is not supported for {}.",
            value.kind,
            hint = "Sort by `… IS NULL` first."
        );
    }
    Ok(value.expr.sort(key.is_ascending, key.nulls_first))
}
