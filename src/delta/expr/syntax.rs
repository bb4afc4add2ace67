//! Refuses SQL that parses, but that DataFusion would ignore or could not plan without running out of stack.

use std::ops::ControlFlow;

use deltalake::datafusion::logical_expr::registry::FunctionRegistry;
use deltalake::datafusion::sql::sqlparser::ast::{
    BinaryOperator, DuplicateTreatment, Expr, Function, FunctionArgumentClause, FunctionArguments, GroupByExpr,
    OrderByExpr, OrderByKind, Query, Select, SelectItem, SetExpr, TableAlias, TableFactor, TableWithJoins, Visit,
    Visitor,
};

use crate::delta::{Error, Result, bail, error};

/// Each `OR`, `+` or `UNION` of a chain counts as a level.
pub const MAX_DEPTH: usize = 1000;
/// For casts, comparisons and the like on top of each other, which take cubic time to plan.
pub const MAX_NESTING: usize = 100;

pub fn check(sql: &impl Visit) -> Result<()> {
    match sql.visit(&mut Checker { depth: 0, nesting: 0 }) {
        ControlFlow::Break(error) => Err(error),
        ControlFlow::Continue(()) => Ok(()),
    }
}

struct Checker {
    depth: usize,
    /// The levels that are not links of a chain.
    nesting: usize,
}

impl Visitor for Checker {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        stop_on(check_depth(self.depth + chain_length(&query.body)).and_then(|()| check_query(query)))
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Error> {
        stop_on(check_select(select))
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Error> {
        stop_on(check_table(table))
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<Error> {
        self.depth += 1;
        self.nesting += usize::from(!is_link(expression));
        if self.nesting > MAX_NESTING {
            return ControlFlow::Break(too_nested());
        }
        stop_on(check_depth(self.depth).and_then(|()| check_expression(expression)))
    }

    fn post_visit_expr(&mut self, expression: &Expr) -> ControlFlow<Error> {
        self.depth -= 1;
        self.nesting -= usize::from(!is_link(expression));
        ControlFlow::Continue(())
    }
}

pub fn too_nested() -> Error {
    error!(
        OverLimit,
        "the SQL has more than {MAX_NESTING} casts or tests on top of each other, which is deltaglass's limit.",
        hint = "Move some of them into a WITH clause."
    )
}

fn is_link(expression: &Expr) -> bool {
    use BinaryOperator::*;
    matches!(expression, Expr::BinaryOp { op: And | Or | Plus | Minus | Multiply | Divide | Modulo | StringConcat, .. })
}

fn stop_on(outcome: Result<()>) -> ControlFlow<Error> {
    outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        bail!(
            OverLimit,
            "the SQL chains or nests more than {MAX_DEPTH} terms, which is deltaglass's limit.",
            hint = "Write a long list of values as `id IN (1, 2, 3)`."
        );
    }
    Ok(())
}

fn chain_length(mut body: &SetExpr) -> usize {
    let mut length = 0;
    while let SetExpr::SetOperation { left, .. } = body {
        length += 1;
        body = left;
    }
    length
}

fn refuse(is_used: bool, name: &str) -> Result<()> {
    if is_used {
        bail!(Unsupported, "{name} is not supported.", hint = "Write the query without it.");
    }
    Ok(())
}

fn check_query(query: &Query) -> Result<()> {
    refuse(!query.locks.is_empty(), "FOR UPDATE or FOR SHARE")?;
    refuse(query.for_clause.is_some(), "FOR JSON, XML or BROWSE")?;
    refuse(query.settings.is_some(), "SETTINGS")?;
    refuse(query.format_clause.is_some(), "FORMAT")?;
    if let Some(OrderByKind::Expressions(keys)) = query.order_by.as_ref().map(|order| &order.kind) {
        check_order(keys)?;
    }
    for table in query.with.iter().flat_map(|with| &with.cte_tables) {
        check_alias(Some(&table.alias))?;
    }
    Ok(())
}

fn check_order(keys: &[OrderByExpr]) -> Result<()> {
    refuse(keys.iter().any(|key| key.with_fill.is_some()), "WITH FILL")
}

fn check_select(select: &Select) -> Result<()> {
    refuse(select.prewhere.is_some(), "PREWHERE")?;
    refuse(!select.connect_by.is_empty(), "CONNECT BY")?;
    refuse(select.exclude.is_some(), "EXCLUDE after the list of columns")?;
    refuse(select.value_table_mode.is_some(), "SELECT AS STRUCT or VALUE")?;
    refuse(select.select_modifiers.is_some(), "a modifier after SELECT")?;
    if select.into.is_some() {
        return Err(super::errors::read_only());
    }
    let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = &select.group_by;
    if let Some(modifier) = modifiers.first() {
        bail!(
            Unsupported,
            "{modifier} after GROUP BY is not supported.",
            hint = "Write GROUP BY ROLLUP (a, b), or CUBE or GROUPING SETS likewise."
        );
    }
    for item in &select.projection {
        if let SelectItem::Wildcard(options) | SelectItem::QualifiedWildcard(_, options) = item {
            refuse(options.opt_ilike.is_some(), "ILIKE after *")?;
            refuse(options.opt_alias.is_some(), "a name for *")?;
        }
    }
    for tables in &select.from {
        check_joins(tables)?;
    }
    Ok(())
}

fn check_joins(tables: &TableWithJoins) -> Result<()> {
    check_depth(tables.joins.len())?;
    refuse(tables.joins.iter().any(|join| join.global), "GLOBAL JOIN")
}

fn check_alias(alias: Option<&TableAlias>) -> Result<()> {
    let Some(alias) = alias else { return Ok(()) };
    refuse(alias.at.is_some(), "AT after a table's name")?;
    refuse(alias.columns.iter().any(|column| column.data_type.is_some()), "a type in a list of column names")
}

fn check_table(table: &TableFactor) -> Result<()> {
    if let TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } = table {
        bail!(Unsupported, "TABLESAMPLE is not supported.", hint = "Use LIMIT 100, or WHERE random() < 0.01.");
    }
    match table {
        TableFactor::Table {
            alias, with_hints, version, with_ordinality, partitions, json_path, index_hints, ..
        } => {
            refuse(!with_hints.is_empty() || !index_hints.is_empty(), "a hint after a table's name")?;
            refuse(version.is_some(), "this form of time travel")?;
            refuse(*with_ordinality, "WITH ORDINALITY")?;
            refuse(!partitions.is_empty(), "PARTITION after a table's name")?;
            refuse(json_path.is_some(), "a path after a table's name")?;
            check_alias(alias.as_ref())
        }
        TableFactor::Function { with_ordinality, alias, .. } => {
            refuse(*with_ordinality, "WITH ORDINALITY")?;
            check_alias(alias.as_ref())
        }
        TableFactor::NestedJoin { table_with_joins, alias } => {
            check_joins(table_with_joins)?;
            check_alias(alias.as_ref())
        }
        TableFactor::Derived { alias, .. } | TableFactor::UNNEST { alias, .. } => check_alias(alias.as_ref()),
        _ => Ok(()),
    }
}

