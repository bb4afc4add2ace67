//! The words that every change of rows has in its plan.

use deltaglass_core::{Progress, Result, words};
use deltaglass_query::diff::Changes;
use itertools::Itertools;

use super::Rewrite;
use crate::STREAMS;

/// A plan gives the net change of at most this many columns.
const SUMS: usize = 4;

/// Returns a text such as `amount −1,204.50, items +3`, or `None` if no sum changes.
pub fn net_change(changes: &Changes, progress: &Progress) -> Result<Option<String>> {
    let sums = changes.net(progress)?.into_iter().take(SUMS);
    let sums = sums.map(|sum| format!("{} {}", changes.column_name(sum.column), sum.change.signed())).join(", ");
    Ok((!sums.is_empty()).then_some(sums))
}

impl Rewrite {
    /// Says what becomes of the files.
    pub fn files_text(&self) -> String {
        let layout = &self.layout;
        let mut parts = Vec::new();
        if !layout.rewritten.is_empty() {
            let totals = self.latest.totals_of(&layout.rewritten);
            parts.push(format!("{} rewritten ({})", words::number(totals.files), words::bytes(totals.bytes())));
        }
        let others = [
            (layout.removed.len() - layout.rewritten.len(), "removed"),
            (layout.masked.len(), "given a deletion vector"),
            (layout.returning.len(), "brought back"),
        ];
        for (files, fate) in others.into_iter().filter(|(files, _)| *files > 0) {
            parts.push(format!("{} {fate}", words::number(files as u64)));
        }
        if layout.rewritten.is_empty() && layout.writes_rows {
            parts.push(if parts.is_empty() { "only new ones are written" } else { "new ones written" }.into());
        } else if layout.rewritten.is_empty() {
            parts.push("none rewritten".into());
        }
        if layout.writes_change_data {
            parts.push("change data written too".into());
        }
        words::list(parts)
    }

    pub fn stream_warning(&self) -> Option<String> {
        let option = if self.layout.adds_files() { "skipChangeCommits" } else { "ignoreDeletes" };
        let warning = format!("{STREAMS} will stop here unless {option} is on.");
        self.layout.removes_rows().then_some(warning)
    }
}
