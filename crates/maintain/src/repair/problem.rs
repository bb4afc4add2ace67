//! One thing that is wrong with a table, what a repair does about it, and what that costs.

use deltaglass_core::model::FieldPath;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Progress, Result};
use deltaglass_table::log::stats;
use deltaglass_table::{DataFile, FileId, Snapshot, Totals};
use itertools::Itertools;

/// A problem describes this many of its files, each by this many columns.
const DESCRIBED_FILES: usize = 8;
const DESCRIBED_COLUMNS: usize = 3;

#[derive(Debug, Clone)]
pub struct Problem {
    /// The code is that of the doctor's finding.
    pub code: &'static str,
    pub description: String,
    /// Where there is a doubt, this follows the user's answer.
    pub remedy: String,
    /// `None` means that the log does not count them.
    pub rows_lost: Option<u64>,
    pub rows_regained: Option<u64>,
    pub doubt: Option<Doubt>,
    /// A line for each of the first files concerned.
    pub details: Vec<String>,
    /// This is false where the answer is to leave things as they are.
    pub has_remedy: bool,
}

/// What each answer does.
#[derive(Debug, Clone)]
pub struct Doubt {
    pub if_kept: String,
    pub if_dropped: String,
}

impl Problem {
    pub(super) fn new(code: &'static str, description: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            code,
            description: description.into(),
            remedy: remedy.into(),
            rows_lost: Some(0),
            rows_regained: Some(0),
            doubt: None,
            details: Vec::new(),
            has_remedy: true,
        }
    }

    pub(super) fn in_doubt(code: &'static str, description: String, doubt: Doubt, keeps: bool) -> Self {
        let remedy = if keeps { &doubt.if_kept } else { &doubt.if_dropped }.clone();
        Self { doubt: Some(doubt), ..Self::new(code, description, remedy) }
    }
}

pub(super) fn rows_in<'a>(files: impl IntoIterator<Item = &'a DataFile>) -> Option<u64> {
    Totals::of(files).rows()
}

pub(super) fn rows_text(rows: Option<u64>) -> String {
    rows.map_or("an unknown number of rows".into(), |rows| count(rows, "row"))
}

/// Says of each file how many rows it holds, which commit wrote them, and which ranges they lie in.
pub(super) fn describe_files(
    latest: &Snapshot,
    ids: &[FileId],
    real_end: u64,
    progress: &Progress,
) -> Result<Vec<String>> {
    let table = &latest.table;
    let shown = &ids[..ids.len().min(DESCRIBED_FILES)];
    let mut fields = latest.definition.schema().map(|schema| FieldPath::sortable(&schema)).unwrap_or_default();
    fields.truncate(DESCRIBED_COLUMNS);
    let paths = fields.iter().map(|field| &field.path[..]).collect_vec();
    let logged = stats::logged(&table.store, &table.index, shown, &paths, &progress.silent())?;
    let mut lines = Vec::new();
    for (at, &id) in shown.iter().enumerate() {
        let file = latest.file(id);
        let version = table.version(table.index.lives[id].born());
        let origin = if version <= real_end { format!(" from version {version}") } else { String::new() };
        let range = |(field, column): (&FieldPath, &Vec<stats::ColumnStats>)| {
            let [least, greatest] =
                [&column[at].min, &column[at].max].map(|bound| Some(words::clipped(bound.as_ref()?, 24)));
            Some(format!("{} {}", field.name(), [least?, greatest?].iter().dedup().join(" to ")))
        };
        let partition = Some(latest.definition.partition_label(&file.partition)).filter(|label| !label.is_empty());
        let facts = partition.into_iter().chain(fields.iter().zip(&logged).filter_map(range));
        let facts = [format!("{}{origin}", rows_text(file.live_rows()))].into_iter().chain(facts).join(", ");
        lines.push(format!("{facts} ({})", file.path));
    }
    lines.extend((ids.len() > shown.len()).then(|| format!("and {}", count(ids.len() - shown.len(), "more file"))));
    Ok(lines)
}
