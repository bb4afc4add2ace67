//! Some of a file's rows, by position.

use std::ops::Range;

use arrow::buffer::BooleanBuffer;

/// Ascending runs that do not touch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RowRanges(Vec<Range<u64>>);

impl RowRanges {
    pub fn range(rows: Range<u64>) -> Self {
        let mut ranges = Self::default();
        ranges.push(rows);
        ranges
    }

    /// Returns the first `total` rows without those of `left_out`, which must ascend.
    pub fn except(left_out: impl IntoIterator<Item = u64>, total: u64) -> Self {
        let mut ranges = Self::default();
        let mut next = 0;
        for row in left_out {
            ranges.push(next..row);
            next = row + 1;
        }
        ranges.push(next..total);
        ranges
    }

    pub fn push(&mut self, rows: Range<u64>) {
        match self.0.last_mut() {
            _ if rows.is_empty() => {}
            Some(last) if last.end == rows.start => last.end = rows.end,
            _ => self.0.push(rows),
        }
    }

    /// Adds the rows whose bits are set. The first bit is that of `first_row`.
    pub fn push_set_bits(&mut self, first_row: u64, bits: &BooleanBuffer) {
        for (start, end) in bits.set_slices() {
            self.push(first_row + start as u64..first_row + end as u64);
        }
    }

    pub fn runs(&self) -> &[Range<u64>] {
        &self.0
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|run| run.end - run.start).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn positions(&self) -> impl Iterator<Item = u64> {
        self.0.iter().cloned().flatten()
    }

    pub fn overlaps(&self, rows: &Range<u64>) -> bool {
        let first = self.0.partition_point(|run| run.end <= rows.start);
        self.0.get(first).is_some_and(|run| run.start < rows.end)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut ranges = Self::default();
        for outer in &other.0 {
            let first = self.0.partition_point(|run| run.end <= outer.start);
            for run in self.0[first..].iter().take_while(|run| run.start < outer.end) {
                ranges.push(run.start.max(outer.start)..run.end.min(outer.end));
            }
        }
        ranges
    }

    /// Selects from these rows by `inner`, whose positions count only these rows.
    pub fn narrowed(&self, inner: &Self) -> Self {
        let mut ranges = Self::default();
        let mut runs = self.0.iter();
        let mut run = runs.next();
        let mut passed = 0;
        for mut wanted in inner.0.iter().cloned() {
            while !wanted.is_empty()
                && let Some(current) = run
            {
                let end = passed + (current.end - current.start);
                if wanted.start < end {
                    let taken = wanted.end.min(end);
                    ranges.push(current.start + (wanted.start - passed)..current.start + (taken - passed));
                    wanted.start = taken;
                } else {
                    run = runs.next();
                    passed = end;
                }
            }
        }
        ranges
    }
}

impl FromIterator<u64> for RowRanges {
    fn from_iter<T: IntoIterator<Item = u64>>(rows: T) -> Self {
        let mut ranges = Self::default();
        for row in rows {
            ranges.push(row..row + 1);
        }
        ranges
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_counts_among_the_picked_rows() {
        let live = RowRanges::except([0, 3, 4], 9);
        let inner: RowRanges = [1, 2, 5, 70].into_iter().collect();
        assert_eq!(live.narrowed(&inner).positions().collect::<Vec<_>>(), [2, 5, 8]);
    }

    #[test]
    fn an_intersection_counts_from_the_first_row_of_the_file() {
        let live = RowRanges::except([0, 3, 4], 9);
        let other: RowRanges = [0, 1, 4, 5, 6, 70].into_iter().collect();
        assert_eq!(live.intersection(&other).positions().collect::<Vec<_>>(), [1, 5, 6]);
    }
}
