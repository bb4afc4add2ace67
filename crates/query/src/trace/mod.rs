//! Computes a measure at every version, and finds the first version where a condition holds.

mod aggregation;
pub mod bisect;
pub mod curve;
mod left_out;
mod limits;
mod logged;
mod merge;
mod partial;
mod question;
mod surprise;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, TimestampMicrosecondArray, UInt32Array};
use arrow::compute::{SortOptions, sort_to_indices, take_record_batch};
use arrow::datatypes::{DataType, Field, SchemaRef};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use deltaglass_core::model::schema::ColumnMapping;
use deltaglass_core::model::{Column, Definition, Schema};
use deltaglass_core::types::{type_name, utc_timestamp};
use deltaglass_core::{Progress, Result, bail, catch_panic};
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, Snapshot, Table};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use crate::diff::align;
use crate::rows::{Visit, batch_of, strict_cast};
use aggregation::Aggregation;
use limits::{MAX_GROUPS, MemoryUsage};
use merge::Merger;

pub use left_out::SkippedVersions;
pub use question::{TraceQuery, VersionQuery, example_column};

/// The way a version stores the columns that a query reads. Where two agree, a file means the same to both.
type Storage = (ColumnMapping, Vec<Column>);

pub struct Trace {
    pub question: TraceQuery,
    pub table: Arc<Table>,
    /// The group, if there is one, and the value.
    schema: SchemaRef,
    /// Each answer's rows are sorted by group.
    pub answers: BTreeMap<CommitIndex, RecordBatch>,
    pub left_out: SkippedVersions,
    /// The number of files read. Each was read once, for all the versions that have it.
    pub files_read: u64,
    /// The number of versions that took a query of their own.
    pub queries: u64,
    /// Whether some of the versions that were asked for have not been looked at yet.
    pub is_unfinished: bool,
    query: VersionQuery,
    read_columns: Vec<usize>,
    held: MemoryUsage,
    /// The merger of the newest versions, which is reused when the table grows.
    merger: Option<(Storage, Merger)>,
}

impl Trace {
    /// The question uses the columns of `last`. Nothing is computed yet.
    pub fn new(last: &Snapshot, question: &TraceQuery, progress: &Progress) -> Result<Self> {
        let column = example_column(&*last.definition.readable_schema()?);
        let example = column.map_or("count(*)".into(), |column| format!("sum({column})"));
        let query = question.query(last, &example, progress)?;
        let frame = query.frame(last, progress)?;
        let plan = catch_panic(|| Ok(frame.into_optimized_plan()?))?;
        let types = plan.schema().fields().iter().map(|field| field.data_type().clone());
        let group = question.by.as_ref().map(|by| match query.names.find(by.trim()) {
            Ok(column) => query.names.columns[column].name.clone(),
            Err(_) => by.trim().to_owned(),
        });
        // JSON and Parquet would lose a column whose name repeats.
        let group =
            group.map(|name| if ["version", "timestamp", "value"].contains(&&*name) { name + "_2" } else { name });
        let fields =
            group.into_iter().chain(["value".into()]).zip(types).map(|(name, kind)| Field::new(name, kind, true));
        Ok(Self {
            question: question.clone(),
            table: last.table.clone(),
            schema: Arc::new(arrow::datatypes::Schema::new(fields.collect_vec())),
            answers: BTreeMap::new(),
            left_out: SkippedVersions::default(),
            files_read: 0,
            queries: 0,
            is_unfinished: true,
            read_columns: columns_read(&plan, &query.names)?,
            query,
            held: MemoryUsage::default(),
            merger: None,
        })
    }

    /// Whether the question means at `last` what it meant, so that [`Self::extend`] can go on to it.
    pub fn continues_to(&self, last: &Snapshot) -> bool {
        let names = &self.query.names;
        let is_kept = |schema: Arc<Schema>| {
            let same = |&at: &usize| {
                let column = &names.columns[at];
                schema.find(&column.name).is_ok_and(|now| as_stored(&schema.columns[now]) == as_stored(column))
            };
            self.read_columns.iter().all(same)
        };
        self.table.lineage == last.table.lineage && last.definition.readable_schema().is_ok_and(is_kept)
    }

