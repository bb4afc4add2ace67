//! The folder where lessons run: a folder per lesson, with its tables and its progress.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::lesson::Lesson;
use super::step_context::StepContext;
pub use super::step_context::StepResult;
use crate::delta::{Error, Progress, Result, Table, absent_as_none, bail, error};
use crate::settings::{FORMAT, read_json, write_json};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sandbox {
    root: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    format: u64,
    steps: Vec<StepResult>,
}

impl Sandbox {
    /// Creates the folder if need be.
    pub fn at(root: &Path) -> Result<Self> {
        let made = std::fs::create_dir_all(root).and_then(|()| dunce::canonicalize(root));
        made.map(|root| Self { root }).map_err(|cause| Error::io("create", root, &cause))
    }

    pub fn folder(&self, lesson: &Lesson) -> PathBuf {
        self.root.join(lesson.name)
    }

    /// Whether a path with no links in it lies inside.
    pub fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.root)
    }

    /// Refuses a path that leads outside, by a link too.
    pub fn admit<'a>(&self, path: &'a Path) -> Result<&'a Path> {
        if !path.ancestors().find_map(|part| dunce::canonicalize(part).ok()).is_some_and(|real| self.holds(&real)) {
            bail!(Denied, "{} is outside the sandbox, and lessons never change another table.", path.display());
        }
        Ok(path)
    }

    pub fn admit_table<'a>(&self, table: &'a Table) -> Result<&'a Path> {
        let outside = || error!(Denied, "{} is in a bucket, and lessons never change another table.", table.root());
        self.admit(table.root().as_path().ok_or_else(outside)?)
    }

    fn record(&self, lesson: &Lesson) -> PathBuf {
        self.folder(lesson).join("progress.json")
    }

    /// The steps that have run.
    pub fn done(&self, lesson: &Lesson) -> Result<Vec<StepResult>> {
        read_json(&self.record(lesson)).map(|record: Record| record.steps)
    }

    /// Runs the next step, in which a stream's second lasts `second`.
    pub fn advance(&self, lesson: &Lesson, second: Duration, progress: &Progress) -> Result<Vec<StepResult>> {
        let mut steps = self.done(lesson)?;
        let Some(step) = lesson.steps.get(steps.len()) else { return Ok(steps) };
        if steps.is_empty() {
            // A first step that was cut short may have left a table.
            self.reset(lesson)?;
        }
        steps.push(step.run(&StepContext { sandbox: self, folder: self.folder(lesson), second, progress })?);
        let record = Record { format: FORMAT, steps };
        write_json(&self.record(lesson), &record).map(|()| record.steps)
    }

    pub fn reset(&self, lesson: &Lesson) -> Result<()> {
        let folder = self.folder(lesson);
        absent_as_none(std::fs::remove_dir_all(&folder).map_err(|cause| Error::io("delete", &folder, &cause))).map(drop)
    }
}
