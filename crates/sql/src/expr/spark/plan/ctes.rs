//! The tables of a `WITH` clause, which may be recursive. Each is planned anew wherever it is named.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use datafusion::catalog::TableProvider;
use datafusion::common::JoinType;
use datafusion::logical_expr::LogicalPlan;
use deltaglass_core::model::same_name;
use deltaglass_core::{Error, Result, bail, error};
use itertools::Itertools;

use super::Planner;
use super::rows::{Attribute, Rows};
use crate::expr::semantics::steps::projected;
use crate::expr::spark::syntax::{Cte, Query, QueryBody, SetOperator};
use crate::expr::spark::values::Type;
use crate::expr::spark::values::coercion::wider;
use crate::expr::spark::{CatalogTable, Recursion};

/// This is Spark's default.
const MAX_LEVELS: usize = 100;

#[derive(Clone)]
pub struct CteBinding {
    definition: Arc<Cte>,
    state: CteState,
    /// The rows around the subquery in which the table is defined.
    outer: Option<Arc<Rows>>,
}

/// What a defined name stands for at one place.
#[derive(Clone)]
enum CteState {
    Whole {
        is_used: bool,
    },
    /// The name is used inside its own definition, and not after the `UNION ALL`.
    Unfinished,
    /// The name is used after its own `UNION ALL`.
    LastLevel(Level),
    /// The name is used inside another recursion, which runs apart from this one.
    OutOfReach,
}

/// The rows that one round of a recursion has added.
#[derive(Clone)]
struct Level {
    table: Arc<dyn TableProvider>,
    /// The columns have the names and types of the part before `UNION ALL`.
    columns: Vec<(String, Type)>,
}

struct UnionParts<'q> {
    first: &'q QueryBody,
    step: &'q QueryBody,
    keeps_duplicates: bool,
}

impl Planner<'_> {
    pub fn define(&mut self, definitions: &[Cte], outer: Option<&Rows>) {
        for definition in definitions {
            let definition = Arc::new(definition.clone());
            let outer = outer.cloned().map(Arc::new);
            self.ctes.push(CteBinding { definition, state: CteState::Whole { is_used: false }, outer });
        }
    }

    pub fn cte_table(&mut self, name: &str) -> Result<Option<Rows>> {
        let is_named = |own: &CteBinding| own.definition.alias.name.as_ref().is_some_and(|own| same_name(own, name));
        let Some(at) = self.ctes.iter().rposition(is_named) else { return Ok(None) };
        let CteBinding { definition, state, .. } = self.ctes[at].clone();
        let rows = match state {
            CteState::Whole { is_used } => {
                let random_calls = self.random_calls;
                let rows = self.whole(name, at)?;
                if is_used && self.random_calls > random_calls {
                    bail!(Unsupported, "`{name}` has random values, so it can be used only once.");
                }
                rows
            }
            CteState::LastLevel(level) => self.level_scan(name, &level)?,
            CteState::Unfinished => bail!(
                Invalid,
                "`{name}` can read itself only in the part after its UNION ALL.",
                hint = "Write {name} AS (first rows UNION ALL a query on {name})."
            ),
            CteState::OutOfReach => return Err(misplaced(name, "another recursion")),
        };
        rows.named(&definition.alias).map(Some)
    }

    /// A definition sees only those before it, and perhaps itself.
    fn whole(&mut self, name: &str, at: usize) -> Result<Rows> {
        let mut hidden = self.ctes.split_off(at);
        hidden[0].state = CteState::Whole { is_used: true };
        let definition = hidden[0].definition.clone();
        let rows = if definition.is_recursive {
            self.recursive(name, &definition)?
        } else {
            self.query(&definition.query, hidden[0].outer.as_deref())?
        };
        self.ctes.truncate(at);
        self.ctes.extend(hidden);
        Ok(rows)
    }

    fn recursive(&mut self, name: &str, definition: &Arc<Cte>) -> Result<Rows> {
        let at = self.ctes.len();
        self.ctes.push(CteBinding { definition: definition.clone(), state: CteState::Unfinished, outer: None });
        let Some(UnionParts { first, step, keeps_duplicates }) = self.enter_union(&definition.query) else {
            self.ctes.truncate(at + 1);
            return self.query(&definition.query, None);
        };
        let around = self.ctes[..at].to_vec();
        for outer in &mut self.ctes[..at] {
            if matches!(outer.state, CteState::LastLevel(_)) {
                outer.state = CteState::OutOfReach;
            }
        }
        let first = self.body(first, &[], None)?.named(&definition.alias)?;
        let level = Level::like(&first.attributes)?;
        self.ctes[at].state = CteState::LastLevel(level.clone());
        let seeded_calls = self.seeded_calls;
        let step = self.body(step, &[], None)?;
        for (outer, before) in self.ctes.iter_mut().zip(around) {
            if matches!(before.state, CteState::LastLevel(_)) {
                *outer = before;
            }
        }
        if !Recursion::reads(&step.plan, &level.table) {
            return self.set_operation(SetOperator::Union, keeps_duplicates, first, step);
        }
        if self.seeded_calls > seeded_calls {
            bail!(Unsupported, "a random seed in a recursion is not supported.", hint = "Leave the seed out.");
        }
        if !keeps_duplicates {
            bail!(Unsupported, "as in Spark, a recursion takes UNION ALL, and not UNION.");
        }
        if let Some(place) = forbidden_place(&step.plan, &level.table) {
            return Err(misplaced(name, place));
        }
        let source = self.catalog()?.recursion(Recursion {
            name: name.into(),
            first: level.fitted(first)?,
            step: level.fitted(step)?,
            level: level.table.clone(),
            max_levels: definition.max_levels.unwrap_or(MAX_LEVELS),
        })?;
        self.level_scan(name, &Level { table: source.provider, ..level })
    }

    /// Splits a query that is only a union, and brings the tables of its own `WITH` into scope.
    fn enter_union<'q>(&mut self, query: &'q Query) -> Option<UnionParts<'q>> {
        if !query.order.is_empty() || query.limit.is_some() || query.offset.is_some() {
            return None;
        }
        self.define(&query.with, None);
        match &query.body {
            QueryBody::Nested(inner) => self.enter_union(inner),
            QueryBody::Set { operator: SetOperator::Union, keeps_duplicates, left, right } => {
                Some(UnionParts { first: left, step: right, keeps_duplicates: *keeps_duplicates })
            }
            _ => None,
        }
    }

    fn level_scan(&mut self, name: &str, level: &Level) -> Result<Rows> {
        let source = CatalogTable { provider: level.table.clone(), schema: None, file_column: None };
        let mut rows = self.scan(source, &[name.into()])?;
        for (attribute, (name, kind)) in rows.attributes.iter_mut().zip(&level.columns) {
            attribute.name = name.clone();
            attribute.term.kind = kind.clone();
        }
        Ok(rows)
    }
}

