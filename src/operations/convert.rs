//! The form that makes an open folder of Parquet files a Delta table.

use std::sync::Arc;

use deltaglass_core::{Progress, Result};
use deltaglass_maintain::Runner;
use deltaglass_maintain::convert::{Convert, INTENT};
use deltaglass_table::Table;

use super::OperationSpec;
use super::form::{Form, Planned};

pub const SPEC: OperationSpec = OperationSpec {
    intent: INTENT,
    menu_label: "Convert to Delta…",
    synonyms: "parquet import",
    button: |_| None,
    disabled_reason: |cursor| (!cursor.table.store.is_plain_parquet()).then_some("It is a Delta table already."),
    new_form: |_, _| Box::new(ConvertForm),
};

#[derive(Clone)]
struct ConvertForm;

impl Form for ConvertForm {
    fn title(&self, table: &str) -> String {
        format!("Convert {table} to Delta")
    }

    fn plan(&self, _: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        Ok(Planned::new(Arc::new(Convert::plan(&table.store, progress)?), "Convert the folder"))
    }
}
