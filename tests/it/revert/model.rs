//! Checks seeded random reverts against a model in memory, and reads them back with the `deltalake` crate.

use deltaglass_core::model::At;
use deltaglass_maintain::revert::{ConflictKind, Options, Revert};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::diff::Feed;
use itertools::Itertools;

use crate::support::history::{History, Row, line};
use crate::support::*;

// These are the positions in `Model::counts`.
const UPDATED: usize = 0;
const INSERTED: usize = 1;
const DELETED: usize = 2;
const CONFLICTS: usize = 3;

/// A reference implementation of one revert, on lists of rows.
struct Model {
    /// These rows lack the columns that were added after the reverted commits.
    deleted: Vec<Row>,
    inserted: Vec<Row>,
    after: Vec<Row>,
    width: usize,
    rows: Vec<Row>,
    counts: [u64; 4],
}

fn without(rows: &[Row], others: &[Row]) -> Vec<Row> {
    let mut left = rows.to_vec();
    for other in others {
        if let Some(at) = left.iter().position(|row| row == other) {
            left.remove(at);
        }
    }
    left
}

impl Model {
    fn new(before: &[Row], after: &[Row], now: &[Row], width: usize) -> Self {
        let (deleted, inserted) = (without(before, after), without(after, before));
        Self { deleted, inserted, after: after.to_vec(), width, rows: now.to_vec(), counts: [0; 4] }
    }

    /// Whether the commits changed the columns and no row. The model knows only rows.
    fn only_redefines(&self, history: &History, first: usize, last: usize) -> bool {
        self.deleted.is_empty() && self.inserted.is_empty() && history.names[first - 1] != history.names[last]
    }

    fn revert(&mut self, has_key: bool, is_picked: impl Fn(&Row) -> bool) {
        let width = self.width;
        let key = |row: &Row| if has_key { row[..1].to_vec() } else { row[..width].to_vec() };
        for id in self.deleted.iter().chain(&self.inserted).map(key).unique().collect_vec() {
            let [old, new, after, now] = [&self.deleted, &self.inserted, &self.after, &self.rows]
                .map(|rows| rows.iter().copied().filter(|row| key(row) == id).collect_vec());
            if !old.iter().chain(&new).any(&is_picked) {
                continue;
            }
            if has_key && old.len().max(new.len()).max(now.len()) <= 1 && after.len() == new.len() {
                self.by_key(old.first(), new.first(), now.first());
            } else {
                self.by_whole_rows(&old, &new, without(&after, &new), now, &is_picked);
            }
        }
    }

    /// Reverts the row of one key, given that row before the commits, after them, and at the latest version.
    fn by_key(&mut self, old: Option<&Row>, new: Option<&Row>, now: Option<&Row>) {
        let same = |a: &Row, b: &Row| a[..self.width] == b[..self.width];
        match (old, new, now) {
            (None, Some(new), Some(now)) if same(new, now) => self.delete(now),
            (Some(old), None, None) => self.insert(old),
            (Some(old), None, Some(now)) if same(old, now) => {}
            (Some(old), Some(new), Some(now)) => self.set_back(old, new, now),
            (_, _, None) => {}
            _ => self.counts[CONFLICTS] += 1,
        }
    }

    fn by_whole_rows(
        &mut self,
        old: &[Row],
        new: &[Row],
        others: Vec<Row>,
        mut now: Vec<Row>,
        is_picked: impl Fn(&Row) -> bool,
    ) {
        let width = self.width;
        let mut take = |row: &Row| now.iter().position(|live| live[..width] == row[..width]).map(|at| now.remove(at));
        for other in &others {
            take(other);
        }
        if let ([old], [new]) = (old, new) {
            return match take(new) {
                Some(now) => self.set_back(old, new, &now),
                None => self.counts[CONFLICTS] += 1,
            };
        }
        let found = new.iter().filter(|row| is_picked(row)).map(&mut take).collect_vec();
        let picked = found.len() + old.iter().filter(|row| is_picked(row)).count();
        if !old.is_empty() && !new.is_empty() && (picked < old.len() + new.len() || found.contains(&None)) {
            self.counts[CONFLICTS] += picked as u64;
            return;
        }
        for now in found {
            match now {
                Some(now) => self.delete(&now),
                None => self.counts[CONFLICTS] += 1,
            }
        }
        for row in old.iter().filter(|row| is_picked(row)) {
            if take(row).is_none() {
                self.insert(row);
            }
        }
    }

