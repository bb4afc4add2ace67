//! The lessons in the window: which one is open, and the step that is running.

use std::path::PathBuf;
use std::time::Duration;

use super::cursor::Cursor;
use super::jobs::{Job, Jobs, finished};
use super::opening::{Destination, Place};
use super::session::Session;
use super::tabs::trace::Preset;
use super::{App, Tab};
use crate::delta::model::time::At;
use crate::delta::{Error, Progress, Result, Table};
use crate::learn::lesson::{LESSONS, Lesson};
use crate::learn::play::Play;
use crate::learn::sandbox::{Sandbox, StepResult};

pub struct Records {
    sandbox: Sandbox,
    /// For each lesson, the steps that have run.
    pub done: Vec<Result<Vec<StepResult>>>,
}

pub struct LessonsState {
    root: PathBuf,
    pub lesson: Option<usize>,
    pub records: Option<Records>,
    pub job: Option<Job<Records>>,
    pub error: Option<Error>,
    pub play: Play,
    /// How long a second of a lesson's stream lasts.
    pub second: Duration,
    /// The lesson whose new step is shown when the job ends.
    advancing: Option<usize>,
}

impl LessonsState {
    pub fn new(root: PathBuf, jobs: &Jobs) -> Self {
        let second = Duration::from_secs(1);
        let mut lessons = Self {
            root,
            lesson: None,
            records: None,
            job: None,
            error: None,
            play: Play::default(),
            second,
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
                Ok(Records { done: LESSONS.iter().map(|lesson| sandbox.done(lesson)).collect(), sandbox })
            })
        });
    }

    pub fn holds(&self, table: &Table) -> bool {
        self.records
            .as_ref()
            .is_some_and(|records| table.root().as_path().is_some_and(|root| records.sandbox.holds(root)))
    }

    pub fn done(&self, lesson: usize) -> &[StepResult] {
        self.records.as_ref().and_then(|records| records.done[lesson].as_deref().ok()).unwrap_or_default()
    }

    /// The folder of the open lesson's tables.
    pub fn folder(&self) -> Option<PathBuf> {
        Some(self.records.as_ref()?.sandbox.folder(&LESSONS[self.lesson?]))
    }

    /// Opens a lesson, and gives the last of its steps that has run.
    pub fn choose(&mut self, lesson: usize) -> Option<usize> {
        self.lesson = Some(lesson);
        self.error = None;
        self.done(lesson).len().checked_sub(1)
    }

    fn advance(&mut self, jobs: &Jobs) {
        let Some(at) = self.lesson else { return };
        if self.job.is_some() {
            return;
        }
        let lesson: &'static Lesson = &LESSONS[at];
        let second = self.second;
        self.advancing = Some(at);
        self.start(jobs, move |sandbox, progress| sandbox.advance(lesson, second, progress).map(drop));
    }

    pub fn play(&mut self, cursor: &Cursor) {
        let play = self.play.clone();
        let table = cursor.table.clone();
        self.start(&cursor.jobs, move |sandbox, progress| play.apply(&table.current(progress)?.latest()?, sandbox));
    }
}

impl App {
    pub(super) fn poll_lessons(&mut self) {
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

    pub(super) fn show_lesson_step(&mut self, step: usize) {
        let place = |lessons: &LessonsState| {
            let lesson = lessons.lesson?;
            let result = lessons.done(lesson).get(step)?;
            let tab = &LESSONS[lesson].steps.get(step)?.tab;
            let tab = tab.parse::<Tab>().ok();
            let destination = Destination {
                at: At::Version(result.version),
                base: None,
                tab,
                filter: Some(result.filter.clone().unwrap_or_default()),
                trace: result.measure.clone().map(|measure| Preset { measure, by: None, tip: None }),
            };
            Some(Place { root: lessons.folder()?.join(&result.table).into(), destination })
        };
        if let Some(place) = self.lessons.as_ref().and_then(place) {
            self.mark_place();
            self.in_session(Session::invalidate_files);
            self.visit(place);
        }
    }

    pub(super) fn go_on_learning(&mut self) {
        let Some(lessons) = &mut self.lessons else { return };
        let next = match lessons.lesson {
            Some(at) if lessons.done(at).len() < LESSONS[at].steps.len() => return lessons.advance(&self.jobs),
            lesson => lesson.map_or(0, |at| at + 1),
        };
        if next < LESSONS.len()
            && let Some(step) = lessons.choose(next)
        {
            self.show_lesson_step(step);
        }
    }

    pub(super) fn reset_lesson(&mut self) {
        let Some(lessons) = self.lessons.as_mut().filter(|lessons| lessons.job.is_none()) else { return };
        let (Some(lesson), Some(folder)) = (lessons.lesson, lessons.folder()) else { return };
        self.session.take_if(|session| session.cursor.table.root().starts_with(&folder.into()));
        lessons.start(&self.jobs, move |sandbox, _| sandbox.reset(&LESSONS[lesson]));
    }
}
