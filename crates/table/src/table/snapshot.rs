//! A table at one version whose file list is known.

use std::collections::BTreeMap;
use std::sync::Arc;

use deltaglass_core::model::Zone;
use deltaglass_core::model::definition::CLUSTERING;
use deltaglass_core::model::{Definition, Schema};
use deltaglass_core::{Remedy, Result, Version, error};
use serde::Deserialize;
use serde_json::Value;

use crate::{Commit, CommitIndex, DataFile, FileId, Table, Totals};

#[derive(Clone)]
pub struct Snapshot {
    pub table: Arc<Table>,
    pub commit_index: CommitIndex,
    pub definition: Arc<Definition>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WriterPosition {
    /// The `version` of the writer's `txn` action.
    pub batch: i64,
    pub recorded_at: CommitIndex,
}

impl Snapshot {
    pub fn commit(&self) -> &Commit {
        self.table.commit(self.commit_index)
    }

    /// The zone in which SQL on these rows reads its times.
    pub fn time_zone(&self) -> Zone {
        self.table.store.config.time_zone()
    }

    pub fn version(&self) -> Version {
        self.commit().version
    }

    /// Returns the schema to read rows in. Fails if the rows may be stale, unless the user has accepted that.
    pub fn readable_schema(&self) -> Result<Arc<Schema>> {
        let schema = self.definition.readable_schema()?;
        let may_be_stale = self.definition.protocol.caveat().is_some() && self.table.caveat().is_some();
        if !may_be_stale || self.table.store.config.options().accept_stale.contains(&self.table.address()) {
            return Ok(schema);
        }
        let error = error!(
            Unsupported,
            "the rows of {} may be stale, since its folder need not hold its latest commits.",
            self.table.name(),
            hint = "Read it through the catalog or the engine that manages it."
        );
        Err(error.with_remedy(Remedy::AcceptStale(self.table.address().to_string())))
    }

    /// Returns the version before, if the log can rebuild it.
    pub fn parent(&self) -> Result<Option<Self>> {
        self.table.index.parent(self.commit_index).map(|commit_index| self.table.snapshot(commit_index)).transpose()
    }

    pub fn totals(&self) -> Totals {
        self.commit().totals
    }

    pub fn totals_of(&self, files: &[FileId]) -> Totals {
        Totals::of(files.iter().map(|&id| self.file(id)))
    }

    pub fn file_ids(&self) -> impl Iterator<Item = FileId> + Clone {
        self.table.index.live(self.commit_index)
    }

    pub fn file(&self, id: FileId) -> &DataFile {
        &self.table.index.files[id]
    }

    pub fn files(&self) -> impl Iterator<Item = &DataFile> + Clone {
        self.file_ids().map(|id| self.file(id))
    }

    pub fn domain(&self, name: &str) -> Option<&str> {
        let mut domains = self.table.index.domains.iter().rev();
        let (_, found) =
            domains.find(|(commit_index, domain)| *commit_index <= self.commit_index && domain.domain == name)?;
        if found.removed { None } else { found.configuration.as_deref() }
    }

    pub fn clustering_paths(&self) -> Vec<Vec<String>> {
        let domain: Value = serde_json::from_str(self.domain(CLUSTERING).unwrap_or_default()).unwrap_or_default();
        Vec::deserialize(&domain["clusteringColumns"]).unwrap_or_default()
    }

    /// Returns each streaming writer's last `txn`, by its `appId`.
    pub fn writers(&self) -> BTreeMap<&str, WriterPosition> {
        let mut writers = BTreeMap::new();
        for (commit_index, transaction) in self.table.index.transactions.iter() {
            if *commit_index > self.commit_index {
                break;
            }
            let position = WriterPosition { batch: transaction.version, recorded_at: *commit_index };
            writers.insert(&*transaction.app_id, position);
        }
        writers
    }
}
