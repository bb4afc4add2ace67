//! Carries the log across commits that are missing, empty or cut off.
//!
//! A lost version is never written again, since its readers would get rows that it may not have had. The repair is a
//! new version with a checkpoint, from which every reader starts.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use deltaglass_core::model::time::DAY;
use deltaglass_core::words::{self, count};
use deltaglass_core::{Result, Version, bail};
use deltaglass_table::log::folder::last_checkpoint;
use deltaglass_table::log::names::{LOG, LogName, commit_path};
use deltaglass_table::store::file_name;
use deltaglass_table::{CommitIndex, DataFile, FileId, Snapshot, Table};
use hashbrown::HashSet;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Problem;
use super::checkpoints::BadCheckpoint;
use super::mender::Mender;
use super::problem::{Doubt, rows_in, rows_text};
use super::salvage::{self, Legible};
use crate::write::actions::{Action, positions_and_domains};

/// Each lost version is stood in for by a commit in memory.
const MAX_LOST_VERSIONS: u64 = 100_000;

/// A commit's files are written at most this long before or after the log files around it, even in a copy.
const TIME_MARGIN: i64 = DAY;

/// The versions after the last one that can be rebuilt, whose commits cannot be read.
#[derive(Default)]
pub struct Losses {
    commits: BTreeMap<Version, Legible>,
    /// The versions before the first commit, if no checkpoint stands in for them.
    leading: Option<RangeInclusive<Version>>,
    /// Whether the log itself ends earlier than a checksum or the pointer says.
    pub has_tail: bool,
    /// The last version whose commit is empty. Spark reads past one, so its later checksums prove nothing.
    pub last_empty: Option<Version>,
}

impl Losses {
    fn runs(&self) -> Vec<RangeInclusive<Version>> {
        self.leading.clone().into_iter().chain(words::runs(self.commits.keys().copied())).collect()
    }

    /// The first and the last version of which something is unknown.
    pub fn span(&self) -> Option<RangeInclusive<Version>> {
        let unknown = self.commits.iter().filter(|(_, legible)| !legible.is_whole).map(|(version, _)| *version);
        let ends = self.leading.iter().flat_map(|run| [*run.start(), *run.end()]).chain(unknown);
        ends.minmax().into_option().map(|(first, last)| first..=last)
    }
}

fn as_lines<'a>(actions: impl IntoIterator<Item = &'a Value>) -> String {
    actions.into_iter().map(|action| format!("{action}\n")).collect()
}

/// Returns the files of `one` that `other` lacks, or has with another deletion vector.
pub fn only_in(one: &Snapshot, other: &Snapshot) -> Vec<FileId> {
    fn identity(file: &DataFile) -> (&str, Option<(&str, Option<u64>)>) {
        (&file.path, file.vector.as_ref().map(|vector| (&*vector.path_or_inline_dv, vector.offset)))
    }
    let others: HashSet<_> = other.files().map(identity).collect();
    one.file_ids().filter(|&id| !others.contains(&identity(one.file(id)))).collect()
}

