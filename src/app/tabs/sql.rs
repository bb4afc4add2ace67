//! The SQL tab: a query, run at the selected version.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::app::cursor::Cursor;
use crate::app::sheet::Sheet;
use crate::app::task::Load;
use crate::app::trailing::Trailing;
use crate::delta::expr::Dialect;
use crate::delta::sql::{Query, Scope};
use crate::delta::{Version, Warnings};
use crate::settings::{Settings, remember};

pub struct Answer {
    pub sheet: Arc<Sheet>,
    pub version: Version,
    pub warnings: Vec<String>,
    pub took: Duration,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Submission {
    pub text: String,
    dialect: Dialect,
    /// Tells one run of a query from the next.
    run: u64,
}

pub struct SqlTab {
    pub text: String,
    pub submitted: Option<Submission>,
    task: Trailing<Submission, Answer>,
}

impl Default for SqlTab {
    fn default() -> Self {
        Self { text: "SELECT * FROM t LIMIT 100".into(), submitted: None, task: Trailing::default() }
    }
}

impl SqlTab {
    pub(super) fn after_reload(self) -> Self {
        Self { text: self.text, submitted: self.submitted, ..Self::default() }
    }

    pub fn submit(&mut self, settings: &mut Settings) {
        remember(&mut settings.queries, self.text.trim());
        let run = self.submitted.as_ref().map_or(0, |last| last.run + 1);
        self.submitted = Some(Submission { text: self.text.clone(), dialect: settings.dialect, run });
    }

    /// `folder` holds the other tables that a query can name.
    pub fn load(&mut self, cursor: &Cursor, folder: Option<PathBuf>) -> Option<Load<Answer>> {
        let submission = self.submitted.clone()?;
        let scope = Scope { open: Some((cursor.table.clone(), cursor.step)), folder, dialect: submission.dialect };
        let version = cursor.version();
        Some(self.task.get_dated(cursor, submission, move |Submission { text, .. }, progress| {
            let started = Instant::now();
            let query = Query::start(&text, &scope, progress)?;
            let warnings = query.warnings.clone();
            let sheet = Sheet::new(Arc::new(query.spool()?), None, Vec::new()).into();
            // The open table's own warnings stand above every tab.
            let shown = scope.open.as_ref().map(|(table, _)| table.store.warnings.all()).unwrap_or_default();
            let warnings = warnings.iter().flat_map(Warnings::all).filter(|warning| !shown.contains(warning)).collect();
            Ok(Answer { sheet, version, warnings, took: started.elapsed() })
        }))
    }
}
