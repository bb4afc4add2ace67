//! A plan, with the names and types under which SQL sees its columns.

use datafusion::logical_expr::expr::Sort;
use datafusion::logical_expr::{self, Expr, LogicalPlan, LogicalPlanBuilder, ident};
use deltaglass_core::model::Column;
use deltaglass_core::{Result, bail};
use hashbrown::HashMap;

use super::Planner;
use crate::expr::semantics::steps;
use crate::expr::spark::functions::text::padded;
use crate::expr::spark::syntax::Alias;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::Type;

#[derive(Clone)]
pub struct Rows {
    pub plan: LogicalPlan,
    pub attributes: Vec<Attribute>,
    /// The keys of an `ORDER BY`. DataFusion drops a sort in a subquery, so the sort is added where the order is used.
    pub order: Vec<Sort>,
    pub is_sorted: bool,
}

#[derive(Debug, Clone)]
pub struct Attribute {
    pub name: String,
    /// The name or alias of the attribute's table.
    pub qualifier: Vec<String>,
    /// The term reads the plan's columns. It is null where they all are, as after an outer join.
    pub term: Term,
    pub visibility: Visibility,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Everywhere,
    /// One side's key in a join with `USING`.
    QualifiedOnly,
    /// `*` leaves the attribute out, as it does `_metadata`.
    ByName,
}

impl Attribute {
    pub fn new(name: impl Into<String>, term: Term) -> Self {
        Self { name: name.into(), qualifier: Vec::new(), term, visibility: Visibility::Everywhere }
    }

    pub fn of_column(column: &Column, expr: Expr) -> Result<Self> {
        let mut term = Term::new(expr, Type::of_column(column));
        if let Some(length) = Type::char_length(column).filter(|_| term.kind == Type::String) {
            term = Term { char_length: Some(length), ..padded(term, length)? };
        }
        Ok(Self::new(&column.name, term))
    }

    pub fn is_listed(&self) -> bool {
        self.visibility == Visibility::Everywhere
    }
}

impl Rows {
    pub fn new(plan: LogicalPlan, attributes: Vec<Attribute>) -> Self {
        Self { plan, attributes, order: Vec::new(), is_sorted: false }
    }

    pub fn unit() -> Result<Self> {
        Ok(Self::new(LogicalPlanBuilder::empty(true).build()?, Vec::new()))
    }

    pub fn sorted(mut self) -> Result<Self> {
        if !self.order.is_empty() && !self.is_sorted {
            let sort = logical_expr::Sort { expr: self.order.clone(), input: self.plan.into(), fetch: None };
            self.plan = LogicalPlan::Sort(sort);
        }
        Ok(Self { is_sorted: true, ..self })
    }

    pub fn named(mut self, alias: &Alias) -> Result<Self> {
        self.attributes.retain(|attribute| attribute.visibility != Visibility::QualifiedOnly);
        let listed: Vec<_> = self.attributes.iter_mut().filter(|attribute| attribute.is_listed()).collect();
        if !alias.columns.is_empty() && alias.columns.len() != listed.len() {
            bail!(Invalid, "{} names are given for {} columns.", alias.columns.len(), listed.len());
        }
        for (attribute, name) in listed.into_iter().zip(&alias.columns) {
            attribute.name = name.clone();
        }
        for attribute in &mut self.attributes {
            attribute.qualifier = Vec::from_iter(alias.name.clone());
        }
        Ok(self)
    }
}

impl Planner<'_> {
    /// Makes a column of each output, and of each key of the order that is not one of those.
    pub fn project(&mut self, input: LogicalPlan, mut outputs: Vec<Attribute>, mut order: Vec<Sort>) -> Result<Rows> {
        let mut columns = Vec::new();
        let mut made: HashMap<Expr, Expr> = HashMap::new();
        let values = outputs.iter_mut().map(|output| (Some(output.name.as_str()), &mut output.term.expr));
        let keys = order.iter_mut().map(|key| (None, &mut key.expr));
        for (name, value) in values.chain(keys) {
            // Two random outputs differ, and a key means the first of them.
            if let Some(column) = made.get(value).filter(|_| name.is_none() || !value.is_volatile()) {
                *value = column.clone();
            } else if matches!(value, Expr::Column(_)) {
                made.insert(value.clone(), value.clone());
                columns.push(value.clone());
            } else {
                let name = self.fresh_name(name.unwrap_or("order"));
                made.entry(value.clone()).or_insert(ident(&name));
                columns.push(std::mem::replace(value, ident(&name)).alias(name));
            }
        }
        Ok(Rows { order, ..Rows::new(steps::projected(input, columns)?, outputs) })
    }
}

pub fn with_columns(input: LogicalPlan, more: Vec<Expr>) -> Result<LogicalPlan> {
    if more.is_empty() { Ok(input) } else { Ok(steps::with_columns(input, more)?) }
}
