//! Taking a lesson, racing and presenting, in the real window.

use deltaglass::app::Command;
use deltaglass::lessons::LessonAction;
use deltaglass_learn::lesson::LESSONS;
use egui::{Key, Modifiers, Role};
use egui_kittest::kittest::NodeT;

use crate::support::driver::Driver;
use crate::support::*;

fn in_lesson(number: usize) -> Driver {
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, false);
    driver.click("Learn how Delta works");
    driver.click(&format!("Lesson {number}:"));
    driver
}

#[test]
fn a_lesson_asks_for_guesses_and_ends_in_a_goal_that_the_console_solves() {
    let mut driver = in_lesson(2);
    driver.shows(&["On disk, a.parquet, live: Alice 28, Bob 34", "In the log, 2.json"]);
    driver.key(Key::N);
    driver.shows(&["Choose one to go on.", "Version 2 has 2 data files"]);
    driver.click("1");
    driver.shows(&["Not “1”, but “2”. It wrote 2", "c.parquet, new: Alice 28 (copied), Bob 35 (changed)"]);
    driver.key(Key::ArrowLeft);
    driver.shows(&["The table at version 2: Alice 28, Bob 34, Carol 29"]);
    driver.click("Replace it with a copy");
    driver.key(Key::N);
    driver.shows(&["Right. A delete is a copy too", "lesson 2 of 20"]);
    assert_eq!(driver.focused().as_deref(), Some("Console"));

    driver.enter("Console", "DELETE FROM people WHERE age = x");
    driver.shows(&["There is no column `x`"]);
    driver.key(Key::Backspace);
    driver.type_text("28");
    driver.key(Key::Enter);
    driver.shows(&["✓  The table has four rows", "○  No new data file"]);
    driver.click("Undo");
    driver.click("Hint");
    driver.click("Show an answer");
    driver.shows(&["Who is alone in a file?", "○  The table has four rows"]);
    driver.click("Put it in the console");
    driver.key(Key::Enter);
    driver.shows(&["✓ Solved", "Version 6: removed file b, with 1 row."]);

    let mut driver = driver.restart(None);
    driver.click("Learn how Delta works");
    driver.click("Lesson 2: Files never change ✓");
    driver.click("Next lesson");
    driver.shows(&["lesson 3 of 20"]);
}

#[test]
fn the_first_lesson_opens_on_rows_and_leads_to_the_real_files() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.click("Learn");
    driver.key(Key::N);
    driver.shows(&["The table at version 1: Alice 28, Bob 34", "Tab of people"]);
    driver.click("Into file a");
    driver.click("In the log, 2.json");
    driver.shows(&[r#"{"add":{"path":"part-"#]);
    assert!(driver.app().session.is_none() && !driver.text().contains("skipChangeCommits"));
    driver.click("Explore");
    driver.shows(&["v2 · 3 rows", "On disk, b.parquet, new: Carol 29"]);
    driver.click("Learn");
    driver.shows(&["Overwrite the rows"]);
    driver.click("Start again");
    driver.shows(&["Where will Carol's row go?", "The table at version 1"]);
}

#[test]
fn the_race_is_stepped_by_hand_and_each_commit_asks_for_a_prediction() {
    let mut driver = in_lesson(1);
    driver.click("Race");
    driver.enter("Writer A", "INSERT INTO people VALUES ('Carol', 29)");
    driver.enter("Writer B", "UPDATE people SET age = 0");
    assert!(!driver.is_enabled("Commit A"));
    for button in ["Write A", "Write B", "Commit A", "A commit"] {
        driver.click(button);
    }
    driver.shows(&["✓ as you said", "c.parquet, no commit names it: Alice 0, Bob 0"]);
    driver.click("Commit B");
    driver.click("A retry");
    driver.shows(&[
        "not a retry",
        "B failed with ConcurrentAppendException",
        "at version 2: Alice 28, Bob 34, Carol 29",
    ]);
    driver.enter("Vacuum", "VACUUM people");
    driver.click("Crash V");
    driver.shows(&["V crashed"]);
}

#[test]
fn a_teachers_file_opens_like_a_table_or_names_its_fault() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pets.md");
    std::fs::write(&path, "# Pets\n## Make it\n```sql\nCREATE TABLE pets (name TEXT)\n```").unwrap();
    let mut driver = Driver::open(&path);
    driver.shows(&["pets.md, line 4"]);
    std::fs::write(&path, "# Pets\n## Make it\n```sql\nCREATE TABLE pets (name STRING)\n```").unwrap();
    driver.run(Command::Open(path.to_str().unwrap().into()));
    driver.click("Run this step");
    driver.shows(&["Version 0: created the table, with no data file."]);
}

/// Fails if a label or a button reaches outside the window, or if a text that was painted is shortened or hidden.
#[track_caller]
fn assert_nothing_is_cut(driver: &Driver, place: &str) {
    let window = driver.harness.ctx.content_rect().expand(1.0);
    for clipped in &driver.harness.output().shapes {
        let egui::Shape::Text(text) = &clipped.shape else { continue };
        let words = text.galley.text();
        let is_sentence = words.trim_end().ends_with(['.', '?']) && words.contains(' ');
        let rect = text.galley.rect.translate(text.pos.to_vec2());
        let is_whole = !text.galley.elided && clipped.clip_rect.expand(2.0).intersect(window).contains_rect(rect);
        assert!(is_whole || !is_sentence, "{place}: `{words}` at {rect:?} is cut by {:?}", clipped.clip_rect);
    }
    let buttons =
        driver.harness.root().children_recursive().filter(|node| node.accesskit_node().role() == Role::Button);
    let scale = driver.harness.ctx.pixels_per_point();
    for button in buttons {
        assert!((window * scale).contains_rect(button.rect()), "{place}: {:?}", button.accesskit_node().label());
    }
}

#[test]
fn presenting_hides_the_users_tables_and_cuts_no_sentence_of_any_lesson() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.harness.set_size(egui::vec2(1280.0, 720.0));
    driver.key(Key::F9);
    assert_eq!(driver.harness.ctx.zoom_factor(), 1.5);
    // The harness keeps its size in points, where a real window keeps it in pixels.
    driver.harness.set_size(egui::vec2(1280.0, 720.0) / 1.5);
    driver.press(Modifiers::COMMAND, Key::L);
    driver.press(Modifiers::COMMAND, Key::K);
    assert!(!driver.text().contains("people"), "{}", driver.text());
    driver.key(Key::Escape);
    for lesson in LESSONS.iter() {
        driver.run(Command::Lesson(LessonAction::Choose(Some(lesson.clone()))));
        for step in &lesson.steps {
            assert_nothing_is_cut(&driver, &step.title);
            driver.run(Command::Lesson(LessonAction::RunStep(Some(0))));
            assert_nothing_is_cut(&driver, &step.title);
            driver.key(Key::N);
        }
        driver.click("Hint");
        driver.click("Show an answer");
        assert_nothing_is_cut(&driver, &lesson.title);
    }
    assert_eq!(driver.harness.ctx.zoom_factor(), 1.5);
    driver.key(Key::F9);
    driver.shows(&["Tab of people"]);
    assert_eq!(driver.harness.ctx.zoom_factor(), 1.0);
}

#[test]
fn the_palette_zooms() {
    let mut driver = Driver::launch(tempfile::tempdir().unwrap(), None, false);
    driver.press(Modifiers::COMMAND, Key::K);
    driver.type_text("zoom in");
    driver.key(Key::Enter);
    assert_eq!(driver.harness.ctx.zoom_factor(), 1.1);
}
