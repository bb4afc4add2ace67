//! A reply with the wrong bytes fails at most the read that met it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use deltaglass_core::{ErrorKind, Result};
use deltaglass_table::Table;

use crate::support::bucket::{MemoryBucket, Quirks};
use crate::support::*;

const ROWS: [&str; 3] = ["3,Cy", "4,Di", "5,Ed"];
const CORRUPTIONS: [fn(&mut Vec<u8>); 3] =
    [|content| content.truncate(50), |content| content.extend(b"{}\n"), |content| content.fill(b'x')];

/// The table's log starts at a checkpoint of version 3, so every log file is needed.
fn bucket() -> MemoryBucket {
    let fixture = Fixture::people();
    let last = std::fs::read(fixture.log_file(4)).unwrap();
    std::fs::remove_file(fixture.log_file(4)).unwrap();
    fixture.writer().checkpoint().unwrap();
    std::fs::write(fixture.log_file(4), last).unwrap();
    for version in 0..3 {
        std::fs::remove_file(fixture.log_file(version)).unwrap();
    }
    MemoryBucket::of(&fixture.root)
}

fn read(bucket: &MemoryBucket) -> Result<Vec<String>> {
    rows_of(&Table::load(bucket.store(), &quiet())?.latest()?)
}

fn corrupt(bucket: &MemoryBucket, ending: &'static str, corrupt: fn(&mut Vec<u8>)) {
    bucket.corrupt(move |key, content| {
        if key.ends_with(ending) {
            corrupt(content);
        }
    });
}

#[test]
fn a_bad_reply_does_not_stay_in_the_cache() {
    for ending in ["4.json", "checkpoint.parquet"] {
        for damage in CORRUPTIONS {
            let bucket = bucket();
            corrupt(&bucket, ending, damage);
            assert!(read(&bucket).is_err(), "{ending}");
            bucket.take_requests();
            assert_eq!(read(&bucket).unwrap(), ROWS, "{ending}");
        }
    }
}

#[test]
fn a_bad_footer_does_not_stay_in_memory() {
    for damage in CORRUPTIONS {
        let bucket = bucket();
        let latest = bucket.table().latest().unwrap();
        corrupt(&bucket, "e.parquet", damage);
        assert!(rows_of(&latest).is_err());
        bucket.take_requests();
        assert_eq!(rows_of(&latest).unwrap(), ROWS);
    }
}

#[test]
fn a_reply_of_the_wrong_length_is_no_damage_to_the_table() {
    let bucket = bucket();
    corrupt(&bucket, "4.json", |content| content.truncate(50));
    assert_eq!(read(&bucket).unwrap_err().kind, ErrorKind::Unreachable);
}

#[test]
fn a_reply_that_parses_is_still_checked_against_its_md5() {
    fn name_another_file(content: &mut Vec<u8>) {
        *content = String::from_utf8_lossy(content).replace("e.parquet", "a.parquet").into();
    }
    let with_md5 = || {
        let bucket = bucket();
        bucket.set_quirks(Quirks { has_md5_etags: true, ..Quirks::default() });
        bucket
    };

    let once = with_md5();
    let is_first = AtomicBool::new(true);
    once.corrupt(move |key, content| {
        if key.ends_with("4.json") && is_first.swap(false, Relaxed) {
            name_another_file(content);
        }
    });
    assert_eq!(read(&once).unwrap(), ROWS);

    let for_a_while = with_md5();
    corrupt(&for_a_while, "4.json", name_another_file);
    for_a_while.table();
    for_a_while.take_requests();
    assert_eq!(read(&for_a_while).unwrap(), ROWS);
}
