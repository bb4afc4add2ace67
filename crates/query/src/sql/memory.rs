//! The memory that a query's sorts, joins and groups may hold before they spill.

use std::sync::LazyLock;

use deltaglass_table::Config;
use deltaglass_table::settings::MIN_QUERY_MEMORY;
use sysinfo::{MemoryRefreshKind, System};

/// The memory budget in bytes. A query's session carries it.
pub struct Budget(pub usize);

/// A quarter of the machine's memory, or of the container's.
pub fn default_budget() -> usize {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let mut system = System::new();
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        match system.total_memory() {
            // The system does not report its memory, and asking for its limits would panic.
            0 => 2 << 30,
            total => system.cgroup_limits().map_or(total, |limits| limits.total_memory.min(total)),
        }
    });
    usize::try_from(*BYTES / 4).unwrap_or(usize::MAX).max(MIN_QUERY_MEMORY)
}

pub fn budget(config: &Config) -> usize {
    let chosen = config.options().query_memory;
    chosen.unwrap_or_else(default_budget).max(MIN_QUERY_MEMORY)
}
