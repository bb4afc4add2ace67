//! Reads one data file as the table's logical rows. Paging, SQL, diffs and optimize all read through it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::new_null_array;
use arrow::datatypes::{DataType, SchemaRef};
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::{Error, Progress, Result, bail};
use deltaglass_table::store::StoredFile;
use deltaglass_table::store::footer::{self, PageIndex};
use deltaglass_table::{Address, DataFile, Store};
use hashbrown::HashSet;
use itertools::{Itertools, izip};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, RowSelection};
use parquet::arrow::{PARQUET_FIELD_ID_META_KEY, ProjectionMask};
use parquet::basic::{Encoding, Type};
use roaring::RoaringTreemap;

use super::batches::ColumnSource;
use super::calendar::Calendar;
use super::conform::locate;
use super::lazy_dictionary::FileRowGroups;
use super::ranges::RowRanges;
use super::row_ids::RowIds;
use super::{byte_ranges, overlap, partition};

pub use super::batches::{Batches, without_views};

pub const BATCH_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct FileReader {
    pub(super) store: Store,
    pub file: DataFile,
    pub stored: StoredFile,
    pub footer: ArrowReaderMetadata,
    /// The table's columns, which [`Self::physical_schema`] is read into.
    pub logical_schema: Arc<Schema>,
    /// The row count includes deleted rows.
    pub rows: u64,
    /// Gives string columns as views of the file's bytes. That saves a copy and a check, but keeps pages in memory.
    pub gives_views: bool,
    /// Refuses text that is not UTF-8, which is otherwise repaired with a warning.
    pub needs_exact_text: bool,
    /// Shares a read's columns among the cores, for a caller that reads one file at a time.
    pub decodes_in_parallel: bool,
    pub calendar: Calendar,
    /// The progress of the job that waits for the reads.
    progress: Progress,
}

/// Whether the reader will jump to a few rows, which is worth loading the page index for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Scan,
    Seek,
}

impl FileReader {
    pub fn open(
        store: &Store,
        file: &DataFile,
        schema: &Arc<Schema>,
        access: Access,
        progress: &Progress,
    ) -> Result<Self> {
        let stored = store.open_sized(&file.path, Some(file.size), progress)?;
        let damaged = |cause: String| Error::damaged(store.locate(&file.path), cause);
        let footer = footer::load(&stored, if access == Access::Seek { PageIndex::Offsets } else { PageIndex::None })?;
        let mut groups = footer.metadata().row_groups().iter();
        let rows =
            groups.try_fold(0_i64, |sum, group| sum.checked_add(Some(group.num_rows()).filter(|rows| *rows >= 0)?));
        let rows = rows.ok_or_else(|| damaged("its row count is impossible".into()))?.unsigned_abs();
        if let Some(logged) = file.wrong_count(rows).filter(|_| store.trusts_statistics()) {
            return Err(damaged(format!("it holds {rows} rows, and the log says {logged}")));
        }
        let fields = footer.schema().fields();
        if schema.mapping == ColumnMapping::Id
            && !fields.iter().any(|field| field.metadata().contains_key(PARQUET_FIELD_ID_META_KEY))
        {
            return Err(damaged("the table maps columns by id, and the file has no field ids".into()));
        }
        Ok(Self {
            calendar: Calendar::of(footer.metadata().file_metadata()),
            store: store.clone(),
            file: file.clone(),
            stored,
            footer,
            logical_schema: schema.clone(),
            rows,
            gives_views: false,
            needs_exact_text: false,
            decodes_in_parallel: false,
            progress: progress.clone(),
        })
    }

    /// Returns a copy of the reader that reports to another job.
    pub fn for_job(&self, progress: &Progress) -> Self {
        Self { stored: self.stored.for_job(progress), progress: progress.clone(), ..self.clone() }
    }

    pub fn location(&self) -> Address {
        self.store.locate(&self.file.path)
    }

    /// Whether its old dates are shifted when read. Spark may do that by its session's zone, which is unknown.
    pub fn has_legacy_calendar(&self) -> bool {
        let has_int96 = self.footer.parquet_schema().columns().iter().any(|leaf| leaf.physical_type() == Type::INT96);
        let is_time = |kind: &ColumnType| matches!(kind, ColumnType::Simple(data_type) if data_type.is_temporal());
        let has_times =
            self.logical_schema.columns.iter().any(|column| !column.is_partition && column.kind.has(&is_time));
        has_times && (self.calendar.is_legacy || (self.calendar.is_legacy_int96 && has_int96))
    }

    pub fn row_groups(&self) -> Vec<Range<u64>> {
        let mut groups = Vec::new();
        let mut start = 0;
        for group in self.footer.metadata().row_groups() {
            let end = start + group.num_rows().unsigned_abs();
            groups.push(start..end);
            start = end;
        }
        groups
    }

