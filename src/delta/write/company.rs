//! Whether a table's other writers honour a conditional write. docs/buckets.md lists who is safe beside whom.

use crate::delta::Table;
use crate::delta::bucket::Cloud;
use crate::delta::log::Commit;
use crate::delta::model::time::DAY;

/// A commit is recent if it is this young, or among this many of the newest that others made.
const RECENT_AGE: i64 = 30 * DAY;
const RECENT_COMMITS: usize = 20;

/// Why a commit is safe only while no other writer runs, if that is so.
pub fn hazard(table: &Table) -> Option<String> {
    if table.root().as_url()?.cloud != Cloud::S3 {
        return None;
    }
    let since = table.store.now().saturating_sub(RECENT_AGE);
    let of_others = table.index.commits.iter().rev().map(|commit| (commit, Engine::of(commit)));
    for (nth, (commit, engine)) in of_others.filter(|(_, engine)| *engine != Engine::Deltaglass).enumerate() {
        let name = match engine {
            _ if nth >= RECENT_COMMITS && commit.time < since => break,
            Engine::Spark => "Spark",
            Engine::Databricks => "Databricks",
            Engine::Deltaglass | Engine::Other => continue,
        };
        return Some(format!(
            "{name} wrote version {}. On S3 it checks that a version is free and then writes it, so it can overwrite \
             a commit that deltaglass makes at the same moment, and neither would notice.",
            commit.version
        ));
    }
    None
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Engine {
    Deltaglass,
    Spark,
    Databricks,
    Other,
}

impl Engine {
    fn of(commit: &Commit) -> Self {
        let info = commit.info_json();
        let has = |field: &str| !info[field].is_null();
        match info["engineInfo"].as_str().map(str::to_lowercase) {
            Some(name) if name.starts_with("deltaglass") => Self::Deltaglass,
            Some(name) if name.contains("databricks") => Self::Databricks,
            Some(name) if name.contains("spark") => Self::Spark,
            // Before Delta 1.1, Spark did not name itself. delta-rs then gave a `clientVersion`.
            None if has("isBlindAppend") && !has("clientVersion") => Self::Spark,
            _ => Self::Other,
        }
    }
}
