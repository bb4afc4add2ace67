//! The form that reverts the selected commit, or all commits since the version that it is compared with.

mod draw;

use std::ops::Range;
use std::sync::Arc;

use deltaglass_core::model::At;
use deltaglass_core::words::count;
use deltaglass_core::{Progress, Result, Version};
use deltaglass_maintain::Runner;
use deltaglass_maintain::revert::{INTENT, LeftOut, Options, Revert};
use deltaglass_query::rows::row_condition;
use deltaglass_table::{CommitIndex, Settings, Table};

use super::OperationSpec;
use super::changed_rows::ChangedRows;
use super::form::{Field, Form, Input, Planned, if_typed};
use crate::grid::sheet::Sheet;
use crate::session::Cursor;
use crate::views::changes::{RowDiff, chosen_key};

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Revert this commit…",
    synonyms: "undo rollback roll back take back fix repair",
    button: |_| None,
    disabled_reason,
    new_form: |cursor, settings| form(cursor, settings, RevertScope::Where(String::new())),
};

/// The changes to revert. An empty condition chooses all of them.
#[derive(Clone)]
pub enum RevertScope {
    Where(String),
    Rows {
        diff: Arc<RowDiff>,
        sheet: Arc<Sheet>,
        rows: Range<u64>,
    },
    /// A column that the commits dropped, by its dotted name.
    Column(String),
}

fn disabled_reason(cursor: &Cursor) -> Option<&'static str> {
    if cursor.pinned_base.is_some_and(|base| base >= cursor.commit_index) {
        return Some("Compare with an earlier version, to revert the commits since.");
    }
    let mut effects =
        first_commit(cursor).through(cursor.commit_index).map(|commit_index| cursor.table.commit(commit_index).effect);
    // Only reading them tells whether files that were rearranged still hold the same rows.
    let has_changes = effects.any(|effect| effect.is_none_or(|did| did.adds + did.removes > 0 || did.sets_metadata));
    (!has_changes).then_some("This commit changed neither rows nor the table's definition.")
}

fn first_commit(cursor: &Cursor) -> CommitIndex {
    cursor.pinned_base.map_or(cursor.commit_index, CommitIndex::next)
}

pub fn form(cursor: &Cursor, settings: &Settings, chosen: RevertScope) -> Box<dyn Form> {
    let schema = cursor.table.newest_definition().and_then(|definition| definition.schema().ok());
    let columns: Arc<[String]> =
        schema.iter().flat_map(|schema| &schema.columns).map(|column| column.name.clone()).collect();
    let key = chosen_key(cursor, settings).filter(|key| key.iter().all(|name| columns.contains(name)));
    let mut effects = first_commit(cursor).through(cursor.commit_index).map(|at| cursor.table.commit(at).effect);
    Box::new(RevertForm {
        versions: [first_commit(cursor), cursor.commit_index].map(|commit_index| cursor.table.version(commit_index)),
        matches_whole_rows: key.as_ref().is_some_and(Vec::is_empty),
        key: key.unwrap_or_default(),
        chosen,
        columns,
        ticks: [true; 3],
        keeps_new_rows: false,
        changes_rows: effects.any(|did| did.is_none_or(|did| did.adds + did.removes > 0)),
    })
}

#[derive(Clone)]
struct RevertForm {
    versions: [Version; 2],
    key: Vec<String>,
    /// Whether an empty `key` means matching whole rows. Otherwise it means that no key is chosen yet.
    matches_whole_rows: bool,
    chosen: RevertScope,
    columns: Arc<[String]>,
    /// Whether rows are set back, brought back and deleted.
    ticks: [bool; 3],
    keeps_new_rows: bool,
    /// A commit that changed only the definition has no rows to choose among.
    changes_rows: bool,
}

impl Form for RevertForm {
    fn title(&self, table: &str) -> String {
        let [first, last] = self.versions;
        let commits = if first == last { format!("v{first}") } else { format!("v{first} to v{last}") };
        match &self.chosen {
            RevertScope::Where(_) => format!("Revert {commits} of {table}"),
            RevertScope::Column(name) => format!("Bring back {name} in {table}"),
            RevertScope::Rows { rows, .. } => {
                format!("Revert {} of {commits}", count(rows.end - rows.start, "selected row"))
            }
        }
    }

    fn is_wide(&self) -> bool {
        true
    }

    fn fields_link(&self) -> Option<&'static str> {
        let has_condition = matches!(&self.chosen, RevertScope::Where(text) if !text.is_empty());
        let has_key = self.matches_whole_rows || !self.key.is_empty();
        (!has_condition && !has_key).then_some("Choose a key, or only some rows…")
    }

    fn fields(&mut self) -> Vec<Field<'_>> {
        let when_empty = if self.matches_whole_rows { "whole rows" } else { "no key chosen" };
        let input = Input::Columns { chosen: &mut self.key, offered: &self.columns, when_empty };
        let mut fields = vec![Field { label: "Match rows on", input }];
        let ticks =
            draw::TICKS.into_iter().zip(&mut self.ticks).chain([(draw::KEEP_NEW_ROWS, &mut self.keeps_new_rows)]);
        fields.extend(ticks.map(|(label, is_ticked)| Field { label, input: Input::Tick(is_ticked) }));
        if let (RevertScope::Where(text), true) = (&mut self.chosen, self.changes_rows) {
            let hint = "Any row, or a condition such as id = 7".into();
            fields.push(Field { label: "Only rows where", input: Input::Text { text, hint, width: 460.0 } });
        }
        fields
    }

    fn plan(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let filter = match &self.chosen {
            RevertScope::Where(text) => if_typed(text).map(|text| text.trim().into()),
            RevertScope::Column(_) => None,
            RevertScope::Rows { diff, sheet, rows } => {
                let latest = table.latest()?;
                let source = &*sheet.source;
                Some(row_condition::of_changes(&diff.all, &diff.snapshot, source, rows.clone(), &latest, progress)?)
            }
        };
        let [first, last] = self.versions.map(At::Version);
        let key = (self.matches_whole_rows || !self.key.is_empty()).then(|| self.key.clone());
        let [set_back, bring_back, delete] = self.ticks.map(|is_ticked| !is_ticked && !self.keeps_new_rows);
        let left_out = LeftOut { set_back, bring_back, delete };
        let columns = if let RevertScope::Column(name) = &self.chosen { vec![name.clone()] } else { Vec::new() };
        let keeps_new_rows = self.keeps_new_rows;
        let options = Options { first, through: Some(last), key, filter, left_out, keeps_new_rows, columns };
        let plan = Arc::new(Revert::plan_for(runner, table, &options, progress)?);

        let verb = match &self.chosen {
            RevertScope::Column(_) => "Bring it back".into(),
            _ if plan.key_question.is_some() || !plan.had_changes => "Revert".into(),
            _ => format!("Revert {}", count(plan.changes.total(), "row")),
        };
        let preview = Box::new(draw::RevertedRows { rows: ChangedRows::new(&plan.changes), plan: plan.clone() });
        Ok(Planned { undone_on: Some(table.clone()), preview, ..Planned::new(plan, verb) })
    }
}
