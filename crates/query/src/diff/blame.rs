//! The history of the rows that match a condition.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::{DataType, Field, SchemaRef};
use deltaglass_core::model::{Column, Definition, Schema, row_tracking, same_name};
use deltaglass_core::{ErrorKind, Progress, Result, Version, words};
use deltaglass_table::{CommitIndex, FileId, Snapshot, Table};
use hashbrown::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::align::{ColumnMatch, align};
use super::changes::Changes;
use super::feed::COMMIT_VERSION;
use super::files::FileDiff;
use super::row_diff::{NetChange, SchemaPair, sides};
use super::view::{CHANGE_TYPE, ChangeView, Show};
use super::{key, tracked};
use crate::rows::{Access, Filter, RowSource, Visit, batch_of, with_fields};

pub struct Blame {
    snapshot: Snapshot,
    columns: Arc<Schema>,
    filter: Filter,
    /// The columns that the filter pins to given values.
    pinned: Vec<String>,
    chosen_key: Option<Vec<String>>,
}

/// The effect of one commit on the rows. If there are no changes, the commit only copied them.
pub struct Event {
    pub commit_index: CommitIndex,
    pub changes: Arc<Changes>,
}

#[derive(Clone, Default)]
struct Touched {
    removed: Vec<FileId>,
    added: Vec<FileId>,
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
            (&self.log_gone, "the log cannot rebuild the table there"),
        ];
        let note = |(versions, cause): (&Vec<Version>, &str)| {
            format!("The trail breaks at {}: {cause}.", words::versions(versions.clone()))
        };
        causes.into_iter().filter(|(versions, _)| !versions.is_empty()).map(note).collect()
    }
}

/// A cache of the schemas that read each definition's files into the wanted columns.
struct SchemaCache {
    wanted: Arc<Schema>,
    known: HashMap<*const Definition, Option<Arc<Schema>>>,
}

impl SchemaCache {
    /// Returns `None` where a column had another type.
    fn at(&mut self, table: &Table, commit_index: CommitIndex) -> Result<Option<Arc<Schema>>> {
        let Ok(definition) = &table.commit(commit_index).definition else { return Ok(None) };
        if !self.known.contains_key(&Arc::as_ptr(definition)) {
            let stored = definition.readable_schema()?.with_columns([row_tracking::row_id(definition)]);
            let (schema, _) = align(&stored, &self.wanted, ColumnMatch::Stored);
            self.known.insert(Arc::as_ptr(definition), (schema.arrow == self.wanted.arrow).then(|| Arc::new(schema)));
        }
        Ok(self.known[&Arc::as_ptr(definition)].clone())
    }
}

impl Blame {
    /// The filter and the rows use the columns of `snapshot`. Without a key, row ids or a suggested one pair them.
    pub fn new(snapshot: &Snapshot, filter: Filter, key: Option<&[String]>) -> Result<Self> {
        Self::in_columns(snapshot, snapshot.readable_schema()?, filter, key)
    }

    /// `columns` are those of `snapshot`, and may end with the row id.
    pub fn in_columns(
        snapshot: &Snapshot,
        columns: Arc<Schema>,
        filter: Filter,
        key: Option<&[String]>,
    ) -> Result<Self> {
        snapshot.table.require_whole()?;
        let name = |column: usize| columns.columns[column].name.clone();
        let pinned = filter.pinned_columns(&columns).into_iter().map(name).collect();
        let chosen = key.map(|key| key::positions(key, &columns.arrow)).transpose()?;
        let chosen_key = chosen.map(|chosen| chosen.into_iter().map(name).collect());
        Ok(Self { snapshot: snapshot.clone(), columns, filter, pinned, chosen_key })
    }

