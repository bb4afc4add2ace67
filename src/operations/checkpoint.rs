//! The form that writes a checkpoint of the latest version.

use std::sync::Arc;

use deltaglass_core::{Progress, Result};
use deltaglass_maintain::Runner;
use deltaglass_maintain::checkpoint::{Checkpoint, INTENT};
use deltaglass_table::Table;

use super::OperationSpec;
use super::form::{Form, Planned};

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Write a checkpoint…",
    synonyms: "",
    button: |_| None,
    disabled_reason: |_| None,
    new_form: |_, _| Box::new(CheckpointForm),
};

#[derive(Clone)]
struct CheckpointForm;

impl Form for CheckpointForm {
    fn title(&self, table: &str) -> String {
        format!("Checkpoint {table}")
    }

    fn plan(&self, _: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let plan = Arc::new(Checkpoint::plan(table, progress)?);
        Ok(Planned::new(plan, "Write the checkpoint"))
    }
}
