//! Tests anomalies across the tables of a folder.

use serde_json::json;

use super::*;
use crate::support::shop::lakehouse;

#[test]
fn a_fault_that_spread_is_one_incident_with_a_likely_cause() {
    let folder = lakehouse();
    let path = folder.path().to_str().unwrap();
    let causes = found(&[path]).into_iter().map(|line| json!([line["table"], line["cause"]])).collect_vec();
    let bronze = json!({ "table": "bronze.orders", "version": 25 });
    assert_eq!(
        causes,
        [
            json!(["bronze.orders", null]),
            json!(["silver.orders", bronze]),
            json!(["silver.returns", null]),
            json!(["gold.orders", bronze])
        ]
    );
    assert_has(&run(&["anomalies", path]).out, &["The likely cause is bronze.orders v25."]);
    assert_has(&output(&["anomalies", path, "--since", "2d"]), &["Nothing looks wrong since then."]);
    assert_has(&refusal(&["anomalies", path, "--since", "25"]), &["a version means nothing for a folder"]);
}

#[test]
fn the_demo_has_its_own_faults_and_no_other_anomaly() {
    let home = tempfile::tempdir().unwrap();
    let demo = home.path().join("demo");
    let made = run_in(home.path(), &["demo", "--no-window", demo.to_str().unwrap()]);
    assert_eq!(made.status, 0, "{}", made.err);
    let lines = found_in(home.path(), &[demo.to_str().unwrap()]);
    let causes = lines.iter().filter(|line| line["cause"].is_null());
    let described = causes.map(|line| format!("{} {}", line["table"], outline(std::slice::from_ref(line))[0]));
    assert_eq!(
        described.sorted().collect_vec(),
        [
            r#""bronze.clicks" 37 emptied"#,
            r#""bronze.payments" 26 volume"#,
            r#""bronze.sensors" 39-now nulls celsius"#,
            r#""orders" 24 late"#,
            r#""orders" 57 values amount"#,
            r#""silver.shipments" 33 repeated shipment_id"#,
        ]
    );
}
