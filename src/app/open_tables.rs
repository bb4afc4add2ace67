//! The tables that are open as tabs. One is on screen, and the others wait with their places kept.

use std::cmp::Reverse;

use deltaglass_table::Address;
use deltaglass_table::discovery::lakehouse;
use deltaglass_table::settings::remember;
use itertools::Itertools;

use super::bookmarks::{Bookmark, Bookmarks};
use super::opening::Destination;
use super::{App, Command};
use crate::dialogs::Dialog;
use crate::jobs::finished;
use crate::lake::Lake;
use crate::lake::folder::FolderTree;
use crate::session::Session;

/// This many hidden tables stay in memory. The others are read again when they are shown.
const MAX_PARKED: usize = 5;

pub struct OpenTable {
    pub bookmark: Bookmark,
    pub parked: Option<Session>,
    /// A glance as it was when the user came to it, or when a link last set it up.
    on_arrival: Bookmark,
    /// The table that was shown last has the highest number.
    last_shown: u64,
}

impl OpenTable {
    pub fn new(bookmark: Bookmark) -> Self {
        Self { on_arrival: bookmark.clone(), bookmark, parked: None, last_shown: 0 }
    }

    pub fn address(&self) -> Address {
        Address::of(&self.bookmark.address)
    }

    pub fn is_parked(&self) -> bool {
        self.parked.is_some()
    }

    /// A query on Spark keeps running while its table is hidden.
    pub fn is_querying(&self) -> bool {
        self.parked.as_ref().is_some_and(Session::is_querying)
    }
}

impl App {
    pub fn position_of(&self, address: &str) -> Option<usize> {
        self.tables.iter().position(|table| table.bookmark.address == address)
    }

    pub fn current_position(&self) -> Option<usize> {
        self.position_of(self.current.as_ref()?)
    }

    /// The table that was shown last.
    pub fn last_table(&self) -> Option<String> {
        Some(self.tables.iter().max_by_key(|table| table.last_shown)?.bookmark.address.clone())
    }

    fn update_bookmark(&mut self) {
        if let Some(at) = self.current_position()
            && let Some(session) = self.session.as_ref().filter(|session| !session.is_preview())
        {
            let OpenTable { bookmark, on_arrival, .. } = &mut self.tables[at];
            bookmark.update(session);
            let has_work = || bookmark.has_work_since(on_arrival) || !session.views.rows.edits.is_empty();
            bookmark.is_glance = bookmark.is_glance && !has_work() && !session.is_querying();
        }
    }

    /// Call this once a link has set the table up, since a filter that it brings is not the user's work.
    pub fn note_arrival(&mut self) {
        if let Some((at, session)) = self.current_position().zip(self.session.as_ref()) {
            self.tables[at].on_arrival.update(session);
        }
    }

    pub fn keep_tab(&mut self, address: &str) {
        if let Some(at) = self.position_of(address) {
            self.tables[at].bookmark.is_glance = false;
        }
    }

    pub fn bookmarks(&mut self) -> Bookmarks {
        self.update_bookmark();
        let current = match &self.lake {
            Some(lake) if self.current.is_none() => Some(lake.address().to_string()),
            _ => self.last_table(),
        };
        Bookmarks::new(current, self.tables.iter().map(|table| table.bookmark.clone()).collect())
    }

    /// Takes the table off the screen, and keeps its tab.
    pub fn park(&mut self) {
        self.update_bookmark();
        let position = self.current_position();
        self.current = None;
        self.relisting = None;
        let session = self.session.take().filter(|session| !session.is_preview());
        let (Some(at), Some(mut session)) = (position, session) else { return };
        session.suspend();
        self.tables[at].parked = Some(session);
        let parked = self.tables.iter_mut().filter(|table| table.is_parked() && !table.is_querying());
        for table in parked.sorted_by_key(|table| Reverse(table.last_shown)).skip(MAX_PARKED) {
            table.parked = None;
        }
    }

