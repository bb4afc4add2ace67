//! The hash by which a theta sketch knows a value.

use deltaglass_core::{Result, bail};

use super::format::number;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

const SEED: u64 = 9001;

/// An empty text or array has no hash.
pub fn of(value: Term) -> Result<Term> {
    let bytes_of: fn(&Value) -> Vec<u8> = match &value.kind {
        Type::Int | Type::Long => |value| value.int().to_le_bytes().into(),
        Type::Float | Type::Double => {
            |value| if value.float().is_nan() { f64::NAN } else { value.float() + 0.0 }.to_le_bytes().into()
        }
        Type::String => |value| value.text().into(),
        Type::Binary => |value| value.bytes().into(),
        Type::Array(item) if **item == Type::Int => {
            |value| value.items().iter().flat_map(|item| (item.int() as i32).to_le_bytes()).collect()
        }
        Type::Array(item) if **item == Type::Long => {
            |value| value.items().iter().flat_map(|item| item.int().to_le_bytes()).collect()
        }
        other => bail!(Unsupported, "theta_sketch_agg of {other} is not supported."),
    };
    Ok(Call::new("theta_hash", vec![value]).rows(Type::Long, move |row| {
        let bytes = bytes_of(&row[0]);
        (!bytes.is_empty()).then(|| (murmur3(&bytes) >> 1).cast_signed())
    }))
}

/// The first half of MurmurHash3's 128 bits, in its form for 64-bit processors.
fn murmur3(bytes: &[u8]) -> u64 {
    const FACTORS: [u64; 2] = [0x87c3_7b91_1142_53d5, 0x4cf5_ad43_2745_937f];
    let mixed = |word: &[u8], half: usize| {
        number(word).wrapping_mul(FACTORS[half]).rotate_left([31, 33][half]).wrapping_mul(FACTORS[1 - half])
    };
    let (blocks, tail) = bytes.as_chunks::<16>();
    let (mut low, mut high) = (SEED, SEED);
    for block in blocks {
        low =
            (low ^ mixed(&block[..8], 0)).rotate_left(27).wrapping_add(high).wrapping_mul(5).wrapping_add(0x52dc_e729);
        high =
            (high ^ mixed(&block[8..], 1)).rotate_left(31).wrapping_add(low).wrapping_mul(5).wrapping_add(0x3849_5ab5);
    }
    let (first, second) = tail.split_at(tail.len().min(8));
    high ^= mixed(second, 1) ^ bytes.len() as u64;
    low = (low ^ mixed(first, 0) ^ bytes.len() as u64).wrapping_add(high);
    avalanche(low).wrapping_add(avalanche(high.wrapping_add(low)))
}

fn avalanche(mut bits: u64) -> u64 {
    for factor in [0xff51_afd7_ed55_8ccd, 0xc4ce_b9fe_1a85_ec53] {
        bits = (bits ^ bits >> 33).wrapping_mul(factor);
    }
    bits ^ bits >> 33
}
