//! `--output` writes what the file's name says, and leaves its permissions and links alone.

use std::fs;

use parquet::file::metadata::ParquetMetaDataReader;
use serde_json::Value;

use crate::support::*;

fn fifty_rows() -> Fixture {
    let fixture = Fixture::defined(ID_NAME);
    let rows = String::from_iter((0..50).map(|id| format!("{id},{}end\n", "x".repeat(100))));
    fixture.commit([fixture.add("a.parquet", ID_NAME, &rows)]);
    fixture
}

fn written(fixture: &Fixture, arguments: &[&str], name: &str) -> String {
    let path = fixture.sibling(name);
    output(&[&[arguments[0], fixture.path(), "--output", path.to_str().unwrap()], &arguments[1..]].concat());
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_file_gets_every_row_in_the_format_that_its_name_says() {
    let fixture = fifty_rows();
    for command in [&["rows"][..], &["changes", "0", "1"], &["sql", "SELECT * FROM t"]] {
        let array: Vec<Value> = serde_json::from_str(&written(&fixture, command, "out.JSON")).unwrap();
        assert_eq!(array.len(), 50);
        assert_eq!(written(&fixture, command, "out.ndjson").matches("\n{\"id\"").count(), 49);
        assert_eq!(written(&fixture, command, "out.txt").matches("end").count(), 50);
    }
    assert_eq!(written(&fixture, &["rows", "--at", "0"], "empty.json"), "[\n]\n");
    assert_eq!(written(&fixture, &["rows", "--format", "table"], "out").lines().count(), 51);
    assert!(written(&fixture, &["rows", "--format", "jsonl"], "lines.json").starts_with("{\"id\":0,"));
    assert!(written(&fixture, &["rows", "--format", "csv"], "out.tmp").starts_with("id,name\n"));
}

#[test]
fn an_unknown_or_conflicting_extension_is_refused() {
    let fixture = fifty_rows();
    let cases: [(&str, &[&str]); 7] = [
        ("out", &[]),
        ("out.xlsx", &[]),
        ("out.csv.gz", &[]),
        ("out.csv.gz", &["--format", "csv"]),
        ("out.parquet", &["--format", "csv"]),
        ("out.json", &["--format", "table"]),
        ("out.txt", &["--format", "arrow"]),
    ];
    for (name, flags) in cases {
        let path = fixture.sibling(name);
        assert_has(&refusal(&[&["rows", fixture.path(), "--output", path.to_str().unwrap()], flags].concat()), &[name]);
        assert!(!path.exists());
    }
}

/// Bounds leave NaN out, so Spark would skip a row group whose only match for `x > 100` is NaN.
#[test]
fn a_parquet_file_has_no_bounds_for_floats() {
    let fixture = Fixture::people();
    let path = fixture.sibling("out.parquet");
    output(&["sql", fixture.path(), "SELECT id, CAST(id AS DOUBLE) AS x FROM t", "--output", path.to_str().unwrap()]);
    let footer = ParquetMetaDataReader::new().parse_and_finish(&fs::File::open(path).unwrap()).unwrap();
    let columns = footer.row_group(0).columns().iter();
    let has_bounds = columns.map(|column| column.statistics().is_some_and(|stats| stats.max_bytes_opt().is_some()));
    assert_eq!(Vec::from_iter(has_bounds), [true, false]);
}

#[cfg(unix)]
mod on_unix {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;

    use deltaglass_core::drafts::{self, NewFileAccess};

    use super::*;

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_replaced_file_keeps_its_mode_and_its_draft_is_private() {
        let fixture = Fixture::people();
        for (command, name) in [(&["rows"][..], "rows.csv"), (&["report", "4", "4"], "page.md")] {
            for wanted in [0o600, 0o640, 0o666] {
                let path = fixture.sibling(name);
                fs::write(&path, "old").unwrap();
                fs::set_permissions(&path, fs::Permissions::from_mode(wanted)).unwrap();
                assert_has(&written(&fixture, command, name), &["Ed"]);
                assert_eq!(mode(&path), wanted);
            }
        }
        let replaced = drafts::replace(&fixture.sibling("rows.csv"), NewFileAccess::Usual, |draft| {
            assert_eq!(draft.metadata()?.permissions().mode() & 0o077, 0);
            Ok(())
        });
        assert_eq!(replaced, Ok(()));
    }

    #[test]
    fn a_link_is_written_through_unless_it_leads_into_a_table_or_in_a_circle() {
        let fixture = Fixture::people();
        let link = |target: &str, name: &str| symlink(target, fixture.sibling(name)).unwrap();
        link("real.csv", "near.csv");
        link("near.csv", "far.csv");
        // The first export makes the file, and the second replaces it.
        for version in ["1", "4"] {
            let rows = written(&fixture, &["rows", "--at", version], "far.csv");
            assert_eq!(fs::read_to_string(fixture.sibling("real.csv")).unwrap(), rows);
            assert!(fixture.sibling("far.csv").is_symlink() && fixture.sibling("near.csv").is_symlink());
        }

        link("people/e.parquet", "data.parquet");
        link("circle.csv", "circle.csv");
        let before = contents(&fixture.root);
        for (name, cause) in [("data.parquet", "inside the table"), ("circle.csv", "leads to no file")] {
            let path = fixture.sibling(name);
            assert_has(&refusal(&["rows", fixture.path(), "--output", path.to_str().unwrap()]), &[cause]);
        }
        assert_eq!(contents(&fixture.root), before);
    }
}
