//! Catalogs, schemas and tables as a tree. Each is listed when it is unfolded.

pub mod draw;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use deltaglass_core::Error;
use deltaglass_core::runtime::network;
use deltaglass_table::unity::{CatalogName, Child};

use crate::jobs::{Jobs, Task};

pub enum CatalogLine {
    /// A listing, and the child's position in it.
    Child(Arc<Vec<Child>>, usize),
    Loading,
    Empty,
    Failed(Error),
}

pub struct CatalogTree {
    pub top: CatalogName,
    pub search: String,
    pub unfolded: BTreeSet<CatalogName>,
    /// The listing by which `top` was opened.
    first: Option<Arc<Vec<Child>>>,
    listings: BTreeMap<CatalogName, Task<(), Vec<Child>>>,
}

impl CatalogTree {
    pub fn new(top: CatalogName, children: Option<Vec<Child>>) -> Self {
        let mut tree = Self {
            top,
            search: String::new(),
            unfolded: BTreeSet::new(),
            first: children.map(Arc::new),
            listings: BTreeMap::new(),
        };
        if let Some([only]) = tree.first.as_deref().map(Vec::as_slice) {
            tree.unfolded.insert(only.name.clone());
        }
        tree
    }

    pub fn reveal(&mut self, table: &CatalogName) {
        self.unfolded.extend(std::iter::successors(table.parent(), CatalogName::parent));
    }

    /// Drops the listings, so that each folder is listed again when it is next shown.
    pub fn forget(&mut self) {
        self.first = None;
        self.listings.clear();
    }

    /// Returns the visible lines, each with its depth. The search covers only the tables of unfolded schemas.
    pub fn lines(&mut self, jobs: &Jobs) -> Vec<(usize, CatalogLine)> {
        let mut lines = Vec::new();
        self.add_lines(&self.top.clone(), 0, jobs, &mut lines);
        lines
    }

    fn add_lines(&mut self, folder: &CatalogName, depth: usize, jobs: &Jobs, lines: &mut Vec<(usize, CatalogLine)>) {
        let listed = folder.clone();
        let catalog = jobs.config().catalog.clone();
        let list = move |(), progress: &_| network::wait(catalog.children(&listed), progress);
        let answer = match self.first.clone().filter(|_| *folder == self.top) {
            Some(children) => Some(Ok(children)),
            None => {
                let load = self.listings.entry(folder.clone()).or_default().get(jobs, (), list);
                load.answer.filter(|_| load.busy.is_none())
            }
        };
        let children = match answer {
            None => return lines.push((depth, CatalogLine::Loading)),
            Some(Err(error)) => return lines.push((depth, CatalogLine::Failed(error))),
            Some(Ok(children)) if children.is_empty() => return lines.push((depth, CatalogLine::Empty)),
            Some(Ok(children)) => children,
        };
        let search = self.search.trim().to_lowercase();
        for (at, Child { name, .. }) in children.iter().enumerate() {
            if !name.is_table() || search.is_empty() || name.dotted().to_lowercase().contains(&search) {
                lines.push((depth, CatalogLine::Child(children.clone(), at)));
            }
            if !name.is_table() && self.unfolded.contains(name) {
                self.add_lines(name, depth + 1, jobs, lines);
            }
        }
    }
}
