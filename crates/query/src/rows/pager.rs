//! Finds row N of a version, or of one file, without reading the rows before it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::compute::concat_batches;
use arrow::datatypes::{Int64Type, SchemaRef};
use deltaglass_core::model::{Schema, row_tracking};
use deltaglass_core::{Progress, Result, error};
use deltaglass_table::table::availability::require_on_disk;
use deltaglass_table::{FileId, Snapshot};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use roaring::RoaringTreemap;

use super::file::{Access, FileReader};
use super::filter::Filter;
use super::pieces::{self, Piece};
use super::ranges::RowRanges;
use super::{Mark, Page, Place, RowSource, Visit, overlap};

const OPEN_FILES: usize = 4;

struct OpenFile {
    /// The file's position in [`Pager::ends`].
    at: usize,
    reader: FileReader,
    ranges: Arc<RowRanges>,
}

struct FileEnd {
    file: FileId,
    /// The number of rows up to the file's end.
    rows: u64,
}

/// The rows of a version in log order.
pub struct Pager {
    snapshot: Snapshot,
    schema: Arc<Schema>,
    /// There is one entry for each file that has rows or, under a filter, for each piece that has matches.
    ends: Vec<FileEnd>,
    /// The matching rows of each entry of `ends`. It is empty without a filter.
    matches: Vec<Arc<RowRanges>>,
    recent: Mutex<VecDeque<Arc<OpenFile>>>,
}

impl Pager {
    pub fn new(snapshot: &Snapshot, progress: &Progress) -> Result<Self> {
        let mut pager = Self::empty(snapshot)?;
        let ids: Vec<FileId> = snapshot.file_ids().collect();
        progress.begin("Counting rows", ids.len() as u64);
        let uncounted = snapshot.files().filter(|file| file.certain_rows(&snapshot.table.store).is_none());
        snapshot.table.expect_files(uncounted, progress);
        let count = |&id: &FileId| {
            let file = snapshot.file(id);
            if let Some(rows) = file.certain_rows(&snapshot.table.store) {
                return Ok(rows);
            }
            progress.advance(1)?;
            Ok(pager.reader(id, Access::Scan, progress)?.rows.saturating_sub(file.deleted_rows()))
        };
        let counts: Vec<u64> = ids.par_iter().map(count).collect::<Result<_>>()?;
        for (id, rows) in ids.into_iter().zip(counts) {
            pager.push(id, rows)?;
        }
        Ok(pager)
    }

    /// The rows of `files` that match. The search stops once it has `enough`.
    pub fn filtered(
        snapshot: &Snapshot,
        filter: &Filter,
        files: &[FileId],
        enough: u64,
        progress: &Progress,
    ) -> Result<Self> {
        let mut pager = Self::empty(snapshot)?;
        let pieces = pieces::of_files(snapshot, files);
        progress.begin("Filtering", pieces.len() as u64);
        snapshot.table.expect(files.iter().copied(), progress);
        let cores = rayon::current_num_threads();
        let mut rest = &pieces[..];
        while !rest.is_empty() {
            // The first groups are small, since they may already give enough rows.
            let group_length = (pieces.len() - rest.len()).clamp(cores, 64 * cores);
            let (group, later) = rest.split_at(group_length.min(rest.len()));
            rest = later;
            let search = |piece: &Piece| {
                let (reader, live) = piece.open(snapshot, &pager.schema, progress)?;
                let matching = filter.narrow(&reader, &live, progress)?;
                progress.advance(1)?;
                Ok(matching)
            };
            for (piece, ranges) in group.iter().zip(group.par_iter().map(search).collect::<Result<Vec<_>>>()?) {
                pager.push(piece.file, ranges.count())?;
                if !ranges.is_empty() {
                    pager.matches.push(Arc::new(ranges));
                }
            }
            if pager.count() >= enough {
                break;
            }
        }
        Ok(pager)
    }

