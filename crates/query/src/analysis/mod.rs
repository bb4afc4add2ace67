//! Describes a table: its files, its health, and what its commits mean.

pub mod anatomy;
pub mod commit_summary;
pub mod doctor;
pub mod explain;
pub mod file_detail;
pub mod footprint;
pub mod inventory;
pub mod job;
pub mod lookups;
pub mod partitions;
pub mod reader_features;
pub mod search;
pub mod stream;
