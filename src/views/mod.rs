//! The tabs, and the state and background work of each. `ui/tabs` draws them, from files of the same names.

pub mod changes;
pub mod draw;
pub mod files;
pub mod layout;
pub mod log;
pub mod rows;
pub mod sql;
pub mod storage;
pub mod table;
pub mod trace;

use strum::{EnumString, IntoStaticStr, VariantArray};

/// In the order of the tab strip, the View menu and the digit keys. Lessons name a tab in their text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, VariantArray, IntoStaticStr, EnumString)]
pub enum Tab {
    #[default]
    Files,
    Rows,
    Changes,
    Log,
    Table,
    Storage,
    #[strum(serialize = "SQL")]
    Sql,
    Trace,
    Layout,
}

impl Tab {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Default)]
pub struct Tabs {
    pub files: files::FilesTab,
    pub rows: rows::RowsTab,
    pub changes: changes::ChangesTab,
    pub log: log::LogTab,
    pub table: table::TableTab,
    pub storage: storage::StorageTab,
    pub sql: sql::SqlTab,
    pub trace: trace::TraceTab,
    pub layout: layout::LayoutTab,
}

impl Tabs {
    /// For an index that was read again, in which the old steps and file ids mean nothing. What the user typed stays.
    pub fn after_reload(self) -> Self {
        Self {
            files: self.files.after_reload(),
            rows: self.rows.after_reload(),
            changes: self.changes.after_reload(),
            log: log::LogTab::default(),
            table: table::TableTab::default(),
            storage: storage::StorageTab::default(),
            sql: self.sql.after_reload(),
            trace: self.trace.after_reload(),
            layout: self.layout.after_reload(),
        }
    }
}
