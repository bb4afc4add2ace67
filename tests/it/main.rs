//! One binary, since each one links the whole stack.

mod answers;
mod bad_input;
mod code;
mod command_line;
mod faults;
mod field_cases;
mod filters;
mod fuzz;
mod lessons;
mod live;
mod maintenance;
mod monkey;
mod ordinary;
mod proof;
mod properties;
mod random_filters;
mod row_diff;
mod settings;
mod sql;
mod stopping;
mod support;
mod window;
mod writing;
