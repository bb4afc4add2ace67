//! Which files a revert removes, writes anew or brings back.

use arrow::array::{Array, ArrayData, TimestampMicrosecondArray};
use arrow::datatypes::DataType;
use deltaglass_core::model::civil::{DAY_MICROS, DAYS_TO_1900};
use deltaglass_core::model::definition::{APPEND_ONLY, CHANGE_FEED};
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::{Effect, Schema};
use deltaglass_core::{ErrorKind, Progress, Result, bail};
use deltaglass_query::diff::align::{ColumnMatch, align};
use deltaglass_query::diff::definition::{ColumnChange, ColumnEdit, column_changes};
use deltaglass_query::rows::{Access, FileReader, RowSource};
use deltaglass_table::FileId;
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::commits::{AlignedVersion, Commits};
use super::edits::{Edits, RowPositions};
use super::row_ids;
use crate::Intent;
use crate::restore::checks;
use crate::write::actions::Action;

#[derive(Default)]
pub struct FileLayout {
    pub removed: Vec<FileId>,
    /// The removed files whose other rows are copied to a new file.
    pub rewritten: Vec<FileId>,
    /// Files from before the commits, which come back as they are.
    pub returning: Vec<FileId>,
    pub(super) returning_adds: Vec<Action>,
    /// Whether the rows that come back or change get new files.
    pub writes_rows: bool,
    pub writes_change_data: bool,
    /// Whether any file that rows come from names a Spark version, and whether any uses Spark 2's calendar.
    pub(super) has_calendar_mark: bool,
    pub(super) has_legacy_calendar: bool,
}

struct Footer {
    live_rows: u64,
    has_calendar_mark: bool,
    has_legacy_calendar: bool,
}

impl Footer {
    fn of_files(
        AlignedVersion { snapshot, schema }: &AlignedVersion,
        files: &[FileId],
        progress: &Progress,
    ) -> Result<Vec<Self>> {
        progress.begin("Reading footers", files.len() as u64);
        snapshot.table.expect(files.iter().copied(), progress);
        let read = |&id: &FileId| {
            let reader = FileReader::open(&snapshot.table.store, snapshot.file(id), schema, Access::Scan, progress)?;
            progress.advance(1)?;
            Ok(Self {
                live_rows: reader.rows.saturating_sub(reader.file.deleted_rows()),
                has_calendar_mark: reader.calendar.is_marked,
                has_legacy_calendar: reader.has_legacy_calendar(),
            })
        };
        files.par_iter().map(read).collect()
    }
}

impl FileLayout {
    /// `takes_all` says that no condition left a change out.
    pub fn new(commits: &Commits, edits: &Edits, takes_all: bool, progress: &Progress) -> Result<Self> {
        let Edits { changes, places, counts, .. } = edits;
        let is_inverse = takes_all && counts.conflicts + counts.settled + counts.changed_elsewhere == 0;
        let swap = if is_inverse { Self::swap(commits, places, progress)? } else { None };
        let is_swap = swap.is_some();
        let mut layout = swap.unwrap_or_else(|| Self {
            removed: places.dropped.keys().copied().collect(),
            writes_rows: changes.after.count() + changes.inserted.count() > 0,
            ..Self::default()
        });
        let footers = Footer::of_files(&commits.now, &layout.removed, progress)?;
        if !is_swap {
            let kept =
                places.dropped.iter().zip(&footers).filter(|((_, dropped), file)| dropped.len() < file.live_rows);
            layout.rewritten = kept.map(|((id, _), _)| *id).collect();
        }
        let old_footers = Footer::of_files(commits.old(), &commits.files.old().collect_vec(), progress)?;
        for footer in footers.iter().chain(&old_footers) {
            layout.has_calendar_mark |= footer.has_calendar_mark;
            layout.has_legacy_calendar |= footer.has_legacy_calendar;
        }
        // Where files only come or only go, readers of the feed take their rows for the changes.
        layout.writes_change_data =
            commits.now.snapshot.definition.is_on(CHANGE_FEED) && layout.adds_files() && !layout.removed.is_empty();
        Ok(layout)
    }

    /// Swaps the commits' files for those that they replaced, if the former are all live and the latter still readable.
    fn swap(commits: &Commits, places: &RowPositions, progress: &Progress) -> Result<Option<Self>> {
        let latest = &commits.now.snapshot;
        let live: HashMap<&str, FileId> = latest.file_ids().map(|id| (&*latest.file(id).path, id)).collect();
        let still_live = |id: FileId| {
            let file = latest.file(id);
            live.get(&*file.path).copied().filter(|&now| latest.file(now).vector == file.vector)
        };
        let Some(removed) = commits.files.new_files().map(still_live).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let returning: Vec<FileId> = commits.files.old().collect();
        // Rows that only come back need no file removed.
        if !removed.is_empty() && latest.definition.is_on(APPEND_ONLY) {
            return Ok(None);
        }
        if commits.files.removed.iter().any(|&id| live.contains_key(&*latest.file(id).path)) {
            return Ok(None);
        }
        let before = &commits.old().snapshot;
        if !returning.is_empty() && !reads_alike(commits)? {
            return Ok(None);
        }
        // Of rows that differ only in a newer column, the plan may have picked a copy in another file.
        let has_newer_columns = commits.compared.len() < commits.now.schema.columns.len();
        let going: HashSet<FileId> = removed.iter().copied().collect();
        if has_newer_columns && places.dropped.keys().any(|id| !going.contains(id)) {
            return Ok(None);
        }
        if !row_ids::are_free(commits, &returning, progress)? {
            return Ok(None);
        }
        let adds = checks::check_row_ids(latest, before, &returning);
        match adds.and_then(|()| checks::adds(latest, before, &returning, progress)) {
            Ok(returning_adds) => Ok(Some(Self { removed, returning, returning_adds, ..Self::default() })),
            // The files are older than the table's row ids.
            Err(error) if error.kind == ErrorKind::Unsupported => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn adds_files(&self) -> bool {
        self.writes_rows || !self.rewritten.is_empty() || !self.returning.is_empty()
    }

    pub fn writes_files(&self) -> bool {
        self.writes_rows || self.writes_change_data || !self.rewritten.is_empty()
    }

    pub fn intent(&self) -> Intent {
        use Effect::*;
        let effects: &[Effect] = match (self.writes_files(), !self.removed.is_empty()) {
            (true, true) => &[RestoresFiles, WritesRows, RemovesRows],
            (true, false) => &[RestoresFiles, WritesRows],
            (false, true) => &[RestoresFiles, RemovesRows],
            (false, false) => &[RestoresFiles],
        };
        Intent { effects, ..super::INTENT }
    }

    /// Fails on a value that a rewrite could shift.
    pub(super) fn check_calendar(&self, values: &ArrayData) -> Result<()> {
        if !self.has_legacy_calendar {
            return Ok(());
        }
        if let DataType::Timestamp(_, Some(_)) = values.data_type() {
            let times = TimestampMicrosecondArray::from(values.clone());
            if times.null_count() < times.len() && arrow::compute::min(&times) < Some(DAYS_TO_1900 * DAY_MICROS) {
                bail!(
                    Unsupported,
                    "a row has a time before 1900 in Spark 2's calendar, which a rewrite could shift.",
                    hint = "Use Spark for it."
                );
            }
        }
        values.child_data().iter().try_for_each(|child| self.check_calendar(child))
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
