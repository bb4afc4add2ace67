//! Delta's types as Arrow's, and their names.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};

pub const MAP_ENTRIES: &str = "key_value";

pub fn list_element(element: DataType) -> FieldRef {
    Arc::new(Field::new("element", element, true))
}

pub fn map_entry_fields(key: DataType, value: DataType) -> Fields {
    vec![Field::new("key", key, false), Field::new("value", value, true)].into()
}

pub fn map_entries(key: DataType, value: DataType) -> FieldRef {
    Arc::new(Field::new(MAP_ENTRIES, DataType::Struct(map_entry_fields(key, value)), false))
}

pub fn variant_fields() -> Fields {
    ["value", "metadata"].into_iter().map(|name| Field::new(name, DataType::Binary, false)).collect()
}

pub fn utc_timestamp() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

pub fn simple_types() -> [(&'static str, DataType); 13] {
    [
        ("string", DataType::Utf8),
        ("long", DataType::Int64),
        ("integer", DataType::Int32),
        ("short", DataType::Int16),
        ("byte", DataType::Int8),
        ("float", DataType::Float32),
        ("double", DataType::Float64),
        ("boolean", DataType::Boolean),
        ("binary", DataType::Binary),
        ("date", DataType::Date32),
        ("timestamp", utc_timestamp()),
        ("timestamp_ntz", DataType::Timestamp(TimeUnit::Microsecond, None)),
        ("void", DataType::Null),
    ]
}

/// Delta's name for an Arrow type, or Arrow's where Delta has none.
pub fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Interval(_) | DataType::Duration(_) => "interval".into(),
        DataType::Time32(_) | DataType::Time64(_) => "time".into(),
        DataType::BinaryView | DataType::LargeBinary => "binary".into(),
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            format!("decimal({precision},{scale})")
        }
        DataType::Struct(_) => "struct".into(),
        DataType::Map(..) => "map".into(),
        DataType::List(element) => format!("array<{}>", type_name(element.data_type())),
        DataType::Utf8View | DataType::LargeUtf8 => "string".into(),
        DataType::Timestamp(_, zone) => if zone.is_some() { "timestamp" } else { "timestamp_ntz" }.into(),
        _ if let Some((name, _)) = simple_types().into_iter().find(|(_, known)| known == data_type) => name.into(),
        _ => data_type.to_string().to_lowercase(),
    }
}
