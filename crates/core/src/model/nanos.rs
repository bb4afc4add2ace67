//! Times in nanoseconds as text. With nine decimals and the years 1677 to 2262, the text sorts as the time does.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray};
use arrow::compute::kernels::cast_utils::string_to_timestamp_nanos;
use arrow::datatypes::{DataType, TimeUnit, TimestampNanosecondType};
use chrono::DateTime;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Nanos {
    is_utc: bool,
}

impl Nanos {
    /// The RFC gives the two types no names in a schema. These are delta-rs's.
    pub fn name(self) -> &'static str {
        if self.is_utc { "timestamp_nanos" } else { "timestamp_nanos_ntz" }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self { is_utc: true }, Self { is_utc: false }].into_iter().find(|nanos| nanos.name() == name)
    }

    /// The type that a data file holds.
    pub fn stored(self) -> DataType {
        DataType::Timestamp(TimeUnit::Nanosecond, self.is_utc.then(|| "UTC".into()))
    }

    fn text(self, nanos: i64) -> String {
        let zone = if self.is_utc { "Z" } else { "" };
        format!("{}{zone}", DateTime::from_timestamp_nanos(nanos).format("%Y-%m-%dT%H:%M:%S%.9f"))
    }

    /// `times` are of the [`Self::stored`] type.
    pub fn texts(self, times: &ArrayRef) -> ArrayRef {
        let times = times.as_primitive::<TimestampNanosecondType>();
        Arc::new(times.iter().map(|time| time.map(|nanos| self.text(nanos))).collect::<StringArray>())
    }

    /// Whether the text is a time, spelled just as it would be shown.
    pub fn is_shown_as(self, text: &str) -> bool {
        string_to_timestamp_nanos(text).is_ok_and(|nanos| self.text(nanos) == text)
    }
}
