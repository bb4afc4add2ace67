//! Switches to a view, and sets it up to show one thing.

use deltaglass_table::settings::SavedQuery;
use deltaglass_table::{CommitIndex, FileId, Settings};

use super::Session;
use crate::app::Selection;
use crate::views::View;
use crate::views::health::HealthPage;

impl Session {
    pub fn show(&mut self, view: View) {
        self.views.sql.wants_focus = view == View::Sql;
        if self.view != view {
            self.view = view;
            self.selection = Selection::Commit;
            self.shown = None;
        }
    }

    /// Opens the search in the grid on screen, or else in the table's rows.
    pub fn find(&mut self) {
        if self.shown.is_none() || self.view == View::Trace {
            self.show(View::Rows);
        }
        self.wants_find = true;
    }

    pub fn compare_with_table(&mut self) {
        self.show(View::Changes);
        self.views.changes.shows_files = false;
        self.views.changes.use_feed = false;
        self.views.changes.other.get_or_insert_default();
    }

    pub fn show_changes(&mut self, commit_index: CommitIndex, filter: &str) {
        self.select(commit_index);
        self.compare_with(None);
        self.show(View::Changes);
        self.filter_changes(filter);
    }

    /// Shows the files that the two versions differ by, or else their rows.
    pub fn show_diff(&mut self, shows_files: bool) {
        self.show(View::Changes);
        self.views.changes.shows_files = shows_files;
        self.views.changes.other.take_if(|_| shows_files);
    }

    pub fn show_health(&mut self, page: HealthPage) {
        self.show(View::Health);
        self.views.health.page = page;
    }

    pub fn shows_problems(&self) -> bool {
        self.view == View::Health && self.views.health.page == HealthPage::Problems
    }

    /// Starts a `DELETE` of the rows that the Rows view shows, and runs nothing.
    pub fn draft_delete(&mut self, settings: &mut Settings) {
        let condition = self.views.rows.condition().unwrap_or_default();
        self.views.sql.open(SavedQuery::unnamed(&format!("DELETE FROM t WHERE {condition}")), settings);
        self.show(View::Sql);
    }

    pub(super) fn filter_changes(&mut self, filter: &str) {
        self.views.changes.shows_files = false;
        self.views.changes.other = None;
        self.views.changes.use_feed = false;
        self.views.changes.filter.set(filter);
    }

    pub fn show_rows(&mut self, filter: &str) {
        self.show(View::Rows);
        self.views.rows.file = None;
        self.views.rows.filter.set(filter);
    }

    pub fn show_rows_of(&mut self, id: FileId) {
        self.show(View::Rows);
        self.views.rows.file = Some(id);
        self.selection = Selection::File(id);
    }

    pub fn show_log_entry(&mut self, commit_index: CommitIndex, id: FileId) {
        self.select(commit_index);
        self.show(View::Log);
        self.views.log.find_file(&self.cursor.table.index.files[id].path);
    }
}
