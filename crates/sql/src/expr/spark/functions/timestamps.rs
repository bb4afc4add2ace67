//! Functions that move, read and write timestamps.

use deltaglass_core::model::Zone;
use deltaglass_core::model::civil::{self, DAY_MICROS, Date, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS};
use deltaglass_core::{Result, bail, error};

use super::arithmetic::{Operation, of_integers};
use super::date_patterns::Pattern;
use super::dates::on_clock;
use super::structs::field;
use super::{Library, call, dates};
use crate::expr::spark::kernel::{Call, Prepared};
use crate::expr::spark::session;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Unit, intervals, overflow, times};

pub fn add(library: &mut Library) {
    library.define("unix_micros(timestamp) bigint", |row| row[0].int());
    library.define("unix_millis(timestamp) bigint", |row| row[0].int().div_euclid(1000));
    library.define("unix_seconds(timestamp) bigint", |row| row[0].int().div_euclid(SECOND_MICROS));
    library.define("timestamp_micros(integral) timestamp", |row| row[0].int());
    library.define("timestamp_millis(integral) timestamp", |row| product(row[0].int(), 1000));
    library.build("timestamp_seconds(numeric)", |mut call| match call.kind(0) {
        kind if kind.is_integral() => Ok(call.rows(Type::Timestamp, |row| product(row[0].int(), SECOND_MICROS))),
        _ => call.args.remove(0).cast(&Type::Timestamp),
    });
    library.define("date_trunc(string, timestamp) timestamp", |row| start_of(row[0].text(), row[1].int()));
    library.build("timestampadd(string, bigint, datetime)", |call| {
        let step = TimeUnit::named(&call)?;
        let kind = call.kind(2);
        let zone = session::zone_of(&kind);
        Ok(call.rows(kind, move |row| step.add(row[2].int(), row[1].int(), zone)))
    });
    library.build("timestampdiff(string, timestamp, timestamp)", |call| {
        let step = TimeUnit::named(&call)?;
        Ok(on_clock(on_clock(call, 1)?, 2)?.rows(Type::Long, move |row| step.count(row[1].int(), row[2].int())))
    });
    library.build("time_bucket(any, any, any?)", time_bucket);
    library.build("window_time(any)", |mut call| {
        let end = field(call.args.remove(0), "end")?;
        let kind = end.kind.clone();
        Ok(Call::new("window_time", vec![end]).rows(kind, |row| of_integers(Operation::Subtract, row[0].int(), 1)))
    });
    add_zones(library);
    add_text(library);
}

fn add_zones(library: &mut Library) {
    library.define("current_timezone() string", |_| session::zone().to_string());
    library.define("from_utc_timestamp(timestamp, string) timestamp", |row| {
        convert_zone(row[0].int(), "UTC", row[1].text())
    });
    library.define("to_utc_timestamp(timestamp, string) timestamp", |row| {
        convert_zone(row[0].int(), row[1].text(), "UTC")
    });
    library.define("convert_timezone(string, timestamp_ntz) timestamp_ntz", |row| {
        convert_zone(row[1].int(), &session::zone().to_string(), row[0].text())
    });
    library.define("convert_timezone(string, string, timestamp_ntz) timestamp_ntz", |row| {
        convert_zone(row[2].int(), row[0].text(), row[1].text())
    });
}

fn add_text(library: &mut Library) {
    library.build("date_format(timestamp, string)", |call| {
        let pattern = Prepared::new(&call.args[1], Pattern::for_writing)?;
        Ok(call.rows(Type::String, move |row| {
            pattern.get(&row[1]).map(|pattern| pattern.write(row[0].int(), session::zone()))
        }))
    });
    library.build("from_unixtime(bigint, string = 'yyyy-MM-dd HH:mm:ss')", |Call { mut args, .. }| {
        args[0] = call("timestamp_seconds", vec![args[0].clone()])?;
        call("date_format", args)
    });
    library.build("to_timestamp|to_timestamp_ltz|try_to_timestamp(any, string?)", |call| read(call, Type::Timestamp));
    library.build("to_timestamp_ntz(any, string?)", |call| read(call, Type::TimestampNtz));
    library.build("to_date|try_to_date(any, string?)", |call| match call.args.len() {
        1 => read(call, Type::Date),
        _ => read(call, Type::Timestamp)?.cast(&Type::Date),
    });
    library.build("unix_timestamp|to_unix_timestamp(any, string = 'yyyy-MM-dd HH:mm:ss')", |whole| {
        // Unlike unix_seconds, it rounds toward 1970.
        let time = Call::new("unix_timestamp", vec![read(whole, Type::Timestamp)?]);
        Ok(time.rows(Type::Long, |row| row[0].int() / SECOND_MICROS))
    });
}

fn product(left: i64, right: i64) -> Result<i64> {
    of_integers(Operation::Multiply, left, right)
}

pub fn convert_zone(local: i64, from: &str, to: &str) -> Result<i64> {
    let (from, to) = (Zone::parse(from)?, Zone::parse(to)?);
    from.to_utc(local).and_then(|utc| to.to_local(utc)).ok_or_else(|| overflow(&Type::Timestamp))
}

/// The length of a unit of `date_trunc` that is no longer than a day.
pub fn unit_length(period: &str) -> Option<i64> {
    Some(match period.to_lowercase().as_str() {
        "day" | "dd" => DAY_MICROS,
        "hour" => HOUR_MICROS,
        "minute" => MINUTE_MICROS,
        "second" => SECOND_MICROS,
        "millisecond" => 1000,
        "microsecond" => 1,
        _ => return None,
    })
}

