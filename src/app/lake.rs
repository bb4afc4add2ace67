//! The tables that are open together: a folder's, each summed up in the background, or a catalog's.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::catalog_tree::CatalogTree;
use super::jobs::{Job, Jobs};
use crate::delta::analysis::doctor::{self, Finding};
use crate::delta::catalog::lakehouse::{Lakehouse, Listed};
use crate::delta::runtime::network;
use crate::delta::store::Address;
use crate::delta::{Progress, Result, Table, Version, guarded};

pub struct Brief {
    pub version: Version,
    pub bytes: Option<u64>,
    pub changed: i64,
    /// In a bucket, the doctor would list the files of every table, so it waits to be asked.
    pub is_examined: bool,
    pub worst: Option<Finding>,
}

pub enum TreeLine {
    /// A folder's dotted path.
    Folder(String),
    Table(usize),
}

pub enum Lake {
    Folder(Box<FolderTree>),
    Catalog(CatalogTree),
}

impl Lake {
    pub fn address(&self) -> Address {
        match self {
            Self::Folder(tree) => tree.folder.clone(),
            Self::Catalog(tree) => Address::Catalog(tree.top.clone()),
        }
    }
}

pub struct FolderTree {
    pub folder: Address,
    pub found: Arc<Lakehouse>,
    /// One per table, filled in as the job gets to it.
    pub briefs: Arc<Vec<OnceLock<Result<Brief>>>>,
    pub search: String,
    pub folded: BTreeSet<String>,
    _filling: Job<()>,
}

fn brief(listed: &Listed, progress: &Progress) -> Result<Brief> {
    let table = Table::newest(&listed.root, progress)?;
    let is_examined = !table.store.is_remote();
    Ok(Brief {
        version: table.latest_version(),
        bytes: table.latest().ok().map(|latest| latest.totals().bytes()),
        changed: table.commit(table.last_step()).time,
        is_examined,
        worst: if is_examined { doctor::examine(&table, progress)?.into_iter().next() } else { None },
    })
}

impl FolderTree {
    pub fn new(folder: Address, found: Lakehouse, jobs: &Jobs) -> Self {
        let briefs = Arc::new(Vec::from_iter(found.tables.iter().map(|_| OnceLock::new())));
        let found = Arc::new(found);
        let slots = briefs.clone();
        let tables = found.clone();
        let waker = jobs.clone();
        let is_remote = folder.as_url().is_some();
        let filling = jobs.start(move |progress| {
            let fill = |&(listed, slot): &(&Listed, &OnceLock<_>)| {
                progress.check()?;
                slot.get_or_init(|| guarded(|| brief(listed, progress)));
                waker.wake();
                Ok(())
            };
            let all = Vec::from_iter(tables.tables.iter().zip(&*slots));
            if is_remote {
                network::side_by_side(&all, fill)?.into_iter().collect()
            } else {
                all.iter().try_for_each(fill)
            }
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
