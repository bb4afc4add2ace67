//! Tests inputs that other Delta tools get wrong.

use std::fs;
use std::sync::Arc;

use deltaglass_core::model::{At, time};
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_query::analysis::{doctor, file_detail};
use deltaglass_query::rows::{Pager, RowSource};
use deltaglass_table::{CommitIndex, FileId};
use parquet::data_type::{Int96, Int96Type};
use serde_json::{Value, json};

use crate::support::*;

fn column(lines: &[Value], name: &str) -> Vec<Value> {
    lines.iter().map(|line| line[name].clone()).collect()
}

fn finding_codes(fixture: &Fixture) -> Vec<&'static str> {
    doctor::examine(&fixture.table(), &quiet()).unwrap().iter().map(|finding| finding.code).collect()
}

/// Versions 1 to 12 each add a row, and version 10 has a checkpoint.
fn checkpointed() -> Fixture {
    let fixture = Fixture::defined("id long");
    for id in 1..=12 {
        fixture.commit([fixture.add(&format!("{id}.parquet"), "id long", &id.to_string())]);
        if id == 10 {
            fixture.writer().checkpoint().unwrap();
        }
    }
    fixture
}

const CHECKPOINT: &str = "_delta_log/00000000000000000010.checkpoint.parquet";

#[test]
fn commits_before_the_only_checkpoint_are_log_only() {
    let fixture = checkpointed();
    for version in 0..5 {
        fs::remove_file(fixture.log_file(version)).unwrap();
    }
    let states = column(&json_lines(&["history", fixture.path(), "--json"]), "state");
    assert_eq!(states, [vec!["readable"; 3], vec!["log-only"; 5]].concat());
    assert_has(&refusal(&["rows", fixture.path(), "--at", "7"]), &["version 7", "versions 10 to 12"]);
    assert_eq!(fixture.rows().len(), 12);
}

#[test]
fn a_vacuumed_version_lists_its_files_but_not_its_rows() {
    let fixture = Fixture::people();
    fs::remove_file(fixture.root.join("a.parquet")).unwrap();
    assert_eq!(json_lines(&["history", fixture.path(), "--json"])[3]["state"], "data-missing");
    assert_eq!(column(&json_lines(&["files", fixture.path(), "--at", "1", "--json"]), "path"), ["a.parquet"]);
    assert_eq!(column(&json_lines(&["diff", fixture.path(), "1", "2", "--json"]), "change"), ["removed", "added"]);
    for command in [
        &["rows", fixture.path(), "--at", "1"][..],
        &["changes", fixture.path(), "1", "2"],
        &["restore", fixture.path(), "--to", "1", "--yes"],
    ] {
        assert_has(&refusal(command), &["a.parquet"]);
    }
}

#[test]
fn a_copied_table_keeps_its_times_and_warns_where_spark_differs() {
    let fixture = Fixture::people();
    let found = fixture.table().find(At::Time(days_ago(15))).unwrap();
    assert_eq!(found.commit_index, CommitIndex::at(2));
    assert_eq!(found.warning.unwrap(), "Using version 2. Spark goes by file times and would find no version.");
    assert!(finding_codes(&fixture).contains(&"file-times"));
}

#[test]
fn a_time_outside_the_history_is_the_latest_or_an_error() {
    let table = Fixture::people().table();
    assert_eq!(table.find("2999-01-01".parse().unwrap()).unwrap().commit_index, CommitIndex::at(4));
    assert_has(
        &table.find("1999-01-01".parse().unwrap()).unwrap_err().to_string(),
        &[&time::readable(table.commit(CommitIndex::FIRST).time)],
    );
}

#[test]
fn times_never_go_backwards_and_a_file_time_stays_below_the_next_recorded_one() {
    let fixture = Fixture::empty();
    fixture.commit([info("CREATE", 5000), plain_protocol(), metadata(fields("id long"), &[], json!({}))]);
    fixture.commit([info("WRITE", 4000)]);
    fixture.commit([json!({ "txn": { "appId": "a", "version": 1 } })]);
    fixture.commit([info("WRITE", 9000)]);
    assert_eq!(
        Vec::from_iter(fixture.table().index.commits.iter().map(|commit| commit.time)),
        [5000, 5001, 8999, 9000]
    );
}

