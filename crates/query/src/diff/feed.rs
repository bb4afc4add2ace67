//! The change data feed, commit by commit, as Spark reads it.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, Field, SchemaRef};
use deltaglass_core::model::definition::{CHANGE_FEED, plain_text};
use deltaglass_core::model::{Column, ColumnType, Schema};
use deltaglass_core::types::utc_timestamp;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_table::table::availability::require_on_disk;
use deltaglass_table::{CommitIndex, Snapshot};
use hashbrown::HashSet;

use super::align::{ColumnMatch, align};
use super::files::FileDiff;
use super::row_diff::sides;
use super::view::CHANGE_TYPE;
use crate::rows::{Access, FileReader, Visit, batch_of, with_fields};

pub const COMMIT_VERSION: &str = "_commit_version";

pub struct Feed {
    commits: Vec<Snapshot>,
    columns: Arc<Schema>,
    pub schema: SchemaRef,
}

impl Feed {
    pub fn between(from: Option<&Snapshot>, to: &Snapshot) -> Result<Self> {
        from.map_or(Ok(()), |from| require_forwards(from, to))?;
        Self::of_commits(from.map_or(to.commit_index, |from| from.commit_index.next()), to)
    }

    /// Includes the changes of `first`, unlike [`Self::between`].
    pub fn through(first: &Snapshot, last: &Snapshot) -> Result<Self> {
        require_forwards(first, last)?;
        Self::of_commits(first.commit_index, last)
    }

    fn of_commits(first: CommitIndex, to: &Snapshot) -> Result<Self> {
        let snapshots = first.through(to.commit_index).map(|commit_index| to.table.snapshot(commit_index));
        let commits: Vec<Snapshot> = snapshots.collect::<Result<_>>()?;
        for snapshot in &commits {
            let version = snapshot.version();
            if !snapshot.definition.is_on(CHANGE_FEED) {
                bail!(
                    Invalid,
                    "version {version} has no change data feed: {CHANGE_FEED} was off.",
                    hint = "Compare the versions without the feed."
                );
            }
            if snapshot.commit().effect.is_none()
                || version > 0 && to.table.index.parent(snapshot.commit_index).is_none()
            {
                bail!(
                    Missing,
                    "the log does not give what version {version} changed, so its feed cannot be read.",
                    hint = "Start from a later version."
                );
            }
        }
        let columns = to.readable_schema()?;
        let extra =
            [(CHANGE_TYPE, DataType::Utf8), (COMMIT_VERSION, DataType::Int64), ("_commit_timestamp", utc_timestamp())];
        let schema = with_fields(&columns.arrow, extra.map(|(name, data_type)| Field::new(name, data_type, true)));
        Ok(Self { commits, columns, schema })
    }

    pub fn stream(&self, progress: &Progress, visit: Visit<'_>) -> Result<()> {
        progress.begin("Reading the feed", self.commits.len() as u64);
        for commit in &self.commits {
            self.read(commit, &progress.silent(), visit)?;
            progress.advance(1)?;
        }
        Ok(())
    }

    fn read(&self, snapshot: &Snapshot, progress: &Progress, visit: Visit<'_>) -> Result<()> {
        let table = &snapshot.table;
        let commit = snapshot.commit();
        let mut emit = |batch: RecordBatch, change: Option<&str>| {
            let rows = batch.num_rows();
            let mut columns = batch.columns().to_vec();
            columns.extend(change.map(|change| Arc::new(StringArray::new_repeated(change, rows)) as ArrayRef));
            columns.push(Arc::new(Int64Array::from_value(commit.version as i64, rows)));
            let times = TimestampMicrosecondArray::from_value(commit.time.saturating_mul(1000), rows);
            columns.push(Arc::new(times.with_timezone("UTC")));
            progress.check()?;
            visit(batch_of(self.schema.clone(), columns, rows)?)
        };
        let parent = snapshot.parent()?;
        let schema_of = |snapshot: &Snapshot| -> Result<Schema> {
            let (schema, _) = align(&*snapshot.definition.readable_schema()?, &self.columns, ColumnMatch::Stored);
            if schema.arrow != self.columns.arrow {
                bail!(
                    Unsupported,
                    "a column had another type at version {}, so one feed cannot span it.",
                    snapshot.version(),
                    hint = "End the feed there."
                );
            }
            Ok(schema)
        };

        let change_files: Vec<_> = table.index.change_files_of(snapshot.commit_index).collect();
        if !change_files.is_empty() {
            require_on_disk(snapshot, change_files.iter().copied(), progress)?;
            let Schema { mut columns, mapping, .. } = schema_of(snapshot)?;
            columns.push(Column::plain(CHANGE_TYPE, ColumnType::Simple(DataType::Utf8)));
            let schema = Arc::new(Schema::new(columns, mapping));
            table.expect_files(change_files.iter().copied(), progress);
            for file in change_files {
                let reader = FileReader::open(&table.store, file, &schema, Access::Scan, progress)?;
                for batch in reader.read(&schema.all(), &reader.live()?)? {
                    emit(batch?, None)?;
                }
            }
            return Ok(());
        }

        let metrics = &commit.info_json()["operationMetrics"];
        let is_zero = |what: &str| plain_text(&metrics[format!("numTargetRows{what}")]) == "0";
        let is_idle_merge = ["Inserted", "Updated", "Deleted"].into_iter().all(is_zero);
        if is_idle_merge || !commit.effect.is_some_and(|effect| effect.changes_data()) {
            return Ok(());
        }
        let mut diff =
            FileDiff::between(&table.index, parent.as_ref().map(|parent| parent.commit_index), snapshot.commit_index);
        // One commit can also rearrange other rows, and says so in those files' actions.
        let files = &table.index.files;
        let rearranged = table.index.removals_of(snapshot.commit_index).filter(|removal| !removal.data_change);
        let rearranged: HashSet<&str> = rearranged.map(|removal| &*removal.path).collect();
        diff.removed.retain(|&id| !rearranged.contains(&*files[id].path));
        diff.added.retain(|&id| files[id].data_change || commit.rebuilt_from.is_some());
        diff.vectors
            .retain(|change| files[change.after].data_change || !rearranged.contains(&*files[change.after].path));
        let before = parent.as_ref().unwrap_or(snapshot);
        require_on_disk(before, diff.old().map(|id| before.file(id)), progress)?;
        require_on_disk(snapshot, diff.new_files().map(|id| snapshot.file(id)), progress)?;
        let [old, new] = sides(table, &diff, [schema_of(before)?.into(), schema_of(snapshot)?.into()], progress)?;
        old.stream(table, progress, &mut |batch| emit(batch, Some("delete")))?;
        new.stream(table, progress, &mut |batch| emit(batch, Some("insert")))
    }
}

fn require_forwards(from: &Snapshot, to: &Snapshot) -> Result<()> {
    if from.commit_index > to.commit_index {
        bail!(
            Invalid,
            "the feed runs forwards, and version {} is after {}.",
            from.version(),
            to.version(),
            hint = "Swap them."
        );
    }
    Ok(())
}
