//! Rules out the row groups and pages of one file.

use std::ops::Range;

use datafusion::logical_expr::Expr;
use deltaglass_core::{Result, catch_panic};
use deltaglass_table::store::footer::{self, PageIndex};
use itertools::Itertools;

use super::bloom::Blooms;
use super::leaf::Leaf;
use super::prune::Pruner;
use crate::rows::file::FileReader;
use crate::rows::ranges::RowRanges;

/// A file with one row group of at most this many rows is faster to read than to rule out.
const FEW_ROWS: u64 = 1000;

/// Returns the rows of `ranges` that may pass `condition`, which reads `columns`. It also loads the page index.
///
/// Statistics are optional, so ones that cannot be read count as absent.
pub fn may_match(condition: &Expr, columns: &[usize], reader: &mut FileReader, ranges: &RowRanges) -> RowRanges {
    let mut ranges = ranges.clone();
    let is_small = reader.rows <= FEW_ROWS && reader.footer.metadata().num_row_groups() <= 1;
    if is_small || !reader.store.trusts_statistics() {
        return ranges;
    }
    if let Ok(kept) = catch_panic(|| by_groups(condition, columns, reader, &ranges)) {
        ranges = ranges.intersection(&kept);
    }
    if !ranges.is_empty()
        && let Ok(footer) = footer::load(&reader.stored, PageIndex::OffsetsAndStatistics)
    {
        reader.footer = footer;
        if let Ok(kept) = catch_panic(|| by_pages(condition, columns, reader, &ranges)) {
            ranges = ranges.intersection(&kept);
        }
    }
    ranges
}

fn groups_of(reader: &FileReader, ranges: &RowRanges) -> Vec<(usize, Range<u64>)> {
    reader.row_groups().into_iter().enumerate().filter(|(_, rows)| ranges.overlaps(rows)).collect()
}

fn by_groups(condition: &Expr, columns: &[usize], reader: &FileReader, ranges: &RowRanges) -> Result<RowRanges> {
    let (groups, spans): (Vec<usize>, Vec<Range<u64>>) = groups_of(reader, ranges).into_iter().unzip();
    let leaves = Leaf::all(reader, columns);
    let mut pruner = Pruner::new(groups.len());
    for leaf in &leaves {
        pruner.bounds.insert(&leaf.column.name, leaf.group_bounds(&groups)?);
    }
    pruner.blooms = Some(Blooms::new(&leaves, &groups));
    let mut kept = RowRanges::default();
    keep(&mut kept, spans, pruner.may_be(condition, true));
    Ok(kept)
}

fn by_pages(condition: &Expr, columns: &[usize], reader: &FileReader, ranges: &RowRanges) -> Result<RowRanges> {
    let leaves = Leaf::all(reader, columns);
    let mut kept = RowRanges::default();
    for (group, rows) in groups_of(reader, ranges) {
        let mut chunks = Vec::new();
        for leaf in &leaves {
            chunks.extend(leaf.pages(group)?.map(|pages| (leaf, pages)));
        }
        // Each column breaks its pages at rows of its own, so a zone ends wherever any page does.
        let breaks = chunks.iter().flat_map(|(_, pages)| &pages.first_rows).copied();
        let starts = breaks.chain([0]).sorted().dedup().collect_vec();
        let mut pruner = Pruner::new(starts.len());
        for (leaf, pages) in &chunks {
            let page_at = |&row: &u64| pages.first_rows.partition_point(|&first| first <= row) - 1;
            pruner.bounds.insert(&leaf.column.name, pages.bounds.picked(&starts.iter().map(page_at).collect_vec())?);
        }
        let edges = starts.iter().map(|start| rows.start + start).chain([rows.end]);
        keep(&mut kept, edges.tuple_windows().map(|(start, end)| start..end), pruner.may_be(condition, true));
    }
    Ok(kept)
}

fn keep(kept: &mut RowRanges, zones: impl IntoIterator<Item = Range<u64>>, possible: Vec<bool>) {
    for (rows, is_possible) in zones.into_iter().zip(possible) {
        if is_possible {
            kept.push(rows);
        }
    }
}