#[test]
fn a_stale_pointer_and_a_partial_checkpoint_are_passed_over_and_reported() {
    let fixture = checkpointed();
    let part = "_delta_log/00000000000000000010.checkpoint.0000000001.0000000002.parquet";
    fs::rename(fixture.root.join(CHECKPOINT), fixture.root.join(part)).unwrap();
    assert_eq!(fixture.rows().len(), 12);
    let codes = finding_codes(&fixture);
    assert!(codes.contains(&"stale-last-checkpoint") && codes.contains(&"incomplete-checkpoint"), "{codes:?}");
}

#[test]
fn a_damaged_checkpoint_is_named_and_the_commits_stand_in() {
    let fixture = checkpointed();
    fs::write(fixture.root.join(CHECKPOINT), "PAR1 not really").unwrap();
    assert_eq!(fixture.rows().len(), 12);
    assert_has(&run(&["doctor", fixture.path()]).out, &["broken-checkpoint", "10.checkpoint.parquet"]);
    fs::remove_file(fixture.log_file(0)).unwrap();
    assert_has(&refusal(&["rows", fixture.path()]), &["10.checkpoint.parquet", "damaged"]);
}

#[test]
fn the_newest_checkpoint_wins_over_commits_that_give_another_schema() {
    let fixture = checkpointed();
    let rows = fixture.rows();
    let first = fs::read_to_string(fixture.log_file(0)).unwrap();
    fs::write(fixture.log_file(0), first.replace(r#"\"name\":\"id\""#, r#"\"name\":\"other\""#)).unwrap();
    assert_eq!(fixture.at(9).definition.schema().unwrap().columns[0].name, "other");
    assert_eq!(fixture.at(10).definition.schema().unwrap().columns[0].name, "id");
    assert_eq!(fixture.rows(), rows);
    assert!(finding_codes(&fixture).contains(&"contradicting-checkpoint"));
}

#[test]
fn commit_info_may_be_absent_or_hold_anything() {
    let fixture = Fixture::defined("id long");
    fixture.commit([fixture.add("a.parquet", "id long", "1")]);
    fixture.commit([json!({ "commitInfo": { "timestamp": "noon", "operation": "ODD", "operationParameters": { "n": 1, "o": { "k": [2] } } } })]);
    let lines = json_lines(&["history", fixture.path(), "--json"]);
    assert_eq!(column(&lines, "operation"), [json!("ODD"), Value::Null, json!("CREATE TABLE")]);
    assert_eq!(lines[0]["operationParameters"], json!({ "n": 1, "o": { "k": [2] } }));
}

#[test]
fn odd_characters_in_the_path_work_by_path_and_by_url() {
    let fixture = Fixture::named("my 50% #1 é");
    fixture.commit([
        plain_protocol(),
        metadata(fields("id long"), &[], json!({})),
        fixture.add("a.parquet", "id long", "7"),
    ]);
    let url = url::Url::from_directory_path(&fixture.root).unwrap();
    for name in
        [fixture.path(), url.as_str(), &format!("\"{}/\" ", fixture.path()), fixture.log_file(0).to_str().unwrap()]
    {
        assert_eq!(output(&["rows", name, "--format", "csv"]), "id\n7\n");
    }
}

#[test]
fn partition_values_come_from_the_log_and_paths_are_decoded_once() {
    let fixture = Fixture::empty();
    let adds = [("p=A%2FA", "A/A"), ("p=B B", "B B"), ("p=50%25", "50%")].map(|(folder, value)| {
        with(fixture.add(&format!("{folder}/x.parquet"), "id long", "1"), json!({ "partitionValues": { "p": value } }))
    });
    fixture
        .commit([plain_protocol(), metadata(fields("id long, p string"), &["p"], json!({}))].into_iter().chain(adds));
    assert_eq!(fixture.rows(), ["1,50%", "1,A/A", "1,B B"]);
}

#[test]
fn a_renamed_column_shows_under_each_versions_own_name() {
    let fixture = Fixture::empty();
    let mode = json!({ "delta.columnMapping.mode": "name" });
    let add = fixture.add("a.parquet", "col-1 long", "7");
    fixture.commit([
        protocol(&["columnMapping"], &[]),
        metadata(vec![mapped("old", "long", 1)], &[], mode.clone()),
        add,
    ]);
    fixture.commit([metadata(vec![mapped("new", "long", 1)], &[], mode)]);
    assert_eq!(output(&["rows", fixture.path(), "--at", "0", "--format", "csv"]), "old\n7\n");
    assert_eq!(output(&["rows", fixture.path(), "--format", "csv"]), "new\n7\n");
}

#[test]
fn the_year_9999_in_int96_survives_reading_and_optimize() {
    let fixture = Fixture::defined("at timestamp");
    for name in ["a.parquet", "b.parquet"] {
        let schema = Arc::new(parquet::schema::parser::parse_message_type("message m { required int96 at; }").unwrap());
        let file = fs::File::create(fixture.root.join(name)).unwrap();
        let mut writer = parquet::file::writer::SerializedFileWriter::new(file, schema, Default::default()).unwrap();
        let mut group = writer.next_row_group().unwrap();
        let mut values = group.next_column().unwrap().unwrap();
        values.typed::<Int96Type>().write_batch(&[Int96::from(vec![0, 0, 5_373_484])], None, None).unwrap();
        values.close().unwrap();
        group.close().unwrap();
        writer.close().unwrap();
        fixture.commit([fixture.add_existing(name, 1)]);
    }
    assert_eq!(fixture.rows(), ["9999-12-31T00:00:00Z"; 2]);
    Optimize::plan(&fixture.table(), &Options::default(), &quiet()).unwrap().apply(Consents::ALL, &quiet()).unwrap();
    assert_eq!((fixture.rows(), fixture.at(3).totals().files), (vec!["9999-12-31T00:00:00Z".to_owned(); 2], 1));
}

#[test]
fn rows_hidden_by_a_vector_are_left_out_everywhere() {
    let fixture = Fixture::empty();
    let add = fixture.add("a.parquet", "id long", "0\n1\n2\n3\n4\n5\n6\n7\n8\n9");
    fixture.commit([protocol(&["deletionVectors"], &[]), metadata(fields("id long"), &[], json!({})), add]);
    delete_with_vectors(&fixture.at(0), "id IN (3, 4)");
    assert_eq!(fixture.rows().concat(), "01256789");
    assert_eq!(delta_rs_rows(&fixture.at(1)), fixture.rows());
    assert_eq!(json_lines(&["detail", fixture.path(), "--json"])[0]["numRows"], 8);
    assert_eq!(output(&["sql", fixture.path(), "SELECT count(*) n FROM t", "--format", "csv"]), "n\n8\n");
    assert_eq!(column(&json_lines(&["diff", fixture.path(), "0", "1", "--json"]), "change"), ["vector"]);
    assert_eq!(
        output(&["changes", fixture.path(), "1", "0", "--format", "csv"]),
        "id,_change_type\n3,insert\n4,insert\n"
    );
}

#[test]
fn a_shallow_clone_reads_but_never_deletes_its_sources_files() {
    let source = Fixture::people();
    let clone = Fixture::defined(ID_NAME);
    let mut add = source.add_existing("c.parquet", 1);
    add["add"]["path"] = url::Url::from_file_path(source.root.join("c.parquet")).unwrap().as_str().into();
    clone.commit([info("CLONE", days_ago(30)), add.clone()]);
    assert_eq!(clone.rows(), ["3,Cy"]);
    clone.commit([
        info("DELETE", days_ago(29)),
        json!({ "remove": { "path": add["add"]["path"], "dataChange": true } }),
    ]);
    let before = contents(&source.root);
    output(&["vacuum", clone.path(), "--retain-hours", "0", "--force", "--yes"]);
    assert_eq!(contents(&source.root), before);
}

#[test]
fn decimals_keep_every_digit() {
    const BIG: &str = "1234567890123456789012.3456789012345678";
    let fixture = Fixture::defined("d decimal(38,16)");
    let mut add = fixture.add("a.parquet", "d decimal(38,16)", &format!("0\n{BIG}"));
    add["add"]["stats"] = format!(r#"{{"numRecords":2,"minValues":{{"d":0E-16}},"maxValues":{{"d":{BIG}}}}}"#).into();
    fixture.commit([add]);
    assert_eq!(
        output(&["rows", fixture.path(), "--where", &format!("d = {BIG}"), "--format", "jsonl"]),
        format!("{{\"d\":{BIG}}}\n")
    );
    let (_, stats) = file_detail::file_detail(&fixture.table(), FileId::FIRST, &quiet()).unwrap().statistics.remove(0);
    assert_eq!((stats.min.unwrap(), stats.max.unwrap()), ("0E-16".into(), BIG.into()));
}

#[test]
fn one_column_of_five_thousand_can_be_read_alone() {
    let columns = Vec::from_iter((0..5000).map(|at| format!("c{at} long"))).join(", ");
    let fixture = Fixture::defined(&columns);
    fixture.commit([fixture.add("a.parquet", &columns, &Vec::from_iter((0..5000).map(|at| at.to_string())).join(","))]);
    assert_eq!(
        lines_of(&Pager::new(&fixture.at(1), &quiet()).unwrap().page(0..1, &[4999], &quiet()).unwrap().batch),
        ["4999"]
    );
}

#[test]
fn vacuum_just_after_an_overwrite_says_what_retention_keeps() {
    let fixture = Fixture::defined("id long");
    fixture.commit([info("WRITE", days_ago(1)), fixture.add("a.parquet", "id long", "1")]);
    fixture.commit([info("WRITE", time::now()), remove("a.parquet", time::now())]);
    assert_has(
        &output(&["vacuum", fixture.path(), "--yes"]),
        &["Nothing can be deleted yet", "7 days", "The next file expires at"],
    );
    assert_has(&refusal(&["vacuum", fixture.path(), "--retain-hours", "0", "--yes"]), &["--force", "version 1"]);
    assert_eq!(fixture.table().latest_version(), 2);
}

#[test]
fn optimize_with_one_file_per_partition_commits_nothing() {
    let fixture = Fixture::empty();
    let adds = ["x", "y"].map(|value| {
        with(fixture.add(&format!("p={value}/a.parquet"), "id long", "1"), json!({ "partitionValues": { "p": value } }))
    });
    fixture
        .commit([plain_protocol(), metadata(fields("id long, p string"), &["p"], json!({}))].into_iter().chain(adds));
    assert_has(
        &output(&["optimize", fixture.path(), "--yes"]),
        &["Nothing to optimize", "partitions are never merged"],
    );
    assert_eq!(fixture.table().latest_version(), 0);
}

#[test]
fn a_stream_tells_appends_changes_and_rearrangements_apart() {
    let fixture = Fixture::people();
    fixture.commit([remove("e.parquet", 1)]);
    output(&["optimize", fixture.path(), "--yes"]);
    fixture.commit([metadata(fields("id long, name string, age long"), &[], json!({}))]);
    use StreamOutcome::*;
    let table = fixture.table();
    let expected = [
        NothingToRead,
        Reads,
        NeedsSkipChangeCommits,
        Reads,
        Reads,
        NeedsIgnoreDeletes,
        SkipsRearrangement,
        StopsAtSchemaChange,
    ];
    assert_eq!(
        Vec::from_iter(table.commit_indexes().map(|commit_index| StreamOutcome::of(&table, commit_index))),
        expected
    );
    assert_has(&run(&["restore", fixture.path(), "--to", "1"]).err, &["Streams", "repeat rows"]);
}

#[test]
fn stray_files_in_the_log_are_never_commits() {
    let fixture = Fixture::people();
    fs::create_dir(fixture.root.join("_delta_log/.tmp")).unwrap();
    for name in [
        ".00000000000000000005.json.crc",
        "00000000000000000005.json.tmp",
        ".tmp/00000000000000000005.json",
        "_commit_5.json.tmp",
        "5.json",
    ] {
        fs::write(fixture.root.join("_delta_log").join(name), "junk").unwrap();
    }
    assert_eq!(fixture.table().latest_version(), 4);
}

#[test]
fn an_unknown_reader_feature_blocks_only_the_rows() {
    let fixture = Fixture::people();
    fixture.commit([protocol(&["timeCrystals"], &[])]);
    assert_has(&refusal(&["rows", fixture.path()]), &["timeCrystals"]);
    assert_eq!(json_lines(&["files", fixture.path(), "--json"]).len(), 3);
}

#[test]
fn a_page_is_right_before_at_and_after_a_dictionary_fallback() {
    let fixture = Fixture::defined("id long");
    let ids: arrow::array::ArrayRef = Arc::new(arrow::array::Int64Array::from_iter_values(0..200_000));
    fixture.commit([fixture.add_batch("a.parquet", &arrow::array::RecordBatch::try_from_iter([("id", ids)]).unwrap())]);
    for first in [0, 50_000, 125_000, 190_000] {
        let page =
            output(&["rows", fixture.path(), "--offset", &first.to_string(), "--limit", "9000", "--format", "csv"]);
        assert!(page.lines().skip(1).eq((first..first + 9000).map(|id| id.to_string())), "from row {first}");
    }
}
