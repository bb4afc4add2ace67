//! The lessons: their list, and the one that is open, with its picture, its console and its race.

mod actions;
mod console;
mod contents;
pub mod draw;
mod goal;
mod guide;
mod open_lesson;
mod presenting;
mod race;
mod stage;

use std::path::PathBuf;
use std::sync::Arc;

use deltaglass_core::{Error, Progress};
use deltaglass_learn::lesson::{LESSONS, Lesson};
use deltaglass_learn::sandbox::progress::{SandboxHome, Standing};
use deltaglass_learn::sandbox::{Sandbox, rehearsal};
use deltaglass_table::discovery::location;

use crate::jobs::{Job, Jobs, finished};
pub use actions::LessonAction;
pub use open_lesson::OpenLesson;

pub struct LessonsState {
    home: SandboxHome,
    /// How far the learner has come in each of `LESSONS`.
    standings: Vec<Standing>,
    pub open: Option<OpenLesson>,
    /// Why a teacher's file could not be opened.
    error: Option<Error>,
    listing: Option<Job<Vec<Standing>>>,
    loading: Option<Job<Option<Arc<Lesson>>>>,
}

/// Returns the path if what was typed or dropped is a lesson's file, and not a table.
pub fn lesson_file(text: &str) -> Option<PathBuf> {
    let path = location::typed_path(text).ok()?;
    let ending = path.extension()?.to_ascii_lowercase();
    ((ending == "md" || ending == "txt") && path.is_file()).then_some(path)
}

impl LessonsState {
    pub fn new(home: PathBuf, lesson: Option<Arc<Lesson>>, jobs: &Jobs) -> Self {
        let mut lessons = Self {
            home: SandboxHome(home),
            standings: Vec::new(),
            open: None,
            error: None,
            listing: None,
            loading: None,
        };
        lessons.choose(lesson, jobs);
        lessons
    }

    /// Opens a lesson, or the list of them for `None`.
    pub fn choose(&mut self, lesson: Option<Arc<Lesson>>, jobs: &Jobs) {
        let home = self.home.clone();
        self.error = None;
        self.loading = None;
        let Some(lesson) = lesson else {
            self.open = None;
            // A lesson whose progress cannot be read says so when it is opened.
            let standings = move || LESSONS.iter().map(|lesson| home.standing(lesson).unwrap_or_default()).collect();
            return self.listing = Some(jobs.start(move |_| Ok(standings())));
        };
        let mut open = OpenLesson::new(lesson.clone(), home.earlier_tables(&lesson));
        open.start(jobs, move |progress| {
            Sandbox::open(&home.root(), lesson.clone(), home.standing(&lesson)?, progress)
        });
        self.open = Some(open);
    }

    fn start_again(&mut self, jobs: &Jobs) {
        let Some(old) = self.open.take_if(|open| open.job.is_none()) else { return };
        let (root, lesson) = (self.home.root(), old.lesson.clone());
        let mut open = OpenLesson::new(old.lesson, old.earlier_tables);
        open.start(jobs, move |progress| Sandbox::start_again(&root, lesson, progress));
        self.open = Some(open);
    }

    /// Opens a teacher's file, after playing it through once. `locate` gives no path if the user has cancelled.
    pub fn load(&mut self, locate: impl FnOnce() -> Option<PathBuf> + Send + 'static, jobs: &Jobs) {
        self.choose(None, jobs);
        self.loading = Some(jobs.start(move |progress: &Progress| {
            let Some(path) = locate() else { return Ok(None) };
            progress.begin("Checking the lesson", 0);
            let lesson = Arc::new(Lesson::read(&path)?);
            rehearsal::check(lesson.clone(), progress, &mut |_, _, _| Ok(()))?;
            Ok(Some(lesson))
        }));
    }

    pub fn poll(&mut self, jobs: &Jobs) {
        if let Some(Ok(standings)) = finished(&mut self.listing) {
            self.standings = standings;
        }
        match finished(&mut self.loading) {
            Some(Ok(Some(lesson))) => self.choose(Some(lesson), jobs),
            Some(Err(error)) => self.error = Some(error),
            _ => {}
        }
        if let Some(open) = &mut self.open
            && let Some(outcome) = finished(&mut open.job)
        {
            open.take(outcome);
        }
    }
}
