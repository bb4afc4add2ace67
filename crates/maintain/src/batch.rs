//! One vacuum or optimize of many tables, with a plan and an outcome for each. A failure stops only its own table.

use std::sync::{Arc, OnceLock};

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result, guarded};
use deltaglass_query::analysis::inventory::{Amount, Neighbours};
use deltaglass_table::discovery::lakehouse::Listed;
use deltaglass_table::store::Address;
use deltaglass_table::{Config, Table};
use rayon::prelude::*;

use crate::optimize::{self, Optimize};
use crate::vacuum::{self, Vacuum};
use crate::write::concurrent_writers;
use crate::write::gate::Runner;
use crate::{Outcome, Plan, Summary};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chore {
    /// Without a retention, each table's own applies.
    Vacuum {
        retention: Option<i64>,
    },
    Optimize {
        target_size: Option<u64>,
    },
}

pub struct TablePlan {
    pub table: Arc<Table>,
    plan: Box<dyn Plan>,
    pub summary: Summary,
    /// The files that are deleted, or rewritten.
    pub amount: Amount,
    /// Whether a vacuum's retention is shorter than the table's.
    pub is_forced: bool,
    /// Why it is safe only while no other writer runs.
    pub hazard: Option<String>,
}

pub struct Row {
    pub name: String,
    pub plan: Result<TablePlan>,
    /// Set once its turn is over, if it had work.
    pub outcome: OnceLock<Result<Outcome>>,
}

pub struct Sweep {
    pub chore: Chore,
    /// Those with the most work first, then the refused ones, then those that need nothing.
    pub rows: Vec<Row>,
}

impl TablePlan {
    fn new(
        listed: &Listed,
        chore: Chore,
        neighbours: &Neighbours,
        config: &Config,
        progress: &Progress,
    ) -> Result<Self> {
        let table = Table::at(listed.root.clone(), config, progress)?;
        let (plan, amount, is_forced): (Box<dyn Plan>, _, _) = match chore {
            Chore::Vacuum { retention } => {
                let inventory = vacuum::inventory_among(neighbours, Runner::Here, &table, progress)?;
                let plan = Vacuum::plan(&inventory, retention, progress)?;
                let (amount, is_forced) = (vacuum::amount(plan.doomed.iter()), plan.is_forced());
                (Box::new(plan), amount, is_forced)
            }
            Chore::Optimize { target_size } => {
                let plan = Optimize::plan(&table, &optimize::Options { target_size, ..Default::default() }, progress)?;
                let amount = plan.removed().into();
                (Box::new(plan), amount, false)
            }
        };
        Ok(Self { summary: plan.summary(), hazard: concurrent_writers::hazard(&table), table, plan, amount, is_forced })
    }

    /// The user has allowed this one write to a bucket, so the leave ends with it.
    fn apply(&self, progress: &Progress) -> Result<Outcome> {
        let Some(bucket) = self.table.store.bucket() else { return self.plan.apply(progress) };
        let allowed_writes = bucket.allows_writes();
        bucket.set_allows_writes(true);
        let outcome = guarded(|| self.plan.apply(progress));
        bucket.set_allows_writes(allowed_writes);
        outcome
    }
}

impl Row {
    pub fn work(&self) -> Option<&TablePlan> {
        self.plan.as_ref().ok().filter(|planned| planned.plan.has_work())
    }
}

impl Sweep {
    /// `tables` are some or all of those in `folder`.
    pub fn plan(
        folder: &Address,
        tables: &[Listed],
        chore: Chore,
        config: &Config,
        progress: &Progress,
    ) -> Result<Self> {
        let neighbours = Neighbours::under(Some(folder.clone()));
        progress.begin("Planning each table", tables.len() as u64);
        let row = |listed: &Listed| {
            let plan = guarded(|| TablePlan::new(listed, chore, &neighbours, config, &progress.silent()));
            progress.advance(1)?;
            Ok(Row { name: listed.name.clone(), plan, outcome: OnceLock::new() })
        };
        let mut rows: Vec<Row> = tables.par_iter().map(row).collect::<Result<_>>()?;
        rows.sort_by_key(|row| (std::cmp::Reverse(row.work().map(|planned| planned.amount.bytes)), row.plan.is_ok()));
        Ok(Self { chore, rows })
    }

    pub fn work(&self) -> impl Iterator<Item = &TablePlan> {
        self.rows.iter().filter_map(Row::work)
    }

    pub fn amount(&self) -> Amount {
        self.work().fold(Amount::default(), |sum, planned| sum.plus(planned.amount))
    }

    pub fn refusals(&self) -> usize {
        self.rows.iter().filter(|row| row.plan.is_err()).count()
    }

    pub fn is_forced(&self) -> bool {
        self.work().any(|planned| planned.is_forced)
    }

    pub fn is_remote(&self) -> bool {
        self.work().any(|planned| planned.table.store.is_remote())
    }

    pub fn hazards(&self) -> usize {
        self.work().filter(|planned| planned.hazard.is_some()).count()
    }

    pub fn headline(&self) -> String {
        let (name, verb) = match self.chore {
            Chore::Vacuum { .. } => ("Vacuum", "delete"),
            Chore::Optimize { .. } => ("Optimize", "rewrite"),
        };
        let tables = count(self.rows.len(), "table");
        let mut text = match self.work().count() {
            0 => format!("{name} has nothing to {verb} in {tables}."),
            some => format!("{name} will {verb} {}, in {} of {tables}.", self.amount(), words::number(some as u64)),
        };
        match self.refusals() {
            0 => {}
            refused => text += &format!(" It cannot be planned for {}.", words::number(refused as u64)),
        }
        text
    }

    /// The caller has the user's word on each forced retention, hazard and write to a bucket. A cancel ends it early.
    pub fn apply(&self, progress: &Progress) {
        progress.begin("Applying each table's plan", self.work().count() as u64);
        for row in &self.rows {
            let Some(planned) = row.work().filter(|_| progress.check().is_ok()) else { continue };
            row.outcome.get_or_init(|| guarded(|| planned.apply(&progress.silent())));
            // A cancel shows at the next table.
            let _ = progress.advance(1);
        }
    }

    /// How many tables were done, failed, and never had their turn.
    pub fn tally(&self) -> [usize; 3] {
        let outcomes = || self.rows.iter().filter_map(|row| row.outcome.get());
        let failed = outcomes().filter(|outcome| outcome.is_err()).count();
        [outcomes().count() - failed, failed, self.work().count() - outcomes().count()]
    }
}
