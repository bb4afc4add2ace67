//! The path to a column or to a struct's field. Statistics and sort orders refer to these.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::{is_null, nullif};
use itertools::Itertools;

use super::schema::{Column, ColumnType, Schema, find_name};
use crate::{Result, bail, error};

#[derive(Debug, Clone, PartialEq)]
pub struct FieldPath {
    /// The position of the top-level column.
    pub column: usize,
    /// The position of each struct field on the way down.
    fields: Vec<usize>,
    /// The column and then each of those fields.
    pub path: Vec<Column>,
}

impl FieldPath {
    fn of_column(schema: &Schema, column: usize) -> Self {
        Self { column, fields: Vec::new(), path: vec![schema.columns[column].clone()] }
    }

    fn children(&self) -> &[Column] {
        if let ColumnType::Struct(fields) = &self.leaf().kind { fields } else { &[] }
    }

    fn child(&self, at: usize) -> Self {
        let mut child = self.clone();
        child.fields.push(at);
        child.path.push(self.children()[at].clone());
        child
    }

    /// Parses a name such as `address.city`, in any letter case.
    pub fn parse(name: &str, schema: &Schema) -> Result<Self> {
        // A column's own name may have a dot in it.
        let parts: Vec<&str> = if schema.find(name).is_ok() { vec![name] } else { name.split('.').collect() };
        let mut field = Self::of_column(schema, schema.find(parts[0])?);
        for part in &parts[1..] {
            if field.children().is_empty() {
                bail!(Invalid, "`{}` is a {}, so it has no field `{part}`.", field.leaf().name, field.leaf().kind);
            }
            field = field.child(find_name(part, field.children().iter().map(|child| child.name.as_str()))?);
        }
        Ok(field)
    }

    pub fn of_physical(names: &[String], schema: &Schema) -> Result<Self> {
        let absent = || error!(Corrupt, "the log names `{}`, which is no field of the table.", names.join("."));
        Self::leaves(schema).into_iter().find(|field| field.is_stored_as(names)).ok_or_else(absent)
    }

    /// Every column and field that is not itself a struct, in the schema's order.
    pub fn leaves(schema: &Schema) -> Vec<Self> {
        let mut leaves = Vec::new();
        let mut waiting = (0..schema.columns.len()).rev().map(|at| Self::of_column(schema, at)).collect_vec();
        while let Some(field) = waiting.pop() {
            waiting.extend((0..field.children().len()).rev().map(|at| field.child(at)));
            if field.children().is_empty() {
                leaves.push(field);
            }
        }
        leaves
    }

    /// The leaves whose values have an order, and can differ within a file.
    pub fn sortable(schema: &Schema) -> Vec<Self> {
        let mut fields = Self::leaves(schema);
        fields.retain(|field| field.has_order() && !field.leaf().is_partition);
        fields
    }

    pub fn leaf(&self) -> &Column {
        &self.path[self.fields.len()]
    }

    pub fn is_stored_as(&self, names: &[String]) -> bool {
        self.path.iter().map(Column::physical_name).eq(names)
    }

    pub fn has_order(&self) -> bool {
        matches!(self.leaf().kind, ColumnType::Simple(_)) && !self.leaf().kind.is_void()
    }

    pub fn name(&self) -> String {
        self.path.iter().map(|column| &column.name).join(".")
    }

    /// Extracts the field's values from those of its top-level column.
    pub fn values(&self, column: &ArrayRef) -> Result<ArrayRef> {
        let mut values = column.clone();
        for &at in &self.fields {
            // A field of a null struct is null, whatever is stored for it.
            values = nullif(values.as_struct().column(at), &is_null(&values)?)?;
        }
        Ok(values)
    }
}
