//! The small parts that every view is made of.

mod bidi;
pub mod charts;
pub mod controls;
pub mod facts;
pub mod focus;
pub mod ink;
pub mod json;
pub mod list;
pub mod old_sql;
pub mod table;
pub mod waiting;
