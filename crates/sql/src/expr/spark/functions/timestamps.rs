//! Functions that make, move, read and write timestamps.

use deltaglass_core::model::Zone;
use deltaglass_core::model::civil::{self, DAY_MICROS, Date, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS};
use deltaglass_core::{Result, bail, error};

use super::arithmetic::{Operation, of_integers};
use super::date_patterns::Pattern;
use super::signature::Signature;
use super::{Library, call, dates};
use crate::expr::spark::kernel::{Call, Prepared};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Unit, Value, intervals, overflow, times};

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
        Ok(call.rows(kind, move |row| step.add(row[2].int(), row[1].int())))
    });
    library.build("timestampdiff(string, timestamp, timestamp)", |call| {
        let step = TimeUnit::named(&call)?;
        Ok(call.rows(Type::Long, move |row| step.count(row[1].int(), row[2].int())))
    });
    add_zones(library);
    add_text(library);
    add_constructors(library);
}

fn add_zones(library: &mut Library) {
    library.define("current_timezone() string", |_| "UTC");
    library.define("from_utc_timestamp(timestamp, string) timestamp", |row| {
        convert_zone(row[0].int(), "UTC", row[1].text())
    });
    library.define("to_utc_timestamp(timestamp, string) timestamp", |row| {
        convert_zone(row[0].int(), row[1].text(), "UTC")
    });
    library.define("convert_timezone(string, timestamp_ntz) timestamp_ntz", |row| {
        convert_zone(row[1].int(), "UTC", row[0].text())
    });
    library.define("convert_timezone(string, string, timestamp_ntz) timestamp_ntz", |row| {
        convert_zone(row[2].int(), row[0].text(), row[1].text())
    });
}

fn add_text(library: &mut Library) {
    library.build("date_format(timestamp, string)", |call| {
        let pattern = Prepared::new(&call.args[1], Pattern::for_writing)?;
        Ok(call.rows(Type::String, move |row| pattern.get(&row[1]).map(|pattern| pattern.write(row[0].int()))))
    });
    library.build("to_char|to_varchar(any, string)", |Call { name, args }| {
        if !args[0].kind.is_datetime() {
            bail!(
                Unsupported,
                "{name} is supported only for dates and timestamps.",
                hint = "Use format_number or hex."
            );
        }
        call("date_format", args)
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

fn add_constructors(library: &mut Library) {
    for signature in [
        "make_timestamp|try_make_timestamp(int, int, int, int, int, numeric, string?) timestamp",
        "make_timestamp_ltz|try_make_timestamp_ltz(int, int, int, int, int, numeric, string?) timestamp",
        "make_timestamp_ntz|try_make_timestamp_ntz(int, int, int, int, int, numeric) timestamp_ntz",
    ] {
        library.build(signature, move |mut call| {
            call.cast(5, &Type::Decimal(16, 6))?;
            Ok(call.rows(Signature::new(signature).result()?, make_timestamp))
        });
    }
    library.build("make_ym_interval(int = 0, int = 0)", |call| {
        Ok(call.rows(Type::YEAR_MONTH, |row| row[0].int() * 12 + row[1].int()))
    });
    library.build("make_dt_interval(int = 0, int = 0, int = 0, numeric = 0.000000)", |mut call| {
        call.cast(3, &Type::Decimal(18, 6))?;
        Ok(call.rows(Type::DAY_TIME, |row| {
            let parts = row.iter().zip([DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, 1]);
            let total: i128 = parts.map(|(count, length)| count.digits() * i128::from(length)).sum();
            i64::try_from(total).map_err(|_| overflow(&Type::DAY_TIME))
        }))
    });
}

fn product(left: i64, right: i64) -> Result<i64> {
    of_integers(Operation::Multiply, left, right)
}

fn convert_zone(local: i64, from: &str, to: &str) -> Result<i64> {
    let (from, to) = (Zone::parse(from)?, Zone::parse(to)?);
    from.to_utc(local).and_then(|utc| to.to_local(utc)).ok_or_else(|| overflow(&Type::Timestamp))
}

fn start_of(period: &str, micros: i64) -> Option<i64> {
    let length = match period.to_lowercase().as_str() {
        "day" | "dd" => DAY_MICROS,
        "hour" => HOUR_MICROS,
        "minute" => MINUTE_MICROS,
        "second" => SECOND_MICROS,
        "millisecond" => 1000,
        "microsecond" => 1,
        _ => return civil::at(dates::start_of(period, civil::day_of(micros))?, 0),
    };
    micros.checked_sub(micros.rem_euclid(length))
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

/// Exactly 60 seconds are the start of the next minute.
fn make_timestamp(row: &[Value]) -> Result<i64> {
    let days = dates::make_date(row)?;
    let micros = row[5].digits() as i64;
    let minute = civil::clock_micros(row[3].int(), row[4].int(), 0).filter(|_| (0..=MINUTE_MICROS).contains(&micros));
    let Some(local) = minute.and_then(|minute| civil::at(days, minute + micros)) else {
        bail!(
            Invalid,
            "make_timestamp was given a time that does not exist.",
            hint = "try_make_timestamp gives null for it."
        );
    };
    convert_zone(local, row.get(6).map_or("UTC", Value::text), "UTC")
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

    fn add(self, micros: i64, count: i64) -> Result<i64> {
        let moved = match self {
            Self::Months(length) => times::add_months_to_time(micros, product(count, length)?),
            Self::Micros(length) => micros.checked_add(product(count, length)?),
        };
        moved.ok_or_else(|| overflow(&Type::Timestamp))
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
