//! Functions of strings, which count characters from 1.

use std::ops::Range;

use deltaglass_core::{Result, bail};
use itertools::Itertools;

use super::{Library, arrays};
use crate::expr::spark::kernel::{Call, check_bytes};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

pub fn add(library: &mut Library) {
    library.define("length|len|char_length|character_length(string) int", |row| row[0].text().chars().count());
    library.define("length|len|char_length|character_length|octet_length(binary) int", |row| row[0].bytes().len());
    library.define("octet_length(string) int", |row| row[0].bytes().len());
    library.define("bit_length(string) int", |row| 8 * row[0].bytes().len());
    library.define("bit_length(binary) int", |row| 8 * row[0].bytes().len());
    library.define("ascii(string) int", |row| row[0].text().chars().next().map_or(0, u32::from));
    library.define("char|chr(bigint) string", |row| match row[0].int() {
        ..0 => String::new(),
        code => char::from(code as u8).into(),
    });
    library.define("lower|lcase(string) string", |row| row[0].text().to_lowercase());
    library.define("upper|ucase(string) string", |row| row[0].text().to_uppercase());
    library.define("quote(string) string", |row| format!("'{}'", row[0].text().replace('\'', r"\'")));
    library.define("initcap(string) string", |row| row[0].text().split(' ').map(capitalized).join(" "));
    library.define("levenshtein(string, string, int?) int", |row| {
        let distance = strsim::levenshtein(row[0].text(), row[1].text()) as i64;
        if row.get(2).is_some_and(|limit| distance > limit.int()) { -1 } else { distance }
    });
    add_searches(library);
    add_parts(library);
    add_edits(library);
    add_joins(library);
}

fn add_searches(library: &mut Library) {
    library.define("contains(string, string) boolean", |row| row[0].text().contains(row[1].text()));
    library.define("startswith(string, string) boolean", |row| row[0].text().starts_with(row[1].text()));
    library.define("endswith(string, string) boolean", |row| row[0].text().ends_with(row[1].text()));
    library.define("contains(binary, binary) boolean", |row| {
        memchr::memmem::find(row[0].bytes(), row[1].bytes()).is_some()
    });
    library.define("startswith(binary, binary) boolean", |row| row[0].bytes().starts_with(row[1].bytes()));
    library.define("endswith(binary, binary) boolean", |row| row[0].bytes().ends_with(row[1].bytes()));
    library.define("instr(string, string) int", |row| locate(row[1].text(), row[0].text(), 1));
    library.define_with_nulls("locate|position(string, string, int = 1) int", |row| {
        let has_both = !row[0].is_null() && !row[1].is_null();
        (has_both || row[2].is_null()).then(|| locate(row[0].text(), row[1].text(), row[2].int()))
    });
    library.define("find_in_set(string, string) int", |row| {
        row[1].text().split(',').position(|item| item == row[0].text()).map_or(0, |at| at + 1)
    });
}

fn add_parts(library: &mut Library) {
    library.define("substring|substr(string, int, int = 2147483647) string", |row| {
        substring(row[0].text(), row[1].int(), row[2].int())
    });
    library.define("substring|substr(binary, int, int = 2147483647) binary", |row| {
        row[0].bytes()[span(row[0].bytes().len(), row[1].int(), row[2].int())].to_vec()
    });
    library.define("left(string, int) string", |row| substring(row[0].text(), 1, row[1].int()));
    library
        .define("left(binary, int) binary", |row| row[0].bytes()[span(row[0].bytes().len(), 1, row[1].int())].to_vec());
    library.define("right(string, int) string", |row| substring(row[0].text(), -row[1].int(), row[1].int()));
    library.define("substring_index(string, string, int) string", |row| {
        substring_index(row[0].text(), row[1].text(), row[2].int()).to_owned()
    });
    library.define("split_part(string, string, int) string", |row| -> Result<Value> {
        let text = row[0].text();
        let parts: Vec<&str> = if row[1].text().is_empty() { vec![text] } else { text.split(row[1].text()).collect() };
        Ok(arrays::index_at(parts.len(), row[2].int())?.map_or("", |at| parts[at]).into())
    });
    library.define("trim(string) string", |row| row[0].text().trim_matches(' ').to_owned());
    library.define("ltrim(string) string", |row| row[0].text().trim_start_matches(' ').to_owned());
    library.define("rtrim(string) string", |row| row[0].text().trim_end_matches(' ').to_owned());
    library.define("btrim(string, string?) string", |row| {
        row[0].text().trim_matches(among(row.get(1).map_or(" ", Value::text))).to_owned()
    });
    library.define("trim(string, string) string", |row| row[1].text().trim_matches(among(row[0].text())).to_owned());
    library.define("ltrim(string, string) string", |row| {
        row[1].text().trim_start_matches(among(row[0].text())).to_owned()
    });
    library
        .define("rtrim(string, string) string", |row| row[1].text().trim_end_matches(among(row[0].text())).to_owned());
}

