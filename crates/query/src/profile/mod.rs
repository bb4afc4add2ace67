//! Profiles columns: the nulls, distinct values, range, median and distribution of each. Every figure is exact.

mod numbers;
mod tally;
mod texts;

use std::num::NonZeroU64;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{cast, is_null, nullif};
use arrow::datatypes::{DataType, Field, Float64Type, Schema};
use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::model::{Column, ColumnType, Quantity};
use deltaglass_core::types::type_name;
use deltaglass_core::{Progress, Result};
use deltaglass_table::Snapshot;
use rayon::prelude::*;

use crate::rows::file::check_type;
use crate::rows::spool::ScratchFile;
use crate::rows::{Pager, RowSource, Visit};
use numbers::Numbers;
use texts::Texts;

const TOP_VALUES: usize = 12;
/// The columns share this much memory for the values that wait to be sorted.
const MEMORY: usize = 80 << 20;
/// Batches are gathered up to this size, so that sharing their columns among the cores pays.
const GATHERED_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Profile {
    /// A struct's field has a dotted name.
    pub name: String,
    pub kind: String,
    pub rows: u64,
    pub nulls: u64,
    /// This field and those below are computed only for numbers, times, booleans and plain text.
    pub distinct: Option<u64>,
    pub min: Option<Value>,
    pub max: Option<Value>,
    /// Only numbers and times have a median.
    pub median: Option<Value>,
    /// Only a numeric column that has a value has a sum.
    pub sum: Option<Quantity>,
    /// The most common values with their counts, in descending order.
    pub top: Vec<(Value, u64)>,
    /// The counts in equal bins from the least finite value to the greatest. It is empty where `top` says more.
    pub histogram: Vec<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Value {
    pub text: String,
    pub json: String,
}

impl Value {
    /// Takes the first value of an array.
    fn of(array: &dyn Array) -> Result<Self> {
        let cells = Cells::new(array, Nulls::Written)?;
        let mut json = String::new();
        cells.json(0, &mut json)?;
        Ok(Self { text: cells.text(0)?.unwrap_or_default(), json })
    }
}

impl Profile {
    /// Nulls do not count.
    pub fn mean(&self) -> Option<Quantity> {
        Some(self.sum?.divided(NonZeroU64::new(self.rows - self.nulls)?))
    }

    pub fn null_share(&self) -> f64 {
        self.nulls as f64 / self.rows.max(1) as f64
    }
}

/// Whether a struct is profiled as one column, or field by field.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Structs {
    Whole,
    ByField,
}

/// Profiles every column and struct field of the rows that pass a condition.
pub fn of_version(snapshot: &Snapshot, condition: Option<&str>, progress: &Progress) -> Result<Vec<Profile>> {
    let schema = snapshot.readable_schema()?;
    schema.columns.iter().try_for_each(check_type)?;
    of_rows(&Pager::matching(snapshot, condition, u64::MAX, progress)?, &schema.columns, progress)
}

/// `columns` are the table's, if the rows are a table's. They say what the Arrow types cannot.
pub fn of_rows(source: &dyn RowSource, columns: &[Column], progress: &Progress) -> Result<Vec<Profile>> {
    let leaves = leaves(&source.stream_schema(), columns, Structs::ByField);
    profile(leaves, source.stream_count(), &|visit| source.stream(0..source.count(), progress, visit), progress)
}

pub fn of_column(snapshot: &Snapshot, condition: Option<&str>, name: &str, progress: &Progress) -> Result<Profile> {
    let schema = snapshot.readable_schema()?;
    let at = schema.find(name)?;
    let pager = Pager::matching(snapshot, condition, u64::MAX, progress)?;
    let leaves = leaves(&schema.arrow.project(&[at])?, &schema.columns[at..=at], Structs::Whole);
    let stream = |visit: Visit<'_>| pager.read(0..pager.count(), &[at], progress, visit);
    Ok(profile(leaves, pager.count(), &stream, progress)?.remove(0))
}

enum Values {
    Numbers(Numbers),
    Texts(Texts),
    Uncounted,
}

struct Leaf {
    /// The position of the column, and then of each field on the way down.
    path: Vec<usize>,
    profile: Profile,
    values: Values,
}

fn leaves(schema: &Schema, columns: &[Column], structs: Structs) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    for (at, field) in schema.fields().iter().enumerate() {
        add_leaves(field, columns.get(at), field.name().clone(), vec![at], structs, &mut leaves);
    }
    leaves
}

fn add_leaves(
    field: &Field,
    column: Option<&Column>,
    name: String,
    path: Vec<usize>,
    structs: Structs,
    leaves: &mut Vec<Leaf>,
) {
    if let DataType::Struct(fields) = field.data_type()
        && structs == Structs::ByField
        && !fields.is_empty()
    {
        for (at, inner) in fields.iter().enumerate() {
            let column = column.and_then(|column| column.kind.children().get(at));
            let path = [&path[..], &[at]].concat();
            add_leaves(inner, column, format!("{name}.{}", inner.name()), path, structs, leaves);
        }
        return;
    }
    // The bytes of a variant or of collated text say neither which values are equal nor which is greater.
    let is_opaque = column.is_some_and(|column| column.collation().is_some() || column.kind == ColumnType::Variant);
    let values = match field.data_type() {
        _ if is_opaque => Values::Uncounted,
        text if text.is_string() => Values::Texts(Texts::default()),
        other => Numbers::new(other).map_or(Values::Uncounted, Values::Numbers),
    };
    let kind = column.map_or_else(|| type_name(field.data_type()), |column| column.kind.to_string());
    leaves.push(Leaf { path, profile: Profile { name, kind, ..Profile::default() }, values });
}

