//! Gathers the figures of a table's loads, and judges them.

use std::cmp::Reverse;
use std::sync::Arc;

use deltaglass_core::{Progress, Result, Version, catch_panic, uninterrupted};
use deltaglass_query::analysis::commit_summary;
use deltaglass_table::{CommitIndex, Table};
use hashbrown::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use crate::figures::reading::{self, Entry};
use crate::figures::{Layout, logged};
use crate::load::Load;
use crate::rules::{RuleChecker, Rules};
use crate::{Anomaly, Evidence, Kind, Report, Unread, group, signs, undo};

/// Unasked, the rows of the newest loads are read until one of these limits is reached.
const RECENT_LOADS: usize = 2000;
const RECENT_BYTES: u64 = 2_000_000_000;
/// Only this many of the newest anomalies are searched for a group, since that reads their rows again.
const MAX_GROUPS: usize = 50;

/// How much a scan may read. Figures that an earlier scan left in the cache are used at any depth.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Log,
    Recent,
    All,
}

impl Depth {
    /// Reading rows from a bucket costs money, so it waits to be asked for.
    pub fn usual(table: &Table) -> Self {
        if table.store.is_remote() { Self::Log } else { Self::Recent }
    }
}

/// Keeps what it has learned of a table, so that a new commit costs only its own files.
#[derive(Default)]
pub struct Scanner {
    lineage: Option<u64>,
    /// The number of commits that have been taken in.
    commits: usize,
    layout: Option<Arc<Layout>>,
    loads: Vec<Load>,
    /// The group of each version's odd rows, by their condition.
    groups: HashMap<(Version, String), Option<String>>,
    rules: RuleChecker,
}

impl Scanner {
    pub fn scan(&mut self, table: &Arc<Table>, depth: Depth, rules: &Rules, progress: &Progress) -> Result<Report> {
        if self.lineage != Some(table.lineage) || self.commits > table.commit_count() {
            *self = Self { lineage: Some(table.lineage), ..Self::default() };
        }
        self.take_commits(table, progress)?;
        let unread = self.read_rows(table, depth, progress)?;
        let lacks_figures = |load: &&mut Load| load.writes_whole_files() && load.figures().is_none();
        let mut unknown = self.loads.iter_mut().filter(lacks_figures).collect_vec();
        // A load whose statistics cannot be read is named as a gap.
        uninterrupted(logged::fill(table, &mut unknown, progress))?.ok();

        progress.begin("Judging the commits", 0);
        let mut anomalies = signs::find(table, &self.loads);
        let mut report = Report { unread, ..Report::of(table, &self.loads) };
        anomalies.extend(self.rules.check(table, rules, depth, &mut report, progress)?);
        anomalies.sort_by_key(|anomaly| (Reverse(anomaly.version()), anomaly.kind));
        let undone = undo::undone_versions(table);
        for (at, anomaly) in anomalies.iter_mut().enumerate() {
            let Some(commit_index) = table.index.index_of_version(anomaly.version()) else { continue };
            anomaly.time = table.commit(commit_index).time;
            anomaly.writer = anomaly.writer.take().or_else(|| commit_summary::writer(table.commit(commit_index)));
            anomaly.is_undone = undo::is_undone(anomaly, &undone);
            anomaly.undo = undo::way_back(table, anomaly, &undone);
            if anomaly.kind == Kind::Emptied && !anomaly.is_undone {
                anomaly.add_detail(&undo::deadline(table, commit_index, progress)?.unwrap_or_default());
            }
            if at < MAX_GROUPS {
                self.add_group(table, anomaly, depth, progress)?;
            }
        }
        Ok(Report { anomalies, ..report })
    }

