//! Functions of vectors, which are arrays of floats. One that holds a null counts as null.

use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::Library;
use super::aggregates::Aggregation;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

/// Spark adds this many products at a time, which decides how the sum is rounded.
const UNROLLED: usize = 8;

pub fn add(library: &mut Library) {
    library
        .define("vector_inner_product(array<float>, array<float>) float", |row| of_pair(row, |a, b| Some(dot(a, b))));
    library.define("vector_l2_distance(array<float>, array<float>) float", |row| {
        of_pair(row, |left, right| {
            let gaps = left.iter().zip(right).map(|(left, right)| left - right).collect_vec();
            Some(dot(&gaps, &gaps).sqrt())
        })
    });
    library.define("vector_cosine_similarity(array<float>, array<float>) float", |row| {
        of_pair(row, |left, right| {
            let lengths = (dot(left, left) * dot(right, right)).sqrt();
            (lengths != 0.0).then(|| dot(left, right) / lengths)
        })
    });
    library.define("vector_norm(array<float>, float = 2F) float", |row| {
        floats(&row[0]).map(|vector| norm(&vector, row[1].float()).map(f64::from)).transpose()
    });
    library.define("vector_normalize(array<float>, float = 2F) array<float>", |row| -> Result<Option<Value>> {
        let Some(vector) = floats(&row[0]) else { return Ok(None) };
        let length = norm(&vector, row[1].float())?;
        Ok((length != 0.0 || vector.is_empty()).then(|| vector.iter().map(|own| f64::from(own / length)).collect()))
    });
    library.aggregate("vector_sum|vector_avg(array<float>)", combined);
}

fn floats(vector: &Value) -> Option<Vec<f32>> {
    vector.items().iter().map(|item| (!item.is_null()).then(|| item.float() as f32)).collect()
}

fn require_same_length(left: usize, right: usize) -> Result<()> {
    if left != right {
        bail!(Invalid, "one vector has {left} elements, and another {right}.");
    }
    Ok(())
}

fn of_pair(row: &[Value], figure: fn(&[f32], &[f32]) -> Option<f32>) -> Result<Option<f64>> {
    require_same_length(row[0].items().len(), row[1].items().len())?;
    Ok(floats(&row[0]).zip(floats(&row[1])).and_then(|(left, right)| figure(&left, &right)).map(f64::from))
}

fn total(terms: &[f32]) -> f32 {
    let (runs, rest) = terms.as_chunks::<UNROLLED>();
    runs.iter().map(|run| run.iter().sum()).chain(rest.iter().copied()).fold(0.0, |total, term: f32| total + term)
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    total(&left.iter().zip(right).map(|(left, right)| left * right).collect_vec())
}

fn norm(vector: &[f32], degree: f64) -> Result<f32> {
    let sizes = vector.iter().map(|own| own.abs());
    Ok(match degree {
        1.0 => total(&sizes.collect_vec()),
        2.0 => dot(vector, vector).sqrt(),
        f64::INFINITY => sizes.fold(0.0, f32::max),
        _ => bail!(Invalid, "a vector's norm has the degree 1, 2 or infinity, not {degree}."),
    })
}

fn combined(call: Aggregation) -> Result<Term> {
    let is_average = call.name == "vector_avg";
    Ok(Call::new(&call.name, vec![call.collected(&call.args[0])?]).rows(Type::array(Type::Float), move |row| {
        let vectors = row[0].items().iter().filter_map(floats).collect_vec();
        let Some(first) = vectors.first() else { return Ok(None) };
        vectors.iter().try_for_each(|vector| require_same_length(first.len(), vector.len()))?;
        let divisor = if is_average { vectors.len() as f64 } else { 1.0 };
        let sum_at = |at: usize| vectors.iter().map(|vector| f64::from(vector[at])).sum::<f64>() / divisor;
        Result::<_>::Ok(Some((0..first.len()).map(sum_at).collect::<Value>()))
    }))
}
