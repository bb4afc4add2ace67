//! Tests the aliases under which Spark reads a type, a property or a feature.

use deltaglass_core::model::definition::CHANGE_FEED;
use deltaglass_query::analysis::stream::StreamOutcome;
use deltaglass_table::CommitIndex;
use serde_json::{Value, json};

use crate::support::*;

fn cities(kind: impl Into<Value>) -> Fixture {
    let fixture = Fixture::empty();
    let definition = metadata(vec![field("id", "long"), field("city", kind)], &[], json!({}));
    fixture.commit([plain_protocol(), definition, fixture.add("a.parquet", "id long, city string", "1,Oslo\n2,OSLO")]);
    fixture
}

fn list_of(element: &str) -> Value {
    json!({ "type": "array", "elementType": element, "containsNull": true })
}

fn ask(fixture: &Fixture, query: &str) -> RunResult {
    run(&["sql", fixture.path(), query, "--format", "csv"])
}

#[test]
fn an_older_name_of_a_type_is_that_type_and_no_change_of_schema() {
    let pairs = [
        ("null", "void"),
        ("timestamp_ltz", "timestamp"),
        ("decimal", "decimal(10,0)"),
        ("string collate UTF8_BINARY", "string"),
        ("string  collate utf8_binary", "string"),
    ];
    for (older, current) in pairs {
        let columns = |kind| vec![field("plain", kind), field("list", list_of(kind))];
        let fixture = Fixture::empty();
        fixture.commit([plain_protocol(), metadata(columns(older), &[], json!({}))]);
        fixture.commit([metadata(columns(current), &[], json!({}))]);
        assert_eq!(fixture.at(0).definition.schema().unwrap(), fixture.at(1).definition.schema().unwrap());
        assert_eq!(StreamOutcome::of(&fixture.table(), CommitIndex::at(1)), StreamOutcome::NothingToRead);
    }
}

#[test]
fn text_compares_as_its_type_says_or_not_at_all() {
    let query = "SELECT id FROM t WHERE city = 'Oslo'";
    for kind in ["string collate UTF8_BINARY", "varchar(9)", "char( 6 )"] {
        assert_eq!(ask(&cities(kind), query).out, "id\n1\n", "{kind}");
    }
    assert_eq!(ask(&cities("char(6)"), "SELECT id FROM t WHERE city = 'Oslo  '").out, "id\n1\n");
    for kind in ["string", "varchar(9)"] {
        let ask_in = |name: &str| ask(&cities(format!("{kind} collate {name}")), query);
        assert_eq!(ask_in("UTF8_LCASE").out, "id\n1\n2\n");
        assert_eq!(ask_in("UTF8_BINARY_RTRIM").out, "id\n1\n");
        assert_has(&ask_in("de_CI").err, &["error", "collate de_CI"]);
        assert_eq!(cities(format!("{kind} collate de_CI")).rows(), ["1,Oslo", "2,OSLO"]);
    }
}

#[test]
fn a_length_or_a_collation_is_noted_at_any_depth() {
    let map = json!({ "type": "map", "keyType": "char(2)", "valueType": list_of("string collate UNICODE") });
    let fixture = cities(json!({ "type": "struct", "fields": [field("n", "long"), field("m", map)] }));
    let schema = fixture.at(0).definition.schema().unwrap();
    let outer = &schema.columns[1];
    assert_eq!(outer.declared_type(), Some("struct<`n`:long,`m`:map<char(2),array<string>>>"));
    assert_eq!(outer.kind.children()[1].metadata["__COLLATIONS"], json!({ "m.value.element": "icu.UNICODE" }));
    assert_eq!(outer.kind.children()[1].collation(), Some("UNICODE"));
}

#[test]
fn the_feeds_older_property_counts_where_todays_is_not_set() {
    let fixture = cities("string");
    let columns = "id long, city string";
    fixture.commit([metadata(fields(columns), &[], json!({ "delta.enableChangeDataCapture": "true" }))]);
    let updated = fixture.add("b.parquet", columns, "1,Lima\n2,OSLO\n3,Rome");
    fixture.commit([info("MERGE", days_ago(0)), remove("a.parquet", days_ago(0)), updated]);
    output(&["revert", fixture.path(), "2", "--key", "id", "--where", "id = 1", "--yes"]);
    assert_eq!(fixture.actions(3, "cdc").len(), 1);
    let feed = ask(&fixture, "SELECT city FROM table_changes('t', 3) ORDER BY city");
    assert_eq!(feed.out, "city\nLima\nOslo\n", "{}", feed.err);

    let both = json!({ "delta.enableChangeDataCapture": "true", "delta.enableChangeDataFeed": "false" });
    fixture.commit([metadata(fields(columns), &[], both)]);
    assert!(!fixture.at(4).definition.is_on(CHANGE_FEED));
}

#[test]
fn features_count_under_their_earlier_names_and_in_any_case() {
    let fixture = Fixture::people();
    fixture.commit([
        json!({ "commitInfo": { "inCommitTimestamp": days_ago(1) } }),
        protocol(&["geospatial-dev", "TimestampNTZ"], &["inCommitTimestamp-preview"]),
        metadata(fields(ID_NAME), &[], json!({ "delta.enableInCommitTimestamps-preview": "true" })),
    ]);
    output(&["optimize", fixture.path(), "--yes"]);
    assert!(fixture.actions(6, "commitInfo")[0]["inCommitTimestamp"].is_i64());

    fixture.commit([protocol(&["catalogOwned-preview"], &[])]);
    assert_has(&run(&["rows", fixture.path()]).err, &["A catalog manages this table"]);
    assert_has(&refusal(&["vacuum", fixture.path()]), &["only its catalog"]);
    fixture.commit([protocol(&["typeWidening-dev"], &[])]);
    assert_has(&refusal(&["rows", fixture.path()]), &["typeWidening-dev"]);
}
