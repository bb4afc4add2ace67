//! Where it gives the same rows, a revert puts the old files back and rewrites nothing.

use deltaglass_core::model::Schema;
use deltaglass_core::model::definition::APPEND_ONLY;
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::{ErrorKind, Progress, Result};
use deltaglass_query::diff::align::{ColumnMatch, align};
use deltaglass_query::diff::definition::{ColumnChange, ColumnEdit, column_changes};
use deltaglass_query::rows::RowSource;
use deltaglass_table::FileId;
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use super::commits::Commits;
use super::edits::Edits;
use super::{Options, row_ids};
use crate::restore::checks;
use crate::rewrite::{Calendars, FileLayout};

pub fn layout(commits: &Commits, edits: &Edits, options: &Options, progress: &Progress) -> Result<FileLayout> {
    let Edits { changes, places, counts, .. } = edits;
    let latest = &commits.now.snapshot;
    let mut calendar = Calendars::default();
    let old_rows = calendar.read(&latest.table, &commits.old().schema, &commits.files.old().collect_vec(), progress)?;
    let untaken = counts.conflicts + counts.settled + counts.changed_elsewhere + counts.left_out.iter().sum::<u64>();
    // Beside the new files, the old ones would double each row that the overwrite wrote again.
    let doubles_rows = options.keeps_new_rows && changes.inserted.count() != old_rows.iter().sum::<u64>();
    let is_inverse = options.filter.is_none() && untaken == 0 && !doubles_rows;
    let mut layout = match if is_inverse { swap(commits, edits, options.keeps_new_rows, progress)? } else { None } {
        Some(mut layout) => {
            layout.calendar.read(&latest.table, &commits.now.schema, &layout.removed, progress)?;
            layout
        }
        None => FileLayout::new(latest, changes, places, false, progress)?,
    };
    layout.calendar.include(calendar);
    Ok(layout)
}

/// Swaps the commits' files for those that they replaced, if the former are all live and the latter still readable.
fn swap(commits: &Commits, edits: &Edits, keeps_new_files: bool, progress: &Progress) -> Result<Option<FileLayout>> {
    let latest = &commits.now.snapshot;
    let live: HashMap<&str, FileId> = latest.file_ids().map(|id| (&*latest.file(id).path, id)).collect();
    let still_live = |id: FileId| {
        let file = latest.file(id);
        live.get(&*file.path).copied().filter(|&now| latest.file(now).vector == file.vector)
    };
    let going = commits.files.new_files().filter(|_| !keeps_new_files);
    let Some(removed) = going.map(still_live).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let returning: Vec<FileId> = commits.files.old().collect();
    // Rows that only come back need no file removed.
    if !removed.is_empty() && latest.definition.is_on(APPEND_ONLY) {
        return Ok(None);
    }
    let is_live = |&id: &FileId| live.contains_key(&*latest.file(id).path);
    let absent = if keeps_new_files { &returning } else { &commits.files.removed };
    if absent.iter().any(is_live) {
        return Ok(None);
    }
    let before = &commits.old().snapshot;
    if !returning.is_empty() && !reads_alike(commits)? {
        return Ok(None);
    }
    // Of rows that differ only in a newer column, the plan may have picked a copy in another file.
    let has_newer_columns = commits.compared.len() < commits.now.schema.columns.len();
    let going: HashSet<FileId> = removed.iter().copied().collect();
    if has_newer_columns && edits.places.dropped.keys().any(|id| !going.contains(id)) {
        return Ok(None);
    }
    let beside = if keeps_new_files { before } else { &commits.after.snapshot };
    if !row_ids::are_free(latest, beside, &returning, progress)? {
        return Ok(None);
    }
    let adds = checks::check_row_ids(latest, before, &returning);
    match adds.and_then(|()| checks::adds(latest, before, &returning, progress)) {
        Ok(adds) => Ok(Some(FileLayout::swapping(latest, removed, returning, adds))),
        // The files are older than the table's row ids.
        Err(error) if error.kind == ErrorKind::Unsupported => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether a file from before the commits means the same under the latest definition.
fn reads_alike(commits: &Commits) -> Result<bool> {
    let [then, now] = [commits.old(), &commits.now].map(|reading| &reading.snapshot.definition);
    let own = then.readable_schema()?;
    let (stored, _) = align(&own, &commits.now.schema, ColumnMatch::Stored);
    let partitions = |schema: &Schema| {
        let columns = schema.columns.iter().filter(|column| column.is_partition);
        columns.map(|column| column.physical_name().to_owned()).collect::<Vec<_>>()
    };
    // Statistics and field ids are as the old mapping had them, which only switching on names leaves valid.
    let is_mapped_alike =
        own.mapping == commits.now.schema.mapping || commits.now.schema.mapping == ColumnMapping::Name;
    let is_retyped = |change: &ColumnChange| matches!(change.edit, ColumnEdit::Retyped { .. });
    let has_old_types = column_changes(&own.columns, &commits.now.schema.columns).iter().any(is_retyped);
    Ok(stored == *commits.old().schema
        && (!has_old_types || now.protocol.has("typeWidening"))
        && is_mapped_alike
        && partitions(&own) == partitions(&commits.now.schema)
        && now.protocol.features().is_superset(&then.protocol.features()))
}
