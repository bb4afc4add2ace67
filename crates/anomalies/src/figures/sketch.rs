//! A small sample of a column's distinct values, which holds the same values in every commit that has them.

use hashbrown::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

const SIZE: usize = 512;

/// The values with the least hashes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sketch {
    pub hashes: Vec<u64>,
    /// The sum of the hashes of all rows. Two commits with the same one have the same values, in any order.
    pub digest: u64,
}

pub struct Sketcher {
    counts: HashMap<u64, u64>,
    greatest_wanted: u64,
    digest: u64,
}

impl Sketcher {
    pub fn new() -> Self {
        Self { counts: HashMap::new(), greatest_wanted: u64::MAX, digest: 0 }
    }

    pub fn add(&mut self, fingerprint: u128) {
        let hash = (fingerprint >> 64) as u64;
        self.digest = self.digest.wrapping_add(hash);
        if hash <= self.greatest_wanted {
            *self.counts.entry(hash).or_default() += 1;
            if self.counts.len() == 2 * SIZE {
                self.shrink();
            }
        }
    }

    fn shrink(&mut self) {
        if let Some(greatest) = self.counts.keys().copied().sorted_unstable().nth(SIZE - 1) {
            self.greatest_wanted = greatest;
            self.counts.retain(|hash, _| *hash <= greatest);
        }
    }

    /// Returns the sketch, and the share of the rows that repeat the value of another.
    pub fn finish(mut self) -> (Sketch, f64) {
        self.shrink();
        let duplicates = 1.0 - self.counts.len() as f64 / self.counts.values().sum::<u64>() as f64;
        (Sketch { hashes: self.counts.into_keys().sorted_unstable().collect(), digest: self.digest }, duplicates)
    }
}
