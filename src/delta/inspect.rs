//! Details that stay on disk until a view asks: a data file's layout, and the log's own files.

use std::ops::ControlFlow;

use super::log::checkpoint::{self, Detail};
use super::log::names::{LOG, LogName, Parts};
use super::log::stats::{ColumnStats, FileStats};
use super::log::{FileId, Step, lines, raw};
use super::rows::footer;
use super::store::{self, EntryKind, Stat};
use super::{Progress, Result, Table, Version};

pub struct FileDetail {
    pub statistics: Vec<(String, ColumnStats)>,
    /// Or why the file itself cannot be read.
    pub layout: Result<Layout>,
}

pub struct Layout {
    /// Rows and compressed bytes.
    pub row_groups: Vec<(u64, u64)>,
    pub written_by: Option<String>,
}

pub fn file_detail(table: &std::sync::Arc<Table>, id: FileId, progress: &Progress) -> Result<FileDetail> {
    let schema = table.snapshot(table.index.lives[id].born())?.definition.schema()?;
    let adds = raw::adds(table, &[id], progress)?;
    let statistics = adds.iter().flat_map(|add| FileStats::of(add).leaves(&schema.columns)).collect();
    let path = &table.index.files[id].path;
    let layout = table.store.open(path).and_then(|file| {
        let footer = footer::load(&file, false)?;
        let groups = footer.metadata().row_groups().iter();
        let row_groups = file.decode(|| {
            Ok(groups.map(|group| (group.num_rows().unsigned_abs(), group.compressed_size().unsigned_abs())).collect())
        })?;
        Ok(Layout { row_groups, written_by: footer.metadata().file_metadata().created_by().map(Into::into) })
    });
    Ok(FileDetail { statistics, layout })
}

/// What a reader such as Spark reads to build a version.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recipe {
    pub checkpoint: Option<(Step, Parts)>,
    pub commits: std::ops::Range<Step>,
}

pub fn recipe(table: &Table, step: Step) -> Recipe {
    let mut earlier = table.index.checkpoints.whole.range(..=table.version(step)).rev();
    let checkpoint =
        earlier.find_map(|(&version, parts)| Some((table.index.step_of(version)?, parts.first()?.clone())));
    Recipe { commits: checkpoint.as_ref().map_or(0, |(at, _)| at + 1)..step + 1, checkpoint }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogFile {
    /// Relative to the table.
    pub path: String,
    pub stat: Stat,
    pub role: &'static str,
    pub version: Option<Version>,
}

/// A version's commit file, or the checkpoint that stands in for it.
pub fn sources(table: &Table, step: Step) -> Parts {
    let commit = table.commit(step);
    match &commit.rebuilt_from {
        Some(parts) if commit.effect.is_none() => parts.to_vec(),
        _ => vec![super::log::names::commit_path(commit.version)],
    }
}

/// Every file under `_delta_log`, by name.
pub fn log_folder(table: &Table, progress: &Progress) -> Result<Vec<LogFile>> {
    let (mut files, mut folders) = (Vec::new(), vec![LOG.to_owned()]);
    while let Some(folder) = folders.pop() {
        table.store.list(&folder, |entry| {
            let path = store::join(&folder, &entry.name);
            let (role, version) = match LogName::parse(&entry.name).filter(|_| folder == LOG) {
                _ if entry.kind == EntryKind::Folder => return folders.push(path),
                Some(LogName::Commit(version)) => ("commit", Some(version)),
                Some(LogName::Checkpoint { version, .. }) => ("checkpoint", Some(version)),
                Some(LogName::Checksum(version)) => ("checksum", Some(version)),
                Some(LogName::Compaction(_, last)) => ("compacted commits", Some(last)),
                None if entry.name == "_last_checkpoint" => ("checkpoint pointer", None),
                None if folder.ends_with("/_sidecars") && entry.name.ends_with(".parquet") => ("sidecar", None),
                None => ("not part of the log", None),
            };
            files.extend(entry.stat().map(|stat| LogFile { path, stat, role, version }));
        })?;
        progress.check()?;
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// The JSON lines of a commit or other log file. A Parquet checkpoint's rows come as the lines they stand for.
pub fn each_action(table: &Table, path: &str, progress: &Progress, mut visit: impl FnMut(&str)) -> Result<()> {
    if path.ends_with(".parquet") {
        return checkpoint::each_action(&table.store, path, Detail::Full, progress, |line| {
            visit(line);
            Ok(())
        });
    }
    lines::each_line(&table.store, path, 0, |_, line| {
        visit(line);
        Ok(if progress.check().is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    progress.check()
}
