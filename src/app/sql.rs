//! The SQL tab: a query, run at the selected version.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::session::Cursor;
use super::sheet::Sheet;
use super::task::Load;
use super::trailing::Trailing;
use crate::delta::sql::{Query, Scope};
use crate::delta::{Version, Warnings};
use crate::settings::{Settings, remember};

pub struct Answer {
    pub sheet: Arc<Sheet>,
    pub version: Version,
    pub warnings: Vec<String>,
    pub took: Duration,
}

pub struct SqlTab {
    pub text: String,
    /// The query that was last run, and how many runs there have been.
    pub submitted: Option<(String, u64)>,
    task: Trailing<(String, u64), Answer>,
}

impl Default for SqlTab {
    fn default() -> Self {
        Self { text: "SELECT * FROM t LIMIT 100".into(), submitted: None, task: Trailing::default() }
    }
}

impl SqlTab {
    pub fn submit(&mut self, settings: &mut Settings) {
        remember(&mut settings.queries, self.text.trim());
        self.submitted = Some((self.text.clone(), self.submitted.as_ref().map_or(0, |(_, runs)| runs + 1)));
    }

    /// `folder` holds the other tables that a query can name.
    pub fn load(&mut self, cursor: &Cursor, folder: Option<PathBuf>) -> Option<Load<Answer>> {
        let (scope, version) = (Scope { open: Some((cursor.table.clone(), cursor.step)), folder }, cursor.version());
        Some(self.task.get_dated(cursor, self.submitted.clone()?, move |(text, _), progress| {
            let (started, query) = (Instant::now(), Query::start(&text, &scope, progress)?);
            let warnings = query.warnings.clone();
            let sheet = Sheet::new(Arc::new(query.spool()?), None, Vec::new()).into();
            // The open table's own warnings stand above every tab.
            let shown = scope.open.as_ref().map(|(table, _)| table.store.warnings.all()).unwrap_or_default();
            let warnings = warnings.iter().flat_map(Warnings::all).filter(|warning| !shown.contains(warning)).collect();
            Ok(Answer { sheet, version, warnings, took: started.elapsed() })
        }))
    }
}
