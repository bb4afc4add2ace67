//! A writer's three moves: read, write files, commit.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use deltaglass_core::model::{At, time};
use deltaglass_core::{Error, Progress, Result, bail};
use deltaglass_maintain::Plan;
use deltaglass_maintain::edit::Edit;
use deltaglass_table::Snapshot;
use deltaglass_table::log::actions::Actions;
use deltaglass_table::log::names::{LOG, commit_path};
use serde_json::Value;

use super::conflicts::{self, Conflict};
use super::footprint::Footprint;
use super::{Attempt, Phase, Verdict, check_table, publish};
use crate::console::folder_image::FolderImage;
use crate::console::statements::{self, Kind};
use crate::console::upkeep::{self, Upkeep};
use crate::console::{Console, Reply};

pub fn read(console: &mut Console, name: &str, statement: &str, progress: &Progress) -> Result<(Attempt, Reply)> {
    let (table, plan): (String, Box<dyn Plan>) = match statements::kind(statement) {
        Kind::Write => {
            let edit = Edit::plan(statement, &console.scope(), progress)?;
            (edit.statement.target.name.join("."), Box::new(edit))
        }
        Kind::Upkeep if let Upkeep::Optimize { table, filter, zorder } = Upkeep::parse(statement)? => {
            let plan = upkeep::plan_optimize(console, &console.open(&table, progress)?, filter, zorder, progress)?;
            (table, Box::new(plan))
        }
        _ => bail!(Invalid, "a writer runs INSERT, UPDATE, DELETE, MERGE, ALTER TABLE or OPTIMIZE."),
    };
    let named = console.choose(&table, progress)?;
    let latest = named.table.latest()?;
    check_table(&latest)?;
    if !plan.has_work() {
        bail!(Invalid, "{name} would have nothing to commit. {}", plan.summary().headline);
    }
    let mut sentence = format!("{name} read version {}", latest.version());
    if let Some(footprint) = footprint(statement, &latest)? {
        let paths: Vec<_> = footprint.files(&latest, progress)?.into_iter().map(|id| &latest.file(id).path).collect();
        sentence += &format!(", with {}", console.names(&named, progress)?.phrase(&paths));
    }
    let attempt = Attempt {
        statement: statement.into(),
        phase: Phase::Read,
        table: named.name,
        read_version: latest.version(),
        files: Vec::new(),
        commit: String::new(),
    };
    Ok((attempt, Reply::saying(format!("{sentence}, and means to commit version {}.", latest.version() + 1))))
}

fn footprint(statement: &str, read: &Snapshot) -> Result<Option<Footprint>> {
    if statements::kind(statement) == Kind::Write { Footprint::of(statement, read) } else { Ok(None) }
}

/// Runs the statement on a copy of the folder whose log ends where the writer read it. The new data files then move
/// to the real table, and the commit waits.
pub fn write(console: &mut Console, name: &str, attempt: Attempt, progress: &Progress) -> Result<(Attempt, Reply)> {
    let named = console.choose(&attempt.table, progress)?;
    let root = named.relative_path();
    let log = root.join(LOG);
    let is_known = |path: &Path| {
        let version = || path.file_name()?.to_str()?.split('.').next()?.parse::<u64>().ok();
        !path.starts_with(&log) || version().is_some_and(|version| version <= attempt.read_version)
    };
    let mut image = FolderImage::take(&console.folder, &FolderImage::default())?;
    image.retain(is_known);
    let scratch = tempfile::Builder::new().prefix(".writer-").tempdir_in(&console.folder)?;
    image.restore(scratch.path())?;
    let mut copy = Console { folder: scratch.path().into(), state: console.state.clone() };
    let ran = copy.dispatch(&attempt.statement, progress);
    ran.map_err(|error| Error { message: copy.without_folder(&error.message), ..error })?;

    let commit = scratch.path().join(&root).join(commit_path(attempt.read_version + 1));
    let commit = fs::read_to_string(&commit).map_err(|cause| Error::io("read", &commit, &cause))?;
    let known: BTreeSet<&Path> = image.paths().collect();
    let after = FolderImage::take(scratch.path(), &image)?;
    let mut files = Vec::new();
    for path in after.paths().filter(|path| !known.contains(path) && !path.starts_with(&log)) {
        let destination = console.folder.join(path);
        Console::create_folder(destination.parent().unwrap_or(&destination))?;
        fs::rename(scratch.path().join(path), &destination)
            .map_err(|cause| Error::io("write", &destination, &cause))?;
        files.push(path.strip_prefix(&root).unwrap_or(path).to_string_lossy().replace('\\', "/"));
    }
    let sentence = match files.is_empty() {
        true => format!("{name} needs no new file. Its commit is ready."),
        false => {
            let files = console.names(&named, progress)?.phrase(&files);
            format!("{name} wrote {files}, which no reader sees until a commit says so.")
        }
    };
    Ok((Attempt { phase: Phase::Written, files, commit, ..attempt }, Reply::saying(sentence)))
}

pub fn commit(console: &mut Console, name: &str, attempt: Attempt, progress: &Progress) -> Result<(Attempt, Reply)> {
    let named = console.choose(&attempt.table, progress)?;
    let names = console.names(&named, progress)?;
    let read = named.table.snapshot_at(At::Version(attempt.read_version))?;
    let mut own = Actions::default();
    attempt.commit.lines().try_for_each(|line| own.push(line, None))?;
    let footprint = footprint(&attempt.statement, &read)?;
    let (wanted, version) = (attempt.read_version + 1, named.table.latest_version() + 1);
    let (verdict, mut sentence) = match conflicts::find(&read, &own, footprint.as_ref(), &names, progress)? {
        Some(Conflict { verdict, cause }) => (verdict, format!("{name} failed with {}: {cause}.", verdict.name())),
        None if version == wanted => (Verdict::Commit, format!("{name} committed version {version}.")),
        None => {
            let sentence =
                format!("{name} lost version {wanted}, found no conflict, and retried as version {version}.");
            (Verdict::Retry, sentence)
        }
    };
    if !verdict.is_conflict() {
        publish(&named.table, version, &dated_now(&attempt.commit)?, progress)?;
        let root = console.folder.join(named.relative_path());
        let gone: Vec<&String> = attempt.files.iter().filter(|path| !root.join(path).exists()).collect();
        if !gone.is_empty() {
            sentence += &format!(" But {} had been deleted, so the table cannot be read.", names.phrase(&gone));
        }
    }
    let reply = Reply { verdict: Some(verdict), ..Reply::saying(sentence) };
    Ok((Attempt { phase: Phase::Ended(verdict), commit: String::new(), ..attempt }, reply))
}

/// The first line is the `commitInfo`.
fn dated_now(commit: &str) -> Result<String> {
    let (first, rest) = commit.split_once('\n').unwrap_or((commit, ""));
    let mut info: Value = first.parse()?;
    info["commitInfo"]["timestamp"] = time::now().into();
    Ok(format!("{info}\n{rest}"))
}
