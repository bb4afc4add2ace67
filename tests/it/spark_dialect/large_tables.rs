//! Tests the plans that only tables of some size get, against answers that are worked out here.

use itertools::Itertools;

use crate::support::*;

const ROWS: i64 = 6000;

struct Row {
    id: i64,
    key: Option<i64>,
    name: String,
}

fn rows() -> Vec<Row> {
    let row =
        |id: i64| Row { id, key: (id % 11 != 0).then_some(id * 7919 % 500 - 250), name: format!("n{}", id * 31 % 97) };
    (0..ROWS).map(row).collect()
}

fn table() -> Fixture {
    let columns =
        "value AS id, IF(value % 11 <> 0, value * 7919 % 500 - 250, NULL) AS key, 'n' || value * 31 % 97 AS name";
    Fixture::split("id long, key long, name string", &generated(columns, ROWS as usize), 1500)
}

#[test]
fn joins_give_the_same_rows_in_any_order_and_with_keys_handed_to_the_scan() {
    let (fixture, rows) = (table(), rows());
    let few = rows.iter().filter(|row| row.name == "n5" && row.id < 900).collect_vec();
    let partners = |row: &Row| few.iter().filter(|other| other.key.is_some() && other.key == row.key).count();
    let null_safe = |row: &Row| few.iter().filter(|other| other.key == row.key).count();
    let total = |count: &dyn Fn(&Row) -> usize| rows.iter().map(count).sum::<usize>();
    let cases = [
        ("t JOIN few ON t.key = few.key", total(&partners)),
        ("t JOIN few ON t.key <=> few.key", total(&null_safe)),
        ("t LEFT JOIN few ON t.key = few.key", total(&|row| partners(row).max(1))),
        ("few RIGHT JOIN t ON t.key = few.key", total(&|row| partners(row).max(1))),
        ("t SEMI JOIN few ON t.key = few.key", total(&|row| partners(row).min(1))),
        ("t ANTI JOIN few ON t.key = few.key", total(&|row| usize::from(partners(row) == 0))),
        ("t a, t b, few WHERE a.id = b.id AND b.key = few.key", total(&partners)),
        (
            "t a JOIN t b ON a.id = b.id + 1 JOIN few ON few.key = a.key",
            total(&|row| partners(row) * usize::from(row.id > 0)),
        ),
        (
            "(SELECT * FROM t ORDER BY id LIMIT 2000) a JOIN few ON a.key = few.key",
            total(&|row| partners(row) * usize::from(row.id < 2000)),
        ),
    ];
    for (from, wanted) in cases {
        let query = format!("WITH few AS (SELECT * FROM t WHERE name = 'n5' AND id < 900) SELECT count(*) FROM {from}");
        assert_eq!(fixture.sql(&query), Ok(wanted.to_string()), "{from}");
    }
}

#[test]
fn a_condition_of_constants_does_not_hide_the_key_of_a_join() {
    let query =
        "EXPLAIN SELECT 1 FROM t a, t b WHERE (a.id = b.id AND a.key <= 10 + 10) OR (a.id = b.id AND b.key > 1)";
    assert_has(&table().sql(query).unwrap(), &["HashJoinExec"]);
}

#[test]
fn a_sort_places_nulls_negative_numbers_and_texts() {
    let (fixture, mut rows) = (table(), rows());
    let ids = |rows: &[Row]| rows.iter().map(|row| row.id).join(" ");
    rows.sort_by_key(|row| (row.key, std::cmp::Reverse(row.id)));
    assert_eq!(fixture.sql("SELECT id FROM t ORDER BY key, id DESC"), Ok(ids(&rows)));
    rows.sort_by_key(|row| (std::cmp::Reverse(row.name.clone()), row.key.is_none(), row.key, row.id));
    assert_eq!(fixture.sql("SELECT id FROM t ORDER BY name DESC, key NULLS LAST, id"), Ok(ids(&rows)));
}

#[test]
fn windows_stay_within_their_partitions_and_frames() {
    let rows = rows();
    let partitions = rows.iter().into_group_map_by(|row| &row.name);
    let text = |number: Option<i64>| number.map(|number| number.to_string()).unwrap_or_default();
    let line = |row: &Row| {
        let partition = &partitions[&row.name];
        let at = partition.iter().position(|other| other.id == row.id).unwrap();
        let rank = partition.iter().filter(|other| other.key < row.key).count() + 1;
        let lag = at.checked_sub(2).and_then(|before| partition[before].key);
        let frame = &partition[at.saturating_sub(2)..(at + 2).min(partition.len())];
        let sum = frame.iter().filter_map(|other| other.key).reduce(|sum, key| sum + key);
        let count = partition.iter().filter(|other| other.key.is_some() && other.key <= row.key).count();
        format!("{},{rank},{},{},{count}", at + 1, text(lag), text(sum))
    };
    let query = "SELECT row_number() OVER by_id, rank() OVER by_key, lag(key, 2) OVER by_id, \
         sum(key) OVER (PARTITION BY name ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING), count(key) OVER by_key \
         FROM t WINDOW by_id AS (PARTITION BY name ORDER BY id), by_key AS (PARTITION BY name ORDER BY key) ORDER BY id";
    assert_eq!(table().sql(query), Ok(rows.iter().map(line).join(" ")));
}

