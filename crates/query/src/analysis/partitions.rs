//! A version's files, summed up by partition.

use arrow::array::RecordBatch;
use arrow::compute::{SortColumn, SortOptions, lexsort_to_indices, partition, take_record_batch};
use arrow::datatypes::SchemaRef;
use deltaglass_core::model::Partition;
use deltaglass_core::{Progress, Result, uninterrupted};
use deltaglass_table::{FileId, Snapshot};
use hashbrown::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use crate::rows::{self, Access, FileReader, batch_of};

#[derive(Debug, Clone)]
pub struct PartitionFiles {
    /// The files are in log order.
    pub files: Vec<FileId>,
    pub bytes: u64,
    pub median_bytes: u64,
    /// This is `None` if the log has no row count for a file whose footer has not been read.
    pub rows: Option<u64>,
}

pub struct Partitions {
    pub snapshot: Snapshot,
    /// The partitions, sorted by value. A table without partition columns is one partition.
    pub all: Vec<PartitionFiles>,
    /// The typed partition values, with one row for each entry of `all`.
    pub values: RecordBatch,
}

impl Partitions {
    /// Reads only the log. Files that write one value in different ways belong to one partition.
    pub fn of(snapshot: &Snapshot) -> Result<Self> {
        let mut by_partition: HashMap<&Partition, Vec<FileId>> = HashMap::new();
        for id in snapshot.file_ids() {
            by_partition.entry(&snapshot.file(id).partition).or_default().push(id);
        }
        let (logged, files): (Vec<_>, Vec<_>) = by_partition.into_iter().unzip();
        let values = typed_values(snapshot, &logged)?;
        if values.num_columns() == 0 || files.is_empty() {
            let all = Vec::from_iter((!files.is_empty()).then(|| summed(snapshot, files.concat())));
            return Ok(Self { snapshot: snapshot.clone(), values: values.slice(0, all.len()), all });
        }
        let options = Some(SortOptions { descending: false, nulls_first: false });
        let keys = values.columns().iter().map(|values| SortColumn { values: values.clone(), options }).collect_vec();
        let order = lexsort_to_indices(&keys, None)?;
        let runs = partition(take_record_batch(&values, &order)?.columns())?.ranges();
        let members = |run: &std::ops::Range<usize>| order.values()[run.clone()].iter().map(|&at| &files[at as usize]);
        let all = runs.iter().map(|run| summed(snapshot, members(run).flatten().copied().collect())).collect();
        let firsts = arrow::array::UInt32Array::from_iter_values(runs.iter().map(|run| order.value(run.start)));
        Ok(Self { snapshot: snapshot.clone(), all, values: take_record_batch(&values, &firsts)? })
    }

    /// Reads the footers of the files that the log does not count. One that cannot be read stays unknown.
    pub fn counted(mut self, progress: &Progress) -> Result<Self> {
        let snapshot = &self.snapshot;
        let Ok(schema) = snapshot.definition.readable_schema() else { return Ok(self) };
        let uncounted = || snapshot.files().filter(|file| file.live_rows().is_none());
        progress.begin("Counting rows", uncounted().count() as u64);
        snapshot.table.expect_files(uncounted(), progress);
        let rows_of = |&id: &FileId| {
            let file = snapshot.file(id);
            if let Some(rows) = file.live_rows() {
                return Ok(Some(rows));
            }
            progress.advance(1)?;
            let reader = uninterrupted(FileReader::open(&snapshot.table.store, file, &schema, Access::Scan, progress))?;
            Ok(reader.ok().map(|reader| reader.rows.saturating_sub(file.deleted_rows())))
        };
        let unknown = self.all.par_iter_mut().filter(|partition| partition.rows.is_none());
        unknown.try_for_each(|partition| -> Result<()> {
            let counts: Vec<Option<u64>> = partition.files.par_iter().map(rows_of).collect::<Result<_>>()?;
            partition.rows = counts.into_iter().fold_options(0, u64::saturating_add);
            Ok(())
        })?;
        Ok(self)
    }

    /// Returns the values as the log writes them for the partition's first file.
    pub fn logged_values(&self, partition: &PartitionFiles) -> &Partition {
        &self.snapshot.file(partition.files[0]).partition
    }

    pub fn label(&self, partition: &PartitionFiles) -> String {
        match self.snapshot.definition.partition_label(self.logged_values(partition)) {
            label if label.is_empty() => "the whole table".into(),
            label => label,
        }
    }
}

fn typed_values(snapshot: &Snapshot, partitions: &[&Partition]) -> Result<RecordBatch> {
    let schema = snapshot.definition.schema()?;
    let names = &snapshot.definition.metadata.partition_columns;
    let columns: Vec<usize> = names.iter().map(|name| schema.find(name)).try_collect()?;
    let values = columns.iter().map(|&at| rows::partition::values(&schema.columns[at], partitions.iter().copied()));
    batch_of(SchemaRef::new(schema.arrow.project(&columns)?), values.try_collect()?, partitions.len())
}

fn summed(snapshot: &Snapshot, mut files: Vec<FileId>) -> PartitionFiles {
    files.sort_unstable();
    let totals = snapshot.totals_of(&files);
    let median_bytes = median(files.iter().map(|&id| snapshot.file(id).size));
    PartitionFiles { files, bytes: totals.bytes(), median_bytes, rows: totals.rows() }
}

/// Returns zero if there are no numbers.
pub fn median(numbers: impl Iterator<Item = u64>) -> u64 {
    let sorted = numbers.sorted_unstable().collect_vec();
    if sorted.is_empty() { 0 } else { sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]) }
}
