//! Replays commits into an [`Index`].

use std::hash::BuildHasher;
use std::ops::ControlFlow;
use std::sync::Arc;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashSet, HashTable};
use rayon::prelude::*;

use super::actions::{Actions, DataFile, Partition};
use super::checkpoint::{self, Detail};
use super::index::{Commit, Effect, Index, Life, Totals};
use super::names::{Parts, commit_path};
use super::{clock, lines};
use crate::delta::definition::Definition;
use crate::delta::store::{Stat, Store};
use crate::delta::{Error, Progress, Result, Version, error};
use crate::words;

/// Commits are parsed in parallel while the window before them is replayed. A window holds about this much.
const WINDOW_BYTES: u64 = 2 << 20;
const WINDOW_COMMITS: usize = 512;

type Checkpoint = Result<(Parts, Actions), Arc<Error>>;

pub struct CommitFile {
    pub stat: Stat,
    pub actions: Result<Actions>,
}

impl CommitFile {
    pub fn read(store: &Store, version: Version) -> Self {
        let path = commit_path(version);
        let mut actions = Actions::default();
        let read = lines::each_line(store, &path, 0, |offset, line| {
            actions.push(line, Some(offset)).map(ControlFlow::Continue)
        });
        match read {
            Ok(stat) if stat.size > 0 => Self { stat, actions: Ok(actions) },
            Ok(stat) => Self { stat, actions: Err(Error::damaged(&store.locate(&path), "it is empty")) },
            Err(error) => Self { stat: store.stat(&path).ok().flatten().unwrap_or_default(), actions: Err(error) },
        }
    }
}

/// What replay needs beyond the index. The newest index keeps it, so that the next commit costs little.
#[derive(Default)]
pub struct Lookup {
    hasher: DefaultHashBuilder,
    /// The live files, as path hash and file id.
    live: HashTable<(u64, u32)>,
    partitions: HashSet<Arc<Partition>>,
}

pub struct Builder<'a> {
    store: &'a Store,
    progress: &'a Progress,
    index: Index,
    lookup: Lookup,
    totals: Totals,
    first_new: usize,
}

impl<'a> Builder<'a> {
    pub fn resume(store: &'a Store, index: Index, lookup: Option<Lookup>, progress: &'a Progress) -> Self {
        let lookup = lookup.unwrap_or_else(|| {
            let mut lookup = Lookup::default();
            for id in index.commits.len().checked_sub(1).into_iter().flat_map(|last| index.live(last)) {
                let hash = lookup.hasher.hash_one(&*index.files[id].path);
                lookup.live.insert_unique(hash, (hash, id as u32), |entry| entry.0);
            }
            lookup
        });
        let totals = index.commits.last().map(|commit| commit.totals).unwrap_or_default();
        Self { store, progress, first_new: index.commits.len(), index, lookup, totals }
    }

    pub fn finish(mut self) -> (Index, Lookup) {
        clock::settle(&mut self.index.commits, self.first_new);
        (self.index, self.lookup)
    }

    /// Reads and replays versions, each with whether it has a commit file.
    pub fn replay(&mut self, versions: &[(Version, bool)]) -> Result<()> {
        let (store, progress) = (self.store, self.progress);
        let parse = |window: &[(Version, bool)]| -> Result<Vec<_>> {
            let read = |&(version, has_commit): &(Version, bool)| {
                progress.advance(1)?;
                Ok((version, has_commit.then(|| CommitFile::read(store, version))))
            };
            window.par_iter().map(read).collect()
        };
        let fewest = 2 * rayon::current_num_threads();
        let (mut parsed, mut rest) = (Vec::<(Version, Option<CommitFile>)>::new(), versions);
        while !(parsed.is_empty() && rest.is_empty()) {
            let largest = parsed.iter().filter_map(|(_, file)| Some(file.as_ref()?.stat.size)).max();
            let fitting = largest.map_or(0, |size| (WINDOW_BYTES / size.max(1)) as usize);
            let window;
            (window, rest) = rest.split_at(fitting.min(WINDOW_COMMITS).max(fewest).min(rest.len()));
            let (replayed, next) = rayon::join(
                || parsed.into_iter().try_for_each(|(version, file)| self.push(version, file)),
                || parse(window),
            );
            replayed?;
            parsed = next?;
        }
        Ok(())
    }

