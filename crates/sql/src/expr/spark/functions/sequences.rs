//! `sequence`, of integers, dates or timestamps.

use deltaglass_core::model::civil::DAY_MICROS;
use deltaglass_core::{Result, bail};

use super::dates::on_clock;
use crate::expr::spark::kernel::{Call, check_bytes};
use crate::expr::spark::session;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::coercion::common;
use crate::expr::spark::values::{Type, Unit, Value, overflow, times};

pub fn sequence(mut call: Call) -> Result<Term> {
    let is_of_numbers = call.kind(0).is_integral();
    let kind = common(call.args[..if is_of_numbers { call.args.len() } else { 2 }].iter().map(|bound| &bound.kind))?;
    let step_kind = call.kind(2);
    let has_fitting_step = match step_kind {
        Type::Interval(_, last) => kind.is_timestamp() || (kind == Type::Date && last <= Unit::Day),
        _ => kind.is_integral() || (kind.is_datetime() && call.args.len() == 2),
    };
    if !has_fitting_step {
        bail!(Invalid, "sequence takes integers, or dates or timestamps with an interval that suits them.");
    }
    // Days and months follow the session's clock.
    if kind == Type::Timestamp && !session::is_utc() {
        let step = if call.args.len() > 2 { call.constant(2)?.int() } else { DAY_MICROS };
        if step_kind.is_in_months() || step % DAY_MICROS == 0 {
            call.cast(0, &kind)?;
            call.cast(1, &kind)?;
            return sequence(on_clock(on_clock(call, 0)?, 1)?)?.cast(&Type::array(kind));
        }
        if step.unsigned_abs() > DAY_MICROS.unsigned_abs() {
            bail!(Unsupported, "outside UTC, a step of both days and hours is not supported.");
        }
    }
    call.cast(0, &kind)?;
    call.cast(1, &kind)?;
    Ok(call.rows(Type::array(kind.clone()), move |row| -> Result<Value> {
        let unit = if kind == Type::Date { DAY_MICROS } else { 1 };
        let [start, stop] = [0, 1].map(|at| i128::from(row[at].int()) * i128::from(unit));
        let one = if is_of_numbers { 1 } else { i128::from(DAY_MICROS) };
        let step = row.get(2).map_or(if start <= stop { one } else { -one }, Value::digits);
        if start != stop && step.signum() != (stop - start).signum() {
            bail!(Invalid, "the step of a sequence must lead from its start to its end.");
        }
        let shortest_step = if step_kind.is_in_months() { step * 28 * i128::from(DAY_MICROS) } else { step };
        let most = (stop - start).checked_div(shortest_step).unwrap_or(0);
        check_bytes(usize::try_from(most).unwrap_or(usize::MAX).saturating_mul(size_of::<Value>()))?;
        let mut items = Vec::new();
        for count in 0..=most + i128::from(step_kind.is_in_months() && step != 0) {
            let mut item = start + count * step;
            if step_kind.is_in_months() {
                item = times::add_months_to_time(start as i64, (count * step) as i64)
                    .ok_or_else(|| overflow(&kind))?
                    .into();
            }
            if (start.min(stop)..=start.max(stop)).contains(&item) {
                items.push(Value::Int((item / i128::from(unit)) as i64));
            }
        }
        Ok(items.into())
    }))
}
