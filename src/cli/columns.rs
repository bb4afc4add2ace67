//! Text in aligned columns.

use std::io::{self, Write};

use itertools::izip;
use unicode_width::UnicodeWidthStr;

use crate::words::printable;

const GAP: usize = 2;

pub struct Heading<'a> {
    pub name: &'a str,
    pub aligns_right: bool,
}

/// The rows are walked twice, so that a million need no memory.
pub fn write_aligned<Row: AsRef<[String]>>(
    out: &mut (impl Write + ?Sized),
    headings: &[Heading<'_>],
    rows: impl Iterator<Item = Row> + Clone,
) -> io::Result<()> {
    let names: Vec<String> = headings.iter().map(|heading| heading.name.to_owned()).collect();
    let mut widths: Vec<usize> = names.iter().map(|name| printable(name).width()).collect();
    for row in rows.clone() {
        for (width, cell) in widths.iter_mut().zip(row.as_ref()) {
            *width = printable(cell).width().max(*width);
        }
    }
    let mut line = String::new();
    let mut write = |cells: &[String]| {
        line.clear();
        for (cell, width, heading) in izip!(cells, &widths, headings) {
            let cell = printable(cell);
            let spare = width - cell.width();
            let (before, after) = if heading.aligns_right { (spare, GAP) } else { (0, spare + GAP) };
            line.extend(std::iter::repeat_n(' ', before));
            line.push_str(&cell);
            line.extend(std::iter::repeat_n(' ', after));
        }
        writeln!(out, "{}", line.trim_end())
    };
    write(&names)?;
    for row in rows {
        write(row.as_ref())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_control_characters_keep_the_columns_straight() {
        let rows = [["東京", "1"], ["a\nb", "200"], ["", "30"]].map(|row| row.map(String::from));
        let mut text = Vec::new();
        write_aligned(
            &mut text,
            &[Heading { name: "at", aligns_right: false }, Heading { name: "n", aligns_right: true }],
            rows.iter(),
        )
        .unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), "at      n\n東京    1\na\\nb  200\n       30\n");
    }
}
