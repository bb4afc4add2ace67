//! Finds the values of a column that comes back, for the rows whose files were written without it.
//!
//! A file from before the drop still has them. A row that has been copied since, as by an optimize, is matched with the
//! row that it was copied from.

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::compute::concat_batches;
use deltaglass_core::model::Schema;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, bail};
use deltaglass_query::diff::changes::take;
use deltaglass_query::diff::definition::{ColumnEdit, column_changes, counterparts};
use deltaglass_query::diff::row_diff::{Piece, Side, sides};
use deltaglass_query::diff::{Changes, Equality, FileDiff, fingerprint};
use deltaglass_query::rows::{Access, FileReader, Pager, Place, RowPositions, RowSource, batch_of};
use deltaglass_table::Table;
use itertools::Itertools;

use super::columns::USE_RESTORE;
use super::commits::Commits;
use super::proven_keys;
use crate::rewrite::{FileLayout, Rewrite};

/// The rows are matched in memory.
const MAX_ROWS: u64 = 20_000_000;
const MAX_VALUE_BYTES: usize = 1 << 30;

pub struct ReturningRows {
    pub with_values: u64,
    /// The rows that were written since, and that match no row from before.
    pub with_nulls: u64,
    pub matched_on: String,
}

pub struct Filled {
    pub rows: ReturningRows,
    /// Whether any row gets a value although its other cells have changed.
    pub has_updated_rows: bool,
    pub note: Option<String>,
    pub warning: Option<String>,
}

/// The rows that only the version before the drop has, and those that only the latest has.
struct Rows<'a> {
    table: &'a Table,
    old: Side,
    new: Side,
    /// The old row that each new row is.
    partners: Vec<Option<u32>>,
    progress: &'a Progress,
}

/// Gives `rewrite` the updates that fill the columns which `wide` has, and `narrow` lacks.
pub fn fill(
    narrow: &Commits,
    wide: &Commits,
    key: &[usize],
    rewrite: &mut Rewrite,
    progress: &Progress,
) -> Result<Filled> {
    let table = narrow.table();
    let latest = &wide.now.snapshot;
    let mut diff = FileDiff::of(&narrow.old().snapshot, latest);
    // Where no file is new, no row needs a partner.
    diff.removed.retain(|_| !diff.added.is_empty());
    let paths = diff.removed.iter().map(|&id| &*latest.file(id).path).collect_vec();
    let found: Vec<_> = table.store.stat_all(&paths, progress)?.into_iter().try_collect()?;
    let missing = found.iter().filter(|stat| stat.is_none()).count();
    diff.removed = diff.removed.iter().zip(found).filter_map(|(id, stat)| stat.map(|_| *id)).collect();
    let [old, new] = sides(table, &diff, [wide.old().schema.clone(), wide.now.schema.clone()], progress)?;
    if old.rows().max(new.rows()) > MAX_ROWS {
        let limit = words::number(MAX_ROWS);
        bail!(
            OverLimit,
            "more than {limit} rows have been rewritten since, which is the limit.",
            hint = "{USE_RESTORE}"
        );
    }
    let mut rows = Rows { table, partners: vec![None; new.rows() as usize], old, new, progress };

    let (whole, nested) = carriers(&narrow.now.schema, &wide.now.schema);
    let carriers = whole.iter().copied().chain(nested.iter().map(|(_, wide)| *wide)).collect_vec();
    let values = rows.old_values(&carriers)?;
    let common = narrow.compared.iter().copied().filter(|&at| narrow.old().schema.columns[at].physical.is_some());
    let value_prints = fingerprint::of_rows(values.columns(), values.num_rows())?;
    rows.pair(narrow, &common.collect_vec(), &narrow.same_value, Some(&value_prints))?;
    let unchanged = rows.paired();
    // A field comes back with its whole column, so the other fields must not have changed.
    let with_nested =
        |key: &[usize]| key.iter().copied().chain(nested.iter().map(|(at, _)| *at)).unique().collect_vec();
    let mut matched_on = "whole rows".to_owned();
    let has_ids = proven_keys::tracks_rows(narrow) && proven_keys::has_kept_row_ids(narrow) && narrow.files.is_empty();
    if !key.is_empty() {
        rows.pair(narrow, &with_nested(key), &narrow.same_key, None)?;
        matched_on += &format!(", and then {}", words::list(key.iter().map(|&at| &narrow.now.schema.columns[at].name)));
    } else if has_ids {
        rows.pair(&narrow.with_row_ids(), &with_nested(&[narrow.now.schema.columns.len()]), &narrow.same_key, None)?;
        matched_on += ", and then row ids";
    }

    let (changes, places, with_nulls) = rows.updates(&carriers, &whole, &values)?;
    let all_rows = Pager::new(latest, progress)?;
    let with_values = all_rows.count().saturating_sub(with_nulls);
    if missing > 0 && with_values == 0 {
        bail!(Missing, "the files that held the values were vacuumed or lost.", hint = "Put them back from a backup.");
    }
    rewrite.layout = FileLayout::new(latest, &changes, &places, false, progress)?;
    rewrite.layout.calendar.read(table, &wide.old().schema, &diff.old().collect_vec(), progress)?;
    (rewrite.changes, rewrite.places) = (changes.into(), places);
    let may_be_updates = key.is_empty() && !has_ids && with_nulls > 0 && rows.paired() < rows.old.rows();
    let note = "Some of the rows with nulls may be older ones that were updated. A key gives those their values too.";
    let warning = |files| format!("The values in {} are gone, since a vacuum has deleted those.", count(files, "file"));
    Ok(Filled {
        has_updated_rows: rows.paired() > unchanged,
        rows: ReturningRows { with_values, with_nulls, matched_on },
        note: may_be_updates.then(|| note.into()),
        warning: (missing > 0).then(|| warning(missing)),
    })
}