    /// Answers for those of the ascending commits that have no answer yet. `watch` is called after each.
    pub fn extend(
        &mut self,
        table: &Arc<Table>,
        commit_indexes: impl Iterator<Item = CommitIndex>,
        availability: &Availability,
        progress: &Progress,
        watch: &mut dyn FnMut(&Self),
    ) -> Result<()> {
        self.table = table.clone();
        self.is_unfinished = true;
        let mut pending = self.left_out.keep_readable(table, commit_indexes, availability);
        self.answers.retain(|commit_index, _| !self.left_out.is_unreadable(*commit_index));
        pending.retain(|commit_index| !self.answers.contains_key(commit_index));
        let mut unmerged = Vec::new();
        for (storage, commit_indexes) in self.runs_by_storage(&pending)? {
            unmerged.extend(self.merge(storage, &commit_indexes, progress, watch)?);
        }
        progress.begin("Querying each version", unmerged.len() as u64);
        for commit_index in coarse_to_fine(&unmerged) {
            let answer = self.query.answer(table, commit_index, MAX_GROUPS + 1, progress);
            self.queries += 1;
            self.record(commit_index, answer)?;
            watch(self);
            progress.advance(1)?;
        }
        self.is_unfinished = false;
        if self.answers.is_empty() { Err(self.left_out.as_error(table)) } else { Ok(()) }
    }

    /// Splits the commits into runs that store the query's columns alike.
    fn runs_by_storage(&mut self, commit_indexes: &[CommitIndex]) -> Result<Vec<(Storage, Vec<CommitIndex>)>> {
        let mut known: HashMap<*const Definition, Result<Storage>> = HashMap::new();
        let mut runs_by_storage: Vec<(Storage, Vec<CommitIndex>)> = Vec::new();
        for &commit_index in commit_indexes {
            let definition = self.table.snapshot(commit_index)?.definition;
            let storage = known.entry(Arc::as_ptr(&definition)).or_insert_with(|| {
                let schema = align::renamed(&*definition.readable_schema()?, &self.query.names);
                Ok((schema.mapping, self.read_columns.iter().map(|&at| as_stored(&schema.columns[at])).collect()))
            });
            match (storage, runs_by_storage.last_mut()) {
                (Err(error), _) => self.left_out.add(commit_index, error.clone())?,
                (Ok(storage), Some((last, commit_indexes))) if last == storage => commit_indexes.push(commit_index),
                (Ok(storage), _) => runs_by_storage.push((storage.clone(), vec![commit_index])),
            }
        }
        Ok(runs_by_storage)
    }

    /// Returns the commits that merging left without an answer.
    fn merge(
        &mut self,
        storage: Storage,
        commit_indexes: &[CommitIndex],
        progress: &Progress,
        watch: &mut dyn FnMut(&Self),
    ) -> Result<Vec<CommitIndex>> {
        let last = self.table.snapshot(commit_indexes[commit_indexes.len() - 1])?;
        let kept = self.merger.take().filter(|(known, _)| *known == storage).map(|(_, merger)| merger);
        let Some(mut merger) = kept.or_else(|| self.new_merger(&last, progress)) else {
            return Ok(commit_indexes.to_vec());
        };
        let mut answered = 0;
        let mut refusal = None;
        let outcome = merger.run(&last, commit_indexes, progress, &mut |commit_index, answer| {
            answered += 1;
            self.record(commit_index, answer).inspect_err(|error| refusal = Some(error.clone()))?;
            watch(self);
            Ok(())
        });
        self.files_read += std::mem::take(&mut merger.files_read);
        match (outcome, refusal) {
            (_, Some(error)) => return Err(error),
            (Ok(()), _) => self.merger = Some((storage, merger)),
            (Err(error), _) if error.is_interruption() => return Err(error),
            (Err(error), _) => tracing::debug!("a query per version instead: {error}"),
        }
        Ok(commit_indexes[answered..].to_vec())
    }

    /// If planning fails here, the query of each version says why.
    fn new_merger(&self, snapshot: &Snapshot, progress: &Progress) -> Option<Merger> {
        let schema = Arc::new(align::renamed(&*snapshot.definition.readable_schema().ok()?, &self.query.names));
        let frame = self.query.frame(snapshot, progress).ok()?;
        let aggregation = catch_panic(|| Aggregation::of(frame, &schema)).ok()??;
        Some(Merger::new(aggregation, schema))
    }