    pub fn push(&mut self, version: Version, file: Option<CommitFile>) -> Result<()> {
        let mut stat = file.as_ref().map(|file| file.stat);
        if file.as_ref().is_some_and(|file| file.actions.is_err()) {
            self.index.unread.push((commit_path(version), stat.filter(|stat| *stat != Stat::default())));
        }
        let mut actions = file.map(|file| file.actions.map_err(|error| self.fault(version, error)));
        let info = actions.as_mut().and_then(|actions| actions.as_mut().ok()?.info.take()).map(Arc::new);
        let mut effect = actions.as_ref().and_then(|actions| actions.as_ref().ok()).map(effect_of);

        let inherited = self.inherited(version);
        let mut definition = match actions {
            Some(Ok(actions)) => {
                let definition = inherited.and_then(|before| self.define(version, before, &actions));
                let definition = definition.and_then(|definition| self.confirm(version, definition));
                let unlogged_bytes = self.apply(actions, definition.is_ok());
                if let Some(effect) = &mut effect {
                    effect.removed_bytes = effect.removed_bytes.saturating_add(unlogged_bytes);
                }
                definition
            }
            Some(Err(damage)) => Err(damage),
            None => Err(Arc::new(error!(Missing, "its commit file is missing."))),
        };

        let mut rebuilt_from = None;
        if definition.is_err() {
            self.close_all();
            match self.read_checkpoint(version)? {
                Some(Ok((parts, actions))) => {
                    definition = self.define(version, None, &actions);
                    self.apply(actions, true);
                    stat = stat.or(self.store.stat(&parts[0])?);
                    rebuilt_from = Some(Arc::new(parts));
                }
                Some(Err(damage)) => definition = Err(damage),
                None => {}
            }
        }
        // Without a commit file or a usable checkpoint, nothing is known about the version.
        if let Some(file) = stat {
            let (totals, files_end) = (self.totals, self.index.files.len());
            let commit = Commit { version, time: 0, file, info, effect, definition, totals, rebuilt_from, files_end };
            self.index.commits.push(commit);
        }
        Ok(())
    }

    fn fault(&mut self, version: Version, error: Error) -> Arc<Error> {
        let error = Arc::new(error);
        self.index.faults.push((version, error.clone()));
        error
    }

    /// The definition that a commit builds on: none for version 0.
    fn inherited(&mut self, version: Version) -> Result<Option<Arc<Definition>>, Arc<Error>> {
        match self.index.commits.last() {
            None if version == 0 => Ok(None),
            None => Err(self.index.faults.last().map(|(_, damage)| damage.clone()).unwrap_or_else(|| {
                Arc::new(error!(
                    Missing,
                    "the log before version {version} is gone, and no checkpoint stands in for it."
                ))
            })),
            Some(last) if last.version + 1 == version => last.definition.clone().map(Some),
            Some(last) => {
                let (first, gone) = (last.version + 1, version - last.version - 1);
                let file = self.store.locate(&commit_path(first));
                let others = if gone > 1 {
                    format!(", with {} after it", words::count(gone - 1, "commit"))
                } else {
                    String::new()
                };
                let gap = error!(Missing, "the log has a gap: {} is missing{others}.", file.display());
                Err(self.fault(first, gap.with_hint("Restore it from a backup.")))
            }
        }
    }

    fn define(
        &mut self,
        version: Version,
        before: Option<Arc<Definition>>,
        actions: &Actions,
    ) -> Result<Arc<Definition>, Arc<Error>> {
        if let (Some(before), None, None) = (&before, &actions.metadata, &actions.protocol) {
            return Ok(before.clone());
        }
        let metadata = actions.metadata.as_ref().or(before.as_ref().map(|before| &before.metadata));
        let protocol = actions.protocol.as_ref().or(before.as_ref().map(|before| &before.protocol));
        match (metadata, protocol) {
            (Some(metadata), Some(protocol)) => Ok(Arc::new(Definition::new(metadata.clone(), protocol.clone()))),
            _ => {
                let path = self.store.locate(&commit_path(version));
                Err(self.fault(version, Error::damaged(&path, "the first commit lacks a metaData or protocol action")))
            }
        }
    }

