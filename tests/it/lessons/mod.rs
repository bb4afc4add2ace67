//! Every lesson plays to its end, and its goal is met by its answer alone.

mod anatomy;
mod console;
mod lesson_files;
mod race;

use std::sync::Arc;

use deltaglass_learn::console::Reply;
use deltaglass_learn::lesson::{FREE_PLAY, LESSONS, Lesson, script};
use deltaglass_learn::sandbox::progress::{SandboxHome, Standing};
use deltaglass_learn::sandbox::{Sandbox, rehearsal};
use itertools::Itertools;

use crate::support::*;

/// A sandbox in a folder of its own.
struct Desk {
    sandbox: Sandbox,
    home: tempfile::TempDir,
}

impl Desk {
    fn at(lesson: &Arc<Lesson>) -> Self {
        let home = tempfile::tempdir().unwrap();
        let sandbox = Sandbox::open(&home.path().join("lessons"), lesson.clone(), Standing::default(), &quiet());
        Self { sandbox: sandbox.unwrap(), home }
    }

    /// The table `people` holds Alice and Bob in file a, at version 1.
    fn people() -> Self {
        Self::at(&FREE_PLAY)
    }

    fn enter(&mut self, text: &str) -> Reply {
        self.sandbox.enter(text, &quiet()).unwrap();
        self.sandbox.record.transcript.last().unwrap().clone()
    }

    #[track_caller]
    fn says(&mut self, text: &str) -> String {
        let reply = self.enter(text);
        assert!(!reply.is_refusal, "{text}: {}", reply.sentence);
        reply.sentence
    }

    #[track_caller]
    fn refuses(&mut self, text: &str) -> String {
        let before = self.files();
        let reply = self.enter(text);
        assert!(reply.is_refusal, "{text}: {}", reply.sentence);
        assert_eq!(self.files(), before, "{text}");
        reply.sentence
    }

    fn rows(&self, table: &str) -> Vec<String> {
        let rows = rehearsal::tables(&self.sandbox.console(), &quiet()).unwrap().remove(table).unwrap().unwrap();
        rows.iter().map(|row| row.iter().map(|cell| cell.as_deref().unwrap_or("null")).join(" ")).sorted().collect()
    }

    /// The path, the content and the time of each file of the tables.
    fn files(&self) -> Vec<(std::path::PathBuf, Vec<u8>, std::time::SystemTime)> {
        let mut files = Vec::new();
        let mut folders = vec![self.home.path().to_owned()];
        while let Some(folder) = folders.pop() {
            for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else if !path.ends_with("progress.json") && !path.ends_with(".lock") {
                    files.push((
                        path.clone(),
                        std::fs::read(&path).unwrap(),
                        path.metadata().unwrap().modified().unwrap(),
                    ));
                }
            }
        }
        files.sort();
        files
    }
}

#[test]
fn every_goal_is_met_by_its_answer_and_not_by_a_near_miss() {
    let mut taught = String::new();
    for lesson in LESSONS.iter() {
        let mut desk = Desk::at(lesson);
        taught += &format!("# {}\n", lesson.title);
        for step in &lesson.steps {
            desk.sandbox.run_step(Some(0), &quiet()).unwrap();
            let (guess, outcome) = (step.guess.as_ref().unwrap(), desk.sandbox.record.steps.last().unwrap());
            taught +=
                &format!("{} [{}] {}\n", guess.question, guess.choices[outcome.right.unwrap()].text, outcome.result);
        }
        let goal = lesson.goal.as_ref().unwrap();
        assert!(!goal.hint.is_empty() && !desk.sandbox.is_finished(), "{}", lesson.name);
        desk.says(&script(&goal.miss));
        assert!(!desk.sandbox.record.is_solved, "the miss solves {}", lesson.name);
        desk.sandbox.put_back(&quiet()).unwrap();
        desk.says(&script(&goal.answer));
        assert!(desk.sandbox.is_finished(), "{}: {:?}", lesson.name, desk.sandbox.checks);
    }
    insta::assert_snapshot!("lessons", taught);
}

#[test]
fn a_step_runs_on_the_lessons_own_table_and_undo_brings_the_learners_back() {
    let mut desk = Desk::at(&LESSONS[1]);
    desk.says("DELETE FROM people WHERE name = 'Alice'");
    desk.sandbox.run_step(Some(0), &quiet()).unwrap();
    assert_eq!(desk.rows("people"), ["Alice 28", "Bob 35", "Carol 29"]);
    assert_has(&desk.sandbox.record.steps[0].result, &["It wrote 2"]);
    desk.sandbox.undo(&quiet()).unwrap();
    assert_eq!((desk.rows("people"), desk.sandbox.record.steps.len()), (vec!["Bob 34".into(), "Carol 29".into()], 0));
}

#[test]
fn progress_is_kept_and_a_lesson_whose_text_has_changed_is_played_as_far_again() {
    let mut desk = Desk::at(&LESSONS[1]);
    desk.sandbox.run_step(Some(2), &quiet()).unwrap();
    desk.says("INSERT INTO people VALUES ('Zoe', 1)");
    let root = desk.home.path().join("lessons");
    let reopened = Sandbox::open(&root, LESSONS[1].clone(), Standing::default(), &quiet()).unwrap();
    assert!(reopened.record == desk.sandbox.record && reopened.has_played());
    let changed = Arc::new(Lesson { checksum: 1, ..Lesson::clone(&LESSONS[1]) });
    desk.sandbox = Sandbox::open(&root, changed, Standing::default(), &quiet()).unwrap();
    assert_eq!((desk.sandbox.record.steps.len(), desk.rows("people").len()), (1, 3));
}

#[test]
fn progress_of_format_1_counts_in_every_lesson_that_had_it() {
    let folder = tempfile::tempdir().unwrap();
    let home = SandboxHome(folder.path().into());
    let step = r#"{"table": "events", "version": 1, "filter": null, "figures": {"rows": "2 rows"}}"#;
    for (at, lesson) in LESSONS[..13].iter().enumerate() {
        let is_solved = at % 2 == 1;
        let answer = if is_solved { r#", "answer": "9""# } else { "" };
        let old = folder.path().join(&lesson.name).join("progress.json");
        let text = format!(r#"{{"format": 1, "steps": [{step}, {step}]{answer}}}"#);
        std::fs::create_dir(old.parent().unwrap()).unwrap();
        std::fs::write(&old, &text).unwrap();
        let sandbox = Sandbox::open(&home.root(), lesson.clone(), home.standing(lesson).unwrap(), &quiet()).unwrap();
        let steps = if is_solved { lesson.steps.len() } else { 2 };
        assert_eq!(sandbox.record.standing(), Standing { steps, is_solved }, "{}", lesson.name);
        assert_eq!(home.standing(lesson).unwrap(), sandbox.record.standing());
        Sandbox::start_again(&home.root(), lesson.clone(), &quiet()).unwrap();
        assert_eq!(
            (home.standing(lesson).unwrap(), std::fs::read_to_string(old).unwrap()),
            (Standing::default(), text)
        );
    }
}
