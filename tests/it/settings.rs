//! Stored settings open in later releases, and are never destroyed.

use std::fs;

use deltaglass::app::Command;
use deltaglass_table::Settings;
use deltaglass_table::settings::{Home, SavedQuery, Theme};
use serde_json::{Value, json};

use crate::support::driver::Driver;
use crate::support::*;

const FORMAT_1: &str = r#"{"format": 1, "theme": "light", "local_time": true, "read_only": true, "mark_stream_breaks": true,
    "window": [1000.0, 700.0], "history_width": 250.0, "inspector_width": 280.0, "recent": ["/a"], "queries": ["SELECT 1"],
    "keys": {"/a": ["id"]}, "from_a_later_release": 7}"#;

const PEOPLE: &str = "name string, age long";
const TWO_STEPS_DONE: &str = r#"{"format": 1, "steps": [
    {"table": "people", "version": 1, "filter": null, "figures": {"added": "1 file", "files": "1 file",
        "people": "Alice 28, Bob 34", "removed": "0 files", "rows": "2 rows", "version": "1"}},
    {"table": "people", "version": 2, "filter": null, "figures": {"added": "1 file", "files": "1 file",
        "people": "Alice 28, Bob 35, Carol 29", "removed": "1 file", "rows": "3 rows", "version": "2"}}]}"#;

/// Returns [`FORMAT_1`] as it is after the migration. Its queries are in DataFusion's dialect.
fn upgraded() -> Value {
    let mut settings: Value = FORMAT_1.parse().unwrap();
    settings["format"] = 2.into();
    settings["datafusion_queries"] = std::mem::replace(&mut settings["queries"], json!([]));
    settings
}

#[test]
fn format_1_settings_open_whole_also_from_a_windows_editor() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("settings.json");
    fs::write(&path, format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"))).unwrap();
    assert_eq!(run_in(home.path(), &["cache", "--limit", "1kb"]).status, 0);
    let mut wanted = upgraded();
    wanted["cache_limit"] = 1024.into();
    assert_eq!(serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap(), wanted);
    assert_has(&run_in(home.path(), &["vacuum", Fixture::people().path(), "--yes"]).err, &["error: read_only is set"]);
}

#[test]
fn the_first_releases_settings_and_half_done_lesson_open_whole() {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("settings.json"), FORMAT_1).unwrap();
    let lesson = home.path().join("sandbox/merge");
    let mut writer = PeerWriter::create(&lesson.join("people"), PEOPLE, &[], &[]).unwrap();
    writer.append(rows(PEOPLE, "Alice,28\nBob,34").unwrap()).unwrap();
    writer.upsert(rows(PEOPLE, "Bob,35\nCarol,29").unwrap(), "name").unwrap();
    fs::write(lesson.join("progress.json"), TWO_STEPS_DONE).unwrap();

    let mut driver = Driver::launch(home, None, false);
    assert!(driver.app().notice.is_none());
    driver.shows(&["/a\n", "Times in local time"]);
    driver.click("Learn how Delta works");
    driver.click("Lesson 3: Upsert with merge 2/3");
    driver.shows(&["✓ Merge in two rows", "✓ Delete by merge", "Your goal"]);
    assert_eq!(serde_json::to_value(&driver.app().settings).unwrap(), upgraded());

    driver.click("Open your tables from the earlier lesson");
    driver.run(Command::Open(lesson.join("people").to_str().unwrap().into()));
    driver.shows(&["v2 · 3 rows", "Read-only"]);
    assert_eq!(fs::read_to_string(lesson.join("progress.json")).unwrap(), TWO_STEPS_DONE);
}

#[test]
fn a_damaged_or_newer_file_is_set_aside_and_the_window_starts() {
    for text in ["{\"theme\": ", "{\"format\": 99}"] {
        let home = tempfile::tempdir().unwrap();
        let fixture = Fixture::people();
        fs::write(home.path().join("settings.json"), text).unwrap();
        let mut driver = Driver::launch(home, Some(&fixture.root), false);
        driver.shows(&["settings.json cannot be used", "v4 · 3 rows"]);
        driver.run(Command::SetTheme(Theme::Light));
        assert!(contents(driver.home.path()).values().any(|content| content == text.as_bytes()));
        let saved = Settings::read(&driver.app().home).unwrap();
        assert_eq!((saved.theme, saved.recent), (Theme::Light, vec![fixture.path().to_owned()]));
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
        let home = tempfile::tempdir().unwrap();
        let fixture = Fixture::people();
        breakage(&home.path().join("settings.json"));
        let is_refused = |home: &std::path::Path| run_in(home, &["vacuum", fixture.path(), "--yes"]).status == 1;
        assert!(is_refused(home.path()));
        let mut driver = Driver::launch(home, Some(&fixture.root), false);
        assert!(driver.app().is_read_only() && is_refused(driver.home.path()));
        assert!(fixture.root.join("a.parquet").exists());
    }
}

