//! Finds the next cell of a sheet that holds some text, in any column.

use std::ops::Range;

use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::{Progress, Result, error};
use deltaglass_query::rows::Page;
use rayon::prelude::*;
use regex::{Regex, RegexBuilder};

use super::sheet::Sheet;
use crate::jobs::Same;

/// Blocks start small, since a match is often near, and grow until they take this much memory.
const FIRST_BLOCK: u64 = 64;
const BLOCK_BYTES: usize = 16 << 20;

/// A row, and a position among the searched columns. Cells are searched in this order.
pub type CellPosition = (u64, usize);

#[derive(Clone, PartialEq)]
pub struct Search {
    pub sheet: Same<Sheet>,
    pub text: String,
    pub columns: Vec<usize>,
    /// A forward search starts here, and a backward one just before. Both wrap around at the end.
    pub from: CellPosition,
    pub backwards: bool,
}

/// Builds a pattern that matches the text literally, and ignores case.
pub fn pattern(text: &str) -> Result<Regex> {
    let built = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
    built.map_err(|_| error!(OverLimit, "that text is too long to look for.", hint = "Type a part of it."))
}

impl Search {
    pub fn run(&self, progress: &Progress) -> Result<Option<CellPosition>> {
        let sheet = &self.sheet.0;
        let pattern = pattern(&self.text)?;
        let mut stretches = [self.from..(sheet.rows, 0), (0, 0)..self.from];
        if self.backwards {
            stretches.reverse();
        }
        progress.begin("Searching", sheet.rows);
        for stretch in stretches {
            let mut rest = stretch.start.0..stretch.end.0.saturating_add(1).min(sheet.rows);
            let mut length = FIRST_BLOCK;
            while !rest.is_empty() {
                let rows = self.take_block(&mut rest, length);
                let page = sheet.source.page(rows.clone(), &self.columns, progress)?;
                if let Some(spot) = self.nearest(&page, rows.start, &stretch, &pattern)? {
                    return Ok(Some(spot));
                }
                progress.advance(rows.end - rows.start)?;
                if page.batch.get_array_memory_size() < BLOCK_BYTES {
                    length = length.saturating_mul(2).min(1 << 20);
                }
            }
        }
        Ok(None)
    }

    fn take_block(&self, rest: &mut Range<u64>, length: u64) -> Range<u64> {
        let length = length.min(rest.end - rest.start);
        if self.backwards {
            rest.end -= length;
            rest.end..rest.end + length
        } else {
            rest.start += length;
            rest.start - length..rest.start
        }
    }

    /// An updated cell matches by its old value too.
    fn nearest(
        &self,
        page: &Page,
        first_row: u64,
        stretch: &Range<CellPosition>,
        pattern: &Regex,
    ) -> Result<Option<CellPosition>> {
        let in_column = |at: usize| {
            let mut spots = Vec::new();
            for batch in page.before.iter().chain([&page.batch]) {
                let cells = Cells::new(batch.column(at), Nulls::Written)?;
                for turn in 0..batch.num_rows() {
                    let row = if self.backwards { batch.num_rows() - 1 - turn } else { turn };
                    let spot = (first_row + row as u64, at);
                    if stretch.contains(&spot) && cells.text(row)?.is_some_and(|text| pattern.is_match(&text)) {
                        spots.push(spot);
                        break;
                    }
                }
            }
            Ok(spots)
        };
        let spots: Vec<Vec<CellPosition>> =
            (0..self.columns.len()).into_par_iter().map(in_column).collect::<Result<_>>()?;
        let spots = spots.into_iter().flatten();
        Ok(if self.backwards { spots.max() } else { spots.min() })
    }
}
