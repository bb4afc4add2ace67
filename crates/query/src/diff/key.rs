//! Suggests the columns that identify a row.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use deltaglass_core::model::schema::find_name;
use deltaglass_core::{Progress, Result};
use deltaglass_table::{Commit, CommitIndex, Table};
use hashbrown::HashSet;

use super::changes::key_prints;
use super::predicates::joined_columns;
use super::row_diff::NetChange;
use crate::rows::RowSource;

const SAMPLE_ROWS: u64 = 20_000;
const COLUMNS_TRIED: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeySuggestion {
    pub columns: Vec<String>,
    pub reason: &'static str,
}

pub fn positions(key: &[String], schema: &Schema) -> Result<Vec<usize>> {
    let names = schema.fields().iter().map(|field| field.name().as_str());
    let find = |name: &String| {
        find_name(name.trim(), names.clone()).map_err(|error| {
            let example = names.clone().find(|name| looks_like_id(name)).or(names.clone().next()).unwrap_or("id");
            let advice = format!("A key is the columns that identify a row, such as `{example}`.");
            error.append_hint(&advice)
        })
    };
    key.iter().map(find).collect()
}

/// Returns true for `order_id` and `orderId`, but not for `paid`.
pub fn looks_like_id(name: &str) -> bool {
    ends_with_word(name, &["id", "key", "uuid", "guid"]) || ["Id", "ID", "Key"].iter().any(|end| name.ends_with(end))
}

/// Whether a column's numbers name things, so that their sum and their mean say nothing.
pub fn looks_like_label(name: &str) -> bool {
    looks_like_id(name) || ends_with_word(name, &["sku", "code", "zip", "postcode", "phone", "number", "no", "year"])
}

fn ends_with_word(name: &str, words: &[&str]) -> bool {
    words.contains(&name.to_lowercase().rsplit(['_', ' ', '-']).next().unwrap_or_default())
}

/// Returns the chosen key, falling back to the suggested one, which may have no columns.
pub fn choose(
    chosen: Option<&[String]>,
    table: &Table,
    commit_indexes: impl DoubleEndedIterator<Item = CommitIndex>,
    net_change: &NetChange,
) -> Result<KeySuggestion> {
    if let Some(columns) = chosen {
        return Ok(KeySuggestion { columns: columns.to_vec(), reason: "as you chose" });
    }
    let none = KeySuggestion { columns: Vec::new(), reason: "since no column looks like a key" };
    Ok(suggest(table, commit_indexes, net_change)?.unwrap_or(none))
}

/// `commit_indexes` are the commits whose merge conditions may help.
pub fn suggest(
    table: &Table,
    commit_indexes: impl DoubleEndedIterator<Item = CommitIndex>,
    net_change: &NetChange,
) -> Result<Option<KeySuggestion>> {
    let schema = net_change.inserted.schema();
    let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let newest_first = commit_indexes.rev().map(|commit_index| table.commit(commit_index));
    let merges = newest_first.filter(|commit| commit.operation() == Some("MERGE"));
    if let Some(columns) = merges.take(5).find_map(|commit| of_merge(commit, &names)) {
        return Ok(Some(KeySuggestion { columns, reason: "from the merge condition" }));
    }

    let all: Vec<usize> = (0..names.len().min(COLUMNS_TRIED)).collect();
    let old = net_change.deleted.page(0..SAMPLE_ROWS, &all, &Progress::default())?.batch;
    let new = net_change.inserted.page(0..SAMPLE_ROWS, &all, &Progress::default())?.batch;
    let mut best = None;
    for column in all.into_iter().filter(|&column| !schema.field(column).data_type().is_nested()) {
        let unique = |batch: &RecordBatch| -> Result<Option<HashSet<u128>>> {
            let keys: HashSet<u128> = key_prints(batch, &[column])?.into_iter().collect();
            Ok((keys.len() == batch.num_rows() && batch.column(column).null_count() == 0).then_some(keys))
        };
        if let (Some(old), Some(new)) = (unique(&old)?, unique(&new)?) {
            let pairs = old.intersection(&new).count();
            let looks_like_id = looks_like_id(names[column]);
            let is_plausible = looks_like_id || pairs > 0 && !schema.field(column).data_type().is_floating();
            best = best.max(is_plausible.then_some((looks_like_id, pairs, std::cmp::Reverse(column))));
        }
    }
    Ok(best.map(|(.., column)| KeySuggestion {
        columns: vec![names[column.0].to_owned()],
        reason: "which looks like the key",
    }))
}

/// The columns that a commit joined on, if it is a merge. `names` are the table's.
pub fn of_merge(commit: &Commit, names: &[&str]) -> Option<Vec<String>> {
    if commit.operation() != Some("MERGE") {
        return None;
    }
    let parameters = &commit.info_json()["operationParameters"];
    let mut keys = ["mergePredicate", "predicate"].into_iter().map(|name| joined_columns(&parameters[name], names));
    keys.find(|columns| !columns.is_empty())
}
