//! One vacuum or optimize of the chosen tables: its form, its plan, and the plan being applied.

pub mod draw;

use std::sync::Arc;

use deltaglass_core::model::file_size::parse_size;
use deltaglass_core::model::typed_time;
use deltaglass_maintain::batch::{Batch, BatchOperation, BatchPlan};
use deltaglass_maintain::optimize::Options;
use deltaglass_maintain::{Consent, Consents, Runner};
use deltaglass_table::Address;
use deltaglass_table::discovery::lakehouse::ListedTable;

use crate::jobs::{Job, Jobs, Load, Task};
use crate::operations::form::{Field, Input, if_typed};
use crate::operations::vacuum::CHOICES;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BatchKind {
    Vacuum,
    Optimize,
}

pub struct BatchForm {
    pub kind: BatchKind,
    pub folder: Address,
    pub tables: Arc<[ListedTable]>,
    /// The retention or the target size. An empty text means each table's own.
    setting: String,
    pub typed_name: String,
    pub allows_writes: bool,
    pub is_sole_writer: bool,
    pub applying: Option<Job<()>>,
    /// The plan that was confirmed.
    pub applied: Option<Arc<BatchPlan>>,
    task: Task<String, BatchPlan>,
}

impl BatchForm {
    pub fn new(kind: BatchKind, folder: Address, tables: Arc<[ListedTable]>) -> Self {
        Self {
            kind,
            folder,
            tables,
            setting: String::new(),
            typed_name: String::new(),
            allows_writes: false,
            is_sole_writer: false,
            applying: None,
            applied: None,
            task: Task::default(),
        }
    }

    pub fn field(&mut self) -> Field<'_> {
        let text = &mut self.setting;
        let hint = "Each table's own";
        let (label, input) = match self.kind {
            BatchKind::Vacuum => ("Keep history for", Input::Duration { text, hint, choices: CHOICES }),
            BatchKind::Optimize => ("Target file size", Input::Text { text, hint: hint.into(), width: 160.0 }),
        };
        Field { label, input }
    }

    /// What must be typed to allow a retention that is shorter than a table's.
    pub fn folder_name(&self) -> String {
        self.folder.name().unwrap_or("tables".into())
    }

    pub fn load(&mut self, jobs: &Jobs) -> Load<BatchPlan> {
        if let Some(applied) = &self.applied {
            return Load { answer: Some(Ok(applied.clone())), busy: None };
        }
        let kind = self.kind;
        let config = jobs.config().clone();
        let folder = self.folder.clone();
        let tables = self.tables.clone();
        self.task.get(jobs, self.setting.clone(), move |setting, progress| {
            let typed = if_typed(&setting);
            let operation = match kind {
                BatchKind::Vacuum => BatchOperation::Vacuum { retention: typed.map(typed_time::length).transpose()? },
                BatchKind::Optimize => BatchOperation::Optimize {
                    options: Options { target_size: typed.map(parse_size).transpose()?, ..Options::default() },
                    examine: false,
                },
            };
            Batch::new(operation, Runner::Here, Some(folder)).plan_all(&tables, &config, progress)
        })
    }

    fn given(&self) -> Consents {
        Consents {
            bucket_writes: self.allows_writes,
            sole_writer: self.is_sole_writer,
            short_retention: self.typed_name.trim() == self.folder_name().trim(),
            skip_conflicts: false,
            moves_log_files: false,
        }
    }

    /// What the user must do before the plan can be applied.
    pub fn disabled_reason(&self, batch: &BatchPlan) -> Option<&'static str> {
        let given = self.given();
        match batch.work().find_map(|planned| given.first_missing(&planned.consents))? {
            Consent::ShortRetention { .. } => Some("First type the folder's name."),
            _ => Some("First tick each box above."),
        }
    }

    /// Applies the plan for the form as it stands, and never an older one.
    pub fn apply(&mut self, jobs: &Jobs) {
        let load = self.load(jobs);
        let is_allowed = |batch: &&Arc<BatchPlan>| self.applied.is_none() && self.disabled_reason(batch).is_none();
        let Some(batch) = load.current().filter(is_allowed).cloned() else { return };
        self.applied = Some(batch.clone());
        let given = self.given();
        self.applying = Some(jobs.start(move |progress| {
            // The plan has said how much it reads.
            progress.download_budget().set_limit(None);
            batch.apply(given, progress);
            Ok(())
        }));
    }
}
