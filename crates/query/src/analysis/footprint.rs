//! Measures how much space a table takes, and how much of it a vacuum would free.

use deltaglass_core::{Progress, Result};
use deltaglass_table::Snapshot;

use super::inventory::{Amount, Depth, Inventory, Neighbours, SizeByClass};

/// A vacuum cannot be undone, so none is suggested for less.
pub const BYTES_WORTH_FREEING: u64 = 100_000_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Footprint {
    /// The latest version's files, as the log gives them.
    pub live: Amount,
    pub shares: SizeByClass,
    /// The files that a vacuum at the table's own retention would delete today.
    pub reclaimable: Amount,
    /// The files that a vacuum will delete once the retention has passed.
    pub waiting: Amount,
}

/// Returns the time before which a file's last use makes it expired. If the retention is unreadable, nothing expires.
pub fn cutoff(latest: &Snapshot) -> i64 {
    let now = latest.table.store.now();
    latest.definition.file_retention().map_or(i64::MIN, |retention| now.saturating_sub(retention))
}

/// Lists the whole folder. Nearby tables are read only if a file has expired, since a clone may still need it.
pub fn inventory(latest: &Snapshot, progress: &Progress) -> Result<Inventory> {
    let mut inventory = Inventory::take(latest, Depth::Everything, progress)?;
    let cutoff = cutoff(latest);
    if inventory.items.iter().any(|item| item.has_expired(cutoff)) {
        inventory.withhold_for_clones(&Neighbours::default(), progress)?;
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
