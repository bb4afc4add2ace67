//! Computes an aggregate at many versions while reading each file only once.
//!
//! Files that live through the same versions share a partial aggregate. The versions are halved again and again, and
//! a partial is merged in at the widest ranges that it spans. So nothing is ever subtracted.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use deltaglass_core::model::Schema;
use deltaglass_core::{Error, ErrorKind, Progress, Result, bail, catch_panic};
use deltaglass_table::{CommitIndex, FileId, Snapshot};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::aggregation::Aggregation;
use super::logged::LoggedCounts;
use super::partial::{Accumulators, Partial};
use crate::rows::pieces::{self, Piece};
use crate::rows::scan::Scan;

/// A file group ends at either limit. If a later commit removes one of its files, the whole group is read again.
const GROUP_FILES: usize = 64;
const GROUP_BYTES: u64 = 4 << 20;
/// Each core reads this many file groups between two answers.
const READ_AHEAD: usize = 4;
/// This many file groups are announced for prefetching at a time.
const PREFETCHED_GROUPS: usize = 128;
const MAX_HELD_BYTES: usize = 256 << 20;

type Outcome = Result<Arc<Partial>>;
pub type Answers<'a> = &'a mut dyn FnMut(CommitIndex, Result<RecordBatch>) -> Result<()>;

struct FileGroup {
    files: Vec<FileId>,
    /// The positions in `commit_indexes` of the versions that have these files.
    span: Range<usize>,
    partial: Option<Outcome>,
}

/// Merges partial aggregates over a run of versions that store the query's columns alike.
pub struct Merger {
    pub aggregation: Aggregation,
    pub schema: Arc<Schema>,
    /// The file groups of the last commit, which are reused when the table grows.
    kept: Vec<FileGroup>,
    pub files_read: u64,
}

struct Run<'a> {
    aggregation: &'a Aggregation,
    scan: Scan,
    logged: LoggedCounts,
    commit_indexes: &'a [CommitIndex],
    /// The file groups, sorted by their first commit.
    groups: Vec<FileGroup>,
    /// The number of file groups that have been read.
    ready: usize,
    /// Maps the end of a span to the file groups that are not needed from there on.
    ending: HashMap<usize, Vec<usize>>,
    held_bytes: usize,
    files_read: u64,
    progress: &'a Progress,
}

impl Merger {
    pub fn new(aggregation: Aggregation, schema: Arc<Schema>) -> Self {
        Self { aggregation, schema, kept: Vec::new(), files_read: 0 }
    }

    /// Answers for each of the ascending commits, up to `last`. `OverLimit` says that merging does not pay.
    pub fn run(
        &mut self,
        last: &Snapshot,
        commit_indexes: &[CommitIndex],
        progress: &Progress,
        answers: Answers<'_>,
    ) -> Result<()> {
        let table = &last.table;
        let position_of = |wanted: CommitIndex| commit_indexes.partition_point(|&commit_index| commit_index < wanted);
        let span_of = |id: FileId| {
            let life = table.index.lives[id];
            position_of(life.born())..life.died().map_or(commit_indexes.len(), position_of)
        };
        let mut groups = std::mem::take(&mut self.kept);
        groups.retain(|group| group.files.iter().map(|&id| span_of(id)).all_equal());
        for group in &mut groups {
            group.span = span_of(group.files[0]);
        }
        groups.retain(|group| !group.span.is_empty());
        let known: HashSet<FileId> = groups.iter().flat_map(|group| group.files.iter().copied()).collect();
        let files = FileId::FIRST.until(table.index.files.end());
        let mut files = files.filter(|id| !known.contains(id) && !span_of(*id).is_empty()).collect_vec();

        let mut scan = Scan {
            snapshot: last.clone(),
            schema: self.schema.clone(),
            columns: self.aggregation.columns.clone(),
            filter: self.aggregation.filter.clone(),
            gives_positions: false,
            gives_views: false,
            batch_rows: usize::MAX,
            progress: progress.silent(),
        };
        if let Some(filter) = &scan.filter {
            files = filter.skip(table, &scan.schema, files, progress)?.kept;
        }
        scan.filter.take_if(|filter| filter.is_settled_by_partitions(&scan.schema));
        let logged = LoggedCounts::of(&self.aggregation, &scan, &files, progress)?;
        files.sort_by_key(|&id| (span_of(id).start, span_of(id).end));
        for (span, files) in &files.into_iter().chunk_by(|&id| span_of(id)) {
            groups.extend(file_groups(last, files).into_iter().map(|files| FileGroup {
                files,
                span: span.clone(),
                partial: None,
            }));
        }
        groups.sort_by_key(|group| group.span.start);

        progress.begin("Reading files", groups.len() as u64);
        let ending = groups.iter().enumerate().map(|(at, group)| (group.span.end, at)).into_group_map();
        let mut run = Run {
            aggregation: &self.aggregation,
            scan,
            logged,
            commit_indexes,
            ending: ending.into_iter().filter(|(end, _)| *end < commit_indexes.len()).collect(),
            groups,
            ready: 0,
            held_bytes: 0,
            files_read: 0,
            progress,
        };
        run.halve(0..commit_indexes.len(), Ok(Arc::default()), &Vec::from_iter(0..run.groups.len()), answers)?;
        self.files_read += run.files_read;
        self.kept = run.groups.into_iter().filter(|group| matches!(group.partial, Some(Ok(_)))).collect();
        Ok(())
    }
}

