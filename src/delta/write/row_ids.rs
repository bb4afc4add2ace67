//! Row tracking: fresh ids for new files, and the ids of rows that move to one.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{DataType, Int64Type};
use serde_json::{Value, json};

use super::actions::Action;
use crate::delta::log::raw::RawAdd;
use crate::delta::model::definition::Definition;
use crate::delta::model::schema::{Column, Kind};
use crate::delta::{Result, Snapshot, error};

pub const ROW_TRACKING: &str = "rowTracking";
pub const ROW_TRACKING_SUSPENDED: &str = "delta.rowTrackingSuspended";
const DOMAIN: &str = "delta.rowTracking";
const BASE_ROW_ID: &str = "baseRowId";
const DEFAULT_VERSION: &str = "defaultRowCommitVersion";

/// Whether every new file must have row ids.
pub fn assigns_row_ids(definition: &Definition) -> bool {
    definition.protocol.has(ROW_TRACKING) && !definition.is_on(ROW_TRACKING_SUSPENDED)
}

/// The hidden columns in which a row keeps its id and its commit version, if the table has them.
pub fn materialized(definition: &Definition) -> Option<[Column; 2]> {
    let column = |what: &str| {
        let name = definition.property(&format!("delta.rowTracking.materializedRow{what}ColumnName"))?;
        Some(Column::plain(name, Kind::Simple(DataType::Int64)))
    };
    assigns_row_ids(definition).then_some([column("Id")?, column("CommitVersion")?])
}

/// The ids and commit versions of some rows of a file: those that it stores, or else those that its `add` implies.
pub fn stable(stored: &[ArrayRef], positions: impl Iterator<Item = u64>, add: &RawAdd) -> [ArrayRef; 2] {
    let [base, version] = [BASE_ROW_ID, DEFAULT_VERSION].map(|field| add.get(field).and_then(Value::as_i64));
    let ids = stored[0].as_primitive::<Int64Type>().iter().zip(positions);
    let ids: Int64Array = ids.map(|(id, position)| id.or_else(|| base?.checked_add_unsigned(position))).collect();
    let versions: Int64Array = stored[1].as_primitive::<Int64Type>().iter().map(|own| own.or(version)).collect();
    [Arc::new(ids), Arc::new(versions)]
}

/// The actions of the commit after `latest`, in which each new file has its range of fresh ids.
pub(super) fn assigned<'a>(actions: &'a [Action], latest: &Snapshot) -> Result<Cow<'a, [Action]>> {
    let lacks_ids = |add: &RawAdd| add.get(BASE_ROW_ID).is_none_or(Value::is_null);
    let has_new_file = actions.iter().any(|action| matches!(action, Action::Add(add) if lacks_ids(&add.fields)));
    if !has_new_file || !assigns_row_ids(&latest.definition) {
        return Ok(actions.into());
    }
    let number = |json: &str, field: &str| serde_json::from_str::<Value>(json).ok()?[field].as_i64();
    let unreadable = || error!(Corrupt, "the highest row id in the domain {DOMAIN} cannot be read or raised.");
    let mut highest = match latest.domain(DOMAIN) {
        Some(configuration) => number(configuration, "rowIdHighWaterMark").ok_or_else(unreadable)?,
        None => -1,
    };
    let mut actions = actions.to_vec();
    for action in &mut actions {
        if let Action::Add(add) = action
            && lacks_ids(&add.fields)
        {
            let rows = add.fields.get("stats").and_then(|stats| number(stats.as_str()?, "numRecords"));
            add.fields.insert(BASE_ROW_ID.into(), highest.saturating_add(1).into());
            add.fields.insert(DEFAULT_VERSION.into(), (latest.version() + 1).into());
            highest = rows.and_then(|rows| highest.checked_add(rows)).ok_or_else(unreadable)?;
        }
    }
    actions.push(Action::Domain { name: DOMAIN, configuration: json!({ "rowIdHighWaterMark": highest }).to_string() });
    Ok(actions.into())
}
