//! Finds row N of a version, or of one file, without reading the rows before it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use parking_lot::Mutex;
use rayon::prelude::*;
use roaring::RoaringTreemap;

use super::file::{Access, FileReader};
use super::filter::Filter;
use super::pick::Pick;
use super::{Mark, Page, RowSource, Visit, overlap};
use crate::delta::log::FileId;
use crate::delta::schema::Schema;
use crate::delta::{Progress, Result, Snapshot, error};

const OPEN_FILES: usize = 4;

type Opened = Arc<(FileReader, Arc<Pick>)>;

/// The rows of a version in log order.
pub struct Pager {
    snapshot: Snapshot,
    schema: Arc<Schema>,
    /// The files that have rows, each with the number of rows up to its end.
    ends: Vec<(FileId, u64)>,
    /// Under a filter, the matching rows of each of those files.
    matches: Vec<Arc<Pick>>,
    recent: Mutex<VecDeque<(usize, Opened)>>,
}

impl Pager {
    pub fn new(snapshot: &Snapshot, progress: &Progress) -> Result<Self> {
        let mut pager = Self::empty(snapshot)?;
        let ids: Vec<FileId> = snapshot.file_ids().collect();
        progress.begin("Counting rows", ids.len() as u64);
        let count = |&id: &FileId| {
            let file = snapshot.file(id);
            // Beside a vector, writers disagree on whether the logged count includes the deleted rows.
            if let (Some(rows), None) = (file.records, &file.vector) {
                return Ok(rows);
            }
            progress.advance(1)?;
            Ok(pager.reader(id, Access::Scan)?.rows.saturating_sub(file.deleted_rows()))
        };
        let counts: Vec<u64> = ids.par_iter().map(count).collect::<Result<_>>()?;
        ids.into_iter().zip(counts).try_for_each(|(id, rows)| pager.push(id, rows))?;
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
        progress.begin("Filtering", files.len() as u64);
        for group in files.chunks(rayon::current_num_threads()) {
            let search = |&id: &FileId| {
                let reader = pager.reader(id, Access::Scan)?;
                filter.narrow(&reader, &reader.live()?, progress)
            };
            for (&id, pick) in group.iter().zip(group.par_iter().map(search).collect::<Result<Vec<_>>>()?) {
                pager.push(id, pick.count())?;
                pager.matches.extend((!pick.is_empty()).then(|| Arc::new(pick)));
            }
            progress.advance(group.len() as u64)?;
            if pager.count() >= enough {
                break;
            }
        }
        Ok(pager)
    }

    fn empty(snapshot: &Snapshot) -> Result<Self> {
        let schema = snapshot.definition.readable_schema()?;
        Ok(Self { snapshot: snapshot.clone(), schema, ends: Vec::new(), matches: Vec::new(), recent: Mutex::default() })
    }

    fn push(&mut self, id: FileId, rows: u64) -> Result<()> {
        let absurd = || error!(Corrupt, "the log gives {} an impossible row count.", self.snapshot.file(id).path);
        let end = self.count().checked_add(rows).ok_or_else(absurd)?;
        self.ends.extend((rows > 0).then_some((id, end)));
        Ok(())
    }

    fn reader(&self, id: FileId, access: Access) -> Result<FileReader> {
        FileReader::open(&self.snapshot.table.store, self.snapshot.file(id), &self.schema, access)
    }

    fn opened(&self, at: usize) -> Result<Opened> {
        if let Some((_, opened)) = self.recent.lock().iter().find(|(known, _)| *known == at) {
            return Ok(opened.clone());
        }
        let reader = self.reader(self.ends[at].0, Access::Seek)?;
        let pick = self.matches.get(at).cloned().map_or_else(|| reader.live().map(Arc::new), Ok)?;
        let (opened, mut recent) = (Arc::new((reader, pick)), self.recent.lock());
        recent.truncate(OPEN_FILES - 1);
        recent.push_front((at, opened.clone()));
        Ok(opened)
    }

    pub fn file_of(&self, row: u64) -> Option<FileId> {
        self.ends.get(self.ends.partition_point(|(_, end)| *end <= row)).map(|(id, _)| *id)
    }

    fn read(&self, rows: Range<u64>, columns: &[usize], visit: Visit<'_>) -> Result<()> {
        for at in self.ends.partition_point(|(_, end)| *end <= rows.start)..self.ends.len() {
            let start = at.checked_sub(1).map_or(0, |before| self.ends[before].1);
            if start >= rows.end {
                break;
            }
            let (reader, pick) = &*self.opened(at)?;
            let pick = pick.narrowed(&Pick::range(overlap(&rows, start..self.ends[at].1)));
            reader.read(columns, &pick)?.try_for_each(|batch| visit(batch?))?;
        }
        Ok(())
    }
}

impl RowSource for Pager {
    fn schema(&self) -> SchemaRef {
        self.schema.arrow.clone()
    }

    fn count(&self) -> u64 {
        self.ends.last().map_or(0, |(_, end)| *end)
    }

    fn page(&self, rows: Range<u64>, columns: &[usize]) -> Result<Page> {
        let mut batches = Vec::new();
        self.read(rows, columns, &mut |batch| {
            batches.push(batch);
            Ok(())
        })?;
        Ok(concat_batches(&Arc::new(self.schema.arrow.project(columns)?), &batches)?.into())
    }

    fn stream(&self, rows: Range<u64>, visit: Visit<'_>) -> Result<()> {
        self.read(rows, &self.schema.all(), visit)
    }
}

/// Every row of one file, with the deleted ones marked. An export leaves those out.
pub struct FileRows {
    reader: FileReader,
    deleted: RoaringTreemap,
}

impl FileRows {
    /// The file is read with the schema of `snapshot`.
    pub fn open(snapshot: &Snapshot, id: FileId) -> Result<Self> {
        let schema = snapshot.definition.readable_schema()?;
        let reader = FileReader::open(&snapshot.table.store, snapshot.file(id), &schema, Access::Seek)?;
        Ok(Self { deleted: reader.deleted()?, reader })
    }
}

impl RowSource for FileRows {
    fn schema(&self) -> SchemaRef {
        self.reader.schema.arrow.clone()
    }

    fn count(&self) -> u64 {
        self.reader.rows
    }

    fn page(&self, rows: Range<u64>, columns: &[usize]) -> Result<Page> {
        let rows = overlap(&rows, 0..self.count());
        let batches: Vec<_> = self.reader.read(columns, &Pick::range(rows.clone()))?.collect::<Result<_>>()?;
        let batch = concat_batches(&Arc::new(self.schema().project(columns)?), &batches)?;
        Ok(Page {
            batch,
            before: None,
            marks: rows.map(|row| self.deleted.contains(row).then_some(Mark::Hidden)).collect(),
        })
    }

    fn stream(&self, rows: Range<u64>, visit: Visit<'_>) -> Result<()> {
        let live = overlap(&rows, 0..self.count()).filter(|&row| !self.deleted.contains(row)).collect();
        self.reader.read(&self.reader.schema.all(), &live)?.try_for_each(|batch| visit(batch?))
    }
}
