//! Aggregates of a distribution's moments: spread, shape, correlation and regression.

use deltaglass_core::Result;

use super::Library;
use super::aggregates::Aggregation;
use super::arithmetic::division_by_zero;
use super::moments::{self, Moments};
use super::structs::struct_of;
use crate::expr::spark::kernel::{Call, RowResult};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

pub fn add(library: &mut Library) {
    library.aggregate("variance|var_samp(double)", |call| of_moments(call, |own| own.of_sample(own.xx)));
    library.aggregate("var_pop(double)", |call| of_moments(call, |own| own.xx / own.count));
    library.aggregate("stddev|std|stddev_samp(double)", |call| {
        of_moments(call, |own| own.of_sample(own.xx).map(f64::sqrt))
    });
    library.aggregate("stddev_pop(double)", |call| of_moments(call, |own| (own.xx / own.count).sqrt()));
    library.aggregate("skewness(double)", |call| {
        of_moments(call, |own| (own.xx != 0.0).then(|| own.count.sqrt() * own.xxx / (own.xx * own.xx * own.xx).sqrt()))
    });
    library.aggregate("kurtosis(double)", |call| {
        of_moments(call, |own| (own.xx != 0.0).then(|| own.count * own.xxxx / (own.xx * own.xx) - 3.0))
    });
    library.aggregate("covar_samp(double, double)", |call| of_moments(call, |own| own.of_sample(own.xy)));
    library.aggregate("covar_pop(double, double)", |call| of_moments(call, |own| own.xy / own.count));
    library.aggregate("corr(double, double)", |call| {
        of_moments(call, |own| match (own.xx * own.yy).sqrt() {
            _ if own.count < 2.0 => Ok(None),
            0.0 => Err(division_by_zero()),
            spread => Ok(Some(own.xy / spread)),
        })
    });
    add_regression(library);
}

/// These functions take `y` first.
fn add_regression(library: &mut Library) {
    library.aggregate("regr_count(numeric, numeric)", |call| Aggregation { name: "count".into(), ..call }.build());
    library.aggregate("regr_avgx|regr_avgy(numeric, numeric)", |call| {
        let at = usize::from(call.name == "regr_avgx");
        let pairs = call.clone().filter_by(call.args[1 - at].expr.clone().is_not_null());
        Aggregation { name: "avg".into(), args: vec![call.args[at].clone()], ..pairs }.build()
    });
    library.aggregate("regr_sxx(double, double)", |call| of_line(call, |own| Some(own.xx)));
    library.aggregate("regr_syy(double, double)", |call| of_line(call, |own| Some(own.yy)));
    library.aggregate("regr_sxy(double, double)", |call| of_line(call, |own| Some(own.xy)));
    library.aggregate("regr_slope(double, double)", |call| of_line(call, slope));
    library.aggregate("regr_intercept(double, double)", |call| {
        of_line(call, |own| Some(own.mean_y() - slope(own)? * own.mean_x()))
    });
    library.aggregate("regr_r2(double, double)", |call| {
        of_line(call, |own| {
            (own.xx != 0.0).then(|| if own.yy == 0.0 { 1.0 } else { own.xy * own.xy / (own.xx * own.yy) })
        })
    });
}

fn slope(moments: &Moments) -> Option<f64> {
    (moments.xx != 0.0).then(|| moments.xy / moments.xx)
}

fn of_line(mut call: Aggregation, figure: fn(&Moments) -> Option<f64>) -> Result<Term> {
    call.args.reverse();
    of_moments(call, figure)
}

/// Computes a figure from the moments of the rows in which no argument is null. Without any, it is null.
fn of_moments<R: RowResult + 'static>(call: Aggregation, figure: fn(&Moments) -> R) -> Result<Term> {
    let [x, y] = [call.args[0].clone(), call.args[call.args.len() - 1].clone()];
    // The moments can neither forget a row that leaves a window, nor tell which values they have seen.
    let keeps_values = call.is_sliding() || call.is_distinct;
    let state = if keeps_values {
        call.collected(&struct_of(vec!["x".into(), "y".into()], vec![x, y]))?
    } else {
        Term::new(call.apply(moments::function(), vec![x.expr, y.expr]), Type::Binary)
    };
    Ok(Call::new(&call.name, vec![state]).rows(Type::Double, move |row| {
        let mut moments = Moments::of_bytes(row[0].bytes());
        for pair in row[0].items().iter().map(Value::items).filter(|pair| !pair.contains(&Value::Null)) {
            moments.add(pair[0].float(), pair[1].float());
        }
        if moments.count == 0.0 { Ok(Value::Null) } else { figure(&moments).into_result() }
    }))
}
