//! Turns a column as a file stores it into the column that the table's schema describes.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BinaryViewArray, ByteView, ListArray, MapArray, RecordBatch, StringArray,
    StructArray, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{
    DataType, Date32Type, Field, Fields, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType,
};
use deltaglass_core::model::schema::{self, ColumnMapping};
use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::model::{Column, ColumnType};
use deltaglass_core::{Error, Result, error, types};
use deltaglass_table::store::footer::INT96_ZONE;
use hashbrown::{HashMap, HashSet};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use super::calendar::{self, Calendar};
use super::variants::{variants_as_bytes, variants_as_json};

/// Finds the position of each of a table's or a struct's columns among a file's fields.
pub fn locate(columns: &[Column], fields: &Fields, mapping: ColumnMapping) -> Vec<Option<usize>> {
    let numbered = fields.iter().enumerate().rev();
    let id_of = |field: &Field| field.metadata().get(PARQUET_FIELD_ID_META_KEY)?.parse().ok();
    let ids: HashMap<i64, usize> = numbered.clone().filter_map(|(at, field)| Some((id_of(field)?, at))).collect();
    let names: HashMap<&str, usize> = numbered.map(|(at, field)| (field.name().as_str(), at)).collect();
    // A field whose name matches one column exactly must not also match another that differs only in letter case.
    let claimed: HashSet<&str> = columns.iter().filter_map(|column| column.physical.as_deref()).collect();
    let unclaimed = fields.iter().enumerate().rev().filter(|(_, field)| !claimed.contains(&**field.name()));
    let lowered: HashMap<String, usize> = unclaimed.map(|(at, field)| (field.name().to_lowercase(), at)).collect();
    let in_any_case = |name: &str| lowered.get(&name.to_lowercase()).copied();
    let find = |column: &Column| match (column.physical.as_deref()?, column.id) {
        (_, Some(id)) if mapping == ColumnMapping::Id => ids.get(&id).copied(),
        (name, _) => names.get(name).copied().or_else(|| in_any_case(name)),
    };
    columns.iter().map(find).collect()
}

pub struct Text {
    pub values: ArrayRef,
    pub is_lossy: bool,
}

impl Text {
    pub fn decode(views: &ArrayRef) -> Result<Self> {
        let bytes = match views.as_binary_view_opt().and_then(copied_out) {
            Some(bytes) => bytes,
            None => cast(views, &DataType::Binary)?.as_binary().clone(),
        };
        if let Ok(text) = StringArray::try_from_binary(bytes.clone()) {
            return Ok(Self { values: Arc::new(text), is_lossy: false });
        }
        let text: StringArray = bytes.iter().map(|value| value.map(String::from_utf8_lossy)).collect();
        Ok(Self { values: Arc::new(text), is_lossy: true })
    }

    pub fn warning(column: &str) -> String {
        format!(
            "Column `{column}` holds text that is not UTF-8. It is shown, compared and exported with \u{fffd} for the \
             bytes that do not fit."
        )
    }
}

/// Does what Arrow's cast does, several times as quickly for short values. Returns `None` if they are too long.
fn copied_out(views: &BinaryViewArray) -> Option<BinaryArray> {
    /// A view holds a value of up to this many bytes itself, after its length.
    const INLINE: usize = 12;
    let total: usize = views.views().iter().map(|&view| view as u32 as usize).sum();
    i32::try_from(total).ok()?;
    let mut bytes = vec![0; total + INLINE];
    let mut ends = vec![0; views.len() + 1];
    let mut end = 0;
    for (&view, slot) in views.views().iter().zip(&mut ends[1..]) {
        let length = view as u32 as usize;
        if length <= INLINE {
            // A copy of one fixed size is quickest, and the next value overwrites the surplus.
            bytes[end..end + INLINE].copy_from_slice(&view.to_le_bytes()[4..]);
        } else {
            let ByteView { buffer_index, offset, .. } = ByteView::from(view);
            bytes[end..end + length]
                .copy_from_slice(&views.data_buffers()[buffer_index as usize][offset as usize..][..length]);
        }
        end += length;
        *slot = end as i32;
    }
    bytes.truncate(total);
    BinaryArray::try_new(OffsetBuffer::new(ends.into()), bytes.into(), views.nulls().cloned()).ok()
}

pub struct Conformer {
    mapping: ColumnMapping,
    calendar: Calendar,
    /// Whether bytes that are not UTF-8 have been replaced.
    pub met_bad_text: bool,
}

