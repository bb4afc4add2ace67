//! Spark's types. They say more than Arrow's: a variant is not text, and an interval knows its units.

use std::fmt;

use arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use deltaglass_core::model::{Column, ColumnType};
use deltaglass_core::types::{list_element, map_entries, type_name, utc_timestamp};
use itertools::Itertools;
use strum::{Display, EnumString};

use super::collations::Collation;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Type {
    Null,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    /// The numbers are the precision and the scale.
    Decimal(u8, u8),
    String,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    /// A time of day, with this many decimals of a second.
    Time(u8),
    /// A timestamp in nanoseconds, which only other engines write.
    Nanos {
        has_zone: bool,
    },
    /// An interval runs from its largest unit to its smallest.
    Interval(Unit, Unit),
    /// An interval that holds months, days and microseconds side by side.
    CalendarInterval,
    /// A string that is not compared byte by byte.
    Collated(Collation),
    Variant,
    Array(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Struct(Vec<Member>),
    /// A type that can be selected but not computed with, such as text in a language's collation.
    Opaque(String, DataType),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: String,
    pub kind: Type,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Display, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Member {
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self { name: name.into(), kind }
    }
}

impl Type {
    pub const DAY_TIME: Self = Self::Interval(Unit::Day, Unit::Second);
    pub const YEAR_MONTH: Self = Self::Interval(Unit::Year, Unit::Month);

    pub fn array(element: Self) -> Self {
        Self::Array(Box::new(element))
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(Box::new(key), Box::new(value))
    }

    pub fn is_integral(&self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integral() || self.is_floating() || matches!(self, Self::Decimal(..))
    }

    pub fn is_timestamp(&self) -> bool {
        matches!(self, Self::Timestamp | Self::TimestampNtz)
    }

    pub fn is_datetime(&self) -> bool {
        self.is_timestamp() || *self == Self::Date
    }

    pub fn is_in_nanos(&self) -> bool {
        matches!(self, Self::Nanos { .. })
    }

    pub fn is_in_months(&self) -> bool {
        matches!(self, Self::Interval(Unit::Year | Unit::Month, _))
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_))
    }

    /// An array's element, or a map's value.
    pub fn element(&self) -> Self {
        match self {
            Self::Array(inner) | Self::Map(_, inner) => Self::clone(inner),
            _ => Self::Null,
        }
    }

    pub fn key(&self) -> Self {
        if let Self::Map(key, _) = self { Self::clone(key) } else { Self::Null }
    }

    pub fn members(&self) -> &[Member] {
        if let Self::Struct(members) = self { members } else { &[] }
    }

    /// The first type, at any depth, that passes the test.
    pub fn find(&self, test: fn(&Self) -> bool) -> Option<&Self> {
        match self {
            _ if test(self) => Some(self),
            Self::Array(element) => element.find(test),
            Self::Map(key, value) => key.find(test).or_else(|| value.find(test)),
            other => other.members().iter().find_map(|member| member.kind.find(test)),
        }
    }

    /// Replaces the types, at any depth, for which `replacement` gives another.
    pub fn replaced(&self, replacement: fn(&Self) -> Option<Self>) -> Self {
        if let Some(other) = replacement(self) {
            return other;
        }
        match self {
            Self::Array(element) => Self::array(element.replaced(replacement)),
            Self::Map(key, value) => Self::map(key.replaced(replacement), value.replaced(replacement)),
            Self::Struct(members) => {
                Self::Struct(members.iter().map(|own| Member::new(&own.name, own.kind.replaced(replacement))).collect())
            }
            other => other.clone(),
        }
    }

    pub fn arrow(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Byte => DataType::Int8,
            Self::Short => DataType::Int16,
            Self::Int => DataType::Int32,
            Self::Long => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, scale.cast_signed()),
            Self::String | Self::Collated(_) | Self::Variant | Self::Nanos { .. } => DataType::Utf8,
            Self::Time(_) => DataType::Time64(TimeUnit::Microsecond),
            Self::CalendarInterval => DataType::Struct(
                ["months", "days", "micros"].map(|name| Field::new(name, DataType::Int64, true)).to_vec().into(),
            ),
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp => utc_timestamp(),
            Self::TimestampNtz => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Interval(..) if self.is_in_months() => DataType::Interval(IntervalUnit::YearMonth),
            Self::Interval(..) => DataType::Duration(TimeUnit::Microsecond),
            Self::Array(element) => DataType::List(list_element(element.arrow())),
            Self::Map(key, value) => DataType::Map(map_entries(key.arrow(), value.arrow()), false),
            Self::Struct(members) => DataType::Struct(
                members.iter().map(|member| Field::new(&member.name, member.kind.arrow(), true)).collect(),
            ),
            Self::Opaque(_, data_type) => data_type.clone(),
        }
    }

    pub fn of_arrow(data_type: &DataType) -> Self {
        use Type::*;
        let simple =
            [Null, Boolean, Byte, Short, Int, Long, Float, Double, String, Binary, Date, Timestamp, TimestampNtz];
        match data_type {
            DataType::Decimal128(precision, scale @ 0..) => Decimal(*precision, scale.cast_unsigned()),
            DataType::List(element) => Self::array(Self::of_arrow(element.data_type())),
            DataType::Map(entries, _) => match Self::of_arrow(entries.data_type()).members() {
                [key, value] => Self::map(key.kind.clone(), value.kind.clone()),
                _ => Opaque(type_name(data_type), data_type.clone()),
            },
            DataType::Struct(fields) => Struct(
                fields.iter().map(|field| Member::new(field.name(), Self::of_arrow(field.data_type()))).collect(),
            ),
            _ => {
                let known = simple.into_iter().find(|kind| kind.arrow() == *data_type);
                known.unwrap_or_else(|| Opaque(type_name(data_type), data_type.clone()))
            }
        }
    }

    pub fn of_column(column: &Column) -> Self {
        let plain = Self::of_kind(&column.kind);
        match (column.collation(), column.declared_type()) {
            (Some(name), _) => match Collation::named(name).filter(|_| plain == Self::String) {
                Some(collation) => Self::Collated(Collation { is_declared: true, ..collation }),
                None => Self::Opaque(format!("{plain} collate {name}"), plain.arrow()),
            },
            // Padding is honoured only for a whole column.
            (_, Some(declared)) if plain.is_nested() && declared.replace("varchar(", "").contains("char(") => {
                Self::Opaque(declared.into(), plain.arrow())
            }
            _ => plain,
        }
    }

    fn of_kind(kind: &ColumnType) -> Self {
        match kind {
            ColumnType::Simple(data_type) => Self::of_arrow(data_type),
            ColumnType::RowId | ColumnType::RowCommitVersion => Self::of_arrow(&kind.arrow()),
            ColumnType::Variant | ColumnType::VariantBytes => Self::Variant,
            ColumnType::AsText(_) => Self::String,
            ColumnType::Nanos(nanos) => {
                Self::Nanos { has_zone: matches!(nanos.stored(), DataType::Timestamp(_, Some(_))) }
            }
            ColumnType::Array(element) => Self::array(Self::of_kind(element)),
            ColumnType::Map(key, value) => Self::map(Self::of_kind(key), Self::of_kind(value)),
            ColumnType::Struct(columns) => {
                Self::Struct(columns.iter().map(|column| Member::new(&column.name, Self::of_column(column))).collect())
            }
            ColumnType::Named(name, _) | ColumnType::Unknown(name) => {
                let units: Vec<Unit> = name.split(' ').filter_map(|word| word.parse().ok()).collect();
                match (units.first(), units.last()) {
                    (Some(first), Some(last)) if Self::Interval(*first, *last).arrow() == kind.arrow() => {
                        Self::Interval(*first, *last)
                    }
                    _ => Self::Opaque(name.clone(), kind.arrow()),
                }
            }
        }
    }

    pub fn char_length(column: &Column) -> Option<usize> {
        column.declared_type()?.strip_prefix("char(")?.strip_suffix(')')?.parse().ok()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Byte => out.write_str("tinyint"),
            Self::Short => out.write_str("smallint"),
            Self::Int => out.write_str("int"),
            Self::Long => out.write_str("bigint"),
            Self::Nanos { has_zone: true } => out.write_str("timestamp_nanos"),
            Self::Nanos { has_zone: false } => out.write_str("timestamp_nanos_ntz"),
            Self::Variant => out.write_str("variant"),
            Self::Time(decimals) => write!(out, "time({decimals})"),
            Self::CalendarInterval => out.write_str("interval"),
            Self::Collated(collation) => write!(out, "string collate {collation}"),
            Self::Interval(first, last) if first == last => write!(out, "interval {first}"),
            Self::Interval(first, last) => write!(out, "interval {first} to {last}"),
            Self::Array(element) => write!(out, "array<{element}>"),
            Self::Map(key, value) => write!(out, "map<{key},{value}>"),
            Self::Struct(members) => {
                let mut members = members.iter().map(|member| format!("{}:{}", member.name, member.kind));
                write!(out, "struct<{}>", members.join(","))
            }
            Self::Opaque(name, _) => out.write_str(name),
            other => out.write_str(&type_name(&other.arrow())),
        }
    }
}
