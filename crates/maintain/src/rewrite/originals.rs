//! What a rewritten file takes over from its original. Encoding is most of the work, and most chunks do not change.

use deltaglass_core::Result;
use deltaglass_query::rows::FileReader;
use deltaglass_table::Store;
use deltaglass_table::store::footer::{self, PageIndex};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::{ColumnOrder, Encoding};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::schema::types::ColumnPath;

use crate::write::open_file::OriginalGroup;

/// A larger row group is cut up, since its changed columns are held in memory.
const MAX_GROUP_BYTES: i64 = 160 << 20;

pub struct Original<'a> {
    reader: &'a FileReader,
    /// The footer with its page index. This is `None` if no chunk may be copied.
    footer: Option<ArrowReaderMetadata>,
}

impl<'a> Original<'a> {
    pub fn new(reader: &'a FileReader, store: &Store) -> Result<Self> {
        // A chunk brings its bounds along, which writers got wrong before they named an order.
        let orders = reader.footer.metadata().file_metadata().column_orders();
        let has_sound_bounds = orders.is_some_and(|orders| !orders.contains(&ColumnOrder::UNDEFINED));
        // From a bucket, a chunk would be downloaded twice.
        let can_copy =
            has_sound_bounds && store.trusts_statistics() && !store.is_remote() && !reader.has_legacy_calendar();
        let footer = can_copy.then(|| footer::load(&reader.stored, PageIndex::OffsetsAndStatistics)).transpose()?;
        Ok(Self { reader, footer })
    }

    /// Returns the columns that had too many values for a dictionary, and so need no second try at one.
    pub fn plain_columns(&self) -> Vec<ColumnPath> {
        let chunks = self.reader.footer.metadata().row_groups().iter().take(1).flat_map(|group| group.columns());
        let overflowed = chunks.filter(|chunk| {
            let has_plain_pages = chunk.page_encoding_stats_mask().is_some_and(|pages| pages.is_set(Encoding::PLAIN));
            has_plain_pages && chunk.dictionary_page_offset().is_some()
        });
        overflowed.map(|chunk| chunk.column_path().clone()).collect()
    }

    /// `columns` are those of the table that the new file has. They are copied where `is_same` holds.
    pub fn group(&self, group: usize, columns: &[usize], is_same: impl Fn(usize) -> bool) -> Option<OriginalGroup<'a>> {
        let footer = self.footer.as_ref()?;
        let (metadata, schema) = (footer.metadata(), footer.parquet_schema());
        let stored = Some(metadata.row_group(group)).filter(|stored| stored.compressed_size() <= MAX_GROUP_BYTES)?;
        let mut by_root = vec![None; schema.root_schema().get_fields().len()];
        for (leaf, chunk) in
            stored.columns().iter().enumerate().filter(|(at, _)| schema.get_column_root(*at).is_primitive())
        {
            let bounds = metadata.column_index().and_then(|groups| groups.get(group)?.get(leaf));
            by_root[schema.get_column_root_idx(leaf)] = Some(ColumnCloseResult {
                bytes_written: chunk.compressed_size().unsigned_abs(),
                rows_written: stored.num_rows().unsigned_abs(),
                metadata: chunk.clone(),
                bloom_filter: None,
                column_index: bounds.filter(|bounds| !matches!(bounds, ColumnIndexMetaData::NONE)).cloned(),
                offset_index: Some(metadata.offset_index()?.get(group)?.get(leaf)?.clone()),
            });
        }
        let chunk = |(&column, root): (&usize, Option<usize>)| by_root[root?].take().filter(|_| is_same(column));
        let chunks = columns.iter().zip(self.reader.roots(columns)).map(chunk).collect();
        Some(OriginalGroup { file: &self.reader.stored, chunks })
    }
}
