//! Tests revert with retyped, dropped, renamed or replaced columns, and with text that differs only in its bytes.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};

use super::*;

/// Builds a `metaData` action from each column's name, type and mapping id. The id also gives the physical name.
fn mapping(columns: &[(&str, &str, u64)]) -> Value {
    let columns = columns.iter().map(|&(name, kind, id)| mapped(name, kind, id)).collect();
    metadata(columns, &[], json!({ "delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "9" }))
}

fn schema(columns: &str) -> Value {
    metadata(fields(columns), &[], json!({}))
}

const STORED: &str = "col-1 long, col-2 long";

/// Version 1 has two rows of `id` and `n`.
fn with_mapping() -> Fixture {
    let fixture = Fixture::empty();
    fixture.commit([protocol(&["columnMapping"], &[]), mapping(&[("id", "long", 1), ("n", "long", 2)])]);
    overwrite(&fixture, [], STORED, "1,10\n2,20");
    fixture
}

#[test]
fn a_column_of_another_type_is_refused_and_a_wider_one_is_not() {
    let fixture = Fixture::defined("id long, age integer");
    fixture.commit([fixture.add("a.parquet", "id long, age integer", "1,30")]);
    fixture.commit([remove("a.parquet", 1)]);
    fixture.commit([metadata(fields("id long, age string"), &[], json!({}))]);
    assert_has(&refused(&fixture, &["2"]), &["the column age had another type"]);
    fixture.commit([protocol(&["typeWidening"], &[]), metadata(fields("id long, age long"), &[], json!({}))]);
    reverted(&fixture, &["2"]);
    assert_eq!(fixture.rows(), ["1,30"]);
}

#[test]
fn a_dropped_or_renamed_column_comes_back_unless_another_has_its_name() {
    for columns in [&[("id", "long", 1)][..], &[("id", "long", 1), ("total", "long", 2)]] {
        let fixture = with_mapping();
        fixture.commit([mapping(columns)]);
        reverted(&fixture, &["2"]);
        assert_eq!(fixture.sql("SELECT sum(n) FROM t").unwrap(), "30");
    }
    let fixture = with_mapping();
    fixture.commit([mapping(&[("id", "long", 1), ("n", "long", 3)])]);
    assert_has(&refused(&fixture, &["2"]), &["the table has another n now"]);

    let fixture = history("id long, note string", &["1,x"]);
    overwrite(&fixture, [schema(ID_NAME)], ID_NAME, "1,y");
    reverted(&fixture, &["2", "--key", "id"]);
    assert_eq!(fixture.sql("SELECT note FROM t").unwrap(), "x");
    fixture.commit([schema("other long")]);
    assert_has(&refused(&fixture, &["2"]), &["none of the columns"]);
}

#[test]
fn a_dropped_field_comes_back() {
    let fixture = Fixture::created("(nest STRUCT<a: INT, b: INT>) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')");
    for statement in ["INSERT INTO t SELECT struct(1, 2)", "ALTER TABLE t DROP COLUMN nest.a"] {
        fixture.edit(statement);
    }
    fixture.edit("INSERT INTO t SELECT struct(3)");
    output(&["optimize", fixture.path(), "--yes"]);
    reverted(&fixture, &["2"]);
    assert_eq!(fixture.sql("SELECT nest.* FROM t ORDER BY b").unwrap(), "1,2 ,3");
}

#[test]
fn a_column_that_an_overwrite_stores_elsewhere_gets_its_values_back() {
    let fixture = with_mapping();
    overwrite(&fixture, [mapping(&[("id", "long", 1), ("n", "long", 3)])], "col-1 long, col-3 long", "1,11\n2,20");
    reverted(&fixture, &["2"]);
    assert_eq!(fixture.rows(), ["1,10", "2,20"]);
}

#[test]
fn old_files_are_rewritten_for_a_wider_type_that_the_protocol_does_not_allow() {
    let fixture = history("id integer", &["1"]);
    overwrite(&fixture, [schema("id long")], "id long", "2");
    reverted(&fixture, &["2"]);
    assert_eq!(fixture.rows(), ["1"]);
    assert!(fixture.at(3).files().all(|file| &*file.path != "0.parquet"), "Spark cannot read an int as a long");
}

#[test]
fn columns_keep_their_names_when_mapping_is_removed_even_if_those_were_swapped() {
    let fixture = with_mapping();
    overwrite(&fixture, [], STORED, "1,0\n2,20");
    fixture.commit([mapping(&[("col-2", "long", 1), ("col-1", "long", 2)])]);
    let swapped = "col-2 long, col-1 long";
    overwrite(&fixture, [schema(swapped)], swapped, "1,0\n2,20");
    reverted(&fixture, &["2"]);
    assert_eq!(fixture.rows(), ["1,10", "2,20"]);
}

#[test]
fn a_column_that_was_dropped_since_is_named_and_one_that_was_replaced_since_is_refused() {
    let fixture = with_mapping();
    overwrite(&fixture, [], STORED, "1,11\n2,20");
    overwrite(&fixture, [], STORED, "1,11");
    fixture.commit([mapping(&[("id", "long", 1)])]);
    assert_has(&refused(&fixture, &["2"]), &["all that version 2 changed is in n"]);
    assert_has(&json_lines(&["revert", fixture.path(), "3", "--json"])[0].to_string(), &["Rows come back without n"]);
    fixture.commit([mapping(&[("id", "long", 1), ("n", "long", 3)])]);
    assert_has(&refused(&fixture, &["3"]), &["a later commit replaced n"]);

    let fixture = history("id long, n long", &["1,10\n2,20", "1,10"]);
    overwrite(&fixture, [schema("id long, total long")], "id long, total long", "1,10");
    assert_has(&refused(&fixture, &["2"]), &["a later commit replaced n by total"]);
}

/// Parses rows of `code` and `n`. Unlike other rows in these tests, they keep their spaces.
fn codes(rows: &str) -> RecordBatch {
    let cells = rows.lines().map(|row| row.split_once(',').unwrap()).collect::<Vec<_>>();
    let codes = StringArray::from_iter_values(cells.iter().map(|(code, _)| code));
    let numbers = Int64Array::from_iter_values(cells.iter().map(|(_, n)| n.parse().unwrap()));
    RecordBatch::try_from_iter([("code", Arc::new(codes) as ArrayRef), ("n", Arc::new(numbers))]).unwrap()
}

fn with_codes(description: Value, features: &[&str], versions: &[&str]) -> Fixture {
    let fixture = declared(vec![field_with("code", "string", description), field("n", "long")], features);
    for rows in versions {
        overwrite_with(&fixture, [], (!rows.is_empty()).then(|| codes(rows)));
    }
    fixture
}

#[test]
fn padding_is_no_change_and_a_row_comes_back_as_it_was_stored() {
    let padded = |versions| with_codes(json!({ "__CHAR_VARCHAR_TYPE_STRING": "char(4)" }), &[], versions);
    for key in [&["2"][..], &["2", "--key", "code"], &["2", "--key", "n"], &["2", "--key", ""]] {
        let fixture = padded(&["ab,1\ncd,2\nef,3", "cd  ,2\nef  ,3", "ef  ,3"]);
        reverted(&fixture, key);
        assert_eq!(fixture.rows(), ["ab,1", "ef  ,3"]);

        let fixture = padded(&["ab,1", "ab,1\ncd,2", "ab  ,1\ncd  ,2"]);
        reverted(&fixture, key);
        assert_eq!(fixture.rows(), ["ab  ,1"]);
    }
}

#[test]
fn keys_are_compared_by_their_collation_and_cells_by_their_bytes() {
    let collated = |name: &str, versions| {
        with_codes(json!({ "__COLLATIONS": { "code": name } }), &["collations", "domainMetadata"], versions)
    };
    for (name, versions) in [
        ("spark.UTF8_LCASE", &["é@x,1", "", "É@X,1"]),
        ("spark.UTF8_BINARY_RTRIM", &["bo,1", "", "bo ,1"]),
        ("icu.UNICODE_CI.75.1", &["bo,1", "", "Bo,1"]),
    ] {
        for key in ["code", ""] {
            assert_has(&refused(&collated(name, versions), &["2", "--key", key]), &["1 conflict"]);
        }
    }
    let accents = collated("icu.de_CI_AI", &["e,1", "", "é,2"]);
    assert_has(&refused(&accents, &["2", "--key", "code"]), &["cannot match on code", "DE_CI_AI"]);

    let fixture = collated("spark.UTF8_LCASE", &["bo,1", "BO,1"]);
    assert_eq!(reverted(&fixture, &["2", "--key", "code"])["numUpdatedRows"], 1);
    assert_eq!(fixture.rows(), ["bo,1"]);
}
