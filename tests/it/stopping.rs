//! A signal or Quit ends the work, and leaves nothing behind.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use deltaglass::app::Command;
use deltaglass::dialogs::Dialog;
use deltaglass::operations::Operation;

use crate::support::driver::Driver;
use crate::support::*;

/// The table has so many rows that no job on it ends before the test stops it.
fn endless() -> Fixture {
    const ROWS: usize = 1_000_000;
    let fixture = Fixture::defined("id long");
    let ids: ArrayRef = Arc::new(Int64Array::from_value(7, ROWS));
    fixture.add_batch("0.parquet", &RecordBatch::try_from_iter([("id", ids)]).unwrap());
    fixture.commit((1..500).map(|copy| {
        std::fs::hard_link(fixture.root.join("0.parquet"), fixture.root.join(format!("{copy}.parquet"))).unwrap();
        fixture.add_existing(&format!("{copy}.parquet"), ROWS)
    }));
    fixture
}

fn names(folder: &Path) -> usize {
    folder.read_dir().unwrap().count()
}

#[cfg(unix)]
#[test]
fn a_signal_removes_a_half_written_export_or_data_file() {
    use std::os::unix::process::ExitStatusExt;
    let fixture = endless();
    let out = tempfile::tempdir().unwrap();
    let export = out.path().join("rows.csv");
    let jobs: [(&[&str], &Path, i32); 2] =
        [(&["rows", "--output", export.to_str().unwrap()], out.path(), 2), (&["optimize", "--yes"], &fixture.root, 15)];
    for (arguments, folder, signal) in jobs {
        let before = names(folder);
        let mut child = program(&fixture.sibling("home")).args(arguments).arg(&fixture.root).spawn().unwrap();
        wait_until("the first new file", || {
            assert!(child.try_wait().unwrap().is_none());
            names(folder) != before
        });
        output_of(std::process::Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]));
        assert_eq!(wait_for_exit(child).status.signal(), Some(signal));
        assert_eq!((names(folder), fixture.table().latest_version()), (before, 1));
    }
}

#[test]
fn quitting_waits_until_a_cancelled_optimize_has_cleaned_up() {
    let fixture = endless();
    let before = names(&fixture.root);
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::Maintain(Operation::Optimize));
    driver.node("Rewrite the files").click();
    driver.step_until("the first new file", |_| names(&fixture.root) != before);
    assert!(driver.app().dialog.as_ref().is_some_and(Dialog::is_writing));
    driver.app().shut_down();
    assert_eq!((names(&fixture.root), fixture.table().latest_version()), (before, 1));
}

#[test]
fn leaving_a_view_cancels_its_query() {
    let fixture = endless();
    let mut driver = Driver::open(&fixture.root);
    driver.click("SQL tab");
    driver.fill("Query", "SELECT count(*) FROM t a, t b WHERE a.id + b.id = 1");
    driver.harness.key_press_modifiers(egui::Modifiers::COMMAND, egui::Key::Enter);
    driver.harness.run_steps(4);
    assert!(!driver.app().jobs.are_idle());
    // This returns only once no job runs, and the query never would end.
    driver.click("Rows tab");
}
