//! Reads checkpoints of every kind as the JSON lines that a commit would hold.

use std::ops::ControlFlow;

use arrow::array::{Array, StructArray};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::actions::Actions;
use super::lines::each_line;
use super::names::LOG;
use crate::delta::rows::footer;
use crate::delta::rows::text::{Cells, Nulls};
use crate::delta::store::Store;
use crate::delta::{Error, Progress, Result, guarded};

/// Whether to decode the typed copies of statistics, which the index does not need.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    Full,
}

/// Visits each action in one checkpoint or sidecar file.
pub fn each_action(
    store: &Store,
    path: &str,
    detail: Detail,
    progress: &Progress,
    mut visit: impl FnMut(&str) -> serde_json::Result<()>,
) -> Result<()> {
    if path.ends_with(".json") {
        return each_line(store, path, 0, |_, line| visit(line).map(ControlFlow::Continue)).map(drop);
    }
    let file = store.open(path)?;
    let outcome = guarded(|| {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), footer::load(&file, false)?);
        let leaves = builder.parquet_schema().columns().iter().enumerate().filter(|(_, leaf)| {
            let parts = leaf.path().parts();
            let is_typed_copy = parts.get(1).is_some_and(|field| field.ends_with("_parsed"));
            detail == Detail::Full || !is_typed_copy || parts[1..] == ["stats_parsed", "numRecords"]
        });
        let mask = ProjectionMask::leaves(builder.parquet_schema(), leaves.map(|(index, _)| index));
        let mut line = String::new();
        for batch in builder.with_projection(mask).build()? {
            let actions = StructArray::from(batch?);
            let cells = Cells::new(&actions, Nulls::Omitted)?;
            for row in 0..actions.len() {
                line.clear();
                cells.json(row, &mut line);
                if line != "{}" {
                    visit(&line)?;
                }
            }
            progress.check()?;
        }
        Ok(())
    });
    progress.check()?;
    outcome.map_err(|cause| Error::damaged(&store.locate(path), cause))
}

/// Reads a checkpoint's parts and then their sidecars, and also shows each action to `watch`.
pub fn read(
    store: &Store,
    parts: &[String],
    detail: Detail,
    progress: &Progress,
    mut watch: impl FnMut(&Actions, &str),
) -> Result<Actions> {
    let mut actions = Actions::default();
    let mut paths = parts.to_vec();
    for next in 0.. {
        if next == parts.len() {
            let in_folder =
                |name: &String| if name.starts_with('/') { name.clone() } else { format!("{LOG}/_sidecars/{name}") };
            paths.extend(actions.sidecars.iter().map(in_folder));
        }
        let Some(path) = paths.get(next) else { break };
        each_action(store, path, detail, progress, |line| actions.push(line, None).map(|()| watch(&actions, line)))?;
    }
    if actions.metadata.is_none() || actions.protocol.is_none() {
        return Err(Error::damaged(&store.locate(&parts[0]), "it lacks a metaData or protocol action"));
    }
    Ok(actions)
}
