//! The form that vacuums a table, in which different retentions can be tried out.

mod draw;

use std::sync::Arc;

use deltaglass_core::model::typed_time;
use deltaglass_core::{Progress, Result};
use deltaglass_maintain::Runner;
use deltaglass_maintain::vacuum::{self, INTENT, Vacuum};
use deltaglass_query::analysis::inventory::{Depth, Inventory, Neighbours};
use deltaglass_table::{Settings, Table};
use parking_lot::Mutex;

use super::OperationSpec;
use super::form::{Field, Form, Input, Planned, if_typed, retention_text};
use crate::session::Cursor;

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Vacuum the table…",
    synonyms: "clean cleanup purge prune free space",
    button: |_| Some("Vacuum…".into()),
    disabled_reason: |_| None,
    new_form,
};

pub const CHOICES: &[&str] = &["0 hours", "1 day", "7 days", "30 days"];

fn new_form(cursor: &Cursor, _: &Settings) -> Box<dyn Form> {
    let own_retention = cursor.table.newest_definition().map(|table| table.file_retention());
    Box::new(VacuumForm { retention: retention_text(own_retention, "7 days"), inventories: Arc::default() })
}

#[derive(Clone)]
struct VacuumForm {
    retention: String,
    /// The folder is listed once, for any number of retentions.
    inventories: Arc<Mutex<Option<Arc<Inventories>>>>,
}

struct Inventories {
    runner: Runner,
    for_vacuum: Inventory,
    for_chart: Inventory,
}

impl VacuumForm {
    fn inventories(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Arc<Inventories>> {
        if let Some(known) = self.inventories.lock().as_ref().filter(|known| known.runner == runner) {
            return Ok(known.clone());
        }
        let neighbours = Neighbours::default();
        let for_vacuum = vacuum::inventory_among(&neighbours, runner, table, progress)?;
        let mut for_chart = Inventory::take(&table.latest()?, Depth::Everything, progress)?;
        vacuum::spare_what_others_read(&mut for_chart, &neighbours, progress)?;
        let inventories = Arc::new(Inventories { runner, for_vacuum, for_chart });
        *self.inventories.lock() = Some(inventories.clone());
        Ok(inventories)
    }
}

impl Form for VacuumForm {
    fn title(&self, table: &str) -> String {
        format!("Vacuum {table}")
    }

    fn fields(&mut self) -> Vec<Field<'_>> {
        let input = Input::Duration { text: &mut self.retention, hint: "7 days", choices: CHOICES };
        vec![Field { label: "Keep history for", input }]
    }

    fn plan(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let retention = if_typed(&self.retention).map(typed_time::length).transpose()?;
        let inventories = self.inventories(runner, table, progress)?;
        let plan = Arc::new(Vacuum::plan(&inventories.for_vacuum, retention, progress)?);
        let verb = format!("Delete {}", vacuum::amount(plan.to_delete.iter()));
        let shares = inventories.for_chart.shares(plan.cutoff);
        let preview = Box::new(draw::Deletions { plan: plan.clone(), shares });
        Ok(Planned { cannot_be_undone: true, preview, ..Planned::new(plan, verb) })
    }

    fn forget(&mut self) {
        self.inventories = Arc::default();
    }
}
