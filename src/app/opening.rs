//! Opens a table or a folder of tables, and remembers where the user has been.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::jobs::{Job, finished};
use super::lake::Lake;
use super::session::Session;
use super::tabs::trace::Preset;
use super::{App, Selection, Tab};
use crate::delta::catalog::lakehouse::{self, Lakehouse};
use crate::delta::catalog::location;
use crate::delta::log::FileId;
use crate::delta::log::names::LogListing;
use crate::delta::model::time::At;
use crate::delta::store::Store;
use crate::delta::table::list_log;
use crate::delta::{Progress, Result, Table, Version};
use crate::learn::demo;
use crate::settings::remember;

/// A log this long shows its newest commits first.
const LONG_LOG: usize = 2000;
const PREVIEW: usize = 200;

/// What to show of a table.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Destination {
    pub at: At,
    pub base: Option<Version>,
    pub tab: Option<Tab>,
    pub filter: Option<String>,
    pub trace: Option<Preset>,
}

impl Destination {
    pub fn of_demo() -> Self {
        let trace = Preset { measure: demo::MEASURE.into(), by: Some(demo::SPLIT.into()), tip: Some(demo::TIP) };
        Self { at: At::Version(demo::BAD_COMMIT), tab: Some(Tab::Trace), trace: Some(trace), ..Self::default() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub root: PathBuf,
    pub destination: Destination,
}

pub enum Opened {
    Table { table: Arc<Table>, inside: Option<String>, file: Option<FileId> },
    Lake(PathBuf, Lakehouse),
}

pub struct Opening {
    pub job: Option<Job<Opened>>,
    preview: Arc<Mutex<Option<Arc<Table>>>>,
    destination: Destination,
}

fn read(text: &str, show_preview: impl FnOnce(Arc<Table>), progress: &Progress) -> Result<Opened> {
    let path = location::existing_path(text)?;
    let Some(location::Location { root, inside }) = location::enclosing_table(&path) else {
        let found = if path.is_dir() { lakehouse::find_tables(&path, progress)? } else { Lakehouse::default() };
        return if found.tables.is_empty() { Err(location::not_a_table(&path)) } else { Ok(Opened::Lake(path, found)) };
    };
    let store = Store::new(root);
    let listing = list_log(&store)?;
    if listing.commits.len() > LONG_LOG {
        let newest = LogListing {
            commits: listing.commits[listing.commits.len() - PREVIEW..].to_vec(),
            ..LogListing::default()
        };
        show_preview(Table::from_listing(store.clone(), newest, &progress.silent())?);
    }
    let table = Table::from_listing(store, listing, progress)?;
    let files = &table.index.files;
    let file =
        inside.as_ref().and_then(|inside| FileId::FIRST.until(files.end()).rfind(|&id| *files[id].path == **inside));
    Ok(Opened::Table { table, inside, file })
}

impl App {
    /// `locate` gives the path, and runs in the background too.
    pub(super) fn open(
        &mut self,
        locate: impl FnOnce(&Progress) -> Result<String> + Send + 'static,
        destination: Destination,
    ) {
        let preview = Arc::<Mutex<_>>::default();
        let slot = preview.clone();
        let jobs = self.jobs.clone();
        let show_preview = move |table| {
            *slot.lock() = Some(table);
            jobs.wake();
        };
        let job = self.jobs.start(move |progress| read(&locate(progress)?, show_preview, progress));
        self.opening = Some(Opening { job: Some(job), preview, destination });
    }

    pub(super) fn poll_opening(&mut self) {
        let Some(opening) = &mut self.opening else { return };
        let Some(outcome) = finished(&mut opening.job) else {
            if let Some(table) = opening.preview.lock().take() {
                self.session = Some(Session::preview(table, &self.jobs));
            }
            return;
        };
        let destination = std::mem::take(&mut opening.destination);
        self.opening = None;
        self.session.take_if(|session| session.is_preview());
        let opened = match outcome {
            Ok(opened) => opened,
            Err(error) => return self.complain(&error),
        };
        self.dialog = None;
        match opened {
            Opened::Lake(folder, found) => {
                remember(&mut self.settings.recent, &folder.to_string_lossy());
                self.lake = Some(Lake::new(folder, found, &self.jobs));
                self.session = None;
            }
            Opened::Table { table, inside, file } => {
                self.lake.take_if(|lake| !table.root().starts_with(&lake.folder));
                if !self.lessons.as_ref().is_some_and(|lessons| lessons.holds(&table)) {
                    remember(&mut self.settings.recent, &table.root().to_string_lossy());
                }
                let mut session = Session::new(table.clone(), &self.jobs);
                let mut destination = destination;
                if destination.at == At::Latest
                    && let Some(id) = file
                {
                    destination.at = At::Version(table.version(table.index.lives[id].born()));
                } else if let Some(inside) = inside {
                    session.tabs.files.search = inside;
                    session.tabs.files.with_kept = true;
                }
                let found = session.go_to(&destination);
                session.selection = file.map_or(Selection::Commit, Selection::File);
                self.session = Some(session);
                self.report(found);
            }
        }
    }

    /// Shows a failure to find a version, or a warning that came with it.
    pub(super) fn report(&mut self, found: Result<Option<String>>) {
        if let Some(trouble) = found.unwrap_or_else(|error| Some(error.to_string())) {
            self.warn(&trouble);
        }
    }

    fn place(&self) -> Option<Place> {
        let Some(session) = &self.session else {
            return self
                .lake
                .as_ref()
                .map(|lake| Place { root: lake.folder.clone(), destination: Destination::default() });
        };
        let table = &session.cursor.table;
        let cursor = &session.cursor;
        let base = cursor.pinned_base.map(|step| table.version(step));
        let destination =
            Destination { at: At::Version(cursor.version()), base, tab: Some(session.tab), ..Destination::default() };
        Some(Place { root: table.root().to_owned(), destination })
    }

    /// Call before a jump, so that Back returns here.
    pub(super) fn mark_place(&mut self) {
        if let Some(place) = self.place()
            && self.back.last() != Some(&place)
        {
            self.back.push(place);
        }
        self.back.drain(..self.back.len().saturating_sub(200));
        self.forward.clear();
    }

    pub(super) fn go_back(&mut self) {
        let here = self.place();
        if let Some(place) = pop_other(&mut self.back, here.as_ref()) {
            self.forward.extend(here);
            self.visit(place);
        }
    }

    pub(super) fn go_forward(&mut self) {
        let here = self.place();
        if let Some(place) = pop_other(&mut self.forward, here.as_ref()) {
            self.back.extend(here);
            self.visit(place);
        }
    }

    pub(super) fn visit(&mut self, Place { root, destination }: Place) {
        let is_open = |session: &&mut Session| session.cursor.table.root() == root && !session.is_preview();
        if let Some(session) = self.session.as_mut().filter(is_open)
            && session.go_to(&destination).is_ok()
        {
            self.opening = None;
            return;
        }
        self.open(move |_| Ok(root.to_string_lossy().into()), destination);
    }
}

/// Takes places off the end until one is not `here`.
fn pop_other(places: &mut Vec<Place>, here: Option<&Place>) -> Option<Place> {
    while let Some(place) = places.pop() {
        if Some(&place) != here {
            return Some(place);
        }
    }
    None
}
