//! Times, lengths and formats are taken in the spellings that other tools have taught.

use serde_json::Value;

use crate::support::*;

#[test]
fn a_time_counts_back_from_now() {
    let fixture = Fixture::defined(ID_NAME);
    for days in [5, 3, 0] {
        fixture.commit([info("WRITE", days_ago(days)), fixture.add(&format!("{days}.parquet"), ID_NAME, "1,Ann")]);
    }
    for (at, version) in [("4 days ago", 1), ("2d ago", 2), ("yesterday", 2), ("now", 3)] {
        assert_eq!(json_lines(&["detail", fixture.path(), "--at", at, "--json"])[0]["version"], version, "{at}");
    }
}

#[test]
fn a_retention_may_be_short_but_not_ambiguous_and_is_stored_for_spark() {
    let fixture = Fixture::people();
    output(&["retention", fixture.path(), "--log", "2w", "--files", "36h", "--yes"]);
    let definition = fixture.at(5).definition;
    assert_eq!(definition.property("delta.logRetentionDuration"), Some("interval 14 days"));
    assert_eq!(definition.property("delta.deletedFileRetentionDuration"), Some("interval 36 hours"));
    let plan = |length| output(&["vacuum", fixture.path(), "--retain-hours", length]);
    assert_has(&plan("7d"), &["RETAIN 168 HOURS"]);
    let refused = run(&["retention", fixture.path(), "--log", "6m", "--files", "7d", "--yes"]);
    assert_eq!(refused.status, 2);
    assert_has(&refused.err, &["minutes or months"]);
}

#[test]
fn format_json_is_one_array_of_the_lines_that_json_gives() {
    let fixture = Fixture::people();
    for command in ["history", "files", "detail", "rows", "optimize"] {
        let lines = json_lines(&[command, fixture.path(), "--json"]);
        assert!(!lines.is_empty());
        assert_eq!(json_lines(&[command, fixture.path(), "--format", "jsonl"]), lines, "{command}");
        let array: Vec<Value> = serde_json::from_str(&output(&[command, fixture.path(), "--format", "json"])).unwrap();
        assert_eq!(array, lines, "{command}");
    }
    assert_eq!(output(&["diff", fixture.path(), "4", "4", "--format", "json"]), "[]\n");
    assert_eq!(run(&["files", fixture.path(), "--at", "9", "--format", "json"]).out, "");
}
