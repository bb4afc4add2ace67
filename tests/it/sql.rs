//! Tests the `sql` command on a table and on a folder of tables.

use std::fs;

use deltaglass_core::model::time;

use crate::support::*;

fn ask(place: &str, query: &str) -> String {
    output(&["sql", place, query, "--format", "csv"]).lines().skip(1).collect::<Vec<_>>().join(" ")
}

#[test]
fn time_travel_and_describe_work_as_in_spark() {
    let fixture = Fixture::people();
    for (query, answer) in [
        ("SELECT NAME FROM People ORDER BY Id DESC", "Ed Di Cy"),
        ("SELECT name FROM t VERSION AS OF 1", "Ann Bob"),
        (&format!("SELECT name FROM t TIMESTAMP AS OF '{}'", time::rfc3339(days_ago(15))), "Cy"),
        (
            "SELECT a.name, b.name AS later FROM t VERSION AS OF 1 a JOIN t VERSION AS OF 4 b ON a.id + 3 = b.id ORDER BY 1",
            "Ann,Di Bob,Ed",
        ),
        ("SELECT version, operation FROM (DESCRIBE HISTORY t) ORDER BY version LIMIT 2", "0,CREATE TABLE 1,WRITE"),
        ("SELECT numfiles FROM (DESCRIBE DETAIL people)", "3"),
        ("WITH few AS (SELECT * FROM t WHERE id < 5) SELECT count(*) FROM few", "2"),
        ("SELECT 'VERSION AS OF 1' AS text", "VERSION AS OF 1"),
    ] {
        assert_eq!(ask(fixture.path(), query), answer, "{query}");
    }
    assert_eq!(output(&["sql", fixture.path(), "SELECT id FROM t", "--at", "2", "--format", "csv"]), "id\n3\n");
}

#[test]
fn nothing_can_write() {
    let fixture = Fixture::people();
    let before = contents(&fixture.sibling(""));
    let copy = format!("COPY t TO '{}'", fixture.sibling("x.csv").display());

    for query in ["DELETE FROM t", "INSERT INTO t VALUES (1, 'a')", "DROP TABLE t", "SELECT * INTO u FROM t", &copy] {
        assert_has(&refusal(&["sql", fixture.path(), query]), &["SQL is read-only here"]);
    }
    assert_has(&refusal(&["sql", fixture.path(), &format!("EXPLAIN ANALYZE {copy}")]), &["SQL is read-only here"]);
    assert_has(&refusal(&["sql", fixture.path(), "SELECT 1; DROP TABLE t"]), &["give exactly one query"]);
    assert_eq!(contents(&fixture.sibling("")), before);
}

#[test]
fn errors_point_at_the_place() {
    let fixture = Fixture::people();
    assert_has(
        &refusal(&["sql", fixture.path(), "SELECT id,\n  nmae FROM t"]),
        &["Did you mean `name`?", "line 2, column 3"],
    );
    assert_has(
        &refusal(&["sql", fixture.path(), "SELECT * FROM peple"]),
        &["Did you mean `people`?", "line 1, column 15"],
    );
}

#[test]
fn a_folder_names_its_tables_and_survives_a_link_loop() {
    let lake = tempfile::tempdir().unwrap();
    for (layer, fixture) in [("bronze", Fixture::people()), ("silver.db", Fixture::people())] {
        fs::create_dir(lake.path().join(layer)).unwrap();
        fs::rename(&fixture.root, lake.path().join(layer).join("people")).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(lake.path(), lake.path().join("bronze/loop")).unwrap();
    let folder = lake.path().to_str().unwrap();
    let tables = json_lines(&["tables", folder, "--json"]);
    assert_eq!(
        Vec::from_iter(tables.iter().map(|line| format!("{} {}", line["name"], line["version"]))),
        ["\"bronze.people\" 4", "\"silver.people\" 4"]
    );
    assert_eq!(ask(folder, "SELECT count(*) FROM bronze.people b JOIN silver.people s ON b.id = s.id"), "3");
    assert_eq!(ask(folder, &format!("SELECT max(id) FROM delta.`{folder}/bronze/people` VERSION AS OF 1")), "2");
}
