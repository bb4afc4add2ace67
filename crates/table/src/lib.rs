//! A table, wherever it lies: its files, the index of its log, and its snapshots.

pub mod bucket;
mod config;
pub mod discovery;
pub mod log;
pub mod settings;
pub mod store;
pub mod table;
pub mod unity;

pub use config::Config;
pub use table::{Snapshot, Table};