    fn record(&mut self, commit_index: CommitIndex, answer: Result<RecordBatch>) -> Result<()> {
        let answer = match answer.and_then(|answer| self.conformed(&answer)) {
            Ok(answer) => answer,
            Err(error) if error == limits::too_large() => return Err(error),
            Err(error) => return self.left_out.add(commit_index, error),
        };
        self.held.add(&answer)?;
        self.answers.insert(commit_index, answer);
        Ok(())
    }

    /// Casts an answer to the trace's types, from which an older version's may differ, and sorts it by group.
    fn conformed(&self, answer: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for (column, field) in answer.columns().iter().zip(self.schema.fields()) {
            if column.data_type() == field.data_type() {
                columns.push(column.clone());
                continue;
            }
            let cast = strict_cast(column, field.data_type()).ok();
            match cast.filter(|cast| strict_cast(cast, column.data_type()).is_ok_and(|back| &back == column)) {
                Some(cast) => columns.push(cast),
                None => bail!(Unsupported, "the answer there is a {}.", type_name(column.data_type())),
            }
        }
        let answer = batch_of(self.schema.clone(), columns, answer.num_rows())?;
        let order = match answer.num_rows() {
            rows @ 0..=1 => UInt32Array::from_value(0, rows),
            _ => sort_to_indices(answer.column(0), Some(SortOptions::default()), None)?,
        };
        // The copy also lets go of the larger buffers that an answer may be a slice of.
        Ok(take_record_batch(&answer, &order)?)
    }

    pub fn stream_schema(&self) -> SchemaRef {
        let own = [Field::new("version", DataType::Int64, true), Field::new("timestamp", utc_timestamp(), true)];
        let fields = own.into_iter().map(Arc::new).chain(self.schema.fields().iter().cloned());
        Arc::new(arrow::datatypes::Schema::new(fields.collect_vec()))
    }

    /// Streams the answers, oldest first.
    pub fn stream(&self, visit: Visit<'_>) -> Result<()> {
        let schema = self.stream_schema();
        for (&commit_index, answer) in &self.answers {
            let commit = self.table.commit(commit_index);
            let rows = answer.num_rows();
            let time = TimestampMicrosecondArray::from_value(commit.time.saturating_mul(1000), rows);
            let own: [ArrayRef; 2] =
                [Arc::new(Int64Array::from_value(commit.version as i64, rows)), Arc::new(time.with_timezone("UTC"))];
            visit(batch_of(schema.clone(), [&own, answer.columns()].concat(), rows)?)?;
        }
        Ok(())
    }
}

/// Strips what can change while the column's values stay, such as a comment or an identity column's counter.
fn as_stored(column: &Column) -> Column {
    let mut column = Column { nullable: true, ..column.clone() };
    column.metadata.retain(|key, _| key.starts_with("__"));
    column
}

fn columns_read(plan: &LogicalPlan, schema: &Schema) -> Result<Vec<usize>> {
    let mut names = HashSet::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            names.extend(scan.projected_schema.fields().iter().map(|field| field.name().clone()));
            names.extend(scan.filters.iter().flat_map(|filter| filter.column_refs()).map(|column| column.name.clone()));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(schema.columns.iter().positions(|column| names.contains(&column.name)).collect())
}

/// Orders the commits with the ends first and then the middle of each gap, so that a curve sharpens as it is drawn.
fn coarse_to_fine(commit_indexes: &[CommitIndex]) -> Vec<CommitIndex> {
    let Some(last) = commit_indexes.len().checked_sub(1) else { return Vec::new() };
    let mut order = [last, 0].into_iter().dedup().collect_vec();
    let mut gaps = VecDeque::from([(0, last)]);
    while let Some((low, high)) = gaps.pop_front() {
        if high - low > 1 {
            let middle = usize::midpoint(low, high);
            order.push(middle);
            gaps.extend([(low, middle), (middle, high)]);
        }
    }
    order.into_iter().map(|at| commit_indexes[at]).collect()
}
