//! The bytes of a compact theta sketch, as Apache DataSketches writes them, in the versions 3 and 4.

use std::collections::BTreeSet;

use deltaglass_core::{Result, error};

use super::{Sketch, WHOLE};
use crate::expr::spark::values::Value;

const COMPACT_FAMILY: u8 = 3;
/// The flags say that a sketch is read-only, compact and ordered.
const FLAGS: u8 = 0x1a;
const EMPTY_FLAG: u8 = 0x04;
const SINGLE_FLAG: u8 = 0x20;
/// The hash of the seed, by which sketches of different seeds are told apart.
const SEED_HASH: [u8; 2] = [0xcc, 0x93];

impl Sketch {
    pub(super) fn to_value(&self) -> Value {
        let start = |words: u8, flags: u8| [&[words, 3, COMPACT_FAMILY, 0, 0, flags][..], &SEED_HASH].concat();
        Value::Bytes(match (self.hashes.first(), self.theta) {
            (None, WHOLE) => vec![1, 3, COMPACT_FAMILY, 0, 0, FLAGS | EMPTY_FLAG, 0, 0],
            // The float is the share of values that were sampled.
            (None, theta) => [&start(3, FLAGS)[..], &[0; 4], &1_f32.to_le_bytes(), &theta.to_le_bytes()].concat(),
            (Some(only), WHOLE) if self.hashes.len() == 1 => {
                [&start(1, FLAGS | SINGLE_FLAG)[..], &only.to_le_bytes()].concat()
            }
            _ => self.packed(),
        })
    }

    /// Version 4 holds the steps between the hashes, in as many bits each as the largest needs.
    fn packed(&self) -> Vec<u8> {
        let steps =
            Vec::from_iter(self.hashes.iter().zip([0].iter().chain(&self.hashes)).map(|(hash, before)| hash - before));
        let width = steps.iter().map(|step| 64 - step.leading_zeros()).max().unwrap_or(0) as usize;
        let count = steps.len() as u32;
        let count_bytes = (32 - count.leading_zeros()).div_ceil(8) as usize;
        let is_estimate = self.theta < WHOLE;
        let mut bytes = vec![1 + u8::from(is_estimate), 4, COMPACT_FAMILY, width as u8, count_bytes as u8, FLAGS];
        bytes.extend(SEED_HASH);
        bytes.extend(is_estimate.then(|| self.theta.to_le_bytes()).into_iter().flatten());
        bytes.extend(&count.to_le_bytes()[..count_bytes]);
        let mut bits = vec![0; (steps.len() * width).div_ceil(8)];
        for at in 0..steps.len() * width {
            bits[at / 8] |= ((steps[at / width] >> (width - 1 - at % width)) as u8 & 1) << (7 - at % 8);
        }
        [bytes, bits].concat()
    }

    pub(super) fn of_value(value: &Value) -> Result<Self> {
        let is_sound =
            |sketch: &Self| (1..=WHOLE).contains(&sketch.theta) && sketch.hashes.last() < Some(&sketch.theta);
        read(value.bytes()).filter(is_sound).ok_or_else(|| {
            error!(Invalid, "these bytes are no compact theta sketch.", hint = "Make one with theta_sketch_agg.")
        })
    }
}

fn read(bytes: &[u8]) -> Option<Sketch> {
    let (&[words, version, COMPACT_FAMILY, width, count_bytes, flags, seed @ ..], rest) =
        bytes.split_first_chunk::<8>()?
    else {
        return None;
    };
    if flags & EMPTY_FLAG != 0 {
        return Some(Sketch { theta: WHOLE, hashes: BTreeSet::new() });
    }
    (seed == SEED_HASH).then_some(())?;
    let (header, body) = rest.split_at_checked(8 * usize::from(words.checked_sub(1)?))?;
    match (version, words) {
        (3, 1..=3) => {
            let count = if words == 1 { 1 } else { number(&header[..4]) as usize };
            let theta = if words == 3 { number(&header[8..]) } else { WHOLE };
            Some(Sketch { theta, hashes: body.get(..count.checked_mul(8)?)?.chunks(8).map(number).collect() })
        }
        (4, 1..=2) if (1..64).contains(&width) && count_bytes <= 4 => {
            let (count, bits) = body.split_at_checked(count_bytes.into())?;
            let theta = if words == 2 { number(header) } else { WHOLE };
            Some(Sketch { theta, hashes: unpacked(bits, number(count) as usize, width.into())? })
        }
        _ => None,
    }
}

fn unpacked(bits: &[u8], count: usize, width: usize) -> Option<BTreeSet<u64>> {
    let (mut hashes, mut hash) = (BTreeSet::new(), 0_u64);
    for nth in 0..count {
        let mut places = nth * width..(nth + 1) * width;
        let step = places.try_fold(0, |step, at| Some(step << 1 | u64::from(bits.get(at / 8)? >> (7 - at % 8) & 1)))?;
        hash = hash.checked_add(step)?;
        hashes.insert(hash);
    }
    Some(hashes)
}

/// Reads up to eight bytes, the least significant first.
pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
