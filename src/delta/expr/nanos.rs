//! DataFusion sees a time in nanoseconds as its text. This refuses the uses in which text and time would differ.

use deltalake::datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use deltalake::datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Subquery};
use hashbrown::{HashMap, HashSet};

use super::semantics::is_comparison;
use crate::delta::model::schema::{Kind, Schema};
use crate::delta::{Error, Result, error};

/// The columns that hold such times at any depth. They go by name alone, which can only refuse too much.
#[derive(Default)]
pub struct NanosColumns {
    kinds: HashMap<String, Kind>,
    /// Names that stand for something else somewhere in the query, so that their spelling is not certain.
    others: HashSet<String>,
}

impl NanosColumns {
    pub fn add(&mut self, schema: &Schema) {
        for column in &schema.columns {
            let has_nanos = column.kind.has(&|kind| matches!(kind, Kind::Nanos(_)));
            self.learn(&column.name, has_nanos.then(|| column.kind.clone()));
        }
    }

    fn learn(&mut self, name: &str, kind: Option<Kind>) {
        let is_other = match kind {
            Some(kind) => *self.kinds.entry_ref(name).or_insert_with(|| kind.clone()) != kind,
            None => true,
        };
        if is_other {
            self.others.insert(name.to_owned());
        }
    }

    fn learn_alias(&mut self, alias: &str, source: &Expr) {
        let column = self.column(source);
        let kind = column.map(|(_, kind)| kind.clone());
        if column.is_some_and(|(name, _)| self.others.contains(name)) {
            self.others.insert(alias.to_owned());
        }
        self.learn(alias, kind);
    }

    pub fn check_plan(&mut self, plan: &LogicalPlan) -> Result<()> {
        if self.kinds.is_empty() {
            return Ok(());
        }
        // From the tables upwards, so that an alias is known before it is used.
        plan.clone().transform_up_with_subqueries(|node| {
            self.check_node(&node)?;
            Ok(Transformed::no(node))
        })?;
        Ok(())
    }

    fn check_node(&mut self, node: &LogicalPlan) -> Result<()> {
        for (left, right) in matched_columns(node) {
            self.check_pair(&left, &right)?;
        }
        for expression in node.expressions() {
            self.check(&expression)?;
            if let Expr::Alias(alias) = &expression {
                self.learn_alias(&alias.name, &alias.expr);
            }
        }
        Ok(())
    }

    pub fn check(&self, expression: &Expr) -> Result<()> {
        expression.apply(|part| {
            self.check_operands(part)?;
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(())
    }

    /// A column that stands alone is selected, sorted or grouped by, all of which its text does right.
    fn check_operands(&self, expression: &Expr) -> Result<()> {
        match expression {
            Expr::Alias(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => {}
            Expr::Cast(cast) if cast.field.data_type().is_string() => {}
            Expr::BinaryExpr(BinaryExpr { left, op, right }) if is_comparison(*op) => self.check_pair(left, right)?,
            Expr::InSubquery(test) => self.check_pair(&test.expr, &only_column(&test.subquery))?,
            Expr::SetComparison(test) => self.check_pair(&test.expr, &only_column(&test.subquery))?,
            _ => {
                expression.apply_children(|operand| match self.column(operand) {
                    Some((name, _)) => Err(refusal(name).into()),
                    None => Ok(TreeNodeRecursion::Continue),
                })?;
            }
        }
        Ok(())
    }

    /// For two things that are compared, or put into one column.
    fn check_pair(&self, left: &Expr, right: &Expr) -> Result<()> {
        for (side, other) in [(left, right), (right, left)] {
            if let Some((name, kind)) = self.column(side)
                && (self.others.contains(name) || !self.is_spelled_as(kind, other))
            {
                return Err(refusal(name));
            }
        }
        Ok(())
    }

    fn is_spelled_as(&self, kind: &Kind, other: &Expr) -> bool {
        match (kind, other.as_literal()) {
            (Kind::Nanos(nanos), Some(value)) => {
                value.try_as_str().flatten().is_some_and(|text| nanos.is_shown_as(text))
            }
            _ => self.column(other).is_some_and(|(_, other)| other == kind),
        }
    }

    fn column(&self, expression: &Expr) -> Option<(&String, &Kind)> {
        let name = match expression {
            Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => &column.name,
            Expr::ScalarSubquery(query) => query.subquery.schema().fields().first()?.name(),
            _ => return None,
        };
        self.kinds.get_key_value(name)
    }
}

/// What a plan compares or stacks without an expression for it: `USING`, `INTERSECT`, `EXCEPT` and `UNION`.
fn matched_columns(node: &LogicalPlan) -> Vec<(Expr, Expr)> {
    let columns = |input: &LogicalPlan| input.schema().columns().into_iter().map(Expr::Column);
    match node {
        LogicalPlan::Join(join) => join.on.clone(),
        LogicalPlan::Union(_) | LogicalPlan::RecursiveQuery(_) => {
            node.inputs().windows(2).flat_map(|pair| columns(pair[0]).zip(columns(pair[1]))).collect()
        }
        _ => Vec::new(),
    }
}

fn only_column(query: &Subquery) -> Expr {
    Expr::ScalarSubquery(query.clone())
}

fn refusal(name: &str) -> Error {
    error!(
        Unsupported,
        "`{name}` holds times in nanoseconds, which can be selected but not computed with.",
        hint = "Compare it with a time spelled as it is shown, with all nine decimals, or use CAST(… AS STRING)."
    )
}
