//! Finds the tables near a table, and withholds the files of it that they read.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use deltaglass_core::{Error, ErrorKind, Progress, Result};
use deltaglass_table::discovery::{lakehouse, location};
use deltaglass_table::store::{self, EntryKind, PathTarget};
use deltaglass_table::{Address, Config, Store, Table};
use hashbrown::HashMap;
use itertools::Itertools;

use super::external::{ExternalFile, ExternalFiles};
use super::{Inventory, Role};

/// The places to search for clones: inside the table, beside it on a local disk, and in a folder that the user gave.
#[derive(Clone)]
pub struct Neighbours {
    folder: Option<Address>,
    /// The folder's tables. They are searched for once, when a table first has something to delete.
    tables: Arc<OnceLock<Vec<Address>>>,
    since: Instant,
}

impl Default for Neighbours {
    fn default() -> Self {
        Self::under(None)
    }
}

impl Neighbours {
    /// `folder` is what the user gave, which may also be the table itself or a part of it.
    pub fn under(folder: Option<Address>) -> Self {
        Self { folder, tables: Arc::default(), since: Instant::now() }
    }

    fn of(&self, table: &Table, nested: &[String], progress: &Progress) -> Result<Vec<Address>> {
        let own = [table.address(), table.root().clone()];
        let mut found: Vec<Address> = nested.iter().map(|folder| table.store.locate(folder)).collect();
        if let Some(root) = table.root().as_path() {
            found.extend(beside(root, &table.store.config, progress)?);
        }
        if let Some(folder) = self.folder.as_ref().filter(|folder| !own.iter().any(|own| folder.starts_with(own))) {
            found.extend_from_slice(self.tables_in(folder, &table.store.config, progress)?);
        }
        Ok(found.into_iter().filter(|address| !own.contains(address)).unique().collect())
    }

    fn tables_in(&self, folder: &Address, config: &Config, progress: &Progress) -> Result<&[Address]> {
        if let Some(tables) = self.tables.get() {
            return Ok(tables);
        }
        let found = lakehouse::find_tables(folder, config, progress)?.tables;
        Ok(self.tables.get_or_init(|| found.into_iter().map(|listed| listed.root).collect()))
    }
}

/// Finds the tables in the same folder, and the one that this table is nested in.
fn beside(root: &Path, config: &Config, progress: &Progress) -> Result<Vec<Address>> {
    let root = dunce::canonicalize(root).map_err(|cause| Error::io("open", root, &cause))?;
    let Some(parent) = root.parent() else { return Ok(Vec::new()) };
    let mut found = Vec::from_iter(location::enclosing_folder(parent).map(|outer| outer.root));
    let listed = Store::new(parent, config).list("", progress, |entry| {
        let sibling = parent.join(&entry.name);
        if entry.kind != EntryKind::File && location::is_table(&sibling) {
            found.push(sibling.into());
        }
    });
    match listed {
        // A home folder's parent often may not be listed.
        Err(error) if error.kind != ErrorKind::Denied => Err(error),
        _ => Ok(found),
    }
}

impl Inventory {
    /// Withholds the files that another table reads, which takes reading the other tables' logs.
    pub fn withhold_for_clones(&mut self, neighbours: &Neighbours, progress: &Progress) -> Result<()> {
        self.neighbours = neighbours.clone();
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, item) in self.items.iter().enumerate().filter(|(_, item)| item.can_expire()) {
            by_name.entry(store::bare_name(&item.path)).or_default().push(at);
        }
        if by_name.is_empty() {
            return Ok(());
        }
        let quiet = progress.silent();
        let addresses = neighbours.of(&self.snapshot.table, &self.nested_tables, &quiet)?;
        progress.begin("Looking for clones", addresses.len() as u64);
        for address in addresses {
            match ExternalFiles::of(&address, &self.snapshot.table.store, neighbours.since, &quiet) {
                Ok(external) => self.withhold_for_clone(&address, &external, &by_name, &quiet)?,
                // The table's log is empty, or the table has just been deleted.
                Err(error) if error.kind == ErrorKind::Missing => {}
                // This failure may be temporary, and the table may turn out to be a clone.
                Err(error) if error.is_interruption() || error.kind == ErrorKind::Unavailable => {
                    return Err(error.context(format_args!("cannot tell whether {address} reads this table's files")));
                }
                Err(_) => self.unread_neighbours.push(address.to_string()),
            }
            progress.advance(1)?;
        }
        Ok(())
    }

    /// `by_name` has the positions of the items that could expire.
    fn withhold_for_clone(
        &mut self,
        address: &Address,
        external: &ExternalFiles,
        by_name: &HashMap<String, Vec<usize>>,
        progress: &Progress,
    ) -> Result<()> {
        let with_namesakes =
            external.files.iter().filter_map(|file| Some((file, by_name.get(&store::bare_name(&file.path))?)));
        let with_namesakes: Vec<(&ExternalFile, &Vec<usize>)> = with_namesakes.collect();
        if with_namesakes.is_empty() {
            return Ok(());
        }
        let paths = with_namesakes.iter().map(|(file, _)| &*file.path).collect_vec();
        let targets = self.snapshot.table.folder_listing(progress)?.targets(&paths)?;
        // A file that the clone has removed stays for the longer of the two retentions.
        let own_retention = self.snapshot.definition.file_retention().unwrap_or(0);
        let extra_retention = external.retention.saturating_sub(own_retention).max(0);
        let mut is_clone = false;
        for ((file, namesakes), target) in with_namesakes.into_iter().zip(targets) {
            for &at in namesakes {
                let item = &mut self.items[at];
                let is_meant = match &target {
                    PathTarget::Inside(path) => *path == item.path,
                    PathTarget::Outside => false,
                    // The clone may know this folder by another name, as through a mount.
                    PathTarget::Nowhere | PathTarget::OtherStorage => true,
                };
                if is_meant && file.until == i64::MAX {
                    is_clone = true;
                    item.role = Role::Withheld;
                    self.spark_would_delete.get_or_insert_with(|| item.path.clone());
                } else if is_meant {
                    item.last_used = item.last_used.max(file.until.saturating_add(extra_retention));
                }
            }
        }
        if is_clone {
            self.clones.push(address.to_string());
        }
        Ok(())
    }
}
