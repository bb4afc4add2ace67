//! Spark SQL: its text, its types and functions, and its plans for DataFusion. Nothing here reads a table.

pub mod expr;
pub mod sql_text;
