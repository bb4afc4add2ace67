//! Aggregates of a distribution: spread, correlation, percentiles and the mode.

use datafusion::functions_aggregate::{covariance, variance};
use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::aggregates::Aggregation;
use super::arithmetic::division_by_zero;
use super::{Library, call};
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::coercion::require_ordered;
use crate::expr::spark::values::{Type, Value};

pub fn add(library: &mut Library) {
    library.aggregate("variance|var_samp|var_pop(double)", |call| variance(&call, &call.args[0]));
    library.aggregate("stddev|std|stddev_samp|stddev_pop(double)", |whole| {
        call("sqrt", vec![variance(&whole, &whole.args[0])?])
    });
    library.aggregate("covar_samp|covar_pop(double, double)", |call| covariance(&call));
    library.aggregate("corr(double, double)", correlation);
    library.aggregate("skewness(double)", |call| {
        of_values(&call, |values| Some(moment(values, 3) / spread(values)?.powf(1.5)))
    });
    library.aggregate("kurtosis(double)", |call| {
        of_values(&call, |values| Some(moment(values, 4) / spread(values)?.powi(2) - 3.0))
    });
    library.aggregate("median(numeric)", |call| {
        percentile(&call, &call.args[0], &Term::literal(0.5, Type::Double)?, true)
    });
    library.aggregate("percentile(numeric, any)", |call| percentile(&call, &call.args[0], &call.args[1], true));
    library.aggregate("percentile_approx|approx_percentile(any, any, int = 10000)", |call| {
        percentile(&call, &call.args[0], &call.args[1], true)
    });
    library.aggregate("percentile_cont|percentile_disc(double)", |call| {
        let [key] = &call.within_group[..] else {
            bail!(Invalid, "{} needs WITHIN GROUP (ORDER BY one value).", call.name)
        };
        percentile(&call, &key.value, &call.args[0], key.is_ascending)
    });
    library.aggregate("mode(any, boolean?)", mode);
}

fn is_of_population(call: &Aggregation) -> bool {
    call.name.ends_with("_pop") || call.name == "corr"
}

fn variance(call: &Aggregation, value: &Term) -> Result<Term> {
    let lost = usize::from(!is_of_population(call));
    if call.is_sliding() || call.is_distinct {
        return Ok(Call::new(&call.name, vec![call.collected(value)?]).rows(Type::Double, move |row| {
            let count = row[0].items().len();
            (count > lost).then(|| moment(row[0].items(), 2) * count as f64 / (count - lost) as f64)
        }));
    }
    let function = if lost == 0 { variance::var_pop_udaf() } else { variance::var_samp_udaf() };
    Ok(Term::new(call.apply(function, vec![value.expr.clone()]), Type::Double))
}

fn covariance(call: &Aggregation) -> Result<Term> {
    if call.is_sliding() || call.is_distinct {
        bail!(Unsupported, "{} with DISTINCT, or over a sliding window, is not supported.", call.name);
    }
    let function = if is_of_population(call) { covariance::covar_pop_udaf() } else { covariance::covar_samp_udaf() };
    Ok(Term::new(call.apply(function, call.args.iter().map(|side| side.expr.clone()).collect()), Type::Double))
}

fn correlation(call: Aggregation) -> Result<Term> {
    let pairs =
        call.clone().filter_by(call.args[0].expr.clone().is_not_null().and(call.args[1].expr.clone().is_not_null()));
    let parts = vec![
        covariance(&pairs)?,
        variance(&pairs, &call.args[0])?,
        variance(&pairs, &call.args[1])?,
        pairs.count(call.args[0].expr.clone()),
    ];
    Ok(Call::new("corr", parts).rows(Type::Double, |row| match (row[1].float() * row[2].float()).sqrt() {
        _ if row[3].int() < 2 => Ok(None),
        0.0 => Err(division_by_zero()),
        spread => Ok(Some(row[0].float() / spread)),
    }))
}

/// The central moment of the given order.
fn moment(values: &[Value], power: i32) -> f64 {
    let count = values.len() as f64;
    // With one of the values as the origin, equal values give exactly zero.
    let origin = values.first().map_or(0.0, Value::float);
    let mean = values.iter().map(|value| value.float() - origin).sum::<f64>() / count;
    values.iter().map(|value| (value.float() - origin - mean).powi(power)).sum::<f64>() / count
}

fn spread(values: &[Value]) -> Option<f64> {
    Some(moment(values, 2)).filter(|spread| !values.is_empty() && *spread != 0.0)
}

fn of_values(call: &Aggregation, body: fn(&[Value]) -> Option<f64>) -> Result<Term> {
    Ok(Call::new(&call.name, vec![call.collected(&call.args[0])?]).rows(Type::Double, move |row| body(row[0].items())))
}

/// Approximate percentiles are exact here, as Spark's are on few rows.
fn percentile(call: &Aggregation, value: &Term, fractions: &Term, is_ascending: bool) -> Result<Term> {
    let is_approximate = call.name.contains("approx");
    if !(value.kind.is_numeric() || (is_approximate && value.kind.is_datetime())) {
        bail!(Unsupported, "{} of {} is not supported.", call.name, value.kind, hint = "Cast it to a number.");
    }
    let value = if is_approximate { value.clone() } else { value.clone().cast(&Type::Double)? };
    let has_several = matches!(fractions.kind, Type::Array(_));
    let as_many = |kind: Type| if has_several { Type::array(kind) } else { kind };
    let fractions = fractions.clone().cast(&as_many(Type::Double))?;
    let wanted = fractions.required_constant("a percentile")?;
    let wanted = if has_several { wanted.items().to_vec() } else { vec![wanted] };
    if wanted.iter().any(|fraction| fraction.is_null() || !(0.0..=1.0).contains(&fraction.float())) {
        bail!(Invalid, "a percentile must lie between 0 and 1.");
    }
    let interpolates = !is_approximate && call.name != "percentile_disc";
    let inputs = vec![call.collected(&value)?, fractions, Term::literal(is_ascending, Type::Boolean)?];
    Ok(Call::new(&call.name, inputs).rows(as_many(value.kind), move |row| {
        let mut sorted = row[0].items().iter().sorted_unstable().collect_vec();
        if !is_ascending {
            sorted.reverse();
        }
        let last = sorted.len().checked_sub(1)?;
        let mut found = wanted.iter().map(|fraction| {
            if !interpolates {
                return sorted[((fraction.float() * sorted.len() as f64).ceil() as usize).saturating_sub(1)].clone();
            }
            let place = fraction.float() * last as f64;
            let (lower, higher) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
            let between = (place.ceil() - place) * lower.float() + (place - place.floor()) * higher.float();
            if lower == higher { lower.clone() } else { between.into() }
        });
        if has_several { Some(found.collect()) } else { found.next() }
    }))
}

/// Among equally common values, the least wins. Spark promises that only when it is asked to.
fn mode(call: Aggregation) -> Result<Term> {
    let value = &call.args[0];
    require_ordered(&value.kind)?;
    Ok(Call::new("mode", vec![call.collected(value)?]).rows(value.kind.clone(), |row| {
        let counted = row[0].items().iter().sorted_unstable().rev().dedup_with_count();
        counted.max_by_key(|(count, _)| *count).map(|(_, value)| value.clone())
    }))
}
