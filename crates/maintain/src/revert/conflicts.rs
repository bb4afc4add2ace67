//! A change that cannot be taken back because its row has changed again, and the commit that did so.

use arrow::array::RecordBatch;
use deltaglass_core::{Error, ErrorKind, Progress, Result, bail, words};
use deltaglass_query::analysis::commit_summary;
use deltaglass_query::diff::key_set::KeySet;
use deltaglass_query::diff::{Equality, FileDiff};
use deltaglass_query::rows::places::{row_name, value_text};
use deltaglass_query::rows::{Access, FileReader};
use deltaglass_table::{CommitIndex, FileId, Table};
use hashbrown::HashMap;
use itertools::Itertools;

use super::commits::{AlignedVersion, Commits};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConflictKind {
    /// A cell that the commits updated has a third value, or a row that they inserted has changed.
    Changed,
    /// A row that they deleted is back, with other values.
    BackDifferent,
    /// A row that is matched on all its columns is missing, or is not as the commits left it.
    NotFound,
    /// A row that they deleted matches the predicate of this later `DELETE`.
    Erased(CommitIndex),
    /// A row shares its key with others, one of which stays and may be the other half of its update.
    Unpaired,
}

#[derive(Clone)]
pub struct Conflict {
    /// The row's name, such as `order_id = 1042`.
    pub row: String,
    pub trouble: ConflictKind,
    pub cells: Vec<ContestedCell>,
    /// The last commit that changed those cells. It is unknown if the files that would show it are gone.
    pub cause: Option<CommitIndex>,
    /// The row as the commits left it, or else as they found it.
    subject: RecordBatch,
    /// A later commit is the cause if it changed these columns in a row with the same key.
    watched: Vec<usize>,
}

/// A cell's values as text. `None` means that the row did not exist, and a null is the text `null`.
#[derive(Debug, Clone)]
pub struct ContestedCell {
    pub column: String,
    pub before: Option<String>,
    pub after: Option<String>,
    pub now: Option<String>,
}

impl Conflict {
    /// Describes a conflict, given the row before the commits, after them and in the latest version.
    pub(super) fn new(
        trouble: ConflictKind,
        [old, new, now]: [Option<RecordBatch>; 3],
        commits: &Commits,
        key: &[usize],
    ) -> Result<Self> {
        let Some(subject) = new.clone().or(old.clone()) else { return Err(Error::internal("a conflict has no row.")) };
        let mut cells = Vec::new();
        let mut watched = Vec::new();
        for &column in &commits.compared {
            // A cell is contested if each version of the row has a different value in it.
            let pairs = [&old, &new, &now].into_iter().flatten().tuple_combinations();
            let differ = pairs.map(|(a, b): (_, _)| {
                Ok(commits.same_value.differing(column, a.column(column), b.column(column))?.value(0))
            });
            let differ: Vec<bool> = differ.collect::<Result<_>>()?;
            if differ.is_empty() || differ.contains(&false) {
                continue;
            }
            let [before, after, now] =
                [&old, &new, &now].map(|row| row.as_ref().map(|row| value_text(row, column)).transpose());
            let name = subject.schema_ref().field(column).name().clone();
            cells.push(ContestedCell { column: name, before: before?, after: after?, now: now? });
            watched.push(column);
        }
        if trouble == ConflictKind::NotFound {
            watched.clone_from(&commits.compared);
        }
        let cause = if let ConflictKind::Erased(commit_index) = trouble { Some(commit_index) } else { None };
        Ok(Self { row: row_name(&subject, key)?, trouble, cells, cause, subject, watched })
    }

    /// Says what is wrong, as in `amount is now 52.40`.
    pub fn description(&self) -> String {
        let now = |cell: &ContestedCell| format!("{} is now {}", cell.column, cell.now.as_deref().unwrap_or_default());
        match self.trouble {
            ConflictKind::NotFound => "the row cannot be found as it was left".into(),
            ConflictKind::Erased(_) => "a later DELETE would have erased the row".into(),
            ConflictKind::Unpaired => "its key is not unique, and the other half of its update may stay".into(),
            ConflictKind::Changed => words::list(self.cells.iter().map(now)),
            ConflictKind::BackDifferent => format!("the row is back, and {}", words::list(self.cells.iter().map(now))),
        }
    }

