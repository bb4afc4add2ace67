//! A table's columns: their logical names and types, and where a data file keeps each.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, IntervalUnit, SchemaRef, TimeUnit};
use serde_json::{Map, Value};

use super::field_keys::{COLUMN_ID, GENERATION, IDENTITY_STEP, PHYSICAL_NAME};
use super::nanos::Nanos;
use super::text_types::{self, COLLATIONS, DECLARED_TYPE, TextType};
use crate::types::{list_element, map_entries, simple_types, type_name, variant_fields};
use crate::{Error, Result, bail, error, words};

pub const MAX_DEPTH: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnMapping {
    None,
    Name,
    Id,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ColumnType {
    Simple(DataType),
    /// An interval or a geospatial type, whose name says more than its Arrow type does.
    Named(String, DataType),
    /// A variant that is shown as JSON text.
    Variant,
    /// A variant in its binary encoding, unshredded, as it is copied to another file.
    VariantBytes,
    /// A time in nanoseconds. It is shown as text, since SQL counts time in microseconds.
    Nanos(Nanos),
    /// The hidden columns of row tracking. Where a file stores no value, its `add` implies one.
    RowId,
    RowCommitVersion,
    Struct(Vec<Column>),
    Array(Box<ColumnType>),
    Map(Box<ColumnType>, Box<ColumnType>),
    /// A value that is read as the inner type and shown as text, to compare it with a column of an unrelated type.
    AsText(Box<ColumnType>),
    Unknown(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub name: String,
    pub kind: ColumnType,
    pub nullable: bool,
    pub is_partition: bool,
    /// The name in data files, statistics and partition values. A column with `None` reads as all nulls.
    pub physical: Option<String>,
    pub id: Option<i64>,
    pub metadata: Map<String, Value>,
}

#[derive(Debug, PartialEq)]
pub struct Schema {
    pub columns: Vec<Column>,
    pub mapping: ColumnMapping,
    pub arrow: SchemaRef,
}

impl Schema {
    pub fn new(columns: Vec<Column>, mapping: ColumnMapping) -> Self {
        Self { arrow: Arc::new(arrow::datatypes::Schema::new(fields(&columns))), columns, mapping }
    }

    pub fn parse(text: &str, partition_columns: &[String], mapping: ColumnMapping) -> Result<Self> {
        let json: Value = serde_json::from_str(text).map_err(|cause| match cause.to_string() {
            cause if cause.contains("recursion limit") => too_deep(),
            cause => error!(Corrupt, "the table's schema is not valid JSON: {cause}."),
        })?;
        let ColumnType::Struct(mut columns) = ColumnType::parse(&json, mapping, 0)? else {
            bail!(Corrupt, "the table's schema is not a struct.");
        };
        for name in partition_columns {
            let Ok(at) = find_name(name, columns.iter().map(|column| column.name.as_str())) else {
                bail!(Corrupt, "the partition column `{name}` is not in the table's schema.");
            };
            columns[at].is_partition = true;
        }
        Ok(Self::new(columns, mapping))
    }

    /// Returns the position of a column, ignoring letter case.
    pub fn find(&self, name: &str) -> Result<usize> {
        find_name(name, self.columns.iter().map(|column| column.name.as_str()))
    }

    pub fn all(&self) -> Vec<usize> {
        (0..self.columns.len()).collect()
    }

    pub fn with_columns(&self, extra: impl IntoIterator<Item = Column>) -> Self {
        Self::new(self.columns.iter().cloned().chain(extra).collect(), self.mapping)
    }

    /// The columns that data files hold.
    pub fn stored(&self) -> Vec<usize> {
        self.all().into_iter().filter(|&index| !self.columns[index].is_partition).collect()
    }

    pub fn has(&self, test: &dyn Fn(&ColumnType) -> bool) -> bool {
        self.columns.iter().any(|column| column.kind.has(test))
    }
}

pub fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && a.to_lowercase() == b.to_lowercase())
}

/// Returns the position of `name`, preferring an exact match. The error suggests the nearest name.
pub fn find_name<'a>(name: &str, names: impl Iterator<Item = &'a str> + Clone) -> Result<usize> {
    if let Some(exact) = names.clone().position(|known| known == name) {
        return Ok(exact);
    }
    let alike: Vec<(usize, &str)> = names.clone().enumerate().filter(|(_, known)| same_name(known, name)).collect();
    match alike[..] {
        [] => Err(unknown_name("column", name, names)),
        [(_, first), .., (_, last)] if first != last => {
            bail!(Invalid, "`{name}` could mean `{first}` or `{last}`.", hint = "Spell it as the table does.")
        }
        [(at, _), ..] => Ok(at),
    }
}

