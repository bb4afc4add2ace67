//! What cannot be judged is never called well, and rows are read once and only where that is free.

use std::sync::Arc;

use deltaglass_anomalies::rules::Rules;
use deltaglass_anomalies::{Depth, Kind, Scanner};
use deltaglass_core::model::time;
use deltaglass_table::store::{Phase, StoreCall};
use deltaglass_table::table::Update;
use parking_lot::Mutex;

use super::*;
use crate::support::bucket::MemoryBucket;
use crate::support::shop::{Shop, mornings};

fn delete_data_files(shop: &Shop, versions: std::ops::RangeInclusive<u64>) {
    versions.for_each(|version| std::fs::remove_file(shop.fixture.root.join(format!("{version}.parquet"))).unwrap());
}

#[test]
fn a_short_history_is_not_enough_to_tell() {
    let said = refusal(&["anomalies", Shop::daily(1, 3, |_, _| {}).path()]);
    assert_has(&said, &["there is not enough to tell", "A --rule needs no history."]);
}

#[test]
fn loads_without_their_files_are_named_and_judged_by_the_log() {
    let shop = Shop::daily(2, 30, |version, orders| {
        orders.iter_mut().filter(|_| version == 18).for_each(|order| order.amount = None);
    });
    delete_data_files(&shop, 1..=20);
    let ran = run(&["anomalies", shop.path()]);
    assert_has(&ran.err, &["There is not enough to tell about", "data files were vacuumed or lost"]);
    assert_found(&[shop.path()], &["18 nulls amount"]);
}

#[test]
fn without_statistics_the_rows_tell_and_without_either_nothing_does() {
    let mut shop = Shop::new(3);
    shop.has_statistics = false;
    for (version, morning) in (1..).zip(mornings(30)) {
        let orders = shop.day(version, morning);
        shop.append(&orders[..if version == 25 { 20 } else { orders.len() }], morning);
    }
    assert_found(&[shop.path()], &["25 volume"]);
    delete_data_files(&shop, 1..=30);
    let ran = run(&["anomalies", shop.path()]);
    assert_eq!((ran.status, &*ran.out), (1, ""));
    assert_has(&ran.err, &["the log has no statistics", "not enough to tell"]);
}

#[test]
fn a_new_commit_costs_only_its_own_files() {
    let mut shop = Shop::daily(4, 20, |_, _| {});
    let read = Arc::new(Mutex::new(Vec::new()));
    let seen = read.clone();
    let table = shop.fixture.intercepted(move |call, phase, path| {
        if matches!((call, phase), (StoreCall::Open, Phase::Before)) && path.ends_with(".parquet") {
            seen.lock().push(path.to_owned());
        }
        Ok(())
    });
    let mut scanner = Scanner::default();
    let mut files_read = |table| {
        scanner.scan(table, Depth::Recent, &Rules::default(), &quiet()).unwrap();
        read.lock().drain(..).unique().collect_vec()
    };
    assert_eq!(files_read(&table).len(), 20);
    let orders = shop.day(20, time::now());
    shop.append(&orders, time::now());
    let Update::Extended(longer) = table.extend(&quiet()).unwrap() else { panic!("the commit was not seen") };
    assert_eq!(files_read(&longer), ["21.parquet"]);
}

#[test]
fn the_second_run_needs_no_data_file() {
    let shop = Shop::daily(5, 30, |version, orders| {
        orders.iter_mut().filter(|_| version == 25).for_each(|order| order.status.make_ascii_uppercase());
    });
    let home = tempfile::tempdir().unwrap();
    let first = found_in(home.path(), &[shop.path()]);
    assert_eq!(outline(&first), ["25 values status"]);
    delete_data_files(&shop, 1..=30);
    assert_eq!(found_in(home.path(), &[shop.path()]), first);
}

#[test]
fn a_bucket_s_rows_wait_to_be_asked_for() {
    let shop = Shop::daily(6, 30, |version, orders| match version {
        20 => orders.truncate(20),
        25 => orders.iter_mut().for_each(|order| order.status.make_ascii_uppercase()),
        _ => {}
    });
    let bucket = MemoryBucket::of(&shop.fixture.root);
    let table = bucket.table();
    bucket.take_requests();
    let mut scanner = Scanner::default();
    let mut scan = |depth| scanner.scan(&table, depth, &Rules::default(), &quiet()).unwrap();
    let kinds = |report: &deltaglass_anomalies::Report| report.anomalies.iter().map(|own| own.kind).collect_vec();

    let report = scan(Depth::usual(&table));
    assert!(!format!("{:?}", bucket.take_requests()).contains(".parquet"));
    assert_eq!(kinds(&report), [Kind::Volume]);
    assert_has(&report.unread.sentence().unwrap(), &["Only the log was judged for 30 loads.", "KB to read"]);
    assert_eq!(kinds(&scan(Depth::All)), [Kind::Values, Kind::Volume]);
}
