//! Variants, shredded or not, as JSON text or in their binary encoding.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray, StructArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use deltaglass_core::{Result, types};
use deltaglass_sql::expr::spark::float_text;
use parquet_variant::Variant;
use parquet_variant_compute::{VariantArray, unshred_variant};
use parquet_variant_json::VariantToJson;

/// A variant that stores no value at all reads as this encoded null.
const ENCODED_NULL: &[u8] = &[0];

/// Puts shredded parts back into the encoding. A variant that has none keeps its bytes.
pub fn variants_as_bytes(stored: &ArrayRef) -> Result<ArrayRef> {
    let variants = unshred_variant(&VariantArray::try_new(stored)?)?;
    let values = cast(variants.value_column(), &DataType::Binary)?;
    let values = values.as_binary::<i32>().iter().map(|value| value.unwrap_or(ENCODED_NULL));
    let columns =
        vec![Arc::new(BinaryArray::from_iter_values(values)), cast(variants.metadata_column(), &DataType::Binary)?];
    Ok(Arc::new(StructArray::try_new(types::variant_fields(), columns, variants.nulls().cloned())?))
}

pub fn variants_as_json(stored: &ArrayRef) -> Result<ArrayRef> {
    let variants = unshred_variant(&VariantArray::try_new(stored)?)?;
    let json = |row| variants.is_valid(row).then(|| variant_as_json(&variants.try_value(row)?)).transpose();
    Ok(Arc::new((0..stored.len()).map(json).collect::<Result<StringArray>>()?))
}

/// The library would write the double 100.0 as the integer 100.
fn variant_as_json(variant: &Variant<'_, '_>) -> Result<String> {
    let number = |text: String, is_finite: bool| if is_finite { text } else { format!("\"{text}\"") };
    Ok(match variant {
        Variant::Float(float) => number(float_text(*float), float.is_finite()),
        Variant::Double(double) => number(float_text(*double), double.is_finite()),
        Variant::List(items) => {
            let items: Vec<String> = items.iter().map(|item| variant_as_json(&item)).collect::<Result<_>>()?;
            format!("[{}]", items.join(","))
        }
        Variant::Object(members) => {
            let mut texts = Vec::new();
            for (key, item) in members.iter() {
                texts.push(format!("{}:{}", serde_json::to_string(key)?, variant_as_json(&item)?));
            }
            format!("{{{}}}", texts.join(","))
        }
        other => other.to_json_string()?,
    })
}