#[test]
fn the_memory_for_queries_is_checked_and_remembered() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.run(Command::AskForQueryMemory);
    driver.enter("Memory", "3");
    driver.shows(&["at least 8 MiB"]);
    driver.enter("Memory", "3 GB");
    assert_eq!(Settings::read(&driver.app().home).unwrap().query_memory, Some(3 << 30));
    let with = |size| run(&["sql", fixture.path(), "SELECT name FROM t ORDER BY 1", "--memory", size]);
    assert_has(&with("64mb").out, &["Cy"]);
    assert_has(&with("1kb").err, &["at least 8 MiB"]);
}

fn save_query(driver: &mut Driver, name: &str, text: &str) {
    driver.app().settings.save_query(SavedQuery { name: name.into(), ..SavedQuery::unnamed(text) });
    driver.settle();
}

fn saved_texts(settings: &Settings) -> Vec<&str> {
    settings.saved_queries.iter().map(|query| &*query.text).collect()
}

#[test]
fn a_second_window_undoes_nothing_that_the_first_one_saved() {
    let [one, other] = [Fixture::people(), Fixture::people()];
    let mut first = Driver::open(&one.root);
    save_query(&mut first, "gone", "SELECT 0");
    let mut second = first.second_window(&other.root);
    first.app().settings.delete_query("gone");
    first.app().settings.keys.insert("a".into(), vec!["id".into()]);
    save_query(&mut first, "mine", "SELECT 1");
    save_query(&mut first, "both", "SELECT 2");
    first.run(Command::ToggleReadOnly);
    assert_eq!(run_in(first.home.path(), &["cache", "--limit", "1kb"]).status, 0);

    save_query(&mut second, "both", "SELECT 3");
    second.run(Command::SetTheme(Theme::Light));
    assert!(second.app().is_read_only());
    assert_eq!(saved_texts(&second.app().settings), ["SELECT 3", "SELECT 1"]);
    second.app().shut_down();
    first.run(Command::ToggleLocalTime);
    first.app().shut_down();

    let stored = Settings::read(&first.app().home).unwrap();
    assert_eq!(saved_texts(&stored), ["SELECT 3", "SELECT 1"]);
    assert_eq!(stored.queries, ["SELECT 2", "SELECT 0"]);
    assert_eq!(stored.recent, [other.path(), one.path()]);
    assert!(stored.read_only && stored.local_time && stored.keys.contains_key("a"));
    assert_eq!((stored.theme, stored.cache_limit), (Theme::Light, Some(1024)));
}

#[test]
fn read_only_mode_from_another_window_stops_a_write() {
    let fixture = Fixture::people();
    let before = contents(&fixture.root);
    let mut first = Driver::open(&fixture.root);
    let mut second = first.second_window(&fixture.root);
    first.run(Command::ToggleReadOnly);
    second.click("Vacuum…");
    second.run(Command::ApplyPlan);
    second.shows(&["Read-only mode is on."]);
    assert_eq!(contents(&fixture.root), before);
}

#[test]
fn saves_at_the_same_moment_all_count() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home(folder.path().into());
    std::thread::scope(|threads| {
        for number in 0..8 {
            let mut settings = Settings::default();
            settings.save_query(SavedQuery { name: number.to_string(), ..SavedQuery::unnamed("SELECT 1") });
            let home = &home;
            threads.spawn(move || settings.save(&Settings::default(), home).unwrap());
        }
    });
    assert_eq!(Settings::read(&home).unwrap().saved_queries.len(), 8);
}

#[cfg(unix)]
#[test]
fn settings_that_are_a_link_are_written_through() {
    let home = tempfile::tempdir().unwrap();
    let [real, link] = ["dotfiles.json", "settings.json"].map(|name| home.path().join(name));
    fs::write(&real, FORMAT_1).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    assert_eq!(run_in(home.path(), &["cache", "--limit", "1kb"]).status, 0);
    assert!(link.is_symlink() && fs::read_to_string(real).unwrap().contains("cache_limit"));
}
