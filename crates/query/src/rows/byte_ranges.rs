//! Finds the bytes of a Parquet file that hold some rows and columns, so that they can be requested together.

use std::ops::Range;

use deltaglass_table::store::WantedRange;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::offset_index::PageLocation;

use super::file::FileReader;
use super::ranges::RowRanges;

/// The approximate size of a dictionary and a page, which are needed before a chunk's first row can be decoded.
const LEAD_BYTES: u64 = 2 << 20;

/// `roots` are top-level fields of the file, ascending. What this leaves out is still read, only later.
pub fn wanted(reader: &FileReader, roots: &[usize], ranges: &RowRanges) -> Vec<WantedRange> {
    let metadata = reader.footer.metadata();
    let schema = reader.footer.parquet_schema();
    let is_read = |&leaf: &usize| roots.binary_search(&schema.get_column_root_idx(leaf)).is_ok();
    let leaves: Vec<usize> = (0..schema.num_columns()).filter(is_read).collect();
    let mut wanted = Vec::new();
    for (group, rows) in reader.row_groups().into_iter().enumerate() {
        let Some(picked) = span_within(ranges, &rows) else { continue };
        for &leaf in &leaves {
            let chunk = metadata.row_group(group).column(leaf);
            let index = metadata.offset_index().and_then(|index| index.get(group)?.get(leaf));
            match index.map(|index| &index.page_locations[..]) {
                Some(pages @ [first, ..]) => {
                    let dictionary = chunk.byte_range().0..first.offset.unsigned_abs();
                    wanted.push(WantedRange { bytes: dictionary, rows: picked.start..picked.start });
                    wanted.extend(of_pages(pages, &rows, ranges));
                }
                _ => wanted.push(of_chunk(chunk, &rows, picked.clone())),
            }
        }
    }
    wanted
}

/// Returns the span from the first to the last selected row within `rows`.
fn span_within(ranges: &RowRanges, rows: &Range<u64>) -> Option<Range<u64>> {
    let runs = ranges.runs();
    let first = runs.partition_point(|run| run.end <= rows.start);
    let inside = runs.get(first..runs.partition_point(|run| run.start < rows.end))?;
    Some(inside.first()?.start.max(rows.start)..inside.last()?.end.min(rows.end))
}

fn of_pages(pages: &[PageLocation], group: &Range<u64>, ranges: &RowRanges) -> Vec<WantedRange> {
    let first_row = |page: &PageLocation| group.start.saturating_add(page.first_row_index.unsigned_abs());
    let mut wanted = Vec::new();
    for (at, page) in pages.iter().enumerate() {
        let rows = first_row(page)..pages.get(at + 1).map_or(group.end, first_row);
        let start = page.offset.unsigned_abs();
        let bytes = start..start.saturating_add(page.compressed_page_size.unsigned_abs().into());
        wanted.extend(span_within(ranges, &rows).map(|rows| WantedRange { bytes, rows }));
    }
    wanted
}

/// With no page index, the decoder walks the pages from the first up to the last selected row.
fn of_chunk(chunk: &ColumnChunkMetaData, group: &Range<u64>, picked: Range<u64>) -> WantedRange {
    let (start, length) = chunk.byte_range();
    let share = (picked.end - group.start) as f64 / (group.end - group.start) as f64;
    let walked = ((length as f64 * share) as u64).saturating_add(LEAD_BYTES).min(length);
    WantedRange { bytes: start..start.saturating_add(walked), rows: picked }
}
