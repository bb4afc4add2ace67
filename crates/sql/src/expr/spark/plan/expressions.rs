//! Resolves an expression's syntax to a typed term.

use datafusion::logical_expr::{Expr, Operator};
use deltaglass_core::model::same_name;
use deltaglass_core::{Result, bail, error};

use super::rows::Rows;
use super::scope::{NameScope, lookup};
use super::{Author, Planner};
use crate::expr::spark::functions::conditions::connect;
use crate::expr::spark::functions::structs::field;
use crate::expr::spark::syntax::{self, CallExpr, ExprKind};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

impl Planner<'_> {
    pub fn term(&mut self, expression: &syntax::Expr, scope: NameScope<'_>) -> Result<Term> {
        let checked = self.unchecked_term(&expression.form, scope).and_then(|term| term.check_size().map(|()| term));
        checked.map_err(|error| error.at(expression.position))
    }

    fn unchecked_term(&mut self, form: &ExprKind, scope: NameScope<'_>) -> Result<Term> {
        match form {
            ExprKind::Literal(value, kind) => {
                Ok(Term { is_sql_literal: true, ..Term::literal(value.clone(), kind.clone())? })
            }
            ExprKind::TruncatedTimestamp(value, kind) => Term::literal(value.clone(), kind.clone()),
            ExprKind::DoubleQuoted(text) => self.double_quoted(text, scope),
            ExprKind::Name(parts) => self.name(parts, scope),
            ExprKind::Field(whole, name) => field(self.term(whole, scope)?, name),
            ExprKind::Call(call) => self.call(call, scope),
            ExprKind::Cast { value, to, is_try } => {
                let cast = self.term(value, scope)?.convert(to, *is_try)?;
                Ok(Term::new(cast.expr, cast.kind))
            }
            ExprKind::Subquery(query) => self.scalar_subquery(query, scope),
            ExprKind::Exists(query) => self.exists(query, scope),
            ExprKind::InSubquery(value, query) => self.in_subquery(value, query, false, scope),
            ExprKind::Star { .. } => bail!(Invalid, "`*` cannot stand here."),
            ExprKind::Lambda { .. } => bail!(Invalid, "a lambda can only be given to a function such as transform."),
            ExprKind::Named(_, name) => {
                bail!(Invalid, "the name `{name}` cannot be given here.", hint = "Is a comma missing?")
            }
        }
    }

    fn name(&mut self, parts: &[String], scope: NameScope<'_>) -> Result<Term> {
        let name = parts.join(".").to_lowercase();
        let found = scope.find(parts)?;
        // Without a column of its name, `user` is more likely a mistake than the function.
        let is_function =
            matches!(name.as_str(), "current_date" | "current_timestamp" | "current_user" | "session_user")
                || (name == "user" && found.is_some());
        // These functions come before an earlier output and an outer column of their name.
        let aliases = if scope.prefers_aliases { scope.aliases } else { &[] };
        if is_function && (NameScope { aliases, outer: None, ..scope }).find(parts)?.is_none() {
            return self.call(&CallExpr { name, ..CallExpr::default() }, scope);
        }
        if let Some(found) = found {
            return Ok(found);
        }
        if name == "grouping__id" {
            return self.call(&CallExpr { name: "grouping_id".into(), ..CallExpr::default() }, scope);
        }
        if !matches!(lookup(&self.further_out, parts), Ok(None)) {
            bail!(
                Unsupported,
                "a subquery cannot use `{}`, which belongs to a query that is two or more out.",
                parts.join("."),
                hint = "Select it in the query between them, or use a join."
            );
        }
        Err(scope.unknown(parts))
    }

    /// Refuses a column's name in double quotes: users of other engines mean the column, and Spark reads a string.
    fn double_quoted(&self, text: &str, scope: NameScope<'_>) -> Result<Term> {
        if self.author == Author::User && scope.names().any(|name| same_name(name, text)) {
            let as_name = text.replace('`', "``");
            let as_string = text.replace('\\', r"\\").replace('\'', r"\'");
            bail!(
                Invalid,
                "\"{text}\" is ambiguous: it is a column's name, and in Spark SQL double quotes make a string.",
                hint = "Write `{as_name}` for the column, or '{as_string}' for the string."
            );
        }
        Term::literal(text, Type::String)
    }

    /// Resolves a term that may hold no aggregate or window function.
    pub fn row_term(&mut self, expression: &syntax::Expr, scope: NameScope<'_>) -> Result<Term> {
        per_row(self.term(expression, scope)?, expression)
    }

    /// With `may_join`, equalities of columns are left unguarded, so that they can be a join's keys.
    pub fn row_condition(&mut self, expression: &syntax::Expr, scope: NameScope<'_>, may_join: bool) -> Result<Term> {
        let condition = match &expression.form {
            ExprKind::Call(call) if may_join && call.name == "and" => {
                let mut parts = Vec::new();
                for part in &call.arguments {
                    parts.push(self.condition(part, scope)?);
                }
                connect(Operator::And, parts, is_key_pair)?
            }
            _ => self.condition(expression, scope)?,
        };
        per_row(condition, expression)
    }

    pub fn condition(&mut self, expression: &syntax::Expr, scope: NameScope<'_>) -> Result<Term> {
        self.term(expression, NameScope { is_filter: true, ..scope })?
            .into_condition()
            .map_err(|error| error.at(expression.position))
    }

    pub fn constant_term(&mut self, expression: &syntax::Expr) -> Result<Term> {
        self.row_term(expression, NameScope::of(&Rows::unit()?, None))
    }

    /// Evaluates a whole number that is not negative, such as the argument of `LIMIT`.
    pub fn count(&mut self, expression: &syntax::Expr) -> Result<usize> {
        let term = self.constant_term(expression)?;
        match term.constant()? {
            Some(Value::Int(count @ 0..)) if term.kind.is_integral() => Ok(count as usize),
            _ => Err(error!(Invalid, "this must be a whole number from 0 up.").at(expression.position)),
        }
    }
}

fn is_key_pair(condition: &Expr) -> bool {
    let Expr::BinaryExpr(pair) = condition else { return false };
    matches!(pair.op, Operator::Eq | Operator::IsNotDistinctFrom)
        && pair.left.any_column_refs()
        && pair.right.any_column_refs()
}

pub fn is_aggregate(part: &Expr) -> bool {
    matches!(part, Expr::AggregateFunction(_))
}

pub fn is_window(part: &Expr) -> bool {
    matches!(part, Expr::WindowFunction(_))
}

pub fn per_row(term: Term, source: &syntax::Expr) -> Result<Term> {
    if term.contains(is_aggregate) || term.contains(is_window) {
        let error = error!(
            Invalid,
            "an aggregate or a window function cannot stand here.",
            hint = "Use HAVING, QUALIFY or a subquery."
        );
        return Err(error.at(source.position));
    }
    Ok(term)
}

pub fn refuse_windows(term: &Term, inside: &str) -> Result<()> {
    if term.contains(is_window) {
        bail!(
            Unsupported,
            "a window function inside {inside} is not supported.",
            hint = "Select it in a subquery first."
        );
    }
    Ok(())
}
