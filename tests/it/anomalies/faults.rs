//! Each kind of fault is found once, at its own version and with its column.

use deltaglass_core::model::time::{self, DAY, HOUR};
use serde_json::json;

use super::*;
use crate::support::shop::{ORDERS, Order, Shop, mornings};

type Fault = fn(&mut Vec<Order>);

fn each(orders: &mut [Order], change: fn(&mut Order)) {
    orders.iter_mut().for_each(change);
}

fn in_cents(order: &mut Order) {
    order.amount = order.amount.map(|amount| amount * 100.0);
}

#[test]
fn one_bad_load_is_named_with_its_column() {
    let faults: [(Fault, &str, &str); 9] = [
        (|orders| orders.truncate(orders.len() / 4), "volume", "rows arrived"),
        (|orders| each(&mut orders[..120], |order| order.amount = None), "nulls amount", "amount was null in"),
        (|orders| each(orders, |order| order.amount = None), "nulls amount", "null in every row"),
        (|orders| each(orders, in_cents), "values amount", "its usual size"),
        (|orders| each(&mut orders[..3], in_cents), "values amount", "amount was"),
        (|orders| each(orders, |order| order.status.make_ascii_uppercase()), "values status", "never seen before"),
        (|orders| each(orders, |order| order.status = "paid".into()), "values status", "'paid' in every row"),
        (|orders| each(orders, |order| order.time -= 8 * HOUR), "values ordered_at", "older than usual"),
        (|orders| orders.extend_from_within(..), "repeated id", "repeat others in it"),
    ];
    for (seed, (fault, wanted, words)) in (0..).zip(faults) {
        let bad = 24 + seed;
        let shop = Shop::daily(seed, 36, |version, orders| {
            if version == bad {
                fault(orders);
            }
        });
        let anomalies = assert_found(&[shop.path()], &[&format!("{bad} {wanted}")]);
        assert_has(summary(&anomalies[0]), &[words]);
    }
}

#[test]
fn a_run_of_bad_loads_is_one_anomaly_that_says_whether_it_goes_on() {
    let shop = Shop::daily(1, 40, |version, orders| match version {
        20..=22 => each(orders, in_cents),
        34.. => each(orders, |order| order.amount = None),
        _ => {}
    });
    let anomalies = assert_found(&[shop.path()], &["20-22 values amount", "34-now nulls amount"]);
    assert_has(summary(&anomalies[1]), &["still is"]);
    assert_found(&[shop.path(), "--since", "23"], &["34-now nulls amount"]);
    assert_found(&[shop.path(), "--since", "2d"], &["34-now nulls amount"]);
}

#[test]
fn the_group_that_holds_the_odd_rows_is_named() {
    let shop = Shop::daily(2, 30, |version, orders| {
        orders.iter_mut().filter(|order| version == 25 && order.region == "APAC").for_each(in_cents);
    });
    let anomalies = assert_found(&[shop.path()], &["25 values amount"]);
    assert_eq!(anomalies[0]["group"], "region = 'APAC'");
}

#[test]
fn a_weekend_s_rows_on_a_weekday_are_too_few() {
    let shop = Shop::daily(3, 45, |version, orders| {
        if version == 38 {
            *orders = orders.iter().step_by(2).cloned().collect();
        }
    });
    assert_found(&[shop.path()], &["38 volume"]);
}

#[test]
fn fixed_signs_need_no_history() {
    let mut shop = Shop::new(4);
    let mornings = Vec::from_iter(mornings(4));
    let days = Vec::from_iter(mornings.iter().map(|morning| shop.day(3, *morning)));
    for (orders, morning) in days.iter().zip(&mornings).take(3) {
        shop.append(orders, *morning);
    }
    shop.append(&days[2], mornings[2] + HOUR);
    shop.overwrite(&days[3], mornings[3]);
    let narrower = metadata(fields(&ORDERS.replace(", status string", "")), &[], json!({}));
    shop.fixture.commit([info("DROP COLUMNS", time::now()), narrower]);
    let anomalies = assert_found(&[shop.path()], &["4 repeated id", "5 emptied", "6 schema status"]);
    assert_has(summary(&anomalies[0]), &["v4 repeats v3"]);
    assert_has(summary(&anomalies[1]), &["This job otherwise appends."]);
}

#[test]
fn a_job_that_stopped_is_late_at_its_last_commit() {
    let mut shop = Shop::new(5);
    for (day, morning) in (1..=20).zip(mornings(24)) {
        let orders = shop.day(day, morning);
        shop.append(&orders, morning);
    }
    let anomalies = assert_found(&[shop.path(), "--since", "1h"], &["20-now late"]);
    assert_has(summary(&anomalies[0]), &["No load has come for 4 days"]);
}

#[test]
fn a_merge_is_judged_by_the_rows_that_it_changed() {
    let mut shop = Shop::new(6);
    let mut all = shop.orders(3000.0, days_ago(30), DAY);
    shop.append(&all, days_ago(30));
    for (version, morning) in (2..).zip(mornings(24)) {
        let mut new = shop.orders(80.0, morning, DAY);
        if version == 20 {
            each(&mut new[..40], |order| order.amount = None);
        }
        all.extend(new);
        shop.merge(&all, morning);
    }
    assert_found(&[shop.path()], &["20 nulls amount"]);
}

#[test]
fn a_job_that_always_overwrites_is_judged_by_its_new_rows() {
    let mut shop = Shop::new(7);
    for (version, morning) in (1..).zip(mornings(24)) {
        let orders = shop.orders(if version == 18 { 60.0 } else { 400.0 }, morning, DAY);
        shop.overwrite(&orders, morning);
    }
    assert_found(&[shop.path()], &["18 volume"]);
}

#[test]
fn a_stream_is_pooled_by_the_hour() {
    const STEP: i64 = HOUR / 6;
    let mut shop = Shop::new(8);
    let mut random = fastrand::Rng::with_seed(8);
    let start = time::now() - 240 * STEP;
    for version in 1..=240 {
        let usual = if (200..=217).contains(&version) { 4.0 } else { 20.0 + 40.0 * random.f64() };
        let orders = shop.orders(usual, start + version * STEP, STEP);
        shop.append(&orders, start + version * STEP);
    }
    let anomalies = found(&[shop.path()]);
    assert_eq!(anomalies.len(), 1, "{anomalies:#?}");
    assert_eq!(anomalies[0]["version"], 200);
    assert_has(summary(&anomalies[0]), &["arrived in an hour"]);
}
