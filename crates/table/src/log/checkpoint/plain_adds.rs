//! Takes the `add` rows that make up nearly all of a checkpoint straight from its columns.
//!
//! A row with anything unusual is left to the JSON reader, which decides what is valid and reports every error.

use arrow::array::{Array, AsArray, BooleanArray, Int64Array, StringArray, StringViewArray, StructArray};
use deltaglass_core::model::text::{Cells, Nulls};

use super::shares::field_at;
use crate::log::actions::{Counted, FileAction, RawJson, records_in};

pub struct PlainAdds<'a> {
    /// A plain row has a value in every required column, and in no forbidden one.
    required: [&'a dyn Array; 3],
    forbidden: Vec<&'a dyn Array>,
    path: &'a StringArray,
    size: &'a Int64Array,
    partition: Cells<'a>,
    data_change: &'a BooleanArray,
    stats: Option<&'a StringViewArray>,
    /// The `stats_parsed` column and its `numRecords` field.
    typed: Option<(&'a dyn Array, &'a Int64Array)>,
    /// The `baseRowId` and `defaultRowCommitVersion` columns.
    fresh_ids: [Option<&'a Int64Array>; 2],
}

impl<'a> PlainAdds<'a> {
    /// Returns `None` if the columns do not have their usual types.
    pub fn of(rows: &'a StructArray) -> Option<Self> {
        let add = field_at(rows, ["add"])?.as_struct_opt()?;
        let field = |name| field_at(add, [name]);
        let others = rows.fields().iter().zip(rows.columns()).filter(|(field, _)| field.name() != "add");
        let others = others.map(|(_, column)| column.as_ref()).chain(field("deletionVector"));
        let path = field("path")?.as_string_opt()?;
        let size = field("size")?.as_primitive_opt()?;
        let mut stats = None;
        if let Some(text) = field("stats") {
            stats = Some(text.as_string_view_opt()?);
        }
        let mut typed = None;
        if let Some(records) = field_at(add, ["stats_parsed", "numRecords"]) {
            typed = Some((field("stats_parsed")?, records.as_primitive_opt()?));
        }
        let mut fresh_ids = [None; 2];
        for (slot, name) in fresh_ids.iter_mut().zip(["baseRowId", "defaultRowCommitVersion"]) {
            if let Some(numbers) = field(name) {
                *slot = Some(numbers.as_primitive_opt()?);
            }
        }
        Some(Self {
            fresh_ids,
            required: [add, path, size],
            forbidden: others.filter(|column| column.logical_null_count() < column.len()).collect(),
            path,
            size,
            partition: Cells::new(field("partitionValues")?, Nulls::Omitted).ok()?,
            data_change: field("dataChange")?.as_boolean_opt()?,
            stats,
            typed,
        })
    }

    /// Returns `None` if the row is not plain. `partition` is a buffer for the JSON of its partition values.
    pub fn action<'b>(&'b self, row: usize, partition: &'b mut String) -> Option<FileAction<'b>> {
        let is_present = |column: &&dyn Array| column.is_valid(row);
        if !self.required.iter().all(is_present) || self.forbidden.iter().any(is_present) || self.partition.is_null(row)
        {
            return None;
        }
        let mut typed_records = None;
        if let Some((_, records)) = self.typed.filter(|(typed, records)| typed.is_valid(row) && records.is_valid(row)) {
            typed_records = Some(records.value(row).try_into().ok()?);
        }
        let records = self.stats.filter(|stats| stats.is_valid(row)).and_then(|stats| records_in(stats.value(row)));
        partition.clear();
        self.partition.json(row, partition).ok()?;
        let [base_row_id, default_row_commit_version] = self
            .fresh_ids
            .map(|numbers| numbers.filter(|numbers| numbers.is_valid(row)).map(|numbers| numbers.value(row)));
        Some(FileAction {
            base_row_id,
            default_row_commit_version,
            path: self.path.value(row).into(),
            size: Some(self.size.value(row).try_into().ok()?),
            partition_values: Some(RawJson(partition)),
            data_change: self.data_change.is_valid(row).then(|| self.data_change.value(row)),
            stats_parsed: Some(Counted { num_records: records.or(typed_records) }),
            ..FileAction::default()
        })
    }
}
