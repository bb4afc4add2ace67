//! Tries a plan on a copy: first the plan of the copy, and then the same form there.

use std::path::Path;
use std::sync::Arc;

use deltaglass_core::model::time;
use deltaglass_core::{Progress, Result, bail};
use deltaglass_maintain::Runner;
use deltaglass_maintain::clone::exact::ExactCopy;
use deltaglass_table::Table;

use super::clone::{destination_field, destination_store};
use super::form::{Field, Form, Planned};

#[derive(Clone)]
pub struct TrialForm {
    destination: String,
    tried: Arc<dyn Form>,
}

/// A form that refuses to plan for any table but the open one.
struct OnCopy(Box<dyn Form>);

impl TrialForm {
    /// The copy has the table's own name, so that a statement which uses that name means the copy.
    pub fn new(table: &Table, folder: &Path, tried: Box<dyn Form>) -> Self {
        let stamp = time::utc(time::now()).format("%Y-%m-%d-%H%M%S").to_string();
        Self { destination: folder.join(stamp).join(table.name()).to_string_lossy().into(), tried: tried.into() }
    }
}

impl Form for TrialForm {
    fn title(&self, table: &str) -> String {
        format!("Try it on a copy of {table}")
    }

    fn fields(&mut self) -> Vec<Field<'_>> {
        vec![destination_field(&mut self.destination)]
    }

    fn plan(&self, _: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let plan = ExactCopy::plan(&table.store, destination_store(&self.destination, table)?, progress)?;
        Ok(Planned::new(Arc::new(plan), "Make the copy"))
    }

    fn sequel(&self) -> Option<Box<dyn Form>> {
        Some(Box::new(OnCopy(self.tried.boxed())))
    }
}

impl Clone for OnCopy {
    fn clone(&self) -> Self {
        Self(self.0.boxed())
    }
}

impl Form for OnCopy {
    fn title(&self, table: &str) -> String {
        self.0.title(&format!("the copy of {table}"))
    }

    fn is_wide(&self) -> bool {
        self.0.is_wide()
    }

    fn fields_link(&self) -> Option<&'static str> {
        self.0.fields_link()
    }

    fn fields(&mut self) -> Vec<Field<'_>> {
        self.0.fields()
    }

    fn plan(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
        let planned = self.0.plan(runner, table, progress)?;
        let subject = planned.plan.subject().store().root();
        if subject != table.root() {
            bail!(
                Invalid,
                "the statement would change {subject}, and not the copy.",
                hint = "Call the table `t` in it."
            );
        }
        Ok(planned)
    }

    fn forget(&mut self) {
        self.0.forget();
    }
}
