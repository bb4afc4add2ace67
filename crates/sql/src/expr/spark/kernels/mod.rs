//! Quick ways to compute the commonest functions on whole columns.
//!
//! A function's row-by-row body stays its definition. A kernel answers only the rows that it is sure of, and leaves
//! each other row, and so every error, to that body.

mod batch;
mod from_json;
mod json;
mod json_walk;
mod lists;
mod numbers;
mod patterns;
mod texts;
mod times;

use arrow::array::ArrayRef;
use deltaglass_core::Result;

use super::kernel::Call;
use super::values::Type;

pub use batch::{Batch, Nulls};

pub type Shortcut = Box<dyn Fn(&Batch<'_>) -> Result<ArrayRef> + Send + Sync>;

pub fn find(call: &Call, result: &Type) -> Option<Shortcut> {
    // The kernel of a function also serves its `try_` form.
    let name = match call.name.trim_start_matches("try_") {
        name if name.starts_with("cast_to<") || name.starts_with("lenient_cast_to<") => "cast",
        name => name,
    };
    let finders = [numbers::find, times::find, texts::find, patterns::find, json::find, lists::find];
    finders.into_iter().find_map(|find| find(name, call, result))
}

fn shortcut(run: impl Fn(&Batch<'_>) -> Result<ArrayRef> + Send + Sync + 'static) -> Option<Shortcut> {
    Some(Box::new(run))
}

/// The text of an argument that is a literal string.
fn literal_text(call: &Call, at: usize) -> Option<String> {
    let text = call.args.get(at).filter(|argument| argument.kind == Type::String)?.as_literal()?;
    (!text.is_null()).then(|| text.text().into())
}

/// The value of an argument that is a literal integer.
fn literal_int(call: &Call, at: usize) -> Option<i64> {
    let number = call.args.get(at).filter(|argument| argument.kind.is_integral())?.as_literal()?;
    (!number.is_null()).then(|| number.int())
}
