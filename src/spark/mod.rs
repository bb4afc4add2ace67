//! What deltaglass hands to Spark and other tools.

pub mod code;
pub mod switch;
