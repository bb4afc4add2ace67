//! Copies or rewrites each data file of a copy.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, StringArray};
use deltaglass_core::{Error, Progress, Result};
use deltaglass_table::DataFile;
use deltaglass_table::log::actions::encode_path;
use deltaglass_table::log::raw::RawAdd;
use deltaglass_table::store::footer::{self, PageIndex};
use deltaglass_table::store::{self, LOG};
use roaring::RoaringTreemap;

use super::Cloning;
use super::destination::{copy_all, in_turns};
use super::layout::Output;
use crate::rewrite::one_file::FileRewrite;
use crate::write::{NewFiles, statistics};

/// Each file's columns are encoded in parallel anyway, and this bounds the memory.
const REWRITES_AT_ONCE: usize = 2;

/// A file of the copy.
pub struct Placed {
    /// The fields of its `add` that differ from the source's.
    pub fields: RawAdd,
    /// The count is known for a file that has a deletion vector.
    pub rows: u64,
}

/// Returns a file for each output, unless none of its rows is left.
pub fn write(plan: &Cloning, files: &NewFiles, progress: &Progress) -> Result<Vec<Option<Placed>>> {
    let (rewritten, copied): (Vec<_>, Vec<_>) =
        plan.layout.outputs.iter().enumerate().partition(|(_, own)| own.is_rewritten);
    let source = &plan.target.table;
    progress.begin("Copying files", plan.bytes());
    source.store.expect(copied.iter().map(|(_, own)| (own.file.path.clone(), Some(own.file.size))), progress);
    let is_remote = source.store.is_remote() || files.store.is_remote();
    let copy = |&(at, output): &(usize, &Output)| Ok((at, Some(copy(plan, output, files, progress)?)));
    let mut placed = copy_all(copied, is_remote, |(_, output)| output.file.size, copy)?;
    placed.extend(in_turns(&rewritten, REWRITES_AT_ONCE, |&(at, output)| {
        let placed = rewrite(plan, output, files, &progress.silent())?;
        progress.advance(output.file.size)?;
        Ok((at, placed))
    })?);
    placed.sort_by_key(|(at, _)| *at);
    Ok(placed.into_iter().map(|(_, placed)| placed).collect())
}

/// Whether a path of the source can be the same in the copy.
fn can_keep(plan: &Cloning, path: &str) -> Result<bool> {
    let is_plain = !store::may_lead_out(path) && path.split('/').all(|part| !["", ".", LOG].contains(&part));
    let is_inside = is_plain && (!plan.store.is_remote() || plan.store.is_own_folder(path)?);
    // A folder can be named after a value that the log no longer gives the file.
    Ok(is_inside && !plan.may_name_erased(path))
}

fn copy(plan: &Cloning, output: &Output, files: &NewFiles, progress: &Progress) -> Result<Placed> {
    let (source, file) = (&plan.target.table.store, &output.file);
    let folder = if output.is_change_data { "_change_data" } else { "" };
    let new_name = || store::join(folder, &format!("part-00000-{}-c000.parquet", uuid::Uuid::new_v4()));
    let path = if can_keep(plan, &file.path)? { file.path.to_string() } else { new_name() };
    let stored = source.open_sized(&file.path, Some(file.size), progress)?;
    let mut fields =
        RawAdd::from_iter([("path".into(), encode_path(&path).into()), ("size".into(), stored.stat.size.into())]);
    let mut rows = 0;
    // A file of another size than the log's is copied only if its footer is whole.
    if output.is_masked || plan.erasure.is_some() || stored.stat.size != file.size {
        let footer = footer::load(&stored, PageIndex::None)?;
        rows = footer.metadata().file_metadata().num_rows().unsigned_abs();
        if plan.erasure.is_some() {
            let step = &plan.layout.steps[output.step];
            let statistics = statistics::of_stored_file(&footer, &step.definition, &step.source.clustering_paths())?;
            fields.insert("stats".into(), statistics.into());
        }
    }
    files.own(&path);
    files.store.copy_in(&stored, &path, None, progress)?;
    Ok(Placed { fields, rows })
}

fn rewrite(plan: &Cloning, output: &Output, files: &NewFiles, progress: &Progress) -> Result<Option<Placed>> {
    let step = &plan.layout.steps[output.step];
    let erasure = plan.erasure.as_ref();
    let nothing = RoaringTreemap::new();
    // Unless the copy is plain, hidden rows stay, since another version may show them.
    let vector = output.file.vector.clone().filter(|_| plan.options.plain);
    let file = DataFile { vector, records: None, ..output.file.clone() };
    let rewrite = FileRewrite {
        source: &step.source,
        left_out: erasure.and_then(|erasure| erasure.files.get(&file.path)).map_or(&nothing, |erased| &erased.rows),
        file: &file,
        definition: &step.definition,
        is_change_data: output.is_change_data,
        stem: None,
    };
    let folder = if can_keep(plan, &file.path)? { store::folder_of(&file.path) } else { "" };
    let is_unpaired = output.is_change_data && erasure.is_some_and(|erasure| erasure.unpaired.contains(&output.step));
    let written =
        rewrite.write(files, folder, |batch| if is_unpaired { without_updates(batch) } else { Ok(batch) }, progress)?;
    Ok(written.map(|mut written| {
        written.add.shift_remove("partitionValues");
        Placed { fields: written.add, rows: written.rows }
    }))
}

/// Half an update would be none, so the commit's updates become deletes and inserts.
fn without_updates(batch: RecordBatch) -> Result<RecordBatch> {
    let (schema, mut columns, _) = batch.into_parts();
    let kinds = columns.pop().ok_or_else(|| Error::internal("change data has no columns."))?;
    let plain = |kind| match kind {
        "update_preimage" => "delete",
        "update_postimage" => "insert",
        other => other,
    };
    columns.push(Arc::new(kinds.as_string::<i32>().iter().map(|kind| kind.map(plain)).collect::<StringArray>()));
    Ok(RecordBatch::try_new(schema, columns)?)
}

impl Cloning {
    /// Whether a file's path holds a text of the condition.
    fn may_name_erased(&self, path: &str) -> bool {
        let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy().to_lowercase();
        self.erasure.iter().flat_map(|erasure| &erasure.texts).any(|text| path.contains(&text.to_lowercase()))
    }
}
