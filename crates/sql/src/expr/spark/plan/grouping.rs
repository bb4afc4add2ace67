//! `GROUP BY`: the node that aggregates, and the rule that only keys and aggregates are read after it.

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::functions_aggregate::count::count;
use datafusion::functions_aggregate::first_last::first_value;
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, GroupingSet, LogicalPlan, cast, ident, lit};
use deltaglass_core::{Error, Result, bail, error};
use itertools::Itertools;

use super::expressions::{is_aggregate, is_window, per_row};
use super::rows::{Attribute, Rows, with_columns};
use super::scope::{NameScope, lookup};
use super::{Planner, commuting, map_keys};
use crate::expr::semantics::steps::filtered;
use crate::expr::spark::syntax::{self, ExprKind, Grouping};
use crate::expr::spark::term::{Term, is_subquery};
use crate::expr::spark::values::coercion::require_ordered;
use crate::expr::spark::values::{Type, Value};

#[derive(Default)]
pub struct Groups {
    pub keys: Vec<Term>,
    /// Each grouping set lists positions in `keys`.
    pub sets: Option<Vec<Vec<usize>>>,
}

/// The columns that can be read after an aggregation.
struct Aggregated<'a> {
    input: &'a [Attribute],
    /// Maps each key to the column that holds it.
    keys: Vec<(Expr, Expr)>,
    /// The keys' columns in the order of the bits that say which ones a grouping set leaves out.
    bits: Option<Vec<Expr>>,
    calls: Vec<(Expr, String)>,
    /// Columns that later nodes add.
    later: &'a [Expr],
}

impl Planner<'_> {
    /// The scope's aliases are the select list, and `selected` has each of its items as it is written.
    pub fn groups(
        &mut self,
        grouping: &Grouping,
        selected: &[(&syntax::Expr, Term)],
        scope: NameScope<'_>,
    ) -> Result<Groups> {
        let (typed, sets) = match grouping {
            Grouping::All if let Some(column) = lookup(&scope.rows.attributes, &["all".into()])? => {
                return Ok(Groups { keys: vec![column], sets: None });
            }
            Grouping::All => {
                let is_key = |term: &&Term| !term.contains(is_aggregate) && !term.contains(is_window);
                let keys = scope.aliases.iter().map(|output| &output.term).filter(is_key);
                return Ok(Groups { keys: keys.cloned().collect(), sets: None });
            }
            Grouping::Keys(keys) => (keys, None),
            Grouping::Sets { keys, sets } => (keys, Some(sets.clone())),
        };
        let mut keys = Vec::new();
        for key in typed {
            let term = match (by_position(key, scope.aliases)?, &key.form) {
                (Some(output), _) => output,
                // A subquery that is planned twice gives two plans, which would not be seen to be the same.
                _ if let Some((_, term)) =
                    selected.iter().find(|(own, term)| *own == key && term.contains(is_subquery)) =>
                {
                    term.clone()
                }
                // An alias of a random value is grouped by as it is, and not drawn again.
                (None, ExprKind::Name(parts)) if lookup(&scope.rows.attributes, parts)?.is_none() => {
                    self.term(key, NameScope { prefers_aliases: true, ..scope })?
                }
                _ => self.term(key, scope)?,
            };
            keys.push(per_row(term, key)?);
        }
        Ok(Groups { keys, sets })
    }

    /// Rewrites `uses` to read the aggregation's columns. `later` are columns that come after it.
    pub fn aggregate(
        &mut self,
        rows: Rows,
        groups: Groups,
        uses: Vec<&mut Expr>,
        later: &[Expr],
    ) -> Result<LogicalPlan> {
        let mut computed = Vec::new();
        let mut keys: Vec<(Expr, Expr)> = Vec::new();
        let has_sets = groups.sets.is_some();
        let mut with_spellings = Vec::new();
        for mut key in groups.keys {
            if (matches!(key.kind, Type::Collated(_)) || map_keys::has_map(&key.kind)) && !has_sets {
                with_spellings.push(key.expr.clone());
                key = map_keys::with_sorted_entries(key);
            } else {
                require_ordered(&key.kind)?;
            }
            let expr = key.into_key()?.expr;
            let column = match column_of(&keys, &expr) {
                Some(known) => known,
                None if matches!(expr, Expr::Column(_)) => expr.clone(),
                None => self.column_for(expr.clone(), "key", &mut computed),
            };
            keys.push((expr, column));
        }
        // Spark reads `GROUPING SETS (())` as no `GROUP BY` at all.
        let mut sets = groups.sets.filter(|sets| !keys.is_empty() || sets.len() > 1);
        // DataFusion has no grouping sets without a key. One that is in all of them changes nothing.
        if let Some(sets) = sets.as_mut().filter(|sets| sets.iter().all(Vec::is_empty)) {
            sets.fill(vec![keys.len()]);
            keys.push((lit(true), self.column_for(lit(true), "key", &mut computed)));
        }
        let grouped = sets.iter().flatten().flatten().map(|&at| keys[at].1.clone()).collect_vec();
        for (key, column) in keys.iter_mut().filter(|(_, column)| sets.is_some() && !grouped.contains(column)) {
            *column = lit(ScalarValue::try_from(key.get_type(rows.plan.schema())?)?);
        }
        let columns_of = |set: &Vec<usize>| set.iter().map(|&key| keys[key].1.clone()).unique().collect_vec();
        let sets = sets.map(|sets| GroupingSet::GroupingSets(sets.iter().map(columns_of).collect()));
        let bits = has_sets.then(|| sets.iter().flat_map(GroupingSet::distinct_expr).cloned().collect());
        let group = match sets {
            Some(sets) => vec![Expr::GroupingSet(sets)],
            None => columns_of(&(0..keys.len()).collect()),
        };
        let mut aggregated = Aggregated { input: &rows.attributes, keys, bits, calls: Vec::new(), later };
        // A group of collated texts, or of maps, shows the first of its spellings.
        for key in with_spellings {
            let first = self.column_for(first_value(key.clone(), Vec::new()), "first", &mut aggregated.calls);
            aggregated.keys.push((key, first));
        }
        for expression in uses {
            *expression = self.after_aggregation(std::mem::take(expression), &mut aggregated)?;
        }
        let mut calls = aggregated.calls;
        let subqueries = self.hoisted_subqueries(&mut calls)?;
        // Spark gives no grand total for an empty input.
        let mut has_rows = matches!(group[..], [Expr::GroupingSet(_)])
            .then(|| self.column_for(count(lit(1_i64)), "count", &mut calls).gt(lit(0_i64)));
        // The rows are still read, so that an error in them shows.
        if calls.is_empty() && group.is_empty() {
            has_rows = Some(self.column_for(count(lit(1_i64)), "count", &mut calls).gt_eq(lit(0_i64)));
        }
        let named = |pairs: Vec<(Expr, String)>| pairs.into_iter().map(|(value, name)| value.alias(name)).collect();
        let input = with_columns(rows.plan, [named(computed), subqueries].concat())?;
        Ok(filtered(LogicalPlan::Aggregate(Aggregate::try_new(input.into(), group, named(calls))?), has_rows)?)
    }

    fn after_aggregation(&mut self, expression: Expr, aggregated: &mut Aggregated<'_>) -> Result<Expr> {
        if let Some(column) = aggregated.column_of(&expression) {
            return Ok(column);
        }
        let rewritten = expression.transform_down(|part| {
            let replacement = match (&part, aggregated.column_of(&part)) {
                (Expr::Literal(..), _) => return Ok(Transformed::no(part)),
                (_, Some(column)) => column,
                (Expr::AggregateFunction(call), _) if call.func.name() == "grouping" => {
                    aggregated.left_out(&call.params.args)?
                }
                (Expr::AggregateFunction(call), _) => {
                    self.column_for(part.clone(), call.func.name(), &mut aggregated.calls)
                }
                (Expr::Column(_), _) if !aggregated.later.contains(&part) => {
                    return Err(aggregated.ungrouped(&part).into());
                }
                _ => {
                    aggregated.calls.extend(self.take_outer_aggregates(&part));
                    return Ok(Transformed::no(part));
                }
            };
            Ok(Transformed::new(replacement, true, TreeNodeRecursion::Jump))
        });
        Ok(rewritten?.data)
    }
}

