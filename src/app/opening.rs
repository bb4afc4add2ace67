//! Opens a table or a folder of tables, and remembers where the user has been.

use std::path::PathBuf;
use std::sync::Arc;

use deltaglass_core::model::At;
use deltaglass_core::runtime::network;
use deltaglass_core::{Error, ErrorKind, Progress, Result, Version};
use deltaglass_demo as demo;
use deltaglass_table::discovery::lakehouse::{self, Lakehouse};
use deltaglass_table::discovery::location;
use deltaglass_table::log::names::{LogListing, commit_path};
use deltaglass_table::settings::remember;
use deltaglass_table::unity::{CatalogName, Child};
use deltaglass_table::{Address, Config, FileId, LogRange, Store, Table, plain};
use parking_lot::Mutex;

use super::{App, Command, Selection};
use crate::connections::bucket::account::BucketList;
use crate::dialogs::Dialog;
use crate::jobs::{Job, finished};
use crate::lake::Lake;
use crate::lake::catalog_tree::CatalogTree;
use crate::lake::folder::FolderTree;
use crate::operations::Operation;
use crate::operations::form::Form;
use crate::session::overview::Outline;
use crate::session::{Cursor, Session};
use crate::views::View;

/// A log this long shows its newest commits first.
const LONG_LOG: usize = 2000;
const PREVIEW_COMMITS: usize = 200;
/// So does a log with this many bytes of commits, for which the preview has a tenth of them.
const HEAVY_LOG: u64 = 10 << 20;
/// One round of requests fetches this many commits.
const BUCKET_PREVIEW: usize = 48;

/// What to show of a table.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Destination {
    /// `None` means where the user left the table, or else the latest version.
    pub at: Option<At>,
    pub base: Option<Version>,
    pub view: Option<View>,
    /// The filter of the Changes view if that is the view, and otherwise of the Rows view.
    pub filter: Option<String>,
    /// An operation to plan on arrival.
    pub operation: Option<Operation>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub root: Address,
    pub destination: Destination,
}

pub enum Opened {
    Table { outline: Outline, inside: Option<String>, file: Option<FileId> },
    Lake(Address, Lakehouse),
    Catalog(CatalogName, Vec<Child>),
}

/// What shows under the field for a path, once that has been entered.
pub enum PathAnswer {
    Failure(Error),
    Buckets(Box<BucketList>),
}

pub struct Opening {
    pub job: Option<Job<Opened>>,
    preview: Arc<Mutex<Option<Outline>>>,
    destination: Destination,
    pub(super) dialog: DialogAfterwards,
}

/// What becomes of the dialog once the table is open.
#[derive(Default)]
pub enum DialogAfterwards {
    #[default]
    Closed,
    Kept,
    Plan(Box<dyn Form>),
}

impl Opening {
    pub(super) fn new(job: Job<Opened>, destination: Destination) -> Self {
        Self { job: Some(job), preview: Arc::default(), destination, dialog: DialogAfterwards::Closed }
    }
}

/// `wants_past` says whether the table at an address will be shown at a version other than its latest.
fn read(
    text: &str,
    wants_past: impl Fn(&Address) -> bool,
    show_preview: impl FnOnce(Outline),
    config: &Config,
    progress: &Progress,
) -> Result<Opened> {
    let address = location::typed_address(text)?;
    if let Some(folder) = address.as_catalog_name().filter(|name| !name.is_table()) {
        return Ok(Opened::Catalog(folder.clone(), network::wait(config.catalog.children(folder), progress)?));
    }
    let Some(location::Location { root, inside }) = location::enclosing_table(&address, config, progress)? else {
        let found = lakehouse::find_tables(&address, config, progress)?;
        if found.tables.is_empty() {
            let table = plain::open(&address, config, progress)?.ok_or_else(|| location::not_a_table(&address))?;
            return Ok(Opened::Table { outline: Outline::of(table), inside: None, file: None });
        }
        return Ok(Opened::Lake(address, found));
    };
    let store = Store::of(&root, config, progress)?;
    let preview = |listing: &LogListing| {
        if let Some(shown) = preview_length(&store, listing, progress) {
            let commits = listing.commits[listing.commits.len() - shown..].to_vec();
            let newest = LogListing { commits, is_ratified: listing.is_ratified, ..LogListing::default() };
            show_preview(Outline::of(Table::from_listing(store.clone(), newest, &progress.silent())?.into()));
        }
        Ok(())
    };
    // The latest version is shown beside the one before. The follower then reads the rest.
    let range = if wants_past(&root) || inside.is_some() { LogRange::Whole } else { LogRange::Newest(2) };
    let table = Table::load_watched(store.clone(), range, progress, preview)?;
    let files = &table.index.files;
    let file =
        inside.as_ref().and_then(|inside| FileId::FIRST.until(files.end()).rfind(|&id| *files[id].path == **inside));
    Ok(Opened::Table { outline: Outline::of(table), inside, file })
}

