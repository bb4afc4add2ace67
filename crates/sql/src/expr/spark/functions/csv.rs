//! A line of CSV as a struct, and back.

use deltaglass_core::{Result, bail, error};
use itertools::Itertools;

use super::Library;
use super::format_options::{FormatOptions, is_plain, malformed};
use super::from_json::CORRUPT_RECORD;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::syntax;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Member, Type, Value};

const OPTIONS: [&str; 3] = ["sep", "delimiter", "nullValue"];

pub fn add(library: &mut Library) {
    library.build("from_csv(string, string, any?)", from_csv);
    library.build("to_csv(any, any?)", to_csv);
}

fn delimiter(options: &FormatOptions) -> Result<char> {
    match options.get("sep").or(options.get("delimiter")).unwrap_or(",").as_bytes() {
        [byte] => Ok(char::from(*byte)),
        br"\t" => Ok('\t'),
        _ => bail!(Unsupported, "a delimiter that is not one ASCII character is not supported."),
    }
}

fn require_flat(call: &Call, kind: &Type) -> Result<()> {
    if kind.members().is_empty() {
        bail!(Invalid, "{} takes a struct, not {kind}.", call.name);
    }
    if let Some(odd) = kind.members().iter().find(|own| !is_plain(&own.kind) || own.name == CORRUPT_RECORD) {
        bail!(Unsupported, "{} does not support the field `{}` of type {}.", call.name, odd.name, odd.kind);
    }
    Ok(())
}

fn from_csv(call: Call) -> Result<Term> {
    let options = FormatOptions::of(&call, 2, &OPTIONS)?;
    let kind = syntax::schema(call.constant(1)?.text())?;
    require_flat(&call, &kind)?;
    let delimiter = delimiter(&options)?;
    Ok(call.rows(kind.clone(), move |row| {
        let line = row[0].text();
        let record = split(line, delimiter).ok_or_else(|| {
            error!(Unsupported, "from_csv does not support a line break, or a quote that is not escaped with \\.")
        })?;
        let read = |(at, member): (usize, &Member)| match record.get(at) {
            Some(text) if !text.is_empty() && Some(&**text) != options.get("nullValue") => {
                options.read(text, &member.kind)
            }
            _ => Some(Value::Null),
        };
        let fields = kind.members().iter().enumerate().map(read).collect_vec();
        if options.fails_fast() && (fields.contains(&None) || record.len() != fields.len()) {
            return Err(malformed(line));
        }
        Ok(Value::from_iter(fields))
    }))
}

/// Spark keeps a backslash before anything but a quote or another one, which no CSV library does.
fn split(line: &str, delimiter: char) -> Option<Vec<String>> {
    let mut fields = Vec::new();
    let mut letters = Some(line).filter(|line| !line.contains(['\n', '\r']))?.chars().peekable();
    loop {
        let mut field = String::new();
        if letters.next_if_eq(&'"').is_none() {
            field.extend(letters.peeking_take_while(|letter| *letter != delimiter));
        } else {
            while let Some(letter) = Some(letters.next()?).filter(|letter| *letter != '"') {
                field.push(letters.next_if(|next| letter == '\\' && matches!(next, '"' | '\\')).unwrap_or(letter));
            }
        }
        fields.push(field);
        match letters.next() {
            None => return Some(fields),
            Some(letter) if letter == delimiter => {}
            Some(_) => return None,
        }
    }
}

fn to_csv(call: Call) -> Result<Term> {
    let options = FormatOptions::of(&call, 1, &OPTIONS)?;
    let kind = call.kind(0);
    require_flat(&call, &kind.replaced(|kind| (*kind == Type::Null).then_some(Type::String)))?;
    let delimiter = delimiter(&options)?;
    Ok(call.rows(Type::String, move |row| {
        let mut fields = row[0].items().iter().zip(kind.members()).map(|(field, member)| match field {
            Value::Null => options.get("nullValue").unwrap_or_default().into(),
            _ => quoted(options.write(field, &member.kind).trim_matches(|letter| letter <= ' '), delimiter),
        });
        fields.join(&delimiter.to_string())
    }))
}

/// Spark escapes a quote with a backslash, where most writers double it.
fn quoted(text: &str, delimiter: char) -> String {
    if !text.is_empty() && !text.contains([delimiter, '"', '\n', '\r']) {
        return text.into();
    }
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}
