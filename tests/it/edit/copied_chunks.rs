//! Tests that a rewritten file is right when it takes chunks over from its original.

use parquet::basic::Compression;
use parquet::file::metadata::ParquetMetaData;

use super::*;

/// Builds one file of three row groups. Its pages are so small that a chunk written anew would have another size.
fn paged_table(columns: &str, compression: Compression) -> Fixture {
    let fixture = Fixture::defined(columns);
    let ratio = "CASE value WHEN 0 THEN NULL WHEN 2500 THEN DOUBLE('NaN') ELSE value / 8 END AS ratio";
    let rows = generated(&format!("INT(value) AS id, concat('name ', value) AS name, {ratio}"), 3000);
    fixture.commit([fixture.add_with_layout("a.parquet", &rows, paged(1000, 100).set_compression(compression))]);
    fixture
}

fn sizes(footer: &ParquetMetaData) -> Vec<i64> {
    footer.row_groups().iter().flat_map(|group| group.columns()).map(|chunk| chunk.compressed_size()).collect()
}

/// Applies a statement, and says for each row group which of its chunks were copied.
fn copied(fixture: &Fixture, statement: &str) -> String {
    let before = sizes(&fixture.latest_footer());
    let version = fixture.edit(statement);
    assert_eq!(delta_rs_rows(&fixture.at(version)), fixture.rows());
    let after = sizes(&fixture.latest_footer());
    before.iter().zip(after).map(|(old, new)| if *old == new { '=' } else { '.' }).collect()
}

const COLUMNS: &str = "id integer, name string, ratio double";
const UPDATE: &str = "UPDATE t SET name = 'new' WHERE id = 1500";

#[test]
fn only_the_chunks_that_change_are_encoded() {
    let fixture = paged_table(COLUMNS, Compression::SNAPPY);
    assert_eq!(copied(&fixture, UPDATE), "====.====");
    assert_eq!(copied(&fixture, "DELETE FROM t WHERE id = 7"), "...======");
    let lookup = "SELECT id, name FROM t WHERE id IN (7, 8, 1500) OR ratio > 1e9";
    assert_eq!(fixture.sql(lookup).unwrap(), "8,name 8 1500,new 2500,name 2500");
    let stats: Value = serde_json::from_str(fixture.actions(3, "add")[0]["stats"].as_str().unwrap()).unwrap();
    assert_eq!(stats["maxValues"], json!({ "id": 2999, "name": "new" }));
    assert!(fixture.latest_footer().row_group(2).column(2).statistics().is_none(), "bounds would hide the NaN");
}

#[test]
fn a_chunk_of_another_type_or_codec_is_encoded() {
    assert_eq!(copied(&paged_table(COLUMNS, Compression::UNCOMPRESSED), UPDATE), ".........");
    let widened = paged_table("id long, name string, ratio double", Compression::SNAPPY);
    assert_eq!(copied(&widened, UPDATE), ".==..=.==");
}
