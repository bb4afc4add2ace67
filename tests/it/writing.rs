//! What deltaglass writes is what the protocol asks for. `tests/spark` has Spark read it.

mod bounds;
mod manifests;

use std::fs::File;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use deltaglass_core::ErrorKind;
use deltaglass_core::model::Effect;
use deltaglass_maintain::Intent;
use deltaglass_maintain::write::gate;
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_table::CommitIndex;
use parquet::file::metadata::{KeyValue, ParquetMetaData, ParquetMetaDataReader};
use serde_json::{Value, json};

use crate::support::*;

fn committed(fixture: &Fixture, kind: &str) -> Vec<Value> {
    fixture.actions(fixture.table().latest_version(), kind)
}

fn optimized(fixture: &Fixture) -> ParquetMetaData {
    output(&["optimize", fixture.path(), "--yes"]);
    let file = File::open(fixture.root.join(committed(fixture, "add")[0]["path"].as_str().unwrap())).unwrap();
    ParquetMetaDataReader::new().parse_and_finish(&file).unwrap()
}

fn writer_protocol(version: u8, features: Option<&[&str]>) -> Value {
    json!({ "protocol": { "minReaderVersion": 1, "minWriterVersion": version, "writerFeatures": features } })
}

#[test]
fn the_gate_allows_only_what_a_feature_lists() {
    let allowed = |feature: &str, effects| {
        let fixture = Fixture::empty();
        fixture.commit([writer_protocol(7, Some(&[feature])), metadata(fields(ID_NAME), &[], json!({}))]);
        gate::check(&fixture.table(), Intent { verb: "change", effects }).map(drop).map_err(|error| error.kind)
    };
    assert_eq!(allowed("checkpointProtection", &[Effect::DeletesFiles, Effect::Rearranges]), Ok(()));
    assert_eq!(allowed("collations", &[Effect::Rearranges]), Ok(()));
    assert_eq!(allowed("collations", &[Effect::Rearranges, Effect::WritesRows]), Err(ErrorKind::Unsupported));
    assert_eq!(allowed("coordinatedCommits-preview", &[Effect::DeletesFiles]), Err(ErrorKind::Unsupported));
    assert_eq!(allowed("fromTheFuture", &[Effect::SetsProperties]), Err(ErrorKind::Unsupported));
}

#[test]
fn a_restore_adds_no_feature_that_the_old_protocol_lacked() {
    let fixture = Fixture::empty();
    fixture.commit([writer_protocol(6, None), metadata(fields(ID_NAME), &[], json!({}))]);
    fixture.commit([writer_protocol(7, Some(&["domainMetadata"]))]);
    output(&["restore", fixture.path(), "--to", "0", "--yes"]);
    let features = [
        "appendOnly",
        "changeDataFeed",
        "checkConstraints",
        "domainMetadata",
        "generatedColumns",
        "identityColumns",
        "invariants",
    ];
    assert_eq!(committed(&fixture, "protocol"), [writer_protocol(7, Some(&features))["protocol"].clone()]);
}

#[test]
fn dropped_row_tracking_stays_dropped_and_old_ids_never_meet_new_ones() {
    let fixture = Fixture::empty();
    let tracked = [
        writer_protocol(7, Some(&["rowTracking", "domainMetadata"])),
        metadata(fields(ID_NAME), &[], json!({ "delta.enableRowTracking": "true" })),
    ];
    let add = with(fixture.add("a.parquet", ID_NAME, "1,Ann"), json!({ "baseRowId": 0 }));
    fixture.commit([&tracked[..], &[add]].concat());
    fixture.commit([
        writer_protocol(7, Some(&["domainMetadata"])),
        metadata(fields(ID_NAME), &[], json!({})),
        remove("a.parquet", 1),
    ]);
    output(&["restore", fixture.path(), "--to", "0", "--yes"]);
    let latest = fixture.table().latest().unwrap();
    assert!(!latest.definition.protocol.has("rowTracking") && !latest.definition.is_on("delta.enableRowTracking"));
    assert_eq!(committed(&fixture, "add")[0].get("baseRowId"), None);

    fixture.commit([&tracked[..], &[remove("a.parquet", 1)]].concat());
    assert_has(&refusal(&["restore", fixture.path(), "--to", "0"]), &["rowTracking"]);
}

