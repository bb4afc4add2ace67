//! Decides what reverting means for the rows of each key.

use arrow::array::{BooleanArray, RecordBatch};
use deltaglass_core::Result;
use deltaglass_table::CommitIndex;
use hashbrown::HashMap;

use super::LeftOut;
use super::conflicts::ConflictKind;
use super::gather::Portion;
use super::key_choice::ChangeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Old,
    New,
    Then,
    Now,
}

#[derive(Clone, Copy)]
struct Entry {
    key: u128,
    /// The fingerprint of all the compared columns.
    whole: u128,
    side: Side,
    row: u32,
    /// Whether the row is a change that passes the filter.
    is_picked: bool,
}

/// An updated row's positions in a [`Portion`]: before the commits, after them and in the latest version.
#[derive(Clone, Copy)]
pub struct Update {
    pub old: u32,
    pub new: u32,
    pub now: u32,
}

/// A conflicting row's positions in a [`Portion`], on each side where it exists.
#[derive(Clone, Copy)]
pub struct RowConflict {
    pub trouble: ConflictKind,
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub now: Option<u32>,
}

#[derive(Default)]
pub struct Decisions {
    /// Positions among the portion's `now` rows.
    pub deletes: Vec<u32>,
    /// Positions among the portion's `old` rows.
    pub inserts: Vec<u32>,
    /// The cells of these rows have yet to be compared.
    pub updates: Vec<Update>,
    pub conflicts: Vec<RowConflict>,
    /// Changes that need nothing: the row is gone, or back already.
    pub settled: u64,
    /// Changes whose key is not unique, or that have none.
    pub matched_whole: u64,
    /// The settled changes whose row is gone.
    pub gone: u64,
    /// Changes that would have had another result if whole rows had been matched.
    pub decided_by_key: u64,
    /// The later `DELETE`, if any, that would have erased each old row.
    erasers: Vec<Option<CommitIndex>>,
}

pub struct Matcher<'a> {
    pub subject: ChangeSet<'a>,
    /// An empty key matches whole rows.
    pub key: &'a [usize],
}

struct Group<'a> {
    old: &'a [Entry],
    new: &'a [Entry],
    then: &'a [Entry],
    now: &'a [Entry],
}

#[derive(Default)]
struct Copies {
    then: usize,
    inserted: usize,
    /// The latest version's copies, in the order of the table.
    now: Vec<u32>,
}

impl Matcher<'_> {
    pub fn decide(&self, portion: &Portion) -> Result<Decisions> {
        let mut entries = Vec::new();
        self.add_entries(&mut entries, Side::Old, &portion.old)?;
        self.add_entries(&mut entries, Side::New, &portion.new)?;
        self.add_entries(&mut entries, Side::Then, &portion.then.rows()?)?;
        self.add_entries(&mut entries, Side::Now, &portion.now.rows()?)?;
        entries.sort_unstable_by_key(|entry| (entry.key, entry.side, entry.row));

        let mut decisions = Decisions { erasers: self.subject.deletes.erasers(&portion.old)?, ..Decisions::default() };
        for rows in entries.chunk_by(|a, b| a.key == b.key).filter(|rows| rows.iter().any(|entry| entry.is_picked)) {
            let of = |side: Side| {
                &rows[rows.partition_point(|entry| entry.side < side)..rows.partition_point(|entry| entry.side <= side)]
            };
            let group = Group { old: of(Side::Old), new: of(Side::New), then: of(Side::Then), now: of(Side::Now) };
            let is_unique =
                group.old.len().max(group.new.len()).max(group.now.len()) <= 1 && group.then.len() <= group.new.len();
            // Even whole rows can be the same by a collation, and not in their bytes.
            let differs_in_bytes = matches!((group.old, group.now), ([old], [now]) if old.whole != now.whole);
            if is_unique && (!self.key.is_empty() || differs_in_bytes) {
                decisions.by_key(&group);
            } else {
                decisions.by_whole_rows(&group, portion, self.subject.left_out);
            }
        }
        // The order of the fingerprints would scatter the rows of the new files.
        decisions.deletes.sort_by_key(|&row| portion.now.place(row));
        decisions.inserts.sort_unstable();
        decisions.updates.sort_by_key(|update| portion.now.place(update.now));
        Ok(decisions)
    }

    fn add_entries(&self, entries: &mut Vec<Entry>, side: Side, rows: &RecordBatch) -> Result<()> {
        let commits = self.subject.commits;
        let wholes = commits.same_value.prints(rows, &commits.compared)?;
        let keys = commits.same_key.prints(rows, commits.identity(self.key))?;
        let is_change = side <= Side::New;
        let picked = match self.subject.filter.filter(|_| is_change && rows.num_rows() > 0) {
            Some(filter) => filter.passes_rows(rows)?,
            None => BooleanArray::from(vec![is_change; rows.num_rows()]),
        };
        for (key, whole, is_picked, row) in itertools::izip!(keys, wholes, picked.values(), 0..) {
            entries.push(Entry { key, whole, side, row, is_picked });
        }
        Ok(())
    }
}