impl Conformer {
    pub fn new(mapping: ColumnMapping, calendar: Calendar) -> Self {
        Self { mapping, calendar, met_bad_text: false }
    }

    pub fn conform(&mut self, stored: &ArrayRef, kind: &ColumnType) -> Result<ArrayRef> {
        if stored.logical_null_count() == stored.len() {
            return Ok(new_null_array(&kind.arrow(), stored.len()));
        }
        let nulls = stored.nulls().cloned();
        Ok(match (kind, stored.data_type()) {
            (ColumnType::Simple(DataType::Utf8), DataType::BinaryView) => {
                let text = Text::decode(stored)?;
                self.met_bad_text |= text.is_lossy;
                text.values
            }
            (ColumnType::Simple(wanted) | ColumnType::Named(_, wanted), _) => widen(&self.rebased(stored)?, wanted)?,
            (ColumnType::AsText(inner), _) => as_text(&self.conform(stored, inner)?)?,
            (ColumnType::Nanos(nanos), _) => nanos.texts(&widen(stored, &nanos.stored())?),
            (ColumnType::Variant, DataType::Struct(_)) => variants_as_json(stored)?,
            (ColumnType::VariantBytes, DataType::Struct(_)) => variants_as_bytes(stored)?,
            (ColumnType::RowId | ColumnType::RowCommitVersion, _) => widen(stored, &DataType::Int64)?,
            (ColumnType::Struct(columns), DataType::Struct(fields)) => {
                let mut children = Vec::new();
                for (column, at) in columns.iter().zip(locate(columns, fields, self.mapping)) {
                    children.push(match at {
                        Some(at) => self.conform(stored.as_struct().column(at), &column.kind)?,
                        None => new_null_array(&column.kind.arrow(), stored.len()),
                    });
                }
                Arc::new(StructArray::try_new_with_length(schema::fields(columns), children, nulls, stored.len())?)
            }
            (ColumnType::Array(element), DataType::List(_)) => {
                let list = stored.as_list::<i32>();
                let items = self.conform(&used_items(list.values(), list.offsets()), element)?;
                let field = types::list_element(element.arrow());
                Arc::new(ListArray::try_new(field, from_zero(list.offsets()), items, nulls)?)
            }
            (ColumnType::Map(key, value), DataType::Map(..)) => {
                let map = stored.as_map();
                let keys = self.conform(&used_items(map.keys(), map.offsets()), key)?;
                let values = self.conform(&used_items(map.values(), map.offsets()), value)?;
                let fields = types::map_entry_fields(key.arrow(), value.arrow());
                let entries = StructArray::try_new(fields, vec![keys, values], None)?;
                let field = types::map_entries(key.arrow(), value.arrow());
                Arc::new(MapArray::try_new(field, from_zero(map.offsets()), entries, nulls, false)?)
            }
            (_, found) => return Err(mismatch(found, &kind.to_string())),
        })
    }

    /// Converts dates and times to the proleptic Gregorian calendar, if the file has them in Spark's legacy one.
    fn rebased(&self, stored: &ArrayRef) -> Result<ArrayRef> {
        let calendar = &self.calendar;
        let unknown = || error!(Unsupported, "an old date cannot be converted from Spark's legacy calendar.");
        match stored.data_type() {
            DataType::Date32 if calendar.is_legacy => {
                let rebase = |days: i32| calendar::rebase_days(days.into()).and_then(|days| days.try_into().ok());
                let days = stored.as_primitive::<Date32Type>();
                Ok(Arc::new(days.try_unary::<_, Date32Type, _>(|days| rebase(days).ok_or_else(unknown))?))
            }
            // Spark never rebases a timestamp without a zone, or writes one in nanoseconds.
            DataType::Timestamp(TimeUnit::Millisecond | TimeUnit::Microsecond, Some(zone)) => {
                if !(if &**zone == INT96_ZONE { calendar.is_legacy_int96 } else { calendar.is_legacy }) {
                    return Ok(stored.clone());
                }
                let micros = widen(stored, &types::utc_timestamp())?;
                let rebase = |micros| calendar.rebase_micros(micros).ok_or_else(unknown);
                let micros = micros.as_primitive::<TimestampMicrosecondType>();
                Ok(Arc::new(micros.try_unary::<_, TimestampMicrosecondType, _>(rebase)?.with_timezone("UTC")))
            }
            _ => Ok(stored.clone()),
        }
    }
}

