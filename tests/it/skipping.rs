//! Row groups and pages that a filter rules out are not read, and no others are left out.

use std::fs::{self, File};
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, Date32Array, Float32Array, RecordBatch, UInt32Array};
use parquet::file::metadata::{KeyValue, PageIndexPolicy, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};
use serde_json::json;

use crate::support::*;

const COLUMNS: &str = "id long, mixed integer, word string";

/// The table has one file of 4 row groups, each with 5 pages of 100 rows. Only `id` is sorted.
fn table(layout: WriterPropertiesBuilder) -> Fixture {
    let rows =
        generated("value AS id, CAST(value * 7 % 2000 AS int) AS mixed, 'w' || (value * 7 % 2000) AS word", 2000);
    let fixture = Fixture::defined(COLUMNS);
    fixture.commit([fixture.add_with_layout("a.parquet", &rows, layout.set_dictionary_enabled(false))]);
    fixture
}

/// Overwrites the values in the pages for which `is_corrupt(row group, column, page)` is true.
fn corrupt_pages(fixture: &Fixture, is_corrupt: impl Fn(usize, usize, usize) -> bool) {
    let path = fixture.root.join("a.parquet");
    let reader = ParquetMetaDataReader::new().with_offset_index_policy(PageIndexPolicy::Required);
    let footer = reader.parse_and_finish(&File::open(&path).unwrap()).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    for (group, chunks) in footer.offset_index().unwrap().iter().enumerate() {
        for (column, chunk) in chunks.iter().enumerate() {
            for (page, place) in chunk.page_locations().iter().enumerate() {
                if is_corrupt(group, column, page) {
                    bytes[place.offset as usize..][..place.compressed_page_size as usize].fill(0xff);
                }
            }
        }
    }
    fs::write(&path, bytes).unwrap();
    assert!(fixture.try_rows().is_err());
}

/// Returns the rows that pass the condition, and asserts that SQL and the pager agree on them.
fn passing(fixture: &Fixture, condition: &str) -> String {
    let by_query = fixture.sql(&format!("SELECT * FROM t WHERE {condition}")).unwrap();
    let by_pager = output(&["rows", fixture.path(), "--where", condition, "--format", "csv"]);
    assert_eq!(by_pager.lines().skip(1).collect::<Vec<_>>().join(" "), by_query);
    by_query
}

#[test]
fn row_groups_are_ruled_out_by_their_bounds() {
    let fixture = table(paged(500, 100).set_statistics_enabled(EnabledStatistics::Chunk));
    corrupt_pages(&fixture, |group, _, _| group != 2);
    assert_eq!(passing(&fixture, "id = 1234 OR id IS NULL"), "1234,638,w638");
}

#[test]
fn pages_are_ruled_out_by_their_bounds() {
    let fixture = table(paged(500, 100));
    corrupt_pages(&fixture, |group, _, page| (group, page) != (2, 2));
    assert_eq!(passing(&fixture, "id > 1298 AND id < 1300"), "1299,1093,w1093");
}

#[test]
fn row_groups_are_ruled_out_by_their_bloom_filters() {
    let fixture = table(paged(500, 100).set_bloom_filter_enabled(true).set_bloom_filter_fpp(0.0001));
    corrupt_pages(&fixture, |group, _, _| group != 2);
    for condition in ["mixed = 638", "word = 'w638'", "word IN ('w638', 'w6380')"] {
        assert_eq!(passing(&fixture, condition), "1234,638,w638");
    }
}

#[test]
fn other_columns_are_decoded_only_where_a_row_passes() {
    let fixture = table(paged(500, 100));
    corrupt_pages(&fixture, |group, column, page| column != 2 && (group, page) != (2, 2));
    assert_eq!(passing(&fixture, "word LIKE '%w638'"), "1234,638,w638");
}

/// A table of one column, with a row group for each two values.
fn stored_as(kind: &str, values: ArrayRef, marks: Vec<KeyValue>) -> Fixture {
    let fixture = Fixture::defined(&format!("x {kind}"));
    let layout = paged(2, 2).set_bloom_filter_enabled(true).set_key_value_metadata(Some(marks));
    fixture.commit([fixture.add_with_layout(
        "a.parquet",
        &RecordBatch::try_from_iter([("x", values)]).unwrap(),
        layout,
    )]);
    fixture
}

#[test]
fn bounds_of_values_that_change_as_they_are_read_rule_out_nothing_wrongly() {
    let legacy = vec![KeyValue::new("org.apache.spark.version".into(), "2.4.8".to_owned())];
    let dates = stored_as("date", Arc::new(Date32Array::from(vec![-719_164, -719_164, 0])), legacy);
    assert_eq!(passing(&dates, "x = '0001-01-01'"), "0001-01-01 0001-01-01");

    let unsigned = stored_as("long", Arc::new(UInt32Array::from(vec![1, u32::MAX, 2])), Vec::new());
    assert_eq!(passing(&unsigned, "x = 4294967295"), "4294967295");

    let widened = stored_as("double", Arc::new(Float32Array::from(vec![0.5, f32::NAN, -0.0])), Vec::new());
    assert_eq!(passing(&widened, "x > 1 OR x = 0"), "NaN -0.0");

    let bytes: [&[u8]; 3] = [b"a\x80", "aé".as_bytes(), b"b"];
    let repaired = stored_as("string", Arc::new(BinaryArray::from_vec(bytes.into())), Vec::new());
    assert_eq!(passing(&repaired, "x = 'a\u{fffd}'"), "a\u{fffd}");
}

#[test]
fn bounds_follow_column_mapping_and_leave_deleted_rows_out() {
    let fixture = Fixture::empty();
    let rows = generated("value AS `col-1`, 100 - value AS `col-2`, -value AS a", 10);
    let columns = vec![mapped("a", "long", 2), mapped("b", "long", 1)];
    fixture.commit([
        protocol(&["columnMapping", "deletionVectors"], &[]),
        metadata(columns, &[], json!({ "delta.columnMapping.mode": "name" })),
        fixture.add_with_layout("a.parquet", &rows, paged(4, 2)),
    ]);
    delete_with_vectors(&fixture.at(0), "b IN (0, 6)");
    assert_eq!(passing(&fixture, "a BETWEEN 93 AND 95"), "95,5 93,7");
}
