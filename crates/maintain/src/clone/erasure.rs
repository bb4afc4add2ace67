//! Finds the rows that a copy leaves out, in every file that it would take. It trusts no statistics.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr;
use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::diff::align;
use deltaglass_query::diff::view::CHANGE_TYPE;
use deltaglass_query::rows::ranges::RowRanges;
use deltaglass_query::rows::{Access, FileReader, Filter};
use deltaglass_sql::sql_text;
use deltaglass_table::{DataFile, Snapshot, Store};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;
use roaring::RoaringTreemap;

use super::layout::{Layout, Step};

/// A shorter text is in too many other values to be worth a search.
const MIN_TEXT_LENGTH: usize = 4;

#[derive(Default)]
pub struct Erasure {
    pub condition: String,
    /// The files that hold such rows, by path. Rows under a deletion vector count, since their bytes are still there.
    pub files: HashMap<Arc<str>, ErasedRows>,
    /// The steps whose change data keeps one half of an update.
    pub unpaired: BTreeSet<usize>,
    /// The rows that the last version loses.
    pub live_rows: u64,
    /// The texts that the condition names.
    pub texts: Vec<String>,
}

#[derive(Default)]
pub struct ErasedRows {
    pub rows: RoaringTreemap,
    pub all_rows: u64,
    pub is_change_data: bool,
}

/// The condition, as the files of some versions are tested by it.
struct Test {
    schema: Arc<Schema>,
    filter: Filter,
    /// How those versions store the condition's columns.
    stored: Vec<Column>,
}

struct Job<'a> {
    file: &'a DataFile,
    test: usize,
    /// The step, for a file of change data.
    feed_of: Option<usize>,
}

impl Erasure {
    pub fn find(condition: &str, layout: &Layout, progress: &Progress) -> Result<Self> {
        let mut erasure = Self { condition: condition.into(), ..Self::default() };
        let Some(target) = layout.steps.last().map(|step| &step.source) else { return Ok(erasure) };
        let names = target.definition.readable_schema()?;
        let filter = Filter::parse(condition, &names, target.time_zone())?;
        if filter.expression.is_volatile() || sql_text::reads_the_clock(condition) {
            bail!(Invalid, "the condition must give the same rows each time.", hint = "Write the value itself.");
        }
        erasure.texts = texts_in(&filter.expression)?;
        let (tests, jobs) = jobs(condition, &names, &filter.columns, layout)?;
        let store = &target.table.store;
        progress.begin("Looking for the rows", jobs.len() as u64);
        target.table.expect_files(jobs.iter().map(|job| job.file), progress);
        let found = jobs.par_iter().map(|job| tests[job.test].run(store, job, progress)).collect::<Result<Vec<_>>>()?;
        let mut balances: HashMap<usize, i64> = HashMap::new();
        for (job, (found, balance)) in jobs.iter().zip(found).filter(|(_, (found, _))| !found.rows.is_empty()) {
            let known = erasure.files.entry(job.file.path.clone()).or_default();
            *known = ErasedRows { rows: &known.rows | found.rows, ..found };
            if let Some(step) = job.feed_of {
                *balances.entry(step).or_default() += balance;
            }
        }
        erasure.unpaired = balances.into_iter().filter(|(_, balance)| *balance != 0).map(|(step, _)| step).collect();
        for (file, erased) in target.files().filter_map(|file| Some((file, erasure.files.get(&file.path)?))) {
            let hidden = file.vector.as_ref().map(|vector| vector.read(store, &file.path, progress)).transpose()?;
            erasure.live_rows += erased.rows.difference_len(&hidden.unwrap_or_default());
        }
        Ok(erasure)
    }
}

