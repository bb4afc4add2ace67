//! Files of JSON lines as rows, with the columns and types that Spark infers.

use arrow::array::{AsArray, RecordBatch};
use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::format_options::FormatOptions;
use super::from_json::{self, CORRUPT_RECORD};
use super::json_schemas::{inferred, merged, settled};
use crate::expr::spark::values::columns::column_of;
use crate::expr::spark::values::json::{Grammar, Json, Shape};
use crate::expr::spark::values::{Member, Type, Value};

/// Lines are converted this many at a time.
const BATCH_LINES: usize = 4096;

/// A line that is not an object, or an array of them, gives a row whose `_corrupt_record` holds it.
pub fn json_rows(lines: &[&str]) -> Result<Vec<RecordBatch>> {
    let mut kind = Type::Null;
    for line in lines {
        let corrupt = || vec![Type::Struct(vec![Member::new(CORRUPT_RECORD, Type::String)])];
        let kinds = objects(line).map_or_else(corrupt, |objects| objects.iter().map(inferred).collect());
        kind = kinds.into_iter().fold(kind, |kind, own| merged(kind, own, &Type::String));
    }
    let Some(kind @ Type::Struct(_)) = settled(&kind) else {
        bail!(Invalid, "the JSON has no fields to make columns of.")
    };
    let options = FormatOptions::none();
    let mut batches = Vec::new();
    for lines in lines.chunks(BATCH_LINES) {
        let mut rows: Vec<Value> = Vec::new();
        for &line in lines {
            match objects(line) {
                Some(objects) => rows.extend(objects.iter().filter_map(|own| from_json::read(own, &kind, &options))),
                None => {
                    rows.push(kind.members().iter().map(|own| (own.name == CORRUPT_RECORD).then_some(line)).collect())
                }
            }
        }
        batches.push(column_of(&rows.iter().collect_vec(), &kind.arrow())?.as_struct().into());
    }
    Ok(batches)
}

fn objects(line: &str) -> Option<Vec<Json<'_>>> {
    let objects = match Json::parse(line, Grammar::Rows)? {
        Json { shape: Shape::Array(items), .. } => items,
        only => vec![only],
    };
    objects.iter().all(|own| matches!(own.shape, Shape::Object(_))).then_some(objects)
}