#[test]
fn typed_bounds_get_their_zone() {
    let schema = Fixture::defined("at timestamp, clock timestamp_ntz, blob binary").at(0).definition.schema().unwrap();
    let typed =
        r#"{"minValues":{"at":"2024-06-01T12:00:00","blob":"00","clock":"2024-06-01T12:00:00"},"numRecords":1}"#;
    assert_eq!(
        deltaglass_table::log::stats::from_typed(serde_json::from_str(typed).unwrap(), &schema).unwrap(),
        r#"{"minValues":{"at":"2024-06-01T12:00:00Z","clock":"2024-06-01T12:00:00"},"numRecords":1}"#
    );
}

#[test]
fn new_files_have_the_tables_codec_and_no_voids() {
    let fixture = Fixture::people();
    let mut columns = fields("id long, name string, nothing void");
    columns.push(field("nest", json!({ "type": "struct", "fields": fields("v void, n long") })));
    fixture.commit([metadata(columns.clone(), &[], json!({ "delta.parquet.compression.codec": "lzo" }))]);
    assert_has(&refusal(&["optimize", fixture.path()]), &["`lzo`", "zstd"]);
    fixture.commit([metadata(columns, &[], json!({ "delta.parquet.compression.codec": "ZSTD" }))]);
    let before = fixture.rows();
    let footer = optimized(&fixture);
    let chunks = footer.row_group(0).columns();
    assert_eq!(Vec::from_iter(chunks.iter().map(|chunk| chunk.column_path().string())), ["id", "name", "nest.n"]);
    assert!(matches!(chunks[0].compression(), parquet::basic::Compression::ZSTD(_)));
    assert_eq!(fixture.rows(), before);
}

#[test]
fn a_new_file_has_sparks_calendar_mark_only_if_an_old_one_had() {
    let marks = |footer: ParquetMetaData| footer.file_metadata().key_value_metadata().cloned().unwrap_or_default();
    let fixture = Fixture::defined("id long");
    fixture.commit([fixture.add("a.parquet", "id long", "1"), fixture.add("b.parquet", "id long", "2")]);
    assert_eq!(marks(optimized(&fixture)), []);

    let mark = |version: &str| KeyValue::new("org.apache.spark.version".into(), version.to_owned());
    let ids: ArrayRef = Arc::new(Int64Array::from(vec![3]));
    let rows = RecordBatch::try_from_iter([("id", ids)]).unwrap();
    fixture.commit([fixture.add_with_footer("c.parquet", &rows, vec![mark("3.5.1")])]);
    assert_eq!(marks(optimized(&fixture)), [mark("3.1.0")]);
}

#[test]
fn a_stream_stops_where_nulls_become_allowed_or_the_id_changes() {
    let list =
        |has_nulls: bool| field("l", json!({ "type": "array", "elementType": "long", "containsNull": has_nulls }));
    let verdict = |before: Vec<Value>, after: Vec<Value>, id: Option<&str>| {
        let fixture = Fixture::empty();
        let mut changed = metadata(after, &[], json!({}));
        if let Some(id) = id {
            changed["metaData"]["id"] = id.into();
        }
        fixture.commit([plain_protocol(), metadata(before, &[], json!({}))]);
        fixture.commit([changed]);
        StreamOutcome::of(&fixture.table(), CommitIndex::at(1))
    };
    assert_eq!(verdict(vec![list(false)], vec![list(true)], None), StreamOutcome::StopsAtSchemaChange);
    assert_eq!(verdict(vec![list(true)], vec![list(false)], None), StreamOutcome::NothingToRead);
    assert_eq!(verdict(fields("a long, b long"), fields("b long, a long"), None), StreamOutcome::NothingToRead);
    assert_eq!(verdict(fields("a long"), fields("a long"), Some("other")), StreamOutcome::StopsAtNewTableId);
}