pub fn unknown_name<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let hint = words::nearest(name, known).map(|near| format!("Did you mean `{near}`?"));
    Error { hint, ..error!(Invalid, "there is no {noun} `{name}`.") }
}

fn too_deep() -> Error {
    error!(OverLimit, "the table's schema is nested more than {MAX_DEPTH} deep, which is deltaglass's limit.")
}

impl Column {
    fn parse(json: &Value, mapping: ColumnMapping, depth: usize) -> Result<Self> {
        let Some(name) = json["name"].as_str() else { bail!(Corrupt, "a column in the table's schema has no name.") };
        let metadata = &json["metadata"];
        let id = if mapping == ColumnMapping::None { None } else { metadata[COLUMN_ID].as_i64() };
        let physical = match (mapping, metadata[PHYSICAL_NAME].as_str()) {
            (ColumnMapping::None, _) => name,
            (_, Some(physical)) if mapping == ColumnMapping::Name || id.is_some() => physical,
            _ => bail!(Corrupt, "column mapping is on, but the schema does not say where column `{name}` is stored."),
        };
        let kind = ColumnType::parse(&json["type"], mapping, depth)?;
        let mut metadata = metadata.as_object().cloned().unwrap_or_default();
        text_types::add_metadata(name, &json["type"], &mut metadata);
        Ok(Self {
            name: name.to_owned(),
            kind,
            nullable: json["nullable"] != false,
            is_partition: false,
            physical: Some(physical.to_owned()),
            id,
            metadata,
        })
    }

    /// Makes a column that is stored under its own name, whatever the table's column mapping.
    pub fn plain(name: &str, kind: ColumnType) -> Self {
        let physical = Some(name.to_owned());
        Self { name: name.into(), kind, nullable: true, is_partition: false, physical, id: None, metadata: Map::new() }
    }

    pub fn physical_name(&self) -> &str {
        self.physical.as_deref().unwrap_or(&self.name)
    }

    /// Delta stores `char` and `varchar` as strings, and keeps the declared type in the metadata.
    pub fn declared_type(&self) -> Option<&str> {
        self.text(DECLARED_TYPE)
    }

    /// Returns the text under one of the [keys](super::field_keys) of its metadata.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.metadata.get(key)?.as_str()
    }

    /// Whether the table computes its values, where a statement gives none.
    pub fn is_computed(&self) -> bool {
        self.text(GENERATION).is_some() || self.identity_step().is_some()
    }

    /// Returns `None` unless it is an identity column.
    pub fn identity_step(&self) -> Option<i64> {
        self.metadata.get(IDENTITY_STEP)?.as_i64().filter(|step| *step != 0)
    }

    /// Returns a non-default collation of the column, or of its elements, keys or values.
    pub fn collation(&self) -> Option<&str> {
        let noted = self.metadata.get(COLLATIONS)?.as_object()?.values().filter_map(Value::as_str);
        // A provider comes first, and a version may follow.
        noted.map(|name| name.split('.').nth(1).unwrap_or(name)).find(|name| !text_types::is_binary(name))
    }
}

/// Every field is nullable, since some writers ignore `nullable: false`, and a diff pads missing columns.
pub fn fields(columns: &[Column]) -> Fields {
    columns.iter().map(|column| Field::new(&column.name, column.kind.arrow(), true)).collect()
}

pub fn canonical_type_name(name: &str) -> &str {
    match name {
        "null" => "void",
        "timestamp_ltz" => "timestamp",
        "decimal" => "decimal(10,0)",
        _ if name.starts_with("string ") && TextType::parse(name).is_some_and(|text| text.is_plain()) => "string",
        _ => name,
    }
}

fn named_type(name: &str) -> Option<DataType> {
    let words: Vec<&str> = name.split([' ', '(']).collect();
    match words[..] {
        ["interval", "year" | "month", ..] => Some(DataType::Interval(IntervalUnit::YearMonth)),
        ["interval", "day" | "hour" | "minute" | "second", ..] => Some(DataType::Duration(TimeUnit::Microsecond)),
        ["geometry" | "geography", ..] => Some(DataType::Binary),
        _ => None,
    }
}

