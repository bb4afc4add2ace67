//! The history of the rows that match a condition.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::{DataType, Field, SchemaRef};
use hashbrown::HashMap;

use super::align::{Identity, align};
use super::changes::Changes;
use super::feed::COMMIT_VERSION;
use super::files::FileDiff;
use super::row_diff::{NetChange, sides};
use super::view::{CHANGE_TYPE, ChangeView, Show};
use crate::delta::log::{FileId, Step};
use crate::delta::model::schema::Schema;
use crate::delta::rows::file::Access;
use crate::delta::rows::filter::Filter;
use crate::delta::rows::{RowSource, Visit, batch_of, with_fields};
use crate::delta::{ErrorKind, Progress, Result, Snapshot, Version};
use crate::words;

pub struct Blame {
    snapshot: Snapshot,
    columns: Arc<Schema>,
    filter: Filter,
    key: Vec<String>,
}

/// What one commit did to the rows. With no changes, it only copied them.
pub struct Event {
    pub step: Step,
    pub changes: Arc<Changes>,
}

#[derive(Clone, Default)]
struct Touched {
    gone: Vec<FileId>,
    came: Vec<FileId>,
}

/// The versions that could not be examined, by cause.
#[derive(Debug, Clone, Default)]
pub struct Gaps {
    vacuumed: Vec<Version>,
    retyped: Vec<Version>,
    log_gone: Vec<Version>,
}

impl Gaps {
    pub fn notes(&self) -> Vec<String> {
        let causes = [
            (&self.vacuumed, "data files were vacuumed or lost"),
            (&self.retyped, "a column had another type"),
            (&self.log_gone, "the log before is gone"),
        ];
        let note = |(versions, cause): (&Vec<Version>, &str)| {
            format!("The trail breaks at {}: {cause}.", words::versions(versions.clone()))
        };
        causes.into_iter().filter(|(versions, _)| !versions.is_empty()).map(note).collect()
    }
}

impl Blame {
    /// The filter and the rows use the columns of `snapshot`. The whole history is searched.
    pub fn new(snapshot: &Snapshot, filter: Filter) -> Result<Self> {
        let columns = snapshot.definition.readable_schema()?;
        let key =
            filter.pinned_columns(&columns).into_iter().map(|index| columns.columns[index].name.clone()).collect();
        Ok(Self { snapshot: snapshot.clone(), columns, filter, key })
    }

    /// Visits each commit that touched a matching row, oldest first.
    pub fn trace(&self, progress: &Progress, mut visit: impl FnMut(Event) -> Result<()>) -> Result<Gaps> {
        let table = &self.snapshot.table;
        let quiet = progress.silent();
        let index = &table.index;
        let mut gaps = Gaps::default();
        let schemas = self.schemas()?;

        let touched = self.touched_files(&schemas, progress)?;
        progress.begin("Searching the history", table.step_count() as u64);
        for (step, Touched { gone, came }) in table.steps().zip(touched) {
            progress.advance(1)?;
            let version = table.version(step);
            let parent = index.parent(step);
            if table.commit(step).definition.is_err() || parent.is_none() && version > 0 {
                gaps.log_gone.push(version);
                continue;
            }
            let diff = FileDiff::pair(
                index,
                gone.into_iter().filter(|&id| index.lives[id].born() < step),
                came.into_iter().filter(|&id| index.lives[id].covers(step)),
            );
            if diff.is_empty() {
                continue;
            }
            let (Some(before), Some(after)) = (&schemas[parent.unwrap_or(step).position()], &schemas[step.position()])
            else {
                gaps.retyped.push(version);
                continue;
            };
            match self.examine(&diff, [before.clone(), after.clone()], &quiet) {
                Ok(changes) if changes.total() + changes.copied > 0 => visit(Event { step, changes: changes.into() })?,
                Ok(_) => {}
                Err(error) if error.kind == ErrorKind::Missing => gaps.vacuumed.push(version),
                Err(error) => return Err(error),
            }
        }
        Ok(gaps)
    }

    /// For each step, the files that it adds and removes and that can hold a matching row.
    fn touched_files(&self, schemas: &[Option<Arc<Schema>>], progress: &Progress) -> Result<Vec<Touched>> {
        let table = &self.snapshot.table;
        // Each file is judged once, by the schema that it was written under.
        let mut by_schema: HashMap<*const Schema, (&Schema, Vec<FileId>)> = HashMap::new();
        for (id, life) in table.index.lives.numbered() {
            if let Some(schema) = &schemas[life.born().position()] {
                let (_, files) = by_schema.entry(Arc::as_ptr(schema)).or_insert((schema, Vec::new()));
                files.push(id);
            }
        }
        let mut may_match = vec![true; table.index.files.len()];
        for (schema, files) in by_schema.into_values() {
            let skipping = self.filter.skip(table, schema, files, progress)?;
            for id in skipping.by_partition.into_iter().chain(skipping.by_statistics) {
                may_match[id.position()] = false;
            }
        }
        let mut touched = vec![Touched::default(); table.step_count()];
        for (id, life) in table.index.lives.numbered().filter(|(id, _)| may_match[id.position()]) {
            touched[life.born().position()].came.push(id);
            if let Some(step) = life.died() {
                touched[step.position()].gone.push(id);
            }
        }
        Ok(touched)
    }

    /// For each step, how to read its files into the wanted columns, if that can be done.
    fn schemas(&self) -> Result<Vec<Option<Arc<Schema>>>> {
        let mut known = HashMap::new();
        let commits = self.snapshot.table.index.commits.iter();
        let of_commit = commits.map(|commit| {
            let Ok(definition) = &commit.definition else { return Ok(None) };
            if !known.contains_key(&Arc::as_ptr(definition)) {
                let (schema, _) = align(&*definition.readable_schema()?, &self.columns, Identity::Stored);
                known.insert(Arc::as_ptr(definition), (schema.arrow == self.columns.arrow).then(|| Arc::new(schema)));
            }
            Ok(known[&Arc::as_ptr(definition)].clone())
        });
        of_commit.collect()
    }

    fn examine(&self, diff: &FileDiff, schemas: [Arc<Schema>; 2], progress: &Progress) -> Result<Changes> {
        let table = &self.snapshot.table;
        let mut sides = sides(table, diff, schemas, progress)?;
        for side in &mut sides {
            for at in 0..side.pieces.len() {
                let reader = side.open(table, side.pieces[at].file, Access::Scan)?;
                let piece = &mut side.pieces[at];
                piece.ranges = self.filter.narrow(&reader, &piece.ranges, progress)?;
            }
        }
        Changes::pair(&NetChange::of(table, sides, progress)?, &self.key, progress)
    }

    pub fn schema(&self) -> SchemaRef {
        let extra = [Field::new(CHANGE_TYPE, DataType::Utf8, true), Field::new(COMMIT_VERSION, DataType::Int64, true)];
        with_fields(&self.columns.arrow, extra)
    }

    /// The changes as rows of [`Self::schema`].
    pub fn stream(&self, progress: &Progress, visit: Visit<'_>) -> Result<Gaps> {
        let schema = self.schema();
        self.trace(progress, |event| {
            let version = self.snapshot.table.version(event.step) as i64;
            ChangeView { changes: event.changes, show: Show::All }.stream(0..u64::MAX, &mut |batch| {
                let versions: ArrayRef = Arc::new(Int64Array::from_value(version, batch.num_rows()));
                visit(batch_of(schema.clone(), [batch.columns(), &[versions]].concat(), batch.num_rows())?)
            })
        })
    }
}
