//! The Log view: the anatomy of a version, the actions of one log file, and the folder.

pub mod draw;
mod picture;
mod segment;

use std::ops::Range;
use std::sync::Arc;

use deltaglass_core::{Progress, Result, words};
use deltaglass_query::analysis::explain::{self, Explained};
use deltaglass_table::log::folder::{self, LogFile};
use deltaglass_table::store::file_name;
use deltaglass_table::{CommitIndex, Table};
use itertools::Itertools;

use super::{ViewSpec, ViewState};
use crate::anatomy::AnatomyPicture;
use crate::inspector::exact_json::exact_json;
use crate::jobs::{Load, Same, Task};
use crate::session::Cursor;
use deltaglass_query::analysis::anatomy::Anatomy;
use deltaglass_table::table::availability::Availability;

/// At most this much of one log file is held for scrolling and search.
const MAX_HELD_BYTES: usize = 128 << 20;

pub struct ActionLines {
    pub path: String,
    commit_index: CommitIndex,
    lines: Vec<Arc<str>>,
    /// The number of lines in the file, including those that the search or the limit left out.
    pub total: usize,
    pub is_cut_short: bool,
}

impl ActionLines {
    pub fn shown(&self) -> usize {
        self.lines.len()
    }
}

pub struct Card {
    pub line: Arc<str>,
    pub explained: Explained,
    pub preview: String,
}

pub struct Cards {
    pub first: usize,
    pub cards: Vec<Card>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct LogSource {
    pub path: String,
    /// The version that the file belongs to.
    pub commit_index: CommitIndex,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LogPage {
    #[default]
    Picture,
    Actions,
    Folder,
}

/// The commit that a replay has reached, and when.
#[derive(Clone, Copy)]
struct Replay {
    commit_index: CommitIndex,
    since: f64,
}

#[derive(Default)]
pub struct LogView {
    pub search: String,
    pub page: LogPage,
    /// A log file other than the version's own commit.
    pub file: Option<LogSource>,
    replay: Option<Replay>,
    /// Whether the search came from a link, and so is cleared when the version changes.
    is_linked: bool,
    actions: Task<(LogSource, String), ActionLines>,
    cards: Task<(Same<ActionLines>, Range<usize>), Cards>,
    folder: Task<(Same<Table>, u64), Vec<LogFile>>,
    anatomy: Task<(Same<Table>, CommitIndex, Same<Availability>), Anatomy>,
    picture: AnatomyPicture,
}

impl ViewState for LogView {
    const SPEC: ViewSpec = ViewSpec {
        name: "Log",
        question: "How does the log build this version?",
        synonyms: "anatomy picture replay actions",
        compares: false,
        show: draw::show,
    };
    type Saved = ();
}

impl LogView {
    pub fn leave_version(&mut self) {
        self.file = None;
        self.replay = None;
        if std::mem::take(&mut self.is_linked) {
            self.search.clear();
        }
    }

    pub fn find_file(&mut self, path: &str) {
        // The log may escape other characters, so the search takes the longest plain stretch.
        let stretches =
            file_name(path).split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter));
        self.search = stretches.max_by_key(|stretch| stretch.len()).unwrap_or_default().into();
        self.file = None;
        self.replay = None;
        self.page = LogPage::Actions;
        self.is_linked = true;
    }

    /// Returns the file whose actions are shown.
    pub fn source(&self, cursor: &Cursor) -> LogSource {
        self.file.clone().unwrap_or_else(|| {
            let path = cursor.table.commit(cursor.commit_index).sources().swap_remove(0);
            LogSource { path: cursor.table.store.staged_path(&path).unwrap_or(path), commit_index: cursor.commit_index }
        })
    }

    pub fn actions(&mut self, cursor: &Cursor) -> Load<ActionLines> {
        let table = cursor.table.clone();
        let key = (self.source(cursor), self.search.trim().into());
        self.actions.get(&cursor.jobs, key, move |(source, search), progress| read(&table, source, &search, progress))
    }

    pub fn cards(&mut self, cursor: &Cursor, actions: &Arc<ActionLines>, visible: Range<u64>) -> Load<Cards> {
        const BLOCK: usize = 32;
        let end = ((visible.end as usize / BLOCK + 2) * BLOCK).min(actions.shown());
        let rows = ((visible.start as usize / BLOCK).saturating_sub(1) * BLOCK).min(end)..end;
        let table = cursor.table.clone();
        self.cards.get(&cursor.jobs, (Same(actions.clone()), rows), move |(Same(actions), rows), _| {
            let card = |line: &Arc<str>| {
                let explained = explain::action(line, &table, actions.commit_index);
                Card { line: line.clone(), preview: preview(line, &explained.kind), explained }
            };
            Ok(Cards { first: rows.start, cards: actions.lines[rows].iter().map(card).collect() })
        })
    }

    pub fn folder(&mut self, cursor: &Cursor) -> Load<Vec<LogFile>> {
        let key = (Same(cursor.table.clone()), cursor.files_generation);
        self.folder.get_queued(&cursor.jobs, key, |(table, _), progress| folder::list(&table.0.store, progress))
    }

    /// The picture is of the version that a replay has reached, and otherwise of the selected one.
    fn anatomy(&mut self, cursor: &Cursor) -> Load<Anatomy> {
        let commit_index = self.replay.map_or(cursor.commit_index, |replay| replay.commit_index);
        let key = (Same(cursor.table.clone()), commit_index, Same(cursor.availability.clone()));
        self.anatomy.get_queued(&cursor.jobs, key, |(table, commit_index, availability), progress| {
            Anatomy::of(&table.0, commit_index, &availability.0, &[], progress)
        })
    }
}

/// Formats an action's fields on one line, with long values cut so that more fields show.
fn preview(line: &str, kind: &str) -> String {
    let json = exact_json(line).unwrap_or_default();
    let Some(fields) = json.get(kind).unwrap_or(&json).as_object() else { return words::clipped(line, 300).into() };
    let set = fields.iter().filter(|(_, value)| !value.is_null()).take(12);
    set.map(|(name, value)| format!("\"{name}\": {}", words::clipped(&value.to_string(), 32))).join(", ")
}

fn read(table: &Table, source: LogSource, search: &str, progress: &Progress) -> Result<ActionLines> {
    let LogSource { path, commit_index } = source;
    let mut lines = Vec::new();
    let mut total = 0;
    let mut bytes = 0;
    let search = search.to_lowercase();
    progress.begin("Reading the log file", 0);
    folder::each_action(&table.store, &path, progress, |line| {
        total += 1;
        if bytes <= MAX_HELD_BYTES && (search.is_empty() || line.to_lowercase().contains(&search)) {
            bytes += line.len();
            lines.push(line.into());
        }
    })?;
    Ok(ActionLines { path, commit_index, lines, total, is_cut_short: bytes > MAX_HELD_BYTES })
}
