//! The dialogs that connect to a bucket, a catalog or a Spark cluster.

pub mod bucket;
pub mod catalog;
pub mod cluster;
