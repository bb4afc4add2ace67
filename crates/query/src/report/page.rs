//! A report's content, independent of its format. Every string is plain text.

use deltaglass_core::{secrets, words};
use deltaglass_table::CommitIndex;

use crate::rows::Mark;
use crate::trace::curve::Curve;

pub struct Page {
    pub title: String,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Heading(&'static str),
    Lead(String),
    Paragraph(String),
    Table { headings: Vec<String>, rows: Vec<Vec<Cell>> },
    Chart { curve: Box<Curve>, highlighted: [CommitIndex; 2] },
    Commands(Vec<String>),
}

pub enum Cell {
    Text(String),
    /// `None` stands for null.
    Value(Option<String>),
    Changed(Option<String>, Option<String>),
    Mark(Mark),
}

impl<T: ToString> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.to_string())
    }
}

/// A report is made to be passed on, so even a row's URL loses its secret.
pub fn shown(text: &str) -> String {
    words::printable(&secrets::redact(text)).into()
}

pub fn mark_name(mark: Mark) -> &'static str {
    match mark {
        Mark::Updated => "updated",
        Mark::Inserted => "inserted",
        Mark::Deleted | Mark::Hidden => "deleted",
    }
}
