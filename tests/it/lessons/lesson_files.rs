//! A teacher's own lesson is checked before it is used, and a fault in it names its line.

use crate::support::*;

const LESSON: &str = "# Pets
Some pets.
```sql
CREATE TABLE pets (name STRING) USING delta
```

## Add one
Rex comes.
```sql
INSERT INTO pets VALUES ('Rex')
```
Guess: How many files?
- One: `file_count = 1`
- Two: `file_count = 2`

There is {file_count}.

## Goal
Add another.
- Two pets: `row_count = 2`

Hint: Insert.
```sql answer
INSERT INTO pets VALUES ('Tom')
```
```sql miss
DELETE FROM pets
```
";

fn check(text: impl AsRef<[u8]>) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pets.md");
    std::fs::write(&path, text).unwrap();
    let done = run(&["lesson", path.to_str().unwrap()]);
    (done.status, done.out + &done.err)
}

#[test]
fn a_lesson_as_people_save_and_type_it_plays_like_a_clean_one() {
    let clean = check(LESSON);
    assert_has(&clean.1, &["Version 2: added file b, with 1 row.", "It has 1 step, and a goal that its answer meets."]);
    for variant in [
        format!("\u{feff}\n{}", LESSON.replace('\n', "  \r\n")),
        LESSON.replace('\n', "\r"),
        LESSON.replace("\n- ", "\n  * ").replace("Guess:", "**Guess:**").replace("## Goal", "##goal"),
        LESSON.replace("```sql", "~~~SQL").replace("```", "~~~").replace("INTO pets", "INTO\u{a0}pets"),
        LESSON.replace("\n\n", "\n").replace("= 2`\nThere", "= 2`\n\nThere").trim_end().into(),
    ] {
        assert_eq!(check(&variant), clean, "{variant}");
    }
}

#[test]
fn a_lesson_that_cannot_be_used_names_the_line() {
    let outside = Fixture::people();
    let reads_outside = format!("(SELECT count(*) FROM delta.`{}`) = 3", outside.path());
    for (old, new, line, cause) in [
        ("# Pets\n", "Pets\n", 1, "starts with its title"),
        ("('Rex')", "('Rex', 4)", 10, "2 values for 1 column"),
        ("INSERT INTO pets VALUES ('Rex')", "SELECT 1;\nSELEC 2", 11, "Did you mean SELECT?"),
        ("comes.\n```sql", "comes.\n```sql fails", 10, "marked `fails`, but it worked"),
        ("comes.\n```sql", "comes.\n```scala", 9, "not a language of lessons"),
        ("file_count = 2", "file_count > 0", 12, "2 of this guess's choices hold"),
        ("- Two: `file_count = 2`\n", "", 12, "needs 2 to 6 choices"),
        ("One: `file_count = 1`", "One", 13, "has no condition"),
        ("file_count = 1", "files_count = 1", 13, "`file_count`"),
        ("file_count = 1", "file_count", 13, "is not true or false"),
        ("file_count = 1", &reads_outside, 13, "a sandbox reaches nothing by a path"),
        ("file_count = 1", "rm pets/a.parquet", 13, "only deltaglass find"),
        ("{file_count}", "{files}", 16, "no figure `files`"),
        ("row_count = 2", "row_count = 3", 20, "does not hold after the answer"),
        ("row_count = 2", "row_count > 0", 18, "met before the learner"),
        ("DELETE FROM pets", "INSERT INTO pets VALUES ('Max')", 27, "this miss meets the goal"),
        ("DELETE FROM pets\n```", "DELETE FROM pets", 26, "never closed"),
    ] {
        let (status, said) = check(LESSON.replacen(old, new, 1));
        assert_ne!(status, 0, "{new}");
        assert_has(&said, &[&format!("pets.md, line {line}: "), cause]);
    }
    assert_has(&check("# Pets\nOnly words.").1, &["line 2: the lesson has nothing to run"]);
    assert_has(&check(b"# Pets\nCaf\xe9").1, &["line 2: the text is not UTF-8"]);
    assert_has(&check(vec![b'x'; 200_001]).1, &["at most 200 KB"]);
}
