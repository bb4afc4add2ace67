//! A function's arguments for some rows, and the loops that make its result from them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, PrimitiveArray, StringArray, make_array};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{
    ArrowNativeType, ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int32Type, Int64Type,
};
use datafusion::logical_expr::ColumnarValue;
use deltaglass_core::Result;

use crate::expr::spark::kernel::{check_bytes, each_row};
use crate::expr::spark::values::columns::column_of;
use crate::expr::spark::values::{Type, Value};

/// What a null among a function's arguments does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    GiveNull,
    AreValues,
}

pub struct Batch<'a> {
    pub args: &'a [ColumnarValue],
    pub rows: usize,
    pub nulls: Nulls,
    pub result: &'a Type,
    /// The function's row-by-row body.
    pub reference: &'a dyn Fn(&[Value]) -> Result<Value>,
}

/// An argument's values. A constant has only one, which every row reads.
pub struct Argument<T> {
    values: T,
    row_mask: usize,
}

impl<T: ArrowNativeType> Argument<ScalarBuffer<T>> {
    pub fn at(&self, row: usize) -> T {
        self.values[row & self.row_mask]
    }
}

impl Argument<StringArray> {
    pub fn at(&self, row: usize) -> &str {
        self.values.value(row & self.row_mask)
    }
}

