//! A folder of tables, each summed up in the background.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::jobs::{Job, Jobs};
use crate::delta::analysis::doctor::{self, Finding};
use crate::delta::catalog::lakehouse::{Lakehouse, Listed};
use crate::delta::{Progress, Result, Table, Version, guarded};

pub struct Brief {
    pub version: Version,
    pub bytes: Option<u64>,
    pub changed: i64,
    pub worst: Option<Finding>,
}

pub enum TreeLine {
    /// A folder's dotted path.
    Folder(String),
    Table(usize),
}

pub struct Lake {
    pub folder: PathBuf,
    pub found: Arc<Lakehouse>,
    /// One per table, filled in as the job gets to it.
    pub briefs: Arc<Vec<OnceLock<Result<Brief>>>>,
    pub search: String,
    pub folded: BTreeSet<String>,
    _filling: Job<()>,
}

fn brief(listed: &Listed, progress: &Progress) -> Result<Brief> {
    let table = Table::at(&listed.root, progress)?;
    Ok(Brief {
        version: table.latest_version(),
        bytes: table.latest().ok().map(|latest| latest.totals().bytes()),
        changed: table.commit(table.last_step()).time,
        worst: doctor::examine(&table, progress)?.into_iter().next(),
    })
}

impl Lake {
    pub fn new(folder: PathBuf, found: Lakehouse, jobs: &Jobs) -> Self {
        let briefs = Arc::new(Vec::from_iter(found.tables.iter().map(|_| OnceLock::new())));
        let found = Arc::new(found);
        let slots = briefs.clone();
        let tables = found.clone();
        let waker = jobs.clone();
        let filling = jobs.start(move |progress| {
            for (listed, slot) in tables.tables.iter().zip(&*slots) {
                slot.get_or_init(|| guarded(|| brief(listed, progress)));
                waker.wake();
                progress.check()?;
            }
            Ok(())
        });
        Self { folder, found, briefs, search: String::new(), folded: BTreeSet::new(), _filling: filling }
    }

    /// The tree as it is searched and folded, each line with its depth.
    pub fn lines(&self) -> Vec<(usize, TreeLine)> {
        let mut lines = Vec::new();
        let mut previous = "";
        let search = self.search.trim().to_lowercase();
        let tables = self.found.tables.iter().enumerate();
        'tables: for (at, table) in
            tables.filter(|(_, table)| search.is_empty() || table.name.to_lowercase().contains(&search))
        {
            let before = std::mem::replace(&mut previous, &table.name);
            for (depth, (end, _)) in table.name.match_indices('.').enumerate() {
                if !before.starts_with(&table.name[..=end]) {
                    lines.push((depth, TreeLine::Folder(table.name[..end].into())));
                }
                if search.is_empty() && self.folded.contains(&table.name[..end]) {
                    continue 'tables;
                }
            }
            lines.push((table.name.matches('.').count(), TreeLine::Table(at)));
        }
        lines
    }
}
