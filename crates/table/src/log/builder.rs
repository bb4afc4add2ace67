//! Replays commits into an [`Index`].

use std::hash::BuildHasher;
use std::sync::Arc;

use deltaglass_core::model::{Definition, Partition};
use deltaglass_core::{Error, Progress, Remedy, Result, Version, error, uninterrupted, words};
use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashSet, HashTable};
use rayon::prelude::*;

use super::actions::{Actions, CommitInfo, DataFile};
use super::checkpoint::{self, Columns};
use super::chunked::Chunked;
use super::commit_file::CommitFile;
use super::index::{ActionSummary, Commit, Index, LiveRange, Totals};
use super::names::{ListedVersion, Parts, commit_path};
use super::{CommitIndex, FileId, clock};
use crate::Store;
use crate::store::Stat;

/// Commits are parsed in parallel while the window before them is replayed. A window holds about this much.
const WINDOW_BYTES: u64 = 2 << 20;
const WINDOW_COMMITS: usize = 512;

struct ReadCheckpoint {
    parts: Parts,
    actions: Actions,
}

/// `file` is `None` for a version that has only a checkpoint.
struct ParsedVersion {
    version: Version,
    file: Option<CommitFile>,
}

#[derive(Clone, Copy)]
struct LiveFile {
    path_hash: u64,
    id: FileId,
}

/// The hash tables that replay needs. The newest index keeps them, so that the next commit costs little.
#[derive(Default)]
pub struct ReplayState {
    hasher: DefaultHashBuilder,
    live: HashTable<LiveFile>,
    partitions: HashSet<Arc<Partition>>,
}

impl ReplayState {
    fn of(index: &Index) -> Self {
        let mut lookup = Self::default();
        let Some(last) = index.commits.end().previous() else { return lookup };
        for id in index.live(last) {
            let path_hash = lookup.hasher.hash_one(&*index.files[id].path);
            lookup.live.insert_unique(path_hash, LiveFile { path_hash, id }, |live| live.path_hash);
        }
        lookup
    }
}

pub struct Builder<'a> {
    store: &'a Store,
    progress: &'a Progress,
    index: Index,
    lookup: ReplayState,
    totals: Totals,
    first_new: CommitIndex,
}

impl<'a> Builder<'a> {
    pub fn resume(store: &'a Store, index: Index, lookup: Option<ReplayState>, progress: &'a Progress) -> Self {
        let lookup = lookup.unwrap_or_else(|| ReplayState::of(&index));
        let totals = index.commits.last().map(|commit| commit.totals).unwrap_or_default();
        Self { store, progress, first_new: index.commits.end(), index, lookup, totals }
    }

    pub fn finish(mut self) -> (Index, ReplayState) {
        clock::assign_times(&mut self.index.commits, self.first_new, self.store.now());
        (self.index, self.lookup)
    }

    pub fn replay(&mut self, versions: &[ListedVersion]) -> Result<()> {
        let store = self.store;
        let progress = self.progress;
        let read = |listed: &ListedVersion| -> Result<ParsedVersion> {
            progress.advance(1)?;
            let file = listed.has_commit.then(|| CommitFile::read(store, listed.version, progress)).transpose()?;
            Ok(ParsedVersion { version: listed.version, file })
        };
        store.expect_log(versions.iter().flat_map(|listed| self.files_of(listed, versions[0].version)), progress);
        let mut parsed = Vec::new();
        let mut rest = versions;
        while !parsed.is_empty() || !rest.is_empty() {
            let (window, later) = rest.split_at(window_length(&parsed).min(rest.len()));
            rest = later;
            let replay = || parsed.into_iter().try_for_each(|ParsedVersion { version, file }| self.push(version, file));
            let (replayed, next) = rayon::join(replay, || window.par_iter().map(read).collect::<Result<Vec<_>>>());
            replayed?;
            parsed = next?;
        }
        Ok(())
    }

    /// Returns the log files that replaying a version reads, if the log is sound.
    fn files_of(&self, &ListedVersion { version, has_commit }: &ListedVersion, first: Version) -> Vec<String> {
        let mut files = Vec::from_iter(has_commit.then(|| commit_path(version)));
        let checkpoints = &self.index.checkpoints.whole;
        if version == first || checkpoints.keys().next_back() == Some(&version) {
            files.extend(checkpoints.get(&version).into_iter().flat_map(|all| all[0].clone()));
        }
        files
    }

