//! `cat` and `rm`, which take a file by its real name or by the short one that the picture shows.

use std::path::PathBuf;

use deltaglass_core::words::{self, count};
use deltaglass_core::{Error, Progress, Result, bail};
use deltaglass_table::log::folder;
use deltaglass_table::log::names::LOG;
use deltaglass_table::{Config, Store};

use super::folder_image::PROGRESS_FILE;
use super::{Console, Reply};

const MAX_LINES: usize = 30;
const MAX_LINE_LENGTH: usize = 1000;

pub fn show(console: &mut Console, typed: &str, progress: &Progress) -> Result<Reply> {
    let (relative, _) = find(console, typed, progress)?;
    if relative.ends_with(".parquet") && !relative.contains(LOG) {
        bail!(Invalid, "a data file is not text.", hint = "The picture shows its rows.");
    }
    let mut reply = Reply::default();
    let mut total = 0;
    let store = Store::new(console.folder.clone(), &Config::default());
    folder::each_action(&store, &relative, progress, |line| {
        total += 1;
        if total <= MAX_LINES {
            reply.lines.push(words::clipped(line, MAX_LINE_LENGTH).into());
        }
    })?;
    let log_file = relative.split_once(LOG).map(|(_, name)| name.trim_start_matches('/'));
    reply.version = log_file.and_then(|name| name.split('.').next()?.parse().ok());
    reply.sentence = format!("{relative} has {}.", count(total, if log_file.is_some() { "action" } else { "line" }));
    Ok(reply)
}

pub fn delete(console: &mut Console, typed: &str, progress: &Progress) -> Result<Reply> {
    let (_, path) = find(console, typed, progress)?;
    std::fs::remove_file(&path).map_err(|cause| Error::io("delete", &path, &cause))?;
    Ok(Reply::saying(format!("Deleted {typed}, and no commit says so.")))
}

/// Returns the file's real path, both relative and whole.
fn find(console: &mut Console, typed: &str, progress: &Progress) -> Result<(String, PathBuf)> {
    console.inside(typed)?;
    let (folder, name) = typed.rsplit_once('/').unwrap_or(("", typed));
    let (stem, ending) = name.split_once('.').unwrap_or((name, ""));
    let mut relative = typed.to_owned();
    if let Some(table) = folder.strip_suffix(LOG) {
        // The picture goes to the table, unless its log is past reading.
        console.choose(table, progress).ok();
        if let Ok(version) = stem.parse::<u64>() {
            let ending = if ending == "checkpoint" { "checkpoint.parquet" } else { ending };
            relative = format!("{folder}/{version:020}.{ending}");
        }
    } else if let Ok(named) = console.choose(folder, progress)
        && let Some(path) = console.names(&named, progress)?.path_of(stem)
    {
        relative = format!("{folder}/{path}");
    }
    let path = console.inside(&relative)?;
    if !path.is_file() || relative == PROGRESS_FILE {
        bail!(Missing, "there is no file {typed}.", hint = "Write people/a.parquet, or people/_delta_log/1.json.");
    }
    Ok((relative, path))
}