    /// Visits each commit that touched a matching row, oldest first.
    pub fn trace(&self, progress: &Progress, mut visit: impl FnMut(Event) -> Result<()>) -> Result<Gaps> {
        let table = &self.snapshot.table;
        let quiet = progress.silent();
        let index = &table.index;
        let mut gaps = Gaps::default();
        let touched = self.touched_files(progress)?;
        let mut schema_cache = SchemaCache { wanted: self.columns.clone(), known: HashMap::new() };
        progress.begin("Searching the history", table.commit_count() as u64);
        for (commit_index, Touched { removed, added }) in table.commit_indexes().zip(touched) {
            progress.advance(1)?;
            let version = table.version(commit_index);
            let parent = index.parent(commit_index);
            if table.commit(commit_index).definition.is_err() || parent.is_none() && version > 0 {
                gaps.log_gone.push(version);
                continue;
            }
            let diff = FileDiff::pair(
                index,
                removed.into_iter().filter(|&id| index.lives[id].born() < commit_index),
                added.into_iter().filter(|&id| index.lives[id].covers(commit_index)),
            );
            if diff.is_empty() {
                continue;
            }
            let (Some(before), Some(after)) =
                (schema_cache.at(table, parent.unwrap_or(commit_index))?, schema_cache.at(table, commit_index)?)
            else {
                gaps.retyped.push(version);
                continue;
            };
            match self.examine(commit_index, &diff, [before, after], &quiet) {
                Ok(changes) if changes.total() + changes.copied > 0 => {
                    visit(Event { commit_index, changes: changes.into() })?
                }
                Ok(_) => {}
                Err(error) if error.kind == ErrorKind::Missing => gaps.vacuumed.push(version),
                Err(error) => return Err(error),
            }
        }
        Ok(gaps)
    }

    /// Returns, for each commit, the files that it adds and removes and that can hold a matching row.
    fn touched_files(&self, progress: &Progress) -> Result<Vec<Touched>> {
        let table = &self.snapshot.table;
        let may_match = self.may_match(progress)?;
        table.expect(table.index.lives.numbered().map(|(id, _)| id).filter(|id| may_match[id.position()]), progress);
        let mut touched = vec![Touched::default(); table.commit_count()];
        for (id, life) in table.index.lives.numbered().filter(|(id, _)| may_match[id.position()]) {
            touched[life.born().position()].added.push(id);
            if let Some(commit_index) = life.died() {
                touched[commit_index.position()].removed.push(id);
            }
        }
        Ok(touched)
    }

    /// Judges each file once, by the schema that it was written under.
    fn may_match(&self, progress: &Progress) -> Result<Vec<bool>> {
        let table = &self.snapshot.table;
        let definitions = table.index.commits.iter().filter_map(|commit| commit.definition.as_ref().ok());
        let definitions = definitions.unique_by(|definition| Arc::as_ptr(definition)).collect_vec();
        definitions.par_iter().try_for_each(|definition| definition.readable_schema().map(drop))?;

        // Most changes leave the filter's own columns alone, so their files are judged together.
        let all = &self.columns.columns;
        // A column that differs only in letter case comes along, or it could be taken for one of them.
        let is_tested = |column: &&Column| {
            self.filter.columns.iter().any(|&at| same_name(all[at].physical_name(), column.physical_name()))
        };
        let tested = all.iter().filter(is_tested).cloned().collect();
        let tested = Arc::new(Schema::new(tested, self.columns.mapping));
        let filter = Filter::new(self.filter.expression.clone(), &tested)?;
        let mut schema_cache = SchemaCache { wanted: tested, known: HashMap::new() };
        let mut groups: Vec<(Arc<Schema>, Vec<FileId>)> = Vec::new();
        for (commit_index, lives) in &table.index.lives.numbered().chunk_by(|(_, life)| life.born()) {
            let Some(schema) = schema_cache.at(table, commit_index)? else { continue };
            let files = lives.map(|(id, _)| id);
            match groups.iter_mut().rfind(|(known, _)| *known == schema) {
                Some((_, known)) => known.extend(files),
                None => groups.push((schema, files.collect())),
            }
        }
        let mut may_match = vec![true; table.index.files.len()];
        for (schema, files) in groups {
            let skipping = filter.skip(table, &schema, files, progress)?;
            for id in skipping.by_partition.into_iter().chain(skipping.by_statistics) {
                may_match[id.position()] = false;
            }
        }
        Ok(may_match)
    }