    pub fn push(&mut self, version: Version, file: Option<CommitFile>) -> Result<()> {
        let mut stat = file.as_ref().map(|file| file.stat);
        let mut actions = file.map(|file| self.actions_of(version, file));
        let mut info = None;
        let mut effect = None;
        if let Some(Ok(actions)) = &mut actions {
            info = actions.info.take().map(Arc::new);
            effect = Some(ActionSummary::of(actions));
        }

        let inherited = self.inherited(version);
        let mut definition = match actions {
            Some(Ok(actions)) => {
                let definition = inherited.and_then(|before| self.define(version, before, &actions));
                let definition = match definition {
                    Ok(replayed) if self.is_contradicted(version, &replayed)? => {
                        Err(Arc::new(error!(Corrupt, "its checkpoint contradicts the commits.")))
                    }
                    definition => definition,
                };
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
                Some(Ok(ReadCheckpoint { parts, actions })) => {
                    definition = self.define(version, None, &actions);
                    self.apply(actions, true);
                    if stat.is_none() {
                        stat = self.store.stat(&parts[0], self.progress)?;
                    }
                    rebuilt_from = Some(Arc::new(parts));
                }
                Some(Err(damage)) => definition = Err(damage),
                None => {}
            }
        }
        if let (Some(info), Ok(_)) = (&info, &definition) {
            self.accept_losses(info);
        }
        // Without a commit file or a usable checkpoint, nothing is known about the version.
        if let Some(file) = stat {
            let totals = self.totals;
            let files_end = self.index.files.end();
            let commit = Commit {
                version,
                time: 0,
                has_fast_clock: false,
                file,
                info,
                effect,
                definition,
                totals,
                rebuilt_from,
                files_end,
            };
            self.index.commits.push(commit);
        }
        Ok(())
    }

    /// Records a fault if the commit file could not be read.
    fn actions_of(&mut self, version: Version, file: CommitFile) -> Result<Actions, Arc<Error>> {
        file.actions.map_err(|error| {
            let stat = if file.stat == Stat::default() { None } else { Some(file.stat) };
            self.index.unread.push((commit_path(version), stat));
            self.fault(version, error)
        })
    }

    /// Versions that a repair or a clone has given up on are no fault of a table that can be rebuilt after them.
    fn accept_losses(&mut self, info: &CommitInfo) {
        if self.index.faults.is_empty() {
            return;
        }
        let lost = info.lost_versions();
        let mut faults = Chunked::default();
        for fault in self.index.faults.iter().filter(|(version, _)| !lost.iter().any(|run| run.contains(version))) {
            faults.push(fault.clone());
        }
        self.index.faults = faults;
    }

    fn fault(&mut self, version: Version, error: Error) -> Arc<Error> {
        let error = Arc::new(error);
        self.index.faults.push((version, error.clone()));
        error
    }

    /// Returns the definition that a commit builds on, or `None` for version 0.
    fn inherited(&mut self, version: Version) -> Result<Option<Arc<Definition>>, Arc<Error>> {
        match self.index.commits.last() {
            None if version == 0 => Ok(None),
            None if let Some((_, damage)) = self.index.faults.last() => Err(damage.clone()),
            None => {
                let error =
                    error!(Missing, "the log before version {version} is gone, and no checkpoint stands in for it.");
                Err(Arc::new(error))
            }
            Some(last) if last.version + 1 == version => last.definition.clone().map(Some),
            Some(last) => {
                let first = last.version + 1;
                let gone = version - last.version - 1;
                let file = self.store.locate(&commit_path(first));
                let others = if gone > 1 {
                    format!(", with {} after it", words::count(gone - 1, "commit"))
                } else {
                    String::new()
                };
                let gap = error!(Missing, "the log has a gap: {file} is missing{others}.");
                Err(self.fault(
                    first,
                    gap.with_hint("Put it back from a backup, or repair the table.").with_remedy(Remedy::Repair),
                ))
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
                Err(self.fault(version, Error::damaged(path, "the first commit lacks a metaData or protocol action")))
            }
        }
    }

