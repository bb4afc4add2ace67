//! A checksum or a checkpoint records a version's files apart from the commits, and so can show what those have lost.

use deltaglass_core::words::{self, count};
use deltaglass_core::{Result, Version, uninterrupted};
use deltaglass_table::log::actions::{Actions, decode_path};
use deltaglass_table::log::checkpoint::{Columns, read};
use deltaglass_table::log::checksum;
use deltaglass_table::log::raw::RawAdd;
use deltaglass_table::{DataFile, FileId, Snapshot};
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use serde_json::{Value, json};

use super::checkpoints::BadCheckpoint;
use super::lost_commits::Losses;
use super::mender::Mender;
use super::problem::{Doubt, rows_in, rows_text};
use super::{Problem, salvage};
use crate::write::actions::{Action, Add};

/// Every choice among this many unnamed files is tried against a checksum's count and size.
const MAX_CHOICES: usize = 16;

/// What a witness says that the commits do not.
#[derive(Default)]
struct Testimony {
    /// The files that it has, and the commits lack.
    extra: Vec<(RawAdd, DataFile)>,
    /// The files that the commits have, and it lacks.
    absent: Vec<FileId>,
}

enum Verdict {
    Agrees,
    /// It differs from the commits only by actions that they can have lost.
    Believed(Testimony),
    /// It contradicts what the commits still say, so it belongs to another history.
    Wrong,
    /// It only counts the files, and no files that can be found make up the difference.
    Unexplained,
}

fn parsed(add: RawAdd) -> Option<(RawAdd, DataFile)> {
    let mut actions = Actions::default();
    actions.push(&json!({ "add": add }).to_string(), None).ok()?;
    Some((add, actions.adds.pop()?))
}

