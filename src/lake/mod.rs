//! A lakehouse is a folder or a catalog of tables. It can be browsed, summarized and maintained as a whole.

pub mod batch;
pub mod catalog_tree;
pub mod draw;
pub mod findings;
pub mod folder;
mod incidents;
mod lanes;
mod overview;
mod summary;
mod tables;
mod tree;
pub mod watch;

use std::collections::BTreeSet;

use deltaglass_table::Address;

use crate::app::App;
use crate::dialogs::Dialog;
use batch::{BatchForm, BatchKind};
use catalog_tree::CatalogTree;
use folder::FolderTree;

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

    /// A folder may hold a table through a link.
    pub fn holds(&self, table: &Address) -> bool {
        table.starts_with(&self.address()) || matches!(self, Self::Folder(tree) if tree.position_of(table).is_some())
    }
}

fn toggle<T: Ord>(set: &mut BTreeSet<T>, item: T) {
    let was_there = set.remove(&item);
    if !was_there {
        set.insert(item);
    }
}

impl App {
    pub fn show_lakehouse(&mut self) {
        self.park();
        self.opening = None;
        self.dialog = None;
        if let Some(Lake::Folder(tree)) = &mut self.lake {
            tree.watch.poll(&self.jobs);
            let visited = std::mem::take(&mut tree.visited);
            tree.summarize(|listed| visited.contains(&listed.root.to_string()), &self.jobs);
        }
    }

    pub fn start_batch(&mut self, kind: BatchKind) {
        let Some(Lake::Folder(tree)) = &self.lake else { return };
        let tables = tree.chosen.iter().map(|&at| tree.found.tables[at].clone()).collect();
        self.dialog = Some(Dialog::MaintainFolder(BatchForm::new(kind, tree.folder.clone(), tables).into()));
    }
}
