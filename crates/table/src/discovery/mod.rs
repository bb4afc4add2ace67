//! From a path or a name to a table.

pub mod browsing;
pub mod lakehouse;
pub mod location;
