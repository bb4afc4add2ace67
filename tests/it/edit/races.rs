//! Tests an edit against a commit that another writer makes after the plan.

use deltaglass_core::ErrorKind;

use super::*;

/// Returns whether `statement` still applies after `rival`. If it does not, it must have left nothing.
fn survives(fixture: &Fixture, statement: &str, rival: &str) -> bool {
    let plan = plan_edit(&fixture.table(), statement).unwrap();
    fixture.edit(rival);
    let before = contents(&fixture.root);
    let outcome = plan.apply(Consents::ALL, &quiet());
    if let Err(error) = &outcome {
        assert_eq!((error.kind, contents(&fixture.root)), (ErrorKind::Conflict, before), "{error}");
    }
    outcome.is_ok()
}

const UPDATE: &str = "UPDATE t SET total = 1 WHERE id = 1";
const APPEND: &str = "INSERT INTO t VALUES (1, 'again', 5)";

#[test]
fn an_edit_conflicts_only_with_what_it_read() {
    let upsert = "MERGE INTO t USING (VALUES (8)) AS s(id) ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id) VALUES (8)";
    for (statement, rival, goes_on) in [
        (UPDATE, "INSERT INTO t VALUES (9, 'far', 5)", true),
        (UPDATE, "DELETE FROM t WHERE id > 2", true),
        (UPDATE, APPEND, false),
        (UPDATE, "DELETE FROM t WHERE id = 2", false),
        (APPEND, "DELETE FROM t", true),
        (APPEND, "ALTER TABLE t ADD CONSTRAINT large CHECK (total > 5)", false),
        ("ALTER TABLE t ADD CONSTRAINT large CHECK (total > 5)", APPEND, false),
        ("INSERT INTO t SELECT max(id) + 1, 'next', 1 FROM t", "INSERT INTO t VALUES (5, 'first', 1)", false),
        (upsert, upsert, false),
    ] {
        assert_eq!(survives(&orders(""), statement, rival), goes_on, "{statement} after {rival}");
    }
}

#[test]
fn a_table_that_asks_for_it_ignores_blind_appends() {
    let fixture = orders("");
    let mut definition = fixture.actions(0, "metaData").remove(0);
    definition["configuration"] = json!({ "delta.isolationLevel": "WriteSerializable" });
    fixture.commit([json!({ "metaData": definition })]);
    assert!(survives(&fixture, UPDATE, APPEND));
    assert_eq!(fixture.rows()[..2], ["1,again,5.00", "1,open,1.00"]);
}

#[test]
fn two_writers_never_hand_out_the_same_identity_value() {
    let fixture = Fixture::created("(id BIGINT GENERATED ALWAYS AS IDENTITY, n INT)");
    assert!(!survives(&fixture, "INSERT INTO t (n) VALUES (1)", "INSERT INTO t (n) VALUES (2)"));
}
