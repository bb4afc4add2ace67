//! Each job stays within a budget of requests.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use deltaglass_core::Progress;
use deltaglass_core::model::At;
use deltaglass_maintain::vacuum::{self, Vacuum};
use deltaglass_query::analysis::doctor;
use deltaglass_query::analysis::inventory::{Depth, Inventory};
use deltaglass_query::rows::{Pager, RowSource};
use deltaglass_table::store::Phase;
use deltaglass_table::table::Update;
use deltaglass_table::table::availability::Availability;
use deltaglass_table::table::watch::Watch;
use deltaglass_table::{LogRange, Table};
use itertools::Itertools;
use parquet::file::properties::WriterProperties;

use super::{huge, is_get_of, long_log};
use crate::support::bucket::{MemoryBucket, Quirks, Reply, Request};
use crate::support::*;

#[track_caller]
fn assert_within(bucket: &MemoryBucket, budget: usize) -> Vec<Request> {
    let requests = bucket.take_requests();
    assert!(requests.len() <= budget, "{} requests, of {budget}: {requests:#?}", requests.len());
    requests
}

#[test]
fn a_version_needs_only_its_checkpoint_and_the_commits_after_it() {
    let bucket = long_log();
    let newest = Table::load_for(bucket.store(), LogRange::Newest(1), &quiet()).unwrap();
    assert_eq!(newest.latest().unwrap().totals().rows(), Some(300));
    assert_eq!(query_table(&newest, "SELECT count(*) FROM t").unwrap(), "300");
    // The requests are for `_last_checkpoint`, a listing, the checkpoint, and versions 280 to 300.
    assert_within(&bucket, 24);

    let early = Table::load_for(bucket.store(), LogRange::at(At::Version(2)), &quiet()).unwrap();
    assert_within(&bucket, 4);
    assert_eq!(rows_of(&early.snapshot_at(At::Version(2)).unwrap()).unwrap(), ["1", "2"]);
}

#[test]
fn a_table_that_was_read_in_part_reads_the_rest_when_a_query_needs_it() {
    let newest = Table::load_for(long_log().store(), LogRange::Newest(1), &quiet()).unwrap();
    assert!(newest.is_partial);
    assert_eq!(query_table(&newest, "SELECT sum(id) FROM t VERSION AS OF 4").unwrap(), "10");
    assert_eq!(query_table(&newest, "SELECT count(*) FROM (DESCRIBE HISTORY t)").unwrap(), "301");
    assert_eq!(newest.current(&quiet()).unwrap().commit_count(), 301);
}

#[test]
fn the_newest_version_is_found_despite_a_bad_last_checkpoint_or_listing() {
    let damages: [fn(&MemoryBucket); 4] = [
        |bucket| bucket.set_quirks(Quirks { lists_nothing_after_an_offset: true, ..Quirks::default() }),
        |bucket| bucket.write("t/_delta_log/_last_checkpoint", r#"{"version":900}"#),
        |bucket| bucket.write("t/_delta_log/_last_checkpoint", "{"),
        |bucket| bucket.write("t/_delta_log/00000000000000000280.checkpoint.parquet", "damaged"),
    ];
    for damage in damages {
        let bucket = long_log();
        damage(&bucket);
        let latest = Table::load_for(bucket.store(), LogRange::Newest(1), &quiet()).unwrap().latest().unwrap();
        assert_eq!((latest.version(), latest.totals().rows()), (300, Some(300)));
    }
}

#[test]
fn a_log_is_fetched_once_and_then_comes_from_the_cache() {
    let bucket = long_log();
    let table = bucket.table();
    assert_eq!(query_table(&table, "SELECT id FROM t WHERE id = 123").unwrap(), "123");
    assert!(assert_within(&bucket, 304).iter().map(|request| format!("{request:?}")).all_unique());

    assert_eq!(query_table(&bucket.table(), "SELECT id FROM t WHERE id = 7").unwrap(), "7");
    assert_within(&bucket, 2);
}

#[test]
fn commits_and_data_files_are_fetched_many_at_once() {
    let bucket = long_log();
    // No reply comes until `count` requests of its kind are waiting.
    let together = |ending: &'static str, count: usize| {
        bucket.set_hook(move |requests, at, _| {
            let sent = requests.iter().filter(|request| is_get_of(request, ending)).count();
            if is_get_of(&requests[at], ending) && sent < count { Reply::Held } else { Reply::Normal }
        });
    };
    let progress = quiet();
    progress.cancel();
    let progress = progress.with_grace(std::time::Duration::from_secs(120));
    together(".json", 60);
    let latest = Table::load(bucket.store(), &progress).unwrap().latest().unwrap();
    together(".parquet", 16);
    let page = Pager::new(&latest, &progress).unwrap().page(100..200, &[0], &progress).unwrap();
    assert_eq!(lines_of(&page.batch), (101..=200).map(|id| id.to_string()).collect_vec());
    assert_within(&bucket, 100);
}

