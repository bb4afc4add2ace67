//! Reads one data file as the table's logical rows. Paging, SQL, diffs and optimize all read through it.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Fields, SchemaRef};
use itertools::{Itertools, izip};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, RowSelection};
use parquet::arrow::{PARQUET_FIELD_ID_META_KEY, ProjectionMask, parquet_to_arrow_field_levels};
use roaring::RoaringTreemap;

use super::conform::{conform, locate};
use super::pages::Groups;
use super::pick::Pick;
use super::{batch_of, footer, overlap, partition};
use crate::delta::log::DataFile;
use crate::delta::schema::{Kind, Mapping, Schema};
use crate::delta::store::{Store, StoredFile};
use crate::delta::{Error, Result, bail, guarded};

pub const BATCH_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct FileReader {
    store: Store,
    pub file: DataFile,
    pub stored: StoredFile,
    pub footer: ArrowReaderMetadata,
    pub schema: Arc<Schema>,
    /// Deleted ones included.
    pub rows: u64,
    /// Gives string columns as views of the file's pages, which saves a copy but keeps those pages in memory.
    pub gives_views: bool,
}

/// Whether the reader will jump to a few rows, which is worth loading the page index for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Scan,
    Seek,
}

impl FileReader {
    pub fn open(store: &Store, file: &DataFile, schema: &Arc<Schema>, access: Access) -> Result<Self> {
        let stored = store.open(&file.path)?;
        let damaged = |cause: String| Error::damaged(&store.locate(&file.path), cause);
        let footer =
            guarded(|| footer::load(&stored, access == Access::Seek)).map_err(|cause| damaged(cause.message))?;
        let mut groups = footer.metadata().row_groups().iter();
        let rows =
            groups.try_fold(0_i64, |sum, group| sum.checked_add(Some(group.num_rows()).filter(|rows| *rows >= 0)?));
        let rows = rows.ok_or_else(|| damaged("its row count is impossible".into()))?.unsigned_abs();
        if let Some(logged) = file.records.filter(|&logged| logged != rows) {
            return Err(damaged(format!("it holds {rows} rows, and the log says {logged}")));
        }
        let fields = footer.schema().fields();
        if schema.mapping == Mapping::Id
            && !fields.iter().any(|field| field.metadata().contains_key(PARQUET_FIELD_ID_META_KEY))
        {
            return Err(damaged("the table maps columns by id, and the file has no field ids".into()));
        }
        Ok(Self {
            store: store.clone(),
            file: file.clone(),
            stored,
            footer,
            schema: schema.clone(),
            rows,
            gives_views: false,
        })
    }

    pub fn deleted(&self) -> Result<RoaringTreemap> {
        let Some(vector) = &self.file.vector else { return Ok(RoaringTreemap::new()) };
        let deleted = vector.read(&self.store, &self.file.path)?;
        if deleted.max().is_some_and(|last| last >= self.rows) {
            bail!("the deletion vector of {} lists rows that the file does not have.", self.file.path);
        }
        Ok(deleted)
    }

    pub fn live(&self) -> Result<Pick> {
        Ok(Pick::except(self.deleted()?, self.rows))
    }

    /// Which of the file's top-level fields holds each column.
    pub fn roots(&self, columns: &[usize]) -> Vec<Option<usize>> {
        let columns = columns.iter().map(|&index| &self.schema.columns[index]);
        let roots = locate(columns.clone(), self.footer.schema().fields(), self.schema.mapping);
        columns.zip(roots).map(|(column, root)| root.filter(|_| !column.is_partition)).collect()
    }

    pub fn read(&self, columns: &[usize], pick: &Pick) -> Result<Batches> {
        self.read_in(self.rows_in(BATCH_BYTES, columns.len()), columns, pick)
    }

    /// Few enough rows that a batch of wide or long rows stays small.
    pub fn rows_in(&self, batch_bytes: usize, columns: usize) -> usize {
        let bytes: i128 =
            self.footer.metadata().row_groups().iter().map(|group| i128::from(group.total_byte_size())).sum();
        let row_bytes = (bytes / i128::from(self.rows.max(1))).max(8 * columns as i128).max(1);
        (batch_bytes as i128 / row_bytes).clamp(1, 8192) as usize
    }