    fn set_back(&mut self, old: &Row, new: &Row, now: &Row) {
        let mut reverted = *now;
        for cell in (0..self.width).filter(|&cell| old[cell] != new[cell]) {
            if now[cell] != old[cell] && now[cell] != new[cell] {
                self.counts[CONFLICTS] += 1;
                return;
            }
            reverted[cell] = old[cell];
        }
        self.counts[UPDATED] += u64::from(reverted != *now);
        self.rows = [without(&self.rows, &[*now]), vec![reverted]].concat();
    }

    fn insert(&mut self, row: &Row) {
        self.counts[INSERTED] += 1;
        self.rows.push(*row);
    }

    fn delete(&mut self, row: &Row) {
        self.counts[DELETED] += 1;
        self.rows = without(&self.rows, &[*row]);
    }
}

fn lines(rows: &[Row], width: usize) -> Vec<String> {
    rows.iter().map(|row| line(&row[..width])).sorted().collect()
}

/// Takes each removed row of a feed off `rows`, and adds the others.
fn replayed(mut rows: Vec<String>, feed: Vec<String>) -> Vec<String> {
    let changes = feed.iter().map(|change| change.rsplit_once(',').unwrap());
    for (row, kind) in changes.sorted_by_key(|(_, kind)| ["insert", "update_postimage"].contains(kind)) {
        if ["insert", "update_postimage"].contains(&kind) {
            rows.push(row.into());
        } else {
            rows.remove(rows.iter().position(|known| known == row).unwrap());
        }
    }
    rows.into_iter().sorted().collect()
}

fn check_feed(history: &History, version: u64, before: Vec<String>, after: &[String]) {
    let fixture = &history.fixture;
    let names = [history.latest_names(), &["_change_type"]].concat();
    let mut ours = Vec::new();
    let keep = &mut |batch| {
        ours.push(batch);
        Ok(())
    };
    Feed::between(Some(&fixture.at(version - 1)), &fixture.at(version)).unwrap().stream(&quiet(), keep).unwrap();
    assert_eq!(replayed(before, sorted_lines(&ours, &names)), after);
    // The crate reads no feed of mapped columns.
    if !history.features.mapping {
        assert_eq!(sorted_lines(&delta_rs_feed(&fixture.root, version, version), &names), sorted_lines(&ours, &names));
    }
}

/// Plans and applies a random revert. Returns the model's counts and whether it only swapped files.
fn revert_something(history: &mut History) -> ([u64; 4], bool) {
    let random = &mut history.random;
    let latest = history.versions.len() - 1;
    let first = random.usize(1..=latest);
    let last = if random.u32(..4) == 0 { random.usize(first..=latest) } else { first };
    let has_key = random.u32(..4) > 0;
    let threshold = (random.u32(..4) == 0).then(|| random.i64(1..4));
    let names = history.latest_names().to_vec();
    let options = Options {
        first: At::Version(first as u64),
        through: Some(At::Version(last as u64)),
        key: Some(if has_key { vec!["id".into()] } else { Vec::new() }),
        filter: threshold.map(|least| format!("{} > {least}", names[2])),
        ..Options::default()
    };
    let versions = &history.versions;
    let width = history.names[last].len();
    let mut model = Model::new(&versions[first - 1], &versions[last], &versions[latest], width);
    model.revert(has_key, |row| threshold.is_none() || row[2] > threshold);

    if model.only_redefines(history, first, last) {
        return ([0; 4], false);
    }
    let plan = Revert::plan(&history.fixture.table(), &options, &quiet()).unwrap();
    let context = format!("{options:?} on {:?}", history.features);
    if plan.key_question.is_some() {
        let may_halve = model.counts[CONFLICTS] > 0 || threshold.is_some() || width < names.len();
        assert!(!has_key && !model.deleted.is_empty() && !model.inserted.is_empty() && may_halve, "{context}");
        return ([0; 4], false);
    }
    assert_eq!([&plan.changes.counts()[..], &[plan.counts.conflicts]].concat(), model.counts, "{context}");
    for conflict in plan.conflicts.iter().filter(|conflict| conflict.trouble != ConflictKind::Unpaired) {
        let cause = conflict.cause.map(|commit_index| commit_index.position());
        assert!(cause.is_some_and(|cause| cause > last), "{context}: {} has the cause {cause:?}", conflict.row);
    }
    if !plan.has_work() {
        return (model.counts, false);
    }
    let version = plan.apply(Consents::ALL, &quiet()).unwrap().version.unwrap();
    let found = history.fixture.rows();
    // Any one of the duplicates that differ only in a newer column may be deleted.
    let leading = |rows: &[String]| rows.iter().map(|row| row.split(',').take(width).join(",")).sorted().collect_vec();
    assert_eq!(leading(&found), lines(&model.rows, width), "{context}");
    if plan.counts.matched_whole == 0 {
        assert_eq!(found, lines(&model.rows, names.len()), "{context}");
    }
    assert_eq!(delta_rs_rows(&history.fixture.at(version)), found, "{context}");
    if history.features.feed {
        check_feed(history, version, lines(&versions[latest], names.len()), &found);
    }
    let again = Revert::plan(&history.fixture.table(), &options, &quiet()).unwrap();
    // A second revert cannot know that one of several duplicates has been deleted already.
    assert!(
        plan.counts.matched_whole > 0 || !again.has_work(),
        "{context}: a second time, {}",
        again.summary().headline
    );
    std::fs::remove_file(history.fixture.log_file(version)).unwrap();
    (model.counts, !plan.rewrite.layout.returning.is_empty())
}

