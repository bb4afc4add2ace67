//! Finds where a condition begins to hold, by halving the history.

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use deltaglass_core::types::type_name;
use deltaglass_core::{Progress, Result, bail, error, words};
use deltaglass_sql::sql_text::lexer;
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, Snapshot, Table};

use super::question::VersionQuery;
use super::{SkippedVersions, TraceQuery, example_column};

#[derive(Debug, Clone)]
pub struct Bisection {
    /// The condition holds here, and not at the readable version before.
    pub commit_index: CommitIndex,
    /// The number of versions that were queried.
    pub checked: u64,
    pub warnings: Vec<String>,
}

struct Search<'a> {
    table: &'a Arc<Table>,
    query: VersionQuery,
    /// The commits that are left to search, ascending. One whose query fails is removed.
    commit_indexes: Vec<CommitIndex>,
    left_out: SkippedVersions,
    checked: u64,
    progress: &'a Progress,
}

/// `query` comes from [`plan`].
pub fn bisect(
    first: CommitIndex,
    last: &Snapshot,
    query: VersionQuery,
    availability: &Availability,
    progress: &Progress,
) -> Result<Bisection> {
    let table = &last.table;
    table.require_whole()?;
    let mut left_out = SkippedVersions::default();
    let commit_indexes = left_out.keep_readable(table, first.through(last.commit_index), availability);
    progress.begin("Halving the history", u64::from(commit_indexes.len().max(1).ilog2()) + 3);
    let mut search = Search { table, query, commit_indexes, left_out, checked: 0, progress };

    let (newest, holds) = search.at_end(|commit_indexes| commit_indexes.len().checked_sub(1))?;
    if !holds {
        bail!(
            Invalid,
            "the condition is not true at version {}, so there is no start to find.",
            table.version(newest),
            hint = "End the search at a version where it is true."
        );
    }
    let (oldest, holds) = search.at_end(|commit_indexes| (!commit_indexes.is_empty()).then_some(0))?;
    if holds {
        let version = table.version(oldest);
        let mut warnings = search.left_out.notes(table);
        warnings.push(format!("The condition is true already at version {version}, the first that was searched."));
        return Ok(Bisection { commit_index: oldest, checked: search.checked, warnings });
    }

    let mut low = 0;
    let mut high = search.commit_indexes.len() - 1;
    while high - low > 1 {
        let middle = usize::midpoint(low, high);
        match search.holds(middle)? {
            Some(true) => high = middle,
            Some(false) => low = middle,
            None => high -= 1,
        }
    }
    let commit_index = search.commit_indexes[high];
    let mut warnings = Vec::new();
    let between = search.commit_indexes[low].next().until(commit_index).map(|commit_index| table.version(commit_index));
    // Other versions that were left out could not have changed the answer.
    if between.len() > 0 {
        warnings = search.left_out.notes(table);
        warnings.push(format!("It may have begun earlier, in {}, which cannot be read.", words::versions(between)));
    }
    Ok(Bisection { commit_index, checked: search.checked, warnings })
}

/// The condition is an aggregate or a `SELECT`, in the columns of `last`.
pub fn plan(last: &Snapshot, condition: &str, progress: &Progress) -> Result<VersionQuery> {
    let names = last.readable_schema()?;
    let example = example_column(&names).map_or("count(*) > 1000".into(), |column| format!("max({column}) > 1000"));
    let lexemes = lexer::non_blank(condition);
    let query = if lexemes.first().is_some_and(|first| first.is_among("SELECT WITH")) {
        VersionQuery { text: condition.into(), names }
    } else {
        let question = TraceQuery { measure: condition.into(), ..TraceQuery::default() };
        question.query(last, &example, progress)?
    };
    let cause = match &query.plan(last, progress)?.schema().fields()[..] {
        [only] if *only.data_type() == DataType::Boolean => return Ok(query),
        [only] => format!("a {}", type_name(only.data_type())),
        several => words::count(several.len(), "column"),
    };
    bail!(Invalid, "the condition gives {cause}, not true or false.", hint = "Compare it, as in `{example}`.")
}

impl Search<'_> {
    /// Returns the answer at the first commit that can be read, coming from the end that `pick` chooses.
    fn at_end(&mut self, pick: fn(&[CommitIndex]) -> Option<usize>) -> Result<(CommitIndex, bool)> {
        while let Some(at) = pick(&self.commit_indexes) {
            if let Some(holds) = self.holds(at)? {
                return Ok((self.commit_indexes[at], holds));
            }
        }
        Err(self.left_out.as_error(self.table))
    }

    /// Returns `None` if the version cannot answer, and then removes it from the list.
    fn holds(&mut self, at: usize) -> Result<Option<bool>> {
        let commit_index = self.commit_indexes[at];
        self.checked += 1;
        self.progress.advance(1)?;
        match self.query.answer(self.table, commit_index, 2, self.progress) {
            Ok(answer) if answer.num_rows() > 1 => Err(error!(
                Invalid,
                "the condition gives several rows at version {}.",
                self.table.version(commit_index),
                hint = "Make it one, as in `SELECT count(*) > 0 FROM t WHERE …`."
            )),
            Ok(answer) => {
                let truth = answer.column(0).as_boolean_opt().filter(|truth| !truth.is_empty());
                Ok(Some(truth.is_some_and(|truth| truth.is_valid(0) && truth.value(0))))
            }
            Err(error) => {
                self.left_out.add(commit_index, error)?;
                self.commit_indexes.remove(at);
                Ok(None)
            }
        }
    }
}
