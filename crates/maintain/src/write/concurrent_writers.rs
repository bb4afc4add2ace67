//! A table's other writers, and what they make unsafe. docs/buckets.md lists who is safe beside whom.

use deltaglass_core::model::time::DAY;
use deltaglass_core::{Result, bail, words};
use deltaglass_table::bucket::Cloud;
use deltaglass_table::{Commit, Table};

/// A commit is recent if it is this young, or among this many of the newest that others made.
const RECENT_AGE: i64 = 30 * DAY;
const RECENT_COMMITS: usize = 20;
/// Unity Catalog keeps its managed tables under a folder of this name.
const UNITY_STORAGE: &str = "__unitystorage";

/// Returns the reason, if any, why a commit is safe only while no other writer runs.
pub fn hazard(table: &Table) -> Option<String> {
    other_writers_on_s3(table).find_map(|(commit, engine)| {
        let habit = match engine {
            Engine::Deltaglass | Engine::ConditionalDeltaRs => return None,
            Engine::Spark => "checks that a version is free and then writes it",
            Engine::Databricks => "commits through a service of its own",
            Engine::Other(_) => "is not known to commit with a conditional write",
        };
        let name = engine.name();
        Some(format!(
            "{name} wrote version {}. On S3 it {habit}, so it can overwrite a commit that deltaglass makes at the \
             same moment, and neither would notice.",
            commit.version
        ))
    })
}

/// Works like [`hazard`] for a commit that Spark makes. The cluster is taken to be the one that writes the table.
pub fn hazard_on_spark(table: &Table) -> Option<String> {
    let (commit, engine) =
        other_writers_on_s3(table).find(|(_, engine)| !matches!(engine, Engine::Spark | Engine::Databricks))?;
    Some(format!(
        "{} wrote version {}. On S3, Spark can overwrite a commit that another engine makes at the same moment, and \
         neither would notice.",
        engine.name(),
        commit.version
    ))
}

/// Yields nothing where a catalog commits, or on another cloud, which refuses every writer a version that is taken.
fn other_writers_on_s3(table: &Table) -> impl Iterator<Item = (&Commit, Engine)> {
    let is_exposed = table.root().as_url().is_some_and(|url| url.cloud == Cloud::S3) && !table.store.follows_catalog();
    is_exposed.then(|| recent_writers(table)).into_iter().flatten()
}

/// Fails for a Databricks table. A shallow clone there leaves a trace only in the catalog, which its own vacuum asks.
pub fn check_clones_are_known(table: &Table) -> Result<()> {
    let url = table.root().as_url();
    // A folder on a disk that no catalog names is a copy.
    if url.is_none() && table.store.catalog_name().is_none() {
        return Ok(());
    }
    let sign = if table.store.is_in_databricks_catalog() {
        "it is in Databricks' catalog".into()
    } else if url.is_some_and(|url| url.key.split('/').any(|folder| folder == UNITY_STORAGE)) {
        "it is in Unity Catalog's own storage".into()
    } else if let Some((commit, _)) = recent_writers(table).find(|(_, engine)| *engine == Engine::Databricks) {
        format!("Databricks wrote version {}", commit.version)
    } else {
        return Ok(());
    };
    bail!(
        Unsupported,
        "{sign}, and only the catalog knows which shallow clones read its files.",
        hint = "Vacuum it on Databricks, which keeps those files."
    )
}

/// Yields the recent commits of other engines, newest first.
fn recent_writers(table: &Table) -> impl Iterator<Item = (&Commit, Engine)> {
    let since = table.store.now().saturating_sub(RECENT_AGE);
    let writers = table.index.commits.iter().rev().map(|commit| (commit, Engine::of(commit)));
    let others = writers.filter(|(_, engine)| *engine != Engine::Deltaglass).enumerate();
    others.take_while(move |(nth, (commit, _))| *nth < RECENT_COMMITS || commit.time >= since).map(|(_, found)| found)
}

#[derive(Clone, PartialEq, Eq)]
enum Engine {
    Deltaglass,
    /// This is delta-rs from 1.0 on. Earlier versions locked with DynamoDB or wrote unguarded.
    ConditionalDeltaRs,
    Spark,
    Databricks,
    Other(String),
}

impl Engine {
    /// The name is fit to start a sentence.
    fn name(&self) -> &str {
        match self {
            Self::Deltaglass => "deltaglass",
            Self::ConditionalDeltaRs => "delta-rs",
            Self::Spark => "Spark",
            Self::Databricks => "Databricks",
            Self::Other(name) => name,
        }
    }

    fn of(commit: &Commit) -> Self {
        let info = commit.info_json();
        let Some(name) = info["engineInfo"].as_str().or(info["clientVersion"].as_str()) else {
            return match info["clusterId"].as_str() {
                Some(cluster) if cluster.starts_with("trino") => Self::Other("Trino".into()),
                // Before Delta 1.1, Databricks was known only by these.
                _ if info["notebook"]["notebookId"].is_string() || info["job"]["jobId"].is_string() => Self::Databricks,
                _ => Self::Other("An engine that does not name itself".into()),
            };
        };
        let lower = name.to_lowercase();
        if lower.starts_with("deltaglass/") {
            Self::Deltaglass
        } else if delta_rs_major(&lower).is_some_and(|major| major >= 1) {
            Self::ConditionalDeltaRs
        } else if lower.contains("databricks") {
            Self::Databricks
        } else if lower.starts_with("apache-spark") {
            Self::Spark
        } else {
            Self::Other(format!("The engine {}", words::printable(&words::clipped(name, 80))))
        }
    }
}

/// Parses the major version from `delta-rs:py-1.2.0`, `delta-rs:1.1.2` or `delta-rs.0.17.1`.
fn delta_rs_major(name: &str) -> Option<u64> {
    let version = name.strip_prefix("delta-rs")?.strip_prefix([':', '.'])?;
    version.trim_start_matches("py-").split('.').next()?.parse().ok()
}