/// Without a key, the plan must give the true key's result or ask for one.
/// Returns whether it asked, or `None` if it had no work.
fn revert_without_a_key(history: &mut History) -> Option<bool> {
    let random = &mut history.random;
    let latest = history.versions.len() - 1;
    let first = random.usize(1..=latest);
    let last = if random.u32(..4) == 0 { random.usize(first..=latest) } else { first };
    let (column, least) = (2 * random.usize(..2), random.i64(1..30));
    let has_condition = random.u32(..3) == 0;
    let names = history.latest_names();
    let condition = format!("{} > {least}", names[column]);
    let options = Options {
        first: At::Version(first as u64),
        through: Some(At::Version(last as u64)),
        key: None,
        filter: has_condition.then_some(condition),
        ..Options::default()
    };
    let versions = &history.versions;
    let mut model = Model::new(&versions[first - 1], &versions[last], &versions[latest], history.names[last].len());
    model.revert(true, |row| !has_condition || row[column] > Some(least));

    let context = format!("{options:?} on {versions:?}");
    if model.only_redefines(history, first, last) {
        return None;
    }
    let plan = Revert::plan(&history.fixture.table(), &options, &quiet()).unwrap();
    if plan.key_question.is_some() {
        let before = contents(&history.fixture.root);
        assert_has(&plan.apply(Consents::ALL, &quiet()).unwrap_err().message, &["needs a key"]);
        assert_eq!(contents(&history.fixture.root), before, "{context}");
        return Some(true);
    }
    assert!(plan.counts.conflicts >= model.counts[CONFLICTS], "{context}: a conflict goes unnoticed");
    let version = plan.has_work().then(|| plan.apply(Consents::ALL, &quiet()).unwrap().version.unwrap());
    assert_eq!(history.fixture.rows(), lines(&model.rows, names.len()), "{context}");
    std::fs::remove_file(history.fixture.log_file(version?)).unwrap();
    Some(false)
}

fn seeds() -> u64 {
    std::env::var("REVERT_SEEDS").map_or(16, |seeds| seeds.parse().unwrap())
}

#[test]
fn random_reverts_without_a_key_are_right_or_change_nothing() {
    let mut asked = Vec::new();
    for seed in 0..seeds() {
        let mut history = History::awkward(seed, 5);
        for _ in 0..8 {
            history.write_something();
            asked.extend(on_a_large_stack(|| revert_without_a_key(&mut history)));
        }
    }
    let questions = asked.iter().filter(|has_asked| **has_asked).count();
    assert!(questions >= 5 && 2 * questions < asked.len(), "{questions} of {} plans asked for a key", asked.len());
}

#[test]
fn random_reverts_agree_with_the_model_on_every_mix_of_features() {
    let mut totals = [0; 4];
    let mut swaps = 0;
    for seed in 0..seeds() {
        let mut history = History::new(seed, 5);
        for _ in 0..8 {
            history.write_something();
            let (counts, is_swap) = on_a_large_stack(|| revert_something(&mut history));
            totals = std::array::from_fn(|at| totals[at] + counts[at]);
            swaps += u32::from(is_swap);
        }
    }
    assert!(totals.iter().all(|total| *total >= 20) && swaps >= 5, "{totals:?}, and {swaps} swaps");
}
