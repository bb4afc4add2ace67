//! `histogram_numeric`, by Ben-Haim and Tom-Tov's method: the two closest bins are joined whenever there are too many.

use deltaglass_core::{Result, bail};

use super::Library;
use super::aggregates::Aggregation;
use super::random::JavaRandom;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Member, Type, Value};

/// Spark breaks ties with the numbers that follow from this seed.
const SEED: u64 = 31183;

pub fn add(library: &mut Library) {
    library.aggregate("histogram_numeric(numeric, int)", histogram);
}

fn histogram(call: Aggregation) -> Result<Term> {
    let most @ 2.. = call.args[1].required_constant("the number of bins")?.int() else {
        bail!(Invalid, "histogram_numeric takes 2 bins or more.");
    };
    let center = call.args[0].kind.clone();
    if matches!(center, Type::Decimal(..)) {
        bail!(Unsupported, "histogram_numeric of {center} is not supported.", hint = "Cast it to DOUBLE.");
    }
    let values = call.collected(&call.args[0].clone().cast(&Type::Double)?)?;
    let kind = Type::array(Type::Struct(vec![Member::new("x", center.clone()), Member::new("y", Type::Double)]));
    Ok(Call::new(&format!("histogram<{most}>"), vec![values]).rows(kind, move |row| {
        let bins = bins(row[0].items(), most as usize).into_iter().map(|Bin { x, count }| {
            vec![if center.is_integral() { Value::from(x as i64) } else { x.into() }, count.into()]
        });
        (!row[0].items().is_empty()).then(|| bins.collect::<Value>())
    }))
}

struct Bin {
    x: f64,
    count: f64,
}

fn bins(values: &[Value], most: usize) -> Vec<Bin> {
    let mut random = JavaRandom::new(SEED);
    let mut bins: Vec<Bin> = Vec::new();
    for x in values.iter().map(Value::float) {
        let at = bins.partition_point(|bin| bin.x < x);
        match bins.get_mut(at).filter(|bin| bin.x == x) {
            Some(bin) => bin.count += 1.0,
            None => bins.insert(at, Bin { x, count: 1.0 }),
        }
        if bins.len() > most {
            let at = closest(&bins, &mut random);
            let next = bins.remove(at + 1);
            let count = bins[at].count + next.count;
            bins[at] = Bin { x: bins[at].x * (bins[at].count / count) + next.x / count * next.count, count };
        }
    }
    bins
}

/// Returns the first of the two bins that lie closest together.
fn closest(bins: &[Bin], random: &mut JavaRandom) -> usize {
    let gap = |at: usize| bins[at + 1].x - bins[at].x;
    let mut best = 0;
    let mut ties = 1.0;
    for at in 1..bins.len() - 1 {
        if gap(at) < gap(best) {
            best = at;
            ties = 1.0;
        } else if gap(at) == gap(best) {
            ties += 1.0;
            if random.double() <= 1.0 / ties {
                best = at;
            }
        }
    }
    best
}