/// Returns how many of the newest commits to show first, if the whole log takes long to read.
fn preview_length(store: &Store, listing: &LogListing, progress: &Progress) -> Option<usize> {
    let commits = listing.commits.len();
    if store.is_remote() {
        return (commits > BUCKET_PREVIEW).then_some(BUCKET_PREVIEW);
    }
    if commits > LONG_LOG {
        return Some(PREVIEW_COMMITS);
    }
    // The newest commit stands for the others, since asking for the size of each would take time too.
    let size = store.stat(&commit_path(*listing.commits.last()?), progress).ok()??.size;
    Some(commits / 10).filter(|shown| *shown > 0 && size.saturating_mul(commits as u64) > HEAVY_LOG)
}

impl App {
    /// Opens the path that `locate` returns. `locate` runs in the background too.
    pub fn open(
        &mut self,
        locate: impl FnOnce(&Progress) -> Result<String> + Send + 'static,
        destination: Destination,
    ) {
        let preview = Arc::<Mutex<_>>::default();
        let slot = preview.clone();
        let jobs = self.jobs.clone();
        let show_preview = move |outline| {
            *slot.lock() = Some(outline);
            jobs.wake();
        };
        let is_dated = destination.at.is_some_and(|at| at != At::Latest);
        let marked: Vec<Address> =
            self.tables.iter().filter(|table| table.bookmark.is_in_past()).map(|table| table.address()).collect();
        let wants_past = move |root: &Address| is_dated || marked.contains(root);
        let config = self.jobs.config().clone();
        let job =
            self.jobs.start(move |progress| read(&locate(progress)?, wants_past, show_preview, &config, progress));
        self.opening = Some(Opening { preview, ..Opening::new(job, destination) });
    }

    pub fn open_demo(&mut self, folder: PathBuf) {
        let (sender, written) = std::sync::mpsc::channel::<PathBuf>();
        // The lessons' tables wait for the demo's, so as not to slow it down.
        let lessons =
            move |progress: &Progress| written.recv().map_or(Ok(()), |folder| demo::write_lessons(&folder, progress));
        if self.writing_demo.is_none() {
            self.writing_demo = Some(self.jobs.start(lessons));
        }
        let write = move |progress: &Progress| {
            demo::write_shop(&folder, progress)?;
            let text = folder.to_string_lossy().into();
            // Nobody listens if the lessons' tables are being written already.
            let _ = sender.send(folder);
            Ok(text)
        };
        self.open(write, Destination::default());
    }

    pub fn open_lakehouse(&mut self, folder: Address) {
        let config = self.jobs.config().clone();
        let job = self.jobs.start(move |progress| {
            let found = lakehouse::find_tables(&folder, &config, progress)?;
            Ok(Opened::Lake(folder, found))
        });
        self.opening = Some(Opening::new(job, Destination::default()));
    }

    pub fn poll_opening(&mut self) {
        let Some(opening) = &mut self.opening else { return };
        let Some(outcome) = finished(&mut opening.job) else {
            let preview = opening.preview.lock().take();
            if let Some(outline) = preview {
                self.enter_tab(&outline.table.address());
                self.session = Some(Session::preview(outline, &self.jobs));
            }
            return;
        };
        let mut destination = std::mem::take(&mut opening.destination);
        let dialog = std::mem::take(&mut opening.dialog);
        self.opening = None;
        self.session.take_if(|session| session.is_preview());
        let opened = match outcome {
            Ok(opened) => opened,
            Err(error) if self.shows_path_field() && error.kind != ErrorKind::Cancelled => {
                self.path_answer = Some(PathAnswer::Failure(error));
                return;
            }
            Err(error) => return self.show_error(&error),
        };
        self.path_answer = None;
        if let Opened::Table { outline, .. } = &opened {
            self.enter_tab(&outline.table.address());
        }
        self.dialog.take_if(|_| !matches!(dialog, DialogAfterwards::Kept));
        match opened {
            Opened::Lake(folder, found) => {
                remember(&mut self.settings.recent, &folder.to_string());
                self.show_lake(Lake::Folder(FolderTree::new(folder, found, &self.jobs).into()));
            }
            Opened::Catalog(folder, children) => {
                self.show_lake(Lake::Catalog(CatalogTree::new(folder, Some(children))))
            }
            Opened::Table { outline, inside, file } => {
                let table = outline.table.clone();
                let Some(at) = self.current_position() else { return };
                self.tables[at].parked = None;
                let mut session = Session::new(outline, &self.jobs);
                let restored = self.tables[at].bookmark.restore(&mut session);
                if inside.is_some() {
                    session.show_diff(true);
                }
                if destination.at.is_none()
                    && let Some(id) = file
                {
                    destination.at = Some(At::Version(table.version(table.index.lives[id].born())));
                } else if let Some(inside) = inside {
                    session.views.changes.files.search = inside;
                    session.views.changes.files.with_kept = true;
                }
                let found = session.go_to(&destination);
                session.selection = file.map_or(Selection::Commit, Selection::File);
                session.seeks_sound_version = destination.at.is_none();
                self.session = Some(session);
                self.note_arrival();
                if let DialogAfterwards::Plan(form) = dialog {
                    self.start_maintenance(|_, _| form);
                }
                if let (Ok(_), Some(operation)) = (&found, destination.operation) {
                    self.run(Command::Maintain(operation));
                }
                self.warn_about(if destination.at.is_some() { found } else { restored });
            }
        }
    }

