//! Which files a change of rows removes, writes anew, masks or brings back.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, TimestampMicrosecondArray};
use arrow::datatypes::DataType;
use deltaglass_core::model::civil::{DAY_MICROS, DAYS_TO_1900};
use deltaglass_core::model::definition::CHANGE_FEED;
use deltaglass_core::model::{Effect, Schema};
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::diff::Changes;
use deltaglass_query::rows::{Access, FileReader, RowPositions, RowSource};
use deltaglass_table::{FileId, Snapshot, Table};
use itertools::Itertools;
use rayon::prelude::*;

use crate::write::actions::Action;

#[derive(Default)]
pub struct FileLayout {
    pub removed: Vec<FileId>,
    /// The removed files whose other rows are copied to a new file.
    pub rewritten: Vec<FileId>,
    /// The files that stay, with a deletion vector that hides the rows which go.
    pub masked: Vec<FileId>,
    /// Earlier files, which come back as they are.
    pub returning: Vec<FileId>,
    pub(super) returning_adds: Vec<Action>,
    /// Whether the rows that are inserted or updated are written.
    pub writes_rows: bool,
    pub writes_change_data: bool,
    pub calendar: Calendars,
}

/// What is known of the calendars of the files that rows come from.
#[derive(Default, Clone, Copy)]
pub struct Calendars {
    /// Whether any names a Spark version, so that the new files must.
    pub is_marked: bool,
    is_legacy: bool,
}

impl FileLayout {
    /// `latest` has the definition that the changes are in.
    pub fn new(
        latest: &Snapshot,
        changes: &Changes,
        places: &RowPositions,
        uses_vectors: bool,
        progress: &Progress,
    ) -> Result<Self> {
        let mut layout = Self { writes_rows: changes.after.count() + changes.inserted.count() > 0, ..Self::default() };
        let touched = places.dropped.keys().copied().collect_vec();
        let live_rows =
            layout.calendar.read(&latest.table, &latest.definition.readable_schema()?, &touched, progress)?;
        for ((&id, dropped), live_rows) in places.dropped.iter().zip(live_rows) {
            let keeps_rows = dropped.len() < live_rows;
            if keeps_rows && uses_vectors {
                layout.masked.push(id);
                continue;
            }
            layout.removed.push(id);
            layout.rewritten.extend(keeps_rows.then_some(id));
        }
        // Where whole files come and go, readers of the feed take their rows for the changes.
        let has_other_changes = changes.after.count() > 0 || !layout.rewritten.is_empty() || !layout.masked.is_empty();
        layout.writes_change_data = latest.definition.is_on(CHANGE_FEED) && has_other_changes;
        Ok(layout)
    }

    /// Puts earlier files in the place of live ones. `adds` brings them back.
    pub fn swapping(latest: &Snapshot, removed: Vec<FileId>, returning: Vec<FileId>, adds: Vec<Action>) -> Self {
        let writes_change_data = latest.definition.is_on(CHANGE_FEED) && !removed.is_empty() && !returning.is_empty();
        Self { removed, returning, returning_adds: adds, writes_change_data, ..Self::default() }
    }

    pub fn adds_files(&self) -> bool {
        self.writes_rows || !self.rewritten.is_empty() || !self.masked.is_empty() || !self.returning.is_empty()
    }

    pub fn removes_rows(&self) -> bool {
        !self.removed.is_empty() || !self.masked.is_empty()
    }

    pub fn writes_files(&self) -> bool {
        self.writes_rows || self.writes_change_data || !self.rewritten.is_empty()
    }

    pub fn effects(&self) -> &'static [Effect] {
        use Effect::*;
        match (self.writes_rows || self.writes_change_data, self.removes_rows()) {
            (true, true) => &[WritesRows, RemovesRows],
            (true, false) => &[WritesRows],
            (false, true) if self.rewritten.is_empty() => &[RemovesRows],
            (false, true) => &[Rearranges, RemovesRows],
            (false, false) if self.returning.is_empty() => &[Redefines],
            (false, false) => &[RestoresFiles],
        }
    }
}

impl Calendars {
    /// New values count days as Spark 3 does.
    pub const OF_NEW_VALUES: Self = Self { is_marked: true, is_legacy: false };

    pub fn of(reader: &FileReader) -> Self {
        Self { is_marked: reader.calendar.is_marked, is_legacy: reader.has_legacy_calendar() }
    }

    /// Takes note of the files' footers, and returns the number of live rows in each.
    pub fn read(
        &mut self,
        table: &Table,
        schema: &Arc<Schema>,
        files: &[FileId],
        progress: &Progress,
    ) -> Result<Vec<u64>> {
        progress.begin("Reading footers", files.len() as u64);
        table.expect(files.iter().copied(), progress);
        let read = |&id: &FileId| {
            let reader = FileReader::open(&table.store, &table.index.files[id], schema, Access::Scan, progress)?;
            progress.advance(1)?;
            Ok((reader.rows.saturating_sub(reader.file.deleted_rows()), Self::of(&reader)))
        };
        let (live_rows, calendars): (Vec<u64>, Vec<Self>) = files.par_iter().map(read).collect::<Result<_>>()?;
        calendars.into_iter().for_each(|own| self.include(own));
        Ok(live_rows)
    }

    pub fn include(&mut self, other: Self) {
        self.is_marked |= other.is_marked;
        self.is_legacy |= other.is_legacy;
    }

    /// Fails on a value that a rewrite could shift.
    pub(super) fn check(self, values: &ArrayData) -> Result<()> {
        if !self.is_legacy {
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
        values.child_data().iter().try_for_each(|child| self.check(child))
    }
}
