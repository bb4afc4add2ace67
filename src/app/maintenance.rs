//! A maintenance dialog: its form, the plan for it, and the plan being applied.

use std::sync::Arc;

use parking_lot::Mutex;

use super::session::Cursor;
use super::storage::Shares;
use super::task::{Job, Jobs, Load, Task};
use crate::delta::maintain::Operation;
use crate::delta::maintain::optimize::{self, Optimize, parse_size};
use crate::delta::maintain::restore::Restore;
use crate::delta::maintain::retention::Retention;
use crate::delta::maintain::vacuum::{self, Vacuum};
use crate::delta::maintain::{Outcome, Plan, Summary};
use crate::delta::storage::{Depth, Survey};
use crate::delta::time::{self, At};
use crate::delta::{Progress, Result, Table, Version};

/// What the user has typed. An empty field means the table's own setting.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    Restore(Version),
    Vacuum { retention: String },
    Optimize { filter: String, zorder: Vec<String>, target: String },
    Retention { log: String, files: String },
}

pub enum Detail {
    Restore(Restore),
    Vacuum(Vacuum, Shares),
    /// With the files in each power of two of size, before and after.
    Optimize(Optimize, Box<[[u64; 64]; 2]>),
    Retention(Retention),
}

pub struct Planned {
    pub detail: Detail,
    pub summary: Summary,
}

impl Detail {
    pub fn plan(&self) -> &dyn Plan {
        match self {
            Self::Restore(plan) => plan,
            Self::Vacuum(plan, _) => plan,
            Self::Optimize(plan, _) => plan,
            Self::Retention(plan) => plan,
        }
    }
}

/// The folder as vacuum sees it, and all of it for the picture. Listed once for any number of retentions.
type Surveys = Arc<Mutex<Option<Arc<(Survey, Survey)>>>>;

pub struct Maintenance {
    pub table: Arc<Table>,
    pub form: Form,
    pub typed_name: String,
    pub applying: Option<Job<Outcome>>,
    pub outcome: Option<Result<Outcome>>,
    surveys: Surveys,
    task: Task<Form, Planned>,
}

impl Maintenance {
    pub fn new(operation: Operation, cursor: &Cursor) -> Self {
        let own = |retention: Option<Result<i64>>, default: &str| {
            retention
                .and_then(Result::ok)
                .map_or(default.into(), |millis| time::interval(millis).replace("interval ", ""))
        };
        let definition = cursor.table.newest_definition();
        let form = match operation {
            Operation::Restore => Form::Restore(cursor.version()),
            Operation::Vacuum => {
                Form::Vacuum { retention: own(definition.map(|table| table.file_retention()), "7 days") }
            }
            Operation::Optimize => Form::Optimize { filter: String::new(), zorder: Vec::new(), target: String::new() },
            Operation::Retention => Form::Retention {
                log: own(definition.map(|table| table.log_retention()), "30 days"),
                files: own(definition.map(|table| table.file_retention()), "7 days"),
            },
        };
        Self::of(cursor.table.clone(), form)
    }

    /// Plans afresh, from the table as it is now.
    pub fn of(table: Arc<Table>, form: Form) -> Self {
        Self {
            table,
            form,
            typed_name: String::new(),
            applying: None,
            outcome: None,
            surveys: Arc::default(),
            task: Task::default(),
        }
    }

    pub fn load(&mut self, jobs: &Jobs) -> Load<Planned> {
        let (table, surveys) = (self.table.clone(), self.surveys.clone());
        self.task.get(jobs, self.form.clone(), move |form, progress| {
            let detail = plan(&table.current(progress)?, form, &surveys, progress)?;
            Ok(Planned { summary: detail.plan().summary(), detail })
        })
    }

    /// Whether the plan needs the table's name typed.
    pub fn needs_name(planned: &Planned) -> bool {
        matches!(&planned.detail, Detail::Vacuum(plan, _) if plan.is_forced() && plan.has_work())
    }

    pub fn can_apply(&self, planned: &Planned) -> bool {
        let is_confirmed = !Self::needs_name(planned) || self.typed_name.trim() == self.table.name().trim();
        planned.detail.plan().has_work() && is_confirmed && self.applying.is_none() && self.outcome.is_none()
    }

    /// Applies the plan for the form as it stands, and never an older one.
    pub fn apply(&mut self, jobs: &Jobs) {
        if let Some(planned) = self.load(jobs).current().filter(|planned| self.can_apply(planned)).cloned() {
            self.applying = Some(jobs.start(move |progress| planned.detail.plan().apply(progress)));
        }
    }
}

fn plan(table: &Arc<Table>, form: Form, surveys: &Surveys, progress: &Progress) -> Result<Detail> {
    let typed = |text: String| Some(text).filter(|text| !text.trim().is_empty());
    Ok(match form {
        Form::Restore(version) => Detail::Restore(Restore::plan(table, At::Version(version), progress)?),
        Form::Retention { log, files } => Detail::Retention(Retention::plan(
            table,
            time::parse_interval(&log)?,
            time::parse_interval(&files)?,
            progress,
        )?),
        Form::Vacuum { retention } => {
            let retention = typed(retention).as_deref().map(time::parse_interval).transpose()?;
            let known = surveys.lock().clone();
            let both = match known {
                Some(both) => both,
                None => Arc::new((
                    vacuum::survey(table, progress)?,
                    Survey::take(&table.latest()?, Depth::Everything, progress)?,
                )),
            };
            *surveys.lock() = Some(both.clone());
            let plan = Vacuum::plan(&both.0, retention, progress)?;
            let shares = both.1.totals(plan.cutoff);
            Detail::Vacuum(plan, shares)
        }
        Form::Optimize { filter, zorder, target } => {
            let target_size = typed(target).as_deref().map(parse_size).transpose()?;
            let plan =
                Optimize::plan(table, &optimize::Options { filter: typed(filter), zorder, target_size }, progress)?;
            let histogram = plan.sizes().map(|sizes| {
                let mut bins = [0; 64];
                sizes.into_iter().for_each(|size| bins[size.max(1).ilog2() as usize] += 1);
                bins
            });
            Detail::Optimize(plan, histogram.into())
        }
    })
}
