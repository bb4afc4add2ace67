//! Opens what a rescue leads to: a copy, the rows that remain of a broken table, or the table itself once it is whole.

use deltaglass_core::model::At;
use deltaglass_maintain::repair;
use deltaglass_table::Address;

use super::App;
use super::opening::{Destination, DialogAfterwards, Opened, Opening};
use crate::dialogs::Dialog;
use crate::operations::form::Form;
use crate::session::Session;
use crate::session::overview::Outline;
use crate::views::View;

fn at_latest() -> Destination {
    Destination { at: Some(At::Latest), ..Destination::default() }
}

impl App {
    /// Opens a table, and then the plan of `form` for it.
    pub(super) fn open_with(&mut self, table: &Address, form: Option<Box<dyn Form>>) {
        self.open_then(table, form.map_or(DialogAfterwards::Closed, DialogAfterwards::Plan));
    }

    fn open_then(&mut self, table: &Address, dialog: DialogAfterwards) {
        let text = table.to_string();
        self.open(move |_| Ok(text), at_latest());
        if let Some(opening) = &mut self.opening {
            opening.dialog = dialog;
        }
    }

    pub(super) fn open_new_table(&mut self) {
        if let Some(Dialog::Maintain(maintenance)) = &self.dialog
            && let Some(table) = maintenance.new_table()
        {
            self.open_with(&table, maintenance.form.sequel());
        }
    }

    pub(super) fn open_remains(&mut self) {
        let Some(table) = self.session.as_ref().map(|session| session.cursor.table.clone()) else { return };
        let job = self.jobs.start(move |progress| {
            Ok(Opened::Table { outline: Outline::of(repair::remains(&table, progress)?), inside: None, file: None })
        });
        self.opening = Some(Opening::new(job, Destination { view: Some(View::Rows), ..at_latest() }));
    }

    /// Reads the open table's log again. A log that is only in memory would not change, so that table is opened anew.
    pub fn reload_table(&mut self) {
        match self.session.as_ref().map(|session| &session.cursor.table).filter(|table| table.store.purpose().is_some())
        {
            Some(table) => self.open_then(&table.address(), DialogAfterwards::Kept),
            None => self.in_session(Session::reload),
        }
    }
}
