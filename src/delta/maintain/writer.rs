//! Writes logical rows as one data file, under their physical names, and gives its `add` action.

use std::io::BufWriter;
use std::sync::Arc;

use arrow::array::{ArrayData, RecordBatch, make_array};
use arrow::datatypes::{DataType, Field, FieldRef};
use parking_lot::Mutex;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowWriterOptions, compute_leaves};
use parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::statistics::{self, Statistic};
use crate::delta::definition::Definition;
use crate::delta::log::actions::encode_path;
use crate::delta::rows::spool::gather;
use crate::delta::schema::{self, Column, Kind, Schema};
use crate::delta::store::{self, Store};
use crate::delta::{Progress, Result, bail};

const ROW_GROUP_BYTES: usize = 64 << 20;
const ROW_GROUP_ROWS: u64 = 1 << 20;
const HAND_BYTES: usize = 8 << 20;

/// Writes files, and deletes them again when it is dropped unless told to keep them.
pub struct Writer {
    store: Store,
    schema: Arc<Schema>,
    /// The columns that a batch must hold.
    pub columns: Vec<usize>,
    /// How many leaves get statistics, apart from the `featured` columns.
    indexed: usize,
    featured: Vec<usize>,
    written: Mutex<Vec<String>>,
}

pub struct Written {
    pub add: Value,
    pub rows: u64,
    pub size: u64,
}

impl Writer {
    pub fn new(store: &Store, definition: &Definition, featured: &[usize]) -> Result<Self> {
        let schema = definition.readable_schema()?;
        // Parquet has no type for a void column, and Spark leaves it out.
        let columns: Vec<usize> =
            schema.stored().into_iter().filter(|&at| schema.columns[at].kind != Kind::Simple(DataType::Null)).collect();
        if columns.is_empty() {
            bail!("the table has no column that a data file could hold.");
        }
        let indexed = definition
            .property("delta.dataSkippingNumIndexedCols")
            .and_then(|count| count.parse::<i64>().ok())
            .unwrap_or(32);
        let named =
            definition.property("delta.dataSkippingStatsColumns").into_iter().flat_map(|names| names.split(','));
        let named = named.filter_map(|name| schema.find(name.split('.').next()?.trim().trim_matches('`')).ok());
        let featured = named.chain(featured.iter().copied()).collect();
        let indexed = usize::try_from(indexed).unwrap_or(usize::MAX);
        Ok(Self { store: store.clone(), schema, columns, indexed, featured, written: Mutex::default() })
    }

