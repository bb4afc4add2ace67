//! Parses the rows of an `EXPLAIN` into trees of operators.

use std::sync::LazyLock;

use arrow::array::RecordBatch;
use deltaglass_core::model::text::cell;
use deltaglass_core::{Result, words};
use regex::Regex;

/// `EXPLAIN VERBOSE` prints this for a rule that changed nothing.
const UNCHANGED: &str = "SAME TEXT AS ABOVE";

pub struct ExplainedPlan {
    pub title: String,
    /// The plan as the engine printed it.
    pub text: String,
    /// Each operator reads the rows of those that are indented under it.
    pub operators: Vec<Operator>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Operator {
    pub depth: usize,
    /// The name is empty for a line that names no operator.
    pub name: String,
    pub detail: String,
    /// The chief figures of an `EXPLAIN ANALYZE`.
    pub metrics: Vec<String>,
}

/// `batch` has the columns `plan_type` and `plan`.
pub fn plans(batch: &RecordBatch) -> Result<Vec<ExplainedPlan>> {
    let [kinds, texts] = batch.columns() else { return Ok(Vec::new()) };
    let mut plans = Vec::new();
    for row in 0..batch.num_rows() {
        let text = cell(texts, row)?.unwrap_or_default();
        if text != UNCHANGED {
            let title = words::capitalized(&cell(kinds, row)?.unwrap_or_default().replace('_', " ").to_lowercase());
            plans.push(ExplainedPlan { title, operators: text.lines().map(operator).collect(), text });
        }
    }
    Ok(plans)
}

/// Parses a line such as `  SortExec: expr=[id@0 ASC], metrics=[output_rows=3]`.
fn operator(line: &str) -> Operator {
    let content = line.trim_start();
    let name_end = content.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(content.len());
    let (name, rest) = content.split_at(name_end);
    if name.is_empty() {
        return Operator { depth: 0, name: String::new(), detail: line.into(), metrics: Vec::new() };
    }
    // A logical plan prints a join as `Inner Join: …`.
    let (name, rest) =
        rest.strip_prefix(" Join:").map_or((name.to_owned(), rest), |rest| (format!("{name} Join"), rest));
    let (detail, metrics) = rest.rsplit_once(", metrics=[").unwrap_or((rest, ""));
    Operator {
        depth: (line.len() - content.len()) / 2,
        name: name.strip_suffix("Exec").unwrap_or(&name).into(),
        detail: simplify(detail.trim_start_matches([':', ' '])),
        metrics: metrics.trim_end_matches(']').split(", ").filter_map(format_metric).collect(),
    }
}

/// Removes what only the engine needs: the positions of columns, and the types of integers and strings.
fn simplify(detail: &str) -> String {
    static NOISE: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r#"@\d+([ ,)\]]|$)|\bInt\d+\((-?\d+)\)|\bUtf8(?:View)?\(("[^"]*")\)"#));
    NOISE.as_ref().map_or(detail.into(), |noise| noise.replace_all(detail, "$1$2$3").into())
}

fn format_metric(metric: &str) -> Option<String> {
    match metric.split_once('=')? {
        ("output_rows", "1") => Some("1 row".into()),
        ("output_rows", rows) => Some(format!("{rows} rows")),
        ("elapsed_compute", time) => Some(time.into()),
        ("spilled_bytes", bytes) if bytes.contains(|digit| ('1'..='9').contains(&digit)) => {
            Some(format!("{bytes} spilled"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_its_operator_and_its_chief_metrics() {
        let found = operator("    SortExec: expr=[id@0 ASC], metrics=[output_rows=30, spilled_bytes=0.0 B]");
        let metrics = vec!["30 rows".to_owned()];
        assert_eq!(found, Operator { depth: 2, name: "Sort".into(), detail: "expr=[id ASC]".into(), metrics });
        let join = operator(r#"Left Join: a.id = Int64(-7) OR a.mail = Utf8("x@1, y")"#);
        assert_eq!((&*join.name, &*join.detail), ("Left Join", r#"a.id = -7 OR a.mail = "x@1, y""#));
    }
}
