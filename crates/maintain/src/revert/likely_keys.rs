//! Guesses the keys that a table may have, from a sample of its rows.

use std::cmp::Reverse;

use arrow::datatypes::DataType;
use deltaglass_core::{Progress, Result, absent_as_none};
use deltaglass_query::diff::NetChange;
use deltaglass_query::diff::key::looks_like_id;
use deltaglass_query::rows::{Access, FileReader, RowSource, Spool};
use hashbrown::HashSet;
use itertools::Itertools;

use super::commits::{AlignedVersion, Commits};

const SAMPLE_ROWS: usize = 20_000;
const SAMPLE_FILES: usize = 8;
const COLUMNS_TRIED: usize = 64;
const MAX_KEYS: usize = 16;
const MAX_KEY_COLUMNS: usize = 4;

/// The better key sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    pairs: Reverse<usize>,
    has_repeats: bool,
    width: usize,
    is_named_as_id: Reverse<bool>,
}

#[derive(Default)]
pub struct LikelyKeys {
    /// The likeliest key comes first.
    pub all: Vec<Vec<usize>>,
    /// The number of leading keys that pair as many rows as the first, and are as unique.
    pub leaders: usize,
}

impl LikelyKeys {
    /// Guesses the keys for commits that removed rows.
    pub fn of(commits: &Commits, net_change: &NetChange, progress: &Progress) -> Result<Self> {
        let columns = &commits.now.schema.columns;
        let can_be_key = |&column: &usize| {
            let data_type = columns[column].kind.arrow();
            !data_type.is_nested() && !data_type.is_floating() && data_type != DataType::Null
        };
        let tried = commits.compared.iter().copied().filter(can_be_key).take(COLUMNS_TRIED).collect_vec();
        let mut keys = Vec::new();
        let mut repeating = Vec::new();
        for (&column, values) in tried.iter().zip(sample(commits, &tried, progress)?) {
            let distinct = values.iter().unique().count();
            let is_unique = distinct == values.len();
            // An id column still counts as a key if a batch was loaded twice.
            let is_id = looks_like_id(&columns[column].name) && 2 * distinct >= values.len();
            if is_unique || is_id {
                keys.push((vec![column], !is_unique));
            }
            if !is_unique {
                repeating.push((column, values));
            }
        }
        keys.extend(compound_key(&repeating).map(|key| (key, false)));

        let mut ranked = Vec::new();
        for (key, has_repeats) in keys {
            let old = first_prints(commits, &net_change.deleted, &key)?;
            let pairs = old.intersection(&first_prints(commits, &net_change.inserted, &key)?).count();
            let is_named_as_id = Reverse(looks_like_id(&columns[key[0]].name));
            ranked.push((Rank { pairs: Reverse(pairs), has_repeats, width: key.len(), is_named_as_id }, key));
        }
        ranked.sort();
        ranked.truncate(MAX_KEYS);
        let standing = |(rank, _): &(Rank, _)| (rank.pairs, rank.has_repeats);
        let leaders = ranked.chunk_by(|a, b| standing(a) == standing(b)).next().map_or(0, <[_]>::len);
        Ok(Self { all: ranked.into_iter().map(|(_, key)| key).collect(), leaders })
    }

    pub fn put_first(&mut self, key: Vec<usize>) {
        self.all.retain(|other| *other != key);
        self.all.insert(0, key);
        self.leaders = self.leaders.clamp(1, self.all.len());
    }
}

/// The fewest leading columns that are unique together.
fn compound_key(columns: &[(usize, Vec<u128>)]) -> Option<Vec<usize>> {
    let rows = columns.first()?.1.len();
    let is_unique = |columns: &&[(usize, Vec<u128>)]| {
        (0..rows).map(|row| columns.iter().map(|(_, values)| values[row]).collect_vec()).all_unique()
    };
    let key = (2..=columns.len().min(MAX_KEY_COLUMNS)).map(|width| &columns[..width]).find(is_unique)?;
    Some(key.iter().map(|(column, _)| *column).collect())
}

/// Fingerprints each column in a sample of rows from before the commits, starting with the files that they removed.
fn sample(commits: &Commits, columns: &[usize], progress: &Progress) -> Result<Vec<Vec<u128>>> {
    let AlignedVersion { snapshot, schema } = commits.old();
    let mut prints = vec![Vec::new(); columns.len()];
    let mut rows = 0;
    for id in commits.files.old().chain(snapshot.file_ids()).unique().take(SAMPLE_FILES) {
        let opened = FileReader::open(&snapshot.table.store, snapshot.file(id), schema, Access::Scan, progress);
        let Some(reader) = absent_as_none(opened)? else { continue };
        let Some(live) = absent_as_none(reader.live())? else { continue };
        let wanted = live.positions().take(SAMPLE_ROWS - rows).collect();
        for batch in reader.read(columns, &wanted)? {
            let batch = batch?;
            rows += batch.num_rows();
            for (at, prints) in prints.iter_mut().enumerate() {
                prints.extend(commits.same_value.prints_of_projection(&batch.project(&[at])?, &columns[at..=at])?);
            }
        }
        if rows >= SAMPLE_ROWS {
            break;
        }
    }
    Ok(prints)
}

fn first_prints(commits: &Commits, rows: &Spool, key: &[usize]) -> Result<HashSet<u128>> {
    let first = rows.page(0..SAMPLE_ROWS as u64, key, &Progress::default())?.batch;
    Ok(commits.same_value.prints_of_projection(&first, key)?.into_iter().collect())
}
