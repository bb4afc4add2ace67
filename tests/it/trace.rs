//! Tests trace, bisect and blame against a query per version, and on bad input.

use std::fs;
use std::sync::Arc;

use deltaglass_query::sql::{Query, QueryScope};
use deltaglass_query::trace::curve::Curve;
use deltaglass_query::trace::{Trace, TraceQuery};
use deltaglass_table::Table;
use deltaglass_table::store::{Phase, StoreCall};
use deltaglass_table::table::availability::Availability;
use itertools::Itertools;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::history::{History, LATE};
use crate::support::*;

/// `$a` is the column that may be renamed, and `$l` the one that is added.
const MEASURES: [&str; 14] = [
    "count(*)",
    "count(*) - count($a)",
    "sum($a)",
    "avg($a)",
    "min(label)",
    "max($a * 0.5e0)",
    "count(id) - count(DISTINCT id)",
    "sum(DISTINCT $a) + max(id)",
    "count(*) FILTER (WHERE $a > 2)",
    "bool_or($a = 4)",
    "sum(CASE WHEN $l IS NULL THEN 1 ELSE $l END)",
    "sum(CAST($a AS DECIMAL(30, 2))) * 2",
    "median($a)",
    "count(*) + (SELECT max(id) FROM t)",
];

fn new_trace(table: &Arc<Table>, question: &TraceQuery) -> Trace {
    let mut trace = Trace::new(&table.latest().unwrap(), question, &quiet()).unwrap();
    extend(&mut trace, table);
    trace
}

fn extend(trace: &mut Trace, table: &Arc<Table>) {
    trace
        .extend(table, table.commit_indexes(), &Availability::check(table, &quiet()).unwrap(), &quiet(), &mut |_| {})
        .unwrap();
}

fn values(arguments: &[&str]) -> Vec<Value> {
    json_lines(&[&["trace"], arguments, &["--format", "jsonl"]].concat())
        .iter()
        .map(|line| line["value"].clone())
        .collect()
}

/// Version `n` holds the ids 1 to `n`.
fn counting(last: u64) -> Fixture {
    let fixture = Fixture::defined("id long");
    for id in 1..=last {
        fixture.commit([info("WRITE", days_ago(1)), fixture.add(&format!("{id}.parquet"), "id long", &id.to_string())]);
    }
    fixture
}

fn check_random_trace(seed: u64) -> bool {
    let mut history = History::new(seed, 8);
    let measure = MEASURES[seed as usize % MEASURES.len()];
    let by = history.random.choice([None, None, Some("part"), Some("label")]).unwrap();
    let filter = history.random.choice([None, None, Some("part = 's 1'"), Some("id > 4 AND $a < 4")]).unwrap();
    let with_names = |text: &str, names: &[&str]| {
        text.replace("$a", names[2]).replace("$l", names.get(LATE).unwrap_or(&"CAST(NULL AS BIGINT)"))
    };
    let names = history.latest_names().to_vec();
    let question = TraceQuery {
        measure: with_names(measure, &names),
        by: by.map(String::from),
        filter: filter.map(|filter| with_names(filter, &names)),
    };
    let mut table = history.fixture.table();
    let mut trace = new_trace(&table, &question);
    // The trace is then extended over new commits, as on a live table.
    for _ in 0..4 {
        history.write_something();
    }
    table = table.current(&quiet()).unwrap();
    extend(&mut trace, &table);

    for (commit_index, own_names) in table.commit_indexes().zip(&history.names) {
        let own_names = &own_names[..own_names.len().min(names.len())];
        let key = by.map(|by| format!("{by}, ")).unwrap_or_default();
        let grouping = if by.is_some() { "GROUP BY 1" } else { "" };
        let text = format!("SELECT {key}{measure} FROM t WHERE {} {grouping}", filter.unwrap_or("true"));
        let scope = QueryScope::of_table(&table, commit_index);
        let wanted = Query::start(&with_names(&text, own_names), &scope, &quiet()).unwrap().spool().unwrap();
        let found = lines_of(&trace.answers[&commit_index]).into_iter().sorted().collect_vec();
        assert_eq!(found, sorted_rows(&wanted).unwrap(), "seed {seed}, {commit_index:?}: {question:?}");
    }
    trace.queries == 0
}

#[test]
fn random_traces_give_what_a_query_per_version_gives() {
    let seeds = std::env::var("TRACE_SEEDS").map_or(42, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let is_merged = on_a_large_stack(|| check_random_trace(seed));
        let measure = seed as usize % MEASURES.len();
        assert_eq!(is_merged, measure < 12, "seed {seed}: {}", MEASURES[measure]);
    }
}

