//! Percentiles and the mode.

use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::Library;
use super::aggregates::Aggregation;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::coercion::require_ordered;
use crate::expr::spark::values::{Type, Value};

pub fn add(library: &mut Library) {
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
    library.aggregate("mode(any, boolean?)", |call| {
        if !call.within_group.is_empty() {
            bail!(Invalid, "mode takes either an argument or WITHIN GROUP.");
        }
        mode(&call, &call.args[0], true)
    });
    library.aggregate("mode()", |call| {
        let [key] = &call.within_group[..] else { bail!(Invalid, "mode() needs WITHIN GROUP (ORDER BY one value).") };
        mode(&call, &key.value, key.is_ascending)
    });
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

/// Among equally common values, the first in the order wins. Spark promises that only when it is asked to.
fn mode(call: &Aggregation, value: &Term, is_ascending: bool) -> Result<Term> {
    require_ordered(&value.kind)?;
    Ok(Call::new(&format!("mode<{is_ascending}>"), vec![call.collected(value)?]).rows(value.kind.clone(), move |row| {
        let mut sorted: Vec<&Value> = row[0].items().iter().sorted_unstable().collect();
        if is_ascending {
            sorted.reverse();
        }
        sorted.into_iter().dedup_with_count().max_by_key(|(count, _)| *count).map(|(_, value)| value.clone())
    }))
}