    /// `diff` has only the files that can hold a matching row.
    fn examine(
        &self,
        commit_index: CommitIndex,
        diff: &FileDiff,
        schemas: SchemaPair,
        progress: &Progress,
    ) -> Result<Changes> {
        let table = &self.snapshot.table;
        let mut sides = sides(table, diff, schemas.clone(), progress)?;
        for side in &mut sides {
            for at in 0..side.pieces.len() {
                let reader = side.open(table, side.pieces[at].file, Access::Scan, progress)?;
                let piece = &mut side.pieces[at];
                piece.ranges = self.filter.narrow(&reader, &piece.ranges, progress)?;
            }
        }
        let matching = NetChange::of(table, sides, progress)?;
        let by_pins = Changes::pair(&matching, self.chosen_key.as_ref().unwrap_or(&self.pinned), progress)?;
        if self.chosen_key.is_none()
            && by_pins.total() > 0
            && let Some(changes) = self.by_row_id(commit_index, schemas.clone(), progress)?
        {
            return Ok(Changes { copied: by_pins.copied, ..changes });
        }
        // A row cannot begin or cease to match while its key stays, if the filter tests only the key.
        let key = key::choose(self.chosen_key.as_deref(), table, [commit_index].into_iter(), &matching)?.columns;
        let tests_only_key = self.filter.columns.iter().all(|&column| key.contains(&self.columns.columns[column].name));
        if by_pins.total() == 0 || tests_only_key && key == by_pins.key_names() {
            return Ok(by_pins);
        }
        Ok(match self.among_all_changes(commit_index, schemas, progress)? {
            Some(changes) if changes.after.count() > 0 => Changes { copied: by_pins.copied, ..changes },
            _ => by_pins,
        })
    }

    fn by_row_id(
        &self,
        commit_index: CommitIndex,
        schemas: SchemaPair,
        progress: &Progress,
    ) -> Result<Option<Changes>> {
        let after = self.snapshot.table.snapshot(commit_index)?;
        let Some(before) = after.parent()? else { return Ok(None) };
        let changes = tracked::changes_in([&before, &after], schemas, progress)?;
        changes.map(|changes| changes.filtered(&self.filter, progress)).transpose()
    }

    /// Pairs all of a commit's rows first, since half of an update may not match. Returns `None` if none can pair.
    fn among_all_changes(
        &self,
        commit_index: CommitIndex,
        schemas: SchemaPair,
        progress: &Progress,
    ) -> Result<Option<Changes>> {
        let table = &self.snapshot.table;
        let diff = FileDiff::between(&table.index, table.index.parent(commit_index), commit_index);
        if diff.old().next().is_none() || diff.new_files().next().is_none() {
            return Ok(None);
        }
        let net_change = NetChange::of(table, sides(table, &diff, schemas, progress)?, progress)?;
        let key = key::choose(self.chosen_key.as_deref(), table, [commit_index].into_iter(), &net_change)?;
        Changes::pair(&net_change, &key.columns, progress)?.filtered(&self.filter, progress).map(Some)
    }

    pub fn schema(&self) -> SchemaRef {
        let extra = [Field::new(CHANGE_TYPE, DataType::Utf8, true), Field::new(COMMIT_VERSION, DataType::Int64, true)];
        with_fields(&self.columns.arrow, extra)
    }

    pub fn stream(&self, progress: &Progress, visit: Visit<'_>) -> Result<Gaps> {
        let schema = self.schema();
        self.trace(progress, |event| {
            let version = self.snapshot.table.version(event.commit_index) as i64;
            ChangeView::new(event.changes, Show::All).stream(0..u64::MAX, progress, &mut |batch| {
                let versions: ArrayRef = Arc::new(Int64Array::from_value(version, batch.num_rows()));
                visit(batch_of(schema.clone(), [batch.columns(), &[versions]].concat(), batch.num_rows())?)
            })
        })
    }
}
