//! Everything that reads a table's rows: paging, queries, diffs, traces and the doctor. Nothing here writes to a table.

pub mod analysis;
pub mod chart;
pub mod diff;
pub mod profile;
pub mod report;
pub mod rows;
pub mod sql;
pub mod trace;
pub mod usual;
