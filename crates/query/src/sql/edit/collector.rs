//! Applies a statement's clauses to the rows that its queries give, and gathers the changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat_batches, filter_record_batch};
use arrow::datatypes::Int64Type;
use deltaglass_core::model::Schema;
use deltaglass_core::model::Zone;
use deltaglass_core::{Error, Progress, Result, bail, words};
use deltaglass_sql::expr::spark::edits::{Clause, NUMBER_COLUMN, PLACE_COLUMN, RowPlan, numbered_schema};
use deltaglass_table::{FileId, Snapshot};
use itertools::Itertools;
use roaring::RoaringTreemap;

use super::EditedRows;
use super::clauses::{Compiled, CompiledClause, NameRow};
use super::computed::ComputedColumns;
use crate::diff::Changes;
use crate::diff::changes::take;
use crate::rows::places::{NAMING_COLUMNS, value_text};
use crate::rows::{Pager, Place, RowPositions, Spool, batch_of};

pub struct Collector<'a> {
    plan: &'a RowPlan,
    target: Option<&'a Snapshot>,
    schema: &'a Arc<Schema>,
    progress: &'a Progress,
    /// This is `None` if no clause writes a row.
    computed: Option<ComputedColumns>,
    /// The clauses for matched rows and for those that the source does not match, once their input is known.
    on_found: Option<Arc<[Vec<CompiledClause>; 2]>>,
    on_unmatched: Option<Arc<Vec<CompiledClause>>>,
    changes: Changes,
    updated: Vec<Place>,
    /// The deleted rows are kept as their packed places, and read only if someone wants to see them.
    deleted: RoaringTreemap,
    source_rows: u64,
    /// The numbers of the source rows, and the packed places of the target rows, that have a partner.
    matched_sources: RoaringTreemap,
    matched_targets: RoaringTreemap,
    not_matched_by_source: [u64; 2],
}

/// The rows that one clause updates: their positions in the batch, and their values before and after.
type Updates = (Vec<usize>, RecordBatch, RecordBatch);

fn numbers<'a>(batch: &'a RecordBatch, column: &str) -> Option<&'a Int64Array> {
    Some(batch.column_by_name(column)?.as_primitive::<Int64Type>())
}

fn places(batch: &RecordBatch) -> Result<&[i64]> {
    Ok(numbers(batch, PLACE_COLUMN).ok_or_else(|| Error::internal("a search gave rows without places."))?.values())
}

impl<'a> Collector<'a> {
    pub fn new(
        plan: &'a RowPlan,
        target: Option<&'a Snapshot>,
        schema: &'a Arc<Schema>,
        zone: Zone,
        progress: &'a Progress,
    ) -> Result<Self> {
        let mut clauses = plan.matched.iter().chain(&plan.not_matched).chain(&plan.not_matched_by_source);
        let writes_rows = clauses.any(|clause| clause.values.is_some());
        Ok(Self {
            plan,
            target,
            schema,
            progress,
            computed: writes_rows.then(|| ComputedColumns::new(schema, zone)).transpose()?,
            on_found: None,
            on_unmatched: None,
            changes: Changes::new(schema.arrow.clone(), Vec::new()),
            updated: Vec::new(),
            deleted: RoaringTreemap::new(),
            source_rows: 0,
            matched_sources: RoaringTreemap::new(),
            matched_targets: RoaringTreemap::new(),
            not_matched_by_source: [0; 2],
        })
    }

    /// Gives the source's next rows their numbers, as one more column.
    pub fn number(&mut self, batch: RecordBatch) -> Result<RecordBatch> {
        let (schema, mut columns, rows) = batch.into_parts();
        let first = self.source_rows.cast_signed();
        columns.push(Arc::new(Int64Array::from_iter_values(first..first + rows as i64)));
        self.source_rows += rows as u64;
        batch_of(numbered_schema(schema.fields()), columns, rows)
    }