impl ColumnType {
    fn parse(json: &Value, mapping: ColumnMapping, depth: usize) -> Result<Self> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let inner = |key: &str| Self::parse(&json[key], mapping, depth + 1).map(Box::new);
        Ok(match (json.as_str(), json["type"].as_str(), json["fields"].as_array()) {
            (Some(name), ..) => Self::named(canonical_type_name(name)),
            (_, Some("struct"), Some(fields)) => Self::Struct(
                fields.iter().map(|field| Column::parse(field, mapping, depth + 1)).collect::<Result<_>>()?,
            ),
            (_, Some("array"), _) => Self::Array(inner("elementType")?),
            (_, Some("map"), _) => Self::Map(inner("keyType")?, inner("valueType")?),
            // Column mapping stops at a user-defined type, such as a vector.
            (_, Some("udt"), _) => Self::parse(&json["sqlType"], ColumnMapping::None, depth + 1)?,
            _ => Self::Unknown(words::clipped(&json.to_string(), 60).into()),
        })
    }

    fn named(name: &str) -> Self {
        let decimal = || {
            let (precision, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
            let precision: u8 = precision.trim().parse().ok()?;
            let scale: i8 = scale.trim().parse().ok()?;
            ((1..=38).contains(&precision) && scale <= precision as i8)
                .then_some(DataType::Decimal128(precision, scale))
        };
        let simple = simple_types().into_iter().find(|(known, _)| *known == name).map(|(_, data_type)| data_type);
        match simple.or_else(decimal) {
            Some(data_type) => Self::Simple(data_type),
            None if TextType::parse(name).is_some() => Self::Simple(DataType::Utf8),
            None if name == "variant" => Self::Variant,
            None if let Some(nanos) = Nanos::named(name) => Self::Nanos(nanos),
            None if let Some(data_type) = named_type(name) => Self::Named(name.to_owned(), data_type),
            None => Self::Unknown(name.to_owned()),
        }
    }

    pub fn is_void(&self) -> bool {
        *self == Self::Simple(DataType::Null)
    }

    /// Whether deltaglass can store this kind, leaving aside the kinds inside it.
    pub fn is_writable(&self) -> bool {
        match self {
            Self::Simple(_) | Self::Named(..) | Self::VariantBytes | Self::RowId | Self::RowCommitVersion => true,
            // A void can be left out only where something else still says which rows are null.
            Self::Struct(columns) => columns.iter().any(|column| !column.kind.is_void()),
            Self::Array(element) => !element.is_void(),
            Self::Map(key, value) => !key.is_void() && !value.is_void(),
            Self::Variant | Self::Nanos(_) | Self::AsText(_) | Self::Unknown(_) => false,
        }
    }

    pub fn arrow(&self) -> DataType {
        match self {
            Self::Simple(data_type) | Self::Named(_, data_type) => data_type.clone(),
            Self::Variant | Self::Nanos(_) | Self::AsText(_) => DataType::Utf8,
            Self::VariantBytes => DataType::Struct(variant_fields()),
            Self::RowId | Self::RowCommitVersion => DataType::Int64,
            Self::Struct(columns) => DataType::Struct(fields(columns)),
            Self::Array(element) => DataType::List(list_element(element.arrow())),
            Self::Map(key, value) => DataType::Map(map_entries(key.arrow(), value.arrow()), false),
            Self::Unknown(_) => DataType::Null,
        }
    }

    pub fn has(&self, test: &dyn Fn(&ColumnType) -> bool) -> bool {
        test(self)
            || match self {
                Self::Struct(columns) => columns.iter().any(|column| column.kind.has(test)),
                Self::Array(inner) | Self::AsText(inner) => inner.has(test),
                Self::Map(key, value) => key.has(test) || value.has(test),
                _ => false,
            }
    }

    /// The fields of a struct, also one inside an array or a map's values.
    pub fn children(&self) -> &[Column] {
        match self {
            Self::Struct(columns) => columns,
            Self::Array(inner) | Self::Map(_, inner) => inner.children(),
            _ => &[],
        }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variant | Self::VariantBytes => out.write_str("variant"),
            Self::Nanos(nanos) => out.write_str(nanos.name()),
            Self::Array(element) => write!(out, "array<{element}>"),
            Self::Map(key, value) => write!(out, "map<{key}, {value}>"),
            Self::Named(name, _) | Self::Unknown(name) => out.write_str(name),
            Self::Struct(_) => out.write_str("struct"),
            Self::Simple(_) | Self::AsText(_) | Self::RowId | Self::RowCommitVersion => {
                out.write_str(&type_name(&self.arrow()))
            }
        }
    }
}
