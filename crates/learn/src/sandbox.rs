//! The folder where lessons run: a folder per lesson, with its tables and its progress.

use std::path::{Path, PathBuf};
use std::time::Duration;

use deltaglass_core::{Error, Progress, Result, absent_as_none, bail, error};
use deltaglass_query::sql::QueryScope;
use deltaglass_table::settings::files::{read_json, write_json};
use deltaglass_table::{Config, Table};
use serde::{Deserialize, Serialize};

use crate::lesson::Lesson;
use crate::step_context::{StepContext, one_line};

pub use crate::step_context::{Attempt, StepResult};

/// The format version of the files that a lesson keeps beside its tables.
pub(super) const FORMAT: u64 = 1;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sandbox {
    root: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub struct LessonProgress {
    format: u64,
    pub steps: Vec<StepResult>,
    /// The answer to the lesson's question, once the learner has found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

impl Sandbox {
    pub fn at(root: &Path) -> Result<Self> {
        let made = std::fs::create_dir_all(root).and_then(|()| dunce::canonicalize(root));
        made.map(|root| Self { root }).map_err(|cause| Error::io("create", root, &cause))
    }

    pub fn folder(&self, lesson: &Lesson) -> PathBuf {
        self.root.join(lesson.name)
    }

    /// Whether a canonical path lies inside the sandbox.
    pub fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.root)
    }

    /// Refuses a path that leads outside the sandbox, even through a link.
    pub fn require_inside<'a>(&self, path: &'a Path) -> Result<&'a Path> {
        if !path.ancestors().find_map(|part| dunce::canonicalize(part).ok()).is_some_and(|real| self.holds(&real)) {
            bail!(Denied, "{} is outside the sandbox, and lessons never change another table.", path.display());
        }
        Ok(path)
    }

    pub fn table_path<'a>(&self, table: &'a Table) -> Result<&'a Path> {
        let outside = || error!(Denied, "{} is in a bucket, and lessons never change another table.", table.root());
        self.require_inside(table.root().as_path().ok_or_else(outside)?)
    }

    fn record_path(&self, lesson: &Lesson) -> PathBuf {
        self.folder(lesson).join("progress.json")
    }

    pub fn record(&self, lesson: &Lesson) -> Result<LessonProgress> {
        read_json(&self.record_path(lesson), FORMAT)
    }

    /// Runs the query of the lesson's question, and records the answer if the guess matches it.
    pub fn check(&self, lesson: &Lesson, guess: &str, progress: &Progress) -> Result<()> {
        let scope = QueryScope { folder: Some(self.folder(lesson).into()), ..QueryScope::new(&Config::default()) };
        let answer = one_line(&lesson.question.query, &scope, progress)?;
        // `1,200`, `'click'` and `9 rows` are answers too.
        let first_word = guess.split_whitespace().next().unwrap_or_default().replace(',', "");
        if !first_word.trim_matches(['\'', '"', '`', '.']).eq_ignore_ascii_case(&answer) {
            return Ok(());
        }
        write_json(&self.record_path(lesson), &LessonProgress { answer: Some(answer), ..self.record(lesson)? })
    }

    /// Runs the next step, in which a stream's second lasts `second`.
    pub fn advance(&self, lesson: &Lesson, second: Duration, progress: &Progress) -> Result<Vec<StepResult>> {
        let mut steps = self.record(lesson)?.steps;
        let Some(step) = lesson.steps.get(steps.len()) else { return Ok(steps) };
        if steps.is_empty() {
            // A first step that was cut short may have left a table.
            self.reset(lesson)?;
        }
        steps.push(step.run(&StepContext { sandbox: self, folder: self.folder(lesson), second, progress })?);
        let record = LessonProgress { format: FORMAT, steps, answer: None };
        write_json(&self.record_path(lesson), &record).map(|()| record.steps)
    }

    pub fn reset(&self, lesson: &Lesson) -> Result<()> {
        let folder = self.folder(lesson);
        absent_as_none(std::fs::remove_dir_all(&folder).map_err(|cause| Error::io("delete", &folder, &cause))).map(drop)
    }
}