impl Leaf {
    fn values_in(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        let mut values = batch.column(self.path[0]).clone();
        for &at in &self.path[1..] {
            // A field of a null struct is null, whatever is stored for it.
            values = nullif(values.as_struct().column(at), &is_null(&values)?)?;
        }
        Ok(values)
    }

    fn add(&mut self, batch: &RecordBatch, room: &tally::Room<'_>) -> Result<()> {
        let values = self.values_in(batch)?;
        self.profile.rows += values.len() as u64;
        self.profile.nulls += values.logical_null_count() as u64;
        match &mut self.values {
            Values::Numbers(numbers) => numbers.add(&values, room),
            Values::Texts(texts) => texts.add(&values, room),
            Values::Uncounted => Ok(()),
        }
    }
}

/// `stream` gives the rows. It is called again if a common text was first met too late to be remembered.
fn profile(
    mut leaves: Vec<Leaf>,
    rows: u64,
    stream: &dyn Fn(Visit<'_>) -> Result<()>,
    progress: &Progress,
) -> Result<Vec<Profile>> {
    let room = tally::Room { bytes: MEMORY / leaves.len().max(1), scratch: ScratchFile::default(), progress };
    progress.begin("Reading the columns", rows);
    let mut gathered = Vec::new();
    let mut gathered_bytes = 0;
    let mut add_all = |batches: Vec<RecordBatch>| {
        leaves.par_iter_mut().try_for_each(|leaf| batches.iter().try_for_each(|batch| leaf.add(batch, &room)))
    };
    stream(&mut |batch| {
        progress.advance(batch.num_rows() as u64)?;
        gathered_bytes += batch.get_array_memory_size();
        gathered.push(batch);
        if gathered_bytes < GATHERED_BYTES {
            return Ok(());
        }
        gathered_bytes = 0;
        add_all(std::mem::take(&mut gathered))
    })?;
    add_all(gathered)?;

    progress.begin("Counting the values", leaves.len() as u64);
    leaves.par_iter_mut().with_max_len(1).try_for_each(|leaf| {
        match &mut leaf.values {
            Values::Numbers(numbers) => numbers.finish(&mut leaf.profile, &room)?,
            Values::Texts(texts) => texts.finish(&mut leaf.profile, &room)?,
            Values::Uncounted => {}
        }
        progress.advance(1)
    })?;
    name_common_texts(&mut leaves, stream, progress)?;
    Ok(leaves.into_iter().map(|leaf| leaf.profile).collect())
}

fn name_common_texts(leaves: &mut [Leaf], stream: &dyn Fn(Visit<'_>) -> Result<()>, progress: &Progress) -> Result<()> {
    let lacks_text = |leaf: &Leaf| matches!(&leaf.values, Values::Texts(texts) if texts.lacks_text());
    if leaves.iter().any(lacks_text) {
        stream(&mut |batch| {
            for leaf in leaves.iter_mut().filter(|leaf| lacks_text(leaf)) {
                let values = leaf.values_in(&batch)?;
                if let Values::Texts(texts) = &mut leaf.values {
                    texts.look_for_text(&values)?;
                }
            }
            progress.check()
        })?;
    }
    for leaf in leaves {
        if let Values::Texts(texts) = &leaf.values {
            leaf.profile.top = texts.top()?;
        }
    }
    Ok(())
}

/// Keeps the commonest keys. Of equally common ones, the first stay.
#[derive(Default)]
struct Commonest(Vec<(i128, u64)>);

impl Commonest {
    fn add(&mut self, key: i128, count: u64) {
        if self.0.len() < TOP_VALUES || self.0[TOP_VALUES - 1].1 < count {
            let rank = self.0.partition_point(|(_, commoner)| *commoner >= count);
            self.0.insert(rank, (key, count));
            self.0.truncate(TOP_VALUES);
        }
    }
}

/// Converts each finite number, date or time to a float, paired with its row.
pub fn finite_numbers(values: &ArrayRef) -> Result<Vec<(usize, f64)>> {
    let numbers = match values.data_type() {
        data_type if data_type.is_numeric() => values.clone(),
        data_type if data_type.is_temporal() => cast(values, &DataType::Int64)?,
        _ => return Ok(Vec::new()),
    };
    let numbers = cast(&numbers, &DataType::Float64)?;
    let numbered = numbers.as_primitive::<Float64Type>().iter().enumerate();
    Ok(numbered.filter_map(|(row, number)| Some((row, number.filter(|number| number.is_finite())?))).collect())
}