/// A slice of a list still holds the items of all rows.
pub fn used_items(items: &dyn Array, offsets: &[i32]) -> ArrayRef {
    let first = offsets[0] as usize;
    items.slice(first, offsets[offsets.len() - 1] as usize - first)
}

fn from_zero(offsets: &OffsetBuffer<i32>) -> OffsetBuffer<i32> {
    if offsets[0] == 0 { offsets.clone() } else { OffsetBuffer::from_lengths(offsets.lengths()) }
}

pub fn as_text(values: &ArrayRef) -> Result<ArrayRef> {
    let cells = Cells::new(values, Nulls::Written)?;
    Ok(Arc::new((0..values.len()).map(|row| cells.text(row)).collect::<Result<StringArray>>()?))
}

/// A row's values as text.
pub type Texts = Vec<Option<String>>;

pub fn texts(batch: &RecordBatch) -> Result<Vec<Texts>> {
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for column in batch.columns() {
        for (row, text) in rows.iter_mut().zip(as_text(column)?.as_string::<i32>()) {
            row.push(text.map(String::from));
        }
    }
    Ok(rows)
}

/// A cast that fails on a value that does not fit, where Arrow's default gives null.
pub fn strict_cast(values: &dyn Array, wanted: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(values, wanted, &CastOptions { safe: false, ..CastOptions::default() })?)
}

fn mismatch(found: &DataType, wanted: &str) -> Error {
    let found = if *found == DataType::BinaryView { "text or bytes".into() } else { types::type_name(found) };
    error!(Corrupt, "it holds {found}, where the schema says {wanted}")
}

/// Only conversions that keep every value are made: anything else would show wrong rows.
fn widen(stored: &ArrayRef, wanted: &DataType) -> Result<ArrayRef> {
    use DataType::*;
    let found = stored.data_type();
    let unfit = |cause: Error| error!(Corrupt, "a value does not fit the schema's type: {}", cause.message);
    let keeps_values = match (found, wanted) {
        _ if found == wanted => return Ok(stored.clone()),
        (Timestamp(TimeUnit::Nanosecond, _), Timestamp(TimeUnit::Nanosecond, zone)) => {
            let nanos = stored.as_primitive::<TimestampNanosecondType>().clone();
            return Ok(Arc::new(nanos.with_timezone_opt(zone.clone())));
        }
        // INT96 has lost its nanoseconds by now, and the protocol allows no coarser unit.
        (_, Timestamp(TimeUnit::Nanosecond, _)) => return Err(mismatch(found, "a time in nanoseconds")),
        (Timestamp(TimeUnit::Nanosecond, _), Timestamp(_, zone)) => {
            let nanos = stored.as_primitive::<TimestampNanosecondType>();
            let micros = nanos.unary::<_, TimestampMicrosecondType>(|nanos| nanos.div_euclid(1000));
            return Ok(Arc::new(micros.with_timezone_opt(zone.clone())));
        }
        (Timestamp(_, zone), Timestamp(_, wanted_zone)) => {
            let micros = strict_cast(stored, &Timestamp(TimeUnit::Microsecond, zone.clone())).map_err(unfit)?;
            let micros = micros.as_primitive::<TimestampMicrosecondType>().clone();
            return Ok(Arc::new(micros.with_timezone_opt(wanted_zone.clone())));
        }
        (Date32, Timestamp(_, None)) => {
            let to_micros = |days: i32| i64::from(days).checked_mul(deltaglass_core::model::civil::DAY_MICROS);
            let too_far = || error!(Corrupt, "a date lies beyond the range of timestamps");
            let days = stored.as_primitive::<Date32Type>();
            let micros =
                days.try_unary::<_, TimestampMicrosecondType, _>(|days| to_micros(days).ok_or_else(too_far))?;
            return Ok(Arc::new(micros));
        }
        (Float16 | Float32, Float32 | Float64) | (BinaryView | FixedSizeBinary(_), Binary) => true,
        (Decimal32(_, from) | Decimal64(_, from) | Decimal128(_, from) | Decimal256(_, from), Decimal128(_, to)) => {
            from <= to
        }
        (Int8 | Int16 | Int32, Float64) | (Int32, Interval(_)) | (Int64, Duration(_)) => true,
        (_, Int8 | Int16 | Int32 | Int64 | Decimal128(..)) => found.is_integer(),
        _ => false,
    };
    if !keeps_values {
        return Err(mismatch(found, &types::type_name(wanted)));
    }
    strict_cast(stored, wanted).map_err(unfit)
}
