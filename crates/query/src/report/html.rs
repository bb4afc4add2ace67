//! A report as one HTML file, which loads nothing and runs nothing.

use deltaglass_core::model::Quantity;
use deltaglass_core::words;
use deltaglass_table::CommitIndex;
use itertools::Itertools;

use super::page::{Block, Cell, Page, mark_name, shown};
use crate::trace::curve::Curve;

const STYLE: &str = include_str!("style.css");
const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 220.0;
/// The room for labels, left and right of the lines.
const MARGIN: f64 = 110.0;

fn escaped(text: &str) -> String {
    shown(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn write(page: &Page) -> String {
    let title = escaped(&page.title);
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>\n{}\n</body>\n</html>\n",
        page.blocks.iter().map(block).join("\n")
    )
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("<h2>{}</h2>", escaped(text)),
        Block::Lead(text) => format!("<p class=\"lead\">{}</p>", escaped(text)),
        Block::Paragraph(text) => format!("<p>{}</p>", escaped(text)),
        Block::Table { headings, rows } => {
            let headings = headings.iter().map(|heading| format!("<th>{}</th>", escaped(heading))).join("");
            let rows = rows.iter().map(|row| format!("<tr>{}</tr>\n", row.iter().map(cell).join(""))).join("");
            format!("<div class=\"scroll\"><table>\n<tr>{headings}</tr>\n{rows}</table></div>")
        }
        Block::Chart { curve, highlighted } => chart(curve, *highlighted),
        Block::Commands(lines) => format!("<pre>{}</pre>", lines.iter().map(|line| escaped(line)).join("\n")),
    }
}

fn cell(cell: &Cell) -> String {
    let value = |value: &Option<String>| value.as_deref().map_or("<i>null</i>".into(), escaped);
    match cell {
        Cell::Text(text) => format!("<td>{}</td>", escaped(text)),
        Cell::Value(text) => format!("<td class=\"value\">{}</td>", value(text)),
        Cell::Changed(old, new) => {
            format!("<td class=\"value changed\"><del>{}</del> → <ins>{}</ins></td>", value(old), value(new))
        }
        Cell::Mark(mark) => format!("<td class=\"{0}\">{0}</td>", mark_name(*mark)),
    }
}

fn chart(curve: &Curve, [first, last]: [CommitIndex; 2]) -> String {
    let (Some([least, most]), Some(start), Some(end)) =
        (curve.heights(), curve.commit_indexes.first(), curve.commit_indexes.last())
    else {
        return String::new();
    };
    let commit_count = (end.position() - start.position()).max(1) as f64;
    let x = |commit_index: CommitIndex| {
        MARGIN + (WIDTH - 2.0 * MARGIN) * (commit_index.position() as f64 - start.position() as f64) / commit_count
    };
    let y = |height: f64| 14.0 + (HEIGHT - 44.0) * if most > least { (most - height) / (most - least) } else { 0.5 };
    let text = |x: f64, y: f64, anchor: &str, class: &str, text: &str| {
        format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" class=\"{class}\">{}</text>", escaped(text))
    };
    let width = x(last) - x(first) + 6.0;
    let mut shapes =
        vec![format!("<rect x=\"{:.1}\" y=\"4\" width=\"{width:.1}\" height=\"{}\"/>", x(first) - 3.0, HEIGHT - 26.0)];
    for (at, line) in curve.lines.iter().enumerate() {
        let points = curve.points(line).map(|(commit_index, height)| (x(commit_index), y(height))).collect_vec();
        let (Some((left, top)), Some((right, level))) = (points.first(), points.last()) else { continue };
        let path = points.iter().map(|(x, y)| format!("H{x:.1}V{y:.1}")).join("");
        shapes.push(format!("<path class=\"line{at}\" d=\"M{left:.1} {top:.1}{path}\"/>"));
        shapes.push(text(right + 6.0, level + 4.0, "start", &format!("line{at}"), &words::clipped(&line.label, 14)));
    }
    for height in [least, most].into_iter().filter(|_| curve.is_numeric).dedup() {
        shapes.push(text(MARGIN - 8.0, y(height) + 4.0, "end", "", &Quantity::Float(height).to_string()));
    }
    for commit_index in [*start, last, *end].into_iter().dedup() {
        let label = format!("v{}", curve.table.version(commit_index));
        shapes.push(text(x(commit_index), HEIGHT - 6.0, "middle", "", &label));
    }
    format!(
        "<svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\" aria-label=\"{}\">\n{}\n</svg>",
        escaped(&curve.headline()),
        shapes.join("\n")
    )
}
