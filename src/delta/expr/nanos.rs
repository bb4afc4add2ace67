//! DataFusion sees a time in nanoseconds as its text. This refuses the uses in which text and time would differ.

use deltalake::datafusion::common::Result as Planned;
use deltalake::datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use deltalake::datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan};
use hashbrown::HashMap;

use super::semantics::is_comparison;
use crate::delta::model::schema::{Kind, Schema};
use crate::delta::{Result, bail};

/// The columns that hold such times at any depth. They go by name alone, which can only refuse too much.
#[derive(Default)]
pub struct NanosColumns(HashMap<String, Kind>);

impl NanosColumns {
    pub fn add(&mut self, schema: &Schema) {
        for column in &schema.columns {
            if column.kind.has(&|kind| matches!(kind, Kind::Nanos(_))) {
                self.0.insert(column.name.clone(), column.kind.clone());
            }
        }
    }

    pub fn check_plan(&mut self, plan: &LogicalPlan) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        // From the tables upwards, so that an alias is known before it is used.
        let mut expressions = Vec::new();
        plan.clone().transform_up_with_subqueries(|node| {
            expressions.extend(node.expressions());
            Ok(Transformed::no(node))
        })?;
        for expression in expressions {
            self.check(&expression)?;
            if let Expr::Alias(alias) = &expression
                && let Some((_, kind)) = self.column(&alias.expr)
            {
                self.0.insert(alias.name.clone(), kind.clone());
            }
        }
        Ok(())
    }

    /// A column that stands alone is selected, sorted, grouped or joined by, all of which its text does right.
    pub fn check(&self, expression: &Expr) -> Result<()> {
        let mut misused = None;
        expression.apply(|parent| -> Planned<_> {
            if self.is_exact(parent) {
                return Ok(TreeNodeRecursion::Continue);
            }
            parent.apply_children(|child| {
                misused = self.column(child);
                Ok(if misused.is_some() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
            })
        })?;
        let Some((name, _)) = misused else { return Ok(()) };
        bail!(
            Unsupported,
            "`{name}` holds times in nanoseconds, which can be selected but not computed with.",
            hint = "Compare it with a time spelled as it is shown, with all nine decimals, or use CAST(… AS STRING)."
        )
    }

    fn column(&self, expression: &Expr) -> Option<(&String, &Kind)> {
        let name = match expression {
            Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => &column.name,
            Expr::ScalarSubquery(query) => query.subquery.schema().fields().first()?.name(),
            _ => return None,
        };
        self.0.get_key_value(name)
    }

    fn is_exact(&self, parent: &Expr) -> bool {
        match parent {
            Expr::Alias(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => true,
            Expr::Cast(cast) => cast.field.data_type().is_string(),
            Expr::BinaryExpr(BinaryExpr { left, op, right }) if is_comparison(*op) => {
                self.are_alike(left, right) || self.are_alike(right, left)
            }
            _ => false,
        }
    }

    /// Whether `other` is spelled as the column is.
    fn are_alike(&self, column: &Expr, other: &Expr) -> bool {
        let Some((_, kind @ Kind::Nanos(nanos))) = self.column(column) else { return false };
        match other.as_literal() {
            Some(value) => value.try_as_str().flatten().is_some_and(|text| nanos.is_shown_as(text)),
            None => self.column(other).is_some_and(|(_, other)| other == kind),
        }
    }
}
