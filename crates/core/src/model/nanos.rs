//! Times in nanoseconds as text. With nine decimals and the years 1677 to 2262, the text sorts as the time does.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::datatypes::{DataType, TimeUnit, TimestampNanosecondType};
use chrono::DateTime;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Nanos {
    is_utc: bool,
}

impl Nanos {
    /// The RFC does not name the two types, so these names come from delta-rs.
    pub fn name(self) -> &'static str {
        if self.is_utc { "timestamp_nanos" } else { "timestamp_nanos_ntz" }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self { is_utc: true }, Self { is_utc: false }].into_iter().find(|nanos| nanos.name() == name)
    }

    pub fn stored(self) -> DataType {
        DataType::Timestamp(TimeUnit::Nanosecond, self.is_utc.then(|| "UTC".into()))
    }

    /// `times` must have the [`Self::stored`] type.
    pub fn texts(self, times: &ArrayRef) -> ArrayRef {
        let zone = if self.is_utc { "Z" } else { "" };
        let text = |nanos| format!("{}{zone}", DateTime::from_timestamp_nanos(nanos).format("%Y-%m-%dT%H:%M:%S%.9f"));
        let times = times.as_primitive::<TimestampNanosecondType>();
        Arc::new(times.iter().map(|time| time.map(text)).collect::<StringArray>())
    }
}
