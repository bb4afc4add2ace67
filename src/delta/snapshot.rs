//! A table at one version whose file list is known.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::definition::Definition;
use super::log::{Commit, DataFile, FileId, Step, Totals};
use super::{Table, Version};

#[derive(Clone)]
pub struct Snapshot {
    pub table: Arc<Table>,
    pub step: Step,
    pub definition: Arc<Definition>,
}

impl Snapshot {
    pub fn commit(&self) -> &Commit {
        self.table.commit(self.step)
    }

    pub fn version(&self) -> Version {
        self.commit().version
    }

    pub fn totals(&self) -> Totals {
        self.commit().totals
    }

    pub fn file_ids(&self) -> impl Iterator<Item = FileId> + Clone {
        self.table.index.live(self.step)
    }

    pub fn file(&self, id: FileId) -> &DataFile {
        &self.table.index.files[id]
    }

    pub fn files(&self) -> impl Iterator<Item = &DataFile> + Clone {
        self.file_ids().map(|id| self.file(id))
    }

    /// The configuration of a metadata domain, unless it has been removed.
    pub fn domain(&self, name: &str) -> Option<&str> {
        let mut domains = self.table.index.domains.iter().rev();
        let (_, found) = domains.find(|(step, domain)| *step <= self.step && domain.domain == name)?;
        found.configuration.as_deref().filter(|_| !found.removed)
    }

    /// Each streaming writer's last `txn` version, and the step that recorded it.
    pub fn writers(&self) -> BTreeMap<&str, (i64, Step)> {
        let seen = self.table.index.transactions.iter().take_while(|(step, _)| *step <= self.step);
        let mut writers = BTreeMap::new();
        writers.extend(seen.map(|(step, transaction)| (&*transaction.app_id, (transaction.version, *step))));
        writers
    }
}