#[test]
fn a_page_of_a_big_file_takes_a_few_requests_however_many_columns_it_has() {
    let columns = (0..8).map(|at| format!("c{at} long")).join(", ");
    let values = (0..8).map(|at| format!("value * {} AS c{at}", 1_000_003 * at + 1)).join(", ");
    let rows = generated(&values, 300_000);
    let layout = || WriterProperties::builder().set_dictionary_enabled(false).set_max_row_group_row_count(Some(50_000));
    let unindexed = layout().set_statistics_enabled(parquet::file::properties::EnabledStatistics::Chunk);
    for (layout, most_bytes) in [(layout(), 2 << 20), (unindexed.set_offset_index_disabled(true), 4 << 20)] {
        let fixture = Fixture::defined(&columns);
        fixture.commit([fixture.add_with_layout("big.parquet", &rows, layout)]);
        let bucket = MemoryBucket::of(&fixture.root);
        let pager = Pager::new(&bucket.table().latest().unwrap(), &quiet()).unwrap();
        bucket.take_requests();
        let page = pager.page(170_000..170_100, &Vec::from_iter(0..8), &quiet()).unwrap();
        assert_eq!(lines_of(&page.batch), lines_of(&rows.slice(170_000, 100)));
        let length = |request: &Request| if let Request::Get(_, range) = request { range.end - range.start } else { 0 };
        assert!(assert_within(&bucket, 9).iter().map(length).sum::<u64>() < most_bytes);
        pager.page(170_100..170_200, &[0, 7], &quiet()).unwrap();
        assert_within(&bucket, 0);
    }
}

#[test]
fn one_listing_serves_availability_storage_vacuum_and_the_doctor() {
    let bucket = long_log();
    bucket.remove("t/7.parquet");
    let table = bucket.table();
    bucket.take_requests();
    assert_eq!(Vec::from_iter(Availability::check(&table, &quiet()).unwrap().missing.values()), ["7.parquet"]);
    Vacuum::plan(&vacuum::inventory(&table, &quiet()).unwrap(), None, &quiet()).unwrap();
    assert_eq!(assert_within(&bucket, 1), [Request::List("t/".into())]);
    assert_eq!(Inventory::take(&table.latest().unwrap(), Depth::Everything, &quiet()).unwrap().lost, ["7.parquet"]);
    let codes = doctor::examine(&table, &quiet()).unwrap().into_iter().map(|finding| finding.code).collect_vec();
    assert!(codes.contains(&"missing-file") && codes.contains(&"files-sampled"), "{codes:?}");
    assert!(!assert_within(&bucket, 12).contains(&Request::List("t/".into())));
}

#[test]
fn a_listing_that_began_beside_the_log_counts_only_if_the_last_commit_is_older() {
    for (has_new_commit, listings) in [(false, 1), (true, 2)] {
        let fixture = Fixture::people();
        set_time(&fixture.log_file(4), days_ago(9));
        let bucket = MemoryBucket::of(&fixture.root);
        let add = fixture.add("f.parquet", ID_NAME, "6,Flo").to_string();
        let (writer, is_listed) = (bucket.clone(), AtomicBool::new(false));
        // The commit lands between the two listings.
        bucket.set_hook(move |requests, at, phase| {
            if requests[at] != Request::List("t/".into()) {
                return if is_listed.load(SeqCst) { Reply::Normal } else { Reply::Held };
            }
            if phase == Phase::After && has_new_commit && !is_listed.load(SeqCst) {
                writer.write("t/f.parquet", "rows");
                writer.write("t/_delta_log/00000000000000000005.json", add.clone());
            }
            is_listed.fetch_or(phase == Phase::After, SeqCst);
            Reply::Normal
        });
        let table = Table::load_for(bucket.store(), LogRange::WholeAndFiles, &quiet()).unwrap();
        assert_eq!(table.latest_version(), 4 + u64::from(has_new_commit));
        assert!(Availability::check(&table, &quiet()).unwrap().missing.is_empty());
        let is_listing = |request: &Request| *request == Request::List("t/".into());
        assert_eq!(bucket.take_requests().into_iter().filter(is_listing).count(), listings);
    }
}

#[test]
fn a_huge_table_is_listed_only_on_request() {
    let bucket = huge();
    let table = bucket.table();
    bucket.take_requests();
    let state =
        |lists| Availability::check_if_cheap(&table, lists, &quiet()).unwrap().state_name(&table, table.last_index());
    assert_eq!(state(false), "unchecked");
    assert_within(&bucket, 0);
    assert_eq!(state(true), "data-missing");
}

#[test]
fn watching_asks_only_for_the_next_version() {
    let bucket = MemoryBucket::of(&Fixture::people().root);
    let mut watch = Watch::new(bucket.table(), Default::default());
    let next = "t/_delta_log/00000000000000000005.json";
    let writer = bucket.clone();
    bucket.set_hook(move |_, at, phase| {
        if (at, phase) == (0, Phase::After) {
            writer.write(next, info("WRITE", days_ago(0)).to_string());
        }
        Reply::Normal
    });
    let Update::Extended(table) = watch.next(&Progress::default()).unwrap() else { panic!("it was read again") };
    assert_eq!(table.latest_version(), 5);
    assert_eq!(assert_within(&bucket, 6)[..2], [Request::Head(next.into()), Request::Head(next.into())]);
}
