//! Functions of the type `TIME`, whose values are microseconds since midnight.

use deltaglass_core::model::civil::{DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS};
use deltaglass_core::{Result, bail};

use super::Library;
use crate::expr::spark::values::{Type, Value};

pub fn add(library: &mut Library) {
    library.define("time_diff(string, time, time) bigint", |row| {
        unit(&row[0]).map(|unit| (row[2].int() - row[1].int()) / unit)
    });
    library.define("time_trunc(string, time) time", |row| unit(&row[0]).map(|unit| row[1].int() / unit * unit));
    library.define("time_to_micros(time) bigint", |row| row[0].int());
    library.define("time_to_millis(time) bigint", |row| row[0].int() / 1000);
    library.build("time_to_seconds(time)", |call| Ok(call.rows(Type::Decimal(14, 6), |row| i128::from(row[0].int()))));
    library.define("time_from_micros(bigint) time", |row| within_day(row[0].int()));
    library.define("time_from_millis(bigint) time", |row| within_day(row[0].int().saturating_mul(1000)));
}

fn unit(name: &Value) -> Result<i64> {
    Ok(match name.text().to_uppercase().as_str() {
        "HOUR" => HOUR_MICROS,
        "MINUTE" => MINUTE_MICROS,
        "SECOND" => SECOND_MICROS,
        "MILLISECOND" => 1000,
        "MICROSECOND" => 1,
        _ => bail!(
            Invalid,
            "'{}' is no unit of a time of day.",
            name.text(),
            hint = "Write HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND."
        ),
    })
}

fn within_day(micros: i64) -> Result<i64> {
    if !(0..DAY_MICROS).contains(&micros) {
        bail!(Invalid, "a time of day must lie between 00:00:00 and 23:59:59.999999.");
    }
    Ok(micros)
}
