//! Narrows a grid to a cell's value, or to every other value.

use std::sync::Arc;

use deltaglass_core::bail;
use deltaglass_query::rows::row_condition::{self, Pin};
use deltaglass_sql::sql_text::lexer::non_blank;
use deltaglass_table::settings::SavedQuery;

use super::sheet::Sheet;
use crate::app::App;
use crate::jobs::{Job, finished};
use crate::session::Session;
use crate::views::View;

#[derive(Clone)]
pub struct CellFilter {
    pub sheet: Arc<Sheet>,
    pub row: u64,
    pub column: usize,
    pub excludes: bool,
}

/// The job that builds the condition. The grid may hold only the start of the value, so it is read again.
pub type ConditionJob = Job<(View, String)>;

/// Says why a value of this column, other than null, cannot be named in a filter.
pub fn refusal(sheet: &Sheet, column: usize) -> Option<&'static str> {
    let is_plain = row_condition::can_pin(sheet.schema.field(column).data_type()) && !sheet.is_variant(column);
    (!is_plain).then_some("A nested or binary value cannot be compared whole. Filter by a part of it.")
}

/// Removes trailing comments and semicolons, which would swallow or cut off whatever follows.
fn trim_sql(sql: &str) -> &str {
    let end = non_blank(sql).iter().rfind(|lexeme| lexeme.text != ";").map_or(0, |last| last.span().end);
    sql[..end].trim()
}

fn add_condition(filter: &str, condition: &str) -> String {
    let filter = trim_sql(filter);
    if filter.is_empty() {
        condition.into()
    } else if non_blank(filter).iter().any(|lexeme| lexeme.is_among("OR XOR")) {
        format!("({filter}) AND {condition}")
    } else {
        format!("{filter} AND {condition}")
    }
}

impl Session {
    /// Whether the grid on screen has a filter, or a query that can be given one.
    pub fn can_filter(&self) -> bool {
        match self.view {
            View::Rows => true,
            View::Changes => !self.views.changes.use_feed,
            View::Sql => self.views.sql.submitted.as_ref().is_some_and(|query| {
                non_blank(&query.text).first().is_some_and(|first| first.is_among("SELECT WITH VALUES FROM"))
            }),
            _ => false,
        }
    }
}

impl App {
    pub fn filter_by_cell(&mut self, CellFilter { sheet, row, column, excludes }: CellFilter) {
        let Some(session) = &mut self.session else { return };
        let view = session.view;
        session.cell_filter = Some(self.jobs.start(move |progress| {
            let batch = sheet.source.page(row..row + 1, &[column], progress)?.batch;
            let pins = Pin::all_of(&batch, 0)?;
            if let Some(refusal) = refusal(&sheet, column).filter(|_| !pins[0].is_null()) {
                bail!(Invalid, "{refusal}");
            }
            Ok((view, if excludes { pins[0].differs() } else { pins[0].equals() }))
        }));
    }

    pub fn poll_cell_filter(&mut self) {
        let Some(session) = &mut self.session else { return };
        let (view, condition) = match finished(&mut session.cell_filter) {
            None => return,
            Some(Err(error)) => return self.show_error(&error),
            Some(Ok(read)) => read,
        };
        let views = &mut session.views;
        match view {
            View::Sql => {
                let Some(query) = views.sql.submitted.as_ref().map(|query| trim_sql(&query.text)) else { return };
                let text = format!("SELECT * FROM (\n{query}\n) AS result\nWHERE {condition}");
                views.sql.open(SavedQuery::unnamed(&text), &mut self.settings);
            }
            View::Changes => views.changes.filter.set(&add_condition(&views.changes.filter.entered, &condition)),
            _ => {
                views.rows.file = None;
                views.rows.filter.set(&add_condition(&views.rows.filter.entered, &condition));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_narrows_any_filter() {
        let narrowed = ["", "a > 1", "a = 1 or b = 2", "a = 'or' -- why"].map(|old| add_condition(old, "c = 3"));
        assert_eq!(narrowed, ["c = 3", "a > 1 AND c = 3", "(a = 1 or b = 2) AND c = 3", "a = 'or' AND c = 3"]);
    }
}
