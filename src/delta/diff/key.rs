//! Suggests the columns that identify a row.

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use hashbrown::HashSet;
use itertools::Itertools;

use super::changes::key_prints;
use super::row_diff::NetChange;
use crate::delta::log::Step;
use crate::delta::model::definition::plain_text;
use crate::delta::model::schema::{find_name, same_name};
use crate::delta::rows::RowSource;
use crate::delta::{Progress, Result, Table};

const SAMPLE_ROWS: u64 = 20_000;
const COLUMNS_TRIED: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    pub columns: Vec<String>,
    pub reason: &'static str,
}

/// Where a key's columns are.
pub fn positions(key: &[String], schema: &Schema) -> Result<Vec<usize>> {
    let names = schema.fields().iter().map(|field| field.name().as_str());
    let find = |name: &String| {
        find_name(name.trim(), names.clone()).map_err(|error| {
            let example = names.clone().find(|name| looks_like_id(name)).or(names.clone().next()).unwrap_or("id");
            let advice = format!("A key is the columns that identify a row, such as `{example}`.");
            error.with_further_hint(&advice)
        })
    };
    key.iter().map(find).collect()
}

fn looks_like_id(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with("id") || name.ends_with("key")
}

/// The chosen key, or else the suggested one, which may have no columns.
pub fn choose(
    chosen: Option<&[String]>,
    table: &Table,
    steps: impl DoubleEndedIterator<Item = Step>,
    net_change: &NetChange,
) -> Result<Suggestion> {
    if let Some(columns) = chosen {
        return Ok(Suggestion { columns: columns.to_vec(), reason: "as you chose" });
    }
    let none = Suggestion { columns: Vec::new(), reason: "since no column looks like a key" };
    Ok(suggest(table, steps, net_change)?.unwrap_or(none))
}

/// `steps` are the commits whose merge conditions may help.
pub fn suggest(
    table: &Table,
    steps: impl DoubleEndedIterator<Item = Step>,
    net_change: &NetChange,
) -> Result<Option<Suggestion>> {
    let schema = net_change.inserted.schema();
    let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let merges = steps.rev().map(|step| table.commit(step)).filter(|commit| commit.operation() == Some("MERGE"));
    for commit in merges.take(5) {
        let parameters = &commit.info_json()["operationParameters"];
        let mut conditions = ["mergePredicate", "predicate"]
            .into_iter()
            .map(|key| joined_columns(&plain_text(&parameters[key]), &names));
        if let Some(columns) = conditions.find(|columns| !columns.is_empty()) {
            return Ok(Some(Suggestion { columns, reason: "from the merge condition" }));
        }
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
    Ok(best.map(|(.., column)| Suggestion {
        columns: vec![names[column.0].to_owned()],
        reason: "unique among the changed rows",
    }))
}

/// The table's columns that a condition such as `(t.id#12L = s.id#40L)` equates with another column.
fn joined_columns(condition: &str, names: &[&str]) -> Vec<String> {
    let words = condition.replace("<=>", "=").replace('=', " = ");
    let words: Vec<&str> = words.split([' ', '(', ')', '[', ']', ',']).filter(|word| !word.is_empty()).collect();
    let column = |word: &str| {
        let name = word.split('#').next()?.rsplit('.').next()?.trim_matches(['`', '"', '\\']);
        names.iter().find(|known| same_name(known, name)).map(|&known| known.to_owned())
    };
    let is_column = |word: &str| {
        word.contains(['#', '.']) && !word.starts_with(|first: char| first.is_ascii_digit() || first == '\'')
    };
    let joins = words.windows(3).filter(|three| three[1] == "=" && (is_column(three[2]) || column(three[2]).is_some()));
    joins.filter_map(|three| column(three[0]).or_else(|| column(three[2]))).unique().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merge_conditions_of_spark_and_deltalake_give_the_key() {
        let names = ["id", "Day", "region"];
        assert_eq!(joined_columns(r#"["((id#12L = id#40L) AND (day#13 <=> d#41))"]"#, &names), ["id", "Day"]);
        assert_eq!(joined_columns("t.id = s.id AND t.region = 'emea'", &names), ["id"]);
    }
}
