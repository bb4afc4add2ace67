//! Java's regular expressions.

use std::ops::Range;
use std::str::Chars;

use deltaglass_core::{Error, Result, bail, error};
use fancy_regex::{Regex, RegexOptionsBuilder};

use super::{Library, structs};
use crate::expr::spark::kernel::{Call, Prepared};
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, Value};

const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";

/// The range of the whole match, and then that of each group.
type Match = Vec<Option<Range<usize>>>;

pub fn add(library: &mut Library) {
    library.build("rlike|regexp|regexp_like(string, string)", |call| {
        with_regex(call, Type::Boolean, |regex, row| Ok(regex.is_match(row[0].text()).map_err(backtrack_error)?.into()))
    });
    library.build("regexp_count(string, string)", |call| {
        with_regex(call, Type::Int, |regex, row| Ok(matches(regex, row[0].text(), 0, usize::MAX)?.len().into()))
    });
    library.build("regexp_substr(string, string)", |call| {
        with_regex(call, Type::String, |regex, row| {
            Ok(extract(regex, row, 0, 1)?.pop().filter(|found| !found.text().is_empty()).into())
        })
    });
    library.build("regexp_instr(string, string, int = 0)", |call| {
        with_regex(call, Type::Int, |regex, row| {
            let text = row[0].text();
            let first = matches(regex, text, 0, 1)?.pop();
            Ok(first.map_or(0, |found| text[..whole(&found).start].encode_utf16().count() + 1).into())
        })
    });
    library.build("regexp_extract(string, string, int = 1)", |call| {
        with_regex(call, Type::String, |regex, row| {
            Ok(extract(regex, row, row[2].int(), 1)?.pop().unwrap_or("".into()))
        })
    });
    library.build("regexp_extract_all(string, string, int = 1)", |call| {
        with_regex(call, Type::array(Type::String), |regex, row| {
            Ok(extract(regex, row, row[2].int(), usize::MAX)?.into())
        })
    });
    library.build("regexp_replace(string, string, string, int = 1)", |call| with_regex(call, Type::String, replace));
    library.build("split(string, string, int = -1)", |call| {
        with_regex(call, Type::array(Type::String), |regex, row| {
            let is_by_letter = row[1].text().is_empty();
            Ok(split(regex, row[0].text(), row[2].int(), is_by_letter)?.into_iter().collect())
        })
    });
    library.build("str_to_map(string, string = ',', string = ':')", |call| {
        let between_pairs = Prepared::new(&call.args[1], compile)?;
        let inside_pair = Prepared::new(&call.args[2], compile)?;
        Ok(call.rows(Type::map(Type::String, Type::String), move |row| {
            let mut entries = Vec::new();
            for pair in split(&*between_pairs.get(&row[1])?, row[0].text(), -1, row[1].text().is_empty())? {
                let sides = split(&*inside_pair.get(&row[2])?, pair, 2, row[2].text().is_empty())?;
                entries.push((sides[0].into(), sides.get(1).copied().into()));
            }
            structs::map_of(entries)
        }))
    });
}

/// The pattern is the second argument.
fn with_regex(call: Call, result: Type, body: fn(&Regex, &[Value]) -> Result<Value>) -> Result<Term> {
    let regex = Prepared::new(&call.args[1], compile)?;
    Ok(call.rows(result, move |row| body(&*regex.get(&row[1])?, row)))
}

fn backtrack_error(_: fancy_regex::Error) -> Error {
    error!(OverLimit, "a regular expression backtracks too far on some value.", hint = "Make it more specific.")
}

fn whole(found: &Match) -> Range<usize> {
    found[0].clone().unwrap_or_default()
}

/// Unlike Rust, Java finds an empty match right after another match.
fn matches(regex: &Regex, text: &str, mut start: usize, limit: usize) -> Result<Vec<Match>> {
    let mut all = Vec::new();
    while all.len() < limit
        && start <= text.len()
        && let Some(groups) = regex.captures_from_pos(text, start).map_err(backtrack_error)?
    {
        let found: Match = groups.iter().map(|group| group.map(|group| group.range())).collect();
        start = whole(&found).end;
        if whole(&found).is_empty() {
            start += text[start..].chars().next().map_or(1, char::len_utf8);
        }
        all.push(found);
    }
    Ok(all)
}