    /// Names the commit that caused the conflict, as in `v58 Merge by hourly`.
    pub fn cause_name(&self, table: &Table) -> String {
        let name = |commit_index| {
            format!("v{} {}", table.version(commit_index), commit_summary::title_with_user(table.commit(commit_index)))
        };
        self.cause.map_or(if self.lacks_cause() { "a commit that cannot be read" } else { "–" }.into(), name)
    }

    fn lacks_cause(&self) -> bool {
        self.cause.is_none() && self.trouble != ConflictKind::Unpaired
    }

    /// Hashes the rows of a key. Two sets of rows hash alike unless they differ in what this conflict is about.
    fn signature(&self, rows: &[RecordBatch], same_value: &Equality) -> Result<u128> {
        let own = same_value.prints(&self.subject, &self.watched)?[0];
        let mut signature = 0_u128;
        for row in rows {
            let print = same_value.prints(row, &self.watched)?[0];
            if self.trouble != ConflictKind::NotFound || print == own {
                signature = signature.wrapping_add(print);
            }
        }
        Ok(signature)
    }
}

/// Goes back from the latest commit until each conflict has its cause, or files are missing.
pub fn find_causes(conflicts: &mut [Conflict], commits: &Commits, key: &[usize], progress: &Progress) -> Result<()> {
    let subjects = conflicts.iter().map(|conflict| Ok(conflict.subject.clone()));
    let keys = KeySet::of(&commits.now.schema, key, &commits.same_key, conflicts.len() as u64, subjects)?;
    let later = commits.later_commits();
    progress.begin("Looking for the causes of the conflicts", later.len() as u64);
    for commit_index in later.rev() {
        if !conflicts.iter().any(Conflict::lacks_cause) {
            break;
        }
        progress.advance(1)?;
        let [old, new] = match touched_rows(commit_index, commits, &keys, &progress.silent()) {
            Ok(rows) => rows,
            Err(error) if matches!(error.kind, ErrorKind::Missing | ErrorKind::Unsupported) => break,
            Err(error) => return Err(error),
        };
        for conflict in conflicts.iter_mut().filter(|conflict| conflict.lacks_cause()) {
            let print = commits.same_key.prints(&conflict.subject, key)?[0];
            let signature =
                |rows: &RowsByKey| conflict.signature(rows.get(&print).map_or(&[], Vec::as_slice), &commits.same_value);
            let [old, new] = [&old, &new].map(signature);
            conflict.cause = (old? != new?).then_some(commit_index);
        }
    }
    Ok(())
}

type RowsByKey = HashMap<u128, Vec<RecordBatch>>;

/// Returns the rows with those keys in the files that a commit removed, and in those that it added.
fn touched_rows(
    commit_index: CommitIndex,
    commits: &Commits,
    keys: &KeySet,
    progress: &Progress,
) -> Result<[RowsByKey; 2]> {
    let table = commits.table();
    let snapshot = table.snapshot(commit_index)?;
    if snapshot.commit().effect.is_some_and(|effect| !effect.changes_data()) {
        return Ok(Default::default());
    }
    let Some(parent) = snapshot.parent()? else { bail!(Missing, "the log cannot rebuild the version before.") };
    let diff = FileDiff::of(&parent, &snapshot);
    let rows = |snapshot, files: Vec<FileId>| {
        let AlignedVersion { schema, .. } = commits.reading(snapshot)?;
        let mut rows = RowsByKey::new();
        let files = keys.files(table, &schema, files, progress)?;
        table.expect(files.iter().copied(), progress);
        for id in files {
            let reader = FileReader::open(&table.store, &table.index.files[id], &schema, Access::Seek, progress)?;
            keys.find(&reader, &schema.all(), progress, |batch, _| {
                for (row, print) in commits.same_key.prints(&batch, &keys.columns)?.into_iter().enumerate() {
                    rows.entry(print).or_default().push(batch.slice(row, 1));
                }
                Ok(())
            })?;
        }
        Ok::<_, Error>(rows)
    };
    Ok([rows(parent, diff.old().collect())?, rows(snapshot, diff.new_files().collect())?])
}
