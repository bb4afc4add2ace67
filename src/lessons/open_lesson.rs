//! The lesson on screen: its sandbox, the table and version in the picture, and what the learner is typing.

use std::path::PathBuf;
use std::sync::Arc;

use deltaglass_core::{Error, Progress, Result};
use deltaglass_learn::console::{NamedTable, Reply};
use deltaglass_learn::lesson::{LESSONS, Lesson};
use deltaglass_learn::sandbox::Sandbox;
use deltaglass_query::analysis::anatomy::Anatomy;
use deltaglass_table::table::availability::Availability;
use deltaglass_table::{CommitIndex, Table};

use super::race::RaceLanes;
use crate::anatomy::AnatomyPicture;
use crate::jobs::{Job, Jobs, Load, Same, Task};

/// A sandbox after some work in it, with its tables read again.
pub struct Played {
    pub sandbox: Sandbox,
    pub tables: Vec<(NamedTable, Arc<Availability>)>,
}

pub struct OpenLesson {
    pub lesson: Arc<Lesson>,
    /// The folder of the tables that the lesson had in an earlier release.
    pub earlier_tables: Option<PathBuf>,
    pub played: Option<Played>,
    pub job: Option<Job<Played>>,
    pub error: Option<Error>,
    /// The position in `Played::tables` of the table in the picture.
    pub table: usize,
    pub commit_index: CommitIndex,
    /// Whether the learner has chosen another version or table than the last statement did.
    pub has_wandered: bool,
    pub input: String,
    pub wants_focus: bool,
    /// Whether the learner has tried to go on without a guess.
    pub is_urged: bool,
    pub shows_hint: bool,
    pub shows_answer: bool,
    /// Whether a presenter is still on the result of the last step, and has not gone on to the next.
    pub is_on_result: bool,
    /// Whether the last reply is to something that the learner typed.
    pub has_typed: bool,
    pub lanes: RaceLanes,
    pub picture: AnatomyPicture,
    anatomy: Task<(Same<Table>, CommitIndex), Anatomy>,
    /// The typed text that is running. It leaves the console once it has worked.
    entered: Option<String>,
}

impl Played {
    fn of(sandbox: Sandbox, progress: &Progress) -> Result<Self> {
        let mut tables = Vec::new();
        for named in sandbox.console().open_all(progress)? {
            let availability = Availability::check(&named.table, progress)?;
            tables.push((named, availability.into()));
        }
        Ok(Self { sandbox, tables })
    }
}

impl OpenLesson {
    pub fn new(lesson: Arc<Lesson>, earlier_tables: Option<PathBuf>) -> Self {
        Self {
            lanes: RaceLanes::new(lesson.has_race()),
            lesson,
            earlier_tables,
            played: None,
            job: None,
            error: None,
            table: 0,
            commit_index: CommitIndex::FIRST,
            has_wandered: false,
            input: String::new(),
            wants_focus: false,
            is_urged: false,
            shows_hint: false,
            shows_answer: false,
            is_on_result: false,
            has_typed: false,
            picture: AnatomyPicture::default(),
            anatomy: Task::default(),
            entered: None,
        }
    }

    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.played.as_ref().map(|played| &played.sandbox)
    }

    pub fn shown_table(&self) -> Option<&NamedTable> {
        Some(&self.played.as_ref()?.tables.get(self.table)?.0)
    }

    pub fn last_reply(&self) -> Option<&Reply> {
        self.sandbox()?.record.transcript.last()
    }

    /// The lesson's position among the built-in ones.
    pub fn number(&self) -> Option<usize> {
        LESSONS.iter().position(|lesson| Arc::ptr_eq(lesson, &self.lesson))
    }

    pub fn next_lesson(&self) -> Option<Arc<Lesson>> {
        LESSONS.get(self.number()? + 1).cloned()
    }

    /// Whether a presenter's screen shows something other than the next guess or the goal.
    pub fn awaits_next(&self) -> bool {
        let has_step = self.sandbox().is_some_and(|sandbox| sandbox.next_step().is_some());
        self.is_on_result || self.has_wandered || self.has_typed && has_step
    }

    pub fn start(&mut self, jobs: &Jobs, work: impl FnOnce(&Progress) -> Result<Sandbox> + Send + 'static) {
        self.error = None;
        self.job = Some(jobs.start(move |progress| Played::of(work(progress)?, progress)));
    }

    /// Does nothing while other work is running.
    pub fn act(&mut self, jobs: &Jobs, work: impl FnOnce(&mut Sandbox, &Progress) -> Result<()> + Send + 'static) {
        let Some(mut sandbox) = self.sandbox().filter(|_| self.job.is_none()).cloned() else { return };
        self.start(jobs, move |progress| work(&mut sandbox, progress).map(|()| sandbox));
    }

    pub fn enter(&mut self, text: String, jobs: &Jobs) {
        if self.job.is_none() && !text.trim().is_empty() {
            self.entered = Some(text.clone());
            self.act(jobs, move |sandbox, progress| sandbox.enter(&text, progress));
        }
    }

    pub(super) fn take(&mut self, outcome: Result<Played>) {
        let entered = self.entered.take();
        let played = match outcome {
            Ok(played) => played,
            Err(error) => return self.error = Some(error),
        };
        let record = &played.sandbox.record;
        let steps_before = self.sandbox().map(|sandbox| sandbox.record.steps.len());
        self.is_on_result = steps_before.is_some_and(|before| before < record.steps.len());
        self.is_urged = false;
        self.has_typed = entered.is_some();
        let reply = record.transcript.last();
        if entered.as_ref() == Some(&self.input) && !reply.is_some_and(|reply| reply.is_refusal) {
            self.input.clear();
        }
        let wanted = played.tables.iter().position(|(named, _)| Some(&named.name) == record.console.table.as_ref());
        let version = reply.and_then(|reply| reply.version);
        self.lanes.follow(&record.console.race);
        self.played = Some(played);
        self.show_table(wanted.unwrap_or(0));
        if let Some(found) = version.and_then(|version| self.shown_table()?.table.index.index_of_version(version)) {
            self.commit_index = found;
        }
        self.has_wandered = false;
    }

    pub fn show_table(&mut self, table: usize) {
        self.table = table;
        self.select(CommitIndex::at(usize::MAX));
    }

    /// A commit past the last means the last.
    pub fn select(&mut self, commit_index: CommitIndex) {
        if let Some(last) = self.shown_table().map(|named| named.table.last_index()) {
            self.commit_index = commit_index.min(last);
            self.has_wandered = true;
        }
    }

    pub fn anatomy(&mut self, jobs: &Jobs) -> Option<Load<Anatomy>> {
        let played = self.played.as_ref()?;
        let (named, availability) = played.tables.get(self.table)?.clone();
        let order = played.sandbox.record.console.file_order.get(&named.name).cloned().unwrap_or_default();
        Some(self.anatomy.get(jobs, (Same(named.table), self.commit_index), move |(table, commit_index), progress| {
            Anatomy::of(&table.0, commit_index, &availability, &order, progress)
        }))
    }
}
