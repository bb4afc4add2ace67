//! The plan of an edit: a statement from the SQL view, or the cells and rows that were changed in the grid.

use std::sync::Arc;

use deltaglass_core::model::Zone;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result};
use deltaglass_maintain::Runner;
use deltaglass_maintain::edit::{self, Edit};
use deltaglass_query::sql::QueryScope;
use deltaglass_query::sql::edit::handmade::{self, HandEdits};
use deltaglass_sql::expr::spark::edit_tree::Action;
use deltaglass_table::{Address, Table};
use egui::{ScrollArea, Ui};

use super::changed_rows::{ChangedRows, RowList, choose_list};
use super::form::{Form, Planned, Preview};
use crate::grid::Grid;
use crate::jobs::Jobs;
use crate::shell::Scene;
use crate::widgets::code_block;

const STATEMENT_HEIGHT: f32 = 96.0;

#[derive(Clone)]
pub enum EditSource {
    Statement(String),
    ByHand(Arc<HandEdits>),
}

#[derive(Clone)]
pub struct EditForm {
    source: EditSource,
    /// The folder of the other tables that a statement can name.
    folder: Option<Address>,
    /// The title is drawn on every frame, so the statement is parsed for it only once.
    creates: bool,
    /// The last part of the target's name, unless that is `t`.
    name: Option<String>,
}

impl EditForm {
    pub fn new(source: EditSource, folder: Option<Address>) -> Self {
        let statement = match &source {
            EditSource::Statement(text) => edit::parse(text, Zone::UTC).ok(),
            EditSource::ByHand(_) => None,
        };
        let creates = statement.as_ref().is_some_and(|statement| matches!(statement.action, Action::Create(_)));
        let name = statement.and_then(|mut statement| statement.target.name.pop());
        Self { source, folder, creates, name: name.filter(|name| !name.eq_ignore_ascii_case("t")) }
    }
}

impl Form for EditForm {
    fn title(&self, table: &str) -> String {
        let verb = if self.creates { "Create" } else { "Edit" };
        let name = self.name.as_deref().map_or(table, |name| name.rsplit(['/', '\\']).next().unwrap_or(name));
        format!("{verb} {name}")
    }

    fn is_wide(&self) -> bool {
        true
    }

    fn is_by_hand(&self) -> bool {
        matches!(self.source, EditSource::ByHand(_))
    }

    fn plan(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let latest = table.whole(progress)?.latest()?;
        let scope =
            QueryScope { folder: self.folder.clone(), ..QueryScope::of_table(&latest.table, latest.commit_index) };
        let plan = Arc::new(match &self.source {
            EditSource::Statement(text) => Edit::plan_for(runner, text, &scope, progress)?,
            EditSource::ByHand(edits) => {
                let statement = handmade::statement(edits, &latest, progress)?;
                let plan = Edit::plan_for(runner, &statement.text, &scope, progress)?;
                if plan.rewrite().is_none_or(|rewrite| rewrite.places.dropped != statement.places.dropped) {
                    return Err(handmade::moved_on());
                }
                plan
            }
        });
        let verb = match (&plan.statement.action, plan.changes.counts()) {
            (Action::Create(_), _) => "Create the table".into(),
            (Action::Alter(_), _) => "Alter the table".into(),
            (_, [rows, 0, 0]) => format!("Update {}", count(rows, "row")),
            (_, [0, rows, 0]) => format!("Insert {}", count(rows, "row")),
            (_, [0, 0, rows]) => format!("Delete {}", count(rows, "row")),
            _ => format!("Change {}", count(plan.changes.total(), "row")),
        };
        let undone_on = plan.rewrite().map(|rewrite| rewrite.latest.table.clone());
        let preview = Box::new(EditedRows { rows: ChangedRows::new(&plan.changes), plan: plan.clone() });
        // Edits by hand name rows by their places in this very table.
        let as_statement = Self::new(EditSource::Statement(plan.statement.text.clone()), self.folder.clone());
        Ok(Planned { undone_on, preview, for_copy: Some(Box::new(as_statement)), ..Planned::new(plan, verb) })
    }
}

struct EditedRows {
    plan: Arc<Edit>,
    rows: ChangedRows,
}

impl Preview for EditedRows {
    fn rows(&self, ui: &mut Ui, _: &mut dyn Form, grid: &mut Grid, jobs: &Jobs, scene: &mut Scene) {
        let area = ScrollArea::vertical().id_salt("statement").max_height(STATEMENT_HEIGHT);
        area.min_scrolled_height(STATEMENT_HEIGHT).show(ui, |ui| code_block(ui, &self.plan.statement.text));
        if self.plan.changes.total() == 0 {
            return;
        }
        let kinds = [("~", "to update"), ("+", "to insert"), ("−", "to delete")].into_iter();
        let list = |((sign, verb), rows)| RowList { label: format!("{sign} {} {verb}", words::number(rows)), rows };
        let lists = Vec::from_iter(kinds.zip(self.plan.changes.counts()).map(list));
        if let Some(kind) = choose_list(ui, &lists, 0, |_, _| {}) {
            self.rows.show(ui, kind, grid, jobs, scene);
        }
    }
}
