//! Schemas that read the files of two versions into the same columns, so that their rows can be compared.

use arrow::datatypes::DataType;
use itertools::Itertools;

use super::definition::counterparts;
use crate::delta::model::schema::{Column, Kind, Schema, same_name};

/// How to tell that two columns are the same one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Identity {
    /// They are stored under one name, as they must be where the versions share a file.
    Stored,
    /// That, or failing that they are called the same, as after a table is replaced.
    StoredOrNamed,
}

/// Both results have the columns of `to`: one for the files of `from`, one for its own.
pub fn align(from: &Schema, to: &Schema, identity: Identity) -> (Schema, Schema) {
    let (old, new) = columns(&from.columns, &to.columns, identity);
    (Schema::new(old, from.mapping), Schema::new(new, to.mapping))
}

fn columns(from: &[Column], to: &[Column], identity: Identity) -> (Vec<Column>, Vec<Column>) {
    let successors = if identity == Identity::StoredOrNamed { counterparts(from, to) } else { Vec::new() };
    let dropped: Vec<usize> = successors.iter().positions(Option::is_none).collect();
    let pair = |(column, stored): (&Column, Option<usize>)| {
        let named = || dropped.iter().copied().find(|&old| same_name(&from[old].name, &column.name));
        let Some(old) = stored.or_else(named).map(|old| &from[old]) else {
            return (Column { physical: None, is_partition: false, ..column.clone() }, column.clone());
        };
        let (old_kind, new_kind) = kinds(&old.kind, &column.kind, identity);
        (
            Column { name: column.name.clone(), kind: old_kind, ..old.clone() },
            Column { kind: new_kind, ..column.clone() },
        )
    };
    to.iter().zip(counterparts(to, from)).map(pair).unzip()
}

fn kinds(from: &Kind, to: &Kind, identity: Identity) -> (Kind, Kind) {
    let boxed = |from, to| {
        let (from, to) = kinds(from, to, identity);
        (Box::new(from), Box::new(to))
    };
    match (from, to) {
        (Kind::Struct(from), Kind::Struct(to)) => {
            let (from, to) = columns(from, to, identity);
            (Kind::Struct(from), Kind::Struct(to))
        }
        (Kind::Array(from), Kind::Array(to)) => {
            let (from, to) = boxed(from, to);
            (Kind::Array(from), Kind::Array(to))
        }
        (Kind::Map(from_key, from_value), Kind::Map(to_key, to_value)) => {
            let keys = boxed(from_key, to_key);
            let values = boxed(from_value, to_value);
            (Kind::Map(keys.0, values.0), Kind::Map(keys.1, values.1))
        }
        _ if from == to || widens(from, to) => (to.clone(), to.clone()),
        _ if widens(to, from) => (from.clone(), from.clone()),
        _ => (Kind::AsText(Box::new(from.clone())), Kind::AsText(Box::new(to.clone()))),
    }
}

fn widens(narrow: &Kind, wide: &Kind) -> bool {
    use DataType::*;
    // Digits before and after the point.
    let digits = |data_type: &DataType| match data_type {
        Int8 => Some((3, 0)),
        Int16 => Some((5, 0)),
        Int32 => Some((10, 0)),
        Int64 => Some((19, 0)),
        Decimal128(precision, scale) => Some((i16::from(*precision) - i16::from(*scale), *scale)),
        _ => None,
    };
    match (narrow, wide) {
        (Kind::Simple(Null), _) => true,
        (Kind::Simple(narrow), Kind::Simple(wide)) => match (narrow, wide) {
            (Date32, Timestamp(_, None)) | (Int8 | Int16 | Int32 | Float32, Float64) => true,
            (Decimal128(..), _) if wide.is_integer() => false,
            _ => {
                digits(narrow).zip(digits(wide)).is_some_and(|(narrow, wide)| narrow.0 <= wide.0 && narrow.1 <= wide.1)
            }
        },
        _ => false,
    }
}
