//! Digests, and `hash` and `xxhash64`, which hash each value with the hash so far as its seed.

use deltaglass_core::Result;
use md5::Md5;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::Library;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::coercion::require_ordered;
use crate::expr::spark::values::{Type, Value};

const SEED: u64 = 42;

type Hash = fn(&[u8], u64) -> u64;

pub fn add(library: &mut Library) {
    library.build("hash(any, any...)", |call| of_row(call, Type::Int, murmur3));
    library.build("xxhash64(any, any...)", |call| of_row(call, Type::Long, xxhash_rust::xxh64::xxh64));
    library.define("md5(binary) string", |row| format!("{:x}", Md5::digest(row[0].bytes())));
    library.define("sha2(binary, int) string", |row| match row[1].int() {
        224 => Some(format!("{:x}", Sha224::digest(row[0].bytes()))),
        0 | 256 => Some(format!("{:x}", Sha256::digest(row[0].bytes()))),
        384 => Some(format!("{:x}", Sha384::digest(row[0].bytes()))),
        512 => Some(format!("{:x}", Sha512::digest(row[0].bytes()))),
        _ => None,
    });
}

pub fn xxhash64_unless_null(value: Term) -> Result<Term> {
    let kind = value.kind.clone();
    require_ordered(&kind)?;
    let hash = move |row: &[Value]| of_value(&row[0], &kind, SEED, xxhash_rust::xxh64::xxh64).cast_signed();
    Ok(Call::new("xxhash64_unless_null", vec![value]).rows(Type::Long, hash))
}

fn of_row(call: Call, result: Type, hash: Hash) -> Result<Term> {
    let kinds = call.kinds();
    kinds.iter().try_for_each(require_ordered)?;
    Ok(call.rows_with_nulls(result, move |row| {
        row.iter().zip(&kinds).fold(SEED, |seed, (value, kind)| of_value(value, kind, seed, hash)).cast_signed()
    }))
}

fn of_value(value: &Value, kind: &Type, seed: u64, hash: Hash) -> u64 {
    let canonical = |number: f64| if number.is_nan() { f64::NAN.abs() } else { number + 0.0 };
    match (value, kind) {
        (Value::Null, _) => seed,
        (Value::Bool(truth), _) => hash(&i32::from(*truth).to_le_bytes(), seed),
        (Value::Int(number), _) if kind.arrow().primitive_width() == Some(8) => hash(&number.to_le_bytes(), seed),
        (Value::Int(number), _) => hash(&(*number as i32).to_le_bytes(), seed),
        (Value::Float(number), Type::Float) => hash(&(canonical(*number) as f32).to_le_bytes(), seed),
        (Value::Float(number), _) => hash(&canonical(*number).to_le_bytes(), seed),
        (Value::Decimal(digits), Type::Decimal(..=18, _)) => hash(&(*digits as i64).to_le_bytes(), seed),
        // Java hashes the fewest bytes that keep the sign.
        (Value::Decimal(digits), _) => {
            let unused_bits = if *digits < 0 { digits.leading_ones() } else { digits.leading_zeros() } - 1;
            hash(&digits.to_be_bytes()[unused_bits as usize / 8..], seed)
        }
        (Value::List(items), Type::Array(element)) => {
            items.iter().fold(seed, |seed, item| of_value(item, element, seed, hash))
        }
        (Value::List(fields), _) => fields
            .iter()
            .zip(kind.members())
            .fold(seed, |seed, (field, member)| of_value(field, &member.kind, seed, hash)),
        _ => hash(value.bytes(), seed),
    }
}

/// Spark's own variant, which mixes each of the last bytes as a word.
pub fn murmur3(bytes: &[u8], seed: u64) -> u64 {
    let (words, last) = bytes.as_chunks::<4>();
    let words = words.iter().map(|word| u32::from_le_bytes(*word));
    let mut hash = seed as u32;
    for word in words.chain(last.iter().map(|byte| i32::from(byte.cast_signed()).cast_unsigned())) {
        let mixed = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        hash = (hash ^ mixed).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64);
    }
    hash ^= bytes.len() as u32;
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    i64::from((hash ^ (hash >> 16)).cast_signed()).cast_unsigned()
}
