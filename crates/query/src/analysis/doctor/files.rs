//! Checks that the latest version's files exist and can be read.

use std::sync::Arc;

use deltaglass_core::model::Schema;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, ErrorKind, Progress, Result};
use deltaglass_table::store::{self, Stat};
use deltaglass_table::{DataFile, Snapshot, Store};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Findings, Fix, Severity};
use crate::analysis::inventory::{Inventory, Role, STAT_BATCH_SIZE};
use crate::rows::file::check_type;
use crate::rows::ranges::RowRanges;
use crate::rows::{Access, FileReader, partition};

const MAX_REMOTE_OPENS: usize = 8;

enum FileProblem {
    Missing(String),
    WrongSize(String),
    BadVector(String),
    Unreadable(Error),
}

impl Findings {
    pub(super) fn files(&mut self, latest: &Snapshot, progress: &Progress) -> Result<()> {
        let files: Vec<&DataFile> = latest.files().collect();
        let schema = readable_schema(latest, &files);
        if let Err(error) = &schema {
            self.unreadable_rows(error, words::capitalized(&error.to_string()));
        }
        progress.begin("Checking the files", files.len() as u64);
        let table = &latest.table;
        let listing = table.folder_listing(progress)?;
        let stride = if table.store.is_remote() { files.len().div_ceil(MAX_REMOTE_OPENS).max(1) } else { 1 };
        if stride > 1 {
            let message = format!(
                "The presence and size of all {} were checked. Each costs a request to open, so only {} were.",
                count(files.len(), "live file"),
                files.len().div_ceil(stride)
            );
            self.add(Severity::Info, "files-sampled", None, message);
        }
        table.expect_files(files.iter().copied().step_by(stride), progress);
        let checker = FileChecker { store: &table.store, schema: schema.ok(), layouts: Mutex::default(), progress };
        let examine = |at: usize, stat| {
            let file = files[at];
            progress.advance(1)?;
            let absence = presence(file, stat);
            if absence.is_some() || !at.is_multiple_of(stride) {
                return Ok(absence);
            }
            match checker.examine(file) {
                Some(FileProblem::Unreadable(error)) if error.is_interruption() => Err(error),
                problem => Ok(problem),
            }
        };
        let mut problems = Vec::new();
        for (first, batch) in (0..).step_by(STAT_BATCH_SIZE).zip(files.chunks(STAT_BATCH_SIZE)) {
            let stats = listing.stat_all(&batch.iter().map(|file| &*file.path).collect_vec())?;
            let examined = stats.into_par_iter().enumerate().map(|(nth, stat)| examine(first + nth, stat));
            problems.append(&mut examined.filter_map(Result::transpose).collect::<Result<_>>()?);
        }

        let mut missing = Vec::new();
        let mut wrong_size = Vec::new();
        let mut bad_vector = Vec::new();
        let mut unreadable = Vec::new();
        for problem in problems {
            match problem {
                FileProblem::Missing(path) => missing.push(path),
                FileProblem::WrongSize(detail) => wrong_size.push(detail),
                FileProblem::BadVector(detail) => bad_vector.push(detail),
                FileProblem::Unreadable(error) => unreadable.push(error),
            }
        }
        let absent = if table.store.is_remote() { "not in the bucket" } else { "not on disk" };
        self.broken_files("missing-file", absent, &missing);
        self.broken_files("wrong-size", "with a size that differs from the log's", &wrong_size);
        self.broken_files("bad-vector", "with an unreadable deletion vector", &bad_vector);
        if let Some(first) = unreadable.first() {
            let message = format!("The rows of {} cannot be read: {first}", count(unreadable.len(), "live file"));
            self.unreadable_rows(first, message);
        }
        Ok(())
    }