    /// Whether the Open dialog or the first screen is showing.
    fn shows_path_field(&self) -> bool {
        let is_at_start = self.current.is_none() && self.lake.is_none() && self.lessons.is_none();
        matches!(self.dialog, Some(Dialog::Open)) || is_at_start && self.dialog.is_none()
    }

    fn show_lake(&mut self, lake: Lake) {
        self.park();
        self.end_lessons();
        self.lake = Some(lake);
    }

    /// Keeps the open lakehouse only if it holds this table. A catalog's table always has its catalog beside it.
    pub fn place_among_tables(&mut self, table: &Address) {
        self.lake.take_if(|lake| !lake.holds(table));
        if let Some(Lake::Folder(tree)) = &mut self.lake {
            tree.visited.insert(table.to_string());
        }
        let whole = || Lake::Catalog(CatalogTree::new(CatalogName::default(), None));
        if let Address::Catalog(name) = table
            && let Lake::Catalog(tree) = self.lake.get_or_insert_with(whole)
        {
            tree.reveal(name);
        }
    }

    /// Shows a failure to find a version, or a warning that came with it.
    pub fn warn_about(&mut self, found: Result<Option<String>>) {
        if let Some(trouble) = found.unwrap_or_else(|error| Some(error.to_string())) {
            self.warn(&trouble);
        }
    }

    fn place(&self) -> Option<Place> {
        let Some(session) = &self.session else {
            return self.lake.as_ref().map(|lake| Place { root: lake.address(), destination: Destination::default() });
        };
        let Cursor { table, pinned_base, .. } = &session.cursor;
        let at = Some(At::Version(session.cursor.version()));
        let base = pinned_base.map(|commit_index| table.version(commit_index));
        let destination = Destination { at, base, view: Some(session.view), ..Destination::default() };
        Some(Place { root: table.address(), destination })
    }

    /// Call before a jump, so that Back returns here.
    pub fn mark_place(&mut self) {
        if let Some(place) = self.place()
            && self.back.last() != Some(&place)
        {
            self.back.push(place);
        }
        self.back.drain(..self.back.len().saturating_sub(200));
        self.forward.clear();
    }

    pub fn go_back(&mut self) {
        let here = self.place();
        if let Some(place) = pop_other(&mut self.back, here.as_ref()) {
            self.forward.extend(here);
            self.visit(place);
        }
    }

    pub fn go_forward(&mut self) {
        let here = self.place();
        if let Some(place) = pop_other(&mut self.forward, here.as_ref()) {
            self.back.extend(here);
            self.visit(place);
        }
    }

    pub fn visit(&mut self, Place { root, destination }: Place) {
        if self.tables.iter().any(|table| table.is_parked() && table.address() == root) {
            self.show_table(&root.to_string());
        }
        let is_open = |session: &&mut Session| session.cursor.table.address() == root && !session.is_preview();
        if let Some(session) = self.session.as_mut().filter(is_open)
            && session.go_to(&destination).is_ok()
        {
            self.opening = None;
            self.dialog.take_if(|dialog| matches!(dialog, Dialog::Search(_)));
            self.note_arrival();
            if let Some(operation) = destination.operation {
                self.run(Command::Maintain(operation));
            }
            return;
        }
        if self.lake.as_ref().is_some_and(|lake| lake.address() == root) && self.session.is_some() {
            return self.show_lakehouse();
        }
        self.open(move |_| Ok(root.to_string()), destination);
    }
}

fn pop_other(places: &mut Vec<Place>, here: Option<&Place>) -> Option<Place> {
    std::iter::from_fn(|| places.pop()).find(|place| Some(place) != here)
}