    pub fn physical_schema(&self) -> &SchemaRef {
        self.footer.schema()
    }

    pub fn deleted(&self) -> Result<RoaringTreemap> {
        let Some(vector) = &self.file.vector else { return Ok(RoaringTreemap::new()) };
        let deleted = vector.read(&self.store, &self.file.path, &self.progress)?;
        if deleted.max().is_some_and(|last| last >= self.rows) {
            bail!(Corrupt, "the deletion vector of {} lists rows that the file does not have.", self.file.path);
        }
        Ok(deleted)
    }

    pub fn live(&self) -> Result<RowRanges> {
        Ok(RowRanges::except(self.deleted()?, self.rows))
    }

    /// Finds the top-level field of the file that holds each column.
    pub fn roots(&self, columns: &[usize]) -> Vec<Option<usize>> {
        let roots = locate(&self.logical_schema.columns, self.physical_schema().fields(), self.logical_schema.mapping);
        let root = |&index: &usize| if self.logical_schema.columns[index].is_partition { None } else { roots[index] };
        columns.iter().map(root).collect()
    }

    pub fn read(&self, columns: &[usize], ranges: &RowRanges) -> Result<Batches> {
        self.read_in(self.rows_in(BATCH_BYTES, columns.len()), columns, ranges)
    }

    /// Returns a row count that keeps a batch within `batch_bytes`, even if its rows are wide or long.
    pub fn rows_in(&self, batch_bytes: usize, columns: usize) -> usize {
        let mut bytes = 0;
        let mut max_rows = 8192;
        for group in self.footer.metadata().row_groups() {
            // Lists of repeated values take next to nothing in a file, and their full size in a batch.
            let lists = group.columns().iter().filter(|chunk| chunk.column_descr().max_rep_level() > 0);
            let listed: i128 = lists.map(|chunk| 8 * i128::from(chunk.num_values())).sum();
            bytes += listed.max(group.total_byte_size().into());
            // This encoding stores only how a value differs from the last, so even views need whole values.
            let deltas = group.columns().iter().filter(|chunk| chunk.encodings().contains(&Encoding::DELTA_BYTE_ARRAY));
            for chunk in deltas {
                match chunk.unencoded_byte_array_data_bytes() {
                    Some(unencoded) => bytes += i128::from(unencoded),
                    None => max_rows = 128,
                }
            }
        }
        let row_bytes = (bytes / i128::from(self.rows.max(1))).max(8 * columns as i128).max(1);
        (batch_bytes as i128 / row_bytes).clamp(1, max_rows) as usize
    }

    /// Estimates the bytes per row of some columns, in the row group where that is largest.
    pub fn row_bytes(&self, columns: &[usize]) -> u64 {
        let roots: HashSet<usize> = self.roots(columns).into_iter().flatten().collect();
        let leaves = self.footer.parquet_schema();
        let mut most = 0;
        for group in self.footer.metadata().row_groups() {
            let mut bytes = 0_u64;
            for (leaf, chunk) in group.columns().iter().enumerate() {
                if roots.contains(&leaves.get_column_root_idx(leaf)) {
                    let unencoded = chunk.unencoded_byte_array_data_bytes().unwrap_or(0);
                    bytes = bytes.saturating_add(chunk.uncompressed_size().max(unencoded).unsigned_abs());
                }
            }
            most = most.max(bytes / group.num_rows().unsigned_abs().max(1));
        }
        most
    }

    /// A batch has `batch_rows` rows, or fewer where their values are long.
    pub fn read_in(&self, batch_rows: usize, columns: &[usize], ranges: &RowRanges) -> Result<Batches> {
        let roots = self.roots(columns);
        let decoded: Vec<usize> = roots.iter().flatten().copied().sorted().dedup().collect();
        let mut fields = self.logical_schema.arrow.project(columns)?.fields().to_vec();
        let mut sources = Vec::new();
        for (&index, root, field) in izip!(columns, roots, &mut fields) {
            let column = &self.logical_schema.columns[index];
            check_type(column)?;
            sources.push(match root {
                Some(root) => {
                    let is_stored_as_text = *self.physical_schema().field(root).data_type() == DataType::Utf8;
                    if self.gives_views && is_stored_as_text && column.kind == ColumnType::Simple(DataType::Utf8) {
                        Arc::make_mut(field).set_data_type(DataType::BinaryView);
                    }
                    ColumnSource::Stored { at: decoded.partition_point(|&other| other < root), column: index }
                }
                None if column.is_partition => {
                    ColumnSource::Constant(partition::values(column, [&*self.file.partition].into_iter())?)
                }
                None => ColumnSource::Constant(new_null_array(&column.kind.arrow(), 1)),
            });
        }
        let decoded = if ranges.is_empty() { &[] } else { &decoded[..] };
        let parts = if self.decodes_in_parallel { 2 * rayon::current_num_threads() } else { 1 };
        let stored = self.stored.decode(|| Ok(self.stored.planned(|| byte_ranges::wanted(self, decoded, ranges))))?;
        let unread = self.unread_fields(columns);
        let mut decoders = Vec::new();
        for roots in decoded.chunks(decoded.len().div_ceil(parts).max(1)) {
            decoders.push(stored.decode(|| self.decoder(&stored, batch_rows, self.leaves(roots, &unread), ranges))?);
        }
        let schema = Arc::new(arrow::datatypes::Schema::new(fields));
        let kinds = columns.iter().map(|&index| &self.logical_schema.columns[index].kind);
        let row_ids = self.file.fresh_ids.as_ref().and_then(|fresh| RowIds::new(**fresh, kinds, ranges));
        let reader = self.clone();
        Ok(Batches { reader, decoders, sources, schema, batch_rows, left: ranges.count(), decoded: None, row_ids })
    }

