//! The SQL tab: a query, run at the selected version.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::session::Cursor;
use super::sheet::Sheet;
use super::task::{Load, Task};
use crate::delta::Version;
use crate::delta::log::Step;
use crate::delta::sql::{Query, Scope};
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
    task: Task<((String, u64), Step), Answer>,
}

impl Default for SqlTab {
    fn default() -> Self {
        Self { text: "SELECT * FROM t LIMIT 100".into(), submitted: None, task: Task::default() }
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
        Some(self.task.get(&cursor.jobs, (self.submitted.clone()?, cursor.step), move |((text, _), _), progress| {
            let (started, query) = (Instant::now(), Query::start(&text, &scope, progress)?);
            let warnings = query.warnings.clone();
            let sheet = Sheet::new(Arc::new(query.spool()?), None, Vec::new()).into();
            Ok(Answer { sheet, version, warnings, took: started.elapsed() })
        }))
    }
}
