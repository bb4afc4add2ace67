//! Functions of dates, and the parts of times and intervals.

use deltaglass_core::model::civil::{self, DAY_MICROS, Date, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS};
use deltaglass_core::{Result, bail, error};

use super::date_patterns::{MONTHS, WEEKDAYS};
use super::{Library, call};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::session;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Unit, Value, intervals, overflow, times};

pub fn add(library: &mut Library) {
    library.define("year(date) int", |row| date(&row[0]).year);
    library.define("quarter(date) int", |row| date(&row[0]).month.div_ceil(3));
    library.define("month(date) int", |row| date(&row[0]).month);
    library.define("day|dayofmonth(date) int", |row| date(&row[0]).day);
    library.define("dayofyear(date) int", |row| times::day_of_year(row[0].int()));
    library.define("dayofweek(date) int", |row| civil::weekday(row[0].int() + 1) + 1);
    library.define("weekday(date) int", |row| civil::weekday(row[0].int()));
    library.define("weekofyear(date) int", |row| (times::day_of_year(thursday(row[0].int())) + 6) / 7);
    library.define("dayname(date) string", |row| &WEEKDAYS[civil::weekday(row[0].int()) as usize][..3]);
    library.define("monthname(date) string", |row| &MONTHS[date(&row[0]).month as usize - 1][..3]);
    for (signature, unit, larger) in [
        ("hour(datetime)", HOUR_MICROS, DAY_MICROS),
        ("hour(time)", HOUR_MICROS, DAY_MICROS),
        ("minute(datetime)", MINUTE_MICROS, HOUR_MICROS),
        ("minute(time)", MINUTE_MICROS, HOUR_MICROS),
        ("second(datetime)", SECOND_MICROS, MINUTE_MICROS),
        ("second(time)", SECOND_MICROS, MINUTE_MICROS),
    ] {
        library.build(signature, move |call| {
            Ok(on_clock(call, 0)?.rows(Type::Int, move |row| row[0].int().rem_euclid(larger) / unit))
        });
    }
    library.build("extract|date_part|datepart(string, any)", extract);

    library.build("date_add|dateadd(date, any)", |call| add_days(call, 1));
    library.build("date_sub(date, any)", |call| add_days(call, -1));
    library.define("datediff|date_diff(date, date) int", |row| row[0].int() - row[1].int());
    library.define("add_months(date, int) date", |row| {
        times::add_months(row[0].int(), row[1].int()).ok_or_else(|| overflow(&Type::Date))
    });
    library.define("last_day(date) date", |row| {
        let Date { year, month, .. } = date(&row[0]);
        civil::days(year, month, times::month_length(year, month))
    });
    library.define("next_day(date, string) date", |row| next_day(row[0].int(), row[1].text()));
    library.define("trunc(date, string) date", |row| start_of(row[1].text(), row[0].int()));
    library.define("make_date(int, int, int) date", make_date);
    library.define("unix_date(date) int", |row| row[0].int());
    library.define("date_from_unix_date(int) date", |row| row[0].int());
    library.define("months_between(timestamp, timestamp, boolean = true) double", months_between);
}

/// Turns the argument into what the session's clock shows, if it is an instant.
pub fn on_clock(mut call: Call, at: usize) -> Result<Call> {
    if call.kind(at) == Type::Timestamp {
        call.cast(at, &Type::TimestampNtz)?;
    }
    Ok(call)
}

fn date(days: &Value) -> Date {
    Date::of(days.int())
}

/// A week belongs to the year of its Thursday.
fn thursday(days: i64) -> i64 {
    days - civil::weekday(days) + 3
}

pub fn make_date(row: &[Value]) -> Result<i64> {
    let [year, month, day] = [0, 1, 2].map(|at| row[at].int());
    let days = || civil::days(year, month.try_into().ok()?, day.try_into().ok()?);
    days().ok_or_else(|| error!(Invalid, "there is no date {year}-{month}-{day}."))
}

fn add_days(mut call: Call, sign: i64) -> Result<Term> {
    if !matches!(call.kind(1), Type::Byte | Type::Short | Type::Int | Type::String | Type::Null) {
        bail!(Invalid, "{} takes its days as an int, not as {}.", call.name, call.kind(1), hint = "Cast them to INT.");
    }
    call.cast(1, &Type::Int)?;
    Ok(call.rows(Type::Date, move |row| row[0].int() + sign * row[1].int()))
}

fn next_day(days: i64, name: &str) -> Result<i64> {
    let is_named = |day: &&str| [&day[..2], &day[..3], day].iter().any(|form| form.eq_ignore_ascii_case(name));
    let Some(wanted) = WEEKDAYS.iter().position(is_named) else { bail!(Invalid, "'{name}' is not a day of the week.") };
    Ok(days + 1 + (wanted as i64 - civil::weekday(days + 1)).rem_euclid(7))
}

