//! A quick reader for the `add` and `remove` lines that make up nearly all of a log.
//!
//! serde_json stops at each escaped quote of the statistics. This accepts only the plainest lines and returns `None`
//! for the rest, so serde_json still decides what is valid and reports every error.

use super::actions::{FileAction, RawJson};

#[derive(Debug, PartialEq)]
pub enum AddOrRemove<'a> {
    Add(FileAction<'a>),
    Remove(FileAction<'a>),
}

pub fn file_action(line: &str) -> Option<AddOrRemove<'_>> {
    let mut scanner = Scanner { line, at: 0 };
    scanner.symbol(b'{')?;
    let wrap = match scanner.key()? {
        "add" => AddOrRemove::Add,
        "remove" => AddOrRemove::Remove,
        _ => return None,
    };
    let mut action = FileAction::default();
    let mut path = None;
    let mut no_vector = None;
    let mut base_row_id = None;
    let mut commit_version = None;
    scanner.object(|scanner, key| match key {
        "path" => set_once(&mut path, scanner.plain_text()?),
        "size" => set_once(&mut action.size, scanner.number()?),
        "partitionValues" => set_once(&mut action.partition_values, RawJson(scanner.flat_object()?)),
        "stats" => set_once(&mut action.stats, RawJson(scanner.quoted()?)),
        "dataChange" => set_once(&mut action.data_change, scanner.flag()?),
        "deletionTimestamp" => set_once(&mut action.deletion_timestamp, scanner.number()?),
        "baseRowId" => set_once(&mut base_row_id, scanner.number_or_null()?),
        "defaultRowCommitVersion" => set_once(&mut commit_version, scanner.number_or_null()?),
        "deletionVector" => set_once(&mut no_vector, scanner.word("null")?),
        "stats_parsed" => None,
        _ if scanner.rest().starts_with(b"{") => scanner.flat_object().map(drop),
        _ => scanner.scalar(),
    })?;
    scanner.symbol(b'}')?;
    action.path = path?.into();
    action.base_row_id = base_row_id.flatten();
    action.default_row_commit_version = commit_version.flatten();
    (scanner.at == line.len()).then(|| wrap(action))
}

/// Fails on a repeated field.
fn set_once<T>(field: &mut Option<T>, value: T) -> Option<()> {
    field.replace(value).is_none().then_some(())
}

/// Loads eight bytes as one number. Bytes past the end are zero, which stops a string.
#[inline(always)]
fn load_word(bytes: &[u8], at: usize) -> u64 {
    let last_few = || bytes[at..].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes[at..].first_chunk().map_or_else(last_few, |word| u64::from_le_bytes(*word))
}

/// Sets the top bit of each byte that is a closing quote, a control character, or escaped though it is no quote.
#[inline(always)]
fn stops(before: u64, bytes: u64) -> u64 {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let below = |word: u64, limit: u8| !(((word & each(0x7f)) + each(0x80 - limit)) | word) & each(0x80);
    (below(bytes ^ each(b'"'), 1) ^ below(before ^ each(b'\\'), 1)) | below(bytes, b' ')
}