fn start_of(period: &str, micros: i64) -> Option<i64> {
    let zone = session::zone();
    match unit_length(period) {
        Some(length) => times::on_clock(micros, zone, |local| local.checked_sub(local.rem_euclid(length))),
        None => zone.to_utc(civil::at(dates::start_of(period, civil::day_of(zone.to_local(micros)?))?, 0)?),
    }
}

/// Parses a time by the pattern if there is one, and otherwise as a cast does.
fn read(mut call: Call, kind: Type) -> Result<Term> {
    let is_cast = call.args.len() == 1 || call.kind(0).is_datetime();
    let is_seconds = is_cast && kind == Type::Timestamp && call.kind(0).is_numeric();
    if !is_seconds && !call.kind(0).is_datetime() {
        call.cast(0, &Type::String)?;
    }
    if is_cast {
        let is_try = call.is_try();
        return call.args.remove(0).convert(&kind, is_try);
    }
    let pattern = Prepared::new(&call.args[1], Pattern::for_reading)?;
    let uses_zone = kind == Type::Timestamp;
    Ok(call.rows(kind, move |row| {
        pattern.get(&row[1])?.read(row[0].text(), uses_zone).ok_or_else(|| {
            let text = deltaglass_core::words::clipped(row[0].text(), 60);
            error!(
                Invalid,
                "'{text}' does not fit the pattern '{}'.",
                row[1].text(),
                hint = "try_to_timestamp gives null for it."
            )
        })
    }))
}

/// Gives the start of the bucket that holds a time. The buckets are counted from an origin, or else from 1970.
fn time_bucket(call: Call) -> Result<Term> {
    let kind = if call.kind(1) == Type::Null { call.kind(2) } else { call.kind(1) };
    let kind = if kind == Type::Null { Type::Timestamp } else { kind };
    let has_types =
        matches!(call.kind(0), Type::Interval(..) | Type::Null) && [&kind, &Type::Null].contains(&&call.kind(2));
    if !has_types || !kind.is_timestamp() {
        bail!(Invalid, "time_bucket takes an interval, a timestamp, and perhaps an origin of the same type.");
    }
    let zone = session::zone_of(&kind);
    let is_in_months = call.kind(0).is_in_months();
    let size = call.constant(0)?;
    let origin = if call.args.len() > 2 { call.constant(2)? } else { zone.to_utc(0).into() };
    if !size.is_null() && size.int() <= 0 {
        bail!(Invalid, "the buckets of time_bucket must be longer than 0.");
    }
    // Only whole days and months follow the calendar.
    let zone = if is_in_months || size.int() % DAY_MICROS == 0 { zone } else { Zone::UTC };
    // No month is shorter or longer than this by much, so the first guess is near.
    let typical = i128::from(size.int()) * i128::from(if is_in_months { DAY_MICROS * 146_097 / 4800 } else { 1 });
    Ok(call.rows(kind.clone(), move |row| {
        let start =
            |count: i64| times::add(origin.int(), zone, times::parts_of(count.checked_mul(size.int())?, is_in_months));
        let find = || {
            let mut count = i64::try_from((row[1].digits() - origin.digits()).div_euclid(typical)).ok()?;
            while start(count)? > row[1].int() {
                count -= 1;
            }
            while start(count.checked_add(1)?).is_some_and(|next| next <= row[1].int()) {
                count += 1;
            }
            start(count)
        };
        find().ok_or_else(|| overflow(&kind))
    }))
}

/// The unit of `timestampadd` and `timestampdiff`.
#[derive(Clone, Copy)]
enum TimeUnit {
    Months(i64),
    Micros(i64),
}

impl TimeUnit {
    fn named(call: &Call) -> Result<Self> {
        let name = call.constant(0)?.text().to_lowercase();
        Ok(match (name.as_str(), intervals::named(&name)) {
            ("quarter", _) => Self::Months(3),
            ("dayofyear", _) => Self::Micros(DAY_MICROS),
            (_, Some((Unit::Year | Unit::Month, length))) => Self::Months(length),
            (_, Some((_, length))) => Self::Micros(length),
            (_, None) => {
                bail!(Invalid, "`{name}` is not a unit that {} knows.", call.name, hint = "Try YEAR, DAY or SECOND.")
            }
        })
    }

    fn add(self, micros: i64, count: i64, zone: Zone) -> Result<i64> {
        let parts = match self {
            Self::Months(length) => times::parts_of(product(count, length)?, true),
            Self::Micros(length) => times::parts_of(product(count, length)?, false),
        };
        times::add(micros, zone, parts).ok_or_else(|| overflow(&Type::Timestamp))
    }

    /// Counts the whole units between two times.
    fn count(self, start: i64, end: i64) -> Result<i64> {
        let length = match self {
            Self::Micros(length) => return Ok(of_integers(Operation::Subtract, end, start)? / length),
            Self::Months(length) => length,
        };
        // As in Java, the last day counts only once its time has come.
        let clock = |micros: i64| micros.rem_euclid(DAY_MICROS);
        let mut last_day = civil::day_of(end);
        if last_day > civil::day_of(start) && clock(end) < clock(start) {
            last_day -= 1;
        } else if last_day < civil::day_of(start) && clock(end) > clock(start) {
            last_day += 1;
        }
        let ordinal = |date: Date| (date.year * 12 + i64::from(date.month)) * 32 + i64::from(date.day);
        Ok((ordinal(Date::of(last_day)) - ordinal(Date::of(civil::day_of(start)))) / 32 / length)
    }
}
