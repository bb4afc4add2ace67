//! The picture's first column: the newest log files of a version, each with its actions in short.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result};
use deltaglass_table::log::names::{commit_path, short_name};
use deltaglass_table::log::segment::{Checkpoint, LogSegment};
use deltaglass_table::{CommitIndex, DataFile, Table};

use super::names::FileNames;
use super::touched::Touched;
use crate::analysis::commit_summary;

const MAX_COMMITS: usize = 8;
/// A card lists this many actions of one kind, and counts the others.
const MAX_ACTIONS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFileKind {
    Commit,
    Checkpoint,
    /// A commit that should be there, and is missing or cannot be read.
    Lost,
}

pub struct LogCard {
    pub kind: LogFileKind,
    pub path: String,
    pub name: String,
    pub title: String,
    /// This is `None` for a version of which nothing is known.
    pub commit_index: Option<CommitIndex>,
    /// Whether a reader of the version opens this file. It skips the commits that a checkpoint covers.
    pub is_read: bool,
    pub lines: Vec<ActionLine>,
    pub adds: u64,
    pub removes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Add,
    Remove,
    ChangeData,
    Other,
}

pub struct ActionLine {
    pub kind: LineKind,
    pub text: String,
    /// The data file that the action names.
    pub file: Option<Arc<str>>,
}

impl ActionLine {
    fn note(text: impl Into<String>) -> Self {
        Self { kind: LineKind::Other, text: text.into(), file: None }
    }
}

pub fn cards(table: &Table, last: CommitIndex, names: &FileNames, progress: &Progress) -> Result<Vec<LogCard>> {
    let segment = LogSegment::of(&table.index, last);
    let first = CommitIndex::at(last.next().position().saturating_sub(MAX_COMMITS));
    let mut cards = Vec::new();
    if let Some(checkpoint) = segment.checkpoint.as_ref().filter(|checkpoint| checkpoint.commit_index < first) {
        cards.push(checkpoint_card(table, checkpoint, names));
    }
    for commit_index in first.through(last) {
        let commit = table.commit(commit_index);
        let expected = commit_index.previous().map_or(commit.version, |previous| table.version(previous) + 1);
        if expected < commit.version {
            let title = if expected + 1 == commit.version { "missing" } else { "missing, with others" };
            cards.push(lost_card(expected, title, None));
        }
        if commit.effect.is_some() {
            let is_read = segment.commits.contains(&commit_index);
            cards.push(LogCard { is_read, ..commit_card(table, commit_index, names, progress)? });
        } else if commit.rebuilt_from.is_none() {
            cards.push(lost_card(commit.version, "unreadable", Some(commit_index)));
        }
        if let Some(checkpoint) = segment.checkpoint.as_ref().filter(|own| own.commit_index == commit_index) {
            cards.push(checkpoint_card(table, checkpoint, names));
        }
    }
    Ok(cards)
}

fn lost_card(version: u64, title: &str, commit_index: Option<CommitIndex>) -> LogCard {
    let path = commit_path(version);
    LogCard {
        kind: LogFileKind::Lost,
        name: short_name(&path),
        path,
        title: title.into(),
        commit_index,
        is_read: true,
        lines: Vec::new(),
        adds: 0,
        removes: 0,
    }
}

fn commit_card(table: &Table, commit_index: CommitIndex, names: &FileNames, progress: &Progress) -> Result<LogCard> {
    let commit = table.commit(commit_index);
    let effect = commit.effect.unwrap_or_default();
    let touched = Touched::of(table, commit_index, progress)?;
    let mut lines = Vec::new();
    let definitions = [(effect.sets_protocol, "protocol"), (effect.sets_metadata, "metaData")];
    let definitions: Vec<&str> = definitions.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| *name).collect();
    if !definitions.is_empty() {
        lines.push(ActionLine::note(definitions.join(", ")));
    }
    let transactions = &table.index.transactions;
    let first = transactions.partition_point(|(at, _)| *at < commit_index);
    if first < transactions.len() && transactions[first].0 == commit_index {
        lines.push(ActionLine::note(format!("txn, batch {}", transactions[first].1.version)));
    }
    let removed = touched.removed.iter().map(|path| (path.clone(), format!("remove {}", names.letter(path))));
    push_actions(&mut lines, LineKind::Remove, removed, effect.removes);
    let added = touched.added.iter().map(|file| (file.path.clone(), add_text(file, names)));
    push_actions(&mut lines, LineKind::Add, added, effect.adds);
    let change_files = || table.index.change_files_of(commit_index);
    let changed = change_files().map(|file| (file.path.clone(), "cdc".to_owned()));
    push_actions(&mut lines, LineKind::ChangeData, changed, change_files().count() as u64);
    let own = commit_path(commit.version);
    let path = table.store.staged_path(&own).unwrap_or(own);
    Ok(LogCard {
        kind: LogFileKind::Commit,
        name: short_name(&path),
        path,
        title: commit_summary::title(commit),
        commit_index: Some(commit_index),
        is_read: true,
        lines,
        adds: effect.adds,
        removes: effect.removes,
    })
}

fn add_text(file: &DataFile, names: &FileNames) -> String {
    let vector = if file.vector.is_some() { ", with a vector" } else { "" };
    format!("add {}{vector}", names.letter(&file.path))
}

fn checkpoint_card(table: &Table, checkpoint: &Checkpoint, names: &FileNames) -> LogCard {
    let adds = table.commit(checkpoint.commit_index).totals.files;
    let mut lines = vec![ActionLine::note("protocol, metaData")];
    let files = table.index.live(checkpoint.commit_index).map(|id| &table.index.files[id]);
    let listed = if adds <= MAX_ACTIONS as u64 { MAX_ACTIONS } else { 0 };
    push_actions(
        &mut lines,
        LineKind::Add,
        files.take(listed).map(|file| (file.path.clone(), add_text(file, names))),
        adds,
    );
    LogCard {
        kind: LogFileKind::Checkpoint,
        path: checkpoint.parts[0].clone(),
        name: format!("{}.checkpoint", table.version(checkpoint.commit_index)),
        title: count(adds, "file"),
        commit_index: Some(checkpoint.commit_index),
        is_read: true,
        lines,
        adds,
        removes: 0,
    }
}

/// Each action is a file and a text.
fn push_actions(
    lines: &mut Vec<ActionLine>,
    kind: LineKind,
    actions: impl Iterator<Item = (Arc<str>, String)>,
    total: u64,
) {
    let before = lines.len();
    let listed = if total <= MAX_ACTIONS as u64 { MAX_ACTIONS } else { MAX_ACTIONS / 2 };
    lines.extend(actions.take(listed).map(|(path, text)| ActionLine { kind, text, file: Some(path) }));
    let others = total.saturating_sub((lines.len() - before) as u64);
    if others > 0 {
        let text =
            if lines.len() == before { count(others, "file") } else { format!("{} more", words::number(others)) };
        lines.push(ActionLine { kind, text, file: None });
    }
}
