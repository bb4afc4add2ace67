//! `INSERT`: which of a query's columns goes into which of the table's.

use datafusion::logical_expr::ident;
use deltaglass_core::model::field_keys::DEFAULT;
use deltaglass_core::model::{Column, Schema};
use deltaglass_core::{Result, bail, words};
use itertools::Itertools;

use super::Planner;
use super::assignments::{by_position, is_default};
use super::edits::{Clause, RowPlan, Source};
use super::rows::{Attribute, Rows};
use crate::expr::semantics::steps::projected;
use crate::expr::spark::syntax::edit_tree::{Insert, InsertedColumns, Written};
use crate::expr::spark::syntax::{self, ExprKind, Query, QueryBody, Relation, Select, TableExpr};
use crate::expr::spark::values::{Type, Value};
use crate::sql_text::quoted_name;

type Partition = [(String, Option<Written>)];

impl Planner<'_> {
    pub fn insert(
        &mut self,
        query: &Query,
        columns: &InsertedColumns,
        partition: &Partition,
        schema: &Schema,
    ) -> Result<RowPlan> {
        let mut given = Vec::new();
        for (name, value) in partition {
            let at = schema.find(name)?;
            if !schema.columns[at].is_partition {
                bail!(Invalid, "the table is not partitioned by {name}.");
            }
            if let Some(value) = value {
                given.push((at, by_position(self.constant_term(&value.expr)?, &schema.columns[at])?));
            }
        }
        let targets: Option<Vec<usize>> = match columns {
            InsertedColumns::Listed(names) => Some(names.iter().map(|name| schema.find(name)).try_collect()?),
            InsertedColumns::ByName => None,
            InsertedColumns::ByPosition => {
                Some(schema.all().into_iter().filter(|at| given.iter().all(|(own, _)| own != at)).collect())
            }
        };
        let (rows, defaulted) = self.with_defaults(query, targets.as_deref().unwrap_or_default(), schema)?;
        let (source, attributes) = self.source_of(rows)?;
        let targets = match targets {
            Some(targets) => targets,
            None => attributes.iter().map(|attribute| schema.find(&attribute.name)).try_collect()?,
        };
        if targets.len() != attributes.len() {
            bail!(
                Invalid,
                "the INSERT gives {} for {}.",
                words::count(attributes.len(), "value"),
                words::count(targets.len(), "column"),
                hint = "Say which columns get them, with INSERT INTO t (id, name) or INSERT INTO t BY NAME."
            );
        }
        for (&at, attribute) in targets.iter().zip(attributes).filter(|(at, _)| !defaulted.contains(at)) {
            given.push((at, by_position(attribute.term, &schema.columns[at])?));
        }
        let names = targets.iter().map(|&at| schema.columns[at].name.clone()).collect();
        let clause = Clause { condition: None, values: Some(self.inserted_values(given, schema)?) };
        Ok(RowPlan { source: Some(Source { names, ..source }), not_matched: vec![clause], ..RowPlan::default() })
    }

    /// Plans a query in which `DEFAULT` may stand for a value. A column of that name wins, as in Spark.
    fn with_defaults(&mut self, query: &Query, targets: &[usize], schema: &Schema) -> Result<(Rows, Vec<usize>)> {
        let ctes = self.ctes.clone();
        if let Ok(rows) = self.query(query, None) {
            return Ok((rows, Vec::new()));
        }
        self.ctes = ctes;
        let mut query = query.clone();
        let defaulted = fill_defaults(&mut query, targets, schema)?;
        Ok((self.query(&query, None)?, defaulted))
    }

    /// Gives each of the rows' columns a name of its own, and returns the attributes that read them under those.
    pub fn source_of(&mut self, rows: Rows) -> Result<(Source, Vec<Attribute>)> {
        let Rows { plan, mut attributes, .. } = rows.sorted()?;
        attributes.retain(Attribute::is_listed);
        let mut columns = Vec::new();
        for attribute in &mut attributes {
            let name = self.fresh_name(&attribute.name);
            columns.push(std::mem::replace(&mut attribute.term.expr, ident(&name)).alias(name));
        }
        let names = attributes.iter().map(|attribute| attribute.name.clone()).collect();
        Ok((Source { plan: projected(plan, columns)?, names }, attributes))
    }

    /// Returns the condition for the rows that an overwrite replaces. `None` means all.
    pub fn replaced(&mut self, insert: &Insert, schema: &Schema) -> Result<Option<Written>> {
        let mut tests = Vec::new();
        for (name, value) in &insert.partition {
            let Some(value) = value else { continue };
            let column = &schema.columns[schema.find(name)?];
            let cast = format!("CAST({} AS {})", value.text, Type::of_column(column));
            let is_typed = self.constant_term(&value.expr)?.kind == Type::of_column(column);
            tests.push(format!("{} <=> {}", quoted_name(&column.name), if is_typed { &value.text } else { &cast }));
        }
        if tests.is_empty() {
            return Ok(insert.replaced.clone());
        }
        if insert.replaced.is_some() {
            bail!(Invalid, "REPLACE WHERE cannot follow a PARTITION clause.", hint = "Put both in the condition.");
        }
        let text = tests.join(" AND ");
        Ok(Some(Written { expr: syntax::condition(&text)?, text }))
    }
}

/// Replaces each `DEFAULT` among the values. Returns the columns that had nothing else, which count as left out.
fn fill_defaults(query: &mut Query, targets: &[usize], schema: &Schema) -> Result<Vec<usize>> {
    let QueryBody::Select(select) = &mut query.body else { return Ok(Vec::new()) };
    let Select { items, from, .. } = &mut **select;
    let is_star = |value: &syntax::Expr| matches!(value.form, ExprKind::Star { .. });
    let mut rows: Vec<Vec<&mut syntax::Expr>> = match from {
        Some(Relation { source: TableExpr::Values(rows), .. }) if items.len() == 1 && is_star(&items[0].value) => {
            rows.iter_mut().map(|row| row.iter_mut().collect()).collect()
        }
        _ if items.iter().any(|item| is_star(&item.value)) => Vec::new(),
        _ => vec![items.iter_mut().map(|item| &mut item.value).collect()],
    };
    let mut defaulted = Vec::new();
    for (position, &at) in targets.iter().enumerate() {
        let values = rows.iter_mut().filter_map(|row| row.get_mut(position));
        let (defaults, others): (Vec<_>, Vec<_>) = values.partition(|value| is_default(value, None));
        if others.is_empty() && !defaults.is_empty() {
            defaulted.push(at);
        }
        for value in defaults {
            value.form = if others.is_empty() { null() } else { default_among_values(&schema.columns[at])? };
        }
    }
    Ok(defaulted)
}

fn null() -> ExprKind {
    ExprKind::Literal(Value::Null, Type::Null)
}

fn default_among_values(column: &Column) -> Result<ExprKind> {
    if column.is_computed() {
        bail!(Invalid, "{} is computed, so it takes DEFAULT in every row or in none.", column.name);
    }
    let Some(text) = column.text(DEFAULT) else { return Ok(null()) };
    Ok(ExprKind::Cast { value: Box::new(syntax::condition(text)?), to: Type::of_column(column), is_try: false })
}