fn add_edits(library: &mut Library) {
    library.define("replace(string, string, string = '') string", |row| match row[1].text() {
        "" => row[0].text().to_owned(),
        old => row[0].text().replace(old, row[2].text()),
    });
    library.define("translate(string, string, string) string", |row| {
        let new = |letter: char| match row[1].text().chars().position(|old| old == letter) {
            Some(at) => row[2].text().chars().nth(at).filter(|new| *new != '\0'),
            None => Some(letter),
        };
        row[0].text().chars().filter_map(new).collect::<String>()
    });
    library.define("overlay(string, string, int, int = -1) string", |row| {
        let length = if row[3].int() < 0 { row[1].text().chars().count() as i64 } else { row[3].int() };
        let after = substring(row[0].text(), row[2].int() + length, i32::MAX.into());
        format!("{}{}{after}", substring(row[0].text(), 1, row[2].int() - 1), row[1].text())
    });
    library.define("lpad(string, int, string = ' ') string", |row| pad(row).map(|(kept, filler)| filler + &kept));
    library.define("rpad(string, int, string = ' ') string", |row| pad(row).map(|(kept, filler)| kept + &filler));
    library.define("repeat(string, int) string", |row| repeat(row[0].text(), row[1].int()));
    library.define("space(int) string", |row| repeat(" ", row[0].int()));
    library.define("reverse(string) string", |row| row[0].text().chars().rev().collect::<String>());
    library.define_with_nulls("mask(string, string = 'X', string = 'x', string = 'n', string = NULL) string", mask);
}

fn add_joins(library: &mut Library) {
    library.build("||(any...)", concat);
    library.build("concat(any...)", concat);
    library.build("concat_ws(string, any...)", |mut call| {
        for at in 1..call.args.len() {
            let wanted = if matches!(call.kind(at), Type::Array(_)) { Type::array(Type::String) } else { Type::String };
            require_plain(&call, &call.kind(at).element())?;
            require_plain(&call, &if wanted == Type::String { call.kind(at) } else { Type::Null })?;
            call.cast(at, &wanted)?;
        }
        Ok(call.rows_with_nulls(Type::String, |row| {
            let parts = row[1..].iter().flat_map(|part| part.items().iter().chain([part]));
            let mut texts = parts.filter(|part| matches!(part, Value::Text(_))).map(Value::text);
            (!row[0].is_null()).then(|| texts.join(row[0].text()))
        }))
    });
    for signature in ["elt(int, string, string...) string", "elt(integral, binary, binary...) binary"] {
        library.define_with_nulls(signature, |row| match row[0].int() {
            _ if row[0].is_null() => Ok(Value::Null),
            at @ 1.. if (at as usize) < row.len() => Ok(row[at as usize].clone()),
            at => Err(arrays::out_of_bounds(at, row.len() - 1)),
        });
    }
}

fn require_plain(call: &Call, kind: &Type) -> Result<()> {
    if kind.is_nested() {
        bail!(Invalid, "{} does not take {kind} here.", call.name, hint = "Cast it to a string.");
    }
    Ok(())
}

fn concat(mut call: Call) -> Result<Term> {
    if call.args.iter().any(|argument| matches!(argument.kind, Type::Array(_))) {
        return arrays::concat(call);
    }
    if !call.args.is_empty() && call.args.iter().all(|argument| argument.kind == Type::Binary) {
        return Ok(call.rows(Type::Binary, |row| row.iter().flat_map(Value::bytes).copied().collect::<Vec<u8>>()));
    }
    for at in 0..call.args.len() {
        require_plain(&call, &call.kind(at))?;
        call.cast(at, &Type::String)?;
    }
    Ok(call.rows(Type::String, |row| row.iter().map(Value::text).collect::<String>()))
}

