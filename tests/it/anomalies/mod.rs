//! Tests the search for anomalies on seeded histories, whose faults are known.

mod contracts;
mod faults;
mod gaps;
mod lakehouse;
mod ordinary;
mod rules;

use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use crate::support::*;

/// Returns the anomalies that the command prints, oldest first.
#[track_caller]
fn found_in(home: &Path, arguments: &[&str]) -> Vec<Value> {
    let ran = run_in(home, &[&["anomalies", "--json"], arguments].concat());
    let lines = ran.out.lines().rev().map(|line| serde_json::from_str(line).unwrap()).collect_vec();
    assert_eq!(ran.status, if lines.is_empty() { 0 } else { 3 }, "{}", ran.err);
    lines
}

#[track_caller]
fn found(arguments: &[&str]) -> Vec<Value> {
    found_in(tempfile::tempdir().unwrap().path(), arguments)
}

/// Describes each anomaly as `20-22 nulls amount`, with `now` as the end of one that goes on.
fn outline(anomalies: &[Value]) -> Vec<String> {
    let describe = |anomaly: &Value| {
        let end = match &anomaly["through"] {
            _ if anomaly["isOngoing"] == true => "-now".into(),
            through if *through == anomaly["version"] => String::new(),
            through => format!("-{through}"),
        };
        let columns = anomaly["columns"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).join(" ");
        format!("{}{end} {} {columns}", anomaly["version"], anomaly["kind"].as_str().unwrap()).trim().into()
    };
    anomalies.iter().map(describe).collect()
}

#[track_caller]
fn assert_found(arguments: &[&str], wanted: &[&str]) -> Vec<Value> {
    let anomalies = found(arguments);
    assert_eq!(outline(&anomalies), wanted, "{anomalies:#?}");
    anomalies
}

fn summary(anomaly: &Value) -> &str {
    anomaly["summary"].as_str().unwrap()
}