struct Scanner<'a> {
    line: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.line.as_bytes()[self.at..]
    }

    fn word(&mut self, word: &str) -> Option<()> {
        self.rest().starts_with(word.as_bytes()).then(|| self.at += word.len())
    }

    fn symbol(&mut self, symbol: u8) -> Option<()> {
        (self.rest().first() == Some(&symbol)).then(|| self.at += 1)
    }

    /// Python writes a space after each separator.
    fn separator(&mut self, symbol: u8) -> Option<()> {
        self.symbol(symbol).map(|()| self.symbol(b' ').unwrap_or_default())
    }

    fn flag(&mut self) -> Option<bool> {
        self.word("true").map(|()| true).or_else(|| self.word("false").map(|()| false))
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let digits = &self.rest()[..self.rest().iter().position(|byte| !byte.is_ascii_digit())?];
        if !matches!(digits, [_] | [b'1'..=b'9', ..]) || digits.len() > 18 {
            return None;
        }
        self.at += digits.len();
        digits.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0')).try_into().ok()
    }

    fn number_or_null(&mut self) -> Option<Option<i64>> {
        if self.word("null").is_some() { Some(None) } else { self.number().map(Some) }
    }

    /// Reads a string, with its quotes, in which only quotes are escaped.
    #[inline(always)]
    fn quoted(&mut self) -> Option<&'a str> {
        let start = self.at;
        let bytes = self.line.as_bytes();
        self.symbol(b'"')?;
        loop {
            let stops = stops(load_word(bytes, self.at - 1), load_word(bytes, self.at));
            self.at += stops.trailing_zeros() as usize / 8;
            if stops != 0 {
                break;
            }
        }
        self.symbol(b'"').map(|()| &self.line[start..self.at])
    }

    fn plain_text(&mut self) -> Option<&'a str> {
        let text = self.quoted()?;
        memchr::memchr(b'\\', text.as_bytes()).is_none().then(|| &text[1..text.len() - 1])
    }

    /// A key is not unescaped, since one with an escaped quote names no field that is read.
    fn key(&mut self) -> Option<&'a str> {
        let key = self.quoted()?;
        self.separator(b':').map(|()| &key[1..key.len() - 1])
    }

    fn scalar(&mut self) -> Option<()> {
        match self.rest().first()? {
            b'"' => self.quoted().map(drop),
            b'n' => self.word("null"),
            b't' | b'f' => self.flag().map(drop),
            _ => self.number::<u64>().map(drop),
        }
    }

    fn object(&mut self, mut value: impl FnMut(&mut Self, &'a str) -> Option<()>) -> Option<()> {
        self.symbol(b'{')?;
        let mut has_more = self.rest().first() != Some(&b'}');
        while has_more {
            let key = self.key()?;
            value(self, key)?;
            has_more = self.separator(b',').is_some();
        }
        self.symbol(b'}')
    }

    fn flat_object(&mut self) -> Option<&'a str> {
        let start = self.at;
        self.object(|scanner, _| scanner.scalar()).map(|()| &self.line[start..self.at])
    }
}

#[cfg(test)]
mod tests {
    use super::super::actions::Line;
    use super::*;

    const LINES: [&str; 3] = [
        r#"{"add":{"path":"a=é/b.parquet","partitionValues":{"a":"é\"","b":null},"size":70,"modificationTime":1,"dataChange":true,"stats":"{\"numRecords\":3,\"minValues\":{\"id\":0}}","tags":{"k":"v"},"deletionVector":null}}"#,
        r#"{"add": {"path": "b", "partitionValues": {}, "size": 0, "tags": null, "stats": ""}}"#,
        r#"{"remove":{"path":"c","deletionTimestamp":1767225600000,"dataChange":false,"extendedFileMetadata":true}}"#,
    ];

    fn is_taken_as_serde_does(text: &str) -> bool {
        let Some(plain) = file_action(text) else { return false };
        let line: Line<'_> = serde_json::from_str(text).unwrap_or_else(|cause| panic!("{text}: {cause}"));
        assert_eq!(Some(plain), line.add.map(AddOrRemove::Add).or(line.remove.map(AddOrRemove::Remove)), "{text}");
        true
    }

    #[test]
    fn the_fast_scanner_agrees_with_serde() {
        assert!(LINES.into_iter().all(is_taken_as_serde_does));
        let pieces = ["", "\"", "\\", "\\\\", "\\u0041", "\t", " ", ",", ":", "{", "}", "0", "-", ".5", "null", "é"];
        let fields = [r#""size":1,"#, r#""path":"x","#, r#""stats":null,"#, r#""deletionVector":null,"#];
        for line in LINES {
            let places = Vec::from_iter((0..=line.len()).filter(|&at| line.is_char_boundary(at)));
            for (span, piece) in itertools::iproduct!(places.windows(3), pieces.iter().chain(&fields)) {
                for &end in span {
                    is_taken_as_serde_does(&[&line[..span[0]], piece, &line[end..]].concat());
                }
            }
            for &end in &places {
                assert_eq!(is_taken_as_serde_does(&line[..end]), end == line.len());
            }
        }
    }
}
