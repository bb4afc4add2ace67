//! Choosing a dialect, on the command line and in the window.

use deltaglass::app::Command;
use deltaglass::app::tabs::sql::examples::examples;
use deltaglass::delta::expr::Dialect;
use deltaglass::delta::model::definition::CHANGE_FEED;
use deltaglass::learn::sandbox_writer::{SandboxWriter, rows};
use egui::{Key, Modifiers};

use crate::support::driver::Driver;
use crate::support::*;

const ADVICE: &str = "add --dialect spark";

/// By name, with a change data feed.
fn partitioned() -> Fixture {
    let fixture = Fixture::empty();
    let mut writer = SandboxWriter::create(&fixture.root, ID_NAME, &["name"], &[(CHANGE_FEED, "true")]).unwrap();
    writer.append(rows(ID_NAME, "1,Ann\n2,Bob").unwrap()).unwrap();
    fixture
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_released_dialect() {
    let fixture = Fixture::people();
    let half = |variable: Option<&str>, flags: &[&str]| {
        let mut command = program(&fixture.outside("home"));
        command.args(["sql", fixture.text(), "SELECT 7 / 2 AS half", "--format", "csv"]).args(flags);
        command.envs(variable.map(|value| ("DELTAGLASS_DIALECT", value)));
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    assert_eq!(half(None, &[]), "half\n3\n");
    assert_eq!(half(None, &["--dialect", "spark"]), "half\n3.5\n");
    assert_eq!(half(Some("spark"), &[]), "half\n3.5\n");
    assert_eq!(half(Some("spark"), &["--dialect", "datafusion"]), "half\n3\n");
}

#[test]
fn an_error_suggests_the_flag_only_where_it_helps() {
    let fixture = partitioned();
    for command in [&["rows"][..], &["blame"], &["optimize"], &["code", "--as", "pyspark"]] {
        let with = |condition| [command, &[fixture.text(), "--where", condition]].concat();
        assert_has(&refusal(&with("name = \"Bob\"")), &[ADVICE]);
        output(&[&with("name = \"Bob\"")[..], &["--dialect", "spark"]].concat());
        assert!(!refusal(&with("nmae = 'Bob'")).contains("--dialect"));
    }
    assert_has(&refusal(&["sql", fixture.text(), "SELECT id FROM t WHERE name = \"Bob\""]), &[ADVICE]);
    for query in ["SELECT nmae FROM t", "SELECT CAST(name AS INT) FROM t", "DELETE FROM t"] {
        assert!(!refusal(&["sql", fixture.text(), query]).contains("--dialect"), "{query}");
    }
}

#[test]
fn the_switch_drives_the_filter_the_query_and_the_copied_code() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num2);
    driver.enter("Filter", "name = \"Cy\"");
    driver.shows(&["The filter matches 1 row"]);
    driver.run(Command::CopyCode);
    driver.shows(&["WHERE name = \"Cy\";"]);
    driver.click("Polars");
    driver.shows(&["Polars may read the condition differently"]);
    driver.key(Key::Escape);
    driver.click("DataFusion dialect");
    driver.shows(&["There is no column `Cy`", "switch the dialect to Spark"]);
    driver.key(Key::Num7);
    driver.fill("Query", "SELECT \"Cy\"");
    driver.press(Modifiers::COMMAND, Key::Enter);
    driver.shows(&["switch the dialect to Spark"]);
    driver.click("Spark dialect");
    driver.shows(&["1 row at v4"]);
}

#[test]
fn a_rows_history_is_headed_by_a_filter_that_finds_it_in_either_dialect() {
    let fixture = Fixture::defined("note string");
    fixture.commit([fixture.add("a.parquet", "note string", "it's a\\n ${x}\nother")]);
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num2);
    for (dialect, filter) in [("Spark", r"note = 'it\'s a\\n $\{x}'"), ("DataFusion", r"note = 'it''s a\n ${x}'")] {
        driver.click(&format!("{dialect} dialect"));
        driver.enter("Filter", filter);
        driver.click_cell(0);
        driver.shows(&["The filter matches 1 row", &format!("History of {filter}"), "+ inserted"]);
    }
}

#[test]
fn every_example_runs_in_its_dialect() {
    let fixture = partitioned();
    let driver = Driver::open(&fixture.root);
    for (dialect, flag, how_many) in [(Dialect::Spark, "spark", 6), (Dialect::DataFusion, "datafusion", 4)] {
        let examples = examples(&driver.session().cursor, dialect);
        assert_eq!(examples.len(), how_many);
        for example in examples {
            output(&["sql", fixture.text(), &example.text, "--dialect", flag]);
        }
    }
}

#[test]
fn columns_with_one_header_sort_apart() {
    let fixture = Fixture::people();
    let mut driver = Driver::open(&fixture.root);
    driver.key(Key::Num7);
    driver.fill("Query", "SELECT id AS n, -id AS n FROM t");
    driver.click("Run");
    let second = driver.session().shown.as_ref().unwrap().names[1].clone();
    driver.click(&format!("Column {second}"));
    driver.click_cell(0);
    assert_eq!(driver.copy(), "5");
}
