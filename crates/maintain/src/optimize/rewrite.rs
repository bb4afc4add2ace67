//! Writes the new files, and commits them in place of the old.

use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, Progress, Result};
use deltaglass_query::rows::{RowSource, spool};
use deltaglass_table::FileId;
use deltaglass_table::log::raw::{self, RawAdd};
use hashbrown::HashMap;
use itertools::{Either, Itertools};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{Group, INTENT, Optimize, cubes, key};
use crate::Outcome;
use crate::curve::CurveKind;
use crate::write::actions::{Action, Add, Remove};
use crate::write::writer::{FilePlacement, Writer, WrittenFile, folder_for};
use crate::write::{CommitInfo, Transaction};

pub fn apply(plan: &Optimize, parameters: Value, progress: &Progress) -> Result<Outcome> {
    let table = &plan.latest.table;
    let mut transaction = Transaction::begin(&plan.latest, INTENT);
    // Each group copies the partition values of its first file, exactly as they were logged.
    let mut partition_values: HashMap<FileId, Value> =
        plan.groups.iter().map(|group| (group.files[0], json!({}))).collect();
    raw::each_add(&table.store, &table.index, &plan.inputs().collect_vec(), progress, |id, add| {
        transaction.actions.push(Action::Remove(Remove::of(id, &add, false)));
        if let Some((wanted, values)) = partition_values.get_mut(&id).zip(add.get("partitionValues")) {
            *wanted = values.clone();
        }
    })?;

    let sort_columns = plan.keys.iter().map(|key| key.column).collect_vec();
    let writer = Writer::new(&transaction.files, &plan.latest.definition, &sort_columns)?;
    let passes = |group: &Group| if group.curve.is_some() { 2 } else { 1 };
    let work = plan.groups.iter().map(|group| group.rows.unwrap_or(0).saturating_mul(passes(group)));
    progress.begin("Rewriting files", work.fold(0, u64::saturating_add));
    table.expect(plan.inputs(), progress);
    let mut written = Vec::new();
    for groups in plan.groups.chunks(writer.files_at_once()) {
        let rewrite = |group: &Group| rewrite(plan, group, &partition_values[&group.files[0]], &writer, progress);
        written.extend(groups.par_iter().map(rewrite).collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }

    let removed = plan.removed();
    let added_bytes: u64 = written.iter().map(|file| file.size).sum();
    let metrics = json!({
        "numRemovedFiles": removed.files,
        "numRemovedBytes": removed.bytes(),
        "numAddedFiles": written.len(),
        "numAddedBytes": added_bytes,
    });
    let cube = if plan.shape == CurveKind::Hilbert { cubes::new_cube(&plan.keys) } else { RawAdd::new() };
    for file in &written {
        let fields = file.add.clone().into_iter().chain(cube.clone()).collect();
        transaction.actions.push(Action::Add(Add { fields, data_change: false }));
    }
    let version = transaction.commit(&CommitInfo { operation: "OPTIMIZE", parameters, metrics }, progress)?;
    let rows = count(written.iter().map(|file| file.rows).sum::<u64>(), "row");
    let message = format!(
        "Rewrote {} as {} in version {version}. {rows} read, and as many written.",
        count(removed.files, "file"),
        words::number(written.len() as u64)
    );
    Ok(Outcome { version: Some(version), message, ..Outcome::default() })
}

fn rewrite(
    plan: &Optimize,
    group: &Group,
    partition_values: &Value,
    writer: &Writer<'_>,
    progress: &Progress,
) -> Result<Vec<WrittenFile>> {
    let hidden = plan.latest.definition.readable_schema()?.columns.len()..plan.schema.columns.len();
    let columns = writer.columns.iter().copied().chain(hidden).collect_vec();
    let batches = group.files.iter().flat_map(|&id| {
        match plan.open(id, progress).and_then(|reader| reader.read(&columns, &reader.live()?)) {
            Ok(batches) => Either::Left(batches),
            Err(error) => Either::Right([Err(error)].into_iter()),
        }
    });
    let origin = FilePlacement {
        folder: folder_for(&plan.latest, group.files[0])?,
        partition_values: partition_values.clone(),
        has_calendar_mark: group.has_calendar_mark,
    };
    let mut written = Vec::new();
    match group.curve.as_ref().filter(|curve| curve.files() > 1) {
        _ if group.rows == Some(0) => batches.map_ok(drop).collect::<Result<()>>()?,
        None => written.push(writer.write(&origin, batches, progress)?),
        Some(curve) => {
            let choose = |batch: &arrow::array::RecordBatch| {
                progress.advance(batch.num_rows() as u64)?;
                curve.files_for(key::values(&plan.keys, batch, &columns)?.columns())
            };
            let spools =
                spool::distribute(batches, &plan.schema.arrow.project(&columns)?.into(), curve.files(), choose)?;
            for spools in spools.chunks(writer.files_at_once()) {
                let filled = spools.par_iter().filter(|spool| spool.count() > 0);
                let write = filled.map(|spool| writer.write(&origin, spool.batches(), progress));
                written.extend(write.collect::<Result<Vec<_>>>()?);
            }
        }
    }
    let rows: u64 = written.iter().map(|file| file.rows).sum();
    if Some(rows) != group.rows {
        let expected = count(group.rows.unwrap_or(0), "row");
        return Err(Error::internal(format!("optimize expected {expected} and wrote {rows}, so nothing was changed")));
    }
    Ok(written)
}
