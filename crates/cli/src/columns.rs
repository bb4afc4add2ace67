//! Text in aligned columns.

use std::io::{self, Write};

use deltaglass_core::words::printable;
use itertools::izip;
use unicode_width::UnicodeWidthStr;

const GAP: usize = 2;

pub struct Heading<'a> {
    pub name: &'a str,
    pub aligns_right: bool,
}

/// The widths of the columns. Rows are measured in one pass and written in another, so none is kept in memory.
pub struct Layout<'a> {
    headings: Vec<Heading<'a>>,
    widths: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(headings: Vec<Heading<'a>>) -> Self {
        let widths = headings.iter().map(|heading| printable(heading.name).width()).collect();
        Self { headings, widths }
    }

    pub fn measure(&mut self, row: &[String]) {
        for (width, cell) in self.widths.iter_mut().zip(row) {
            *width = printable(cell).width().max(*width);
        }
    }

    pub fn write_headings(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_row(out, &Vec::from_iter(self.headings.iter().map(|heading| heading.name.to_owned())))
    }

    /// A cell that is wider than its column pushes the later cells to the right.
    pub fn write_row(&self, out: &mut dyn Write, row: &[String]) -> io::Result<()> {
        let mut line = String::new();
        for (cell, width, heading) in izip!(row, &self.widths, &self.headings) {
            let cell = printable(cell);
            let spare = width.saturating_sub(cell.width());
            let (before, after) = if heading.aligns_right { (spare, GAP) } else { (0, spare + GAP) };
            line.extend(std::iter::repeat_n(' ', before));
            line.push_str(&cell);
            line.extend(std::iter::repeat_n(' ', after));
        }
        writeln!(out, "{}", line.trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_control_characters_keep_the_columns_straight() {
        let rows = [["東京", "1"], ["a\nb", "200"], ["", "30"]].map(|row| row.map(String::from));
        let mut layout =
            Layout::new(vec![Heading { name: "at", aligns_right: false }, Heading { name: "n", aligns_right: true }]);
        for row in &rows {
            layout.measure(row);
        }
        let mut text = Vec::new();
        layout.write_headings(&mut text).unwrap();
        for row in &rows {
            layout.write_row(&mut text, row).unwrap();
        }
        assert_eq!(String::from_utf8(text).unwrap(), "at      n\n東京    1\na\\nb  200\n       30\n");
    }
}
