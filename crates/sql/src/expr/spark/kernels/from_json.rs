//! The kernel of `from_json`, for structs of strings, whole numbers and other such structs.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int32Array, Int64Array, StringArray, StructArray};
use arrow::datatypes::DataType;
use deltaglass_core::Result;
use itertools::Itertools;

use super::Batch;
use super::json_walk::Walk;
use crate::expr::spark::functions::from_json::CORRUPT_RECORD;
use crate::expr::spark::values::json::plain_string;
use crate::expr::spark::values::{Member, Type};

pub fn is_simple(kind: &Type) -> bool {
    let is_read = |Member { name, kind }: &Member| {
        name != CORRUPT_RECORD && (matches!(kind, Type::String | Type::Int | Type::Long) || is_simple(kind))
    };
    let has_distinct_names = kind.members().iter().map(|member| &member.name).all_unique();
    !kind.members().is_empty() && kind.members().iter().all(is_read) && has_distinct_names
}

/// A batch with one row that is out of the ordinary is left to the row-by-row body.
pub fn structs(batch: &Batch<'_>) -> Result<ArrayRef> {
    let column = batch.column(0)?;
    let mut found = Found::new(batch.result, batch.rows);
    let mut documents = column.as_string::<i32>().iter().enumerate().filter_map(|(row, text)| Some((row, text?)));
    let read = documents.try_for_each(|(row, text)| found.read_object(&mut Walk::new(text, str::eq), row));
    read.and_then(|()| found.into_column()).map_or_else(|| batch.row_by_row(), Ok)
}

/// The text that each row has for one field.
struct Found<'a> {
    kind: &'a Type,
    texts: Vec<Option<&'a str>>,
    fields: Vec<Self>,
}

impl<'a> Found<'a> {
    fn new(kind: &'a Type, rows: usize) -> Self {
        let fields = kind.members().iter().map(|member| Self::new(&member.kind, rows)).collect();
        Self { kind, texts: vec![None; rows], fields }
    }

    fn read_object(&mut self, walk: &mut Walk<'a>, row: usize) -> Option<()> {
        self.texts[row] = Some("{");
        walk.object(|walk, key| match self.kind.members().iter().position(|member| member.name == key) {
            Some(at) => self.fields[at].read(walk, row),
            None => walk.along(&[]).map(drop),
        })
    }

    fn read(&mut self, walk: &mut Walk<'a>, row: usize) -> Option<()> {
        // Spark has rules of its own for a key that comes twice.
        self.texts[row].is_none().then_some(())?;
        if !self.fields.is_empty() && walk.peek()? != b'n' {
            return self.read_object(walk, row);
        }
        self.texts[row] = walk.along(&[])?;
        Some(())
    }

    fn into_column(self) -> Option<ArrayRef> {
        let values = self.texts.iter().map(|text| text.filter(|text| *text != "null"));
        Some(match self.kind.arrow() {
            DataType::Struct(fields) => {
                let nulls = values.map(|text| text.is_some()).collect();
                let columns = self.fields.into_iter().map(Self::into_column).collect::<Option<_>>()?;
                Arc::new(StructArray::try_new(fields, columns, Some(nulls)).ok()?)
            }
            DataType::Int32 => Arc::new(Int32Array::from(each(values, |text| text.parse().ok())?)),
            DataType::Int64 => Arc::new(Int64Array::from(each(values, |text| text.parse().ok())?)),
            _ => Arc::new(StringArray::from(each(values, plain_string)?)),
        })
    }
}

/// Returns `None` unless every text that is there can be read.
fn each<'a, T>(
    texts: impl Iterator<Item = Option<&'a str>>,
    read: impl Fn(&'a str) -> Option<T>,
) -> Option<Vec<Option<T>>> {
    texts.map(|text| text.map_or(Some(None), |text| read(text).map(Some))).collect()
}
