//! What every other crate builds on: the error type, the model of a table, thread pools, and numbers as words.

pub mod drafts;
pub mod environment;
mod error;
pub mod model;
pub mod runtime;
pub mod secrets;
pub mod signals;
pub mod types;
pub mod words;

pub use error::{Error, ErrorKind, Remedy, Result, TextPosition, absent_as_none, catch_panic, plain, uninterrupted};
pub use runtime::{Progress, STACK_BYTES, Warnings, block_on, start_pool};

pub type Version = u64;

/// How deltaglass names itself to a server, and in a commit.
pub const ENGINE_NAME: &str = concat!("deltaglass/", env!("CARGO_PKG_VERSION"));

pub fn fixed_regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("the pattern is fixed, and tested")
}
