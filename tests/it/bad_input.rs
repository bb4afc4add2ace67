//! Damaged files and absurd sizes get a message that names the file and the cause.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn a_folder_that_is_not_a_table_says_so() {
    let fixture = Fixture::empty();
    assert_has(&refusal(&["history", fixture.sibling("nowhere").to_str().unwrap()]), &["nowhere", "cannot open"]);
    assert_has(&refusal(&["history", fixture.sibling("").to_str().unwrap()]), &["no `_delta_log` folder"]);
    assert_has(&refusal(&["history", fixture.path()]), &["_delta_log", "holds no commits"]);
    assert_has(&refusal(&["history", "hdfs://cluster/table"]), &["`hdfs:`", "local folder", "s3://"]);
    assert!(!fixture.sibling("nowhere").exists());
}

#[test]
fn versions_before_a_gap_or_a_cut_off_commit_still_open() {
    for cause in ["gap", "cut off"] {
        let fixture = Fixture::people();
        match cause {
            "gap" => fs::remove_file(fixture.log_file(3)).unwrap(),
            _ => fs::write(fixture.log_file(3), &fs::read(fixture.log_file(3)).unwrap()[..90]).unwrap(),
        }
        assert_has(&refusal(&["rows", fixture.path()]), &["00000000000000000003.json", cause]);
        assert_has(&refusal(&["vacuum", fixture.path(), "--yes"]), &[cause]);
        assert_eq!(rows_of(&fixture.at(2)).unwrap(), ["3,Cy"]);
        assert_eq!(run(&["doctor", fixture.path()]).status, 1);
    }
}

#[test]
fn a_damaged_or_swapped_data_file_is_named() {
    let fixture = Fixture::people();
    fs::copy(fixture.root.join("a.parquet"), fixture.root.join("d.parquet")).unwrap();
    assert_has(&refusal(&["rows", fixture.path()]), &["d.parquet", "holds 2 rows, and the log says 1"]);
    fs::write(fixture.root.join("c.parquet"), "PAR1").unwrap();
    assert_has(&refusal(&["rows", fixture.path()]), &["c.parquet", "damaged"]);
}

#[test]
fn commits_that_passed_through_an_editor_read_the_same() {
    let edits: [fn(&str) -> String; 4] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\n\n \n"),
        |text| text.trim_end().into(),
    ];
    for edit in edits {
        let fixture = Fixture::people();
        for path in (0..5).map(|version| fixture.log_file(version)) {
            fs::write(&path, edit(&fs::read_to_string(&path).unwrap())).unwrap();
        }
        assert_eq!(fixture.rows(), ["3,Cy", "4,Di", "5,Ed"]);
        output(&["restore", fixture.path(), "--to", "1", "--yes"]);
        assert_eq!(fixture.rows(), ["1,Ann", "2,Bob"]);
    }
}

#[test]
fn bare_carriage_returns_are_named() {
    let fixture = Fixture::people();
    let path = fixture.log_file(0);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace('\n', "\r")).unwrap();
    assert!(fixture.try_rows().unwrap_err().to_string().contains("line 1 has CR line endings"));
}

#[test]
fn each_limit_is_named() {
    let refused = |action| {
        let fixture = Fixture::people();
        fixture.commit([protocol(&["deletionVectors"], &[]), action]);
        fixture.try_rows().unwrap_err().to_string()
    };
    let deep =
        (0..45).fold(json!("long"), |inner, _| json!({ "type": "array", "elementType": inner, "containsNull": true }));
    assert_has(&refused(metadata(vec![field("deep", deep)], &[], json!({}))), &["40 deep", "limit"]);
    let mut add = Fixture::people().add_existing("c.parquet", 1);
    add["add"]["deletionVector"] =
        json!({ "storageType": "i", "pathOrInlineDv": "", "sizeInBytes": 1_u64 << 40, "cardinality": 0 });
    assert_has(&refused(add), &["c.parquet", "limit of 256 MiB"]);
    let fixture = Fixture::people();
    fs::File::create(fixture.log_file(5)).unwrap().set_len(100 << 20).unwrap();
    assert_has(&fixture.try_rows().unwrap_err().to_string(), &["5.json", "limit of 64 MiB"]);
}

#[test]
fn huge_versions_and_row_counts_allocate_nothing() {
    let fixture = Fixture::people();
    let mut add = fixture.add_existing("c.parquet", 1);
    add["add"]["stats"] = json!({ "numRecords": 1_u64 << 62 }).to_string().into();
    fixture.commit([add]);
    assert_has(&fixture.try_rows().unwrap_err().to_string(), &["c.parquet", "the log says"]);
    fs::copy(fixture.log_file(3), fixture.log_file(i64::MAX as u64)).unwrap();
    assert_eq!(json_lines(&["history", fixture.path(), "--json"]).len(), 7);
}

#[test]
fn control_characters_never_reach_the_terminal_raw() {
    let fixture = Fixture::defined(ID_NAME);
    // Windows allows only the upper control characters in a file's name.
    let name = if cfg!(windows) { "\u{9b}.parquet" } else { "\x07.parquet" };
    fixture.commit([info("\x1b[2J", days_ago(1)), fixture.add(name, ID_NAME, "1,a\x1b]0;x\x07b")]);
    for command in ["history", "files", "rows", "log"] {
        let text = output(&[command, fixture.path()]);
        assert!(text.contains('\\') && !text.contains(['\x1b', '\x07', '\u{9b}']), "{text}");
    }
}
