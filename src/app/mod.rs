//! The application's state, the commands that change it, and the tabs that are kept between runs.

mod bookmarks;
mod command;
mod dispatch;
mod guards;
mod open_tables;
pub mod opening;
mod rescue;
mod saver;

use std::sync::Arc;
use std::time::{Duration, Instant};

use deltaglass_core::model::{At, Zone};
use deltaglass_core::{Error, ErrorKind, Remedy, Result, signals, words};
use deltaglass_learn::lesson::Lesson;
use deltaglass_table::discovery::lakehouse::Lakehouse;
use deltaglass_table::settings::{Home, files};
use deltaglass_table::{Address, Config, Settings};

use crate::connections::cluster::ClusterForm;
use crate::dialogs::Dialog;
use crate::jobs::{Job, Jobs, finished};
use crate::lake::Lake;
use crate::lessons::{LessonsState, lesson_file};
use crate::session::Session;
use bookmarks::Bookmarks;
use open_tables::OpenTable;
use opening::{Destination, Opening, PathAnswer, Place};
use saver::Saver;

pub use bookmarks::Bookmark;
pub use command::{Command, Picture, Selection, ZoomChange};

pub struct Launch {
    pub home: Home,
    pub config: Config,
    pub open: Option<String>,
    pub at: Option<At>,
    pub read_only: bool,
    /// Whether `open` is a folder to write the demo in.
    pub is_demo: bool,
    /// The zone that the command line gave.
    pub time_zone: Option<Zone>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Done,
    Refusal,
    /// A warning or an error stays until it is dismissed.
    Warning,
}

pub struct Notice {
    pub text: String,
    pub tone: Tone,
    pub remedy: Option<Remedy>,
    pub since: Instant,
}

impl Notice {
    fn new(text: String, tone: Tone) -> Self {
        Self { text, tone, remedy: None, since: Instant::now() }
    }
}

/// What only the window itself can do.
pub enum WindowRequest {
    Copy(String),
    Capture(Picture),
    Zoom(ZoomChange),
    /// Switches to the large type of a presentation, or back.
    Present(bool),
    Quit,
}

pub struct App {
    pub home: Home,
    pub settings: Settings,
    pub jobs: Jobs,
    /// The tabs, from left to right.
    pub tables: Vec<OpenTable>,
    /// The address of the tab that is on screen, though its table may not be open yet.
    pub current: Option<String>,
    pub session: Option<Session>,
    pub opening: Option<Opening>,
    pub lake: Option<Lake>,
    pub cluster: ClusterForm,
    pub lessons: Option<LessonsState>,
    /// The lesson that *Learn* returns to.
    pub last_lesson: Option<Arc<Lesson>>,
    pub is_presenting: bool,
    pub dialog: Option<Dialog>,
    pub notice: Option<Notice>,
    pub requests: Vec<WindowRequest>,
    pub typed_path: String,
    pub path_answer: Option<PathAnswer>,
    pub time_axis: bool,
    launched_read_only: bool,
    back: Vec<Place>,
    forward: Vec<Place>,
    picking: Option<Job<Option<String>>>,
    copying: Option<Job<String>>,
    pub clearing: Option<Job<u64>>,
    relisting: Option<Job<(Address, Lakehouse)>>,
    /// This job ends only after the shop's tables have been written, or has failed.
    writing_demo: Option<Job<()>>,
    settings_saver: Saver<Settings, Settings>,
    bookmarks_saver: Saver<Bookmarks>,
}

impl App {
    pub fn new(launch: Launch, jobs: Jobs, settings: Result<(Settings, Option<String>)>) -> Self {
        let saved = settings.as_ref().ok().map(|(settings, _)| settings.clone());
        let (settings, message) =
            settings.unwrap_or_else(|error| (Settings::cautious(), Some(format!("{error} Read-only mode is on."))));
        let stored = files::or_replaced(launch.home.read_tabs(), &launch.home.tabs(), Bookmarks::default());
        let bookmarks_saver = Saver::new(stored.as_ref().ok().map(|(bookmarks, _)| bookmarks.clone()));
        let (bookmarks, tabs_message) = stored.unwrap_or_else(|error| (Bookmarks::default(), Some(error.to_string())));
        let mut app = Self {
            home: launch.home,
            cluster: ClusterForm::new(&settings.cluster),
            settings,
            jobs,
            tables: bookmarks.tables.into_iter().map(OpenTable::new).collect(),
            current: None,
            session: None,
            opening: None,
            lake: None,
            lessons: None,
            last_lesson: None,
            is_presenting: false,
            dialog: None,
            notice: None,
            requests: Vec::new(),
            typed_path: String::new(),
            path_answer: None,
            time_axis: false,
            launched_read_only: launch.read_only,
            back: Vec::new(),
            forward: Vec::new(),
            picking: None,
            copying: None,
            clearing: None,
            relisting: None,
            writing_demo: None,
            settings_saver: Saver::new(saved),
            bookmarks_saver,
        };
        if let Some(bytes) = app.settings.query_memory {
            app.set_query_memory(Some(bytes));
        }
        // A zone on the command line comes before the saved one, and is not saved.
        if launch.time_zone.is_none() {
            app.use_saved_time_zone();
        }
        match (launch.open, bookmarks.current) {
            (Some(folder), _) if launch.is_demo => app.open_demo(folder.into()),
            (Some(text), _) if let Some(path) = lesson_file(&text) => app.load_lesson(Some(path)),
            (None, Some(address)) if app.position_of(&address).is_some() => app.show_table(&address),
            (Some(text), _) | (None, Some(text)) => {
                app.open(move |_| Ok(text), Destination { at: launch.at, ..Destination::default() });
            }
            (None, None) => {}
        }
        if let Some(message) = message.or(tabs_message) {
            app.warn(&message);
        }
        app
    }

