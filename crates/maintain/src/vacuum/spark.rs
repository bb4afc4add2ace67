//! A vacuum as Spark SQL, which never deletes more than the plan does.

use deltaglass_core::model::time;
use deltaglass_core::{Result, words};
use deltaglass_query::analysis::inventory::{Inventory, Item};

use super::Vacuum;
use crate::spark_job::{DELTA_SETTINGS, ExpectedEffect, set_statement};
use crate::{SparkJob, spark_name};

/// Databricks lists no more files than this.
pub const DRY_RUN_LIMIT: usize = 1000;

#[derive(Default)]
pub struct Statement {
    settings: Vec<(String, String)>,
    sql: String,
    /// A file that the plan keeps, and that Spark's rules would delete.
    endangered: Option<String>,
    /// A kept file that a cluster would delete under the table's retention, whatever `RETAIN` and the settings say.
    endangered_at_worst: Option<String>,
}

impl Statement {
    /// Returns the script for the user to copy. If Spark could delete more, it is only a dry run.
    pub fn script(&self) -> String {
        let settings: String = self.settings.iter().map(|setting| set_statement(setting) + ";\n").collect();
        format!("{settings}{}{};", self.sql, if self.endangered.is_some() { " DRY RUN" } else { "" })
    }

    pub fn note(&self) -> Option<String> {
        let path = self.endangered.as_ref()?;
        Some(format!(
            "Spark's VACUUM could also delete what this plan keeps, such as {path}, so the Spark SQL is a dry run."
        ))
    }

    pub fn job(&self, plan: &Vacuum) -> SparkJob {
        let expected =
            ExpectedEffect::Deletes { files: plan.to_delete.clone(), endangered: self.endangered_at_worst.clone() };
        let mut caveats = vec![
            "Spark's dry run comes first, and nothing is deleted if it names a file that the plan keeps. A file that \
             expires between the two runs can still go."
                .into(),
        ];
        if plan.to_delete.len() >= DRY_RUN_LIMIT {
            let files = words::count(DRY_RUN_LIMIT, "file");
            caveats.push(format!("A dry run on Databricks lists only {files}, and the rest cannot be compared."));
        }
        SparkJob { settings: self.settings.clone(), caveats, ..SparkJob::new(&plan.latest, self.sql.clone(), expected) }
    }
}

pub fn statement(plan: &Vacuum, inventory: &Inventory) -> Result<Statement> {
    let own_retention = plan.latest.definition.spark_file_retention()?;
    // Spark rounds to the nearest hour, which could be down.
    let hours = plan.retention.unsigned_abs().div_ceil(time::HOUR.unsigned_abs()).cast_signed();
    let retention = hours.saturating_mul(time::HOUR);
    let mut settings = Vec::new();
    if retention < own_retention {
        settings.push((format!("{DELTA_SETTINGS}.retentionDurationCheck.enabled"), "false".into()));
    }
    // Since Delta 4.1, any RETAIN but 0 is otherwise replaced by the table's retention.
    if retention != own_retention && retention != 0 {
        settings.push((format!("{DELTA_SETTINGS}.vacuum.retentionWindowIgnore.enabled"), "false".into()));
    }
    let sql = format!("VACUUM {} RETAIN {hours} HOURS", spark_name(&plan.latest.table));

    let now = plan.cutoff.saturating_add(plan.retention);
    // Spark forgets a remove after the table's own retention, whatever RETAIN says.
    let forgotten_before = now.saturating_sub(retention.min(own_retention));
    let is_kept = |item: &Item| item.can_expire() && !item.has_expired(plan.cutoff);
    let endangered_under = |retention: i64| {
        let spark_deletes = |item: &Item| {
            item.modified < now.saturating_sub(retention) && item.deleted_at.unwrap_or(0) < forgotten_before
        };
        let kept = inventory.items.iter().find(|item| is_kept(item) && spark_deletes(item));
        inventory.spark_would_delete.as_ref().or(kept.map(|item| &item.path)).cloned()
    };
    let endangered_at_worst = endangered_under(retention.min(own_retention));
    Ok(Statement { settings, sql, endangered: endangered_under(retention), endangered_at_worst })
}
