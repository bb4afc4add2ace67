//! A session is one open table: the cursor that drives every view, and each view's state.

pub mod cursor;
mod follower;
pub mod overview;
mod showing;

use std::collections::HashMap;
use std::sync::Arc;

use deltaglass_core::model::At;
use deltaglass_core::{Error, Progress, Result, Version};
use deltaglass_table::table::Update;
use deltaglass_table::table::availability::{self, Availability, VersionState};
use deltaglass_table::{CommitIndex, Table};

use crate::anomalies::search::AnomalySearch;
use crate::app::Selection;
use crate::app::opening::Destination;
use crate::grid::cell_filter;
use crate::grid::column_choices::ColumnChoices;
use crate::grid::sheet::Sheet;
use crate::history::History;
use crate::inspector::Inspector;
use crate::jobs::{Jobs, Same, Task};
use crate::operations::Operation;
use crate::views::{View, Views};
use follower::Follower;
use overview::{Outline, Overview};

pub use cursor::Cursor;

pub struct Session {
    pub cursor: Cursor,
    pub view: View,
    pub selection: Selection,
    pub overview: Arc<Overview>,
    /// The rows on screen, which Export takes.
    pub shown: Option<Arc<Sheet>>,
    /// Why the table cannot be followed at the moment.
    pub follow_error: Option<Error>,
    /// A version to go to as soon as the follower finds it.
    pub awaited: Option<Version>,
    /// Whether to leave a broken latest version for the last sound one, once the files have been checked.
    pub seeks_sound_version: bool,
    pub history: History,
    pub anomalies: AnomalySearch,
    pub views: Views,
    pub columns: HashMap<View, ColumnChoices>,
    /// Whether the grid on screen is to open its search.
    pub wants_find: bool,
    pub cell_filter: Option<cell_filter::ConditionJob>,
    pub inspector: Inspector,
    /// Whether the user has asked for the files to be listed, however many a bucket holds.
    lists_files: bool,
    follower: Option<Follower>,
    availability_task: Task<u64, Availability>,
    overview_task: Task<Same<Table>, Overview>,
}

impl Session {
    pub fn new(outline: Outline, jobs: &Jobs) -> Self {
        Self { follower: Some(Follower::new(outline.table.clone(), jobs.clone())), ..Self::preview(outline, jobs) }
    }

    /// Makes a session on the newest commits of a log that is still being read.
    pub fn preview(Outline { table, overview }: Outline, jobs: &Jobs) -> Self {
        let commit_index = table.last_index();
        Self {
            view: View::first(&table),
            cursor: Cursor {
                table,
                commit_index,
                pinned_base: None,
                moves: 0,
                availability: Arc::default(),
                files_generation: 0,
                jobs: jobs.clone(),
            },
            selection: Selection::default(),
            overview,
            shown: None,
            follow_error: None,
            awaited: None,
            seeks_sound_version: false,
            history: History::default(),
            anomalies: AnomalySearch::default(),
            views: Views::default(),
            columns: HashMap::new(),
            wants_find: false,
            cell_filter: None,
            inspector: Inspector::default(),
            lists_files: false,
            follower: None,
            availability_task: Task::default(),
            overview_task: Task::default(),
        }
    }

    pub fn is_preview(&self) -> bool {
        self.follower.is_none()
    }

    /// A hidden table is not watched, since each poll of a bucket costs money.
    pub fn suspend(&mut self) {
        self.follower = None;
        self.follow_error = None;
    }

    pub fn resume(&mut self) {
        self.follower = Some(Follower::new(self.cursor.table.clone(), self.cursor.jobs.clone()));
        self.poll_log();
        self.invalidate_files();
    }

    pub fn is_querying(&self) -> bool {
        self.views.sql.spark_progress().is_some()
    }

    pub fn invalidate_files(&mut self) {
        self.cursor.table.store.forget_folder_listing();
        self.cursor.files_generation += 1;
    }

