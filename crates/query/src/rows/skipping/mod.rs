//! Proves that files, row groups and pages hold no row that passes a condition, so that they need not be read.

mod bloom;
pub mod bounds;
pub mod files;
mod leaf;
pub mod needles;
mod prune;
pub mod zones;
