//! Reads checkpoints of every kind as the JSON lines that a commit would hold.

use std::ops::ControlFlow;

use arrow::array::{Array, StructArray};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::actions::Actions;
use super::lines::each_line;
use super::names::LOG;
use crate::delta::model::definition::Metadata;
use crate::delta::model::text::{Cells, Nulls};
use crate::delta::store::{self, Store, footer};
use crate::delta::{Error, Progress, Result, error};

/// Which columns of a Parquet checkpoint to decode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Columns {
    /// Only the table's id and schema.
    Identity,
    /// Without any statistics.
    Files,
    /// Without the typed copies of statistics, which the index does not need.
    Brief,
    Full,
}

impl Columns {
    fn includes(self, path: &[String]) -> bool {
        match (self, path) {
            (Self::Identity, _) => path == ["metaData", "id"] || path == ["metaData", "schemaString"],
            (Self::Files, [_, field, ..]) => !field.ends_with("_parsed") && field != "stats",
            (Self::Brief, [_, field, ..]) => !field.ends_with("_parsed") || path[1..] == ["stats_parsed", "numRecords"],
            _ => true,
        }
    }
}

/// Visits each action in one checkpoint or sidecar file.
pub fn each_action(
    store: &Store,
    path: &str,
    columns: Columns,
    progress: &Progress,
    mut visit: impl FnMut(&str) -> serde_json::Result<()>,
) -> Result<()> {
    if path.ends_with(".json") {
        return each_line(store, path, 0, |_, line| visit(line).map(ControlFlow::Continue)).map(drop);
    }
    let file = store.open(path)?;
    file.decode(|| {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), footer::load(&file, false)?);
        let leaves = builder.parquet_schema().columns().iter().enumerate();
        let leaves = leaves.filter(|(_, leaf)| columns.includes(leaf.path().parts()));
        let mask = ProjectionMask::leaves(builder.parquet_schema(), leaves.map(|(index, _)| index));
        let mut line = String::new();
        for batch in builder.with_projection(mask).build()? {
            let actions = StructArray::from(batch?);
            if actions.columns().iter().all(|column| column.null_count() == column.len()) {
                continue;
            }
            let cells = Cells::new(&actions, Nulls::Omitted)?;
            for row in 0..actions.len() {
                line.clear();
                cells.json(row, &mut line)?;
                if line != "{}" {
                    visit(&line).map_err(|cause| error!(Corrupt, "a row is not a valid action ({cause})"))?;
                }
            }
            progress.check()?;
        }
        Ok(())
    })
}

/// Whether a checkpoint is of another table, or has another schema, than the commits before it give.
pub fn contradicts(store: &Store, parts: &[String], replayed: &Metadata, progress: &Progress) -> bool {
    let mut actions = Actions::default();
    for path in parts {
        if each_action(store, path, Columns::Identity, progress, |line| actions.push(line, None)).is_err() {
            return false;
        }
    }
    let schema = |metadata: &Metadata| serde_json::from_str::<serde_json::Value>(metadata.schema_text.as_ref()?).ok();
    actions.metadata.is_some_and(|stored| stored.id != replayed.id || schema(&stored) != schema(replayed))
}

/// Reads a checkpoint's parts and then their sidecars, and also shows each action to `watch`.
pub fn read(
    store: &Store,
    parts: &[String],
    columns: Columns,
    progress: &Progress,
    mut watch: impl FnMut(&Actions, &str),
) -> Result<Actions> {
    let mut actions = Actions::default();
    let mut paths = parts.to_vec();
    for next in 0.. {
        if next == parts.len() {
            let in_folder = |name: &String| {
                if name.starts_with('/') || store::is_remote(name) {
                    name.clone()
                } else {
                    format!("{LOG}/_sidecars/{name}")
                }
            };
            paths.extend(actions.sidecars.iter().map(in_folder));
        }
        let Some(path) = paths.get(next) else { break };
        each_action(store, path, columns, progress, |line| actions.push(line, None).map(|()| watch(&actions, line)))?;
    }
    if actions.metadata.is_none() || actions.protocol.is_none() {
        return Err(Error::damaged(&store.locate(&parts[0]), "it lacks a metaData or protocol action"));
    }
    Ok(actions)
}
