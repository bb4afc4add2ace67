//! Gives each row its id and commit version. Values that the file stores win over those that its `add` implies.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use deltaglass_core::model::ColumnType;
use deltaglass_core::model::row_tracking::DefaultRowIds;

use super::ranges::RowRanges;

pub struct RowIds {
    fresh: DefaultRowIds,
    /// The file positions of the rows that are yet to be read.
    positions: std::iter::Flatten<std::vec::IntoIter<Range<u64>>>,
    /// The places of the two columns among those that are read.
    id: Option<usize>,
    version: Option<usize>,
}

impl RowIds {
    /// Returns `None` if neither column is among the `kinds` that are read.
    pub fn new<'a>(
        fresh: DefaultRowIds,
        kinds: impl Iterator<Item = &'a ColumnType> + Clone,
        ranges: &RowRanges,
    ) -> Option<Self> {
        let [id, version] = [ColumnType::RowId, ColumnType::RowCommitVersion]
            .map(|wanted| kinds.clone().position(|kind| *kind == wanted));
        id.or(version)?;
        Some(Self { fresh, positions: Vec::from(ranges.runs()).into_iter().flatten(), id, version })
    }

    /// `columns` hold the next rows.
    pub fn fill(&mut self, columns: &mut [ArrayRef]) {
        if let Some(at) = self.id {
            let stored = columns[at].as_primitive::<Int64Type>().iter().zip(&mut self.positions);
            let ids = stored.map(|(id, position)| id.or_else(|| self.fresh.base_row_id.checked_add_unsigned(position)));
            columns[at] = Arc::new(ids.collect::<Int64Array>());
        }
        if let Some(at) = self.version {
            let versions = columns[at].as_primitive::<Int64Type>().iter().map(|own| own.or(self.fresh.commit_version));
            columns[at] = Arc::new(versions.collect::<Int64Array>());
        }
    }
}