    pub fn is_read_only(&self) -> bool {
        self.launched_read_only || self.settings.read_only
    }

    /// Whether a dialog is changing a table or saving a file.
    pub fn is_writing(&self) -> bool {
        self.dialog.as_ref().is_some_and(Dialog::is_writing)
    }

    /// Whether the open table has a known stream, or the user has asked about streams.
    pub fn minds_streams(&self) -> bool {
        let has_sign = |session: &Session| session.overview.has_stream || session.history.search.contains("stream");
        self.settings.mark_stream_breaks || self.session.as_ref().is_some_and(has_sign)
    }

    /// The open folder of tables, or the open table's schema.
    pub fn folder_of_tables(&self) -> Option<Address> {
        match &self.lake {
            Some(Lake::Folder(tree)) => return Some(tree.folder.clone()),
            // Listing a whole catalog can take minutes.
            Some(Lake::Catalog(_)) => return self.session.as_ref()?.cursor.table.address().parent(),
            None => {}
        }
        self.tables[self.current_position()?].bookmark.folder.as_deref().map(Address::of)
    }

    pub fn show_notice(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice::new(text.into(), Tone::Done));
    }

    pub fn show_error(&mut self, error: &Error) {
        if error.kind != ErrorKind::Cancelled {
            let text = words::sentence(&error.to_string());
            let remedy = error.remedy.as_deref().cloned();
            self.notice = Some(Notice { remedy, ..Notice::new(text, Tone::Warning) });
        }
    }

    fn warn(&mut self, text: &str) {
        self.notice = Some(Notice::new(words::sentence(text), Tone::Warning));
    }

    /// Collects the results of finished jobs.
    pub fn poll(&mut self) {
        self.poll_opening();
        self.poll_relisting();
        self.poll_cell_filter();
        self.poll_dialog();
        if let Some(lessons) = &mut self.lessons {
            lessons.poll(&self.jobs);
        }
        if let Some(message) = self.session.as_mut().and_then(Session::poll) {
            // The dialog of a finished write stays, since the change of the log may be its own.
            if !self.is_writing() && !self.dialog.as_ref().is_some_and(Dialog::has_written) {
                self.dialog = None;
            }
            self.warn(message);
        }
        self.in_session(Session::follow_trace);
        self.follow_anomalies();
        match finished(&mut self.picking) {
            Some(Ok(Some(path))) => self.run(Command::Open(path)),
            Some(Err(error)) => self.show_error(&error),
            _ => {}
        }
        match finished(&mut self.copying) {
            Some(Ok(text)) => {
                self.show_notice(format!("Copied {}.", words::bytes(text.len() as u64)));
                self.requests.push(WindowRequest::Copy(text));
            }
            Some(Err(error)) => self.show_error(&error),
            None => {}
        }
        match finished(&mut self.clearing) {
            Some(Ok(_)) => self.show_notice("The cache is empty."),
            Some(Err(error)) => self.show_error(&error),
            None => {}
        }
        if let Some(Err(error)) = finished(&mut self.writing_demo) {
            self.show_error(&error);
        }
        self.poll_saving();
    }

    fn poll_saving(&mut self) {
        match self.settings_saver.finished() {
            Some(Ok(stored)) => self.take_shared_settings(&stored),
            Some(Err(error)) => self.show_error(&error),
            None => {}
        }
        if let Some(Err(error)) = self.bookmarks_saver.finished() {
            self.show_error(&error);
        }
    }

    /// Takes in what other windows have saved, and keeps what the user has changed here since the save began.
    fn take_shared_settings(&mut self, stored: &Settings) {
        let Some(saved) = &mut self.settings_saver.saved else { return };
        let sent = saved.clone();
        saved.take_shared(stored);
        let mut current = saved.clone();
        current.replay(&sent, &self.settings);
        self.settings = current;
    }

    /// Schedules a reread, since another window may have saved a query or switched read-only mode on.
    pub fn reread_settings(&mut self) {
        self.settings_saver.is_due = true;
    }

    /// Writes the settings and the tabs in the background, if they have changed.
    pub fn save(&mut self) {
        let home = self.home.clone();
        self.settings_saver.save(&self.jobs, &self.settings, move |last, settings| settings.save(last, &home));
        let home = self.home.clone();
        let bookmarks = self.bookmarks();
        self.bookmarks_saver.save(&self.jobs, &bookmarks, move |last, bookmarks| bookmarks.save(last, &home));
    }

    /// Cancels all work. Waits until the user's place is on disk, and until whatever was writing has cleaned up.
    pub fn shut_down(&mut self) {
        // The first round may only wait for an earlier write.
        for _ in 0..2 {
            self.save();
            while self.settings_saver.is_saving() || self.bookmarks_saver.is_saving() {
                std::thread::yield_now();
                self.poll_saving();
            }
        }
        self.park();
        // A query would go on costing money on its cluster.
        let is_querying = self.tables.iter().any(OpenTable::is_querying);
        let has_drafts = self.writing_demo.take().is_some();
        let must_wait = has_drafts || self.is_writing() || self.lessons.is_some() || is_querying;
        self.dialog = None;
        self.lessons = None;
        self.tables.clear();
        self.opening = None;
        self.lake = None;
        let started = Instant::now();
        // A folder picker that is still open cannot be cancelled, so there is a limit.
        while must_wait && !self.jobs.are_idle() && started.elapsed() < signals::CLEANUP_TIMEOUT {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
