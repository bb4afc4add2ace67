//! The Changes view: the rows or the files that two versions differ by, the diff of two tables, or the change feed.

pub mod draw;
pub mod files;

use std::sync::Arc;

use deltaglass_core::model::Schema;
use deltaglass_core::{ErrorKind, Progress, Result, bail};
use deltaglass_query::diff::compare::Comparison;
use deltaglass_query::diff::pairing::{self, KeyChoice, Paired};
use deltaglass_query::diff::{ChangeView, Changes, Feed, NetChange, NetSum, Show, key_set};
use deltaglass_query::rows::{Filter, Sort, Spool};
use deltaglass_table::{CommitIndex, LogRange, Settings, Snapshot, Table};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{OldSql, ViewSpec, ViewState};
use crate::grid::sheet::Sheet;
use crate::jobs::{Load, Same, Task, VersionTask};
use crate::session::Cursor;
use crate::widgets::entry::Entry;
use files::FileDiffPage;

/// The inputs of a diff, other than the versions.
#[derive(Clone, PartialEq)]
struct DiffQuery {
    other: Option<OtherPath>,
    key: Option<Vec<String>>,
    filter: Option<String>,
}

#[derive(Clone, PartialEq)]
struct OtherPath {
    path: String,
    /// Entering the same path again reads the table again.
    times_entered: u64,
}

/// The costly half of a diff, which a change of key or filter can use again.
struct UnpairedDiff {
    of: (Option<CommitIndex>, CommitIndex, Option<OtherPath>),
    net_change: NetChange,
    schema: Arc<Schema>,
    other: Option<OtherTable>,
}

#[derive(Clone)]
pub struct OtherTable {
    /// The table's name and version, such as `staging v12`.
    pub name: String,
    pub schema_changes: Vec<String>,
}

struct CachedSheet {
    diff: Same<RowDiff>,
    show: Show,
    sheet: Arc<Sheet>,
}

pub struct RowDiff {
    base: Option<Snapshot>,
    pub snapshot: Snapshot,
    pub other: Option<OtherTable>,
    /// The changes that pass the filter.
    pub changes: Arc<Changes>,
    pub all: Arc<Changes>,
    /// Tells the user where the key came from.
    pub reason: &'static str,
}

#[derive(Default)]
pub struct ChangesView {
    pub shows_files: bool,
    pub files: FileDiffPage,
    pub use_feed: bool,
    pub show: Show,
    pub filter: Entry,
    pub sort: Option<Sort<String>>,
    /// The path of a table to compare with, in place of a version.
    pub other: Option<Entry>,
    diff: VersionTask<DiffQuery, RowDiff>,
    source: Arc<Mutex<Option<Arc<UnpairedDiff>>>>,
    sheet: Option<CachedSheet>,
    sorted: Task<(Same<RowDiff>, Show, Sort<usize>), Sheet>,
    net: Task<Same<RowDiff>, Vec<NetSum>>,
    repeated_keys: Task<Same<RowDiff>, u64>,
    feed: VersionTask<(), Sheet>,
}

/// Returns the name under which the settings keep a table's key columns.
pub fn settings_key(cursor: &Cursor) -> String {
    cursor.table.address().to_string()
}

pub fn chosen_key(cursor: &Cursor, settings: &Settings) -> Option<Vec<String>> {
    settings.keys.get(&settings_key(cursor)).cloned()
}

impl RowDiff {
    fn sheet(&self, view: ChangeView) -> Sheet {
        Sheet::of_changes(view, &self.changes, self.other.is_none().then_some(&self.snapshot))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    changes_shows_files: bool,
    changes_filter: String,
    changes_sort: Option<Sort<String>>,
}

impl Saved {
    pub fn has_filter_of(&self, other: &Self) -> bool {
        self.changes_filter == other.changes_filter
    }
}

impl ViewState for ChangesView {
    const SPEC: ViewSpec = ViewSpec {
        name: "Changes",
        question: "Which rows and files did this commit change?",
        synonyms: "diff",
        compares: true,
        show: draw::show,
    };
    type Saved = Saved;

    fn save(&self, old_sql: &mut OldSql) -> Saved {
        Saved {
            changes_shows_files: self.shows_files,
            changes_filter: self.filter.save("changes_filter", old_sql),
            changes_sort: self.sort.clone(),
        }
    }

    fn restore(&mut self, saved: &Saved, old_sql: &OldSql) {
        self.shows_files = saved.changes_shows_files;
        self.filter.restore(&saved.changes_filter, old_sql.contains("changes_filter"));
        self.sort.clone_from(&saved.changes_sort);
    }

    fn after_reload(self) -> Self {
        let Self { shows_files, files, use_feed, filter, sort, other, .. } = self;
        Self { shows_files, files: files.after_reload(), use_feed, filter, sort, other, ..Self::default() }
    }
}

impl ChangesView {
    pub fn load(&mut self, cursor: &Cursor, settings: &Settings) -> Load<RowDiff> {
        let other =
            self.other.as_ref().map(|other| OtherPath { path: other.entered.clone(), times_entered: other.times });
        self.ask(cursor, DiffQuery { other, key: chosen_key(cursor, settings), filter: self.filter.condition() })
    }

    /// Loads the diff of the two versions, and ignores the view's filter and other table.
    pub fn load_unfiltered(&mut self, cursor: &Cursor, settings: &Settings) -> Load<RowDiff> {
        self.ask(cursor, DiffQuery { other: None, key: chosen_key(cursor, settings), filter: None })
    }

