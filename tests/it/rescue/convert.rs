//! Tests reading Parquet files outside any table, and making them one.

use deltaglass_core::ErrorKind;
use deltaglass_maintain::convert::Convert;

use super::*;

/// A folder with no log, and these files of `id long, name string`.
pub fn parquet_folder(files: &[(&str, &str)]) -> Fixture {
    let fixture = Fixture::empty();
    fs::remove_dir(fixture.root.join("_delta_log")).unwrap();
    for (path, rows) in files {
        fixture.add(path, ID_NAME, rows);
    }
    fixture
}

fn csv(place: &str, query: &str) -> String {
    output(&["sql", place, query, "--format", "csv"]).lines().skip(1).join(" ")
}

#[test]
fn a_file_or_a_folder_is_read_and_takes_no_write() {
    let fixture = parquet_folder(&[
        ("zip=007/a.parquet", "1,Ann"),
        ("zip=__HIVE_DEFAULT_PARTITION__/000000_0", "2,Bob"),
        ("_temporary/x.parquet", "9,Zed"),
    ]);
    let (before, file) = (contents(&fixture.root), format!("{}/zip=007/a.parquet", fixture.path()));
    assert_eq!(csv(fixture.path(), "SELECT * FROM t ORDER BY id"), "1,Ann,007 2,Bob,");
    assert_eq!(csv(&file, "SELECT * FROM t"), "1,Ann");
    assert_eq!(csv(pairs().path(), &format!("SELECT name FROM t JOIN parquet.`{file}` USING (id)")), "Ann");
    assert_has(&output(&["rows", &file]), &["Ann"]);
    assert_has(&refusal(&["edit", fixture.path(), "DELETE FROM t", "--yes"]), &["Convert it"]);
    assert_has(&refusal(&["vacuum", fixture.path(), "--yes"]), &["not a Delta table"]);
    assert_has(&refusal(&["convert", &file, "--yes"]), &["one file"]);
    assert_eq!(contents(&fixture.root), before);
}

#[test]
fn converting_merges_columns_types_partitions_and_changes_no_file() {
    let fixture = parquet_folder(&[("day=2026-03-01/n=1/a.parquet", "1,Ann\n2,Bob")]);
    fixture.add("day=2026-03-02/n=-5/b.parquet", "id long, late double", "3,0.5");
    let before = stored(&fixture);
    let plan = &json_lines(&["convert", fixture.path(), "--yes", "--json"])[0];
    assert_eq!([&plan["numFiles"], &plan["numRows"], &plan["numVersions"], &plan["version"]], [2, 3, 1, 0]);
    assert_has(plan["sparkSql"].as_str().unwrap(), &["PARTITIONED BY (day date, n integer)"]);
    let rows = ["1,Ann,,2026-03-01,1", "2,Bob,,2026-03-01,1", "3,,0.5,2026-03-02,-5"];
    assert_eq!(delta_rs_rows(&fixture.at(0)), rows);
    assert!(stored(&fixture).is_superset(&before));
    assert_sound(&fixture.table());
}

#[test]
fn statistics_from_footers_hold_for_awkward_values_and_hide_no_nan() {
    let values = "value - 50 AS id, CASE WHEN value = 70 THEN double('NaN') ELSE double(value) END AS x, \
        concat(repeat('é', 40), value) AS text, CAST(value - 50 AS DECIMAL(30, 10)) / 7 AS price, \
        date_add(DATE'2026-01-01', int(value)) AS day, timestamp_micros(value * 1001) AS at, array(value) AS list, \
        named_struct('n', nullif(value, 3)) AS nest";
    let fixture = parquet_folder(&[]);
    fixture.add_with_layout("a.parquet", &generated(values, 100), paged(30, 30));
    output(&["convert", fixture.path(), "--yes"]);
    assert_sound(&fixture.table());
    let statistics: Value = serde_json::from_str(fixture.actions(0, "add")[0]["stats"].as_str().unwrap()).unwrap();
    assert_eq!(
        [&statistics["minValues"]["id"], &statistics["maxValues"]["nest"]["n"], &statistics["nullCount"]["nest"]["n"]],
        [-50, 99, 1]
    );
    assert_eq!((&statistics["maxValues"]["day"], &statistics["maxValues"]["x"]), (&json!("2026-04-10"), &Value::Null));
    assert_eq!(fixture.sql("SELECT id FROM t WHERE x > 1000").unwrap(), "20");
}

#[test]
fn files_that_do_not_belong_together_are_refused_by_name() {
    let refused = |path: &str, columns: &str| {
        let fixture = parquet_folder(&[("n=1/a.parquet", "1,Ann")]);
        fixture.add(path, columns, "2");
        let said = refusal(&["convert", fixture.path(), "--yes"]);
        assert!(!fixture.root.join("_delta_log").exists());
        said
    };
    assert_has(&refused("n=1/b.parquet", "id string"), &["`id`", "b.parquet has string", "a.parquet has long"]);
    assert_has(&refused("m=1/b.parquet", "id long"), &["partitioned by"]);
    assert_has(&refused("n=1/other/b.parquet", "k long"), &["different columns"]);
    assert_has(&refused("_spark_metadata/0", "id long"), &["belongs to a table"]);
    let inner = pairs();
    inner.add("inner/x.parquet", "id long", "1");
    assert_has(&refusal(&["convert", &format!("{}/inner", inner.path()), "--yes"]), &["inside the table"]);
}

#[test]
fn a_table_that_lost_its_log_is_said_to_repeat_rows() {
    let fixture = Fixture::created("AS SELECT 1 AS id");
    fixture.edit("UPDATE t SET id = 2");
    fs::remove_dir_all(fixture.root.join("_delta_log")).unwrap();
    assert_has(&run(&["convert", fixture.path()]).err, &["lost its log", "repeat rows"]);
}

#[test]
fn a_file_that_arrives_after_the_plan_is_not_left_for_a_vacuum() {
    let fixture = parquet_folder(&[("a.parquet", "1,Ann")]);
    let plan = Convert::plan(&Store::new(&fixture.root, config()), &quiet()).unwrap();
    fixture.add("b.parquet", ID_NAME, "2,Bob");
    assert_eq!(plan.apply(Consents::ALL, &quiet()).unwrap_err().kind, ErrorKind::Conflict);
}
