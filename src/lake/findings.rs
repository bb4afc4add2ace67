//! What the search has found in a lakehouse so far: each table's report, and the incidents across them.

use std::sync::Arc;

use deltaglass_anomalies::{Anomaly, Incident, Report, Unread, incidents};
use deltaglass_core::Result;
use deltaglass_core::words::{self, count};
use deltaglass_table::discovery::lakehouse::ListedTable;
use deltaglass_table::settings::Expectations;
use itertools::Itertools;

use crate::anomalies::looks_wrong;

#[derive(Default)]
pub struct Findings {
    /// There is one for each table, or none before the first are known.
    pub tables: Vec<TableFindings>,
    pub incidents: Vec<Incident>,
}

pub struct TableFindings {
    pub outcome: Option<Result<Arc<Report>>>,
    pub open: Vec<Anomaly>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Odd,
    Unreadable,
    Usual,
    Unknown,
    Waiting,
}

impl TableFindings {
    pub fn report(&self) -> Option<&Arc<Report>> {
        self.outcome.as_ref()?.as_ref().ok()
    }

    pub fn standing(&self) -> Standing {
        match &self.outcome {
            None => Standing::Waiting,
            Some(Err(_)) => Standing::Unreadable,
            Some(Ok(_)) if !self.open.is_empty() => Standing::Odd,
            Some(Ok(report)) if report.can_tell() => Standing::Usual,
            Some(Ok(_)) => Standing::Unknown,
        }
    }
}

impl Findings {
    pub fn of(listed: &[ListedTable], outcomes: Vec<Option<Result<Arc<Report>>>>, expectations: &Expectations) -> Self {
        let mut tables = outcomes.into_iter().map(|outcome| TableFindings { outcome, open: Vec::new() }).collect_vec();
        for table in &mut tables {
            table.open = table.report().iter().flat_map(|report| report.open(expectations)).cloned().collect();
        }
        let unknown = Report::default();
        let named = listed
            .iter()
            .zip(&tables)
            .map(|(listed, table)| (&*listed.name, table.report().map_or(&unknown, |own| own)));
        Self { incidents: incidents(&named.collect_vec(), expectations), tables }
    }

    pub fn count(&self, standing: Standing) -> usize {
        self.tables.iter().filter(|table| table.standing() == standing).count()
    }

    pub fn headline(&self, is_finished: bool) -> String {
        let [usual, unknown, unreadable] =
            [Standing::Usual, Standing::Unknown, Standing::Unreadable].map(|own| self.count(own));
        let mut sentences = Vec::new();
        if !self.incidents.is_empty() {
            sentences.push(format!("{}.", looks_wrong(self.incidents.len())));
        }
        if !is_finished || self.tables.is_empty() {
            sentences.push("Looking for anomalies…".into());
            return sentences.join(" ");
        }
        if usual > 0 {
            let verb = if usual == 1 { "is" } else { "are" };
            sentences.push(format!(
                "{} of {} {verb} as usual.",
                words::number(usual as u64),
                count(self.tables.len(), "table")
            ));
        }
        if unknown > 0 {
            sentences.push(format!("There is not enough to tell about {}.", count(unknown, "table")));
        }
        if unreadable > 0 {
            sentences.push(format!("{} could not be read.", count(unreadable, "table")));
        }
        sentences.join(" ")
    }

    pub fn unread(&self) -> Unread {
        let add = |sum: Unread, report: &Arc<Report>| Unread {
            loads: sum.loads + report.unread.loads,
            bytes: sum.bytes.saturating_add(report.unread.bytes),
        };
        self.tables.iter().filter_map(TableFindings::report).fold(Unread::default(), add)
    }

    /// The tables of each incident come together, and the others follow.
    pub fn lane_order(&self) -> Vec<usize> {
        let spread_first = self.incidents.iter().sorted_by_key(|incident| incident.members.len() == 1);
        let struck = spread_first.flat_map(|incident| &incident.members).map(|member| member.table);
        struck.chain((0..self.tables.len()).sorted_by_key(|&table| self.tables[table].standing())).unique().collect()
    }
}
