//! Other readers start from the newest checkpoint, and deltaglass from the commits. Both must give the same table.

use deltaglass_core::words::count;
use deltaglass_core::{Error, ErrorKind, Progress, Result, error};

use crate::log::checkpoint::{self, Columns};
use crate::log::file_set_check::FileSetCheck;
use crate::{CommitIndex, DataFile, Table};

const ADVICE: &str = "Find out which of them is right. A repair goes by the commits.";

/// Fails unless every checkpoint of the newest version that has one is known to agree with the commits.
pub fn check_newest_checkpoint(table: &Table, progress: &Progress) -> Result<()> {
    let Some((&version, checkpoints)) = table.index.checkpoints.whole.last_key_value() else { return Ok(()) };
    // A checkpoint that is ahead of the index is checked once its commit has been read.
    let Some(commit_index) = table.index.index_of_version(version) else { return Ok(()) };
    if overrules_commits(table, commit_index) {
        let cause =
            error!(Corrupt, "the checkpoint of version {version} has another table id or schema than its commits.");
        return Err(cause.with_hint(ADVICE));
    }
    for parts in checkpoints {
        if table.commit(commit_index).rebuilt_from.as_deref() != Some(parts) {
            compare(table, commit_index, parts, progress)?;
        }
    }
    Ok(())
}

/// Whether the index follows a checkpoint although the commits up to it are whole.
pub fn overrules_commits(table: &Table, commit_index: CommitIndex) -> bool {
    let commit = table.commit(commit_index);
    commit.rebuilt_from.is_some() && commit.effect.is_some() && table.index.parent(commit_index).is_some()
}

/// Fails unless the checkpoint lists exactly the files of the version, each with the same deletion vector.
pub fn compare(table: &Table, commit_index: CommitIndex, parts: &[String], progress: &Progress) -> Result<()> {
    let files = &table.index.files;
    let mut live = FileSetCheck::new(&table.index);
    table.index.live(commit_index).for_each(|id| live.insert(id));
    // The files that agree are dropped as they are read, since they would take as much memory as the index.
    let is_stray = |listed: &DataFile| {
        let Some(id) = live.find(&listed.path).filter(|&id| files[id].vector == listed.vector) else { return true };
        live.mark_seen(id);
        false
    };
    let read = checkpoint::read_filtered(&table.store, parts, Columns::Files, progress, is_stray);
    let strays = read.map_err(advised)?.adds;
    let unlisted = live.unseen().max().map(|id| &files[id].path);
    let Some(path) = unlisted.or(strays.iter().map(|file| &file.path).min()) else { return Ok(()) };
    let listed_files = table.index.live(commit_index).count() - live.unseen().count() + strays.len();
    let cause = error!(
        Corrupt,
        "{} lists {} and the commits give {}: they disagree on {path}.",
        parts[0],
        count(listed_files, "file"),
        table.commit(commit_index).totals.files
    );
    Err(cause.with_hint(ADVICE))
}

fn advised(error: Error) -> Error {
    if error.kind == ErrorKind::Corrupt {
        error.with_hint("The commits are whole, so a repair loses nothing.")
    } else {
        error
    }
}
