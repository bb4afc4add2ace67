//! Functions that make a time or an interval from its parts.

use deltaglass_core::model::civil::{self, DAY_MICROS, HOUR_MICROS, MINUTE_MICROS};
use deltaglass_core::{Result, error};

use super::signature::Signature;
use super::timestamps::convert_zone;
use super::{Library, dates};
use crate::expr::spark::session;
use crate::expr::spark::values::{Type, Value, intervals, overflow};

pub fn add(library: &mut Library) {
    for signature in [
        "make_timestamp|try_make_timestamp(int, int, int, int, int, numeric, string?) timestamp",
        "make_timestamp_ltz|try_make_timestamp_ltz(int, int, int, int, int, numeric, string?) timestamp",
        "make_timestamp_ntz|try_make_timestamp_ntz(int, int, int, int, int, numeric) timestamp_ntz",
    ] {
        library.build(signature, move |mut call| {
            call.cast(5, &Type::Decimal(16, 6))?;
            let kind = Signature::new(signature).result()?;
            // Exactly 60 seconds are the start of the next minute.
            Ok(call.rows(kind.clone(), move |row| {
                instant(dates::make_date(row)?, clock(&row[3..], MINUTE_MICROS)?, row.get(6), &kind)
            }))
        });
    }
    for signature in [
        "make_timestamp|try_make_timestamp(date, time?, string?) timestamp",
        "make_timestamp_ltz|try_make_timestamp_ltz(date, time, string?) timestamp",
        "make_timestamp_ntz|try_make_timestamp_ntz(date, time) timestamp_ntz",
    ] {
        library.build(signature, move |call| {
            let kind = Signature::new(signature).result()?;
            Ok(call.rows(kind.clone(), move |row| {
                instant(row[0].int(), row.get(1).map_or(0, Value::int), row.get(2), &kind)
            }))
        });
    }
    library.build("make_time(int, int, numeric)", |mut call| {
        call.cast(2, &Type::Decimal(16, 6))?;
        Ok(call.rows(Type::Time(6), |row| clock(row, MINUTE_MICROS - 1)))
    });
    add_intervals(library);
}

fn add_intervals(library: &mut Library) {
    library.build("make_ym_interval(int = 0, int = 0)", |call| {
        Ok(call.rows(Type::YEAR_MONTH, |row| row[0].int() * 12 + row[1].int()))
    });
    library.build("make_dt_interval(int = 0, int = 0, int = 0, numeric = 0.000000)", |mut call| {
        call.cast(3, &Type::Decimal(18, 6))?;
        Ok(call.rows(Type::DAY_TIME, |row| {
            weighted(row, &[DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, 1]).ok_or_else(|| overflow(&Type::DAY_TIME))
        }))
    });
    let signature =
        "make_interval|try_make_interval(int = 0, int = 0, int = 0, int = 0, int = 0, int = 0, numeric = 0.000000)";
    library.build(signature, |mut call| {
        call.cast(6, &Type::Decimal(18, 6))?;
        Ok(call.rows(Type::CalendarInterval, |row| {
            let interval = || {
                let micros = weighted(&row[4..], &[HOUR_MICROS, MINUTE_MICROS, 1])?;
                intervals::calendar([weighted(row, &[12, 1])?, weighted(&row[2..], &[7, 1])?, micros])
            };
            interval().ok_or_else(|| overflow(&Type::CalendarInterval))
        }))
    });
}

/// Adds up the first counts, each times its length.
fn weighted(counts: &[Value], lengths: &[i64]) -> Option<i64> {
    counts.iter().zip(lengths).map(|(count, &length)| count.digits() * i128::from(length)).sum::<i128>().try_into().ok()
}

/// Converts an hour, a minute and microseconds.
fn clock(parts: &[Value], most_micros: i64) -> Result<i64> {
    let micros = parts[2].digits() as i64;
    let minute = civil::clock_micros(parts[0].int(), parts[1].int(), 0).filter(|_| (0..=most_micros).contains(&micros));
    let time = minute.map(|minute| minute + micros);
    time.ok_or_else(|| {
        error!(Invalid, "that time of day does not exist.", hint = "try_make_timestamp gives null for it.")
    })
}

fn instant(days: i64, clock: i64, zone: Option<&Value>, kind: &Type) -> Result<i64> {
    let local = civil::at(days, clock).ok_or_else(|| overflow(kind))?;
    match zone {
        Some(zone) => convert_zone(local, zone.text(), "UTC"),
        None => session::zone_of(kind).to_utc(local).ok_or_else(|| overflow(kind)),
    }
}
