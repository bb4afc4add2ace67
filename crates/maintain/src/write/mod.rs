//! What every change to a table goes through: the gate, new files, typed actions and the one transaction.

pub mod actions;
pub mod concurrent_writers;
pub mod creation;
mod files;
pub mod gate;
pub mod indexed;
pub mod manifest;
pub mod open_file;
pub mod partitions;
pub(crate) mod publishing;
pub mod row_ids;
pub mod statistics;
pub mod stored;
mod transaction;
pub mod vorder;
pub mod writer;

pub use files::NewFiles;
pub use publishing::CommitInfo;
pub use transaction::{ReadSet, Transaction, conflict, reload};
