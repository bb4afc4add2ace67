//! Checks thousands of random filters against a row-by-row evaluation that uses neither DataFusion nor Arrow's kernels.

mod conditions;
mod table;
mod values;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use deltaglass_core::Result;
use deltaglass_core::model::Zone;
use deltaglass_maintain::optimize::{Optimize, Options};
use deltaglass_maintain::{Consents, Plan};
use deltaglass_query::rows::{Filter, Pager, RowSource};
use deltaglass_query::sql::{Query, QueryScope};
use deltaglass_table::Snapshot;
use itertools::Itertools;

use crate::support::*;
use conditions::Generator;
use values::Value;

const FILTERS: usize = 1500;

fn sorted_ids(batches: &[RecordBatch]) -> Vec<usize> {
    let ids = batches.iter().flat_map(|batch| batch.column(0).as_primitive::<Int64Type>().values());
    ids.map(|&id| id as usize).sorted().collect()
}

/// Returns the ids that the Rows view finds, and how many files it skips by statistics.
fn by_filter(snapshot: &Snapshot, text: &str) -> Result<(Vec<usize>, usize)> {
    let schema = snapshot.definition.schema()?;
    let filter = Filter::parse(text, &schema, Zone::UTC)?;
    let skipping = filter.skip(&snapshot.table, &schema, snapshot.file_ids().collect(), &quiet())?;
    let pager = Pager::filtered(snapshot, &filter, &skipping.kept, u64::MAX, &quiet())?;
    Ok((sorted_ids(&[pager.page(0..pager.count(), &[0], &quiet())?.batch]), skipping.by_statistics.len()))
}

fn by_query(snapshot: &Snapshot, text: &str) -> Result<Vec<usize>> {
    let scope = QueryScope::of_table(&snapshot.table, snapshot.commit_index);
    let rows = Query::start(&format!("SELECT id FROM t WHERE {text}"), &scope, &quiet())?.spool()?;
    Ok(sorted_ids(&[rows.whole()?]))
}

fn check(seed: u64, is_optimized: bool) {
    let mut random = fastrand::Rng::with_seed(seed);
    let columns = values::columns();
    let (fixture, rows) = table::write(&columns, &mut random);
    if is_optimized {
        let options = Options { zorder: vec!["big".into()], target_size: Some(15_000), filter: None };
        Optimize::plan(&fixture.table(), &options, &quiet()).unwrap().apply(Consents::ALL, &quiet()).unwrap();
    }
    let snapshot = fixture.table().latest().unwrap();
    let mut generator = Generator { columns: &columns, random };
    let mut skipped = 0;
    let mut selective = 0;
    for round in 0..FILTERS {
        let condition = generator.condition(round % 3);
        let text = &condition.sql;
        let wanted = (0..rows.len()).filter(|&id| (condition.value)(&rows[id]) == Value::Bool(true)).collect_vec();
        let (found, by_statistics) = by_filter(&snapshot, text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(found, wanted, "{text}");
        if round % 5 == 0 {
            assert_eq!(by_query(&snapshot, text), Ok(wanted), "in SQL: {text}");
        }
        skipped += by_statistics;
        selective += usize::from((1..rows.len()).contains(&found.len()));
    }
    assert!(
        skipped > FILTERS / 10 && selective > FILTERS / 2,
        "{skipped} files skipped, {selective} filters tell rows apart"
    );
}

#[test]
fn filters_are_right_with_statistics_as_spark_logs_them() {
    on_a_large_stack(|| check(1, false));
}

#[test]
fn filters_are_right_with_files_and_statistics_that_optimize_wrote() {
    on_a_large_stack(|| check(2, true));
}