/// The first day of a year, a quarter, a month or a week. Spark gives null for a period that it does not know.
pub fn start_of(period: &str, days: i64) -> Option<i64> {
    let Date { year, month, .. } = Date::of(days);
    match period.to_lowercase().as_str() {
        "year" | "yyyy" | "yy" => civil::days(year, 1, 1),
        "quarter" => civil::days(year, (month - 1) / 3 * 3 + 1, 1),
        "month" | "mon" | "mm" => civil::days(year, month, 1),
        "week" => Some(days - civil::weekday(days)),
        _ => None,
    }
}

/// The days and the time count only where the dates are not the same day of their months, or both the last.
fn months_between(row: &[Value]) -> Option<f64> {
    let day_and_seconds = |instant: &Value| {
        let days = civil::day_of(session::zone().to_local(instant.int())?);
        let date = Date::of(days);
        let since_midnight = instant.int() - session::zone().to_utc(civil::at(days, 0)?)?;
        let seconds = i64::from(date.day) * 86_400 + since_midnight / SECOND_MICROS;
        Some((date, seconds))
    };
    let ((later, later_seconds), (earlier, earlier_seconds)) = (day_and_seconds(&row[0])?, day_and_seconds(&row[1])?);
    let months = ((later.year - earlier.year) * 12 + i64::from(later.month) - i64::from(earlier.month)) as f64;
    let is_last = |date: &Date| date.day == times::month_length(date.year, date.month);
    if later.day == earlier.day || (is_last(&later) && is_last(&earlier)) {
        return Some(months);
    }
    let exact = months + (later_seconds - earlier_seconds) as f64 / (31.0 * 86_400.0);
    Some(if row[2].is_true() { (exact * 1e8 + 0.5).floor() / 1e8 } else { exact })
}

fn extract(mut whole: Call) -> Result<Term> {
    let field = whole.constant(0)?;
    if field.is_null() {
        return Term::null(Type::Double);
    }
    let field = field.text().to_lowercase();
    let name = match field.as_str() {
        "year" | "y" | "years" | "yr" | "yrs" => "year",
        "quarter" | "qtr" => "quarter",
        "month" | "mon" | "mons" | "months" => "month",
        "week" | "w" | "weeks" => "weekofyear",
        "day" | "d" | "days" => "day",
        "dayofweek" | "dow" => "dayofweek",
        "doy" => "dayofyear",
        "hour" | "h" | "hours" | "hr" | "hrs" => "hour",
        "minute" | "m" | "min" | "mins" | "minutes" => "minute",
        "second" | "s" | "sec" | "seconds" | "secs" => "second",
        "yearofweek" | "dayofweek_iso" | "dow_iso" => &field,
        _ => bail!(Invalid, "`{field}` is not a field that {} knows.", whole.name, hint = "Try YEAR, DAY or SECOND."),
    };
    if whole.kind(1) == Type::CalendarInterval {
        bail!(Unsupported, "{} is not supported on a calendar interval.", whole.name);
    }
    if let Type::Interval(first, last) = whole.kind(1) {
        let Some(unit) = name.parse::<Unit>().ok().filter(|unit| (first..=last).contains(unit)) else {
            bail!(Invalid, "an {} has no field `{field}`.", whole.kind(1));
        };
        return Ok(interval_part(whole, unit));
    }
    match name {
        "second" => {
            if !matches!(whole.kind(1), Type::Time(_) | Type::TimestampNtz) {
                whole.cast(1, &Type::Timestamp)?;
            }
            Ok(on_clock(whole, 1)?.rows(Type::Decimal(8, 6), |row| i128::from(row[1].int().rem_euclid(MINUTE_MICROS))))
        }
        "yearofweek" => {
            whole.cast(1, &Type::Date)?;
            Ok(whole.rows(Type::Int, |row| Date::of(thursday(row[1].int())).year))
        }
        "dayofweek_iso" | "dow_iso" => {
            whole.cast(1, &Type::Date)?;
            Ok(whole.rows(Type::Int, |row| civil::weekday(row[1].int()) + 1))
        }
        _ => call(name, vec![whole.args.remove(1)]),
    }
}

fn interval_part(call: Call, unit: Unit) -> Term {
    let length = intervals::length(unit);
    let per_larger_unit = match unit {
        Unit::Year | Unit::Day => return call.rows(Type::Int, move |row| row[1].int() / length),
        Unit::Second => return call.rows(Type::Decimal(8, 6), |row| i128::from(row[1].int() % MINUTE_MICROS)),
        Unit::Month => 12,
        Unit::Hour => 24,
        Unit::Minute => 60,
    };
    call.rows(Type::Byte, move |row| row[1].int() / length % per_larger_unit)
}
