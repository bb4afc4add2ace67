//! What `progress.json` keeps of a lesson, and how the progress of format 1 is taken over.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use deltaglass_core::{Result, Version};
use deltaglass_table::settings::files::{read_json, write_json};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::console::folder_image::PROGRESS_FILE;
use crate::console::{ConsoleState, Reply};
use crate::lesson::Lesson;

/// The format version of the files that a lesson keeps beside its tables.
pub const FORMAT: u64 = 2;
const MAX_REPLIES: usize = 60;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LessonProgress {
    pub(super) format: u64,
    /// The checksum of the lesson's text.
    pub checksum: u32,
    pub steps: Vec<StepOutcome>,
    pub is_solved: bool,
    pub start: Start,
    pub console: ConsoleState,
    pub transcript: Vec<Reply>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepOutcome {
    pub guess: Option<usize>,
    /// The choice that turned out to hold.
    pub right: Option<usize>,
    pub result: String,
}

/// The sandbox as the lesson's last step left it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Start {
    pub table: Option<String>,
    pub versions: BTreeMap<String, Version>,
    pub fingerprint: u32,
}

/// How far a learner has come in a lesson.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Standing {
    pub steps: usize,
    pub is_solved: bool,
}

impl LessonProgress {
    pub(super) fn new(checksum: u32) -> Self {
        Self { format: FORMAT, checksum, ..Self::default() }
    }

    pub(super) fn read(folder: &Path) -> Result<Option<Self>> {
        read_json(&folder.join(PROGRESS_FILE), FORMAT)
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        write_json(&folder.join(PROGRESS_FILE), self)
    }

    pub(super) fn add(&mut self, reply: Reply) {
        self.transcript.push(reply);
        self.transcript.drain(..self.transcript.len().saturating_sub(MAX_REPLIES));
    }

    pub fn standing(&self) -> Standing {
        Standing { steps: self.steps.len(), is_solved: self.is_solved }
    }
}

/// Where a user's lessons are kept.
///
/// Format 1 had each lesson directly in this folder, on other tables. Those stay as they are, for the user to open.
#[derive(Debug, Clone)]
pub struct SandboxHome(pub PathBuf);

#[derive(Default, Deserialize)]
struct Format1 {
    steps: Vec<IgnoredAny>,
    /// The answer to the question that ended the lesson.
    answer: Option<String>,
}

impl SandboxHome {
    pub fn root(&self) -> PathBuf {
        self.0.join("lessons")
    }

    /// The folder of the tables that the lesson had in format 1, if there is one.
    pub fn earlier_tables(&self, lesson: &Lesson) -> Option<PathBuf> {
        Some(self.0.join(&lesson.name)).filter(|folder| folder.join(PROGRESS_FILE).is_file())
    }

    /// As many steps count as done as were in format 1, and an answered question counts as a goal that is met.
    pub fn standing(&self, lesson: &Lesson) -> Result<Standing> {
        if let Some(record) = LessonProgress::read(&self.root().join(&lesson.name))? {
            return Ok(record.standing());
        }
        let old: Format1 = read_json(&self.0.join(&lesson.name).join(PROGRESS_FILE), 1)?;
        Ok(Standing { steps: old.steps.len().min(lesson.steps.len()), is_solved: old.answer.is_some() })
    }
}
