//! Every lesson runs to its end, and its claims hold on the real table.

use std::time::Duration;

use deltaglass::views::View;
use deltaglass_core::Error;
use deltaglass_learn::lesson::LESSONS;
use deltaglass_learn::play::{WriteForm, WriteKind};
use deltaglass_learn::sandbox::Sandbox;
use deltaglass_learn::sandbox_writer::{SandboxWriter, rows};
use deltaglass_learn::stream_copy::{STREAM, Stream};
use deltaglass_table::Table;

use crate::support::*;

/// The phrases that the result of each step of each lesson must contain.
const CLAIMS: [&[&[&str]]; 13] = [
    &[
        &["0 files and 0 rows"],
        &["added 1 file", "10 rows"],
        &["removed 1 file and added 1 file, leaving 5 rows", "2 data files"],
    ],
    &[&["100 rows in 1 file"], &["holds 100 rows", "99 rows copied"], &["holds 1 row,", "3 data files"]],
    &[&["Alice 28, Bob 34."], &["Alice 28, Bob 35, Carol 29."], &["leaves Bob 35, Carol 29."]],
    &[
        &["Alice 0, Bob 0, Carol 0"],
        &["Alice 28, Bob 34, Carol 29"],
        &["gives version 1"],
        &["Version 3 holds Alice 28, Bob 34, Carol 29"],
    ],
    &[
        &["Alice 28"],
        &["rejected", "still at version 1, with 2 rows"],
        &["Version 2", "removed 0 files", "the 2 older rows"],
    ],
    &[&["0 rows"], &["counts were 5 and 10", "15 rows"]],
    &[
        &["Silver has 10 rows", "bronze up to version 2", "`offsets/0`", "number, 0."],
        &["Bronze has 20 rows and silver 20, with 20 different"],
        &["stopped at version 5"],
        &["past version 5", "all 20 rows, while bronze has 15"],
        &["stopped at version 6"],
        &["past version 6", "20 rows, 0 of them paid"],
        &["Batch 4 ran twice, and was committed 1 time.", "25 rows, with 25 different"],
    ],
    &[&["10 files", "11 log files"], &["opens 1 log file", "12 actions"], &["13 commits", "opens 3 log files"]],
    &[
        &["read 16 of 16 files"],
        &["replaced 16 files with 8 files", "reads 8 of 8 files"],
        &["now reads 1 of", "8,000 rows"],
    ],
    &[
        &["50,000 rows in 1 file", "its 50,000.", "needs only"],
        &["Nothing can be deleted yet"],
        &["Deleted 2 files", "Versions 1 to 2 cannot", "down to"],
        &["reach back 30 days"],
    ],
    &[&["copied 99 rows", "just 2 rows"], &["100 rows in 1 file"], &["97 rows", "copied 0 rows"]],
    &[
        &["version 1"],
        &["read version 1 and wanted 2", "retried as version 3", "3 rows"],
        &["“a concurrent transactions added new data”", "`ConcurrentAppendException`", "balance is 70", "left 1 file"],
    ],
    &[
        &["after 11 commits"],
        &["began at version 5", "6 versions"],
        &["4 rows get their old amount back. The 6 later commits stay.", "id = 13 is a conflict"],
        &["Reverted version 5 in version 12", "“paid 25”"],
    ],
];

/// The right answer to each lesson's question.
const ANSWERS: [&str; 13] = ["9", "'Click'", "92", "3", "1", "9", "5", "7", "80", "100,000", "3", "150", "2300"];

#[test]
fn every_lesson_does_what_its_text_says() {
    let folder = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::at(folder.path()).unwrap();
    assert_eq!(LESSONS.len(), CLAIMS.len());
    for ((lesson, claims), answer) in LESSONS.iter().zip(CLAIMS).zip(ANSWERS) {
        assert_eq!(lesson.steps.len(), claims.len(), "{}", lesson.name);
        for (step, claims) in lesson.steps.iter().zip(claims) {
            let result = sandbox.advance(lesson, Duration::ZERO, &quiet()).unwrap().pop().unwrap();
            assert_has(&step.result(&result), claims);
            assert!(
                !step.result(&result).contains('{') && !step.code.is_empty() && !step.body.is_empty(),
                "{}",
                step.title
            );
            assert!(View::named(&step.view).is_some(), "{}", step.title);
            let latest =
                Table::at(sandbox.folder(lesson).join(&result.table), config(), &quiet()).unwrap().latest().unwrap();
            assert_eq!(rows_of(&latest).unwrap(), delta_rs_rows(&latest));
        }
        assert!(View::named(&lesson.question.view).is_some(), "{}", lesson.name);
        for (guess, is_right) in [("8", false), (answer, true)] {
            sandbox.check(lesson, guess, &quiet()).unwrap();
            let record = Sandbox::at(folder.path()).unwrap().record(lesson).unwrap();
            assert_eq!((record.steps.len(), record.answer.is_some()), (claims.len(), is_right), "{}", lesson.name);
        }
        sandbox.reset(lesson).unwrap();
        assert!(sandbox.record(lesson).unwrap().steps.is_empty());
    }
}