fn group<'a>(text: &'a str, found: &Match, index: i64) -> Result<&'a str> {
    match usize::try_from(index).ok().and_then(|index| found.get(index)) {
        Some(place) => Ok(&text[place.clone().unwrap_or_default()]),
        None => bail!(Invalid, "the regular expression has no group {index}.", hint = "Group 0 is the whole match."),
    }
}

fn extract(regex: &Regex, row: &[Value], index: i64, limit: usize) -> Result<Vec<Value>> {
    let text = row[0].text();
    matches(regex, text, 0, limit)?.iter().map(|found| Ok(group(text, found, index)?.into())).collect()
}

fn replace(regex: &Regex, row: &[Value]) -> Result<Value> {
    let text = row[0].text();
    let Ok(skipped) = usize::try_from(row[3].int() - 1) else {
        bail!(Invalid, "regexp_replace counts positions from 1.")
    };
    let Some(start) = text.char_indices().nth(skipped).map(|(at, _)| at).or((skipped == 0).then_some(0)) else {
        return Ok(text.into());
    };
    let (before, text) = text.split_at(start);
    let mut out = String::from(before);
    let mut copied = 0;
    for found in matches(regex, text, 0, usize::MAX)? {
        out.push_str(&text[copied..whole(&found).start]);
        expand(row[2].text(), regex, text, &found, &mut out)?;
        copied = whole(&found).end;
    }
    Ok((out + &text[copied..]).into())
}

/// In a replacement, `$1` and `${name}` are groups, and a backslash escapes.
fn expand(replacement: &str, regex: &Regex, text: &str, found: &Match, out: &mut String) -> Result<()> {
    let invalid = || error!(Invalid, "'{replacement}' is not a valid replacement.", hint = "Escape $ and \\ with \\.");
    let mut letters = replacement.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter != '$' {
            out.push(if letter == '\\' { letters.next().ok_or_else(invalid)? } else { letter });
            continue;
        }
        let mut index;
        if letters.next_if_eq(&'{').is_some() {
            let name: String = letters.by_ref().take_while(|letter| *letter != '}').collect();
            index = regex.capture_names().position(|known| known == Some(&name)).ok_or_else(invalid)?;
        } else {
            index = letters.next().and_then(|digit| digit.to_digit(10)).ok_or_else(invalid)? as usize;
            while let Some(digit) = letters.peek().and_then(|digit| digit.to_digit(10))
                && index * 10 + (digit as usize) < found.len()
            {
                index = index * 10 + digit as usize;
                letters.next();
            }
        }
        out.push_str(group(text, found, index as i64)?);
    }
    Ok(())
}

fn split<'a>(regex: &Regex, text: &'a str, limit: i64, is_by_letter: bool) -> Result<Vec<&'a str>> {
    let most_cuts = if limit > 0 { limit as usize - 1 } else { usize::MAX };
    let is_cut = |place: &Range<usize>| place.end > 0 && !(is_by_letter && place.start == text.len());
    let mut parts = Vec::new();
    let mut start = 0;
    for cut in matches(regex, text, 0, usize::MAX)?.iter().map(whole).filter(is_cut).take(most_cuts) {
        parts.push(&text[start..cut.start]);
        start = cut.end;
    }
    parts.push(&text[start..]);
    Ok(parts)
}

pub fn compile(pattern: &str) -> Result<Regex> {
    // On texts as short as a table's, a search for the pattern's literals costs more than it saves.
    RegexOptionsBuilder::new()
        .build_delegate_prefilter(false)
        .build(translate(pattern)?)
        .map_err(|cause| error!(Invalid, "'{pattern}' is not a regular expression that deltaglass can read: {cause}."))
}