    /// Inserts those of the source's rows that have no partner.
    pub fn add_unmatched(&mut self, batch: &RecordBatch) -> Result<()> {
        let plan = self.plan;
        let clauses = match &self.on_unmatched {
            Some(clauses) => clauses.clone(),
            None => {
                self.on_unmatched.insert(CompiledClause::all_of(&plan.not_matched, &batch.schema())?.into()).clone()
            }
        };
        let own = numbers(batch, NUMBER_COLUMN).into_iter().flat_map(|numbers| numbers.values());
        let mut open = own.map(|number| !self.matched_sources.contains(number.cast_unsigned())).collect();
        let name_row = |row: &RecordBatch| source_row_name(plan, row);
        for clause in clauses.iter() {
            let rows = filter_record_batch(batch, &clause.claim(batch, &mut open, &name_row)?)?;
            if let Some(values) = clause.values.as_ref().filter(|_| rows.num_rows() > 0) {
                let inserted = self.new_rows(values, &rows, None, &name_row)?;
                Arc::make_mut(&mut self.changes.inserted).push(inserted)?;
            }
        }
        self.progress.check()
    }

    /// Updates or deletes the rows that the search has found.
    pub fn add_found(&mut self, batch: &RecordBatch) -> Result<()> {
        let clauses = match &self.on_found {
            Some(clauses) => clauses.clone(),
            None => {
                let compile = |clauses: &[Clause]| CompiledClause::all_of(clauses, &batch.schema());
                let clauses = [compile(&self.plan.matched)?, compile(&self.plan.not_matched_by_source)?];
                self.on_found.insert(clauses.into()).clone()
            }
        };
        let target = self.target.ok_or_else(|| Error::internal("rows were found in a new table."))?;
        let progress = self.progress;
        let name_row = |row: &RecordBatch| {
            Ok(format!("the row with {}", Place::unpacked(places(row)?[0]).row_name(target, progress)?))
        };
        let has_partner = self.note_partners(batch, &name_row)?;
        let packed = places(batch)?;
        let mut updates = Vec::new();
        for (is_matched, clauses) in [true, false].into_iter().zip(clauses.iter()) {
            let mut open = if is_matched { has_partner.clone() } else { !&has_partner };
            for clause in clauses {
                let claimed = clause.claim(batch, &mut open, &name_row)?;
                let rows = claimed.values().set_indices();
                if !is_matched {
                    self.not_matched_by_source[usize::from(clause.values.is_none())] += claimed.true_count() as u64;
                }
                match &clause.values {
                    None => self.deleted.extend(rows.map(|row| packed[row].cast_unsigned())),
                    Some(_) if claimed.true_count() == 0 => {}
                    Some(values) => {
                        let found = filter_record_batch(batch, &claimed)?;
                        let before = self.own_columns(&found)?;
                        let after = self.new_rows(values, &found, Some(&before), &name_row)?;
                        updates.push((rows.collect(), before, after));
                    }
                }
            }
        }
        self.add_updates(updates, packed)
    }

    /// Returns which rows have a partner. Fails if one has two, unless that can make no difference.
    fn note_partners(&mut self, batch: &RecordBatch, name_row: NameRow<'_>) -> Result<BooleanBuffer> {
        let all = BooleanBuffer::new_set(batch.num_rows());
        let Some(sources) = numbers(batch, NUMBER_COLUMN) else { return Ok(all) };
        let has_partner = sources.nulls().map_or(all, |nulls| nulls.inner().clone());
        let RowPlan { matched, not_matched_by_source, .. } = self.plan;
        let only_inserts = matched.is_empty() && not_matched_by_source.is_empty();
        let only_deletes = matches!(&matched[..], [Clause { condition: None, values: None }]);
        let packed = places(batch)?;
        for row in has_partner.set_indices() {
            self.matched_sources.insert(sources.value(row).cast_unsigned());
            if !only_inserts && !only_deletes && !self.matched_targets.insert(packed[row].cast_unsigned()) {
                bail!(
                    Invalid,
                    "more than one source row matches {}, so the merge has no single result.",
                    name_row(&batch.slice(row, 1))?,
                    hint = "Leave one source row for each key, or add to the ON condition."
                );
            }
        }
        Ok(has_partner)
    }

