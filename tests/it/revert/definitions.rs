//! Tests reverting a commit that changed the table's definition, and bringing back a dropped column.

use super::*;

/// Version 1 has two rows, and 2 has one more.
fn staff(properties: &str) -> Fixture {
    let fixture = Fixture::created(&format!(
        "(id INT, name STRING, pay INT) TBLPROPERTIES ('delta.columnMapping.mode' = 'name'{properties})"
    ));
    fixture.edit("INSERT INTO t VALUES (1, 'Ann', 10), (2, 'Bob', 20)");
    fixture.edit("INSERT INTO t VALUES (3, 'Cy', 30)");
    fixture
}

#[test]
fn a_dropped_column_comes_back_without_a_rewrite_and_newer_rows_have_nulls() {
    let fixture = staff("");
    fixture.edit("ALTER TABLE t DROP COLUMN pay");
    fixture.edit("INSERT INTO t VALUES (4, 'Di')");
    let done = reverted(&fixture, &["3"]);
    assert_eq!([&done["numRowsWithNulls"], &done["numRewrittenFiles"]], [1, 0]);
    assert_eq!(fixture.rows(), ["1,Ann,10", "2,Bob,20", "3,Cy,30", "4,Di,"]);
}

#[test]
fn rows_that_were_rewritten_without_the_column_get_their_values_too() {
    for properties in ["", ", 'delta.enableRowTracking' = 'true', 'delta.enableDeletionVectors' = 'true'"] {
        let fixture = staff(properties);
        fixture.edit("ALTER TABLE t DROP COLUMN pay");
        fixture.edit("UPDATE t SET name = 'Anne' WHERE id = 1");
        fixture.edit("INSERT INTO t VALUES (4, 'Di')");
        output(&["optimize", fixture.path(), "--yes"]);
        assert_eq!(reverted(&fixture, &["3", "--key", "id"])["numRowsWithNulls"], 1);
        assert_eq!(fixture.rows(), ["1,Anne,10", "2,Bob,20", "3,Cy,30", "4,Di,"]);
    }
}

#[test]
fn one_of_several_dropped_columns_comes_back_unless_its_name_is_taken() {
    let fixture = staff("");
    fixture.edit("ALTER TABLE t DROP COLUMNS (name, pay)");
    assert_has(&refused(&fixture, &["3", "--column", "id"]), &["id", "name", "pay"]);
    reverted(&fixture, &["3", "--column", "pay"]);
    assert_eq!(fixture.rows(), ["1,10", "2,20", "3,30"]);
    fixture.edit("ALTER TABLE t ADD COLUMN name INT");
    assert_has(&refused(&fixture, &["3", "--column", "name"]), &["name", "ename"]);
}

#[test]
fn a_column_that_an_overwrite_dropped_comes_back_with_its_rows() {
    let fixture = history("id long, note string", &["1,x\n2,y"]);
    overwrite(&fixture, [metadata(fields("id long"), &[], json!({}))], "id long", "1\n3");
    reverted(&fixture, &["2", "--key", "id"]);
    assert_eq!(fixture.rows(), ["1,x", "2,y"]);
}

#[test]
fn each_change_of_the_definition_goes_back_and_a_later_one_stays() {
    for clause in [
        "SET TBLPROPERTIES ('delta.checkpointInterval' = '50', 'team' = 'data')",
        "ADD CONSTRAINT paid CHECK (pay > 0)",
        "RENAME COLUMN name TO title",
        "ADD COLUMN late INT",
        "ALTER COLUMN pay FIRST",
        "ALTER COLUMN pay COMMENT 'monthly'",
    ] {
        let fixture = staff(", 'team' = 'pay'");
        fixture.edit(&format!("ALTER TABLE t {clause}"));
        fixture.edit("ALTER TABLE t SET TBLPROPERTIES ('later' = 'stays')");
        reverted(&fixture, &["3"]);
        let [old, new] = [2, 5].map(|version| fixture.at(version).definition.metadata.clone());
        let mut properties = new.properties.clone();
        assert_eq!(properties.remove("later").as_deref(), Some("stays"));
        // An id is never used twice.
        properties.insert("delta.columnMapping.maxColumnId".into(), "3".into());
        assert_eq!((&new.schema_text, &properties), (&old.schema_text, &old.properties), "{clause}");
    }
}

#[test]
fn a_definition_does_not_go_back_over_what_was_done_since() {
    for (clause, later, cause) in [
        ("SET TBLPROPERTIES ('team' = 'a')", "ALTER TABLE t SET TBLPROPERTIES ('team' = 'b')", "changed again"),
        ("ADD COLUMN late INT", "UPDATE t SET late = 1 WHERE id = 3", "values into late"),
        ("DROP CONSTRAINT paid", "UPDATE t SET pay = 0 WHERE id = 3", "id = 3"),
    ] {
        let fixture = staff("");
        fixture.edit("ALTER TABLE t ADD CONSTRAINT paid CHECK (pay > 0)");
        fixture.edit(&format!("ALTER TABLE t {clause}"));
        fixture.edit(later);
        assert_has(&refused(&fixture, &["4"]), &[cause]);
    }
}

#[test]
fn bringing_back_one_of_two_dropped_columns_is_no_whole_revert() {
    let fixture = Fixture::created("(id INT, a INT, b INT) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')");
    fixture.edit("ALTER TABLE t DROP COLUMNS (a, b)");
    for (column, is_whole) in [("a", false), ("b", true)] {
        output(&["revert", fixture.path(), "1", "--column", column, "--yes"]);
        let table = fixture.table();
        let reverted = deltaglass_query::analysis::commit_summary::wholly_reverted(&table, table.last_index());
        assert_eq!(reverted.is_some(), is_whole);
    }
}
