//! Checks on the files that a restore brings back.

use deltaglass_core::model::row_tracking::assigns_row_ids;
use deltaglass_core::{Error, Progress, Result, error};
use deltaglass_query::analysis::inventory::AddedFiles;
use deltaglass_query::rows::{Access, FileReader};
use deltaglass_table::log::raw;
use deltaglass_table::table::availability::require_present;
use deltaglass_table::{FileId, Snapshot};
use rayon::prelude::*;
use serde_json::Value;

use crate::FEW_FILES;
use crate::write::actions::{Action, Add};

fn refusal(cause: Error) -> Error {
    cause.context("cannot restore")
}

/// Checks that a sample of the files exists, which is enough to detect most vacuumed versions.
pub fn spot_check(target: &Snapshot, coming: &[FileId], progress: &Progress) -> Result<()> {
    let sample = coming.iter().step_by(coming.len().div_ceil(FEW_FILES).max(1));
    let paths: Vec<&str> = sample.map(|&id| &*target.file(id).path).collect();
    for found in target.table.store.stat_all(&paths, progress).map_err(refusal)? {
        if found.map_err(refusal)?.is_none() {
            // This counts and names all that are missing.
            return require_present(target, target.files(), progress).map_err(refusal);
        }
    }
    Ok(())
}

/// The commit repeats this check. Here it spares the user a plan that cannot be applied, and covers a plan for Spark.
pub fn check_vacuums(latest: &Snapshot, coming: &[FileId]) -> Result<()> {
    let mut paths = Vec::new();
    for file in coming.iter().map(|&id| latest.file(id)) {
        paths.push(file.path.to_string());
        paths.extend(file.vector_path());
    }
    let arrivals = AddedFiles { paths, planned_on: latest.version(), written_since: latest.table.store.now() };
    arrivals.check_log(latest).map_err(refusal)
}

/// Checks that every file of the target exists, and that those which come back can be opened.
pub fn check_files(target: &Snapshot, coming: &[FileId], progress: &Progress) -> Result<()> {
    require_present(target, target.files(), progress).map_err(refusal)?;
    let schema = target.definition.schema().map_err(refusal)?;
    progress.begin("Checking the files", coming.len() as u64);
    target.table.expect(coming.iter().copied(), progress);
    let check = |&id: &FileId| {
        FileReader::open(&target.table.store, target.file(id), &schema, Access::Scan, progress)?.deleted()?;
        progress.advance(1)
    };
    coming.par_iter().try_for_each(check).map_err(refusal)
}

/// The row id counter restarts when row tracking is added again, so older ids may be in use.
pub fn check_row_ids(latest: &Snapshot, target: &Snapshot, coming: &[FileId]) -> Result<()> {
    let lapsed =
        |commit_index| latest.table.commit(commit_index).definition.as_ref().is_ok_and(|table| !assigns_row_ids(table));
    let needs_ids = !coming.is_empty() && assigns_row_ids(&latest.definition);
    if needs_ids && target.commit_index.until(latest.commit_index).any(lapsed) {
        return Err(no_row_ids(target));
    }
    Ok(())
}

fn no_row_ids(target: &Snapshot) -> Error {
    refusal(error!(
        Unsupported,
        "version {} is older than the table's rowTracking, so its rows have no ids.",
        target.version(),
        hint = "Use Spark."
    ))
}

/// Builds the actions that bring files back. They have row ids if and only if the latest version assigns them.
pub fn adds(latest: &Snapshot, target: &Snapshot, coming: &[FileId], progress: &Progress) -> Result<Vec<Action>> {
    let needs_ids = assigns_row_ids(&latest.definition);
    let mut actions = Vec::new();
    for mut fields in raw::adds(&latest.table.store, &latest.table.index, coming, progress)? {
        if !needs_ids {
            fields.shift_remove("baseRowId");
            fields.shift_remove("defaultRowCommitVersion");
        } else if fields.get("baseRowId").is_none_or(Value::is_null) {
            return Err(no_row_ids(target));
        }
        actions.push(Action::Add(Add { fields, data_change: true }));
    }
    Ok(actions)
}
