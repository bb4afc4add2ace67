//! Tests V2 checkpoints, variants and column mapping by id, on tables written by hand from the protocol.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray, StructArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field, Fields, Schema};
use deltaglass_core::ErrorKind;
use deltaglass_core::types::map_entries;
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_maintain::{Consents, Plan};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use serde_json::{Value, json};

use crate::support::*;

const CHECKPOINT: &str = "_delta_log/00000000000000000002.checkpoint.3a0d65cd-4056-49b8-937b-95f9e3ee90e5";

fn record(name: &str, fields: Vec<Field>) -> Field {
    Field::new_struct(name, fields, true)
}

fn leaf(name: &str, data_type: DataType) -> Field {
    Field::new(name, data_type, true)
}

/// The columns of a checkpoint or a sidecar, as far as these tests fill them.
fn checkpoint_schema() -> Schema {
    let text = |name| leaf(name, DataType::Utf8);
    let long = |name| leaf(name, DataType::Int64);
    let texts = |name| Field::new_list(name, text("element"), true);
    let map = |name| leaf(name, DataType::Map(map_entries(DataType::Utf8, DataType::Utf8), false));
    Schema::new(vec![
        record(
            "add",
            vec![
                text("path"),
                map("partitionValues"),
                long("size"),
                long("modificationTime"),
                leaf("dataChange", DataType::Boolean),
                text("stats"),
            ],
        ),
        record("metaData", vec![text("id"), text("schemaString"), texts("partitionColumns"), map("configuration")]),
        record(
            "protocol",
            vec![long("minReaderVersion"), long("minWriterVersion"), texts("readerFeatures"), texts("writerFeatures")],
        ),
        record("checkpointMetadata", vec![long("version")]),
        record("sidecar", vec![text("path"), long("sizeInBytes"), long("modificationTime")]),
    ])
}

/// Writes Parquet or JSON, by the path's extension, and returns the file's size.
fn write_actions(fixture: &Fixture, path: &str, actions: &[Value]) -> u64 {
    if path.ends_with(".json") {
        fs::write(fixture.root.join(path), String::from_iter(actions.iter().map(|action| format!("{action}\n"))))
            .unwrap();
    } else {
        let mut decoder = arrow::json::ReaderBuilder::new(checkpoint_schema().into()).build_decoder().unwrap();
        decoder.serialize(actions).unwrap();
        fixture.add_batch(path, &decoder.flush().unwrap().unwrap());
    }
    fixture.root.join(path).metadata().unwrap().len()
}

/// Versions 1 to 3 each add a person. Version 2 has a checkpoint, with its files in two sidecars.
fn with_v2_checkpoint(format: &str) -> Fixture {
    let fixture = Fixture::empty();
    let definition = [protocol(&["v2Checkpoint"], &[]), metadata(fields(ID_NAME), &[], json!({}))];
    fixture.commit(definition.clone());
    let mut checkpoint = vec![json!({ "checkpointMetadata": { "version": 2 } })];
    checkpoint.extend(definition);
    for (name, row) in [("a.parquet", "1,Ann"), ("b.parquet", "2,Bob")] {
        let add = fixture.add(name, ID_NAME, row);
        fixture.commit([add.clone()]);
        let size = write_actions(&fixture, &format!("_delta_log/_sidecars/{name}"), &[add]);
        checkpoint.push(json!({ "sidecar": { "path": name, "sizeInBytes": size, "modificationTime": 1 } }));
    }
    write_actions(&fixture, &format!("{CHECKPOINT}.{format}"), &checkpoint);
    fixture.commit([fixture.add("c.parquet", ID_NAME, "3,Cy")]);
    fixture
}

fn clean_up_log(fixture: &Fixture) {
    for version in 0..=2 {
        fs::remove_file(fixture.log_file(version)).unwrap();
    }
}

#[test]
fn a_v2_checkpoint_and_its_sidecars_stand_in_for_the_commits() {
    for format in ["json", "parquet"] {
        let fixture = with_v2_checkpoint(format);
        clean_up_log(&fixture);
        assert_eq!(rows_of(&fixture.at(2)).unwrap(), ["1,Ann", "2,Bob"], "{format}");
        assert_eq!(fixture.rows(), ["1,Ann", "2,Bob", "3,Cy"], "{format}");
        output(&["restore", fixture.path(), "--to", "2", "--yes"]);
        assert_eq!(fixture.rows(), ["1,Ann", "2,Bob"], "{format}");
    }
    let fixture = with_v2_checkpoint("json");
    clean_up_log(&fixture);
    assert_eq!(delta_rs_rows(&fixture.at(3)), fixture.rows());
}

