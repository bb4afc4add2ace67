//! Tests finding a value everywhere, and copies that leave rows out.

use deltaglass_core::model::At;
use deltaglass_query::analysis::search::{self, Needle, Place};

use super::*;
use crate::faults::CHECKPOINT;
use crate::optimize_features::{tracked, tracked_rows};
use crate::support::history::History;

const ANN: &str = "ann@example.org";

fn without(condition: &str) -> clone::Options {
    clone::Options { without: Some(condition.into()), ..with_history() }
}

fn places(fixture: &Fixture, value: &str) -> Vec<Place> {
    let matches = search::find(&fixture.table(), &Needle::new(value).unwrap(), &quiet()).unwrap();
    assert!(matches.unsearched.is_empty());
    matches.hits.into_keys().collect()
}

/// Ann is in every place that a table has, under a column that is renamed on the way.
fn customers() -> Fixture {
    let features = [
        "'delta.enableDeletionVectors' = 'true'",
        "'delta.enableChangeDataFeed' = 'true'",
        "'delta.columnMapping.mode' = 'name'",
    ];
    let fixture = Fixture::created(&format!("(id LONG, mail STRING, n INT) TBLPROPERTIES ({})", features.join(", ")));
    fixture.edit(&format!("INSERT INTO t VALUES (1, '{ANN}', 0), (2, 'bob@example.org', 0), (3, NULL, 0)"));
    fixture.edit(&format!("UPDATE t SET n = 1 WHERE mail = '{ANN}'"));
    CHECKPOINT(&fixture.table()).apply(Consents::ALL, &quiet()).unwrap();
    fixture.edit("ALTER TABLE t RENAME COLUMN mail TO email");
    fixture.edit("UPDATE t SET n = 2 WHERE id < 3");
    fixture
}

