//! An open operation: its form, the plan for it, and the plan being applied.

use std::path::Path;
use std::sync::Arc;

use deltaglass_core::{Error, Progress, Remedy, Result};
use deltaglass_maintain::spark::connect::Cluster;
use deltaglass_maintain::{Consent, Consents, Outcome, Runner};
use deltaglass_table::{Address, Table};

use super::form::{Field, Form, Planned};
use super::restore::RestoreForm;
use super::trial::TrialForm;
use crate::jobs::{Job, Jobs, Load, Same, Task};

pub struct Maintenance {
    pub table: Arc<Table>,
    pub form: Box<dyn Form>,
    pub shows_fields: bool,
    pub typed_name: String,
    /// The plan for which the user has agreed to skip conflicts.
    pub consented: Option<Same<Planned>>,
    pub is_sole_writer: bool,
    /// The consent to write, where the plan is for a table outside the open one's bucket.
    pub allows_other_bucket: bool,
    /// Whether the dialog shows the plan as Spark would run it.
    pub is_on_spark: bool,
    pub applying: Option<Job<Outcome>>,
    pub outcome: Option<Result<Outcome>>,
    /// The key is the value of each field.
    task: Task<Vec<Vec<String>>, Planned>,
    examination: Task<Same<Planned>, Planned>,
    /// The plan that was confirmed.
    applied: Option<Arc<Planned>>,
}

impl Maintenance {
    /// Plans afresh, from the table as it is now.
    pub fn new(table: Arc<Table>, mut form: Box<dyn Form>) -> Self {
        form.forget();
        Self {
            table,
            shows_fields: false,
            form,
            typed_name: String::new(),
            consented: None,
            is_sole_writer: false,
            allows_other_bucket: false,
            is_on_spark: false,
            applying: None,
            outcome: None,
            task: Task::default(),
            examination: Task::default(),
            applied: None,
        }
    }

    pub fn load(&mut self, jobs: &Jobs) -> Load<Planned> {
        if let Some(applied) = &self.applied {
            return Load { answer: Some(Ok(applied.clone())), busy: None };
        }
        let values = self.form.fields().iter().map(Field::value).collect();
        let table = self.table.clone();
        let form = self.form.boxed();
        let load = self.task.get(jobs, values, move |_, progress| plan(&*form, &table.current(progress)?, progress));
        let Some(planned) = load.current().filter(|planned| planned.examine.is_some()) else { return load };
        let examined = self.examination.get(jobs, Same(planned.clone()), |Same(planned), progress| {
            let examine = planned.examine.as_ref().ok_or_else(|| Error::internal("the plan is exact already."))?;
            Ok(Planned { refusal: planned.refusal.clone(), ..examine(progress)? })
        });
        if examined.busy.is_some() { load } else { examined }
    }

    /// The consents that the plan needs, here or on Spark as the dialog shows it.
    pub fn needed<'a>(&self, planned: &'a Planned) -> &'a [Consent] {
        match &planned.on_spark {
            _ if !planned.plan.has_work() => &[],
            Ok(run) if self.is_on_spark || planned.refusal.is_some() => &run.consents,
            _ => &planned.consents,
        }
    }

    /// The consents that the user has ticked or typed.
    pub fn given(&self, planned: &Arc<Planned>) -> Consents {
        let is_name_typed = self.typed_name.trim() == self.table.name().trim();
        Consents {
            bucket_writes: planned.plan.subject().store().may_write() || self.allows_other_bucket,
            sole_writer: self.is_sole_writer,
            short_retention: is_name_typed,
            moves_log_files: is_name_typed,
            skip_conflicts: self.consented == Some(Same(planned.clone())),
        }
    }

    pub fn can_apply(&self, planned: &Arc<Planned>) -> bool {
        let can_run = if self.is_on_spark { planned.on_spark.is_ok() } else { planned.refusal.is_none() };
        can_run
            && planned.plan.has_work()
            && planned.plan.open_question().is_none()
            && self.given(planned).first_missing(self.needed(planned)).is_none()
            && self.applying.is_none()
            && self.outcome.is_none()
    }

    /// Applies the plan for the form as it stands, and never an older one.
    pub fn apply(&mut self, cluster: Option<Cluster>, jobs: &Jobs) {
        let load = self.load(jobs);
        let Some(planned) = load.current().filter(|planned| self.can_apply(planned)).cloned() else { return };
        if self.is_on_spark != cluster.is_some() {
            return;
        }
        self.applied = Some(planned.clone());
        let given = self.given(&planned);
        self.applying = Some(jobs.start(move |progress| {
            // The plan has said how much it reads.
            progress.download_budget().set_limit(None);
            match cluster {
                Some(cluster) => planned.on_spark.clone()?.apply(&cluster, given, progress),
                None => planned.plan.apply(given, progress),
            }
        }));
    }

    /// Whether the plan that was applied was for this table.
    pub fn has_changed(&self, table: &Table) -> bool {
        self.applied.as_ref().is_some_and(|planned| planned.plan.subject().store().root() == table.root())
    }

    pub fn has_changed_log_files(&self) -> bool {
        self.applied.as_ref().is_some_and(|planned| planned.changes_log_files())
    }

    /// The table that the applied plan has made elsewhere.
    pub fn new_table(&self) -> Option<Address> {
        self.applied.as_ref()?.new_table(&self.table)
    }

    /// Whether the plan changes the open table, so that a copy of that would show what it does.
    pub fn can_try_on_copy(&self, planned: &Planned) -> bool {
        planned.plan.subject().store().root() == self.table.root() && planned.refusal.is_none()
    }

    pub fn plan_copy(&mut self, folder: &Path, jobs: &Jobs) {
        let form = self.load(jobs).latest().and_then(|planned| planned.for_copy.as_ref().map(|form| form.boxed()));
        let trial = TrialForm::new(&self.table, folder, form.unwrap_or_else(|| self.form.boxed()));
        *self = Self::new(self.table.clone(), Box::new(trial));
    }

    pub fn plan_again(&mut self) {
        *self = Self::new(self.table.clone(), self.form.boxed());
    }

    pub fn plan_undo(&mut self, jobs: &Jobs) {
        let load = self.load(jobs);
        // Another writer may have committed between the plan and its commit.
        if let Some(Ok(Outcome { version: Some(version @ 1..), .. })) = self.outcome
            && let Some(table) = load.latest().and_then(|planned| planned.undone_on.clone())
        {
            *self = Self::new(table, Box::new(RestoreForm { version: version - 1 }));
        }
    }
}

/// Plans for deltaglass, or for Spark if only Spark may be able to run the operation.
fn plan(form: &dyn Form, table: &Arc<Table>, progress: &Progress) -> Result<Planned> {
    match form.plan(Runner::Here, table, progress) {
        Err(refusal) if refusal.remedy.as_deref() == Some(&Remedy::RunOnSpark) => {
            Ok(Planned { refusal: Some(refusal), ..form.plan(Runner::Spark, table, progress)? })
        }
        planned => planned,
    }
}
