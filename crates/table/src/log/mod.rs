//! Lists, parses and indexes commits and checkpoints.

pub mod actions;
pub mod builder;
pub mod checkpoint;
pub mod checksum;
mod chunked;
mod clock;
pub mod commit_file;
pub mod deletion_vector;
pub mod file_set_check;
pub mod folder;
pub mod index;
pub mod lines;
pub mod names;
mod positions;
pub mod raw;
mod scan;
pub mod segment;
pub mod stats;
pub mod vacuums;

pub use actions::DataFile;
pub use index::{ActionSummary, Commit, Index, Totals};
pub use positions::{CommitIndex, FileId};
