//! Free play: one write to a sandbox table, as typed into a form.

use super::sandbox::Sandbox;
use super::sandbox_writer::{SandboxWriter, typed_rows};
use crate::delta::expr::Dialect;
use crate::delta::rows::filter::Filter;
use crate::delta::{Result, Snapshot, bail};

pub const COLUMN_TYPES: [&str; 5] = ["string", "long", "double", "boolean", "date"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::VariantArray)]
pub enum Verb {
    #[default]
    Append,
    Update,
    Delete,
    Merge,
    AddColumn,
}

impl Verb {
    pub fn name(self) -> &'static str {
        match self {
            Self::Append => "Append",
            Self::Update => "Update",
            Self::Delete => "Delete",
            Self::Merge => "Merge",
            Self::AddColumn => "Add column",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Play {
    pub verb: Verb,
    /// CSV, without a header.
    pub rows: String,
    /// The column to set, to match on, or to add.
    pub column: String,
    /// An SQL expression.
    pub value: String,
    pub condition: String,
    /// A position in [`COLUMN_TYPES`].
    pub column_type: usize,
}

impl Play {
    pub fn apply(&self, latest: &Snapshot, sandbox: &Sandbox) -> Result<()> {
        let mut writer = SandboxWriter::open(sandbox.admit_table(&latest.table)?)?;
        let schema = latest.definition.readable_schema()?;
        let name = self.column.trim();
        let column = || schema.find(name).map(|at| &schema.columns[at].name);
        let condition = || Filter::parse(&self.condition, Dialect::DataFusion, &schema).map(|_| &self.condition);
        let rows = || match typed_rows(schema.arrow.clone(), &self.rows)? {
            rows if rows.num_rows() == 0 => {
                bail!(Invalid, "there are no rows.", hint = "Type one per line, with commas between the values.")
            }
            rows => Ok(rows),
        };
        match self.verb {
            Verb::Append => writer.append(rows()?),
            Verb::Update => writer.update(column()?, &self.value, condition()?),
            Verb::Delete => writer.delete(condition()?),
            Verb::Merge => writer.upsert(rows()?, column()?),
            Verb::AddColumn if column().is_ok() => {
                bail!(Invalid, "there is already a column `{name}`.", hint = "Choose another name.")
            }
            Verb::AddColumn
                if name.is_empty() || name.contains(|letter: char| !letter.is_alphanumeric() && letter != '_') =>
            {
                bail!(Invalid, "`{name}` cannot name a column.", hint = "Use letters, digits and underscores.")
            }
            Verb::AddColumn => writer.add_column(name, COLUMN_TYPES[self.column_type]),
        }
    }
}
