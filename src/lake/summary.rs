//! One table of a lakehouse in a few figures, and the sum of many.

use deltaglass_core::{Progress, Result, Version};
use deltaglass_query::analysis::doctor::{self, Finding, Severity};
use deltaglass_query::analysis::footprint::Footprint;
use deltaglass_query::analysis::inventory::Amount;
use deltaglass_table::discovery::lakehouse::ListedTable;
use deltaglass_table::{Config, Table};

pub struct TableSummary {
    pub version: Version,
    pub live: Option<Amount>,
    pub changed: i64,
    /// Whether the table's folder has been listed and checked by the doctor.
    pub is_examined: bool,
    pub footprint: Option<Footprint>,
    pub worst: Option<Finding>,
}

impl TableSummary {
    pub fn of(listed: &ListedTable, is_examined: bool, config: &Config, progress: &Progress) -> Result<Self> {
        let table = if is_examined {
            Table::at(listed.root.clone(), config, progress)?
        } else {
            Table::newest(&listed.root, config, progress)?
        };
        let report = is_examined.then(|| doctor::report(&table, progress)).transpose()?;
        Ok(Self {
            version: table.latest_version(),
            live: table.latest().ok().map(|latest| latest.totals().into()),
            changed: table.commit(table.last_index()).time,
            is_examined,
            footprint: report.as_ref().and_then(|report| report.footprint),
            worst: report.and_then(|report| report.findings.into_iter().next()),
        })
    }
}

/// A table that cannot be opened counts as an error.
pub fn severity(summary: &Result<TableSummary>) -> Option<Severity> {
    summary.as_ref().map_or(Some(Severity::Error), |summary| Some(summary.worst.as_ref()?.severity))
}

/// The totals of the tables that have a summary.
#[derive(Debug, Default)]
pub struct LakeTotals {
    /// The number of tables that `live` covers.
    pub readable: usize,
    pub live: Amount,
    /// The number of tables that `disk_bytes` and `reclaimable_bytes` cover.
    pub measured: usize,
    pub disk_bytes: u64,
    pub reclaimable_bytes: u64,
    pub changed: Option<i64>,
    pub errors: usize,
    pub warnings: usize,
}

impl LakeTotals {
    pub fn add(&mut self, summary: &Result<TableSummary>) {
        self.errors += usize::from(severity(summary) == Some(Severity::Error));
        self.warnings += usize::from(severity(summary) == Some(Severity::Warning));
        let Ok(summary) = summary else { return };
        self.readable += usize::from(summary.live.is_some());
        self.live = self.live.plus(summary.live.unwrap_or_default());
        self.changed = self.changed.max(Some(summary.changed));
        if let Some(footprint) = &summary.footprint {
            self.measured += 1;
            self.disk_bytes = self.disk_bytes.saturating_add(footprint.disk_bytes());
            self.reclaimable_bytes = self.reclaimable_bytes.saturating_add(footprint.reclaimable.bytes);
        }
    }
}
