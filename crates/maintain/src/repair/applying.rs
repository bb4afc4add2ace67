//! Writes a repair: its new files, its commit, its checkpoint, and last the moves out of the log.
//!
//! Each step leaves the table no worse than before, and a repair that runs again takes up from there.

use deltaglass_core::model::At;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, Version, absent_as_none};
use deltaglass_query::analysis::doctor::commits::MENDED_VERSIONS;
use deltaglass_table::log::actions::LOST_VERSIONS;
use deltaglass_table::log::folder;
use deltaglass_table::log::names::{LOG, SET_ASIDE};
use deltaglass_table::log::raw::{self, RawAdd};
use deltaglass_table::{FileId, Store, store};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use roaring::RoaringTreemap;
use serde_json::{Value, json};

use super::folder::RESCUED;
use super::lost_commits::only_in;
use super::{COMMIT, Repair};
use crate::checkpoint::Checkpoint;
use crate::rewrite::one_file::FileRewrite;
use crate::write::actions::{Action, Add, Remove};
use crate::write::writer::folder_of_file;
use crate::write::{CommitInfo, NewFiles, Transaction, conflict, row_ids};
use crate::{Outcome, Permit, Plan};

pub fn apply(plan: &Repair, progress: &Progress) -> Result<Outcome> {
    let store = &plan.table.store;
    let mut transaction = Transaction::begin(&plan.base, COMMIT);
    check_nothing_has_changed(plan, progress)?;
    transaction.actions = actions(plan, &transaction.files, progress)?;
    let version = transaction.commit(&info(plan), progress)?;
    finish(plan, version, &store.winding_up(progress)).map_err(|error| {
        error
            .context(format_args!("version {version} was committed, but the repair is not finished"))
            .with_hint("Run it again.")
    })?;
    let rows = plan.mended.totals().rows().map_or(String::new(), |rows| format!(" It has {}.", count(rows, "row")));
    let mut outcome = Outcome {
        version: Some(version),
        message: format!("Repaired the table in version {version}.{rows}"),
        ..Outcome::default()
    };
    if !plan.remedies.set_aside.is_empty() {
        let names = words::list(plan.remedies.set_aside.iter().map(|path| store::file_name(path)));
        outcome.receipt.push(format!("{SET_ASIDE}/{version} now holds {names}."));
    }
    Ok(outcome)
}

/// Someone may have put a file back from a backup since the plan, and a remove would then lose its rows after all.
fn check_nothing_has_changed(plan: &Repair, progress: &Progress) -> Result<()> {
    let store = &plan.table.store;
    let is_part = |file: &&folder::LogFile| file.version.is_some();
    if !folder::list(store, progress)?.iter().filter(is_part).eq(plan.log.iter().filter(is_part)) {
        return Err(conflict("the log has changed"));
    }
    let paths = plan.remedies.unreadable.iter().map(|(path, _)| path.as_str()).collect_vec();
    for ((path, planned), found) in plan.remedies.unreadable.iter().zip(store.stat_all(&paths, progress)?) {
        if found? != *planned {
            return Err(conflict(&format!("{path} has changed")));
        }
    }
    Ok(())
}

