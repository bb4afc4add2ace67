//! Splits SQL into lexemes for the parser and the editor. It never fails, since the editor's text may be unfinished.

use std::ops::Range;

use super::is_keyword;

/// `>>` is missing because it also closes `array<array<int>>`.
const LONG_SYMBOLS: [&str; 11] = ["<=>", "<=", ">=", "<>", "!=", "==", "||", "->", "=>", "::", "<<"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Word,
    QuotedName,
    Text,
    Number,
    Symbol,
    Comment,
    Space,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lexeme<'a> {
    pub class: Class,
    pub text: &'a str,
    /// The offset is in bytes.
    pub start: usize,
    /// Whether the SQL ends before this quote or comment does.
    pub is_open: bool,
}

impl Lexeme<'_> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.class, Class::Space | Class::Comment)
    }

    pub fn is_word(&self, wanted: &str) -> bool {
        self.class == Class::Word && self.text.eq_ignore_ascii_case(wanted)
    }

    /// `list` holds words and symbols that are separated by spaces.
    pub fn is_among(&self, list: &str) -> bool {
        self.class != Class::Text && list.split(' ').any(|listed| listed.eq_ignore_ascii_case(self.text))
    }

    /// Returns the identifier without its quotes.
    pub fn name(&self) -> Option<String> {
        match self.class {
            Class::Word => Some(self.text.to_owned()),
            Class::QuotedName => {
                let (quote, rest) = self.text.split_at(1);
                let inside = if self.is_open { rest } else { &rest[..rest.len() - 1] };
                Some(inside.replace(&quote.repeat(2), quote))
            }
            _ => None,
        }
    }
}

/// Every byte of `sql` is in one lexeme.
pub fn lexemes(sql: &str) -> Vec<Lexeme<'_>> {
    let mut lexemes: Vec<Lexeme<'_>> = Vec::new();
    let mut start = 0;
    while let Some(first) = sql[start..].chars().next() {
        let rest = &sql[start..];
        let run = |belongs: fn(char) -> bool| Some(rest.find(|letter| !belongs(letter)).unwrap_or(rest.len()));
        let is_raw = lexemes.last().is_some_and(|last| last.is_word("r"));
        let follows_name = || lexemes.last().is_some_and(|last| last.name().is_some() && !is_keyword(last.text));
        let (class, length) = match first {
            '`' => (Class::QuotedName, quoted_length(rest, first, false)),
            '"' | '\'' => (Class::Text, quoted_length(rest, first, !is_raw)),
            '-' if rest.starts_with("--") => (Class::Comment, rest.find('\n')),
            '/' if rest.starts_with("/*") => (Class::Comment, comment_length(rest)),
            '0'..='9' => (Class::Number, Some(number_length(rest))),
            '.' if starts_with_digit(&rest[1..]) && !follows_name() => (Class::Number, Some(number_length(rest))),
            _ if is_in_word(first) => (Class::Word, run(is_in_word)),
            _ if first.is_whitespace() => (Class::Space, run(char::is_whitespace)),
            _ => {
                let symbol = LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                (Class::Symbol, Some(symbol.map_or(first.len_utf8(), |symbol| symbol.len())))
            }
        };
        let text = &rest[..length.unwrap_or(rest.len())];
        lexemes.push(Lexeme { class, text, start, is_open: length.is_none() });
        start += text.len();
    }
    lexemes
}

pub fn non_blank(sql: &str) -> Vec<Lexeme<'_>> {
    lexemes(sql).into_iter().filter(|lexeme| !lexeme.is_blank()).collect()
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_ascii_digit())
}

/// Splits `1.5e-3D` into its digits, `1.5e-3`, and whatever follows them.
pub fn split_number(text: &str) -> (&str, &str) {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let mut rest = text.trim_start_matches(is_digit);
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = fraction.trim_start_matches(is_digit);
    }
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        if starts_with_digit(unsigned) {
            rest = unsigned.trim_start_matches(is_digit);
        }
    }
    text.split_at(text.len() - rest.len())
}

/// The letters after a number, as in `10L`, belong to it.
fn number_length(rest: &str) -> usize {
    rest.len() - split_number(rest).1.trim_start_matches(is_in_word).len()
}

fn quoted_length(rest: &str, quote: char, has_escapes: bool) -> Option<usize> {
    let mut letters = rest.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        let is_doubled_quote = letter == quote && rest[at + 1..].starts_with(quote);
        if is_doubled_quote || (letter == '\\' && has_escapes) {
            letters.next();
        } else if letter == quote {
            return Some(at + 1);
        }
    }
    None
}

/// Comments nest.
fn comment_length(rest: &str) -> Option<usize> {
    let mut depth = 0;
    let mut at = 0;
    while let Some(pair) = rest.as_bytes().get(at..at + 2) {
        match pair {
            b"/*" => depth += 1,
            b"*/" if depth == 1 => return Some(at + 2),
            b"*/" => depth -= 1,
            _ => {
                at += 1;
                continue;
            }
        }
        at += 2;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(sql: &str) -> Vec<(Class, &str)> {
        lexemes(sql).iter().map(|lexeme| (lexeme.class, lexeme.text)).collect()
    }

    #[test]
    fn a_backslash_escapes_a_quote_except_in_raw_text() {
        assert_eq!(cut(r#"'a\'b'"c""#), [(Class::Text, r"'a\'b'"), (Class::Text, r#""c""#)]);
        assert_eq!(cut(r"r'\'é"), [(Class::Word, "r"), (Class::Text, r"'\'"), (Class::Word, "é")]);
    }

    #[test]
    fn numbers_and_operators_are_whole() {
        let texts = |sql| Vec::from_iter(non_blank(sql).iter().map(|lexeme| lexeme.text));
        assert_eq!(texts("1.5e-3D<=>.5-1e-x"), ["1.5e-3D", "<=>", ".5", "-", "1e", "-", "x"]);
        assert_eq!(texts("db.1st >> a[0]._id"), ["db", ".", "1st", ">", ">", "a", "[", "0", "]", ".", "_id"]);
    }

    #[test]
    fn comments_nest_and_an_open_name_runs_to_the_end() {
        let found = lexemes("/* /* é */ */`a``b c");
        assert_eq!(found[0].text, "/* /* é */ */");
        assert_eq!((found[1].name().unwrap().as_str(), found[1].is_open), ("a`b c", true));
    }
}
