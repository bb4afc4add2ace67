//! Turns actions into a Parquet checkpoint, and proves that it gives them back.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StructArray};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::json::ReaderBuilder;
use deltaglass_core::{Error, Progress, Result, error, words};
use deltaglass_query::rows::footer_bounds::without_float_bounds;
use deltaglass_table::log::checkpoint::{self, Columns};
use deltaglass_table::{Config, DataFile, Snapshot, Store};
use hashbrown::HashMap;
use itertools::Itertools;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::Value;

use super::typed::{self, TypedStats};
use super::{Format, layout};
use crate::write::writer::calendar_mark;

const BATCH_ACTIONS: usize = 4096;
const ROW_GROUP_BYTES: usize = 64 << 20;

/// Encodes the checkpoint, reads it back to verify it, and returns its bytes.
pub fn verified(latest: &Snapshot, actions: &[String], format: Format, progress: &Progress) -> Result<Vec<u8>> {
    let content = encoded(latest, actions, format, progress)?;
    let unusable = |cause| Error::io("use a temporary file in", &std::env::temp_dir(), &cause);
    // Only its owner can read a temporary file. That matters, since it holds each data file's min and max values.
    let mut draft = tempfile::Builder::new().suffix(".checkpoint.parquet").tempfile().map_err(unusable)?;
    draft.write_all(&content).map_err(unusable)?;
    let store = Store::new(std::env::temp_dir(), &Config::default());
    let name = draft.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
    compare_actions(&store, &name, actions, format, progress)?;
    let files = checkpoint::read(&store, &[name], Columns::ForIndex, progress)?.adds;
    compare_files(latest, &files, format)?;
    Ok(content)
}

fn encoded(latest: &Snapshot, actions: &[String], format: Format, progress: &Progress) -> Result<Vec<u8>> {
    let typed = format.stats_as_struct.then(|| TypedStats::new(&latest.definition, actions)).transpose()?;
    let properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_key_value_metadata(Some(calendar_mark()));
    let schema = batch(&actions[..1], format, typed.as_ref())?.schema();
    let properties = without_float_bounds(properties, &schema)?.build();
    let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), schema, options)?;
    progress.begin("Writing the checkpoint", actions.len() as u64);
    for actions in actions.chunks(BATCH_ACTIONS) {
        writer.write(&batch(actions, format, typed.as_ref())?)?;
        if writer.memory_size() > ROW_GROUP_BYTES {
            writer.flush()?;
        }
        progress.advance(actions.len() as u64)?;
    }
    Ok(writer.into_inner()?)
}

fn batch(lines: &[String], format: Format, typed: Option<&TypedStats>) -> Result<RecordBatch> {
    let actions: Vec<Value> = lines.iter().map(|line| serde_json::from_str(line)).try_collect()?;
    let columns = layout::columns(format);
    let row_type = DataType::Struct(columns.clone());
    let rows = actions.iter().map(|action| layout::fitted(action, &row_type)).collect_vec();
    let mut decoder = ReaderBuilder::new(Arc::new(Schema::new(columns))).build_decoder()?;
    let unfit = |cause| error!(Corrupt, "an action in the log does not fit a checkpoint: {cause}.");
    let plain = decoder.serialize(&rows).and_then(|()| decoder.flush()).map_err(unfit)?;
    let plain = plain.ok_or_else(|| Error::internal("a checkpoint has no actions."))?;
    let Some(typed) = typed else { return Ok(plain) };

    let (fields, mut children, nulls) = plain.column(0).as_struct().clone().into_parts();
    let mut fields = fields.to_vec();
    for (name, values) in typed.fields(&actions)? {
        fields.push(Field::new(name, values.data_type().clone(), true).into());
        children.push(values);
    }
    let mut columns = plain.columns().to_vec();
    columns[0] = Arc::new(StructArray::try_new(fields.into(), children, nulls)?) as ArrayRef;
    let named = plain.schema_ref().fields().iter().zip(columns).map(|(field, values)| (field.name(), values, true));
    Ok(RecordBatch::try_from_iter_with_nullable(named)?)
}

fn compare_actions(store: &Store, path: &str, actions: &[String], format: Format, progress: &Progress) -> Result<()> {
    let row_type = DataType::Struct(layout::columns(format));
    let mut expected = actions.iter();
    let mut differing = None;
    progress.begin("Reading the checkpoint back", 0);
    checkpoint::each_action(store, path, Columns::Full, progress, |line| {
        let mut found: Value = serde_json::from_str(line)?;
        if let Some(add) = found.get_mut("add").and_then(Value::as_object_mut) {
            add.retain(|field, _| ![typed::STATS, typed::PARTITION_VALUES].contains(&field.as_str()));
        }
        let wanted = expected.next().map_or("null", String::as_str);
        if layout::fitted(&serde_json::from_str(wanted)?, &row_type) != found {
            differing.get_or_insert(wanted);
        }
        Ok(())
    })?;
    differing.or(expected.next().map(String::as_str)).map_or(Ok(()), |action| Err(mismatch(action)))
}

/// Compares the checkpoint's files with the log index, which found them independently.
fn compare_files(latest: &Snapshot, found: &[DataFile], format: Format) -> Result<()> {
    let has_stats = format.stats_as_json || format.stats_as_struct;
    let by_path: HashMap<&str, &DataFile> = found.iter().map(|file| (&*file.path, file)).collect();
    for file in latest.files() {
        let is_same = |found: &&DataFile| {
            (found.size, &found.vector, &found.fresh_ids) == (file.size, &file.vector, &file.fresh_ids)
                && (found.records == file.records || !has_stats)
        };
        if !by_path.get(&*file.path).is_some_and(is_same) {
            return Err(mismatch(&file.path));
        }
    }
    if found.len() as u64 == latest.totals().files { Ok(()) } else { Err(mismatch("the number of files")) }
}

fn mismatch(what: &str) -> Error {
    error!(
        Unsupported,
        "the checkpoint was not published, since it differs from the log in {}.",
        words::clipped(what, 200),
        hint = "Nothing was changed. Have the table's own writer make one."
    )
}
