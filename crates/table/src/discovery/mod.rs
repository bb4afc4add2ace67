//! Finds tables by path, URL or name.

pub mod browsing;
pub mod lakehouse;
pub mod location;
pub mod markers;
