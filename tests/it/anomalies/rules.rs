//! Tests rules that are typed after `--rule`.

use super::*;

const COLUMNS: &str = "id long, name string, amount long";

/// Version 2 brings a negative amount, 3 repeats an id, 4 takes the negative one away, and 5 brings another.
pub(super) fn payments() -> Fixture {
    let fixture = Fixture::defined(COLUMNS);
    fixture.commit([fixture.add("a.parquet", COLUMNS, "1,Ann,10\n2,Bob,")]);
    fixture.commit([fixture.add("b.parquet", COLUMNS, "3,Cy,-5")]);
    fixture.commit([fixture.add("c.parquet", COLUMNS, "1,O'Neil,30")]);
    fixture.commit([remove("b.parquet", 1)]);
    fixture.commit([fixture.add("d.parquet", COLUMNS, "5,,-1\n6,Flo,-2")]);
    fixture
}

#[test]
fn a_rule_is_reported_where_it_began_to_fail() {
    let fixture = payments();
    let cases: [(&str, &[&str]); 9] = [
        ("amount >= 0", &["2-3 rule amount", "5-now rule amount"]),
        (" amount >= -5; ", &[]),
        ("amount > -2 -- Small refunds are fine.", &["2-3 rule amount", "5-now rule amount"]),
        ("name IS NOT NULL", &["5-now rule name"]),
        ("count(*) = count(DISTINCT id)", &["3-now rule id"]),
        ("count(*) = count(DISTINCT id, amount IS NULL)", &["3-now rule id amount"]),
        ("sum(amount) < 40", &["4 rule amount"]),
        ("count(*) >= 3", &[]),
        ("SELECT max(n) = 1 FROM (SELECT count(*) AS n FROM t GROUP BY id)", &["3-now rule id"]),
    ];
    for (rule, wanted) in cases {
        assert_found(&[fixture.path(), "--rule", rule], wanted);
    }
    let anomalies = found(&[fixture.path(), "--rule", "amount >= 0"]);
    assert_has(summary(&anomalies[0]), &["broken by 1 row", "It held again at v4."]);
    assert_has(summary(&anomalies[1]), &["still is", "broken by 2 rows"]);
}

#[test]
fn a_rule_that_cannot_be_used_names_itself_and_the_cause() {
    let fixture = payments();
    for (rule, cause) in [
        ("amont >= 0", "amount"),
        ("sum(amont) >= 0", "amount"),
        ("amount >=", "cannot be used"),
        ("amount", "cannot be used"),
        ("sum(amount)", "cannot be used"),
        ("sum(amount) > id", "cannot be used"),
        ("CAST(name AS INT) > 0", "Ann"),
        ("SELECT id > 0 FROM t", "cannot be used"),
        ("", "it is empty"),
    ] {
        let said = refusal(&["anomalies", fixture.path(), "--rule", rule]);
        assert_has(&said, &[&format!("the rule `{rule}`"), cause]);
    }
}

#[test]
fn a_rule_broken_among_vacuumed_versions_says_so() {
    let fixture = payments();
    std::fs::remove_file(fixture.root.join("b.parquet")).unwrap();
    let anomalies = assert_found(&[fixture.path(), "--rule", "count(*) = count(DISTINCT id)"], &["4-now rule id"]);
    assert_has(summary(&anomalies[0]), &["It may have broken earlier"]);
}

#[test]
fn in_a_folder_a_rule_applies_to_the_tables_that_it_fits() {
    let (fixture, people) = (payments(), Fixture::people());
    std::fs::rename(&people.root, fixture.sibling("others")).unwrap();
    let folder = fixture.root.parent().unwrap().to_str().unwrap();
    let broken = found(&[folder, "--rule", "amount > -2"]).into_iter().filter(|line| line["kind"] == "rule");
    assert_eq!(broken.map(|line| line["table"].clone()).collect_vec(), ["people", "people"]);
    assert_has(&refusal(&["anomalies", folder, "--rule", "price > 0"]), &["the rule `price > 0` cannot be used"]);
}