    /// The rows that pass a condition, or all rows. The search stops once it has `enough`.
    pub fn matching(snapshot: &Snapshot, condition: Option<&str>, enough: u64, progress: &Progress) -> Result<Self> {
        let schema = snapshot.readable_schema()?;
        let filter = condition.map(|condition| Filter::parse(condition, &schema, snapshot.time_zone())).transpose()?;
        require_on_disk(snapshot, snapshot.files(), progress)?;
        let Some(filter) = filter else { return Self::new(snapshot, progress) };
        let files = filter.skip(&snapshot.table, &schema, snapshot.file_ids().collect(), progress)?.kept;
        Self::filtered(snapshot, &filter, &files, enough, progress)
    }

    /// The rows at these positions.
    pub fn of_positions(snapshot: &Snapshot, positions: &BTreeMap<FileId, RoaringTreemap>) -> Result<Self> {
        let mut pager = Self::empty(snapshot)?;
        for (&id, rows) in positions.iter().filter(|(_, rows)| !rows.is_empty()) {
            pager.push(id, rows.len())?;
            pager.matches.push(Arc::new(rows.iter().collect()));
        }
        Ok(pager)
    }

    fn empty(snapshot: &Snapshot) -> Result<Self> {
        let schema = snapshot.readable_schema()?;
        Ok(Self { snapshot: snapshot.clone(), schema, ends: Vec::new(), matches: Vec::new(), recent: Mutex::default() })
    }

    fn push(&mut self, id: FileId, rows: u64) -> Result<()> {
        let overflow = || error!(Corrupt, "the log gives {} an impossible row count.", self.snapshot.file(id).path);
        let end = self.count().checked_add(rows).ok_or_else(overflow)?;
        if rows > 0 {
            self.ends.push(FileEnd { file: id, rows: end });
        }
        Ok(())
    }

    fn reader(&self, id: FileId, access: Access, progress: &Progress) -> Result<FileReader> {
        FileReader::open(&self.snapshot.table.store, self.snapshot.file(id), &self.schema, access, progress)
    }

    fn opened(&self, at: usize, progress: &Progress) -> Result<Arc<OpenFile>> {
        if let Some(opened) = self.recent.lock().iter().find(|opened| opened.at == at) {
            return Ok(opened.clone());
        }
        let mut reader = self.reader(self.ends[at].file, Access::Seek, progress)?;
        reader.decodes_in_parallel = true;
        let ranges = match self.matches.get(at) {
            Some(matching) => matching.clone(),
            None => Arc::new(reader.live()?),
        };
        let opened = Arc::new(OpenFile { at, reader, ranges });
        let mut recent = self.recent.lock();
        recent.truncate(OPEN_FILES - 1);
        recent.push_front(opened.clone());
        Ok(opened)
    }

    /// Returns the position in `ends` of the file that holds a row.
    fn position_of(&self, row: u64) -> usize {
        self.ends.partition_point(|end| end.rows <= row)
    }

    fn first_row(&self, at: usize) -> u64 {
        at.checked_sub(1).map_or(0, |before| self.ends[before].rows)
    }

    pub fn file_of(&self, row: u64) -> Option<FileId> {
        self.ends.get(self.position_of(row)).map(|end| end.file)
    }

    /// Returns `None` if the row's file has no row ids.
    pub fn row_id(&self, row: u64, progress: &Progress) -> Result<Option<i64>> {
        let at = self.position_of(row);
        if at == self.ends.len() {
            return Ok(None);
        }
        let inside = row - self.first_row(at);
        let OpenFile { reader, ranges, .. } = &*self.opened(at, progress)?;
        let mut reader = reader.for_job(progress);
        reader.logical_schema = self.schema.with_columns([row_tracking::row_id(&self.snapshot.definition)]).into();
        let picked = ranges.narrowed(&RowRanges::range(inside..inside + 1));
        let batch = reader.read(&[self.schema.columns.len()], &picked)?.next().transpose()?;
        Ok(batch.and_then(|batch| batch.column(0).as_primitive::<Int64Type>().iter().next()?))
    }

