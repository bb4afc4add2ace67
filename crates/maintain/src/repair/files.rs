//! Mends the live files: it recovers what it can, keeps the row groups that decode, and drops what is gone.

use std::sync::Arc;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, ErrorKind, Result};
use deltaglass_query::analysis::doctor::health::{Health, Inspector};
use deltaglass_query::rows::ranges::RowRanges;
use deltaglass_query::rows::{Access, FileReader};
use deltaglass_table::log::deletion_vector::{DeletionVector, VectorFile};
use deltaglass_table::{DataFile, FileId, Snapshot};
use itertools::Itertools;
use roaring::RoaringTreemap;
use serde_json::json;

use super::mender::Mender;
use super::metadata::is_undecodable;
use super::problem::{Doubt, rows_in, rows_text};
use super::{INTENT, Problem};
use crate::write::actions::Action;
use crate::write::indexed::StatsColumns;
use crate::write::statistics::{self, Statistic};
use crate::write::stored;

/// The live files that something is wrong with.
#[derive(Default)]
struct Ailing {
    files: Vec<(FileId, Result<Health>)>,
    /// The files from this one on have not been inspected.
    next: Option<FileId>,
}

impl Ailing {
    fn ids(&self, test: impl Fn(&Result<Health>) -> bool) -> Vec<FileId> {
        self.files.iter().filter(|(_, health)| test(health)).map(|(id, _)| *id).collect()
    }

    fn opened(&self) -> impl Iterator<Item = (FileId, &Health)> {
        self.files.iter().filter_map(|(id, health)| Some((*id, health.as_ref().ok()?)))
    }
}

pub fn loses_rows(health: &Result<Health>) -> bool {
    health.as_ref().map_or(true, |health| health.damage.is_some())
}

