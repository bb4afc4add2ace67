//! A vacuum or an optimize of many tables, with a plan and an outcome for each. A failure stops only its own table.

use std::sync::{Arc, OnceLock};

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, catch_panic};
use deltaglass_query::analysis::inventory::{Amount, Neighbours};
use deltaglass_table::discovery::lakehouse::ListedTable;
use deltaglass_table::{Address, Config, Table};
use rayon::prelude::*;

use crate::optimize::{self, Optimize};
use crate::vacuum::{self, Vacuum};
use crate::{Consent, Consents, Intent, Outcome, Plan, Runner, Summary};

#[derive(Clone)]
pub enum BatchOperation {
    /// A retention of `None` means each table's own.
    Vacuum { retention: Option<i64> },
    /// If `examine` is set, each plan opens its files to get exact figures.
    Optimize { options: optimize::Options, examine: bool },
}

/// Plans the tables of a folder: one at a time for a terminal, which prints as it goes, or all at once for a dialog.
pub struct Batch {
    operation: BatchOperation,
    runner: Runner,
    /// A shallow clone anywhere in the folder may still need another table's files.
    neighbours: Neighbours,
}

pub enum TablePlan {
    Vacuum(Box<Vacuum>),
    Optimize(Box<Optimize>),
}

/// A table's plan, with the figures that a dialog draws on every frame.
pub struct PlannedTable {
    plan: TablePlan,
    pub summary: Summary,
    pub amount: Amount,
    pub consents: Vec<Consent>,
}

pub struct BatchRow {
    pub name: String,
    pub plan: Result<PlannedTable>,
    /// The outcome is set once the plan has been applied. A table with no work gets none.
    pub outcome: OnceLock<Result<Outcome>>,
}

pub struct BatchPlan {
    operation: BatchOperation,
    /// The tables with the most work come first, then the refused ones, then those that need nothing.
    pub rows: Vec<BatchRow>,
}

impl Batch {
    pub fn new(operation: BatchOperation, runner: Runner, folder: Option<Address>) -> Self {
        Self { operation, runner, neighbours: Neighbours::under(folder) }
    }

    pub fn intent(&self) -> Intent {
        match self.operation {
            BatchOperation::Vacuum { .. } => vacuum::INTENT,
            BatchOperation::Optimize { .. } => optimize::INTENT,
        }
    }

    pub fn plan(&self, table: &Arc<Table>, progress: &Progress) -> Result<TablePlan> {
        match &self.operation {
            BatchOperation::Vacuum { retention } => {
                let inventory = vacuum::inventory_among(&self.neighbours, self.runner, table, progress)?;
                Ok(TablePlan::Vacuum(Vacuum::plan(&inventory, *retention, progress)?.into()))
            }
            BatchOperation::Optimize { options, examine } => {
                let mut plan = Optimize::plan_for(self.runner, table, options, progress)?;
                if *examine && !plan.is_examined {
                    plan = plan.examined(progress)?;
                }
                Ok(TablePlan::Optimize(plan.into()))
            }
        }
    }

    pub fn plan_all(self, tables: &[ListedTable], config: &Config, progress: &Progress) -> Result<BatchPlan> {
        progress.begin("Planning each table", tables.len() as u64);
        let plan = |listed: &ListedTable| {
            let quiet = progress.silent();
            let plan = self.plan(&Table::at(listed.root.clone(), config, &quiet)?, &quiet)?;
            let (summary, consents) = (plan.as_plan().summary(), plan.as_plan().consents(self.runner));
            Ok(PlannedTable { summary, consents, amount: plan.amount(), plan })
        };
        let row = |listed: &ListedTable| {
            let plan = catch_panic(|| plan(listed));
            progress.advance(1)?;
            Ok(BatchRow { name: listed.name.clone(), plan, outcome: OnceLock::new() })
        };
        let mut rows: Vec<BatchRow> = tables.par_iter().map(row).collect::<Result<_>>()?;
        rows.sort_by_key(|row| (std::cmp::Reverse(row.work().map(|planned| planned.amount.bytes)), row.plan.is_ok()));
        Ok(BatchPlan { operation: self.operation, rows })
    }
}

impl TablePlan {
    pub fn as_plan(&self) -> &dyn Plan {
        match self {
            Self::Vacuum(plan) => &**plan,
            Self::Optimize(plan) => &**plan,
        }
    }

    /// The files that the plan deletes or rewrites.
    pub fn amount(&self) -> Amount {
        match self {
            Self::Vacuum(plan) => vacuum::amount(plan.to_delete.iter()),
            Self::Optimize(plan) => plan.removed().into(),
        }
    }
}

impl BatchRow {
    pub fn work(&self) -> Option<&PlannedTable> {
        self.plan.as_ref().ok().filter(|planned| planned.plan.as_plan().has_work())
    }
}

impl BatchPlan {
    pub fn work(&self) -> impl Iterator<Item = &PlannedTable> {
        self.rows.iter().filter_map(BatchRow::work)
    }

    pub fn amount(&self) -> Amount {
        self.work().fold(Amount::default(), |sum, planned| sum.plus(planned.amount))
    }

    pub fn refusals(&self) -> usize {
        self.rows.iter().filter(|row| row.plan.is_err()).count()
    }

    /// Counts the tables with work that need a consent which `is_meant` accepts.
    pub fn needing(&self, is_meant: impl Fn(&Consent) -> bool) -> usize {
        self.work().filter(|planned| planned.consents.iter().any(&is_meant)).count()
    }

    pub fn headline(&self) -> String {
        let (name, verb) = match self.operation {
            BatchOperation::Vacuum { .. } => ("Vacuum", "delete"),
            BatchOperation::Optimize { .. } => ("Optimize", "rewrite"),
        };
        let tables = count(self.rows.len(), "table");
        let mut text = match self.work().count() {
            0 => format!("{name} has nothing to {verb} in {tables}."),
            some => format!("{name} will {verb} {}, in {} of {tables}.", self.amount(), words::number(some as u64)),
        };
        if self.refusals() > 0 {
            text += &format!(" It cannot be planned for {}.", words::number(self.refusals() as u64));
        }
        text
    }

    /// Applies each table's plan in turn, until the user cancels.
    pub fn apply(&self, given: Consents, progress: &Progress) {
        progress.begin("Applying each table's plan", self.work().count() as u64);
        for row in &self.rows {
            let Some(planned) = row.work().filter(|_| progress.check().is_ok()) else { continue };
            row.outcome.get_or_init(|| catch_panic(|| planned.plan.as_plan().apply(given, &progress.silent())));
            // The check above catches a cancel at the next table.
            let _ = progress.advance(1);
        }
    }

    /// Counts the tables that succeeded, that failed, and that were never started.
    pub fn outcome_counts(&self) -> [usize; 3] {
        let outcomes = || self.rows.iter().filter_map(|row| row.outcome.get());
        let failed = outcomes().filter(|outcome| outcome.is_err()).count();
        [outcomes().count() - failed, failed, self.work().count() - outcomes().count()]
    }
}