    /// Whether listing the table's files would cost so much that it waits for the user's confirmation.
    pub fn awaits_listing(&self) -> bool {
        !self.lists_files && availability::is_huge(&self.cursor.table)
    }

    pub fn list_files(&mut self) {
        self.lists_files = true;
        self.invalidate_files();
    }

    /// How much of the older log has been read, while the table is open in part.
    pub fn history_read(&self) -> Option<f32> {
        let follower = self.follower.as_ref().filter(|_| self.cursor.table.is_partial)?;
        Some(follower.fraction().unwrap_or(0.0))
    }

    pub fn poll_log(&self) {
        if let Some(follower) = &self.follower {
            follower.requests.poll();
        }
    }

    /// Reads the whole log again, for changes that the follower cannot see.
    pub fn reload(&mut self) {
        self.invalidate_files();
        if let Some(follower) = &self.follower {
            follower.requests.reload();
        }
    }

    /// Returns a name such as `orders-v12-rows`.
    pub fn file_name(&self, what: &str) -> String {
        format!("{}-v{}-{}", self.cursor.table.name(), self.cursor.version(), what.to_lowercase())
    }

    /// Takes in new commits, and returns any message for the user.
    pub fn poll(&mut self) -> Option<&'static str> {
        let mut message = None;
        while let Some(update) = self.follower.as_ref().and_then(Follower::next_update) {
            self.follow_error = update.as_ref().err().cloned();
            match update {
                Ok(Update::Extended(table)) => self.extend(table),
                Ok(Update::Reloaded(table, why)) => {
                    self.replace(table);
                    message = why.or(message);
                }
                // A listing would fail too, and lose what the last one showed.
                Err(error) if error.is_interruption() => {}
                Ok(Update::Same) | Err(_) => self.invalidate_files(),
            }
        }
        if let Some(commit_index) = self.awaited.and_then(|version| self.cursor.table.index.index_of_version(version)) {
            self.cursor.pinned_base = None;
            self.select(commit_index);
        }
        let jobs = &self.cursor.jobs;
        let table = self.cursor.table.clone();
        let overview = self.overview_task.get_queued(jobs, Same(table.clone()), |table, _| Ok(Overview::of(&table.0)));
        self.overview = overview.latest().unwrap_or(&self.overview).clone();
        if self.is_preview() {
            return message;
        }
        let lists_files = self.lists_files;
        let check = move |_, progress: &Progress| Availability::check_if_cheap(&table, lists_files, progress);
        let load = self.availability_task.get_queued(jobs, self.cursor.files_generation, check);
        if let Some(availability) = load.latest() {
            self.cursor.availability = availability.clone();
            if std::mem::take(&mut self.seeks_sound_version) {
                self.leave_broken_version();
            }
        }
        message
    }

    fn leave_broken_version(&mut self) {
        let cursor = &self.cursor;
        let sound = cursor.table.commit_indexes().rfind(|&at| cursor.state(at) == VersionState::Readable);
        if let Some(sound) = sound.filter(|_| cursor.is_latest() && cursor.moves == 0) {
            self.select(sound);
        }
    }

    fn extend(&mut self, table: Arc<Table>) {
        let moves_files = |commit_index| {
            let operation = table.commit(commit_index).operation();
            operation.is_some_and(|name| name.starts_with("VACUUM") || ["RESTORE", "REVERT"].contains(&name))
        };
        if self.cursor.table.last_index().next().through(table.last_index()).any(moves_files) {
            self.invalidate_files();
        }
        let follows = self.cursor.is_latest();
        self.cursor.table = table;
        if follows && !self.cursor.is_latest() {
            self.move_to(self.cursor.table.last_index());
        }
    }

    /// Starts afresh, since commit indexes and file ids mean nothing in the new index. What the user typed stays.
    fn replace(&mut self, table: Arc<Table>) {
        let outline = Outline { table: table.clone(), overview: Arc::default() };
        let old = std::mem::replace(self, Self::preview(outline, &self.cursor.jobs.clone()));
        if old.cursor.table.is_continued_by(&table) {
            let same_version =
                |commit_index: CommitIndex| table.index.index_of_version(old.cursor.table.version(commit_index));
            if !old.cursor.is_latest() {
                self.cursor.commit_index = same_version(old.cursor.commit_index).unwrap_or(self.cursor.commit_index);
            }
            self.cursor.pinned_base = old.cursor.pinned_base.and_then(same_version);
        }
        self.follower = old.follower;
        self.lists_files = old.lists_files;
        self.view = old.view;
        self.awaited = old.awaited;
        self.history.search = old.history.search;
        self.columns = old.columns;
        self.anomalies.reads_all_rows = old.anomalies.reads_all_rows;
        self.views = old.views.after_reload();
    }

    /// Returns a warning if Spark would have chosen another version.
    pub fn go_to(&mut self, destination: &Destination) -> Result<Option<String>> {
        let table = self.cursor.table.clone();
        let found = destination.at.map(|at| table.find(at)).transpose()?;
        if let Some(found) = &found {
            self.select(found.commit_index);
            let base = destination.base.and_then(|version| table.find(At::Version(version)).ok());
            self.cursor.pinned_base = base.map(|base| base.commit_index);
        }
        if let Some(view) = destination.view {
            self.show(view);
        }
        match (&destination.filter, destination.view) {
            (None, _) => {}
            (Some(filter), Some(View::Changes)) => self.filter_changes(filter),
            (Some(filter), _) => {
                self.views.rows.filter.set(filter);
                self.views.rows.file = None;
            }
        }
        Ok(found.and_then(|found| found.warning))
    }

    pub fn select(&mut self, commit_index: CommitIndex) {
        self.awaited = None;
        if commit_index != self.cursor.commit_index && commit_index <= self.cursor.table.last_index() {
            self.cursor.moves += 1;
            self.move_to(commit_index);
        }
    }

    fn move_to(&mut self, commit_index: CommitIndex) {
        self.cursor.commit_index = commit_index;
        self.views.log.leave_version();
        self.views.rows.file = None;
        if !matches!(self.selection, Selection::Column(_)) {
            self.selection = Selection::Commit;
        }
    }

    pub fn select_older(&mut self) {
        self.select(self.cursor.commit_index.previous().unwrap_or(CommitIndex::FIRST));
    }

    /// `None` compares with the previous version.
    pub fn compare_with(&mut self, base: Option<CommitIndex>) {
        self.cursor.pinned_base = base.filter(|&commit_index| commit_index <= self.cursor.table.last_index());
        self.views.changes.other = None;
    }

    /// Keeps the traced measure up to date wherever it is drawn.
    pub fn follow_trace(&mut self) {
        let trace = &mut self.views.trace;
        if self.follower.is_some() && (self.view == View::Trace || trace.is_set_up()) {
            trace.load(&self.cursor);
        } else {
            trace.curve = None;
        }
    }

    /// Every answer but the doctor's may have relied on statistics, so the others are dropped.
    pub fn toggle_statistics(&mut self) {
        let store = &self.cursor.table.store;
        store.set_trusts_statistics(!store.trusts_statistics());
        let storage = std::mem::take(&mut self.views.health.storage);
        self.forget_results();
        self.views.health.storage = storage;
    }

    /// Has the views compute their answers again, after a change to a setting that those depend on.
    pub fn forget_results(&mut self) {
        self.views = std::mem::take(&mut self.views).after_reload();
        self.anomalies.start_again();
        self.inspector = Inspector::default();
    }

    /// Why an operation cannot run on this table, or at this version.
    pub fn refusal(&self, operation: Operation) -> Option<String> {
        match (operation.spec().disabled_reason)(&self.cursor) {
            Some(reason) => Some(reason.into()),
            None => self.overview.refusals.get(&operation).cloned(),
        }
    }
}
