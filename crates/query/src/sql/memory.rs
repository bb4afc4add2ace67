//! How much memory a query's sorts, joins and groups may hold before they spill.

use std::sync::LazyLock;

use deltaglass_table::settings::LEAST_BUDGET;
use parking_lot::Mutex;
use sysinfo::{MemoryRefreshKind, System};

static CHOSEN: Mutex<Option<usize>> = Mutex::new(None);

/// A quarter of the machine's memory, or of the container's.
pub fn default_budget() -> usize {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        match system.total_memory() {
            // The system does not say, and asking for its limits would panic.
            0 => 2 << 30,
            total => system.cgroup_limits().map_or(total, |limits| limits.total_memory.min(total)),
        }
    });
    usize::try_from(*BYTES / 4).unwrap_or(usize::MAX).max(LEAST_BUDGET)
}

/// Holds for each query that starts from now on. `None` goes back to the default.
pub fn set_budget(bytes: Option<usize>) {
    *CHOSEN.lock() = bytes;
}

pub fn budget() -> usize {
    let chosen = *CHOSEN.lock();
    chosen.unwrap_or_else(default_budget).max(LEAST_BUDGET)
}
