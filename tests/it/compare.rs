//! Tests the comparison of two tables.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, RecordBatch, StringArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Field;
use deltaglass_query::rows::Spool;
use serde_json::json;

use crate::support::*;

/// Unlike [`Fixture::people`], this table has mapped columns in another order and of other types, and a new one.
pub fn staging() -> Fixture {
    let fixture = Fixture::named("staging");
    let columns = vec![mapped("NAME", "string", 1), mapped("id", "integer", 2), mapped("note", "string", 3)];
    let properties = json!({ "delta.columnMapping.mode": "name" });
    fixture.commit([protocol(&["columnMapping"], &[]), metadata(columns, &[], properties)]);
    fixture.commit([fixture.add(
        "a.parquet",
        "col-1 string, col-2 integer, col-3 string",
        "Cy,3,x\nDiana,4,y\nFlo,6,z",
    )]);
    fixture
}

#[test]
fn two_tables_differ_by_schema_and_by_keyed_rows() {
    let (people, staging) = (Fixture::people(), staging());
    let compare = |more: &[&str]| output(&[&["compare", people.path(), staging.path()], more].concat());
    assert_eq!(
        compare(&["--key", "id", "--format", "csv"]),
        "NAME,id,_change_type\nDi,4,update_preimage\nDiana,4,update_postimage\nFlo,6,insert\nEd,5,delete\n"
    );
    let changes = [
        "The other table renames name to NAME.",
        "The other table changes id from long to integer.",
        "The other table adds the column note.",
    ];
    let line =
        |updated, rest| json!({ "inserted": rest, "deleted": rest, "updated": updated, "schemaChanges": changes });
    assert_eq!(compare(&["--key", "id", "--json"]).trim_end(), line(1, 1).to_string());
    assert_eq!(compare(&["--json"]).trim_end(), line(0, 2).to_string());
    assert_eq!(
        compare(&["--at", "1", "--other-at", "0", "--format", "csv"]),
        "NAME,id,_change_type\nAnn,1,delete\nBob,2,delete\n"
    );
}

#[test]
fn a_key_that_one_table_lacks_or_no_common_column_is_refused() {
    let (people, staging, other) = (Fixture::people(), staging(), Fixture::defined("x long"));
    assert_has(
        &refusal(&["compare", people.path(), staging.path(), "--key", "note"]),
        &["no column `note`", "such as `id`"],
    );
    assert_has(&refusal(&["compare", people.path(), other.path()]), &["no column in common"]);
}

#[test]
fn rows_that_are_nested_deeply_come_back_from_a_temporary_file() {
    // A map takes two of Arrow's levels, so the deepest column that is read has about 80.
    let mut column: ArrayRef = Arc::new(StringArray::from(vec!["x".repeat(33 << 20)]));
    for _ in 0..80 {
        let element = Field::new_list_field(column.data_type().clone(), true);
        column = Arc::new(ListArray::new(element.into(), OffsetBuffer::from_lengths([1]), column, None));
    }
    let batch = RecordBatch::try_from_iter([("deep", column)]).unwrap();
    on_a_large_stack(|| {
        let mut spool = Spool::new(batch.schema());
        spool.push(batch.clone()).unwrap();
        assert!(spool.whole().unwrap() == batch);
    });
}
