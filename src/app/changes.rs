//! The Changes tab: the row diff of the two versions, or their change data feed.

use std::sync::Arc;

use parking_lot::Mutex;

use super::session::Cursor;
use super::sheet::Sheet;
use super::task::{Load, Same};
use super::trailing::Trailing;
use crate::delta::diff::changes::Changes;
use crate::delta::diff::feed::Feed;
use crate::delta::diff::key;
use crate::delta::diff::net::Net;
use crate::delta::diff::view::{ChangeView, Show};
use crate::delta::log::Step;
use crate::delta::rows::RowSource;
use crate::delta::rows::spool::Spool;
use crate::delta::{Progress, Result, Snapshot, bail};
use crate::settings::Settings;
use crate::words;

type Span = (Option<Step>, Step);

type KnownNet = (Span, Arc<Net>);

pub struct RowDiff {
    pub snapshot: Snapshot,
    pub changes: Arc<Changes>,
    /// Where the key came from.
    pub reason: &'static str,
}

impl RowDiff {
    /// Updated, inserted and deleted rows.
    pub fn counts(&self) -> [u64; 3] {
        [self.changes.after.count(), self.changes.inserted.count(), self.changes.deleted.count()]
    }

    pub fn headline(&self) -> String {
        let some = |rows: u64| if rows == 0 { "none".into() } else { words::number(rows) };
        match self.counts() {
            [0, 0, 0] if self.changes.copied > 0 => {
                format!("No row changed: {} only copied.", words::count(self.changes.copied, "row"))
            }
            [0, 0, 0] => "No row changed.".into(),
            [0, inserted, deleted] if inserted > 0 => {
                format!("{} inserted, {} deleted.", words::count(inserted, "row"), some(deleted))
            }
            [0, _, deleted] => format!("{} deleted.", words::count(deleted, "row")),
            [updated, inserted, deleted] => {
                format!(
                    "{} updated, {} inserted, {} deleted.",
                    words::count(updated, "row"),
                    some(inserted),
                    some(deleted)
                )
            }
        }
    }
}

#[derive(Default)]
pub struct ChangesTab {
    pub use_feed: bool,
    pub show: Show,
    diff: Trailing<Option<Vec<String>>, RowDiff>,
    /// The costly half of the last diff, which a change of key can use again.
    net: Arc<Mutex<Option<KnownNet>>>,
    sheet: Option<(Same<RowDiff>, Show, Arc<Sheet>)>,
    feed: Trailing<(), Sheet>,
}

/// The name under which the settings keep a table's key.
pub fn key_slot(cursor: &Cursor) -> String {
    cursor.table.root().to_string_lossy().into()
}

impl ChangesTab {
    pub fn load(&mut self, cursor: &Cursor, settings: &Settings) -> Load<RowDiff> {
        let (at, known) = (cursor.clone(), self.net.clone());
        let span = (cursor.base(), cursor.step);
        self.diff.get(cursor, cursor.base(), settings.keys.get(&key_slot(cursor)).cloned(), move |chosen, progress| {
            let cached = known.lock().take().filter(|(cached, _)| *cached == span).map(|(_, net)| net);
            let net = cached
                .map_or_else(|| Net::between(base_of(&at)?.as_ref(), &at.snapshot()?, progress).map(Arc::new), Ok)?;
            *known.lock() = Some((span, net.clone()));
            pair(&at, &net, chosen, progress)
        })
    }

    pub fn sheet(&mut self, diff: &Arc<RowDiff>) -> Arc<Sheet> {
        let has_rows = match self.show {
            Show::All => true,
            Show::Column(column) => diff.changes.changed.get(column).is_some_and(|rows| !rows.is_empty()),
            kind => [Show::Updated, Show::Inserted, Show::Deleted]
                .into_iter()
                .zip(diff.counts())
                .any(|(shown, rows)| shown == kind && rows > 0),
        };
        let (key, show) = (Same(diff.clone()), if has_rows { self.show } else { Show::All });
        self.show = show;
        self.sheet.take_if(|(known, shown, _)| (&*known, *shown) != (&key, show));
        let make = || {
            Sheet::new(
                Arc::new(ChangeView { changes: diff.changes.clone(), show }),
                Some(&diff.snapshot),
                diff.changes.key_names(),
            )
        };
        self.sheet.get_or_insert_with(|| (key, show, make().into())).2.clone()
    }

    pub fn load_feed(&mut self, cursor: &Cursor) -> Load<Sheet> {
        let at = cursor.clone();
        self.feed.get(cursor, cursor.base(), (), move |(), progress| {
            let feed = Feed::between(base_of(&at)?.as_ref(), &at.snapshot()?)?;
            let mut spool = Spool::new(feed.schema.clone());
            feed.stream(progress, &mut |batch| spool.push(batch))?;
            Ok(Sheet::new(Arc::new(spool), None, Vec::new()))
        })
    }
}

/// Only version 0 may be compared with nothing.
fn base_of(cursor: &Cursor) -> Result<Option<Snapshot>> {
    match (cursor.snapshot()?.version(), cursor.base_snapshot()?) {
        (version @ 1.., None) => {
            bail!(
                Missing,
                "the version before {version} cannot be rebuilt.",
                hint = "Shift-click another version to compare with."
            )
        }
        (_, base) => Ok(base),
    }
}

fn pair(cursor: &Cursor, net: &Net, chosen: Option<Vec<String>>, progress: &Progress) -> Result<RowDiff> {
    let snapshot = cursor.snapshot()?;
    let schema = snapshot.definition.schema()?;
    let (columns, reason) = match chosen.filter(|names| names.iter().all(|name| schema.find(name).is_ok())) {
        Some(chosen) => (chosen, "as you chose"),
        None => {
            let base = cursor.base().unwrap_or(0);
            let suggestion = key::suggest(&cursor.table, base.min(cursor.step) + 1..=base.max(cursor.step), net)?;
            suggestion.map_or((Vec::new(), "since no column looks like a key"), |found| (found.columns, found.reason))
        }
    };
    Ok(RowDiff { changes: Changes::pair(net, &columns, progress)?.into(), snapshot, reason })
}
