//! The vacuums that a log records, and the files that each of them can have deleted.

use deltaglass_core::model::definition::plain_text;
use deltaglass_core::model::time::{DAY, HOUR};
use hashbrown::HashMap;
use serde_json::Value;

use super::{Commit, CommitIndex, Index};

pub const START: &str = "VACUUM START";
pub const END: &str = "VACUUM END";
/// This parameter pairs deltaglass's own start and end commits, so that concurrent vacuums cannot end each other.
pub const ID: &str = "vacuumId";
/// This parameter of an end commit says that a bucket never confirmed the last delete, which may yet arrive.
pub const UNCONFIRMED: &str = "lastDeleteUnconfirmed";

/// A start without an end counts as a running vacuum for this long.
pub const OPEN_FOR: i64 = DAY;
/// A signed request is good for a quarter of an hour.
const REQUEST_LIFE: i64 = HOUR / 4;
/// The clocks of two writers may differ by this much.
const CLOCK_MARGIN: i64 = HOUR;

pub struct VacuumRun {
    /// The index of the start commit.
    pub commit_index: CommitIndex,
    /// The index of the end commit, or of the start commit if there is no end.
    pub last_index: CommitIndex,
    /// The vacuum may be deleting until this time.
    pub open_until: i64,
    started: i64,
    /// The retention is `None` if the commit does not record one.
    retention: Option<i64>,
    table_retention: i64,
}

/// What the log says of a path. A greater value overrides a lesser one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathStatus {
    Unnamed,
    /// `at` is the earliest time by which any engine dates that removal.
    Removed {
        commit_index: CommitIndex,
        at: i64,
    },
    Live,
}

impl VacuumRun {
    fn starting_at(commit_index: CommitIndex, commit: &Commit, now: i64) -> Self {
        let parameters = parameters_of(commit);
        let millis = |key: &str| plain_text(&parameters[key]).parse::<i64>().ok();
        // Spark forgets a removal after the table's retention, even if the vacuum is given a longer one.
        let retentions = [millis("specifiedRetentionMillis"), millis("defaultRetentionMillis")];
        let table_retention = commit.definition.as_ref().ok().and_then(|table| table.spark_file_retention().ok());
        Self {
            commit_index,
            last_index: commit_index,
            open_until: time_of(commit, now).saturating_add(OPEN_FOR),
            started: commit.claimed_time().unwrap_or(commit.time),
            retention: retentions.into_iter().flatten().min(),
            table_retention: table_retention.unwrap_or(0),
        }
    }

    /// Whether it can delete a file that nothing has needed since this time.
    pub fn reaches(&self, unused_since: i64) -> bool {
        let cutoff = self.started.saturating_sub(self.retention.unwrap_or(self.table_retention));
        unused_since < cutoff.saturating_add(CLOCK_MARGIN)
    }

    /// Whether it can be the reason why a file is missing.
    pub fn explains(&self, status: PathStatus) -> bool {
        match status {
            PathStatus::Removed { commit_index, at } => {
                commit_index < self.commit_index && (self.retention.is_none() || self.reaches(at))
            }
            PathStatus::Unnamed | PathStatus::Live => false,
        }
    }
}

/// Returns the vacuums, oldest first. An end whose start is not in the log counts as a whole run.
pub fn runs(index: &Index, now: i64) -> Vec<VacuumRun> {
    let mut runs = Vec::new();
    // Other engines give no id, so an end of theirs closes every start of theirs.
    let mut open: HashMap<Option<String>, Vec<VacuumRun>> = HashMap::new();
    for (commit_index, commit) in index.commits.numbered() {
        let Some(operation @ (START | END)) = commit.operation() else { continue };
        let parameters = parameters_of(commit);
        let id = parameters[ID].as_str().map(String::from);
        if operation == START {
            open.entry(id).or_default().push(VacuumRun::starting_at(commit_index, commit, now));
            continue;
        }
        let is_unconfirmed = plain_text(&parameters[UNCONFIRMED]) == "true";
        let open_until = if is_unconfirmed { time_of(commit, now).saturating_add(REQUEST_LIFE) } else { i64::MIN };
        let closed = open.remove(&id).unwrap_or_else(|| vec![VacuumRun::starting_at(commit_index, commit, now)]);
        runs.extend(closed.into_iter().map(|run| VacuumRun { last_index: commit_index, open_until, ..run }));
    }
    runs.extend(open.into_values().flatten());
    runs.sort_by_key(|run| run.commit_index);
    runs
}

fn parameters_of(commit: &Commit) -> Value {
    commit.info_json()["operationParameters"].clone()
}

/// A time in the future would hold a start open for as long as the writer's clock is wrong.
fn time_of(commit: &Commit, now: i64) -> i64 {
    commit.claimed_time().filter(|&time| time <= now).unwrap_or(commit.file.modified)
}

/// Returns the status, in the latest version, of each of these data files and deletion-vector files.
pub fn statuses<'a>(index: &Index, paths: impl Iterator<Item = &'a str>) -> HashMap<&'a str, PathStatus> {
    let mut statuses: HashMap<&str, PathStatus> = paths.map(|path| (path, PathStatus::Unnamed)).collect();
    for (file, life) in index.files.iter().zip(index.lives.iter()) {
        let status = match life.died() {
            None => PathStatus::Live,
            Some(commit_index) => PathStatus::Removed { commit_index, at: index.commits[commit_index].time },
        };
        for path in [Some(&*file.path), file.vector_path().as_deref()].into_iter().flatten() {
            if let Some(known) = statuses.get_mut(path) {
                *known = status.max(*known);
            }
        }
    }
    for (removed_in, removal) in index.removals.iter() {
        let vector_path = removal.vector.as_ref().and_then(|vector| vector.path().ok()?);
        for path in [Some(&*removal.path), vector_path.as_deref()].into_iter().flatten() {
            if let Some(PathStatus::Removed { commit_index, at }) = statuses.get_mut(path)
                && commit_index == removed_in
            {
                // Spark dates a removal that has no time to 1970.
                *at = removal.deleted_at.unwrap_or(0).min(*at);
            }
        }
    }
    statuses
}
