//! A checkpoint of the latest version.

use std::sync::Arc;

use super::OperationSpec;
use super::form::{Field, Form, Planned};
use crate::delta::maintain::checkpoint::{Checkpoint, INTENT};
use crate::delta::write::gate::Runner;
use crate::delta::{Progress, Result, Table};

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Write a checkpoint…",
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

    fn fields(&mut self) -> Vec<Field<'_>> {
        Vec::new()
    }

    fn plan(&self, _: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let plan = Arc::new(Checkpoint::plan(table, progress)?);
        Ok(Planned { commits: false, ..Planned::new(plan, "Write the checkpoint") })
    }
}