#[test]
fn killing_the_stream_at_any_step_loses_and_doubles_nothing() {
    let source = Fixture::defined("id long");
    for id in 1..=3 {
        source.commit([source.add(&format!("{id}.parquet"), "id long", &id.to_string())]);
    }
    for killed_at in 0..3 {
        let target = Fixture::empty();
        let mut stages = 0..;
        SandboxWriter::create(&target.root, "id long", &[], &[]).unwrap();
        let mut kill = || if stages.next() == Some(killed_at) { Err(Error::internal("killed")) } else { Ok(()) };
        let stream =
            Stream { source: source.root.clone(), target: target.root.clone(), checkpoint: target.sibling("at") };
        assert!(stream.run(Default::default(), &mut kill).is_err());
        assert_eq!(stream.run(Default::default(), &mut kill), Ok(None));
        assert_eq!(target.rows(), ["1", "2", "3"]);
    }
}

#[test]
fn a_stream_lesson_that_the_first_release_began_goes_on() {
    const ORDERS: &str = "id long, status string, day string";
    let home = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::at(home.path()).unwrap();
    let lesson = &LESSONS[6];
    let folder = sandbox.folder(lesson);
    let mut bronze = SandboxWriter::create(&folder.join("bronze/orders"), ORDERS, &["day"], &[]).unwrap();
    let mut silver = SandboxWriter::create(&folder.join("silver/orders"), ORDERS, &[], &[]).unwrap();
    for day in 0..2 {
        let batch =
            rows(ORDERS, &String::from_iter((0..5).map(|id| format!("{},placed,d{day}\n", day * 5 + id)))).unwrap();
        bronze.append(batch.clone()).unwrap();
        silver.commit_batch(silver.stage(vec![batch]).unwrap(), STREAM, day + 1).unwrap();
    }
    let progress = r#"{"format": 1, "steps": [{"table": "silver/orders", "version": 2, "filter": null,
        "figures": {"position": "2", "silver": "10"}}]}"#;
    std::fs::write(folder.join("progress.json"), progress).unwrap();
    let steps = sandbox.advance(lesson, Duration::ZERO, &quiet()).unwrap();
    assert_eq!(lesson.steps[0].result(&steps[0]).trim(), "Silver has 10 rows, which is bronze up to version 2.");
    assert_has(&lesson.steps[1].result(&steps[1]), &["Bronze has 20 rows and silver 20, with 20 different"]);
}

#[test]
fn free_play_writes_only_inside_the_sandbox() {
    let fixture = Fixture::people();
    let other = Fixture::people();
    let sandbox = Sandbox::at(&fixture.sibling("")).unwrap();
    let form = |verb, rows: &str, column: &str| WriteForm {
        verb,
        rows: rows.into(),
        column: column.into(),
        value: "'Dee'".into(),
        condition: "id = 4".into(),
        column_type: 1,
    };
    let play = |play: WriteForm| play.apply(&fixture.table().latest().unwrap(), &sandbox);
    play(form(WriteKind::Append, "\u{feff}6, Flo\r\n\r\n", "")).unwrap();
    play(form(WriteKind::Update, "", "NAME")).unwrap();
    play(form(WriteKind::Merge, "3,Cyd\n7,\"Gil, Jr\"", "id")).unwrap();
    play(WriteForm { condition: "id = 5".into(), ..form(WriteKind::Delete, "", "") }).unwrap();
    play(form(WriteKind::AddColumn, "", "age")).unwrap();
    assert_eq!(fixture.rows(), ["3,Cyd,", "4,Dee,", "6,Flo,", "7,\"Gil, Jr\","]);
    let update = |column: &str, value: &str, condition: &str| {
        play(WriteForm { value: value.into(), condition: condition.into(), ..form(WriteKind::Update, "", column) })
    };
    update("age", "id / 2 * 10", "id / 2 = 3.5 OR substr(name, -1) = \"o\"").unwrap();
    update("name", "concat(name, \"!\")", "NAME = 'Dee' AND id IN (4, 5)").unwrap();
    assert_eq!(fixture.rows(), ["3,Cyd,", "4,Dee!,", "6,Flo,30", "7,\"Gil, Jr\",35"]);
    assert_has(&output(&["history", fixture.path(), "--limit", "1", "--json"]), &["name = 'Dee' AND"]);
    assert_has(
        &play(form(WriteKind::Append, "8,Hal", "")).unwrap_err().to_string(),
        &["row 1 has 2 values", "id, name and age"],
    );
    assert_has(
        &form(WriteKind::Delete, "", "").apply(&other.at(4), &sandbox).unwrap_err().to_string(),
        &["outside the sandbox"],
    );
}
