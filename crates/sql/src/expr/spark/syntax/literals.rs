//! Parses literal numbers, strings, dates and intervals.

use deltaglass_core::{Result, error};

use super::ExprKind;
use super::tokens::Parser;
use crate::expr::spark::values::decimals::{self, ParsedDecimal, Rounding};
use crate::expr::spark::values::{Type, Value, casts, intervals, nanos};
use crate::sql_text::lexer::{Class, split_number};

impl Parser {
    pub fn literal(&mut self) -> Result<Option<ExprKind>> {
        let position = self.position();
        if self.peek(0).starts_with('"') && !self.sees_string(1) {
            return Ok(Some(ExprKind::DoubleQuoted(self.string()?)));
        }
        let is_cut = self.peek(1).starts_with('\'') && nanos::is_finer_than_micros(self.peek(1));
        let found = self.typed_value().map_err(|error| error.at(position))?;
        Ok(found.map(|(value, kind)| match is_cut && kind.is_timestamp() {
            true => ExprKind::TruncatedTimestamp(value, kind),
            false => ExprKind::Literal(value, kind),
        }))
    }

    fn typed_value(&mut self) -> Result<Option<(Value, Type)>> {
        let sign = usize::from(self.sees("-"));
        Ok(Some(if self.is(sign, Class::Number) {
            self.number()?
        } else if self.sees_string(0) {
            (self.string()?.into(), Type::String)
        } else if self.is_adjacent(1) && self.peek(1).starts_with('\'') && self.take("X") {
            let digits = self.advance().trim_matches('\'').to_owned();
            let bytes = unhex(&digits).ok_or_else(|| error!(Invalid, "X'{digits}' is not hexadecimal."))?;
            (bytes.into(), Type::Binary)
        } else if let Some(word) = self.take_any(&["TRUE", "FALSE"]) {
            ((word == "TRUE").into(), Type::Boolean)
        } else if self.take("NULL") {
            (Value::Null, Type::Null)
        } else if self.sees_interval() {
            let (length, kind) = self.interval()?;
            (Value::Int(length).fitted(&kind)?, kind)
        } else if self.sees_string(1)
            && ["DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "TIME"].iter().any(|name| self.sees(name))
        {
            let kind = self.data_type()?;
            (casts::cast(&self.string()?.into(), &Type::String, &kind, false)?, kind)
        } else {
            return Ok(None);
        }))
    }

    fn number(&mut self) -> Result<(Value, Type)> {
        let sign = if self.take("-") { "-" } else { "" };
        let number = self.advance();
        let (digits, suffix) = split_number(&number);
        let text = format!("{sign}{digits}");
        let suffix = suffix.to_uppercase();
        let invalid = || error!(Invalid, "{text}{suffix} is not a number that its type can hold.");
        let kind = match suffix.as_str() {
            "" if text.parse::<i32>().is_ok() => Type::Int,
            "" if text.parse::<i64>().is_ok() => Type::Long,
            "" if text.contains(['e', 'E']) => Type::Double,
            "" | "BD" => {
                let written = ParsedDecimal::parse(&text).ok_or_else(invalid)?;
                let kind = written.kind().ok_or_else(invalid)?;
                return Ok((written.at_scale(decimals::scale_of(&kind), Rounding::HalfUp).into(), kind));
            }
            "Y" => Type::Byte,
            "S" => Type::Short,
            "L" => Type::Long,
            "F" => Type::Float,
            "D" => Type::Double,
            _ => return Err(invalid()),
        };
        let value = casts::cast(&text.clone().into(), &Type::String, &kind, false).map_err(|_| invalid())?;
        if value.float().is_finite() { Ok((value, kind)) } else { Err(invalid()) }
    }

    fn sees_raw_string(&self, ahead: usize) -> bool {
        self.sees_at(ahead, "R") && self.is_adjacent(ahead + 1) && self.is(ahead + 1, Class::Text)
    }

    pub fn sees_string(&self, ahead: usize) -> bool {
        self.is(ahead, Class::Text) || self.sees_raw_string(ahead)
    }

    /// Adjacent strings are concatenated.
    pub fn string(&mut self) -> Result<String> {
        if !self.sees_string(0) {
            return Err(self.expected("a string"));
        }
        let mut text = String::new();
        while self.sees_string(0) {
            let is_raw = self.take("R");
            let quoted = self.advance();
            let quote = if quoted.starts_with('"') { '"' } else { '\'' };
            let inside = &quoted[1..quoted.len() - 1];
            if is_raw { text += inside } else { text += &unescape(inside, quote) }
        }
        Ok(text)
    }

    /// A column may be called `interval`.
    fn sees_interval(&self) -> bool {
        self.sees("INTERVAL") && (self.sees_string(1) || self.sees_amount(1))
    }

    /// Whether a number and a unit start `ahead` tokens from here.
    fn sees_amount(&self, ahead: usize) -> bool {
        let number = ahead + usize::from(self.sees_at(ahead, "-") || self.sees_at(ahead, "+"));
        (self.is(number, Class::Number) || self.sees_string(number))
            && self.word(number + 1).and_then(intervals::named).is_some()
    }

    fn interval(&mut self) -> Result<(i64, Type)> {
        self.expect("INTERVAL")?;
        if !self.sees_amount(0) {
            return intervals::parse_units(&self.string()?);
        }
        let mut words = Vec::new();
        // A sign after the first amount would start a subtraction.
        while self.sees_amount(0) {
            let is_negated = self.take_any(&["-", "+"]) == Some("-");
            let amount = if self.sees_string(0) { self.string()? } else { self.advance() };
            if self.sees_at(1, "TO") {
                let kind @ Type::Interval(first, last) = self.interval_type()? else { break };
                let length = intervals::parse(&amount, first, last);
                let length = length.and_then(|length| if is_negated { length.checked_neg() } else { Some(length) });
                return Ok((length.ok_or_else(|| error!(Invalid, "'{amount}' is not a valid {kind}."))?, kind));
            }
            let signed = if is_negated { format!("-{amount}").replace("--", "") } else { amount };
            words.extend([signed, self.name()?]);
        }
        intervals::parse_units(&words.join(" "))
    }
}

fn unhex(digits: &str) -> Option<Vec<u8>> {
    let padded = if digits.len() % 2 == 1 { format!("0{digits}") } else { digits.into() };
    let digit = |letter: u8| char::from(letter).to_digit(16);
    padded.as_bytes().chunks(2).map(|pair| Some((digit(pair[0])? * 16 + digit(*pair.get(1)?)?) as u8)).collect()
}

fn unescape(raw: &str, quote: char) -> String {
    // `\u` can give half of a surrogate pair, so the text is collected as UTF-16.
    let mut units: Vec<u16> = Vec::new();
    let mut letters = raw.chars();
    while let Some(mut letter) = letters.next() {
        if letter == quote {
            letters.next();
        } else if letter == '\\' {
            if let Some((code, length)) = numbered_escape(letters.as_str()) {
                letters = letters.as_str()[length..].chars();
                match char::from_u32(code) {
                    Some(whole) => units.extend_from_slice(whole.encode_utf16(&mut [0; 2])),
                    None => units.push(code as u16),
                }
                continue;
            }
            letter = match letters.next().unwrap_or('\\') {
                '0' => '\0',
                'b' => '\u{8}',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'Z' => '\u{1a}',
                // Wildcards stay escaped, for LIKE.
                wildcard @ ('%' | '_') => {
                    units.push(b'\\'.into());
                    wildcard
                }
                other => other,
            };
        }
        units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
    }
    char::decode_utf16(units).map(|letter| letter.unwrap_or('?')).collect()
}

/// Parses a code after a backslash, such as `u00e9` or `101`. Returns the code and the length of its text.
fn numbered_escape(text: &str) -> Option<(u32, usize)> {
    let (digits, radix) = match text.chars().next()? {
        'u' => (1..5, 16),
        'U' => (1..9, 16),
        '0' | '1' => (0..3, 8),
        _ => return None,
    };
    let length = digits.end;
    let digits = text.get(digits).filter(|digits| !digits.starts_with('+'))?;
    Some((u32::from_str_radix(digits, radix).ok()?, length))
}
