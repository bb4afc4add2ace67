//! Spark 2 counted old dates in the Julian calendar, and later versions do so on request. The footer says which.

use chrono::TimeZone;
use chrono_tz::OffsetComponents;
use deltaglass_core::model::Zone;
use deltaglass_core::model::civil::{self, DAY_MICROS, DAYS_TO_1900};
use parquet::file::metadata::FileMetaData;

pub const SPARK_VERSION: &str = "org.apache.spark.version";
/// The first Gregorian day is 1582-10-15.
const FIRST_GREGORIAN_DAY: i64 = -141_427;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Calendar {
    /// Whether the file names a Spark version. If not, a setting of Spark's session says how it reads old dates.
    pub is_marked: bool,
    /// Whether dates and INT64 timestamps use the legacy calendar.
    pub is_legacy: bool,
    pub is_legacy_int96: bool,
    /// The writer's zone. It is UTC if the file names none, and `None` if the file names an unknown one.
    zone: Option<Zone>,
}

impl Calendar {
    pub fn of(file: &FileMetaData) -> Self {
        let entry = |key: &str| file.key_value_metadata().into_iter().flatten().find(|entry| entry.key == key);
        let value = |key: &str| entry(key)?.value.as_deref();
        let Some(version) = value(SPARK_VERSION) else {
            return Self { is_marked: false, is_legacy: false, is_legacy_int96: false, zone: Some(Zone::UTC) };
        };
        let version: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        let is_before = |other: &[u32]| !version.is_empty() && version[..] < *other;
        Self {
            is_marked: true,
            is_legacy: is_before(&[3]) || entry("org.apache.spark.legacyDateTime").is_some(),
            is_legacy_int96: is_before(&[3, 1]) || entry("org.apache.spark.legacyINT96").is_some(),
            zone: Zone::parse(value("org.apache.spark.timeZone").unwrap_or("UTC")).ok(),
        }
    }

    /// The instant whose local date and time read as the stored one's did for the writer.
    pub fn rebase_micros(&self, micros: i64) -> Option<i64> {
        if micros >= DAYS_TO_1900 * DAY_MICROS {
            return Some(micros);
        }
        let zone = self.zone?;
        let local = micros.checked_add(standard_offset(zone))?;
        let days = rebase_days(local.div_euclid(DAY_MICROS))?;
        let clock = local.rem_euclid(DAY_MICROS);
        zone.to_utc(civil::at(days, clock)?)
    }
}

/// Java's old classes take today's standard offset for every time before 1900.
fn standard_offset(zone: Zone) -> i64 {
    match zone {
        Zone::Fixed(micros) => micros,
        Zone::Region(region) => {
            // Winter is the smaller offset in either hemisphere, also where the rules call summer standard.
            let at = |month| region.with_ymd_and_hms(2030, month, 15, 12, 0, 0).earliest();
            let offsets = [at(1), at(7)].into_iter().flatten();
            let offsets = offsets.map(|time| time.offset().base_utc_offset() + time.offset().dst_offset());
            offsets.min().and_then(|offset| offset.num_microseconds()).unwrap_or(0)
        }
    }
}

/// The Gregorian day that has the year, month and day of a stored one.
pub fn rebase_days(days: i64) -> Option<i64> {
    if days >= FIRST_GREGORIAN_DAY {
        return Some(days);
    }
    // Years are counted from 1 March of the Julian year 0, so that a leap day ends its year.
    const FOUR_YEARS: i64 = 1461;
    let since_march = days + 719_470;
    let day_of_cycle = since_march.rem_euclid(FOUR_YEARS);
    let year_of_cycle = (day_of_cycle / 365).min(3);
    let year = since_march.div_euclid(FOUR_YEARS) * 4 + year_of_cycle;
    // As in Spark, a leap day that the Gregorian year lacks becomes 1 March.
    Some(civil::days(year, 3, 1)? + day_of_cycle - year_of_cycle * 365)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn julian_days_keep_their_date() {
        let cases = [
            (-719_164, "0001-01-01"),
            (-354_280, "1000-01-01"),
            (-354_221, "1000-03-01"),
            (-354_220, "1000-03-01"),
            (-141_428, "1582-10-04"),
            (-141_427, "1582-10-15"),
        ];
        for (stored, date) in cases {
            assert_eq!(civil::date_text(rebase_days(stored).unwrap()), date);
        }
    }
}
