//! Detects a damaged latest version. A repair may then need any file that looks unneeded.

use deltaglass_core::words::{self, count};
use deltaglass_core::{ErrorKind, Progress, Result};
use deltaglass_table::DataFile;
use deltaglass_table::log::names::LOG;
use deltaglass_table::log::{checksum, folder};
use deltaglass_table::store::{self, FolderListing, footer};
use itertools::Itertools;

use super::{Depth, Inventory, Role, STAT_BATCH_SIZE};

impl Inventory {
    /// Withholds every file that could expire, if the table is damaged.
    pub(super) fn withhold_for_repair(
        &mut self,
        listing: &FolderListing<'_>,
        depth: Depth,
        progress: &Progress,
    ) -> Result<()> {
        let has_spare_files = self.items.iter().any(|item| item.can_expire());
        if depth == Depth::Everything || (has_spare_files && self.lost.is_empty()) {
            self.checksum_disagreement = self.compare_with_checksum(depth, progress)?;
        }
        self.damage = if !self.lost.is_empty() {
            Some(format!("The latest version lacks {}: {}.", count(self.lost.len(), "file"), words::list(&self.lost)))
        } else if self.checksum_disagreement.is_some() {
            self.checksum_disagreement.clone()
        } else if has_spare_files {
            let cut_file = self.first_truncated_file(listing, depth, progress)?;
            cut_file.map(|path| format!("The live file {path} is damaged.")).or(self.lost_commits(progress)?)
        } else {
            None
        };
        if self.damage.is_some() {
            for item in self.items.iter_mut().filter(|item| item.can_expire()) {
                item.role = Role::Withheld;
                self.spark_would_delete.get_or_insert_with(|| item.path.clone());
            }
        }
        Ok(())
    }

    fn compare_with_checksum(&self, depth: Depth, progress: &Progress) -> Result<Option<String>> {
        let table = &self.snapshot.table;
        let versions = match depth {
            Depth::Expirable => checksum::list(&table.store, progress)?,
            Depth::Everything => {
                let in_log =
                    self.items.iter().map(|item| store::split(&item.path)).filter(|(folder, _)| *folder == LOG);
                in_log.filter_map(|(_, name)| checksum::version_of(name)).collect()
            }
        };
        checksum::disagreement(&table.store, &table.index, versions, progress)
    }

    /// The files of commits that were deleted from the log's end look as if they had never been committed.
    fn lost_commits(&self, progress: &Progress) -> Result<Option<String>> {
        let table = &self.snapshot.table;
        let latest = table.latest_version();
        match folder::last_checkpoint(&table.store, progress)? {
            Some(version) if version > latest && !table.store.has_commit(latest + 1, progress)? => {
                Ok(Some(format!("The log ends at version {latest}, but _last_checkpoint names version {version}.")))
            }
            _ => Ok(None),
        }
    }

    /// Finds a live file or deletion vector whose size shows that it was truncated or overwritten.
    fn first_truncated_file(
        &self,
        listing: &FolderListing<'_>,
        depth: Depth,
        progress: &Progress,
    ) -> Result<Option<String>> {
        if depth == Depth::Everything {
            for &(id, size) in &self.live_sizes {
                let file = self.snapshot.file(id);
                if self.is_truncated(file, size, progress)? {
                    return Ok(Some(file.path.to_string()));
                }
            }
        }
        for files in &self.snapshot.files().chunks(STAT_BATCH_SIZE) {
            let files = files.collect_vec();
            let unmeasured = if depth == Depth::Expirable { &files[..] } else { &[] };
            let stats = listing.stat_all(&unmeasured.iter().map(|file| &*file.path).collect_vec())?;
            for (file, stat) in unmeasured.iter().zip(stats) {
                if let Some(stat) = stat?
                    && self.is_truncated(file, stat.size, progress)?
                {
                    return Ok(Some(file.path.to_string()));
                }
            }
            if let Some(path) = first_truncated_vector(&files, listing)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Some writers log a wrong size for a sound file, so the footer decides.
    fn is_truncated(&self, file: &DataFile, size: u64, progress: &Progress) -> Result<bool> {
        if size == file.size {
            return Ok(false);
        }
        let stored = self.snapshot.table.store.open(&file.path, progress);
        match stored.and_then(|stored| footer::load(&stored, footer::PageIndex::None)) {
            Ok(_) => Ok(false),
            Err(error) if error.is_interruption() || error.kind == ErrorKind::Unavailable => Err(error),
            Err(_) => Ok(true),
        }
    }
}

fn first_truncated_vector(files: &[&DataFile], listing: &FolderListing<'_>) -> Result<Option<String>> {
    let path_and_end = |file: &&DataFile| {
        let vector = file.vector.as_ref()?;
        // A vector lies between its size and its checksum, of four bytes each.
        let end = vector.offset.unwrap_or(1).saturating_add(vector.size_in_bytes).saturating_add(8);
        Some((file.vector_path()?, end))
    };
    let vectors = files.iter().filter_map(path_and_end).collect_vec();
    let stats = listing.stat_all(&vectors.iter().map(|(path, _)| path.as_str()).collect_vec())?;
    for ((path, end), stat) in vectors.into_iter().zip(stats) {
        if stat?.is_some_and(|stat| stat.size < end) {
            return Ok(Some(path));
        }
    }
    Ok(None)
}
