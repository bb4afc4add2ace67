//! The lessons in the window: which one is open, and the step that is running.

use std::path::PathBuf;
use std::time::Duration;

use super::opening::{Aim, Place};
use super::session::Cursor;
use super::task::{Job, Jobs, finished};
use super::{App, Tab};
use crate::delta::time::At;
use crate::delta::{Error, Progress, Result, Table};
use crate::learn::lesson::{LESSONS, Lesson};
use crate::learn::play::Play;
use crate::learn::sandbox::{Sandbox, Seen};

pub struct Records {
    sandbox: Sandbox,
    /// For each lesson, the steps that have run.
    pub done: Vec<Result<Vec<Seen>>>,
}

pub struct School {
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

impl School {
    pub fn new(root: PathBuf, jobs: &Jobs) -> Self {
        let second = Duration::from_secs(1);
        let mut school = Self {
            root,
            lesson: None,
            records: None,
            job: None,
            error: None,
            play: Play::default(),
            second,
            advancing: None,
        };
        school.start(jobs, |_, _| Ok(()));
        school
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
        self.records.as_ref().is_some_and(|records| records.sandbox.holds(table.root()))
    }

    pub fn done(&self, lesson: usize) -> &[Seen] {
        self.records.as_ref().and_then(|records| records.done[lesson].as_deref().ok()).unwrap_or_default()
    }

    /// The folder of the open lesson's tables.
    pub fn folder(&self) -> Option<PathBuf> {
        Some(self.records.as_ref()?.sandbox.folder(&LESSONS[self.lesson?]))
    }

    /// Opens a lesson, and gives the last of its steps that has run.
    pub fn choose(&mut self, lesson: usize) -> Option<usize> {
        (self.lesson, self.error) = (Some(lesson), None);
        self.done(lesson).len().checked_sub(1)
    }

    fn advance(&mut self, jobs: &Jobs) {
        let Some(at) = self.lesson.filter(|_| self.job.is_none()) else { return };
        let (lesson, second): (&'static Lesson, _) = (&LESSONS[at], self.second);
        self.advancing = Some(at);
        self.start(jobs, move |sandbox, progress| sandbox.advance(lesson, second, progress).map(drop));
    }

    pub fn play(&mut self, cursor: &Cursor) {
        let (play, table) = (self.play.clone(), cursor.table.clone());
        self.start(&cursor.jobs, move |sandbox, progress| play.apply(&table.current(progress)?.latest()?, sandbox));
    }
}

impl App {
    pub(super) fn poll_school(&mut self) {
        let Some(school) = &mut self.school else { return };
        let Some(outcome) = finished(&mut school.job) else { return };
        let advanced = school.advancing.take().filter(|&lesson| Some(lesson) == school.lesson);
        match outcome {
            Err(error) => school.error = Some(error),
            Ok(records) => {
                school.records = Some(records);
                if let Some(step) = advanced.and_then(|lesson| school.done(lesson).len().checked_sub(1)) {
                    self.show_lesson_step(step);
                }
            }
        }
    }

    pub(super) fn show_lesson_step(&mut self, step: usize) {
        let place = |school: &School| {
            let lesson = school.lesson?;
            let (seen, tab) = (school.done(lesson).get(step)?, &LESSONS[lesson].steps.get(step)?.tab);
            let tab = Tab::ALL.into_iter().find(|known| known.name() == tab);
            let aim = Aim {
                at: At::Version(seen.version),
                base: None,
                tab,
                filter: Some(seen.filter.clone().unwrap_or_default()),
            };
            Some(Place { root: school.folder()?.join(&seen.table), aim })
        };
        if let Some(place) = self.school.as_ref().and_then(place) {
            self.mark_place();
            self.session.iter_mut().for_each(|session| session.look_at_disk());
            self.visit(place);
        }
    }

    pub(super) fn go_on_learning(&mut self) {
        let Some(school) = &mut self.school else { return };
        let next = match school.lesson {
            Some(at) if school.done(at).len() < LESSONS[at].steps.len() => return school.advance(&self.jobs),
            lesson => lesson.map_or(0, |at| at + 1),
        };
        if let Some(step) = (next < LESSONS.len()).then(|| school.choose(next)).flatten() {
            self.show_lesson_step(step);
        }
    }

    pub(super) fn reset_lesson(&mut self) {
        let Some(school) = self.school.as_mut().filter(|school| school.job.is_none()) else { return };
        let (Some(lesson), Some(folder)) = (school.lesson, school.folder()) else { return };
        self.session.take_if(|session| session.cursor.table.root().starts_with(folder));
        school.start(&self.jobs, move |sandbox, _| sandbox.reset(&LESSONS[lesson]));
    }
}
