//! One binary, since each one links the whole stack.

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
mod properties;
mod row_diff;
mod settings;
mod sql;
mod support;
mod window;
