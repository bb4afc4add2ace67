//! The rows of an `EXPLAIN`, as trees of operators.

use arrow::array::RecordBatch;

use crate::delta::Result;
use crate::delta::model::text::cell;
use crate::words;

/// What `EXPLAIN VERBOSE` gives for a rule that changed nothing.
const UNCHANGED: &str = "SAME TEXT AS ABOVE";

pub struct Plan {
    pub title: String,
    /// As the engine gave it.
    pub text: String,
    /// Each takes the rows of those that are indented under it.
    pub operators: Vec<Operator>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Operator {
    pub depth: usize,
    /// Empty for a line that names no operator.
    pub name: String,
    pub detail: String,
    /// What `EXPLAIN ANALYZE` measured, apart from the zeros.
    pub metrics: Vec<String>,
}

/// `batch` has the columns `plan_type` and `plan`.
pub fn plans(batch: &RecordBatch) -> Result<Vec<Plan>> {
    let [kinds, texts] = batch.columns() else { return Ok(Vec::new()) };
    let mut plans = Vec::new();
    for row in 0..batch.num_rows() {
        let text = cell(texts, row)?.unwrap_or_default();
        if text != UNCHANGED {
            let title = words::capitalized(&cell(kinds, row)?.unwrap_or_default().replace('_', " "));
            plans.push(Plan { title, operators: text.lines().map(operator).collect(), text });
        }
    }
    Ok(plans)
}

/// From a line such as `  SortExec: expr=[id@0 ASC], metrics=[output_rows=3]`.
fn operator(line: &str) -> Operator {
    let content = line.trim_start();
    let (name, rest) =
        content.split_at(content.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(content.len()));
    if name.is_empty() {
        return Operator { depth: 0, name: String::new(), detail: line.into(), metrics: Vec::new() };
    }
    // A join is logged as `Inner Join: …`.
    let (name, rest) =
        rest.strip_prefix(" Join:").map_or((name.to_owned(), rest), |rest| (format!("{name} Join"), rest));
    let (detail, metrics) = rest.rsplit_once(", metrics=[").unwrap_or((rest, ""));
    let is_telling = |metric: &&str| metric.contains(|letter: char| ('1'..='9').contains(&letter));
    Operator {
        depth: (line.len() - content.len()) / 2,
        name: name.strip_suffix("Exec").unwrap_or(&name).into(),
        detail: detail.trim_start_matches([':', ' ']).into(),
        metrics: metrics.trim_end_matches(']').split(", ").filter(is_telling).map(in_words).collect(),
    }
}

fn in_words(metric: &str) -> String {
    metric.replace(['_', '='], " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_its_operator_and_the_metrics_that_are_not_zero() {
        let found = operator("    SortExec: expr=[id@0 ASC], metrics=[output_rows=30, spill_count=0]");
        let metrics = vec!["output rows 30".to_owned()];
        assert_eq!(found, Operator { depth: 2, name: "Sort".into(), detail: "expr=[id@0 ASC]".into(), metrics });
        assert_eq!(operator("Left Join: a.id = b.id").name, "Left Join");
    }
}
