//! Queries that outgrow the smallest memory budget give the answers that they give in memory.

use crate::support::*;

/// The table holds about 10 MB, in enough files for several tasks.
fn many_rows() -> Fixture {
    let values =
        "value AS id, nullif(value * 7919 % 1000, 5) AS k, repeat('' || (10000 + value * 7919 % 3989), 500) AS note";
    Fixture::split("id long, k long, note string", &generated(values, 4000), 30)
}

/// The table holds about 16 MB in 80 rows.
fn long_rows() -> Fixture {
    let values = "value AS id, value % 7 AS k, repeat(lpad('' || (value * 13 % 79), 10, '.'), 20000) AS note";
    Fixture::split("id long, k long, note string", &generated(values, 80), 40)
}

/// `spill_folder` is beside the table.
fn answer(fixture: &Fixture, query: &str, memory: &str, spill_folder: &str) -> Result<String, String> {
    let mut command = program(&fixture.sibling("home"));
    command.args(["sql", fixture.path(), query, "--format", "csv", "--memory", memory]);
    for variable in ["TMPDIR", "TMP"] {
        command.env(variable, fixture.sibling(spill_folder));
    }
    let output = output_of(&mut command);
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(out) } else { Err(err) }
}

fn assert_spills(fixture: &Fixture, query: &str) {
    let in_memory = answer(fixture, query, "2gb", "").unwrap();
    assert_eq!(answer(fixture, query, "8mb", "").as_ref(), Ok(&in_memory), "{query}");
    let without_disk = answer(fixture, query, "8mb", "absent").expect_err(query);
    assert_has(&without_disk, &["cannot use a temporary file in", fixture.sibling("absent").to_str().unwrap()]);
}

#[test]
fn sorts_spill() {
    for fixture in [many_rows(), long_rows()] {
        assert_spills(&fixture, "SELECT id, length(note) FROM (SELECT * FROM t ORDER BY k, note, id LIMIT 3900)");
    }
}

#[test]
fn groups_and_distinct_counts_spill() {
    for fixture in [many_rows(), long_rows()] {
        assert_spills(&fixture, "SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM t GROUP BY note)");
        assert_spills(&fixture, "SELECT count(DISTINCT note), count(DISTINCT k), count(*), avg(id) FROM t");
    }
}

#[test]
fn distinct_calls_are_split_with_their_keys_and_filters() {
    let fixture = many_rows();
    fixture.commit((0..4).map(|copy| fixture.add_batch(&format!("{copy}"), &generated("value AS id", 20_000))));
    let calls = "count(DISTINCT note) FILTER (WHERE id > 9), sum(DISTINCT id), count(DISTINCT id), min(id), count(*)";
    assert_spills(&fixture, &format!("SELECT k % 2, {calls} FROM t GROUP BY 1 ORDER BY 1"));
}

#[test]
fn windows_spill() {
    let calls = "sum(id) OVER (PARTITION BY k) AS total, rank() OVER (PARTITION BY k ORDER BY note) AS place";
    for fixture in [many_rows(), long_rows()] {
        assert_spills(&fixture, &format!("SELECT id, length(note), {calls} FROM t ORDER BY id"));
    }
}

#[test]
fn a_window_over_whole_partitions_sees_each_once() {
    let fixture = Fixture::split("id long, k long", &generated("value AS id, value div 7000 AS k", 20_000), 3000);
    let ask =
        |call: &str| fixture.sql(&format!("SELECT n, count(*) FROM (SELECT {call} AS n FROM t) GROUP BY 1 ORDER BY 1"));
    assert_eq!(ask("min(id) OVER (PARTITION BY k)").unwrap(), "0,7000 7000,7000 14000,6000");
    assert_eq!(ask("count(*) OVER ()").unwrap(), "20000,20000");
    assert_eq!(ask("count(*) FILTER (WHERE id < 10) OVER (PARTITION BY k)").unwrap(), "0,13000 10,7000");
}

#[test]
fn joins_spill_even_after_the_first_row() {
    for fixture in [many_rows(), long_rows()] {
        assert_spills(&fixture, "SELECT count(*) FROM t UNION ALL SELECT sum(a.id) FROM t a JOIN t b USING (note)");
    }
}

#[test]
fn every_kind_of_join_spills() {
    let fixture = many_rows();
    for kind in ["LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"] {
        let side = if kind.starts_with("RIGHT") { "b" } else { "a" };
        let join = format!("t a {kind} JOIN t b ON a.note = b.note AND a.k + b.k > 700");
        let query = format!("SELECT count(*), sum({side}.id) FROM {join}");
        assert_eq!(answer(&fixture, &query, "8mb", ""), Ok(answer(&fixture, &query, "2gb", "").unwrap()), "{kind}");
    }
}

#[test]
fn a_step_that_cannot_spill_says_how_to_get_more_memory() {
    let refusal = answer(&many_rows(), "SELECT array_agg(note) FROM t", "8mb", "").unwrap_err();
    assert_has(&refusal, &["a step that cannot spill", "--memory"]);
}
