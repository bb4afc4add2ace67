//! Tests the statements that change rows. The Spark judge holds the same to Spark's answers.

mod copied_chunks;
mod definitions;
mod features;
mod races;

use std::sync::{Arc, Mutex};

use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::rows::RowSource;
use deltaglass_table::store::StoreCall;
use serde_json::{Value, json};

use crate::support::*;

/// Runs a statement that must fail and write nothing, and returns its message.
#[track_caller]
fn refused(fixture: &Fixture, statement: &str) -> String {
    let before = contents(&fixture.root);
    let message = refusal(&["edit", fixture.path(), statement, "--yes"]);
    assert_eq!(contents(&fixture.root), before, "{statement}");
    assert_no_panic(&message);
    message
}

/// Versions 1 and 2 each add a file of two rows.
fn orders(clauses: &str) -> Fixture {
    let fixture = Fixture::created(&format!("(id INT, status STRING, total DECIMAL(5, 2)) {clauses}"));
    fixture.edit("INSERT INTO t VALUES (1, 'open', 10), (2, 'paid', 20)");
    fixture.edit("INSERT INTO t VALUES (3, 'open', 30), (4, NULL, 40)");
    fixture
}

const ORDERS: [&str; 4] = ["1,open,10.00", "2,paid,20.00", "3,open,30.00", "4,,40.00"];

#[test]
fn each_statement_leaves_its_rows_for_deltalake_too_and_has_sparks_name() {
    let merge = "MERGE INTO t USING (VALUES (1, 'late'), (2, 'gone'), (7, 'new')) AS s(id, status) ON t.id = s.id
        WHEN MATCHED AND s.status = 'gone' THEN DELETE WHEN MATCHED THEN UPDATE SET status = s.status
        WHEN NOT MATCHED THEN INSERT (id, status) VALUES (s.id, s.status)
        WHEN NOT MATCHED BY SOURCE AND t.status IS NULL THEN UPDATE SET total = 0";
    let cases = [
        ("UPDATE t SET total = total / 3 WHERE id = 2", "UPDATE", "1,open,10.00 2,paid,6.67 3,open,30.00 4,,40.00"),
        ("DELETE FROM t WHERE status <> 'paid'", "DELETE", "2,paid,20.00 4,,40.00"),
        ("DELETE FROM t WHERE id IN (SELECT min(id) FROM t GROUP BY status)", "DELETE", "3,open,30.00"),
        ("INSERT OVERWRITE t SELECT id + 1, status, total FROM t WHERE id = 1", "WRITE", "2,open,10.00"),
        ("INSERT INTO t REPLACE WHERE id > 1 VALUES (9, 'open', 1)", "WRITE", "1,open,10.00 9,open,1.00"),
        (merge, "MERGE", "1,late,10.00 3,open,30.00 4,,0.00 7,new,"),
    ];
    for ((statement, operation, rows), layout) in itertools::iproduct!(cases, ["", "PARTITIONED BY (status)"]) {
        let fixture = orders(layout);
        fixture.edit(statement);
        assert_eq!(fixture.rows().join(" "), rows, "{statement}");
        assert_eq!(delta_rs_rows(&fixture.at(3)), fixture.rows(), "{statement}");
        assert_eq!(fixture.at(3).commit().operation(), Some(operation));
    }
}

#[test]
fn rows_come_back_from_an_earlier_version_and_from_another_table() {
    let (fixture, people) = (orders(""), Fixture::people());
    fixture.edit("DELETE FROM t");
    fixture.edit("INSERT INTO t SELECT * FROM t VERSION AS OF 2 WHERE id = 2");
    fixture.edit(&format!("INSERT INTO t (status, id) SELECT name, id FROM delta.`{}` WHERE id = 5", people.path()));
    assert_eq!(fixture.rows(), ["2,paid,20.00", "5,Ed,"]);
}

