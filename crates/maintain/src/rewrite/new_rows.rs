//! Writes rows into new files, each of one partition.

use arrow::array::RecordBatch;
use deltaglass_core::model::Definition;
use deltaglass_core::{Progress, Result};
use deltaglass_query::rows::RowSource;
use itertools::Itertools;

use super::Calendars;
use crate::write::NewFiles;
use crate::write::partitions::Part;
use crate::write::writer::{FilePlacement, Writer, WrittenFile};

/// The rows of one new file take about this much in memory.
const FILE_BYTES: u64 = 512 << 20;

pub struct RowWriter<'a> {
    pub writer: Writer<'a>,
    pub files: &'a NewFiles,
    pub calendar: Calendars,
    /// The number of the table's columns.
    pub width: usize,
    pub progress: &'a Progress,
}

impl<'a> RowWriter<'a> {
    /// `clustering` has the physical path of each clustering column, since those need statistics in every file.
    pub fn new(
        files: &'a NewFiles,
        definition: &Definition,
        clustering: &[Vec<String>],
        calendar: Calendars,
        progress: &'a Progress,
    ) -> Result<Self> {
        let columns = &definition.readable_schema()?.columns;
        let position = |name: &String| columns.iter().position(|column| name == column.physical_name());
        let clustering = clustering.iter().filter_map(|path| position(path.first()?)).collect_vec();
        Ok(Self {
            writer: Writer::new(files, definition, &clustering)?,
            files,
            calendar,
            width: columns.len(),
            progress,
        })
    }

    pub fn placement(&self, folder: String, partition_values: serde_json::Value) -> FilePlacement {
        FilePlacement { folder, partition_values, has_calendar_mark: self.calendar.is_marked }
    }

    /// Passes a batch on, unless writing it could shift a time.
    pub fn checked(&self, batch: RecordBatch) -> Result<RecordBatch> {
        batch.columns().iter().try_for_each(|column| self.calendar.check(&column.to_data()))?;
        Ok(batch)
    }

    /// The parts' rows have the table's columns, and then the writer's extra ones.
    pub fn write_parts(&self, parts: Vec<Part>) -> Result<Vec<WrittenFile>> {
        let mut written = Vec::new();
        for Part { values, folder, rows } in parts {
            let place = self.placement(self.files.folder(&folder)?.into(), values);
            let extra = self.width..rows.schema().fields().len();
            let columns = self.writer.columns.iter().copied().chain(extra).collect_vec();
            let file_rows = rows.count().div_ceil(rows.bytes().div_ceil(FILE_BYTES).max(1));
            for first in (0..rows.count()).step_by(file_rows as usize) {
                let batches =
                    rows.slices(first..first + file_rows).map(|batch| self.checked(batch?.project(&columns)?));
                written.push(self.writer.write(&place, batches, self.progress)?);
            }
        }
        Ok(written)
    }
}