#[test]
fn a_struct_is_read_in_part_only_where_nothing_needs_the_rest() {
    let fixture = Fixture::created("(id INT, s STRUCT<a: INT, b: STRING, c: STRUCT<d: INT>>)");
    fixture.edit("INSERT INTO t VALUES (1, struct(1, 'x', struct(5))), (2, NULL), (3, struct(NULL, 'y', NULL))");
    fixture.edit("ALTER TABLE t ADD COLUMN s.later INT");
    for (query, wanted) in [
        ("SELECT sum(s.a), count(s.c.d) FROM t", "1,1"),
        ("SELECT s.a FROM t WHERE s.b = 'x'", "1"),
        ("SELECT s.later, s IS NULL FROM t ORDER BY id", ",false ,true ,false"),
        ("SELECT count(s.later), count(*) FROM t", "0,3"),
        ("SELECT s.a, s::string = '{1, x, {5}, null}' FROM t WHERE id = 1", "1,true"),
        ("SELECT one.s.a, two.s.b FROM t one JOIN t two ON one.s.a = two.id", "1,x"),
    ] {
        assert_eq!(fixture.sql(query).as_deref(), Ok(wanted), "{query}");
    }
}

#[test]
fn a_case_in_an_aggregate_takes_a_null_condition_for_false_and_guards_its_branches() {
    let rows = rows();
    let sum = |value: fn(&Row) -> Option<i64>| rows.iter().filter_map(value).sum::<i64>();
    let wanted = [
        sum(|row| if row.key > Some(0) { row.key } else { Some(row.id) }),
        sum(|row| row.key.filter(|_| row.id % 2 == 0).map(|_| 1)),
        sum(|row| Some(if row.name == "n5" { row.key.unwrap_or(9) } else { 0 })),
        sum(|row| row.key.filter(|key| *key != 0).map(|key| 1000 / key)),
    ];
    let query = "SELECT sum(IF(key > 0, key, id)), count(CASE WHEN id % 2 = 0 THEN key END), \
        sum(IF(name = 'n5', coalesce(key, 9), 0)), sum(IF(key <> 0, 1000 div key, 0)) FROM t";
    assert_eq!(table().sql(query), Ok(wanted.iter().join(",")));
}

#[test]
fn max_by_and_min_by_pass_over_null_keys_keep_null_values_and_take_the_last_of_a_tie() {
    let rows = rows();
    let line = |(_, group): (&String, Vec<&Row>)| {
        let keyed = || group.iter().filter(|row| row.key.is_some());
        let [most, least] =
            [1, -1].map(|sign| keyed().max_by_key(|row| row.key.map(|key| sign * (key / 50))).unwrap().id);
        let last = group.iter().rfind(|row| row.id < 3000).unwrap();
        format!("{most},{least},{}", last.key.map(|key| key.to_string()).unwrap_or_default())
    };
    let groups = rows.iter().into_group_map_by(|row| &row.name).into_iter().sorted_by_key(|(name, _)| *name);
    let query = "SELECT max_by(id, key div 50), min_by(id, key div 50), \
        max_by(key, timestamp_seconds(id)) FILTER (WHERE id < 3000) FROM t GROUP BY name ORDER BY name";
    let fixture = table();
    assert_eq!(fixture.sql(query), Ok(groups.map(line).join(" ")));
    assert_eq!(
        fixture.sql("SELECT max_by(id, id), min_by(id, key) FILTER (WHERE false) FROM t").as_deref(),
        Ok("5999,")
    );
}

#[test]
fn collect_set_keeps_each_value_once_and_no_null() {
    let (fixture, rows) = (table(), rows());
    let line = |group: &[Row]| {
        let keys = group.iter().filter_map(|row| Some(row.key? % 7)).unique().join("|");
        format!("{keys},{}", group.iter().filter(|row| row.key > Some(240)).map(|row| &row.name).unique().count())
    };
    let sets = "array_join(collect_set(key % 7), '|'), size(collect_set(name) FILTER (WHERE key > 240))";
    let wanted = rows.chunks(40).map(line).join(" ");
    assert_eq!(fixture.sql(&format!("SELECT {sets} FROM t GROUP BY id div 40 ORDER BY id div 40")), Ok(wanted));
    assert_eq!(fixture.sql(&format!("SELECT {sets} FROM t")), Ok(line(&rows)));
    assert_eq!(fixture.sql("SELECT size(collect_set(id)) FROM t WHERE id < 0").as_deref(), Ok("0"));
}