impl Mender<'_> {
    /// Goes back from the newest checksum to one that agrees. Returns the witness, if one shows what the losses did.
    pub fn consult_witnesses(&mut self, losses: &Losses, bad_checkpoints: &[BadCheckpoint]) -> Result<Option<String>> {
        let span = losses.span();
        if span.is_none() {
            bad_checkpoints.iter().try_for_each(|checkpoint| self.consult_checkpoint(checkpoint))?;
        }
        let real_end = self.log.iter().filter(|file| file.role == "commit").filter_map(|file| file.version).max();
        let checksums = self.log.iter().filter(|file| file.role == "checksum").filter_map(|file| file.version);
        let mut proof = None;
        for version in checksums.sorted().rev() {
            let path = checksum::path_of(version);
            let at = self.table.index.index_of_version(version).and_then(|at| self.table.snapshot(at).ok());
            if Some(version) > real_end && at.is_none() {
                self.set_wrong_checksum_aside(&path, "belongs to a version that the log does not reach");
            }
            let (Some(at), Some(sums)) = (at, self.read_checksum(&path)?) else { continue };
            let verdict = self.verdict_of_checksum(&at, &sums)?;
            let Some(span) = span.as_ref().filter(|span| version >= *span.start()) else {
                if matches!(verdict, Verdict::Agrees) {
                    break;
                }
                self.follow_checksum(&at, &path, verdict)?;
                continue;
            };
            // This version will not be readable, so its checksum can stay. Only the newest is of use.
            let is_informed = version >= *span.end() && losses.last_empty.is_none_or(|empty| version == empty);
            let testimony = match verdict {
                Verdict::Agrees if is_informed => Testimony::default(),
                Verdict::Believed(testimony) if is_informed => testimony,
                _ => continue,
            };
            if proof.is_none() {
                self.follow(&at, testimony)?;
                self.follow_definition(&at, &sums)?;
                // Whoever deleted the newest commits may have meant to.
                proof = Some(Some(path).filter(|_| !losses.has_tail));
            }
        }
        Ok(proof.flatten())
    }

    fn read_checksum(&self, path: &str) -> Result<Option<Value>> {
        let sums: Option<Value> = serde_json::from_slice(&self.real.open(path, self.progress)?.whole()?).ok();
        Ok(sums.filter(|sums| sums["numFiles"].is_u64() && sums["tableSizeBytes"].is_u64()))
    }

    fn verdict_of_checksum(&self, at: &Snapshot, sums: &Value) -> Result<Verdict> {
        let own_id = at.commit().info_json()["txnId"].clone();
        let differs = |logged: Option<&str>, summed: &Value| logged.zip(summed.as_str()).is_some_and(|(a, b)| a != b);
        let is_foreign = differs(own_id.as_str(), &sums["txnId"])
            || differs(at.definition.metadata.id.as_deref(), &sums["metadata"]["id"]);
        let [files, bytes] = ["numFiles", "tableSizeBytes"].map(|name| sums[name].as_u64().unwrap_or(0));
        let is_same_size = (files, bytes) == (at.totals().files, at.totals().bytes());
        let verdict = match sums["allFiles"].as_array() {
            Some(listed) => match self.verdict_of_list(at, listed.iter().filter_map(|add| add.as_object().cloned()))? {
                Verdict::Agrees if !is_same_size => Verdict::Wrong,
                verdict => verdict,
            },
            None if is_same_size => Verdict::Agrees,
            None => self.verdict_of_counts(at, files, bytes)?,
        };
        Ok(if is_foreign && !matches!(verdict, Verdict::Agrees) { Verdict::Wrong } else { verdict })
    }

    fn verdict_of_list(&self, at: &Snapshot, listed: impl Iterator<Item = RawAdd>) -> Result<Verdict> {
        let index = &at.table.index;
        let mut live: HashMap<&str, FileId> = at.file_ids().map(|id| (&*at.file(id).path, id)).collect();
        let mut extra = Vec::new();
        for (add, file) in listed.filter_map(parsed) {
            if live.get(&*file.path).is_some_and(|&id| at.file(id).vector == file.vector) {
                live.remove(&*file.path);
            } else {
                extra.push((add, file));
            }
        }
        let absent = live.into_values().sorted().collect_vec();
        let removals = index.removals.iter().filter(|(removed_in, _)| *removed_in <= at.commit_index);
        let removals = removals.map(|(_, removal)| (&*removal.path, &removal.vector)).into_group_map();
        let was_removed =
            |file: &DataFile| removals.get(&*file.path).is_some_and(|vectors| vectors.contains(&&file.vector));
        if extra.iter().any(|(_, file)| was_removed(file))
            || absent.iter().any(|&id| index.lives[id].born() == at.commit_index)
        {
            return Ok(Verdict::Wrong);
        }
        let removed_later: HashSet<&str> = index.removals.iter().map(|(_, removal)| &*removal.path).collect();
        for (_, file) in extra.iter().filter(|(_, file)| !removed_later.contains(&*file.path)) {
            if self.real.stat(&file.path, self.progress)?.is_none_or(|found| found.size != file.size) {
                return Ok(Verdict::Wrong);
            }
        }
        Ok(if extra.is_empty() && absent.is_empty() {
            Verdict::Agrees
        } else {
            Verdict::Believed(Testimony { extra, absent })
        })
    }

    /// Only one choice of unnamed files may make up the difference, or the count would prove nothing.
    fn verdict_of_counts(&self, at: &Snapshot, files: u64, bytes: u64) -> Result<Verdict> {
        let lacking = files.checked_sub(at.totals().files).zip(bytes.checked_sub(at.totals().bytes()));
        let Some((files, bytes)) = lacking.filter(|(files, _)| *files > 0) else { return Ok(Verdict::Wrong) };
        let (unnamed, _) = self.folder.unnamed(&self.latest()?, i64::MIN..=i64::MAX, self.progress)?;
        let unnamed = unnamed.into_iter().filter_map(parsed).collect_vec();
        if unnamed.len() > MAX_CHOICES && files != 1 && files != unnamed.len() as u64 || files > unnamed.len() as u64 {
            return Ok(Verdict::Unexplained);
        }
        let choices = unnamed.iter().combinations(files as usize);
        Ok(
            match choices.filter(|choice| choice.iter().map(|(_, file)| file.size).sum::<u64>() == bytes).exactly_one()
            {
                Ok(choice) => {
                    Verdict::Believed(Testimony { extra: choice.into_iter().cloned().collect(), absent: Vec::new() })
                }
                Err(_) => Verdict::Unexplained,
            },
        )
    }

    /// Commits what the witness says, except where a later commit has dealt with the file. Returns the rows added.
    fn follow(&mut self, at: &Snapshot, testimony: Testimony) -> Result<Option<u64>> {
        let table = self.table.clone();
        let index = &table.index;
        let removed_later =
            index.removals.iter().filter(|(removed_in, _)| *removed_in > at.commit_index).map(|(_, own)| &*own.path);
        let added_later = index.live_only_in(self.table.last_index(), at.commit_index).map(|id| &*index.files[id].path);
        let settled: HashSet<&str> = removed_later.chain(added_later).collect();
        let extra = testimony.extra.into_iter().filter(|(_, file)| !settled.contains(&*file.path)).collect_vec();
        let rows = rows_in(extra.iter().map(|(_, file)| file));
        let going = testimony.absent.into_iter().filter(|&id| self.is_live(id)).collect_vec();
        let mut actions = self.swap(&going, &[], true)?;
        actions.extend(extra.into_iter().map(|(fields, _)| Action::Add(Add { fields, data_change: true })));
        self.commit(&actions).map(|()| rows)
    }

    /// A lost commit may also have changed the definition, unless a later one has set it since.
    fn follow_definition(&mut self, at: &Snapshot, sums: &Value) -> Result<()> {
        let latest = self.latest()?;
        let mut actions = Vec::new();
        let logged: Value = serde_json::from_str(latest.definition.metadata.raw.get())?;
        let differs = ["schemaString", "partitionColumns", "configuration"]
            .iter()
            .any(|name| logged[name] != sums["metadata"][name]);
        if latest.definition.metadata.raw.get() == at.definition.metadata.raw.get()
            && differs
            && sums["metadata"]["schemaString"].is_string()
        {
            actions.push(Action::Metadata(sums["metadata"].clone()));
        }
        let protocol =
            serde_json::from_value(sums["protocol"].clone()).ok().filter(|own| *own != *at.definition.protocol);
        actions.extend(protocol.filter(|_| latest.definition.protocol == at.definition.protocol).map(Action::Protocol));
        self.commit(&actions)
    }

    fn set_wrong_checksum_aside(&mut self, path: &str, cause: &str) {
        self.set_aside(path);
        self.report(Problem::new(
            "wrong-checksum",
            format!("{path} {cause}."),
            "Set it aside. The rows stay as they are.",
        ));
    }

    /// The commits up to this checksum are all there and well formed, but one may have been cut between two lines.
    fn follow_checksum(&mut self, at: &Snapshot, path: &str, verdict: Verdict) -> Result<()> {
        let version = at.version();
        let problem = match verdict {
            Verdict::Believed(testimony) if !testimony.extra.is_empty() => self.recover(at, path, testimony)?,
            Verdict::Believed(Testimony { absent, .. }) if absent.iter().any(|&id| self.is_live(id)) => {
                let going = absent.into_iter().filter(|&id| self.is_live(id)).collect_vec();
                let rows = rows_in(going.iter().map(|&id| at.file(id)));
                let description = format!(
                    "{path} lacks {} that the commits have. A commit may have lost its removes.",
                    count(going.len(), "file")
                );
                let if_kept = format!("Keep their {}, and set the checksum aside.", rows_text(rows));
                let doubt = Doubt { if_kept, if_dropped: format!("Remove their {}.", rows_text(rows)) };
                let problem = Problem {
                    details: self.describe(&going)?,
                    ..Problem::in_doubt("wrong-checksum", description, doubt, self.keeps)
                };
                if !self.keeps {
                    self.commit(&self.swap(&going, &[], true)?)?;
                }
                Problem { rows_lost: if self.keeps { Some(0) } else { rows }, ..problem }
            }
            Verdict::Unexplained if let Some(problem) = self.offer_unnamed_files(path, version)? => problem,
            _ => {
                self.set_wrong_checksum_aside(path, "disagrees with the commits, and is left from another history");
                return Ok(());
            }
        };
        self.set_aside(path);
        self.report(problem);
        Ok(())
    }

    fn recover(&mut self, at: &Snapshot, witness: &str, testimony: Testimony) -> Result<Problem> {
        let paths = words::list(testimony.extra.iter().map(|(_, file)| &file.path));
        let description = format!("{witness} has {paths}, which the commits up to version {} have lost.", at.version());
        let replaced = Some(testimony.absent.len()).filter(|files| *files > 0);
        let replaced =
            replaced.map_or(String::new(), |files| format!(", in place of {} that it lacks", count(files, "file")));
        let rows_regained = self.follow(at, testimony)?;
        let remedy = format!("Add {} again{replaced}.", rows_text(rows_regained));
        Ok(Problem { rows_regained, ..Problem::new("wrong-checksum", description, remedy) })
    }

    fn offer_unnamed_files(&mut self, path: &str, version: Version) -> Result<Option<Problem>> {
        let before = self.table.clone();
        let (adds, _) =
            self.folder.unnamed(&self.latest()?, Self::times_around(&before, &(version..=version)), self.progress)?;
        let (adds, files): (Vec<RawAdd>, Vec<DataFile>) = adds.into_iter().filter_map(parsed).unzip();
        if adds.is_empty() {
            return Ok(None);
        }
        let rows = rows_in(&files);
        let description = format!(
            "{path} counts more files than the commits have, and no commit names {}.",
            count(files.len(), "file")
        );
        let if_kept =
            format!("Add their {}. They may repeat other rows, or be of a write that failed.", rows_text(rows));
        let doubt = Doubt { if_kept, if_dropped: "Set the checksum aside, and leave the rows as they are.".into() };
        let mut problem = Problem::in_doubt("wrong-checksum", description, doubt, self.keeps);
        problem.details =
            adds.iter().take(8).map(|add| decode_path(add["path"].as_str().unwrap_or_default()).into()).collect();
        if self.keeps {
            problem.rows_regained = rows;
            self.add_files(adds)?;
        } else {
            self.remedies.dropped.extend(adds);
        }
        Ok(Some(problem))
    }

    /// Other readers have gone by the checkpoint, so the files that only it has are rows that they see.
    fn consult_checkpoint(&mut self, checkpoint: &BadCheckpoint) -> Result<()> {
        let at = self.table.index.index_of_version(checkpoint.version).and_then(|at| self.table.snapshot(at).ok());
        let Some(at) = at else { return Ok(()) };
        if uninterrupted(read(&self.real, &checkpoint.parts, Columns::Files, self.progress))?.is_err() {
            return Ok(());
        }
        let actions = salvage::of_files(&self.real, &checkpoint.parts, self.progress)?;
        let listed =
            actions.into_iter().filter_map(|mut action| serde_json::from_value(action.get_mut("add")?.take()).ok());
        if let Verdict::Believed(testimony) = self.verdict_of_list(&at, listed)?
            && !testimony.extra.is_empty()
        {
            let problem = self.recover(&at, &checkpoint.parts[0], testimony)?;
            self.report(Problem { code: "broken-checkpoint", ..problem });
        }
        Ok(())
    }
}
