//! The Changes tab: the row diff of the two versions, or their change data feed.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::app::cursor::Cursor;
use crate::app::sheet::Sheet;
use crate::app::task::{Load, Same};
use crate::app::trailing::Trailing;
use crate::delta::diff::changes::Changes;
use crate::delta::diff::feed::Feed;
use crate::delta::diff::key;
use crate::delta::diff::row_diff::NetChange;
use crate::delta::diff::view::{ChangeView, Show};
use crate::delta::log::Step;
use crate::delta::rows::RowSource;
use crate::delta::rows::spool::Spool;
use crate::delta::{Progress, Result, Snapshot, bail};
use crate::settings::Settings;
use crate::words;

struct KnownNetChange {
    base: Option<Step>,
    step: Step,
    net_change: Arc<NetChange>,
}

struct KnownSheet {
    diff: Same<RowDiff>,
    show: Show,
    sheet: Arc<Sheet>,
}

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
    net_change: Arc<Mutex<Option<KnownNetChange>>>,
    sheet: Option<KnownSheet>,
    feed: Trailing<(), Sheet>,
}

/// The name under which the settings keep a table's key.
pub fn key_slot(cursor: &Cursor) -> String {
    cursor.table.root().to_string_lossy().into()
}

impl ChangesTab {
    pub(super) fn after_reload(self) -> Self {
        Self { use_feed: self.use_feed, ..Self::default() }
    }

    pub fn load(&mut self, cursor: &Cursor, settings: &Settings) -> Load<RowDiff> {
        let at = cursor.clone();
        let known = self.net_change.clone();
        let chosen_key = settings.keys.get(&key_slot(cursor)).cloned();
        self.diff.get(cursor, cursor.base(), chosen_key, move |chosen_key, progress| {
            let reusable = known.lock().take().filter(|known| known.base == at.base() && known.step == at.step);
            let net_change = match reusable {
                Some(known) => known.net_change,
                None => Arc::new(NetChange::between(base_of(&at)?.as_ref(), &at.snapshot()?, progress)?),
            };
            *known.lock() = Some(KnownNetChange { base: at.base(), step: at.step, net_change: net_change.clone() });
            pair(&at, &net_change, chosen_key, progress)
        })
    }

    pub fn sheet(&mut self, diff: &Arc<RowDiff>) -> Arc<Sheet> {
        let changes = &diff.changes;
        let has_rows = match self.show {
            Show::All => true,
            Show::Updated => changes.after.count() > 0,
            Show::Inserted => changes.inserted.count() > 0,
            Show::Deleted => changes.deleted.count() > 0,
            Show::Column(column) => changes.changed.get(column).is_some_and(|rows| !rows.is_empty()),
        };
        if !has_rows {
            self.show = Show::All;
        }
        let key = Same(diff.clone());
        if let Some(known) = &self.sheet
            && known.diff == key
            && known.show == self.show
        {
            return known.sheet.clone();
        }
        let view = ChangeView { changes: changes.clone(), show: self.show };
        let sheet = Arc::new(Sheet::new(Arc::new(view), Some(&diff.snapshot), changes.key_names()));
        self.sheet = Some(KnownSheet { diff: key, show: self.show, sheet: sheet.clone() });
        sheet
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

fn pair(cursor: &Cursor, net_change: &NetChange, chosen: Option<Vec<String>>, progress: &Progress) -> Result<RowDiff> {
    let snapshot = cursor.snapshot()?;
    let schema = snapshot.definition.schema()?;
    let (columns, reason) = match chosen.filter(|names| names.iter().all(|name| schema.find(name).is_ok())) {
        Some(chosen) => (chosen, "as you chose"),
        None => {
            let base = cursor.base().unwrap_or(Step::FIRST);
            let commits = base.min(cursor.step).next().through(base.max(cursor.step));
            let suggestion = key::suggest(&cursor.table, commits, net_change)?;
            suggestion.map_or((Vec::new(), "since no column looks like a key"), |found| (found.columns, found.reason))
        }
    };
    Ok(RowDiff { changes: Changes::pair(net_change, &columns, progress)?.into(), snapshot, reason })
}