#[test]
fn vacuum_keeps_the_files_that_only_a_sidecar_names() {
    for format in ["json", "parquet"] {
        let fixture = with_v2_checkpoint(format);
        clean_up_log(&fixture);
        fixture.add("orphan.parquet", ID_NAME, "9,Zed");
        let inventory = vacuum::inventory(&fixture.table(), &quiet()).unwrap();
        let deleted =
            Vacuum::plan(&inventory, Some(0), &quiet()).unwrap().apply(Consents::ALL, &quiet()).unwrap().deleted;
        assert_eq!(Vec::from_iter(deleted.iter().map(|file| &file.path)), ["orphan.parquet"]);
        assert_eq!(fixture.rows(), ["1,Ann", "2,Bob", "3,Cy"]);
    }
}

#[test]
fn a_lost_sidecar_is_named_and_never_gives_fewer_rows() {
    let fixture = with_v2_checkpoint("parquet");
    fs::remove_file(fixture.root.join("_delta_log/_sidecars/b.parquet")).unwrap();
    assert_eq!(fixture.rows(), ["1,Ann", "2,Bob", "3,Cy"]);
    assert_has(&refusal(&["vacuum", fixture.path()]), &["cannot vacuum", "b.parquet"]);
    clean_up_log(&fixture);
    assert_has(&fixture.try_rows().unwrap_err().message, &["version 3 cannot be rebuilt", "b.parquet"]);
}

/// A variant's dictionary with the one key `a`.
const KEYS: &[u8] = &[0x01, 1, 0, 1, b'a'];
const SEVEN: &[u8] = &[0x0c, 7];
const HI: &[u8] = &[0x09, b'h', b'i'];
const JSON_NULL: &[u8] = &[0x00];
/// The encoding of `{"a": true}`.
const OBJECT: &[u8] = &[0x02, 1, 0, 0, 1, 0x04];

/// Writes a file of variants with ids from `first_id` on. `typed` is the shredded part, if there is one.
fn add_variants(
    fixture: &Fixture,
    first_id: i64,
    values: Vec<Option<&[u8]>>,
    typed: Option<Vec<Option<i64>>>,
) -> Value {
    let rows = values.len();
    let is_present = |row: usize| values[row].is_some() || typed.as_ref().is_some_and(|typed| typed[row].is_some());
    let nulls = NullBuffer::from_iter((0..rows).map(is_present));
    let mut fields = vec![Field::new("metadata", DataType::Binary, false), leaf("value", DataType::Binary)];
    let mut parts: Vec<ArrayRef> =
        vec![Arc::new(BinaryArray::from(vec![KEYS; rows])), Arc::new(BinaryArray::from(values))];
    if let Some(typed) = typed {
        fields.push(leaf("typed_value", DataType::Int64));
        parts.push(Arc::new(Int64Array::from(typed)));
    }
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(first_id..first_id + rows as i64));
    let variants: ArrayRef = Arc::new(StructArray::new(fields.into(), parts, Some(nulls)));
    fixture
        .add_batch(&format!("{first_id}.parquet"), &RecordBatch::try_from_iter([("id", ids), ("v", variants)]).unwrap())
}

