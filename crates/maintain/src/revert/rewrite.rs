//! Writes a revert's files, and commits them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, new_null_array};
use arrow::datatypes::{DataType, Int64Type};
use deltaglass_core::model::{Column, Schema, row_tracking};
use deltaglass_core::{Error, Progress, Result, Version};
use deltaglass_query::diff::{ChangeView, Show};
use deltaglass_query::rows::file::Batches;
use deltaglass_query::rows::ranges::RowRanges;
use deltaglass_query::rows::{Access, FileReader, RowSource, Spool, batch_of};
use deltaglass_table::log::raw::{self, RawAdd};
use deltaglass_table::table::availability::require_present;
use deltaglass_table::{FileId, Snapshot};
use hashbrown::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::later_deletes::is_delete;
use super::{Revert, identity};
use crate::write::actions::{Action, Add, Remove};
use crate::write::partitions::{Part, Partitions};
use crate::write::writer::{FilePlacement, Writer, WrittenFile, folder_for};
use crate::write::{CommitInfo, NewFiles, Transaction, conflict, reload};

const CHANGE_DATA: &str = "_change_data";
/// The rows of one new file take about this much in memory.
const FILE_BYTES: u64 = 512 << 20;

struct Rewrite<'a> {
    plan: &'a Revert,
    latest: &'a Snapshot,
    hidden: Vec<Column>,
    /// The table's columns, followed by the hidden ones.
    schema: Arc<Schema>,
    /// The `add` actions of the files that are removed.
    adds: HashMap<FileId, RawAdd>,
    partitions: Partitions,
    progress: &'a Progress,
}

pub fn apply(plan: &Revert, progress: &Progress) -> Result<Version> {
    let latest = &plan.commits.now.snapshot;
    let layout = &plan.layout;
    let table = reload(latest, progress)?;
    let is_newer_delete =
        |commit_index| table.version(commit_index) > latest.version() && is_delete(&table, commit_index);
    if plan.changes.inserted.count() > 0 && table.commit_indexes().any(is_newer_delete) {
        return Err(conflict("another writer has run a DELETE, which may be meant for a row that comes back,"));
    }
    let rewrite = Rewrite::new(plan, progress)?;
    let mut transaction = Transaction::begin(latest, layout.intent());
    transaction.read_set = Some(plan.read_set.clone());
    let mut written = Vec::new();
    let mut change_files = Vec::new();
    if layout.writes_files() {
        let copied = layout.rewritten.iter().filter_map(|&id| latest.file(id).live_rows()).fold(0, u64::saturating_add);
        progress.begin("Writing files", copied.saturating_add(plan.changes.total()));
        written = rewrite.data_files(&transaction.files)?;
        change_files = rewrite.change_files(&transaction.files)?;
    }
    let before = &plan.commits.old().snapshot;
    require_present(before, layout.returning.iter().map(|&id| before.file(id)), progress)?;

    let [updated, inserted, deleted] = plan.changes.counts();
    let [version, through] = plan.commits.versions();
    let info = CommitInfo {
        operation: "REVERT",
        parameters: json!({
            "version": version,
            "through": through,
            "key": plan.changes.key_names(),
            "predicate": plan.filter,
        }),
        metrics: json!({
            "numUpdatedRows": updated,
            "numInsertedRows": inserted,
            "numDeletedRows": deleted,
            "numConflicts": plan.counts.conflicts,
            "numRemovedFiles": layout.removed.len(),
            "numAddedFiles": written.len() + layout.returning.len(),
            "numAddedChangeFiles": change_files.len(),
        }),
    };
    let actions = &mut transaction.actions;
    actions.extend(identity::metadata(latest, &plan.marks)?);
    actions.extend(layout.removed.iter().map(|id| Action::Remove(Remove::of(*id, &rewrite.adds[id], true))));
    actions.extend(layout.returning_adds.iter().cloned());
    actions.extend(written.into_iter().map(|file| Action::Add(Add { fields: file.add, data_change: true })));
    actions.extend(change_files.into_iter().map(|file| Action::ChangeData(file.add)));
    transaction.commit(&info, progress)
}

impl<'a> Rewrite<'a> {
    fn new(plan: &'a Revert, progress: &'a Progress) -> Result<Self> {
        let commits = &plan.commits;
        let latest = &commits.now.snapshot;
        let mut adds = HashMap::new();
        raw::each_add(&latest.table.store, &latest.table.index, &plan.layout.removed, progress, |id, mut add| {
            add.shift_remove("stats");
            adds.insert(id, add);
        })?;
        let mut partitions = Partitions::new(latest)?;
        partitions.learn(&commits.old().schema, &commits.files.old().collect_vec())?;
        partitions.learn(&commits.now.schema, &plan.layout.removed)?;
        let hidden = row_tracking::materialized(&latest.definition).map_or(Vec::new(), Vec::from);
        let schema = Arc::new(commits.now.schema.with_columns(hidden.clone()));
        Ok(Self { plan, latest, hidden, schema, adds, partitions, progress })
    }

    fn width(&self) -> usize {
        self.plan.commits.now.schema.columns.len()
    }

    fn data_files(&self, files: &NewFiles) -> Result<Vec<WrittenFile>> {
        let writer = Writer::new(files, &self.latest.definition, &self.clustering_columns())?;
        let mut written = Vec::new();
        self.latest.table.expect(self.plan.layout.rewritten.iter().copied(), self.progress);
        for ids in self.plan.layout.rewritten.chunks(writer.files_at_once()) {
            written.extend(ids.par_iter().map(|&id| self.copy_the_rest(id, &writer)).collect::<Result<Vec<_>>>()?);
        }
        if self.plan.layout.writes_rows {
            written.extend(self.write_parts(self.partitions.split(self.new_rows()?)?, &writer)?);
        }
        Ok(written)
    }

