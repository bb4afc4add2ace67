//! Writes rows to standard output or to a file.

use std::io::Write;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use deltaglass_core::model::text::cell;
use deltaglass_core::{ErrorKind, Progress, Result, bail, error, words};
use deltaglass_query::rows::export::{self, Format, Sink};
use deltaglass_query::rows::{Spool, Visit};

use crate::columns::{Heading, Layout};
use crate::flags::OutputFlags;
use crate::terminal::Terminal;

const PREVIEW_ROWS: u64 = 20;
const MAX_CELL_WIDTH: usize = 80;

pub struct Output {
    /// `None` is a table for people to read.
    format: Option<Format>,
    limit: Option<u64>,
    file: Option<PathBuf>,
}

impl OutputFlags {
    /// Fails before any work is done if the file's name and its format disagree.
    pub fn output(self) -> Result<Output> {
        let Self { limit, format, json, file } = self;
        let chosen = if json { Some(Some(Format::Jsonl)) } else { format.map(|format| format.export) };
        let format = match (&file, chosen) {
            (None, chosen) => chosen.flatten(),
            (Some(path), None | Some(None)) if is_for_aligned_text(path) => None,
            (Some(path), None) => Some(Format::named_by(path)?),
            (Some(path), Some(format)) => {
                export::check_name(path, format)?;
                format
            }
        };
        Ok(Output { format, limit, file })
    }
}

fn is_for_aligned_text(path: &Path) -> bool {
    ["txt", "table"].contains(&&*export::extension(path))
}

impl Output {
    /// The first rows, as a table for people to read.
    pub const PREVIEW: Self = Self { format: None, limit: None, file: None };

    /// Only a table on standard output is cut short, in its rows and in its cells.
    fn is_preview(&self) -> bool {
        self.format.is_none() && self.file.is_none()
    }

    fn rows_shown(&self) -> u64 {
        self.limit.unwrap_or(if self.is_preview() { PREVIEW_ROWS } else { u64::MAX })
    }

    /// Includes one extra row, which shows whether a preview was cut short.
    pub fn rows_needed(&self) -> u64 {
        self.rows_shown().saturating_add(u64::from(self.limit.is_none()))
    }

    pub fn print(
        &self,
        schema: SchemaRef,
        terminal: &mut Terminal,
        produce: impl FnOnce(Visit<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.file.is_none() && terminal.is_tty && matches!(self.format, Some(Format::Parquet | Format::Arrow)) {
            bail!(
                Invalid,
                "this format is not text, so it cannot go to a terminal.",
                hint = "Add --output FILE, or pipe it."
            );
        }
        let mut has_more = false;
        let progress = terminal.progress.clone();
        let write = |out: &mut (dyn Write + Send)| -> Result<()> {
            if let Some(format) = self.format {
                let mut sink = Sink::new(format, schema, out)?;
                has_more = self.take_rows(produce, &progress, &mut |batch| sink.write(&batch))?;
                return sink.finish();
            }
            let mut rows = Spool::new(schema.clone());
            has_more = self.take_rows(produce, &progress, &mut |batch| rows.push(batch))?;
            self.write_table(&schema, &rows, &progress, out)
        };
        match &self.file {
            Some(path) => export::save(path, |mut out| write(&mut out))?,
            None => write(terminal)?,
        }
        if has_more && self.limit.is_none() {
            terminal.note(&format!("These are the first {PREVIEW_ROWS} rows. For more, use --limit or --format."));
        }
        Ok(())
    }

    /// Visits the rows up to the limit, and returns whether there were more.
    fn take_rows(
        &self,
        produce: impl FnOnce(Visit<'_>) -> Result<()>,
        progress: &Progress,
        visit: Visit<'_>,
    ) -> Result<bool> {
        let mut left = self.rows_shown();
        let mut has_more = false;
        let produced = produce(&mut |batch| {
            progress.check()?;
            let wanted = batch.slice(0, left.min(batch.num_rows() as u64) as usize);
            left -= wanted.num_rows() as u64;
            let is_cut = wanted.num_rows() < batch.num_rows();
            visit(wanted)?;
            has_more = is_cut;
            if has_more { Err(error!(Cancelled, "enough rows")) } else { Ok(()) }
        });
        match produced {
            Err(error) if has_more && error.kind == ErrorKind::Cancelled => Ok(true),
            produced => produced.map(|()| has_more),
        }
    }

    /// The rows are walked twice, to measure the columns and then to print them.
    fn write_table(&self, schema: &SchemaRef, rows: &Spool, progress: &Progress, out: &mut dyn Write) -> Result<()> {
        let fields = schema.fields().iter();
        let headings = fields.map(|field| Heading { name: field.name(), aligns_right: field.data_type().is_numeric() });
        let mut layout = Layout::new(headings.collect());
        for batch in rows.batches() {
            progress.check()?;
            // One long value must not pad every other row of a file.
            for row in table_cells(&batch?, MAX_CELL_WIDTH)? {
                layout.measure(&row);
            }
        }
        layout.write_headings(out)?;
        let longest = if self.is_preview() { MAX_CELL_WIDTH } else { usize::MAX };
        for batch in rows.batches() {
            progress.check()?;
            for row in table_cells(&batch?, longest)? {
                layout.write_row(out, &row)?;
            }
        }
        Ok(out.flush()?)
    }
}

fn table_cells(batch: &RecordBatch, longest: usize) -> Result<Vec<Vec<String>>> {
    let text = |column, row| Ok(cell(column, row)?.map_or("null".into(), |text| words::clipped(&text, longest).into()));
    (0..batch.num_rows()).map(|row| batch.columns().iter().map(|column| text(column, row)).collect()).collect()
}