/// A file is tested once for each way in which the versions that have it store the condition's columns.
fn jobs<'a>(
    condition: &str,
    names: &Schema,
    columns: &[usize],
    layout: &'a Layout,
) -> Result<(Vec<Test>, Vec<Job<'a>>)> {
    let mut tests: Vec<Test> = Vec::new();
    let mut jobs = Vec::new();
    let mut known = HashSet::new();
    let mut tested_by = None;
    for (at, step) in layout.steps.iter().enumerate() {
        let source = &step.source;
        if source.totals().files == 0 && step.change_files.is_empty() {
            continue;
        }
        let mut files = step.arrivals.iter().map(|(id, _)| source.file(*id)).collect_vec();
        if tested_by.replace(&source.definition).is_none_or(|old| !Arc::ptr_eq(old, &source.definition)) {
            let test = Test::new(condition, source, names, columns).map_err(|error| {
                let fails = |step: &&Step| Test::new(condition, &step.source, names, columns).is_err();
                let first = layout.steps.iter().rfind(fails).map_or(0, |step| step.source.version() + 1);
                error
                    .with_hint(format!("Use columns that every version has, or start the history with --from {first}."))
            })?;
            if tests.last().is_none_or(|last| last.stored != test.stored) {
                tests.push(test);
                files = source.files().collect();
            }
        }
        let test = tests.len() - 1;
        files.retain(|file| known.insert((&file.path, &file.partition, test)));
        jobs.extend(files.into_iter().map(|file| Job { file, test, feed_of: None }));
        let changes = step.change_files.iter().filter(|own| own.exists);
        jobs.extend(changes.map(|own| Job { file: &own.file, test, feed_of: Some(at) }));
    }
    Ok((tests, jobs))
}

/// Finds a column that the version lacks, or such a field that the condition may name.
fn first_absent<'a>(column: &'a Column, condition: &str) -> Option<&'a Column> {
    let mut named = column.kind.children().iter().filter(|field| condition.contains(&field.name.to_lowercase()));
    column.physical.is_none().then_some(column).or_else(|| named.find_map(|field| first_absent(field, condition)))
}

impl Test {
    fn new(condition: &str, version: &Snapshot, names: &Schema, columns: &[usize]) -> Result<Self> {
        let schema = align::renamed(&*version.definition.readable_schema()?, names);
        let stored = columns.iter().map(|&column| schema.columns[column].clone()).collect_vec();
        if let Some(absent) = stored.iter().find_map(|column| first_absent(column, &condition.to_lowercase())) {
            bail!(
                Invalid,
                "version {} has no column `{}`, so its rows cannot be told apart.",
                version.version(),
                absent.name
            );
        }
        let filter = Filter::parse(condition, &schema, version.time_zone())
            .map_err(|error| error.context(format_args!("in version {}", version.version())))?;
        let change_type = Column::plain(CHANGE_TYPE, ColumnType::Simple(DataType::Utf8));
        Ok(Self { schema: schema.with_columns([change_type]).into(), filter, stored })
    }

    /// Also returns by how many the rows before an update outnumber those after one.
    fn run(&self, store: &Store, job: &Job<'_>, progress: &Progress) -> Result<(ErasedRows, i64)> {
        let reader = FileReader::open(store, job.file, &self.schema, Access::Scan, progress)?;
        let mut rows = RoaringTreemap::new();
        let mut first = 0;
        for batch in reader.read(&self.filter.columns, &RowRanges::range(0..reader.rows))? {
            let passes = self.filter.passes(&batch?)?;
            rows.extend(passes.values().set_indices().map(|row| first + row as u64));
            first += passes.len() as u64;
            progress.check()?;
        }
        let mut balance = 0;
        if job.feed_of.is_some() {
            for batch in reader.read(&[self.schema.columns.len() - 1], &rows.iter().collect())? {
                for kind in batch?.column(0).as_string::<i32>().iter().flatten() {
                    balance += i64::from(kind == "update_preimage") - i64::from(kind == "update_postimage");
                }
            }
        }
        progress.advance(1)?;
        Ok((ErasedRows { rows, all_rows: reader.rows, is_change_data: job.feed_of.is_some() }, balance))
    }
}

fn texts_in(expression: &Expr) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    expression.apply(|part| {
        if let Expr::Literal(value, _) = part {
            texts.extend(value.try_as_str().flatten().map(|text| text.trim_matches(['%', ' ']).to_owned()));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(texts.into_iter().filter(|text| text.chars().count() >= MIN_TEXT_LENGTH).unique().collect())
}