    /// Finds the fields of the file's structs that the columns do not ask for, as a root and a name each.
    fn unread_fields(&self, columns: &[usize]) -> HashSet<(usize, &str)> {
        let mut unread = HashSet::new();
        for &column in columns {
            let ColumnType::Struct(members) = &self.logical_schema.columns[column].kind else { continue };
            let is_pruned = members.iter().any(|member| member.physical.is_none());
            let Some(root) = is_pruned.then(|| self.roots(&[column])[0]).flatten() else { continue };
            let DataType::Struct(fields) = self.physical_schema().field(root).data_type() else { continue };
            let located = locate(members, fields, self.logical_schema.mapping).into_iter().flatten();
            let read: HashSet<&str> = located.map(|at| fields[at].name().as_str()).collect();
            // It takes a field to tell whether the struct itself is null.
            let others = fields
                .iter()
                .map(|field| field.name().as_str())
                .filter(|name| !read.is_empty() && !read.contains(name));
            unread.extend(others.map(|name| (root, name)));
        }
        unread
    }

    /// `roots` are in ascending order.
    fn leaves(&self, roots: &[usize], unread: &HashSet<(usize, &str)>) -> ProjectionMask {
        let stored = self.footer.parquet_schema();
        let is_wanted = |&leaf: &usize| {
            let root = stored.get_column_root_idx(leaf);
            let field = stored.columns()[leaf].path().parts().get(1);
            roots.binary_search(&root).is_ok() && field.is_none_or(|name| !unread.contains(&(root, name.as_str())))
        };
        ProjectionMask::leaves(stored, (0..stored.num_columns()).filter(is_wanted))
    }

    fn decoder(
        &self,
        stored: &StoredFile,
        batch_rows: usize,
        leaves: ProjectionMask,
        ranges: &RowRanges,
    ) -> Result<ParquetRecordBatchReader> {
        let mut groups = Vec::new();
        let mut runs = Vec::new();
        let mut chosen_rows = 0;
        for (index, Range { start, end }) in self.row_groups().into_iter().enumerate() {
            let first = ranges.runs().partition_point(|run| run.end <= start);
            let inside =
                ranges.runs()[first..].iter().take_while(|run| run.start < end).map(|run| overlap(run, start..end));
            let before = runs.len();
            let filled = inside.filter(|run| !run.is_empty());
            runs.extend(filled.map(|run| chosen_rows + run.start as usize..chosen_rows + run.end as usize));
            if runs.len() > before {
                groups.push(index);
                chosen_rows += (end - start) as usize;
            }
        }
        let metadata = self.footer.metadata().clone();
        let levels = footer::as_byte_views(&self.footer, leaves)?;
        let groups = FileRowGroups { file: Arc::new(stored.clone()), metadata, chosen: groups.into() };
        let selection = (ranges.count() < chosen_rows as u64)
            .then(|| RowSelection::from_consecutive_ranges(runs.into_iter(), chosen_rows));
        let batch_rows = batch_rows.min(chosen_rows).max(1);
        Ok(ParquetRecordBatchReader::try_new_with_row_groups(&levels, &groups, batch_rows, selection)?)
    }
}

/// Fails if the column has, at any depth, a type that deltaglass does not know.
pub fn check_type(column: &Column) -> Result<()> {
    if column.kind.has(&|kind| matches!(kind, ColumnType::Unknown(_))) {
        bail!(
            Unsupported,
            "column `{}` has the type {}, which deltaglass cannot read.",
            column.name,
            column.kind,
            hint = "SQL can still select the other columns."
        );
    }
    Ok(())
}
