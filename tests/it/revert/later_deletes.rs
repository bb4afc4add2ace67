//! A row that a later `DELETE` would have erased does not come back.

use deltaglass_maintain::Consents;

use super::*;

const COLUMNS: &str = "id long, mail string, day date";
const STAYING: &str = "3,cy@x,2024-03-03";

/// Version 2 takes rows 1 and 2 away, and version 3 is a `DELETE`.
fn erased_by(predicate: Value) -> Fixture {
    let fixture = history(COLUMNS, &[&format!("1,ann@x,2024-03-01\n2,Bo AND co,2024-03-02\n{STAYING}"), STAYING]);
    fixture.commit([operation("DELETE", json!({ "predicate": predicate }))]);
    fixture
}

fn ids(fixture: &Fixture) -> String {
    fixture.rows().iter().map(|row| &row[..1]).collect()
}

#[test]
fn the_predicates_of_spark_and_of_others_make_conflicts() {
    for (predicate, left) in [
        ("id = 1", "23"),
        (r#""mail" = 'ann@x'"#, "23"),
        (r#"["(spark_catalog.default.people.`id` = CAST(1 AS BIGINT))"]"#, "23"),
        (r#"["(id#12L = cast(1 as bigint))"]"#, "23"),
        (r#"["(mail#13 = ann@x)"]"#, "23"),
        (r#"["(mail#13 = Bo AND co)"]"#, "13"),
        (r#"["(day#14 < 2024-03-02)"]"#, "23"),
        (r#"["(id#12L IN (2,7) AND NOT (lower(mail#13) = zed))"]"#, "13"),
        (r#"["(isnull(day#14) OR ((id#12L % 2) = 0))"]"#, "13"),
        (r#"["mail#13 INSET ann@x, zed"]"#, "23"),
        (r#"["StartsWith(mail#13, ann)"]"#, "23"),
        ("[]", "3"),
    ] {
        let fixture = erased_by(predicate.into());
        assert_has(&refused(&fixture, &["2"]), &["conflict"]);
        let done = reverted(&fixture, &["2", "--skip-conflicts"]);
        assert_eq!((ids(&fixture).as_str(), &done["conflicts"][0]["version"]), (left, &json!(3)), "{predicate}");
    }
}

#[test]
fn a_predicate_that_cannot_be_evaluated_is_named() {
    for predicate in [Value::Null, "no_such(id)".into(), "day < current_date()".into(), "gone = 1".into()] {
        let fixture = erased_by(predicate);
        assert_has(&reverted(&fixture, &["2"])["warnings"].to_string(), &["The DELETE of version 3"]);
        assert_eq!(ids(&fixture), "123");
    }
}

#[test]
fn a_delete_that_was_taken_back_erases_nothing() {
    let fixture = history(COLUMNS, &[&format!("1,ann@x,\n{STAYING}"), STAYING]);
    overwrite(&fixture, [operation("DELETE", json!({ "predicate": "id < 9" }))], COLUMNS, "");
    assert_has(&refused(&fixture, &["2"]), &["1 conflict"]);
    reverted(&fixture, &["3"]);
    reverted(&fixture, &["2"]);
    assert_eq!(ids(&fixture), "13");
}

#[test]
fn a_delete_since_the_plan_stops_it() {
    let fixture = erased_by("id = 9".into());
    let plan = plan(&fixture, 2);
    fixture.commit([operation("DELETE", json!({ "predicate": "id = 1" }))]);
    assert_eq!(plan.apply(Consents::ALL, &quiet()).unwrap_err().kind, ErrorKind::Conflict);
    assert_eq!(ids(&fixture), "3");
}
