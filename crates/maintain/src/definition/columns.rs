//! Checks the columns of a definition, as far as they differ from the table's.

use arrow::datatypes::DataType;
use deltaglass_core::model::Zone;
use deltaglass_core::model::definition::CHANGE_FEED;
use deltaglass_core::model::field_keys::{DEFAULT, GENERATION};
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::{Column, ColumnType, Definition, Schema, same_name};
use deltaglass_core::{Error, Result, bail};
use deltaglass_query::diff::definition::counterparts;
use deltaglass_sql::expr::spark::{Type, logged_value};
use deltaglass_sql::sql_text;
use itertools::Itertools;

use super::fields;

/// Parquet's older readers cannot take these in a name.
const FORBIDDEN: [char; 10] = [' ', ',', ';', '{', '}', '(', ')', '\n', '\t', '='];
const FEED_COLUMNS: [&str; 3] = ["_change_type", "_commit_version", "_commit_timestamp"];

pub fn check(definition: &Definition, old: Option<&Definition>) -> Result<()> {
    let stored = fields::of(definition)?;
    for name in &definition.metadata.partition_columns {
        fields::position(&stored, name).map_err(|error| error.context("the table must have its partition columns"))?;
    }
    let schema = definition.schema()?;
    let old_schema = old.map(Definition::schema).transpose()?;
    let before = old_schema.as_ref().map_or(&[][..], |old| &old.columns);
    check_names(&schema.columns, before, schema.mapping)?;
    if schema.stored().is_empty() {
        bail!(Invalid, "a table needs a column that is not a partition column.");
    }
    if !definition.metadata.partition_columns.iter().all_unique() {
        bail!(Invalid, "a partition column is named twice.");
    }
    let is_of_feed = |column: &&Column| FEED_COLUMNS.iter().any(|name| same_name(name, &column.name));
    if let Some(column) = schema.columns.iter().find(is_of_feed).filter(|_| definition.is_on(CHANGE_FEED)) {
        bail!(Invalid, "the change data feed has a column {} of its own.", column.name, hint = "Rename the table's.");
    }
    for (column, old) in schema.columns.iter().zip(counterparts(&schema.columns, before)) {
        let old = old.map(|at| &before[at]);
        if old.is_none() {
            check_new(column, &schema)?;
        }
        if let Some(text) = column.text(DEFAULT).filter(|text| old.is_none_or(|old| old.text(DEFAULT) != Some(text))) {
            check_default(column, text, definition)?;
        }
    }
    Ok(())
}

fn check_names(columns: &[Column], before: &[Column], mapping: ColumnMapping) -> Result<()> {
    if let Some(column) = columns.iter().duplicates_by(|column| column.name.to_lowercase()).next() {
        bail!(Invalid, "there would be two columns called {}.", column.name, hint = "Give each a name of its own.");
    }
    for (column, old) in columns.iter().zip(counterparts(columns, before)) {
        let old = old.map(|at| &before[at]);
        if old.is_none()
            && mapping == ColumnMapping::None
            && (column.name.contains(FORBIDDEN) || column.name.is_empty())
        {
            bail!(
                Invalid,
                "only a table with column mapping can have a column called `{}`.",
                column.name,
                hint = "Choose a name without spaces or any of ,;{{}}()=, or set delta.columnMapping.mode to name."
            );
        }
        if matches!(&column.kind, ColumnType::Struct(fields) if fields.is_empty()) && old != Some(column) {
            bail!(Invalid, "the struct {} would have no field left.", column.name, hint = "Drop the struct itself.");
        }
        check_names(column.kind.children(), old.map_or(&[], |old| old.kind.children()), mapping)?;
    }
    Ok(())
}

fn check_new(column: &Column, schema: &Schema) -> Result<()> {
    let name = &column.name;
    if column.is_partition && !matches!(column.kind, ColumnType::Simple(_)) {
        bail!(Invalid, "a table cannot be partitioned by {name}, which is of type {}.", column.kind);
    }
    let is_identity = column.identity_step().is_some();
    if is_identity && (column.kind != ColumnType::Simple(DataType::Int64) || column.is_partition) {
        bail!(Invalid, "the identity column {name} must be a BIGINT, and no partition column.");
    }
    if [is_identity, column.text(GENERATION).is_some(), column.text(DEFAULT).is_some()].iter().filter(|is| **is).count()
        > 1
    {
        bail!(Invalid, "{name} can have only one of a default, an expression and an identity.");
    }
    let Some(text) = column.text(GENERATION) else { return Ok(()) };
    let in_column = |error: Error| error.context(format_args!("in the generated column {name}"));
    let (expression, kind) = logged_value(text, column, schema, Zone::UTC).map_err(in_column)?;
    let wanted = Type::of_column(column);
    if kind != wanted {
        bail!(
            Invalid,
            "the generated column {name} is a {wanted}, and its expression gives a {kind}.",
            hint = "Cast it."
        );
    }
    let mut inputs = expression.column_refs().into_iter().filter_map(|input| schema.find(&input.name).ok());
    if expression.is_volatile() || sql_text::reads_the_clock(text) || inputs.any(|at| schema.columns[at].is_computed())
    {
        bail!(Invalid, "the generated column {name} must follow from the row's plain columns alone.");
    }
    Ok(())
}

fn check_default(column: &Column, text: &str, definition: &Definition) -> Result<()> {
    if !definition.protocol.has("allowColumnDefaults") {
        bail!(
            Invalid,
            "the table does not allow defaults, such as that of {}.",
            column.name,
            hint = "Set the property 'delta.feature.allowColumnDefaults' = 'supported' first."
        );
    }
    let planned = logged_value(text, column, &Schema::new(Vec::new(), ColumnMapping::None), Zone::UTC);
    let (value, _) = planned.map_err(|error| error.context(format_args!("in the default of {}", column.name)))?;
    if value.as_literal().is_none() {
        bail!(Invalid, "the default of {}, `{text}`, is not a constant of type {}.", column.name, column.kind);
    }
    Ok(())
}
