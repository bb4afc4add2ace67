//! The small parts that every view is made of.

mod bidi;
pub mod charts;
pub mod clock;
pub mod controls;
pub mod entry;
pub mod facts;
pub mod focus;
pub mod ink;
pub mod json;
pub mod list;
pub mod old_sql;
pub mod table;
pub mod theme;
pub mod waiting;