fn check_expression(expression: &Expr) -> Result<()> {
    match expression {
        Expr::Function(call) => check_call(call),
        Expr::Like { any, .. } | Expr::ILike { any, .. } => refuse(*any, "LIKE ANY"),
        Expr::Cast { array, .. } => refuse(*array, "ARRAY after a cast's type"),
        _ => Ok(()),
    }
}

fn check_call(call: &Function) -> Result<()> {
    let name = call.name.to_string().to_lowercase();
    let is_scalar = call.over.is_none() && super::planner().udaf(&name).is_err();
    refuse(call.parameters != FunctionArguments::None, "a second list of arguments")?;
    refuse(is_scalar && call.filter.is_some(), &format!("FILTER on {name}"))?;
    refuse(is_scalar && call.null_treatment.is_some(), &format!("IGNORE or RESPECT NULLS on {name}"))?;
    refuse(call.over.is_some() && !call.within_group.is_empty(), "WITHIN GROUP with OVER")?;
    let FunctionArguments::List(arguments) = &call.args else { return Ok(()) };
    refuse(
        is_scalar && arguments.duplicate_treatment == Some(DuplicateTreatment::Distinct),
        &format!("DISTINCT in {name}"),
    )?;
    for clause in &arguments.clauses {
        match clause {
            FunctionArgumentClause::OrderBy(keys) if !is_scalar && call.over.is_none() => check_order(keys)?,
            FunctionArgumentClause::IgnoreOrRespectNulls(_) if !is_scalar => {}
            other => refuse(true, &format!("`{other}` inside this call of {name}"))?,
        }
    }
    Ok(())
}
