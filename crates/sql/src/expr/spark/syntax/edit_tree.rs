//! The syntax tree of a statement that changes a table.

use std::collections::BTreeMap;
use std::ops::Range;

use deltaglass_core::model::Zone;
use serde_json::Value;

use super::{Cte, Expr, Query, Relation};

#[derive(Debug, Clone)]
pub struct Statement {
    /// The text ends with the statement's last word.
    pub text: String,
    pub target: Target,
    pub action: Action,
    /// The session's time zone, in which the statement is read and run.
    pub zone: Zone,
    pub(crate) with: Vec<Cte>,
}

#[derive(Debug, Clone)]
pub struct Target {
    pub name: Vec<String>,
    pub alias: Option<String>,
    /// The bytes of the name in the statement's text.
    pub span: Range<usize>,
}

#[derive(Debug, Clone)]
pub enum Action {
    Insert(Box<Insert>),
    Update { assignments: Vec<Assignment>, filter: Option<Written> },
    Delete { filter: Option<Written> },
    Merge(Box<Merge>),
    Create(Box<Create>),
    Alter(Alteration),
}

/// An expression with its text, which goes into the log.
#[derive(Debug, Clone)]
pub struct Written {
    pub text: String,
    pub(crate) expr: Expr,
}

#[derive(Debug, Clone)]
pub struct Assignment {
    /// A column, perhaps after its table and before its fields.
    pub(crate) path: Vec<String>,
    pub(crate) value: Expr,
}

#[derive(Debug, Clone)]
pub struct Insert {
    pub overwrites: bool,
    /// The condition of `REPLACE WHERE`.
    pub replaced: Option<Written>,
    /// The columns of a `PARTITION` clause, each with the value that it gives all rows.
    pub partition: Vec<(String, Option<Written>)>,
    pub(crate) columns: InsertedColumns,
    pub(crate) query: Query,
}

#[derive(Debug, Clone)]
pub enum InsertedColumns {
    ByPosition,
    ByName,
    Listed(Vec<String>),
}

#[derive(Debug, Clone)]
pub struct Merge {
    pub on: Written,
    pub matched: Vec<MergeClause>,
    pub not_matched: Vec<MergeClause>,
    pub not_matched_by_source: Vec<MergeClause>,
    pub(crate) source: Relation,
}

#[derive(Debug, Clone)]
pub struct MergeClause {
    pub condition: Option<Written>,
    pub action: MergeAction,
}

/// No assignments stand for `*`.
#[derive(Debug, Clone)]
pub enum MergeAction {
    Update(Option<Vec<Assignment>>),
    Insert(Option<Vec<Assignment>>),
    Delete,
}

#[derive(Debug, Clone, Default)]
pub struct Create {
    pub if_not_exists: bool,
    pub or_replace: bool,
    /// Each is a field of Delta's schema, in JSON. A `char` or `varchar` still stands in its type.
    pub fields: Vec<Value>,
    pub partition_by: Vec<String>,
    pub cluster_by: Vec<Vec<String>>,
    pub comment: Option<String>,
    pub location: Option<String>,
    pub properties: BTreeMap<String, String>,
    /// The byte at which `USING delta` would stand, if the statement lacks it.
    pub missing_format_at: Option<usize>,
    pub(crate) query: Option<Query>,
}

impl Create {
    pub fn has_query(&self) -> bool {
        self.query.is_some()
    }
}

/// A path names a column, and then its fields.
#[derive(Debug, Clone)]
pub enum Alteration {
    AddColumns(Vec<NewColumn>),
    DropColumns { paths: Vec<Vec<String>>, if_exists: bool },
    RenameColumn { path: Vec<String>, to: String },
    ChangeColumn { path: Vec<String>, change: FieldChange },
    AddConstraint { name: String, condition: String },
    DropConstraint { name: String, if_exists: bool },
    SetProperties(BTreeMap<String, String>),
    UnsetProperties { keys: Vec<String>, if_exists: bool },
}

#[derive(Debug, Clone)]
pub struct NewColumn {
    /// The struct that gets the field. It is empty for the table itself.
    pub parent: Vec<String>,
    pub field: Value,
    pub position: Option<FieldPosition>,
}

#[derive(Debug, Clone)]
pub enum FieldPosition {
    First,
    After(String),
}

#[derive(Debug, Clone)]
pub enum FieldChange {
    Type(Value),
    Comment(String),
    Position(FieldPosition),
    Nullable(bool),
    Default(Option<String>),
}