/// Java's classes and letter cases are ASCII's, and more characters end its lines.
fn translate(pattern: &str) -> Result<String> {
    let unsupported = |what: &str| error!(Unsupported, "{what} in a regular expression is not supported: '{pattern}'.");
    // Flags that change what `.` and `$` mean are understood only at the start.
    let start = pattern.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    let flags = start.map_or("", |(flags, _)| flags);
    let flags = if flags.chars().all(|flag| "ims".contains(flag)) { flags } else { "" };
    let mut out = String::new();
    let mut classes = 0;
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => out.push_str(&escape(&mut letters).map_err(|escape| unsupported(&format!("\\{escape}")))?),
            '[' if classes > 0 && letters.as_str().starts_with(':') => return Err(unsupported("[:class:]")),
            '[' => {
                classes += 1;
                out.push('[');
            }
            // A `]` that comes first in a class is a member of it.
            ']' if classes > 0 && !out.ends_with('[') && !out.ends_with("[^") => {
                classes -= 1;
                out.push(']');
            }
            '~' | ']' => out.extend(['\\', letter]),
            '-' if classes > 0 && out.ends_with('-') => out.push_str(r"\-"),
            _ if classes > 0 => out.push(letter),
            '(' if letters.as_str().starts_with('?') && (!out.is_empty() || flags.is_empty()) => {
                let mut own_flags =
                    letters.as_str()[1..].chars().take_while(|flag| flag.is_alphabetic() || *flag == '-');
                if own_flags.any(|flag| !"i-".contains(flag)) {
                    return Err(unsupported("a flag other than (?i), or (?m) and (?s) at the start,"));
                }
                out.push('(');
            }
            '.' if !flags.contains('s') => out.push_str(&format!("[^{LINE_ENDS}]")),
            '^' if flags.contains('m') => out.push_str(&format!(r"(?:(?:\A|(?<=[{LINE_ENDS}])(?!(?<=\r)\n))(?!\z))")),
            '$' if flags.contains('m') => out.push_str(&format!(r"(?:(?=[{LINE_ENDS}]|\z)(?!(?<=\r)\n))")),
            '$' => out.push_str(&end_of_text()),
            _ if !letter.is_ascii() && pattern.contains("(?i") => out.push_str(&format!("(?-i:{letter})")),
            _ => out.push(letter),
        }
    }
    Ok(out)
}

/// Java's `$` also matches before a last line ending.
fn end_of_text() -> String {
    format!(r"(?:(?=(?:\r\n|[{LINE_ENDS}])?\z)(?!(?<=\r)\n))")
}

/// Translates what follows a backslash. The error holds an escape that is not supported.
fn escape(letters: &mut Chars<'_>) -> Result<String, String> {
    let letter = letters.next().ok_or_else(String::new)?;
    let class = |members: &str| format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" });
    Ok(match letter {
        'd' | 'D' => class("0-9"),
        'w' | 'W' => class("0-9A-Za-z_"),
        's' | 'S' => class(r" \t\n\x0B\f\r"),
        'Z' => end_of_text(),
        'Q' => {
            let (quoted, rest) = letters.as_str().split_once(r"\E").unwrap_or((letters.as_str(), ""));
            *letters = rest.chars();
            quoted.chars().map(numbered).collect()
        }
        'p' | 'P' => {
            let (name, rest) = letters.as_str().strip_prefix('{').and_then(|rest| rest.split_once('}')).ok_or("p")?;
            *letters = rest.chars();
            match name {
                "Alpha" | "Alnum" | "ASCII" | "Blank" | "Cntrl" | "Digit" | "Graph" | "Lower" | "Print" | "Punct"
                | "Space" | "Upper" | "XDigit" => class(&format!("[:{}:]", name.to_lowercase())),
                _ if name.len() <= 2 || name.starts_with("Is") => {
                    format!(r"\{letter}{{{}}}", name.trim_start_matches("Is"))
                }
                _ => return Err(format!("p{{{name}}}")),
            }
        }
        'A' | 'b' | 'B' | 'f' | 'k' | 'n' | 'r' | 't' | 'u' | 'x' | 'z' | '1'..='9' => format!(r"\{letter}"),
        _ if letter.is_ascii_alphanumeric() => return Err(letter.into()),
        _ => numbered(letter),
    })
}

/// Writes a character by its code, so that it has no special meaning.
fn numbered(letter: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(letter))
}
