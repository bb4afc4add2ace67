//! Numbers read and written by a pattern: SQL's `$9,999.00`, and the `#,##0.00` of `format_number`.

use deltaglass_core::{Error, Result, bail, error, words};
use itertools::Itertools;

use super::Library;
use super::math::with_commas;
use crate::expr::spark::kernel::Call;
use crate::expr::spark::term::Term;
use crate::expr::spark::values::{Type, decimals};

pub fn add(library: &mut Library) {
    library.build("to_number|try_to_number(string, string)", to_number);
    library.build("to_char|to_varchar(any, string)", to_char);
}

fn to_number(call: Call) -> Result<Term> {
    let pattern = SqlPattern::parse(call.constant(1)?.text())?;
    let scale = digits_in(&pattern.fraction);
    let kind = decimals::bounded((digits_in(&pattern.whole) + scale) as i32, scale as i32);
    Ok(call.rows(kind, move |row| {
        pattern.read(row[0].text()).ok_or_else(|| {
            let text = words::clipped(row[0].text(), 60);
            error!(
                Invalid,
                "'{text}' does not fit the pattern '{}'.",
                row[1].text(),
                hint = "try_to_number gives null for it."
            )
        })
    }))
}

fn to_char(mut call: Call) -> Result<Term> {
    let kind = match call.kind(0) {
        kind if kind.is_datetime() => return super::call("date_format", call.args),
        Type::Binary => {
            let function = match call.constant(1)?.text().to_lowercase().trim() {
                "base64" => "base64",
                "hex" => "hex",
                "utf-8" => return call.args.remove(0).cast(&Type::String),
                other => {
                    bail!(Invalid, "'{other}' is not a format of bytes.", hint = "Write 'hex', 'base64' or 'utf-8'.")
                }
            };
            return super::call(function, vec![call.args.remove(0)]);
        }
        Type::Float => Type::Decimal(14, 7),
        Type::Double => Type::Decimal(30, 15),
        Type::String | Type::Null => Type::Decimal(38, 18),
        kind if kind.is_numeric() => kind,
        kind => bail!(Unsupported, "{} of {kind} is not supported.", call.name),
    };
    call.cast(0, &kind)?;
    let pattern = SqlPattern::parse(call.constant(1)?.text())?;
    Ok(call.rows(Type::String, move |row| pattern.write(row[0].digits(), decimals::scale_of(&kind))))
}

/// The marks around the digits are `$`, `S` for either sign, `M` for a minus, and `<` and `>` for a negative number.
struct SqlPattern {
    before: String,
    /// The groups of digits, between which the commas stand. A group that starts with `0` must be full.
    whole: Vec<String>,
    has_point: bool,
    fraction: Vec<String>,
    after: String,
}

fn digits_in(groups: &[String]) -> usize {
    groups.iter().map(String::len).sum()
}

impl SqlPattern {
    fn parse(typed: &str) -> Result<Self> {
        let text = typed.to_uppercase().replace("MI", "m").replace("PR", ">").replace('G', ",").replace('D', ".");
        let is_mark = |letter: char| !"09,.".contains(letter);
        let number = text.trim_matches(is_mark);
        let (before, after) = text.split_once(number).unwrap_or_default();
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let groups = |part: &str| part.split(',').filter(|_| !part.is_empty()).map(String::from).collect_vec();
        let pattern = Self {
            before: format!("{}{before}", if after.ends_with('>') { "<" } else { "" }),
            whole: groups(whole),
            has_point: number.contains('.'),
            fraction: groups(fraction),
            after: after.into(),
        };
        let is_group = |group: &String| !group.is_empty() && group.chars().all(|digit| "09".contains(digit));
        let is_valid = ["", "S", "m", "$", "S$", "m$"].contains(&before)
            && ["", "S", "m", ">"].contains(&after)
            && !(before.contains('S') && after == "S")
            && pattern.whole.iter().all(is_group)
            && pattern.fraction.iter().all(is_group)
            && pattern.fraction.len() <= 1
            && (1..=38).contains(&(digits_in(&pattern.whole) + digits_in(&pattern.fraction)));
        if !is_valid {
            bail!(Invalid, "'{typed}' is not a pattern of a number.", hint = "A pattern looks like 'S$9,999.00'.");
        }
        Ok(pattern)
    }

    /// Returns the number's digits, at the pattern's scale.
    fn read(&self, mut text: &str) -> Option<i128> {
        let mut marks = String::new();
        take_marks(&mut text, &self.before, &mut marks)?;
        let mut digits = take_digits(&mut text, &self.whole, true)?;
        let mut places = String::new();
        if self.has_point {
            text = text.strip_prefix('.').unwrap_or(text);
            places = take_digits(&mut text, &self.fraction, false)?;
        }
        take_marks(&mut text, &self.after, &mut marks)?;
        if !text.is_empty() || marks.contains('<') != marks.contains('>') || digits.len() + places.len() == 0 {
            return None;
        }
        digits += &format!("{places:0<width$}", width = digits_in(&self.fraction));
        let is_negative = marks.matches(['-', '>']).count() % 2 == 1;
        digits.parse::<i128>().ok().map(|digits| if is_negative { -digits } else { digits })
    }

