//! How much room a table takes, and how much of it a vacuum would give back.

use deltaglass_core::{Progress, Result};
use deltaglass_table::Snapshot;

use super::inventory::{Amount, Depth, Inventory, Neighbours, Shares};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Footprint {
    /// The latest version's files, as the log gives them.
    pub live: Amount,
    /// Everything in the folder.
    pub shares: Shares,
    /// What a vacuum at the table's own retention deletes now.
    pub reclaimable: Amount,
    /// What it would delete later.
    pub waiting: Amount,
}

/// Files that were last used before this have expired. With a retention that cannot be read, none has.
pub fn cutoff(latest: &Snapshot) -> i64 {
    let now = latest.table.store.now();
    latest.definition.file_retention().map_or(i64::MIN, |retention| now.saturating_sub(retention))
}

/// Of everything in the folder. The tables around it are read only if a file has expired, which one of them may need.
pub fn inventory(latest: &Snapshot, progress: &Progress) -> Result<Inventory> {
    let mut inventory = Inventory::take(latest, Depth::Everything, progress)?;
    let cutoff = cutoff(latest);
    if inventory.items.iter().any(|item| item.has_expired(cutoff)) {
        inventory.spare_borrowed(&Neighbours::default(), progress)?;
    }
    Ok(inventory)
}

impl Footprint {
    pub fn of(latest: &Snapshot, progress: &Progress) -> Result<Self> {
        Ok(Self::of_inventory(&inventory(latest, progress)?))
    }

    pub fn of_inventory(inventory: &Inventory) -> Self {
        let latest = &inventory.snapshot;
        let cutoff = cutoff(latest);
        let live = latest.totals().into();
        let mut footprint = Self { live, shares: inventory.shares(cutoff), ..Self::default() };
        for item in inventory.items.iter().filter(|item| item.can_expire()) {
            let amount = if item.has_expired(cutoff) { &mut footprint.reclaimable } else { &mut footprint.waiting };
            amount.add_file(item.size);
        }
        footprint
    }

    pub fn disk_bytes(&self) -> u64 {
        self.shares.bytes()
    }
}
