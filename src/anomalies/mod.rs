//! What a table's Health view and a lakehouse's page share: the cards, the rules, and the commands behind them.

pub mod card;
mod chart;
pub mod rules;
pub mod search;

use deltaglass_anomalies::{Anomaly, Evidence, Undo};
use deltaglass_core::model::{At, time};
use deltaglass_core::{Version, words};
use deltaglass_table::Address;
use deltaglass_table::settings::{Dismissal, SavedRule};

use crate::app::opening::{Destination, Place};
use crate::app::{App, Command};
use crate::dialogs::Dialog;
use crate::dialogs::rule::{RuleForm, Suggestion};
use crate::lake::Lake;
use crate::operations::Operation;
use crate::session::Session;
use crate::views::View;
use crate::views::health::HealthPage;

/// A table is judged again this often even without a commit, since its job may have become late.
pub const RESCAN_AFTER: i64 = time::HOUR / 6;

/// Returns a text such as `3 things look wrong`.
pub fn looks_wrong(things: usize) -> String {
    format!("{} {} wrong", words::count(things, "thing"), if things == 1 { "looks" } else { "look" })
}

fn visit(table: &Address, version: Version, destination: Destination) -> Command {
    let destination = Destination { at: Some(At::Version(version)), ..destination };
    Command::Visit(Place { root: table.clone(), destination }.into())
}

pub fn show_commit(table: &Address, version: Version) -> Command {
    visit(table, version, Destination::default())
}

pub fn show_evidence(table: &Address, anomaly: &Anomaly) -> Command {
    let (view, filter) = match &anomaly.evidence {
        Evidence::Changes(filter) => (Some(View::Changes), Some(filter.clone())),
        Evidence::AllChanges => (Some(View::Changes), Some(String::new())),
        Evidence::Rows(filter) => (Some(View::Rows), Some(filter.clone())),
        Evidence::Schema => (Some(View::Schema), None),
        Evidence::Commit => (None, None),
    };
    visit(table, anomaly.version(), Destination { view, filter, ..Destination::default() })
}

/// Opens the plan that takes an anomaly back.
fn plan_undo(table: &Address, undo: Undo) -> Command {
    let planning = |operation| Destination { operation: Some(operation), ..Destination::default() };
    match undo {
        Undo::Restore(version) => visit(table, version, planning(Operation::Restore)),
        Undo::Revert { first, last } => {
            let base = first.checked_sub(1).filter(|_| first < last);
            visit(table, last, Destination { base, ..planning(Operation::Revert) })
        }
    }
}

impl App {
    pub fn follow_anomalies(&mut self) {
        let expectations = &self.settings.expectations;
        let mut options = self.jobs.config().options();
        if options.expectations != *expectations {
            options.expectations = expectations.clone();
        }
        drop(options);
        // The rest of a log in a bucket is on its way, and the search needs all of it.
        if let Some(session) =
            self.session.as_mut().filter(|session| !session.is_preview() && !session.cursor.table.is_partial)
        {
            session.anomalies.follow(&session.cursor, expectations);
        }
        if let Some(Lake::Folder(tree)) = &mut self.lake {
            tree.follow(expectations, self.current.is_none(), &self.jobs);
        }
    }

    /// The number of open anomalies in a tab's table, as far as they are known.
    pub fn anomalies_in_tab(&self, at: usize) -> usize {
        let tab = &self.tables[at];
        let shown = self.session.as_ref().filter(|_| self.current_position() == Some(at));
        let own = |session: &Session| session.anomalies.report.as_ref().map(|_| session.anomalies.open.len());
        let in_lake = || match &self.lake {
            Some(Lake::Folder(tree)) => Some(tree.findings().tables.get(tree.position_of(&tab.address())?)?.open.len()),
            _ => None,
        };
        shown.and_then(own).or_else(in_lake).or_else(|| own(tab.parked.as_ref()?)).unwrap_or(0)
    }

    pub fn dismiss(&mut self, dismissals: Vec<Dismissal>) {
        self.settings.expectations.dismissed.extend(dismissals);
        self.show_notice("Marked as fine. The table's Health view can reopen it.");
    }

    pub fn read_all_rows(&mut self) {
        match (&mut self.session, &mut self.lake) {
            (Some(session), _) => session.anomalies.reads_all_rows = true,
            (None, Some(Lake::Folder(tree))) => tree.reads_all_rows = true,
            (None, _) => {}
        }
    }

    pub fn offer_rule(&mut self, suggestions: Vec<Suggestion>) {
        let Some(session) = &self.session else { return };
        self.dialog = Some(Dialog::Rule(RuleForm::new(session.cursor.table.clone(), suggestions).into()));
    }

    pub fn keep_rule(&mut self, rule: SavedRule) {
        self.settings.expectations.rules.insert(rule);
        self.dialog = None;
        self.run(Command::ShowHealth(HealthPage::Problems));
    }
}