/// Returns the wide schema's columns that come back whole, and the narrow and wide position of each that gains a field.
fn carriers(narrow: &Schema, wide: &Schema) -> (Vec<usize>, Vec<(usize, usize)>) {
    let places = counterparts(&wide.columns, &narrow.columns);
    let gains_field = |&(at, own): &(usize, usize)| {
        let inside = column_changes(narrow.columns[at].kind.children(), wide.columns[own].kind.children());
        inside.iter().any(|change| change.edit == ColumnEdit::Added)
    };
    let nested = places.iter().enumerate().filter_map(|(own, at)| Some(((*at)?, own))).filter(gains_field);
    (places.iter().positions(Option::is_none).collect(), nested.collect())
}

impl Rows<'_> {
    fn paired(&self) -> u64 {
        self.partners.iter().flatten().count() as u64
    }

    /// Visits some columns of a side's rows, as `schema` reads them.
    fn read(
        &self,
        side: &Side,
        schema: &Arc<Schema>,
        columns: &[usize],
        mut visit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        self.progress.begin("Matching the rows", side.rows());
        side.expect(self.table, self.progress);
        for piece in side.filled_pieces() {
            let file = &self.table.index.files[piece.file];
            let reader = FileReader::open(&self.table.store, file, schema, Access::Seek, self.progress)?;
            for batch in reader.read(columns, &piece.ranges)? {
                let batch = batch?;
                self.progress.advance(batch.num_rows() as u64)?;
                visit(batch)?;
            }
        }
        Ok(())
    }

    fn old_values(&self, columns: &[usize]) -> Result<RecordBatch> {
        let mut batches = Vec::new();
        let mut bytes = 0;
        self.read(&self.old, &self.old.schema, columns, |batch| {
            bytes += batch.get_array_memory_size();
            if bytes > MAX_VALUE_BYTES {
                bail!(
                    OverLimit,
                    "the values that come back take over 1 GiB, which is the limit.",
                    hint = "{USE_RESTORE}"
                );
            }
            batches.push(batch);
            Ok(())
        })?;
        Ok(concat_batches(&self.old.schema.arrow.project(columns)?.into(), &batches)?)
    }

    /// Pairs the rows that have no partner yet and agree in `columns`. Copies are paired only if `values` are given,
    /// and only where it makes no difference which is which.
    fn pair(
        &mut self,
        commits: &Commits,
        columns: &[usize],
        equality: &Equality,
        values: Option<&[u128]>,
    ) -> Result<()> {
        let prints = |side: &Side, schema: &Arc<Schema>| -> Result<Vec<(u128, u32)>> {
            let mut prints = Vec::new();
            self.read(side, schema, columns, |batch| {
                prints.extend(equality.prints_of_projection(&batch, columns)?);
                Ok(())
            })?;
            Ok(prints.into_iter().zip(0..).sorted_unstable().collect())
        };
        let mut is_taken = vec![false; self.old.rows() as usize];
        self.partners.iter().flatten().for_each(|&old| is_taken[old as usize] = true);
        let mut old = prints(&self.old, &commits.old().schema)?;
        old.retain(|(_, row)| !is_taken[*row as usize]);
        let mut new = prints(&self.new, &commits.now.schema)?;
        new.retain(|(_, row)| self.partners[*row as usize].is_none());
        let [old, new] = [&old, &new].map(|rows| rows.chunk_by(|one, next| one.0 == next.0));
        for (old, new) in old.merge_join_by(new, |old, new| old[0].0.cmp(&new[0].0)).filter_map(|groups| groups.both())
        {
            let is_sure = match values {
                Some(values) => new.len() >= old.len() || old.iter().map(|(_, row)| values[*row as usize]).all_equal(),
                None => old.len() == 1 && new.len() == 1,
            };
            for ((_, old), (_, new)) in old.iter().zip(new).filter(|_| is_sure) {
                self.partners[*new as usize] = Some(*old);
            }
        }
        Ok(())
    }

    /// Returns the updates that give the new rows their partners' `values`, and the number of rows that stay null.
    fn updates(
        &self,
        carriers: &[usize],
        whole: &[usize],
        values: &RecordBatch,
    ) -> Result<(Changes, RowPositions, u64)> {
        let schema = &self.new.schema;
        let mut changes = Changes::new(schema.arrow.clone(), Vec::new());
        let mut positions = RowPositions::default();
        let mut with_nulls = 0;
        let of_piece = |piece: &Piece| {
            let file = piece.file;
            piece.ranges.runs().to_vec().into_iter().flatten().map(move |position| Place { file, position })
        };
        let mut rows = self.new.filled_pieces().flat_map(of_piece).zip(&self.partners);
        self.read(&self.new, schema, &schema.all(), |batch| {
            // A file that a restore has brought back has values of its own.
            let has_value = |row: usize| whole.iter().any(|&column| batch.column(column).is_valid(row));
            let lacking =
                rows.by_ref().take(batch.num_rows()).enumerate().filter(|(row, _)| !has_value(*row)).collect_vec();
            let paired =
                lacking.iter().filter_map(|(row, (place, old))| Some((*row as u32, *place, (**old)?))).collect_vec();
            with_nulls += (lacking.len() - paired.len()) as u64;
            let before = take(&batch, &paired.iter().map(|(row, ..)| *row).collect_vec())?;
            let old = take(values, &paired.iter().map(|(.., old)| *old).collect_vec())?;
            let mut columns = before.columns().to_vec();
            for (&column, values) in carriers.iter().zip(old.columns()) {
                columns[column] = values.clone();
            }
            paired.iter().for_each(|(_, place, _)| positions.update(*place));
            changes.add_updates(before, batch_of(schema.arrow.clone(), columns, paired.len())?)
        })?;
        Ok((changes, positions, with_nulls))
    }
}
