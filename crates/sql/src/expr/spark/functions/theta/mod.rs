//! Theta sketches, which estimate the distinct values of sets, and of their unions and intersections.

mod format;
mod hash;

use std::collections::BTreeSet;

use deltaglass_core::{Result, bail, error};

use super::Library;
use super::aggregates::Aggregation;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

/// No hash is as large as this.
const WHOLE: u64 = i64::MAX.cast_unsigned();

/// The hashes of a set's values that are less than `theta`.
struct Sketch {
    theta: u64,
    hashes: BTreeSet<u64>,
}

pub fn add(library: &mut Library) {
    library.aggregate("theta_sketch_agg(any, int = 12)", |call| {
        let size = size(&call.args[1].required_constant("the size of a sketch")?)?;
        let hashes = call.set_of(&hash::of(call.args[0].clone())?)?;
        Ok(Call::new(&format!("theta_sketch<{size}>"), vec![hashes]).rows(Type::Binary, move |row| {
            let hashes = row[0].items().iter().map(|hash| hash.int().cast_unsigned()).collect();
            Sketch { theta: WHOLE, hashes }.trimmed(size).to_value()
        }))
    });
    library.aggregate("theta_union_agg(binary, int = 12)", |call| {
        let size = size(&call.args[1].required_constant("the size of a sketch")?)?;
        combined(&call, &format!("theta_union<{size}>"), move |sketches| Ok(union(sketches, size)))
    });
    library
        .aggregate("theta_intersection_agg(binary)", |call| combined(&call, "theta_intersection_of_all", intersection));
    library.define("theta_union(binary, binary, int = 12) binary", |row| {
        Result::Ok(union(all(&row[..2])?, size(&row[2])?).to_value())
    });
    library.define("theta_intersection(binary, binary) binary", |row| Result::Ok(intersection(all(row)?)?.to_value()));
    library.define("theta_difference(binary, binary) binary", |row| {
        let (own, other) = (Sketch::of_value(&row[0])?, Sketch::of_value(&row[1])?);
        let theta = if own.is_empty() { WHOLE } else { own.theta.min(other.theta) };
        Result::Ok(Sketch::below(theta, &own.hashes - &other.hashes).to_value())
    });
    library.define("theta_sketch_estimate(binary) bigint", |row| {
        Sketch::of_value(&row[0])
            .map(|sketch| (sketch.hashes.len() as f64 / (sketch.theta as f64 / WHOLE as f64)).round() as i64)
    });
}

/// The argument is the logarithm of how many hashes a sketch keeps.
fn size(logarithm: &Value) -> Result<usize> {
    let logarithm @ 4..=26 = logarithm.int() else { bail!(Invalid, "the size of a theta sketch is from 4 to 26.") };
    Ok(1 << logarithm)
}

fn all(values: &[Value]) -> Result<Vec<Sketch>> {
    values.iter().map(Sketch::of_value).collect()
}

fn combined(
    call: &Aggregation,
    name: &str,
    combine: impl Fn(Vec<Sketch>) -> Result<Sketch> + Send + Sync + 'static,
) -> Result<Term> {
    let sketches = call.collected(&call.args[0])?;
    Ok(Call::new(name, vec![sketches])
        .rows(Type::Binary, move |row| Result::Ok(combine(all(row[0].items())?)?.to_value())))
}

fn union(sketches: Vec<Sketch>, size: usize) -> Sketch {
    let theta = sketches.iter().map(|sketch| sketch.theta).min().unwrap_or(WHOLE);
    Sketch::below(theta, sketches.into_iter().flat_map(|sketch| sketch.hashes).collect()).trimmed(size)
}

fn intersection(sketches: Vec<Sketch>) -> Result<Sketch> {
    let common = sketches.into_iter().reduce(|own, other| {
        let theta = if own.is_empty() || other.is_empty() { WHOLE } else { own.theta.min(other.theta) };
        Sketch::below(theta, &own.hashes & &other.hashes)
    });
    common.ok_or_else(|| error!(Invalid, "an intersection needs at least one sketch."))
}

impl Sketch {
    fn below(theta: u64, mut hashes: BTreeSet<u64>) -> Self {
        hashes.retain(|hash| *hash < theta);
        Self { theta, hashes }
    }

    fn trimmed(self, size: usize) -> Self {
        Self::below(self.hashes.iter().nth(size).copied().unwrap_or(self.theta), self.hashes)
    }

    fn is_empty(&self) -> bool {
        self.hashes.is_empty() && self.theta == WHOLE
    }
}
