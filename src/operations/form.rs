//! What an operation asks of the user, and what it shows in return.

use std::sync::Arc;

use deltaglass_core::model::time;
use deltaglass_core::{Error, Progress, Result};
use deltaglass_maintain::spark::run::SparkRun;
use deltaglass_maintain::{Consent, Plan, Runner, Subject, Summary};
use deltaglass_table::{Address, CommitIndex, Table};
use egui::Ui;

use crate::grid::Grid;
use crate::jobs::Jobs;
use crate::shell::Scene;

pub trait Form: CloneForm + Send + Sync {
    fn title(&self, table_name: &str) -> String;

    /// A form is wide if its plan shows rows.
    fn is_wide(&self) -> bool {
        false
    }

    /// Whether the plan carries out the edits of the grid, which are then done with.
    fn is_by_hand(&self) -> bool {
        false
    }

    fn fields(&mut self) -> Vec<Field<'_>> {
        Vec::new()
    }

    /// The link that stands for the fields while none of them is set, if most plans need none.
    fn fields_link(&self) -> Option<&'static str> {
        None
    }

    /// Runs in the background, and again whenever a field changes.
    fn plan(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned>;

    /// The form to open on the table that this plan makes.
    fn sequel(&self) -> Option<Box<dyn Form>> {
        None
    }

    /// Drops whatever earlier plans have learned about the table.
    fn forget(&mut self) {}
}

pub trait CloneForm {
    fn boxed(&self) -> Box<dyn Form>;
}

impl<F: Form + Clone + 'static> CloneForm for F {
    fn boxed(&self) -> Box<dyn Form> {
        Box::new(self.clone())
    }
}

pub struct Field<'a> {
    pub label: &'static str,
    pub input: Input<'a>,
}

pub enum Input<'a> {
    Text {
        text: &'a mut String,
        hint: String,
        width: f32,
    },
    Duration {
        text: &'a mut String,
        hint: &'static str,
        choices: &'static [&'static str],
    },
    Columns {
        chosen: &'a mut Vec<String>,
        offered: &'a [String],
        when_empty: &'static str,
    },
    Check {
        is_ticked: &'a mut bool,
        text: &'static str,
    },
    /// The plan draws a tick itself, beside the rows that it is about.
    Tick(&'a mut bool),
}

impl Field<'_> {
    pub fn value(&self) -> Vec<String> {
        match &self.input {
            Input::Text { text, .. } | Input::Duration { text, .. } => vec![text.to_string()],
            Input::Columns { chosen, .. } => chosen.to_vec(),
            Input::Check { is_ticked, .. } | Input::Tick(is_ticked) => vec![is_ticked.to_string()],
        }
    }
}

pub struct Planned {
    pub plan: Arc<dyn Plan>,
    pub summary: Summary,
    /// The label of the button that applies the plan.
    pub verb: String,
    pub cannot_be_undone: bool,
    /// What the user must agree to before deltaglass applies the plan itself.
    pub consents: Vec<Consent>,
    /// Why only Spark can apply the plan.
    pub refusal: Option<Error>,
    /// Why the plan is a job for a cluster. This is cached, because it sums over the plan's files.
    pub size_warning: Option<String>,
    pub on_spark: Result<Arc<SparkRun>>,
    /// The table on which restoring the version before the plan's commit undoes it.
    pub undone_on: Option<Arc<Table>>,
    pub preview: Box<dyn Preview>,
    /// The form that makes this plan on a copy of the table, if its own form is tied to the original.
    pub for_copy: Option<Box<dyn Form>>,
    /// This is set for a plan that was made from the log alone, which is shown and can be applied while this runs.
    pub examine: Option<Examine>,
}

/// Makes the same plan exact, by opening its files.
pub type Examine = Box<dyn Fn(&Progress) -> Result<Planned> + Send + Sync>;

/// What an operation draws of its plan. By default, that is the summary's figures.
pub trait Preview: Send + Sync {
    /// Draws what the user should see before ticking a consent.
    fn rows(&self, _: &mut Ui, _: &mut dyn Form, _: &mut Grid, _: &Jobs, _: &mut Scene) {}

    fn figures(&self, ui: &mut Ui, summary: &Summary) {
        super::draw::figures(ui, summary);
    }

    /// The commits of this table that applying the plan makes unreadable, ascending. The timeline marks them.
    fn lost_commits(&self, _: &Table) -> &[CommitIndex] {
        &[]
    }
}

impl Preview for () {}

impl Planned {
    pub fn new(plan: Arc<dyn Plan>, verb: impl Into<String>) -> Self {
        Self {
            summary: plan.summary(),
            on_spark: SparkRun::of(&*plan).map(Arc::new),
            refusal: None,
            consents: plan.consents(Runner::Here),
            size_warning: plan.size_warning(),
            plan,
            verb: verb.into(),
            cannot_be_undone: false,
            undone_on: None,
            preview: Box::new(()),
            for_copy: None,
            examine: None,
        }
    }

    /// Whether the plan may change the log by more than a commit, so that it must be read again.
    pub fn changes_log_files(&self) -> bool {
        self.plan.intent().effects.is_empty() || !self.plan.intent().commits()
    }

    pub fn has_spark_sql(&self) -> bool {
        self.summary.spark_sql.lines().any(|line| !line.starts_with("--"))
    }

    /// Returns the place of the table that the plan makes, unless that is where `open` is.
    pub fn new_table(&self, open: &Table) -> Option<Address> {
        let Subject::New(store) = self.plan.subject() else { return None };
        Some(store.root().clone()).filter(|root| root != open.root())
    }

    pub fn suggests_spark(&self) -> bool {
        let is_safer = |consent: &Consent| matches!(consent, Consent::SoleWriter { is_safe_on_spark: true, .. });
        let needs_cluster = self.refusal.is_some() || self.size_warning.is_some();
        self.on_spark.is_ok() && (needs_cluster || self.consents.iter().any(is_safer))
    }
}

/// An empty field means the table's own setting.
pub fn if_typed(text: &str) -> Option<&str> {
    if text.trim().is_empty() { None } else { Some(text) }
}

/// A table's retention as a field shows it, or `default` if it cannot be read.
pub fn retention_text(retention: Option<Result<i64>>, default: &str) -> String {
    match retention {
        Some(Ok(millis)) => time::interval(millis).replace("interval ", ""),
        _ => default.into(),
    }
}
