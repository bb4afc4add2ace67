//! The files that a table reads outside its own folder, as a shallow clone does.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use deltaglass_core::{ErrorKind, Progress, Result, Version};
use deltaglass_table::log::actions::Actions;
use deltaglass_table::log::commit_file::CommitFile;
use deltaglass_table::log::lines;
use deltaglass_table::log::names::commit_path;
use deltaglass_table::store::{self, Stat};
use deltaglass_table::{Address, DataFile, Store, Table};
use hashbrown::HashMap;
use parking_lot::Mutex;

/// Each table of a folder asks about all the others, so this cache keeps a log from being read once per table.
static CACHE: LazyLock<Mutex<HashMap<Address, CacheEntry>>> = LazyLock::new(Mutex::default);

pub struct ExternalFile {
    /// An absolute path or a URL.
    pub path: String,
    /// The last time at which a version of the referring table needed the file.
    pub until: i64,
}

#[derive(Default)]
pub struct ExternalFiles {
    pub files: Vec<ExternalFile>,
    /// The time for which the referring table keeps a removed file for time travel.
    pub retention: i64,
}

/// A table's external files, and the commit up to which its log was read.
#[derive(Clone)]
struct CacheEntry {
    external: Arc<ExternalFiles>,
    began: Instant,
    version: Version,
    commit_file: Stat,
}

impl ExternalFiles {
    /// A local table is always checked anew. A remote one is skipped if it had no external files at or after `since`.
    pub fn of(address: &Address, own_store: &Store, since: Instant, progress: &Progress) -> Result<Arc<Self>> {
        let known = CACHE.lock().get(address).cloned();
        let current = match known {
            Some(known) if address.as_path().is_some() => {
                known.refreshed(&Store::new(address.clone(), &own_store.config), progress)?
            }
            known => known.filter(|known| known.external.files.is_empty() && known.began >= since),
        };
        let entry = match current {
            Some(entry) => entry,
            None => CacheEntry::of(own_store.of_neighbour(address, progress)?, progress)?,
        };
        CACHE.lock().insert(address.clone(), entry.clone());
        Ok(entry.external)
    }

    fn add(&mut self, store: &Store, file: &DataFile, until: i64) {
        for path in [Some(&*file.path), file.vector_path().as_deref()].into_iter().flatten() {
            if store::may_lead_out(path) {
                self.files.push(ExternalFile { path: store.locate(path).to_string(), until });
            }
        }
    }

    /// Adds every `add` that can be parsed from a commit, whatever is wrong with the log around it.
    fn salvage(&mut self, store: &Store, version: Version, progress: &Progress) -> Result<()> {
        let mut actions = Actions::default();
        let read = lines::each_line(store, &commit_path(version), 0, progress, |_, line| {
            let _ = actions.push(line, None);
            Ok(ControlFlow::Continue(()))
        });
        actions.adds.iter().for_each(|file| self.add(store, file, i64::MAX));
        match read {
            Err(error) if !matches!(error.kind, ErrorKind::Missing | ErrorKind::Corrupt) => Err(error),
            _ => Ok(()),
        }
    }
}

impl CacheEntry {
    fn of(store: Store, progress: &Progress) -> Result<Self> {
        let began = Instant::now();
        let table = Table::load(store, progress)?;
        let index = &table.index;
        let latest = table.commit(table.last_index());
        let retention = latest.definition.as_ref().ok().and_then(|table| table.file_retention().ok());
        // Until a damaged table is repaired, any of its files may still be needed.
        let is_sound = retention.is_some();
        let mut external = ExternalFiles { files: Vec::new(), retention: retention.unwrap_or(0) };
        for (file, life) in index.files.iter().zip(index.lives.iter()) {
            let died = life.died().filter(|_| is_sound);
            external.add(&table.store, file, died.map_or(i64::MAX, |commit_index| index.commits[commit_index].time));
        }
        for commit in index.commits.iter().filter(|commit| !is_sound && commit.definition.is_err()) {
            external.salvage(&table.store, commit.version, progress)?;
        }
        Ok(Self { external: external.into(), began, version: latest.version, commit_file: latest.file })
    }

    /// Returns `None` if the log must be read again. A table without external files can skip commits that add none.
    fn refreshed(mut self, store: &Store, progress: &Progress) -> Result<Option<Self>> {
        if store.stat(&commit_path(self.version), progress)? != Some(self.commit_file) {
            return Ok(None);
        }
        while store.stat(&commit_path(self.version + 1), progress)?.is_some() {
            let CommitFile { stat, actions: Ok(actions) } = CommitFile::read(store, self.version + 1, progress)? else {
                return Ok(None);
            };
            let mut new = ExternalFiles::default();
            actions.adds.iter().for_each(|file| new.add(store, file, i64::MAX));
            if !new.files.is_empty() || !self.external.files.is_empty() {
                return Ok(None);
            }
            self.version += 1;
            self.commit_file = stat;
        }
        Ok(Some(self))
    }
}