fn file_groups(snapshot: &Snapshot, files: impl Iterator<Item = FileId>) -> Vec<Vec<FileId>> {
    let mut groups: Vec<Vec<FileId>> = Vec::new();
    let mut bytes = 0_u64;
    for id in files {
        match groups.last_mut() {
            Some(last) if last.len() < GROUP_FILES && bytes < GROUP_BYTES => last.push(id),
            _ => {
                groups.push(vec![id]);
                bytes = 0;
            }
        }
        bytes = bytes.saturating_add(snapshot.file(id).size);
    }
    groups
}

/// Passes on an error that ends the run. Any other belongs to the versions that it touches.
fn unless_fatal<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.is_interruption() => Err(error),
        Err(error @ Error { kind: ErrorKind::OverLimit | ErrorKind::OutOfMemory | ErrorKind::Internal, .. }) => {
            Err(error)
        }
        outcome => Ok(outcome),
    }
}

impl<'a> Run<'a> {
    /// `above` holds the file groups that span a wider range. `touching` are the others that overlap this one.
    fn halve(&mut self, range: Range<usize>, above: Outcome, touching: &[usize], answers: Answers<'_>) -> Result<()> {
        self.read_up_to(range.start)?;
        let spans = |&at: &usize| self.groups[at].span.start <= range.start && range.end <= self.groups[at].span.end;
        let (spanning, partly): (Vec<usize>, Vec<usize>) = touching.iter().copied().partition(spans);
        if range.len() == 1 {
            let answer = catch_panic(|| self.merged(&above, &spanning)?.into_answer());
            for at in self.ending.remove(&range.end).unwrap_or_default() {
                self.held_bytes -= bytes_of(&self.groups[at].partial.take());
            }
            return answers(self.commit_indexes[range.start], unless_fatal(answer)?);
        }
        let mut merged = above;
        if !spanning.is_empty() {
            merged = unless_fatal(catch_panic(|| self.merged(&merged, &spanning)?.into_partial().map(Arc::new)))?;
        }
        let middle = range.start.midpoint(range.end);
        for half in [range.start..middle, middle..range.end] {
            let overlaps = |&at: &usize| self.groups[at].span.start < half.end && half.start < self.groups[at].span.end;
            let touching = partly.iter().copied().filter(overlaps).collect_vec();
            self.halve(half, merged.clone(), &touching, answers)?;
        }
        Ok(())
    }

    fn merged(&self, above: &Outcome, groups: &[usize]) -> Result<Accumulators<'a>> {
        self.progress.check()?;
        let mut accumulators = Accumulators::new(self.aggregation)?;
        for outcome in [above].into_iter().chain(groups.iter().flat_map(|&at| &self.groups[at].partial)) {
            accumulators.merge(&*outcome.clone()?)?;
        }
        Ok(accumulators)
    }

    /// Reads every file group that starts at or before `position`, and a few more.
    fn read_up_to(&mut self, position: usize) -> Result<()> {
        while self.groups.get(self.ready).is_some_and(|group| group.span.start <= position) {
            let next = self.ready..self.groups.len().min(self.ready + READ_AHEAD * rayon::current_num_threads());
            let coming =
                self.groups[self.ready..].iter().filter(|group| group.partial.is_none()).take(PREFETCHED_GROUPS);
            let files = coming.flat_map(|group| &group.files).filter(|&&id| !self.logged.has(id));
            self.scan.snapshot.table.expect(files.copied(), &self.scan.progress);
            let read = |group: &FileGroup| match &group.partial {
                Some(known) => Ok(known.clone()),
                None => unless_fatal(catch_panic(|| self.read(&group.files).map(Arc::new))),
            };
            let partials: Vec<Outcome> = self.groups[next.clone()].par_iter().map(read).collect::<Result<_>>()?;
            for (group, partial) in self.groups[next.clone()].iter_mut().zip(partials) {
                if group.partial.is_none() {
                    self.files_read += group.files.iter().filter(|&&id| !self.logged.has(id)).count() as u64;
                }
                group.partial = Some(partial);
                self.held_bytes += bytes_of(&group.partial);
            }
            if self.held_bytes > MAX_HELD_BYTES {
                bail!(OverLimit, "the measure is too large to keep for each file.");
            }
            self.progress.advance(next.len() as u64)?;
            self.ready = next.end;
        }
        Ok(())
    }

    fn read(&self, files: &[FileId]) -> Result<Partial> {
        let unknown = files.iter().copied().filter(|&id| !self.logged.has(id)).collect_vec();
        let pieces = pieces::of_files(&self.scan.snapshot, &unknown);
        let morsels = pieces::morsels(&self.scan.snapshot, &pieces);
        let mut partials: Vec<Partial> =
            morsels.into_par_iter().map(|morsel| self.read_pieces(&pieces[morsel])).collect::<Result<_>>()?;
        partials.push(self.logged.partial(self.aggregation, &self.scan, files)?);
        let mut accumulators = Accumulators::new(self.aggregation)?;
        for partial in &partials {
            accumulators.merge(partial)?;
        }
        accumulators.into_partial()
    }

    fn read_pieces(&self, pieces: &[Piece]) -> Result<Partial> {
        let mut accumulators = Accumulators::new(self.aggregation)?;
        for piece in pieces {
            for batch in self.scan.read(piece)? {
                accumulators.add_rows(&batch?)?;
            }
        }
        accumulators.into_partial()
    }
}

fn bytes_of(partial: &Option<Outcome>) -> usize {
    partial.iter().flatten().map(|partial| partial.bytes()).sum()
}
