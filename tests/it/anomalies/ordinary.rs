//! Ordinary life raises no alarm, and an anomaly that was dealt with is closed.

use deltaglass_core::model::time::DAY;
use deltaglass_query::trace::curve::Curve;
use deltaglass_query::trace::{Trace, TraceQuery};
use deltaglass_table::table::availability::Availability;

use super::*;
use crate::support::shop::{Shop, mornings};

const NOTHING: [&str; 0] = [];

#[test]
fn seasons_and_growth_are_no_anomalies() {
    for seed in 0..6 {
        assert_found(&[Shop::daily(seed, 70, |_, _| {}).path()], &NOTHING);
    }
}

#[test]
fn a_new_column_a_small_delete_and_an_optimize_are_ordinary() {
    let shop = Shop::daily(1, 20, |_, _| {});
    shop.fixture.writer().delete("id IN (5, 700)").unwrap();
    shop.fixture.writer().add_column("coupon", "string").unwrap();
    output(&["optimize", shop.path(), "--yes"]);
    assert_has(&output(&["anomalies", shop.path()]), &["Nothing looks wrong in the"]);
}

#[test]
fn a_level_that_lasts_becomes_the_usual_one() {
    let mut shop = Shop::new(2);
    for (version, morning) in (1..).zip(mornings(60)) {
        let orders = shop.orders(if version < 20 || version == 55 { 100.0 } else { 500.0 }, morning, DAY);
        shop.append(&orders, morning);
    }
    let anomalies = found(&[shop.path()]);
    assert_eq!(Vec::from_iter(anomalies.iter().map(|anomaly| &anomaly["version"])), [20, 55], "{anomalies:#?}");
    assert_has(summary(&anomalies[0]), &["That became the usual level."]);
}

fn with_a_short_load() -> Shop {
    Shop::daily(3, 30, |version, orders| orders.truncate(if version == 25 { 30 } else { usize::MAX }))
}

#[test]
fn a_dismissal_follows_the_table_and_writes_nothing_to_it() {
    let (shop, home) = (with_a_short_load(), tempfile::tempdir().unwrap());
    let before = contents(&shop.fixture.root);
    assert_has(&refusal(&["anomalies", shop.path(), "--dismiss", "24"]), &["no anomaly starts at version 24"]);
    assert_eq!(outline(&found_in(home.path(), &[shop.path()])), ["25 volume"]);
    assert_eq!(outline(&found_in(home.path(), &[shop.path(), "--dismiss", "25"])), NOTHING);
    assert_eq!(contents(&shop.fixture.root), before);

    let elsewhere = shop.fixture.sibling("moved");
    let shop = shop.moved_to(&elsewhere);
    assert_eq!(outline(&found_in(home.path(), &[shop.path()])), NOTHING);
    assert_eq!(outline(&found_in(home.path(), &[with_a_short_load().path()])), ["25 volume"]);
}

#[test]
fn a_revert_closes_an_anomaly_and_undoing_it_opens_it_again() {
    let shop = with_a_short_load();
    output(&["revert", shop.path(), "25", "--yes"]);
    assert_found(&[shop.path()], &NOTHING);
    output(&["restore", shop.path(), "--to", "30", "--yes"]);
    assert_found(&[shop.path()], &["25 volume"]);
}

#[test]
fn a_vacuum_names_the_anomalies_that_it_would_make_permanent() {
    let mut shop = Shop::new(4);
    for (version, morning) in (1..).zip(mornings(30)) {
        let orders = shop.day(version, morning);
        if version == 20 {
            shop.overwrite(&orders, morning)
        } else {
            shop.append(&orders, morning)
        };
    }
    let home = tempfile::tempdir().unwrap();
    let plan = || {
        let ran = run_in(home.path(), &["vacuum", shop.path()]);
        ran.out + &ran.err
    };
    assert_has(&plan(), &["The anomaly at v20 could no longer be undone", "An overwrite removed"]);
    found_in(home.path(), &[shop.path(), "--dismiss", "20"]);
    assert!(!plan().contains("anomaly"));
}

#[test]
fn a_trace_names_the_surprising_commit_and_not_the_largest() {
    let headline = |shop: &Shop, measure: &str| {
        let table = shop.fixture.table();
        let question = TraceQuery { measure: measure.into(), ..TraceQuery::default() };
        let mut trace = Trace::new(&table.latest().unwrap(), &question, &quiet()).unwrap();
        let availability = Availability::check_if_cheap(&table, false, &quiet()).unwrap();
        trace.extend(&table, table.commit_indexes(), &availability, &quiet(), &mut |_| {}).unwrap();
        Curve::of(&trace).unwrap().headline()
    };
    let nulls = Shop::daily(5, 45, |version, orders| {
        orders.iter_mut().filter(|_| version >= 28).for_each(|order| order.amount = None);
    });
    assert_has(&headline(&nulls, "count(*) - count(amount)"), &["since v28"]);
    assert_has(&headline(&with_a_short_load(), "count(*)"), &["v25"]);
    assert_has(&headline(&nulls, "count(*)"), &["No step stands out."]);
}
