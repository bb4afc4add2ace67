//! The window's state, its commands and its background work. Nothing here draws.

pub mod catalog_form;
pub mod catalog_tree;
pub mod cell_diff;
pub mod cluster;
mod command;
pub mod connect;
pub mod cursor;
pub mod dialog;
mod dispatch;
pub mod entry;
pub mod exact_json;
mod follower;
pub mod inspector;
pub mod jobs;
pub mod lake;
pub mod lessons;
pub mod memory;
mod opening;
pub mod operations;
pub mod overview;
mod row_condition;
pub mod row_history;
pub mod session;
pub mod sheet;
pub mod tabs;
pub mod task;
mod trailing;

use std::time::{Duration, Instant};

use cluster::ClusterForm;
pub use command::{Command, Picture, Selection};
use dialog::Dialog;
use jobs::{Job, Jobs, finished};
use lake::Lake;
use lessons::LessonsState;
use opening::{Destination, Opening, Place};
pub use operations::Operation;
use session::Session;
pub use tabs::Tab;

use crate::delta::model::time::At;
use crate::delta::store::Address;
use crate::delta::{Error, ErrorKind, Remedy, Result};
use crate::settings::{Home, Settings, write_json};
use crate::{signals, words};

pub struct Launch {
    pub home: Home,
    pub open: Option<String>,
    pub at: At,
    pub read_only: bool,
    /// Whether the table is the demo's, which opens on its bad commit.
    pub is_demo: bool,
}

pub struct Notice {
    pub text: String,
    /// Stays until it is dismissed.
    pub is_trouble: bool,
    pub remedy: Option<Remedy>,
    pub since: Instant,
}

/// What only the window itself can do.
pub enum WindowRequest {
    Copy(String),
    Capture(Picture),
    Quit,
}

pub struct App {
    pub home: Home,
    pub settings: Settings,
    pub jobs: Jobs,
    pub session: Option<Session>,
    pub opening: Option<Opening>,
    pub lake: Option<Lake>,
    pub cluster: ClusterForm,
    pub lessons: Option<LessonsState>,
    pub dialog: Option<Dialog>,
    pub notice: Option<Notice>,
    pub requests: Vec<WindowRequest>,
    /// What was last typed as a path to open.
    pub typed_path: String,
    pub time_axis: bool,
    launched_read_only: bool,
    back: Vec<Place>,
    forward: Vec<Place>,
    picking: Option<Job<Option<String>>>,
    copying: Option<Job<String>>,
    clearing: Option<Job<u64>>,
    /// As they are on disk. `None` if the file there must not be touched.
    saved: Option<Settings>,
    saving: Option<Job<()>>,
}

impl App {
    pub fn new(launch: Launch, jobs: Jobs, settings: Result<(Settings, Option<String>)>) -> Self {
        let saved = settings.as_ref().ok().map(|(settings, _)| settings.clone());
        let (settings, news) =
            settings.unwrap_or_else(|error| (Settings::cautious(), Some(format!("{error} Read-only mode is on."))));
        let mut app = Self {
            home: launch.home,
            cluster: ClusterForm::new(&settings.cluster),
            settings,
            jobs,
            session: None,
            opening: None,
            lake: None,
            lessons: None,
            dialog: None,
            notice: None,
            requests: Vec::new(),
            typed_path: String::new(),
            time_axis: false,
            launched_read_only: launch.read_only,
            back: Vec::new(),
            forward: Vec::new(),
            picking: None,
            copying: None,
            clearing: None,
            saved,
            saving: None,
        };
        if let Some(bytes) = app.settings.query_memory {
            app.set_query_memory(Some(bytes));
        }
        if let Some(news) = news {
            app.warn(&news);
        }
        if let Some(text) = launch.open {
            let plain = Destination { at: launch.at, ..Destination::default() };
            app.open(move |_| Ok(text), if launch.is_demo { Destination::of_demo() } else { plain });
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

    /// The open folder of tables, the open table's schema, or the folder of the lesson whose table is open.
    pub fn folder_of_tables(&self) -> Option<Address> {
        match &self.lake {
            Some(Lake::Folder(tree)) => return Some(tree.folder.clone()),
            // Listing a whole catalog can take minutes.
            Some(Lake::Catalog(_)) => return self.session.as_ref()?.cursor.table.address().parent(),
            None => {}
        }
        let lessons = self.lessons.as_ref()?;
        if lessons.holds(&self.session.as_ref()?.cursor.table) { lessons.folder().map(Address::Local) } else { None }
    }

    pub fn tell(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice { text: text.into(), is_trouble: false, remedy: None, since: Instant::now() });
    }

    pub fn complain(&mut self, error: &Error) {
        if error.kind != ErrorKind::Cancelled {
            let text = words::sentence(&error.to_string());
            let remedy = error.remedy.as_deref().cloned();
            self.notice = Some(Notice { text, is_trouble: true, remedy, since: Instant::now() });
        }
    }

    fn warn(&mut self, text: &str) {
        self.notice =
            Some(Notice { text: words::sentence(text), is_trouble: true, remedy: None, since: Instant::now() });
    }

    /// Takes in whatever the background has finished.
    pub fn poll(&mut self) {
        self.poll_opening();
        self.poll_dialog();
        self.poll_lessons();
        if let Some(news) = self.session.as_mut().and_then(Session::poll) {
            if !self.is_writing() {
                self.dialog = None;
            }
            self.warn(news);
        }
        let dialect = self.settings.dialect;
        self.in_session(|session| session.follow_trace(dialect));
        match finished(&mut self.picking) {
            Some(Ok(Some(path))) => self.run(Command::Open(path)),
            Some(Err(error)) => self.complain(&error),
            _ => {}
        }
        match finished(&mut self.copying) {
            Some(Ok(text)) => {
                self.tell(format!("Copied {}.", words::bytes(text.len() as u64)));
                self.requests.push(WindowRequest::Copy(text));
            }
            Some(Err(error)) => self.complain(&error),
            None => {}
        }
        match finished(&mut self.clearing) {
            Some(Ok(_)) => self.tell("The cache is empty."),
            Some(Err(error)) => self.complain(&error),
            None => {}
        }
        if let Some(Err(error)) = finished(&mut self.saving) {
            self.saved = None;
            self.complain(&error);
        }
    }

    /// Writes the settings in the background if they have changed.
    pub fn save_settings(&mut self) {
        if self.saving.is_none()
            && let Some(saved) = &mut self.saved
            && *saved != self.settings
        {
            saved.clone_from(&self.settings);
            let path = self.home.settings();
            let settings = self.settings.clone();
            self.saving = Some(self.jobs.start(move |_| write_json(&path, &settings)));
        }
    }

    /// Cancels all work. Waits until the settings are on disk, and until whatever was writing has cleaned up.
    pub fn shut_down(&mut self) {
        // A query would go on costing money on its cluster.
        let is_querying = self.session.as_ref().is_some_and(|session| session.tabs.sql.coming().is_some());
        let must_wait = self.is_writing() || self.lessons.is_some() || is_querying;
        self.dialog = None;
        self.lessons = None;
        self.session = None;
        self.opening = None;
        self.lake = None;
        let started = Instant::now();
        // A folder picker that is still open cannot be cancelled, so there is a limit.
        while must_wait && !self.jobs.are_idle() && started.elapsed() < signals::GRACE {
            std::thread::sleep(Duration::from_millis(10));
        }
        while self.saving.is_some() || self.saved.as_ref().is_some_and(|saved| *saved != self.settings) {
            self.save_settings();
            std::thread::yield_now();
            finished(&mut self.saving);
        }
    }
}