    pub fn read_in(&self, batch_rows: usize, columns: &[usize], pick: &Pick) -> Result<Batches> {
        let roots = self.roots(columns);
        let decoded: Vec<usize> = roots.iter().flatten().copied().sorted().dedup().collect();
        let mut stored_fields = self.footer.schema().fields().to_vec();
        let mut fields = self.schema.arrow.project(columns)?.fields().to_vec();
        let sources = izip!(columns, roots, &mut fields).map(|(&index, root, field)| {
            let column = &self.schema.columns[index];
            if column.kind.has(&|kind| matches!(kind, Kind::Unknown(_))) {
                bail!("column `{}` has the type {}, which deltaglass cannot read.", column.name, column.kind);
            }
            Ok(match root {
                Some(root) => {
                    let (at, stored) = (decoded.partition_point(|&other| other < root), &mut stored_fields[root]);
                    let is_text = column.kind == Kind::Simple(DataType::Utf8) && *stored.data_type() == DataType::Utf8;
                    if self.gives_views && is_text {
                        [stored, field]
                            .into_iter()
                            .for_each(|field| Arc::make_mut(field).set_data_type(DataType::Utf8View));
                        Source::View(at)
                    } else {
                        Source::Stored(at, index)
                    }
                }
                None if column.is_partition => {
                    Source::Constant(partition::values(column, [&*self.file.partition].into_iter())?)
                }
                None => Source::Constant(new_null_array(&column.kind.arrow(), 1)),
            })
        });
        let sources = sources.collect::<Result<_>>()?;
        let decoder = (!decoded.is_empty())
            .then(|| self.guard(|| self.decoder(batch_rows, decoded, &stored_fields.into(), pick)))
            .transpose()?;
        let schema = Arc::new(arrow::datatypes::Schema::new(fields));
        Ok(Batches { reader: self.clone(), decoder, sources, schema, batch_rows, left: pick.count() })
    }

    fn decoder(
        &self,
        batch_rows: usize,
        roots: Vec<usize>,
        fields: &Fields,
        pick: &Pick,
    ) -> Result<ParquetRecordBatchReader> {
        let (mut groups, mut runs, mut start, mut chosen_rows) = (Vec::new(), Vec::new(), 0, 0);
        for (index, group) in self.footer.metadata().row_groups().iter().enumerate() {
            let end = start + group.num_rows().unsigned_abs();
            let first = pick.runs().partition_point(|run| run.end <= start);
            let inside =
                pick.runs()[first..].iter().take_while(|run| run.start < end).map(|run| overlap(run, start..end));
            let before = runs.len();
            runs.extend(
                inside
                    .filter(|run| !run.is_empty())
                    .map(|run| chosen_rows + run.start as usize..chosen_rows + run.end as usize),
            );
            if runs.len() > before {
                groups.push(index);
                chosen_rows += (end - start) as usize;
            }
            start = end;
        }
        let (stored, metadata) = (self.footer.parquet_schema(), self.footer.metadata().clone());
        let mask = ProjectionMask::roots(stored, roots);
        let levels = parquet_to_arrow_field_levels(stored, mask, Some(fields))?;
        let groups = Groups { file: Arc::new(self.stored.clone()), metadata, chosen: groups.into() };
        let selection = (pick.count() < chosen_rows as u64)
            .then(|| RowSelection::from_consecutive_ranges(runs.into_iter(), chosen_rows));
        let batch_rows = batch_rows.min(chosen_rows).max(1);
        Ok(ParquetRecordBatchReader::try_new_with_row_groups(&levels, &groups, batch_rows, selection)?)
    }

    fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        guarded(work).map_err(|cause| Error::damaged(&self.store.locate(&self.file.path), cause))
    }
}

enum Source {
    /// A position in the decoded batch, and the column's index in the schema.
    Stored(usize, usize),
    View(usize),
    Constant(ArrayRef),
}

pub struct Batches {
    reader: FileReader,
    decoder: Option<ParquetRecordBatchReader>,
    sources: Vec<Source>,
    schema: SchemaRef,
    batch_rows: usize,
    left: u64,
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.left == 0 {
            return None;
        }
        let table = &self.reader.schema;
        let batch = self.reader.guard(|| {
            let ended = || Error::new("it holds fewer rows than its footer says");
            let decoded =
                self.decoder.as_mut().map(|decoder| Ok::<_, Error>(decoder.next().ok_or_else(ended)??)).transpose()?;
            let rows = decoded.as_ref().map_or(self.left.min(self.batch_rows as u64) as usize, RecordBatch::num_rows);
            let columns = self.sources.iter().map(|source| match (source, &decoded) {
                (Source::Stored(at, index), Some(decoded)) => {
                    let column = &table.columns[*index];
                    let conformed = conform(decoded.column(*at), &column.kind, table.mapping);
                    conformed.map_err(|cause| Error::new(format!("in column `{}`, {cause}", column.name)))
                }
                (Source::View(at), Some(decoded)) => Ok(decoded.column(*at).clone()),
                (Source::Constant(value), _) => Ok(take(value, &UInt32Array::from_value(0, rows), None)?),
                (_, None) => Err(ended()),
            });
            if rows as u64 > self.left {
                bail!("it holds more rows than its footer says");
            }
            batch_of(self.schema.clone(), columns.collect::<Result<_>>()?, rows)
        });
        self.left = batch.as_ref().map_or(0, |batch| self.left - batch.num_rows() as u64);
        Some(batch)
    }
}