impl Batch<'_> {
    pub fn row_by_row(&self) -> Result<ArrayRef> {
        let results = each_row(self.args, self.rows, self.reference)?;
        column_of(&Vec::from_iter(&results), &self.result.arrow())
    }

    /// Has the row-by-row body answer one row.
    pub fn reference_at(&self, row: usize) -> Result<Value> {
        let only = |argument: &ColumnarValue| match argument {
            ColumnarValue::Array(column) => ColumnarValue::Array(column.slice(row, 1)),
            constant => constant.clone(),
        };
        Ok(each_row(&Vec::from_iter(self.args.iter().map(only)), 1, self.reference)?.remove(0))
    }

    pub fn column(&self, at: usize) -> Result<ArrayRef> {
        Ok(self.args[at].to_array(self.rows)?)
    }

    fn argument<T>(&self, at: usize, read: impl FnOnce(&ArrayRef) -> Result<T>) -> Result<Argument<T>> {
        Ok(match &self.args[at] {
            ColumnarValue::Array(column) => Argument { values: read(column)?, row_mask: usize::MAX },
            ColumnarValue::Scalar(constant) => Argument { values: read(&constant.to_array()?)?, row_mask: 0 },
        })
    }

    /// Reads integers, dates or times.
    pub fn ints_at(&self, at: usize) -> Result<Argument<ScalarBuffer<i64>>> {
        self.argument(at, |column| Ok(cast(column, &DataType::Int64)?.as_primitive::<Int64Type>().values().clone()))
    }

    pub fn doubles_at(&self, at: usize) -> Result<Argument<ScalarBuffer<f64>>> {
        self.argument(at, |column| Ok(column.as_primitive::<Float64Type>().values().clone()))
    }

    pub fn digits_at(&self, at: usize) -> Result<Argument<ScalarBuffer<i128>>> {
        self.argument(at, |column| Ok(column.as_primitive::<Decimal128Type>().values().clone()))
    }

    pub fn texts_at(&self, at: usize) -> Result<Argument<StringArray>> {
        self.argument(at, |column| Ok(column.as_string().clone()))
    }

    /// The rows in which some argument is null.
    pub fn any_null(&self) -> Option<NullBuffer> {
        self.args.iter().fold(None, |nulls, argument| match argument {
            ColumnarValue::Array(column) => NullBuffer::union(nulls.as_ref(), column.logical_nulls().as_ref()),
            ColumnarValue::Scalar(constant) if constant.is_null() => Some(NullBuffer::new_null(self.rows)),
            ColumnarValue::Scalar(_) => nulls,
        })
    }

    /// The value of a row that has a null argument, or that the kernel has left.
    fn left_over(&self, row: usize, has_null: bool) -> Result<Value> {
        if has_null && self.nulls == Nulls::GiveNull { Ok(Value::Null) } else { self.reference_at(row) }
    }

    fn without(&self, null_rows: &[usize]) -> Option<NullBuffer> {
        let mut is_valid = (!null_rows.is_empty()).then(|| vec![true; self.rows])?;
        null_rows.iter().for_each(|&row| is_valid[row] = false);
        Some(is_valid.into())
    }

    /// `quick` gives `None` for a row that it leaves, and `native` converts the value that the row then gets.
    fn fixed<T: Default + Clone>(
        &self,
        mut quick: impl FnMut(usize) -> Option<T>,
        native: fn(&Value) -> T,
    ) -> Result<(Vec<T>, Option<NullBuffer>)> {
        let nulls = self.any_null();
        let mut values = vec![T::default(); self.rows];
        let mut null_rows = Vec::new();
        for (row, slot) in values.iter_mut().enumerate() {
            let has_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            match if has_null { None } else { quick(row) } {
                Some(value) => *slot = value,
                None => match self.left_over(row, has_null)? {
                    Value::Null => null_rows.push(row),
                    value => *slot = native(&value),
                },
            }
        }
        Ok((values, self.without(&null_rows)))
    }

    fn typed<T: ArrowPrimitiveType>(&self, (values, nulls): (Vec<T::Native>, Option<NullBuffer>)) -> Result<ArrayRef> {
        let data = PrimitiveArray::<T>::new(values.into(), nulls).into_data();
        Ok(make_array(data.into_builder().data_type(self.result.arrow()).build()?))
    }

    /// Makes integers, dates or times of 32 or 64 bits.
    pub fn ints(&self, mut quick: impl FnMut(usize) -> Option<i64>) -> Result<ArrayRef> {
        let is_narrow = self.result.arrow().primitive_width() == Some(4);
        let fits = |number: &i64| !is_narrow || i32::try_from(*number).is_ok();
        let (values, nulls) = self.fixed(|row| quick(row).filter(fits), Value::int)?;
        self.of_ints(values, nulls)
    }

    fn of_ints(&self, values: Vec<i64>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        match self.result.arrow().primitive_width() {
            Some(4) => self.typed::<Int32Type>((values.iter().map(|&number| number as i32).collect(), nulls)),
            _ => self.typed::<Int64Type>((values, nulls)),
        }
    }

    pub fn doubles(&self, quick: impl FnMut(usize) -> Option<f64>) -> Result<ArrayRef> {
        self.typed::<Float64Type>(self.fixed(quick, Value::float)?)
    }

    pub fn decimals(&self, mut quick: impl FnMut(usize) -> Option<i128>) -> Result<ArrayRef> {
        let limit = if let Type::Decimal(precision, _) = self.result { 10_u128.pow((*precision).into()) } else { 0 };
        self.typed::<Decimal128Type>(
            self.fixed(|row| quick(row).filter(|own| own.unsigned_abs() < limit), Value::digits)?,
        )
    }

    pub fn booleans(&self, quick: impl FnMut(usize) -> Option<bool>) -> Result<ArrayRef> {
        let (values, nulls) = self.fixed(quick, Value::is_true)?;
        Ok(Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(self.rows, |row| values[row]), nulls)))
    }

    /// `quick` appends a row's text. What it has appended to a row that it then leaves is dropped.
    pub fn texts(&self, mut quick: impl FnMut(usize, &mut String) -> Option<Text>) -> Result<ArrayRef> {
        let nulls = self.any_null();
        let mut all = String::with_capacity(16 * self.rows);
        let mut ends = Vec::with_capacity(self.rows + 1);
        let mut null_rows = Vec::new();
        ends.push(0);
        for row in 0..self.rows {
            let start = all.len();
            let has_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            match if has_null { None } else { quick(row, &mut all) } {
                Some(Text::Written) => {}
                Some(Text::Null) => null_rows.push(row),
                None => {
                    let value = self.left_over(row, has_null)?;
                    all.replace_range(start.., value.text());
                    null_rows.extend(value.is_null().then_some(row));
                }
            }
            check_bytes(all.len())?;
            ends.push(all.len() as i32);
        }
        let offsets = OffsetBuffer::new(ends.into());
        Ok(Arc::new(StringArray::try_new(offsets, all.into_bytes().into(), self.without(&null_rows))?))
    }
}

/// What a kernel has made of a row whose result is text.
pub enum Text {
    Written,
    Null,
}

pub fn written(text: &str, out: &mut String) -> Option<Text> {
    out.push_str(text);
    Some(Text::Written)
}
