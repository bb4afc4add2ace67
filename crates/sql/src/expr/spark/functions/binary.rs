//! The functions of strings that also take bytes, and `to_binary`.

use deltaglass_core::{Result, bail, error, words};

use super::Library;
use super::text::span;
use crate::expr::spark::kernel::{Call, check_bytes};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

pub fn add(library: &mut Library) {
    library.define("lpad(binary, int, binary = X'00') binary", |row| {
        pad(row).map(|[kept, filler]| [filler, kept].concat())
    });
    library.define("rpad(binary, int, binary = X'00') binary", |row| pad(row).map(|parts| parts.concat()));
    library.define("overlay(binary, binary, int, int = -1) binary", |row| {
        let (whole, part) = (row[0].bytes(), row[1].bytes());
        let length = if row[3].int() < 0 { part.len() as i64 } else { row[3].int() };
        let before = &whole[span(whole.len(), 1, row[2].int() - 1)];
        [before, part, &whole[span(whole.len(), row[2].int() + length, i32::MAX.into())]].concat()
    });
    library.build("trim|ltrim|rtrim|btrim|reverse(binary, binary?)", |call| {
        bail!(Unsupported, "{} on binary values is not supported.", call.name, hint = "Use it on their hex.")
    });
    library.build("to_binary|try_to_binary(string, string = 'hex')", to_binary);
}

/// Returns the bytes that are kept, and their padding.
fn pad(row: &[Value]) -> Result<[Vec<u8>; 2]> {
    let length = row[1].int().max(0) as usize;
    check_bytes(length)?;
    let kept: Vec<u8> = row[0].bytes().iter().take(length).copied().collect();
    let filler = row[2].bytes().iter().cycle().take(length - kept.len()).copied().collect();
    Ok([kept, filler])
}

fn to_binary(mut call: Call) -> Result<Term> {
    let format = call.constant(1)?;
    let (is_valid, decoder): (fn(&str) -> bool, _) = match format.text().to_lowercase().as_str() {
        "utf-8" | "utf8" => return call.args.remove(0).cast(&Type::Binary),
        "hex" => (|text| text.bytes().all(|digit| digit.is_ascii_hexdigit()), "unhex"),
        "base64" => (is_base64, "unbase64"),
        _ if format.is_null() || call.is_try() => return Term::null(Type::Binary),
        other => bail!(Invalid, "'{other}' is not a format of to_binary.", hint = "Write 'hex', 'base64' or 'utf-8'."),
    };
    let checked = call.rows(Type::String, move |row| {
        let text = row[0].text();
        let invalid = || {
            let shown = words::clipped(text, 60);
            error!(Invalid, "'{shown}' is not {}.", row[1].text(), hint = "try_to_binary gives null for it.")
        };
        is_valid(text).then(|| row[0].clone()).ok_or_else(invalid)
    });
    super::call(decoder, vec![checked])
}

/// Spaces may stand anywhere but inside the padding, which is optional.
fn is_base64(text: &str) -> bool {
    let letters = text.trim_end().trim_end_matches('=');
    let padding = text.trim_end().len() - letters.len();
    let letters: Vec<char> = letters.chars().filter(|letter| !letter.is_whitespace()).collect();
    let is_whole = matches!((letters.len() % 4, padding), (0 | 2 | 3, 0) | (2, 2) | (3, 1));
    is_whole && letters.iter().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '+' | '/'))
}