#[test]
fn each_file_is_opened_once_also_as_the_table_grows_and_counts_open_none() {
    let fixture = counting(20);
    let opened = Arc::new(Mutex::new(Vec::new()));
    let record = opened.clone();
    let table = fixture.intercepted(move |call, phase, path| {
        if call == StoreCall::Open && phase == Phase::Before && path.ends_with("parquet") {
            record.lock().push(path.to_owned());
        }
        Ok(())
    });
    let question = |measure: &str| TraceQuery { measure: measure.into(), ..TraceQuery::default() };
    on_a_large_stack(|| {
        new_trace(&table, &question("count(*)"));
        assert_eq!(opened.lock().len(), 0);
        let mut trace = new_trace(&table, &question("sum(id)"));
        fixture.commit([
            info("UPDATE", days_ago(0)),
            remove("3.parquet", 1),
            fixture.add("big.parquet", "id long", "2103"),
        ]);
        extend(&mut trace, &table.current(&quiet()).unwrap());
        assert!(opened.lock().len() == 21 && opened.lock().iter().all_unique());
        assert_eq!(Curve::of(&trace).unwrap().headline(), "sum(id) jumped 11-fold at v21: Update.");
    });
}

#[test]
fn a_measure_too_large_to_merge_is_still_exact() {
    let fixture = Fixture::defined("id long");
    for first in [0, 200_000] {
        fixture.commit([
            fixture.add_batch(&format!("{first}.parquet"), &generated(&format!("value + {first} AS id"), 300_000))
        ]);
    }
    assert_eq!(values(&[fixture.path(), "count(*) - count(DISTINCT id)"]), [0, 0, 100_000]);
    assert_has(&refusal(&["trace", fixture.path(), "count(*)", "--by", "id"]), &["at most 10,000 groups"]);
}

#[test]
fn versions_that_cannot_be_read_are_left_out_and_named() {
    let fixture = Fixture::people();
    fs::remove_file(fixture.root.join("a.parquet")).unwrap();
    let ran = run(&["trace", fixture.path(), "sum(id) / count(*) + 12 / count(*)", "--format", "csv"]);
    assert_eq!(ran.out.lines().map(|line| line.split(',').next().unwrap()).collect_vec(), ["version", "2", "3", "4"]);
    assert_has(&ran.err, &["Left out version 0: ", "Left out version 1: data files were vacuumed"]);
    fs::write(fixture.root.join("e.parquet"), "junk").unwrap();
    assert_has(&run(&["trace", fixture.path(), "sum(id)"]).err, &["Left out version 4: ", "e.parquet is damaged"]);
    assert_has(
        &refusal(&["trace", fixture.path(), "sum(id)", "--from", "1", "--to", "1"]),
        &["no version can be read"],
    );
}

#[test]
fn an_older_type_gives_its_own_answer_or_none() {
    let fixture = Fixture::defined("n integer");
    fixture.commit([fixture.add("a.parquet", "n integer", "7")]);
    let half = fixture.add("b.parquet", "n double", "7.5");
    fixture.commit([protocol(&["typeWidening"], &[]), metadata(fields("n double"), &[], json!({})), half]);
    assert_eq!(values(&[fixture.path(), "length(string(max(n)))"]), [json!(null), json!(1), json!(3)]);
    fixture.commit([remove("a.parquet", 1), remove("b.parquet", 1), metadata(fields("n long"), &[], json!({}))]);
    assert_has(&run(&["trace", fixture.path(), "max(n)"]).err, &["Left out version 2: the answer there is a double"]);
}

#[test]
fn what_is_no_aggregate_or_no_condition_gets_an_example() {
    let fixture = Fixture::people();
    for measure in ["id", "id + 1", "sum(id), max(id)", "sum(id) OVER ()", "sum(", "", "name, sum(id)"] {
        assert_has(&refusal(&["trace", fixture.path(), measure]), &["such as `sum(id)`"]);
    }
    assert_has(&refusal(&["trace", fixture.path(), "sum(id)", "--by", "nmae"]), &["Did you mean `name`?"]);
    for condition in ["id > 3", "max(id)", "SELECT 1, 2"] {
        assert_has(&refusal(&["bisect", fixture.path(), condition]), &["`max(id) > 1000`"]);
    }
    assert_has(&refusal(&["bisect", fixture.path(), "SELECT id > 3 FROM t"]), &["several rows"]);
}

