//! The Storage tab: where the folder's bytes are, and the doctor's findings.

use std::collections::HashMap;

use super::session::Cursor;
use super::task::{Load, Same, Task};
use crate::delta::availability::State;
use crate::delta::doctor::{self, Finding};
use crate::delta::log::Step;
use crate::delta::log::names::LOG;
use crate::delta::storage::{Class, Depth, Survey};
use crate::delta::{Progress, Result, Table, store, time};
use crate::words;

/// The treemap lumps smaller folders together.
const PLOTS: usize = 120;

/// Files and bytes in each of [`Class::ALL`].
pub type Shares = [(u64, u64); 7];

pub struct Usage {
    pub headline: String,
    pub shares: Shares,
    /// Each partition or other folder with its bytes by class, largest first.
    pub plots: Vec<(String, [u64; 7])>,
}

#[derive(Default)]
pub struct StorageTab {
    usage: Task<(Same<Table>, u64), Usage>,
    findings: Task<(Same<Table>, u64), Vec<Finding>>,
}

impl StorageTab {
    pub fn usage(&mut self, cursor: &Cursor) -> Load<Usage> {
        let key = (Same(cursor.table.clone()), cursor.disk_looks);
        self.usage.get_in_turn(&cursor.jobs, key, |(table, _), progress| measure(&table.0, progress))
    }

    pub fn findings(&mut self, cursor: &Cursor) -> Load<Vec<Finding>> {
        let key = (Same(cursor.table.clone()), cursor.disk_looks);
        self.findings.get_in_turn(&cursor.jobs, key, |(table, _), progress| doctor::examine(&table.0, progress))
    }
}

/// The oldest step from which every later version can be read.
pub fn reach(cursor: &Cursor) -> Option<Step> {
    (0..cursor.table.steps()).rev().take_while(|&step| cursor.state(step) == State::Readable).last()
}

fn measure(table: &std::sync::Arc<Table>, progress: &Progress) -> Result<Usage> {
    let latest = table.latest()?;
    let survey = Survey::take(&latest, Depth::Everything, progress)?;
    // With a retention that cannot be read, nothing counts as expired. The doctor reports it.
    let cutoff = latest.definition.file_retention().map_or(i64::MIN, |retention| time::now().saturating_sub(retention));
    let (mut folders, mut labels) = (HashMap::<String, [u64; 7]>::new(), HashMap::new());
    for item in &survey.items {
        let partition = item.file.map(|id| &latest.file(id).partition).filter(|partition| !partition.0.is_empty());
        let label = match (partition, store::split(&item.path).0) {
            (Some(partition), _) => {
                labels.entry(partition).or_insert_with(|| latest.definition.partition_label(partition))
            }
            (_, folder) if folder.starts_with(LOG) => LOG,
            (_, "") => "top folder",
            (_, folder) => folder,
        };
        folders.entry(label.to_owned()).or_default()[item.class(cutoff) as usize] += item.size;
    }
    let mut plots: Vec<_> = folders.into_iter().collect();
    plots.sort_by_cached_key(|(label, sizes)| (std::cmp::Reverse(sizes.iter().sum::<u64>()), label.clone()));
    if plots.len() > PLOTS {
        let rest = plots.split_off(PLOTS);
        let sizes = std::array::from_fn(|class| rest.iter().map(|(_, sizes)| sizes[class]).sum());
        plots.push((format!("{} more", words::number(rest.len() as u64)), sizes));
    }
    let shares = survey.totals(cutoff);
    Ok(Usage { headline: headline(&shares), shares, plots })
}

fn headline(shares: &Shares) -> String {
    let (total, live) = (shares.iter().map(|share| share.1).sum::<u64>(), shares[Class::Live as usize].1);
    let heaviest = Class::ALL[1..].iter().max_by_key(|&&class| shares[class as usize].1).unwrap_or(&Class::Log);
    let rest = match heaviest {
        Class::Log => "the log",
        Class::Other => "not the table's",
        other => other.name(),
    };
    match total as f64 / live as f64 {
        times if times.is_finite() && times >= 1.5 => {
            format!("The folder holds {}, {times:.1} times the table. Most of the rest is {rest}.", words::bytes(total))
        }
        _ => format!("The folder holds {}, and {} of it is live.", words::bytes(total), words::bytes(live)),
    }
}
