//! Tests optimize on rows that are far larger in memory than usual: many columns, long text and long lists.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, RecordBatch};
use arrow::datatypes::Int64Type;
use deltaglass_query::rows::file::BATCH_BYTES;
use deltaglass_query::rows::{Access, FileReader};
use itertools::Itertools;
use serde_json::json;

use crate::support::*;

#[test]
fn thousands_of_columns_are_rewritten_as_one_row_group() {
    const COLUMNS: usize = 2100;
    let columns = (0..COLUMNS).map(|column| format!("c{column} long")).join(", ");
    let fixture = Fixture::defined(&columns);
    let add = |first: usize| fixture.add(&format!("{first}.parquet"), &columns, &(first..first + COLUMNS).join(","));
    fixture.commit([add(0), add(7)]);
    let before = fixture.rows();
    output(&["optimize", fixture.path(), "--yes"]);
    assert_eq!(fixture.rows(), before);
    assert_eq!(fixture.latest_footer().row_groups().iter().map(|group| group.num_rows()).collect_vec(), [2]);
}

#[test]
fn long_text_is_sorted_by_its_start_and_written_whole() {
    let expressions = "concat(CAST(value % 2 AS STRING), repeat('é', 500), CAST(value AS STRING)) AS s";
    let fixture = Fixture::split("s string", &generated(expressions, 200), 50);
    let before = fixture.rows();
    output(&["optimize", fixture.path(), "--zorder", "s", "--target-size", "100", "--yes"]);
    assert_eq!(fixture.rows(), before);
    assert_eq!(fixture.at(2).files().map(|file| file.records).collect_vec(), [Some(100); 2]);
}

#[test]
fn lists_that_compress_to_nothing_are_read_in_small_batches() {
    let lists = ListArray::from_iter_primitive::<Int64Type, _, _>((0..300).map(|_| Some([Some(0); 10_000])));
    let rows = RecordBatch::try_from_iter([("v", Arc::new(lists) as ArrayRef)]).unwrap();
    let kind = json!({ "type": "array", "elementType": "long", "containsNull": true });
    let fixture = Fixture::empty();
    let definition = metadata(vec![field("v", kind)], &[], json!({}));
    fixture.commit([plain_protocol(), definition, fixture.add_batch("a.parquet", &rows)]);
    let latest = fixture.at(0);
    let schema = latest.definition.readable_schema().unwrap();
    let file = latest.files().next().unwrap();
    let reader = FileReader::open(&latest.table.store, file, &schema, Access::Scan, &quiet()).unwrap();
    let batches = reader.read(&[0], &reader.live().unwrap()).unwrap();
    let fitting = BATCH_BYTES / (8 * 10_000);
    assert_eq!(batches.map(|batch| batch.unwrap().num_rows()).collect_vec(), [fitting, 300 - fitting]);
}
