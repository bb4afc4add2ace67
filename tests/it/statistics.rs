//! Files are skipped by the statistics in a checkpoint, in each form that writers give them.

use std::fs::{self, File};
use std::sync::Arc;

use arrow::json::ReaderBuilder;
use deltaglass_core::model::Zone;
use deltaglass_query::rows::Filter;
use deltaglass_table::Snapshot;
use parquet::arrow::ArrowWriter;
use serde_json::{Value, json};

use crate::support::*;

/// With this many files, the statistics are read in parallel.
const FILES: usize = 9000;
const CHECKPOINT: &str = "_delta_log/00000000000000000005.checkpoint.parquet";

fn checkpoint_schema() -> arrow::datatypes::Schema {
    let map = r#"Map("entries": non-null Struct("key": non-null Utf8, "value": Utf8), unsorted)"#;
    let bounds = r#"Struct("id": Int64, "day": Date32)"#;
    let counts = r#"Struct("id": Int64, "day": Int64)"#;
    let typed =
        format!(r#"Struct("numRecords": Int64, "minValues": {bounds}, "maxValues": {bounds}, "nullCount": {counts})"#);
    let file = format!(r#""path": Utf8, "size": Int64, "dataChange": Boolean, "partitionValues": {map}"#);
    let columns = [
        ("protocol", r#"Struct("minReaderVersion": Int32, "minWriterVersion": Int32)"#.to_owned()),
        ("metaData", r#"Struct("id": Utf8, "schemaString": Utf8, "partitionColumns": List(Utf8))"#.to_owned()),
        ("add", format!(r#"Struct({file}, "stats": Utf8, "stats_parsed": {typed})"#)),
    ];
    arrow::datatypes::Schema::new(
        columns.map(|(name, kind)| arrow::datatypes::Field::new(name, kind.parse().unwrap(), true)).to_vec(),
    )
}

/// File `n` holds ids `10n` to `10n + 9`. The forms of its statistics take turns, and the last file has none.
fn add(file: usize) -> Value {
    let mut add = json!({ "path": format!("a%20{file}"), "size": 1, "dataChange": false, "partitionValues": {} });
    let day = if file == 7 { "2024-06-01" } else { "2020-01-01" };
    let mut stats = json!({
        "numRecords": 10,
        "minValues": { "id": 10 * file, "day": day },
        "maxValues": { "id": 10 * file + 9, "day": day },
        "nullCount": { "id": 0, "day": 0 },
    });
    match file % 3 {
        _ if file == FILES - 1 => {}
        0 => add["stats"] = stats.to_string().into(),
        1 => add["stats_parsed"] = stats,
        _ => {
            stats["minValues"]["nest"] = json!({ "id": -1 });
            add["stats"] = format!("{stats:#}").into();
        }
    }
    json!({ "add": add })
}

fn only_a_checkpoint() -> Fixture {
    let fixture = Fixture::empty();
    let mut actions = Vec::from_iter((0..FILES).map(add));
    actions.extend([plain_protocol(), metadata(fields("id long, day date"), &[], json!({}))]);
    let mut decoder = ReaderBuilder::new(Arc::new(checkpoint_schema())).build_decoder().unwrap();
    decoder.serialize(&actions).unwrap();
    let rows = decoder.flush().unwrap().unwrap();
    let mut writer =
        ArrowWriter::try_new(File::create(fixture.root.join(CHECKPOINT)).unwrap(), rows.schema(), None).unwrap();
    writer.write(&rows).unwrap();
    writer.close().unwrap();
    fixture
}

fn kept(snapshot: &Snapshot, condition: &str) -> deltaglass_core::Result<String> {
    let schema = snapshot.definition.schema()?;
    let filter = Filter::parse(condition, &schema, Zone::UTC)?;
    let kept = filter.skip(&snapshot.table, &schema, snapshot.file_ids().collect(), &quiet())?.kept;
    Ok(Vec::from_iter(kept.into_iter().map(|id| &*snapshot.file(id).path)).join(", "))
}

#[test]
fn text_and_typed_statistics_rule_out_files_and_are_kept() {
    let fixture = only_a_checkpoint();
    let snapshot = fixture.at(5);
    assert_eq!(snapshot.files().filter(|file| file.records == Some(10)).count(), FILES - 1);
    assert_eq!(kept(&snapshot, "id IN (5, 15, 89975)").unwrap(), "a 0, a 1, a 8997, a 8999");
    assert_eq!(kept(&fixture.at(5), "id = 25 OR day > '2021-01-01'").unwrap(), "a 2, a 7, a 8999");

    fs::remove_file(fixture.root.join(CHECKPOINT)).unwrap();
    assert_eq!(kept(&snapshot, "id = 45000").unwrap(), "a 4500, a 8999");
    assert_has(&kept(&snapshot, "day IS NULL").unwrap_err().message, &["5.checkpoint.parquet"]);
}