#[test]
fn variants_read_as_json_whether_or_not_they_are_shredded() {
    let fixture = Fixture::empty();
    fixture.commit([
        protocol(&["variantType", "variantShredding"], &[]),
        metadata(fields("id long, v variant"), &[], json!({})),
        add_variants(&fixture, 1, vec![Some(SEVEN), Some(OBJECT), Some(JSON_NULL), None], None),
        add_variants(&fixture, 5, vec![None, Some(HI)], Some(vec![Some(i64::MAX), None])),
    ]);
    assert_eq!(
        fixture.rows(),
        ["1,7", r#"2,"{""a"":true}""#, "3,null", "4,", "5,9223372036854775807", r#"6,"""hi""""#]
    );
    assert_eq!(fixture.sql("SELECT id FROM t WHERE v IS NULL").unwrap(), "4");
    let rows = fixture.rows();
    output(&["optimize", fixture.path(), "--zorder", "id", "--yes"]);
    assert_eq!((fixture.rows(), fixture.at(1).totals().files), (rows, 1));
    assert_eq!(fixture.latest_footer().file_metadata().schema_descr().num_columns(), 3);

    fixture.commit([protocol(&["variantType", "variantShredding-preview"], &[])]);
    assert_has(&refusal(&["optimize", fixture.path()]), &["variantShredding-preview", "Add --spark"]);
}

#[test]
fn a_shredded_string_stays_a_string_and_shredded_bytes_stay_bytes() {
    let fixture = Fixture::empty();
    let typed: [ArrayRef; 2] = [Arc::new(StringArray::from(vec!["hi"])), Arc::new(BinaryArray::from_vec(vec![b"hi"]))];
    let adds = typed.into_iter().enumerate().map(|(at, typed)| {
        let keys: ArrayRef = Arc::new(BinaryArray::from(vec![KEYS]));
        let variants = StructArray::try_from(vec![("metadata", keys), ("typed_value", typed)]).unwrap();
        let rows = RecordBatch::try_from_iter([("v", Arc::new(variants) as ArrayRef)]).unwrap();
        fixture.add_batch(&format!("{at}.parquet"), &rows)
    });
    let definition =
        [protocol(&["variantType", "variantShredding"], &[]), metadata(fields("v variant"), &[], json!({}))];
    fixture.commit(definition.into_iter().chain(adds));
    let rows = [r#""""aGk=""""#, r#""""hi""""#];
    assert_eq!(fixture.rows(), rows);
    output(&["optimize", fixture.path(), "--yes"]);
    assert_eq!(fixture.rows(), rows);
}

fn with_id(name: &str, data_type: DataType, id: u64) -> Field {
    leaf(name, data_type).with_metadata(HashMap::from([(PARQUET_FIELD_ID_META_KEY.into(), id.to_string())]))
}

/// Writes a file whose fields have each other's physical names and another order, so only their ids identify them.
fn add_misnamed(fixture: &Fixture, id: i64, name: &str, city: &str) -> Value {
    let text = |value: &str| Arc::new(StringArray::from(vec![value])) as ArrayRef;
    let inner = Fields::from(vec![with_id("col-4", DataType::Utf8, 99), with_id("other", DataType::Utf8, 4)]);
    let home = StructArray::new(inner.clone(), vec![text("dropped"), text(city)], None);
    let schema = Schema::new(vec![
        with_id("home", DataType::Struct(inner), 3),
        with_id("col-1", DataType::Utf8, 2),
        with_id("col-2", DataType::Int64, 1),
    ]);
    let columns: Vec<ArrayRef> = vec![Arc::new(home), text(name), Arc::new(Int64Array::from(vec![id]))];
    fixture.add_batch(&format!("{id}.parquet"), &RecordBatch::try_new(schema.into(), columns).unwrap())
}

fn mapped_by_id() -> Fixture {
    let fixture = Fixture::empty();
    let mut home = mapped("home", "struct", 3);
    home["type"] = json!({ "type": "struct", "fields": [mapped("city", "string", 4)] });
    let columns = vec![mapped("id", "long", 1), mapped("name", "string", 2), home, mapped("age", "long", 5)];
    let properties = json!({ "delta.columnMapping.mode": "id", "delta.columnMapping.maxColumnId": "99" });
    fixture.commit([
        protocol(&["columnMapping"], &[]),
        metadata(columns, &[], properties),
        add_misnamed(&fixture, 1, "Ann", "Oslo"),
        add_misnamed(&fixture, 2, "Bob", "Lima"),
    ]);
    fixture
}

#[test]
fn mapping_by_id_ignores_the_names_in_a_file_and_survives_an_optimize() {
    const QUERY: &str = "SELECT id, name, home.city, age FROM t ORDER BY id";
    let fixture = mapped_by_id();
    assert_eq!(fixture.sql(QUERY).unwrap(), "1,Ann,Oslo, 2,Bob,Lima,");
    Optimize::plan(&fixture.table(), &Options::default(), &quiet()).unwrap().apply(Consents::ALL, &quiet()).unwrap();
    assert_eq!(fixture.at(1).totals().files, 1);
    assert_eq!(fixture.sql(QUERY).unwrap(), "1,Ann,Oslo, 2,Bob,Lima,");
    assert_eq!(delta_rs_rows(&fixture.at(1)), fixture.rows());
}

#[test]
fn mapping_by_id_refuses_a_file_without_ids() {
    let fixture = mapped_by_id();
    fixture.commit([fixture.add("plain.parquet", "col-1 long, col-2 string", "3,Cy")]);
    let error = fixture.try_rows().unwrap_err();
    assert_eq!(error.kind, ErrorKind::Corrupt);
    assert_has(&error.message, &["plain.parquet", "no field ids"]);
}
