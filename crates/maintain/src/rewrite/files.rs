//! Writes the data files, the change data and the deletion vectors of a change of rows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, new_null_array};
use arrow::datatypes::{DataType, Int64Type};
use deltaglass_core::model::{Column, Schema, row_tracking};
use deltaglass_core::{Error, Progress, Result};
use deltaglass_query::diff::{ChangeView, Show};
use deltaglass_query::rows::file::Batches;
use deltaglass_query::rows::ranges::RowRanges;
use deltaglass_query::rows::{Access, FileReader, RowSource, Spool, batch_of, with_fields};
use deltaglass_table::FileId;
use deltaglass_table::log::raw::{self, RawAdd};
use hashbrown::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use roaring::RoaringTreemap;
use serde_json::json;

use super::new_rows::RowWriter;
use super::originals::Original;
use super::splicing::{self, Splice};
use super::{Rewrite, vectors};
use crate::write::open_file::OriginalGroup;
use crate::write::partitions::Partitions;
use crate::write::writer::{WrittenFile, folder_for};
use crate::write::{NewFiles, stored};

const CHANGE_DATA: &str = "_change_data";

pub struct FileWriter<'a> {
    plan: &'a Rewrite,
    files: &'a NewFiles,
    hidden: Vec<Column>,
    /// The table's columns as they are copied, followed by the hidden ones.
    schema: Arc<Schema>,
    /// The `add` actions of the files that are removed or masked.
    adds: HashMap<FileId, RawAdd>,
    partitions: Partitions,
    progress: &'a Progress,
}

impl<'a> FileWriter<'a> {
    pub fn new(plan: &'a Rewrite, files: &'a NewFiles, progress: &'a Progress) -> Result<Self> {
        let Rewrite { latest, definition, layout, .. } = plan;
        let table = &latest.table;
        let touched = [&layout.removed[..], &layout.masked].concat();
        let mut adds = HashMap::new();
        raw::each_add(&table.store, &table.index, &touched, progress, |id, mut add| {
            if layout.masked.binary_search(&id).is_err() {
                add.shift_remove("stats");
            }
            adds.insert(id, add);
        })?;
        let mut partitions = Partitions::new(&table.store, definition)?;
        if layout.writes_files() {
            if let Some((schema, files)) = &plan.origins {
                partitions.learn(table, schema, files)?;
            }
            partitions.learn(table, &*definition.readable_schema()?, &touched)?;
        }
        let hidden = row_tracking::materialized(definition).map_or(Vec::new(), Vec::from);
        let schema = Arc::new(stored::copying_schema(definition)?.with_columns(hidden.clone()));
        Ok(Self { plan, files, hidden, schema, adds, partitions, progress })
    }

    pub fn add_of(&self, id: FileId) -> &RawAdd {
        &self.adds[&id]
    }

    fn width(&self) -> usize {
        self.schema.columns.len() - self.hidden.len()
    }

