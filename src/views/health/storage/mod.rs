//! What a listing of the table's folder shows: where its bytes are, and the doctor's findings.

pub mod draw;

use std::collections::HashMap;
use std::sync::Arc;

use deltaglass_core::{Progress, Result, words};
use deltaglass_query::analysis::doctor::{self, Finding};
use deltaglass_query::analysis::footprint;
use deltaglass_query::analysis::inventory::{Class, SizeByClass};
use deltaglass_table::log::names::LOG;
use deltaglass_table::{Table, store};
use parking_lot::Mutex;
use strum::VariantArray;

use crate::jobs::{Load, Same, Task};
use crate::session::Cursor;

/// The treemap shows this many folders, and lumps the smaller ones together.
const MAX_TILES: usize = 120;

pub struct Usage {
    pub headline: String,
    pub shares: SizeByClass,
    /// The largest comes first.
    pub tiles: Vec<FolderUsage>,
}

/// A partition, or another folder.
pub struct FolderUsage {
    pub label: String,
    pub shares: SizeByClass,
}

#[derive(Default)]
pub struct StoragePage {
    usage: Task<ListingKey, Usage>,
    findings: Task<ListingKey, Vec<Finding>>,
    /// The table whose every row the user has asked the doctor to read.
    pub deep: Option<Same<Table>>,
    deep_findings: Task<Same<Table>, Vec<Finding>>,
    /// The usage and the findings each hold a list of the whole folder, so they take turns.
    turn: Arc<Mutex<()>>,
}

/// A local table is listed again after each commit. One in a bucket is not, since that costs money.
type ListingKey = (Option<Same<Table>>, u64);

fn listing_key(cursor: &Cursor) -> ListingKey {
    ((!cursor.table.store.is_remote()).then(|| Same(cursor.table.clone())), cursor.files_generation)
}

impl StoragePage {
    pub fn usage(&mut self, cursor: &Cursor) -> Load<Usage> {
        let table = cursor.table.clone();
        let turn = self.turn.clone();
        self.usage.get_queued(&cursor.jobs, listing_key(cursor), move |_, progress| {
            let _turn = turn.lock();
            measure(&table.whole(progress)?, progress)
        })
    }

    /// This check is not repeated after a commit, since it reads the whole table.
    pub fn deep_findings(&mut self, cursor: &Cursor) -> Option<Load<Vec<Finding>>> {
        let examine = |Same(table): Same<Table>, progress: &Progress| doctor::examine_data(&table.latest()?, progress);
        Some(self.deep_findings.get(&cursor.jobs, self.deep.clone()?, examine))
    }

    pub fn findings(&mut self, cursor: &Cursor) -> Load<Vec<Finding>> {
        let table = cursor.table.clone();
        let turn = self.turn.clone();
        self.findings.get_queued(&cursor.jobs, listing_key(cursor), move |_, progress| {
            let _turn = turn.lock();
            doctor::examine(&table.whole(progress)?, progress)
        })
    }
}

fn measure(table: &Arc<Table>, progress: &Progress) -> Result<Usage> {
    let latest = table.latest()?;
    let inventory = footprint::inventory(&latest, progress)?;
    let cutoff = footprint::cutoff(&latest);
    let mut folders = HashMap::<String, SizeByClass>::new();
    let mut labels = HashMap::new();
    for item in inventory.measured(cutoff) {
        let partition = item.file.map(|id| &latest.file(id).partition).filter(|partition| !partition.0.is_empty());
        let label = match (partition, store::folder_of(item.path)) {
            (Some(partition), _) => {
                labels.entry(partition).or_insert_with(|| latest.definition.partition_label(partition))
            }
            (_, folder) if folder.starts_with(LOG) => LOG,
            (_, "") => "top folder",
            (_, folder) => folder,
        };
        folders.entry(label.to_owned()).or_default().add_file(item.class, item.size);
    }
    let mut tiles: Vec<FolderUsage> =
        folders.into_iter().map(|(label, shares)| FolderUsage { label, shares }).collect();
    tiles.sort_by_cached_key(|tile| (std::cmp::Reverse(tile.shares.bytes()), tile.label.clone()));
    if tiles.len() > MAX_TILES {
        let rest = tiles.split_off(MAX_TILES);
        let mut shares = SizeByClass::default();
        for tile in &rest {
            shares.merge(&tile.shares);
        }
        tiles.push(FolderUsage { label: format!("{} more", words::number(rest.len() as u64)), shares });
    }
    let shares = inventory.shares(cutoff);
    Ok(Usage { headline: headline(&shares), shares, tiles })
}

fn headline(shares: &SizeByClass) -> String {
    let total = shares.bytes();
    let live = shares.of(Class::Live).bytes;
    let others = Class::VARIANTS.iter().filter(|&&class| class != Class::Live);
    let heaviest = others.max_by_key(|&&class| shares.of(class).bytes).unwrap_or(&Class::Log);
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
