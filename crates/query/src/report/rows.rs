//! The sections of a report that describe rows: the counts, and some samples.

use std::sync::Arc;

use deltaglass_core::model::text::cell;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, secrets};
use itertools::Itertools;

use super::CELL_LIMIT;
use super::page::{Block, Cell};
use crate::diff::{ChangeView, Changes, NetSum, Show};
use crate::rows::RowSource;

const COUNTED_COLUMNS: usize = 100;
/// The report shows this many rows of each kind of change.
const SAMPLE_ROWS: u64 = 10;
const SAMPLE_COLUMNS: usize = 16;

pub fn counts(changes: &Changes, net: &[NetSum]) -> Vec<Block> {
    let matched =
        changes.matched_on().map_or("Rows are compared whole.".into(), |key| format!("Rows are matched on {key}."));
    let mut blocks = vec![Block::Heading("What changed"), Block::Paragraph(matched)];
    blocks.extend(changes.ambiguity_note().map(Block::Paragraph));
    let row = |column: usize| {
        let sum = net.iter().find(|sum| sum.column == column).map(|sum| sum.change.signed());
        let rows = words::number(changes.changed[column].len());
        vec![changes.column_name(column).into(), rows.into(), sum.unwrap_or_default().into()]
    };
    let columns = changes.changed_columns().into_iter().chain(net.iter().map(|sum| sum.column)).unique();
    let rows = columns.take(COUNTED_COLUMNS).map(row).collect_vec();
    let headings = ["Column", "Cells updated", "Net change"].map(String::from).into();
    blocks.extend((!rows.is_empty()).then_some(Block::Table { headings, rows }));
    blocks
}

pub fn samples(changes: &Arc<Changes>) -> Result<Vec<Block>> {
    let columns = changes.column_order().into_iter().take(SAMPLE_COLUMNS).collect_vec();
    let mut rows = Vec::new();
    for show in [Show::Updated, Show::Inserted, Show::Deleted] {
        let page = ChangeView::new(changes.clone(), show).page(0..SAMPLE_ROWS, &columns, &Progress::default())?;
        let before = page.before.as_ref().unwrap_or(&page.batch);
        for (row, mark) in page.marks.iter().enumerate() {
            let mut cells = Vec::from_iter(mark.map(Cell::Mark));
            for (old, new) in before.columns().iter().zip(page.batch.columns()) {
                let (old, new) = (cell(old, row)?, cell(new, row)?);
                let is_changed = old != new;
                // The part that differs could be a signature, cut off from the URL that shows it to be one.
                let [old, new] = [old, new].map(|text| text.map(|text| secrets::redact(&text).into_owned()));
                let [old, new] = words::differing_parts([old, new], CELL_LIMIT);
                cells.push(if is_changed { Cell::Changed(old, new) } else { Cell::Value(new) });
            }
            rows.push(cells);
        }
    }
    let extent = format!(
        "These are {} of {}, in {} of {}.",
        words::number(rows.len() as u64),
        count(changes.total(), "row"),
        words::number(columns.len() as u64),
        count(changes.changed.len(), "column")
    );
    let names = columns.iter().map(|&column| changes.column_name(column).clone());
    let headings = [String::new()].into_iter().chain(names).collect();
    Ok(vec![Block::Heading("Sample rows"), Block::Table { headings, rows }, Block::Paragraph(extent)])
}
