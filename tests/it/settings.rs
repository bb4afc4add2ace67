//! What users stored opens in later releases, and is never destroyed.

use std::fs;

use deltaglass::app::Command;
use deltaglass::learn::lesson::LESSONS;
use deltaglass::learn::sandbox::Sandbox;
use deltaglass::settings::{Settings, Theme, write_json};

use crate::support::driver::Driver;
use crate::support::*;

const FORMAT_1: &str = r#"{"format": 1, "theme": "light", "local_time": true, "read_only": true, "mark_stream_breaks": true,
    "window": [1000.0, 700.0], "history_width": 250.0, "inspector_width": 280.0, "recent": ["/a"], "queries": ["SELECT 1"],
    "keys": {"/a": ["id"]}, "from_a_later_release": 7}"#;

#[test]
fn format_1_settings_open_whole_also_from_a_windows_editor() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("settings.json");
    fs::write(&path, format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"))).unwrap();
    write_json(&path, &Settings::read(&path).unwrap()).unwrap();
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&fs::read(path).unwrap()).unwrap(),
        FORMAT_1.parse::<serde_json::Value>().unwrap()
    );
    assert_has(&run_in(home.path(), &["vacuum", Fixture::people().text(), "--yes"]).err, &["error: read_only is set"]);
}

#[test]
fn format_1_lesson_progress_opens() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("merge")).unwrap();
    let record = r#"{"format": 1, "steps": [{"table": "people", "version": 1, "filter": null, "figures": {"people": "Alice 28"}}]}"#;
    fs::write(folder.path().join("merge/progress.json"), record).unwrap();
    let done = Sandbox::at(folder.path()).unwrap().done(&LESSONS[2]).unwrap();
    assert_eq!(LESSONS[2].steps[0].result(&done[0]), "The table holds Alice 28.");
}

#[test]
fn a_damaged_or_newer_file_is_set_aside_and_the_window_starts() {
    for text in ["{\"theme\": ", "{\"format\": 99}"] {
        let (home, fixture) = (tempfile::tempdir().unwrap(), Fixture::people());
        fs::write(home.path().join("settings.json"), text).unwrap();
        let mut driver = Driver::launch(home, Some(&fixture.root), false);
        driver.shows(&["settings.json cannot be used", "v4 · 3 rows"]);
        driver.run(Command::SetTheme(Theme::Light));
        assert!(contents(driver.home.path()).values().any(|content| content == text.as_bytes()));
        let saved = Settings::read(&driver.home.path().join("settings.json")).unwrap();
        assert_eq!((saved.theme, saved.recent), (Theme::Light, vec![fixture.text().to_owned()]));
    }
}

#[test]
fn settings_that_cannot_be_read_never_switch_read_only_mode_off() {
    let breakages: [fn(&std::path::Path); 3] = [
        |path| fs::write(path, "{\"read_only\": true,").unwrap(),
        |path| fs::write(path, b"\xff\xfe{\0}\0").unwrap(),
        |path| fs::create_dir(path).unwrap(),
    ];
    for breakage in breakages {
        let (home, fixture) = (tempfile::tempdir().unwrap(), Fixture::people());
        breakage(&home.path().join("settings.json"));
        let is_refused = |home: &std::path::Path| run_in(home, &["vacuum", fixture.text(), "--yes"]).status == 1;
        assert!(is_refused(home.path()));
        let mut driver = Driver::launch(home, Some(&fixture.root), false);
        assert!(driver.app().is_read_only() && is_refused(driver.home.path()));
        assert!(fixture.root.join("a.parquet").exists());
    }
}
