//! Turns a column as a file stores it into the column that the table's schema describes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StringArray, StructArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Fields, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType};
use hashbrown::HashMap;
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;
use parquet_variant_compute::{VariantArray, unshred_variant};
use parquet_variant_json::VariantToJson;

use super::text::{Cells, Nulls};
use crate::delta::schema::{self, Column, Kind, Mapping};
use crate::delta::{Result, bail};

/// Where each column is among a file's fields, if it is there.
pub fn locate<'a>(
    columns: impl IntoIterator<Item = &'a Column>,
    fields: &Fields,
    mapping: Mapping,
) -> Vec<Option<usize>> {
    let numbered = fields.iter().enumerate().rev();
    let id_of = |field: &Field| field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok();
    let ids: HashMap<i64, usize> = numbered.clone().filter_map(|(at, field)| Some((id_of(field)?, at))).collect();
    let names: HashMap<&str, usize> = numbered.map(|(at, field)| (field.name().as_str(), at)).collect();
    let in_any_case = |name: &str| fields.iter().position(|field| schema::same_name(field.name(), name));
    let find = |column: &Column| match (column.physical.as_deref()?, column.id) {
        (_, Some(id)) if mapping == Mapping::Id => ids.get(&id).copied(),
        (name, _) => names.get(name).copied().or_else(|| in_any_case(name)),
    };
    columns.into_iter().map(find).collect()
}

pub fn conform(stored: &ArrayRef, kind: &Kind, mapping: Mapping) -> Result<ArrayRef> {
    if stored.logical_null_count() == stored.len() {
        return Ok(new_null_array(&kind.arrow(), stored.len()));
    }
    let nulls = stored.nulls().cloned();
    Ok(match (kind, stored.data_type()) {
        (Kind::Simple(wanted), _) => widen(stored, wanted)?,
        (Kind::AsText(inner), _) => as_text(&conform(stored, inner, mapping)?)?,
        (Kind::Variant, DataType::Struct(_)) => {
            let variants = unshred_variant(&VariantArray::try_new(stored)?)?;
            let json = |row| variants.is_valid(row).then(|| variants.try_value(row)?.to_json_string()).transpose();
            Arc::new((0..stored.len()).map(json).collect::<Result<StringArray, _>>()?)
        }
        (Kind::Struct(columns), DataType::Struct(fields)) => {
            let children = columns.iter().zip(locate(columns, fields, mapping)).map(|(column, at)| match at {
                Some(at) => conform(stored.as_struct().column(at), &column.kind, mapping),
                None => Ok(new_null_array(&column.kind.arrow(), stored.len())),
            });
            let children = children.collect::<Result<_>>()?;
            Arc::new(StructArray::try_new_with_length(schema::fields(columns), children, nulls, stored.len())?)
        }
        (Kind::Array(element), DataType::List(_)) => {
            let list = stored.as_list::<i32>();
            let items = conform(list.values(), element, mapping)?;
            Arc::new(ListArray::try_new(schema::list_element(element.arrow()), list.offsets().clone(), items, nulls)?)
        }
        (Kind::Map(key, value), DataType::Map(..)) => {
            let map = stored.as_map();
            let halves = vec![conform(map.keys(), key, mapping)?, conform(map.values(), value, mapping)?];
            let entries = StructArray::try_new(schema::map_entry_fields(key.arrow(), value.arrow()), halves, None)?;
            let field = schema::map_entries(key.arrow(), value.arrow());
            Arc::new(MapArray::try_new(field, map.offsets().clone(), entries, nulls, false)?)
        }
        (_, found) => bail!("it holds {}, where the schema says {kind}", schema::type_name(found)),
    })
}

pub fn as_text(values: &ArrayRef) -> Result<ArrayRef> {
    let cells = Cells::new(values, Nulls::Written)?;
    Ok(Arc::new((0..values.len()).map(|row| cells.text(row)).collect::<StringArray>()))
}

/// A cast that fails on a value that does not fit, where Arrow's default gives null.
pub fn strict_cast(values: &dyn Array, wanted: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(values, wanted, &CastOptions { safe: false, ..CastOptions::default() })?)
}

/// Only conversions that keep every value are made: anything else would show wrong rows.
fn widen(stored: &ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let found = stored.data_type();
    let keeps_values = match (found, wanted) {
        _ if found == wanted => return Ok(stored.clone()),
        (Timestamp(TimeUnit::Nanosecond, _), Timestamp(_, zone)) => {
            let nanos = stored.as_primitive::<TimestampNanosecondType>();
            let micros = nanos.unary::<_, TimestampMicrosecondType>(|nanos| nanos.div_euclid(1000));
            return Ok(Arc::new(micros.with_timezone_opt(zone.clone())));
        }
        (Timestamp(_, zone), Timestamp(_, wanted_zone)) => {
            let micros = strict_cast(stored, &Timestamp(TimeUnit::Microsecond, zone.clone()))?;
            let micros = micros.as_primitive::<TimestampMicrosecondType>().clone();
            return Ok(Arc::new(micros.with_timezone_opt(wanted_zone.clone())));
        }
        (Date32, Timestamp(_, None)) | (Float16 | Float32, Float32 | Float64) => true,
        (Binary | Utf8 | FixedSizeBinary(_), Binary) | (Binary, Utf8) => true,
        (Decimal32(_, from) | Decimal64(_, from) | Decimal128(_, from) | Decimal256(_, from), Decimal128(_, to)) => {
            from <= to
        }
        (Int8 | Int16 | Int32, Float64) => true,
        (_, Int8 | Int16 | Int32 | Int64 | Decimal128(..)) => found.is_integer(),
        _ => false,
    };
    if !keeps_values {
        bail!("it holds {}, where the schema says {}", schema::type_name(found), schema::type_name(wanted));
    }
    strict_cast(stored, wanted)
}
