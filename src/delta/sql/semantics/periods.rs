//! `date_trunc` and `date_bin` in microseconds. DataFusion's work in nanoseconds, and so fail on the year 9999.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::TimestampMicrosecondType;

use crate::delta::civil::{self, DAY_MICROS, SECOND_MICROS};
use crate::delta::{Result, error};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Period {
    Micros(i64),
    /// Microseconds, counted from a time other than the start of 1970.
    Bins {
        length: i64,
        origin: i64,
    },
    Week,
    Months(u32),
}

impl Period {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().as_str() {
            "microsecond" => Self::Micros(1),
            "millisecond" => Self::Micros(1000),
            "second" => Self::Micros(SECOND_MICROS),
            "minute" => Self::Micros(60 * SECOND_MICROS),
            "hour" => Self::Micros(3600 * SECOND_MICROS),
            "day" => Self::Micros(DAY_MICROS),
            "week" => Self::Week,
            "month" => Self::Months(1),
            "quarter" => Self::Months(3),
            "year" => Self::Months(12),
            _ => return None,
        })
    }

    /// The start of the period that each timestamp lies in, in UTC.
    pub fn starts(self, times: &ArrayRef) -> Result<ArrayRef> {
        let start =
            |micros| self.start(micros).ok_or_else(|| error!(Invalid, "the start of a period overflows a timestamp."));
        let starts =
            times.as_primitive::<TimestampMicrosecondType>().try_unary::<_, TimestampMicrosecondType, _>(start)?;
        Ok(Arc::new(starts.with_data_type(times.data_type().clone())))
    }

    fn start(self, micros: i64) -> Option<i64> {
        let days = micros.div_euclid(DAY_MICROS);
        let first_day = match self {
            Self::Micros(length) => return micros.checked_sub(micros.rem_euclid(length)),
            Self::Bins { length, origin } => return micros.checked_sub(micros.checked_sub(origin)?.rem_euclid(length)),
            // Day 0 was a Thursday, and a week starts on Monday.
            Self::Week => days - (days + 3).rem_euclid(7),
            Self::Months(length) => {
                let date = civil::Date::of(days);
                civil::days(date.year, (date.month - 1) / length * length + 1, 1)?
            }
        };
        first_day.checked_mul(DAY_MICROS)
    }
}