#[test]
fn bisect_finds_each_start_in_few_queries() {
    let fixture = counting(40);
    for start in [1, 2, 17, 39, 40] {
        for condition in [format!("max(id) >= {start}"), format!("SELECT count(*) > 0 FROM t WHERE id = {start}")] {
            let found = json_lines(&["bisect", fixture.path(), &condition, "--json"]).remove(0);
            assert!(
                found["version"] == start && found["operation"] == "WRITE" && found["checked"].as_u64() <= Some(8),
                "{found}"
            );
        }
    }
    assert_has(&refusal(&["bisect", fixture.path(), "max(id) > 30", "--to", "30"]), &["not true at version 30"]);
    let ran = run(&["bisect", fixture.path(), "max(id) > 3", "--from", "9", "--json"]);
    assert!(ran.out.contains("\"version\":9,") && ran.err.contains("true already at version 9"), "{}", ran.err);
}

#[test]
fn bisect_steps_over_versions_that_are_vacuumed_or_damaged() {
    let fixture = Fixture::defined("id long");
    for id in 1..=12 {
        let removal = (id > 1).then(|| remove(&format!("{}.parquet", id - 1), 1));
        fixture.commit([fixture.add(&format!("{id}.parquet"), "id long", &id.to_string())].into_iter().chain(removal));
    }
    fs::remove_file(fixture.root.join("6.parquet")).unwrap();
    fs::write(fixture.root.join("7.parquet"), "junk").unwrap();
    let ran = run(&["bisect", fixture.path(), "max(id) >= 6", "--json"]);
    assert!(ran.out.contains("\"version\":8,"), "{}", ran.out);
    assert_has(&ran.err, &["begun earlier, in versions 6 to 7", "7.parquet is damaged"]);
}

#[test]
fn blame_calls_it_an_update_when_a_row_begins_or_ceases_to_match() {
    const COLUMNS: &str = "id long, status string, revenue long";
    let fixture = Fixture::defined(COLUMNS);
    fixture.commit([fixture.add("a.parquet", COLUMNS, "1,open,10\n2,paid,20")]);
    fixture.commit([remove("a.parquet", 1), fixture.add("b.parquet", COLUMNS, "1,paid,1100\n2,open,20\n3,open,3000")]);
    let blame = |condition| {
        output(&["blame", fixture.path(), "--where", condition, "--format", "csv"]).lines().skip(1).join(" ")
    };
    assert_eq!(
        blame("revenue > 1000"),
        "1,open,10,update_preimage,2 1,paid,1100,update_postimage,2 3,open,3000,insert,2"
    );
    assert_eq!(
        blame("status = 'paid'"),
        "2,paid,20,insert,1 1,open,10,update_preimage,2 1,paid,1100,update_postimage,2 \
         2,paid,20,update_preimage,2 2,open,20,update_postimage,2"
    );
}

#[test]
fn a_trace_of_long_values_is_refused_at_its_limit_in_bytes() {
    let fixture = Fixture::defined("s string");
    fixture.commit([fixture.add("long.parquet", "s string", &"x".repeat(20_000_000))]);
    for version in 0..16 {
        fixture.commit([fixture.add(&format!("{version}.parquet"), "s string", "a")]);
    }
    for question in [&["count(*)", "--by", "s"][..], &["max(s)"]] {
        assert_has(&refusal(&[&["trace", fixture.path()], question].concat()), &["over 256 MiB"]);
    }
}

#[test]
fn only_a_finished_trace_says_that_it_has_no_step() {
    let fixture = Fixture::people();
    let table = fixture.table();
    let question = |measure: &str| TraceQuery { measure: measure.into(), ..TraceQuery::default() };
    let mut trace = Trace::new(&table.latest().unwrap(), &question("count(*) * 0"), &quiet()).unwrap();
    let availability = Availability::check(&table, &quiet()).unwrap();
    let mut headlines = Vec::new();
    let mut watch = |trace: &Trace| headlines.push(Curve::of(trace).unwrap().headline());
    trace.extend(&table, table.commit_indexes(), &availability, &quiet(), &mut watch).unwrap();
    assert_eq!(headlines[1], "Tracing count(*) * 0: 2 versions so far…");
    assert_eq!(Curve::of(&trace).unwrap().headline(), "count(*) * 0 has no step in 5 versions.");
    let filled = Curve::of(&new_trace(&table, &question("count(*) > 0"))).unwrap();
    assert_has(&filled.headline(), &["except where the empty table was filled"]);
}