    /// Makes a table's tab the current one, adding it if need be, and returns its position.
    pub fn enter_tab(&mut self, address: &Address) -> usize {
        self.park();
        let text = address.to_string();
        self.end_lessons();
        remember(&mut self.settings.recent, &text);
        // A click in a lakehouse is a glance. A table whose path the user gave is meant to stay.
        let is_typed = matches!(self.dialog, Some(Dialog::Open));
        let at = self.position_of(&text).unwrap_or_else(|| {
            let mut bookmark = Bookmark::new(text.clone());
            bookmark.is_glance = !is_typed && self.lake.as_ref().is_some_and(|lake| lake.holds(address));
            if bookmark.is_glance {
                self.tables.retain(|table| !table.bookmark.is_glance);
            }
            self.tables.push(OpenTable::new(bookmark));
            self.tables.len() - 1
        });
        self.tables[at].bookmark.is_glance &= !is_typed;
        self.tables[at].last_shown = self.tables.iter().map(|table| table.last_shown + 1).max().unwrap_or(1);
        self.current = Some(text);
        self.place_among_tables(address);
        match &self.lake {
            Some(Lake::Folder(tree)) => self.tables[at].bookmark.folder = Some(tree.folder.to_string()),
            _ => self.relist(self.tables[at].bookmark.folder.as_deref().map(Address::of)),
        }
        at
    }

    /// Lists the folder around the table on screen again.
    fn relist(&mut self, folder: Option<Address>) {
        let Some(folder) = folder else { return };
        let config = self.jobs.config().clone();
        self.relisting = Some(self.jobs.start(move |progress| {
            let found = lakehouse::find_tables(&folder, &config, progress)?;
            Ok((folder, found))
        }));
    }

    pub fn poll_relisting(&mut self) {
        match finished(&mut self.relisting) {
            Some(Ok((folder, found))) => {
                let mut tree = FolderTree::new(folder, found, &self.jobs);
                tree.visited.extend(self.current.clone());
                self.lake = Some(Lake::Folder(tree.into()));
            }
            Some(Err(error)) => self.show_error(&error),
            None => {}
        }
    }

    pub fn show_table(&mut self, address: &str) {
        if self.current.as_deref() == Some(address) && self.session.is_some() {
            self.opening = None;
            return;
        }
        self.dialog = None;
        self.notice = None;
        self.opening = None;
        let at = self.enter_tab(&Address::of(address));
        self.session = self.tables[at].parked.take();
        match &mut self.session {
            Some(session) => session.resume(),
            None => {
                let text = address.to_owned();
                self.open(move |_| Ok(text), Destination::default());
            }
        }
    }

    /// Shows the tab that lies `by` places to the right, wrapping around at the ends.
    pub fn cycle_tables(&mut self, by: isize) {
        let from = self.current_position().map_or(-by.max(0), |at| at as isize);
        let at = (from + by).rem_euclid(self.tables.len() as isize) as usize;
        self.run(Command::ShowTable(self.tables[at].bookmark.address.clone()));
    }

    /// Closes the tabs that pass a test, and shows nothing in their place. A draft stays among the earlier queries.
    pub fn close_tables(&mut self, is_closed: impl Fn(&OpenTable) -> bool) {
        if self.current_position().is_some_and(|at| is_closed(&self.tables[at])) {
            self.park();
            self.opening = None;
        }
        for table in self.tables.extract_if(.., |table| is_closed(table)) {
            if let Some(draft) = table.bookmark.draft() {
                self.settings.remember_query(&draft);
            }
        }
    }

    /// Closes the tab at this address, or what is on screen for `None`.
    pub fn close(&mut self, address: Option<String>) {
        self.dialog = None;
        match address.or(self.current.clone()) {
            Some(address) => self.close_tables(|table| table.bookmark.address == address),
            None => {
                self.park();
                self.lake = None;
                self.opening = None;
            }
        }
        if self.current.is_none() && self.lessons.is_none() && self.lake.is_none() {
            self.show_last_table();
        }
    }

    pub fn show_last_table(&mut self) {
        if let Some(address) = self.last_table() {
            self.show_table(&address);
        }
    }

    /// Closes the catalog's tables, because in another catalog the same names are other tables.
    pub fn close_catalog(&mut self) {
        self.close_tables(|table| table.address().as_catalog_name().is_some());
        self.lake.take_if(|lake| lake.address().as_catalog_name().is_some());
    }
}
