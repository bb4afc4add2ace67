//! Writes rows as CSV, JSON Lines, Parquet or an Arrow stream.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use arrow::array::{RecordBatch, StructArray};
use arrow::datatypes::{DataType, SchemaRef};
use arrow::ipc::writer::StreamWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::RowSource;
use crate::delta::catalog::location;
use crate::delta::model::text::{Cells, Nulls};
use crate::delta::{Error, Progress, Result, bail};

const ROW_GROUP_BYTES: usize = 96 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    /// CSV in which no text can become a formula.
    Spreadsheet,
    Jsonl,
    Parquet,
    Arrow,
}

pub enum Sink<W: Write + Send> {
    Csv(W, Format),
    Jsonl(W),
    Parquet(Box<ArrowWriter<W>>),
    Arrow(Box<StreamWriter<W>>),
}

impl<W: Write + Send> Sink<W> {
    pub fn new(format: Format, schema: SchemaRef, mut out: W) -> Result<Self> {
        Ok(match format {
            Format::Jsonl => Self::Jsonl(out),
            Format::Arrow => Self::Arrow(Box::new(StreamWriter::try_new(out, &schema)?)),
            Format::Parquet => {
                let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
                Self::Parquet(Box::new(ArrowWriter::try_new(out, schema, Some(properties))?))
            }
            Format::Csv | Format::Spreadsheet => {
                let names = schema
                    .fields()
                    .iter()
                    .map(|field| Some(TextField { text: field.name().clone(), defuse: format == Format::Spreadsheet }));
                writeln!(out, "{}", record(names, ','))?;
                Self::Csv(out, format)
            }
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match self {
            Self::Arrow(writer) => writer.write(batch)?,
            Self::Parquet(writer) => {
                writer.write(batch)?;
                if writer.memory_size() > ROW_GROUP_BYTES {
                    writer.flush()?;
                }
            }
            Self::Csv(out, format) => {
                out.write_all(delimited(batch, ',', *format == Format::Spreadsheet)?.as_bytes())?
            }
            Self::Jsonl(out) => {
                let rows = StructArray::from(batch.clone());
                let mut lines = String::new();
                let cells = Cells::new(&rows, Nulls::Written)?;
                for row in 0..batch.num_rows() {
                    cells.json(row, &mut lines)?;
                    lines.push('\n');
                }
                out.write_all(lines.as_bytes())?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let mut out = match self {
            Self::Csv(out, _) | Self::Jsonl(out) => out,
            Self::Parquet(writer) => writer.into_inner()?,
            Self::Arrow(writer) => writer.into_inner()?,
        };
        Ok(out.flush()?)
    }
}

/// A line per row. Null is an empty field, and an empty string is `""`.
pub fn delimited(batch: &RecordBatch, separator: char, for_spreadsheet: bool) -> Result<String> {
    let columns = batch.columns().iter().map(|column| {
        let is_number = column.data_type().is_numeric() || *column.data_type() == DataType::Boolean;
        Ok((Cells::new(column, Nulls::Written)?, for_spreadsheet && !is_number))
    });
    let columns: Vec<_> = columns.collect::<Result<_>>()?;
    let mut lines = String::new();
    let mut fields = Vec::new();
    for row in 0..batch.num_rows() {
        for (cells, defuse) in &columns {
            fields.push(cells.text(row)?.map(|text| TextField { text, defuse: *defuse }));
        }
        lines += &record(fields.drain(..), separator);
        lines.push('\n');
    }
    Ok(lines)
}

struct TextField {
    text: String,
    /// Whether to keep it from being read as a formula.
    defuse: bool,
}

fn record(fields: impl Iterator<Item = Option<TextField>>, separator: char) -> String {
    let mut line = String::new();
    for (position, field) in fields.enumerate() {
        if position > 0 {
            line.push(separator);
        }
        let Some(TextField { text, defuse }) = &field else { continue };
        let text = if *defuse { defused(text) } else { text.into() };
        if text.is_empty() || text.contains([separator, ';', '\t', '"', '\n', '\r']) {
            line.extend(["\"", &text.replace('"', "\"\""), "\""]);
        } else {
            line.push_str(&text);
        }
    }
    line
}

/// Text that a spreadsheet will not run.
pub fn defused(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// Makes a file appear whole or not at all, and never inside a table.
pub fn save(path: &Path, write: impl FnOnce(BufWriter<&File>) -> Result<()>) -> Result<()> {
    let failed = |cause: std::io::Error| Error::io("write", path, &cause);
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let folder = dunce::canonicalize(folder).map_err(failed)?;
    if let Some(table) = location::enclosing_folder(&folder) {
        bail!(Denied, "{} is inside the table {}.", path.display(), table.root, hint = "Choose a place outside it.");
    }
    if path.exists() && !path.is_file() {
        bail!(Invalid, "{} is not an ordinary file.", path.display(), hint = "Choose another name.");
    }
    let draft = tempfile::Builder::new()
        .prefix(".deltaglass-")
        .make_in(folder, |name| File::create_new(name))
        .map_err(failed)?;
    write(BufWriter::new(draft.as_file()))?;
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist(path).map(drop).map_err(|cause| failed(cause.error))
}

/// `columns` are positions in the source's stream. Gives the number of rows that it wrote.
pub fn export(
    source: &dyn RowSource,
    columns: &[usize],
    format: Format,
    path: &Path,
    progress: &Progress,
) -> Result<u64> {
    progress.begin("Exporting", source.stream_count());
    let mut rows = 0;
    save(path, |out| {
        let mut sink = Sink::new(format, source.stream_schema().project(columns)?.into(), out)?;
        source.stream(0..source.count(), progress, &mut |batch| {
            sink.write(&batch.project(columns)?)?;
            rows += batch.num_rows() as u64;
            progress.advance(batch.num_rows() as u64)
        })?;
        sink.finish()
    })?;
    Ok(rows)
}
