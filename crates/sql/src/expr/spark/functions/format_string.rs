//! `format_string`, with the commonest of Java's conversions.

use std::sync::LazyLock;

use deltaglass_core::{Result, error, fixed_regex};
use regex::Regex;

use super::Library;
use super::math::with_commas;
use crate::expr::spark::kernel::check_bytes;
use crate::expr::spark::values::decimals::{self, ParsedDecimal, Rounding};
use crate::expr::spark::values::{Type, Value, display};

pub fn add(library: &mut Library) {
    library.build("format_string|printf(string, any...)", |call| {
        let kinds = call.kinds();
        Ok(call.rows_with_nulls(Type::String, move |row| (!row[0].is_null()).then(|| fill(row, &kinds)).transpose()))
    });
}

struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    letter: &'a str,
}

fn fill(row: &[Value], kinds: &[Type]) -> Result<String> {
    static FORM: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"%(?:([1-9][0-9]?)\$)?([-+,0]*)([0-9]{0,9})(?:\.([0-9]{1,2}))?((?s:.)?)"));
    let pattern = row[0].text();
    let mut out = String::new();
    let mut copied = 0;
    let mut unnumbered = 1..;
    for parts in FORM.captures_iter(pattern) {
        let number = |at: usize| parts.get(at).and_then(|digits| digits.as_str().parse().ok());
        let conversion =
            Conversion { flags: &parts[2], width: number(3).unwrap_or(0), precision: number(4), letter: &parts[5] };
        check_bytes(conversion.width)?;
        out += &pattern[copied..parts.get_match().start()];
        copied = parts.get_match().end();
        out += &match &parts[0] {
            "%%" => "%".into(),
            "%n" => "\n".into(),
            whole => {
                let at = number(1).or_else(|| unnumbered.next()).filter(|at| *at < row.len());
                let at = at.ok_or_else(|| error!(Invalid, "the format '{pattern}' has no argument for {whole}."))?;
                conversion.apply(&row[at], &kinds[at]).ok_or_else(|| {
                    error!(
                        Unsupported,
                        "{whole} is not supported for {}.",
                        kinds[at],
                        hint = "Use %s, %d for an integer, or %.2f for a double."
                    )
                })?
            }
        };
    }
    Ok(out + &pattern[copied..])
}

impl Conversion<'_> {
    fn apply(&self, value: &Value, kind: &Type) -> Option<String> {
        // Java would show the number behind a date, and an address for an array.
        let is_plain = kind.is_numeric() || matches!(kind, Type::String | Type::Boolean | Type::Null);
        let number = match (self.letter, value) {
            ("s" | "d" | "f" | "x" | "X", Value::Null) | ("s", _) if is_plain => {
                let text = display::text(value, kind);
                let cut: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
                return Some(self.padded(if self.letter == "X" { cut.to_uppercase() } else { cut }));
            }
            ("d", Value::Int(number)) if kind.is_integral() && self.precision.is_none() => number.to_string(),
            ("x" | "X", Value::Int(number)) if kind.is_integral() && !self.flags.contains([',', '+']) => {
                let unused_bits = 64 - 8 * kind.arrow().primitive_width()?;
                let bits = number.cast_unsigned() << unused_bits >> unused_bits;
                if self.letter == "x" { format!("{bits:x}") } else { format!("{bits:X}") }
            }
            ("f", Value::Float(number)) if !number.is_finite() => {
                let sign = if self.flags.contains('+') && *number > 0.0 { "+" } else { "" };
                return Some(self.padded(format!("{sign}{}", display::float_text(*number))));
            }
            ("f", Value::Float(number)) => fixed_point(*number, self.precision.unwrap_or(6))?,
            _ => return None,
        };
        let places = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let number = if self.flags.contains(',') { with_commas(&number, places) } else { number };
        let plus = if self.flags.contains('+') { "+" } else { "" };
        let (sign, digits) = number.strip_prefix('-').map_or((plus, &*number), |digits| ("-", digits));
        let zeros = if self.flags.contains('0') { self.width.saturating_sub(sign.len() + digits.len()) } else { 0 };
        Some(self.padded(format!("{sign}{}{digits}", "0".repeat(zeros))))
    }

    fn padded(&self, text: String) -> String {
        let spaces = " ".repeat(self.width.saturating_sub(text.encode_utf16().count()));
        if self.flags.contains('-') { text + &spaces } else { spaces + &text }
    }
}

/// Java rounds a double's shortest digits, half up.
fn fixed_point(number: f64, places: usize) -> Option<String> {
    let written = ParsedDecimal::of_double(number.abs())?;
    let sign = if number.is_sign_negative() { "-" } else { "" };
    let plain = if written.scale > places as i32 {
        decimals::text(written.at_scale(places as i32, Rounding::HalfUp)?, places as i32)
    } else {
        number.abs().to_string()
    };
    Some(format!("{sign}{}", with_commas(&plain, places).replace(',', "")))
}
