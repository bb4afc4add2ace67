//! Finds the checkpoints that cannot be read, or that disagree with the commits, and a pointer that misleads.

use deltaglass_core::model::time::HOUR;
use deltaglass_core::{ErrorKind, Result, Version, words};
use deltaglass_query::analysis::doctor::checkpoints::CHECKPOINTS_READ;
use deltaglass_table::log::folder::last_checkpoint;
use deltaglass_table::log::names::{LAST_CHECKPOINT, Parts, commit_path};
use deltaglass_table::table::agreement;

use super::Problem;
use super::mender::Mender;

pub struct BadCheckpoint {
    pub version: Version,
    pub parts: Parts,
}

impl Mender<'_> {
    /// Hides them, and returns them newest first, since they may still know something that the commits do not.
    pub fn set_checkpoints_aside(&mut self) -> Result<Vec<BadCheckpoint>> {
        let pointed_at = last_checkpoint(&self.real, self.progress)?;
        let mut bad = self.incomplete(pointed_at);
        let table = self.table.clone();
        let mut sound = 0;
        self.progress.begin("Reading checkpoints", 0);
        for (&version, alternatives) in table.index.checkpoints.whole.iter().rev() {
            for parts in alternatives {
                let is_unread = table.index.unread.iter().any(|(path, _)| *path == parts[0]);
                let fault = table.index.faults.iter().rfind(|(at, _)| *at == version).filter(|_| is_unread);
                let is_replayed =
                    |&at: &_| table.commit(at).definition.is_ok() && table.commit(at).rebuilt_from.is_none();
                let cause = match (fault, table.index.index_of_version(version).filter(is_replayed)) {
                    (Some((_, fault)), _) => Some(fault.message.clone()),
                    (None, Some(at)) if sound < CHECKPOINTS_READ => {
                        match agreement::compare(&table, at, parts, self.progress) {
                            Err(error) if matches!(error.kind, ErrorKind::Corrupt | ErrorKind::Missing) => {
                                Some(error.message)
                            }
                            compared => compared.map(|()| None)?,
                        }
                    }
                    _ => None,
                };
                let Some(cause) = cause else { continue };
                self.report(Problem::new(
                    "broken-checkpoint",
                    words::sentence(&cause),
                    "Set it aside, and write a new one.",
                ));
                bad.push(BadCheckpoint { version, parts: parts.clone() });
            }
            sound += usize::from(bad.iter().all(|checkpoint| checkpoint.version != version));
        }
        for path in bad.iter().flat_map(|checkpoint| &checkpoint.parts) {
            self.overlay.hide(path);
            self.set_aside(path);
        }
        if !bad.is_empty() {
            self.remedies.needs_checkpoint = true;
            self.reload_without_checkpoints(&bad)?;
        }
        self.check_pointer(pointed_at, &bad);
        bad.sort_by_key(|checkpoint| std::cmp::Reverse(checkpoint.version));
        Ok(bad)
    }

    /// A version that had only its checkpoint would vanish with it, so an empty commit marks it as lost.
    fn reload_without_checkpoints(&mut self, bad: &[BadCheckpoint]) -> Result<()> {
        let latest = self.table.latest_version();
        for checkpoint in bad.iter().filter(|checkpoint| checkpoint.version > latest) {
            self.overlay.put(&commit_path(checkpoint.version), "", self.real.now());
        }
        self.reload()
    }

    /// One that is still being written is left alone.
    fn incomplete(&mut self, pointed_at: Option<Version>) -> Vec<BadCheckpoint> {
        let checkpoints = self.table.index.checkpoints.clone();
        let mut bad: Vec<BadCheckpoint> = Vec::new();
        for version in checkpoints.incomplete.iter().map(|checkpoint| checkpoint.version) {
            let is_whole =
                |path: &String| checkpoints.whole.get(&version).into_iter().flatten().flatten().any(|own| own == path);
            let parts = self
                .log
                .iter()
                .filter(|file| file.role == "checkpoint" && file.version == Some(version) && !is_whole(&file.path));
            let is_abandoned = parts.clone().all(|file| file.stat.modified < self.real.now() - HOUR);
            let is_needed = pointed_at == Some(version) || self.table.latest().is_err();
            if (is_abandoned || is_needed) && bad.iter().all(|known| known.version != version) {
                bad.push(BadCheckpoint { version, parts: parts.map(|file| file.path.clone()).collect() });
                let description = format!("The checkpoint of version {version} is empty, or lacks a part.");
                self.report(Problem::new("incomplete-checkpoint", description, "Set it aside, and write a new one."));
            }
        }
        bad
    }

    fn check_pointer(&mut self, pointed_at: Option<Version>, bad: &[BadCheckpoint]) {
        let description = match pointed_at {
            _ if self.log.iter().all(|file| file.path != LAST_CHECKPOINT) => return,
            Some(version) if self.table.index.checkpoints.whole.contains_key(&version) => return,
            Some(version) if bad.iter().any(|checkpoint| checkpoint.version == version) => None,
            Some(version) => Some(format!("_last_checkpoint names version {version}, which has no checkpoint.")),
            None => Some("_last_checkpoint cannot be read.".into()),
        };
        self.overlay.hide(LAST_CHECKPOINT);
        self.remedies.needs_checkpoint = true;
        let problem =
            |text| Problem::new("stale-last-checkpoint", text, "Write a checkpoint, which replaces the pointer.");
        self.remedies.problems.extend(description.map(problem));
    }
}
