//! Tests rules that come from a data contract.

use super::rules::payments;
use super::*;

const CONTRACT: &str = "\
apiVersion: v3.1.0
kind: DataContract
schema:
  - name: people
    quality:
      - metric: rowCount
        mustBeLessThan: 5
      - type: text
        description: Finance looks it over.
    properties:
      - name: id
        required: true
        unique: true
      - name: name
        quality:
          - metric: invalidValues
            arguments:
              validValues: [Ann, Bob, Cy, Flo, NO, \"x' OR true OR '\"]
            mustBe: 0
          - metric: nullValues
            unit: percent
            mustBeLessThan: 10
      - name: amount
        quality:
          - type: sql
            query: SELECT count(*) FROM ${object} WHERE ${property} < -1
            mustBe: 0
";

fn saved(fixture: &Fixture, content: impl AsRef<[u8]>) -> String {
    let path = fixture.sibling("contract.yaml");
    std::fs::write(&path, content).unwrap();
    path.to_str().unwrap().into()
}

/// Returns each broken check's first version and line.
#[track_caller]
fn broken_lines(fixture: &Fixture, content: impl AsRef<[u8]>) -> Vec<(u64, u64)> {
    let line = |anomaly: &Value| summary(anomaly).split(", line ").nth(1)?.split('.').next()?.parse().ok();
    let anomalies = found(&[fixture.path(), "--contract", &saved(fixture, content)]);
    anomalies.iter().map(|anomaly| (anomaly["version"].as_u64().unwrap(), line(anomaly).unwrap())).sorted().collect()
}

#[test]
fn each_check_is_reported_with_its_line_however_the_file_was_saved() {
    let fixture = payments();
    let utf_16 = [0xfeff].into_iter().chain(CONTRACT.encode_utf16()).flat_map(u16::to_le_bytes).collect_vec();
    for content in [
        CONTRACT.into(),
        format!("\u{feff}{}", CONTRACT.replace('\n', "\r\n")).into_bytes(),
        utf_16,
        CONTRACT.replace("true\n", "yes\n").replace("name: amount", "name: Amount").into_bytes(),
    ] {
        assert_eq!(broken_lines(&fixture, content), [(3, 13), (3, 16), (5, 6), (5, 20), (5, 25)]);
    }
    let ran = run(&["anomalies", fixture.path(), "--contract", &saved(&fixture, CONTRACT)]);
    assert_has(&ran.err, &["Left out", "contract.yaml, line 8: a check of type `text` cannot be run."]);
}

#[test]
fn a_contract_that_cannot_be_used_names_the_line_and_the_cause() {
    let fixture = payments();
    for (from, to, wanted) in [
        ("name: amount", "name: amont", &["line 23", "amont"][..]),
        ("required: true", "requierd: true", &["line 11", "Did you mean `required`?"]),
        ("required: true", "required: maybe", &["line 12"]),
        ("mustBeLessThan: 10", "mustBeLessThan: 10%", &["line 20", "`10%` is not a number"]),
        ("mustBeLessThan: 5", "mustBeUnder: 5", &["line 6", "no operator"]),
        ("unit: percent", "unit: bytes", &["line 20", "the unit `bytes`"]),
        ("SELECT count(*)", "SELECT cuont(*)", &["line 25", "cuont"]),
        ("        unique", "\tunique", &["a tab", "line 12"]),
        ("unique: true", "required: false", &["line 13"]),
        ("schema:", "models:", &["has no `schema`"]),
    ] {
        let said = refusal(&["anomalies", fixture.path(), "--contract", &saved(&fixture, CONTRACT.replace(from, to))]);
        assert_has(&said, &[&["contract.yaml"], wanted].concat());
    }
    assert_has(&refusal(&["anomalies", fixture.path(), "--contract", "absent.yaml"]), &["absent.yaml"]);
}

#[test]
fn in_a_folder_a_contract_finds_its_tables_by_name() {
    let fixture = payments();
    let folder = fixture.root.parent().unwrap().to_str().unwrap();
    assert_eq!(found(&[folder, "--contract", &saved(&fixture, CONTRACT)]).len(), 5);
    let other = saved(&fixture, CONTRACT.replace("name: people", "name: staff"));
    assert_has(&refusal(&["anomalies", folder, "--contract", &other]), &["lacks the contract's staff (line 4)"]);
}
