//! What the learner can ask of the lessons, and how they are entered, left and presented.

use std::path::PathBuf;
use std::sync::Arc;

use deltaglass_core::model::At;
use deltaglass_learn::lesson::{LESSONS, Lesson};
use deltaglass_learn::sandbox::Sandbox;
use deltaglass_table::CommitIndex;

use super::{LessonsState, OpenLesson};
use crate::app::opening::{Destination, Place};
use crate::app::{App, WindowRequest};
use crate::views::View;

#[derive(Clone)]
pub enum LessonAction {
    /// Opens a lesson, or the list of them for `None`.
    Choose(Option<Arc<Lesson>>),
    /// Runs the next step, after a guess at this choice.
    RunStep(Option<usize>),
    /// Goes on to whatever comes next. It never skips a guess, and at a goal it goes to the console.
    Continue,
    Enter(String),
    Undo,
    PutBack,
    StartAgain,
    /// Leaves the lesson for its table in the ordinary views.
    Explore,
}

impl App {
    /// The user's tables stay hidden in their tabs during the lessons, so that no lesson appears beside one.
    pub fn enter_lessons(&mut self) -> &mut LessonsState {
        if self.lessons.is_none() {
            self.park();
            self.opening = None;
            self.lake = None;
        }
        self.lessons.get_or_insert_with(|| LessonsState::new(self.home.sandbox(), self.last_lesson.take(), &self.jobs))
    }

    pub fn toggle_lessons(&mut self) {
        if self.lessons.is_none() {
            self.enter_lessons();
        } else {
            self.end_lessons();
            self.show_last_table();
        }
    }

    pub fn end_lessons(&mut self) {
        if let Some(lessons) = self.lessons.take() {
            self.last_lesson = lessons.open.map(|open| open.lesson);
        }
    }

    pub fn open_lesson(&mut self) -> Option<&mut OpenLesson> {
        self.lessons.as_mut()?.open.as_mut()
    }

    /// Without a path, it asks for one.
    pub fn load_lesson(&mut self, path: Option<PathBuf>) {
        let pick =
            || rfd::FileDialog::new().set_title("Open a lesson").add_filter("Lessons", &["md", "txt"]).pick_file();
        let jobs = self.jobs.clone();
        self.dialog = None;
        self.enter_lessons().load(move || path.or_else(pick), &jobs);
    }

    pub fn toggle_presenting(&mut self) {
        self.is_presenting = !self.is_presenting;
        self.requests.push(WindowRequest::Present(self.is_presenting));
        if self.is_presenting {
            self.notice = None;
            self.enter_lessons();
        }
    }

    /// Moves the open lesson's picture to another version.
    pub fn step_lesson(&mut self, to: impl FnOnce(CommitIndex) -> CommitIndex) {
        if let Some(open) = self.open_lesson() {
            open.select(to(open.commit_index));
        }
    }

    pub fn run_lesson_action(&mut self, action: LessonAction) {
        let jobs = &self.jobs;
        let Some(lessons) = &mut self.lessons else { return };
        match (action, &mut lessons.open) {
            (LessonAction::Choose(lesson), _) => lessons.choose(lesson, jobs),
            (LessonAction::StartAgain, _) => lessons.start_again(jobs),
            (LessonAction::Continue, None) => {
                let unsolved = lessons.standings.iter().position(|standing| !standing.is_solved);
                lessons.choose(LESSONS.get(unsolved.unwrap_or(0)).cloned(), jobs);
            }
            (LessonAction::Continue, Some(_)) => self.continue_lesson(),
            (LessonAction::Explore, Some(_)) => self.explore_lesson(),
            (LessonAction::RunStep(guess), Some(open)) => {
                open.act(jobs, move |sandbox, progress| sandbox.run_step(guess, progress));
            }
            (LessonAction::Enter(text), Some(open)) => open.enter(text, jobs),
            (LessonAction::Undo, Some(open)) => open.act(jobs, Sandbox::undo),
            (LessonAction::PutBack, Some(open)) => open.act(jobs, Sandbox::put_back),
            (_, None) => {}
        }
    }

    fn continue_lesson(&mut self) {
        let is_presenting = self.is_presenting;
        let Some(open) = self.open_lesson().filter(|open| open.job.is_none()) else { return };
        if is_presenting && open.awaits_next() {
            open.show_table(open.table);
            open.has_wandered = false;
            open.has_typed = false;
            return open.is_on_result = false;
        }
        let Some(sandbox) = open.sandbox() else { return };
        let action = match sandbox.next_step() {
            Some(step) if step.guess.is_none() => LessonAction::RunStep(None),
            Some(_) => return open.is_urged = true,
            None if sandbox.is_finished() => LessonAction::Choose(open.next_lesson()),
            None => return open.wants_focus = true,
        };
        self.run_lesson_action(action);
    }

    fn explore_lesson(&mut self) {
        let Some(open) = self.open_lesson() else { return };
        let Some(table) = open.shown_table().map(|named| &named.table) else { return };
        let at = Some(At::Version(table.version(open.commit_index)));
        let destination = Destination { at, view: Some(View::Log), ..Destination::default() };
        let place = Place { root: table.address(), destination };
        self.visit(place);
    }
}
