//! Decides whether the result of a revert depends on a key that is only a guess.

use deltaglass_core::Result;
use deltaglass_query::diff::{Changes, NetChange};
use deltaglass_query::rows::{RowSource, Spool};
use itertools::{EitherOrBoth, Itertools};

use super::LeftOut;
use super::conflicts::ConflictKind;
use super::edits::Edits;
use super::key_choice::ChangeSet;
use super::likely_keys::LikelyKeys;
use super::matching::Matcher;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyDoubt {
    ChangedSince,
    HalvedByCondition,
    KindsLeftOut,
    MayBeBack,
    NewerColumns,
}

impl ChangeSet<'_> {
    /// Returns the reason, if any, to doubt edits that were made with the first of the likely keys.
    pub fn doubt(self, edits: &Edits, likely: &LikelyKeys) -> Result<Option<KeyDoubt>> {
        if self.may_hold_updates() {
            if self.left_out != LeftOut::default() {
                return Ok(Some(KeyDoubt::KindsLeftOut));
            }
            if edits.counts.decided_by_key + edits.counts.conflicts > 0 {
                return Ok(Some(KeyDoubt::ChangedSince));
            }
            if let Some(doubt) = self.doubt_about_updates(edits, likely)? {
                return Ok(Some(doubt));
            }
        } else if edits.counts.decided_by_key > 0 {
            return Ok(Some(KeyDoubt::MayBeBack));
        }
        for rival in likely.all.iter().skip(1) {
            if self.finds_a_row_back(rival)? {
                return Ok(Some(KeyDoubt::MayBeBack));
            }
        }
        Ok(None)
    }

    /// Unless the key is known, any old row and any new one may be the halves of an update.
    pub fn doubt_about_updates(self, edits: &Edits, likely: &LikelyKeys) -> Result<Option<KeyDoubt>> {
        if edits.counts.conflicts > 0 && edits.changes.total() > 0 {
            return Ok(Some(KeyDoubt::ChangedSince));
        }
        if edits.counts.changed_elsewhere > 0 || self.loses_newer_values(&edits.changes)? {
            return Ok(Some(KeyDoubt::NewerColumns));
        }
        Ok(self.may_halve_an_update(likely)?.then_some(KeyDoubt::HalvedByCondition))
    }

    /// A row that comes back is null in the columns that were added later, where the row that goes may not be.
    fn loses_newer_values(self, changes: &Changes) -> Result<bool> {
        let newer = self.commits.now.schema.all().into_iter().filter(|at| !self.commits.compared.contains(at));
        let newer = newer.collect_vec();
        if newer.is_empty() || changes.inserted.count() == 0 {
            return Ok(false);
        }
        for batch in changes.deleted.batches() {
            if batch?.project(&newer)?.columns().iter().any(|values| values.logical_null_count() < values.len()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A filter cannot split an update if it takes all changes or none, or if no update changed the columns it reads.
    fn may_halve_an_update(self, likely: &LikelyKeys) -> Result<bool> {
        let Some(filter) = self.filter else { return Ok(false) };
        let NetChange { deleted, inserted, .. } = self.net_change;
        let mut picked = 0;
        for batch in deleted.batches().chain(inserted.batches()) {
            picked += filter.passes_rows(&batch?)?.true_count() as u64;
        }
        if picked == 0 || picked == deleted.count() + inserted.count() {
            return Ok(false);
        }
        if filter.expression.is_volatile() || !self.unpaired(&filter.columns)?.contains(&0) {
            return Ok(true);
        }
        // Rows can also trade their values, which only a key shows.
        for (key, old_is_picked) in likely.all.iter().cartesian_product([true, false]) {
            let old = self.sorted_prints(deleted, key, Some(old_is_picked))?;
            let new = self.sorted_prints(inserted, key, Some(!old_is_picked))?;
            if old.iter().any(|print| new.binary_search(print).is_ok()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether, by that key, a row that the commits deleted is back with other values.
    fn finds_a_row_back(self, key: &[usize]) -> Result<bool> {
        let adds_files = |commit_index| self.commits.table().commit(commit_index).effect.is_none_or(|did| did.adds > 0);
        if !self.commits.later_commits().any(adds_files) || self.unpaired(key)?[0] == 0 {
            return Ok(false);
        }
        let matcher = Matcher { subject: self, key };
        let mut is_back = false;
        self.gather(key)?.each_portion(self.progress, |portion| {
            is_back |= matcher
                .decide(&portion)?
                .conflicts
                .iter()
                .any(|conflict| conflict.trouble == ConflictKind::BackDifferent);
            Ok(())
        })?;
        Ok(is_back)
    }

    /// Counts the old rows and the new rows that are left over after pairing them by those columns.
    pub fn unpaired(self, columns: &[usize]) -> Result<[u64; 2]> {
        let old = self.sorted_prints(&self.net_change.deleted, columns, None)?;
        let new = self.sorted_prints(&self.net_change.inserted, columns, None)?;
        let pairs = old.iter().merge_join_by(&new, Ord::cmp).filter(EitherOrBoth::is_both).count();
        Ok([old.len(), new.len()].map(|rows| (rows - pairs) as u64))
    }

    /// Fingerprints all rows if `picked` is `None`, or else those for which the filter gives that answer.
    fn sorted_prints(self, rows: &Spool, columns: &[usize], picked: Option<bool>) -> Result<Vec<u64>> {
        let mut sorted = Vec::new();
        for batch in rows.batches() {
            let batch = batch?;
            let passes =
                self.filter.filter(|_| picked.is_some()).map(|filter| filter.passes_rows(&batch)).transpose()?;
            for (row, print) in self.commits.same_key.prints(&batch, columns)?.into_iter().enumerate() {
                if passes.as_ref().map(|passes| passes.value(row)) == picked {
                    sorted.push(print as u64);
                }
            }
            self.progress.check()?;
        }
        sorted.sort_unstable();
        Ok(sorted)
    }
}