#[test]
fn a_value_is_found_in_each_place_and_a_delete_with_a_vacuum_leaves_it_in_the_log() {
    use Place::*;
    let fixture = customers();
    assert_eq!(places(&fixture, "ANN@example"), [LiveRows, OldRows, ChangeData, Statistics, Predicates]);
    assert_eq!(places(&fixture, "zed@example"), []);
    fixture.edit("DELETE FROM t WHERE id = 1");
    output(&["optimize", fixture.path(), "--yes"]);
    output(&["vacuum", fixture.path(), "--retain-hours", "0", "--force", "--yes"]);
    assert_eq!(places(&fixture, ANN), [Statistics, Predicates]);
    let found = run(&["find", fixture.root.parent().unwrap().to_str().unwrap(), ANN, "--json"]);
    assert_eq!(found.status, 3);
    assert_has(&found.out, &[r#""table":"people","place":"statistics""#, r#""columns":["email"]"#]);
}

#[test]
fn a_value_is_found_inside_nested_columns_folders_numbers_and_shortened_statistics() {
    let long = "a-very-long-address-that-statistics-cut-short@example.org";
    let fixture =
        Fixture::created("(id LONG, tags MAP<STRING, ARRAY<STRING>>, note STRING, who STRING) PARTITIONED BY (who)");
    fixture.edit(&format!("INSERT INTO t VALUES (4711, map('k', array('x', 'Café Zoë')), '{long}', 'a/b c')"));
    fixture.add("orphan.parquet", "name string", "Orpha");
    assert_eq!(places(&fixture, "zoË"), [Place::LiveRows]);
    assert_eq!(places(&fixture, "a/b c"), [Place::LiveRows, Place::PartitionFolders]);
    assert_eq!(places(&fixture, "4711"), [Place::LiveRows, Place::Statistics]);
    assert_eq!(places(&fixture, "471"), []);
    assert_eq!(places(&fixture, long), [Place::LiveRows, Place::Statistics]);
    assert_eq!(places(&fixture, "orpha"), [Place::UncommittedFiles]);
}

#[test]
fn erasing_leaves_no_trace_and_keeps_everyone_elses_history() {
    let source = customers();
    let (copy, outcome) = cloned(&source, &without(&format!("email = '{ANN}'")));
    assert_eq!(places(&copy, ANN), []);
    assert!(!contents(&copy.root).values().any(|bytes| bytes.windows(4).any(|part| part == b"ann@")));
    assert_eq!([1, 2, 4].map(|version| rows_of(&copy.at(version)).unwrap().join(" ")), {
        ["2,bob@example.org,0 3,,0", "2,bob@example.org,0 3,,0", "2,bob@example.org,2 3,,0"]
    });
    let feed = "SELECT _commit_version, _change_type, id FROM table_changes('t', 2) ORDER BY 1, 2";
    assert_eq!(copy.sql(feed).unwrap(), "4,update_postimage,2 4,update_preimage,2");
    assert_has(&outcome.receipt.join(" "), &["no row passes", "None of its", "is untouched", "left to do"]);
    assert!(!outcome.receipt.concat().contains(ANN) && outcome.warnings.is_empty());
}

#[test]
fn half_an_update_becomes_an_insert_and_the_receipt_tells_of_the_value_in_other_rows() {
    let source = customers();
    source.edit("UPDATE t SET email = 'new@example.org' WHERE id = 1");
    source.edit(&format!("INSERT INTO t VALUES (9, 'friend of {ANN}', 0)"));
    let (copy, outcome) = cloned(&source, &without(&format!("email = '{ANN}'")));
    assert_eq!(copy.sql("SELECT _change_type, email FROM table_changes('t', 5, 5)").unwrap(), "insert,new@example.org");
    assert_has(&outcome.warnings.concat(), &["still has the condition's text in live rows"]);
}

#[test]
fn random_histories_lose_exactly_the_rows_that_pass() {
    for (seed, plain) in itertools::iproduct!(0..16, [false, true]) {
        let history = History::new(seed, 12);
        let (source, key) = (&history.fixture, history.latest_names()[0]);
        let (copy, _) = cloned(source, &clone::Options { plain, ..without(&format!("{key} % 3 = 1")) });
        for version in 0..=source.table().latest_version() {
            let mut wanted = rows_of(&source.at(version)).unwrap();
            wanted.retain(|row| row.split(',').next().unwrap().parse::<i64>().unwrap() % 3 != 1);
            assert_eq!(rows_of(&copy.at(version)).unwrap(), wanted, "seed {seed}, version {version}");
        }
        assert_eq!(delta_rs_rows(&copy.table().latest().unwrap()), copy.rows(), "seed {seed}");
    }
}

#[test]
fn only_the_files_that_hold_a_row_are_rewritten_and_the_others_keep_their_row_ids() {
    let source = tracked();
    let plan = plan_clone(&source.table(), Store::new(source.sibling("copy"), config()), &without("id = 1")).unwrap();
    assert_eq!((plan.files(), plan.rewritten_files()), (2, 1));
    assert_eq!(tracked_rows(&cloned(&source, &without("id = 1")).0), ["2,Bob,1,1", "3,Cy,2,2"]);
}

#[test]
fn statistics_that_hide_the_row_or_only_name_it_are_not_trusted() {
    let source = Fixture::defined(ID_NAME);
    let statistics = |name: &str| json!({ "minValues": { "name": name }, "maxValues": { "name": name } });
    let bounds = |name: &str| json!({ "stats": statistics(name).to_string() });
    source.commit([with(source.add("a.parquet", ID_NAME, "1,Annabel\n2,Bob"), bounds("Bob"))]);
    source.commit([with(source.add("b.parquet", ID_NAME, "3,Cy"), bounds("Annabel"))]);
    let (copy, _) = cloned(&source, &without("name = 'Annabel'"));
    assert_eq!((copy.rows().join(" "), places(&copy, "Annabel")), ("2,Bob 3,Cy".into(), Vec::new()));
}

#[test]
fn a_version_that_lacks_the_column_is_refused_until_the_history_starts_later() {
    let source = pairs();
    source.edit("ALTER TABLE t ADD COLUMN email STRING");
    let refused = plan_clone(&source.table(), Store::new(source.sibling("copy"), config()), &without("email = 'x'"));
    assert_has(&refused.err().unwrap().to_string(), &["version 1 has no column `email`", "--from 4"]);
    assert_eq!(
        cloned(&source, &clone::Options { from: Some(At::Version(4)), ..without("email = 'x'") }).0.rows().len(),
        6
    );
}

#[test]
fn a_column_that_comes_back_has_its_values_in_rewritten_files() {
    let source = Fixture::created("(id LONG, pay INT) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')");
    source.edit("INSERT INTO t VALUES (1, 10), (2, 20)");
    source.edit("ALTER TABLE t DROP COLUMN pay");
    output(&["restore", source.path(), "--to", "1", "--yes"]);
    for plain in [false, true] {
        let options = clone::Options { from: Some(At::Version(2)), plain, ..without("id = 1") };
        assert_eq!(cloned(&source, &options).0.rows(), ["2,20"]);
    }
}
