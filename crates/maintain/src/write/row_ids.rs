//! Assigns fresh row ids to new files, for row tracking.

use std::borrow::Cow;

use deltaglass_core::model::Definition;
use deltaglass_core::model::row_tracking::assigns_row_ids;
use deltaglass_core::{Error, Result, error};
use deltaglass_table::Snapshot;
use deltaglass_table::log::raw::RawAdd;
use serde_json::{Value, json};

use super::actions::Action;

const DOMAIN: &str = "delta.rowTracking";
const BASE_ROW_ID: &str = "baseRowId";
const DEFAULT_VERSION: &str = "defaultRowCommitVersion";

fn number(json: &str, field: &str) -> Option<i64> {
    serde_json::from_str::<Value>(json).ok()?[field].as_i64()
}

fn unreadable() -> Error {
    error!(Corrupt, "the highest row id in the domain {DOMAIN} cannot be read or raised.")
}

/// The last row id that was handed out, or -1.
pub fn highest_row_id(snapshot: &Snapshot) -> Result<i64> {
    let mark = |configuration| number(configuration, "rowIdHighWaterMark").ok_or_else(unreadable);
    snapshot.domain(DOMAIN).map_or(Ok(-1), mark)
}

/// Returns the actions of the commit after `latest`, in which each new file has its range of fresh ids.
/// A new table has no `latest`.
pub(super) fn assigned<'a>(
    actions: &'a [Action],
    definition: &Definition,
    latest: Option<&Snapshot>,
) -> Result<Cow<'a, [Action]>> {
    let lacks_ids = |add: &RawAdd| add.get(BASE_ROW_ID).is_none_or(Value::is_null);
    let has_new_file = actions.iter().any(|action| matches!(action, Action::Add(add) if lacks_ids(&add.fields)));
    if !has_new_file || !assigns_row_ids(definition) {
        return Ok(actions.into());
    }
    let mut highest = latest.map_or(Ok(-1), highest_row_id)?;
    let version = latest.map_or(0, |latest| latest.version() + 1);
    let mut actions = actions.to_vec();
    for action in &mut actions {
        if let Action::Add(add) = action
            && lacks_ids(&add.fields)
        {
            let rows = add.fields.get("stats").and_then(|stats| number(stats.as_str()?, "numRecords"));
            add.fields.insert(BASE_ROW_ID.into(), highest.saturating_add(1).into());
            add.fields.insert(DEFAULT_VERSION.into(), version.into());
            highest = rows.and_then(|rows| highest.checked_add(rows)).ok_or_else(unreadable)?;
        }
    }
    actions.push(Action::Domain { name: DOMAIN, configuration: json!({ "rowIdHighWaterMark": highest }).to_string() });
    Ok(actions.into())
}
