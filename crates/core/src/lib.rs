//! Everything about tables. No drawing and no printing.

pub mod analysis;
pub mod bucket;
pub mod catalog;
pub mod diff;
mod error;
pub mod expr;
pub mod log;
pub mod maintain;
pub mod model;
pub mod rows;
pub mod runtime;
pub mod spelling;
pub mod sql;
pub mod store;
pub mod table;
pub mod trace;
pub mod types;
pub mod unity;
pub mod write;

pub use error::{Error, ErrorKind, Remedy, Result, TextPosition, absent_as_none, guarded, plain, uninterrupted};
pub(crate) use error::{bail, error};
pub use runtime::{Progress, STACK_BYTES, Warnings, block_on, start_pool};
pub use table::{Snapshot, Table};

pub type Version = u64;

/// How deltaglass names itself to a server, and in a commit.
pub const ENGINE_NAME: &str = concat!("deltaglass/", env!("CARGO_PKG_VERSION"));
