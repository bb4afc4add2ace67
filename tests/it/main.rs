//! One binary, since each one links the whole stack.

mod answers;
mod bad_input;
mod buckets;
mod catalog;
mod code;
mod command_line;
mod compare;
mod dialect_switch;
mod editor;
mod faults;
mod field_cases;
mod filters;
mod fuzz;
mod incident;
mod large_plans;
mod layout;
mod lessons;
mod live;
mod maintenance;
mod monkey;
mod on_spark;
mod ordinary;
mod parallel;
mod proof;
mod properties;
mod random_filters;
mod report;
mod revert;
mod row_diff;
mod settings;
mod skipping;
// Windows spells paths and the program's name in another way.
#[cfg(unix)]
mod snapshots;
mod spark_dialect;
mod spilling;
mod sql;
mod statistics;
mod stopping;
mod support;
mod table_features;
mod trace;
mod wide;
mod window;
mod writing;