fn actions(plan: &Repair, files: &NewFiles, progress: &Progress) -> Result<Vec<Action>> {
    let (base, mended, remedies) = (&plan.base, &plan.mended, &plan.remedies);
    let table = &mended.table;
    let old_definition = Some(&*base.definition).filter(|_| !remedies.has_new_definition);
    let mut actions = Action::defining(&mended.definition, old_definition)?;
    actions.extend(remedies.recovered_lines.iter().cloned());
    let changes_data: HashMap<&str, bool> =
        table.index.removals.iter().map(|(_, own)| (&*own.path, own.data_change)).collect();
    let going = only_in(base, mended);
    for (&id, add) in going.iter().zip(raw::adds(&base.table.store, &base.table.index, &going, progress)?) {
        let data_change = changes_data.get(&*base.file(id).path).copied().unwrap_or(true);
        actions.push(Action::Remove(Remove::of(id, &add, data_change)));
    }
    let now = files.store.now();
    let tombstone =
        |add: &RawAdd| json!({ "remove": { "path": add["path"], "deletionTimestamp": now, "dataChange": false } });
    actions.extend(remedies.dropped.iter().map(|add| Action::Copied(tombstone(add))));
    let new: HashSet<FileId> = only_in(mended, base).into_iter().collect();
    let is_restated = |id: &FileId| table.version(table.index.lives[*id].born()) > base.version();
    let coming = mended.file_ids().filter(|id| new.contains(id) || is_restated(id)).collect_vec();
    let highest_row_id = row_ids::highest_row_id(base)?;
    progress.begin("Writing the rows that remain", 0);
    for (&id, mut fields) in coming.iter().zip(raw::adds(&table.store, &table.index, &coming, progress)?) {
        let file = mended.file(id);
        if remedies.rewrites.contains(&file.path) {
            let left_out = &RoaringTreemap::new();
            let rewrite = FileRewrite {
                source: mended,
                file,
                left_out,
                definition: &mended.definition,
                is_change_data: false,
                stem: Some(RESCUED),
            };
            let Some(written) = rewrite.write(files, &folder_of_file(&files.store, &file.path)?, Ok, progress)? else {
                continue;
            };
            let values = fields.shift_remove("partitionValues").unwrap_or(json!({}));
            fields = written.add;
            fields.insert("partitionValues".into(), values);
        }
        // The lost commit also raised the counter, so its ids may have been given out again.
        if fields.get("baseRowId").and_then(Value::as_i64).is_some_and(|first| first > highest_row_id) {
            fields.shift_remove("baseRowId");
        }
        actions.push(Action::Add(Add { fields, data_change: file.data_change }));
    }
    Ok(actions)
}

fn info(plan: &Repair) -> CommitInfo {
    let remedies = &plan.remedies;
    let lost = remedies.lost_versions.iter().map(|run| [run.start(), run.end()]).collect_vec();
    let parameters = json!({
        "problems": plan.problems().iter().map(|problem| problem.code).unique().collect_vec(),
        "doubtful": plan.options.doubtful.filter(|_| plan.is_in_doubt()).map(<&str>::from),
        LOST_VERSIONS: Some(lost).filter(|runs| !runs.is_empty()),
        MENDED_VERSIONS: Some(&remedies.mended_versions).filter(|versions| !versions.is_empty()),
    });
    let metrics = json!({ "numLostRows": plan.rows_lost(), "numRegainedRows": plan.rows_regained() });
    CommitInfo { operation: "REPAIR", parameters, metrics }
}

fn finish(plan: &Repair, version: Version, progress: &Progress) -> Result<()> {
    if plan.remedies.needs_checkpoint {
        let table = plan.base.table.current(progress)?;
        Checkpoint::of(table.snapshot_at(At::Version(version))?).write(Permit(()), progress)?;
    }
    plan.remedies.set_aside.iter().try_for_each(|path| set_aside(&plan.table.store, path, version, progress))
}

/// The copy is durable before the original goes.
fn set_aside(store: &Store, path: &str, version: Version, progress: &Progress) -> Result<()> {
    let folder = format!("{SET_ASIDE}/{version}");
    store.create_folder(SET_ASIDE)?;
    store.create_folder(&folder)?;
    let name = store::file_name(path);
    // On a disk, Spark keeps a checksum beside each file.
    for name in [format!(".{name}.crc"), name.to_owned()] {
        let original = store::join(LOG, &name);
        if let Some(file) = absent_as_none(store.open(&original, progress))? {
            store.put_if_absent(&store::join(&folder, &name), &file.whole()?, progress)?;
            store.sync_folder(&folder)?;
            store.delete(&[&original], progress)?;
        }
    }
    store.sync_folder(LOG)
}