impl Level {
    fn like(attributes: &[Attribute]) -> Result<Self> {
        let columns = attributes.iter().map(|own| (own.name.clone(), own.term.kind.clone())).collect_vec();
        let field =
            |(at, (name, kind)): (usize, &(String, Type))| Field::new(format!("{name}@{at}"), kind.arrow(), true);
        let schema = Schema::new(columns.iter().enumerate().map(field).collect_vec());
        Ok(Self { table: CatalogTable::of_batch(RecordBatch::new_empty(schema.into()))?.provider, columns })
    }

    /// Casts and renames the columns of one side of the union to match this level.
    fn fitted(&self, rows: Rows) -> Result<LogicalPlan> {
        if rows.attributes.len() != self.columns.len() {
            bail!(Invalid, "one side has {} columns, and the other {}.", self.columns.len(), rows.attributes.len());
        }
        let mut columns = Vec::new();
        for (at, (Attribute { term, .. }, (name, kind))) in rows.attributes.into_iter().zip(&self.columns).enumerate() {
            if wider(kind, &term.kind).as_ref() != Some(kind) {
                bail!(
                    Invalid,
                    "`{name}` starts as {kind}, and the recursion makes it {}.",
                    term.kind,
                    hint = "Cast it in the part before UNION ALL."
                );
            }
            columns.push(term.cast(kind)?.expr.alias(self.table.schema().field(at).name()));
        }
        Ok(projected(rows.plan, columns)?)
    }
}

/// Spark refuses the operators that would have to see the rows of all levels at once.
fn forbidden_place(plan: &LogicalPlan, level: &Arc<dyn TableProvider>) -> Option<&'static str> {
    if !Recursion::reads(plan, level) {
        return None;
    }
    match plan {
        LogicalPlan::Aggregate(_) => Some("an aggregate"),
        LogicalPlan::Window(_) => Some("a window"),
        LogicalPlan::Sort(_) => Some("a sort"),
        LogicalPlan::Join(join) if join.join_type != JoinType::Inner => {
            let (kept, other) = match join.join_type {
                JoinType::Full => return Some("a full join"),
                JoinType::Right => (&join.right, &join.left),
                _ => (&join.left, &join.right),
            };
            if Recursion::reads(other, level) { Some("that side of a join") } else { forbidden_place(kept, level) }
        }
        _ => plan.inputs().into_iter().find_map(|input| forbidden_place(input, level)),
    }
}

fn misplaced(name: &str, place: &str) -> Error {
    error!(
        Unsupported,
        "the recursion `{name}` cannot read itself in {place}.",
        hint = "Do that in the query after it."
    )
}
