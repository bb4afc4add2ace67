//! An aggregate in a subquery that reads only the outer query's columns. It belongs to that query's grouping.

use arrow::datatypes::Field;
use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, ExprSchemable};
use deltaglass_core::Result;

use super::Planner;
use super::expressions::is_aggregate;
use super::rows::Rows;
use crate::expr::semantics::steps::{OUTER_AGGREGATE, outer_columns, resolve_outer_refs};
use crate::expr::spark::term::Term;

impl Planner<'_> {
    /// Replaces each aggregate in `term` by a reference to a column that the grouping of `outer` is to give.
    pub fn hoisted_outward(&mut self, term: Term, outer: &Rows) -> Result<Term> {
        let schema = outer.plan.schema();
        let hoisted = resolve_outer_refs(term.expr, schema)?.transform_down(|part| {
            if !is_aggregate(&part) {
                return Ok(Transformed::no(part));
            }
            let name = self.fresh_name(OUTER_AGGREGATE);
            let field = Field::new(&name, part.get_type(schema)?, true);
            self.outer_aggregates.push((part, name.clone()));
            let reference = Expr::OuterReferenceColumn(field.into(), Column::new_unqualified(name));
            Ok(Transformed::new(reference, true, TreeNodeRecursion::Jump))
        });
        Ok(Term::new(hoisted?.data, term.kind))
    }

    /// Takes the aggregates that the subquery `part` has left to the grouping around it.
    pub fn take_outer_aggregates(&mut self, part: &Expr) -> Vec<(Expr, String)> {
        let read = match part {
            Expr::ScalarSubquery(subquery) => outer_columns(&subquery.subquery),
            Expr::Exists(test) => outer_columns(&test.subquery.subquery),
            Expr::InSubquery(test) => outer_columns(&test.subquery.subquery),
            _ => return Vec::new(),
        };
        self.outer_aggregates.extract_if(.., |(_, name)| read.iter().any(|column| column.name == *name)).collect()
    }
}
