//! Describes the sampled values of one column.

use std::hash::Hash;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use deltaglass_core::model::time::DAY;
use deltaglass_core::{Result, words};
use hashbrown::HashMap;

use super::{ColumnFigures, Family, Figure};

/// A column with no more distinct values than this, all short, is a column of categories.
pub const MAX_CATEGORIES: usize = 64;
const MAX_CATEGORY_BYTES: usize = 80;

/// Converts numbers, and times as milliseconds. Returns `None` for any other type.
pub fn numbers(values: &ArrayRef) -> Result<Option<Float64Array>> {
    let scale = match values.data_type() {
        DataType::Date32 => DAY as f64,
        DataType::Timestamp(..) => 0.001,
        number if number.is_numeric() => return Ok(Some(cast(values, &DataType::Float64)?.as_primitive().clone())),
        _ => return Ok(None),
    };
    let wholes = cast(values, &DataType::Int64)?;
    Ok(Some(wholes.as_primitive::<Int64Type>().unary::<_, Float64Type>(|whole| whole as f64 * scale)))
}

pub fn describe(values: &ArrayRef, family: Family, figures: &mut ColumnFigures) -> Result<()> {
    figures.values = (values.len() - values.logical_null_count()) as f64;
    if figures.values == 0.0 {
        return Ok(());
    }
    if family.is_number()
        && let Some(numbers) = numbers(values)?
    {
        describe_numbers(&Vec::from_iter(numbers.iter().flatten()), figures);
    } else if matches!(family, Family::Text | Family::Boolean) {
        let texts = cast(values, &DataType::Utf8)?;
        let counts = counts(texts.as_string::<i32>().iter().flatten());
        describe_categories(&counts, figures);
        if family == Family::Text {
            describe_spelling(&counts, figures);
        }
    }
    Ok(())
}

/// Returns each value with its share, if the values are categories.
pub fn categories(values: &ArrayRef, family: Family) -> Result<Option<Vec<(String, f64)>>> {
    let mut figures = ColumnFigures::default();
    describe(values, family, &mut figures)?;
    Ok(figures.categories)
}

fn counts<T: Hash + Eq>(values: impl Iterator<Item = T>) -> HashMap<T, u32> {
    let mut counts = HashMap::new();
    for value in values {
        *counts.entry(value).or_default() += 1;
    }
    counts
}

fn describe_numbers(numbers: &[f64], figures: &mut ColumnFigures) {
    let share =
        |test: fn(f64) -> bool| numbers.iter().filter(|number| test(**number)).count() as f64 / numbers.len() as f64;
    figures.set(Figure::Zeros, share(|number| number == 0.0));
    figures.set(Figure::Negatives, share(|number| number < 0.0));
    figures.set(Figure::Fractions, share(|number| number.is_finite() && number.fract() != 0.0));
    figures.set(Figure::NotFinite, share(|number| !number.is_finite()));
    let finite = || numbers.iter().filter(|number| number.is_finite());
    figures.set(Figure::Mean, finite().sum::<f64>() / finite().count() as f64);
    let counts = counts(numbers.iter().map(|number| number.to_bits()));
    if let Some((bits, count)) = counts.into_iter().max_by_key(|&(bits, count)| (count, bits)) {
        figures.set(Figure::Commonest, f64::from(count) / numbers.len() as f64);
        figures.commonest = (count > 1).then(|| f64::from_bits(bits).to_string());
    }
}

fn describe_categories(counts: &HashMap<&str, u32>, figures: &mut ColumnFigures) {
    let values = figures.values;
    figures.set(Figure::Distinct, counts.len() as f64);
    if let Some((text, &count)) = counts.iter().max_by_key(|&(text, count)| (count, text)) {
        figures.set(Figure::Commonest, f64::from(count) / values);
        figures.commonest = (count > 1).then(|| words::clipped(text, MAX_CATEGORY_BYTES).into());
    }
    if counts.len() <= MAX_CATEGORIES && counts.keys().all(|text| text.len() <= MAX_CATEGORY_BYTES) {
        let category = |(text, count): (&&str, &u32)| (text.to_string(), f64::from(*count) / values);
        figures.categories = Some(counts.iter().map(category).collect());
    }
}

fn describe_spelling(counts: &HashMap<&str, u32>, figures: &mut ColumnFigures) {
    let values = figures.values;
    let mean = |measure: &dyn Fn(&str) -> f64| {
        counts.iter().map(|(text, count)| measure(text) * f64::from(*count)).sum::<f64>() / values
    };
    let share = |test: fn(&str) -> bool| mean(&|text| f64::from(test(text)));
    figures.set(Figure::MeanLength, mean(&|text| text.chars().count() as f64));
    figures.set(Figure::Empty, share(str::is_empty));
    figures.set(Figure::Padded, share(|text| text.trim().len() != text.len()));
    figures
        .set(Figure::LowerCase, share(|text| !text.contains(char::is_uppercase) && text.contains(char::is_lowercase)));
    figures
        .set(Figure::UpperCase, share(|text| !text.contains(char::is_lowercase) && text.contains(char::is_uppercase)));
    figures.set(Figure::NotAscii, share(|text| !text.is_ascii()));
}
