//! Rows that were costly to find, kept in memory while they are few and in a temporary file after that.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{concat_batches, interleave_record_batch};
use arrow::datatypes::SchemaRef;
use arrow::ipc::reader::FileReaderBuilder;
use arrow::ipc::writer::FileWriter;
use deltaglass_core::{Error, Progress, Result};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Page, RowSource, Visit, overlap};

const MEMORY: usize = 32 << 20;
/// A borrowed block has about this many cells, and each is taken to fill this many bytes.
const BORROWED_CELLS: u64 = 1 << 18;
const CELL_BYTES: u64 = 16;

/// A temporary file of blocks. It is deleted when it is dropped, and also after a crash.
#[derive(Default)]
pub struct ScratchFile(Mutex<Option<File>>);

impl ScratchFile {
    pub fn append(&self, block: &[u8]) -> Result<Range<u64>> {
        self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(block).map(|()| start..start + block.len() as u64)
        })
    }

    pub fn size(&self) -> Result<u64> {
        self.with_file(|file| file.seek(SeekFrom::End(0)))
    }

    pub fn read(&self, block: &Range<u64>) -> Result<Vec<u8>> {
        self.with_file(|file| {
            let mut content = vec![0; (block.end - block.start) as usize];
            file.seek(SeekFrom::Start(block.start))?;
            file.read_exact(&mut content).map(|()| content)
        })
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let mut slot = self.0.lock();
        let outcome = slot.take().map_or_else(tempfile::tempfile, Ok).and_then(|file| work(slot.insert(file)));
        let unusable = |cause| Error::io("use a temporary file in", &std::env::temp_dir(), &cause);
        outcome.map_err(|cause| unusable(cause).with_hint("Make room there, or set TMPDIR to another folder."))
    }
}

#[derive(Clone)]
enum Block {
    Held(RecordBatch),
    Spilled(Range<u64>),
    /// Rows that stay where they are, starting at this row of their source.
    Borrowed(Arc<dyn RowSource>, u64),
}

/// A clone shares the rows so far, and does not see later ones.
#[derive(Clone)]
pub struct Spool {
    schema: SchemaRef,
    /// Each block is paired with the number of rows up to its end.
    blocks: Vec<(Block, u64)>,
    scratch: Arc<ScratchFile>,
    memory_left: usize,
    bytes: u64,
}

impl Spool {
    pub fn new(schema: SchemaRef) -> Self {
        Self { schema, blocks: Vec::new(), scratch: Arc::default(), memory_left: MEMORY, bytes: 0 }
    }

    /// Makes a spool that reads its rows from `source` whenever they are wanted.
    pub fn borrowing(source: Arc<dyn RowSource>) -> Self {
        let rows = source.count();
        let width = source.schema().flattened_fields().len().max(1) as u64;
        let length = (BORROWED_CELLS / width).max(1);
        let block = |first: u64| (Block::Borrowed(source.clone(), first), rows.min(first + length));
        let blocks = (0..rows).step_by(length as usize).map(block).collect();
        Self { blocks, bytes: rows.saturating_mul(width * CELL_BYTES), ..Self::new(source.schema()) }
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let end = self.count() + batch.num_rows() as u64;
        let size = batch.get_array_memory_size();
        let block = if size <= self.memory_left {
            self.memory_left -= size;
            self.bytes += size as u64;
            Block::Held(batch)
        } else {
            let mut writer = FileWriter::try_new(Vec::with_capacity(size), &batch.schema())?;
            writer.write(&batch)?;
            let content = writer.into_inner()?;
            self.bytes += content.len() as u64;
            Block::Spilled(self.scratch.append(&content)?)
        };
        self.blocks.push((block, end));
        Ok(())
    }