    /// Other readers start from the newest checkpoint, so where it and the commits disagree, it is the table.
    fn confirm(&self, version: Version, replayed: Arc<Definition>) -> Result<Arc<Definition>, Arc<Error>> {
        match self.index.checkpoints.whole.last_key_value().filter(|(newest, _)| **newest == version) {
            Some((_, all)) if checkpoint::contradicts(self.store, &all[0], &replayed.metadata, self.progress) => {
                Err(Arc::new(error!(Corrupt, "its checkpoint contradicts the commits.")))
            }
            _ => Ok(replayed),
        }
    }

    /// The first usable checkpoint of a version, or the damage in the last one tried.
    fn read_checkpoint(&mut self, version: Version) -> Result<Option<Checkpoint>> {
        let mut outcome = None;
        for parts in self.index.checkpoints.whole.get(&version).cloned().unwrap_or_default() {
            let read = checkpoint::read(self.store, &parts, Detail::Brief, self.progress, |_, _| {});
            self.progress.check()?;
            match read {
                Ok(actions) => return Ok(Some(Ok((parts, actions)))),
                Err(damage) => {
                    for path in parts {
                        let stat = self.store.stat(&path).unwrap_or_default();
                        self.index.unread.push((path, stat));
                    }
                    outcome = Some(Err(self.fault(version, damage)));
                }
            }
        }
        Ok(outcome)
    }

    /// Returns the bytes of removed files whose `remove` gave no size.
    fn apply(&mut self, actions: Actions, can_rebuild: bool) -> u64 {
        let step = self.index.commits.len();
        let mut unlogged_bytes = 0_u64;
        // Actions within a commit have no order, so removes go first.
        for removal in actions.removes {
            let (files, hash) = (&self.index.files, self.lookup.hasher.hash_one(&*removal.path));
            let is_named = |&(_, id): &(u64, u32)| {
                let file = &files[id as usize];
                file.path == removal.path && file.vector == removal.vector
            };
            if let Ok(entry) = self.lookup.live.find_entry(hash, is_named) {
                let ((_, id), _) = entry.remove();
                if removal.size.is_none() {
                    unlogged_bytes = unlogged_bytes.saturating_add(files[id as usize].size);
                }
                self.close(id);
            }
            self.index.removals.push((step, removal));
        }
        if can_rebuild {
            self.lookup.live.reserve(actions.adds.len(), |entry| entry.0);
            actions.adds.into_iter().for_each(|file| self.open(file));
        }
        actions.change_files.into_iter().for_each(|file| self.index.change_files.push((step, file)));
        actions.transactions.into_iter().for_each(|transaction| self.index.transactions.push((step, transaction)));
        actions.domains.into_iter().for_each(|domain| self.index.domains.push((step, domain)));
        unlogged_bytes
    }

    fn open(&mut self, mut file: DataFile) {
        let files = &self.index.files;
        if !files.last().is_some_and(|last| Arc::ptr_eq(&last.partition, &file.partition)) {
            file.partition = self.lookup.partitions.get_or_insert(file.partition).clone();
        }
        let entry = (self.lookup.hasher.hash_one(&*file.path), files.len() as u32);
        let same_path = |known: &(u64, u32)| known.0 == entry.0 && files[known.1 as usize].path == file.path;
        match self.lookup.live.entry(entry.0, same_path, |known| known.0) {
            Entry::Occupied(mut known) => {
                let (_, replaced) = std::mem::replace(known.get_mut(), entry);
                self.close(replaced);
            }
            Entry::Vacant(free) => drop(free.insert(entry)),
        }
        self.totals.add(&file);
        self.index.lives.push(Life { born: self.index.commits.len() as u32, died: Life::STILL_LIVE });
        self.index.files.push(file);
    }

    fn close(&mut self, id: u32) {
        self.index.lives[id as usize].died = self.index.commits.len() as u32;
        self.totals.remove(&self.index.files[id as usize]);
    }

    fn close_all(&mut self) {
        std::mem::take(&mut self.lookup.live).into_iter().for_each(|(_, id)| self.close(id));
    }
}

fn effect_of(actions: &Actions) -> Effect {
    Effect {
        adds: actions.adds.len() as u64,
        removes: actions.removes.len() as u64,
        added_bytes: actions.adds.iter().map(|file| file.size).fold(0, u64::saturating_add),
        removed_bytes: actions.removes.iter().filter_map(|removal| removal.size).fold(0, u64::saturating_add),
        adds_data: actions.adds_data,
        removes_data: actions.removes_data,
        sets_metadata: actions.metadata.is_some(),
        sets_protocol: actions.protocol.is_some(),
    }
}
