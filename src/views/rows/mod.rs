//! The Rows view: a version, filtered and sorted, or one file.

mod draw;
mod pending;

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result};
use deltaglass_query::profile::{self, Profile};
use deltaglass_query::rows::filter::Skipping;
use deltaglass_query::rows::pager::FileRows;
use deltaglass_query::rows::{Filter, Pager, RowSource, Sort};
use deltaglass_query::sql;
use deltaglass_query::sql::edit::handmade::HandEdits;
use deltaglass_table::FileId;
use deltaglass_table::table::availability::VersionState;
use serde::{Deserialize, Serialize};

use super::{OldSql, ViewSpec, ViewState};
use crate::grid::glance::Before;
use crate::grid::sheet::Sheet;
use crate::jobs::{Load, VersionTask};
use crate::session::Cursor;
use crate::widgets::entry::Entry;

pub struct LoadedRows {
    pub headline: String,
    pub sheet: Arc<Sheet>,
    pub skipping: Option<Skipping>,
}

/// The inputs that decide which rows are shown, other than the version.
#[derive(Clone, PartialEq)]
struct RowsQuery {
    state: VersionState,
    filter: Option<String>,
    sort: Option<Sort<String>>,
    file: Option<FileId>,
}

#[derive(Default)]
pub struct RowsView {
    pub filter: Entry,
    pub sort: Option<Sort<String>>,
    pub file: Option<FileId>,
    pub shows_glance: bool,
    /// The edits by hand that are not applied yet. The grid has them while it draws.
    pub edits: HandEdits,
    task: VersionTask<RowsQuery, LoadedRows>,
    glance: VersionTask<Option<String>, Vec<Profile>>,
    glance_before: VersionTask<Option<String>, Option<Before>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    rows_filter: String,
    rows_sort: Option<Sort<String>>,
}

impl ViewState for RowsView {
    const SPEC: ViewSpec = ViewSpec {
        name: "Rows",
        question: "What does this version hold?",
        synonyms: "data preview filter columns summary profile edit fix",
        compares: false,
        show: draw::show,
    };
    type Saved = Saved;

    fn save(&self, old_sql: &mut OldSql) -> Saved {
        Saved { rows_filter: self.filter.save("rows_filter", old_sql), rows_sort: self.sort.clone() }
    }

    fn restore(&mut self, saved: &Saved, old_sql: &OldSql) {
        self.filter.restore(&saved.rows_filter, old_sql.contains("rows_filter"));
        self.sort.clone_from(&saved.rows_sort);
    }

    fn after_reload(self) -> Self {
        let Self { filter, sort, shows_glance, edits, .. } = self;
        Self { filter, sort, shows_glance, edits, ..Self::default() }
    }
}

impl RowsView {
    pub fn condition(&self) -> Option<String> {
        self.filter.condition()
    }

    pub fn load(&mut self, cursor: &Cursor) -> Load<LoadedRows> {
        let key = RowsQuery {
            state: cursor.state(cursor.commit_index),
            filter: self.condition(),
            sort: self.sort.clone(),
            file: self.file,
        };
        let at = cursor.clone();
        self.task.get_or_previous(cursor, key, move |RowsQuery { filter, sort, file, .. }, progress| match file {
            Some(id) => one_file(&at, id, progress),
            None => version(&at, filter, sort, progress),
        })
    }

    fn load_glance(&mut self, cursor: &Cursor) -> Load<Vec<Profile>> {
        let at = cursor.clone();
        self.glance.get(cursor, None, self.condition(), move |filter, progress| {
            profile::of_version(&at.snapshot()?, filter.as_deref(), progress)
        })
    }

    /// The answer is `None` at the first version.
    fn load_glance_before(&mut self, cursor: &Cursor) -> Load<Option<Before>> {
        let at = cursor.clone();
        self.glance_before.get(cursor, cursor.base(), self.condition(), move |filter, progress| {
            let Some(base) = at.base_snapshot()? else { return Ok(None) };
            Ok(Some(Before {
                version: base.version(),
                profiles: profile::of_version(&base, filter.as_deref(), progress)?,
            }))
        })
    }
}

fn one_file(cursor: &Cursor, id: FileId, progress: &Progress) -> Result<LoadedRows> {
    let life = cursor.table.index.lives[id];
    let commit_index = if life.covers(cursor.commit_index) { cursor.commit_index } else { life.born() };
    let snapshot = cursor.table.snapshot(commit_index)?;
    let rows = FileRows::open(&snapshot, id, progress)?;
    let held = count(rows.count(), "row");
    let headline = match snapshot.file(id).deleted_rows() {
        0 => format!("This file holds {held}."),
        hidden => format!("This file holds {held}, and a deletion vector hides {}.", words::number(hidden)),
    };
    Ok(LoadedRows { headline, sheet: Sheet::new(Arc::new(rows), Some(&snapshot), Vec::new()).into(), skipping: None })
}

fn version(
    cursor: &Cursor,
    filter: Option<String>,
    sort: Option<Sort<String>>,
    progress: &Progress,
) -> Result<LoadedRows> {
    let snapshot = cursor.snapshot()?;
    let schema = snapshot.readable_schema()?;
    cursor.availability.require(&snapshot)?;
    let filter = filter.map(|filter| Filter::parse(&filter, &schema, snapshot.time_zone())).transpose()?;
    let skip = |filter: &Filter| filter.skip(&snapshot.table, &schema, snapshot.file_ids().collect(), progress);
    let skipping = filter.as_ref().map(skip).transpose()?;
    // The sort is kept, but not applied, at a version that lacks its column.
    let sheet = match sort.filter(|sort| schema.find(&sort.column).is_ok()) {
        Some(Sort { column, direction }) => {
            let name = &schema.columns[schema.find(&column)?].name;
            let sorted = sql::sorted(&snapshot, filter.as_ref(), name, direction, progress)?;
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
    let version = snapshot.version();
    let rows = count(sheet.rows, "row");
    let headline = match filter {
        Some(_) => format!("The filter matches {rows} in version {version}."),
        None => format!("Version {version} has {rows} in {}.", count(schema.columns.len(), "column")),
    };
    Ok(LoadedRows { headline, sheet: sheet.into(), skipping })
}
