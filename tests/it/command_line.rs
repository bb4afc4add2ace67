//! Tests the command line's formats, exit statuses and demo.

mod as_people_type;
mod closed_pipes;
mod environment;
mod output_files;
mod secrets;

use std::fs;

use deltaglass_table::table::availability::{Availability, VersionState};
use deltaglass_table::{CommitIndex, Table};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::support::*;

#[test]
fn reading_never_changes_the_table() {
    let fixture = Fixture::people();
    let before = contents(&fixture.root);
    for (command, sign) in [
        ("history", "CREATE TABLE"),
        ("detail", "numRows            3"),
        ("files", "e.parquet"),
        ("rows", " 5  Ed"),
        ("doctor", "file-times"),
        ("log", "Version 4 is 5 commits"),
        ("tables", "people        4"),
        ("vacuum", "Vacuum will delete 1 file"),
        ("optimize", "Optimize will rewrite 3 files"),
    ] {
        assert_has(&output(&[command, fixture.path()]), &[sign]);
    }
    assert_eq!(contents(&fixture.root), before);
}

#[test]
fn bad_usage_exits_2() {
    assert_eq!(run(&["rows"]).status, 2);
    assert_eq!(run(&["rows", ".", "--at", "soon"]).status, 2);
    assert_has(&output(&["--version"]), &[env!("CARGO_PKG_VERSION")]);
    assert_has(&output(&["completions", "bash"]), &["--retain-hours"]);
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_display_the_window_points_to_the_commands() {
    assert_has(&refusal(&[]), &["no display", "history"]);
}

#[test]
fn pages_never_overlap_and_a_table_says_when_it_is_cut_short() {
    let fixture = Fixture::defined("id long");
    for file in 0..3 {
        fixture.commit([fixture.add(
            &format!("{file}.parquet"),
            "id long",
            &String::from_iter((0..10).map(|row| format!("{file}{row}\n"))),
        )]);
    }
    assert_eq!(
        output(&["rows", fixture.path(), "--offset", "8", "--limit", "4", "--format", "csv"]),
        "id\n8\n9\n10\n11\n"
    );
    let ran = run(&["rows", fixture.path()]);
    assert_eq!(ran.out.lines().count(), 21);
    assert_has(&ran.err, &["first 20 rows"]);
}

#[test]
fn plain_csv_is_exact_and_spreadsheet_csv_escapes_formulas() {
    let fixture = Fixture::defined(ID_NAME);
    fixture.commit([fixture.add("a.parquet", ID_NAME, "-1,=1+1\n2,")]);
    assert_eq!(output(&["rows", fixture.path(), "--format", "csv"]), "id,name\n-1,=1+1\n2,\n");
    assert_eq!(output(&["rows", fixture.path(), "--format", "spreadsheet"]), "id,name\n-1,'=1+1\n2,\n");
}

#[test]
fn an_export_is_whole_or_absent_and_never_inside_the_table() {
    let fixture = Fixture::people();
    let target = fixture.sibling("out.parquet");
    output(&["rows", fixture.path(), "--output", target.to_str().unwrap()]);
    let exported = fs::read(&target).unwrap();
    let batches: Vec<_> = ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(exported))
        .unwrap()
        .build()
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert_eq!(sorted_lines(&batches, &["id", "name"]), fixture.rows());
    fs::write(fixture.root.join("e.parquet"), "damaged").unwrap();
    let before = contents(&fixture.sibling(""));
    assert_has(&refusal(&["rows", fixture.path(), "--output", target.to_str().unwrap()]), &["e.parquet"]);
    assert_has(
        &refusal(&["rows", fixture.path(), "--at", "1", "--output", &format!("{}/x.csv", fixture.path())]),
        &["inside the table"],
    );
    assert_eq!(contents(&fixture.sibling("")), before);
}

#[test]
fn the_demo_has_a_full_history_and_never_writes_over_anything() {
    let folder = tempfile::tempdir().unwrap();
    let write = || output(&["demo", folder.path().to_str().unwrap(), "--no-window"]);
    write();
    let table = Table::at(folder.path().join("orders"), config(), &quiet()).unwrap();
    let operations = String::from_iter(table.index.commits.iter().map(|commit| commit.operation().unwrap()));
    assert_has(&operations, &["WRITE", "STREAMING UPDATE", "MERGE", "DELETE", "ADD COLUMN", "OPTIMIZE", "VACUUM END"]);
    assert_eq!((table.commit_count(), table.index.checkpoints.whole.len()), (64, 6));
    let availability = Availability::check(&table, &quiet()).unwrap();
    assert_eq!(
        [1, 30].map(|position| availability.state(&table, CommitIndex::at(position))),
        [VersionState::DataMissing, VersionState::Readable]
    );
    assert_eq!(delta_rs_rows(&table.latest().unwrap()).len() as u64, table.latest().unwrap().totals().rows().unwrap());
    assert_eq!(json_lines(&["tables", folder.path().to_str().unwrap(), "--json"]).len(), 12);
    let before = contents(folder.path());
    write();
    assert_eq!(contents(folder.path()), before);
}

#[test]
fn an_error_has_its_hint_on_a_line_of_its_own_and_verbose_tells_what_was_read() {
    let fixture = Fixture::people();
    let ran = run(&["rows", fixture.path(), "--where", "nmae = 1"]);
    assert_eq!(ran.err, "error: there is no column `nmae`. (line 1, column 1)\nhint: Did you mean `name`?\n");
    assert_eq!(run(&["rows", fixture.path()]).err, "");
    assert_has(&run(&["rows", fixture.path(), "--verbose"]).err, &["00000000000000000004.json", "e.parquet"]);
}

#[test]
fn a_path_in_sparks_syntax_opens_or_is_corrected() {
    let fixture = Fixture::named("a`b");
    fixture.commit([plain_protocol(), metadata(fields("id long"), &[], serde_json::json!({}))]);
    let root = fixture.path();
    let name = root.replace('`', "``");
    for typed in [format!("delta.`{name}`"), format!(" DELTA.`{name}`;\n"), format!("`{name}`"), format!("“{root}”")]
    {
        assert_eq!(output(&["rows", &typed, "--format", "csv"]), "id\n");
    }
    #[cfg(unix)]
    for pattern in ["*", "*/*.parquet", "_delta_log/*.json"] {
        assert!(refusal(&["vacuum", &format!("{root}/{pattern}"), "--yes"]).ends_with(&format!("itself: {root}")));
    }
    assert_has(&refusal(&["rows", &format!("{root}@v0")]), &["--at 0"]);
}
