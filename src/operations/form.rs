//! What an operation asks of the user, and what it shows in return.

use std::sync::Arc;

use deltaglass_core::model::time;
use deltaglass_core::{Error, Progress, Result};
use deltaglass_maintain::optimize::Optimize;
use deltaglass_maintain::revert::Revert;
use deltaglass_maintain::spark::run::SparkRun;
use deltaglass_maintain::vacuum::Vacuum;
use deltaglass_maintain::write::gate::Runner;
use deltaglass_maintain::{Plan, Summary};
use deltaglass_query::analysis::inventory::Shares;
use deltaglass_table::Table;

use crate::grid::sheet::Sheet;

pub trait Form: CloneForm + Send + Sync {
    /// `table` is the table's name.
    fn title(&self, table: &str) -> String;

    /// Whether its plan shows rows.
    fn is_wide(&self) -> bool {
        false
    }

    fn fields(&mut self) -> Vec<Field<'_>>;

    /// Runs in the background, and again whenever a field changes.
    fn plan(&self, runner: Runner, table: &Arc<Table>, progress: &Progress) -> Result<Planned>;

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
    /// A length of time, with some to choose from.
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
}

impl Field<'_> {
    pub fn value(&self) -> Vec<String> {
        match &self.input {
            Input::Text { text, .. } | Input::Duration { text, .. } => vec![text.to_string()],
            Input::Columns { chosen, .. } => chosen.to_vec(),
        }
    }
}

pub struct Planned {
    pub plan: Arc<dyn Plan>,
    pub summary: Summary,
    /// The label of the button that applies it.
    pub verb: String,
    pub cannot_be_undone: bool,
    /// If not, it adds only a checkpoint to the log.
    pub commits: bool,
    /// Whether the user must type the table's name first.
    pub needs_name: bool,
    /// What the user must tick first.
    pub consent: Option<String>,
    /// Why the plan is safe only while no other writer runs.
    pub hazard: Option<String>,
    /// Why only Spark can apply it.
    pub refusal: Option<Error>,
    /// Why it is a job for a cluster. Kept, because it sums over the plan's files.
    pub size_warning: Option<String>,
    pub on_spark: Result<Arc<SparkRun>>,
    /// By restoring the version before the one that it commits.
    pub can_undo: bool,
    pub chart: Option<PlanChart>,
    /// For a plan from the log alone. It is shown, and can be applied, while this runs.
    pub examine: Option<Examine>,
}

/// Makes the same plan exact, by opening its files.
pub type Examine = Box<dyn Fn(&Progress) -> Result<Planned> + Send + Sync>;

pub enum PlanChart {
    /// Stands in for the summary's figures.
    Deletions {
        plan: Arc<Vacuum>,
        shares: Shares,
    },
    FileSizes {
        plan: Arc<Optimize>,
        before: Box<SizeBins>,
        after: Box<SizeBins>,
    },
    Reverted {
        plan: Arc<Revert>,
        /// The rows that change, come back and go.
        sheets: [Arc<Sheet>; 3],
    },
}

/// How many files there are in each power of two of size.
pub type SizeBins = [u64; 64];

impl Planned {
    pub fn new(plan: Arc<dyn Plan>, verb: impl Into<String>) -> Self {
        Self {
            summary: plan.summary(),
            on_spark: SparkRun::of(&*plan).map(Arc::new),
            refusal: None,
            size_warning: plan.size_warning(),
            plan,
            verb: verb.into(),
            cannot_be_undone: false,
            commits: true,
            needs_name: false,
            consent: None,
            hazard: None,
            can_undo: false,
            chart: None,
            examine: None,
        }
    }

    /// Whether the plan is a revert that cannot say what it would do until a key is chosen.
    pub fn awaits_key(&self) -> bool {
        matches!(&self.chart, Some(PlanChart::Reverted { plan, .. }) if plan.key_question.is_some())
    }

    pub fn suggests_spark(&self) -> bool {
        let needs_cluster = self.refusal.is_some() || self.size_warning.is_some();
        self.on_spark.is_ok() && needs_cluster || self.hazard.is_some() && self.is_safe_on_spark()
    }

    pub fn is_safe_on_spark(&self) -> bool {
        self.on_spark.as_ref().is_ok_and(|run| run.hazard.is_none())
    }

    pub fn hazard_on(&self, runner: Runner) -> Option<&str> {
        match runner {
            Runner::Here => self.hazard.as_deref(),
            Runner::Spark => self.on_spark.as_ref().ok()?.hazard.as_deref(),
        }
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