    /// Picks the table's columns out of the search's. They stand together, in their order.
    fn own_columns(&self, found: &RecordBatch) -> Result<RecordBatch> {
        let fields = self.schema.arrow.fields();
        let first = fields.first().map(|field| found.schema_ref().index_of(field.name())).transpose()?.unwrap_or(0);
        batch_of(self.schema.arrow.clone(), found.columns()[first..first + fields.len()].to_vec(), found.num_rows())
    }

    fn new_rows(
        &mut self,
        values: &[Option<Compiled>],
        input: &RecordBatch,
        old: Option<&RecordBatch>,
        name_row: NameRow<'_>,
    ) -> Result<RecordBatch> {
        let mut given: Vec<Option<ArrayRef>> = Vec::new();
        for (column, value) in self.schema.columns.iter().zip(values) {
            given.push(value.as_ref().map(|value| value.values_for(&column.name, input, name_row)).transpose()?);
        }
        let computed = self.computed.as_mut().ok_or_else(|| Error::internal("a delete gave values."))?;
        computed.complete(given, old, input.num_rows())
    }

    /// Keeps the updates in the order of the batch, so that a file's rows can be rewritten in their order.
    fn add_updates(&mut self, mut updates: Vec<Updates>, packed: &[i64]) -> Result<()> {
        if updates.len() > 1 {
            let rows = updates.iter().flat_map(|(rows, ..)| rows.iter().copied()).collect_vec();
            let order = (0..rows.len() as u32).sorted_by_key(|&at| rows[at as usize]).collect_vec();
            let before = concat_batches(&self.schema.arrow, updates.iter().map(|(_, before, _)| before))?;
            let after = concat_batches(&self.schema.arrow, updates.iter().map(|(.., after)| after))?;
            updates = vec![(rows.into_iter().sorted().collect(), take(&before, &order)?, take(&after, &order)?)];
        }
        for (rows, before, after) in updates {
            self.updated.extend(rows.into_iter().map(|row| Place::unpacked(packed[row])));
            self.changes.add_updates(before, after)?;
        }
        self.progress.check()
    }

    pub fn finish(mut self) -> Result<EditedRows> {
        // The high half of a packed place is its file.
        let of_file = |(file, rows): (u32, &roaring::RoaringBitmap)| {
            (FileId::at(file as usize), RoaringTreemap::from_bitmaps([(0, rows.clone())]))
        };
        let dropped: BTreeMap<FileId, RoaringTreemap> = self.deleted.bitmaps().map(of_file).collect();
        if let Some(target) = self.target {
            self.changes.deleted = Spool::borrowing(Arc::new(Pager::of_positions(target, &dropped)?)).into();
        }
        let mut places = RowPositions { dropped, updated: Vec::new() };
        self.updated.into_iter().for_each(|place| places.update(place));
        Ok(EditedRows {
            changes: self.changes,
            places,
            marks: self.computed.map_or(Vec::new(), |computed| computed.marks),
            source_rows: self.source_rows,
            not_matched_by_source: self.not_matched_by_source,
            read_files: Vec::new(),
            read_filter: None,
            is_blind: false,
            replaced: None,
        })
    }
}

/// Names a row of the source, as in `source row 3 (id = 7, name = Ann)`.
fn source_row_name(plan: &RowPlan, row: &RecordBatch) -> Result<String> {
    let number = numbers(row, NUMBER_COLUMN).map_or(0, |numbers| numbers.value(0).cast_unsigned());
    let names = plan.source.iter().flat_map(|source| &source.names).take(NAMING_COLUMNS);
    let term = |(at, name): (usize, &String)| Ok(format!("{name} = {}", value_text(row, at)?));
    let terms: Vec<String> = names.enumerate().map(term).collect::<Result<_>>()?;
    Ok(format!("source row {} ({})", words::number(number + 1), terms.join(", ")))
}
