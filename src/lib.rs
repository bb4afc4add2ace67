//! The inside of the `deltaglass` program.
//!
//! Programs should rely on its command line. These modules are public only for the program's own tests and
//! benchmarks, and can change in any release.

pub mod allocator;
pub mod anatomy;
pub mod anomalies;
pub mod app;
pub mod connections;
pub mod dialogs;
pub mod grid;
pub mod history;
pub mod inspector;
pub mod jobs;
pub mod lake;
pub mod lessons;
pub mod operations;
pub mod session;
pub mod shell;
pub mod timeline;
pub mod views;
pub mod widgets;
