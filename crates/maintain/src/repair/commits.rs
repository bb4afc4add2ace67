//! Puts right a commit whose removes named no file of the table, so that rows were doubled or not deleted.

use deltaglass_core::Result;
use deltaglass_core::words::count;
use deltaglass_query::analysis::doctor::commits::{changes_count_unannounced, missed_removes, undone};
use deltaglass_table::{CommitIndex, FileId};
use itertools::Itertools;

use super::Problem;
use super::folder::plain_name;
use super::mender::Mender;
use super::problem::{Doubt, rows_in, rows_text};

impl Mender<'_> {
    pub fn undo_missed_removes(&mut self) -> Result<()> {
        let table = self.table.clone();
        let undone = undone(&table);
        // After a lost commit, a remove can name one of that commit's files.
        let first_lost = self.remedies.lost_versions.iter().map(|run| *run.start()).min();
        let is_suspect =
            |at: &CommitIndex| !undone[at.position()] && first_lost.is_none_or(|lost| table.version(*at) < lost);
        let mut missed = missed_removes(&table).into_iter().into_group_map();
        for at in table.commit_indexes().filter(is_suspect) {
            let paths = missed.remove(&at).unwrap_or_default();
            let is_miscounted =
                table.commit(at).operation() == Some("OPTIMIZE") && changes_count_unannounced(&table, at);
            let is_mended = if paths.is_empty() && !is_miscounted {
                continue;
            } else {
                self.take_back_rearrangement(at, paths.len())? || self.remove_what_was_meant(at, &paths)?
            };
            if is_mended {
                self.remedies.mended_versions.push(table.version(at));
            } else {
                self.remedies.unmended.push(format!(
                    "Version {} may have doubled or lost rows, and the files that would show which have changed since. \
                     Compare it with the version before, and revert it or edit the rows.",
                    table.version(at)
                ));
            }
        }
        Ok(())
    }

    /// Whatever went wrong in it, a commit that should only have moved rows can be undone without loss.
    fn take_back_rearrangement(&mut self, at: CommitIndex, misses: usize) -> Result<bool> {
        let table = self.table.clone();
        let is_rearrangement = table.commit(at).effect.is_some_and(|effect| effect.only_rearranges());
        let Some(parent) = table.index.parent(at).filter(|_| is_rearrangement) else { return Ok(false) };
        let (outputs, inputs) =
            (table.index.live_only_in(at, parent).collect_vec(), table.index.live_only_in(parent, at).collect_vec());
        if !outputs.iter().all(|&id| self.is_live(id)) || !self.are_sound(&inputs)? {
            return Ok(false);
        }
        let [written, read] = [&outputs, &inputs].map(|ids| rows_in(ids.iter().map(|&id| &table.index.files[id])));
        let version = table.version(at);
        let (code, description) = match misses {
            0 => (
                "rearrangement-changed-rows",
                format!(
                    "Version {version} should only have moved rows, and wrote {} for {}.",
                    rows_text(written),
                    rows_text(read)
                ),
            ),
            _ => (
                "missed-remove",
                format!(
                    "In version {version}, {} named no file of the table, so rows were doubled.",
                    count(misses, "remove")
                ),
            ),
        };
        let returning = if inputs.is_empty() {
            String::new()
        } else {
            format!(", and bring back the {} that it removed", count(inputs.len(), "file"))
        };
        let remedy = format!("Remove the copies of {} that it wrote{returning}.", rows_text(written));
        let rows_regained = read.zip(written).map(|(read, written)| read.saturating_sub(written));
        self.report(Problem { rows_regained, ..Problem::new(code, description, remedy) });
        self.commit(&self.swap(&outputs, &inputs, false)?).map(|()| true)
    }

    /// A remove that spells its file's name otherwise leaves no doubt. One that only has its size does.
    fn remove_what_was_meant(&mut self, at: CommitIndex, paths: &[&str]) -> Result<bool> {
        let table = self.table.clone();
        let Some(parent) = table.index.parent(at).filter(|_| !paths.is_empty()) else { return Ok(false) };
        let earlier = table.index.live(parent).map(|id| (id, plain_name(&table.index.files[id].path))).collect_vec();
        let mut meant: Vec<FileId> = Vec::new();
        let mut is_certain = true;
        let mut data_change = false;
        for removal in table.index.removals_of(at).filter(|removal| paths.contains(&&*removal.path)) {
            let name = plain_name(&removal.path);
            let has_size = |id: &FileId| removal.size.is_none_or(|size| size == table.index.files[*id].size);
            let named = earlier.iter().filter(|(id, own)| has_size(id) && name.ends_with(own)).map(|(id, _)| *id);
            let sized = earlier.iter().map(|(id, _)| *id).filter(|id| removal.size.is_some() && has_size(id));
            let by_name = named.exactly_one().ok();
            let Some(id) = by_name.or(sized.exactly_one().ok()).filter(|&id| self.is_live(id)) else {
                return Ok(false);
            };
            is_certain &= by_name.is_some();
            data_change |= removal.data_change;
            meant.push(id);
        }
        let meant = meant.into_iter().unique().collect_vec();
        let rows = rows_text(rows_in(meant.iter().map(|&id| &table.index.files[id])));
        let description = format!(
            "In version {}, {} named no file of the table, so the rows that were to go stayed.",
            table.version(at),
            count(paths.len(), "remove")
        );
        let problem = if is_certain {
            Problem::new("missed-remove", description, format!("Remove the {rows} in the files of those names."))
        } else {
            let if_dropped = format!("Remove the {rows} in the only files of those sizes.");
            Problem::in_doubt(
                "missed-remove",
                description,
                Doubt { if_kept: "Leave the rows, and record that.".into(), if_dropped },
                self.keeps,
            )
        };
        self.report(Problem { details: self.describe(&meant)?, ..problem });
        if is_certain || !self.keeps {
            self.commit(&self.swap(&meant, &[], data_change)?)?;
        }
        Ok(true)
    }
}
