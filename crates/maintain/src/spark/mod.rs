//! What deltaglass hands to Spark and other tools: as code, or through Spark Connect.

pub(crate) mod binding;
pub mod code;
pub mod connect;
mod polars;
mod preparing;
pub mod query;
pub mod run;