impl Mender<'_> {
    /// Returns the version that the real commit builds on. It has nothing that is only recovered or guessed.
    pub fn mend_log(&mut self, bad_checkpoints: &[BadCheckpoint]) -> Result<Snapshot> {
        let broken = self.table.clone();
        let last_sound = broken.commit_indexes().rfind(|&at| broken.commit(at).definition.is_ok());
        self.accept_covered_faults(last_sound.map(|at| broken.version(at)));
        self.set_leftovers_aside(last_sound.map(|at| broken.version(at)));
        let losses = self.find_losses(last_sound)?;
        let start = self.start_of_log(&losses, last_sound, bad_checkpoints)?;
        let time = last_sound.map_or(0, |at| broken.commit(at).time);
        let stand_in = |version: Version, actions: &[Value]| {
            let first = if version == 0 { &start[..] } else { &[] };
            as_lines(first.iter().chain(actions).chain([&json!({ "commitInfo": { "timestamp": time } })]))
        };
        for (&version, legible) in &losses.commits {
            let actions = if legible.is_whole { &legible.actions[..] } else { &[] };
            self.overlay.put(&commit_path(version), stand_in(version, actions), time);
        }
        if !losses.runs().is_empty() {
            self.reload()?;
        }
        let base = self.latest()?;
        self.real_end = base.version();
        self.remedies.lost_versions.extend(losses.runs());
        self.branch_from(&base.table, |overlay| {
            for (&version, legible) in losses.commits.iter().filter(|(_, legible)| !legible.actions.is_empty()) {
                overlay.put(&commit_path(version), stand_in(version, &legible.actions), time);
            }
        })?;
        let proof = self.consult_witnesses(&losses, bad_checkpoints)?;
        if !losses.runs().is_empty() {
            self.remedies.needs_checkpoint = true;
            self.settle(&losses, &broken, &base, proof)?;
        }
        Ok(base)
    }

    /// A later checkpoint has all that these commits did, so only their own versions are lost.
    fn accept_covered_faults(&mut self, last_sound: Option<Version>) {
        let table = self.table.clone();
        for (version, fault) in table.index.faults.iter().filter(|(version, _)| Some(*version) <= last_sound) {
            let next = table.index.commits.partition_point(|commit| commit.version <= *version);
            let last = if next < table.index.commits.end() { table.version(next) - 1 } else { *version };
            self.remedies.lost_versions.push(*version..=last);
            let code = self.set_commit_aside(*version);
            let remedy = "Record the loss. A later checkpoint has the table's whole state, so no row is lost.";
            self.report(Problem::new(code, words::sentence(&fault.message), remedy));
        }
    }

    /// A repair that was cut off after its checkpoint has recorded a loss, and left the damaged commit in the log.
    fn set_leftovers_aside(&mut self, last_sound: Option<Version>) {
        let table = self.table.clone();
        for file in self.log.iter().filter(|file| file.role == "commit" && file.version < last_sound) {
            let is_damaged = file.stat.size > 0 && table.index.unread.iter().any(|(path, _)| *path == file.path);
            if is_damaged && !self.remedies.set_aside.contains(&file.path) {
                self.set_aside(&file.path);
                let description = format!("An interrupted repair has left {} in the log.", file.path);
                self.report(Problem::new("damaged-log-file", description, "Set it aside. The rows stay as they are."));
            }
        }
    }

    /// Returns the doctor's code. An empty commit stays, since Spark reads past it.
    fn set_commit_aside(&mut self, version: Version) -> &'static str {
        let path = commit_path(version);
        let Some(file) = self.log.iter().find(|file| file.path == path) else { return "log-gap" };
        if file.stat.size > 0 {
            self.set_aside(&path);
        }
        "damaged-log-file"
    }

    fn find_losses(&mut self, last_sound: Option<CommitIndex>) -> Result<Losses> {
        let table = self.table.clone();
        let mut losses = Losses::default();
        let first_version = table.version(CommitIndex::FIRST);
        let first = last_sound.map_or(first_version, |at| table.version(at) + 1);
        if last_sound.is_none() && first_version > 0 {
            losses.leading = Some(0..=first_version - 1);
        }
        let end = self.claimed_end()?;
        losses.has_tail = end > table.latest_version();
        let present = table.index.commits.iter().filter(|commit| commit.version >= first).count() as u64;
        if (end + 1 - first) - present > MAX_LOST_VERSIONS {
            bail!(
                OverLimit,
                "over {} are missing from the log.",
                count(MAX_LOST_VERSIONS, "commit"),
                hint = "Put them back from a backup."
            );
        }
        for version in first..=end {
            let commit = table.index.index_of_version(version).map(|at| table.commit(at));
            // Version 0 can be read and still lack a definition.
            if commit.is_none_or(|commit| commit.effect.is_none()) || version == 0 {
                losses.last_empty =
                    commit.filter(|commit| commit.file.size == 0).map(|_| version).or(losses.last_empty);
                let legible = if commit.is_some() { self.legible_commit(version)? } else { Legible::default() };
                losses.commits.insert(version, legible);
            }
        }
        self.fill_from_compactions(&mut losses)?;
        Ok(losses)
    }

    /// A checksum, or a pointer with files to show for it, can say that the log once went further.
    fn claimed_end(&self) -> Result<Version> {
        let end = self.table.latest_version();
        let checksums = self.log.iter().filter(|file| file.role == "checksum").filter_map(|file| file.version);
        let mut pointed_at = last_checkpoint(&self.real, self.progress)?.filter(|version| *version > end);
        if let (Some(_), Ok(latest)) = (pointed_at, self.latest()) {
            let since = latest.commit().file.modified.saturating_sub(TIME_MARGIN);
            if self.folder.unnamed(&latest, since..=i64::MAX, self.progress)?.0.is_empty() {
                pointed_at = None;
            }
        }
        Ok(checksums
            .chain(pointed_at)
            .filter(|version| version.saturating_sub(end) < MAX_LOST_VERSIONS)
            .fold(end, Version::max))
    }

    /// A compacted file holds the net effect of its commits. Replayed at its last lost version, it gives the same end.
    fn fill_from_compactions(&self, losses: &mut Losses) -> Result<()> {
        for file in self.log.iter().filter(|file| file.role == "compacted commits") {
            let name = file_name(&file.path);
            let Some(LogName::Compaction(first, last)) = LogName::parse(name) else {
                continue;
            };
            let covered = losses.commits.range(first..=last.max(first)).map(|(version, _)| *version).collect_vec();
            let Some(&version) = covered.last() else { continue };
            let legible = salvage::of_commit(&self.real.open(&file.path, self.progress)?.whole()?);
            if legible.is_whole {
                losses
                    .commits
                    .extend(covered.iter().map(|&version| (version, Legible { actions: Vec::new(), is_whole: true })));
                losses.commits.insert(version, legible);
            }
        }
        Ok(())
    }

    /// Gives a log that no longer says what the table is a start. Returns the actions that version 0 must begin with.
    fn start_of_log(
        &mut self,
        losses: &Losses,
        last_sound: Option<CommitIndex>,
        bad: &[BadCheckpoint],
    ) -> Result<Vec<Value>> {
        if last_sound.is_some() {
            return Ok(Vec::new());
        }
        let Some(leading) = &losses.leading else {
            let known = losses.commits.get(&0).map_or(&[][..], |legible| &legible.actions);
            return Ok(self.find_definition(known)?.into());
        };
        let parts = bad.first().map_or(&[][..], |checkpoint| &checkpoint.parts);
        let mut actions = salvage::of_files(&self.real, parts, self.progress)?;
        let definition = self.find_definition(&actions)?;
        actions.extend(definition);
        let path = format!("{LOG}/{:020}.checkpoint.{}.json", leading.end(), uuid::Uuid::nil());
        self.overlay.put(&path, as_lines(&actions), 0);
        Ok(Vec::new())
    }

    /// The times between which the files of some versions can have been written.
    pub fn times_around(table: &Table, versions: &RangeInclusive<Version>) -> RangeInclusive<i64> {
        let read = table.index.commits.iter().filter(|commit| commit.effect.is_some());
        let before = read.clone().rfind(|commit| commit.version < *versions.start());
        let after = read.clone().find(|commit| commit.version > *versions.end());
        let [first, last] = [before, after].map(|commit| commit.map(|commit| [commit.file.modified, commit.time]));
        let earliest = first.map_or(i64::MIN, |[file, own]| file.min(own).saturating_sub(TIME_MARGIN));
        earliest..=last.map_or(i64::MAX, |[file, own]| file.max(own).saturating_add(TIME_MARGIN))
    }

    /// Decides between the table with all that can be found of the lost commits, and the table without them.
    fn settle(&mut self, losses: &Losses, broken: &Table, base: &Snapshot, proof: Option<String>) -> Result<()> {
        let codes = losses.commits.keys().map(|&version| self.set_commit_aside(version)).collect_vec();
        let code = codes.first().copied().unwrap_or("cannot-rebuild");
        let description = describe_losses(losses, broken);
        self.remedies.first_unreadable = losses.runs().first().map(|run| *run.start());
        let span = losses.span().filter(|span| !was_answered(broken, span));
        if let (Some(span), None) = (&span, &proof) {
            self.add_unnamed_files(Self::times_around(broken, span))?;
            self.note_files_of_other_times()?;
        }
        let hopeful = self.latest()?;
        let (coming, going) = (only_in(&hopeful, base), only_in(base, &hopeful));
        let (regained, removed) =
            (rows_in(coming.iter().map(|&id| hopeful.file(id))), rows_in(going.iter().map(|&id| base.file(id))));
        let removal = if going.is_empty() {
            String::new()
        } else {
            format!(", and remove the {} that it replaced or deleted", rows_text(removed))
        };
        let found = format!("{} in {}", rows_text(regained), count(coming.len(), "file"));
        let mut is_kept = true;
        let mut problem = match (&span, proof) {
            (None, _) if losses.span().is_some() => {
                is_kept = false;
                Problem::new(code, description, "Finish the repair that was interrupted.")
            }
            (None, _) => Problem::new(code, description, "All its actions can still be read, so no row is lost."),
            (Some(_), Some(witness)) if coming.is_empty() && going.is_empty() => {
                Problem::new(code, description, format!("Keep the rows as they are, which {witness} confirms."))
            }
            (Some(_), Some(witness)) => {
                Problem::new(code, description, format!("Add {found}{removal}, as {witness} confirms."))
            }
            (Some(_), None) => {
                is_kept = self.keeps;
                let if_kept = match coming.len() + going.len() {
                    0 => "No file of it was found, so both answers give the same rows.".into(),
                    _ => format!(
                        "Add {found} that it may have written{removal}. They may repeat other rows, or be of a \
                         write that failed."
                    ),
                };
                let if_dropped = "Go on as if it had never been made.".into();
                let description = format!("{description} Rows that were deleted or replaced there may be back.");
                Problem::in_doubt(code, description, Doubt { if_kept, if_dropped }, self.keeps)
            }
        };
        problem.details = self.describe(&coming)?;
        if is_kept {
            problem.rows_regained = regained;
            self.remedies.recovered_lines = self.recovered_lines(losses);
        } else {
            let known: HashSet<&str> = base.files().map(|file| &*file.path).collect();
            let is_new = |id: &&FileId| !known.contains(&*hopeful.file(**id).path);
            self.remedies.dropped = self.adds_of(&coming.iter().filter(is_new).copied().collect_vec())?;
            self.branch_from(&base.table, |_| {})?;
        }
        self.report(problem);
        Ok(())
    }

    fn add_unnamed_files(&mut self, times: RangeInclusive<i64>) -> Result<()> {
        let (adds, unfit) = self.folder.unnamed(&self.latest()?, times, self.progress)?;
        if !unfit.is_empty() {
            self.remedies.unmended.push(format!(
                "No commit names {}, which cannot be added: a file must be whole, have the table's columns, and lie in \
                 its partition's folder.",
                words::list(unfit)
            ));
        }
        self.add_files(adds)
    }

    fn note_files_of_other_times(&mut self) -> Result<()> {
        let (adds, _) = self.folder.unnamed(&self.latest()?, i64::MIN..=i64::MAX, self.progress)?;
        if !adds.is_empty() {
            self.remedies.unmended.push(format!(
                "This leaves out {} that no commit names, written over a day away from what is lost.",
                count(adds.len(), "data file")
            ));
        }
        Ok(())
    }

    /// Without a stream's position, its writer would repeat the batch that is recovered.
    fn recovered_lines(&self, losses: &Losses) -> Vec<Action> {
        let first = losses.commits.keys().next().and_then(|&version| self.table.index.index_of_version(version));
        let mut lines =
            first.map(|first| positions_and_domains(&self.table, first..=self.table.last_index())).unwrap_or_default();
        // The commit sets that domain itself.
        lines.retain(
            |line| !matches!(line, Action::Copied(own) if own["domainMetadata"]["domain"] == "delta.rowTracking"),
        );
        lines
    }
}

