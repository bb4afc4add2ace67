//! The form for the two settings that decide how far back time travel reaches.

use std::sync::Arc;

use deltaglass_core::model::typed_time;
use deltaglass_core::{Progress, Result};
use deltaglass_maintain::Runner;
use deltaglass_maintain::retention::{INTENT, Retention};
use deltaglass_table::{Settings, Table};

use super::OperationSpec;
use super::form::{Field, Form, Input, Planned, retention_text};
use crate::session::Cursor;

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Change the retention…",
    synonyms: "keep expire history time travel",
    button: |_| None,
    disabled_reason: |_| None,
    new_form,
};

const CHOICES: &[&str] = &["7 days", "30 days", "90 days", "365 days"];

fn new_form(cursor: &Cursor, _: &Settings) -> Box<dyn Form> {
    let definition = cursor.table.newest_definition();
    Box::new(RetentionForm {
        log: retention_text(definition.map(|table| table.log_retention()), "30 days"),
        files: retention_text(definition.map(|table| table.file_retention()), "7 days"),
    })
}

#[derive(Clone)]
struct RetentionForm {
    log: String,
    files: String,
}

impl Form for RetentionForm {
    fn title(&self, table: &str) -> String {
        format!("Retention of {table}")
    }

    fn fields(&mut self) -> Vec<Field<'_>> {
        let log = Input::Duration { text: &mut self.log, hint: "30 days", choices: CHOICES };
        let files = Input::Duration { text: &mut self.files, hint: "7 days", choices: CHOICES };
        vec![Field { label: "Keep the log for", input: log }, Field { label: "Keep old files for", input: files }]
    }

    fn plan(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let log = typed_time::length(&self.log)?;
        let files = typed_time::length(&self.files)?;
        let plan = Retention::plan_for(runner, table, log, files, progress)?;
        Ok(Planned::new(Arc::new(plan), "Set the retention"))
    }
}
