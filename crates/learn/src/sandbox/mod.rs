//! One lesson's folder of tables, and the learner's way through the lesson.

mod playing;
pub mod progress;
pub mod rehearsal;
mod time_limit;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use deltaglass_core::{Error, Progress, Result};
use deltaglass_table::settings::files;

use crate::console::folder_image::FolderImage;
use crate::console::statements;
use crate::console::{Console, Reply};
use crate::figures::Figures;
use crate::lesson::{Goal, Lesson, Step};
use progress::{LessonProgress, Standing};

/// Undo goes back this many times.
const MAX_UNDO: usize = 100;

#[derive(Clone)]
pub struct Sandbox {
    pub lesson: Arc<Lesson>,
    /// The path is canonical.
    pub folder: PathBuf,
    pub record: LessonProgress,
    /// The figures as the folder is now.
    pub figures: Figures,
    /// Whether each check of the goal holds now. The list is empty before the goal.
    pub checks: Vec<bool>,
    image: FolderImage,
    undo: Vec<(FolderImage, LessonProgress)>,
}

impl Sandbox {
    /// Opens the lesson's folder under `root`, and sets it up if it is new. `standing` is then how far to play.
    pub fn open(root: &Path, lesson: Arc<Lesson>, standing: Standing, progress: &Progress) -> Result<Self> {
        let mut sandbox = Self::at(root, lesson)?;
        let stored = LessonProgress::read(&sandbox.folder)?;
        let is_current = stored.as_ref().is_some_and(|record| record.checksum == sandbox.lesson.checksum);
        let standing = stored.as_ref().map_or(standing, LessonProgress::standing);
        sandbox.act(progress, |sandbox, progress| {
            match stored.filter(|_| is_current) {
                Some(record) => sandbox.record = record,
                None => sandbox.play_to(standing, progress)?,
            }
            Ok(())
        })?;
        sandbox.undo.clear();
        Ok(sandbox)
    }

    /// Opens the lesson at its beginning, whatever its folder holds.
    pub fn start_again(root: &Path, lesson: Arc<Lesson>, progress: &Progress) -> Result<Self> {
        let folder = Self::at(root, lesson.clone())?.folder;
        let lock = files::lock(root)?;
        std::fs::remove_dir_all(&folder).map_err(|cause| Error::io("delete", &folder, &cause))?;
        drop(lock);
        Self::open(root, lesson, Standing::default(), progress)
    }

    fn at(root: &Path, lesson: Arc<Lesson>) -> Result<Self> {
        let folder = root.join(&lesson.name);
        Console::create_folder(&folder)?;
        Ok(Self {
            lesson,
            folder: dunce::canonicalize(&folder).map_err(|cause| Error::io("open", &folder, &cause))?,
            record: LessonProgress::default(),
            figures: Figures::default(),
            checks: Vec::new(),
            image: FolderImage::default(),
            undo: Vec::new(),
        })
    }

    pub fn console(&self) -> Console {
        Console { folder: self.folder.clone(), state: self.record.console.clone() }
    }

    pub fn next_step(&self) -> Option<&Step> {
        self.lesson.steps.get(self.record.steps.len())
    }

    /// Returns the goal once the steps are done.
    pub fn goal(&self) -> Option<&Goal> {
        self.lesson.goal.as_ref().filter(|_| self.next_step().is_none())
    }

    pub fn is_finished(&self) -> bool {
        self.next_step().is_none() && (self.record.is_solved || self.lesson.goal.is_none())
    }

    pub fn can_undo(&self) -> bool {
        !self.undo.is_empty()
    }

    /// Whether anything has changed since the lesson's last step.
    pub fn has_played(&self) -> bool {
        self.fingerprint() != self.record.start.fingerprint
    }

    /// Runs the next step. `guess` is the learner's choice.
    pub fn run_step(&mut self, guess: Option<usize>, progress: &Progress) -> Result<()> {
        self.act(progress, |sandbox, progress| {
            // What the step says holds only for the table that the lesson has made.
            if sandbox.has_played() {
                sandbox.play_again(progress)?;
            }
            sandbox.play_step(guess, progress, &mut |_, _, _| Ok(()))
        })
    }

    /// Runs what the learner has typed. If one statement is refused, none of them has changed anything.
    pub fn enter(&mut self, text: &str, progress: &Progress) -> Result<()> {
        self.act(progress, |sandbox, progress| {
            let before = sandbox.record.clone();
            for statement in statements::split(text) {
                let reply = sandbox.run_statement(&statement.text, progress)?;
                if reply.is_refusal {
                    sandbox.image.restore(&sandbox.folder)?;
                    sandbox.record = before;
                    sandbox.record.add(reply);
                    break;
                }
            }
            Ok(())
        })
    }

    /// Puts the tables back to where the lesson's last step left them.
    pub fn put_back(&mut self, progress: &Progress) -> Result<()> {
        self.act(progress, Self::play_again)
    }

    pub fn undo(&mut self, progress: &Progress) -> Result<()> {
        let Some((image, record)) = self.undo.last().cloned() else { return Ok(()) };
        let depth = self.undo.len() - 1;
        self.act(progress, |sandbox, _| {
            sandbox.record = LessonProgress { is_solved: sandbox.record.is_solved, ..record };
            image.restore(&sandbox.folder)
        })?;
        self.undo.truncate(depth);
        Ok(())
    }

    /// Does some work wholly or not at all, checks the goal, and stores the progress.
    fn act(&mut self, progress: &Progress, work: impl FnOnce(&mut Self, &Progress) -> Result<()>) -> Result<()> {
        let _lock = files::lock(self.folder.parent().unwrap_or(&self.folder))?;
        self.image = FolderImage::take(&self.folder, &self.image)?;
        let before = self.clone();
        let done = time_limit::within(progress, |progress| {
            work(self, progress)?;
            self.image = FolderImage::take(&self.folder, &self.image)?;
            self.measure(progress)?;
            self.record.write(&self.folder)
        });
        if let Err(error) = done {
            *self = before;
            self.image.restore(&self.folder)?;
            return Err(error);
        }
        if self.fingerprint() != before.fingerprint() || self.record.steps != before.record.steps {
            self.undo.push((before.image, before.record));
            self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO));
        }
        Ok(())
    }

    fn run_statement(&mut self, statement: &str, progress: &Progress) -> Result<Reply> {
        let mut console = self.console();
        let reply = console.run(statement, progress)?;
        self.record.console = console.state;
        self.record.add(reply.clone());
        Ok(reply)
    }

    /// No file of a table is ever changed, so the names of the files stand for their content.
    fn fingerprint(&self) -> u32 {
        let state = &self.record.console;
        let paths: Vec<&Path> = self.image.paths().collect();
        crc32fast::hash(format!("{paths:?} {:?} {:?}", state.settings, state.race).as_bytes())
    }
}
