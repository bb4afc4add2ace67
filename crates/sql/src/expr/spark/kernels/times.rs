//! Kernels of dates and timestamps.

use deltaglass_core::model::Zone;
use deltaglass_core::model::civil::{self, DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS};
use hashbrown::HashMap;

use super::batch::Text;
use super::numbers::of_ints;
use super::{Shortcut, literal_text, shortcut};
use crate::expr::spark::functions::date_patterns::Pattern;
use crate::expr::spark::functions::timestamps::unit_length;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::session;
use crate::expr::spark::values::Type::{self, Date, Int, String, Timestamp, TimestampNtz};

pub fn find(name: &str, call: &Call, result: &Type) -> Option<Shortcut> {
    match (name, &call.kinds()[..], result) {
        ("year", [Date], _) => of_ints(|[days]| Some(civil::Date::of(days).year)),
        ("quarter", [Date], _) => of_ints(|[days]| Some(civil::Date::of(days).month.div_ceil(3).into())),
        ("month", [Date], _) => of_ints(|[days]| Some(civil::Date::of(days).month.into())),
        ("day" | "dayofmonth", [Date], _) => of_ints(|[days]| Some(civil::Date::of(days).day.into())),
        ("dayofweek", [Date], _) => of_ints(|[days]| Some(civil::weekday(days + 1) + 1)),
        ("hour", [TimestampNtz], _) => of_ints(|[micros]| Some(micros.rem_euclid(DAY_MICROS) / HOUR_MICROS)),
        ("minute", [TimestampNtz], _) => of_ints(|[micros]| Some(micros.rem_euclid(HOUR_MICROS) / MINUTE_MICROS)),
        ("second", [TimestampNtz], _) => of_ints(|[micros]| Some(micros.rem_euclid(MINUTE_MICROS) / SECOND_MICROS)),
        ("date_add" | "dateadd" | "+", [Date, Int], _) => of_ints(|[days, count]| Some(days + count)),
        ("date_sub" | "-", [Date, Int], _) | ("datediff" | "date_diff", [Date, Date], _) => {
            of_ints(|[days, count]| Some(days - count))
        }
        ("date_trunc", _, _) if session::is_utc() => {
            let length = unit_length(&literal_text(call, 0)?)?;
            shortcut(move |batch| {
                let times = batch.ints_at(1)?;
                batch.ints(|row| times.at(row).checked_sub(times.at(row).rem_euclid(length)))
            })
        }
        ("from_utc_timestamp", _, _) => in_zone(Zone::parse(&literal_text(call, 1)?).ok()?, |local| local),
        ("cast", [Timestamp], TimestampNtz) => in_zone(session::zone(), |local| local),
        ("cast", [Timestamp], Date) => in_zone(session::zone(), civil::day_of),
        ("cast", [String], Date) => of_text(|text| iso_date(text.as_bytes())),
        ("cast", [String], Timestamp | TimestampNtz) => {
            let zone = session::zone_of(result);
            of_text(move |text| zone.to_utc(iso_time(text.as_bytes())?))
        }
        ("to_date" | "to_timestamp" | "to_timestamp_ltz" | "unix_timestamp", [String, String], Timestamp) => {
            let pattern = Pattern::for_reading(&literal_text(call, 1)?).ok()?;
            shortcut(move |batch| {
                // A batch mostly has few dates, and a look-up is several times quicker than a pattern.
                let (texts, mut known) = (batch.texts_at(0)?, HashMap::new());
                batch.ints(|row| *known.entry(texts.at(row)).or_insert_with_key(|text| pattern.read(text, true)))
            })
        }
        ("date_format", _, _) => {
            let pattern = Pattern::for_writing(&literal_text(call, 1)?).ok()?;
            let zone = session::zone();
            shortcut(move |batch| {
                let times = batch.ints_at(0)?;
                batch.texts(|row, out| {
                    pattern.write_to(times.at(row), zone, out);
                    Some(Text::Written)
                })
            })
        }
        _ => None,
    }
}

pub fn of_text(quick: impl Fn(&str) -> Option<i64> + Send + Sync + 'static) -> Option<Shortcut> {
    shortcut(move |batch| {
        let texts = batch.texts_at(0)?;
        batch.ints(|row| quick(texts.at(row)))
    })
}

/// Looks a zone's offset up once for each day, unless it changes on that day.
fn in_zone(zone: Zone, of_local: fn(i64) -> i64) -> Option<Shortcut> {
    let offset_at = move |instant: i64| Some(zone.to_local(instant)? - instant);
    let of_day = move |day: i64| {
        let first = offset_at(civil::at(day, 0)?)?;
        (offset_at(civil::at(day, DAY_MICROS - 1)?)? == first).then_some(first)
    };
    shortcut(move |batch| {
        let instants = batch.ints_at(0)?;
        let mut offsets = HashMap::new();
        batch.ints(|row| {
            let day = civil::day_of(instants.at(row));
            let offset = offsets.entry(day).or_insert_with(|| of_day(day)).or_else(|| offset_at(instants.at(row)))?;
            instants.at(row).checked_add(offset).map(of_local)
        })
    })
}

fn number(digits: &[u8]) -> Option<i64> {
    digits.iter().try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + i64::from(digit - b'0')))
}

/// Reads exactly `2026-03-01`.
fn iso_date(text: &[u8]) -> Option<i64> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    civil::days(number(&text[..4])?, number(&text[5..7])? as u32, number(&text[8..])? as u32)
}

/// Reads such a date, perhaps with `14:30:00` and up to six decimals after it.
fn iso_time(text: &[u8]) -> Option<i64> {
    let (date, clock) = text.split_at_checked(10)?;
    let micros = match clock {
        [] => 0,
        [b' ' | b'T', _, _, b':', _, _, b':', _, _, rest @ ..] => {
            let whole = civil::clock_micros(number(&clock[1..3])?, number(&clock[4..6])?, number(&clock[7..9])?)?;
            match rest {
                [] => whole,
                [b'.', digits @ ..] if digits.len() <= 6 => {
                    whole + number(digits)? * 10_i64.pow(6 - digits.len() as u32)
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(iso_date(date)? * DAY_MICROS + micros)
}
