//! Tests tables that Microsoft Fabric has written.

use parquet::file::metadata::KeyValue;
use serde_json::json;

use crate::support::*;

const COLUMNS: &str = "id long";

fn marks() -> Vec<KeyValue> {
    vec![KeyValue::new("com.microsoft.parquet.vorder.enabled".into(), "true".to_owned())]
}

fn warning(command: &str, fixture: &Fixture, more: &[&str]) -> String {
    run(&[&[command, fixture.path()], more].concat()).err
}

#[test]
fn a_plan_says_that_it_undoes_vorder_wherever_that_is_marked() {
    let rows = generated("value AS id", 2);
    for place in ["nowhere", "tag", "footer", "property"] {
        let fixture = Fixture::defined(COLUMNS);
        let marks = if place == "footer" { marks() } else { Vec::new() };
        let tags = json!({ "tags": { "VORDER": (place == "tag").to_string() } });
        let properties = json!({ "delta.parquet.vorder.enabled": (place == "property").to_string() });
        fixture.commit([
            metadata(fields(COLUMNS), &[], properties),
            with(fixture.add_with_footer("a.parquet", &rows, marks), tags),
            fixture.add_batch("b.parquet", &rows),
        ]);
        assert_eq!(warning("optimize", &fixture, &[]).contains("V-Order"), place != "nowhere", "{place}");
    }
}

#[test]
fn a_revert_warns_of_vorder_only_if_it_rewrites_a_vordered_file() {
    let fixture = Fixture::defined(COLUMNS);
    let ordered =
        |path: &str, csv: &str| with(fixture.add(path, COLUMNS, csv), json!({ "tags": { "VORDER": "true" } }));
    let first = fixture.commit([ordered("a.parquet", "1\n2")]).to_string();
    assert!(!warning("revert", &fixture, &[&first, "--key", "id"]).contains("V-Order"));
    assert_has(&warning("revert", &fixture, &[&first, "--key", "id", "--where", "id = 1"]), &["V-Order"]);
}

#[test]
fn a_large_plan_finds_vorder_in_files_that_only_a_checkpoint_names() {
    let fixture = Fixture::defined(COLUMNS);
    let rows = generated("value AS id", 1);
    let version =
        fixture.commit((0..100).map(|file| fixture.add_with_footer(&format!("{file}.parquet"), &rows, marks())));
    output(&["checkpoint", fixture.path(), "--yes"]);
    for version in 0..=version {
        std::fs::remove_file(fixture.log_file(version)).unwrap();
    }
    assert_has(&warning("optimize", &fixture, &[]), &["V-Order"]);
}