    /// `folder` must exist. `partition_values` are copied into the action as they are.
    pub fn write(
        &self,
        folder: &str,
        partition_values: &Value,
        mut batches: impl Iterator<Item = Result<RecordBatch>> + Send,
        progress: &Progress,
    ) -> Result<Written> {
        let columns = self.columns.iter().map(|&at| (at, &self.schema.columns[at]));
        let fields: Vec<FieldRef> = columns.clone().map(|(_, column)| physical_field(column)).collect();
        let mut leaves = 0..;
        let mut wanted =
            |at: usize| leaves.next().is_some_and(|leaf| leaf < self.indexed) || self.featured.contains(&at);
        let mut statistics: Vec<_> = columns.map(|(at, column)| Statistic::new(column, &mut || wanted(at))).collect();

        let path = store::join(folder, &format!("part-00000-{}-c000.snappy.parquet", uuid::Uuid::new_v4()));
        let file = BufWriter::with_capacity(256 << 10, self.store.create(&path)?);
        self.written.lock().push(path.clone());
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        let physical = Arc::new(arrow::datatypes::Schema::new(fields.clone()));
        let (mut file, factory) =
            ArrowWriter::try_new_with_options(file, physical, options)?.into_serialized_writer()?;
        let roots: Vec<usize> =
            (0..file.schema_descr().num_columns()).map(|leaf| file.schema_descr().get_column_root_idx(leaf)).collect();

        let (mut rows, mut hand) = (0, gather(&mut batches, HAND_BYTES)?);
        while !hand.is_empty() {
            let mut encoders: Vec<Vec<ArrowColumnWriter>> = fields.iter().map(|_| Vec::new()).collect();
            factory
                .create_column_writers(file.flushed_row_groups().len())?
                .into_iter()
                .zip(&roots)
                .for_each(|(leaf, &root)| encoders[root].push(leaf));
            let first_row = rows;
            while !hand.is_empty()
                && rows - first_row < ROW_GROUP_ROWS
                && encoders.iter().flatten().map(ArrowColumnWriter::memory_size).sum::<usize>() < ROW_GROUP_BYTES
            {
                let encode = |(at, (leaves, statistic)): (
                    usize,
                    (&mut Vec<ArrowColumnWriter>, &mut Option<Statistic>),
                )|
                 -> Result<()> {
                    for values in hand.iter().map(|batch| batch.column(at)) {
                        statistic.iter_mut().try_for_each(|statistic| statistic.observe(values))?;
                        let values = make_array(renamed(values.to_data(), fields[at].data_type())?);
                        leaves
                            .iter_mut()
                            .zip(compute_leaves(&fields[at], &values)?)
                            .try_for_each(|(encoder, leaf)| encoder.write(&leaf))?;
                    }
                    Ok(())
                };
                let (encoded, next) = rayon::join(
                    || encoders.par_iter_mut().zip(&mut statistics).enumerate().try_for_each(encode),
                    || gather(&mut batches, HAND_BYTES),
                );
                encoded?;
                let count = std::mem::replace(&mut hand, next?).iter().map(|batch| batch.num_rows() as u64).sum();
                rows += count;
                progress.advance(count)?;
            }
            let mut group = file.next_row_group()?;
            encoders.into_iter().flatten().try_for_each(|encoder| encoder.close()?.append_to_row_group(&mut group))?;
            group.close()?;
        }
        let stat = file.into_inner()?.into_inner().map_err(|failed| failed.into_error())?.finish()?;
        self.store.sync_folder(folder)?;

        // Counted from the finished file, not from what was handed to the encoder.
        let stored =
            crate::delta::rows::footer::load(&self.store.open(&path)?, false)?.metadata().file_metadata().num_rows();
        if u64::try_from(stored) != Ok(rows) {
            bail!("{path} holds {stored} rows, and {rows} were written to it.");
        }
        let add = json!({
            "path": encode_path(&path),
            "partitionValues": partition_values,
            "size": stat.size,
            "modificationTime": stat.modified,
            "dataChange": false,
            "stats": statistics::to_json(rows, &statistics),
        });
        Ok(Written { add, rows, size: stat.size })
    }

    pub fn keep_files(&self) {
        self.written.lock().clear();
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // A file that cannot be deleted is in no commit, so vacuum will take it.
        self.written.lock().iter().for_each(|path| drop(self.store.delete(path)));
    }
}

fn physical_field(column: &Column) -> FieldRef {
    let id = column.id.map(|id| (PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string()));
    Arc::new(
        Field::new(column.physical_name(), physical_type(&column.kind), true).with_metadata(id.into_iter().collect()),
    )
}

fn physical_type(kind: &Kind) -> DataType {
    match kind {
        Kind::Struct(columns) => DataType::Struct(columns.iter().map(physical_field).collect()),
        Kind::Array(element) => DataType::List(schema::list_element(physical_type(element))),
        Kind::Map(key, value) => DataType::Map(schema::map_entries(physical_type(key), physical_type(value)), false),
        simple => simple.arrow(),
    }
}

/// The same values under a type that differs only in its fields' names.
fn renamed(values: ArrayData, wanted: &DataType) -> Result<ArrayData> {
    let fields = match wanted {
        _ if values.data_type() == wanted => return Ok(values),
        DataType::Struct(fields) => &fields[..],
        DataType::List(inner) | DataType::Map(inner, _) => std::slice::from_ref(inner),
        _ => &[],
    };
    let children =
        values.child_data().iter().zip(fields).map(|(child, field)| renamed(child.clone(), field.data_type()));
    let children = children.collect::<Result<_>>()?;
    Ok(values.into_builder().data_type(wanted.clone()).child_data(children).build()?)
}
