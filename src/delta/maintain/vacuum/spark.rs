//! A vacuum as Spark SQL, which never deletes more than the plan does.

use super::Vacuum;
use crate::delta::Result;
use crate::delta::analysis::inventory::{Inventory, Item};
use crate::delta::maintain::spark_name;
use crate::delta::model::time;

const SETTINGS: &str = "spark.databricks.delta";

#[derive(Default)]
pub struct Statement {
    pub sql: String,
    /// Why it is only a dry run.
    pub note: Option<String>,
}

pub fn statement(plan: &Vacuum, inventory: &Inventory) -> Result<Statement> {
    let own_retention = plan.latest.definition.spark_file_retention()?;
    // Spark rounds to the nearest hour, which could be down.
    let hours = plan.retention.unsigned_abs().div_ceil(time::HOUR.unsigned_abs()).cast_signed();
    let retention = hours.saturating_mul(time::HOUR);
    let mut sql = String::new();
    if retention < own_retention {
        sql += &format!("SET {SETTINGS}.retentionDurationCheck.enabled = false;\n");
    }
    // Since Delta 4.1, any RETAIN but 0 is otherwise replaced by the table's retention.
    if retention != own_retention && retention != 0 {
        sql += &format!("SET {SETTINGS}.vacuum.retentionWindowIgnore.enabled = false;\n");
    }
    sql += &format!("VACUUM {} RETAIN {hours} HOURS", spark_name(&plan.latest.table));

    let now = plan.cutoff.saturating_add(plan.retention);
    // Spark forgets a remove after the table's own retention, whatever RETAIN says.
    let forgotten_before = now.saturating_sub(retention.min(own_retention));
    let spark_deletes =
        |item: &Item| item.modified < now.saturating_sub(retention) && item.deleted_at.unwrap_or(0) < forgotten_before;
    let is_kept = |item: &Item| item.can_expire() && !item.has_expired(plan.cutoff);
    let beyond_plan = match &inventory.exposed {
        Some(path) => Some(path),
        None => inventory.items.iter().find(|item| is_kept(item) && spark_deletes(item)).map(|item| &item.path),
    };
    Ok(match beyond_plan {
        None => Statement { sql: sql + ";", note: None },
        Some(path) => Statement {
            sql: sql + " DRY RUN;",
            note: Some(format!(
                "Spark's VACUUM could also delete what this plan keeps, such as {path}, so the Spark SQL is a dry run."
            )),
        },
    })
}
