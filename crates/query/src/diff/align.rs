//! Schemas that read the files of two versions into the same columns, so that their rows can be compared.

use arrow::datatypes::DataType;
use deltaglass_core::model::{Column, ColumnType, Schema, same_name};
use itertools::Itertools;

use super::definition::counterparts;

/// The rule for deciding that two columns are the same one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnMatch {
    /// The physical names are equal, as they must be where the versions share a file.
    Stored,
    /// The physical names are equal or, failing that, the logical ones, as after a table is replaced.
    StoredOrNamed,
    /// The logical names are equal, as in two tables. A column that only one side has is left out.
    Named,
}

/// Returns two schemas with the columns of `to`. The first reads the files of `from`, and the second those of `to`.
pub fn align(from: &Schema, to: &Schema, identity: ColumnMatch) -> (Schema, Schema) {
    let (old, new) = columns(&from.columns, &to.columns, identity);
    (Schema::new(old, from.mapping), Schema::new(new, to.mapping))
}

/// Reads the files of `from` under the names of `to`. Each column keeps its own type, and one that it lacks is null.
pub fn renamed(from: &Schema, to: &Schema) -> Schema {
    Schema::new(renamed_columns(&from.columns, &to.columns), from.mapping)
}

/// Finds, for each column of `to`, the same column in `from`.
pub fn sources<'a>(from: &'a [Column], to: &[Column], identity: ColumnMatch) -> Vec<Option<&'a Column>> {
    let (stored, dropped) = match identity {
        ColumnMatch::Stored => (counterparts(to, from), Vec::new()),
        ColumnMatch::StoredOrNamed => {
            (counterparts(to, from), counterparts(from, to).iter().positions(Option::is_none).collect())
        }
        ColumnMatch::Named => (vec![None; to.len()], Vec::from_iter(0..from.len())),
    };
    let source = |(column, stored): (&Column, Option<usize>)| {
        let exact = || dropped.iter().copied().find(|&old| from[old].name == column.name);
        let named = || dropped.iter().copied().find(|&old| same_name(&from[old].name, &column.name));
        stored.or_else(exact).or_else(named).map(|old| &from[old])
    };
    to.iter().zip(stored).map(source).collect()
}

/// Returns the column as a version that lacks it reads it, which is as all nulls.
pub fn absent(column: &Column) -> Column {
    Column { physical: None, is_partition: false, ..column.clone() }
}

fn columns(from: &[Column], to: &[Column], identity: ColumnMatch) -> (Vec<Column>, Vec<Column>) {
    let pair = |(column, old): (&Column, Option<&Column>)| {
        let Some(old) = old else { return (identity != ColumnMatch::Named).then(|| (absent(column), column.clone())) };
        let (old_kind, new_kind) = kinds(&old.kind, &column.kind, identity);
        Some((
            Column { name: column.name.clone(), kind: old_kind, ..old.clone() },
            Column { kind: new_kind, ..column.clone() },
        ))
    };
    to.iter().zip(sources(from, to, identity)).filter_map(pair).unzip()
}

fn renamed_columns(from: &[Column], to: &[Column]) -> Vec<Column> {
    let rename = |(column, old): (&Column, Option<&Column>)| match old {
        Some(old) => Column { name: column.name.clone(), kind: renamed_kind(&old.kind, &column.kind), ..old.clone() },
        None => absent(column),
    };
    to.iter().zip(sources(from, to, ColumnMatch::StoredOrNamed)).map(rename).collect()
}

fn renamed_kind(from: &ColumnType, to: &ColumnType) -> ColumnType {
    let boxed = |from, to| Box::new(renamed_kind(from, to));
    match (from, to) {
        (ColumnType::Struct(from), ColumnType::Struct(to)) => ColumnType::Struct(renamed_columns(from, to)),
        (ColumnType::Array(from), ColumnType::Array(to)) => ColumnType::Array(boxed(from, to)),
        (ColumnType::Map(from_key, from_value), ColumnType::Map(to_key, to_value)) => {
            ColumnType::Map(boxed(from_key, to_key), boxed(from_value, to_value))
        }
        _ => from.clone(),
    }
}

fn kinds(from: &ColumnType, to: &ColumnType, identity: ColumnMatch) -> (ColumnType, ColumnType) {
    let boxed = |from, to| {
        let (from, to) = kinds(from, to, identity);
        (Box::new(from), Box::new(to))
    };
    match (from, to) {
        (ColumnType::Struct(from), ColumnType::Struct(to)) => {
            let (from, to) = columns(from, to, identity);
            (ColumnType::Struct(from), ColumnType::Struct(to))
        }
        (ColumnType::Array(from), ColumnType::Array(to)) => {
            let (from, to) = boxed(from, to);
            (ColumnType::Array(from), ColumnType::Array(to))
        }
        (ColumnType::Map(from_key, from_value), ColumnType::Map(to_key, to_value)) => {
            let keys = boxed(from_key, to_key);
            let values = boxed(from_value, to_value);
            (ColumnType::Map(keys.0, values.0), ColumnType::Map(keys.1, values.1))
        }
        _ if from == to || widens(from, to) => (to.clone(), to.clone()),
        _ if widens(to, from) => (from.clone(), from.clone()),
        _ => (ColumnType::AsText(Box::new(from.clone())), ColumnType::AsText(Box::new(to.clone()))),
    }
}

pub fn widens(narrow: &ColumnType, wide: &ColumnType) -> bool {
    use DataType::*;
    // This gives the number of digits before and after the decimal point.
    let digits = |data_type: &DataType| match data_type {
        Int8 => Some((3, 0)),
        Int16 => Some((5, 0)),
        Int32 => Some((10, 0)),
        Int64 => Some((19, 0)),
        Decimal128(precision, scale) => Some((i16::from(*precision) - i16::from(*scale), *scale)),
        _ => None,
    };
    match (narrow, wide) {
        (ColumnType::Simple(Null), _) => true,
        (ColumnType::Simple(narrow), ColumnType::Simple(wide)) => match (narrow, wide) {
            (Date32, Timestamp(_, None)) | (Int8 | Int16 | Int32 | Float32, Float64) => true,
            (Decimal128(..), _) if wide.is_integer() => false,
            _ => {
                digits(narrow).zip(digits(wide)).is_some_and(|(narrow, wide)| narrow.0 <= wide.0 && narrow.1 <= wide.1)
            }
        },
        _ => false,
    }
}
