//! Errors that refuse a whole statement.

use deltaglass_core::{Error, error};

pub fn read_only() -> Error {
    error!(
        Denied,
        "SQL is read-only here: only SELECT, DESCRIBE and EXPLAIN run.",
        hint = "Use edit to change rows or columns, or else restore, revert, vacuum or optimize."
    )
}

pub fn not_one_query() -> Error {
    error!(Invalid, "give exactly one query, such as `SELECT * FROM t LIMIT 10`.")
}
