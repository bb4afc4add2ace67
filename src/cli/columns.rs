//! Text in aligned columns.

use std::io::{self, Write};

use itertools::izip;
use unicode_width::UnicodeWidthStr;

use crate::words::printable;

const GAP: usize = 2;

/// Each heading comes with whether its column aligns right. The rows are walked twice, so that a million need no
/// memory.
pub fn write_aligned<Row: AsRef<[String]>>(
    out: &mut (impl Write + ?Sized),
    headings: &[(&str, bool)],
    rows: impl Iterator<Item = Row> + Clone,
) -> io::Result<()> {
    let names: Vec<String> = headings.iter().map(|(name, _)| (*name).to_owned()).collect();
    let mut widths: Vec<usize> = names.iter().map(|name| printable(name).width()).collect();
    for row in rows.clone() {
        widths.iter_mut().zip(row.as_ref()).for_each(|(width, cell)| *width = printable(cell).width().max(*width));
    }
    let mut line = String::new();
    let mut write = |cells: &[String]| {
        line.clear();
        for (cell, width, (_, is_right)) in izip!(cells, &widths, headings) {
            let cell = printable(cell);
            let spare = width - cell.width();
            let (before, after) = if *is_right { (spare, GAP) } else { (0, spare + GAP) };
            line.extend(std::iter::repeat_n(' ', before));
            line.push_str(&cell);
            line.extend(std::iter::repeat_n(' ', after));
        }
        writeln!(out, "{}", line.trim_end())
    };
    write(&names)?;
    rows.into_iter().try_for_each(|row| write(row.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_control_characters_keep_the_columns_straight() {
        let rows = [["東京", "1"], ["a\nb", "200"], ["", "30"]].map(|row| row.map(String::from));
        let mut text = Vec::new();
        write_aligned(&mut text, &[("at", false), ("n", true)], rows.iter()).unwrap();
        assert_eq!(String::from_utf8(text).unwrap(), "at      n\n東京    1\na\\nb  200\n       30\n");
    }
}