#[test]
fn only_yes_writes_and_the_plan_shows_the_address_and_the_rows() {
    let fixture = orders("");
    let before = contents(&fixture.root);
    let statement = "UPDATE t SET status = 'void' WHERE id = 3";
    assert_has(&output(&["edit", fixture.path(), statement]), &[fixture.path(), "1 row will be updated", "void"]);
    assert_has(&refusal(&["edit", fixture.path(), statement, "--yes", "--read-only"]), &["read-only"]);
    assert_has(&refusal(&["sql", fixture.path(), statement]), &["edit"]);
    assert_has(&output(&["edit", fixture.path(), "DELETE FROM t WHERE id = 9", "--yes"]), &["changes no row"]);
    assert_eq!(contents(&fixture.root), before);
    let done = json_lines(&["edit", fixture.path(), statement, "--yes", "--json"]).remove(0);
    assert_eq!([&done["version"], &done["numUpdatedRows"], &done["numRewrittenFiles"]], [3, 1, 1]);
    assert_eq!(done["address"], fixture.path());
}

#[test]
fn what_is_applied_is_what_was_shown() {
    let fixture = orders("");
    let statement = "UPDATE t SET status = concat(uuid(), now()), total = rand() * 100 WHERE id < 4";
    let plan = plan_edit(&fixture.table(), statement).unwrap();
    assert_eq!(plan.changes.after.count(), 3);
    let shown = sorted_rows(&plan.changes.after).unwrap();
    plan.apply(Consents::ALL, &quiet()).unwrap();
    assert_eq!(fixture.rows()[..3], shown);
}

#[test]
fn only_the_files_that_can_match_are_read() {
    for statement in [
        "UPDATE t SET total = 0 WHERE id = 3",
        "DELETE FROM t WHERE id > 3",
        "MERGE INTO t USING (VALUES (3), (9)) AS s(id) ON t.id = s.id WHEN MATCHED THEN DELETE",
    ] {
        let fixture = orders("");
        let opened = Arc::new(Mutex::new(Vec::new()));
        let noted = opened.clone();
        let table = fixture.intercepted(move |call, _, path| {
            noted.lock().unwrap().extend((call == StoreCall::Open).then(|| path.to_owned()));
            Ok(())
        });
        plan_edit(&table, statement).unwrap().apply(Consents::ALL, &quiet()).unwrap();
        let was_opened = |version| {
            let add = fixture.actions(version, "add").remove(0);
            opened.lock().unwrap().iter().any(|path| path.ends_with(add["path"].as_str().unwrap()))
        };
        assert_eq!([was_opened(1), was_opened(2)], [false, true], "{statement}");
    }
}

#[test]
fn bad_input_names_the_row_and_writes_nothing() {
    let fixture = orders("");
    fixture.edit("ALTER TABLE t ADD CONSTRAINT positive CHECK (total > 0)");
    let twice = "MERGE INTO t USING (VALUES (1), (3), (3)) AS s(id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET id = 0";
    for (statement, causes) in [
        ("UPDATE t SET total = total * 30", &["total", "the row with id = 4"][..]),
        ("UPDATE t SET id = status WHERE id = 2", &["paid", "the row with id = 2"]),
        ("INSERT INTO t VALUES (5, 'a', 1), (6, 'b', 1000)", &["total", "source row 2"]),
        ("UPDATE t SET total = total - 10", &["the constraint positive", "id = 1"]),
        ("INSERT INTO t REPLACE WHERE id > 3 VALUES (2, 'a', 1)", &["the condition of the overwrite", "id = 2"]),
        (twice, &["more than one source row matches the row with id = 3"]),
        ("UPDATE t SET totl = 1", &["totl", "total"]),
        ("INSERT INTO t VALUES (5, 'a')", &["3 columns"]),
        ("UPDATE t SET total = 1; DELETE FROM t", &["one statement"]),
        ("SELECT * FROM t", &["sql"]),
        ("MERGE WITH SCHEMA EVOLUTION INTO t USING t AS s ON true WHEN MATCHED THEN DELETE", &["SCHEMA EVOLUTION"]),
    ] {
        assert_has(&refused(&fixture, statement), causes);
    }
}
