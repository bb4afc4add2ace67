//! Some of a file's rows, by position.

use std::ops::Range;

/// Ascending runs that do not touch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pick(Vec<Range<u64>>);

impl Pick {
    pub fn range(rows: Range<u64>) -> Self {
        let mut pick = Self::default();
        pick.push(rows);
        pick
    }

    /// The first `total` rows, without the given ascending ones.
    pub fn except(left_out: impl IntoIterator<Item = u64>, total: u64) -> Self {
        let (mut pick, mut next) = (Self::default(), 0);
        for row in left_out {
            pick.push(next..row);
            next = row + 1;
        }
        pick.push(next..total);
        pick
    }

    pub fn push(&mut self, rows: Range<u64>) {
        match self.0.last_mut() {
            _ if rows.is_empty() => {}
            Some(last) if last.end == rows.start => last.end = rows.end,
            _ => self.0.push(rows),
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

    /// The rows that `inner` picks from among these.
    pub fn narrowed(&self, inner: &Self) -> Self {
        let (mut pick, mut runs) = (Self::default(), self.0.iter());
        let (mut run, mut passed) = (runs.next(), 0);
        for mut wanted in inner.0.iter().cloned() {
            while let Some(current) = run.filter(|_| !wanted.is_empty()) {
                let end = passed + (current.end - current.start);
                if wanted.start < end {
                    let taken = wanted.end.min(end);
                    pick.push(current.start + (wanted.start - passed)..current.start + (taken - passed));
                    wanted.start = taken;
                } else {
                    (run, passed) = (runs.next(), end);
                }
            }
        }
        pick
    }
}

impl Extend<u64> for Pick {
    fn extend<T: IntoIterator<Item = u64>>(&mut self, rows: T) {
        rows.into_iter().for_each(|row| self.push(row..row + 1));
    }
}

impl FromIterator<u64> for Pick {
    fn from_iter<T: IntoIterator<Item = u64>>(rows: T) -> Self {
        let mut pick = Self::default();
        pick.extend(rows);
        pick
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_counts_among_the_picked_rows() {
        let live = Pick::except([0, 3, 4], 9);
        let inner: Pick = [1, 2, 5, 70].into_iter().collect();
        assert_eq!(live.narrowed(&inner).positions().collect::<Vec<_>>(), [2, 5, 8]);
    }
}