    fn take_commits(&mut self, table: &Table, progress: &Progress) -> Result<()> {
        let mut new = Vec::new();
        for commit_index in CommitIndex::at(self.commits).through(table.last_index()) {
            let Some(schema) = table.commit(commit_index).definition.as_ref().ok().and_then(|own| own.schema().ok())
            else {
                continue;
            };
            self.layout.take_if(|layout| !Arc::ptr_eq(&layout.schema, &schema) && layout.schema != schema);
            new.push((commit_index, self.layout.get_or_insert_with(|| Layout::of(schema).into()).clone()));
        }
        let load = |(commit_index, layout)| {
            let mut load = Load::of(table, commit_index, layout).filter(|_| progress.check().is_ok())?;
            if load.has_rows_to_read() {
                load.read = Entry::of(table, &load, "figures").get();
            }
            Some(load)
        };
        let loads: Vec<Load> = new.into_par_iter().filter_map(load).collect();
        progress.check()?;
        self.loads.extend(loads);
        self.commits = table.commit_count();
        Ok(())
    }

    fn read_rows(&mut self, table: &Arc<Table>, depth: Depth, progress: &Progress) -> Result<Unread> {
        let mut unread = Unread::default();
        let mut wanted = Vec::new();
        let mut spent = 0_u64;
        for (age, load) in self.loads.iter_mut().rev().filter(|load| load.has_rows_to_read()).enumerate() {
            // Loads that are known already count too, or each scan would read further back than the last.
            let bytes = reading::cost(table, load);
            let is_recent = age < RECENT_LOADS && spent.saturating_add(bytes) <= RECENT_BYTES;
            spent += if is_recent { bytes } else { 0 };
            if load.read.is_some() || load.failure.is_some() {
                continue;
            }
            if depth == Depth::All || depth == Depth::Recent && is_recent {
                wanted.push(load);
            } else {
                unread = Unread { loads: unread.loads + 1, bytes: unread.bytes.saturating_add(bytes) };
            }
        }
        progress.begin("Reading the new rows", wanted.len() as u64);
        let read = |load: &mut Load| {
            match uninterrupted(catch_panic(|| reading::figures(table, load, &progress.silent())))? {
                Ok(figures) => {
                    Entry::of(table, load, "figures").put(&figures)?;
                    load.read = Some(figures);
                }
                Err(error) => load.failure = Some(error),
            }
            progress.advance(1)
        };
        // A row diff shares its own work among the cores, and several at once would take too much memory.
        let (whole_files, diffs): (Vec<_>, Vec<_>) = wanted.into_iter().partition(|load| load.writes_whole_files());
        whole_files.into_par_iter().with_max_len(1).try_for_each(read)?;
        diffs.into_iter().try_for_each(read)?;
        Ok(unread)
    }

    fn add_group(
        &mut self,
        table: &Arc<Table>,
        anomaly: &mut Anomaly,
        depth: Depth,
        progress: &Progress,
    ) -> Result<()> {
        let odd_rows = match &anomaly.evidence {
            Evidence::Changes(condition) | Evidence::Rows(condition) => condition.as_str(),
            Evidence::AllChanges => "true",
            Evidence::Schema | Evidence::Commit => return Ok(()),
        };
        let Ok(at) = self.loads.binary_search_by_key(&anomaly.version(), |load| load.version) else { return Ok(()) };
        let (earlier, load) = (&self.loads[..at], &self.loads[at]);
        if odd_rows.is_empty() || load.read.is_none() {
            return Ok(());
        }
        let key = (load.version, odd_rows.to_owned());
        let entry = Entry::of(table, load, odd_rows);
        let group = match self.groups.get(&key).cloned().or_else(|| entry.get()) {
            Some(known) => known,
            None if depth == Depth::Log => return Ok(()),
            None => {
                let search = || group::find(table, load, earlier, odd_rows, &anomaly.columns, &progress.silent());
                // The anomaly stands without its group, as when the rows have since been vacuumed.
                let group = uninterrupted(catch_panic(search))?.unwrap_or_default();
                entry.put(&group)?;
                group
            }
        };
        self.groups.insert(key, group.clone());
        if let Some(group) = group {
            anomaly.add_detail(&format!("The odd rows have {group}."));
            anomaly.group = Some(group);
        }
        Ok(())
    }
}
