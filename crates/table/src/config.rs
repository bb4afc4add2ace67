//! How tables are reached and read in this run. The command line or the window makes one value, and passes it down.

use std::sync::Arc;

use deltaglass_core::model::Zone;
use parking_lot::{Mutex, MutexGuard};

use crate::Address;
use crate::bucket::Registry;
use crate::settings::Expectations;
use crate::unity::Catalog;

/// Clones share their state, so a change reaches the tables that are already open.
#[derive(Clone, Default)]
pub struct Config {
    pub buckets: Arc<Registry>,
    /// The catalog that `uc://` names.
    pub catalog: Arc<Catalog>,
    options: Arc<Mutex<ReadOptions>>,
}

#[derive(Default)]
pub struct ReadOptions {
    /// Any log may name files under these folders and buckets.
    pub also_read: Vec<Address>,
    /// These tables' rows are read as their folders have them, although a catalog may hold later commits.
    pub accept_stale: TableSet,
    /// These tables of the catalog are opened with the user's own cloud credentials, and not with the catalog's.
    pub own_credentials: TableSet,
    /// A change applies only to the tables that are opened after it.
    pub ignore_statistics: bool,
    /// How many bytes a query may hold before it spills. `None` means the default.
    pub query_memory: Option<usize>,
    /// What a time without a zone means in SQL.
    pub time_zone: Zone,
    /// A plan goes by these when it warns of anomalies.
    pub expectations: Expectations,
}

#[derive(Default)]
pub struct TableSet {
    pub has_all: bool,
    pub tables: Vec<Address>,
}

impl Config {
    pub fn options(&self) -> MutexGuard<'_, ReadOptions> {
        self.options.lock()
    }

    pub fn time_zone(&self) -> Zone {
        self.options().time_zone
    }

    pub fn may_also_read(&self, address: &Address) -> bool {
        self.options().also_read.iter().any(|allowed| address.starts_with(allowed))
    }
}

impl TableSet {
    pub fn contains(&self, table: &Address) -> bool {
        self.has_all || self.tables.contains(table)
    }
}
