//! `LIKE` and `ILIKE`.

use arrow::array::StringArray;
use arrow::compute::kernels::comparison;
use datafusion::logical_expr::lit;
use deltaglass_core::{Result, bail};

use super::Library;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

pub fn add(library: &mut Library) {
    library.build("like(string, string, string?)", like);
    library.build("ilike(string, string, string?)", |mut call| {
        for side in &mut call.args[..2] {
            *side = super::call("lower", vec![side.clone()])?;
        }
        like(call)
    });
}

fn like(mut call: Call) -> Result<Term> {
    let escape = if call.args.len() > 2 { call.constant(2)? } else { "\\".into() };
    let Ok(escape) = escape.text().parse::<char>() else { bail!(Invalid, "ESCAPE takes exactly one character.") };
    if let Some(Value::Text(pattern)) = call.args[1].constant()? {
        return Ok(Term::condition(call.args.remove(0).expr.like(lit(with_backslashes(&pattern, escape)?))));
    }
    Ok(call.rows(Type::Boolean, move |row| -> Result<bool> {
        let pattern = StringArray::new_scalar(with_backslashes(row[1].text(), escape)?);
        Ok(comparison::like(&StringArray::new_scalar(row[0].text()), &pattern)?.value(0))
    }))
}

/// Rewrites a pattern to use a backslash as its escape character.
fn with_backslashes(pattern: &str, escape: char) -> Result<String> {
    let mut out = String::new();
    let mut letters = pattern.chars();
    while let Some(mut letter) = letters.next() {
        let is_escaped = letter == escape;
        if is_escaped {
            let Some(next) = letters.next().filter(|next| ['%', '_', escape].contains(next)) else {
                bail!(Invalid, "in the pattern '{pattern}', {escape} must stand before %, _ or another {escape}.");
            };
            letter = next;
        }
        if letter == '\\' || (is_escaped && matches!(letter, '%' | '_')) {
            out.push('\\');
        }
        out.push(letter);
    }
    Ok(out)
}
