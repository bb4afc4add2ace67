//! The collations that need no rules of a language: those that ignore letter case, or spaces at the end.

use std::fmt;

use deltaglass_core::{Result, bail};

use super::Type;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Collation {
    pub ignores_case: bool,
    pub ignores_trailing_spaces: bool,
    /// Whether a table's column has it. A `COLLATE` in the query wins over that.
    pub is_declared: bool,
}

impl Collation {
    /// Returns `None` for a collation of ICU, such as `UNICODE_CI` or `de`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_uppercase();
        let stem = name.strip_suffix("_RTRIM");
        let ignores_case = match stem.unwrap_or(&name) {
            "UTF8_BINARY" => false,
            "UTF8_LCASE" => true,
            _ => return None,
        };
        Some(Self { ignores_case, ignores_trailing_spaces: stem.is_some(), is_declared: false })
    }

    pub fn is_binary(self) -> bool {
        !self.ignores_case && !self.ignores_trailing_spaces
    }

    /// Returns the collation that two strings are compared in, unless theirs conflict.
    pub fn with(self, other: Self) -> Option<Self> {
        match (self.is_declared, other.is_declared) {
            (true, false) => Some(other),
            (false, true) => Some(self),
            _ => (self == other).then_some(self),
        }
    }

    /// Returns text whose bytes compare as this collation compares `text`.
    pub fn key(self, text: &str) -> String {
        let text = if self.ignores_trailing_spaces { text.trim_end_matches(' ') } else { text };
        if !self.ignores_case {
            return text.into();
        }
        // A sigma has two small forms, which count as one.
        text.chars().flat_map(char::to_lowercase).map(|letter| if letter == 'ς' { 'σ' } else { letter }).collect()
    }
}

/// The type of a string in the collation of this name.
pub fn collated(name: &str) -> Result<Type> {
    match Collation::named(name) {
        Some(collation) if collation.is_binary() => Ok(Type::String),
        Some(collation) => Ok(Type::Collated(collation)),
        None => bail!(
            Unsupported,
            "the collation {name} is not supported.",
            hint = "There are UTF8_BINARY and UTF8_LCASE, each also with _RTRIM."
        ),
    }
}

impl fmt::Display for Collation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = if self.ignores_trailing_spaces { "_RTRIM" } else { "" };
        write!(out, "UTF8_{}{suffix}", if self.ignores_case { "LCASE" } else { "BINARY" })
    }
}