    /// Estimates the memory that the rows would take.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn batches(&self) -> impl Iterator<Item = Result<RecordBatch>> {
        self.slices(0..self.count())
    }

    pub fn whole(&self) -> Result<RecordBatch> {
        Ok(concat_batches(&self.schema, &self.batches().collect::<Result<Vec<_>>>()?)?)
    }

    pub fn slices(&self, rows: Range<u64>) -> impl Iterator<Item = Result<RecordBatch>> {
        let first = self.blocks.partition_point(|(_, end)| *end <= rows.start);
        let starts = first.checked_sub(1).map_or(0, |before| self.blocks[before].1);
        let spans = self.blocks[first..].iter().scan(starts, move |start, (block, end)| {
            Some((block, overlap(&rows, std::mem::replace(start, *end)..*end)))
        });
        spans.take_while(|(_, span)| !span.is_empty()).map(|(block, span)| {
            let batch = match block {
                Block::Held(batch) => batch.clone(),
                Block::Borrowed(source, first) => {
                    let columns = Vec::from_iter(0..self.schema.fields().len());
                    return Ok(source
                        .page(first + span.start..first + span.end, &columns, &Progress::default())?
                        .batch);
                }
                Block::Spilled(place) => {
                    let content = self.scratch.read(place)?;
                    // The IPC stream reader allows only 64 levels, and a map takes two. The file reader has a setting.
                    let reader = FileReaderBuilder::new().with_max_footer_fb_depth(usize::MAX);
                    let batch = reader.build(Cursor::new(content))?.next();
                    batch.ok_or_else(|| Error::internal("a temporary file was cut short."))??
                }
            };
            Ok(batch.slice(span.start as usize, (span.end - span.start) as usize))
        })
    }
}

impl RowSource for Spool {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn count(&self) -> u64 {
        self.blocks.last().map_or(0, |(_, end)| *end)
    }

    fn page(&self, rows: Range<u64>, columns: &[usize], _: &Progress) -> Result<Page> {
        let batches: Vec<_> = self.slices(rows).map(|batch| Ok(batch?.project(columns)?)).collect::<Result<_>>()?;
        Ok(concat_batches(&Arc::new(self.schema.project(columns)?), &batches)?.into())
    }

    fn stream(&self, rows: Range<u64>, _: &Progress, visit: Visit<'_>) -> Result<()> {
        for batch in self.slices(rows) {
            visit(batch?)?;
        }
        Ok(())
    }
}

/// Distributes rows among several spools. `choose` gives each row's spool.
pub fn distribute(
    batches: impl Iterator<Item = Result<RecordBatch>>,
    schema: &SchemaRef,
    how_many: usize,
    choose: impl Fn(&RecordBatch) -> Result<Vec<usize>> + Sync,
) -> Result<Vec<Spool>> {
    let scratch = Arc::<ScratchFile>::default();
    let share = |_| Spool { scratch: scratch.clone(), memory_left: MEMORY / how_many, ..Spool::new(schema.clone()) };
    let mut spools: Vec<Spool> = (0..how_many).map(share).collect();
    let mut batches = batches.peekable();
    while batches.peek().is_some() {
        // Several batches are distributed at a time, so that each spool's blocks are not tiny.
        let pending = gather(&mut batches, MEMORY / 2)?;
        let mut rows = vec![Vec::new(); how_many];
        for (at, chosen) in pending.par_iter().map(&choose).collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
            for (row, spool) in chosen.into_iter().enumerate() {
                rows[spool].push((at, row));
            }
        }
        let pending: Vec<&RecordBatch> = pending.iter().collect();
        let dealt = spools.par_iter_mut().zip(rows).filter(|(_, rows)| !rows.is_empty());
        dealt.try_for_each(|(spool, rows)| spool.push(interleave_record_batch(&pending, &rows)?))?;
    }
    Ok(spools)
}

/// Takes the next batches, until they hold about `bytes`.
pub fn gather(batches: &mut impl Iterator<Item = Result<RecordBatch>>, bytes: usize) -> Result<Vec<RecordBatch>> {
    let mut gathered = Vec::new();
    let mut size = 0;
    while size < bytes
        && let Some(batch) = batches.next().transpose()?
    {
        size += batch.get_array_memory_size().max(1024);
        gathered.push(batch);
    }
    Ok(gathered)
}
