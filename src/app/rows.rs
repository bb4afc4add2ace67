//! The Rows tab: a version, filtered and sorted, or one file.

use std::sync::Arc;

use super::session::Cursor;
use super::sheet::Sheet;
use super::task::Load;
use super::trailing::Trailing;
use crate::delta::availability::State;
use crate::delta::log::FileId;
use crate::delta::rows::RowSource;
use crate::delta::rows::filter::{Filter, Skipping};
use crate::delta::rows::pager::{FileRows, Pager};
use crate::delta::{Progress, Result, sql};
use crate::words::{self, count};

pub struct RowsView {
    pub headline: String,
    pub sheet: Arc<Sheet>,
    pub skipping: Option<Skipping>,
}

/// A column, and whether it ascends.
pub type Sort = Option<(String, bool)>;

#[derive(Default)]
pub struct RowsTab {
    pub typed: String,
    /// The filter as it was last entered.
    pub filter: String,
    pub sort: Sort,
    pub file: Option<FileId>,
    task: Trailing<(State, String, Sort, Option<FileId>), RowsView>,
}

impl RowsTab {
    pub fn load(&mut self, cursor: &Cursor) -> Load<RowsView> {
        let key = (cursor.state(cursor.step), self.filter.trim().to_owned(), self.sort.clone(), self.file);
        let at = cursor.clone();
        self.task.get_dated(cursor, key, move |(_, filter, sort, file), progress| match file {
            Some(id) => one_file(&at, id),
            None => version(&at, &filter, sort, progress),
        })
    }
}

fn one_file(cursor: &Cursor, id: FileId) -> Result<RowsView> {
    let life = cursor.table.index.lives[id];
    let snapshot = cursor.table.snapshot(if life.covers(cursor.step) { cursor.step } else { life.born() })?;
    let rows = FileRows::open(&snapshot, id)?;
    let headline = match snapshot.file(id).deleted_rows() {
        0 => format!("This file holds {}.", count(rows.count(), "row")),
        hidden => format!(
            "This file holds {}, and a deletion vector hides {}.",
            count(rows.count(), "row"),
            words::number(hidden)
        ),
    };
    Ok(RowsView { headline, sheet: Sheet::new(Arc::new(rows), Some(&snapshot), Vec::new()).into(), skipping: None })
}

fn version(cursor: &Cursor, filter: &str, sort: Sort, progress: &Progress) -> Result<RowsView> {
    let snapshot = cursor.snapshot()?;
    let schema = snapshot.definition.readable_schema()?;
    cursor.availability.require(&snapshot)?;
    let filter = (!filter.is_empty()).then(|| Filter::parse(filter, &schema)).transpose()?;
    let skip = |filter: &Filter| filter.skip(&snapshot.table, &schema, snapshot.file_ids().collect(), progress);
    let skipping = filter.as_ref().map(skip).transpose()?;
    // A sort survives a step to a version that lacks its column.
    let sheet = match sort.filter(|(name, _)| schema.find(name).is_ok()) {
        Some((name, ascending)) => {
            let sorted = sql::sorted(
                &snapshot,
                filter.as_ref(),
                &schema.columns[schema.find(&name)?].name,
                ascending,
                progress,
            )?;
            Sheet::new(Arc::new(sorted), Some(&snapshot), Vec::new())
        }
        None => {
            let pager = Arc::new(match filter.as_ref().zip(skipping.as_ref()) {
                Some((filter, skipping)) => Pager::filtered(&snapshot, filter, &skipping.kept, u64::MAX, progress)?,
                None => Pager::new(&snapshot, progress)?,
            });
            Sheet { pager: Some(pager.clone()), ..Sheet::new(pager, Some(&snapshot), Vec::new()) }
        }
    };
    let (version, rows) = (snapshot.version(), count(sheet.rows, "row"));
    let headline = match filter {
        Some(_) => format!("The filter matches {rows} in version {version}."),
        None => format!("Version {version} has {rows} in {}.", count(schema.columns.len(), "column")),
    };
    Ok(RowsView { headline, sheet: sheet.into(), skipping })
}
