//! Writes rows as CSV, JSON, JSON Lines, Parquet or an Arrow stream.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use arrow::array::{RecordBatch, StructArray};
use arrow::datatypes::{DataType, SchemaRef};
use arrow::ipc::writer::StreamWriter;
use deltaglass_core::drafts::{self, NewFileAccess};
use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::{Progress, Result, bail};
use deltaglass_table::discovery::location;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::RowSource;
use super::footer_bounds::without_float_bounds;

const ROW_GROUP_BYTES: usize = 96 << 20;
/// These extensions promise a format or a compression that deltaglass does not write.
const FOREIGN_EXTENSIONS: &str = "avro br bz2 db doc docx duckdb feather gz gzip htm html jpeg jpg lz4 markdown md ods \
    orc pdf png snappy sql sqlite tab tar tgz toml tsv xls xlsm xlsx xml xz yaml yml zip zst zstd";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    /// CSV in which no text can become a formula.
    Spreadsheet,
    /// One array of objects.
    Json,
    Jsonl,
    Parquet,
    Arrow,
}

impl Format {
    pub fn named_by(path: &Path) -> Result<Self> {
        let Some([usual, ..]) = formats_named_by(path) else {
            bail!(
                Invalid,
                "{} names no format that rows are written in.",
                path.display(),
                hint = "End it with .csv, .json, .jsonl, .parquet, .arrows or .txt."
            );
        };
        Ok(*usual)
    }
}

/// Returns the extension in lower case, or an empty string if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Returns the formats that the extension allows, with the usual one first, or `None` if it promises nothing.
fn formats_named_by(path: &Path) -> Option<&'static [Format]> {
    match &*extension(path) {
        "csv" => Some(&[Format::Csv, Format::Spreadsheet]),
        "spreadsheet" => Some(&[Format::Spreadsheet]),
        // Spark reads and writes JSON Lines under this name.
        "json" => Some(&[Format::Json, Format::Jsonl]),
        "jsonl" | "ndjson" => Some(&[Format::Jsonl]),
        "parquet" | "pq" => Some(&[Format::Parquet]),
        "arrow" | "arrows" => Some(&[Format::Arrow]),
        "txt" => Some(&[Format::Csv, Format::Spreadsheet, Format::Json, Format::Jsonl]),
        other => FOREIGN_EXTENSIONS.split(' ').any(|foreign| foreign == other).then_some(&[]),
    }
}

/// Fails if the file's name promises another format. A `format` of `None` stands for aligned text.
pub fn check_name(path: &Path, format: Option<Format>) -> Result<()> {
    let Some(named) = formats_named_by(path) else { return Ok(()) };
    if format.is_some_and(|format| named.contains(&format)) {
        return Ok(());
    }
    bail!(
        Invalid,
        "{} would not be the .{} file that its name says.",
        path.display(),
        extension(path),
        hint = "Make the name and the format agree."
    )
}

pub enum Sink<W: Write + Send> {
    Csv(W, Format),
    Json { out: W, has_rows: bool },
    Jsonl(W),
    Parquet(Box<ArrowWriter<W>>),
    Arrow(Box<StreamWriter<W>>),
}

impl<W: Write + Send> Sink<W> {
    pub fn new(format: Format, schema: SchemaRef, mut out: W) -> Result<Self> {
        Ok(match format {
            Format::Json => {
                out.write_all(b"[")?;
                Self::Json { out, has_rows: false }
            }
            Format::Jsonl => Self::Jsonl(out),
            Format::Arrow => Self::Arrow(Box::new(StreamWriter::try_new(out, &schema)?)),
            Format::Parquet => {
                let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
                let properties = without_float_bounds(properties, &schema)?.build();
                Self::Parquet(Box::new(ArrowWriter::try_new(out, schema, Some(properties))?))
            }
            Format::Csv | Format::Spreadsheet => {
                let escapes = format == Format::Spreadsheet;
                let names = schema.fields().iter().map(|field| Some(TextField { text: field.name().clone(), escapes }));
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
            Self::Json { out, has_rows } => {
                for object in json_lines(batch)?.lines() {
                    let separator = if *has_rows { "," } else { "" };
                    write!(out, "{separator}\n{object}")?;
                    *has_rows = true;
                }
            }
            Self::Jsonl(out) => out.write_all(json_lines(batch)?.as_bytes())?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let mut out = match self {
            Self::Csv(out, _) | Self::Jsonl(out) => out,
            Self::Json { mut out, .. } => {
                out.write_all(b"\n]\n")?;
                out
            }
            Self::Parquet(writer) => writer.into_inner()?,
            Self::Arrow(writer) => writer.into_inner()?,
        };
        Ok(out.flush()?)
    }
}

/// Formats one line per row. JSON escapes any line break in a value.
fn json_lines(batch: &RecordBatch) -> Result<String> {
    let rows = StructArray::from(batch.clone());
    let cells = Cells::new(&rows, Nulls::Written)?;
    let mut lines = String::new();
    for row in 0..batch.num_rows() {
        cells.json(row, &mut lines)?;
        lines.push('\n');
    }
    Ok(lines)
}

/// Formats one line per row. Null is an empty field, and an empty string is `""`.
pub fn delimited(batch: &RecordBatch, separator: char, for_spreadsheet: bool) -> Result<String> {
    let columns = batch.columns().iter().map(|column| {
        let is_number = column.data_type().is_numeric() || *column.data_type() == DataType::Boolean;
        Ok((Cells::new(column, Nulls::Written)?, for_spreadsheet && !is_number))
    });
    let columns: Vec<_> = columns.collect::<Result<_>>()?;
    let mut lines = String::new();
    let mut fields = Vec::new();
    for row in 0..batch.num_rows() {
        for (cells, escapes) in &columns {
            fields.push(cells.text(row)?.map(|text| TextField { text, escapes: *escapes }));
        }
        lines += &record(fields.drain(..), separator);
        lines.push('\n');
    }
    Ok(lines)
}

struct TextField {
    text: String,
    /// Whether to keep a spreadsheet from reading the text as a formula.
    escapes: bool,
}

fn record(fields: impl Iterator<Item = Option<TextField>>, separator: char) -> String {
    let mut line = String::new();
    for (position, field) in fields.enumerate() {
        if position > 0 {
            line.push(separator);
        }
        let Some(TextField { text, escapes }) = &field else { continue };
        let text = if *escapes { escape_formula(text) } else { text.into() };
        if text.is_empty() || text.contains([separator, ';', '\t', '"', '\n', '\r']) {
            line.extend(["\"", &text.replace('"', "\"\""), "\""]);
        } else {
            line.push_str(&text);
        }
    }
    line
}

fn escape_formula(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// Makes a file appear whole or not at all, and never inside a table.
pub fn save(path: &Path, write: impl FnOnce(BufWriter<&File>) -> Result<()>) -> Result<()> {
    if let Some(table) = location::enclosing_folder(&drafts::destination(path)?) {
        bail!(Denied, "{} is inside the table {}.", path.display(), table.root, hint = "Choose a place outside it.");
    }
    drafts::replace(path, NewFileAccess::Usual, |draft| write(BufWriter::new(draft)))
}

/// Returns the number of rows written. `columns` are positions in the source's stream.
pub fn export(
    source: &dyn RowSource,
    columns: &[usize],
    format: Format,
    path: &Path,
    progress: &Progress,
) -> Result<u64> {
    check_name(path, Some(format))?;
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
