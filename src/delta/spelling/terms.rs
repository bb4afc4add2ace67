//! The values of a condition in the DataFusion dialect, as Spark SQL that gives the same values.
//!
//! `None` means that Spark may give another value, or that nobody has checked.

use arrow::compute::kernels::cast_utils::string_to_datetime;
use arrow::datatypes::DataType;
use chrono::{NaiveDate, Utc};

use crate::delta::expr::Dialect;
use crate::delta::model::schema::{Column, Kind};
use crate::words;

/// Past this many digits, Spark rounds a decimal.
const MAX_DIGITS: u32 = 38;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    Null,
    Boolean,
    /// Of up to 32 bits.
    Integer,
    Long,
    Decimal {
        whole: u32,
        scale: u32,
    },
    Float,
    Double,
    Text,
    Date,
    Timestamp,
    TimestampNtz,
    /// It can only be tested for null.
    Opaque,
}

impl Type {
    pub fn of(column: &Column) -> Self {
        // Spark pads these, or compares them by a collation.
        let declared = column.declared_type();
        if declared.is_some_and(|declared| declared.starts_with("char")) || column.metadata.contains_key("__COLLATIONS")
        {
            return Self::Opaque;
        }
        let Kind::Simple(data_type) = &column.kind else { return Self::Opaque };
        match data_type {
            DataType::Boolean => Self::Boolean,
            DataType::Int8 | DataType::Int16 | DataType::Int32 => Self::Integer,
            DataType::Int64 => Self::Long,
            DataType::Decimal128(precision, scale @ 0..) => {
                let scale = u32::from(scale.unsigned_abs());
                Self::Decimal { whole: u32::from(*precision).saturating_sub(scale), scale }
            }
            DataType::Float32 => Self::Float,
            DataType::Float64 => Self::Double,
            DataType::Utf8 => Self::Text,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(_, Some(_)) => Self::Timestamp,
            DataType::Timestamp(_, None) => Self::TimestampNtz,
            _ => Self::Opaque,
        }
    }

    /// Before and after the point, for a number that is exact.
    fn digits(self) -> Option<(u32, u32)> {
        match self {
            Self::Integer => Some((10, 0)),
            Self::Long => Some((20, 0)),
            Self::Decimal { whole, scale } => Some((whole, scale)),
            _ => None,
        }
    }

    fn is_integer(self) -> bool {
        matches!(self, Self::Integer | Self::Long)
    }

    pub fn is_number(self) -> bool {
        self.digits().is_some() || matches!(self, Self::Float | Self::Double)
    }

    fn decimal(whole: u32, scale: u32) -> Option<Self> {
        (whole + scale <= MAX_DIGITS).then_some(Self::Decimal { whole, scale })
    }

    /// Whether both engines compare the two alike.
    pub fn meets(self, other: Self) -> bool {
        match (self.digits(), other.digits()) {
            (Some(own), Some(others)) => Self::decimal(own.0.max(others.0), own.1.max(others.1)).is_some(),
            _ if self == Self::Opaque || other == Self::Opaque => false,
            _ => self == other || self == Self::Null || other == Self::Null || (self.is_number() && other.is_number()),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Term {
    pub sql: String,
    pub of_type: Type,
    /// The value of a literal.
    pub literal: Option<String>,
}

impl Term {
    pub fn new(sql: impl Into<String>, of_type: Type) -> Self {
        Self { sql: sql.into(), of_type, literal: None }
    }

    pub fn text(text: &str) -> Self {
        Self { literal: Some(text.into()), ..Self::new(super::text(text, Dialect::Spark), Type::Text) }
    }

    /// With an exponent it would be a double in Spark.
    pub fn number(typed: &str) -> Option<Self> {
        let plain = words::without_exponent(typed)?;
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let of_type = match plain.parse::<i64>() {
            Ok(value) if i32::try_from(value).is_ok() => Type::Integer,
            Ok(_) => Type::Long,
            Err(_) => Type::decimal(whole.len() as u32, fraction.len() as u32)?,
        };
        Some(Self { literal: Some(plain.clone()), ..Self::new(plain, of_type) })
    }

    /// A literal as the date or time that it is compared with. Spark would go by its session's zone, and we by UTC.
    pub fn beside(self, other: Type) -> Option<Self> {
        let Some(typed) = self.literal.as_deref().filter(|_| matches!(self.of_type, Type::Text | Type::Date)) else {
            return Some(self);
        };
        let time = || {
            let time = string_to_datetime(&Utc, typed).ok()?;
            (time.timestamp_subsec_nanos() % 1000 == 0).then(|| time.format("%Y-%m-%d %H:%M:%S%.f"))
        };
        let sql = match other {
            Type::Date => format!("DATE '{}'", NaiveDate::parse_from_str(typed, "%Y-%m-%d").ok()?),
            Type::Timestamp => format!("TIMESTAMP '{}Z'", time()?),
            Type::TimestampNtz => format!("TIMESTAMP_NTZ '{}'", time()?),
            _ => return Some(self),
        };
        let literal = self.literal.filter(|_| other == Type::Date);
        Some(Self { sql, of_type: other, literal })
    }

    /// `operator` is one of `+ - * / %`.
    pub fn arithmetic(mut left: Self, operator: &str, mut right: Self) -> Option<Self> {
        if left.of_type.is_integer() && right.of_type.is_integer() {
            if left.of_type != Type::Long && right.of_type != Type::Long {
                left.widen_literal();
                right.widen_literal();
            }
            let of_type = if left.of_type == Type::Long { Type::Long } else { right.of_type };
            let operator = if operator == "/" { "div" } else { operator };
            return Some(Self::new(format!("{} {operator} {}", left.sql, right.sql), of_type));
        }
        let types = [left.of_type, right.of_type];
        let of_type = match (left.of_type.digits().zip(right.of_type.digits()), operator) {
            (Some((left, right)), "+" | "-") => Type::decimal(left.0.max(right.0) + 1, left.1.max(right.1))?,
            (Some((left, right)), "*") => Type::decimal(left.0 + right.0 + 1, left.1 + right.1)?,
            _ if !types.contains(&Type::Double) || !types.iter().all(|of_type| of_type.is_number()) => return None,
            (_, "+" | "-" | "*") => Type::Double,
            // Spark fails on a division by zero, where we give an infinity.
            (_, "/") if right.literal.as_ref()?.parse::<f64>().ok()? != 0.0 => Type::Double,
            _ => return None,
        };
        Some(Self::new(format!("{} {operator} {}", left.sql, right.sql), of_type))
    }

    /// Our whole numbers have 64 bits. Spark's would overflow at 32.
    fn widen_literal(&mut self) {
        if self.literal.is_some() {
            self.sql.push('L');
            self.of_type = Type::Long;
        }
    }
}