impl Mender<'_> {
    pub fn mend_files(&mut self) -> Result<()> {
        let mut ailing = Ailing::default();
        self.inspect(&mut ailing)?;
        self.relocate(&ailing.ids(loses_rows))?;
        self.inspect(&mut ailing)?;
        // A file that may not be read, or that only deltaglass cannot read, is no reason to give up its rows.
        let errors = ailing.files.iter().filter_map(|(_, health)| health.as_ref().err());
        if let Some(error) = errors.clone().find(|error| !matches!(error.kind, ErrorKind::Missing | ErrorKind::Corrupt))
        {
            return Err(INTENT.refusal(error.clone()));
        }
        self.note_unreadable(&ailing.ids(loses_rows))?;
        let undecodable = ailing.ids(is_undecodable);
        if !undecodable.is_empty() && self.fit_schema_to_files(&undecodable)? {
            ailing = Ailing::default();
            self.inspect(&mut ailing)?;
        }
        self.mend_vectors(&ailing.ids(Result::is_err))?;
        self.inspect(&mut ailing)?;
        self.unmerge(&ailing.ids(loses_rows))?;
        self.inspect(&mut ailing)?;
        self.drop_unreadable(&ailing)?;
        self.keep_readable_rows(&ailing)?;
        self.restate_sizes_and_statistics(&ailing)
    }

    /// Forgets the files that have gone, and inspects those that have come.
    fn inspect(&self, ailing: &mut Ailing) -> Result<()> {
        let latest = self.latest()?;
        ailing.files.retain(|(id, _)| self.is_live(*id));
        let ids = latest.file_ids().filter(|id| Some(*id) >= ailing.next).collect_vec();
        let inspector =
            Inspector::new(&latest, self.reads_rows, self.progress).map_err(|error| INTENT.refusal(error))?;
        for (&id, health) in ids.iter().zip(inspector.inspect(&ids)?) {
            let is_well = |own: &Health| {
                own.damage.is_none()
                    && own.wrong_statistics.is_none()
                    && own.breaches.is_empty()
                    && own.size == latest.file(id).size
            };
            if !health.as_ref().is_ok_and(is_well) {
                ailing.files.push((id, health));
            }
        }
        ailing.next = Some(latest.table.index.files.end());
        Ok(())
    }

    fn note_unreadable(&mut self, ids: &[FileId]) -> Result<()> {
        let files = ids.iter().map(|&id| &self.table.index.files[id]);
        let paths = files.flat_map(|file| [file.path.to_string()].into_iter().chain(file.vector_path())).collect_vec();
        let found = self.real.stat_all(&paths.iter().map(String::as_str).collect_vec(), self.progress)?;
        self.remedies.unreadable =
            paths.into_iter().zip(found).map(|(path, stat)| stat.map(|stat| (path, stat))).try_collect()?;
        Ok(())
    }

    /// Deals with the files that are whole, and whose deletion vector is not.
    fn mend_vectors(&mut self, failing: &[FileId]) -> Result<()> {
        let latest = self.latest()?;
        let mut earlier: Vec<(FileId, Option<Arc<DeletionVector>>)> = Vec::new();
        for &id in failing.iter().filter(|&&id| latest.file(id).vector.is_some()) {
            if self.has_whole_footer(&latest.file(id).path)? {
                earlier.push((id, self.earlier_vector(&latest, id)?));
            }
        }
        let returning = |(id, vector): &(FileId, Option<Arc<DeletionVector>>)| {
            latest.file(*id).deleted_rows().saturating_sub(vector.as_ref().map_or(0, |vector| vector.cardinality))
        };
        // A file whose rows were all deleted is simply dropped, later.
        earlier.retain(|(id, _)| latest.file(*id).live_rows() != Some(0));
        let (certain, doubtful): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|own| returning(own) == 0);
        let mut actions = Vec::new();
        for (files, is_doubtful) in
            [(certain, false), (doubtful, true)].into_iter().filter(|(files, _)| !files.is_empty())
        {
            let ids = files.iter().map(|(id, _)| *id).collect_vec();
            let rows = rows_in(ids.iter().map(|&id| latest.file(id)));
            let description = format!("The deletion vector of {} is gone or damaged.", count(ids.len(), "live file"));
            let deleted: u64 = files.iter().map(returning).sum();
            let problem = if is_doubtful {
                let if_kept = format!(
                    "Keep their {}, and with them {} that cannot be told from those.",
                    rows_text(rows),
                    count(deleted, "deleted row")
                );
                let doubt = Doubt {
                    if_kept,
                    if_dropped: format!("Give up their {}, so that no deleted row returns.", rows_text(rows)),
                };
                Problem::in_doubt("bad-vector", description, doubt, self.keeps)
            } else {
                Problem::new("bad-vector", description, "Use the earlier vector, which hides as many rows.")
            };
            let problem = Problem { details: self.describe(&ids)?, ..problem };
            if is_doubtful && !self.keeps {
                self.report(Problem { rows_lost: rows, ..problem });
                actions.extend(self.swap(&ids, &[], true)?);
                continue;
            }
            self.report(Problem { rows_regained: rows.map(|rows| rows + deleted), ..problem });
            for (id, vector) in files {
                actions.extend(self.restate(id, is_doubtful, |add| {
                    add["deletionVector"] = json!(vector);
                    // The bounds may have been narrowed to the rows that were left.
                    add.insert(
                        "stats".into(),
                        json!(latest.file(id).records.map(|rows| json!({ "numRecords": rows }).to_string())),
                    );
                })?);
            }
        }
        self.commit(&actions)
    }

    /// Returns the newest vector that the file had before and that can be read.
    fn earlier_vector(&self, latest: &Snapshot, id: FileId) -> Result<Option<Arc<DeletionVector>>> {
        let file = latest.file(id);
        let earlier = FileId::FIRST.until(id).rev().map(|id| latest.file(id)).filter(|other| other.path == file.path);
        // After a restore, an earlier vector can hide rows that are back.
        for other in earlier.take_while(|other| other.vector.is_some() && other.deleted_rows() <= file.deleted_rows()) {
            let Some(vector) = other.vector.as_ref().filter(|_| other.vector != file.vector) else { continue };
            if deltaglass_core::uninterrupted(vector.read(&self.real, &file.path, self.progress))?.is_ok() {
                return Ok(Some(vector.clone()));
            }
        }
        Ok(None)
    }

    fn drop_unreadable(&mut self, ailing: &Ailing) -> Result<()> {
        let latest = self.latest()?;
        let cause = |(id, health): &(FileId, Result<Health>)| -> Option<Error> {
            let is_all_damaged = |own: &&Health| own.damaged_rows.len() + latest.file(*id).deleted_rows() >= own.rows;
            health.as_ref().map_or_else(
                |error| Some(error.clone()),
                |own| Some(own).filter(is_all_damaged)?.damage.as_deref().cloned(),
            )
        };
        let causes = ailing.files.iter().filter_map(|own| Some((own.0, cause(own)?)));
        let (gone, damaged): (Vec<_>, Vec<_>) = causes.partition(|(_, error)| error.kind == ErrorKind::Missing);
        let mut actions = Vec::new();
        for (files, code) in [(gone, "missing-file"), (damaged, "damaged-file")] {
            let Some((_, first)) = files.first() else { continue };
            let ids = files.iter().map(|(id, _)| *id).collect_vec();
            let (files, rows_lost) = (count(ids.len(), "live file"), rows_in(ids.iter().map(|&id| latest.file(id))));
            let description = match code {
                "missing-file" => {
                    format!("The table lacks {files}, and nothing else in its folder holds the same rows.")
                }
                _ => format!("No row of {files} can be read: {}", first.message),
            };
            let problem =
                Problem::new(code, description, format!("Give up {}, and keep all others.", rows_text(rows_lost)));
            self.report(Problem { rows_lost, details: self.describe(&ids)?, ..problem });
            actions.extend(self.swap(&ids, &[], true)?);
        }
        self.commit(&actions)
    }

    /// Leaves out the row groups that do not decode and, if the user says so, the rows that break a rule.
    fn keep_readable_rows(&mut self, ailing: &Ailing) -> Result<()> {
        let latest = self.latest()?;
        let files = ailing.opened().filter(|(id, _)| self.is_live(*id)).collect_vec();
        let damaged = files.iter().filter(|(_, health)| health.damage.is_some()).collect_vec();
        if let Some(cause) = damaged.first().and_then(|(_, health)| health.damage.as_ref()) {
            let lost: u64 = damaged.iter().map(|(_, health)| health.damaged_rows.len()).sum();
            let kept: u64 = damaged
                .iter()
                .map(|(id, own)| own.rows - latest.file(*id).deleted_rows() - own.damaged_rows.len())
                .sum();
            let description =
                format!("Parts of {} cannot be decoded: {}", count(damaged.len(), "live file"), cause.message);
            let remedy = format!(
                "Copy the {} of the sound row groups to a new file, and give up {}.",
                count(kept, "row"),
                count(lost, "row")
            );
            let details = self.describe(&damaged.iter().map(|(id, _)| *id).collect_vec())?;
            self.report(Problem {
                rows_lost: Some(lost),
                rows_regained: Some(kept),
                details,
                ..Problem::new("damaged-file", description, remedy)
            });
        }
        let breaking = |health: &Health| {
            health.breaches.values().fold(RoaringTreemap::new(), |all, rows| all | rows) - &health.damaged_rows
        };
        let breaches: u64 = files.iter().map(|(_, health)| breaking(health).len()).sum();
        if breaches > 0 {
            let rules = words::list(files.iter().flat_map(|(_, health)| health.breaches.keys()).unique());
            let description = format!("{} is broken by {}.", words::capitalized(&rules), count(breaches, "row"));
            let if_kept = "Leave them, to be corrected with an edit.".into();
            let doubt = Doubt { if_kept, if_dropped: format!("Delete the {}.", count(breaches, "row")) };
            let problem = Problem::in_doubt("broken-constraint", description, doubt, self.keeps);
            self.report(Problem {
                rows_lost: Some(if self.keeps { 0 } else { breaches }),
                has_remedy: !self.keeps,
                ..problem
            });
        }
        let mut actions = Vec::new();
        for (id, health) in files {
            let left_out =
                if self.keeps { health.damaged_rows.clone() } else { breaking(health) | &health.damaged_rows };
            if !left_out.is_empty() {
                actions.extend(self.hide(latest.file(id), id, health.rows, left_out)?);
            }
        }
        self.commit(&actions)
    }

    fn hide(&mut self, file: &DataFile, id: FileId, rows: u64, left_out: RoaringTreemap) -> Result<Vec<Action>> {
        let hidden =
            file.vector.as_ref().map(|vector| vector.read(&self.real, &file.path, self.progress)).transpose()?;
        let mut vectors = VectorFile::default();
        let vector = vectors.add(&(left_out | hidden.unwrap_or_default()))?;
        self.overlay.put(&vectors.path(), vectors.content, self.real.now());
        self.remedies.rewrites.insert(file.path.clone());
        self.restate(id, true, |add| {
            add.insert("deletionVector".into(), json!(vector));
            add.insert("stats".into(), json!({ "numRecords": rows }).to_string().into());
        })
    }

    fn restate_sizes_and_statistics(&mut self, ailing: &Ailing) -> Result<()> {
        let latest = self.latest()?;
        let kind = |(id, health): &(FileId, &Health)| {
            (health.size != latest.file(*id).size, health.wrong_statistics.is_some())
        };
        let groups = ailing.opened().filter(|(id, _)| self.is_live(*id)).into_group_map_by(kind);
        let mut actions = Vec::new();
        for ((has_wrong_size, has_wrong_statistics), files) in groups.into_iter().sorted_by_key(|(kind, _)| *kind) {
            let ids = files.iter().map(|(id, _)| *id).collect_vec();
            let (named, rows) =
                (count(ids.len(), "live file"), files.iter().map(|(_, health)| health.rows).sum::<u64>());
            let problem = match (has_wrong_size, files[0].1.wrong_statistics.as_ref()) {
                (false, None) => continue,
                (true, None) => Problem::new(
                    "wrong-size",
                    format!("The log has the wrong size for {named}."),
                    "Log the real sizes.",
                ),
                (false, Some(fault)) => Problem::new(
                    "wrong-statistics",
                    format!("The statistics of {named} are wrong: {fault}."),
                    "Compute them from the rows.",
                ),
                (true, Some(fault)) => {
                    let description =
                        format!("The size and the rows of {named} are not those that were committed: {fault}.");
                    let if_kept = format!("Take the {} that they hold now.", count(rows, "row"));
                    Problem::in_doubt(
                        "wrong-size",
                        description,
                        Doubt { if_kept, if_dropped: "Remove them.".into() },
                        self.keeps,
                    )
                }
            };
            let problem = Problem { details: self.describe(&ids)?, ..problem };
            let is_replaced = problem.doubt.is_some();
            if is_replaced && !self.keeps {
                self.report(Problem { rows_lost: rows_in(ids.iter().map(|&id| latest.file(id))), ..problem });
                actions.extend(self.swap(&ids, &[], true)?);
                continue;
            }
            self.report(problem);
            let mut restated = self.swap(&[], &ids, is_replaced)?;
            for (action, (id, health)) in restated.iter_mut().zip(files) {
                let Action::Add(add) = action else { continue };
                add.fields.insert("size".into(), health.size.into());
                if has_wrong_statistics {
                    add.fields.insert("stats".into(), self.statistics_of(&latest, latest.file(id))?.into());
                }
            }
            actions.extend(restated);
        }
        self.commit(&actions)
    }

    /// The footer's own statistics may be just as wrong, so every row is read.
    fn statistics_of(&self, latest: &Snapshot, file: &DataFile) -> Result<String> {
        let (definition, uncounted) = (&latest.definition, DataFile { records: None, ..file.clone() });
        let schema = Arc::new(stored::copying_schema(definition)?);
        let (indexed, prefix) = (StatsColumns::of(definition)?, statistics::prefix_length(definition));
        let mut all = schema.columns.iter().map(|column| Statistic::new(column, &[], &indexed, prefix)).collect_vec();
        let reader = FileReader::open(&self.real, &uncounted, &schema, Access::Scan, self.progress)?;
        for batch in reader.read(&schema.all(), &RowRanges::range(0..reader.rows))? {
            for (statistic, values) in all.iter_mut().zip(batch?.columns()) {
                statistic.as_mut().map_or(Ok(()), |statistic| statistic.observe(values))?;
            }
            self.progress.check()?;
        }
        let text = statistics::to_json(reader.rows, &all);
        Ok(if file.vector.is_some() { text.replacen(",", r#","tightBounds":false,"#, 1) } else { text })
    }
}
