//! Reads checkpoints of every kind as the JSON lines that a commit would hold.

mod plain_adds;
pub(super) mod shares;

use std::ops::ControlFlow;

use arrow::array::{Array, StructArray};
use deltaglass_core::model::definition::Metadata;
use deltaglass_core::model::text::{Cells, Nulls};
use deltaglass_core::{Error, Progress, Result, error, uninterrupted};

use super::actions::{Actions, DataFile};
use super::lines::each_line;
use super::names::LOG;
use crate::{Store, store};
use plain_adds::PlainAdds;
use shares::Projection;

/// Which columns of a Parquet checkpoint to decode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Columns {
    Identity,
    Sidecars,
    /// All columns except the statistics.
    Files,
    /// All columns except the typed copies of the statistics, which the index does not need.
    ForIndex,
    Full,
}

impl Columns {
    fn includes(self, path: &[String]) -> bool {
        match (self, path) {
            (Self::Identity, _) => path == ["metaData", "id"] || path == ["metaData", "schemaString"],
            (Self::Sidecars, _) => path == ["sidecar", "path"],
            (Self::Files, [_, field, ..]) => !field.ends_with("_parsed") && field != "stats",
            (Self::ForIndex, [_, field, ..]) => {
                !field.ends_with("_parsed") || path[1..] == ["stats_parsed", "numRecords"]
            }
            _ => true,
        }
    }
}

pub fn each_action(
    store: &Store,
    path: &str,
    columns: Columns,
    progress: &Progress,
    mut visit: impl FnMut(&str) -> serde_json::Result<()>,
) -> Result<()> {
    if path.ends_with(".json") {
        return each_line(store, path, 0, progress, |_, line| visit(line).map(ControlFlow::Continue)).map(drop);
    }
    let projection = Projection::open(store, path, progress, |leaf| columns.includes(leaf))?;
    projection.file.decode(|| {
        for batch in projection.all_rows()? {
            let rows = StructArray::from(batch?);
            if rows.columns().iter().any(|column| column.null_count() < column.len()) {
                let cells = Cells::new(&rows, Nulls::Omitted)?;
                for row in 0..rows.len() {
                    visit_as_line(&cells, row, &mut visit)?;
                }
            }
            progress.check()?;
        }
        Ok(())
    })
}

fn visit_as_line(cells: &Cells<'_>, row: usize, visit: impl FnOnce(&str) -> serde_json::Result<()>) -> Result<()> {
    let mut line = String::new();
    cells.json(row, &mut line)?;
    if line == "{}" { Ok(()) } else { visit(&line).map_err(invalid_row) }
}

fn invalid_row(cause: serde_json::Error) -> Error {
    error!(Corrupt, "a row is not a valid action ({cause})")
}

/// Whether a checkpoint is of another table, or has another schema, than the commits before it give.
pub fn contradicts(store: &Store, parts: &[String], replayed: &Metadata, progress: &Progress) -> Result<bool> {
    let mut actions = Actions::default();
    for path in parts {
        let read = each_action(store, path, Columns::Identity, progress, |line| actions.push(line, None));
        if uninterrupted(read)?.is_err() {
            return Ok(false);
        }
    }
    let schema = |metadata: &Metadata| serde_json::from_str::<serde_json::Value>(metadata.schema_text.as_ref()?).ok();
    Ok(actions.metadata.is_some_and(|stored| stored.id != replayed.id || schema(&stored) != schema(replayed)))
}

/// Reads a checkpoint's parts and then their sidecars.
pub fn read(store: &Store, parts: &[String], columns: Columns, progress: &Progress) -> Result<Actions> {
    read_filtered(store, parts, columns, progress, |_| true)
}

/// Works like [`read`], but keeps only the files that pass `keep`, which sees each file once, in no order.
pub fn read_filtered(
    store: &Store,
    parts: &[String],
    columns: Columns,
    progress: &Progress,
    keep: impl Fn(&DataFile) -> bool + Sync,
) -> Result<Actions> {
    let filter_adds =
        |actions: &mut Actions, first: usize| actions.adds.extract_if(first.., |file| !keep(file)).for_each(drop);
    let add_batch = |actions: &mut Actions, rows: &StructArray| {
        let first = actions.adds.len();
        add_rows(actions, rows).map(|()| filter_adds(actions, first))
    };
    each_file(store, parts, progress, |path, actions| {
        if path.ends_with(".json") {
            return each_action(store, path, columns, progress, |line| {
                let first = actions.adds.len();
                actions.push(line, None).map(|()| filter_adds(actions, first))
            });
        }
        let projection = Projection::open(store, path, progress, |leaf| columns.includes(leaf))?;
        for share in projection.fold(progress, add_batch)? {
            actions.append(share);
        }
        Ok(())
    })
}

fn add_rows(actions: &mut Actions, rows: &StructArray) -> Result<()> {
    let plain = PlainAdds::of(rows);
    let cells = Cells::new(rows, Nulls::Omitted)?;
    let mut partition = String::new();
    for row in 0..rows.len() {
        match plain.as_ref().and_then(|plain| plain.action(row, &mut partition)) {
            Some(add) => actions.add(add, None).map_err(invalid_row)?,
            None => visit_as_line(&cells, row, |line| actions.push(line, None))?,
        }
    }
    Ok(())
}

/// Calls `visit` with all the actions so far and the JSON line of the latest, for each action of a checkpoint.
pub fn scan_actions(
    store: &Store,
    parts: &[String],
    progress: &Progress,
    mut visit: impl FnMut(&Actions, &str),
) -> Result<()> {
    let read_file = |path: &str, actions: &mut Actions| {
        each_action(store, path, Columns::Full, progress, |line| {
            actions.push(line, None).map(|()| visit(actions, line))
        })
    };
    each_file(store, parts, progress, read_file).map(drop)
}

fn each_file(
    store: &Store,
    parts: &[String],
    progress: &Progress,
    mut read: impl FnMut(&str, &mut Actions) -> Result<()>,
) -> Result<Actions> {
    store.expect_log(parts.iter().cloned(), progress);
    let mut actions = Actions::default();
    for path in parts {
        read(path, &mut actions)?;
    }
    for path in sidecar_paths(store, &actions, progress)? {
        read(&path, &mut actions)?;
    }
    if actions.metadata.is_none() || actions.protocol.is_none() {
        return Err(Error::damaged(store.locate(&parts[0]), "it lacks a metaData or protocol action"));
    }
    Ok(actions)
}

pub(super) fn with_sidecars(store: &Store, parts: &[String], progress: &Progress) -> Result<Vec<String>> {
    let mut actions = Actions::default();
    for path in parts {
        each_action(store, path, Columns::Sidecars, progress, |line| actions.push(line, None))?;
    }
    Ok([parts, &sidecar_paths(store, &actions, progress)?].concat())
}

/// Also starts to prefetch the sidecars, since they are about to be read.
fn sidecar_paths(store: &Store, actions: &Actions, progress: &Progress) -> Result<Vec<String>> {
    let folder = format!("{LOG}/_sidecars");
    let in_folder = |name: &String| if store::is_absolute(name) { name.clone() } else { store::join(&folder, name) };
    let paths: Vec<String> = actions.sidecars.iter().map(in_folder).collect();
    // Only a file that has been listed is looked for in the cache.
    if store.is_remote() && !paths.iter().all(|path| store.has_listed(path)) {
        store.list(&folder, progress, drop)?;
    }
    store.expect_log(paths.iter().cloned(), progress);
    Ok(paths)
}