impl Aggregated<'_> {
    fn column_of(&self, expression: &Expr) -> Option<Expr> {
        column_of(&self.keys, expression)
    }

    /// Computes `grouping` or `grouping_id`: a bit for each of `keys`, or for all, that a row's set leaves out.
    fn left_out(&self, keys: &[Expr]) -> Result<Expr> {
        let Some(bits) = &self.bits else {
            bail!(Invalid, "grouping and grouping_id need ROLLUP, CUBE or GROUPING SETS.")
        };
        let mut columns = keys.iter().map(|key| self.column_of(key)).collect_vec();
        if keys.is_empty() {
            columns = self.keys.iter().map(|(_, column)| column.clone()).unique().map(Some).collect();
        }
        let mut number = lit(0_i64);
        for column in columns {
            let Some(place) = bits.iter().rev().position(|bit| Some(bit) == column.as_ref()) else {
                bail!(Invalid, "grouping and grouping_id take only what is grouped by.");
            };
            let id = cast(ident(Aggregate::INTERNAL_GROUPING_ID), DataType::Int64);
            number = (number << lit(1_i64)) | ((id >> lit(place as i64)) & lit(1_i64));
        }
        Ok(number)
    }

    fn ungrouped(&self, column: &Expr) -> Error {
        let attribute = self.input.iter().find(|attribute| attribute.term.contains(|part| part == column));
        let name = attribute.map_or_else(|| column.to_string(), |attribute| attribute.name.clone());
        error!(
            Invalid,
            "`{name}` is neither grouped by nor aggregated.",
            hint = "Add it to GROUP BY, or use any_value({name})."
        )
    }
}

/// Spark takes `a + b` and `b + a` for one key.
fn column_of(keys: &[(Expr, Expr)], expression: &Expr) -> Option<Expr> {
    let is_same = |key: &Expr| key == expression || commuting::are_equivalent(key, expression);
    keys.iter().find(|(key, _)| is_same(key)).map(|(_, column)| column.clone())
}

/// The output that a bare number stands for, in `GROUP BY` and `ORDER BY`.
pub fn by_position(key: &syntax::Expr, outputs: &[Attribute]) -> Result<Option<Term>> {
    let ExprKind::Literal(Value::Int(number), Type::Int) = key.form else { return Ok(None) };
    match usize::try_from(number - 1).ok().and_then(|at| outputs.get(at)) {
        Some(output) => Ok(Some(output.term.clone())),
        None => {
            Err(error!(Invalid, "there is no column {number}: the query selects {}.", outputs.len()).at(key.position))
        }
    }
}