/// Pads text with spaces to the length of a `char` column.
pub fn padded(text: Term, length: usize) -> Result<Term> {
    let call = Call::new("char_padding", vec![text.cast(&Type::String)?, Term::literal(length, Type::Long)?]);
    Ok(call.rows(Type::String, move |row| {
        let missing = length.saturating_sub(row[0].text().chars().count());
        format!("{}{}", row[0].text(), " ".repeat(missing))
    }))
}

fn among(letters: &str) -> impl Fn(char) -> bool {
    move |letter| letters.contains(letter)
}

fn capitalized(word: &str) -> String {
    let lower = word.to_lowercase();
    let mut letters = word.chars();
    let Some(first) = letters.next() else { return lower };
    let mut upper = first.to_uppercase();
    let mut title = String::from_iter(upper.next());
    title.extend(upper.flat_map(char::to_lowercase));
    // These pairs of letters have a third case, for the start of a word.
    if let Some(own) = ["ǅ", "ǈ", "ǋ", "ǲ"].into_iter().find(|own| own.to_uppercase() == title) {
        title = own.into();
    }
    title + &lower[first.to_lowercase().map(char::len_utf8).sum::<usize>()..]
}

/// A negative position counts from the end.
pub fn span(total: usize, position: i64, length: i64) -> Range<usize> {
    let start = match position {
        1.. => position - 1,
        0 => 0,
        _ => total as i64 + position,
    };
    let inside = |at: i64| at.clamp(0, total as i64) as usize;
    inside(start)..inside(start + length.max(0))
}

fn substring(text: &str, position: i64, length: i64) -> String {
    let span = span(text.chars().count(), position, length);
    text.chars().skip(span.start).take(span.len()).collect()
}

fn locate(wanted: &str, text: &str, start: i64) -> usize {
    if start < 1 || wanted.is_empty() {
        return usize::from(start >= 1);
    }
    let skipped = text.char_indices().nth(start as usize - 1).map_or(text.len(), |(at, _)| at);
    text[skipped..].find(wanted).map_or(0, |at| text[..skipped + at].chars().count() + 1)
}

fn substring_index<'a>(text: &'a str, delimiter: &str, count: i64) -> &'a str {
    if delimiter.is_empty() || count == 0 {
        return "";
    }
    // The delimiters that are counted may overlap.
    let mut places = text.char_indices().map(|(at, _)| at).filter(|&at| text[at..].starts_with(delimiter));
    let skipped = count.unsigned_abs() as usize - 1;
    let part = match count {
        1.. => places.nth(skipped).map(|at| &text[..at]),
        _ => places.nth_back(skipped).map(|at| &text[at + delimiter.len()..]),
    };
    part.unwrap_or(text)
}

/// Returns the part of the text that is kept, and its padding.
fn pad(row: &[Value]) -> Result<(String, String)> {
    let length = row[1].int().max(0) as usize;
    check_bytes(length)?;
    let kept: String = row[0].text().chars().take(length).collect();
    let filler = row[2].text().chars().cycle().take(length - kept.chars().count()).collect();
    Ok((kept, filler))
}

fn repeat(text: &str, times: i64) -> Result<String> {
    let times = times.max(0) as usize;
    check_bytes(times.saturating_mul(text.len()))?;
    Ok(text.repeat(times))
}

/// A null mark leaves that kind of character unmasked.
fn mask(row: &[Value]) -> Result<Option<String>> {
    if row[1..].iter().any(|mark| !mark.is_null() && mark.text().chars().count() != 1) {
        bail!(Invalid, "each mark of mask must be one character.");
    }
    let masked = |letter: char| {
        let kinds = [letter.is_uppercase(), letter.is_lowercase(), letter.is_ascii_digit(), true];
        let mark = kinds.into_iter().zip(&row[1..]).find(|(is_kind, _)| *is_kind);
        mark.and_then(|(_, mark)| mark.text().chars().next()).unwrap_or(letter)
    };
    Ok((!row[0].is_null()).then(|| row[0].text().chars().map(masked).collect()))
}
