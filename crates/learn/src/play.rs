//! Free play: one write to a sandbox table, as typed into a form.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, binary_expr, lit};
use deltaglass_core::model::{Schema, Zone};
use deltaglass_core::{Result, bail};
use deltaglass_sql::expr;
use deltaglass_sql::expr::semantics::functions::{Function, as_written};
use deltaglass_table::Snapshot;

use crate::sandbox::Sandbox;
use crate::sandbox_writer::{SandboxWriter, typed_rows};

pub const COLUMN_TYPES: [&str; 5] = ["string", "long", "double", "boolean", "date"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr)]
pub enum WriteKind {
    #[default]
    Append,
    Update,
    Delete,
    Merge,
    #[strum(serialize = "Add column")]
    AddColumn,
}

impl WriteKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct WriteForm {
    pub verb: WriteKind,
    /// The rows are CSV without a header.
    pub rows: String,
    /// The column to set, to match on, or to add.
    pub column: String,
    /// The value and the condition are in Spark SQL.
    pub value: String,
    pub condition: String,
    /// A position in [`COLUMN_TYPES`].
    pub column_type: usize,
}

impl WriteForm {
    pub fn apply(&self, latest: &Snapshot, sandbox: &Sandbox) -> Result<()> {
        let mut writer = SandboxWriter::open(sandbox.table_path(&latest.table)?)?;
        let schema = latest.definition.readable_schema()?;
        let name = self.column.trim();
        let column = || schema.find(name).map(|at| &schema.columns[at]);
        let condition =
            || with_planned_types(readable(&expr::condition(&self.condition, &schema, Zone::UTC)?), &schema);
        let rows = || match typed_rows(schema.arrow.clone(), &self.rows)? {
            rows if rows.num_rows() == 0 => {
                bail!(Invalid, "there are no rows.", hint = "Type one per line, with commas between the values.")
            }
            rows => Ok(rows),
        };
        match self.verb {
            WriteKind::Append => writer.append(rows()?),
            WriteKind::Update => {
                let column = column()?;
                let value = with_planned_types(expr::assignment(&self.value, column, &schema)?, &schema)?;
                writer.update_planned(&column.name, value, condition()?)
            }
            WriteKind::Delete => writer.delete_planned(condition()?),
            WriteKind::Merge => writer.upsert(rows()?, &column()?.name),
            WriteKind::AddColumn if column().is_ok() => {
                bail!(Invalid, "there is already a column `{name}`.", hint = "Choose another name.")
            }
            WriteKind::AddColumn
                if name.is_empty() || name.contains(|letter: char| !letter.is_alphanumeric() && letter != '_') =>
            {
                bail!(Invalid, "`{name}` cannot name a column.", hint = "Use letters, digits and underscores.")
            }
            WriteKind::AddColumn => writer.add_column(name, COLUMN_TYPES[self.column_type]),
        }
    }
}

/// Removes the optimizer barriers around the top-level comparisons, since the learner reads the condition in the log.
/// That is safe, because merging comparisons at the top level can only turn a null into false.
fn readable(condition: &Expr) -> Expr {
    let plain = |test: &Expr| match as_written(test) {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if !op.is_logic_operator() => {
            binary_expr(as_written(left).clone(), *op, as_written(right).clone())
        }
        other => other.clone(),
    };
    conjunction(split_conjunction(condition).into_iter().map(plain)).unwrap_or(lit(true))
}

/// The writer reads text as views and partition values as dictionaries, which our functions do not take. So each
/// column inside a call is cast to the type that the call was planned with.
fn with_planned_types(expression: Expr, schema: &Schema) -> Result<Expr> {
    let cast_column = |part: Expr| {
        let Expr::Column(column) = &part else { return Ok(Transformed::no(part)) };
        let planned = schema.arrow.field_with_name(&column.name)?.data_type().clone();
        Ok(Transformed::yes(Function::Cast(planned).call(vec![part])))
    };
    let rewritten = expression.transform_down(|part| match part {
        Expr::ScalarFunction(_) => {
            Ok(Transformed::new(part.transform_up(cast_column)?.data, true, TreeNodeRecursion::Jump))
        }
        other => Ok(Transformed::no(other)),
    });
    Ok(rewritten?.data)
}
