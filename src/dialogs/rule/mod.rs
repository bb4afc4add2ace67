//! The form that keeps a condition, or a data contract, as a rule of the open table.

pub mod draw;

use std::sync::Arc;

use deltaglass_anomalies::rules;
use deltaglass_core::{Error, Progress, Result};
use deltaglass_query::trace::curve::Curve;
use deltaglass_sql::sql_text;
use deltaglass_table::discovery::location;
use deltaglass_table::settings::{RuleSource, SavedRule};
use deltaglass_table::{CommitIndex, Table};

use crate::jobs::{Jobs, Load, Task};

/// One reading of a filter or a trace as a rule.
#[derive(Debug, Clone)]
pub struct Suggestion {
    label: String,
    sql: String,
}

pub struct RuleForm {
    table: Arc<Table>,
    suggestions: Vec<Suggestion>,
    is_contract: bool,
    sql: String,
    path: String,
    task: Task<(bool, String), Usable>,
}

pub struct Usable {
    rule: SavedRule,
    checks: usize,
    left_out: Vec<String>,
}

impl Suggestion {
    /// A filter may show the rows that are wrong, or those that are right.
    pub fn of_filter(filter: &str) -> Vec<Self> {
        let condition = sql_text::bare(filter);
        vec![
            Self { label: "No row may match".into(), sql: format!("NOT ({condition})") },
            Self { label: "Every row must match".into(), sql: condition },
        ]
    }

    /// Bounds the measure by its values at one version, which should be a sound one.
    pub fn of_trace(curve: &Curve, commit_index: CommitIndex) -> Vec<Self> {
        let at = curve.commit_indexes.partition_point(|other| *other <= commit_index).saturating_sub(1);
        let heights = curve.lines.iter().filter_map(|line| line.values.get(at)?.height);
        let [least, most] = deltaglass_query::usual::range(heights).map(|end| if end.is_finite() { end } else { 0.0 });
        let measure = sql_text::bare(&curve.question.measure);
        let filter = curve.question.filter.as_ref().map(|filter| format!(" WHERE {}", sql_text::bare(filter)));
        let sql = |comparison: String| {
            let condition = format!("({measure}) {comparison}");
            match (&curve.question.by, &filter) {
                (None, None) => condition,
                (None, Some(filter)) => format!("SELECT {condition} FROM t{filter}"),
                (Some(by), _) => {
                    let rows =
                        format!("FROM t{} GROUP BY {}", filter.as_deref().unwrap_or_default(), sql_text::name(by));
                    format!("SELECT bool_and(holds) FROM (SELECT {condition} AS holds {rows})")
                }
            }
        };
        vec![
            Self { label: "It must not rise".into(), sql: sql(format!("<= {most}")) },
            Self { label: "It must not fall".into(), sql: sql(format!(">= {least}")) },
        ]
    }
}

impl RuleForm {
    pub fn new(table: Arc<Table>, suggestions: Vec<Suggestion>) -> Self {
        let sql = suggestions.first().map(|first| first.sql.clone()).unwrap_or_default();
        Self { table, suggestions, is_contract: false, sql, path: String::new(), task: Task::default() }
    }

    /// Returns `None` while the field is empty.
    fn load(&mut self, jobs: &Jobs) -> Option<Load<Usable>> {
        let text =
            Some(if self.is_contract { &self.path } else { &self.sql }.trim()).filter(|text| !text.is_empty())?;
        let table = self.table.clone();
        let key = (self.is_contract, text.to_owned());
        Some(self.task.get(jobs, key, move |(is_contract, text), progress| check(&table, is_contract, text, progress)))
    }
}

fn check(table: &Arc<Table>, is_contract: bool, text: String, progress: &Progress) -> Result<Usable> {
    let source = if is_contract {
        let typed = location::typed_path(&text)?;
        let path = std::path::absolute(&typed).map_err(|cause| Error::io("find", &typed, &cause))?;
        RuleSource::Contract(path.to_string_lossy().into())
    } else {
        RuleSource::Sql(text)
    };
    let (checks, left_out) = rules::resolve(&source, table)?;
    checks.iter().try_for_each(|rule| rule.validate(&table.latest()?, progress))?;
    Ok(Usable { rule: SavedRule { table: table.id(), source }, checks: checks.len(), left_out })
}
