//! The inside of the `deltaglass` program.
//!
//! Programs should rely on its command line. These modules are public only for the program's own tests and
//! benchmarks, and can change in any release.

#[doc(hidden)]
pub mod allocator;
#[doc(hidden)]
pub mod app;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod delta;
#[doc(hidden)]
pub mod drafts;
#[doc(hidden)]
pub mod environment;
#[doc(hidden)]
pub mod learn;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod secrets;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod signals;
#[doc(hidden)]
pub mod spark;
#[doc(hidden)]
pub mod ui;
#[doc(hidden)]
pub mod words;
