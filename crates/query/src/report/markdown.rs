//! A report as Markdown, in which no text becomes markup, a link or a mention.

use deltaglass_core::words;
use deltaglass_table::CommitIndex;
use itertools::Itertools;

use super::page::{Block, Cell, Page, mark_name, shown};
use crate::trace::curve::{Curve, Line};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const CHART_WIDTH: usize = 60;

/// Hides secrets, and escapes anything that a renderer could take for the end of a line.
fn one_line(text: &str) -> String {
    words::escaped(&shown(text)).into()
}

fn prose(text: &str) -> String {
    escaped(text, code)
}

/// Words that hold anything but plain prose go into code spans, which every renderer leaves as they are.
fn escaped(text: &str, span: fn(&str) -> String) -> String {
    let text = one_line(text);
    let runs = text.split(' ').chunk_by(|word| word.is_empty() || is_plain(word));
    runs.into_iter()
        .map(|(is_plain, mut words)| if is_plain { words.join(" ") } else { span(&words.join(" ")) })
        .join(" ")
}

fn is_plain(word: &str) -> bool {
    let inner = word.trim_end_matches(['.', ',', ':', ';']);
    // `:100:` is an emoji.
    let is_number =
        !inner.starts_with(':') && inner.chars().all(|letter| letter.is_ascii_digit() || "+−.,:-".contains(letter));
    let is_name = inner.chars().all(|letter| !letter.is_ascii_punctuation() || "()-_,'".contains(letter));
    // An underscore is no emphasis only between letters or digits.
    let mut runs = inner.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let has_emphasis = runs.any(|run| run.starts_with('_') || run.ends_with('_'));
    inner.contains(|letter: char| !letter.is_ascii_punctuation()) && (is_number || is_name && !has_emphasis)
}

fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let fence = fence(text, 1);
    // A renderer strips a space from each end, unless there is nothing else.
    let is_blank = text.trim_matches(' ').is_empty();
    let padding = if !is_blank && (text.starts_with(['`', ' ']) || text.ends_with(['`', ' '])) { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A bar ends a cell even inside a code span, unless a backslash comes before it.
///
/// Renderers disagree on a bar after two backslashes, so the span is closed between a text's own and the bar.
fn code_in_cell(text: &str) -> String {
    let spans = text.split_inclusive(r"\|").map(|part| match part.strip_suffix('|') {
        Some(start) if start.ends_with('\\') => code(start) + "|",
        _ => code(part),
    });
    spans.collect::<String>().replace('|', r"\|")
}

fn fenced(lines: &[String], language: &str) -> String {
    let text = lines.iter().map(|line| one_line(line)).join("\n");
    let fence = fence(&text, 3);
    format!("{fence}{language}\n{text}\n{fence}")
}

pub fn write(page: &Page) -> String {
    format!("# {}\n\n{}\n", prose(&page.title), page.blocks.iter().map(block).join("\n\n"))
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("## {text}"),
        Block::Lead(text) => format!("**{}**", prose(text)),
        Block::Paragraph(text) => prose(text),
        Block::Table { headings, rows } => {
            let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
            let head = [
                line(headings.iter().map(|heading| escaped(heading, code_in_cell)).collect()),
                line(vec!["---".into(); headings.len()]),
            ];
            head.into_iter().chain(rows.iter().map(|row| line(row.iter().map(cell).collect()))).join("\n")
        }
        Block::Chart { curve, .. } => fenced(&chart(curve), "text"),
        Block::Commands(lines) => fenced(lines, "sh"),
    }
}

fn cell(cell: &Cell) -> String {
    let value = |value: &Option<String>| match value.as_deref() {
        None => "*null*".into(),
        Some("") => "“”".into(),
        Some(text) => code_in_cell(&one_line(text)),
    };
    match cell {
        Cell::Text(text) => escaped(text, code_in_cell),
        Cell::Value(text) => value(text),
        Cell::Changed(old, new) => format!("{} → **{}**", value(old), value(new)),
        Cell::Mark(mark) => mark_name(*mark).into(),
    }
}

fn chart(curve: &Curve) -> Vec<String> {
    let [least, most] = curve.heights().unwrap_or_default();
    let bar = |height: f64| BARS[((height - least) / (most - least) * 7.0).round() as usize];
    let version = |at: Option<&CommitIndex>| at.map_or(0, |&commit_index| curve.table.version(commit_index));
    let [first, last] = [curve.commit_indexes.first(), curve.commit_indexes.last()].map(version);
    let line = |line: &Line| {
        let runs = line.values.chunks(line.values.len().div_ceil(CHART_WIDTH).max(1));
        let bars: String =
            runs.map(|run| run.iter().filter_map(|value| value.height).reduce(f64::max).map_or(' ', bar)).collect();
        format!("v{first} {bars} v{last}  {}", line.label).trim_end().to_owned()
    };
    curve.lines.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_stays_and_whatever_could_be_markup_becomes_code() {
        assert_eq!(
            prose("sum(net_amount) rose by 1,204.50 at v7: Update."),
            "sum(net_amount) rose by 1,204.50 at v7: Update."
        );
        assert_eq!(prose("by @ann, see www.a.b or <b>_x_</b>"), "by `@ann,` see `www.a.b` or `<b>_x_</b>`");
        assert_eq!(prose("# `a` [b](c)"), "``# `a` [b](c)``");
    }
}
