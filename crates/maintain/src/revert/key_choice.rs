//! Chooses the key that rows are matched on, so that no write rests on a guess.
//!
//! A likely key is used where it makes no difference: whole rows, and every other likely key, give the same result.
//! Elsewhere the key must be chosen, or the log must prove it.

use deltaglass_core::{Error, Progress, Result, error, words};
use deltaglass_query::diff::{NetChange, key};
use deltaglass_query::rows::{Filter, RowSource};
use itertools::Itertools;

use super::commits::Commits;
use super::doubts::KeyDoubt;
use super::edits::Edits;
use super::gather::Gathered;
use super::later_deletes::LaterDeletes;
use super::likely_keys::LikelyKeys;
use super::matching::Matcher;
use super::{LeftOut, proven_keys};
use crate::Runner;

const NAMED_KEYS: usize = 3;

#[derive(Debug, Clone)]
pub struct KeyQuestion {
    pub doubt: KeyDoubt,
    /// The likeliest key comes first.
    pub likely_keys: Vec<Vec<String>>,
}

pub enum KeyChoice {
    /// The edits, and the reason for their key.
    Made(Box<Edits>, &'static str),
    Open(KeyQuestion),
}

#[derive(Clone, Copy)]
pub struct ChangeSet<'a> {
    pub commits: &'a Commits,
    pub net_change: &'a NetChange,
    pub filter: Option<&'a Filter>,
    pub left_out: LeftOut,
    pub deletes: &'a LaterDeletes,
    pub progress: &'a Progress,
}

impl KeyQuestion {
    /// Completes a sentence that ends in "since".
    pub fn cause(&self) -> &'static str {
        match self.doubt {
            KeyDoubt::ChangedSince => "some of the rows have changed again or are gone",
            KeyDoubt::HalvedByCondition => "the condition could take one half of an update",
            KeyDoubt::KindsLeftOut => "only a key tells a row that was updated from one that was replaced",
            KeyDoubt::MayBeBack => "a row that was deleted may be back with other values",
            KeyDoubt::NewerColumns => "the rows have values in columns that were added later",
        }
    }

    pub fn refusal(&self) -> Error {
        let error = error!(Invalid, "the revert needs a key, since {}. Nothing was changed.", self.cause());
        let flags = self.likely_keys.iter().map(|key| format!("`--key {}`", key.join(","))).join(" or ");
        let example = if flags.is_empty() { " with --key".into() } else { format!(", such as {flags}") };
        error.with_hint(format!("Choose the columns that identify a row{example}."))
    }

    /// Lists the likely keys, as in `id, or shop and day`.
    pub fn likely_names(&self) -> String {
        self.likely_keys.iter().map(words::list).join(", or ")
    }
}