impl Decisions {
    /// Drops the kinds of change that are left out, with their conflicts. Returns how many of each kind there were.
    pub fn leave_out(&mut self, left_out: LeftOut) -> [u64; 3] {
        let is_left_out = |conflict: &RowConflict| match (conflict.old, conflict.new) {
            (Some(_), Some(_)) => left_out.set_back,
            (Some(_), None) => left_out.bring_back,
            (None, _) => left_out.delete,
        };
        self.conflicts.retain(|conflict| !is_left_out(conflict));
        let updates = self.updates.extract_if(.., |_| left_out.set_back).count();
        let inserts = self.inserts.extract_if(.., |_| left_out.bring_back).count();
        let deletes = self.deletes.extract_if(.., |_| left_out.delete).count();
        [updates, inserts, deletes].map(|rows| rows as u64)
    }

    fn by_key(&mut self, group: &Group<'_>) {
        let (old, new, now) = (group.old.first(), group.new.first(), group.now.first());
        let row = |entry: &Entry| entry.row;
        let conflict = |trouble| RowConflict { trouble, old: old.map(row), new: new.map(row), now: now.map(row) };
        match (old, new, now) {
            (Some(old), Some(new), Some(now)) => {
                let is_as_left = now.whole == new.whole && self.erasers[old.row as usize].is_none();
                self.decided_by_key += u64::from(!is_as_left && now.whole != old.whole);
                self.updates.push(Update { old: old.row, new: new.row, now: now.row });
            }
            (Some(old), None, None) => match self.erasers[old.row as usize] {
                Some(commit_index) => self.conflicts.push(conflict(ConflictKind::Erased(commit_index))),
                None => self.inserts.push(old.row),
            },
            (None, Some(new), Some(now)) if now.whole == new.whole => self.deletes.push(now.row),
            (Some(old), None, Some(now)) if now.whole == old.whole => self.settled += 1,
            (_, _, None) => {
                self.decided_by_key += 1;
                self.settled += 1;
                self.gone += 1;
            }
            (_, new, Some(_)) => {
                self.decided_by_key += 1;
                self.conflicts.push(conflict(if new.is_some() {
                    ConflictKind::Changed
                } else {
                    ConflictKind::BackDifferent
                }));
            }
        }
    }

    /// Matches on all columns. Copies that the table had apart from the commits are never taken for the commits' own.
    fn by_whole_rows(&mut self, group: &Group<'_>, portion: &Portion, left_out: LeftOut) {
        let mut copies: HashMap<u128, Copies> = HashMap::new();
        for entry in group.old.iter().chain(group.new) {
            copies.entry(entry.whole).or_default().inserted += usize::from(entry.side == Side::New);
        }
        for entry in group.then.iter().chain(group.now) {
            match copies.get_mut(&entry.whole) {
                Some(copies) if entry.side == Side::Then => copies.then += 1,
                Some(copies) => copies.now.push(entry.row),
                None => {}
            }
        }
        for copies in copies.values_mut() {
            copies.now.sort_by_key(|&row| portion.now.place(row));
            // What is left are the copies that the commits inserted, or that have come back since they deleted them.
            let others = copies.then.saturating_sub(copies.inserted).min(copies.now.len());
            copies.now.drain(..others);
        }
        let mut take = |entry: &Entry| copies.get_mut(&entry.whole).and_then(|copies| copies.now.pop());

        if let ([old], [new]) = (group.old, group.new) {
            self.matched_whole += 1;
            self.decided_by_key += u64::from(self.erasers[old.row as usize].is_some());
            let (old_row, new_row) = (Some(old.row), Some(new.row));
            match take(new) {
                Some(now) => self.updates.push(Update { old: old.row, new: new.row, now }),
                None => self.conflicts.push(RowConflict {
                    trouble: ConflictKind::NotFound,
                    old: old_row,
                    new: new_row,
                    now: None,
                }),
            }
            return;
        }
        let changes = group.old.iter().chain(group.new);
        let picked: Vec<(&Entry, Option<u32>)> =
            changes.filter(|entry| entry.is_picked).map(|entry| (entry, take(entry))).collect();
        let trouble = |&(entry, now): &(&Entry, Option<u32>)| match (entry.side, now) {
            (_, Some(_)) => None,
            (Side::New, None) => Some(ConflictKind::NotFound),
            (_, None) => self.erasers[entry.row as usize].map(ConflictKind::Erased),
        };
        let troubles: Vec<Option<ConflictKind>> = picked.iter().map(trouble).collect();
        // Any old row and any new one may be the halves of an update, so they are taken all together or not at all.
        let is_whole = picked.len() == group.old.len() + group.new.len() && left_out == LeftOut::default();
        let takes_all = is_whole && troubles.iter().all(Option::is_none);
        let is_halved = !group.old.is_empty() && !group.new.is_empty() && !takes_all;
        for ((entry, now), trouble) in picked.into_iter().zip(troubles) {
            self.matched_whole += 1;
            let on = |side: Side| (entry.side == side).then_some(entry.row);
            match (trouble.or(is_halved.then_some(ConflictKind::Unpaired)), entry.side, now) {
                (Some(trouble), ..) => {
                    self.conflicts.push(RowConflict { trouble, old: on(Side::Old), new: on(Side::New), now: None });
                }
                (None, Side::New, Some(now)) => self.deletes.push(now),
                (None, _, Some(_)) => self.settled += 1,
                (None, _, None) => self.inserts.push(entry.row),
            }
        }
    }
}
