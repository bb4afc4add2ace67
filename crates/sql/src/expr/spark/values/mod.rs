//! Spark's types, single values of them, and how those are read, written and converted.

pub mod casts;
pub mod coercion;
pub mod collations;
pub mod columns;
pub mod decimals;
pub mod display;
pub mod intervals;
pub mod json;
pub mod logged;
pub mod nanos;
pub mod times;
mod types;
pub mod variants;

use std::cmp::Ordering;

use deltaglass_core::{Error, Result, error};

pub use types::{Member, Type, Unit};

/// A value without its type. Whoever holds one knows its [`Type`].
#[derive(Debug, Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// An integer, a date in days, a time in microseconds, or an interval in months or microseconds.
    Int(i64),
    Float(f64),
    /// A decimal's digits, without the point.
    Decimal(i128),
    /// A string, a variant as JSON, or a time in nanoseconds.
    Text(String),
    Bytes(Vec<u8>),
    /// An array's elements, a struct's fields, or a calendar interval's months, days and microseconds.
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
}

/// Accessors such as `int` and `text` give zero or an empty value for a null.
impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn int(&self) -> i64 {
        if let Self::Int(number) = self { *number } else { 0 }
    }

    pub fn float(&self) -> f64 {
        if let Self::Float(number) = self { *number } else { 0.0 }
    }

    pub fn digits(&self) -> i128 {
        if let Self::Decimal(digits) = self { *digits } else { self.int().into() }
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { self.text().as_bytes() }
    }

    pub fn items(&self) -> &[Value] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Value, Value)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    pub fn map_get(&self, key: &Value) -> Option<&Value> {
        self.entries().iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    /// Estimates the bytes that the value takes in memory.
    pub fn byte_size(&self) -> usize {
        let inside = match self {
            Self::List(items) => items.iter().map(Self::byte_size).sum(),
            Self::Map(entries) => entries.iter().map(|(key, value)| key.byte_size() + value.byte_size()).sum(),
            other => other.bytes().len(),
        };
        size_of::<Self>() + inside
    }

    /// Checks that a number fits its type, and rounds a `float` to single precision.
    pub fn fitted(self, kind: &Type) -> Result<Self> {
        let fits = match (&self, kind) {
            (Self::Int(number), Type::Byte) => i8::try_from(*number).is_ok(),
            (Self::Int(number), Type::Short) => i16::try_from(*number).is_ok(),
            (Self::Int(number), Type::Int | Type::Date | Type::Interval(Unit::Year | Unit::Month, _)) => {
                i32::try_from(*number).is_ok()
            }
            (Self::Decimal(digits), Type::Decimal(precision, _)) => decimals::fits(*digits, *precision),
            (Self::Float(number), Type::Float) => return Ok(Self::Float(f64::from(*number as f32))),
            _ => true,
        };
        if fits { Ok(self) } else { Err(overflow(kind)) }
    }
}

pub fn overflow(kind: &Type) -> Error {
    error!(
        Invalid,
        "arithmetic overflow: a result does not fit the type {kind}.",
        hint = "Use a wider type, or TRY_CAST, try_add and the like to get null."
    )
}

/// Values sort as in Spark: null first, NaN last, and the two zeros together.
impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Int(left), Self::Int(right)) => left.cmp(right),
            (Self::Float(left), Self::Float(right)) => {
                left.partial_cmp(right).unwrap_or(left.is_nan().cmp(&right.is_nan()))
            }
            (Self::Decimal(left), Self::Decimal(right)) => left.cmp(right),
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Bytes(left), Self::Bytes(right)) => left.cmp(right),
            (Self::List(left), Self::List(right)) => left.cmp(right),
            (Self::Map(left), Self::Map(right)) => left.cmp(right),
            _ => other.is_null().cmp(&self.is_null()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

macro_rules! value_from {
    ($($source:ty => $variant:ident),+) => {
        $(impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        })+
    };
}

value_from!(bool => Bool, i64 => Int, u32 => Int, f64 => Float, i128 => Decimal, String => Text, &str => Text);
value_from!(Vec<u8> => Bytes, Vec<Value> => List, Vec<(Value, Value)> => Map);

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(count as i64)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
