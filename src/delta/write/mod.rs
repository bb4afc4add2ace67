//! What every change to a table goes through: the gate, new files, typed actions and the one transaction.

pub mod actions;
mod files;
pub mod gate;
pub mod statistics;
mod transaction;
pub mod writer;

pub use files::NewFiles;
pub use transaction::{CommitInfo, Transaction, conflict, look_again};
