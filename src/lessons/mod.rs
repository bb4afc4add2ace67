//! The lessons, which run real operations on tables in a sandbox and show what each step did.

pub mod draw;
mod play;
mod question;

use std::path::PathBuf;
use std::time::Duration;

use deltaglass_core::model::At;
use deltaglass_core::{Error, Progress, Result, Version};
use deltaglass_learn::lesson::LESSONS;
use deltaglass_learn::play::WriteForm;
use deltaglass_learn::sandbox::{Attempt, LessonProgress, Sandbox, StepResult};
use deltaglass_table::Address;

use crate::app::App;
use crate::app::opening::{Destination, Place};
use crate::jobs::{Job, Jobs, finished};
use crate::session::{Cursor, Session};
use crate::views::View;
use crate::views::trace::TracePreset;

pub struct LessonRecords {
    sandbox: Sandbox,
    /// The record of each lesson, in the order of `LESSONS`.
    pub done: Vec<Result<LessonProgress>>,
}

pub struct LessonsState {
    root: PathBuf,
    pub lesson: Option<usize>,
    pub records: Option<LessonRecords>,
    pub job: Option<Job<LessonRecords>>,
    pub error: Option<Error>,
    pub play: WriteForm,
    pub guess: String,
    has_guessed: bool,
    /// How long a second of a lesson's stream lasts.
    pub second: Duration,
    /// The lesson whose new step is shown when the job ends.
    advancing: Option<usize>,
}

impl LessonsState {
    pub fn new(root: PathBuf, jobs: &Jobs) -> Self {
        let mut lessons = Self {
            root,
            lesson: None,
            records: None,
            job: None,
            error: None,
            play: WriteForm::default(),
            guess: String::new(),
            has_guessed: false,
            second: Duration::from_secs(1),
            advancing: None,
        };
        lessons.start(jobs, |_, _| Ok(()));
        lessons
    }

    fn start(&mut self, jobs: &Jobs, work: impl FnOnce(&Sandbox, &Progress) -> Result<()> + Send + 'static) {
        let root = self.root.clone();
        self.error = None;
        self.job.get_or_insert_with(|| {
            jobs.start(move |progress| {
                let sandbox = Sandbox::at(&root)?;
                work(&sandbox, progress)?;
                Ok(LessonRecords { done: LESSONS.iter().map(|lesson| sandbox.record(lesson)).collect(), sandbox })
            })
        });
    }

    pub fn holds(&self, table: &Address) -> bool {
        self.records.as_ref().zip(table.as_path()).is_some_and(|(records, root)| records.sandbox.holds(root))
    }

    fn record(&self, lesson: usize) -> Option<&LessonProgress> {
        self.records.as_ref()?.done[lesson].as_ref().ok()
    }

    pub fn done(&self, lesson: usize) -> &[StepResult] {
        self.record(lesson).map_or(&[], |record| &record.steps)
    }

    /// Returns the answer to a lesson's question, once the learner has found it.
    pub fn answer(&self, lesson: usize) -> Option<&str> {
        self.record(lesson)?.answer.as_deref()
    }

    pub fn check_guess(&mut self, jobs: &Jobs) {
        let Some(lesson) = self.lesson.filter(|_| self.job.is_none()) else { return };
        let guess = self.guess.clone();
        self.has_guessed = true;
        self.start(jobs, move |sandbox, progress| sandbox.check(&LESSONS[lesson], &guess, progress));
    }

    /// Whether a guess has been checked, for a question that is still open.
    pub fn has_missed(&self) -> bool {
        self.has_guessed && self.job.is_none() && self.error.is_none()
    }

    /// The commit attempts of the race that a version of the open lesson's table is part of, if any.
    pub fn attempts(&self, version: Version) -> Vec<Attempt> {
        let steps = self.lesson.map_or(&[][..], |lesson| self.done(lesson));
        steps.iter().find(|step| step.version >= version).map(|step| step.attempts.clone()).unwrap_or_default()
    }

    /// The folder of the open lesson's tables.
    pub fn folder(&self) -> Option<PathBuf> {
        Some(self.records.as_ref()?.sandbox.folder(&LESSONS[self.lesson?]))
    }

