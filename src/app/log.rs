//! The Log tab: the actions of one log file, the folder, and a replay.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::files::{FileView, Listing};
use super::session::Cursor;
use super::task::{Load, Same, Task};
use crate::delta::inspect::{self, LogFile};
use crate::delta::log::Step;
use crate::delta::store::split;
use crate::delta::{Progress, Result, Table};
use crate::learn::explain::{self, Explained};
use crate::words;

/// How much of one log file is held for scrolling and search.
const HELD_BYTES: usize = 128 << 20;

pub struct Actions {
    pub path: String,
    step: Step,
    lines: Vec<Arc<str>>,
    /// Every line of the file, also those that the search or the limit left out.
    pub total: usize,
    pub is_cut_short: bool,
}

impl Actions {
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
    pub actions: Arc<Actions>,
    pub first: usize,
    pub cards: Vec<Card>,
}

#[derive(Default)]
pub struct LogTab {
    pub search: String,
    pub shows_folder: bool,
    /// A log file other than the version's own commit, and the step that it belongs to.
    pub file: Option<(String, Step)>,
    /// The step that a replay has reached.
    pub replay: Option<Step>,
    /// The search came from a link, and ends with the version.
    is_linked: bool,
    actions: Task<(String, Step, String), Actions>,
    cards: Task<(Same<Actions>, Range<usize>), Cards>,
    folder: Task<(Same<Table>, u64), Vec<LogFile>>,
    replayed: Task<(Option<Step>, Step), FileView>,
}

impl LogTab {
    pub(super) fn leave_version(&mut self) {
        (self.file, self.replay) = (None, None);
        if std::mem::take(&mut self.is_linked) {
            self.search.clear();
        }
    }

    pub(super) fn find_file(&mut self, path: &str) {
        // The log may spell other characters as escapes, so the search takes the longest plain stretch.
        let stretches = split(path).1.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter));
        self.search = stretches.max_by_key(|stretch| stretch.len()).unwrap_or_default().into();
        (self.file, self.replay, self.shows_folder, self.is_linked) = (None, None, false, true);
    }

    /// The file whose actions are shown.
    pub fn source(&self, cursor: &Cursor) -> (String, Step) {
        self.file.clone().unwrap_or_else(|| (inspect::sources(&cursor.table, cursor.step).swap_remove(0), cursor.step))
    }

    pub fn actions(&mut self, cursor: &Cursor) -> Load<Actions> {
        let ((path, step), table) = (self.source(cursor), cursor.table.clone());
        self.actions.get(
            &cursor.jobs,
            (path, step, self.search.trim().into()),
            move |(path, step, search), progress| read(&table, path, step, &search, progress),
        )
    }

    pub fn cards(&mut self, cursor: &Cursor, actions: &Arc<Actions>, visible: Range<u64>) -> Load<Cards> {
        const BLOCK: usize = 32;
        let end = ((visible.end as usize / BLOCK + 2) * BLOCK).min(actions.shown());
        let (rows, table) =
            (((visible.start as usize / BLOCK).saturating_sub(1) * BLOCK).min(end)..end, cursor.table.clone());
        self.cards.get(&cursor.jobs, (Same(actions.clone()), rows), move |(Same(actions), rows), _| {
            let card = |line: &Arc<str>| {
                let explained = explain::action(line, &table, actions.step);
                Card { line: line.clone(), preview: preview(line, &explained.kind), explained }
            };
            Ok(Cards { first: rows.start, cards: actions.lines[rows].iter().map(card).collect(), actions })
        })
    }

    pub fn folder(&mut self, cursor: &Cursor) -> Load<Vec<LogFile>> {
        let key = (Same(cursor.table.clone()), cursor.disk_looks);
        self.folder.get_in_turn(&cursor.jobs, key, |(table, _), progress| inspect::log_folder(&table.0, progress))
    }

    /// The files that join and leave as a replay reaches `step`. A checkpoint brings them all.
    pub fn replayed(&mut self, cursor: &Cursor, step: Step) -> Load<FileView> {
        let table = cursor.table.clone();
        let base = table.index.parent(step).filter(|_| inspect::recipe(&table, cursor.step).commits.contains(&step));
        self.replayed.get(&cursor.jobs, (base, step), move |(base, step), _| {
            FileView::of(base, table.snapshot(step)?, &Listing { with_kept: true, ..Listing::default() })
        })
    }
}

/// An action's fields on one line, with long values cut so that more of them show.
fn preview(line: &str, kind: &str) -> String {
    let json = super::inspector::exact_json(line).unwrap_or_default();
    let Some(fields) = json.get(kind).unwrap_or(&json).as_object() else { return words::clipped(line, 300).into() };
    let set = fields.iter().filter(|(_, value)| !value.is_null()).take(12);
    set.map(|(name, value)| format!("\"{name}\": {}", words::clipped(&value.to_string(), 32))).join(", ")
}

fn read(table: &Table, path: String, step: Step, search: &str, progress: &Progress) -> Result<Actions> {
    let (mut lines, mut total, mut bytes) = (Vec::new(), 0, 0);
    let search = search.to_lowercase();
    progress.begin("Reading the log file", 0);
    inspect::each_action(table, &path, progress, |line| {
        total += 1;
        if bytes <= HELD_BYTES && (search.is_empty() || line.to_lowercase().contains(&search)) {
            bytes += line.len();
            lines.push(line.into());
        }
    })?;
    Ok(Actions { path, step, lines, total, is_cut_short: bytes > HELD_BYTES })
}
