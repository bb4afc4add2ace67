//! Parquet's bounds leave NaN out. To Spark it is the greatest number, so by them it would skip rows that match.

use arrow::array::{ArrayData, Float32Array, Float64Array};
use arrow::datatypes::{DataType, Schema};
use deltaglass_core::Result;
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::Type;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::properties::{EnabledStatistics, WriterPropertiesBuilder};

/// Returns, for each Parquet leaf column of the values, whether it may hold NaN.
pub fn nan_by_leaf(values: &ArrayData) -> Vec<bool> {
    match values.data_type() {
        DataType::Float32 => vec![Float32Array::from(values.clone()).values().iter().any(|value| value.is_nan())],
        DataType::Float64 => vec![Float64Array::from(values.clone()).values().iter().any(|value| value.is_nan())],
        _ if values.child_data().is_empty() => vec![false],
        _ => values.child_data().iter().flat_map(nan_by_leaf).collect(),
    }
}

/// Drops the chunk's row group statistics and its page statistics.
pub fn drop_bounds(chunk: &mut ColumnCloseResult) -> Result<()> {
    chunk.metadata = chunk.metadata.clone().into_builder().clear_statistics().build()?;
    chunk.column_index = None;
    Ok(())
}

/// Turns off the statistics of all float columns, for a writer that does not check its values for NaN.
pub fn without_float_bounds(
    mut properties: WriterPropertiesBuilder,
    schema: &Schema,
) -> Result<WriterPropertiesBuilder> {
    for leaf in ArrowSchemaConverter::new().convert(schema)?.columns() {
        if matches!(leaf.physical_type(), Type::FLOAT | Type::DOUBLE) {
            properties = properties.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
        }
    }
    Ok(properties)
}
