//! Lists, parses and indexes commits and checkpoints.

pub mod actions;
pub mod agreement;
pub mod builder;
pub mod checkpoint;
mod chunked;
mod clock;
pub mod index;
pub mod lines;
pub mod names;
pub mod raw;
mod scan;
pub mod stats;
pub mod vector;

pub use actions::{DataFile, Partition};
pub use index::{Commit, FileId, Index, Step, Totals};