/// Whether a repair has committed its answer for these versions, and was cut off before its checkpoint.
fn was_answered(table: &Table, versions: &RangeInclusive<Version>) -> bool {
    let later = table.index.commits.iter().filter(|commit| commit.version > *versions.end());
    let mut accepted = later.filter_map(|commit| commit.info.as_ref()).flat_map(|info| info.lost_versions());
    accepted.any(|run| run.contains(versions.end()))
}

fn describe_losses(losses: &Losses, broken: &Table) -> String {
    let state = |version: &Version| match broken.index.index_of_version(*version).map(|at| broken.commit(at)) {
        None => "missing",
        Some(commit) if commit.file.size == 0 => "empty",
        Some(commit) if commit.effect.is_some() => "without a definition of the table",
        Some(_) => "cut off or damaged",
    };
    let mut sentences =
        Vec::from_iter(losses.leading.as_ref().map(|run| {
            format!("The log before version {} is gone, and no checkpoint stands in for it.", run.end() + 1)
        }));
    for (state, versions) in losses.commits.keys().copied().into_group_map_by(state).into_iter().sorted() {
        let (subject, verb) = if versions.len() == 1 { ("commit", "is") } else { ("commits", "are") };
        sentences.push(format!("The {subject} of {} {verb} {state}.", words::versions(versions)));
    }
    sentences.join(" ")
}