    fn row_writer(&self) -> Result<RowWriter<'a>> {
        let Rewrite { latest, definition, layout, .. } = self.plan;
        RowWriter::new(self.files, definition, &latest.clustering_paths(), layout.calendar, self.progress)
    }

    pub fn data_files(&self) -> Result<Vec<WrittenFile>> {
        let layout = &self.plan.layout;
        if layout.rewritten.is_empty() && !layout.writes_rows {
            return Ok(Vec::new());
        }
        let rows = self.row_writer()?;
        let in_place = splicing::updates_in_place(self.plan, &self.schema);
        let mut written = Vec::new();
        self.plan.latest.table.expect(layout.rewritten.iter().copied(), self.progress);
        for ids in layout.rewritten.chunks(rows.writer.files_at_once()) {
            let copy = |id: &FileId| self.copy(*id, in_place.get(id).cloned().unwrap_or_default(), &rows);
            written.extend(ids.par_iter().map(copy).collect::<Result<Vec<_>>>()?);
        }
        if layout.writes_rows {
            written.extend(rows.write_parts(self.partitions.split(self.other_rows(&in_place)?)?)?);
        }
        Ok(written)
    }

    fn open(&self, id: FileId) -> Result<FileReader> {
        let latest = &self.plan.latest;
        let mut reader =
            FileReader::open(&latest.table.store, latest.file(id), &self.schema, Access::Seek, self.progress)?;
        reader.needs_exact_text = true;
        Ok(reader)
    }

    /// Reads some columns of some rows, followed by their ids and commit versions if the table tracks rows.
    fn read(&self, reader: &FileReader, columns: &[usize], ranges: &RowRanges) -> Result<Batches> {
        reader.read(&columns.iter().copied().chain(self.width()..self.schema.columns.len()).collect_vec(), ranges)
    }

    /// Copies the rows that stay in a file. Those of the `updates` stay too, with their new values.
    fn copy(&self, id: FileId, updates: Range<u64>, rows: &RowWriter<'_>) -> Result<WrittenFile> {
        let Rewrite { latest, changes, places, .. } = self.plan;
        let reader = self.open(id)?;
        let updated = &places.updated[updates.start as usize..updates.end as usize];
        let staying: RoaringTreemap = updated.iter().map(|place| place.position).collect();
        let kept = RowRanges::except(reader.deleted()? | (&places.dropped[&id] - &staying), reader.rows);
        let columns = &rows.writer.columns;
        let mut splice = Splice::new(changes, updates, updated, &kept, columns);
        let original = Original::new(&reader, &latest.table.store)?;
        let partition_values = self.adds[&id].get("partitionValues").cloned().unwrap_or(json!({}));
        let place = rows.placement(folder_for(latest, id)?, partition_values);
        let mut file = rows.writer.create(&place, original.plain_columns(), self.progress)?;
        let mut write = |range: Range<u64>, group: Option<&OriginalGroup<'_>>| {
            let ranges = kept.intersection(&RowRanges::range(range));
            file.write(self.read(&reader, columns, &ranges)?.map(|batch| rows.checked(splice.apply(batch?)?)), group)
        };
        let mut next = 0;
        for (at, range) in reader.row_groups().into_iter().enumerate() {
            let is_whole = kept.intersection(&RowRanges::range(range.clone())).count() == range.end - range.start;
            let first_update = updated.get(updated.partition_point(|place| place.position < range.start));
            let has_updates = first_update.is_some_and(|place| place.position < range.end);
            let is_same = |column: usize| !has_updates || changes.changed[column].is_empty();
            if is_whole && let Some(group) = original.group(at, columns, is_same) {
                write(next..range.start, None)?;
                next = range.end;
                write(range, Some(&group))?;
            }
        }
        write(next..reader.rows, None)?;
        let written = file.finish(place.partition_values)?;
        if written.rows != kept.count() || !splice.is_done() {
            return Err(Error::internal(format!("a file was to have {} rows, and has {}", kept.count(), written.rows)));
        }
        Ok(written)
    }

    /// Gathers the inserted rows, and the updated ones that are not in place. An updated row keeps its id and gets this
    /// commit's version. An inserted one gets both anew.
    fn other_rows(&self, in_place: &BTreeMap<FileId, Range<u64>>) -> Result<Spool> {
        let Rewrite { changes, places, .. } = self.plan;
        let moved = (0..changes.after.count()).filter(|&at| !in_place.contains_key(&places.updated[at as usize].file));
        let moved: RowRanges = moved.collect();
        if moved.is_empty() && self.hidden.is_empty() {
            return Ok(Spool::clone(&changes.inserted));
        }
        let hidden = self.schema.arrow.fields()[self.width()..].iter().map(|field| field.as_ref().clone());
        let mut rows = Spool::new(with_fields(&changes.schema, hidden));
        let mut ids = self.row_ids(&moved)?.into_iter();
        let updated = moved.runs().iter().flat_map(|run| changes.after.slices(run.clone()));
        for batch in updated.chain(changes.inserted.batches()) {
            let (_, mut columns, count) = batch?.into_parts();
            if !self.hidden.is_empty() {
                let own: Int64Array = (0..count).map(|_| ids.next().flatten()).collect();
                columns.extend([Arc::new(own) as ArrayRef, new_null_array(&DataType::Int64, count)]);
            }
            rows.push(batch_of(rows.schema(), columns, count)?)?;
        }
        Ok(rows)
    }

    /// Reads the id of each of these updates' rows.
    fn row_ids(&self, updates: &RowRanges) -> Result<Vec<Option<i64>>> {
        if self.hidden.is_empty() {
            return Ok(Vec::new());
        }
        let places = updates.positions().map(|at| self.plan.places.updated[at as usize]).collect_vec();
        let mut ids = vec![None; places.len()];
        for (id, own) in &(0..places.len()).sorted_by_key(|&at| places[at]).chunk_by(|&at| places[at].file) {
            let own = own.collect_vec();
            let ranges: RowRanges = own.iter().map(|&at| places[at].position).collect();
            let mut own = own.into_iter();
            for batch in self.read(&self.open(id)?, &[], &ranges)? {
                for (row_id, at) in batch?.column(0).as_primitive::<Int64Type>().iter().zip(&mut own) {
                    ids[at] = row_id;
                }
            }
        }
        Ok(ids)
    }

    pub fn change_files(&self) -> Result<Vec<WrittenFile>> {
        if !self.plan.layout.writes_change_data {
            return Ok(Vec::new());
        }
        let view = ChangeView::new(self.plan.changes.clone(), Show::All);
        let mut changed = Spool::new(view.stream_schema());
        view.stream(0..view.count(), self.progress, &mut |batch| {
            self.progress.check().and_then(|()| changed.push(batch))
        })?;
        let mut parts = self.partitions.split(changed)?;
        for part in &mut parts {
            part.folder = CHANGE_DATA.into();
        }
        let rows = self.row_writer()?;
        RowWriter { writer: rows.writer.of_change_data(), ..rows }.write_parts(parts)
    }

    /// Returns the `add` of each masked file, with its new vector.
    pub fn vectors(&self) -> Result<Vec<RawAdd>> {
        let masked = &self.plan.layout.masked;
        self.plan.latest.table.expect(masked.iter().copied(), self.progress);
        let mut writer = vectors::VectorWriter::new(self.files, self.progress);
        let mut adds = Vec::new();
        for id in masked {
            let reader = self.open(*id)?;
            let hidden = reader.deleted()? | &self.plan.places.dropped[id];
            adds.push(writer.mask(self.adds[id].clone(), reader.rows, &hidden)?);
        }
        writer.flush()?;
        Ok(adds)
    }
}
