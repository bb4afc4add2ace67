//! The target size of a table's data files.

use super::definition::{Definition, unreadable_property};
use crate::{Result, bail};

pub const DEFAULT_TARGET: u64 = 256 << 20;

/// Parses `268435456`, `128mb` or `1.5 GiB`. As in Spark, the units are powers of 1,024.
pub fn parse_size(text: &str) -> Result<u64> {
    let lower = text.trim().to_lowercase();
    let (amount, unit) =
        lower.split_at(lower.find(|letter: char| !letter.is_ascii_digit() && letter != '.').unwrap_or(lower.len()));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|prefix| ["", "b", "ib"].iter().any(|suffix| unit.trim() == [*prefix, suffix].concat()));
    match amount.parse::<f64>().ok().zip(power).map(|(amount, power)| (amount * 1024_f64.powi(power as i32)) as u64) {
        Some(size @ 1..) => Ok(size),
        _ => bail!(Invalid, "`{text}` is not a size.", hint = "Write it like 268435456 or 256mb."),
    }
}

pub fn target_size(definition: &Definition) -> Result<u64> {
    let size = definition.property("delta.targetFileSize").map_or(Ok(DEFAULT_TARGET), parse_size);
    size.map_err(|cause| unreadable_property("delta.targetFileSize", cause))
}