    fn choose(&mut self, lesson: Option<usize>) {
        self.lesson = lesson;
        self.error = None;
        self.guess.clear();
        self.has_guessed = false;
    }

    fn advance(&mut self, jobs: &Jobs) {
        let Some(at) = self.lesson.filter(|_| self.job.is_none()) else { return };
        let second = self.second;
        self.advancing = Some(at);
        self.start(jobs, move |sandbox, progress| sandbox.advance(&LESSONS[at], second, progress).map(drop));
    }

    pub fn play(&mut self, cursor: &Cursor) {
        let play = self.play.clone();
        let table = cursor.table.clone();
        self.start(&cursor.jobs, move |sandbox, progress| play.apply(&table.current(progress)?.latest()?, sandbox));
    }
}

impl App {
    /// The user's tables stay hidden in their tabs during the lessons, so that no lesson appears beside one.
    pub fn toggle_lessons(&mut self) {
        if self.lessons.is_none() {
            self.park();
            self.opening = None;
            self.lake = None;
            self.lessons = Some(LessonsState::new(self.home.sandbox(), &self.jobs));
        } else if self.last_own_table().is_some() {
            self.show_last_table();
        } else {
            self.lessons = None;
        }
    }

    pub fn end_lessons(&mut self) {
        if self.lessons.take().is_some() {
            self.close_tables(|table| table.is_sandbox);
        }
    }

    pub fn choose_lesson(&mut self, lesson: Option<usize>) {
        let Some(lessons) = &mut self.lessons else { return };
        lessons.choose(lesson);
        let last_step = lesson.and_then(|lesson| lessons.done(lesson).len().checked_sub(1));
        self.opening = None;
        self.close_tables(|table| table.is_sandbox);
        if let Some(step) = last_step {
            self.show_lesson_step(step);
        }
    }

    pub fn poll_lessons(&mut self) {
        let Some(lessons) = &mut self.lessons else { return };
        let Some(outcome) = finished(&mut lessons.job) else { return };
        let advanced = lessons.advancing.take().filter(|&lesson| Some(lesson) == lessons.lesson);
        match outcome {
            Err(error) => lessons.error = Some(error),
            Ok(records) => {
                lessons.records = Some(records);
                if let Some(step) = advanced.and_then(|lesson| lessons.done(lesson).len().checked_sub(1)) {
                    self.show_lesson_step(step);
                }
            }
        }
    }

    pub fn show_lesson_step(&mut self, step: usize) {
        let place = |lessons: &LessonsState| {
            let lesson = lessons.lesson?;
            let result = lessons.done(lesson).get(step)?;
            let destination = Destination {
                at: Some(At::Version(result.version)),
                base: None,
                view: View::named(&LESSONS[lesson].steps.get(step)?.view),
                filter: Some(result.filter.clone().unwrap_or_default()),
                trace: result.measure.clone().map(|measure| TracePreset { measure, by: None }),
                operation: None,
            };
            let root = result.table.split('/').fold(lessons.folder()?, |path, part| path.join(part));
            Some(Place { root: root.into(), destination })
        };
        if let Some(place) = self.lessons.as_ref().and_then(place) {
            self.mark_place();
            self.in_session(Session::invalidate_files);
            self.visit(place);
        }
    }

    pub fn continue_lesson(&mut self) {
        let Some(lessons) = &mut self.lessons else { return };
        let next = match lessons.lesson {
            Some(at) if lessons.done(at).len() < LESSONS[at].steps.len() => return lessons.advance(&self.jobs),
            lesson => lesson.map_or(0, |at| at + 1),
        };
        if next < LESSONS.len() {
            self.choose_lesson(Some(next));
        }
    }

    pub fn reset_lesson(&mut self) {
        let Some(lessons) = self.lessons.as_mut().filter(|lessons| lessons.job.is_none()) else { return };
        let (Some(lesson), Some(folder)) = (lessons.lesson, lessons.folder()) else { return };
        lessons.choose(Some(lesson));
        lessons.start(&self.jobs, move |sandbox, _| sandbox.reset(&LESSONS[lesson]));
        let folder = Address::Local(folder);
        self.close_tables(|table| table.address().starts_with(&folder));
    }
}
