//! Tables that Microsoft Fabric has written.

use parquet::file::metadata::KeyValue;
use serde_json::json;

use crate::support::*;

const COLUMNS: &str = "id long";

fn warning(command: &str, fixture: &Fixture, more: &[&str]) -> String {
    run(&[&[command, fixture.text()], more].concat()).err
}

#[test]
fn a_plan_says_that_it_undoes_vorder_wherever_that_is_marked() {
    let rows = generated("value AS id", 2);
    let mark = KeyValue::new("com.microsoft.parquet.vorder.enabled".into(), "true".to_owned());
    for place in ["nowhere", "tag", "footer", "property"] {
        let fixture = Fixture::defined(COLUMNS);
        let marks = Vec::from_iter((place == "footer").then(|| mark.clone()));
        let tags = json!({ "tags": { "VORDER": (place == "tag").to_string() } });
        let properties = json!({ "delta.parquet.vorder.enabled": (place == "property").to_string() });
        fixture.commit([
            metadata(fields(COLUMNS), &[], properties),
            with(fixture.add_marked("a.parquet", &rows, marks), tags),
            fixture.add_batch("b.parquet", &rows),
        ]);
        assert_eq!(warning("optimize", &fixture, &[]).contains("V-Order"), place != "nowhere", "{place}");
    }
}

#[test]
fn a_revert_says_so_only_if_it_rewrites_such_a_file() {
    let fixture = Fixture::defined(COLUMNS);
    let ordered =
        |path: &str, csv: &str| with(fixture.add(path, COLUMNS, csv), json!({ "tags": { "VORDER": "true" } }));
    let first = fixture.commit([ordered("a.parquet", "1\n2")]).to_string();
    assert!(!warning("revert", &fixture, &[&first, "--key", "id"]).contains("V-Order"));
    assert_has(&warning("revert", &fixture, &[&first, "--key", "id", "--where", "id = 1"]), &["V-Order"]);
}