    /// A clustered table needs statistics for these columns in every file.
    fn clustering_columns(&self) -> Vec<usize> {
        let position = |name: &String| self.schema.columns.iter().position(|column| name == column.physical_name());
        self.latest.clustering_paths().iter().filter_map(|path| position(path.first()?)).collect()
    }

    fn open(&self, id: FileId) -> Result<FileReader> {
        let store = &self.latest.table.store;
        let mut reader = FileReader::open(store, self.latest.file(id), &self.schema, Access::Seek, self.progress)?;
        reader.needs_exact_text = true;
        Ok(reader)
    }

    /// Reads some columns of some rows, followed by their ids and commit versions if the table tracks rows.
    fn read(&self, reader: &FileReader, columns: &[usize], ranges: &RowRanges) -> Result<Batches> {
        reader.read(&columns.iter().copied().chain(self.width()..self.schema.columns.len()).collect_vec(), ranges)
    }

    fn copy_the_rest(&self, id: FileId, writer: &Writer<'_>) -> Result<WrittenFile> {
        let reader = self.open(id)?;
        let kept = RowRanges::except(reader.deleted()? | &self.plan.places.dropped[&id], reader.rows);
        let add = &self.adds[&id];
        let origin = FilePlacement {
            folder: folder_for(self.latest, id)?,
            partition_values: add.get("partitionValues").cloned().unwrap_or(json!({})),
            has_calendar_mark: self.plan.layout.has_calendar_mark,
        };
        let written = self.write(writer, &origin, self.read(&reader, &writer.columns, &kept)?)?;
        if written.rows != kept.count() {
            return Err(Error::internal(format!("revert expected {} rows and wrote {}", kept.count(), written.rows)));
        }
        Ok(written)
    }

    fn write(
        &self,
        writer: &Writer<'_>,
        origin: &FilePlacement,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send,
    ) -> Result<WrittenFile> {
        let checked = batches.map(|batch| {
            let batch = batch?;
            batch.columns().iter().try_for_each(|column| self.plan.layout.check_calendar(&column.to_data()))?;
            Ok(batch)
        });
        writer.write(origin, checked, self.progress)
    }

    /// An updated row keeps its id and gets this commit's version. A row that comes back gets both anew.
    fn new_rows(&self) -> Result<Spool> {
        let changes = &self.plan.changes;
        let mut rows = Spool::new(self.schema.arrow.clone());
        let mut ids = self.updated_ids()?.into_iter();
        for batch in changes.after.batches().chain(changes.inserted.batches()) {
            let (_, mut columns, count) = batch?.into_parts();
            if !self.hidden.is_empty() {
                let own: Int64Array = (0..count).map(|_| ids.next().flatten()).collect();
                columns.extend([Arc::new(own) as ArrayRef, new_null_array(&DataType::Int64, count)]);
            }
            rows.push(batch_of(rows.schema(), columns, count)?)?;
        }
        Ok(rows)
    }

    fn updated_ids(&self) -> Result<Vec<Option<i64>>> {
        if self.hidden.is_empty() {
            return Ok(Vec::new());
        }
        let updated = &self.plan.places.updated;
        let mut ids = vec![None; updated.len()];
        for (id, updates) in &(0..updated.len()).sorted_by_key(|&at| updated[at]).chunk_by(|&at| updated[at].0) {
            let updates = updates.collect_vec();
            let ranges: RowRanges = updates.iter().map(|&at| updated[at].1).collect();
            let mut updates = updates.into_iter();
            for batch in self.read(&self.open(id)?, &[], &ranges)? {
                for (row_id, at) in batch?.column(0).as_primitive::<Int64Type>().iter().zip(&mut updates) {
                    ids[at] = row_id;
                }
            }
        }
        Ok(ids)
    }

    /// The parts' rows have the table's columns, and then the writer's extra ones.
    fn write_parts(&self, parts: Vec<Part>, writer: &Writer<'_>) -> Result<Vec<WrittenFile>> {
        let mut written = Vec::new();
        for Part { values, folder, rows } in parts {
            let origin = FilePlacement {
                folder,
                partition_values: values,
                has_calendar_mark: self.plan.layout.has_calendar_mark,
            };
            let columns =
                writer.columns.iter().copied().chain(self.width()..rows.schema().fields().len()).collect_vec();
            let file_rows = rows.count().div_ceil(rows.bytes().div_ceil(FILE_BYTES).max(1));
            for first in (0..rows.count()).step_by(file_rows as usize) {
                let batches = rows.slices(first..first + file_rows).map(|batch| Ok(batch?.project(&columns)?));
                written.push(self.write(writer, &origin, batches)?);
            }
        }
        Ok(written)
    }

    fn change_files(&self, files: &NewFiles) -> Result<Vec<WrittenFile>> {
        if !self.plan.layout.writes_change_data {
            return Ok(Vec::new());
        }
        let view = ChangeView::new(self.plan.changes.clone(), Show::All);
        let mut rows = Spool::new(view.stream_schema());
        view.stream(0..view.count(), self.progress, &mut |batch| rows.push(batch))?;
        let mut parts = self.partitions.split(rows)?;
        for part in &mut parts {
            part.folder = CHANGE_DATA.into();
        }
        files.store.create_folder(CHANGE_DATA)?;
        self.write_parts(parts, &Writer::new(files, &self.latest.definition, &[])?.of_change_data())
    }
}
