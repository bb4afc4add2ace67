//! Tests `CREATE TABLE` and `ALTER TABLE`.

use super::*;

#[test]
fn a_table_is_created_from_a_query_only_with_yes_and_only_once() {
    let people = Fixture::people();
    let (folder, made) = (people.root.parent().unwrap().to_str().unwrap(), people.sibling("late"));
    let statement = "CREATE TABLE late PARTITIONED BY (odd) AS SELECT name, id % 2 = 1 AS odd FROM people WHERE id > 3";
    assert_has(&output(&["edit", folder, statement]), &["creates a table of 2 columns, with 2 rows"]);
    assert!(!made.exists());
    output(&["edit", folder, statement, "--yes"]);
    let table = deltaglass_table::Table::at(&made, config(), &quiet()).unwrap();
    assert_eq!(delta_rs_rows(&table.latest().unwrap()), ["Di,false", "Ed,true"]);
    let before = contents(&made);
    assert_has(&refusal(&["edit", folder, statement, "--yes"]), &["exists"]);
    output(&["edit", folder, "CREATE TABLE IF NOT EXISTS late (id INT)", "--yes"]);
    assert_eq!(contents(&made), before);
}

#[test]
fn a_table_is_never_created_among_other_files_or_inside_a_table() {
    let people = Fixture::people();
    std::fs::create_dir(people.sibling("notes")).unwrap();
    std::fs::write(people.sibling("notes/mine.txt"), "mine").unwrap();
    for (place, cause) in [(people.sibling("notes"), "not empty"), (people.root.join("inner"), "inside")] {
        assert_has(&refused(&people, &format!("CREATE TABLE delta.`{}` (id INT)", place.display())), &[cause]);
        assert!(!place.join("_delta_log").exists());
    }
}

#[test]
fn columns_are_added_renamed_and_dropped_without_a_rewrite() {
    let fixture = orders("");
    assert_has(&refused(&fixture, "ALTER TABLE t DROP COLUMN total"), &["columnMapping"]);
    for clause in [
        "SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
        "RENAME COLUMN status TO state",
        "DROP COLUMN total",
        "ADD COLUMN total INT FIRST",
    ] {
        let version = fixture.edit(&format!("ALTER TABLE t {clause}"));
        assert!(fixture.actions(version, "add").is_empty());
    }
    assert_eq!(fixture.sql("SELECT * FROM t WHERE state = 'paid'").unwrap(), ",2,paid");
    assert!(fixture.at(3).definition.protocol.has("columnMapping"));
}

#[test]
fn a_new_rule_must_hold_and_a_column_that_a_rule_needs_stays() {
    let fixture = orders("TBLPROPERTIES ('delta.columnMapping.mode' = 'name')");
    fixture.edit("ALTER TABLE t ADD CONSTRAINT positive CHECK (total > 0)");
    for (clause, causes) in [
        ("ADD CONSTRAINT small CHECK (total < 35)", &["id = 4", "small"][..]),
        ("ALTER COLUMN status SET NOT NULL", &["id = 4"]),
        ("DROP COLUMN total", &["positive"]),
        ("RENAME COLUMN total TO sum", &["positive"]),
        ("ADD COLUMN ID INT", &["ID"]),
        ("ALTER COLUMN id TYPE STRING", &["id"]),
        ("SET TBLPROPERTIES ('delta.appendOnly' = 'perhaps')", &["delta.appendOnly", "perhaps"]),
        ("SET TBLPROPERTIES ('delta.apendOnly' = 'true')", &["delta.apendOnly"]),
    ] {
        assert_has(&refused(&fixture, &format!("ALTER TABLE t {clause}")), causes);
    }
}