    fn ask(&mut self, cursor: &Cursor, question: DiffQuery) -> Load<RowDiff> {
        let at = cursor.clone();
        let known = self.source.clone();
        self.diff.get(cursor, cursor.base(), question, move |question, progress| {
            let reusable =
                known.lock().take().filter(|known| known.of == (at.base(), at.commit_index, question.other.clone()));
            let source = reusable.map_or_else(|| read(&at, question.other.clone(), progress).map(Arc::new), Ok)?;
            *known.lock() = Some(source.clone());
            pair(&at, &source, question, progress)
        })
    }

    pub fn sheet(&mut self, cursor: &Cursor, diff: &Arc<RowDiff>) -> Load<Sheet> {
        let [updated, inserted, deleted] = diff.changes.counts();
        let has_rows = match self.show {
            Show::All => true,
            Show::Updated => updated > 0,
            Show::Inserted => inserted > 0,
            Show::Deleted => deleted > 0,
            Show::Column(column) => diff.changes.changed.get(column).is_some_and(|rows| !rows.is_empty()),
        };
        if !has_rows {
            self.show = Show::All;
        }
        let key = Same(diff.clone());
        // The sort is kept, but not applied, at a version that lacks its column.
        if let Some(Sort { column, direction }) = &self.sort
            && let Ok(column) = diff.changes.schema.index_of(column)
        {
            let key = (key, self.show, Sort { column, direction: *direction });
            return self.sorted.get(&cursor.jobs, key, |(Same(diff), show, sort), _| {
                Ok(diff.sheet(ChangeView::new(diff.changes.clone(), show).sorted(sort)?))
            });
        }
        self.sheet.take_if(|known| known.diff != key || known.show != self.show);
        let known = self.sheet.get_or_insert_with(|| {
            let sheet = diff.sheet(ChangeView::new(diff.changes.clone(), self.show)).into();
            CachedSheet { diff: key, show: self.show, sheet }
        });
        Load { answer: Some(Ok(known.sheet.clone())), busy: None }
    }

    pub fn net(&mut self, cursor: &Cursor, diff: &Arc<RowDiff>) -> Option<Arc<Vec<NetSum>>> {
        let load = self.net.get(&cursor.jobs, Same(diff.clone()), |Same(diff), progress| diff.changes.net(progress));
        load.current().cloned()
    }

    /// Counts the inserted rows whose key the table already had. Returns zero until the count is done.
    pub fn repeated_keys(&mut self, cursor: &Cursor, diff: &Arc<RowDiff>) -> u64 {
        let load = self.repeated_keys.get(&cursor.jobs, Same(diff.clone()), |Same(diff), progress| {
            let Some(base) = &diff.base else { return Ok(0) };
            match key_set::repeated_keys(base, &diff.snapshot, &diff.all, progress) {
                // The diff needed only some of the base version's files, so others may be gone.
                Err(error) if error.kind == ErrorKind::Missing => Ok(0),
                repeated => Ok(repeated?.unwrap_or(0)),
            }
        });
        load.current().map_or(0, |rows| **rows)
    }

    pub fn load_feed(&mut self, cursor: &Cursor) -> Load<Sheet> {
        let at = cursor.clone();
        self.feed.get(cursor, cursor.base(), (), move |(), progress| {
            let feed = Feed::between(base_of(&at)?.as_ref(), &at.snapshot()?)?;
            let mut spool = Spool::new(feed.schema.clone());
            feed.stream(progress, &mut |batch| spool.push(batch))?;
            Ok(Sheet::new(Arc::new(spool), None, Vec::new()))
        })
    }
}

/// Only version 0 may be compared with nothing.
fn base_of(cursor: &Cursor) -> Result<Option<Snapshot>> {
    match (cursor.snapshot()?.version(), cursor.base_snapshot()?) {
        (version @ 1.., None) => {
            cursor.table.require_whole()?;
            bail!(
                Missing,
                "the version before {version} cannot be rebuilt.",
                hint = "Shift-click another version to compare with."
            )
        }
        (_, base) => Ok(base),
    }
}

fn read(cursor: &Cursor, other: Option<OtherPath>, progress: &Progress) -> Result<UnpairedDiff> {
    let snapshot = cursor.snapshot()?;
    let of = (cursor.base(), cursor.commit_index, other.clone());
    let Some(OtherPath { path, .. }) = other else {
        let net_change = NetChange::between(base_of(cursor)?.as_ref(), &snapshot, progress)?;
        return Ok(UnpairedDiff { of, net_change, schema: snapshot.readable_schema()?, other: None });
    };
    let other = Table::open(&path, LogRange::Newest(1), cursor.jobs.config(), progress)?.latest()?;
    let comparison = Comparison::of(&snapshot, &other)?;
    let net_change = comparison.rows(progress)?;
    let name = format!("{} v{}", other.table.name(), other.version());
    let other = OtherTable { name, schema_changes: comparison.schema_changes };
    Ok(UnpairedDiff { of, net_change, schema: comparison.schema, other: Some(other) })
}

fn pair(cursor: &Cursor, source: &UnpairedDiff, question: DiffQuery, progress: &Progress) -> Result<RowDiff> {
    let chosen = question.key.filter(|names| names.iter().all(|name| source.schema.find(name).is_ok()));
    let base = cursor.base().filter(|_| source.other.is_none());
    let base = base.map(|commit_index| cursor.table.snapshot(commit_index)).transpose()?;
    let snapshot = cursor.snapshot()?;
    let choice = chosen.as_deref().map_or(KeyChoice::Automatic, KeyChoice::Columns);
    let Paired { changes, reason } = pairing::pair(base.as_ref(), &snapshot, &source.net_change, choice, progress)?;
    let all = Arc::new(changes);
    let changes = match &question.filter {
        Some(filter) => all.filtered(&Filter::parse(filter, &source.schema, snapshot.time_zone())?, progress)?.into(),
        None => all.clone(),
    };
    Ok(RowDiff { base, snapshot, other: source.other.clone(), changes, all, reason })
}