    /// Extends the finding on missing files with any files of the same name and size elsewhere in the folder.
    pub(super) fn misplaced_files(&mut self, inventory: &Inventory) {
        let Some(finding) = self.0.iter_mut().find(|finding| finding.code == "missing-file") else { return };
        let spare = inventory.items.iter().filter(|item| item.role == Role::Withheld && item.file.is_none());
        let spare: HashMap<_, _> = spare.map(|item| ((store::bare_name(&item.path), item.size), &item.path)).collect();
        let is_lost = |file: &&DataFile| inventory.lost.binary_search_by(|lost| (**lost).cmp(&file.path)).is_ok();
        let lost = inventory.snapshot.files().filter(is_lost);
        let found = lost.filter_map(|file| spare.get(&(store::bare_name(&file.path), file.size))).collect_vec();
        if !found.is_empty() {
            finding.message += &format!(
                " But first look at {}: the name and the size are the same, so the folder may only be spelled \
                 differently, or have moved.",
                words::list(found)
            );
        }
    }

    fn broken_files(&mut self, code: &'static str, what: &str, named: &[String]) {
        if !named.is_empty() {
            let message = format!(
                "The table has {} {what}: {}. Reads fail. Put the files back from a backup, or repair the table.",
                count(named.len(), "live file"),
                words::list(named).trim_end_matches('.')
            );
            self.add(Severity::Error, code, Some(Fix::Repair), message);
        }
    }

    /// A table that only deltaglass cannot read is not broken.
    fn unreadable_rows(&mut self, error: &Error, message: String) {
        let (severity, fix) = match error.kind {
            ErrorKind::Unsupported | ErrorKind::OverLimit | ErrorKind::Unreachable => (Severity::Warning, None),
            ErrorKind::Corrupt | ErrorKind::Missing => (Severity::Error, Some(Fix::Repair)),
            _ => (Severity::Error, None),
        };
        self.add(severity, "unreadable-rows", fix, message);
    }
}

/// Returns the schema, or fails if the log alone shows that rows cannot be read.
fn readable_schema(latest: &Snapshot, files: &[&DataFile]) -> Result<Arc<Schema>> {
    let schema = latest.definition.readable_schema()?;
    for column in &schema.columns {
        check_type(column)?;
        if column.is_partition {
            partition::values(column, files.iter().map(|file| &*file.partition).unique())?;
        }
    }
    Ok(schema)
}

struct FileChecker<'a> {
    store: &'a Store,
    schema: Option<Arc<Schema>>,
    /// The Parquet schemas from which a row has already been read.
    layouts: Mutex<HashSet<arrow::datatypes::Fields>>,
    progress: &'a Progress,
}

fn presence(file: &DataFile, stat: Result<Option<Stat>>) -> Option<FileProblem> {
    match stat {
        Err(error) => Some(FileProblem::Unreadable(error)),
        Ok(None) => Some(FileProblem::Missing(file.path.to_string())),
        Ok(Some(found)) if found.size != file.size => {
            Some(FileProblem::WrongSize(format!("{} ({} bytes, logged as {})", file.path, found.size, file.size)))
        }
        Ok(Some(_)) => None,
    }
}

impl FileChecker<'_> {
    fn examine(&self, file: &DataFile) -> Option<FileProblem> {
        match file.vector.as_ref().and_then(|vector| vector.read(self.store, &file.path, self.progress).err()) {
            Some(error) if matches!(error.kind, ErrorKind::Corrupt | ErrorKind::Missing) => {
                Some(FileProblem::BadVector(error.message))
            }
            Some(error) => Some(FileProblem::Unreadable(error)),
            None => self.read(file).err().map(FileProblem::Unreadable),
        }
    }

    /// Reads the footer, and also one row if no earlier file had this Parquet schema.
    fn read(&self, file: &DataFile) -> Result<()> {
        let Some(schema) = &self.schema else { return Ok(()) };
        let reader = FileReader::open(self.store, file, schema, Access::Scan, self.progress)?;
        let layout = reader.physical_schema().fields();
        if reader.rows > 0 && !self.layouts.lock().contains(layout) {
            reader.read(&schema.all(), &RowRanges::range(0..1))?.next().transpose()?;
            self.layouts.lock().insert(layout.clone());
        }
        Ok(())
    }
}