    fn write(&self, digits: i128, scale: i32) -> String {
        let plain = decimals::text(digits.abs(), scale);
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let (width, places) = (digits_in(&self.whole), digits_in(&self.fraction));
        let [whole, fraction] = match whole.len() > width || fraction.len() > places {
            true => [width, places].map(|count| "#".repeat(count)),
            false => [format!("{whole:>width$}"), format!("{fraction:0<places$}")],
        };
        let mut out = String::new();
        write_marks(&self.before, digits < 0, &mut out);
        let mut letters = whole.chars();
        for (at, group) in self.whole.iter().enumerate() {
            if at > 0 {
                write_digit(if out.ends_with(|last: char| last.is_ascii_digit()) { ',' } else { ' ' }, &mut out);
            }
            for letter in letters.by_ref().take(group.len()) {
                write_digit(if letter == ' ' && group.starts_with('0') { '0' } else { letter }, &mut out);
            }
        }
        if self.has_point && out.ends_with(' ') {
            out.replace_range(out.len() - 1.., "0");
        }
        if places > 0 {
            out += &format!(".{fraction}");
        } else if self.has_point {
            out.push(' ');
        }
        write_marks(&self.after, digits < 0, &mut out);
        out
    }
}

/// Moves the signs and brackets that the text has from it to `found`. Only a `$` must be there.
fn take_marks(text: &mut &str, marks: &str, found: &mut String) -> Option<()> {
    for mark in marks.chars() {
        let is_meant =
            |own: char| matches!((mark, own), ('S', '+' | '-') | ('m', '-') | ('$', '$') | ('<', '<') | ('>', '>'));
        match text.strip_prefix(is_meant) {
            Some(rest) => found.push_str(&std::mem::replace(text, rest)[..1]),
            None if mark == '$' => return None,
            None => {}
        }
    }
    Some(())
}

fn take_digits(text: &mut &str, groups: &[String], is_whole: bool) -> Option<String> {
    if groups.is_empty() {
        return Some(String::new());
    }
    let rest = text.trim_start_matches(|own: char| own.is_ascii_digit() || own == ',' || own.is_whitespace());
    let taken = text[..text.len() - rest.len()].replace(char::is_whitespace, "");
    *text = rest;
    let mut lengths = taken.rsplit(',').map(str::len);
    for group in groups.iter().rev() {
        let length = lengths.next().unwrap_or(0);
        if length > group.len() || (is_whole && group.starts_with('0') && length < group.len()) {
            return None;
        }
    }
    lengths.next().is_none().then(|| taken.replace(',', ""))
}

/// A space goes before a sign or a bracket, which thus stays next to the digits.
fn write_digit(letter: char, out: &mut String) {
    let at = if letter == ' ' { out.trim_end_matches(['<', '-', '+']).len() } else { out.len() };
    out.insert(at, letter);
}

fn write_marks(marks: &str, is_negative: bool, out: &mut String) {
    for mark in marks.chars() {
        let end_of_digits = out.trim_end_matches(' ').len();
        match (mark, is_negative) {
            ('S' | 'm', true) => out.insert(end_of_digits, '-'),
            ('S', false) => out.insert(end_of_digits, '+'),
            ('>', true) => out.insert(end_of_digits, '>'),
            ('m', false) => out.push(' '),
            ('>', false) => out.push_str("  "),
            ('<', false) => {}
            _ => out.push(mark),
        }
    }
}

/// One of Java's patterns, if it has only digits, commas between thousands, a point, and plain text around them.
pub struct JavaPattern {
    prefix: String,
    suffix: String,
    has_commas: bool,
    least_digits: usize,
    least_places: usize,
    pub most_places: i32,
}

impl JavaPattern {
    pub fn parse(typed: &str) -> Result<Self> {
        let typed = if typed.is_empty() { "#,###" } else { typed };
        let number = typed.trim_matches(|letter: char| !"#0,.".contains(letter));
        let (prefix, suffix) = typed.split_once(number).ok_or_else(|| unsupported(typed))?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = whole.replace(',', "");
        let is_plain = !typed.contains(['%', '‰', '¤', ';', '\'', 'E', '-'])
            && digits.trim_start_matches('#').trim_start_matches('0').is_empty()
            && fraction.trim_start_matches('0').trim_start_matches('#').is_empty()
            && whole.rsplit_once(',').is_none_or(|(_, last)| last.len() == 3)
            && !number.is_empty()
            && !number.ends_with('.')
            && fraction.len() <= 340;
        if !is_plain {
            return Err(unsupported(typed));
        }
        // Java reads `#.##` as `0.##`.
        let needs_digit = !number.contains('0') && !fraction.is_empty();
        Ok(Self {
            prefix: prefix.into(),
            suffix: suffix.into(),
            has_commas: whole.contains(','),
            least_digits: whole.matches('0').count().max(usize::from(needs_digit && !whole.is_empty())),
            least_places: fraction.matches('0').count().max(usize::from(needs_digit && whole.is_empty())),
            most_places: fraction.len() as i32,
        })
    }

    /// `plain` is a number that has been rounded already.
    pub fn write(&self, plain: &str) -> String {
        let (sign, unsigned) = plain.strip_prefix('-').map_or(("", plain), |unsigned| ("-", unsigned));
        let Self { prefix, suffix, least_digits, least_places, .. } = self;
        match unsigned {
            "NaN" => return plain.into(),
            "∞" => return format!("{sign}{prefix}∞{suffix}"),
            _ => {}
        }
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let mut number = format!("{:0>least_digits$}", whole.trim_start_matches('0'));
        if self.has_commas {
            number = with_commas(&number, 0);
        }
        match format!("{:0<least_places$}", fraction.trim_end_matches('0')).as_str() {
            "" if number.is_empty() => number.push('0'),
            "" => {}
            fraction => number += &format!(".{fraction}"),
        }
        format!("{sign}{prefix}{number}{suffix}")
    }
}

fn unsupported(pattern: &str) -> Error {
    error!(
        Unsupported,
        "the pattern '{pattern}' of format_number is not supported.",
        hint = "A pattern looks like '#,##0.00'."
    )
}