    /// Other readers start from the newest checkpoint, so where it and the commits disagree, it is the table.
    fn is_contradicted(&self, version: Version, replayed: &Definition) -> Result<bool> {
        match self.index.checkpoints.whole.last_key_value().filter(|(newest, _)| **newest == version) {
            Some((_, all)) => checkpoint::contradicts(self.store, &all[0], &replayed.metadata, self.progress),
            None => Ok(false),
        }
    }

    /// Returns the first usable checkpoint of a version, or the damage in the last one tried.
    fn read_checkpoint(&mut self, version: Version) -> Result<Option<Result<ReadCheckpoint, Arc<Error>>>> {
        let mut outcome = None;
        for parts in self.index.checkpoints.whole.get(&version).cloned().unwrap_or_default() {
            let read = checkpoint::read(self.store, &parts, Columns::ForIndex, self.progress);
            self.progress.check()?;
            match uninterrupted(read)? {
                Ok(actions) => return Ok(Some(Ok(ReadCheckpoint { parts, actions }))),
                Err(damage) => {
                    for path in parts {
                        let stat = uninterrupted(self.store.stat(&path, self.progress))?.unwrap_or_default();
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
        let commit_index = self.index.commits.end();
        let mut unlogged_bytes = 0_u64;
        // Actions within a commit have no order, so removes go first.
        for removal in actions.removes {
            let files = &self.index.files;
            let hash = self.lookup.hasher.hash_one(&*removal.path);
            let is_named = |live: &LiveFile| {
                let file = &files[live.id];
                file.path == removal.path && file.vector == removal.vector
            };
            if let Ok(entry) = self.lookup.live.find_entry(hash, is_named) {
                let (LiveFile { id, .. }, _) = entry.remove();
                if removal.size.is_none() {
                    unlogged_bytes = unlogged_bytes.saturating_add(files[id].size);
                }
                self.close(id);
            }
            self.index.removals.push((commit_index, removal));
        }
        if can_rebuild {
            self.lookup.live.reserve(actions.adds.len(), |live| live.path_hash);
            for file in actions.adds {
                self.open(file);
            }
        }
        for file in actions.change_files {
            self.index.change_files.push((commit_index, file));
        }
        for transaction in actions.transactions {
            self.index.transactions.push((commit_index, transaction));
        }
        for domain in actions.domains {
            self.index.domains.push((commit_index, domain));
        }
        unlogged_bytes
    }

    fn open(&mut self, mut file: DataFile) {
        let files = &self.index.files;
        if !files.last().is_some_and(|last| Arc::ptr_eq(&last.partition, &file.partition)) {
            file.partition = self.lookup.partitions.get_or_insert(file.partition).clone();
        }
        let path_hash = self.lookup.hasher.hash_one(&*file.path);
        let live = LiveFile { path_hash, id: files.end() };
        let same_path = |known: &LiveFile| known.path_hash == path_hash && files[known.id].path == file.path;
        match self.lookup.live.entry(path_hash, same_path, |known| known.path_hash) {
            Entry::Occupied(mut known) => {
                let replaced = std::mem::replace(known.get_mut(), live);
                self.close(replaced.id);
            }
            Entry::Vacant(free) => {
                free.insert(live);
            }
        }
        self.totals.add(&file);
        self.index.lives.push(LiveRange::starting_at(self.index.commits.end()));
        self.index.files.push(file);
    }

    fn close(&mut self, id: FileId) {
        self.index.lives[id].end_at(self.index.commits.end());
        self.totals.remove(&self.index.files[id]);
    }

    fn close_all(&mut self) {
        for live in std::mem::take(&mut self.lookup.live) {
            self.close(live.id);
        }
    }
}

/// Chooses how many commits to parse next, from the size of the last ones.
fn window_length(last: &[ParsedVersion]) -> usize {
    let largest = last.iter().filter_map(|parsed| Some(parsed.file.as_ref()?.stat.size)).max();
    let fitting = largest.map_or(0, |size| (WINDOW_BYTES / size.max(1)) as usize);
    fitting.min(WINDOW_COMMITS).max(2 * rayon::current_num_threads())
}
