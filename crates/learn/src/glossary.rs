//! Explains the fields of log actions, and decodes their timestamps.

use deltaglass_core::model::time;
use serde_json::Value;

/// Each line has a field's name, or `action.name`, then a colon and its meaning.
const FIELDS: &str = include_str!("../assets/fields.txt");

pub fn meaning(action: &str, field: &str) -> Option<&'static str> {
    let find = |wanted: &str| FIELDS.lines().find_map(|line| line.strip_prefix(wanted)?.strip_prefix(": "));
    find(&format!("{action}.{field}")).or_else(|| find(field))
}

/// Formats the value if the field holds milliseconds since 1970.
pub fn epoch_time(field: &str, value: &Value) -> Option<String> {
    const TIMES: [&str; 7] = [
        "timestamp",
        "inCommitTimestamp",
        "inCommitTimestampOpt",
        "modificationTime",
        "deletionTimestamp",
        "createdTime",
        "lastUpdated",
    ];
    if TIMES.contains(&field) { value.as_i64().map(time::readable) } else { None }
}
