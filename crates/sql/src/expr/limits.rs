//! How long and how deep SQL may be. Past these limits, planning would take minutes or run out of stack.

use deltaglass_core::{Error, Result, bail, error};

pub const MAX_TOKENS: usize = 20_000;
/// Each `OR`, `+` or `UNION` of a chain counts as a level.
const MAX_DEPTH: usize = 1000;
/// Casts, comparisons and the like take cubic time to plan when they are nested.
pub const MAX_NESTING: usize = 100;

pub fn check_length(tokens: usize) -> Result<()> {
    if tokens > MAX_TOKENS {
        bail!(OverLimit, "the SQL has more than {MAX_TOKENS} words and symbols, which is deltaglass's limit.");
    }
    Ok(())
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        bail!(
            OverLimit,
            "the SQL chains or nests more than {MAX_DEPTH} terms, which is deltaglass's limit.",
            hint = "Write a long list of values as `id IN (1, 2, 3)`."
        );
    }
    Ok(())
}

pub fn too_nested() -> Error {
    error!(
        OverLimit,
        "the SQL has more than {MAX_NESTING} casts or tests on top of each other, which is deltaglass's limit.",
        hint = "Move some of them into a WITH clause."
    )
}

pub fn too_many_steps() -> Error {
    error!(OverLimit, "the query has more than {MAX_NESTING} steps after |>, which is deltaglass's limit.")
}