    /// Streams some columns of some rows.
    pub fn read(&self, rows: Range<u64>, columns: &[usize], progress: &Progress, visit: Visit<'_>) -> Result<()> {
        let first = self.position_of(rows.start);
        let files = self.ends[first..].iter().take_while_inclusive(|end| end.rows < rows.end);
        self.snapshot.table.expect(files.map(|end| end.file), progress);
        for at in first..self.ends.len() {
            let start = self.first_row(at);
            if start >= rows.end {
                break;
            }
            let OpenFile { reader, ranges, .. } = &*self.opened(at, progress)?;
            let ranges = ranges.narrowed(&RowRanges::range(overlap(&rows, start..self.ends[at].rows)));
            for batch in reader.for_job(progress).read(columns, &ranges)? {
                visit(batch?)?;
            }
        }
        Ok(())
    }
}

impl RowSource for Pager {
    fn schema(&self) -> SchemaRef {
        self.schema.arrow.clone()
    }

    fn count(&self) -> u64 {
        self.ends.last().map_or(0, |end| end.rows)
    }

    fn page(&self, rows: Range<u64>, columns: &[usize], progress: &Progress) -> Result<Page> {
        let mut batches = Vec::new();
        self.read(rows, columns, progress, &mut |batch| {
            batches.push(batch);
            Ok(())
        })?;
        Ok(concat_batches(&Arc::new(self.schema.arrow.project(columns)?), &batches)?.into())
    }

    fn places(&self, rows: Range<u64>, progress: &Progress) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for at in (self.position_of(rows.start)..self.ends.len()).take_while(|&at| self.first_row(at) < rows.end) {
            let FileEnd { file, rows: end } = self.ends[at];
            let inside = RowRanges::range(overlap(&rows, self.first_row(at)..end));
            // A file is opened only for its deletion vector.
            let ranges = match self.matches.get(at) {
                Some(matching) => matching.narrowed(&inside),
                None if self.snapshot.file(file).vector.is_none() => inside,
                None => self.opened(at, progress)?.ranges.narrowed(&inside),
            };
            places.extend(ranges.positions().map(|position| Place { file, position }));
        }
        Ok(places)
    }

    fn stream(&self, rows: Range<u64>, progress: &Progress, visit: Visit<'_>) -> Result<()> {
        self.read(rows, &self.schema.all(), progress, visit)
    }
}

/// Every row of one file, with the deleted ones marked. An export leaves those out.
pub struct FileRows {
    reader: FileReader,
    deleted: RoaringTreemap,
}

impl FileRows {
    /// The file is read with the schema of `snapshot`.
    pub fn open(snapshot: &Snapshot, id: FileId, progress: &Progress) -> Result<Self> {
        let schema = snapshot.readable_schema()?;
        let reader = FileReader::open(&snapshot.table.store, snapshot.file(id), &schema, Access::Seek, progress)?;
        Ok(Self { deleted: reader.deleted()?, reader })
    }
}

impl RowSource for FileRows {
    fn schema(&self) -> SchemaRef {
        self.reader.logical_schema.arrow.clone()
    }

    fn count(&self) -> u64 {
        self.reader.rows
    }

    fn page(&self, rows: Range<u64>, columns: &[usize], progress: &Progress) -> Result<Page> {
        let rows = overlap(&rows, 0..self.count());
        let batches: Vec<_> =
            self.reader.for_job(progress).read(columns, &RowRanges::range(rows.clone()))?.collect::<Result<_>>()?;
        let batch = concat_batches(&Arc::new(self.schema().project(columns)?), &batches)?;
        let marks = rows.map(|row| self.deleted.contains(row).then_some(Mark::Hidden)).collect();
        Ok(Page { batch, before: None, marks })
    }

    fn stream_count(&self) -> u64 {
        self.count().saturating_sub(self.deleted.len())
    }

    fn stream(&self, rows: Range<u64>, progress: &Progress, visit: Visit<'_>) -> Result<()> {
        let live = overlap(&rows, 0..self.count()).filter(|&row| !self.deleted.contains(row)).collect();
        for batch in self.reader.for_job(progress).read(&self.reader.logical_schema.all(), &live)? {
            visit(batch?)?;
        }
        Ok(())
    }
}
