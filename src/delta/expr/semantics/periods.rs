//! `date_trunc` and `date_bin` in microseconds. DataFusion's work in nanoseconds, and so fail on the year 9999.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::TimestampMicrosecondType;

use crate::delta::model::civil::{self, DAY_MICROS, SECOND_MICROS};
use crate::delta::{Result, error};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Period {
    /// Of one length, counted from `origin`. Both are microseconds.
    Bins {
        length: i64,
        origin: i64,
    },
    Week,
    Months(u32),
}

impl Period {
    pub fn named(name: &str) -> Option<Self> {
        let bins = |length| Self::Bins { length, origin: 0 };
        Some(match name.to_lowercase().as_str() {
            "microsecond" => bins(1),
            "millisecond" => bins(1000),
            "second" => bins(SECOND_MICROS),
            "minute" => bins(60 * SECOND_MICROS),
            "hour" => bins(3600 * SECOND_MICROS),
            "day" => bins(DAY_MICROS),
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
