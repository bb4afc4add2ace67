//! The form that restores the selected version.

use std::sync::Arc;

use deltaglass_core::model::At;
use deltaglass_core::{Progress, Result, Version};
use deltaglass_maintain::Runner;
use deltaglass_maintain::restore::{INTENT, Restore};
use deltaglass_table::{Settings, Table};

use super::OperationSpec;
use super::form::{Form, Planned};
use crate::session::Cursor;

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Restore this version…",
    synonyms: "undo rollback roll back reset recover time travel",
    button,
    disabled_reason,
    new_form,
};

fn button(cursor: &Cursor) -> Option<String> {
    if cursor.is_latest() { Some("Restore…".into()) } else { Some(format!("Restore to v{}…", cursor.version())) }
}

fn disabled_reason(cursor: &Cursor) -> Option<&'static str> {
    cursor.is_latest().then_some("Select an earlier version to restore.")
}

fn new_form(cursor: &Cursor, _: &Settings) -> Box<dyn Form> {
    Box::new(RestoreForm { version: cursor.version() })
}

#[derive(Clone)]
pub struct RestoreForm {
    pub version: Version,
}

impl Form for RestoreForm {
    fn title(&self, table: &str) -> String {
        format!("Restore {table} to v{}", self.version)
    }

    fn plan(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        Ok(planned(Restore::plan_for(runner, table, At::Version(self.version), progress)?))
    }
}

fn planned(plan: Restore) -> Planned {
    let plan = Arc::new(plan);
    let verb = format!("Restore version {}", plan.target.version());
    let mut shown = Planned { undone_on: Some(plan.target.table.clone()), ..Planned::new(plan.clone(), verb) };
    if !plan.is_examined {
        shown.examine = Some(Box::new(move |progress| plan.examined(progress).map(planned)));
    }
    shown
}
