//! Tests tables in an in-memory bucket. `tests/clouds` has the tests that need a real server.

mod account;
mod bad_replies;
mod budgets;
mod reading;
mod window;
mod writing;

use std::sync::LazyLock;

use serde_json::json;

use crate::support::bucket::Request;
use crate::support::*;

/// Versions 1 to 300 each add a file with one row, whose id is the version. Version 280 has a checkpoint.
static LONG: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
    let fixture = Fixture::defined("id long");
    for id in 1..=300 {
        let mut add = fixture.add(&format!("{id}.parquet"), "id long", &id.to_string());
        let stats =
            json!({ "numRecords": 1, "minValues": { "id": id }, "maxValues": { "id": id }, "nullCount": { "id": 0 } });
        add["add"]["stats"] = stats.to_string().into();
        fixture.commit([info("WRITE", days_ago(30) + id), add]);
        if id == 280 {
            fixture.writer().checkpoint().unwrap();
        }
    }
    let key = |file: std::path::PathBuf| file.strip_prefix(&fixture.root).unwrap().to_str().unwrap().replace('\\', "/");
    contents(&fixture.root).into_iter().map(|(file, content)| (format!("t/{}", key(file)), content)).collect()
});

fn long_log() -> bucket::MemoryBucket {
    let bucket = bucket::MemoryBucket::new();
    for (key, content) in LONG.iter() {
        bucket.write(key, content.clone());
    }
    bucket
}

/// A table of 60,000 files, none of which is there.
fn huge() -> bucket::MemoryBucket {
    let fixture = Fixture::defined("id long");
    let add = |at| json!({ "add": { "path": format!("{at}.parquet"), "size": 1, "dataChange": true } });
    fixture.commit((0..60_000).map(add));
    bucket::MemoryBucket::of(&fixture.root)
}

fn is_get_of(request: &Request, ending: &str) -> bool {
    matches!(request, Request::Get(key, _) if key.ends_with(ending))
}