impl ChangeSet<'_> {
    pub fn choose(self, chosen: Option<&[usize]>, runner: Runner) -> Result<KeyChoice> {
        match chosen {
            None if self.net_change.deleted.count() == 0 => self.of_inserts(),
            None => self.without_a_choice(runner),
            Some([]) if self.may_hold_updates() => self.of_whole_rows(),
            Some(key) => made(self.edits(key)?, "as you chose"),
        }
    }

    /// An inserted row goes only if it is there as inserted, whatever the key.
    fn of_inserts(self) -> Result<KeyChoice> {
        let commits = self.commits;
        let merge_key = proven_keys::merge_key(commits);
        let suggestion = key::suggest(commits.table(), commits.commit_indexes(), self.net_change)?;
        let suggested =
            key::positions(&suggestion.map_or(Vec::new(), |found| found.columns), &commits.now.schema.arrow)?;
        let mut key = merge_key.clone().unwrap_or(suggested);
        key.retain(|column| commits.compared.contains(column));
        let edits = self.edits(&key)?;
        if key.is_empty() || edits.counts.decided_by_key == 0 {
            return made_of_a_guess(edits);
        }
        if merge_key.is_some() && self.is_proven(&key)? {
            return made(edits, "from the merge condition");
        }
        made(self.edits(&[])?, "since no key is proven")
    }

    fn of_whole_rows(self) -> Result<KeyChoice> {
        let likely = LikelyKeys::of(self.commits, self.net_change, self.progress)?;
        let edits = self.edits(&[])?;
        match self.doubt_about_updates(&edits, &likely)? {
            Some(doubt) => Ok(self.ask(doubt, &likely)),
            None => made(edits, "as you chose"),
        }
    }

    fn without_a_choice(self, runner: Runner) -> Result<KeyChoice> {
        let mut likely = LikelyKeys::of(self.commits, self.net_change, self.progress)?;
        let merge_key = proven_keys::merge_key(self.commits);
        if let Some(key) = &merge_key {
            likely.put_first(key.clone());
        }
        let edits = self.edits(likely.all.first().map_or(&[], Vec::as_slice))?;
        let doubt = self.doubt(&edits, &likely)?;
        if let (Some(_), Some(key)) = (doubt, &merge_key)
            && self.is_proven(key)?
        {
            return made(edits, "from the merge condition");
        }
        // A row that is matched whole would lose its id. No `MERGE` can match on row ids.
        if (doubt.is_some() || edits.counts.matched_whole > 0)
            && runner == Runner::Here
            && let Some(edits) = self.by_row_ids()?
        {
            return made(edits, "which the table keeps");
        }
        doubt.map_or_else(|| made_of_a_guess(edits), |doubt| Ok(self.ask(doubt, &likely)))
    }

    fn ask(self, doubt: KeyDoubt, likely: &LikelyKeys) -> KeyChoice {
        let columns = &self.commits.now.schema.columns;
        let names = |key: &Vec<usize>| key.iter().map(|&at| columns[at].name.clone()).collect();
        let likely_keys = likely.all.iter().take(likely.leaders.min(NAMED_KEYS)).map(names).collect();
        KeyChoice::Open(KeyQuestion { doubt, likely_keys })
    }

    pub fn may_hold_updates(self) -> bool {
        self.net_change.deleted.count() > 0 && self.net_change.inserted.count() > 0
    }

    pub fn gather(self, key: &[usize]) -> Result<Gathered> {
        Gathered::new(self.commits, self.net_change, self.commits.identity(key), self.filter, self.progress)
    }

    fn edits(self, key: &[usize]) -> Result<Edits> {
        let matcher = Matcher { subject: self, key };
        let gathered = self.gather(key)?;
        let mut edits = Edits::new(self.commits, key)?;
        edits.read_set = gathered.read_set.clone();
        edits.unread_files = gathered.unread_files;
        gathered.each_portion(self.progress, |portion| edits.add(&portion, &matcher))?;
        Ok(edits)
    }

    /// Returns `None` unless the ids pair every old row with a new one. A deleted row can be back under another id.
    fn by_row_ids(self) -> Result<Option<Edits>> {
        if !self.may_hold_updates() || !proven_keys::tracks_rows(self.commits) {
            return Ok(None);
        }
        let commits = &self.commits.with_row_ids();
        let subject = ChangeSet { commits, net_change: &commits.net_change(self.progress)?, ..self };
        let key = [self.commits.now.schema.columns.len()];
        if subject.unpaired(&key)?[0] > 0 {
            return Ok(None);
        }
        let edits = subject.edits(&key)?;
        let is_sure =
            edits.counts.matched_whole == 0 && (edits.counts.gone == 0 || proven_keys::has_kept_row_ids(commits));
        Ok(is_sure.then_some(edits))
    }

    /// A merge can change the very columns that it joins on, which shows as a delete that it did not record.
    fn is_proven(self, merge_key: &[usize]) -> Result<bool> {
        let [deleted, inserted] = self.unpaired(merge_key)?;
        let kept_keys = inserted == 0 || deleted <= proven_keys::recorded_deletions(self.commits);
        Ok(kept_keys && proven_keys::is_unique_throughout(self.commits, merge_key, self.progress)?)
    }
}

fn made(edits: Edits, reason: &'static str) -> Result<KeyChoice> {
    Ok(KeyChoice::Made(edits.into(), reason))
}

fn made_of_a_guess(edits: Edits) -> Result<KeyChoice> {
    let has_key = !edits.changes.key.is_empty();
    made(edits, if has_key { "though whole rows give the same result" } else { "since no column looks like a key" })
}
