//! The setting for how much memory a query may hold.

pub mod draw;

use deltaglass_core::Result;
use deltaglass_query::sql::memory;
use deltaglass_table::settings::parse_memory;

use crate::app::App;
use crate::jobs::{Jobs, Task};

#[derive(Default)]
pub struct MemoryForm {
    /// An empty text means the default.
    pub typed: String,
    default: Task<(), usize>,
}

impl MemoryForm {
    pub fn new(chosen: Option<usize>) -> Self {
        Self { typed: chosen.map(|bytes| format!("{} MiB", bytes >> 20)).unwrap_or_default(), ..Self::default() }
    }

    pub fn chosen(&self) -> Result<Option<usize>> {
        if self.typed.trim().is_empty() { Ok(None) } else { parse_memory(&self.typed).map(Some) }
    }

    /// This runs as a job, because it reads the system's files.
    pub fn default_budget(&mut self, jobs: &Jobs) -> Option<usize> {
        self.default.get(jobs, (), |(), _| Ok(memory::default_budget())).latest().map(|bytes| **bytes)
    }
}

impl App {
    pub fn set_query_memory(&mut self, bytes: Option<usize>) {
        self.settings.query_memory = bytes;
        self.jobs.config().options().query_memory = bytes;
        self.dialog = None;
        self.jobs.retry_failed();
    }
}
